// NumPy's .npy files, in every version, byte order and element order.
#pragma once

#include <algorithm>
#include <charconv>
#include <span>
#include <string>
#include <string_view>

#include "inlay/core/tensor.hpp"
#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/common/recognize.hpp"

namespace inlay {
namespace detail::npy {

inline constexpr std::string_view magic = "\x93NUMPY";

/// In the order of DType.
inline constexpr std::string_view type_codes = "f4 f2 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1";

struct Header {
  TensorInfo info;
  bool big_endian = false;
  bool fortran_order = false;
};

inline std::string_view skip_any(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dict. Returns the rest of it, from the value of `key` on.
inline std::string_view value_of(std::string_view dict, std::string_view key) {
  const std::size_t colon = dict.find(':', dict.find(key));
  return colon == std::string_view::npos ? "" : skip_any(dict.substr(colon + 1), " ");
}

inline Result<Shape> parse_shape(std::string_view text) {
  Shape shape;
  bool sound = text.starts_with('(');
  for (text = skip_any(text, "( "); sound && !text.starts_with(')');) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    sound = error == std::errc() && extent >= 0;
    shape.push_back(extent);
    // Python 2 wrote (3L, 4L).
    text = skip_any(text.substr(static_cast<std::size_t>(end - text.data())), "L, ");
  }
  if (!sound) {
    return malformed("the .npy header has no valid shape");
  }
  INLAY_TRY(check_shape(shape));
  return shape;
}

inline Result<Header> parse_header(std::string_view dict) {
  Header header;
  const std::string_view order = value_of(dict, "fortran_order");
  header.fortran_order = order.starts_with("True");
  std::string_view descr = value_of(dict, "descr");
  if (descr.size() < 3 || (!header.fortran_order && !order.starts_with("False"))) {
    return malformed("the .npy header lacks 'descr' or 'fortran_order'");
  }
  if (descr.starts_with('[')) {
    return unsupported("the array holds records; save one field of it");
  }
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  header.big_endian = descr.starts_with('>');
  const std::string_view code = skip_any(descr, "<>|=");
  std::size_t type = 0;
  for (; word_at(type_codes, type) != code || code.empty(); ++type) {
    if (word_at(type_codes, type).empty()) {
      return unsupported("the array holds '{}'{}; expected floats, integers or bools", descr,
                         code == "O"    ? " (pickled objects)"
                         : code == "V2" ? " (bfloat16)"
                                        : "");
    }
  }
  header.info.type = static_cast<DType>(type);
  INLAY_TRY_ASSIGN(header.info.shape, parse_shape(value_of(dict, "shape")));
  return header;
}

/// Copies elements whose first axis varies fastest into row-major order.
inline void copy_transposed(const TensorInfo& info, const std::byte* source, std::byte* target) {
  const std::size_t size = size_of(info.type);
  const Dims strides = strides_of(info.shape);
  for (std::size_t i = 0, count = info.count(); i < count; ++i) {
    std::int64_t position = 0;
    auto rest = static_cast<std::int64_t>(i);
    for (std::size_t axis = 0; axis < strides.size(); rest /= info.shape[axis++]) {
      position += rest % info.shape[axis] * strides[axis];
    }
    std::memcpy(target + static_cast<std::size_t>(position) * size, source + i * size, size);
  }
}

inline Result<Tensor> decode(const Header& header, std::span<const std::byte> data) {
  const TensorInfo& info = header.info;
  if (data.size() != info.bytes()) {
    return malformed("the array is {}: {} needs {} bytes of data, but has {}",
                     data.size() < info.bytes() ? "truncated" : "followed by something else", info, info.bytes(),
                     data.size());
  }
  INLAY_TRY_ASSIGN(Tensor tensor, Tensor::copy(info, data));
  std::byte* target = tensor.mutable_data<std::byte>();
  if (header.fortran_order) {
    copy_transposed(info, data.data(), target);
  }
  for (std::size_t at = 0; header.big_endian && at < data.size(); at += size_of(info.type)) {
    std::reverse(target + at, target + at + size_of(info.type));
  }
  if (info.type == DType::Bool) {
    std::replace_if(target, target + data.size(), [](std::byte bit) { return bit != std::byte{0}; }, std::byte{1});
  }
  return tensor;
}

}  // namespace detail::npy

/// The tensor owns a copy, in row-major order and this processor's byte order.
inline Result<Tensor> load_npy(std::span<const std::byte> bytes) {
  using namespace detail;
  if (!as_text(bytes).starts_with(npy::magic)) {
    return malformed("expected a NumPy .npy array, but the file is {}", recognize(bytes).description);
  }
  const auto byte = [&](std::size_t at) { return at < bytes.size() ? std::to_integer<std::uint64_t>(bytes[at]) : 0; };
  if (byte(6) > 3) {
    return unsupported("the array has .npy version {}; versions 1 to 3 are read", byte(6));
  }
  const std::size_t start = byte(6) == 1 ? 10 : 12;
  const std::uint64_t end = start + (byte(8) | byte(9) << 8 | (start == 10 ? 0 : byte(10) << 16 | byte(11) << 24));
  if (end > bytes.size()) {
    return malformed("the array is truncated inside its header");
  }
  const auto data = static_cast<std::size_t>(end);
  INLAY_TRY_ASSIGN(const npy::Header header, npy::parse_header(as_text(bytes.first(data).subspan(start))));
  return npy::decode(header, bytes.subspan(data));
}

inline Result<Tensor> load_npy(const std::string& path) {
  INLAY_TRY_ASSIGN(const detail::FileBytes file, detail::read_file(path));
  return detail::in_file(path, load_npy(file.bytes));
}

/// Atomic: on an error, whatever was at `path` stays whole.
inline Status save_npy(const Tensor& tensor, const std::string& path) {
  using namespace detail;
  if (!tensor) {
    return wrong_argument("the tensor to save as '{}' has no data", path);
  }
  if (tensor.type() == DType::BFloat16) {
    return unsupported("the tensor to save as '{}' is bfloat16, which a .npy file cannot hold", path);
  }
  std::string extents;
  for (const std::int64_t extent : tensor.shape()) {
    append_item(extents, std::to_string(extent));
  }
  std::string dict =
      format("{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }", size_of(tensor.type()) == 1 ? "|" : "<",
             word_at(npy::type_codes, static_cast<std::size_t>(tensor.type())), extents,
             tensor.shape().rank() == 1 ? "," : "");
  constexpr std::size_t start = 10;
  dict.resize(round_up(start + dict.size() + 1, 64) - start - 1, ' ');
  dict += '\n';
  std::string header(npy::magic);
  header += {'\1', '\0', static_cast<char>(dict.size() & 0xff), static_cast<char>(dict.size() >> 8)};
  header += dict;
  return write_file(path, {std::as_bytes(std::span(header)), tensor.bytes()});
}

}  // namespace inlay
