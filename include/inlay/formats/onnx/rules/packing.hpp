// Pack and Unpack: codes of a few bits, or groups of digits, in a stream of words along one axis.
#pragma once

#include <bit>
#include <numeric>

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx::rules {

/// `group` digits of base `radix` make one field of `bits`.
struct PackedCodes {
  std::int64_t radix = 2;
  std::int64_t group = 1;
  std::int64_t bits = 1;

  explicit PackedCodes(Call& c) {
    const bool plain = c.has("bits");
    const std::int64_t base = plain ? std::int64_t{1} << std::min<std::int64_t>(c.count("bits"), 9) : c.count("radix");
    const std::int64_t digits = plain ? 1 : c.count("group_size");
    std::int64_t values = 1;
    for (std::int64_t i = 0; i < digits; ++i, values *= base) {
      if (base < 2 || base > 256 || values > std::numeric_limits<std::int64_t>::max() / base) {
        c.fail(malformed("it needs codes of 2 to 256 values, in groups that fit 63 bits"));
        return;
      }
    }
    radix = base;
    group = digits;
    bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(values - 1)));
  }
};

/// 1, base, base * base and so on.
inline Term powers(Term like, std::int64_t base, std::int64_t count) {
  std::vector<std::int64_t> list{1};
  while (std::ssize(list) < count) {
    list.push_back(list.back() * base);
  }
  return like.ints(list);
}

/// Each int64 on the last axis becomes `count` digits, the lowest first.
inline Term to_digits(Term x, std::int64_t base, std::int64_t count) {
  if (count == 1) {
    return x;
  }
  const Term digits = binary(BinaryOp::Mod, unsqueeze(x, {-1}) / powers(x, base, count), x.ints({base}));
  return reshape(digits, {shape_of(x, 0, -1), extent(x, -1) * count});
}

/// The opposite, after zeros fill the last number.
inline Term from_digits(Term digits, std::int64_t base, std::int64_t count) {
  if (count == 1) {
    return digits;
  }
  const Term numbers = (extent(digits, -1) + (count - 1)) / count;
  const Term rows =
      reshape(pad_end(digits, -1, numbers * count - extent(digits, -1)), {shape_of(digits, 0, -1), numbers, count});
  return reduce(ReduceOp::Sum, rows * powers(digits, base, count), digits.ints({-1}), false);
}

/// The same stream of bits, in fields of another width.
inline Term regrouped(Term fields, std::int64_t from_bits, std::int64_t to_bits) {
  const std::int64_t unit = std::gcd(from_bits, to_bits);
  const std::int64_t base = std::int64_t{1} << unit;
  return from_digits(to_digits(fields, base, from_bits / unit), base, to_bits / unit);
}

inline std::int64_t word_bits(Call& c, DType type) {
  if (type != DType::UInt8 && type != DType::UInt32) {
    c.fail(malformed("the words are {}, expected uint8 or uint32", type));
  }
  return type == DType::UInt32 ? 32 : 8;
}

/// Calls `change` with input 0 as int64, and with its axis last.
template <class Change>
Term along_packed_axis(Call& c, DType result, Change change) {
  const std::size_t rank = c.rank(c.input(0), 1);
  const std::size_t axis = c.resolve(c.axis(-1), rank);
  const Term rows = cast(move_axis(c.input(0), rank, axis, rank - 1), DType::Int64);
  return move_axis(cast(change(rows), result), rank, rank - 1, axis);
}

inline Term pack(Call& c) {
  const PackedCodes codes(c);
  const DType type = c.type("output_type", DType::UInt8);
  return along_packed_axis(c, type, [&](Term x) {
    return regrouped(from_digits(x, codes.radix, codes.group), codes.bits, word_bits(c, type));
  });
}

inline Term unpack(Call& c) {
  const PackedCodes codes(c);
  const Term count = reshape(c.input(1), {1});
  return along_packed_axis(c, DType::UInt8, [&](Term words) {
    const Term digits =
        to_digits(regrouped(words, word_bits(c, c.input(0).type()), codes.bits), codes.radix, codes.group);
    return reshape(slice(digits, -1, 0, count), {shape_of(words, 0, -1), count});
  });
}

inline constexpr auto packing = std::to_array<Operator>({
    {"Pack", pack},
    {"Unpack", unpack},
});

}  // namespace inlay::detail::onnx::rules
