// Which shapes a model's inputs get.
#pragma once

#include "inputs/model.hpp"

namespace inlay::cli {

/// The declared shape, as far as --shape refines it.
Shape wanted_shape(const Model& model, const Port& port);

/// Adds a static shape to the model's options for each dynamic input: a file's, the model's initial one, or else
/// extents of 1. One input may be left dynamic, for files of several shapes.
void settle_shapes(Model& model, const NamedTensors& inputs, const std::string* left_dynamic = nullptr);

}  // namespace inlay::cli
