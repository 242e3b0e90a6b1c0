// Conversions between any two element types, by way of three wide types. This is what lets rare types share one kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "inlay/core/dtype.hpp"

namespace inlay::detail {

/// Calls `visit` with a value of the C++ type of `type`. Every use instantiates it thirteen times.
template <class Visitor>
decltype(auto) visit_dtype(DType type, Visitor&& visit) {
  switch (type) {
    case DType::Float32: return visit(float{});
    case DType::Float16: return visit(Half{});
    case DType::Float64: return visit(double{});
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt8: return visit(std::uint8_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    case DType::BFloat16: return visit(BFloat16{});
    case DType::Bool: break;
  }
  return visit(bool{});
}

/// Calls `visit` with a double, int64 or uint64: whichever holds every value of `type` exactly.
template <class Visitor>
decltype(auto) visit_wide(DType type, Visitor&& visit) {
  if (is_float(type)) {
    return visit(double{});
  }
  return type == DType::UInt64 ? visit(std::uint64_t{}) : visit(std::int64_t{});
}

/// static_cast, with a defined result everywhere: floats saturate into integers, and NaN becomes 0.
template <class To, class From>
constexpr To convert_element(From value) {
  if constexpr (ShortFloat<From>) {
    return convert_element<To>(static_cast<float>(value));
  } else if constexpr (ShortFloat<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Range = std::numeric_limits<To>;
    if (value >= static_cast<From>(Range::max())) {
      return Range::max();
    }
    if (value > static_cast<From>(Range::min())) {
      return static_cast<To>(value);
    }
    return value <= static_cast<From>(Range::min()) ? Range::min() : To{};
  } else {
    return static_cast<To>(value);
  }
}

/// Between integers, uint64 converts to the same bits as int64, so the two share that code.
template <class Wide, class T>
inline constexpr bool converts_as_int64 = std::same_as<Wide, std::uint64_t> && std::integral<T>;

/// Reads `count` elements of `type`, starting at element `first` and `step` elements apart.
template <class Wide>
[[gnu::noinline]] void load_elements(DType type, const void* data, std::ptrdiff_t first, std::ptrdiff_t step,
                                     std::size_t count, Wide* out) {
  visit_dtype(type, [&]<class T>(T) {
    // A file or a caller may hold any byte in a bool.
    using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    if constexpr (converts_as_int64<Wide, T>) {
      load_elements(type, data, first, step, count, reinterpret_cast<std::int64_t*>(out));
    } else {
      for (std::size_t i = 0; i < count; ++i, first += step) {
        out[i] = convert_element<Wide>(static_cast<T>(static_cast<const Stored*>(data)[first]));
      }
    }
  });
}

template <class Wide>
[[gnu::noinline]] void store_elements(DType type, void* data, std::ptrdiff_t first, std::ptrdiff_t step,
                                      std::size_t count, const Wide* values) {
  visit_dtype(type, [&]<class T>(T) {
    if constexpr (converts_as_int64<Wide, T>) {
      store_elements(type, data, first, step, count, reinterpret_cast<const std::int64_t*>(values));
    } else {
      for (std::size_t i = 0; i < count; ++i, first += step) {
        static_cast<T*>(data)[first] = convert_element<T>(values[i]);
      }
    }
  });
}

template <class Wide>
Wide load_element(DType type, const void* data, std::size_t index) {
  Wide value{};
  load_elements(type, data, static_cast<std::ptrdiff_t>(index), 1, 1, &value);
  return value;
}

template <class Wide>
void store_element(DType type, void* data, std::size_t index, Wide value) {
  store_elements(type, data, static_cast<std::ptrdiff_t>(index), 1, 1, &value);
}

/// For int8, uint8, int16 and int32. Unlike those above, these two bring no floating point into a firmware.
inline std::int32_t load_integer(DType type, const void* data, std::size_t index) {
  switch (type) {
    case DType::Int8: return static_cast<const std::int8_t*>(data)[index];
    case DType::UInt8: return static_cast<const std::uint8_t*>(data)[index];
    case DType::Int16: return static_cast<const std::int16_t*>(data)[index];
    default: return static_cast<const std::int32_t*>(data)[index];
  }
}

inline void store_integer(DType type, void* data, std::size_t index, std::int32_t value) {
  switch (type) {
    case DType::Int8:
    case DType::UInt8: static_cast<std::uint8_t*>(data)[index] = static_cast<std::uint8_t>(value); break;
    case DType::Int16: static_cast<std::int16_t*>(data)[index] = static_cast<std::int16_t>(value); break;
    default: static_cast<std::int32_t*>(data)[index] = value;
  }
}

/// How many wide elements a plain kernel keeps on the stack at a time.
inline constexpr std::size_t wide_chunk = 32;

inline void convert_elements(DType from, const void* source, DType to, void* target, std::size_t count) {
  visit_wide(from, [&]<class Wide>(Wide) {
    std::array<Wide, wide_chunk> chunk;
    for (std::size_t done = 0; done < count; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, count - done);
      load_elements(from, source, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
      store_elements(to, target, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
    }
  });
}

/// memcpy that accepts the null pointers of empty tensors.
inline void copy_bytes(void* target, const void* source, std::size_t bytes) {
  if (bytes != 0) {
    std::memcpy(target, source, bytes);
  }
}

}  // namespace inlay::detail
