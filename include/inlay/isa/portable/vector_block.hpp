// Short vectors of any element type, on the vector extension that GCC and Clang share. They have the usual operators,
// and compile to whatever the target has. They are for local variables: passing one would depend on the ABI.
#pragma once

#include <cstddef>

namespace inlay::detail {

template <class T, std::size_t Size>
struct BlockOf {
  using Type [[gnu::vector_size(Size * sizeof(T))]] = T;
};

/// Load and store one with memcpy, and change its element type with __builtin_convertvector.
template <class T, std::size_t Size>
using VectorBlock = typename BlockOf<T, Size>::Type;

}  // namespace inlay::detail
