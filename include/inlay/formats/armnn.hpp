// Reads and writes Arm NN's .armnn files. It needs the flatbuffers headers, and nothing to link.
#pragma once

#include "inlay/formats/armnn/exporter.hpp"
#include "inlay/formats/armnn/importer.hpp"
#include "inlay/formats/armnn/reader.hpp"
#include "inlay/formats/armnn/writer.hpp"
#include "inlay/formats/common/output_file.hpp"

namespace inlay {

/// Bindings keep their layers' names and ids. `options.outputs` may name any layer, and means its first output.
inline Result<Graph> load_armnn(const std::string& path, const ImportOptions& options = {}) {
  INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::read_file(path, options.limits));
  INLAY_TRY_ASSIGN(const detail::armnn::Model model, detail::in_file(path, detail::armnn::read_model(file)));
  return detail::in_file(path, detail::armnn::import_model(model, options));
}

/// The graph keeps a copy of the weights.
inline Result<Graph> load_armnn(std::span<const std::byte> bytes, const ImportOptions& options = {}) {
  INLAY_TRY_ASSIGN(const detail::armnn::Model model, detail::armnn::read_model({bytes, nullptr}));
  return detail::armnn::import_model(model, options);
}

/// The bytes of a .armnn file. The error names every layer that the layout cannot hold.
inline Result<std::vector<std::byte>> serialize_armnn(Result<Graph> graph,
                                                      ArmnnLayout layout = ArmnnLayout::Release2308) {
  INLAY_TRY_ASSIGN(Graph source, std::move(graph));
  INLAY_TRY_ASSIGN(const detail::armnn::Model model, detail::armnn::export_graph(std::move(source), layout));
  return detail::armnn::write_model(model, layout);
}

/// A failure leaves any old file whole.
inline Status save_armnn(Result<Graph> graph, const std::string& path, ArmnnLayout layout = ArmnnLayout::Release2308) {
  INLAY_TRY_ASSIGN(const std::vector<std::byte> bytes, serialize_armnn(std::move(graph), layout));
  return detail::write_file(path, {bytes});
}

}  // namespace inlay
