#include "arrays.hpp"

#include <nanobind/ndarray.h>

#include "inputs/inputs.hpp"

namespace inlay::python {
namespace {

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

nb::dlpack::dtype dlpack_type(DType type) {
  using enum nb::dlpack::dtype_code;
  const nb::dlpack::dtype_code code = type == DType::BFloat16   ? Bfloat
                                      : is_float(type)          ? Float
                                      : is_signed_integer(type) ? Int
                                      : type == DType::Bool     ? Bool
                                                                : UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

/// Empty unless the array can be read where it is.
Tensor borrowed(nb::handle given) {
  const auto array = std::make_shared<Array>();
  if (!nb::try_cast(given, *array, false) || array->ndim() > max_rank) {
    return {};
  }
  for (auto type = DType::Float32; type <= DType::BFloat16; type = static_cast<DType>(static_cast<int>(type) + 1)) {
    if (array->dtype() == dlpack_type(type) && reinterpret_cast<std::uintptr_t>(array->data()) % size_of(type) == 0) {
      const TensorInfo info{type, Dims(std::span(array->shape_ptr(), array->ndim()))};
      return Tensor::borrow(info, {static_cast<const std::byte*>(array->data()), array->nbytes()}, array).value();
    }
  }
  return {};
}

}  // namespace

Tensor tensor_for(const Binding& input, nb::handle array) {
  Tensor tensor = borrowed(array);
  if (!tensor) {
    const nb::object any = nb::module_::import_("numpy").attr("asarray")(array);
    tensor = borrowed(any.attr("astype")(any.attr("dtype").attr("newbyteorder")("="), "C"));
  }
  if (!tensor) {
    throw Error(ErrorCode::WrongArgument,
                detail::format("input '{}' must be an array of floats, integers or bools, with at most {} axes",
                               input.name, max_rank));
  }
  return cli::narrowed(tensor, input);
}

nb::object array_of(Tensor tensor) {
  if (tensor.type() == DType::BFloat16) {
    tensor = tensor.converted(DType::Float32).value();
  }
  std::array<std::size_t, max_rank> shape{};
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape.begin());
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const nb::capsule owner(owned.get(), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  Tensor& held = *owned.release();
  return nb::ndarray<nb::numpy>(held.mutable_data(), held.shape().rank(), shape.data(), owner, nullptr,
                                dlpack_type(held.type()))
      .cast();
}

nb::str text_of(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

}  // namespace inlay::python
