// INetwork: a network that is built layer by layer, or by a parser.
#pragma once

#include "armnn/Deprecated.hpp"
#include "armnn/MemorySources.hpp"
#include "armnn/TypesUtils.hpp"
#include "armnn/Utils.hpp"
#include "armnn/detail/add_layers.hpp"
#include "armnn/detail/optimize.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

class INetwork;
using INetworkPtr = detail::Owner<INetwork>;

class INetwork : public detail::AddLayers {
 public:
  /// The options choose whether shapes are inferred, which they always are here.
  static INetwork* CreateRaw(const NetworkOptions& /*options*/ = {}) { return new INetwork(); }
  static INetworkPtr Create(const NetworkOptions& options = {}) { return {CreateRaw(options), Destroy}; }
  static void Destroy(INetwork* network) { delete network; }

  void Accept(ILayerVisitor& visitor) const {
    visitor.StartVisit();
    for (const IConnectableLayer* layer : Sorted()) {
      layer->Accept(visitor);
    }
    visitor.FinishVisit();
  }

  Status PrintGraph() const {
    for (const IConnectableLayer* layer : Sorted()) {
      std::cout << layer->GetName() << ':' << GetLayerTypeAsCString(layer->GetType()) << '\n';
    }
    return Status::Success;
  }
};

}  // namespace armnn
