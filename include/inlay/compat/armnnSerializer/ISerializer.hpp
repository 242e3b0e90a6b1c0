// Writes .armnn files.
#pragma once

#include <ostream>

#include "armnn/INetwork.hpp"
#include "inlay/formats/armnn/writer.hpp"

namespace armnnSerializer {

class ISerializer : public armnn::detail::Factory<ISerializer> {
 public:
  /// Uses the layout of 20.08, which every release reads, unless the network was built with weights as inputs or needs
  /// something newer.
  void Serialize(const armnn::INetwork& network) {
    namespace file = armnn::detail::file;
    using armnn::detail::Unwrap;
    using enum inlay::ArmnnLayout;
    bytes_.clear();
    const file::Model model = network.CurrentModel();
    const auto takes_weights = [](const file::Layer& layer) { return layer.has_weight_inputs(); };
    const bool built_newer =
        network.ParsedGraph() == nullptr && std::any_of(model.layers.begin(), model.layers.end(), takes_weights);
    const inlay::Result<file::Model> old =
        built_newer ? inlay::detail::unsupported("it has weight inputs") : file::arranged(model, Release2008);
    bytes_ = Unwrap<armnn::InvalidArgumentException>(
        old ? file::write_model(*old, Release2008)
            : file::write_model(Unwrap<armnn::InvalidArgumentException>(file::arranged(model, Release2308)),
                                Release2308));
  }

  /// False if nothing has been serialized, or if the stream fails.
  bool SaveSerializedToStream(std::ostream& stream) const {
    return !bytes_.empty() &&
           stream.write(reinterpret_cast<const char*>(bytes_.data()), static_cast<std::streamsize>(bytes_.size()))
               .flush();
  }

 private:
  std::vector<std::byte> bytes_;
};

using ISerializerPtr = armnn::detail::Owner<ISerializer>;

}  // namespace armnnSerializer
