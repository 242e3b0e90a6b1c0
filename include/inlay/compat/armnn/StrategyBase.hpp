// An IStrategy that treats every layer in one way, for a program to override in part.
#pragma once

#include "armnn/ILayerVisitor.hpp"
#include "armnn/INetwork.hpp"
#include "armnn/IStrategy.hpp"

namespace armnn {

struct ThrowingStrategy : VisitorThrowingPolicy {};
struct NoThrowStrategy : VisitorNoThrowPolicy {};

template <class DefaultStrategy>
class StrategyBase : public IStrategy {
 public:
  void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& /*descriptor*/,
                       const std::vector<ConstTensor>& /*constants*/, const char* /*name*/,
                       LayerBindingId /*id*/ = 0) override {
    m_DefaultStrategy.Apply(GetLayerTypeAsCString(layer->GetType()));
  }

 protected:
  DefaultStrategy m_DefaultStrategy;  // NOLINT(readability-identifier-naming)
};

}  // namespace armnn
