// The parts of the module inlay._inlay. The package around it holds the interface that users see.
#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "inputs/model.hpp"

namespace inlay::python {

/// A model file, with what the caller asks of its parser.
struct ModelSource {
  std::string path;
  std::string weights;
  std::map<std::string, std::vector<std::int64_t>> input_shapes;
  std::vector<std::string> outputs;
  std::string signature;
  bool allow_newer_opset = false;
  /// What the parser has chosen for the caller, once load() has run.
  mutable std::vector<std::string> notes{};

  /// It does not need the GIL.
  [[nodiscard]] cli::Model load(const std::string& weight_cache = {}) const;
};

void bind_network(nb::module_& module);
void bind_quantize(nb::module_& module);

}  // namespace inlay::python
