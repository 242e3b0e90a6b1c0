// Between NumPy's arrays and tensors. All of these need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "inlay/core/tensor.hpp"
#include "inlay/runtime/binding.hpp"

namespace inlay::python {

namespace nb = nanobind;

/// Borrows the array's memory where it is contiguous, aligned and of the input's type, and keeps the array alive.
Tensor tensor_for(const Binding& input, nb::handle array);

/// The array shares the tensor's memory, which must be its own. NumPy lacks bfloat16, so that becomes float32.
nb::object array_of(Tensor tensor);

/// Bytes that are not UTF-8 are replaced.
nb::str text_of(std::string_view text);

}  // namespace inlay::python
