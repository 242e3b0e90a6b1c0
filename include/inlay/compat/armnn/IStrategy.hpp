// The visitor of releases since 21.02, with one function for all layers.
#pragma once

#include "armnn/Descriptors.hpp"

namespace armnn {

class IConnectableLayer;

class IStrategy {
 public:
  virtual ~IStrategy() = default;
  virtual void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                               const std::vector<ConstTensor>& constants, const char* name, LayerBindingId id = 0) = 0;
  virtual void FinishStrategy() {}
};

}  // namespace armnn
