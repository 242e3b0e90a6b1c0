// Opens the model of `convert` and `generate`, which may be streamed, and joined from several files.
#pragma once

#include "inputs/model.hpp"

namespace inlay::cli {

/// Applies --stream and --then. With `fixed_shapes`, the options leave no input dynamic.
Model assemble_model(const Arguments& arguments, bool fixed_shapes);

}  // namespace inlay::cli
