// MIT License
//
// Copyright (c) 2026 The inlay authors
//
// Permission is hereby granted, free of charge, to any person obtaining a copy
// of this software and associated documentation files (the "Software"), to deal
// in the Software without restriction, including without limitation the rights
// to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
// copies of the Software, and to permit persons to whom the Software is
// furnished to do so, subject to the following conditions:
//
// The above copyright notice and this permission notice shall be included in all
// copies or substantial portions of the Software.
//
// THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
// IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
// FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
// AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
// LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
// OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
// SOFTWARE.
//
// Written by tools/amalgamate.py: edit include/ instead. It needs only the standard library.
#pragma once
#define INLAY_AMALGAMATED

// ---- inlay/core/text.hpp
// Message formatting with "{}" placeholders. It is type-erased so that an error path costs one call at its site.

#include <array>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <string_view>

namespace inlay::detail {

[[gnu::cold, gnu::noinline]] inline void append_text(std::string& out, std::string_view text) { out += text; }

/// One for every integer type. std::to_string is most of a kilobyte, and firmware's snprintf has no 64 bits.
[[gnu::cold, gnu::noinline]] inline std::string decimal(std::uint64_t magnitude, bool negative) {
  std::string digits;
  do {
    digits.insert(0, 1, static_cast<char>('0' + magnitude % 10));
  } while ((magnitude /= 10) != 0);
  return digits.insert(0, negative ? 1 : 0, '-');
}

template <std::integral T>
std::string decimal(T number) {
  const auto bits = static_cast<std::uint64_t>(number);
  const bool negative = std::is_signed_v<T> && (bits >> 63) != 0;
  return decimal(negative ? 0 - bits : bits, negative);
}

template <std::integral T>
void append_text(std::string& out, T number) {
  out += decimal(number);
}

[[gnu::cold, gnu::noinline]] inline void append_text(std::string& out, double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%g", number);
  out += digits.data();
}

/// Library types print through their own to_string().
template <class T>
  requires(!std::is_arithmetic_v<T>) && requires(const T& value) { to_string(value); }
void append_text(std::string& out, const T& value) {
  out += to_string(value);
}

/// A borrowed argument of format().
class Printable {
 public:
  template <class T>
  explicit Printable(const T& value)
      : value_(&value),
        append_([](std::string& out, const void* erased) { append_text(out, *static_cast<const T*>(erased)); }) {}

  explicit Printable(const char* text)
      : value_(text), append_([](std::string& out, const void* erased) { out += static_cast<const char*>(erased); }) {}

  void append_to(std::string& out) const { append_(out, value_); }

 private:
  const void* value_;
  void (*append_)(std::string&, const void*);
};

[[gnu::cold, gnu::noinline]] inline std::string format_list(const char* pattern,
                                                            std::initializer_list<Printable> arguments) {
  std::string out;
  const Printable* next = arguments.begin();
  for (; *pattern != '\0'; ++pattern) {
    if (pattern[0] == '{' && pattern[1] == '}' && next != arguments.end()) {
      (next++)->append_to(out);
      ++pattern;
    } else {
      out += *pattern;
    }
  }
  return out;
}

struct Formatter {
  template <class... Arguments>
  std::string operator()(const char* pattern, const Arguments&... arguments) const {
    return format_list(pattern, {Printable(arguments)...});
  }
};

/// An object and not a function, so that an argument from namespace std does not bring std::format into the call.
inline constexpr Formatter format;

/// Adds one entry to a comma-separated list.
[[gnu::cold, gnu::noinline]] inline void append_item(std::string& list, std::string_view item) {
  list += list.empty() ? "" : ", ";
  list += item;
}

}  // namespace inlay::detail

// ---- inlay/target/system_files.hpp
// Reads the short text files in which Linux describes the machine.

#include <cstdio>
#include <string>

namespace inlay::detail {

/// Its first 4 KB, or nothing if it cannot be read.
[[gnu::cold]] inline std::string read_system_file(const std::string& path) {
  std::string text;
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    text.resize(4096);
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
  }
  return text;
}

}  // namespace inlay::detail

// ---- inlay/target/caches.hpp
// The sizes of a processor's data caches, and how they are found.

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace inlay {

/// What one core can use. 0 means unknown.
struct CacheSizes {
  std::size_t l1_bytes = 0;
  std::size_t l2_bytes = 0;
};

namespace detail {

/// `preferred`, with what it does not know from `otherwise`.
constexpr CacheSizes first_known(CacheSizes preferred, CacheSizes otherwise) {
  return {preferred.l1_bytes != 0 ? preferred.l1_bytes : otherwise.l1_bytes,
          preferred.l2_bytes != 0 ? preferred.l2_bytes : otherwise.l2_bytes};
}

#ifdef __linux__
/// The largest of each level in a folder such as /sys/devices/system/cpu, since the big cores do most of the work.
[[gnu::cold]] inline CacheSizes read_cache_sizes(const char* folder) {
  std::string line;
  const auto read = [&](std::size_t cpu, std::size_t index, const char* name) {
    line = read_system_file(format("{}/cpu{}/cache/index{}/{}", folder, cpu, index, name));
    return !line.empty();
  };
  CacheSizes sizes;
  for (std::size_t cpu = 0; read(cpu, 0, "level"); ++cpu) {
    for (std::size_t index = 0; read(cpu, index, "level") && (line[0] == '1' || line[0] == '2'); ++index) {
      std::size_t& bytes = line[0] == '1' ? sizes.l1_bytes : sizes.l2_bytes;
      const bool holds_data = read(cpu, index, "type") && line[0] != 'I';
      if (char* unit = nullptr; holds_data && read(cpu, index, "size")) {
        const std::size_t kilobytes = std::strtoul(line.data(), &unit, 10);
        bytes = std::max(bytes, *unit == 'K' && kilobytes < 1 << 20 ? kilobytes << 10 : 0);
      }
    }
  }
  return sizes;
}

[[gnu::cold]] inline CacheSizes detected_cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes("/sys/devices/system/cpu");
  return sizes;
}
#else
inline CacheSizes detected_cache_sizes() { return {}; }
#endif

}  // namespace detail
}  // namespace inlay

// ---- inlay/target/features.hpp
// What a feature level may need of a processor.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// A set of the bits in `feature`.
using Features = std::uint32_t;

namespace feature {

inline constexpr Features avx2 = 1U << 0;
inline constexpr Features avx_vnni = 1U << 1;
inline constexpr Features avx512 = 1U << 2;
inline constexpr Features avx512_vnni = 1U << 3;
inline constexpr Features armv7_neon = 1U << 4;
inline constexpr Features vfpv4 = 1U << 5;
inline constexpr Features dot_product = 1U << 6;
inline constexpr Features i8mm = 1U << 7;

/// Each length is a feature, since code for one gives wrong numbers at another, and does not trap.
constexpr Features sve(std::size_t bits) {
  return bits == 128 ? 1U << 8 : bits == 256 ? 1U << 9 : bits == 512 ? 1U << 10 : 0;
}

inline constexpr Features half_arithmetic = 1U << 11;

/// No processor has it, so a level that it suits is never chosen unasked.
inline constexpr Features emulation = 1U << 30;
/// No instruction, but a trait: the core has one integer multiplier to two or three adders.
inline constexpr Features one_multiplier = 1U << 31;

}  // namespace feature

/// The newest of some features, for a message. The set is not empty.
constexpr const char* feature_name(Features features) {
  constexpr std::array names{"AVX2 with FMA",
                             "AVX-VNNI",
                             "AVX-512 with BW, DQ and VL",
                             "AVX-512 VNNI",
                             "NEON",
                             "fused multiply-add (VFPv4)",
                             "the Arm dot product extension",
                             "the Arm i8mm extension",
                             "SVE with 128-bit vectors",
                             "SVE with 256-bit vectors",
                             "SVE with 512-bit vectors",
                             "float16 arithmetic"};
  return names[static_cast<std::size_t>(std::bit_width(features)) - 1];
}

}  // namespace inlay::detail

// ---- inlay/target/tiles.hpp
// The register tiles of each instruction set. A tile computes MR rows by NR columns of a product, and takes K, the
// length of its sums, in steps of KR.

#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// For float32 or float16.
struct GemmTile {
  std::size_t lanes;
  std::size_t mr;
  std::size_t nr_vectors;
  std::size_t element_bytes = sizeof(float);

  [[nodiscard]] constexpr std::size_t nr() const { return nr_vectors * lanes; }

  friend constexpr bool operator==(const GemmTile&, const GemmTile&) = default;
};

inline constexpr GemmTile scalar_tile{.lanes = 1, .mr = 4, .nr_vectors = 4};
inline constexpr GemmTile sse_tile{.lanes = 4, .mr = 5, .nr_vectors = 2};
inline constexpr GemmTile avx2_tile{.lanes = 8, .mr = 6, .nr_vectors = 2};
/// Two vectors are already 32 columns, and eight rows keep a tile of one vector from waiting on its own sums.
inline constexpr GemmTile avx512_tile{.lanes = 16, .mr = 8, .nr_vectors = 2};
inline constexpr GemmTile armv7_tile{.lanes = 4, .mr = 4, .nr_vectors = 2};
/// 20 accumulators, 5 inputs and 4 weights stay within the 32 registers.
inline constexpr GemmTile aarch64_tile{.lanes = 4, .mr = 5, .nr_vectors = 4};

inline constexpr GemmTile aarch64_half_tile{.lanes = 8, .mr = 5, .nr_vectors = 4, .element_bytes = 2};
/// Helium has eight vector registers, and multiplies by a general one.
inline constexpr GemmTile helium_half_tile{.lanes = 8, .mr = 3, .nr_vectors = 2, .element_bytes = 2};

/// The most terms that are added in float16. A longer sum is cut into such runs, whose totals are added in float32.
inline constexpr std::size_t half_sum_terms = 128;

constexpr GemmTile sve_tile(std::size_t bits) {
  return {.lanes = bits / 32, .mr = bits == 128 ? 5U : 8U, .nr_vectors = bits == 128 ? 4U : 2U};
}

/// Integer kernels work on this many channels, or elements, at a time.
inline constexpr std::size_t integer_block = 16;

/// What a product multiplies: int16, int8, or int16 by the method of micro/gemm/paired_words.hpp.
enum class DotKind : std::uint8_t { Words, Bytes, PairedWords };

struct DotTile {
  std::size_t mr;
  /// One block, or two.
  std::size_t nr = integer_block;
  std::size_t kr;
  /// The rows that one instruction takes.
  std::size_t row_step = 1;
  /// The kernel rows that a depthwise step multiplies at once. 0 if depthwise layers must take words instead.
  std::size_t depthwise_rows = 0;
  /// Whether there are registers enough to slide a depthwise window of 3 x 3 along a line.
  bool slides = false;
  /// Inputs come as the bits of a uint8, 128 more than their int8 value.
  bool unsigned_input = false;
  /// Two neighbouring products are added in 16 bits, so packing must keep their weights small.
  bool saturates = false;
  /// Products two steps apart are added in 16 bits, which overflows only if all four factors are -128.
  bool adds_in_words = false;
  /// Whether a last panel may be half as wide. Not where one vector is a whole panel.
  bool halves = true;

  /// Depths are padded to a multiple of this.
  [[nodiscard]] constexpr std::size_t depth_step() const { return adds_in_words ? 2 * kr : kr; }

  friend constexpr bool operator==(const DotTile&, const DotTile&) = default;
};

inline constexpr DotTile scalar_word_tile{.mr = 2, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile sse_word_tile{.mr = 3, .kr = 2, .depthwise_rows = 2};
inline constexpr DotTile avx2_word_tile{.mr = 6, .kr = 2, .depthwise_rows = 2, .slides = true};
inline constexpr DotTile avx2_byte_tile{.mr = 6, .kr = 4, .unsigned_input = true, .saturates = true};
/// Two vectors of inputs and four of weights are live at once.
inline constexpr DotTile avx2_paired_tile{.mr = 4, .kr = 2};
inline constexpr DotTile avx_vnni_byte_tile{
    .mr = 6, .kr = 4, .depthwise_rows = 4, .slides = true, .unsigned_input = true};
/// Two vectors across halve the loads for each product. More rows would not fit their pointers in registers.
inline constexpr DotTile avx512_word_tile{.mr = 8, .nr = 32, .kr = 2, .depthwise_rows = 2, .slides = true};
inline constexpr DotTile avx512_vnni_byte_tile{
    .mr = 8, .nr = 32, .kr = 4, .depthwise_rows = 4, .slides = true, .unsigned_input = true};
/// ARMv7 has half the registers.
inline constexpr DotTile armv7_word_tile{.mr = 3, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile aarch64_word_tile{.mr = 5, .kr = 1, .depthwise_rows = 1};
inline constexpr DotTile aarch64_byte_tile{.mr = 5, .kr = 2, .adds_in_words = true};
inline constexpr DotTile sdot_byte_tile{.mr = 5, .kr = 4, .depthwise_rows = 4, .slides = true};
inline constexpr DotTile i8mm_byte_tile{.mr = 6, .kr = 8, .row_step = 2, .depthwise_rows = 4, .slides = true};

constexpr DotTile sve_byte_tile(std::size_t bits) {
  return {.mr = bits == 128 ? 5U : 8U, .kr = 4, .depthwise_rows = 4, .slides = true, .halves = bits < 512};
}

}  // namespace inlay::detail

// ---- inlay/target/target.hpp
// Target: all that packing and planning know of a feature level. It is plain data, so any host plans for any target.

#include <cstddef>
#include <optional>

namespace inlay::detail {

/// What the choice between a layer's paths is estimated from. The defaults were measured on a Zen 3.
struct Costs {
  /// In float multiply-adds: a weight's trip from memory, which is mostly hidden; a product of the direct method beside
  /// one of Winograd's; and the transforms of one channel of a tile.
  float weight_fetch = 17;
  float direct_product = 0.9F;
  float winograd2_transform = 90;
  float winograd4_transform = 260;
  /// With fewer channels, a tap is too short to repay loading its pointers.
  std::size_t few_channels = 48;

  /// In multiply-adds of words.
  double byte_product = 0.72;
  double paired_product = 0.72;
  /// Summing a row's pairs, for each row and each of its steps.
  double paired_row = 100;
  double paired_row_step = 1.5;
  /// Starting one sum from a term of its row.
  double row_term = 8;
  double integer_weight_fetch = 8;
  double integer_input_transform = 120;
  double integer_output_transform = 300;
  /// For a DotTile that saturates: one correction, and each sum's share of transposing for them.
  double correction = 3;
  double correction_transpose = 8;
  std::size_t few_integer_channels = 64;
  /// With fewer elements in a kernel row, copying each window into one row pays.
  std::size_t short_kernel_row = 24;
};

struct Target {
  const char* name;
  /// The backend that has this level.
  const char* backend;
  Features needs = 0;
  /// On a processor without these it runs, but is slower than the level before it, and so must be asked for by name.
  Features suits = 0;
  GemmTile floats;
  DotTile words;
  std::optional<DotTile> bytes{};
  std::optional<DotTile> paired_words{};
  /// Whether it multiplies weights of 4 bits by bytes. Otherwise they are widened to floats.
  bool has_nibble_dot = false;
  /// Its float16 arithmetic, which a processor that runs the level has only with `half_needs`.
  std::optional<GemmTile> halves{};
  Features half_needs = 0;
  /// Whether there is memory to spare for Winograd's weights, which are four to eight times the size.
  bool has_winograd = true;
  /// Without them, no scratch and no copy is spent on arranging data for vectors.
  bool has_vectors = true;
  /// Of the shortest float vector that it uses, for the sides of a matrix that its longest do not fit.
  std::size_t narrowest_lanes = 4;
  CacheSizes caches{.l1_bytes = 32 << 10, .l2_bytes = 512 << 10};
  Costs costs{};

  [[nodiscard]] constexpr DotTile dot_tile(DotKind kind) const {
    return kind == DotKind::Words ? words : (kind == DotKind::Bytes ? bytes : paired_words).value_or(words);
  }

  /// What the layers that run in float16 are planned for.
  [[nodiscard]] constexpr Target in_half() const {
    Target target = *this;
    target.floats = halves.value_or(floats);
    return target;
  }

  /// How much of a cache each kind of block may fill. The rest is for the tensors that stream past it.
  [[nodiscard]] constexpr std::size_t gemm_block_bytes() const { return caches.l2_bytes / 16 * 5; }
  [[nodiscard]] constexpr std::size_t winograd_block_bytes() const { return caches.l2_bytes / 16 * 6; }
  [[nodiscard]] constexpr std::size_t integer_block_bytes() const { return caches.l2_bytes / 16 * 7; }
  [[nodiscard]] constexpr std::size_t integer_winograd_block_bytes() const { return caches.l2_bytes / 2; }
  [[nodiscard]] constexpr std::size_t chain_bytes() const { return caches.l2_bytes / 16 * 10; }
  [[nodiscard]] constexpr std::size_t depthwise_band_bytes() const { return caches.l1_bytes / 2; }
  [[nodiscard]] constexpr std::size_t sliding_sum_bytes() const { return caches.l1_bytes / 4; }

  /// A smaller tensor stays in cache from one layer to the next, with no chain.
  [[nodiscard]] constexpr std::size_t least_chained_bytes() const { return caches.l2_bytes / 2; }
};

/// The position of a level among those of its backend.
using LevelIndex = std::size_t;

}  // namespace inlay::detail

// ---- inlay/isa/level_list.hpp
// The feature levels that a backend chooses among when it loads. Both kinds of list have the slowest first.

#include <span>

namespace inlay::detail {

/// Levels that are built from the headers. They differ in their integer products alone, so all other micro-kernels are
/// called directly.
template <class... Isas>
struct LevelList {};

struct MicroKernels;
struct IntegerProducts;
struct BlockProducts;
struct HalfKernels;

struct CompiledLevel {
  const Target* target;
  const MicroKernels* micro;
  const IntegerProducts* products;
  const BlockProducts* blocks;
  /// Null without float16 arithmetic.
  const HalfKernels* halves = nullptr;
};

/// The levels of inlay::compiled, which defines the functions.
struct CompiledLevels {
  static std::span<const CompiledLevel> all();
  static std::span<const Target* const> targets();
};

}  // namespace inlay::detail

// ---- inlay/core/executor.hpp
// The hook through which kernels use more than one thread.

#include <cstddef>

namespace inlay {

/// Implement this to run inlay on threads of your own; ThreadPool is the ready-made one.
class Executor {
 public:
  using Task = void (*)(const void* work, std::size_t index, std::size_t worker);

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// How many tasks may run at once. It must not change.
  [[nodiscard]] virtual std::size_t workers() const = 0;

  /// Calls task(work, index, worker) once for each index below `count`, and returns when all have finished.
  /// Calls that overlap in time get different values of `worker`, all below workers().
  virtual void run(std::size_t count, Task task, const void* work) = 0;
};

}  // namespace inlay

// ---- inlay/core/half.hpp
// IEEE binary16 and bfloat16 as storage types. They have conversions, and no arithmetic.

#include <bit>
#include <cstdint>

namespace inlay {

struct Half {
  std::uint16_t bits = 0;

  constexpr Half() = default;

  /// Rounds to nearest, ties to even.
  constexpr explicit Half(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t result = 0;
    if (magnitude >= 0x47800000U) {
      result = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {
      // Floats near 0.5 are spaced as subnormal halves are, so the adder does the rounding.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      result = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(result | ((word >> 16) & 0x8000U));
  }

  /// With masks for branches, so that loops over it vectorise.
  [[gnu::always_inline]] constexpr explicit operator float() const {
    const std::int32_t magnitude = bits & 0x7fff;
    const std::int32_t normal = (magnitude << 13) + 0x38000000 + (0x38000000 & -std::int32_t{magnitude >= 0x7c00});
    const auto small = std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::int32_t is_small = -std::int32_t{magnitude < 0x400};
    return std::bit_cast<float>((small & is_small) | (normal & ~is_small) | ((bits & 0x8000) << 16));
  }
};

namespace detail {

inline constexpr float largest_half = 65504;
/// Below it, a half has fewer than eleven bits.
inline constexpr float smallest_normal_half = 0x1p-14F;

}  // namespace detail

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits = 0;

  constexpr BFloat16() = default;

  /// Rounds to nearest, ties to even.
  constexpr explicit BFloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(is_nan ? word >> 16 | 0x40U : (word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }

  [[gnu::always_inline]] constexpr explicit operator float() const {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

}  // namespace inlay

// ---- inlay/core/dtype.hpp
// Element types, at run time and as C++ types.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace inlay {

/// The numbers are stored in .inlay files: append only.
enum class DType : std::uint8_t {
  Float32,
  Float16,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
  BFloat16,
};

constexpr const char* enum_names(DType /*tag*/) {
  return "float32 float16 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool bfloat16";
}

namespace detail {

/// Word `index` of a space-separated list, or an empty view past its end.
[[gnu::noinline]] constexpr std::string_view word_at(std::string_view words, std::size_t index) {
  for (; index > 0; --index) {
    const std::size_t space = words.find(' ');
    if (space == std::string_view::npos) {
      return {};
    }
    words.remove_prefix(space + 1);
  }
  return {words.data(), words.find(' ') == std::string_view::npos ? words.size() : words.find(' ')};
}

}  // namespace detail

/// An enum counting from 0, with an `enum_names` overload that lists its values, separated by spaces.
template <class T>
concept NamedEnum = std::is_enum_v<T> && sizeof(T) == 1 && requires(T value) { enum_names(value); };

template <NamedEnum T>
constexpr std::string_view to_string(T value) {
  return detail::word_at(enum_names(value), static_cast<std::size_t>(value));
}

namespace detail {

struct DTypeTraits {
  enum Kind : std::uint8_t { Float, Signed, Unsigned, Truth };
  std::uint8_t bytes;
  Kind kind;
};

/// A row for each DType.
inline constexpr auto dtype_rows = [] {
  using enum DTypeTraits::Kind;
  return std::array<DTypeTraits, 13>{{{4, Float},
                                      {2, Float},
                                      {8, Float},
                                      {1, Signed},
                                      {2, Signed},
                                      {4, Signed},
                                      {8, Signed},
                                      {1, Unsigned},
                                      {2, Unsigned},
                                      {4, Unsigned},
                                      {8, Unsigned},
                                      {1, Truth},
                                      {2, Float}}};
}();

constexpr DTypeTraits traits_of(DType type) { return dtype_rows[static_cast<std::size_t>(type)]; }

}  // namespace detail

constexpr std::size_t size_of(DType type) { return detail::traits_of(type).bytes; }

constexpr bool is_float(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Float; }
constexpr bool is_signed_integer(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Signed; }
constexpr bool is_unsigned_integer(DType type) { return detail::traits_of(type).kind == detail::DTypeTraits::Unsigned; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

namespace detail {

/// Float16 or bfloat16.
constexpr bool is_short_float(DType type) { return is_float(type) && size_of(type) == 2; }

template <class T>
concept ShortFloat = std::same_as<T, Half> || std::same_as<T, BFloat16>;

}  // namespace detail

template <class T>
concept Element = detail::ShortFloat<std::remove_const_t<T>> || std::same_as<std::remove_const_t<T>, float> ||
                  std::same_as<std::remove_const_t<T>, double> || std::integral<T>;

template <Element T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_const_t<T>;
  const DType narrowest = std::is_signed_v<Plain> ? DType::Int8 : DType::UInt8;
  const auto integer = static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  const DType short_real = std::same_as<Plain, Half> ? DType::Float16 : DType::BFloat16;
  const DType real = sizeof(T) == 2 ? short_real : (sizeof(T) == 4 ? DType::Float32 : DType::Float64);
  return std::same_as<Plain, bool> ? DType::Bool : (std::integral<Plain> ? integer : real);
}();

}  // namespace inlay

// ---- inlay/core/ints.hpp
// Short integer lists that live inside their owner, so that layers and kernel parameters hold no pointers.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace inlay {

/// Adding past the capacity drops the element and sets overflowed(), which graph verification reports.
template <std::size_t Capacity>
class IntList {
 public:
  using value_type = std::int64_t;
  static constexpr std::size_t capacity = Capacity;

  constexpr IntList() = default;
  constexpr IntList(std::initializer_list<std::int64_t> items) : IntList(std::span(items.begin(), items.size())) {}
  [[gnu::noinline]] constexpr explicit IntList(std::span<const std::int64_t> items) {
    for (const std::int64_t item : items) {
      push_back(item);
    }
  }

  static constexpr IntList filled(std::size_t count, std::int64_t item) {
    IntList list;
    list.size_ = static_cast<std::uint8_t>(std::min(count, Capacity));
    list.overflowed_ = count > Capacity;
    std::fill_n(list.items_.begin(), list.size_, item);
    return list;
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr bool overflowed() const { return overflowed_; }
  constexpr std::int64_t* data() { return items_.data(); }
  [[nodiscard]] constexpr const std::int64_t* data() const { return items_.data(); }
  constexpr std::int64_t* begin() { return data(); }
  constexpr std::int64_t* end() { return data() + size_; }
  [[nodiscard]] constexpr const std::int64_t* begin() const { return data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const { return data() + size_; }
  constexpr std::int64_t& operator[](std::size_t index) { return items_[index]; }
  constexpr std::int64_t operator[](std::size_t index) const { return items_[index]; }
  constexpr std::int64_t& back() { return items_[size_ - 1]; }
  [[nodiscard]] constexpr std::int64_t back() const { return items_[size_ - 1]; }

  /// The item, or `fallback` past the end: an empty list in a layer means "the default on every axis".
  [[nodiscard]] constexpr std::int64_t at_or(std::size_t index, std::int64_t fallback) const {
    return index < size_ ? items_[index] : fallback;
  }

  constexpr void push_back(std::int64_t item) {
    if (size_ < Capacity) {
      items_[size_++] = item;
    } else {
      overflowed_ = true;
    }
  }

  constexpr void pop_back() { items_[--size_] = 0; }

  /// Appends items [first, last) of another list.
  template <std::size_t Other>
  [[gnu::noinline]] constexpr void append(const IntList<Other>& other, std::size_t first = 0,
                                          std::size_t last = Other) {
    for (std::size_t i = first; i < std::min(last, other.size()); ++i) {
      push_back(other[i]);
    }
  }

  friend constexpr bool operator==(const IntList& a, const IntList& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, Capacity> items_{};
  std::uint8_t size_ = 0;
  bool overflowed_ = false;
};

inline constexpr std::size_t max_rank = 8;

/// One number per axis.
using Dims = IntList<max_rank>;

/// Up to two numbers per axis.
using Ints = IntList<2 * max_rank>;

template <std::size_t Capacity>
[[gnu::cold]] std::string to_string(const IntList<Capacity>& list) {
  std::string items;
  for (const std::int64_t item : list) {
    detail::append_item(items, detail::decimal(item));
  }
  return detail::format("[{}]", items);
}

}  // namespace inlay

// ---- inlay/core/fields.hpp
// A layer lists its fields once; saving, loading, printing and comparing all go through that list.

#include <cstdint>
#include <type_traits>

namespace inlay {
namespace detail {

struct Field {
  enum class Kind : std::uint8_t { Bool, Enum, Integer, Real, List };

  int id;
  const char* name;
  Kind kind;
  /// A bool, a one-byte enum, an int64, a float or a Dims, by kind.
  void* member;
  /// For an enum, its enum_names().
  const char* choices;

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(member);
  }
};

}  // namespace detail

/// What a layer's `void fields(Fields& field)` calls once per member: `field(1, "axis", axis)`.
/// Ids are stored in files, so they are permanent, and so is a member's default: a file that lacks the id means it.
class Fields {
 public:
  template <class Visitor>
    requires std::is_invocable_v<Visitor&, const detail::Field&>
  explicit Fields(Visitor& visitor)
      : visitor_(&visitor),
        visit_([](void* erased, const detail::Field& field) { (*static_cast<Visitor*>(erased))(field); }) {}

  void operator()(int id, const char* name, bool& member) { visit(id, name, Kind::Bool, &member); }
  void operator()(int id, const char* name, std::int64_t& member) { visit(id, name, Kind::Integer, &member); }
  void operator()(int id, const char* name, float& member) { visit(id, name, Kind::Real, &member); }
  void operator()(int id, const char* name, Dims& member) { visit(id, name, Kind::List, &member); }

  template <NamedEnum T>
  void operator()(int id, const char* name, T& member) {
    visit(id, name, Kind::Enum, &member, enum_names(T{}));
  }

 private:
  using Kind = detail::Field::Kind;

  [[gnu::noinline]] void visit(int id, const char* name, Kind kind, void* member, const char* choices = nullptr) {
    visit_(visitor_, {id, name, kind, member, choices});
  }

  void* visitor_;
  void (*visit_)(void*, const detail::Field&);
};

}  // namespace inlay

// ---- inlay/core/convert.hpp
// Conversions between any two element types, by way of three wide types. This is what lets rare types share one kernel.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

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

// ---- inlay/core/quantization.hpp
// How stored integers stand for real numbers.

#include <cstdint>

namespace inlay {

/// real = scale * (stored - zero_point). A scale of 0 means that the tensor is not quantized.
struct Quantization {
  float scale = 0;
  std::int32_t zero_point = 0;

  constexpr explicit operator bool() const { return scale != 0; }
  friend constexpr bool operator==(const Quantization&, const Quantization&) = default;
};

/// The arithmetic that produces a quantized tensor. Formats differ, and users compare outputs bit for bit.
enum class Rounding : std::uint8_t {
  /// ONNX: scale in float32, then round ties to even.
  NearestEven,
  /// TFLite Micro and TFLite's default: a Q31 multiply, then a rounding shift. Floats round ties away from zero.
  FixedDouble,
  /// TFLite built with TFLITE_SINGLE_ROUNDING: one rounding of the 64-bit product. Floats round as above.
  FixedSingle,
};

constexpr const char* enum_names(Rounding /*tag*/) { return "NearestEven FixedDouble FixedSingle"; }

}  // namespace inlay

// ---- inlay/core/macros.hpp
// The macros of all folders: early return on failure, contracts, and the two hints that keep plain -O2 fast.

#include <cassert>
#include <utility>

/// Evaluates a Result or Status and returns its error, if any, from the enclosing function.
#define INLAY_TRY(...)                                         \
  do {                                                         \
    if (auto inlay_tried = (__VA_ARGS__); !inlay_tried.ok()) { \
      return std::move(inlay_tried).failure();                 \
    }                                                          \
  } while (false)

#define INLAY_TRY_PASTE(a, b) a##b
#define INLAY_TRY_NAME(line) INLAY_TRY_PASTE(inlay_tried_, line)

/// As INLAY_TRY, and hands the value to `target`: `INLAY_TRY_ASSIGN(const int axis, resolve_axis(...));`
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration
#define INLAY_TRY_ASSIGN(target, ...)                     \
  auto INLAY_TRY_NAME(__LINE__) = (__VA_ARGS__);          \
  if (!INLAY_TRY_NAME(__LINE__).ok()) {                   \
    return std::move(INLAY_TRY_NAME(__LINE__)).failure(); \
  }                                                       \
  target = *std::move(INLAY_TRY_NAME(__LINE__))
// NOLINTEND(bugprone-macro-parentheses)

/// A contract between two parts of inlay, never a check of the user's input. It is opt-in, since assert() brings a heap
/// into firmware, and a plain -O2 does not turn it off.
#ifdef INLAY_CHECK_CONTRACTS
#define INLAY_ASSERT(...) assert((__VA_ARGS__))
#else
#define INLAY_ASSERT(...) static_cast<void>(false && (__VA_ARGS__))
#endif

#define INLAY_FORCE_INLINE [[gnu::always_inline]] inline

/// Fully unrolls a loop with a constant trip count, so that an array of vectors lives in registers.
#ifdef __clang__
#define INLAY_UNROLL _Pragma("unroll")
#else
#define INLAY_UNROLL _Pragma("GCC unroll 32")
#endif

// ---- inlay/core/result.hpp
// Error, and Result<T>: what every call that can fail returns.

#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace inlay {

enum class ErrorCode : std::uint8_t {
  Malformed,       ///< The model or file contradicts itself or its format.
  Unsupported,     ///< It is valid, but uses something that inlay does not implement.
  NotInLayerList,  ///< It uses a layer that the Network's layer list leaves out.
  OverLimit,       ///< It needs more than a limit or the allocator allows.
  WrongArgument,   ///< The call, or the data given to it, is wrong.
  Device,          ///< The processor or accelerator cannot do the work.
  Io,              ///< A file or stream could not be read or written.
  Cancelled,       ///< The caller stopped the run.
};

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
};

namespace detail {

/// An owned Error or nothing. One pointer wide, with its slow paths out of line, to keep callers small.
class [[nodiscard]] Failure {
 public:
  Failure() = default;
  [[gnu::cold, gnu::noinline]] explicit Failure(const Error& error) : error_(new Error(error)) {}
  Failure(const Failure& other) : Failure(other ? Failure(*other.error_) : Failure()) {}
  Failure(Failure&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Failure& operator=(Failure other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  ~Failure() {
    if (error_ != nullptr) {
      destroy(error_);
    }
  }

  explicit operator bool() const noexcept { return error_ != nullptr; }
  [[nodiscard]] const Error& error() const noexcept { return *error_; }

  void raise_if_set() const {
    if (error_ != nullptr) {
#ifdef __cpp_exceptions
      throw *error_;
#else
      std::abort();
#endif
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] static void destroy(const Error* error) noexcept { delete error; }

  const Error* error_ = nullptr;
};

[[gnu::cold, gnu::noinline]] inline Failure fail_list(ErrorCode code, const char* pattern,
                                                      std::initializer_list<Printable> arguments) {
  return Failure(Error(code, format_list(pattern, arguments)));
}

template <class... Arguments>
[[gnu::cold]] Failure fail(ErrorCode code, const char* pattern, const Arguments&... arguments) {
  return fail_list(code, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure malformed(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::Malformed, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure unsupported(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::Unsupported, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure over_limit(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::OverLimit, pattern, {Printable(arguments)...});
}

template <class... Arguments>
[[gnu::cold]] Failure wrong_argument(const char* pattern, const Arguments&... arguments) {
  return fail_list(ErrorCode::WrongArgument, pattern, {Printable(arguments)...});
}

/// The same error, with the place where it happened in front.
[[gnu::cold]] inline Failure located(std::string_view place, const Error& error) {
  return fail(error.code(), "{}: {}", place, error.message());
}

class ResultBase {
 public:
  ResultBase() = default;
  ResultBase(Failure failure) noexcept : failure_(std::move(failure)) {}
  ResultBase(const Error& error) : failure_(error) {}

  [[nodiscard]] bool ok() const noexcept { return !failure_; }
  explicit operator bool() const noexcept { return ok(); }

  /// Only when !ok().
  [[nodiscard]] const Error& error() const noexcept { return failure_.error(); }

  /// The error, in a form that converts to any Result without a copy.
  Failure failure() && noexcept { return std::move(failure_); }

 protected:
  void raise_if_failed() const { failure_.raise_if_set(); }

 private:
  Failure failure_;
};

}  // namespace detail

/// A value or an Error. On an error, value() throws it, or aborts where exceptions are off: test ok() first there.
template <class T>
class [[nodiscard]] Result : public detail::ResultBase {
 public:
  Result(detail::Failure failure) noexcept : ResultBase(std::move(failure)) {}
  Result(const Error& error) : ResultBase(error) {}
  Result(const T& value) : value_(value), holds_value_(true) {}
  Result(T&& value) : value_(std::move(value)), holds_value_(true) {}

  Result(const Result& other)
    requires std::is_copy_constructible_v<T>
      : ResultBase(other) {
    if (other.holds_value_) {
      hold(other.value_);
    }
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<T>)
      : ResultBase(static_cast<ResultBase&&>(other)) {
    if (other.holds_value_) {
      hold(std::move(other.value_));
    }
  }
  Result& operator=(Result other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    drop();
    if (other.holds_value_) {
      hold(std::move(other.value_));
    }
    ResultBase::operator=(static_cast<ResultBase&&>(other));
    return *this;
  }
  ~Result() { drop(); }

  T& value() & { return raise_if_failed(), value_; }
  const T& value() const& { return raise_if_failed(), value_; }
  T value() && { return raise_if_failed(), std::move(value_); }

  /// These do not check.
  T& operator*() & noexcept { return value_; }
  const T& operator*() const& noexcept { return value_; }
  T&& operator*() && noexcept { return std::move(value_); }
  T* operator->() noexcept { return &value_; }
  const T* operator->() const noexcept { return &value_; }

 private:
  template <class Source>
  void hold(Source&& source) {
    new (&value_) T(std::forward<Source>(source));
    holds_value_ = true;
  }

  void drop() {
    if (std::exchange(holds_value_, false)) {
      value_.~T();
    }
  }

  // A std::optional for each T would add several per cent to the time that a program takes to compile.
  union {
    T value_;
  };
  bool holds_value_ = false;
};

template <>
class [[nodiscard]] Result<void> : public detail::ResultBase {
 public:
  using ResultBase::ResultBase;

  void value() const { raise_if_failed(); }
};

using Status = Result<void>;

}  // namespace inlay

// ---- inlay/core/shape.hpp
// Shape: a tensor's extents, any of which may be dynamic, as may the rank itself.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

namespace inlay {

/// An extent that is not known until the inputs' shapes or data are.
inline constexpr std::int64_t dynamic = -1;

/// Small enough that the product of two extents cannot overflow.
inline constexpr std::int64_t max_extent = std::numeric_limits<std::int32_t>::max();

namespace detail {

/// Small enough that a byte count, and sums of a few of them, fit a size_t.
inline constexpr std::int64_t max_elements = std::int64_t{1} << (sizeof(std::size_t) >= 8 ? 44 : 28);

/// Saturates, so that a later limit check sees an overflow.
constexpr std::int64_t extent_product(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  if (a == dynamic || b == dynamic) {
    return dynamic;
  }
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<std::int64_t>::max() : product;
}

constexpr bool extents_agree(std::int64_t a, std::int64_t b) { return a == b || a == dynamic || b == dynamic; }

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace detail

/// The default shape is a scalar's.
class Shape : public Dims {
 public:
  using Dims::Dims;
  constexpr Shape() = default;
  constexpr Shape(const Dims& extents) : Dims(extents) {}

  static constexpr Shape unranked() {
    Shape shape;
    shape.ranked_ = false;
    return shape;
  }

  /// A known rank, with every extent dynamic.
  static constexpr Shape of_rank(std::size_t rank) { return filled(rank, dynamic); }

  [[nodiscard]] constexpr bool ranked() const { return ranked_; }
  [[nodiscard]] constexpr std::size_t rank() const { return size(); }
  [[nodiscard]] constexpr bool is_static() const { return ranked_ && std::find(begin(), end(), dynamic) == end(); }

  /// The product of extents [first, last), or `dynamic`.
  [[nodiscard, gnu::noinline]] constexpr std::int64_t product(std::size_t first = 0,
                                                              std::size_t last = max_rank) const {
    std::int64_t count = ranked_ ? 1 : dynamic;
    for (std::size_t axis = first; axis < std::min(last, rank()); ++axis) {
      count = detail::extent_product(count, (*this)[axis]);
    }
    return count;
  }

  /// product() of a static shape, as a size.
  [[nodiscard]] constexpr std::size_t count(std::size_t first = 0, std::size_t last = max_rank) const {
    return static_cast<std::size_t>(product(first, last));
  }

  /// Whether some tensor could have both shapes.
  [[nodiscard]] constexpr bool agrees_with(const Shape& other) const {
    return !ranked_ || !other.ranked_ || std::equal(begin(), end(), other.begin(), other.end(), detail::extents_agree);
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    return a.ranked_ == b.ranked_ && static_cast<const Dims&>(a) == static_cast<const Dims&>(b);
  }

 private:
  bool ranked_ = true;
};

/// "[1, 3, ?, ?]"; "[...]" when the rank is unknown.
[[gnu::cold, gnu::noinline]] inline std::string to_string(const Shape& shape) {
  std::string items = shape.ranked() ? "" : "...";
  for (const std::int64_t extent : shape) {
    detail::append_item(items, extent == dynamic ? "?" : detail::decimal(extent));
  }
  return detail::format("[{}]", items);
}

/// A negative axis counts from the end.
[[gnu::cold]] inline Result<std::size_t> resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    return detail::malformed("axis {} is outside a tensor of rank {}", axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

namespace detail {

/// After this check, no arithmetic on the shape's extents or byte size overflows.
[[gnu::noinline]] inline Status check_shape(const Shape& shape) {
  if (shape.overflowed()) {
    return unsupported("a tensor has more than {} axes", max_rank);
  }
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < dynamic) {
      return malformed("shape {} has a negative extent", shape);
    }
    count = extent_product(count, std::max<std::int64_t>(extent, 1));
    if (extent > max_extent || count > max_elements) {
      return over_limit("shape {} is too large: it exceeds the limit of {} per axis or {} elements", shape, max_extent,
                        max_elements);
    }
  }
  return {};
}

/// resolve_axis for an axis that a shape rule has accepted.
constexpr std::size_t wrap_axis(std::int64_t axis, std::size_t rank) {
  return static_cast<std::size_t>(axis < 0 ? axis + static_cast<std::int64_t>(rank) : axis);
}

/// Resolves each axis, in order, and refuses repeats.
[[gnu::cold]] inline Result<Dims> resolve_axes(std::span<const std::int64_t> axes, std::size_t rank) {
  Dims resolved;
  for (const std::int64_t axis : axes) {
    INLAY_TRY_ASSIGN(const std::size_t index, resolve_axis(axis, rank));
    if (std::find(resolved.begin(), resolved.end(), static_cast<std::int64_t>(index)) != resolved.end()) {
      return malformed("axis {} is listed twice", axis);
    }
    resolved.push_back(static_cast<std::int64_t>(index));
  }
  return resolved;
}

/// first, first + 1, ..., last - 1.
constexpr Dims axis_range(std::size_t first, std::size_t last) {
  Dims axes;
  for (std::size_t axis = first; axis < last; ++axis) {
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  return axes;
}

constexpr bool has_axis(const Dims& axes, std::size_t axis) {
  return std::find(axes.begin(), axes.end(), static_cast<std::int64_t>(axis)) != axes.end();
}

/// Element i of the result is element order[i] of `items`.
constexpr Dims permute(const Dims& items, const Dims& order) {
  Dims result;
  for (const std::int64_t source : order) {
    result.push_back(items[static_cast<std::size_t>(source)]);
  }
  return result;
}

constexpr Dims inverse_permutation(const Dims& order) {
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) {
    inverse[static_cast<std::size_t>(order[i])] = static_cast<std::int64_t>(i);
  }
  return inverse;
}

/// NumPy's rule.
[[gnu::cold]] inline Result<Shape> broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (std::size_t i = 0; i < shorter.rank(); ++i) {
    std::int64_t& extent = result[result.rank() - shorter.rank() + i];
    if (extent == 1 || (extent == dynamic && shorter[i] != 1)) {
      extent = shorter[i];
    } else if (shorter[i] != 1 && !extents_agree(extent, shorter[i])) {
      return malformed("shapes {} and {} do not broadcast", a, b);
    }
  }
  return result;
}

/// Row-major strides of a static shape, in elements.
constexpr Dims strides_of(const Shape& shape) {
  Dims strides;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides.push_back(shape.product(axis + 1));
  }
  return strides;
}

/// The strides that read `shape` as if it were broadcast to `rank` axes: 0 where it repeats.
constexpr Dims broadcast_strides(const Shape& shape, std::size_t rank) {
  Dims strides = Dims::filled(rank - shape.rank(), 0);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    strides.push_back(shape[axis] == 1 ? 0 : shape.product(axis + 1));
  }
  return strides;
}

}  // namespace detail
}  // namespace inlay

// ---- inlay/core/tensor_info.hpp
// What is known about a tensor apart from its data, and a typed view of that data.

#include <cmath>
#include <cstddef>
#include <span>
#include <string>

namespace inlay {

struct TensorInfo {
  DType type = DType::Float32;
  Shape shape{};
  /// Set on bindings only. Inside a graph, Quantize and Dequantize layers say how integers are to be read.
  Quantization quantization{};

  /// These two need a static shape.
  [[nodiscard]] constexpr std::size_t count() const { return shape.count(); }
  [[nodiscard]] constexpr std::size_t bytes() const { return count() * size_of(type); }

  friend constexpr bool operator==(const TensorInfo&, const TensorInfo&) = default;
};

/// "float32[1, 10]"
[[gnu::cold, gnu::noinline]] inline std::string to_string(const TensorInfo& info) {
  return detail::format("{}{}", info.type, info.shape);
}

/// The stored integer for a real number, for an input whose info is quantized. Ties round away from zero, and the
/// result saturates.
template <std::integral Stored>
Stored quantize(float real, const TensorInfo& info) {
  const float steps = std::round(real / info.quantization.scale);
  return detail::convert_element<Stored>((std::isnan(steps) ? 0.0 : steps) + info.quantization.zero_point);
}

/// The real number that a stored integer stands for.
constexpr float dequantize(std::int64_t stored, const TensorInfo& info) {
  return static_cast<float>(stored - info.quantization.zero_point) * info.quantization.scale;
}

/// Contiguous row-major elements that someone else owns.
template <Element T>
class TensorView {
 public:
  using value_type = std::remove_const_t<T>;

  constexpr TensorView(T* data, const Shape& shape) : data_(data), size_(shape.count()), shape_(shape) {}

  constexpr operator TensorView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data_, shape_};
  }

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr const Shape& shape() const { return shape_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
  Shape shape_;
};

}  // namespace inlay

/// So that a temporary view converts to std::span, and algorithms return its iterators.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<inlay::TensorView<T>> = true;

// ---- inlay/core/inference.hpp
// What a layer's type and shape rules see. The same rules run on dynamic shapes at import and on static ones at run
// time.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace inlay {

/// In a partly known integer tensor, such as the shape of an input with a dynamic batch, an element that is not known.
inline constexpr std::int64_t unknown_element = std::numeric_limits<std::int64_t>::min();

namespace detail {

struct Operand {
  /// Null for an optional input that is left out.
  const TensorInfo* info = nullptr;
  bool known = false;
  const void* data = nullptr;
  /// Where `known` is false, what is known of the elements, if anything.
  const Ints* partial = nullptr;
};

}  // namespace detail

/// A node's inputs, before any data flows.
class Inputs {
 public:
  explicit Inputs(std::span<const detail::Operand> operands) : operands_(operands) {}

  [[nodiscard]] std::size_t input_count() const { return operands_.size(); }
  [[nodiscard]] bool has(std::size_t i) const { return i < operands_.size() && operands_[i].info != nullptr; }
  [[nodiscard]] const TensorInfo& input(std::size_t i) const { return *operands_[i].info; }
  [[nodiscard]] DType type(std::size_t i) const { return input(i).type; }
  [[nodiscard]] const Shape& shape(std::size_t i) const { return input(i).shape; }

  /// Whether input i is there and its elements can be read now.
  [[nodiscard]] bool known(std::size_t i) const { return has(i) && operands_[i].known; }
  [[nodiscard]] bool absent_or_known(std::size_t i) const { return !has(i) || known(i); }

  /// These three need known(i).
  template <class T = void>
  [[nodiscard]] const T* data(std::size_t i) const {
    return static_cast<const T*>(operands_[i].data);
  }
  [[nodiscard]] std::int64_t integer(std::size_t i, std::size_t element = 0) const {
    return detail::load_element<std::int64_t>(type(i), data(i), element);
  }
  [[nodiscard]] double real(std::size_t i, std::size_t element = 0) const {
    return detail::load_element<double>(type(i), data(i), element);
  }

  /// The elements of an integer input, with unknown_element where they are not known. Empty if the input is left out;
  /// overflowed() if it is too long or its length is dynamic.
  [[nodiscard, gnu::cold, gnu::noinline]] Ints ints(std::size_t i) const {
    if (!has(i)) {
      return {};
    }
    if (!known(i) && operands_[i].partial != nullptr) {
      return *operands_[i].partial;
    }
    Ints list = Ints::filled(shape(i).count(), unknown_element);
    if (known(i)) {
      detail::load_elements(type(i), data(i), 0, 1, list.size(), list.data());
    }
    return list;
  }

 private:
  std::span<const detail::Operand> operands_;
};

/// Before the rules run, every output has input 0's type and no rank.
class Inference : public Inputs {
 public:
  Inference(std::span<const detail::Operand> operands, std::span<TensorInfo> outputs,
            std::span<const TensorInfo> subgraph_outputs = {})
      : Inputs(operands), outputs_(outputs), subgraph_outputs_(subgraph_outputs) {}

  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  TensorInfo& output(std::size_t i = 0) { return outputs_[i]; }

  /// The outputs of all the node's subgraphs, one subgraph after the other.
  [[nodiscard]] std::span<const TensorInfo> subgraph_outputs() const { return subgraph_outputs_; }

  /// `return in.yield(shape);` ends most rules.
  [[gnu::cold, gnu::noinline]] Status yield(const Shape& shape) {
    outputs_[0].shape = shape;
    return {};
  }

  /// Checks on input i, which pass if it is left out. `role` names it in the message.
  [[gnu::cold, gnu::noinline]] Status expect_type(std::size_t i, const char* role, DType expected) const {
    if (has(i) && type(i) != expected) {
      return detail::malformed("{} has type {}, expected {}", role, type(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_integer(std::size_t i, const char* role) const {
    if (has(i) && !is_integer(type(i))) {
      return detail::malformed("{} has type {}, expected an integer type", role, type(i));
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_float(std::size_t i, const char* role) const {
    if (has(i) && !is_float(type(i))) {
      return detail::unsupported("{} has type {}, expected a floating-point type", role, type(i));
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_shape(std::size_t i, const char* role, const Shape& expected) const {
    if (has(i) && !shape(i).agrees_with(expected)) {
      return detail::malformed("{} has shape {}, expected {}", role, shape(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_count(std::size_t i, const char* role, std::int64_t expected) const {
    if (has(i) && !detail::extents_agree(shape(i).product(), expected)) {
      return detail::malformed("{} has shape {}, expected {} element(s)", role, shape(i), expected);
    }
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status expect_rank(std::size_t i, const char* role, std::size_t least,
                                                  std::size_t most = max_rank) const {
    if (has(i) && shape(i).ranked() && (shape(i).rank() < least || shape(i).rank() > most)) {
      return detail::malformed("{} has shape {}, expected {} to {} axes", role, shape(i), least, most);
    }
    return {};
  }

  /// Every input from `first` on has input 0's type.
  [[gnu::cold, gnu::noinline]] Status expect_same_types(std::size_t first = 1) const {
    for (std::size_t i = first; i < input_count(); ++i) {
      if (has(i) && type(i) != type(0)) {
        return detail::malformed("input {} has type {}, but input 0 has {}", i, type(i), type(0));
      }
    }
    return {};
  }

 private:
  std::span<TensorInfo> outputs_;
  std::span<const TensorInfo> subgraph_outputs_;
};

}  // namespace inlay

// ---- inlay/core/layer.hpp
// What makes a struct a layer, and the per-type table through which untyped code uses it.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <type_traits>

namespace inlay {

/// Ids below this one belong to the library.
inline constexpr std::uint32_t first_user_layer_id = 1U << 16;

struct Arity {
  std::size_t least = 1;
  std::size_t most = least;
};

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct LayerTraits {
  /// Stored in files, so permanent.
  std::uint32_t id = 0;
  const char* name = "";
  /// Inputs past `least` may be left out, unless `most` is any_number.
  Arity inputs{};
  Arity outputs{};
  /// Bit i: the output shape or the kernel's configuration depends on the elements of input i.
  /// Such inputs are always known() when a kernel is configured.
  std::uint32_t shape_inputs = 0;
  std::size_t subgraphs = 0;
  /// Otherwise infer_shapes() is skipped while an input's rank is unknown.
  bool takes_unranked = false;
  /// The kernel allocates the outputs, since only running it tells their shapes.
  bool data_dependent = false;
  /// Output 0 is input 0's bytes under another shape.
  bool view = false;
  /// The outputs depend on the shapes of the inputs, and not on their elements.
  bool reads_shapes_only = false;
};

/// A layer is a plain struct with:
///   static constexpr LayerTraits traits;
///   Status infer_shapes(Inference&) const;
///   Status infer_types(Inference&) const;        optional; runs first, and always
///   void fields(Fields&);                        if it has members
///   Ints infer_elements(const Inputs&) const;    optional; what is known of a short integer output
template <class T>
concept Layer =
    std::is_trivially_copyable_v<T> && std::default_initializable<T> && requires(const T& layer, Inference& in) {
      { T::traits } -> std::convertible_to<LayerTraits>;
      { layer.infer_shapes(in) } -> std::same_as<Status>;
    };

template <Layer... Layers>
struct LayerList {};

namespace detail {

struct LayerType {
  LayerTraits traits;
  std::size_t size;
  void (*construct)(void* layer);
  void (*fields)(void* layer, Fields&);
  Status (*infer_types)(const void* layer, Inference&);
  Status (*infer_shapes)(const void* layer, Inference&);
  Ints (*infer_elements)(const void* layer, const Inputs&);
};

/// Rules run once per node, so they are marked cold: compilers then build them small, and sooner.
template <Layer L>
struct ErasedLayer {
  [[gnu::cold]] static void construct(void* layer) { new (layer) L{}; }

  [[gnu::cold]] static void fields([[maybe_unused]] void* layer, [[maybe_unused]] Fields& field) {
    if constexpr (!std::is_empty_v<L>) {
      static_cast<L*>(layer)->fields(field);
    }
  }

  [[gnu::cold]] static Status infer_types([[maybe_unused]] const void* layer, [[maybe_unused]] Inference& in) {
    if constexpr (requires { &L::infer_types; }) {
      return static_cast<const L*>(layer)->infer_types(in);
    } else {
      return {};
    }
  }

  [[gnu::cold]] static Status infer_shapes(const void* layer, Inference& in) {
    return static_cast<const L*>(layer)->infer_shapes(in);
  }

  static constexpr auto infer_elements() -> Ints (*)(const void*, const Inputs&) {
    if constexpr (requires { &L::infer_elements; }) {
      return [](const void* layer, const Inputs& in) { return static_cast<const L*>(layer)->infer_elements(in); };
    } else {
      return nullptr;
    }
  }
};

template <Layer L>
inline constexpr LayerType layer_type{L::traits,
                                      sizeof(L),
                                      &ErasedLayer<L>::construct,
                                      &ErasedLayer<L>::fields,
                                      &ErasedLayer<L>::infer_types,
                                      &ErasedLayer<L>::infer_shapes,
                                      ErasedLayer<L>::infer_elements()};

template <class... Lists>
struct Joined;

template <class List>
struct Joined<List> {
  using Type = List;
};

template <class... A, class... B, class... Rest>
struct Joined<LayerList<A...>, LayerList<B...>, Rest...> : Joined<LayerList<A..., B...>, Rest...> {};

}  // namespace detail

/// `JoinLayers<AllLayers, LayerList<MyLayer>>`
template <class... Lists>
using JoinLayers = typename detail::Joined<Lists...>::Type;

}  // namespace inlay

// ---- inlay/core/memory.hpp
// Allocator, and Buffer: where weights, packed weights and arenas get their memory.

#include <cstddef>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace inlay {

/// A cache line, and enough for any vector load.
inline constexpr std::size_t buffer_alignment = 64;

namespace detail {

#ifdef __linux__
/// Large weights load and stream faster from huge pages. This is advice, so a refusal changes nothing.
inline void* with_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(memory)) % huge_page;
  if (memory != nullptr && bytes >= skipped + huge_page) {
    madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
  }
  return memory;
}
#else
inline void* with_huge_pages(void* memory, std::size_t /*bytes*/) { return memory; }
#endif

}  // namespace detail

/// `allocate` returns memory aligned to buffer_alignment, or null.
struct Allocator {
  void* (*allocate)(void* user, std::size_t bytes) = [](void* /*user*/, std::size_t bytes) {
    return detail::with_huge_pages(::operator new(bytes, std::align_val_t{buffer_alignment}, std::nothrow), bytes);
  };
  void (*release)(void* user, void* memory) = [](void* /*user*/, void* memory) {
    ::operator delete(memory, std::align_val_t{buffer_alignment});
  };
  void* user = nullptr;
};

namespace detail {

class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) {
      release_(user_, data_);
    }
  }

  /// Makes room for `bytes`. Growing loses the contents; a failure keeps them.
  [[gnu::noinline]] Status reserve(std::size_t bytes, const Allocator& allocator = {}) {
    if (bytes > size_) {
      Buffer larger;
      larger.data_ = static_cast<std::byte*>(allocator.allocate(allocator.user, bytes));
      if (larger.data_ == nullptr) {
        return over_limit("out of memory: could not allocate {} bytes", bytes);
      }
      larger.size_ = bytes;
      larger.release_ = allocator.release;
      larger.user_ = allocator.user;
      swap(larger);
    }
    return {};
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(release_, other.release_);
    std::swap(user_, other.user_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  void (*release_)(void*, void*) = nullptr;
  void* user_ = nullptr;
};

}  // namespace detail
}  // namespace inlay

// ---- inlay/layers/window.hpp
// Window: how a kernel slides over one to three spatial axes. Spatial layers are channels-last: [N, spatial..., C].

namespace inlay {

enum class Padding : std::uint8_t {
  Explicit,
  SameUpper,  ///< ceil(size / stride) outputs; an odd cell of padding goes at the end.
  SameLower,  ///< The same, with the odd cell at the beginning.
};

constexpr const char* enum_names(Padding /*tag*/) { return "Explicit SameUpper SameLower"; }

/// What happens to a last window that does not fit.
enum class Overhang : std::uint8_t {
  Drop,
  KeepInside,  ///< Keep it if it starts before the end padding: ONNX's ceil_mode.
  Keep,
};

constexpr const char* enum_names(Overhang /*tag*/) { return "Drop KeepInside Keep"; }

namespace detail {

inline constexpr std::size_t max_spatial_rank = 3;

/// One spatial axis with its padding resolved. The defaults describe an axis that is not there.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;

  [[nodiscard]] constexpr std::int64_t span() const { return (kernel - 1) * dilation + 1; }

  [[nodiscard]] constexpr bool is_pointwise() const {
    return kernel == 1 && stride == 1 && pad_begin == 0 && input == output;
  }

  constexpr void split_padding(std::int64_t total, Padding padding) {
    total = std::max<std::int64_t>(total, 0);
    pad_begin = padding == Padding::SameUpper ? total / 2 : total - total / 2;
    pad_end = total - pad_begin;
  }
};

/// A list that is empty, or has one entry of at least `least` per spatial axis.
[[gnu::cold]] inline Status check_spatial_list(const char* name, const Dims& list, std::size_t axes,
                                               std::int64_t least) {
  const auto fits = [&](std::int64_t item) { return item >= least && item <= max_extent; };
  if ((!list.empty() && list.size() != axes) || !std::all_of(list.begin(), list.end(), fits)) {
    return malformed("{} is {}, expected {} number(s) from {} to {}", name, list, axes, least, max_extent);
  }
  return {};
}

}  // namespace detail

/// Each list has one entry per spatial axis, or none for the default.
struct Window {
  Dims strides{};
  Dims dilations{};
  Dims pads_begin{};
  Dims pads_end{};
  Padding padding = Padding::Explicit;

  [[gnu::cold]] void fields(Fields& field) {
    field(20, "strides", strides);
    field(21, "dilations", dilations);
    field(22, "pads_begin", pads_begin);
    field(23, "pads_end", pads_end);
    field(24, "padding", padding);
  }
};

namespace detail {

[[gnu::cold]] inline Status check_window(const Window& window, std::size_t axes) {
  INLAY_TRY(check_spatial_list("strides", window.strides, axes, 1));
  INLAY_TRY(check_spatial_list("dilations", window.dilations, axes, 1));
  INLAY_TRY(check_spatial_list("pads_begin", window.pads_begin, axes, 0));
  return check_spatial_list("pads_end", window.pads_end, axes, 0);
}

/// The stated numbers for one axis; `output` is left dynamic.
constexpr WindowAxis stated_axis(const Window& window, std::size_t axis, std::int64_t input, std::int64_t kernel) {
  return {input,
          dynamic,
          kernel,
          window.strides.at_or(axis, 1),
          window.dilations.at_or(axis, 1),
          window.pads_begin.at_or(axis, 0),
          window.pads_end.at_or(axis, 0)};
}

/// `output` is 0 if not even one window fits.
[[gnu::noinline]] constexpr WindowAxis slide_window(const Window& window, std::size_t axis, std::int64_t input,
                                                    std::int64_t kernel, Overhang overhang = Overhang::Drop) {
  WindowAxis a = stated_axis(window, axis, input, kernel);
  if (input == dynamic || kernel == dynamic) {
    return a;
  }
  if (window.padding != Padding::Explicit) {
    a.output = divide_up(input, a.stride);
    a.split_padding((a.output - 1) * a.stride + a.span() - input, window.padding);
    return a;
  }
  const std::int64_t room = input + a.pad_begin + a.pad_end - a.span();
  const std::int64_t reach = room + (overhang == Overhang::Drop ? 0 : a.stride - 1);
  a.output = reach < 0 ? 0 : reach / a.stride + 1;
  if (overhang == Overhang::KeepInside && a.output > 0 && (a.output - 1) * a.stride >= input + a.pad_begin) {
    --a.output;
  }
  return a;
}

/// [N, outputs..., channels] for an input of [N, spatial..., C].
[[gnu::cold]] inline Result<Shape> windowed_shape(const Window& window, const Shape& input, const Dims& kernel,
                                                  std::int64_t channels, Overhang overhang = Overhang::Drop) {
  INLAY_TRY(check_window(window, kernel.size()));
  Shape shape{input[0]};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    shape.push_back(slide_window(window, axis, input[axis + 1], kernel[axis], overhang).output);
    if (kernel[axis] == 0 || (shape.back() == 0 && input[axis + 1] != 0)) {
      return malformed("a window of {} does not fit the channels-last input {}", kernel, input);
    }
  }
  shape.push_back(channels);
  return shape;
}

}  // namespace detail
}  // namespace inlay

// ---- inlay/kernels/common/row_band.hpp
// What lets the plan run a kernel on a few rows of one image at a time.

namespace inlay::detail {

/// A kernel's offer: how its output rows depend on its input rows.
struct RowWindow {
  std::size_t images = 0;
  WindowAxis height{};
  /// Of one output row.
  std::size_t pixels = 0;
};

/// The plan's request. Input 3 and the output begin at the band.
struct RowBand {
  /// The input row under the first tap of the first output row. It is negative in the padding.
  std::int64_t top;
  std::int64_t rows;
  /// If not 0, input 0 holds only this many rows at a time, each in the place of its number modulo this.
  std::size_t ring_rows;
};

}  // namespace inlay::detail

// ---- inlay/kernels/packed_layout.hpp
// The identity of packed weights: which arrangement they have, and what they were made from.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace inlay::detail {

/// Each is drawn in the header that packs it.
enum class PackedFormat : std::uint8_t {
  /// Nothing is packed, or a user's kernel did it.
  None,
  FloatPanels,
  FloatDepthwise,
  FloatWinograd,
  TransposedPanels,
  RecurrentPanels,
  IntegerBlocks,
  IntegerQuads,
  NarrowColumns,
  ShortPanels,
  BlockPanels,
  DynamicBlocks,
};

/// By format. Raise one when its bytes or its description change, so that stored copies are refused.
inline constexpr std::array<std::uint8_t, 12> packed_format_versions{0, 2, 2, 2, 2, 2, 2, 1, 2, 1, 1, 1};

/// Equal layouts give equal bytes, for equal layers with equal sources.
struct PackedLayout {
  PackedFormat format = PackedFormat::None;
  std::uint8_t version = 0;
  /// Bit i: the bytes are made from input i, which is not read afterwards.
  std::uint32_t sources = 0;
  std::size_t bytes = 0;
  /// The format's own struct, with its tile and its sizes.
  std::array<std::byte, 64> description{};

  template <class Description>
  static PackedLayout of(PackedFormat format, const Description& description, std::uint32_t sources,
                         std::size_t bytes) {
    static_assert(std::has_unique_object_representations_v<Description> &&
                      sizeof description <= sizeof(PackedLayout::description),
                  "a description is compared as bytes, so it must be short and have no padding");
    PackedLayout layout{format, packed_format_versions[static_cast<std::size_t>(format)], sources, bytes};
    std::memcpy(layout.description.data(), &description, sizeof description);
    return layout;
  }

  template <class Description>
  [[nodiscard]] Description described_as() const {
    INLAY_ASSERT(format != PackedFormat::None);
    Description result;
    std::memcpy(static_cast<void*>(&result), description.data(), sizeof result);
    return result;
  }

  /// Whether the description and the sources alone decide the bytes, so that different layers may share them.
  [[nodiscard]] bool serves_any_layer() const {
    return format == PackedFormat::FloatPanels || format == PackedFormat::ShortPanels;
  }

  friend bool operator==(const PackedLayout&, const PackedLayout&) = default;
};

/// What pack() leaves for configure() and run().
struct PackedWeights {
  /// Null if nothing is packed.
  const std::byte* data = nullptr;
  std::size_t bytes = 0;
  PackedLayout layout{};
  /// From Packing::set_variant().
  std::uint32_t variant = 0;
};

/// Where the node that is being packed may find its bytes ready.
class PackedStore {
 public:
  /// Null if it has none.
  [[nodiscard]] virtual const std::byte* find(const PackedLayout& layout) = 0;

 protected:
  ~PackedStore() = default;
};

}  // namespace inlay::detail

// ---- inlay/target/targets.hpp
// The Target of every feature level.

namespace inlay::detail {

/// `level`, under another name and with a dot product of bytes. Its cost is from the makers' tables of throughput.
constexpr Target with_byte_dot(Target level, const char* name, Features needs, DotTile bytes, double byte_product) {
  level.name = name;
  level.needs |= needs;
  level.bytes = bytes;
  level.has_nibble_dot = true;
  level.costs.byte_product = byte_product;
  return level;
}

constexpr Target with_halves(Target level, GemmTile halves, Features needs) {
  level.halves = halves;
  level.half_needs = needs;
  return level;
}

/// Rounds as AArch64's float16 does, slowly, so that a model's accuracy can be checked on any processor.
constexpr Target with_emulated_halves(Target level) {
  level.name = "emulated-half";
  level.suits = feature::emulation;
  return with_halves(level, aarch64_half_tile, 0);
}

inline constexpr Target portable_target{.name = "portable",
                                        .backend = "portable",
                                        .floats = scalar_tile,
                                        .words = scalar_word_tile,
                                        .has_winograd = false,
                                        .has_vectors = false,
                                        .narrowest_lanes = 1};

inline constexpr Target helium_target = with_halves(portable_target, helium_half_tile, 0);

inline constexpr Target sse_target{.name = "sse", .backend = "sse", .floats = sse_tile, .words = sse_word_tile};

inline constexpr Target avx2_target{.name = "avx2",
                                    .backend = "avx2",
                                    .needs = feature::avx2,
                                    .floats = avx2_tile,
                                    .words = avx2_word_tile,
                                    .bytes = avx2_byte_tile,
                                    .has_nibble_dot = true,
                                    .narrowest_lanes = 8};
/// For Zen, Zen 2, Haswell and Broadwell. There a product of bytes takes the multiplier as long as one of words.
inline constexpr Target avx2_paired_target = [] {
  Target target = avx2_target;
  target.name = "avx2-paired";
  target.suits = feature::one_multiplier;
  target.paired_words = avx2_paired_tile;
  target.costs.byte_product = 1.02;
  target.costs.integer_weight_fetch = 4;
  return target;
}();
inline constexpr Target avx_vnni_target =
    with_byte_dot(avx2_target, "avx-vnni", feature::avx_vnni, avx_vnni_byte_tile, 0.375);

inline constexpr Target avx512_target{.name = "avx512",
                                      .backend = "avx512",
                                      .needs = feature::avx2 | feature::avx512,
                                      .floats = avx512_tile,
                                      .words = avx512_word_tile,
                                      .has_nibble_dot = true,
                                      .narrowest_lanes = 8,
                                      .caches = {.l1_bytes = 32 << 10, .l2_bytes = 1024 << 10}};
inline constexpr Target avx512_vnni_target = [] {
  Target target = with_byte_dot(avx512_target, "avx512-vnni", feature::avx512_vnni, avx512_vnni_byte_tile, 0.5);
  // Costs count products of words, of which a cycle here holds 64, and 24 on AVX2. Transforms are only twice as fast.
  target.costs.integer_weight_fetch *= 64.0 / 24;
  target.costs.integer_input_transform *= 32.0 / 24;
  target.costs.integer_output_transform *= 32.0 / 24;
  return target;
}();

inline constexpr Target armv7_target{.name = "armv7",
                                     .backend = "neon",
                                     .needs = feature::armv7_neon,
                                     .floats = armv7_tile,
                                     .words = armv7_word_tile,
                                     .caches = {.l1_bytes = 32 << 10, .l2_bytes = 256 << 10}};

inline constexpr Target neon_target{
    .name = "neon", .backend = "neon", .floats = aarch64_tile, .words = aarch64_word_tile, .bytes = aarch64_byte_tile};
inline constexpr Target neon_dot_target =
    with_halves(with_byte_dot(neon_target, "neon-dot", feature::dot_product, sdot_byte_tile, 0.25), aarch64_half_tile,
                feature::half_arithmetic);
inline constexpr Target neon_i8mm_target =
    with_byte_dot(neon_dot_target, "neon-i8mm", feature::i8mm, i8mm_byte_tile, 0.125);

template <std::size_t Bits>
inline constexpr Target sve_target{.name = "sve",
                                   .backend = "sve",
                                   .needs = feature::dot_product | feature::sve(Bits),
                                   .floats = sve_tile(Bits),
                                   .words = aarch64_word_tile,
                                   .bytes = sve_byte_tile(Bits),
                                   .has_nibble_dot = true,
                                   .halves = aarch64_half_tile,
                                   .caches = {.l1_bytes = 64 << 10, .l2_bytes = 1024 << 10},
                                   .costs = {.byte_product = 32.0 / Bits}};
/// NEON's i8mm instruction takes eight steps at once, and so does as much as a dot product on 256 bits.
template <std::size_t Bits>
inline constexpr Target sve_i8mm_target = with_byte_dot(sve_target<Bits>, "sve-i8mm", feature::i8mm,
                                                        Bits <= 256 ? i8mm_byte_tile : sve_byte_tile(Bits), 0.125);

}  // namespace inlay::detail

// ---- inlay/kernels/kernel.hpp
// The contract between a kernel and whoever runs it.
//
//   template <class Backend> struct Kernel<MyLayer, Backend> {
//     struct Params { ... };                                      // trivially copyable, with no pointers
//     static Status pack(const MyLayer&, Packing&);               // optional; once per network
//     static Status configure(const MyLayer&, Setup&, Params&);   // once per set of input shapes; all checks go here
//     static void run(const Params&, const Operands&);            // no allocation; may return a Fault instead
//   };
//
// A node whose outputs are all empty is neither configured nor run, unless its layer is data_dependent.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace inlay {

template <class Layer, class Backend>
struct Kernel;

/// An error that only the data reveals. `pattern` has up to two "{}", for `found` and `expected`; null means success.
struct [[nodiscard]] Fault {
  const char* pattern = nullptr;
  std::int64_t found = 0;
  std::int64_t expected = 0;

  explicit operator bool() const { return pattern != nullptr; }
};

namespace detail {

/// What the runtime gives the kernel that is running.
class DynamicOutputs {
 public:
  virtual Fault allocate(std::size_t output, const Shape& shape, void*& data) = 0;
  /// Carries a full error through a Fault.
  virtual Fault raise(Status status) = 0;

 protected:
  ~DynamicOutputs() = default;
};

/// A block of memory that a kernel fills before any run.
class KernelData {
 public:
  KernelData(Buffer& buffer, const Allocator& allocator, std::uint64_t limit = ~std::uint64_t{0})
      : buffer_(buffer), allocator_(allocator), limit_(limit) {}

  template <class T>
  Result<T*> allocate(std::size_t count) {
    INLAY_TRY(reserve(count, sizeof(T)));
    return reinterpret_cast<T*>(buffer_.data());
  }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

 private:
  [[gnu::cold, gnu::noinline]] Status reserve(std::size_t count, std::size_t size) {
    if (count > std::min<std::uint64_t>(limit_, SIZE_MAX) / size) {
      return over_limit("its kernel's data exceeds the memory limit of {} bytes", limit_);
    }
    return buffer_.reserve(count * size, allocator_);
  }

  Buffer& buffer_;
  const Allocator& allocator_;
  std::uint64_t limit_;
};

inline Status require_type(const Inputs& in, std::size_t i, DType type) {
  return in.type(i) == type ? Status() : unsupported("type {} is not supported here", in.type(i));
}

using KeptObject = std::shared_ptr<void>;

/// What the plan decided for one step, which the kernel could not know when it was configured.
struct StepChoices {
  LevelIndex level = 0;
  /// The elements from one row of output 0 to the next, where it lies inside a wider tensor. Otherwise 0.
  std::size_t output_pitch = 0;

  [[nodiscard]] std::size_t pitch_or(std::size_t output_row) const {
    return output_pitch != 0 ? output_pitch : output_row;
  }
};

/// What a kernel asks of the planner, and what it offers.
struct KernelNeeds {
  const char* name = "plain";
  std::size_t shared_scratch = 0;
  std::size_t worker_scratch = 0;
  /// Bit i: output 0 may take the place of input i.
  std::uint32_t in_place = 0;
  /// If not 0: output 0 is rows of so many elements, and run() honours StepChoices::output_pitch.
  std::size_t output_row = 0;
  /// If it has images, the kernel has run_rows(const Params&, const RowBand&, const Operands&). Its window slides over
  /// input 0, and input 3, if any, has the output's shape.
  RowWindow rows{};
  /// If not 0: a tensor is joined from parts, or split into them, in so many rows; parts in their place are skipped.
  std::size_t joined_rows = 0;
  std::size_t split_rows = 0;
  /// These two serve generated models, where every byte counts: all scratch of one worker, with its end not rounded,
  std::size_t exact_scratch = 0;
  /// and the least distance by which output 0 may start before input 0.
  std::size_t overlap_lead = ~std::size_t{0};
};

}  // namespace detail

/// pack() sees the constants as known(). Other shapes may be dynamic or unranked, so a layer whose kernel packs
/// should be takes_unranked: its shape rule has then checked the weights whatever the input.
class Packing : public Inputs {
 public:
  Packing(std::span<const detail::Operand> operands, detail::KernelData packed, const detail::Target& target,
          bool winograd = false, detail::PackedStore* store = nullptr)
      : Inputs(operands), packed_(packed), target_(target), winograd_(winograd), store_(store) {}

  /// One block, which every run then finds in Operands::packed.
  template <class T>
  Result<T*> allocate(std::size_t count) {
    return packed_.allocate<T>(count);
  }

  /// Promises that configure() and run() never read the elements of input i, so that they can be freed.
  void consume(std::size_t i) { consumed_ |= 1U << i; }
  [[nodiscard]] std::uint32_t consumed() const { return consumed_; }

  /// Tells configure() which of the kernel's layouts was packed.
  void set_variant(std::uint32_t variant) { variant_ = variant; }
  [[nodiscard]] std::uint32_t variant() const { return variant_; }

  /// NetworkOptions::winograd.
  [[nodiscard]] bool winograd() const { return winograd_; }

  [[nodiscard]] const detail::Target& target() const { return target_; }

  /// In place of allocate() and consume(), for the library's kernels: fill(bytes) is called unless the bytes exist
  /// already.
  template <class Fill>
  Status pack_as(const detail::PackedLayout& layout, const Fill& fill) {
    INLAY_TRY_ASSIGN(std::byte* const empty, adopt(layout));
    if (empty != nullptr) {
      fill(empty);
    }
    return {};
  }

  [[nodiscard]] detail::PackedWeights result() const {
    const bool own = borrowed_ == nullptr;
    return {own ? packed_.buffer().data() : borrowed_, own ? packed_.buffer().size() : layout_.bytes, layout_,
            variant_};
  }

 private:
  [[gnu::cold, gnu::noinline]] Result<std::byte*> adopt(const detail::PackedLayout& layout) {
    layout_ = layout;
    consumed_ |= layout.sources;
    borrowed_ = store_ != nullptr ? store_->find(layout) : nullptr;
    return borrowed_ != nullptr ? Result<std::byte*>(nullptr) : allocate<std::byte>(layout.bytes);
  }

  detail::KernelData packed_;
  const detail::Target& target_;
  bool winograd_;
  detail::PackedStore* store_;
  detail::PackedLayout layout_;
  const std::byte* borrowed_ = nullptr;
  std::uint32_t variant_ = 0;
  std::uint32_t consumed_ = 0;
};

/// configure() sees static shapes, and the elements of the layer's shape_inputs.
class Setup : public Inputs {
 public:
  Setup(std::span<const detail::Operand> operands, std::span<const TensorInfo> outputs,
        const detail::PackedWeights& packed, detail::KernelData table, const detail::Target& target,
        detail::KeptObject* kept = nullptr)
      : Inputs(operands), outputs_(outputs), packed_(packed), table_(table), target_(target), kept_(kept) {}

  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] const TensorInfo& output(std::size_t i = 0) const { return outputs_[i]; }

  /// What pack() allocated, or null.
  template <class T = void>
  [[nodiscard]] const T* packed() const {
    return reinterpret_cast<const T*>(packed_.data);
  }

  /// What pack() gave to set_variant(), or 0.
  [[nodiscard]] std::uint32_t variant() const { return packed_.variant; }

  /// One block for parameters whose size depends on the shapes. Runs find it in Operands::table.
  template <class T>
  Result<T*> allocate_table(std::size_t count) {
    return table_.allocate<T>(count);
  }

  /// Uninitialised bytes that are the kernel's for the length of a run: some shared, and some for each worker.
  void request_scratch(std::size_t shared, std::size_t per_worker = 0) {
    needs_.shared_scratch = detail::round_up(shared, buffer_alignment);
    needs_.worker_scratch = detail::round_up(per_worker, buffer_alignment);
    needs_.exact_scratch = per_worker != 0 ? needs_.shared_scratch + per_worker : shared;
  }

  /// Says that run(), on one thread, is right even if output 0 overlaps input 0, provided that the output starts at
  /// least `lead` bytes before the input.
  void allow_overlap(std::size_t lead) { needs_.overlap_lead = lead; }

  /// Says that run() is right even if output 0 and input i are the same memory. It happens only for equal byte sizes.
  void allow_in_place(std::size_t i) { needs_.in_place |= 1U << i; }

  /// Names the code path, for profiles and tests.
  void name_kernel(const char* name) { needs_.name = name; }

  /// For kernels that exist in float32 only. A model's float16 never gets this far: graphs widen it first.
  Status require_float32(std::size_t i = 0) const { return detail::require_type(*this, i, DType::Float32); }

  [[nodiscard]] const detail::Target& target() const { return target_; }
  /// For an object with a destructor. It lasts from one configuration to the next, and dies with the context.
  [[nodiscard]] detail::KeptObject& kept() const { return *kept_; }
  [[nodiscard]] const detail::PackedLayout& layout() const { return packed_.layout; }
  [[nodiscard]] const detail::KernelNeeds& needs() const { return needs_; }
  detail::KernelNeeds& needs() { return needs_; }

 private:
  std::span<const TensorInfo> outputs_;
  const detail::PackedWeights& packed_;
  detail::KernelData table_;
  const detail::Target& target_;
  detail::KeptObject* kept_;
  detail::KernelNeeds needs_;
};

/// The memory of one run. Tensors are aligned to their element only, and nothing past their end may be touched.
struct Operands {
  /// One per input of the node, and null past those, up to the layer's most. Null too for an input that is left out.
  const void* const* inputs = nullptr;
  void* const* outputs = nullptr;
  const void* packed_data = nullptr;
  const void* table_data = nullptr;
  std::byte* shared_scratch = nullptr;
  std::byte* first_worker_scratch = nullptr;
  std::size_t worker_scratch_bytes = 0;
  Executor* executor = nullptr;
  detail::DynamicOutputs* dynamic_outputs = nullptr;
  detail::StepChoices chosen{};

  template <class T = void>
  [[nodiscard]] const T* input(std::size_t i) const {
    return static_cast<const T*>(inputs[i]);
  }
  template <class T = void>
  [[nodiscard]] T* output(std::size_t i = 0) const {
    return static_cast<T*>(outputs[i]);
  }
  template <class T>
  [[nodiscard]] const T* packed() const {
    return static_cast<const T*>(packed_data);
  }
  template <class T>
  [[nodiscard]] const T* table() const {
    return static_cast<const T*>(table_data);
  }
  template <class T>
  [[nodiscard]] T* scratch() const {
    return reinterpret_cast<T*>(shared_scratch);
  }
  template <class T>
  [[nodiscard]] T* worker_scratch(std::size_t worker) const {
    return reinterpret_cast<T*>(first_worker_scratch + worker * worker_scratch_bytes);
  }

  /// For data_dependent layers, in place of output(): gives output i its shape and its memory.
  Fault allocate_output(std::size_t i, const Shape& shape, void*& data) const {
    return dynamic_outputs->allocate(i, shape, data);
  }

  /// Calls work(index, worker) for each index below `count`, on several threads if `cost`, roughly the multiply-adds
  /// of all the calls, repays waking them. Split work by shape alone, so that results do not vary with the threads.
  template <class Work>
  void parallel(std::size_t count, std::uint64_t cost, const Work& work) const {
    dispatch(count, cost, &work, [](const void* erased, std::size_t index, std::size_t worker) {
      (*static_cast<const Work*>(erased))(index, worker);
    });
  }

  [[nodiscard]] std::size_t workers() const { return executor != nullptr ? executor->workers() : 1; }

 private:
  [[gnu::noinline]] void dispatch(std::size_t count, std::uint64_t cost, const void* work, Executor::Task task) const {
    constexpr std::uint64_t worth_a_fork = 200'000;
    if (executor != nullptr && count > 1 && cost >= worth_a_fork) {
      executor->run(count, task, work);
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      task(work, index, 0);
    }
  }
};

}  // namespace inlay

// ---- inlay/target/build_flags.hpp
// What this file's compiler flags assume of the processor.
//
// The linker keeps one copy of an inline function, whatever flags it was compiled with. So all that depends on the
// instruction set lives in a namespace that is named after the flags, INLAY_FLAGS, and so does each template that is
// instantiated on it.

#if defined(__AVX2__) && defined(__FMA__)
#define INLAY_HAS_AVX2
#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define INLAY_HAS_AVX512
#endif
#endif

#if defined(INLAY_HAS_AVX512) && defined(__AVX512VNNI__)
#define INLAY_FLAGS with_avx512_vnni
#define INLAY_ASSUMED (feature::avx2 | feature::avx512 | feature::avx512_vnni)
#elif defined(INLAY_HAS_AVX512)
#define INLAY_FLAGS with_avx512
#define INLAY_ASSUMED (feature::avx2 | feature::avx512)
#elif defined(INLAY_HAS_AVX2) && defined(__AVXVNNI__)
#define INLAY_FLAGS with_avx_vnni
#define INLAY_ASSUMED (feature::avx2 | feature::avx_vnni)
#elif defined(INLAY_HAS_AVX2)
#define INLAY_FLAGS with_avx2
#define INLAY_ASSUMED feature::avx2
#elif defined(__AVX__)
#define INLAY_FLAGS with_avx
#elif defined(__SSE3__)
#define INLAY_FLAGS with_sse3
#elif defined(__ARM_FEATURE_SVE_BITS) && __ARM_FEATURE_SVE_BITS != 0
#define INLAY_PASTE(a, b) INLAY_TRY_PASTE(a, b)
#define INLAY_FLAGS INLAY_PASTE(with_sve, __ARM_FEATURE_SVE_BITS)
#define INLAY_ASSUMED (feature::dot_product | feature::sve(__ARM_FEATURE_SVE_BITS))
#elif defined(__ARM_FEATURE_MATMUL_INT8)
#define INLAY_FLAGS with_i8mm
#define INLAY_ASSUMED (feature::dot_product | feature::i8mm)
#elif defined(__ARM_FEATURE_DOTPROD)
#define INLAY_FLAGS with_dot_product
#define INLAY_ASSUMED feature::dot_product
#elif defined(__arm__) && defined(__ARM_NEON) && defined(__ARM_FEATURE_FMA)
#define INLAY_FLAGS with_neon_vfpv4
#define INLAY_ASSUMED (feature::armv7_neon | feature::vfpv4)
#elif defined(__arm__) && defined(__ARM_NEON)
#define INLAY_FLAGS with_neon
#define INLAY_ASSUMED feature::armv7_neon
#else
#define INLAY_FLAGS with_baseline
#endif

namespace inlay::detail::INLAY_FLAGS {

#ifdef INLAY_ASSUMED
inline constexpr Features assumed_features = INLAY_ASSUMED;
#undef INLAY_ASSUMED
#else
inline constexpr Features assumed_features = 0;
#endif

#if defined(__ELF__) && (defined(__x86_64__) || defined(__aarch64__))
#define INLAY_QUOTE(name) #name
#define INLAY_GROUP(flags) "inlay_built_" INLAY_QUOTE(flags)
#define INLAY_SYMBOL "inlay_kernels_need_the_same_march_in_every_file"
/// Kernels also call plain inline functions, the standard library's among them, which no namespace can keep apart. So
/// files that instantiate kernels under different flags must not link. Each defines one symbol, in a section group
/// named after its flags: the linker merges equal groups, and reports the symbol of unequal ones as defined twice.
INLAY_FORCE_INLINE void refuse_to_link_with_other_flags() {
  // clang-format off
  asm(".ifndef .L" INLAY_GROUP(INLAY_FLAGS) "\n"
      ".pushsection .rodata." INLAY_GROUP(INLAY_FLAGS) ", \"aG\", @progbits, " INLAY_GROUP(INLAY_FLAGS) ", comdat\n"
      ".L" INLAY_GROUP(INLAY_FLAGS) ":\n"
      ".globl " INLAY_SYMBOL "\n"
      ".hidden " INLAY_SYMBOL "\n"
      INLAY_SYMBOL ": .byte 0\n"
      ".popsection\n"
      ".endif");
  // clang-format on
}
#undef INLAY_QUOTE
#undef INLAY_GROUP
#undef INLAY_SYMBOL
#else
INLAY_FORCE_INLINE void refuse_to_link_with_other_flags() {}
#endif

}  // namespace inlay::detail::INLAY_FLAGS

namespace inlay::detail {

using namespace INLAY_FLAGS;

}  // namespace inlay::detail

// ---- inlay/isa/portable/floats.hpp
// The vector interface with one lane, for targets without SIMD. It also documents that interface.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace inlay::detail::INLAY_FLAGS {

#if defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 2) != 0
INLAY_FORCE_INLINE float widened(Half value) {
  auto wide = std::bit_cast<float>(std::uint32_t{value.bits});
  asm("vcvtb.f32.f16 %0, %0" : "+t"(wide));
  return wide;
}
#else
INLAY_FORCE_INLINE float widened(Half value) { return static_cast<float>(value); }
#endif

/// Float also has +, - and *. No pointer needs alignment.
struct ScalarVectors {
  /// What memory holds.
  using Scalar = float;
  using Float = float;
  static constexpr GemmTile tile = scalar_tile;
  static constexpr std::size_t lanes = 1;
  /// Whether there is fma_lane<Lane>(b, a, c), for b * a[Lane] + c in one instruction.
  static constexpr bool fma_by_lane = false;

  static Float splat(float value) { return value; }
  static Float load(const float* from) { return *from; }
  static void store(float* to, Float value) { *to = value; }

  /// Each widens `lanes` weights.
  static Float load_short(const Half* from) { return widened(*from); }
  static Float load_short(const BFloat16* from) { return static_cast<float>(*from); }

  /// The first `count` lanes, from 1 to `lanes`. The other lanes load as 0, and their memory is not touched.
  static Float load_part(const float* from, std::size_t /*count*/) { return *from; }
  static void store_part(float* to, Float value, std::size_t /*count*/) { *to = value; }

  /// a * b + c
  static Float fma(Float a, Float b, Float c) { return a * b + c; }
  /// fma() for register tiles: a and b are in registers, and the result takes c's.
  static Float accumulate(Float a, Float b, Float c) { return a * b + c; }
  /// x, kept in a register and not loaded again for each use.
  static Float held(Float x) { return x; }

  static Float div(Float a, Float b) { return a / b; }
  static Float sqrt(Float x) { return std::sqrt(x); }
  static Float abs(Float x) { return std::fabs(x); }

  /// A NaN in `x` gives NaN; one in `bound` gives either.
  static Float max(Float x, Float bound) { return x < bound ? bound : x; }
  static Float min(Float x, Float bound) { return x > bound ? bound : x; }

  /// a < b ? yes : no
  static Float if_less(Float a, Float b, Float yes, Float no) { return a < b ? yes : no; }

  static Float if_nan(Float x, Float yes, Float no) { return std::isnan(x) ? yes : no; }

  /// The float whose exponent field is the lowest eight bits of x's representation.
  static Float low_bits_as_exponent(Float x) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) << 23); }

  /// x, hidden from the optimiser, so that a user's -ffast-math cannot cancel a deliberate rounding.
  static Float opaque(Float x) {
    asm("" : "+g"(x));
    return x;
  }

  /// Across the lanes.
  static float sum(Float x) { return x; }
  static float largest(Float x) { return x; }

  /// Transposes a square block.
  static void transpose(std::array<Float, lanes>& /*rows*/) {}
};

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/portable/integers.hpp
// The integer interface in plain C++. It documents that interface, and is the arithmetic that all others must equal.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// How a sum becomes a byte: it gets the zero point, without overflow, is clamped to [low, high], and is flipped.
struct Narrowing {
  std::int16_t zero_point;
  std::int8_t low;
  std::int8_t high;
  std::uint8_t flip;
};

/// One block of int32, in the vectors of `I`.
template <class I>
INLAY_FORCE_INLINE typename I::Block load_block(const std::int32_t* from) {
  typename I::Block block;
  INLAY_UNROLL
  for (std::size_t v = 0; v < block.size(); ++v) {
    block[v] = I::load(from + v * I::lanes);
  }
  return block;
}

}  // namespace inlay::detail

namespace inlay::detail::INLAY_FLAGS {

/// Elementwise work. Bytes are int8; `flip` is 0x80 for uint8, which turns it into int8 less 128.
/// An instruction set may add round_saturating() and scale_ties_up(), for micro/rows/requantize.hpp; store_blocks(),
/// which is store_bytes() for `blocks_at_once` blocks; and look_up(), which maps as many
/// bytes as suit it through a table of 256 and returns their count.
struct ScalarIntegers {
  using Vectors = ScalarVectors;
  using Int = std::int32_t;
  static constexpr std::size_t lanes = 1;
  using Block = std::array<Int, integer_block>;

  static Int splat(std::int32_t value) { return value; }
  static Int load(const std::int32_t* from) { return *from; }
  static void store(std::int32_t* to, Int value) { *to = value; }

  /// These wrap.
  static Int add(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) + static_cast<std::uint32_t>(b));
  }
  static Int multiply(Int a, Int b) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) * static_cast<std::uint32_t>(b));
  }
  static Int shift_left(Int x, Int bits) { return static_cast<Int>(static_cast<std::uint32_t>(x) << bits); }

  /// By the same bits in every lane. The sign is kept on the way down.
  static Int shift_up(Int x, int bits) { return shift_left(x, bits); }
  static Int shift_down(Int x, int bits) { return x >> bits; }

  /// x * mantissa / 2^31 with ties up, then / 2^right with ties away from zero. The mantissa is not negative.
  static Int scale(Int x, Int mantissa, Int right) {
    const std::int64_t high = (std::int64_t{x} * mantissa + (1 << 30)) >> 31;
    return static_cast<Int>(right == 0 ? high
                                       : (high + (std::int64_t{1} << (right - 1)) - (high < 0 ? 1 : 0)) >> right);
  }

  static float to_float(Int x) { return static_cast<float>(x); }

  /// Ties to even, for |x| < 2^22.
  static Int round(float x) { return std::bit_cast<Int>(Vectors::opaque(x) + 12582912.0F) - 0x4b400000; }

  static Block load_bytes(const std::uint8_t* from, std::uint8_t flip) {
    Block block;
    std::transform(from, from + integer_block, block.begin(),
                   [=](std::uint8_t byte) { return static_cast<std::int8_t>(byte ^ flip); });
    return block;
  }

  static void store_bytes(std::uint8_t* to, const Block& block, const Narrowing& n) {
    for (std::size_t i = 0; i < integer_block; ++i) {
      to[i] = static_cast<std::uint8_t>(
          (std::clamp<Int>(block[i], n.low - n.zero_point, n.high - n.zero_point) + n.zero_point) ^ n.flip);
    }
  }

  /// One block of bytes to int16, less the zero point.
  static void widen(const std::uint8_t* from, std::uint8_t flip, std::int16_t zero_point, std::int16_t* to) {
    std::array<std::uint8_t, integer_block> bytes;
    std::copy_n(from, integer_block, bytes.begin());
    for (std::size_t i = 0; i < integer_block; ++i) {
      to[i] = static_cast<std::int16_t>(static_cast<std::int8_t>(bytes[i] ^ flip) - zero_point);
    }
  }
};

/// Sums for depthwise layers. An entry holds one block of channels at one column of `group` input rows: row t of
/// channel c is at [c * group + t]. Weights are laid out alike.
///
/// Where the DotTile `slides`, there is more, for micro/depthwise/integer_3x3.hpp. A `Column` is what gather() makes of
/// one pixel in each of three rows. hold() takes the weights of one column of the kernel, for add_column().
struct ScalarTaps {
  using Element = std::int16_t;
  using Sums = std::array<std::int32_t, integer_block>;
  static constexpr std::size_t group = 1;
  /// The height of a tile.
  static constexpr std::size_t pixels = 2;

  static void spread(const std::array<const std::uint8_t*, group>& rows, std::size_t offset, std::uint8_t flip,
                     Element* entry) {
    ScalarIntegers::widen(rows[0] + offset, flip, 0, entry);
  }

  static Sums load_sums(const std::int32_t* from) { return load_block<ScalarIntegers>(from); }

  template <std::size_t Pixels>
  static void accumulate(std::array<Sums, Pixels>& sums, const std::array<const Element*, Pixels>& entries,
                         std::size_t offset, const Element* weights) {
    for (std::size_t p = 0; p < Pixels; ++p) {
      for (std::size_t c = 0; c < integer_block; ++c) {
        sums[p][c] = ScalarIntegers::add(sums[p][c], entries[p][offset + c] * weights[c]);
      }
    }
  }

  static void store(std::int32_t* to, const Sums& sums) { std::copy(sums.begin(), sums.end(), to); }
};

/// Sums of products. This one is on int16, which holds any 8-bit value less its zero point.
struct ScalarDot {
  using Element = std::int16_t;
  using Sum = std::int32_t;
  using Taps = ScalarTaps;
  static constexpr std::size_t lanes = 1;
  static constexpr DotTile tile = scalar_word_tile;

  static Sum load_sum(const std::int32_t* from) { return *from; }
  static void store(std::int32_t* to, Sum sum) { *to = sum; }

  /// Adds `depth` steps, a multiple of KR, to a tile of accumulators, and advances the weights.
  template <std::size_t Rows, std::size_t Vectors>
  static void accumulate(std::array<Sum, Rows * Vectors>& sums, const std::array<const Element*, Rows>& rows,
                         std::size_t depth, const Element*& weights) {
    for (std::size_t k = 0; k < depth; ++k, weights += Vectors) {
      for (std::size_t row = 0; row < Rows; ++row) {
        for (std::size_t v = 0; v < Vectors; ++v) {
          sums[row * Vectors + v] = ScalarIntegers::add(sums[row * Vectors + v], rows[row][k] * weights[v]);
        }
      }
    }
  }
};

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/portable/level.hpp
// The feature level of plain C++.

namespace inlay::detail::INLAY_FLAGS {

struct PortableIsa {
  static constexpr const Target& target = portable_target;
  using Vectors = ScalarVectors;
  using Integers = ScalarIntegers;
  using WordDot = ScalarDot;
};

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/micro/vector_math.hpp
// Transcendental functions on vectors, each within a few units in the last place or 2e-7 of the exact value.

#include <array>
#include <cstddef>
#include <limits>
#include <utility>

namespace inlay::detail {

/// Whether V computes in float16. Of VectorMath, only the clamps and the choices are then exact enough.
template <class V>
inline constexpr bool in_half = sizeof(typename V::Scalar) == 2;

template <class V>
struct VectorMath {
  using Float = typename V::Float;

  /// Coefficients from the highest power down.
  template <std::size_t Count>
  INLAY_FORCE_INLINE static Float polynomial(Float x, const std::array<float, Count>& coefficients) {
    Float sum = V::splat(coefficients[0]);
    INLAY_UNROLL
    for (std::size_t i = 1; i < Count; ++i) {
      sum = V::fma(sum, x, V::splat(coefficients[i]));
    }
    return sum;
  }

  INLAY_FORCE_INLINE static Float clamp(Float x, Float low, Float high) { return V::min(V::max(x, low), high); }

  /// Skips an infinite bound, since comparisons take the turns of multiply-adds.
  template <std::size_t Count>
  INLAY_FORCE_INLINE static void clamp_all(std::array<Float, Count>& values, float low, float high) {
    if (low >= std::numeric_limits<float>::lowest()) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        values[i] = V::max(values[i], V::splat(low));
      }
    }
    if (high <= std::numeric_limits<float>::max()) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        values[i] = V::min(values[i], V::splat(high));
      }
    }
  }

  INLAY_FORCE_INLINE static Float if_negative(Float x, Float yes, Float no) {
    return V::if_less(x, V::splat(0), yes, no);
  }

  /// `yes` in the first `count` lanes, and `no` in the others.
  INLAY_FORCE_INLINE static Float first_lanes(std::size_t count, Float yes, Float no) {
    static constexpr std::array<float, V::lanes> numbers = [] {
      std::array<float, V::lanes> all{};
      for (std::size_t i = 0; i < V::lanes; ++i) {
        all[i] = static_cast<float>(i);
      }
      return all;
    }();
    return V::if_less(V::load(numbers.data()), V::splat(static_cast<float>(count)), yes, no);
  }

  /// Results below 3e-38 become 0, which keeps slow subnormals out of the layers that follow.
  INLAY_FORCE_INLINE static Float exp(Float x) {
    const Float lowest = V::splat(-86.5F);
    const Float bounded = clamp(x, lowest, V::splat(89));
    // Adding 1.5 * 2^23 rounds to an integer n. The low bits are then the exponent field of 2^(n - 1).
    const Float shifter = V::splat(12582912.0F + 126);
    const Float shifted = V::fma(bounded, V::splat(1.44269504F), shifter);
    const Float n = V::opaque(shifted) - shifter;
    const Float r = V::fma(n, V::splat(2.12194440e-4F), V::opaque(V::fma(n, V::splat(-0.693359375F), bounded)));
    const Float twice = polynomial<7>(r, {2.0F / 720, 2.0F / 120, 2.0F / 24, 2.0F / 6, 1, 2, 2});
    return V::if_less(x, lowest, V::splat(0), twice * V::low_bits_as_exponent(shifted));
  }

  /// 2^x for x from -127 to 127, and 0 at the lower end.
  INLAY_FORCE_INLINE static Float power_of_two(Float x) {
    const Float shifter = V::splat(12582912.0F + 127);
    const Float shifted = V::opaque(x + shifter);
    const Float r = x - V::opaque(shifted - shifter);
    return polynomial<6>(r, {0.00132647423F, 0.00967151798F, 0.0555073376F, 0.24022242F, 0.693146978F, 1}) *
           V::low_bits_as_exponent(shifted);
  }

  /// exp(x) for x <= 0. It is quicker because its error is small against 1, and not against the result.
  INLAY_FORCE_INLINE static Float decay(Float x) {
    return power_of_two(V::max(x * V::splat(1.44269504F), V::splat(-127)));
  }

  INLAY_FORCE_INLINE static Float sigmoid(Float x) {
    const Float one = V::splat(1);
    return V::div(one, one + exp(V::splat(0) - x));
  }

  INLAY_FORCE_INLINE static Float tanh(Float x) {
    const Float one = V::splat(1);
    const Float size = V::abs(x);
    const Float small = decay(size * V::splat(-2));
    const Float far = V::div(if_negative(x, small - one, one - small), one + small);
    // Near 0 that difference cancels, so the Taylor series takes over.
    const Float near = x * polynomial<5>(x * x, {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1});
    return V::if_less(size, V::splat(0.3F), near, far);
  }

  /// For x >= 0. Abramowitz and Stegun, formula 7.1.26.
  INLAY_FORCE_INLINE static Float erfc(Float x) {
    const Float t = V::div(V::splat(1), V::fma(x, V::splat(0.3275911F), V::splat(1)));
    const Float series = polynomial<5>(t, {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F});
    return t * series * exp(V::splat(0) - x * x);
  }

  INLAY_FORCE_INLINE static Float erf(Float x) {
    const Float one = V::splat(1);
    const Float tail = erfc(V::abs(x));
    const Float near = x * V::splat(1.12837917F) * polynomial<5>(x * x, {1.0F / 216, -1.0F / 42, 0.1F, -1.0F / 3, 1});
    return V::if_less(V::abs(x), V::splat(0.4F), near, if_negative(x, tail - one, one - tail));
  }

  /// The polynomial is a minimax fit to the logarithm of the normal distribution's tail, which is 1e-9 at 6.
  INLAY_FORCE_INLINE static Float gelu(Float x) {
    const Float size = V::min(V::abs(x), V::splat(6));
    const Float tail =
        power_of_two(polynomial<8>(size, {6.46730551e-06F, -3.61835412e-05F, -0.000479467313F, 0.00747754963F,
                                          -0.0527529385F, -0.45913626F, -1.15111166F, -1}));
    return V::max(x, V::splat(0)) - size * tail;
  }

  /// (1 + tanh(u)) / 2 is sigmoid(2u).
  INLAY_FORCE_INLINE static Float gelu_tanh(Float x) {
    constexpr float twice_root = 1.59576912F;
    return x * sigmoid(x * polynomial<2>(x * x, {twice_root * 0.044715F, twice_root}));
  }

  /// tanh(log(1 + e)) is n / (n + 2), with n = e * (e + 2).
  INLAY_FORCE_INLINE static Float mish(Float x) {
    const Float e = exp(V::min(x, V::splat(20)));
    const Float n = e * (e + V::splat(2));
    return x * V::div(n, n + V::splat(2));
  }

  /// Up to this, the multiple of pi that is taken from an angle has exact products with the first parts of pi.
  static constexpr float largest_angle = 16384;

  /// Either one, of an angle up to largest_angle. x is n pi + r, where n is whole for the sine and halfway for the
  /// cosine. The result is then sin r, with the sign of every other n.
  INLAY_FORCE_INLINE static Float sine(Float x, bool cosine) {
    const Float offset = V::splat(cosine ? 0.5F : 0);
    const Float whole = nearest(V::fma(x, V::splat(0.318309886F), offset));
    const Float n = whole - offset;
    Float r = x;
    for (const float part : {-3.140625F, -9.67025757e-4F, -6.27711415e-7F, -1.21542013e-10F}) {
      r = V::opaque(V::fma(n, V::splat(part), r));
    }
    const Float is_odd = V::abs(V::fma(nearest(whole * V::splat(0.5F)), V::splat(-2), whole));
    r = r * V::fma(is_odd, V::splat(-2), V::splat(1));
    return r * polynomial<7>(r * r, {1.0F / 6227020800.0F, -1.0F / 39916800.0F, 1.0F / 362880, -1.0F / 5040, 1.0F / 120,
                                     -1.0F / 6, 1});
  }

  /// Powers of two bring x to m, about 1, whose logarithm is 2 atanh((m - 1) / (m + 1)).
  INLAY_FORCE_INLINE static Float log(Float x) {
    Float m = x;
    Float exponent = V::splat(0);
    const auto raise_below = [&](float bound, float factor, float bits) {
      exponent = V::if_less(m, V::splat(bound), exponent - V::splat(bits), exponent);
      m = V::if_less(m, V::splat(bound), m * V::splat(factor), m);
    };
    raise_below(0x1p-63F, 0x1p100F, 100);
    raise_below(0.75F, 0x1p64F, 64);
    float bits = 64;
    for (const float power : {0x1p64F, 0x1p32F, 0x1p16F, 0x1p8F, 0x1p4F, 0x1p2F, 0x1p1F}) {
      exponent = V::if_less(m, V::splat(0.75F * power), exponent, exponent + V::splat(std::exchange(bits, bits / 2)));
      m = V::if_less(m, V::splat(0.75F * power), m, m * V::splat(1 / power));
    }
    const Float s = V::div(m - V::splat(1), m + V::splat(1));
    const Float series = s * polynomial<6>(s * s, {2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2});
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const Float finite = V::fma(exponent, V::splat(0.693147181F), series);
    const Float positive = V::if_less(x, V::splat(infinity), finite, x);
    const Float other = if_negative(x, V::splat(std::numeric_limits<float>::quiet_NaN()), V::splat(-infinity));
    return V::if_nan(x, x, V::if_less(V::splat(0), x, positive, other));
  }

  /// It is turned by a quarter or an eighth of a circle, to where the Taylor series is short.
  INLAY_FORCE_INLINE static Float atan(Float x) {
    const Float one = V::splat(1);
    const Float size = V::abs(x);
    const auto by_size = [&](Float small, Float middle, Float large) {
      return V::if_less(size, V::splat(0.41421356F), small, V::if_less(size, V::splat(2.41421356F), middle, large));
    };
    const Float z = V::div(by_size(x, size - one, V::splat(-1)), by_size(one, size + one, size));
    const Float series = z * polynomial<9>(z * z, {1.0F / 17, -1.0F / 15, 1.0F / 13, -1.0F / 11, 1.0F / 9, -1.0F / 7,
                                                   1.0F / 5, -1.0F / 3, 1});
    const Float turned = series + by_size(one, V::splat(0.785398163F), V::splat(1.57079633F));
    return V::if_less(size, V::splat(0.41421356F), series, if_negative(x, V::splat(0) - turned, turned));
  }

 private:
  /// For a magnitude below 2^22.
  INLAY_FORCE_INLINE static Float nearest(Float x) {
    const Float shifter = V::splat(12582912.0F);
    return V::opaque(x + shifter) - shifter;
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/depthwise/float_depthwise.hpp
// Float depthwise convolution of one output line. Vectors run across channels, and a tile of neighbouring pixels shares
// each input column that it loads.

#include <algorithm>
#include <array>
#include <cstddef>

namespace inlay::detail {

inline constexpr std::size_t depthwise_pixels = 4;

/// Channels go in chunks of two vectors, then of one. The last chunk overlaps the one before rather than be partial,
/// unless there is not even one whole vector.
template <class Visitor>
constexpr void for_each_depthwise_chunk(std::size_t lanes, std::size_t channels, Visitor visit) {
  std::size_t first = 0;
  for (; first + 2 * lanes <= channels; first += 2 * lanes) {
    visit(first, 2 * lanes);
  }
  for (; first < channels; first += lanes) {
    visit(channels < lanes ? 0 : std::min(first, channels - lanes), lanes);
  }
}

constexpr std::size_t packed_depthwise_size(const GemmTile& tile, std::size_t channels, std::size_t taps) {
  return round_up(channels, tile.lanes) * (taps + 1);
}

/// From [channels, taps]. Each chunk of C channels is contiguous:
///
///     bias[0] .. bias[C-1] | w[0][0] .. w[C-1][0] | w[0][1] .. w[C-1][1] | ..
[[gnu::noinline]] inline void pack_depthwise(const GemmTile& tile, std::size_t channels, std::size_t taps,
                                             const float* weights, const float* bias, float* packed) {
  for_each_depthwise_chunk(tile.lanes, channels, [&](std::size_t first, std::size_t width) {
    std::fill_n(packed, width * (taps + 1), 0.0F);
    for (std::size_t i = 0; i < std::min(width, channels); ++i) {
      packed[i] = bias != nullptr ? bias[first + i] : 0;
      for (std::size_t tap = 0; tap < taps; ++tap) {
        packed[(tap + 1) * width + i] = weights[(first + i) * taps + tap];
      }
    }
    packed += width * (taps + 1);
  });
}

template <class Scalar>
struct DepthwiseLine {
  /// Kernel row r, padded input column c is at inputs[r * columns + c]. There are columns for whole tiles.
  const Scalar* const* inputs;
  std::size_t columns;
  std::size_t kernel_rows;
  std::size_t kernel_width;
  std::size_t stride;
  std::size_t dilation;
  std::size_t pixels;
  std::size_t channels;
  const Scalar* weights;
  Scalar* output;
  float low;
  float high;
};

template <class V>
class Depthwise {
 public:
  using Scalar = typename V::Scalar;
  using Line = DepthwiseLine<Scalar>;

  static void run(const Line& line) {
    if (line.channels < V::lanes) {
      return run_line<0, 0, true>(line);
    }
    const auto is = [&](std::size_t width, std::size_t stride) {
      return line.kernel_width == width && line.stride == stride && line.dilation == 1;
    };
    (is(5, 1) ? run_line<5, 1> : is(5, 2) ? run_line<5, 2> : run_line<0, 0>)(line);
  }

 private:
  using Float = typename V::Float;
  static constexpr std::size_t pixels = depthwise_pixels;

  /// A Width of 0 takes any window.
  template <std::size_t Width, std::size_t Stride, bool Partial = false>
  [[gnu::flatten]] static void run_line(const Line& original) {
    const Line line = original;
    const std::size_t taps = line.kernel_rows * line.kernel_width;
    for (std::size_t pixel = 0; pixel < line.pixels; pixel += pixels) {
      const Scalar* weights = line.weights;
      std::size_t channel = 0;
      if constexpr (!Partial) {
        for (; channel + 2 * V::lanes <= line.channels; channel += 2 * V::lanes, weights += 2 * V::lanes * (taps + 1)) {
          run_tile<2, Width, Stride, false>(line, pixel, channel, weights);
        }
      }
      for (; channel < line.channels; channel += V::lanes, weights += V::lanes * (taps + 1)) {
        run_tile<1, Width, Stride, Partial>(line, pixel, Partial ? 0 : std::min(channel, line.channels - V::lanes),
                                            weights);
      }
    }
  }

  template <std::size_t Vectors, std::size_t Width, std::size_t Stride, bool Partial>
  INLAY_FORCE_INLINE static void run_tile(const Line& line, std::size_t pixel, std::size_t channel,
                                          const Scalar* weights) {
    constexpr std::size_t chunk = Vectors * V::lanes;
    const auto load = [&](const Scalar* from) { return Partial ? V::load_part(from, line.channels) : V::load(from); };
    std::array<Float, pixels * Vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < pixels * Vectors; ++i) {
      sums[i] = V::load(weights + i % Vectors * V::lanes);
    }
    weights += chunk;

    const Scalar* const* inputs = line.inputs + pixel * line.stride;
    for (std::size_t row = 0; row < line.kernel_rows; ++row, inputs += line.columns) {
      if constexpr (Width == 0) {
        for (std::size_t tap = 0; tap < line.kernel_width; ++tap, weights += chunk) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < pixels * Vectors; ++i) {
            const Scalar* input = inputs[i / Vectors * line.stride + tap * line.dilation] + channel;
            sums[i] = V::fma(load(input + i % Vectors * V::lanes), V::load(weights + i % Vectors * V::lanes), sums[i]);
          }
        }
      } else {
        add_row<Vectors, Width, Stride>(inputs, channel, weights, sums);
        weights += Width * chunk;
      }
    }

    const Float low = V::splat(line.low);
    const Float high = V::splat(line.high);
    const std::size_t count = line.pixels - pixel;
    INLAY_UNROLL
    for (std::size_t i = 0; i < pixels * Vectors; ++i) {
      if (i / Vectors < count) {
        const std::size_t at = (pixel + i / Vectors) * line.channels + channel + i % Vectors * V::lanes;
        const Float result = VectorMath<V>::clamp(sums[i], low, high);
        Partial ? V::store_part(line.output + at, result, line.channels) : V::store(line.output + at, result);
      }
    }
  }

  template <std::size_t Vectors, std::size_t Width, std::size_t Stride>
  INLAY_FORCE_INLINE static void add_row(const Scalar* const* inputs, std::size_t channel, const Scalar* weights,
                                         std::array<Float, pixels * Vectors>& sums) {
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      std::array<Float, Width> taps;
      INLAY_UNROLL
      for (std::size_t tap = 0; tap < Width; ++tap) {
        taps[tap] = V::load(weights + (tap * Vectors + v) * V::lanes);
      }
      INLAY_UNROLL
      for (std::size_t column = 0; column < (pixels - 1) * Stride + Width; ++column) {
        const Float input = V::load(inputs[column] + channel + v * V::lanes);
        INLAY_UNROLL
        for (std::size_t p = 0; p < pixels; ++p) {
          if (const std::size_t tap = column - p * Stride; tap < Width) {
            sums[p * Vectors + v] = V::fma(input, taps[tap], sums[p * Vectors + v]);
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/depthwise/float_3x3.hpp
// Float depthwise convolution of a few output lines with a 3 x 3 window. The weights stay in registers while the window
// slides along, so each input is loaded once and goes into every sum that needs it.

namespace inlay::detail {

inline constexpr std::size_t most_sliding_lines = 8;

/// There are at least two columns and a vector of channels, and at most one column of padding on either side.
template <class Scalar>
struct SlidingLines {
  /// Three input rows for each line. A row of padding is `zeros`, which holds one pixel.
  const Scalar* const* rows;
  const Scalar* zeros;
  std::size_t count;
  std::size_t columns;
  bool padded;
  std::size_t stride;
  std::size_t pixels;
  std::size_t channels;
  /// From pack_depthwise().
  const Scalar* weights;
  Scalar* output;
  float low;
  float high;
};

template <class V>
class Depthwise3x3 {
 public:
  using Scalar = typename V::Scalar;
  using Lines = SlidingLines<Scalar>;

  static void run(const Lines& lines) {
    const Scalar* weights = lines.weights;
    for_each_depthwise_chunk(V::lanes, lines.channels, [&](std::size_t channel, std::size_t width) {
      (width == V::lanes ? slide<1> : slide<2>)(lines, channel, weights);
      weights += 10 * width;
    });
  }

 private:
  using Float = typename V::Float;

  template <std::size_t Vectors>
  [[gnu::noinline, gnu::flatten]] static void slide(const Lines& lines, std::size_t channel, const Scalar* weights) {
    // With sixteen registers some of these stay in memory, as operands of the multiply-adds.
    std::array<std::array<Float, Vectors>, 10> packed;
    INLAY_UNROLL
    for (std::size_t i = 0; i < 10 * Vectors; ++i) {
      packed[i / Vectors][i % Vectors] = V::load(weights + i * V::lanes);
    }
    for (std::size_t line = 0; line < lines.count; ++line) {
      slide_line(lines, line, channel, packed);
    }
  }

  template <std::size_t Vectors>
  static void slide_line(const Lines& lines, std::size_t line, std::size_t channel,
                         const std::array<std::array<Float, Vectors>, 10>& packed) {
    using Chunk = std::array<Float, Vectors>;
    const std::size_t channels = lines.channels;
    std::array<const Scalar*, 3> rows;
    std::array<std::size_t, 3> pitches;
    INLAY_UNROLL
    for (std::size_t row = 0; row < 3; ++row) {
      rows[row] = lines.rows[3 * line + row] + channel;
      pitches[row] = lines.rows[3 * line + row] != lines.zeros ? channels : 0;
    }
    std::size_t columns_left = lines.columns;

    // Adds the next input column to each of `sums`, with the kernel column that is given beside it.
    const auto feed = [&](auto... sums) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 3 * Vectors; ++i) {
        const std::size_t v = i % Vectors;
        const Float input = V::held(V::load(rows[i / Vectors] + v * V::lanes));
        (((*sums.first)[v] = V::fma(input, packed[1 + i / Vectors * 3 + sums.second][v], (*sums.first)[v])), ...);
      }
      INLAY_UNROLL
      for (std::size_t row = 0; row < 3; ++row) {
        rows[row] += pitches[row];
      }
      --columns_left;
    };
    const Float low = V::splat(lines.low);
    const Float high = V::splat(lines.high);
    Scalar* output = lines.output + line * lines.pixels * channels + channel;
    std::size_t done = 0;
    const auto emit = [&](const Chunk& sum) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        V::store(output + done + v * V::lanes, VectorMath<V>::clamp(sum[v], low, high));
      }
      done += channels;
    };

    // `oldest` has had its first kernel column, and `next` begins with the next input column.
    Chunk oldest = packed[0];
    Chunk next = packed[0];
    if (!lines.padded) {
      feed(std::pair(&oldest, 0));
    }
    if (lines.stride == 1) {
      feed(std::pair(&oldest, 1), std::pair(&next, 0));
      while (columns_left != 0) {
        Chunk fresh = packed[0];
        feed(std::pair(&oldest, 2), std::pair(&next, 1), std::pair(&fresh, 0));
        emit(oldest);
        oldest = next;
        next = fresh;
      }
    } else {
      while (columns_left >= 2) {
        next = packed[0];
        feed(std::pair(&oldest, 1));
        feed(std::pair(&oldest, 2), std::pair(&next, 0));
        emit(oldest);
        oldest = next;
      }
      if (columns_left != 0) {
        feed(std::pair(&oldest, 1));
      }
    }
    if (done != lines.pixels * channels) {
      emit(oldest);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/float_panels.hpp
// The float GEMM's weights, in panels of NR output columns. The last panel is only as many vectors wide as it needs.
//
//             panel 0             panel 1
//     bias    b[0]    .. b[NR-1]      b[NR]    ..
//     k = 0   w[0][0] .. w[NR-1][0]   w[NR][0] ..
//     k = 1   w[0][1] .. w[NR-1][1]   w[NR][1] ..
//     ..
//
// Each panel is contiguous, row by row, so a tile reads it once from start to end.

#include <algorithm>
#include <cstddef>
#include <type_traits>

namespace inlay::detail {

/// A panel format says how the rows after the bias are stored. The GEMM and its one-row twin read them only through it.
template <class Scalar>
struct PlainPanels {
  using Weight = Scalar;

  template <class V>
  INLAY_FORCE_INLINE static typename V::Float load(const Weight* weights) {
    return V::load(weights);
  }
};

constexpr std::size_t packed_gemm_size(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return round_up(columns, tile.lanes) * (depth + 1);
}

/// Where one column's weights lie among panels with a bias of floats, in weights.
struct PanelColumn {
  std::size_t first;
  /// From one step of the depth to the next.
  std::size_t stride;

  template <class Weight>
  static constexpr PanelColumn of(const GemmTile& tile, std::size_t columns, std::size_t depth, std::size_t column) {
    constexpr std::size_t bias_rows = sizeof(Weight) == 2 ? 2 : 1;
    const std::size_t before = column - column % tile.nr();
    const std::size_t width = round_up(std::min(tile.nr(), columns - before), tile.lanes);
    return {before * (bias_rows + depth) + bias_rows * width + (column - before), width};
  }
};

/// Element (column, k) is data[column * column_stride + k * depth_stride].
template <class Weight, class Bias = Weight>
struct GemmWeights {
  const Weight* data;
  std::size_t column_stride;
  std::size_t depth_stride;
  /// May be null.
  const Bias* bias = nullptr;
};

/// Writes packed_gemm_size() elements.
template <class Weight, class Bias = Weight>
[[gnu::noinline]] void pack_gemm(const GemmTile& tile, std::size_t columns, std::size_t depth,
                                 const GemmWeights<Weight, std::type_identity_t<Bias>>& weights, Bias* panel) {
  for (std::size_t first = 0; first < columns; first += tile.nr()) {
    const std::size_t used = std::min(tile.nr(), columns - first);
    const std::size_t width = round_up(used, tile.lanes);
    for (std::size_t column = 0; column < width; ++column) {
      panel[column] = weights.bias != nullptr && column < used ? weights.bias[first + column] : Bias{};
    }
    auto* packed = reinterpret_cast<Weight*>(panel + width);
    for (std::size_t k = 0; k < depth; ++k, packed += width) {
      const Weight* source = weights.data + first * weights.column_stride + k * weights.depth_stride;
      if (weights.column_stride == 1) {
        std::copy_n(source, used, packed);
      } else {
        for (std::size_t column = 0; column < used; ++column) {
          packed[column] = source[column * weights.column_stride];
        }
      }
      std::fill(packed + used, packed + width, Weight{});
    }
    panel = reinterpret_cast<Bias*>(packed);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/gemm/long_sums.hpp
// Bounds the error of a tile's sums in float16. Each addition rounds by up to 1/2048 of the sum so far, so after some
// thousand terms a sum would stop growing. Runs of half_sum_terms are therefore moved into totals in float32.

#include <algorithm>
#include <array>
#include <utility>

namespace inlay::detail {

/// Sums in float32 need nothing.
template <class V, std::size_t Count>
class LongSums {
 public:
  using Sums = std::array<typename V::Float, Count>;

  /// Returns how many of the terms may now be added.
  INLAY_FORCE_INLINE std::size_t make_room(Sums& /*sums*/, std::size_t terms) { return terms; }
  /// After the last term.
  INLAY_FORCE_INLINE void add_back(Sums& /*sums*/) {}
};

template <class V, std::size_t Count>
  requires in_half<V>
class LongSums<V, Count> {
 public:
  using Sums = std::array<typename V::Float, Count>;

  INLAY_FORCE_INLINE std::size_t make_room(Sums& sums, std::size_t terms) {
    terms = std::min(terms, half_sum_terms);
    if (terms > room_) {
      move_to_totals(sums);
      room_ = half_sum_terms;
    }
    room_ -= terms;
    return terms;
  }

  INLAY_FORCE_INLINE void add_back(Sums& sums) {
    if (has_totals_) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        typename V::Total total = totals()[i];
        V::add_to(total, sums[i]);
        sums[i] = V::scaled(total, 1);
      }
    }
  }

 private:
  INLAY_FORCE_INLINE void move_to_totals(Sums& sums) {
    if (!std::exchange(has_totals_, true)) {
      std::fill_n(totals(), Count, typename V::Total{});
    }
    typename V::Total* const all = totals();
    INLAY_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      V::add_to(all[i], std::exchange(sums[i], V::splat(0)));
    }
  }

  /// Hidden from the optimiser, which would otherwise give them the tile's registers.
  INLAY_FORCE_INLINE typename V::Total* totals() {
    typename V::Total* first = totals_.data();
    asm volatile("" : "+r"(first));
    return first;
  }

  std::array<typename V::Total, Count> totals_;
  std::size_t room_ = half_sum_terms;
  bool has_totals_ = false;
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/prefetch.hpp
// A product of one row streams its weights from memory, which the processor's own prefetch does not keep up with.

#include <cstddef>
#include <cstdint>

namespace inlay::detail {

inline constexpr std::size_t prefetched_line = 64;
inline constexpr std::size_t prefetch_distance = 2048;

/// Call it for each line that is read. The address that it fetches may lie past the weights.
INLAY_FORCE_INLINE void fetch_ahead_of(const void* weights, std::size_t distance = prefetch_distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(weights) + distance));
}

}  // namespace inlay::detail

// ---- inlay/micro/gemm/float_gemm.hpp
// The float GEMM: a register tile that reads packed weights, and its input rows through pointers. The depth comes in
// equal segments, each with its own row pointers, which is how a convolution reads its taps in place.

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

namespace inlay::detail {

/// Some rows by some columns of output = clamp(input * weights + bias + residual).
template <class Scalar>
struct GemmBlock {
  /// Segment s of row r starts at inputs[s * segment_stride + r] + input_offset.
  const Scalar* const* inputs;
  std::size_t segment_stride;
  std::size_t input_offset;
  std::size_t segments;
  std::size_t segment_depth;
  std::size_t rows;
  std::size_t columns;
  /// All the panels of the matrix, and the block's first column in it: a multiple of NR.
  const void* panels;
  std::size_t first_column;
  Scalar* output;
  std::size_t output_stride;
  /// May be null, or the output itself.
  const Scalar* residual;
  std::size_t residual_stride;
  float low;
  float high;
  /// What to fetch while the block's one panel is multiplied, if it is not what follows that panel.
  const void* next_panel = nullptr;
};

template <class V, class Panels = PlainPanels<typename V::Scalar>>
class Gemm {
 public:
  using Scalar = typename V::Scalar;
  using Block = GemmBlock<Scalar>;

  /// Each panel of weights meets all the rows while it is in cache. Every path adds in the order of the depth, so a
  /// result does not depend on the block that it falls in.
  [[gnu::noinline]] static void multiply(const Block& block) {
    INLAY_ASSERT(block.rows != 0 && block.first_column % max_columns == 0);
    const std::size_t panel_bytes = bytes_of_panel(block);
    Run run;
    if constexpr (row_panels > 1) {
      run.column = block.rows == 1 ? multiply_row(block) : 0;
    }
    run.panel = panel_at(block, run.column);
    Cut cut = Cut::template of<max_rows>(block.rows);
    for (; run.column < block.columns; run.column += max_columns, run.panel += panel_bytes) {
      run.columns = std::min(max_columns, block.columns - run.column);
      const std::size_t vectors = divide_up(run.columns, V::lanes);
      if (vectors == 1 && narrow_rows != max_rows) {
        cut = Cut::template of<narrow_rows>(block.rows);
      }
      run.ahead =
          reinterpret_cast<std::uintptr_t>(block.next_panel != nullptr ? block.next_panel : run.panel + panel_bytes);
      run.ahead_step = cut.ahead_step;
      run.row = 0;
      for (const auto [tiles, rows] : cut.runs) {
        if (tiles != 0) {
          run.tiles = tiles;
          run.rows = rows;
          choose(rows, vectors)(block, run);
        }
      }
    }
  }

  /// For a block of one row. Returns how many columns it did, which are whole groups of panels.
  static std::size_t multiply_row(const Block& block) {
    Run run;
    for (; run.column + row_panels * max_columns <= block.columns; run.column += row_panels * max_columns) {
      run.panel = panel_at(block, run.column);
      run_row(block, run, bytes_of_panel(block));
    }
    return run.column;
  }

  static std::size_t bytes_of_panel(const Block& block) {
    return max_columns * (sizeof(Scalar) + block.segments * block.segment_depth * sizeof(Weight));
  }

  /// `column` counts from the block's first.
  static const std::byte* panel_at(const Block& block, std::size_t column) {
    return static_cast<const std::byte*>(block.panels) +
           (block.first_column + column) / max_columns * bytes_of_panel(block);
  }

 private:
  using Float = typename V::Float;
  using Weight = typename Panels::Weight;
  static constexpr std::size_t max_rows = V::tile.mr;
  static constexpr std::size_t max_vectors = V::tile.nr_vectors;
  static constexpr std::size_t max_columns = V::tile.nr();
  /// Eight sums hide the latency of a multiply-add. So a tile of one vector is taller, and one row spans several
  /// panels.
  static constexpr std::size_t narrow_rows = V::lanes > 1 && (V::fma_by_lane || !in_half<V>)
                                                 ? std::max<std::size_t>(max_rows, 8)
                                                 : max_rows;
  static constexpr std::size_t row_panels = V::lanes > 1 && !in_half<V> ? 8 / max_vectors : 1;
  static constexpr std::size_t unrolled = V::fma_by_lane ? V::lanes : 4;

  /// Tiles of nearly equal height, so that no short one runs at a fraction of the speed.
  struct Cut {
    /// How many tiles have how many rows.
    std::array<std::array<std::size_t, 2>, 2> runs;
    std::size_t ahead_step;

    template <std::size_t Rows>
    static Cut of(std::size_t rows) {
      const std::size_t tiles = divide_up(rows, Rows);
      return {{{{rows % tiles, rows / tiles + 1}, {tiles - rows % tiles, rows / tiles}}},
              divide_up(unrolled * max_columns * sizeof(Weight), tiles)};
    }
  };

  /// Tiles of one height, down one panel.
  struct Run {
    const std::byte* panel = nullptr;
    std::size_t row = 0;
    std::size_t rows = 0;
    std::size_t tiles = 0;
    std::size_t column = 0;
    std::size_t columns = 0;
    /// The tiles fetch the next panel at an even pace while they compute. This is an address and not a pointer: after
    /// the last panel it lies outside the weights, which a prefetch does not mind.
    std::uintptr_t ahead = 0;
    std::size_t ahead_step = 0;
  };

  using RunFunction = void (*)(const Block&, Run&);

  /// Whether a shape of tile has a function to itself. The others also serve fewer rows, by repeating their last.
  static constexpr bool is_exact(std::size_t rows, std::size_t vectors) {
    return vectors == max_vectors && (rows == 1 || rows > max_rows / 2);
  }

  template <std::size_t Rows = max_rows, std::size_t Vectors = max_vectors>
  static RunFunction choose(std::size_t rows, std::size_t vectors) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) {
        constexpr std::size_t tallest = Vectors == 2 ? narrow_rows : max_rows;
        return choose<tallest, Vectors - 1>(rows, vectors);
      }
    }
    if constexpr (Vectors == max_vectors && Rows > 1) {
      if (constexpr std::size_t next = is_exact(Rows, Vectors) ? Rows - 1 : 1; rows <= next) {
        return choose<next, Vectors>(rows, Vectors);
      }
    }
    return run_tiles<Rows, Vectors>;
  }

  template <std::size_t Rows, std::size_t Vectors>
  struct Sums {
    std::array<Float, Rows * Vectors> at;

    /// One step of the depth. `multiply_add(weights, row, sum)` supplies the row's input.
    template <class MultiplyAdd>
    INLAY_FORCE_INLINE void step(const Weight*& weights, MultiplyAdd multiply_add) {
      std::array<Float, Vectors> loaded;
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        loaded[v] = Panels::template load<V>(weights + v * V::lanes);
      }
      weights += Vectors * V::lanes;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        at[i] = multiply_add(loaded[i % Vectors], i / Vectors, at[i]);
      }
    }

    INLAY_FORCE_INLINE void step_once(const Weight*& weights, const std::array<const Scalar*, Rows>& rows,
                                      std::size_t k) {
      step(weights, [&](Float w, std::size_t row, Float sum) { return V::accumulate(w, V::splat(rows[row][k]), sum); });
    }

    template <int... Lanes>
    INLAY_FORCE_INLINE void step_unrolled(const Weight*& weights, const std::array<const Scalar*, Rows>& rows,
                                          std::size_t k, std::integer_sequence<int, Lanes...> /*lanes*/) {
      if constexpr (V::fma_by_lane) {
        std::array<Float, Rows> inputs;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          inputs[row] = V::load(rows[row] + k);
        }
        (step(weights,
              [&](Float w, std::size_t row, Float sum) { return V::template fma_lane<Lanes>(w, inputs[row], sum); }),
         ...);
      } else {
        (step_once(weights, rows, k + Lanes), ...);
      }
    }

    /// Rows past `last` repeat it. Every residual is read before any result is written.
    INLAY_FORCE_INLINE void finish(const Block& block, std::size_t row, std::size_t column, std::size_t last) {
      const auto each = [&](auto* first, std::size_t stride, auto visit) {
        first += row * stride + column;
        INLAY_UNROLL
        for (std::size_t i = 0; i < Rows * Vectors; ++i) {
          first += i % Vectors == 0 && i != 0 && i / Vectors <= last ? stride : 0;
          visit(at[i], first + i % Vectors * V::lanes);
        }
      };
      if (block.residual != nullptr) {
        each(block.residual, block.residual_stride, [](Float& sum, const Scalar* from) { sum = sum + V::load(from); });
      }
      VectorMath<V>::clamp_all(at, block.low, block.high);
      each(block.output, block.output_stride, [](const Float& sum, Scalar* to) { V::store(to, sum); });
    }
  };

  INLAY_FORCE_INLINE static void prefetch(std::uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }

  template <std::size_t Rows, std::size_t Vectors>
  [[gnu::flatten]] static void run_tiles(const Block& block, Run& run) {
    const std::size_t last = is_exact(Rows, Vectors) ? Rows - 1 : run.rows - 1;
    const std::size_t end = block.input_offset + block.segment_depth;
    const std::size_t ahead_step = run.ahead_step;
    std::uintptr_t ahead = run.ahead;
    for (; run.tiles > 0; --run.tiles, run.row += last + 1) {
      if (block.residual != nullptr) {
        for (std::size_t row = 0; row <= last; ++row) {
          __builtin_prefetch(block.residual + (run.row + row) * block.residual_stride + run.column);
        }
      }
      const auto* bias = reinterpret_cast<const Scalar*>(run.panel);
      Sums<Rows, Vectors> sums;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums.at[i] = V::load(bias + i % Vectors * V::lanes);
      }
      const auto* weights = reinterpret_cast<const Weight*>(bias + Vectors * V::lanes);

      LongSums<V, Rows * Vectors> carry;
      const Scalar* const* inputs = block.inputs + run.row;
      for (std::size_t left = block.segments; left > 0; --left, inputs += block.segment_stride) {
        std::array<const Scalar*, Rows> rows;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          rows[row] = inputs[std::min(row, last)];
        }
        std::size_t k = block.input_offset;
        do {
          const std::size_t stop = k + carry.make_room(sums.at, end - k);
          for (const std::size_t unrolled_end = stop - (stop - k) % unrolled; k != unrolled_end;
               k += unrolled, ahead += ahead_step) {
            prefetch(ahead);
            prefetch(ahead + 64);
            sums.step_unrolled(weights, rows, k, std::make_integer_sequence<int, unrolled>());
          }
          for (; k != stop; ++k) {
            sums.step_once(weights, rows, k);
          }
        } while (in_half<V> && k != end);
      }
      carry.add_back(sums.at);

      if (run.columns == Vectors * V::lanes) {
        sums.finish(block, run.row, run.column, last);
        continue;
      }
      std::array<Scalar, Rows * Vectors * V::lanes> spilled;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        V::store(spilled.data() + i * V::lanes, sums.at[i]);
      }
      finish_part(block, run, spilled.data(), Vectors * V::lanes);
    }
    run.ahead = ahead;
  }

  /// A matrix-vector product. Reading several panels at once also keeps more loads from memory in flight.
  [[gnu::noinline, gnu::flatten]] static void run_row(const Block& block, const Run& run, std::size_t panel_bytes) {
    constexpr std::size_t vectors = row_panels * max_vectors;
    const auto* bias = reinterpret_cast<const Scalar*>(run.panel);
    const auto* weights = reinterpret_cast<const Weight*>(bias + max_columns);
    // Vector v of a row that begins at `row` in the first panel.
    const auto in_panel = [&]<class T>(const T* row, std::size_t v) {
      return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(row) + v / max_vectors * panel_bytes) +
             v % max_vectors * V::lanes;
    };
    Sums<1, vectors> sums;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      sums.at[v] = V::load(in_panel(bias, v));
    }
    for (std::size_t segment = 0; segment < block.segments; ++segment) {
      const Scalar* input = block.inputs[segment * block.segment_stride] + block.input_offset;
      for (std::size_t k = 0; k < block.segment_depth; ++k, weights += max_columns) {
        INLAY_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) {
          if (!std::is_same_v<Weight, Scalar> && v % max_vectors == 0) {
            // The panels that follow these.
            fetch_ahead_of(in_panel(weights, v), row_panels * panel_bytes);
          }
          sums.at[v] = V::fma(Panels::template load<V>(in_panel(weights, v)), V::splat(input[k]), sums.at[v]);
        }
      }
    }
    sums.finish(block, 0, run.column, 0);
  }

  [[gnu::noinline]] static void finish_part(const Block& block, const Run& run, const Scalar* sums, std::size_t width) {
    for (std::size_t row = run.row; row < run.row + run.rows; ++row, sums += width) {
      for (std::size_t column = 0; column < run.columns; column += V::lanes) {
        const std::size_t count = std::min(V::lanes, run.columns - column);
        Float sum = V::load(sums + column);
        if (block.residual != nullptr) {
          sum = sum + V::load_part(block.residual + row * block.residual_stride + run.column + column, count);
        }
        V::store_part(block.output + row * block.output_stride + run.column + column,
                      VectorMath<V>::clamp(sum, V::splat(block.low), V::splat(block.high)), count);
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/narrow_gemm.hpp
// The float GEMM for one or two columns, which would leave most lanes of a panel empty. Vectors run along the depth
// instead. The weights are packed as they are stored:
//
//     b[0] b[1] | w[0][0] w[0][1] .. | w[1][0] w[1][1] ..

namespace inlay::detail {

inline constexpr std::size_t narrow_columns = 2;

/// Each result ends with a sum across a vector, which only a long depth repays.
constexpr bool suits_narrow_gemm(const GemmTile& tile, std::size_t columns, std::size_t channels, std::size_t depth) {
  return tile.element_bytes == sizeof(float) && tile.lanes > narrow_columns && columns <= narrow_columns &&
         channels >= tile.lanes && depth >= 8 * tile.lanes;
}

/// A lone column is computed twice, and rows past the block's last repeat that.
template <class V>
[[gnu::flatten]] void narrow_gemm(const GemmBlock<float>& block) {
  constexpr std::size_t height = 4;
  const auto* bias = static_cast<const float*>(block.panels);
  const std::size_t depth = block.segment_depth;
  const std::size_t to_second = (block.columns - 1) * block.segments * depth;
  for (std::size_t first = 0; first < block.rows; first += height) {
    const std::size_t count = std::min(height, block.rows - first);
    std::array<typename V::Float, height * narrow_columns> sums;
    INLAY_UNROLL
    for (auto& sum : sums) {
      sum = V::splat(0);
    }
    const float* weights = bias + narrow_columns;
    for (std::size_t segment = 0; segment < block.segments; ++segment, weights += depth) {
      std::array<const float*, height> rows;
      INLAY_UNROLL
      for (std::size_t row = 0; row < height; ++row) {
        rows[row] =
            block.inputs[segment * block.segment_stride + first + std::min(row, count - 1)] + block.input_offset;
      }
      const auto add = [&](std::size_t k, auto load) {
        const std::array columns{load(weights + k), load(weights + to_second + k)};
        INLAY_UNROLL
        for (std::size_t i = 0; i < sums.size(); ++i) {
          sums[i] = V::fma(load(rows[i / narrow_columns] + k), columns[i % narrow_columns], sums[i]);
        }
      };
      std::size_t k = 0;
      for (; k + V::lanes <= depth; k += V::lanes) {
        add(k, [](const float* from) { return V::load(from); });
      }
      if (k < depth) {
        add(k, [&](const float* from) { return V::load_part(from, depth - k); });
      }
    }
    std::array<float, height * narrow_columns> totals;
    INLAY_UNROLL
    for (std::size_t i = 0; i < sums.size(); ++i) {
      totals[i] = V::sum(sums[i]);
    }
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t column = 0; column < block.columns; ++column) {
        float result = totals[row * narrow_columns + column] + bias[column];
        result += block.residual != nullptr ? block.residual[(first + row) * block.residual_stride + column] : 0;
        block.output[(first + row) * block.output_stride + column] =
            VectorMath<ScalarVectors>::clamp(result, block.low, block.high);
      }
    }
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/gemm/short_gemm.hpp
// The float32 GEMM on weights that are stored as float16 or bfloat16. The panels are those of float_panels.hpp, with a
// bias in float32. One row is bound by memory, and widens them in registers. More rows would repeat that work for each
// tile, so they share a widened copy of one panel at a time. The results are those of float32 weights, to the bit.

namespace inlay::detail {

template <class Short>
struct ShortPanels {
  using Weight = Short;

  template <class V>
  INLAY_FORCE_INLINE static typename V::Float load(const Weight* weights) {
    return V::load_short(weights);
  }
};

/// A multiple of a float's size, so that another matrix may follow.
constexpr std::size_t short_panels_bytes(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return round_up(round_up(columns, tile.lanes) * (sizeof(float) + depth * sizeof(Half)), sizeof(float));
}

constexpr std::size_t widened_panel_bytes(const GemmTile& tile, std::size_t columns, std::size_t depth) {
  return packed_gemm_size(tile, std::min(columns, tile.nr()), depth) * sizeof(float);
}

template <class V>
class ShortGemm {
 public:
  /// `scratch` has widened_panel_bytes().
  static void multiply(const GemmBlock<float>& block, DType weights, float* scratch) {
    weights == DType::Float16 ? multiply_as<Half>(block, scratch) : multiply_as<BFloat16>(block, scratch);
  }

 private:
  template <class Short>
  static void multiply_as(const GemmBlock<float>& block, float* scratch) {
    using Stored = Gemm<V, ShortPanels<Short>>;
    const std::size_t depth = block.segments * block.segment_depth;
    GemmBlock<float> part = block;
    part.panels = scratch;
    part.first_column = 0;
    for (std::size_t column = block.rows == 1 ? Stored::multiply_row(block) : 0; column < block.columns;
         column += V::tile.nr()) {
      part.columns = std::min(V::tile.nr(), block.columns - column);
      part.output = block.output + column;
      part.residual = block.residual != nullptr ? block.residual + column : nullptr;
      part.next_panel = widen<Short>(Stored::panel_at(block, column), round_up(part.columns, V::lanes), depth, scratch);
      Gemm<V>::multiply(part);
    }
  }

  /// Returns the panel's end.
  template <class Short>
  static const void* widen(const std::byte* panel, std::size_t width, std::size_t depth, float* to) {
    const auto* bias = reinterpret_cast<const float*>(panel);
    const auto* weights = reinterpret_cast<const Short*>(bias + width);
    to = std::copy_n(bias, width, to);
    const std::size_t count = width * depth;
    for (std::size_t i = 0; i < count; i += V::lanes) {
      V::store(to + i, V::load_short(weights + i));
    }
    return weights + count;
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/arithmetic.hpp
// Arithmetic on runs of floats, for kernels that are a chain of such steps. Outputs may be inputs too.

#include <array>
#include <cstddef>

namespace inlay::detail {

/// out[i] = function(inputs[i]...)
template <class V, class Function, class... Floats>
INLAY_FORCE_INLINE void map_rows(typename V::Scalar* out, std::size_t count, Function function,
                                 const Floats*... inputs) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::store(out + i, function(V::load(inputs + i)...));
  }
  if (i < count) {
    V::store_part(out + i, function(V::load_part(inputs + i, count - i)...), count - i);
  }
}

template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline]] void add_rows(Scalar* out, std::size_t count, const Scalar* a, const Scalar* b) {
  map_rows<V>(out, count, [](auto x, auto y) { return x + y; }, a, b);
}

template <class V>
[[gnu::noinline]] void multiply_rows(float* out, std::size_t count, const float* a, const float* b) {
  map_rows<V>(out, count, [](auto x, auto y) { return x * y; }, a, b);
}

/// out += a * b
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline]] void add_product_of_rows(Scalar* out, std::size_t count, const Scalar* a, const Scalar* b) {
  map_rows<V>(out, count, [](auto x, auto y, auto sum) { return V::fma(x, y, sum); }, a, b, out);
}

/// out = weight * out + (1 - weight) * other
template <class V>
[[gnu::noinline]] void mix_rows(float* out, std::size_t count, const float* weight, const float* other) {
  map_rows<V>(out, count, [](auto w, auto x, auto y) { return V::fma(w, x - y, y); }, weight, out, other);
}

template <class V>
[[gnu::noinline]] void divide_row(float* row, std::size_t count, float divisor) {
  map_rows<V>(row, count, [divisor](auto x) { return V::div(x, V::splat(divisor)); }, row);
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/attention.hpp
// The softmax between attention's two products, with its division apart.

#include <limits>

namespace inlay::detail {

struct ScoreRows {
  std::size_t rows;
  std::size_t columns;
  /// The length of a row in memory, which is whole vectors.
  std::size_t padded;
  float scale;
  /// May be null. Its column stride is 1 or 0.
  const float* mask;
  std::size_t mask_row_stride;
  std::size_t mask_column_stride;
  float mask_scale;
};

template <class V>
class AttentionRows {
 public:
  /// Leaves exp(score - the row's largest) in place of each score, and each row's sum of those in `sums`.
  [[gnu::flatten]] static void exponentiate_scores(const ScoreRows& original, float* scores, float* sums) {
    const ScoreRows p = original;
    // Each phase goes through all the rows, so that the next row need not wait for this one's reduction.
    for (std::size_t i = 0; i < p.rows; ++i) {
      sums[i] = scale_and_mask(p, scores + i * p.padded, p.mask != nullptr ? p.mask + i * p.mask_row_stride : nullptr);
    }
    for (std::size_t i = 0; i < p.rows; ++i) {
      sums[i] = exponentiate(scores + i * p.padded, round_up(p.columns, V::lanes), sums[i]);
    }
  }

  static void divide_by_sums(float* output, std::size_t stride, std::size_t rows, std::size_t width,
                             const float* sums) {
    for (std::size_t i = 0; i < rows; ++i, output += stride) {
      map_rows<V>(output, width, [factor = V::splat(1 / sums[i])](Float x) { return x * factor; }, output);
    }
  }

 private:
  using Float = typename V::Float;

  /// Returns the largest. The row's padding becomes minus infinity, which adds nothing to the sum.
  static float scale_and_mask(const ScoreRows& p, float* row, const float* terms) {
    const std::size_t step = p.mask_column_stride;
    const Float scale = V::splat(p.scale);
    const Float mask_scale = V::splat(p.mask_scale);
    const Float same = V::splat(terms != nullptr && p.columns != 0 ? *terms : 0);
    const std::size_t whole = p.columns - p.columns % V::lanes;
    Float largest = V::splat(-std::numeric_limits<float>::infinity());
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      const Float score = V::fma(V::load(row + i), scale, (step != 0 ? V::load(terms + i) : same) * mask_scale);
      V::store(row + i, score);
      largest = V::max(largest, score);
    }
    if (const std::size_t rest = p.columns - whole; rest != 0) {
      const Float term = step != 0 ? V::load_part(terms + whole, rest) : same;
      const Float score = VectorMath<V>::first_lanes(rest, V::fma(V::load(row + whole), scale, term * mask_scale),
                                                     V::splat(-std::numeric_limits<float>::infinity()));
      V::store(row + whole, score);
      largest = V::max(largest, score);
    }
    return V::largest(largest);
  }

  /// Returns the sum.
  static float exponentiate(float* row, std::size_t count, float largest) {
    Float sums = V::splat(0);
    for (std::size_t i = 0; i < count; i += V::lanes) {
      const Float power = VectorMath<V>::decay(V::load(row + i) - V::splat(largest));
      V::store(row + i, power);
      sums = sums + power;
    }
    return V::sum(sums);
  }
};

}  // namespace inlay::detail

// ---- inlay/layers/unary.hpp
// Unary: one function of each element. It is also the activation that other layers fuse.

#include <limits>

namespace inlay {

/// The numbers are stored in files: append only.
enum class UnaryOp : std::uint8_t {
  Identity,
  Clamp,        ///< min(max(x, alpha), beta)
  Affine,       ///< alpha * x + beta
  LeakyRelu,    ///< x < 0 ? alpha * x : x
  Elu,          ///< beta * (x < 0 ? alpha * (exp(x) - 1) : x)
  HardSigmoid,  ///< alpha * x + beta, clamped to [0, 1]
  HardSwish,    ///< x * HardSigmoid(x) with alpha 1/6 and beta 1/2
  Sigmoid,
  Silu,
  Tanh,
  Gelu,
  GeluTanh,
  Softplus,
  Softsign,
  Mish,
  Abs,
  Neg,
  Sign,
  Square,
  Not,  ///< Logical on bool, bitwise on integers.
  Floor,
  Ceil,
  Round,  ///< Ties to even.
  Reciprocal,
  Sqrt,
  Rsqrt,
  Exp,
  Log,
  Erf,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
};

constexpr const char* enum_names(UnaryOp /*tag*/) {
  return "Identity Clamp Affine LeakyRelu Elu HardSigmoid HardSwish Sigmoid Silu Tanh Gelu GeluTanh Softplus Softsign "
         "Mish Abs Neg Sign Square Not Floor Ceil Round Reciprocal Sqrt Rsqrt Exp Log Erf Sin Cos Tan Asin Acos Atan "
         "Sinh Cosh Asinh Acosh Atanh";
}

namespace detail {

[[gnu::cold]] inline Status check_unary(UnaryOp op, DType type) {
  const bool fits = op == UnaryOp::Not ? !is_float(type) : type != DType::Bool || op == UnaryOp::Identity;
  return fits ? Status() : malformed("{} cannot take type {}", op, type);
}

}  // namespace detail

/// Inputs: x. Abs, Neg, Sign, Square, Not and Clamp are exact on integers; the rest go through double and truncate.
struct Unary {
  static constexpr LayerTraits traits{.id = 1, .name = "Unary"};

  UnaryOp op = UnaryOp::Identity;
  float alpha = 0;
  float beta = 0;

  static constexpr Unary clamp(float low, float high) { return {UnaryOp::Clamp, low, high}; }
  static constexpr Unary relu() { return clamp(0, std::numeric_limits<float>::infinity()); }

  friend constexpr bool operator==(const Unary&, const Unary&) = default;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "alpha", alpha);
    field(3, "beta", beta);
  }

  /// The fields of a fused activation, under the ids that all layers keep for it.
  void activation_fields(Fields& field) {
    field(30, "activation", op);
    field(31, "activation_alpha", alpha);
    field(32, "activation_beta", beta);
  }

  Status infer_types(Inference& in) const { return detail::check_unary(op, in.type(0)); }
  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }
};

}  // namespace inlay

// ---- inlay/layers/binary.hpp
// Elementwise layers with NumPy broadcasting: Binary and Select.

namespace inlay {

/// The numbers are stored in files: append only.
enum class BinaryOp : std::uint8_t {
  Add,
  Sub,
  Mul,
  Div,  ///< Integers truncate.
  Min,
  Max,    ///< NaN wins.
  Prelu,  ///< a < 0 ? a * b : a
  SquaredDifference,
  Pow,
  FloorDiv,
  Mod,        ///< Takes the divisor's sign.
  Remainder,  ///< Takes the dividend's sign, as fmod and % do.
  Atan2,
  And,
  Or,
  Xor,  ///< Logical on bool, bitwise on integers.
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
};

constexpr const char* enum_names(BinaryOp /*tag*/) {
  return "Add Sub Mul Div Min Max Prelu SquaredDifference Pow FloorDiv Mod Remainder Atan2 And Or Xor ShiftLeft "
         "ShiftRight Equal NotEqual Less LessEqual Greater GreaterEqual";
}

/// Inputs: a, b, of one type. Comparisons give bool. Integers wrap.
struct Binary {
  static constexpr LayerTraits traits{.id = 2, .name = "Binary", .inputs = {2}};

  BinaryOp op = BinaryOp::Add;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    activation.activation_fields(field);
  }

  [[nodiscard]] constexpr bool compares() const { return op >= BinaryOp::Equal && op <= BinaryOp::GreaterEqual; }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(in.expect_same_types());
    if (op >= BinaryOp::And && op <= BinaryOp::ShiftRight && is_float(in.type(0))) {
      return detail::malformed("{} cannot take type {}", op, in.type(0));
    }
    in.output().type = compares() ? DType::Bool : in.type(0);
    return detail::check_unary(activation.op, in.output().type);
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), in.shape(1)));
    return {};
  }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    const Ints a = in.ints(0);
    const Ints b = in.ints(1);
    Ints result;
    if (activation.op == UnaryOp::Identity && in.shape(0).rank() <= 1 && in.shape(1).rank() <= 1 && !a.empty() &&
        !b.empty()) {
      for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
        result.push_back(on_extents(a.at_or(i, a[0]), b.at_or(i, b[0])));
      }
    }
    return result;
  }

 private:
  /// Only what shape arithmetic needs; the kernel folds the rest.
  [[nodiscard]] std::int64_t on_extents(std::int64_t a, std::int64_t b) const {
    const auto small = [](std::int64_t number) { return number >= -max_extent && number <= max_extent; };
    if (!small(a) || !small(b)) {
      return unknown_element;
    }
    switch (op) {
      case BinaryOp::Add: return a + b;
      case BinaryOp::Sub: return a - b;
      case BinaryOp::Mul: return a * b;
      case BinaryOp::Div: return b == 0 ? unknown_element : a / b;
      case BinaryOp::Min: return std::min(a, b);
      case BinaryOp::Max: return std::max(a, b);
      default: return unknown_element;
    }
  }
};

/// Inputs: condition (bool), where true, where false.
struct Select {
  static constexpr LayerTraits traits{.id = 3, .name = "Select", .inputs = {3}};

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(0, "the condition", DType::Bool));
    in.output().type = in.type(1);
    return in.expect_type(2, "the second choice", in.type(1));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const Shape choices, detail::broadcast(in.shape(1), in.shape(2)));
    INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), choices));
    return {};
  }
};

}  // namespace inlay

// ---- inlay/micro/rows/binary.hpp
// Binary operations on one plane of a broadcast of floats.

#include <utility>

namespace inlay::detail {

/// The two innermost axes of a broadcast. The output is contiguous.
struct BinaryPlane {
  /// In elements. `step`, along a row, is 1 or 0.
  struct Side {
    std::size_t first;
    std::size_t row_stride;
    std::size_t step;
  };

  std::size_t rows;
  std::size_t columns;
  Side a;
  Side b;
  std::size_t output;
};

constexpr bool has_vector_version(BinaryOp op) { return op <= BinaryOp::SquaredDifference; }

/// For an op that has_vector_version. The results are clamped to [low, high].
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline, gnu::flatten]] void binary_plane(BinaryOp op, const BinaryPlane& plane, const Scalar* a,
                                                  const Scalar* b, Scalar* output, float low, float high) {
  using Float = typename V::Float;
  const Float lows = V::splat(low);
  const Float highs = V::splat(high);
  const auto map = [&](auto function) {
    const std::size_t columns = plane.columns;
    const std::size_t left_step = plane.a.step * V::lanes;
    const std::size_t right_step = plane.b.step * V::lanes;
    // An operand that repeats along the row is read from here, so that one loop serves every case.
    std::array<Scalar, V::lanes> repeated;
    Scalar* out = output + plane.output;
    for (std::size_t row = 0; row < plane.rows; ++row, out += columns) {
      const Scalar* left = a + plane.a.first + row * plane.a.row_stride;
      const Scalar* right = b + plane.b.first + row * plane.b.row_stride;
      if (left_step == 0) {
        V::store(repeated.data(), V::splat(*std::exchange(left, repeated.data())));
      } else if (right_step == 0) {
        V::store(repeated.data(), V::splat(*std::exchange(right, repeated.data())));
      }
      std::size_t column = 0;
      for (; column + V::lanes <= columns; column += V::lanes, left += left_step, right += right_step) {
        V::store(out + column, VectorMath<V>::clamp(function(V::load(left), V::load(right)), lows, highs));
      }
      if (const std::size_t rest = columns - column; rest != 0) {
        const Float result = function(V::load_part(left, rest), V::load_part(right, rest));
        V::store_part(out + column, VectorMath<V>::clamp(result, lows, highs), rest);
      }
    }
  };
  switch (op) {
    case BinaryOp::Add: return map([](Float x, Float y) { return x + y; });
    case BinaryOp::Sub: return map([](Float x, Float y) { return x - y; });
    case BinaryOp::Mul: return map([](Float x, Float y) { return x * y; });
    case BinaryOp::Div: return map([](Float x, Float y) { return V::div(x, y); });
    case BinaryOp::Min: return map([](Float x, Float y) { return V::if_nan(y, y, V::min(x, y)); });
    case BinaryOp::Max: return map([](Float x, Float y) { return V::if_nan(y, y, V::max(x, y)); });
    case BinaryOp::Prelu: return map([](Float x, Float y) { return VectorMath<V>::if_negative(x, x * y, x); });
    default: return map([](Float x, Float y) { return (x - y) * (x - y); });
  }
}

/// As binary_plane(). If b is one short row that would end in a partial vector, as a few channels' slopes are, it is
/// repeated so that several rows become one of whole vectors.
template <class V, class Scalar = typename V::Scalar>
void binary_plane_widened(BinaryOp op, BinaryPlane plane, const Scalar* a, const Scalar* b, Scalar* output, float low,
                          float high) {
  constexpr std::size_t short_row = 32;
  if (plane.columns % V::lanes != 0 && plane.columns < short_row && plane.rows >= 4 * V::lanes && plane.a.step == 1 &&
      plane.a.row_stride == plane.columns && plane.b.step == 1 && plane.b.row_stride == 0) {
    std::array<Scalar, short_row * V::lanes> repeated;
    const std::size_t columns = plane.columns * V::lanes;
    for (std::size_t i = 0; i < columns; ++i) {
      repeated[i] = i < plane.columns ? b[plane.b.first + i] : repeated[i - plane.columns];
    }
    const std::size_t rows = plane.rows / V::lanes;
    binary_plane<V>(op, {rows, columns, {plane.a.first, columns, 1}, {0, 0, 1}, plane.output}, a, repeated.data(),
                    output, low, high);
    plane.rows %= V::lanes;
    plane.a.first += rows * columns;
    plane.output += rows * columns;
  }
  binary_plane<V>(op, plane, a, b, output, low, high);
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/blend.hpp
// Weighted sums of neighbouring cells, for resizing along one axis. A cell is all the floats of the later axes.

#include <algorithm>

namespace inlay::detail {

/// The tables of one axis, from some output cell on. Output cell i blends counts[i] input cells from firsts[i] on.
struct ResizeCells {
  const std::uint32_t* firsts;
  const std::uint32_t* counts;
  /// `taps` for each output cell.
  const float* weights;
  std::size_t taps;
  /// The elements of one cell.
  std::size_t size;
};

/// Writes `count` output cells.
using Blender = void (*)(const ResizeCells&, std::size_t count, const void* from, void* to);

/// For cells that are shorter than a vector.
template <class V>
void blend_short_halves(const ResizeCells& cells, std::size_t count, const Half* from, Half* to) {
  for (std::size_t i = 0; i < count; ++i, to += cells.size) {
    const Half* x = from + cells.firsts[i] * cells.size;
    auto sum = V::splat(0);
    for (std::size_t tap = 0; tap < cells.counts[i]; ++tap, x += cells.size) {
      sum = V::fma(V::load_part(x, cells.size), V::splat(cells.weights[i * cells.taps + tap]), sum);
    }
    V::store_part(to, sum, cells.size);
  }
}

/// A last vector that would not fit overlaps the one before it.
template <class V, class Scalar = typename V::Scalar>
void blend_floats(const ResizeCells& cells, std::size_t count, const void* from, void* to) {
  const std::size_t size = cells.size;
  if constexpr (in_half<V>) {
    if (size < V::lanes) {
      return blend_short_halves<V>(cells, count, static_cast<const Half*>(from), static_cast<Half*>(to));
    }
  } else if constexpr (V::lanes > 1) {
    if (size < V::lanes) {
      return blend_floats<ScalarVectors>(cells, count, from, to);
    }
  }
  const std::size_t last = size - V::lanes;
  const float* weights = cells.weights;
  auto* y = static_cast<Scalar*>(to);
  for (std::size_t i = 0; i < count; ++i, weights += cells.taps, y += size) {
    const Scalar* x = static_cast<const Scalar*>(from) + cells.firsts[i] * size;
    const std::size_t taps = cells.counts[i];
    const auto weight = V::splat(weights[0]);
    if (taps == 2) {
      const auto other = V::splat(weights[1]);
      for (std::size_t at = 0; at < last; at += V::lanes) {
        V::store(y + at, V::fma(V::load(x + size + at), other, V::load(x + at) * weight));
      }
      V::store(y + last, V::fma(V::load(x + size + last), other, V::load(x + last) * weight));
      continue;
    }
    for (std::size_t next = 0; taps > 0 && next < size; next += V::lanes) {
      const std::size_t at = std::min(next, last);
      auto sum = V::load(x + at) * weight;
      for (std::size_t tap = 1; tap < taps; ++tap) {
        sum = V::fma(V::load(x + tap * size + at), V::splat(weights[tap]), sum);
      }
      V::store(y + at, sum);
    }
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/convert.hpp
// The casts that models spend time in. Compilers vectorise these loops over whole blocks even at -O2.

#include <bit>
#include <limits>

namespace inlay::detail {

/// `Isa` only gives each level's code a name of its own.
template <class Isa>
class Conversions {
 public:
  /// Returns how many elements it did: whole blocks, and none for a pair of types that it lacks.
  static std::size_t convert(DType from_type, const void* from, DType to_type, void* to, std::size_t count) {
    if (from_type == DType::Float32 && to_type == DType::Int16) {
      return narrow(static_cast<const float*>(from), static_cast<std::int16_t*>(to), count);
    }
    if (to_type != DType::Float32) {
      return 0;
    }
    auto* floats = static_cast<float*>(to);
    switch (from_type) {
      case DType::UInt8: return widen(static_cast<const std::uint8_t*>(from), floats, count, 0);
      case DType::Int8: return widen(static_cast<const std::uint8_t*>(from), floats, count, 128);
      case DType::Int32: return widen(static_cast<const std::int32_t*>(from), floats, count);
      case DType::Float16: return widen(static_cast<const Half*>(from), floats, count);
      case DType::BFloat16: return widen(static_cast<const BFloat16*>(from), floats, count);
      default: return 0;
    }
  }

 private:
  static constexpr std::size_t block = 32;

  [[gnu::noinline]] static std::size_t widen(const std::uint8_t* __restrict from, float* __restrict to,
                                             std::size_t count, std::uint8_t sign_bit) {
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      to[i] = static_cast<float>((from[i] ^ sign_bit) - sign_bit);
    }
    return whole;
  }

  /// For the short floats, and for int32, which follows each product in a dynamically quantized model.
  template <class From>
  [[gnu::noinline]] static std::size_t widen(const From* __restrict from, float* __restrict to, std::size_t count) {
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      to[i] = static_cast<float>(from[i]);
    }
    return whole;
  }

  /// It saturates on the bits, since comparing floats may trap, which keeps g++ from vectorising.
  [[gnu::noinline]] static std::size_t narrow(const float* __restrict from, std::int16_t* __restrict to,
                                              std::size_t count) {
    constexpr auto most = std::bit_cast<std::int32_t>(32768.0F);
    constexpr auto infinite = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
    const std::size_t whole = count / block * block;
    for (std::size_t i = 0; i < whole; ++i) {
      const auto bits = std::bit_cast<std::int32_t>(from[i]);
      const std::int32_t magnitude = bits & 0x7fffffff;
      const std::int32_t bounded = (magnitude < most ? magnitude : most) & -std::int32_t{magnitude <= infinite};
      const auto value = static_cast<std::int32_t>(std::bit_cast<float>(bounded | (bits ^ magnitude)));
      to[i] = static_cast<std::int16_t>(value < 32767 ? value : 32767);
    }
    return whole;
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/dynamic.hpp
// The loops of DynamicDense before and after its integer product.

#include <cstring>

namespace inlay::detail {

struct FloatRange {
  float low = 0;
  float high = 0;
};

/// It holds 0. Its high end is NaN unless every element is finite.
template <class V>
FloatRange range_of_floats(const float* input, std::size_t count) {
  // Two of each, since every step waits for the one before.
  std::array<typename V::Float, 2> low{V::splat(0), V::splat(0)};
  auto high = low;
  auto nan_unless_finite = low;
  const auto add = [&](std::size_t side, typename V::Float x) {
    low[side] = V::min(x, low[side]);
    high[side] = V::max(x, high[side]);
    nan_unless_finite[side] = V::fma(x, V::splat(0), nan_unless_finite[side]);
  };
  std::size_t i = 0;
  for (; i + 2 * V::lanes <= count; i += 2 * V::lanes) {
    add(0, V::load(input + i));
    add(1, V::load(input + i + V::lanes));
  }
  for (; i < count; i += V::lanes) {
    add(0, V::load_part(input + i, std::min(V::lanes, count - i)));
  }
  return {-V::largest(V::splat(0) - V::min(low[0], low[1])),
          V::largest(V::max(high[0], high[1])) + V::sum(nan_unless_finite[0] + nan_unless_finite[1])};
}

/// How one row of the input was rounded. The sum is that of its bytes.
struct RoundedRow {
  float scale;
  std::int32_t zero_point;
  std::int32_t sum;
};

/// What turns the sums of 16 columns into floats. The weights are int8 by now.
struct ColumnTerms {
  std::array<float, integer_block> scale;
  std::array<float, integer_block> bias;
  std::array<std::int32_t, integer_block> negated_zero_point;
  /// Of the weights less their zero point.
  std::array<std::int32_t, integer_block> negated_sum;
};

/// In place: `output` comes with int32 sums of stored inputs times stored weights.
template <class I>
void scale_sums(const RoundedRow& original, const ColumnTerms* terms, std::size_t columns, float* output) {
  using V = typename I::Vectors;
  const RoundedRow row = original;
  const auto scale_block = [&](const ColumnTerms& column, const std::int32_t* sums, float* to) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < integer_block; i += I::lanes) {
      const auto offsets = I::add(I::multiply(I::load(&column.negated_zero_point[i]), I::splat(row.sum)),
                                  I::multiply(I::load(&column.negated_sum[i]), I::splat(row.zero_point)));
      V::store(to + i, V::fma(I::to_float(I::add(I::load(sums + i), offsets)),
                              V::load(&column.scale[i]) * V::splat(row.scale), V::load(&column.bias[i])));
    }
  };
  for (; columns >= integer_block; columns -= integer_block, output += integer_block) {
    scale_block(*terms++, reinterpret_cast<const std::int32_t*>(output), output);
  }
  if (columns != 0) {
    std::array<std::int32_t, integer_block> sums{};
    std::array<float, integer_block> results;
    std::memcpy(sums.data(), output, columns * sizeof(float));
    scale_block(*terms, sums.data(), results.data());
    std::memcpy(output, results.data(), columns * sizeof(float));
  }
}

}  // namespace inlay::detail

// ---- inlay/layers/weight_types.hpp
// The types of a layer whose inputs 1 and 2 are weights and a bias.

namespace inlay::detail {

/// Every input has input 0's type, with two exceptions. Weights may be stored in 16 bits beside float32 data. And
/// where a plan makes the data float16, the weights and the bias stay as they were until they are packed.
[[gnu::cold]] inline Status expect_weight_types(const Inference& in, bool short_weights = true) {
  const bool half = in.type(0) == DType::Float16;
  const auto may_differ = [&](std::size_t i) {
    const bool stored_short = i == 1 && short_weights && is_short_float(in.type(i));
    return stored_short ? half || in.type(0) == DType::Float32 : half && in.type(i) == DType::Float32;
  };
  for (std::size_t i = 1; i <= 2; ++i) {
    if (in.has(i) && in.type(i) != in.type(0) && !may_differ(i)) {
      return malformed("input {} has type {}, but input 0 has {}", i, in.type(i), in.type(0));
    }
  }
  return in.expect_same_types(3);
}

}  // namespace inlay::detail

// ---- inlay/layers/conv.hpp
// Convolution and its transpose, over one to three spatial axes.

namespace inlay {
namespace detail {

/// The spatial extents of weights laid out as [O, kernel..., C / groups].
constexpr Dims kernel_extents(const Shape& weights) {
  Dims kernel;
  kernel.append(weights, 1, weights.rank() - 1);
  return kernel;
}

/// Checks inputs 0 to 2 of a convolution against each other, and returns input 0's shape with the weights' rank.
[[gnu::cold]] inline Result<Shape> check_convolution(const Inference& in, std::int64_t groups) {
  const Shape& weights = in.shape(1);
  const Shape x = in.shape(0).ranked() ? in.shape(0) : Shape::of_rank(weights.rank());
  INLAY_TRY(in.expect_rank(1, "the weight tensor", 3, max_spatial_rank + 2));
  INLAY_TRY(in.expect_shape(0, "the input", Shape::of_rank(weights.rank())));
  if (groups < 1 || groups > max_extent ||
      (weights[0] != dynamic && (weights[0] % groups != 0 || (weights[0] == 0 && groups > 1)))) {
    return malformed("{} output channels do not divide into {} group(s)", weights[0], groups);
  }
  if (const std::int64_t expected = extent_product(weights.back(), groups); !extents_agree(x.back(), expected)) {
    return malformed("the input has {} channels, but the weights expect {}", x.back(), expected);
  }
  INLAY_TRY(in.expect_shape(2, "the bias", {weights[0]}));
  return x;
}

[[gnu::cold]] inline Status infer_convolution(Inference& in, const Window& window, std::int64_t groups) {
  if (const Shape& weights = in.shape(1); weights.ranked()) {
    INLAY_TRY_ASSIGN(const Shape x, check_convolution(in, groups));
    INLAY_TRY_ASSIGN(in.output().shape, windowed_shape(window, x, kernel_extents(weights), weights[0]));
  }
  return {};
}

}  // namespace detail

/// Inputs: x [N, spatial..., C], weights [O, kernel..., C / groups], bias [O]?, residual (the output's shape)?.
/// Computes activation(convolution + bias + residual).
struct Conv {
  static constexpr LayerTraits traits{.id = 5, .name = "Conv", .inputs = {2, 4}, .takes_unranked = true};

  Window window{};
  std::int64_t groups = 1;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    activation.activation_fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::infer_convolution(in, window, groups));
    return in.expect_shape(3, "the residual", in.output().shape);
  }
};

/// Inputs: x [N, spatial..., C], weights [O, kernel..., C / groups], bias [O]?.
/// Input cell i and tap k add to output cell i * stride + k * dilation - pad_begin.
struct ConvTranspose {
  static constexpr LayerTraits traits{.id = 6, .name = "ConvTranspose", .inputs = {2, 3}, .takes_unranked = true};

  /// With Same padding, the output is output_size if that is given, and else input * stride.
  Window window{};
  std::int64_t groups = 1;
  /// Extra cells at the end of each spatial axis.
  Dims output_padding{};
  /// The spatial extents of the output, if they are stated.
  Dims output_size{};
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    field(2, "output_padding", output_padding);
    field(3, "output_size", output_size);
    activation.activation_fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  Status infer_shapes(Inference& in) const;
};

namespace detail {

constexpr WindowAxis spread_window(const ConvTranspose& layer, std::size_t axis, std::int64_t input,
                                   std::int64_t kernel) {
  WindowAxis a = stated_axis(layer.window, axis, input, kernel);
  a.output = layer.output_size.at_or(axis, dynamic);
  if (input == dynamic || kernel == dynamic) {
    return a;
  }
  const std::int64_t full = (input - 1) * a.stride + a.span() + layer.output_padding.at_or(axis, 0);
  if (layer.window.padding == Padding::Explicit) {
    a.output = layer.output_size.at_or(axis, std::max<std::int64_t>(full - a.pad_begin - a.pad_end, 0));
  } else {
    a.output = layer.output_size.at_or(axis, input * a.stride);
    a.split_padding(full - a.output, layer.window.padding);
  }
  return a;
}

}  // namespace detail

[[gnu::cold]] inline Status ConvTranspose::infer_shapes(Inference& in) const {
  if (!in.shape(1).ranked()) {
    return {};
  }
  INLAY_TRY_ASSIGN(const Shape x, detail::check_convolution(in, groups));
  const Dims kernel = detail::kernel_extents(in.shape(1));
  INLAY_TRY(detail::check_window(window, kernel.size()));
  INLAY_TRY(detail::check_spatial_list("output_padding", output_padding, kernel.size(), 0));
  INLAY_TRY(detail::check_spatial_list("output_size", output_size, kernel.size(), 1));
  Shape shape{x[0]};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    shape.push_back(detail::spread_window(*this, axis, x[axis + 1], kernel[axis]).output);
    if (kernel[axis] == 0 || shape.back() == 0) {
      return detail::malformed("a window of {} on the channels-last input {} leaves no output", kernel, x);
    }
  }
  shape.push_back(in.shape(1)[0]);
  return in.yield(shape);
}

}  // namespace inlay

// ---- inlay/layers/matmul.hpp
// Matrix products: Dense with weights, and MatMul between any two tensors.

namespace inlay {
namespace detail {

[[gnu::cold]] inline Status infer_dense(Inference& in) {
  INLAY_TRY(in.expect_rank(0, "the input", 1));
  Shape shape = in.shape(0);
  const std::int64_t columns = in.shape(1).at_or(0, dynamic);
  INLAY_TRY(in.expect_shape(1, "the weight matrix", {dynamic, shape.ranked() ? shape.back() : dynamic}));
  INLAY_TRY(in.expect_shape(2, "the bias", {columns}));
  if (shape.ranked()) {
    shape.back() = columns;
  }
  return in.yield(shape);
}

/// One side of a MatMul as a batch of matrices: `outer` is M or N, and `inner` is K.
struct MatMulSide {
  Shape batch;
  std::int64_t outer;
  std::int64_t inner;
};

constexpr MatMulSide matmul_side(const Shape& shape, bool inner_is_last) {
  const std::size_t rank = shape.rank();
  if (rank == 1) {
    return {{}, 1, shape[0]};
  }
  MatMulSide result{{}, shape[rank - (inner_is_last ? 2 : 1)], shape[rank - (inner_is_last ? 1 : 2)]};
  result.batch.append(shape, 0, rank - 2);
  return result;
}

[[gnu::cold, gnu::noinline]] inline Result<Shape> matmul_shape(const Shape& first, const Shape& second,
                                                               bool transpose_a = false, bool transpose_b = false) {
  const MatMulSide a = matmul_side(first, !transpose_a);
  const MatMulSide b = matmul_side(second, transpose_b);
  if (!extents_agree(a.inner, b.inner)) {
    return malformed("cannot multiply {} by {}: {} columns against {} rows", first, second, a.inner, b.inner);
  }
  INLAY_TRY_ASSIGN(Shape shape, broadcast(a.batch, b.batch));
  if (first.rank() > 1) {
    shape.push_back(a.outer);
  }
  if (second.rank() > 1) {
    shape.push_back(b.outer);
  }
  return shape;
}

}  // namespace detail

/// Inputs: x [..., K], weights [N, K], bias [N]?, residual [..., N]?.
/// Computes activation(x * transposed weights + bias + residual).
struct Dense {
  static constexpr LayerTraits traits{.id = 8, .name = "Dense", .inputs = {2, 4}, .takes_unranked = true};

  Unary activation{};

  void fields(Fields& field) { activation.activation_fields(field); }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::expect_weight_types(in));
    return detail::check_unary(activation.op, in.type(0));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(detail::infer_dense(in));
    return in.expect_shape(3, "the residual", in.output().shape);
  }
};

/// Inputs: a [..., M, K], b [..., K, N], as in NumPy's matmul: leading axes broadcast, and a vector loses its axis.
struct MatMul {
  static constexpr LayerTraits traits{.id = 9, .name = "MatMul", .inputs = {2}};

  /// Swap the last two axes first. No effect on a vector.
  bool transpose_a = false;
  bool transpose_b = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "transpose_a", transpose_a);
    field(2, "transpose_b", transpose_b);
  }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the first factor", 1));
    INLAY_TRY(in.expect_rank(1, "the second factor", 1));
    INLAY_TRY_ASSIGN(const Shape shape, detail::matmul_shape(in.shape(0), in.shape(1), transpose_a, transpose_b));
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/requantize.hpp
// How the integer layers describe their quantized inputs and output.

#include <cmath>

namespace inlay {
namespace detail {

/// The types that integer layers compute on.
constexpr bool is_quantized_type(DType type) {
  return type == DType::Int8 || type == DType::UInt8 || type == DType::Int16;
}

constexpr std::int64_t lowest_stored(DType type) {
  return type == DType::Int8 ? -128 : type == DType::UInt8 ? 0 : -32768;
}
constexpr std::int64_t highest_stored(DType type) {
  return type == DType::Int8 ? 127 : type == DType::UInt8 ? 255 : 32767;
}

}  // namespace detail

/// Quantization, in the types of a layer's fields.
struct IntegerScale {
  float scale = 1;
  std::int64_t zero_point = 0;

  friend constexpr bool operator==(const IntegerScale&, const IntegerScale&) = default;
};

namespace detail {

[[gnu::cold]] inline Status check_quantization(const IntegerScale& quantization, const char* role, DType type) {
  const auto [scale, zero_point] = quantization;
  if (!is_quantized_type(type) || !(scale > 0) || !std::isfinite(scale) || zero_point < lowest_stored(type) ||
      zero_point > highest_stored(type)) {
    return malformed("{} cannot be {} with scale {} and zero point {}", role, type, scale, zero_point);
  }
  return {};
}

}  // namespace detail

struct IntegerOutput {
  DType type = DType::Int8;
  IntegerScale quantization{};
  /// A fused clamp, on the stored integers. The type's own range applies too.
  std::int64_t low = -32768;
  std::int64_t high = 32767;
  Rounding rounding = Rounding::NearestEven;

  [[gnu::cold]] void fields(Fields& field) {
    field(40, "to", type);
    field(41, "scale", quantization.scale);
    field(42, "zero_point", quantization.zero_point);
    field(43, "low", low);
    field(44, "high", high);
    field(45, "rounding", rounding);
  }

  [[nodiscard]] constexpr std::int32_t lowest() const { return within_type(low); }
  [[nodiscard]] constexpr std::int32_t highest() const { return std::max(lowest(), within_type(high)); }

 private:
  [[nodiscard]] constexpr std::int32_t within_type(std::int64_t bound) const {
    return static_cast<std::int32_t>(std::clamp(bound, detail::lowest_stored(type), detail::highest_stored(type)));
  }
};

namespace detail {

/// Checks it, and sets output 0's type.
[[gnu::cold]] inline Status infer_integer_output(const IntegerOutput& output, Inference& in) {
  in.output().type = output.type;
  return check_quantization(output.quantization, "the output", output.type);
}

}  // namespace detail
}  // namespace inlay

// ---- inlay/layers/integer.hpp
// Convolution, dense and elementwise layers on quantized tensors. The passes make them from Dequantize and Quantize
// patterns. Every backend gives the same bits.

namespace inlay {

/// Inputs: x, 8-bit weights, bias (in units of input scale times weight scale)?, weight scales (one, or one per output
/// channel). All but x are constants. Sums wrap at 32 bits, or at 64 for int16. An Int32 output is the sums themselves.
struct IntegerProduct {
  IntegerScale input{};
  std::int64_t weight_zero_point = 0;
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(50, "input_scale", input.scale);
    field(51, "input_zero_point", input.zero_point);
    field(52, "weight_zero_point", weight_zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(input, "the input", in.type(0)));
    INLAY_TRY(detail::check_quantization(IntegerScale{1, weight_zero_point}, "the weights", in.type(1)));
    INLAY_TRY(in.expect_integer(2, "the bias"));
    if (size_of(in.type(1)) != 1 || !in.has(3) || in.type(3) != DType::Float32 ||
        (in.shape(3).product() != 1 && in.shape(3).product() != in.shape(1).at_or(0, 1))) {
      return detail::malformed("it needs 8-bit weights, with one float32 scale or one per output channel");
    }
    in.output().type = output.type;
    return output.type == DType::Int32 ? Status() : detail::infer_integer_output(output, in);
  }
};

/// Conv, with the inputs of IntegerProduct.
struct IntegerConv {
  static constexpr LayerTraits traits{.id = 42, .name = "IntegerConv", .inputs = {2, 4}, .takes_unranked = true};

  Window window{};
  std::int64_t groups = 1;
  IntegerProduct product{};

  [[gnu::cold]] void fields(Fields& field) {
    window.fields(field);
    field(1, "groups", groups);
    product.fields(field);
  }

  Status infer_types(Inference& in) const { return product.infer_types(in); }
  Status infer_shapes(Inference& in) const { return detail::infer_convolution(in, window, groups); }
};

/// Dense, with the inputs of IntegerProduct.
struct IntegerDense {
  static constexpr LayerTraits traits{.id = 43, .name = "IntegerDense", .inputs = {2, 4}, .takes_unranked = true};

  IntegerProduct product{};

  void fields(Fields& field) { product.fields(field); }

  Status infer_types(Inference& in) const { return product.infer_types(in); }
  static Status infer_shapes(Inference& in) { return detail::infer_dense(in); }
};

namespace detail {

/// No sum of so many products of bytes, less their zero points, wraps at 32 bits.
inline constexpr std::int64_t longest_byte_sum = max_extent / (std::int64_t{255} * 255);

}  // namespace detail

/// Inputs: a, b, of 8-bit types. A MatMul of two activations, with the arithmetic of IntegerProduct.
struct IntegerMatMul {
  static constexpr LayerTraits traits{.id = 45, .name = "IntegerMatMul", .inputs = {2}};

  /// As in MatMul.
  bool transpose_b = false;
  IntegerScale a{};
  IntegerScale b{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "transpose_b", transpose_b);
    field(2, "a_scale", a.scale);
    field(3, "a_zero_point", a.zero_point);
    field(4, "b_scale", b.scale);
    field(5, "b_zero_point", b.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (size_of(in.type(0)) != 1 || size_of(in.type(1)) != 1 ||
        !(a.scale * b.scale / output.quantization.scale < 0x1p8F)) {
      return detail::malformed("it needs 8-bit inputs, whose scales multiply to less than 256 times the output's");
    }
    INLAY_TRY(detail::check_quantization(a, "the first factor", in.type(0)));
    INLAY_TRY(detail::check_quantization(b, "the second factor", in.type(1)));
    return detail::infer_integer_output(output, in);
  }

  Status infer_shapes(Inference& in) const { return MatMul{false, transpose_b}.infer_shapes(in); }
};

/// Inputs: a, b, of the output's type. Add, Sub or Mul, with broadcasting.
struct IntegerBinary {
  static constexpr LayerTraits traits{.id = 44, .name = "IntegerBinary", .inputs = {2}};

  BinaryOp op = BinaryOp::Add;
  IntegerScale a{};
  IntegerScale b{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "a_scale", a.scale);
    field(3, "a_zero_point", a.zero_point);
    field(4, "b_scale", b.scale);
    field(5, "b_zero_point", b.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (op > BinaryOp::Mul) {
      return detail::unsupported("{} has no integer form", op);
    }
    INLAY_TRY(in.expect_type(0, "the first input", output.type));
    INLAY_TRY(in.expect_same_types());
    INLAY_TRY(detail::check_quantization(a, "the first input", output.type));
    INLAY_TRY(detail::check_quantization(b, "the second input", output.type));
    return detail::infer_integer_output(output, in);
  }

  static Status infer_shapes(Inference& in) { return Binary::infer_shapes(in); }
};

}  // namespace inlay

// ---- inlay/core/fixed_point.hpp
// The fixed-point arithmetic that TFLite's integer operators are defined by. Every rounding here shows in outputs.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace inlay::detail {

/// Raw is int16 or int32. Qn has n integer bits besides the sign, so Q0 spans [-1, 1). Sums wrap. Nothing branches on
/// the data, so that compilers can vectorise a loop of these.
template <class Raw>
struct FixedPoint {
  using Wide = std::conditional_t<sizeof(Raw) == 2, std::int32_t, std::int64_t>;
  static constexpr int bits = 8 * sizeof(Raw) - 1;
  static constexpr Raw most = std::numeric_limits<Raw>::max();

  INLAY_FORCE_INLINE static constexpr Raw wrap(Wide x) { return static_cast<Raw>(x); }
  INLAY_FORCE_INLINE static constexpr Raw saturate(Wide x) {
    return wrap(std::min<Wide>(std::max<Wide>(x, -Wide{most} - 1), most));
  }

  /// The integer bits add up. Ties round up.
  INLAY_FORCE_INLINE static constexpr Raw multiply(Raw a, Raw b) {
    return saturate((Wide{a} * b + (Wide{1} << (bits - 1))) >> bits);
  }

  /// Ties round away from zero.
  INLAY_FORCE_INLINE static constexpr Raw shift_right(Raw x, int shift) {
    return shift == 0 ? x : wrap((Wide{x} + (Wide{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift);
  }

  INLAY_FORCE_INLINE static constexpr Raw shift_left(Raw x, int shift) { return saturate(Wide{x} << shift); }
};

/// A real factor as a Q0 mantissa times 2^shift.
struct FixedFactor {
  std::int32_t mantissa = 0;
  std::int32_t shift = 0;

  /// `factor` must be finite.
  [[gnu::cold]] static FixedFactor of(double factor) {
    int shift = 0;
    std::int64_t mantissa = std::llround(std::ldexp(std::frexp(factor, &shift), 31));
    if (mantissa == std::int64_t{1} << 31) {
      mantissa /= 2;
      ++shift;
    }
    return shift < -31 ? FixedFactor{} : FixedFactor{static_cast<std::int32_t>(mantissa), std::min(shift, 31)};
  }

  /// Rounds twice: Rounding::FixedDouble.
  [[nodiscard]] INLAY_FORCE_INLINE constexpr std::int32_t times(std::int32_t x) const {
    using Fixed = FixedPoint<std::int32_t>;
    const std::int32_t raised = Fixed::wrap(std::int64_t{x} << std::max<int>(shift, 0));
    return Fixed::shift_right(Fixed::multiply(raised, mantissa), std::max<int>(-shift, 0));
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/fixed_point.hpp
// The functions of fixed-point numbers that TFLite's integer softmax and LSTM are defined by.

#include <array>
#include <bit>

namespace inlay::detail {

template <class Raw>
struct FixedFunctions : FixedPoint<Raw> {
  using Base = FixedPoint<Raw>;
  using Base::bits, Base::most, Base::multiply, Base::saturate, Base::shift_left, Base::shift_right, Base::wrap;
  using Wide = typename Base::Wide;

  /// e^x in Q0, for x <= 0.
  INLAY_FORCE_INLINE static constexpr Raw exp_of_negative(Raw x, int integer_bits) {
    const int quarter_bit = bits - integer_bits - 2;
    const Raw quarter = wrap(Wide{1} << quarter_bit);
    const Raw fraction = wrap((x & (quarter - 1)) - quarter);
    const Raw quarters = wrap(Wide{fraction} - x);
    Raw result = exp_of_small(shift_left(fraction, integer_bits));
    // e^(-1/4), e^(-1/2), e^-1, ..., e^-16
    constexpr std::array factors{constant(1672461947), constant(1302514674), constant(790015084), constant(290630308),
                                 constant(39332535),   constant(720401),     constant(242)};
    INLAY_UNROLL
    for (int i = 0; i < 7; ++i) {
      const bool set = ((Wide{quarters} & most) >> std::min(quarter_bit + i, bits) & 1) != 0;
      result = set ? multiply(result, factors[static_cast<std::size_t>(i)]) : result;
    }
    result = x < -(Wide{128} << quarter_bit) ? 0 : result;
    return x == 0 ? most : result;
  }

  /// 1 / (1 + x), for x in [0, 1). All in Q0.
  INLAY_FORCE_INLINE static constexpr Raw reciprocal_of_one_plus(Raw x) { return shift_left(two_over_one_plus(x), 1); }

  /// Both give Q0.
  INLAY_FORCE_INLINE static constexpr Raw sigmoid(Raw x, int integer_bits) {
    const Raw above = reciprocal_of_one_plus(exp_of_negative(x < 0 ? x : wrap(-Wide{x}), integer_bits));
    return x == 0 ? constant(1 << 30) : (x > 0 ? above : wrap(Wide{most} - above));
  }

  INLAY_FORCE_INLINE static constexpr Raw tanh(Raw x, int integer_bits) {
    const Raw decay = exp_of_negative(x < 0 ? x : wrap(-Wide{x}), integer_bits + 1);
    const Raw size = shift_left(wrap(Wide{two_over_one_plus(decay)} - one_in_q2), 2);
    return x == 0 ? 0 : (x > 0 ? size : wrap(-Wide{size}));
  }

 private:
  static constexpr Raw one_in_q2 = Raw{1} << (bits - 2);

  /// From its 32-bit form.
  static constexpr Raw constant(std::int32_t raw) {
    return static_cast<Raw>(bits == 31 ? raw : (std::int64_t{raw} + 32768 - (raw < 0 ? 1 : 0)) >> 16);
  }

  /// For x in [-1/4, 0): four Taylor terms around -1/8.
  INLAY_FORCE_INLINE static constexpr Raw exp_of_small(Raw x) {
    constexpr Raw centre = constant(1895147668);
    const Raw d = wrap(Wide{x} + constant(1 << 28));
    const Raw square = multiply(d, d);
    const Raw higher = wrap(Wide{shift_right(multiply(square, square), 2)} + multiply(square, d));
    const Raw terms = shift_right(wrap(Wide{multiply(higher, constant(715827883))} + square), 1);
    return saturate(Wide{centre} + multiply(centre, wrap(Wide{d} + terms)));
  }

  /// Q0 to Q2, by three Newton steps from 48/17 - 32/17 * half.
  INLAY_FORCE_INLINE static constexpr Raw two_over_one_plus(Raw x) {
    const Raw half = wrap((Wide{x} + most + 1) >> 1);
    Raw y = wrap(Wide{constant(1515870810)} + multiply(half, constant(-1010580540)));
    INLAY_UNROLL
    for (int i = 0; i < 3; ++i) {
      y = wrap(Wide{y} + shift_left(multiply(y, wrap(Wide{one_in_q2} - multiply(half, y))), 2));
    }
    return y;
  }
};

/// 1 / sqrt(x), by five Newton steps in Q3.
constexpr FixedFactor inverse_root_of(std::int32_t x) {
  using Fixed = FixedPoint<std::int32_t>;
  if (x <= 1) {
    return {Fixed::most, 0};
  }
  // Scaled by a power of 4 into [2^27, 2^29).
  const int pairs = (std::countl_zero(static_cast<std::uint32_t>(x)) - 1) / 2 - 1;
  const std::int32_t half = Fixed::shift_right((pairs < 0 ? x / 4 : x << 2 * pairs) >> 1, 1);
  std::int32_t y = 1 << 28;
  for (int i = 0; i < 5; ++i) {
    const std::int32_t cube = Fixed::shift_left(Fixed::multiply(Fixed::multiply(y, y), y), 6);
    y = Fixed::shift_left(Fixed::multiply(3 << 27, y) - Fixed::multiply(half, cube), 3);
  }
  y = Fixed::multiply(y, 1518500250);
  return pairs > 11 ? FixedFactor{y << (pairs - 11), 0} : FixedFactor{y, pairs - 11};
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/requantize.hpp
// From 32-bit sums to stored integers, in each Rounding.

#include <cmath>
#include <cstring>

namespace inlay::detail {

/// XOR with it turns a stored byte into an int8: a uint8 becomes 128 less.
constexpr std::uint8_t flip_of(DType type) { return type == DType::UInt8 ? 0x80 : 0; }

/// For an 8-bit output.
constexpr Narrowing narrowing_of(const IntegerOutput& output) {
  const std::int32_t shift = flip_of(output.type);
  return {static_cast<std::int16_t>(output.quantization.zero_point - shift),
          static_cast<std::int8_t>(output.lowest() - shift), static_cast<std::int8_t>(output.highest() - shift),
          flip_of(output.type)};
}

/// Results this far from zero saturate in every stored type.
inline constexpr float beyond_any_type = 1 << 20;

/// x * factor, for a fixed-point rounding, on sums of 8-bit products.
constexpr std::int32_t fixed_times(Rounding rounding, FixedFactor factor, std::int32_t x) {
  if (rounding == Rounding::FixedDouble) {
    return factor.times(x);
  }
  const int bits = std::max<int>(31 - factor.shift, 1);
  return FixedPoint<std::int32_t>::saturate((std::int64_t{x} * factor.mantissa + (std::int64_t{1} << (bits - 1))) >>
                                            bits);
}

/// What one block of output channels needs after its sums.
struct ChannelBlock {
  template <class T>
  using Each = std::array<T, integer_block>;

  /// The factor: a float's bits for NearestEven, and else a mantissa and two shifts.
  Each<std::int32_t> factor;
  Each<std::int32_t> left;
  Each<std::int32_t> right;
};

/// The arithmetic of requantize(). The two that round ties up need every factor to be below a half.
enum class Scaling : std::uint8_t {
  /// The output is the int32 sums themselves.
  None,
  Float,
  FixedDouble,
  /// FixedDouble, where all negative results are clamped.
  TwiceUp,
  OnceUp,
  /// FixedSingle, with any factors.
  Once,
};

/// Where rows of sums go.
struct Requantization {
  Scaling scaling;
  std::uint8_t element_size;
  /// For bytes.
  Narrowing narrowing;
  /// For int16. The bounds are less the zero point.
  std::int32_t zero_point;
  std::int32_t low;
  std::int32_t high;
};

template <class I>
INLAY_FORCE_INLINE typename I::Int round_saturating(typename I::Vectors::Float x) {
  using V = typename I::Vectors;
  if constexpr (requires { I::round_saturating(x); }) {
    return I::round_saturating(x);
  } else {
    return I::round(VectorMath<V>::clamp(x, V::splat(-beyond_any_type), V::splat(beyond_any_type)));
  }
}

template <class I>
concept ScalesTiesUp = requires(typename I::Int x) { I::template scale_ties_up<true>(x, x, x); };

/// Rows of sums, and where their results go.
struct SumRows {
  /// Each row is the whole blocks that hold `columns`. They are overwritten.
  std::int32_t* sums;
  std::size_t rows;
  std::size_t columns;
  /// The first row's first column.
  std::uint8_t* output;
  /// In bytes.
  std::size_t stride;

  [[nodiscard]] std::size_t blocks() const { return divide_up(columns, integer_block); }
};

/// Copies out one block of results that were left in place of their sums: bytes, or else int32.
template <class I>
[[gnu::noinline]] void copy_results(const SumRows& rows, std::size_t block, const Requantization& original) {
  const Requantization how = original;
  const std::size_t bytes = std::min(rows.columns - block * integer_block, integer_block) * how.element_size;
  const std::size_t pitch = rows.blocks() * integer_block;
  const std::size_t stride = rows.stride;
  const std::int32_t* results = rows.sums + block * integer_block;
  std::uint8_t* output = rows.output + block * integer_block * how.element_size;
  for (std::size_t left = rows.rows; left > 0; --left, results += pitch, output += stride) {
    std::array<std::int16_t, integer_block> words;
    const auto* from = reinterpret_cast<const std::uint8_t*>(results);
    if (how.element_size == sizeof(std::int16_t)) {
      for (std::size_t i = 0; i < integer_block; ++i) {
        words[i] = static_cast<std::int16_t>(std::min(std::max(results[i], how.low), how.high) + how.zero_point);
      }
      from = reinterpret_cast<const std::uint8_t*>(words.data());
    }
    // Two moves that may overlap cover the short lengths without a call.
    const auto move = [&](std::size_t size) {
      std::memcpy(output, from, size);
      std::memcpy(output + bytes - size, from + bytes - size, size);
    };
    if (constexpr std::size_t whole_block = integer_block * sizeof(std::int32_t); bytes == whole_block) {
      std::memcpy(output, from, whole_block);
    } else if (bytes > 16) {
      std::memcpy(output, from, bytes);
    } else if (bytes >= 8) {
      move(8);
    } else if (bytes >= 4) {
      move(4);
    } else if (bytes >= 2) {
      move(2);
    } else {
      move(1);
    }
  }
}

/// How many blocks `I` narrows at once.
template <class I>
inline constexpr std::size_t blocks_at_once = [] {
  if constexpr (requires { I::blocks_at_once; }) {
    return I::blocks_at_once;
  }
  return std::size_t{1};
}();

/// For the scalings that have no vector form. It leaves the results in place of the sums.
template <class I>
[[gnu::noinline]] void requantize_plainly(const SumRows& rows, const ChannelBlock* channels,
                                          const Requantization& how) {
  for (std::size_t index = 0; how.scaling != Scaling::None && index < rows.rows * rows.blocks(); ++index) {
    const ChannelBlock& factors = channels[index % rows.blocks()];
    std::int32_t* sums = rows.sums + index * integer_block;
    for (std::size_t i = 0; i < integer_block; ++i) {
      sums[i] = fixed_times(Rounding::FixedSingle, {factors.factor[i], factors.left[i] - factors.right[i]}, sums[i]);
    }
    if (how.element_size == 1) {
      I::store_bytes(reinterpret_cast<std::uint8_t*>(sums), load_block<I>(sums), how.narrowing);
    }
  }
}

/// `channels` has an entry for each block of a row. Rows may overlap in the output: the start of each is
/// stored after the end of the one before.
template <class I>
[[gnu::noinline, gnu::flatten]] void requantize(const SumRows& rows, const ChannelBlock* channels,
                                                const Requantization& how) {
  using Int = typename I::Int;
  using Block = typename I::Block;
  constexpr std::size_t at_once = blocks_at_once<I>;
  // Only AVX-512 has panels of two blocks. What differs between the two is indexed by `side`.
  constexpr std::size_t sides = at_once > 2 ? 2 : 1;
  INLAY_ASSERT(rows.blocks() <= sides);
  const bool wide = sides == 2 && rows.columns > integer_block;
  // Local copies, since stores of bytes might otherwise change them.
  const auto load = [&](ChannelBlock::Each<std::int32_t> ChannelBlock::* member) {
    std::array<Block, sides> blocks;
    INLAY_UNROLL
    for (std::size_t side = 0; side < sides; ++side) {
      blocks[side] = load_block<I>((channels[wide ? side : 0].*member).data());
    }
    return blocks;
  };
  const Narrowing narrowing = how.narrowing;
  const bool to_bytes = how.element_size == 1;
  bool direct = to_bytes && rows.columns % integer_block == 0;
  // The bytes from an even block's results to the next block's, and to those of the one after that.
  constexpr std::size_t sum_bytes = integer_block * sizeof(std::int32_t);
  const std::size_t to_odd = !direct ? sum_bytes : wide ? integer_block : rows.stride;
  const std::size_t to_even = direct && wide ? rows.stride : 2 * to_odd;

  const auto map = [&](auto scale) {
    const auto scaled = [&](const std::int32_t* sums, std::size_t side) {
      Block block;
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        block[v] = scale(I::load(sums + v * I::lanes), side % sides, v);
      }
      return block;
    };
    std::int32_t* from = rows.sums;
    const std::size_t count = rows.rows * (wide ? 2 : 1) * integer_block;
    const std::int32_t* const end = from + count;
    std::uint8_t* to = direct ? rows.output : reinterpret_cast<std::uint8_t*>(from);
    if constexpr (at_once > 1) {
      constexpr std::size_t step = at_once * integer_block;
      for (const std::int32_t* stop = from + (to_bytes ? count / step * step : 0); from != stop; from += step) {
        std::array<Block, at_once> blocks;
        std::array<std::uint8_t*, at_once> places;
        INLAY_UNROLL
        for (std::size_t i = 0; i < at_once; ++i) {
          blocks[i] = scaled(from + i * integer_block, i);
          places[i] = to + i / 2 * to_even + i % 2 * to_odd;
        }
        I::store_blocks(places, blocks, narrowing);
        to += at_once / 2 * to_even;
      }
    }
    // At most one row of a wide panel is left, unless the results are not bytes.
    for (bool odd = false; from != end; from += integer_block, to += to_odd, odd = !odd) {
      const Block block = sides == 2 && odd ? scaled(from, 1) : scaled(from, 0);
      if (to_bytes) {
        I::store_bytes(to, block, narrowing);
        continue;
      }
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        I::store(from + v * I::lanes, block[v]);
      }
    }
  };

  const auto factor = load(&ChannelBlock::factor);
  const bool twice = how.scaling == Scaling::FixedDouble || how.scaling == Scaling::TwiceUp;
  if (how.scaling == Scaling::Float) {
    using Floats = std::array<typename I::Vectors::Float, integer_block / I::lanes>;
    const auto factors = std::bit_cast<std::array<Floats, sides>>(factor);
    map([&](Int x, std::size_t side, std::size_t v) { return round_saturating<I>(I::to_float(x) * factors[side][v]); });
  } else if (ScalesTiesUp<I> && (how.scaling == Scaling::TwiceUp || how.scaling == Scaling::OnceUp)) {
    if constexpr (ScalesTiesUp<I>) {
      const auto right = load(&ChannelBlock::right);
      const auto map_ties_up = [&]<bool Twice>() {
        map([&](Int x, std::size_t side, std::size_t v) {
          return I::template scale_ties_up<Twice>(x, factor[side][v], right[side][v]);
        });
      };
      twice ? map_ties_up.template operator()<true>() : map_ties_up.template operator()<false>();
    }
  } else if (twice) {
    const auto left = load(&ChannelBlock::left);
    const auto right = load(&ChannelBlock::right);
    map([&](Int x, std::size_t side, std::size_t v) {
      return I::scale(I::shift_left(x, left[side][v]), factor[side][v], right[side][v]);
    });
  } else {
    requantize_plainly<I>(rows, channels, how);
    direct = false;
  }
  for (std::size_t block = rows.blocks(); !direct && block-- > 0;) {
    copy_results<I>(rows, block, how);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/integer_binary.hpp
// Sums, differences and products of quantized tensors.

namespace inlay::detail {

/// With a fixed-point rounding, a sum is taken as TFLite does: both inputs are raised by `headroom` bits and scaled to
/// a common unit, and the result is scaled once more. A product has only the last factor.
struct IntegerArithmetic {
  IntegerBinary layer;
  std::int32_t headroom;
  FixedFactor a;
  FixedFactor b;
  FixedFactor result;

  [[gnu::cold]] static IntegerArithmetic of(const IntegerBinary& layer) {
    const double a = layer.a.scale;
    const double b = layer.b.scale;
    const double unit = layer.op == BinaryOp::Mul ? a * b : 2 * std::max(a, b);
    const std::int32_t headroom = layer.op == BinaryOp::Mul ? 0 : layer.output.type == DType::Int16 ? 15 : 20;
    return {layer, headroom, FixedFactor::of(a / unit), FixedFactor::of(b / unit),
            FixedFactor::of(std::ldexp(unit, -headroom) / layer.output.quantization.scale)};
  }

  /// The inputs are less their zero points, and so is the result.
  template <class I>
  [[nodiscard]] INLAY_FORCE_INLINE typename I::Int in_float(typename I::Int x, typename I::Int y) const {
    using V = typename I::Vectors;
    // Opaque, so that no backend fuses these products into the sum.
    const auto left = V::opaque(I::to_float(x) * V::splat(layer.a.scale));
    const auto right = V::opaque(I::to_float(y) * V::splat(layer.op == BinaryOp::Sub ? -layer.b.scale : layer.b.scale));
    return round_saturating<I>(
        V::div(layer.op == BinaryOp::Mul ? left * right : left + right, V::splat(layer.output.quantization.scale)));
  }

  template <class I, class Times>
  [[nodiscard]] INLAY_FORCE_INLINE typename I::Int in_fixed_point(typename I::Int x, typename I::Int y,
                                                                  Times times) const {
    if (layer.op == BinaryOp::Mul) {
      return times(result, I::multiply(x, y), false);
    }
    const auto left = times(a, I::shift_up(x, headroom), true);
    const auto right = times(b, I::shift_up(y, headroom), true);
    return times(result, I::add(left, layer.op == BinaryOp::Sub ? I::multiply(right, I::splat(-1)) : right), false);
  }
};

/// For 8-bit tensors. `InFloat` is for NearestEven, and the other is for FixedDouble.
template <class I, bool InFloat>
void integer_binary_plane(const IntegerArithmetic& original, const BinaryPlane& whole, const std::uint8_t* a,
                          const std::uint8_t* b, std::uint8_t* output) {
  using Int = typename I::Int;
  constexpr std::size_t block = integer_block;
  const IntegerArithmetic f = original;
  const auto narrowing = narrowing_of(f.layer.output);
  const Int a_offset = I::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.a.zero_point));
  const Int b_offset = I::splat(static_cast<std::int32_t>(narrowing.flip - f.layer.b.zero_point));
  const auto times = [](FixedFactor factor, Int x, bool is_term) -> Int {
    // One term of every sum is halved, and its low bits are 0.
    if (is_term && factor.mantissa == 1 << 30 && factor.shift == 0) {
      return I::shift_down(x, 1);
    }
    x = factor.shift > 0 ? I::shift_up(x, factor.shift) : x;
    return I::scale(x, I::splat(factor.mantissa), I::splat(std::max<int>(-factor.shift, 0)));
  };
  const BinaryPlane plane = whole;
  // A row is at least a block here. An operand that repeats along it, and a shorter row, are read from copies.
  const std::size_t columns = std::max(plane.columns, block);
  std::array<std::array<std::uint8_t, block>, 3> copies{};
  const auto row_of = [&](const std::uint8_t* operand, const BinaryPlane::Side& side, std::size_t row, auto& copy) {
    const std::uint8_t* from = operand + side.first + row * side.row_stride;
    if (side.step != 0 && plane.columns >= block) {
      return from;
    }
    side.step == 0 ? std::memset(copy.data(), *from, block) : std::memcpy(copy.data(), from, plane.columns);
    return static_cast<const std::uint8_t*>(copy.data());
  };
  for (std::size_t row = 0; row < plane.rows; ++row) {
    const std::uint8_t* left = row_of(a, plane.a, row, copies[0]);
    const std::uint8_t* right = row_of(b, plane.b, row, copies[1]);
    std::uint8_t* results = output + plane.output + row * plane.columns;
    // The last block overlaps the one before it. The output may be an input, so it is computed first and stored last.
    const std::size_t last = columns - block;
    for (std::size_t index = 0; index < divide_up(columns, block); ++index) {
      const std::size_t column = index == 0 ? last : (index - 1) * block;
      typename I::Block x = I::load_bytes(left + column * plane.a.step, narrowing.flip);
      const typename I::Block y = I::load_bytes(right + column * plane.b.step, narrowing.flip);
      INLAY_UNROLL
      for (std::size_t i = 0; i < block / I::lanes; ++i) {
        const Int first = I::add(x[i], a_offset);
        const Int second = I::add(y[i], b_offset);
        x[i] = InFloat ? f.in_float<I>(first, second) : f.in_fixed_point<I>(first, second, times);
      }
      I::store_bytes(index == 0 ? copies[2].data() : results + column, x, narrowing);
    }
    plane.columns >= block ? std::memcpy(results + last, copies[2].data(), block)
                           : std::memcpy(results, copies[2].data(), plane.columns);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/integer_lstm.hpp
// The loops of IntegerLstm. They go in blocks of a fixed length, which compilers vectorise at -O2.

#include <algorithm>
#include <array>

namespace inlay::detail {

/// Each gate is padded to a multiple of this.
inline constexpr std::size_t lstm_block = 32;

/// `Isa` only gives each level's code a name of its own.
template <class Isa>
class IntegerGates {
 public:
  [[gnu::noinline]] static std::int32_t dot(const std::int8_t* weights, const std::int16_t* x, std::size_t count,
                                            std::int32_t bias) {
    const auto product = [&](std::size_t k) { return static_cast<std::uint32_t>(std::int16_t{weights[k]} * x[k]); };
    const std::size_t whole = count / lstm_block * lstm_block;
    auto sum = static_cast<std::uint32_t>(bias);
    for (std::size_t k = 0; k < whole; ++k) {
      sum += product(k);
    }
    for (std::size_t k = whole; k < count; ++k) {
      sum += product(k);
    }
    return static_cast<std::int32_t>(sum);
  }

  [[gnu::noinline]] static void apply_sigmoid(std::int16_t* gate, std::size_t count) {
    apply(gate, count, [](std::int16_t x) { return Short::sigmoid(x, 3); });
  }

  [[gnu::noinline]] static void apply_tanh(std::int16_t* gate, std::size_t count, int integer_bits) {
    apply(gate, count, [=](std::int16_t x) { return Short::tanh(x, integer_bits); });
  }

 private:
  using Short = FixedFunctions<std::int16_t>;

  /// Runs on into the padding after a gate. GCC vectorises the function only between 32-bit elements.
  template <class Function>
  INLAY_FORCE_INLINE static void apply(std::int16_t* gate, std::size_t count, Function function) {
    for (std::size_t first = 0; first < count; first += lstm_block) {
      std::array<std::int32_t, lstm_block> wide;
      std::copy_n(gate + first, lstm_block, wide.begin());
      for (std::int32_t& value : wide) {
        value = function(Short::wrap(value));
      }
      std::transform(wide.begin(), wide.end(), gate + first, [](std::int32_t x) { return Short::wrap(x); });
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/isa/portable/vector_block.hpp
// Short vectors of any element type, on the vector extension that GCC and Clang share. They have the usual operators,
// and compile to whatever the target has. They are for local variables: passing one would depend on the ABI.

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

// ---- inlay/layers/normalize.hpp
// Layers that scale each element by statistics of its neighbours.

namespace inlay {

/// Inputs: x. Computes softmax(scale * x) along one axis, or its logarithm.
struct Softmax {
  static constexpr LayerTraits traits{.id = 10, .name = "Softmax"};

  std::int64_t axis = -1;
  bool log = false;
  float scale = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "log", log);
    field(3, "scale", scale);
  }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(resolve_axis(axis, in.shape(0).rank()));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, scale?, bias?. Normalises over all axes from `axis` on; scale and bias have one element for each
/// element of those axes.
struct LayerNorm {
  static constexpr LayerTraits traits{.id = 11, .name = "LayerNorm", .inputs = {1, 3}};

  std::int64_t axis = -1;
  float epsilon = 1e-5F;
  /// Without it, this is RMS normalisation.
  bool subtract_mean = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "epsilon", epsilon);
    field(3, "subtract_mean", subtract_mean);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    return detail::expect_weight_types(in, false);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t first, resolve_axis(axis, in.shape(0).rank()));
    INLAY_TRY(in.expect_count(1, "the scale", in.shape(0).product(first)));
    INLAY_TRY(in.expect_count(2, "the bias", in.shape(0).product(first)));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x [..., C]. Local response normalisation: x / (bias + alpha * sum of squares) ^ beta, where the sum runs
/// over channels c - before to c + after. Alpha is not divided by the window's size.
struct Lrn {
  static constexpr LayerTraits traits{.id = 12, .name = "Lrn"};

  std::int64_t before = 0;
  std::int64_t after = 0;
  float alpha = 1;
  float beta = 0.75F;
  float bias = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "before", before);
    field(2, "after", after);
    field(3, "alpha", alpha);
    field(4, "beta", beta);
    field(5, "bias", bias);
  }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 1));
    if (std::min(before, after) < 0 || std::max(before, after) > max_extent) {
      return detail::malformed("a window of {} channels before and {} after is out of range", before, after);
    }
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay

// ---- inlay/layers/pool.hpp
// Pool: a maximum, mean or sum over a sliding window. Global pooling is a Reduce.

namespace inlay {

enum class PoolOp : std::uint8_t { Max, Average, Sum };

constexpr const char* enum_names(PoolOp /*tag*/) { return "Max Average Sum"; }

/// Inputs: x [N, spatial..., C]. A window that covers no input gives the lowest finite value (Max) or 0.
struct Pool {
  static constexpr LayerTraits traits{.id = 7, .name = "Pool"};

  PoolOp op = PoolOp::Max;
  Dims kernel{};
  Window window{};
  Overhang overhang = Overhang::Drop;
  /// Whether Average counts padding in its divisor. It never counts an overhang past the padding.
  bool count_padding = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "kernel", kernel);
    window.fields(field);
    field(3, "overhang", overhang);
    field(4, "count_padding", count_padding);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 3, detail::max_spatial_rank + 2));
    INLAY_TRY(in.expect_shape(0, "the input", Shape::of_rank(kernel.size() + 2)));
    INLAY_TRY(detail::check_spatial_list("kernel", kernel, kernel.size(), 1));
    INLAY_TRY_ASSIGN(in.output().shape,
                     detail::windowed_shape(window, in.shape(0), kernel, in.shape(0).back(), overhang));
    return {};
  }
};

}  // namespace inlay

// ---- inlay/layers/reduce.hpp
// Layers that combine or rank the elements along axes.

namespace inlay {

enum class ReduceOp : std::uint8_t { Sum, Mean, Product, Min, Max, LogSumExp };

constexpr const char* enum_names(ReduceOp /*tag*/) { return "Sum Mean Product Min Max LogSumExp"; }

namespace detail {

/// Needs absent_or_known(1).
[[gnu::cold]] inline Result<Dims> reduced_axes(const Inputs& in, bool empty_means_all) {
  const Ints listed = in.ints(1);
  if (listed.empty() && (empty_means_all || !in.has(1))) {
    return axis_range(0, in.shape(0).rank());
  }
  return resolve_axes(listed, in.shape(0).rank());
}

}  // namespace detail

/// Inputs: x, axes? (all of them if left out). On bool, Min is "all" and Max is "any". An empty set gives the
/// operation's identity, which is infinite where the type allows.
struct Reduce {
  static constexpr LayerTraits traits{.id = 13, .name = "Reduce", .inputs = {1, 2}, .shape_inputs = 0b10};

  ReduceOp op = ReduceOp::Sum;
  bool keep_dims = true;
  /// Whether an empty list of axes means all of them, or none.
  bool empty_means_all = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "keep_dims", keep_dims);
    field(3, "empty_means_all", empty_means_all);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the list of axes"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    if (!in.absent_or_known(1) && in.shape(1).product() != 0) {
      if (keep_dims || in.shape(1).count() <= x.rank()) {
        in.output().shape = Shape::of_rank(keep_dims ? x.rank() : x.rank() - in.shape(1).count());
      }
      return {};
    }
    INLAY_TRY_ASSIGN(const Dims reduced, detail::reduced_axes(in, empty_means_all));
    Shape shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (keep_dims || !detail::has_axis(reduced, axis)) {
        shape.push_back(detail::has_axis(reduced, axis) ? 1 : x[axis]);
      }
    }
    return in.yield(shape);
  }
};

/// Inputs: x. The int64 index of the largest or smallest element along one axis.
struct ArgReduce {
  static constexpr LayerTraits traits{.id = 14, .name = "ArgReduce"};

  std::int64_t axis = 0;
  bool keep_dims = true;
  bool largest = true;
  /// Ties go to the last index instead of the first.
  bool last = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "keep_dims", keep_dims);
    field(3, "largest", largest);
    field(4, "last", last);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::size_t reduced, resolve_axis(axis, x.rank()));
    Shape shape;
    shape.append(x, 0, reduced);
    if (keep_dims) {
      shape.push_back(1);
    }
    shape.append(x, reduced + 1);
    if (x[reduced] == 0 && shape.product() > 0) {
      return detail::malformed("axis {} of {} is empty, so it has no extreme", axis, x);
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axis (one integer). A running sum or product.
struct Accumulate {
  static constexpr LayerTraits traits{.id = 15, .name = "Accumulate", .inputs = {2}, .shape_inputs = 0b10};

  bool product = false;
  bool exclusive = false;
  bool reverse = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "product", product);
    field(2, "exclusive", exclusive);
    field(3, "reverse", reverse);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the axis"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_count(1, "the axis", 1));
    if (in.known(1)) {
      INLAY_TRY(resolve_axis(in.integer(1), in.shape(0).rank()));
    }
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, k (one integer). Outputs: the k extreme values in order, and their int64 indices. Ties keep index order.
struct TopK {
  static constexpr LayerTraits traits{.id = 16, .name = "TopK", .inputs = {2}, .outputs = {2}, .shape_inputs = 0b10};

  std::int64_t axis = -1;
  bool largest = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "largest", largest);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output(1).type = DType::Int64;
    return in.expect_integer(1, "k");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const std::size_t ranked, resolve_axis(axis, shape.rank()));
    INLAY_TRY(in.expect_count(1, "k", 1));
    if (in.known(1) && (in.integer(1) < 0 || (shape[ranked] != dynamic && in.integer(1) > shape[ranked]))) {
      return detail::malformed("k is {}, but axis {} of the input {} has fewer elements", in.integer(1), axis, shape);
    }
    shape[ranked] = in.known(1) ? in.integer(1) : dynamic;
    in.output(1).shape = shape;
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/views.hpp
// Layers that give the same bytes another shape. The planner makes them free.

#include <optional>

namespace inlay {
namespace detail {

/// The integer list in input i, for a rule that needs only its length to find a rank. Empty if that length is dynamic.
inline Result<std::optional<Ints>> list_of_known_length(const Inference& in, std::size_t i, const char* role) {
  INLAY_TRY(in.expect_integer(i, role));
  INLAY_TRY(in.expect_rank(i, role, 0, 1));
  if (!in.shape(i).is_static()) {
    return std::optional<Ints>();
  }
  if (in.shape(i).count() > max_rank) {
    return unsupported("{} has {} entries, but a tensor has at most {} axes", role, in.shape(i).count(), max_rank);
  }
  return std::optional(in.ints(i));
}

}  // namespace detail

/// Inputs: x, shape. One extent may be -1, and is then inferred.
struct Reshape {
  static constexpr LayerTraits traits{
      .id = 17, .name = "Reshape", .inputs = {2}, .shape_inputs = 0b10, .takes_unranked = true, .view = true};

  /// Whether an extent of 0 copies the input's extent on that axis, as in ONNX and Caffe.
  bool zero_copies = false;

  void fields(Fields& field) { field(1, "zero_copies", zero_copies); }

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::optional<Ints> target, detail::list_of_known_length(in, 1, "the target shape"));
    if (!target) {
      return {};
    }
    const Shape& x = in.shape(0);
    // Copied axes cancel out, which lets a dynamic batch leave the inferred extent static.
    Shape remaining = x;
    Shape stated;
    Shape shape;
    std::size_t inferred = max_rank;
    for (const std::int64_t extent : *target) {
      const std::size_t axis = shape.rank();
      if (extent == 0 && zero_copies && (!x.ranked() || axis < x.rank())) {
        shape.push_back(x.at_or(axis, dynamic));
        remaining[axis] = 1;
      } else if (extent == -1 && inferred == max_rank) {
        inferred = axis;
        shape.push_back(dynamic);
      } else if (extent == unknown_element && !in.known(1)) {
        shape.push_back(dynamic);
        stated.push_back(dynamic);
      } else if (extent < 0 || (extent == 0 && zero_copies)) {
        return detail::malformed("cannot reshape {} to {}", x, *target);
      } else {
        shape.push_back(extent);
        stated.push_back(extent);
      }
    }
    if (inferred != max_rank && remaining.is_static() && stated.is_static()) {
      if (stated.product() == 0) {
        return detail::malformed("cannot reshape {} to {}: the -1 could be anything", x, *target);
      }
      shape[inferred] = remaining.product() / stated.product();
    }
    if (x.is_static() && shape.is_static() && x.product() != shape.product()) {
      return detail::malformed("cannot reshape {} to {}: the element counts differ", x, *target);
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axes? (every extent of 1 if left out).
struct Squeeze {
  static constexpr LayerTraits traits{
      .id = 18, .name = "Squeeze", .inputs = {1, 2}, .shape_inputs = 0b10, .view = true};

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& x = in.shape(0);
    INLAY_TRY(in.expect_integer(1, "the list of axes"));
    if (in.has(1) ? !in.known(1) : !x.is_static()) {
      if (in.has(1) && in.shape(1).count() <= x.rank()) {
        in.output().shape = Shape::of_rank(x.rank() - in.shape(1).count());
      }
      return {};
    }
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(in.ints(1), x.rank()));
    Shape shape;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (in.has(1) ? !detail::has_axis(axes, axis) : x[axis] != 1) {
        shape.push_back(x[axis]);
      } else if (!detail::extents_agree(x[axis], 1)) {
        return detail::malformed("cannot squeeze axis {} of {}: its extent is not 1", axis, x);
      }
    }
    return in.yield(shape);
  }
};

/// Inputs: x, axes (of the output).
struct Unsqueeze {
  static constexpr LayerTraits traits{.id = 19, .name = "Unsqueeze", .inputs = {2}, .shape_inputs = 0b10, .view = true};

  static Ints infer_elements(const Inputs& in) { return in.ints(0); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const std::optional<Ints> listed, detail::list_of_known_length(in, 1, "the list of axes"));
    if (!listed) {
      return {};
    }
    const std::size_t rank = in.shape(0).rank() + listed->size();
    if (!in.known(1) || rank > max_rank) {
      return in.yield(Shape::of_rank(rank));
    }
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(*listed, rank));
    Shape shape;
    for (std::size_t axis = 0, source = 0; axis < rank; ++axis) {
      shape.push_back(detail::has_axis(axes, axis) ? 1 : in.shape(0)[source++]);
    }
    return in.yield(shape);
  }
};

/// Inputs: x. A matrix: the axes before `axis` make the rows, and the rest the columns.
struct Flatten {
  static constexpr LayerTraits traits{.id = 20, .name = "Flatten", .takes_unranked = true, .view = true};

  std::int64_t axis = 1;

  void fields(Fields& field) { field(1, "axis", axis); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& x = in.shape(0);
    if (!x.ranked()) {
      return in.yield(Shape::of_rank(2));
    }
    INLAY_TRY_ASSIGN(const std::size_t split, resolve_axis(axis, x.rank() + (axis < 0 ? 0 : 1)));
    return in.yield({x.product(0, split), x.product(split)});
  }
};

}  // namespace inlay

// ---- inlay/layers/expand.hpp
// Layers that repeat a tensor.

namespace inlay {
namespace detail {

/// A list of extents or repeats as a shape, dynamic where an element is not known.
[[gnu::cold]] inline Result<Shape> extents_in(const Inputs& in, std::size_t i) {
  Shape shape;
  for (const std::int64_t extent : in.ints(i)) {
    if (extent < 0 && (in.known(i) || extent != unknown_element)) {
      return malformed("input {} holds the negative extent {}", i, extent);
    }
    shape.push_back(extent < 0 ? dynamic : extent);
  }
  return shape;
}

}  // namespace detail

/// Inputs: x, shape. Broadcasts the two against each other. With a scalar x, this fills a tensor.
struct Expand {
  static constexpr LayerTraits traits{.id = 28, .name = "Expand", .inputs = {2}, .shape_inputs = 0b10};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const auto listed, detail::list_of_known_length(in, 1, "the target shape"));
    if (listed) {
      INLAY_TRY_ASSIGN(const Shape target, detail::extents_in(in, 1));
      INLAY_TRY_ASSIGN(in.output().shape, detail::broadcast(in.shape(0), target));
    }
    return {};
  }
};

/// Inputs: x, repeats (one per axis).
struct Tile {
  static constexpr LayerTraits traits{.id = 29, .name = "Tile", .inputs = {2}, .shape_inputs = 0b10};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    Shape shape = in.shape(0);
    INLAY_TRY(in.expect_integer(1, "the list of repeats"));
    INLAY_TRY(in.expect_count(1, "the list of repeats", static_cast<std::int64_t>(shape.rank())));
    INLAY_TRY_ASSIGN(const Shape repeats, detail::extents_in(in, 1));
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      shape[axis] = detail::extent_product(shape[axis], repeats[axis]);
    }
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/resize.hpp
// Resize: interpolation along any axes, with ONNX's options, which cover the other formats' too.

#include <cmath>

namespace inlay {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

constexpr const char* enum_names(Interpolation /*tag*/) { return "Nearest Linear Cubic"; }

/// Where output cell i lies in the input.
enum class Coordinates : std::uint8_t {
  HalfPixel,           ///< (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  ///< The same, centred when the output extent was rounded.
  PytorchHalfPixel,    ///< As HalfPixel, but 0 for an output of one cell.
  AlignCorners,        ///< i * (input - 1) / (output - 1)
  Asymmetric,          ///< i / scale
  HalfPixelUnshifted,  ///< (i + 0.5) / scale
  CropAndResize,       ///< As AlignCorners, within the region of interest.
};

constexpr const char* enum_names(Coordinates /*tag*/) {
  return "HalfPixel HalfPixelSymmetric PytorchHalfPixel AlignCorners Asymmetric HalfPixelUnshifted CropAndResize";
}

enum class NearestRounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil };

constexpr const char* enum_names(NearestRounding /*tag*/) { return "HalfDown HalfUp Floor Ceil"; }

/// How stated sizes apply: as they are, or as bounds for one scale that all listed axes share.
enum class AspectRatio : std::uint8_t { Stretch, NotLarger, NotSmaller };

constexpr const char* enum_names(AspectRatio /*tag*/) { return "Stretch NotLarger NotSmaller"; }

namespace detail {

[[gnu::cold]] inline Result<Dims> resized_axes(const Dims& axes, std::size_t rank) {
  return axes.empty() ? axis_range(0, rank) : resolve_axes(axes, rank);
}

/// The scale of entry i of the resolved axes. Needs a static input, and known scales or sizes.
[[gnu::cold]] inline double resize_scale(AspectRatio aspect_ratio, const Inputs& in, const Dims& resolved,
                                         std::size_t i) {
  if (in.has(1)) {
    return in.real(1, i);
  }
  const auto stated = [&](std::size_t entry) {
    return in.real(2, entry) / static_cast<double>(in.shape(0)[static_cast<std::size_t>(resolved[entry])]);
  };
  double shared = stated(i);
  for (std::size_t entry = 0; aspect_ratio != AspectRatio::Stretch && entry < resolved.size(); ++entry) {
    shared = aspect_ratio == AspectRatio::NotLarger ? std::min(shared, stated(entry)) : std::max(shared, stated(entry));
  }
  return shared;
}

}  // namespace detail

/// Inputs: x, scales?, sizes?, region? (all starts, then all ends, from 0 to 1). Give scales or sizes, with one entry
/// for each of `axes`.
struct Resize {
  static constexpr LayerTraits traits{.id = 37, .name = "Resize", .inputs = {1, 4}, .shape_inputs = 0b1110};

  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  NearestRounding rounding = NearestRounding::HalfDown;
  AspectRatio aspect_ratio = AspectRatio::Stretch;
  /// Empty means all.
  Dims axes{};
  float cubic_coefficient = -0.75F;
  /// Give no weight to cells outside the input, instead of repeating the edge.
  bool exclude_outside = false;
  bool antialias = false;
  /// What CropAndResize gives outside the input.
  float extrapolation = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "interpolation", interpolation);
    field(2, "coordinates", coordinates);
    field(3, "rounding", rounding);
    field(4, "aspect_ratio", aspect_ratio);
    field(5, "axes", axes);
    field(6, "cubic_coefficient", cubic_coefficient);
    field(7, "exclude_outside", exclude_outside);
    field(8, "antialias", antialias);
    field(9, "extrapolation", extrapolation);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    if (in.has(1) == in.has(2) || (coordinates == Coordinates::CropAndResize && !in.has(3))) {
      return detail::malformed("it needs either scales or sizes, and a region if it crops");
    }
    INLAY_TRY(in.expect_float(1, "the list of scales"));
    INLAY_TRY(in.expect_integer(2, "the list of sizes"));
    return in.expect_float(3, "the region");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const Dims resolved, detail::resized_axes(axes, shape.rank()));
    const auto count = static_cast<std::int64_t>(resolved.size());
    INLAY_TRY(in.expect_count(1, "the list of scales", count));
    INLAY_TRY(in.expect_count(2, "the list of sizes", count));
    INLAY_TRY(in.expect_count(3, "the region", 2 * count));
    for (std::size_t i = 0; i < resolved.size(); ++i) {
      INLAY_TRY_ASSIGN(shape[static_cast<std::size_t>(resolved[i])], output_extent(in, resolved, i));
    }
    if (in.shape(0).product() == 0 && shape.product() > 0) {
      return detail::malformed("cannot resize the empty {} to {}", in.shape(0), shape);
    }
    return in.yield(shape);
  }

 private:
  [[nodiscard, gnu::cold]] Result<std::int64_t> output_extent(const Inputs& in, const Dims& resolved,
                                                              std::size_t i) const {
    const std::int64_t extent = in.shape(0)[static_cast<std::size_t>(resolved[i])];
    if (in.has(2) && aspect_ratio == AspectRatio::Stretch) {
      INLAY_TRY_ASSIGN(const Shape sizes, detail::extents_in(in, 2));
      return sizes[i];
    }
    if (in.has(1) ? !in.known(1) || extent == dynamic : !in.known(2) || !in.shape(0).is_static()) {
      return dynamic;
    }
    const double factor = detail::resize_scale(aspect_ratio, in, resolved, i);
    if (!(factor > 0)) {
      return detail::malformed("the scale of axis {} is {}, expected a positive number", resolved[i], factor);
    }
    // The product is formed in float, as the exporters' own frameworks do: 10 * 0.7f is 7 there, and 6 in double.
    const double exact = in.has(1) ? static_cast<float>(factor) * static_cast<float>(extent)
                                   : factor * static_cast<double>(extent) + 0.5;
    return factor == 1 ? extent : detail::convert_element<std::int64_t>(exact);
  }
};

}  // namespace inlay

// ---- inlay/layers/integer_maps.hpp
// The integer layers that have no weights. The passes make them out of a float layer between a Dequantize and a
// Quantize.

namespace inlay {

/// Inputs: x (int8, uint8 or int16), table. The table has an entry for each value of x's type, from the lowest up.
struct Lookup {
  static constexpr LayerTraits traits{.id = 70, .name = "Lookup", .inputs = {2}};

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = in.type(1);
    INLAY_TRY(detail::check_quantization(IntegerScale{}, "the input", in.type(0)));
    return detail::check_quantization(IntegerScale{}, "the table", in.type(1));
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_shape(1, "the table", {std::int64_t{1} << 8 * size_of(in.type(0))}));
    return in.yield(in.shape(0));
  }
};

/// How the one quantized input and the output of a layer are stored.
struct IntegerEnds {
  IntegerScale input{};
  IntegerOutput output{};

  [[gnu::cold]] void fields(Fields& field) {
    field(38, "input_scale", input.scale);
    field(39, "input_zero_point", input.zero_point);
    output.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(input, "the input", in.type(0)));
    return detail::infer_integer_output(output, in);
  }
};

namespace detail {

/// Whether an input of this type and the output are stored alike.
constexpr bool stored_alike(const IntegerEnds& ends, DType type) {
  return type == ends.output.type && ends.input == ends.output.quantization;
}

constexpr bool is_fixed_point(const IntegerEnds& ends) { return ends.output.rounding != Rounding::NearestEven; }

/// These four say what the layers below can compute.
constexpr bool can_pool(PoolOp op, const IntegerEnds& ends, DType type) {
  return op == PoolOp::Max ? stored_alike(ends, type) : size_of(type) == size_of(ends.output.type);
}

constexpr bool can_reduce(ReduceOp op) { return op <= ReduceOp::Mean; }

inline bool can_softmax(float beta, const IntegerEnds& ends, DType type) {
  const DType to = ends.output.type;
  const IntegerScale& stored = ends.output.quantization;
  const float steps = type == DType::Int16 ? 0x1p15F : (to == DType::Int16 ? 0x1p16F : 0x1p8F);
  const double input_step = double{beta} * ends.input.scale;
  return std::fabs(stored.scale * steps - 1) <= 1e-3F && input_step > 0x1p-26 && input_step < 2 &&
         (type == DType::Int16 ? to == type && stored.zero_point == 0 : stored.zero_point == lowest_stored(to));
}

constexpr bool can_resize(Coordinates coordinates) {
  return coordinates == Coordinates::HalfPixel || coordinates == Coordinates::AlignCorners ||
         coordinates == Coordinates::Asymmetric;
}

}  // namespace detail

/// Inputs: x. A Pool on stored integers, between types of one size. A maximum needs equal ends.
struct IntegerPool {
  static constexpr LayerTraits traits{.id = 71, .name = "IntegerPool"};

  Pool pool{};
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    pool.fields(field);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    return detail::can_pool(pool.op, ends, in.type(0))
               ? ends.infer_types(in)
               : detail::unsupported("its input and output are stored too differently");
  }
  Status infer_shapes(Inference& in) const { return pool.infer_shapes(in); }
};

/// Inputs: x, axes?. A Reduce on stored integers, for a sum or a mean.
struct IntegerReduce {
  static constexpr LayerTraits traits{.id = 72, .name = "IntegerReduce", .inputs = {1, 2}, .shape_inputs = 0b10};

  Reduce reduce{};
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    reduce.fields(field);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(Reduce::infer_types(in));
    return detail::can_reduce(reduce.op) ? ends.infer_types(in)
                                         : detail::unsupported("it cannot compute {}", reduce.op);
  }
  Status infer_shapes(Inference& in) const { return reduce.infer_shapes(in); }
};

/// Inputs: x. TFLite's fixed-point softmax of `beta` * x, along the last axis. It fixes how the output is stored: over
/// the whole range of its type for an input of bytes, and from 0 up for one of int16.
struct IntegerSoftmax {
  static constexpr LayerTraits traits{.id = 73, .name = "IntegerSoftmax"};

  float beta = 1;
  IntegerEnds ends{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "beta", beta);
    ends.fields(field);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    return detail::can_softmax(beta, ends, in.type(0)) ? ends.infer_types(in)
                                                       : detail::unsupported("its scales are not those that it needs");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 1));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x [N, H, W, C], sizes (height and width). TFLite's bilinear resize of stored integers.
struct IntegerResize {
  static constexpr LayerTraits traits{.id = 74, .name = "IntegerResize", .inputs = {2}, .shape_inputs = 0b10};

  /// HalfPixel, AlignCorners or Asymmetric.
  Coordinates coordinates = Coordinates::HalfPixel;

  void fields(Fields& field) { field(1, "coordinates", coordinates); }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(detail::check_quantization(IntegerScale{}, "the input", in.type(0)));
    return detail::can_resize(coordinates) ? in.expect_integer(1, "the list of sizes")
                                           : detail::unsupported("it has no {} coordinates", coordinates);
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 4, 4));
    INLAY_TRY(in.expect_count(1, "the list of sizes", 2));
    INLAY_TRY_ASSIGN(const Shape sizes, detail::extents_in(in, 1));
    const Shape& x = in.shape(0);
    if (x.product(1, 3) == 0 && sizes.product() != 0) {
      return detail::malformed("cannot resize the empty {}", x);
    }
    return in.yield({x[0], sizes[0], sizes[1], x[3]});
  }
};

}  // namespace inlay

// ---- inlay/micro/rows/integer_pool.hpp
// Sums, maxima and averages of pixels of bytes, a block of channels at a time.

#include <algorithm>
#include <array>
#include <cstring>

namespace inlay::detail {

/// Loops of this fixed length are vectorised at -O2.
inline constexpr std::size_t channel_block = 16;
using ChannelTotals = std::array<std::int64_t, channel_block>;

/// `flip` is the sign bit of int8, and 0 for uint8: with it, both add and compare as unsigned.
template <class Isa>
struct BytePixels {
  static void add(const std::uint8_t* const* pixels, std::size_t count, std::size_t first, std::uint8_t flip,
                  ChannelTotals& totals) {
    // 256 bytes fit a 16-bit sum.
    for (std::size_t done = 0; done < count; done += 256) {
      const std::size_t batch = std::min<std::size_t>(count - done, 256);
      std::array<std::uint16_t, channel_block> sums{};
      for (std::size_t i = 0; i < batch; ++i) {
        const std::uint8_t* x = pixels[done + i] + first;
        for (std::size_t c = 0; c < channel_block; ++c) {
          sums[c] = static_cast<std::uint16_t>(sums[c] + (x[c] ^ flip));
        }
      }
      for (std::size_t c = 0; c < channel_block; ++c) {
        totals[c] += sums[c] - static_cast<std::int32_t>(batch) * flip;
      }
    }
  }

  /// Writes each channel's maximum, within [low, high].
  static void largest(const std::uint8_t* const* pixels, std::size_t count, std::size_t channels, std::uint8_t flip,
                      std::int32_t low, std::int32_t high, std::uint8_t* y) {
    INLAY_ASSERT(channels >= channel_block);
    constexpr std::size_t widest = std::max(sizeof(typename Isa::Integers::Int), channel_block);
    constexpr std::size_t half = std::max(widest / 2, channel_block);
    (channels >= widest ? largest_in_blocks<widest>
     : channels >= half ? largest_in_blocks<half>
                        : largest_in_blocks<channel_block>)(pixels, count, channels, flip, low, high, y);
  }

  /// For windows of bytes so small that float division finds every tie.
  static void store_short_averages(const IntegerEnds& original, const ChannelTotals& totals, std::int32_t offset,
                                   float divisor, bool as_stored, std::uint8_t* y, std::size_t size) {
    const IntegerEnds ends = original;
    constexpr std::size_t lanes = 4;
    using Ints = VectorBlock<std::int32_t, lanes>;
    using Floats = VectorBlock<float, lanes>;
    const float ratio = std::min(ends.input.scale / ends.output.quantization.scale, 0x1p20F);
    const auto zero_point = static_cast<std::int32_t>(as_stored ? 0 : ends.output.quantization.zero_point);
    const Floats low = Floats{} + static_cast<float>(ends.output.lowest() - zero_point);
    const Floats high = Floats{} + static_cast<float>(ends.output.highest() - zero_point);
    const Ints ties_away = Ints{} + (is_fixed_point(ends) ? 1 : 0);
    std::array<std::int32_t, channel_block> values;
    std::transform(totals.begin(), totals.end(), values.begin(),
                   [=](std::int64_t sum) { return static_cast<std::int32_t>(sum) + offset; });
    for (std::size_t c = 0; c < channel_block; c += lanes) {
      Ints whole;
      std::memcpy(&whole, &values[c], sizeof whole);
      Floats steps = __builtin_convertvector(whole, Floats) * ratio / divisor;
      steps = steps < low ? low : (steps > high ? high : steps);
      whole = __builtin_convertvector(steps, Ints);
      const Floats rest = steps - __builtin_convertvector(whole, Floats);
      const Ints leaves_tie = ((whole | ties_away) & 1) != 0;
      // A comparison that holds gives -1.
      whole += zero_point - ((rest > 0.5F) | ((rest == 0.5F) & leaves_tie)) +
               ((rest < -0.5F) | ((rest == -0.5F) & leaves_tie));
      std::memcpy(&values[c], &whole, sizeof whole);
    }
    std::array<std::uint8_t, channel_block> bytes;
    std::transform(values.begin(), values.end(), bytes.begin(),
                   [](std::int32_t value) { return static_cast<std::uint8_t>(value); });
    size == channel_block ? std::memcpy(y, bytes.data(), channel_block) : std::memcpy(y, bytes.data(), size);
  }

 private:
  /// A last block that would not fit overlaps the one before it.
  template <std::size_t Size>
  static void largest_in_blocks(const std::uint8_t* const* pixels, std::size_t count, std::size_t channels,
                                std::uint8_t flip, std::int32_t low, std::int32_t high, std::uint8_t* y) {
    using Bytes = VectorBlock<std::uint8_t, Size>;
    const Bytes least = Bytes{} + static_cast<std::uint8_t>(low + flip);
    const Bytes most = Bytes{} + static_cast<std::uint8_t>(high + flip);
    for (std::size_t next = 0; next < channels; next += Size) {
      const std::size_t first = std::min(next, channels - Size);
      Bytes best = least;
      for (std::size_t i = 0; i < count; ++i) {
        Bytes pixel;
        std::memcpy(&pixel, pixels[i] + first, sizeof pixel);
        pixel ^= flip;
        best = pixel > best ? pixel : best;
      }
      best = (best < most ? best : most) ^ flip;
      std::memcpy(y + first, &best, sizeof best);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/integer_resize.hpp
// One line of a bilinear resize, bit for bit as TFLite's reference computes it: with weights of 10 bits for signed
// types, and in float for uint8.

#include <cstring>
#include <span>

namespace inlay::detail {

/// Two input cells, and the weight of the second in both forms. Before the first cell it is negative.
struct BilinearTaps {
  std::uint32_t low;
  std::uint32_t high;
  std::int32_t weight;
  float real_weight;
};

/// Makes a compiler round these products before it adds them, whatever it may fuse elsewhere.
template <class T>
INLAY_FORCE_INLINE void settle(T& products) {
  asm("" : "+m"(products));
}

struct BilinearLine {
  DType type;
  /// The two input rows.
  const void* top;
  const void* bottom;
  BilinearTaps row;
  std::span<const BilinearTaps> columns;
  std::size_t input_width;
  std::size_t channels;
  /// Room for one input row of int32, or null. It needs int8, and a block of channels.
  std::int32_t* between;
  void* output;
};

template <class I>
class IntegerBilinear {
 public:
  static void resize_line(const BilinearLine& line) {
    if (line.type == DType::Int16) {
      resize_directly<std::int16_t, 1>(line);
    } else if (line.type == DType::UInt8) {
      (line.channels >= block ? resize_directly<std::uint8_t, block> : resize_directly<std::uint8_t, 1>)(line);
    } else if (I::lanes > 1 && line.between != nullptr) {
      resize_in_two_passes(line);
    } else {
      resize_directly<std::int8_t, 1>(line);
    }
  }

 private:
  /// Loops of this fixed length are vectorised at -O2. A last block that would not fit overlaps the one before.
  static constexpr std::size_t block = integer_block;

  /// Blends the two rows, and then the pixels of that blend.
  static void resize_in_two_passes(const BilinearLine& original) {
    using Int = typename I::Int;
    const auto mix = [](Int a, Int b, std::int32_t weight) {
      return I::shift_up(a, 10) + I::multiply(b - a, I::splat(weight));
    };
    const BilinearLine line = original;
    const std::size_t channels = line.channels;
    const std::size_t size = line.input_width * channels;
    for (std::size_t next = 0; next < size; next += block) {
      const std::size_t first = std::min(next, size - block);
      const auto top = I::load_bytes(static_cast<const std::uint8_t*>(line.top) + first, 0);
      const auto bottom = I::load_bytes(static_cast<const std::uint8_t*>(line.bottom) + first, 0);
      INLAY_UNROLL
      for (std::size_t v = 0; v < block / I::lanes; ++v) {
        I::store(line.between + first + v * I::lanes, mix(top[v], bottom[v], line.row.weight));
      }
    }
    auto* y = static_cast<std::uint8_t*>(line.output);
    for (const BilinearTaps column : line.columns) {
      for (std::size_t next = 0; next < channels; next += block) {
        const std::size_t first = std::min(next, channels - block);
        typename I::Block results;
        INLAY_UNROLL
        for (std::size_t v = 0; v < block / I::lanes; ++v) {
          const std::int32_t* from = line.between + first + v * I::lanes;
          const Int sum =
              mix(I::load(from + column.low * channels), I::load(from + column.high * channels), column.weight);
          results[v] = I::shift_down(sum + I::splat(1 << 19) + I::shift_down(sum, 31), 20);
        }
        I::store_bytes(y + first, results, {0, -128, 127, 0});
      }
      y += channels;
    }
  }

  template <class T, std::size_t Size>
  static void resize_directly(const BilinearLine& line) {
    const BilinearTaps row = line.row;
    const std::size_t channels = line.channels;
    const auto* top = static_cast<const T*>(line.top);
    const auto* bottom = static_cast<const T*>(line.bottom);
    auto* y = static_cast<T*>(line.output);
    for (const BilinearTaps column : line.columns) {
      for (std::size_t next = 0; next < channels; next += Size) {
        const std::size_t first = std::min(next, channels - Size);
        const std::size_t left = column.low * channels + first;
        const std::size_t right = column.high * channels + first;
        const std::array<T, Size> results =
            blend<T, Size>(row, column, {top + left, bottom + left, top + right, bottom + right});
        std::memcpy(y + first, results.data(), sizeof results);
      }
      y += channels;
    }
  }

  template <class T, std::size_t Size>
  INLAY_FORCE_INLINE static std::array<T, Size> blend(const BilinearTaps& row, const BilinearTaps& column,
                                                      const std::array<const T*, 4>& x) {
    std::array<T, Size> results;
    if constexpr (std::is_signed_v<T>) {
      using Sum = std::conditional_t<sizeof(T) == 1, std::int32_t, std::int64_t>;
      for (std::size_t c = 0; c < Size; ++c) {
        const Sum left = x[0][c] * 1024 + (x[1][c] - x[0][c]) * row.weight;
        const Sum right = x[2][c] * 1024 + (x[3][c] - x[2][c]) * row.weight;
        const Sum sum = left * 1024 + (right - left) * column.weight;
        results[c] = static_cast<T>((sum + (1 << 19) - (sum < 0 ? 1 : 0)) >> 20);
      }
    } else {
      float terms[4 * Size];
      INLAY_UNROLL
      for (std::size_t i = 0; i < 4; ++i) {
        const float vertical = i % 2 == 1 ? row.real_weight : 1 - row.real_weight;
        const float horizontal = i >= 2 ? column.real_weight : 1 - column.real_weight;
        std::array<std::uint8_t, Size> bytes;
        std::memcpy(bytes.data(), x[i], Size);
        for (std::size_t c = 0; c < Size; ++c) {
          terms[i * Size + c] = static_cast<float>(bytes[c]) * vertical * horizontal;
        }
      }
      settle(terms);
      for (std::size_t c = 0; c < Size; ++c) {
        const float sum = terms[c] + terms[Size + c] + terms[2 * Size + c] + terms[3 * Size + c];
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is not negative
        results[c] = static_cast<T>(static_cast<std::int32_t>(sum + 0.5F));
      }
    }
    return results;
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/lookup.hpp
// Bytes through a table of 256.

#include <cstring>

namespace inlay::detail {

/// y = table[x], in place or not. If the table only `adds` a constant, that is done instead.
template <class I>
void map_bytes(const std::uint8_t* table, bool adds, const std::uint8_t* x, std::uint8_t* y, std::size_t count) {
  constexpr std::size_t block = 32;
  const std::uint8_t offset = table[0];
  for (; adds && count >= block; count -= block, x += block, y += block) {
    std::array<std::uint8_t, block> bytes;
    for (std::size_t i = 0; i < block; ++i) {
      bytes[i] = static_cast<std::uint8_t>(x[i] + offset);
    }
    std::memcpy(y, bytes.data(), block);
  }
  if constexpr (requires { I::look_up(table, x, y, count); }) {
    const std::size_t done = I::look_up(table, x, y, count);
    count -= done;
    x += done;
    y += done;
  }
  for (; count >= 8; count -= 8, x += 8, y += 8) {
    INLAY_UNROLL
    for (std::size_t i = 0; i < 8; ++i) {
      y[i] = table[x[i]];
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    y[i] = table[x[i]];
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/normalize.hpp
// Layer normalization and local response normalization of one row.

#include <algorithm>
#include <cmath>

namespace inlay::detail {

/// The mean of x - centre, or of its square. Long rows are summed in pieces, to bound the rounding error.
template <class V, bool Squared>
float mean_of(const float* x, std::size_t count, float centre) {
  using Float = typename V::Float;
  constexpr std::size_t step = 2 * V::lanes;
  const auto add = [centre](Float sum, const float* from) {
    const Float deviation = V::load(from) - V::splat(centre);
    return Squared ? V::fma(deviation, deviation, sum) : sum + deviation;
  };
  double total = 0;
  std::size_t i = 0;
  while (i + step <= count) {
    Float even = V::splat(0);
    Float odd = even;
    for (const std::size_t end = std::min(count, i + 64 * step); i + step <= end; i += step) {
      even = add(even, x + i);
      odd = add(odd, x + i + V::lanes);
    }
    total += V::sum(even + odd);
  }
  for (; i < count; ++i) {
    total += Squared ? (x[i] - centre) * (x[i] - centre) : x[i] - centre;
  }
  return static_cast<float>(total / static_cast<double>(count));
}

/// It takes the mean first and the deviations after, which stays accurate far from zero. `scale` and `bias` may be
/// null.
template <class V>
void layer_norm_row(const LayerNorm& layer, const float* x, const float* scale, const float* bias, float* output,
                    std::size_t count) {
  const float mean = layer.subtract_mean ? mean_of<V, false>(x, count, 0) : 0;
  const float factor = 1 / std::sqrt(mean_of<V, true>(x, count, mean) + layer.epsilon);
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    const auto normal = (V::load(x + i) - V::splat(mean)) * V::splat(factor);
    V::store(output + i, V::fma(normal, scale != nullptr ? V::load(scale + i) : V::splat(1),
                                bias != nullptr ? V::load(bias + i) : V::splat(0)));
  }
  for (; i < count; ++i) {
    output[i] = (x[i] - mean) * factor * (scale != nullptr ? scale[i] : 1) + (bias != nullptr ? bias[i] : 0);
  }
}

/// output = x / (bias + alpha * squares)^beta, for a beta of 0.5 or 0.75.
template <class V>
void divide_by_response(const Lrn& original, const float* x, const float* squares, float* output, std::size_t count) {
  const auto scaled = [layer = original](auto value, auto sum) {
    const auto root = V::sqrt(V::fma(sum, V::splat(layer.alpha), V::splat(layer.bias)));
    return V::div(value, layer.beta == 0.5F ? root : root * V::sqrt(root));
  };
  map_rows<V>(output, count, scaled, x, squares);
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/one_query.hpp
// Attention's two products for a decoder's step. There are too few queries to repay packing the keys and the values, so
// those are read where they lie, once for all the heads that share them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// Rows of contiguous floats.
struct FloatRows {
  const float* data;
  std::size_t stride;
  std::size_t count;

  /// At most so many, from a row that exists.
  [[nodiscard]] INLAY_FORCE_INLINE FloatRows part(std::size_t first, std::size_t most) const {
    return {data + first * stride, stride, std::min(most, count - first)};
  }
};

template <class V>
class OneQuery {
 public:
  /// Each row of scores is written up to a whole vector.
  [[gnu::flatten]] static void score_keys(const FloatRows& queries, const FloatRows& keys, std::size_t depth,
                                          float* scores, std::size_t pitch) {
    const std::size_t whole = depth - depth % V::lanes;
    for (std::size_t first = 0; first < keys.count; first += V::lanes) {
      std::array<const float*, V::lanes> key;
      for (std::size_t i = 0; i < V::lanes; ++i) {
        key[i] = keys.data + std::min(first + i, keys.count - 1) * keys.stride;
      }
      for (std::size_t row = 0; row < queries.count; ++row) {
        const float* query = queries.data + row * queries.stride;
        for (const float* from : key) {
          fetch_later_row(from, keys.stride, depth, {row, queries.count});
        }
        std::array<Float, V::lanes> sums;
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          sums[i] = V::splat(0);
        }
        for (std::size_t k = 0; k < whole; k += V::lanes) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < V::lanes; ++i) {
            sums[i] = V::fma(V::load(key[i] + k), V::load(query + k), sums[i]);
          }
        }
        if (const std::size_t rest = depth - whole; rest != 0) {
          INLAY_UNROLL
          for (std::size_t i = 0; i < V::lanes; ++i) {
            sums[i] = V::fma(V::load_part(key[i] + whole, rest), V::load_part(query + whole, rest), sums[i]);
          }
        }
        V::transpose(sums);
        INLAY_UNROLL
        for (std::size_t i = V::lanes - 1; i > 0; --i) {
          sums[i / 2] = sums[i / 2] + sums[i];
        }
        V::store(scores + row * pitch + first, sums[0]);
      }
    }
  }

  /// Adds to each row of the output the values, weighted by a row of `weights`.
  [[gnu::flatten]] static void mix_values(const FloatRows& weights, const FloatRows& values, std::size_t width,
                                          float* output, std::size_t output_stride) {
    // So many stay in L1 for all the rows.
    constexpr std::size_t band = 16;
    for (std::size_t first = 0; first < values.count; first += band) {
      const FloatRows part = values.part(first, band);
      for (std::size_t row = 0; row < weights.count; ++row) {
        add_band(weights.data + row * weights.stride + first, part, width, output + row * output_stride,
                 {row, weights.count});
      }
    }
  }

 private:
  using Float = typename V::Float;

  /// Each query fetches its share of the lines, so that memory is busy all the while that they compute.
  struct Share {
    std::size_t query;
    std::size_t queries;
  };

  static void fetch_later_row(const float* row, std::size_t stride, std::size_t width, Share share) {
    constexpr std::size_t rows_ahead = 16;
    for (std::size_t line = share.query; line * prefetched_line < width * sizeof(float); line += share.queries) {
      fetch_ahead_of(row, rows_ahead * stride * sizeof(float) + line * prefetched_line);
    }
  }

  static void add_band(const float* weights, const FloatRows& values, std::size_t width, float* output, Share share) {
    constexpr std::size_t vectors = 8;
    std::size_t column = 0;
    for (; column + vectors * V::lanes <= width; column += vectors * V::lanes) {
      add_columns<vectors>(weights, values, column, output, share);
    }
    for (; column + 2 * V::lanes <= width; column += 2 * V::lanes) {
      add_columns<2>(weights, values, column, output, share);
    }
    for (; column < width; column += V::lanes) {
      const std::size_t count = std::min(V::lanes, width - column);
      Float sum = V::load_part(output + column, count);
      for (std::size_t i = 0; i < values.count; ++i) {
        sum = V::fma(V::load_part(values.data + i * values.stride + column, count), V::splat(weights[i]), sum);
      }
      V::store_part(output + column, sum, count);
    }
  }

  template <std::size_t Vectors>
  static void add_columns(const float* weights, const FloatRows& values, std::size_t column, float* output,
                          Share share) {
    std::array<Float, Vectors> sums;
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[v] = V::load(output + column + v * V::lanes);
    }
    for (std::size_t i = 0; i < values.count; ++i) {
      fetch_later_row(values.data + i * values.stride + column, values.stride, Vectors * V::lanes, share);
      INLAY_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        sums[v] =
            V::fma(V::load(values.data + i * values.stride + column + v * V::lanes), V::splat(weights[i]), sums[v]);
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      V::store(output + column + v * V::lanes, sums[v]);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/pool.hpp
// Pooling of float pixels. Vectors run across channels.

#include <algorithm>

namespace inlay::detail {

/// What a pool keeps for one vector of channels.
template <class V, bool Largest>
struct Pooled {
  using Float = typename V::Float;
  Float value;

  void start(Float x) { value = x; }
  void add(Float x) { value = Largest ? V::max(value, x) : value + x; }
  [[nodiscard]] Float finish(float scale) const { return Largest ? value : value * V::splat(scale); }
};

/// A sum of float16 could overflow where the average does not.
template <class V>
  requires in_half<V>
struct Pooled<V, false> {
  using Float = typename V::Float;
  typename V::Total total;

  void start(Float x) {
    total = typename V::Total{};
    add(x);
  }
  void add(Float x) { V::add_to(total, x); }
  [[nodiscard]] Float finish(float scale) const { return V::scaled(total, scale); }
};

/// The maximum of at least one pixel, or their sum times `scale`.
template <class V, bool Largest, class Scalar = typename V::Scalar>
[[gnu::flatten]] void pool_pixels(const Scalar* const* pixels, std::size_t count, std::size_t channels, float scale,
                                  Scalar* output) {
  constexpr std::size_t vectors = 4;
  std::size_t first = 0;
  for (; first + vectors * V::lanes <= channels; first += vectors * V::lanes) {
    std::array<Pooled<V, Largest>, vectors> results;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      results[v].start(V::load(pixels[0] + first + v * V::lanes));
    }
    for (std::size_t i = 1; i < count; ++i) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        results[v].add(V::load(pixels[i] + first + v * V::lanes));
      }
    }
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      V::store(output + first + v * V::lanes, results[v].finish(scale));
    }
  }
  for (; first < channels; first += V::lanes) {
    // A last vector overlaps the one before it rather than be partial.
    first = channels >= V::lanes ? std::min(first, channels - V::lanes) : first;
    const std::size_t rest = channels - first;
    const auto load = [&](std::size_t i) {
      return rest < V::lanes ? V::load_part(pixels[i] + first, rest) : V::load(pixels[i] + first);
    };
    Pooled<V, Largest> pooled;
    pooled.start(load(0));
    for (std::size_t i = 1; i < count; ++i) {
      pooled.add(load(i));
    }
    const typename V::Float result = pooled.finish(scale);
    rest < V::lanes ? V::store_part(output + first, result, rest) : V::store(output + first, result);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/quantize.hpp
// Between floats and bytes. Both functions do whole blocks, and return how many elements that was.

namespace inlay::detail {

template <class I>
[[gnu::flatten]] std::size_t quantize_blocks(const float* input, std::size_t count, const IntegerOutput& output,
                                             bool to_even, std::uint8_t* stored) {
  using V = typename I::Vectors;
  const auto narrowing = narrowing_of(output);
  const auto scale = V::splat(output.quantization.scale);
  const auto map = [&](auto round) {
    for (std::size_t done = 0; done + integer_block <= count; done += integer_block) {
      typename I::Block block;
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_block; i += I::lanes) {
        const auto scaled = V::div(V::load(input + done + i), scale);
        block[i / I::lanes] = round(V::if_nan(scaled, V::splat(0), scaled));
      }
      I::store_bytes(stored + done, block, narrowing);
    }
  };
  if (to_even) {
    map([](auto scaled) { return round_saturating<I>(scaled); });
  } else {
    map([](auto scaled) {
      const auto bounded = VectorMath<V>::clamp(scaled, V::splat(-512), V::splat(512));
      const auto from_nearest = V::abs(bounded - I::to_float(I::round(bounded)));
      // Growing a tie a little moves it away from zero.
      return I::round(
          V::fma(bounded, V::if_less(from_nearest, V::splat(0.5F), V::splat(0), V::splat(0x1p-16F)), bounded));
    });
  }
  return count / integer_block * integer_block;
}

template <class I>
std::size_t dequantize_blocks(const std::uint8_t* stored, std::size_t count, DType type, float scale,
                              std::int32_t zero_point, float* output) {
  using V = typename I::Vectors;
  const std::uint8_t flip = flip_of(type);
  std::size_t done = 0;
  for (; done + integer_block <= count; done += integer_block) {
    const auto block = I::load_bytes(stored + done, flip);
    INLAY_UNROLL
    for (std::size_t i = 0; i < block.size(); ++i) {
      V::store(output + done + i * I::lanes,
               I::to_float(I::add(block[i], I::splat(flip - zero_point))) * V::splat(scale));
    }
  }
  return done;
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/reduce.hpp
// Sums and maxima of floats, along a row or down columns.

#include <algorithm>
#include <limits>
#include <utility>

namespace inlay::detail {

/// The most columns of one call.
inline constexpr std::size_t reduction_strip = 512;

/// Adds the elements, or takes the maximum of the elements times `sign`, where NaN wins.
template <class V, bool Adds>
class FloatReduction {
 public:
  static float along_row(const float* x, std::size_t count, float sign) {
    const Float signs = V::splat(sign);
    Float total = V::splat(identity);
    while (count >= 4 * V::lanes) {
      std::array<Float, 4> parts{V::splat(identity), V::splat(identity), V::splat(identity), V::splat(identity)};
      for (std::size_t i = 0; i < batch && count >= 4 * V::lanes; ++i, count -= 4 * V::lanes) {
        INLAY_UNROLL
        for (Float& part : parts) {
          part = merge(part, with_sign(V::load(std::exchange(x, x + V::lanes)), signs));
        }
      }
      total = merge(total, merge(merge(parts[0], parts[1]), merge(parts[2], parts[3])));
    }
    for (; count >= V::lanes; count -= V::lanes, x += V::lanes) {
      total = merge(total, with_sign(V::load(x), signs));
    }
    if constexpr (Adds) {
      return V::sum(count > 0 ? total + V::load_part(x, count) : total);
    } else {
      for (; count > 0; --count) {
        total = merge(total, V::splat(*x++) * signs);
      }
      std::array<float, V::lanes> lanes;
      V::store(lanes.data(), total);
      for (const float lane : lanes) {
        lanes[0] = lane > lanes[0] || std::isnan(lane) ? lane : lanes[0];
      }
      return lanes[0];
    }
  }

  /// Merges `rows` rows, `step` floats apart, into `totals`.
  static void down_columns(const float* x, std::ptrdiff_t step, std::size_t rows, float sign, float* totals,
                           std::size_t width) {
    INLAY_ASSERT(width <= reduction_strip);
    const auto merge_four = [signs = V::splat(sign)](Float total, Float a, Float b, Float c, Float d) {
      return merge(total, merge(merge(with_sign(a, signs), with_sign(b, signs)),
                                merge(with_sign(c, signs), with_sign(d, signs))));
    };
    const auto merge_one = [signs = V::splat(sign)](Float total, Float a) { return merge(total, with_sign(a, signs)); };
    std::array<float, reduction_strip> part;
    for (std::size_t row = 0; row < rows;) {
      map_rows<V>(part.data(), width, [] { return V::splat(identity); });
      for (const std::size_t end = std::min(row + batch, rows); row < end;) {
        const float* a = x + static_cast<std::ptrdiff_t>(row) * step;
        if (row + 4 <= end) {
          map_rows<V>(part.data(), width, merge_four, part.data(), a, a + step, a + 2 * step, a + 3 * step);
          row += 4;
        } else {
          map_rows<V>(part.data(), width, merge_one, part.data(), a);
          ++row;
        }
      }
      map_rows<V>(totals, width, [](Float a, Float b) { return merge(a, b); }, totals, part.data());
    }
  }

 private:
  using Float = typename V::Float;
  /// Steps that go into one partial result, which bounds the rounding error of a long sum.
  static constexpr std::size_t batch = 256;
  static constexpr float identity = Adds ? 0 : -std::numeric_limits<float>::infinity();

  /// V::max keeps a NaN in `a`; the comparison fails only for one in `b`.
  INLAY_FORCE_INLINE static Float merge(Float a, Float b) {
    if constexpr (Adds) {
      return a + b;
    } else {
      return V::if_less(V::splat(-1), V::abs(b), V::max(a, b), b);
    }
  }
  INLAY_FORCE_INLINE static Float with_sign(Float x, Float sign) { return Adds ? x : x * sign; }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/softmax.hpp
// Softmax of floats.

#include <algorithm>
#include <cmath>
#include <limits>

namespace inlay::detail {

/// [extent, inner] floats, with the softmax along the first axis. The layer's scale is positive.
struct SoftmaxSlab {
  Softmax layer;
  std::size_t extent;
  std::size_t inner;
};

template <class V>
class VectorSoftmax {
 public:
  /// In place or not.
  static void run(const SoftmaxSlab& p, std::size_t slabs, const float* input, float* output) {
    if (V::lanes > 1 && p.inner == 1 && p.extent < short_row && slabs >= V::lanes) {
      return run_short_rows(p, slabs, input, output);
    }
    const std::size_t size = p.extent * p.inner;
    for (std::size_t i = 0; i < slabs; ++i, input += size, output += size) {
      (p.inner == 1 ? run_row : run_columns)(p, input, output);
    }
  }

 private:
  using Float = typename V::Float;
  using Math = VectorMath<V>;
  static constexpr std::size_t short_row = 8;

  /// A few classes for each of many pixels or boxes. The rows are turned into columns, so that they fill the lanes.
  static void run_short_rows(SoftmaxSlab p, std::size_t rows, const float* input, float* output) {
    p.inner = 32;
    std::array<float, 32 * short_row> columns{};
    for (std::size_t first = 0; first < rows; first += p.inner) {
      const std::size_t count = std::min(p.inner, rows - first);
      for (std::size_t k = 0; k < p.extent; ++k) {
        for (std::size_t i = 0; i < count; ++i) {
          columns[k * p.inner + i] = input[(first + i) * p.extent + k];
        }
      }
      run_columns(p, columns.data(), columns.data());
      for (std::size_t k = 0; k < p.extent; ++k) {
        for (std::size_t i = 0; i < count; ++i) {
          output[(first + i) * p.extent + k] = columns[k * p.inner + i];
        }
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] static void run_row(const SoftmaxSlab& p, const float* input, float* output) {
    const std::size_t rest = p.extent % V::lanes;
    const std::size_t whole = p.extent - rest;
    const Float scale = V::splat(p.layer.scale);
    // The lanes past the end hold minus infinity, which adds nothing to the maximum or to the sum.
    Float last = V::splat(-std::numeric_limits<float>::infinity());
    if (rest != 0) {
      last = Math::first_lanes(rest, V::load_part(input + whole, rest), last);
    }

    Float largest = last;
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      largest = V::max(largest, V::load(input + i));
    }
    largest = V::splat(V::largest(largest));
    Float sums = V::splat(0);
    const bool log = p.layer.log;
    const auto exponentiate = [&](Float x) {
      const Float shifted = (x - largest) * scale;
      const Float power = Math::exp(shifted);
      sums = sums + power;
      return log ? shifted : power;
    };
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      V::store(output + i, exponentiate(V::load(input + i)));
    }
    last = rest != 0 ? exponentiate(last) : last;

    const float sum = V::sum(sums);
    const Float factor = V::splat(log ? 1 : 1 / sum);
    const Float term = V::splat(log ? -std::log(sum) : 0);
    for (std::size_t i = 0; i < whole; i += V::lanes) {
      V::store(output + i, V::fma(V::load(output + i), factor, term));
    }
    if (rest != 0) {
      V::store_part(output + whole, V::fma(last, factor, term), rest);
    }
  }

  /// Each lane is a softmax of its own.
  [[gnu::noinline, gnu::flatten]] static void run_columns(const SoftmaxSlab& p, const float* input, float* output) {
    const std::size_t end = p.extent * p.inner;
    for (std::size_t column = 0; column < p.inner; column += V::lanes) {
      const std::size_t count = std::min(V::lanes, p.inner - column);
      const auto load = [&](const float* from) { return count < V::lanes ? V::load_part(from, count) : V::load(from); };
      const auto store = [&](float* to, Float x) { count < V::lanes ? V::store_part(to, x, count) : V::store(to, x); };
      Float largest = load(input + column);
      for (std::size_t i = column; i < end; i += p.inner) {
        largest = V::max(largest, load(input + i));
      }
      Float sums = V::splat(0);
      for (std::size_t i = column; i < end; i += p.inner) {
        const Float shifted = (load(input + i) - largest) * V::splat(p.layer.scale);
        const Float power = Math::exp(shifted);
        sums = sums + power;
        store(output + i, p.layer.log ? shifted : power);
      }
      std::array<float, V::lanes> terms{};
      if (p.layer.log) {
        V::store(terms.data(), sums);
        std::transform(terms.begin(), terms.end(), terms.begin(), [](float sum) { return -std::log(sum); });
      }
      const Float factor = p.layer.log ? V::splat(1) : V::div(V::splat(1), sums);
      for (std::size_t i = column; i < end; i += p.inner) {
        store(output + i, V::fma(load(output + i), factor, V::load(terms.data())));
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/transpose.hpp
// Transposing matrices. Four-byte elements of any type pass through as floats, which leaves every bit pattern as it is.

#include <algorithm>
#include <array>
#include <cstddef>

namespace inlay::detail {

/// to[row * to_step + column] = from[column * from_step + row]
struct Transposition {
  std::size_t rows;
  std::size_t columns;
  std::size_t from_step;
  std::size_t to_step;

  [[nodiscard]] constexpr bool has_blocks(std::size_t lanes) const { return rows >= lanes && columns >= lanes; }
  [[nodiscard]] constexpr bool merges_planes(std::size_t lanes) const {
    return rows >= lanes && to_step == columns && columns >= 2 && columns <= 4;
  }
  [[nodiscard]] constexpr bool splits_pixels(std::size_t lanes) const {
    return columns >= lanes && from_step == rows && rows >= 2 && rows <= 4;
  }
  [[nodiscard]] constexpr bool suits_vectors(std::size_t lanes) const {
    return has_blocks(lanes) || merges_planes(lanes) || splits_pixels(lanes);
  }
};

using Transposer = void (*)(const Transposition&, std::byte* to, const std::byte* from);

/// Needs at least V::lanes rows and columns. A last block that would not fit overlaps the one before it.
template <class V>
void transpose_blocks(const Transposition& shape, float* to, const float* from) {
  // A band's source lines stay in L1 from one block of rows to the next.
  constexpr std::size_t band = 32;
  const auto [rows, columns, from_step, to_step] = shape;
  for (std::size_t first = 0; first < columns; first += band) {
    for (std::size_t r = 0; r < rows; r += V::lanes) {
      const std::size_t row = std::min(r, rows - V::lanes);
      for (std::size_t c = first; c < std::min(first + band, columns); c += V::lanes) {
        const std::size_t column = std::min(c, columns - V::lanes);
        std::array<typename V::Float, V::lanes> block;
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          block[i] = V::load(from + (column + i) * from_step + row);
        }
        V::transpose(block);
        INLAY_UNROLL
        for (std::size_t i = 0; i < V::lanes; ++i) {
          V::store(to + (row + i) * to_step + column, block[i]);
        }
      }
    }
  }
}

/// For a side of only `Ways` elements, such as colour channels, that are adjacent in the target (`Merges`) or the
/// source. The other side needs at least V::lanes. Compilers turn the fixed loops into shuffles, even at -O2.
template <class V, std::size_t Ways, bool Merges>
void transpose_narrow(const Transposition& shape, float* to, const float* from) {
  const std::size_t length = Merges ? shape.rows : shape.columns;
  const std::size_t step = Merges ? shape.from_step : shape.to_step;
  for (std::size_t next = 0; next < length; next += V::lanes) {
    const std::size_t first = std::min(next, length - V::lanes);
    std::array<std::array<float, V::lanes>, Ways> planes;
    INLAY_UNROLL
    for (std::size_t way = 0; way < (Merges ? Ways : 0); ++way) {
      V::store(planes[way].data(), V::load(from + way * step + first));
    }
    for (std::size_t i = 0; i < V::lanes; ++i) {
      INLAY_UNROLL
      for (std::size_t way = 0; way < Ways; ++way) {
        if constexpr (Merges) {
          to[(first + i) * Ways + way] = planes[way][i];
        } else {
          planes[way][i] = from[(first + i) * Ways + way];
        }
      }
    }
    INLAY_UNROLL
    for (std::size_t way = 0; way < (Merges ? 0 : Ways); ++way) {
      V::store(to + way * step + first, V::load(planes[way].data()));
    }
  }
}

/// For three columns of bytes, which become adjacent. Compilers vectorise the loop over whole blocks even at -O2.
template <class Isa>
[[gnu::noinline]] void merge_byte_planes(const Transposition& shape, std::byte* __restrict to,
                                         const std::byte* __restrict from) {
  const std::size_t count = shape.rows;
  const std::size_t whole = count / 32 * 32;
  const std::byte* second = from + shape.from_step;
  const std::byte* third = second + shape.from_step;
  for (std::size_t i = 0; i < whole; ++i) {
    to[3 * i] = from[i];
    to[3 * i + 1] = second[i];
    to[3 * i + 2] = third[i];
  }
  for (std::size_t i = 3 * whole; i < 3 * count; ++i) {
    to[i] = from[i % 3 * shape.from_step + i / 3];
  }
}

/// For a shape that suits_vectors() of the narrowest length.
template <class V>
void transpose_words(const Transposition& shape, std::byte* target, const std::byte* source) {
  auto* to = reinterpret_cast<float*>(target);
  const auto* from = reinterpret_cast<const float*>(source);
  if (shape.has_blocks(V::lanes)) {
    return transpose_blocks<V>(shape, to, from);
  }
  // Long vectors name shorter ones, for the sides that they do not fit.
  if constexpr (requires { typename V::Narrower; }) {
    transpose_words<typename V::Narrower>(shape, target, source);
  } else if constexpr (V::lanes > 1) {
    INLAY_ASSERT(shape.suits_vectors(V::lanes));
    const bool merges = shape.merges_planes(V::lanes);
    switch (merges ? shape.columns : shape.rows) {
      case 2: return (merges ? transpose_narrow<V, 2, true> : transpose_narrow<V, 2, false>)(shape, to, from);
      case 3: return (merges ? transpose_narrow<V, 3, true> : transpose_narrow<V, 3, false>)(shape, to, from);
      default: return (merges ? transpose_narrow<V, 4, true> : transpose_narrow<V, 4, false>)(shape, to, from);
    }
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/rows/unary.hpp
// Unary functions on runs of floats.

namespace inlay::detail {

/// Whole vectors, in place or not. The standard library takes the rare angles that are too large.
template <class V>
void sine_vectors(bool cosine, const float* input, float* output, std::size_t count) {
  using Math = VectorMath<V>;
  for (std::size_t i = 0; i < count; i += V::lanes) {
    const auto x = V::load(input + i);
    const auto is_large = V::if_less(V::abs(x), V::splat(Math::largest_angle), V::splat(0), V::splat(1));
    V::store(output + i, Math::sine(x, cosine));
    if (V::sum(is_large) != 0) [[unlikely]] {
      std::array<float, V::lanes> angles;
      V::store(angles.data(), x);
      for (std::size_t lane = 0; lane < V::lanes; ++lane) {
        if (!(std::fabs(angles[lane]) < Math::largest_angle)) {
          output[i + lane] = cosine ? std::cos(angles[lane]) : std::sin(angles[lane]);
        }
      }
    }
  }
}

/// Does whole vectors only. Returns false, with nothing done, for a function that has no vector version.
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline, gnu::flatten]] bool unary_vectors(const Unary& f, const Scalar* input, Scalar* output,
                                                   std::size_t count) {
  using Float = typename V::Float;
  using Math = VectorMath<V>;
  const Float alpha = V::splat(f.alpha);
  const Float beta = V::splat(f.beta);
  const Float zero = V::splat(0);
  const Float one = V::splat(1);
  const auto map = [&](auto function) {
    for (std::size_t i = 0; i < count; i += V::lanes) {
      V::store(output + i, function(V::load(input + i)));
    }
    return true;
  };
  switch (f.op) {
    case UnaryOp::Clamp: return map([=](Float x) { return Math::clamp(x, alpha, beta); });
    case UnaryOp::Affine: return map([=](Float x) { return V::fma(alpha, x, beta); });
    case UnaryOp::LeakyRelu: return map([=](Float x) { return Math::if_negative(x, alpha * x, x); });
    case UnaryOp::HardSigmoid: return map([=](Float x) { return Math::clamp(V::fma(alpha, x, beta), zero, one); });
    case UnaryOp::HardSwish:
      return map([=](Float x) { return x * Math::clamp(V::fma(x, V::splat(1.0F / 6), V::splat(0.5F)), zero, one); });
    case UnaryOp::Neg: return map([](Float x) { return x * V::splat(-1); });
    default: break;
  }
  // Float16 would lose too much in these.
  if constexpr (!in_half<V>) {
    switch (f.op) {
      case UnaryOp::Elu:
        return map([=](Float x) { return beta * Math::if_negative(x, alpha * (Math::exp(x) - one), x); });
      case UnaryOp::Sigmoid: return map([](Float x) { return Math::sigmoid(x); });
      case UnaryOp::Silu: return map([=](Float x) { return V::div(x, one + Math::exp(zero - x)); });
      case UnaryOp::Tanh: return map([](Float x) { return Math::tanh(x); });
      case UnaryOp::Gelu: return map([](Float x) { return Math::gelu(x); });
      case UnaryOp::GeluTanh: return map([](Float x) { return Math::gelu_tanh(x); });
      case UnaryOp::Mish: return map([](Float x) { return Math::mish(x); });
      case UnaryOp::Abs: return map([](Float x) { return V::abs(x); });
      case UnaryOp::Square: return map([](Float x) { return x * x; });
      case UnaryOp::Reciprocal: return map([=](Float x) { return V::div(one, x); });
      case UnaryOp::Sqrt: return map([](Float x) { return V::sqrt(x); });
      case UnaryOp::Rsqrt: return map([=](Float x) { return V::div(one, V::sqrt(x)); });
      case UnaryOp::Exp: return map([](Float x) { return Math::exp(x); });
      case UnaryOp::Erf: return map([](Float x) { return Math::erf(x); });
      case UnaryOp::Log: return map([](Float x) { return Math::log(x); });
      case UnaryOp::Atan: return map([](Float x) { return Math::atan(x); });
      case UnaryOp::Sin:
      case UnaryOp::Cos: sine_vectors<V>(f.op == UnaryOp::Cos, input, output, count); return true;
      default: break;
    }
  }
  return false;
}

/// In place or not. Returns false, with nothing done, for a function that has no vector version.
template <class V, class Scalar = typename V::Scalar>
[[gnu::noinline]] bool unary_floats(const Unary& f, const Scalar* input, Scalar* output, std::size_t count) {
  const std::size_t whole = count - count % V::lanes;
  if (!unary_vectors<V>(f, input, output, whole)) {
    return false;
  }
  if (whole < count) {
    std::array<Scalar, V::lanes> rest;
    V::store(rest.data(), V::load_part(input + whole, count - whole));
    unary_vectors<V>(f, rest.data(), rest.data(), V::lanes);
    V::store_part(output + whole, V::load(rest.data()), count - whole);
  }
  return true;
}

}  // namespace inlay::detail

// ---- inlay/micro/winograd/float_winograd.hpp
// Winograd's transforms for 3 x 3 windows. F(m, 3) makes an m x m tile of output from (m + 2)^2 products per pair of
// channels, where the direct method needs 9 m^2.
//
// F(2, 3) interpolates at 0, 1, -1 and infinity. F(4, 3) does at 0, +-a, +-b and infinity with a = 1 / sqrt(2) and
// b = sqrt(2), which rounds less than the usual 1 and 2 for the same work.

#include <array>
#include <cstddef>
#include <cstring>

namespace inlay::detail {

inline constexpr std::size_t max_winograd_points = 36;
inline constexpr float winograd_a = 0.707106781F;
inline constexpr float winograd_b = 1.414213562F;

/// From [outputs, 3, 3, channels]: for each of the (tile + 2)^2 points, a matrix as pack_gemm() lays it out, with a
/// bias of 0. A vector must have a multiple of four lanes.
[[gnu::noinline]] inline void pack_winograd(const GemmTile& gemm, std::size_t tile, std::size_t outputs,
                                            std::size_t channels, const float* weights, float* packed) {
  using Four = VectorBlock<float, 4>;
  // The row for a point p is (1, p, p^2), divided by the product of p's distances from the other finite points.
  constexpr float a = winograd_a;
  constexpr float b = winograd_b;
  static constexpr std::array<std::array<float, 3>, 10> rows{{{1, 0, 0},
                                                              {0.5F, 0.5F, 0.5F},
                                                              {0.5F, -0.5F, 0.5F},
                                                              {0, 0, 1},
                                                              {1, 0, 0},
                                                              {-2.0F / 3, -2 * a / 3, -1.0F / 3},
                                                              {-2.0F / 3, 2 * a / 3, -1.0F / 3},
                                                              {1.0F / 6, b / 6, 1.0F / 3},
                                                              {1.0F / 6, -b / 6, 1.0F / 3},
                                                              {0, 0, 1}}};
  const std::array<float, 3>* g = &rows[tile == 2 ? 0 : 4];
  const std::size_t side = tile + 2;
  const std::size_t matrix_size = packed_gemm_size(gemm, outputs, channels);
  for (std::size_t first = 0; first < outputs; first += gemm.nr()) {
    const std::size_t width = round_up(std::min(gemm.nr(), outputs - first), gemm.lanes);
    for (std::size_t k = 0; k <= channels; ++k) {
      for (std::size_t column = first; column < first + width; column += 4, packed += 4) {
        std::array<Four, 9> taps{};
        for (std::size_t tap = 0; k != 0 && column < outputs && tap < 9; ++tap) {
          const auto at = [&](std::size_t i) {
            return weights[(std::min(column + i, outputs - 1) * 9 + tap) * channels + k - 1];
          };
          taps[tap] = Four{at(0), at(1), at(2), at(3)};
        }
        for (std::size_t y = 0; y < side; ++y) {
          const Four left = g[y][0] * taps[0] + g[y][1] * taps[3] + g[y][2] * taps[6];
          const Four middle = g[y][0] * taps[1] + g[y][1] * taps[4] + g[y][2] * taps[7];
          const Four right = g[y][0] * taps[2] + g[y][1] * taps[5] + g[y][2] * taps[8];
          for (std::size_t x = 0; x < side; ++x) {
            const Four point = g[x][0] * left + g[x][1] * middle + g[x][2] * right;
            std::memcpy(packed + (y * side + x) * matrix_size, &point, sizeof point);
          }
        }
      }
    }
  }
}

template <class Scalar>
struct WinogradInput {
  /// The (tile + 2)^2 input pixels, row by row.
  std::array<const Scalar*, max_winograd_points> pixels;
  std::size_t channels;
  /// Point i goes to points + i * point_stride.
  Scalar* points;
  std::size_t point_stride;
};

/// One tile of output. Pixels outside the picture point at memory that may be overwritten.
template <class Scalar>
struct WinogradOutput {
  const Scalar* products;
  std::size_t point_stride;
  std::size_t channels;
  const Scalar* bias;
  std::array<Scalar*, 16> pixels;
  /// All null if there is none. They may be the pixels, if the channels fill whole vectors.
  std::array<const Scalar*, 16> residuals;
  float low;
  float high;
};

/// There is at least a vector of channels. The last vector overlaps the one before it rather than be partial.
template <class V, std::size_t Tile>
class Winograd {
 public:
  using Scalar = typename V::Scalar;

  [[gnu::noinline, gnu::flatten]] static void transform_input(const WinogradInput<Scalar>& tile) {
    INLAY_ASSERT(tile.channels >= V::lanes);
    const std::size_t channels = tile.channels;
    Scalar* const points = tile.points;
    const std::size_t point_stride = tile.point_stride;
    for (std::size_t next = 0; next < channels; next += V::lanes) {
      const std::size_t channel = std::min(next, channels - V::lanes);
      std::array<Line, side> rows;
      for (std::size_t y = 0; y < side; ++y) {
        spread([&](std::size_t x) { return V::load(tile.pixels[y * side + x] + channel); },
               [&](std::size_t x, Float point) { rows[y][x] = point; });
      }
      for (std::size_t x = 0; x < side; ++x) {
        spread([&](std::size_t y) { return rows[y][x]; },
               [&](std::size_t y, Float point) { V::store(points + (y * side + x) * point_stride + channel, point); });
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] static void transform_output(const WinogradOutput<Scalar>& tile) {
    const std::size_t stride = tile.point_stride;
    for (std::size_t next = 0; next < tile.channels; next += V::lanes) {
      const std::size_t channel = std::min(next, tile.channels - V::lanes);
      std::array<std::array<Float, Tile>, side> columns;
      const Scalar* products = tile.products + channel;
      for (std::size_t x = 0; x < side; ++x, products += stride) {
        gather([&](std::size_t y) { return V::load(products + y * side * stride); }, columns[x]);
      }
      const Float bias = V::load(tile.bias + channel);
      for (std::size_t y = 0; y < Tile; ++y) {
        std::array<Float, Tile> row;
        gather([&](std::size_t x) { return columns[x][y]; }, row);
        INLAY_UNROLL
        for (std::size_t x = 0; x < Tile; ++x) {
          row[x] = row[x] + bias;
        }
        if (tile.residuals[0] != nullptr) {
          INLAY_UNROLL
          for (std::size_t x = 0; x < Tile; ++x) {
            row[x] = row[x] + V::load(tile.residuals[y * Tile + x] + channel);
          }
        }
        VectorMath<V>::clamp_all(row, tile.low, tile.high);
        INLAY_UNROLL
        for (std::size_t x = 0; x < Tile; ++x) {
          V::store(tile.pixels[y * Tile + x] + channel, row[x]);
        }
      }
    }
  }

 private:
  using Float = typename V::Float;
  static constexpr std::size_t side = Tile + 2;
  using Line = std::array<Float, side>;

  /// x * factor + y
  static Float scaled(Float x, float factor, Float y) { return V::fma(x, V::splat(factor), y); }

  template <class Get, class Put>
  static void spread(Get get, Put put) {
    const Float d1 = get(1);
    const Float d2 = get(2);
    const Float d3 = get(3);
    if constexpr (Tile == 2) {
      put(0, get(0) - d2);
      put(1, d1 + d2);
      put(2, d2 - d1);
      put(3, d3 - d1);
    } else {
      const Float d4 = get(4);
      const Float even_a = scaled(d2, -2, d4);
      const Float odd_a = scaled(d1, -2, d3);
      const Float even_b = scaled(d2, -0.5F, d4);
      const Float odd_b = scaled(d1, -0.5F, d3);
      put(0, scaled(d2, -2.5F, get(0) + d4));
      put(1, scaled(odd_a, winograd_a, even_a));
      put(2, scaled(odd_a, -winograd_a, even_a));
      put(3, scaled(odd_b, winograd_b, even_b));
      put(4, scaled(odd_b, -winograd_b, even_b));
      put(5, scaled(d3, -2.5F, d1 + get(5)));
    }
  }

  template <class Get>
  static void gather(Get get, std::array<Float, Tile>& results) {
    const Float sum_a = get(1) + get(2);
    const Float difference_a = get(1) - get(2);
    if constexpr (Tile == 2) {
      results[0] = get(0) + sum_a;
      results[1] = difference_a + get(3);
    } else {
      const Float sum_b = get(3) + get(4);
      const Float difference_b = get(3) - get(4);
      results[0] = get(0) + sum_a + sum_b;
      results[1] = scaled(difference_a, winograd_a, difference_b * V::splat(winograd_b));
      results[2] = scaled(sum_a, 0.5F, sum_b + sum_b);
      results[3] = scaled(difference_a, winograd_a / 2, scaled(difference_b, winograd_b * 2, get(5)));
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/table.hpp
// The micro-kernels that drivers call, in two forms with the same members: DirectCalls, for one level that is known
// when compiling, and the table MicroKernels. Integer products, blocks and float16 have tables of their own.

namespace inlay::detail {

// ENTRY(member, function), where V and I are the float and the integer vectors of the level Isa.
#define INLAY_MICRO_KERNELS(ENTRY)                                   \
  /* Products and windows of floats. */                              \
  ENTRY(gemm, Gemm<V>::multiply)                                     \
  ENTRY(short_gemm, ShortGemm<V>::multiply)                          \
  ENTRY(narrow_gemm, detail::narrow_gemm<V>)                         \
  ENTRY(depthwise, Depthwise<V>::run)                                \
  ENTRY(depthwise_3x3, Depthwise3x3<V>::run)                         \
  ENTRY(winograd2_input, Winograd<V, 2>::transform_input)            \
  ENTRY(winograd4_input, Winograd<V, 4>::transform_input)            \
  ENTRY(winograd2_output, Winograd<V, 2>::transform_output)          \
  ENTRY(winograd4_output, Winograd<V, 4>::transform_output)          \
  ENTRY(max_pool, pool_pixels<V, true>)                              \
  ENTRY(sum_pool, pool_pixels<V, false>)                             \
  /* Rows of floats. */                                              \
  ENTRY(unary, unary_floats<V>)                                      \
  ENTRY(binary, binary_plane_widened<V>)                             \
  ENTRY(add_rows, detail::add_rows<V>)                               \
  ENTRY(multiply_rows, detail::multiply_rows<V>)                     \
  ENTRY(add_product_of_rows, detail::add_product_of_rows<V>)         \
  ENTRY(mix_rows, detail::mix_rows<V>)                               \
  ENTRY(divide_row, detail::divide_row<V>)                           \
  ENTRY(sum_row, FloatReduction<V, true>::along_row)                 \
  ENTRY(max_row, FloatReduction<V, false>::along_row)                \
  ENTRY(sum_columns, FloatReduction<V, true>::down_columns)          \
  ENTRY(max_columns, FloatReduction<V, false>::down_columns)         \
  ENTRY(softmax, VectorSoftmax<V>::run)                              \
  ENTRY(exponentiate_scores, AttentionRows<V>::exponentiate_scores)  \
  ENTRY(divide_by_sums, AttentionRows<V>::divide_by_sums)            \
  ENTRY(score_keys, OneQuery<V>::score_keys)                         \
  ENTRY(mix_values, OneQuery<V>::mix_values)                         \
  ENTRY(layer_norm, layer_norm_row<V>)                               \
  ENTRY(divide_by_response, detail::divide_by_response<V>)           \
  ENTRY(blend, blend_floats<V>)                                      \
  /* Any type. */                                                    \
  ENTRY(transpose_words, detail::transpose_words<V>)                 \
  ENTRY(merge_byte_planes, detail::merge_byte_planes<Isa>)           \
  ENTRY(convert, Conversions<Isa>::convert)                          \
  /* Rows of integers. */                                            \
  ENTRY(quantize, quantize_blocks<I>)                                \
  ENTRY(dequantize, dequantize_blocks<I>)                            \
  ENTRY(range_of_floats, detail::range_of_floats<V>)                 \
  ENTRY(scale_sums, detail::scale_sums<I>)                           \
  ENTRY(binary_in_float, integer_binary_plane<I, true>)              \
  ENTRY(binary_in_fixed_point, integer_binary_plane<I, false>)       \
  ENTRY(map_bytes, detail::map_bytes<I>)                             \
  ENTRY(add_byte_pixels, BytePixels<Isa>::add)                       \
  ENTRY(max_byte_pixels, BytePixels<Isa>::largest)                   \
  ENTRY(store_short_averages, BytePixels<Isa>::store_short_averages) \
  ENTRY(resize_line, IntegerBilinear<I>::resize_line)                \
  ENTRY(gate_dot, IntegerGates<Isa>::dot)                            \
  ENTRY(gate_sigmoid, IntegerGates<Isa>::apply_sigmoid)              \
  ENTRY(gate_tanh, IntegerGates<Isa>::apply_tanh)

/// A member is compiled only if it is used, and a call through it is direct. So a program holds only the micro-kernels
/// of its layers.
template <class Isa>
struct DirectCalls {
  using Scalar = float;
  using V = typename Isa::Vectors;
  using I = typename Isa::Integers;
  static constexpr const Target& target = Isa::target;

// With `auto`, a member would be compiled with its class.
#define INLAY_ENTRY(member, ...) static constexpr decltype(&__VA_ARGS__) member = &__VA_ARGS__;
  INLAY_MICRO_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY
};

/// With it, one copy of each driver serves every level.
struct MicroKernels {
  using Scalar = float;
  const Target& target;

  /// Only for the types of the members. Given those of DirectCalls, g++ would instantiate their functions.
  using Isa = PortableIsa;
  using V = Isa::Vectors;
  using I = Isa::Integers;

#define INLAY_ENTRY(member, ...) decltype(&__VA_ARGS__) member;
  INLAY_MICRO_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY

  template <class Level>
  static constexpr MicroKernels of() {
#define INLAY_ENTRY(member, ...) DirectCalls<Level>::member,
    return {Level::target, INLAY_MICRO_KERNELS(INLAY_ENTRY)};
#undef INLAY_ENTRY
  }
};

#undef INLAY_MICRO_KERNELS

}  // namespace inlay::detail

// ---- inlay/kernels/dispatch.hpp
// How a driver reaches the micro-kernels of the level that its network chose.

namespace inlay::detail {

/// A backend of the user's own that names no levels gets the portable one.
template <class Backend>
struct BackendLevels {
  using Type = LevelList<PortableIsa>;
};

template <class Backend>
  requires requires { typename Backend::Levels; }
struct BackendLevels<Backend> {
  using Type = typename Backend::Levels;
};

template <class Backend>
using LevelsOf = typename BackendLevels<Backend>::Type;

template <class First, class... Rest>
INLAY_FORCE_INLINE const DirectCalls<First>& micro_kernels(LevelList<First, Rest...> /*levels*/, LevelIndex /*level*/) {
  static constexpr DirectCalls<First> calls;
  return calls;
}

inline const MicroKernels& micro_kernels(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].micro;
}

template <class Backend>
struct Dispatch {
  using Scalar = float;

  INLAY_FORCE_INLINE static const auto& kernels(LevelIndex level) { return micro_kernels(LevelsOf<Backend>{}, level); }
};

template <class Backend>
INLAY_FORCE_INLINE const auto& micro_kernels(const Operands& io) {
  return Dispatch<Backend>::kernels(io.chosen.level);
}

template <class Backend>
using MicroKernelsOf = std::remove_cvref_t<decltype(Dispatch<Backend>::kernels(0))>;

/// What the backend's float kernels compute in.
template <class Backend>
using ScalarOf = typename Dispatch<Backend>::Scalar;

}  // namespace inlay::detail

// ---- inlay/codegen/static_model.hpp
// What a generated header builds on: tensors with their extents in their types, typed steps, and the model around them.

#include <array>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

namespace inlay {

/// Contiguous row-major elements that someone else owns.
template <Element T, std::size_t... Extents>
class StaticTensor {
 public:
  using value_type = std::remove_const_t<T>;
  static constexpr std::array<std::size_t, sizeof...(Extents)> shape{Extents...};

  constexpr explicit StaticTensor(T* data, Quantization quantization = {}) : data_(data), quantization_(quantization) {}

  template <class Other, std::size_t... Others>
  constexpr StaticTensor(const StaticTensor<Other, Others...>& other)
      : data_(static_cast<T*>(static_cast<Untyped*>(other.data()))), quantization_(other.quantization()) {
    check<Other, (Others * ... * 1)>();
    static_assert(std::is_same_v<std::index_sequence<Extents...>, std::index_sequence<Others...>>,
                  "wrong shape: the two tensors have different extents");
  }

  [[nodiscard]] static constexpr std::size_t size() { return (Extents * ... * 1); }
  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size(); }
  [[nodiscard]] constexpr Quantization quantization() const { return quantization_; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }

  /// Each copies exactly size() elements of exactly this type.
  template <class Other, std::size_t Count>
  void assign(const std::array<Other, Count>& from) const {
    copy<Count>(from.data());
  }
  template <class Other, std::size_t Count>
  void assign(const Other (&from)[Count]) const {
    copy<Count>(from);
  }
  template <class Other, std::size_t... Others>
  void assign(const StaticTensor<Other, Others...>& from) const {
    copy<size()>(StaticTensor<const T, Extents...>(from).data());
  }

 private:
  using Untyped = std::conditional_t<std::is_const_v<T>, const void, void>;

  template <class Other, std::size_t Count>
  static constexpr void check() {
    static_assert(std::is_same_v<value_type, std::remove_const_t<Other>>,
                  "wrong type: the data's elements are not of the tensor's type");
    static_assert(Count == size(), "wrong shape: the data does not have as many elements as the tensor");
  }

  template <std::size_t Count, class Other>
  void copy(const Other* from) const {
    static_assert(!std::is_const_v<T>, "an output is read-only");
    check<Other, Count>();
    if constexpr (Count != 0) {
      std::memmove(const_cast<value_type*>(data_), from, Count * sizeof(T));
    }
  }

  T* data_;
  Quantization quantization_;
};

namespace detail {

/// Where a tensor is: in the arena, in constant data, or nowhere.
struct Place {
  static constexpr std::size_t outside = ~std::size_t{0};

  const void* constant = nullptr;
  std::size_t offset = outside;

  [[nodiscard]] INLAY_FORCE_INLINE const void* in(const std::byte* arena) const {
    return offset != outside ? arena + offset : constant;
  }
};

constexpr Place at(std::size_t offset) { return {nullptr, offset}; }

/// A value of whichever enum it initialises, some of which have no public name.
struct Choice {
  int value;

  template <class Enum>
    requires std::is_enum_v<Enum>
  constexpr operator Enum() const {
    return static_cast<Enum>(value);
  }
};

template <class L, class Backend, std::size_t InputCount, std::size_t OutputCount>
struct StaticStep {
  using Typed = Kernel<L, Backend>;

  typename Typed::Params params{};
  std::array<Place, InputCount> inputs{};
  std::array<std::size_t, OutputCount> outputs{};
  const void* packed = nullptr;
  const void* table = nullptr;
  std::size_t scratch = 0;
  std::size_t worker_scratch = 0;
};

template <const auto& Step, std::size_t... In, std::size_t... Out>
INLAY_FORCE_INLINE auto call_kernel(std::byte* arena, std::index_sequence<In...> /*inputs*/,
                                    std::index_sequence<Out...> /*outputs*/) {
  const std::array<const void*, sizeof...(In)> inputs{Step.inputs[In].in(arena)...};
  const std::array<void*, sizeof...(Out)> outputs{(arena + Step.outputs[Out])...};
  return std::remove_cvref_t<decltype(Step)>::Typed::run(
      Step.params, Operands{inputs.data(), outputs.data(), Step.packed, Step.table, arena + Step.scratch,
                            arena + Step.worker_scratch});
}

/// One function a step: the compiler then drops the paths that its parameters rule out, and the steps share their
/// stack.
template <const auto& Step>
[[gnu::noinline]] auto run_step(std::byte* arena) {
  refuse_to_link_with_other_flags();
  return call_kernel<Step>(arena, std::make_index_sequence<Step.inputs.size()>{},
                           std::make_index_sequence<Step.outputs.size()>{});
}

/// Raise it in any release that changes a kernel's Params, table or packed data, so that older headers fail to compile.
inline constexpr std::uint32_t generated_format_version = 7;

/// A hash of all that the kernels must agree on with the generator.
constexpr std::uint32_t tile_signature(const Target& target) {
  std::uint32_t hash = generated_format_version;
  const auto add = [&](auto... numbers) { ((hash = hash * 31 + static_cast<std::uint32_t>(numbers)), ...); };
  add(target.floats.lanes, target.floats.mr, target.floats.nr_vectors, target.narrowest_lanes, target.has_vectors,
      target.has_winograd);
  for (const DotTile tile : {target.dot_tile(DotKind::Words), target.dot_tile(DotKind::Bytes)}) {
    add(tile.mr, tile.nr, tile.kr, tile.row_step, tile.depthwise_rows, tile.slides, tile.unsigned_input, tile.saturates,
        tile.adds_in_words, tile.halves);
  }
  for (const std::uint8_t version : packed_format_versions) {
    add(version);
  }
  return hash;
}

template <class Isa, class... Others>
constexpr bool has_tile_signature(LevelList<Isa, Others...> /*levels*/, std::uint32_t signature) {
  if constexpr (requires { Isa::target; }) {
    return tile_signature(Isa::target) == signature;
  }
  return false;
}

/// False too where the compiler's flags leave the backend out. Headers of format 3 give a second argument.
template <class Backend, bool = false>
constexpr bool has_tile_signature(std::uint32_t signature) {
  return has_tile_signature(LevelsOf<Backend>{}, signature);
}

template <class Backend>
constexpr bool has_half_signature(std::uint32_t signature) {
  return tile_signature(MicroKernelsOf<Backend>::target) == signature;
}

struct StaticBinding {
  std::string_view name;
  Place place;
  std::size_t bytes;
  Quantization quantization;
};

/// For the C entry points.
inline const void* find_binding(std::span<const StaticBinding> bindings, const void* arena, std::size_t index,
                                std::size_t* bytes) {
  if (bytes != nullptr) {
    *bytes = index < bindings.size() ? bindings[index].bytes : 0;
  }
  return index < bindings.size() ? bindings[index].place.in(static_cast<const std::byte*>(arena)) : nullptr;
}

template <class... Tensors>
struct TensorList {};

template <std::size_t Index, class First, class... Rest>
auto tensor_at(TensorList<First, Rest...> /*list*/) {
  if constexpr (Index == 0 || sizeof...(Rest) == 0) {
    return std::type_identity<First>{};
  } else {
    return tensor_at<Index - 1>(TensorList<Rest...>{});
  }
}

/// An index or a name, as a template argument.
template <std::size_t Size = 0>
struct BindingKey {
  std::size_t index = 0;
  std::array<char, Size> name{};

  template <std::integral Index>
  constexpr BindingKey(Index number) : index(static_cast<std::size_t>(number)) {}
  constexpr BindingKey(const char (&text)[Size + (Size == 0 ? 1 : 0)]) { std::copy_n(text, Size, name.begin()); }

  /// The size of `bindings` if there is none such.
  [[nodiscard]] constexpr std::size_t find(std::span<const StaticBinding> bindings) const {
    std::size_t i = 0;
    while (i < bindings.size() && (Size == 0 ? i != index : bindings[i].name != name.data())) {
      ++i;
    }
    return i;
  }
};

template <std::size_t Size>
BindingKey(const char (&)[Size]) -> BindingKey<Size>;

}  // namespace detail

/// A generated model. It is one pointer: all that changes is in the arena, which the caller owns.
template <class Plan>
class StaticModel {
 public:
  /// Inputs, outputs, state and scratch included.
  static constexpr std::size_t arena_bytes = Plan::arena_bytes;
  static constexpr std::size_t weight_bytes = Plan::weight_bytes;
  static constexpr std::size_t input_count = Plan::inputs.size();
  static constexpr std::size_t output_count = Plan::outputs.size();

  struct alignas(Plan::alignment) Arena {
    std::array<std::byte, arena_bytes> bytes;
  };

  explicit StaticModel(Arena& arena) : arena_(arena.bytes.data()) { reset(); }

  /// `input<0>()` or `input<"image">()`. A run may overwrite it, and writing to it may overwrite the outputs.
  template <detail::BindingKey Key = 0>
  [[nodiscard]] auto input() const {
    constexpr std::size_t index = Key.find(Plan::inputs);
    static_assert(index < input_count, "the model has no such input");
    return tensor<typename Plan::Inputs, Plan::inputs, index>();
  }

  template <detail::BindingKey Key = 0>
  [[nodiscard]] auto output() const {
    constexpr std::size_t index = Key.find(Plan::outputs);
    static_assert(index < output_count, "the model has no such output");
    return tensor<typename Plan::Outputs, Plan::outputs, index>();
  }

  /// A Fault is an error that only the data reveals, such as an index out of range. It leaves the state as it was.
  [[nodiscard]] Fault run() const { return Plan::run(arena_); }

  /// Gives the state of a streaming model its first value.
  void reset() const { Plan::reset(arena_); }

 private:
  template <class List, const auto& Bindings, std::size_t Index>
  [[nodiscard]] auto tensor() const {
    using Tensor = typename decltype(detail::tensor_at<Index>(List{}))::type;
    constexpr detail::StaticBinding binding = Bindings[std::min(Index, Bindings.size() - 1)];
    void* data = const_cast<void*>(binding.place.in(arena_));
    return Tensor(static_cast<typename Tensor::value_type*>(data), binding.quantization);
  }

  std::byte* arena_;
};

}  // namespace inlay

template <class T, std::size_t... Extents>
inline constexpr bool std::ranges::enable_borrowed_range<inlay::StaticTensor<T, Extents...>> = true;

// ---- inlay/kernels/common/geometry.hpp
// A sliding window on static shapes, always as three spatial axes, and the tables of input pointers made from it.

#include <algorithm>
#include <array>
#include <cstring>

namespace inlay::detail {

struct Geometry {
  std::size_t batch = 1;
  std::size_t channels = 1;
  WindowAxis depth{};
  WindowAxis height{};
  WindowAxis width{};
  /// As in RowBand.
  std::size_t ring_rows = 0;

  /// `axis(i)` gives spatial axis i of a channels-last input.
  template <class Axis>
  static constexpr Geometry of(const Shape& input, Axis axis) {
    Geometry geometry{input.count(0, 1), input.count(input.rank() - 1)};
    const std::array<WindowAxis*, 3> last_first{&geometry.width, &geometry.height, &geometry.depth};
    for (std::size_t i = 0; i + 2 < input.rank(); ++i) {
      *last_first[input.rank() - 3 - i] = axis(i);
    }
    return geometry;
  }

  [[gnu::cold, gnu::noinline]] static constexpr Geometry sliding(const Window& window, const Shape& input,
                                                                 const Dims& kernel,
                                                                 Overhang overhang = Overhang::Drop) {
    return of(input, [&](std::size_t i) { return slide_window(window, i, input[i + 1], kernel[i], overhang); });
  }

  /// A line is one row of output pixels. A kernel row is the taps that differ in width only.
  [[nodiscard]] constexpr std::size_t lines() const {
    return batch * static_cast<std::size_t>(depth.output * height.output);
  }
  [[nodiscard]] constexpr std::size_t line_pixels() const { return static_cast<std::size_t>(width.output); }
  [[nodiscard]] constexpr std::size_t pixels() const { return lines() * line_pixels(); }
  [[nodiscard]] constexpr std::size_t kernel_rows() const {
    return static_cast<std::size_t>(depth.kernel * height.kernel);
  }
  [[nodiscard]] constexpr std::size_t kernel_width() const { return static_cast<std::size_t>(width.kernel); }
  [[nodiscard]] constexpr std::size_t taps() const { return kernel_rows() * kernel_width(); }

  /// About how many input pixels each output pixel is the first to read.
  [[nodiscard]] constexpr std::size_t fresh_pixels() const {
    return static_cast<std::size_t>(std::min(width.stride, width.kernel) * std::min(height.stride, height.kernel));
  }

  /// Whether each output pixel reads exactly the input pixel in its own place.
  [[nodiscard]] constexpr bool is_pointwise() const {
    return depth.is_pointwise() && height.is_pointwise() && width.is_pointwise();
  }

  /// Empty for a window with three spatial axes, and for one with no rows to cut between.
  [[nodiscard]] constexpr RowWindow row_window() const {
    const bool flat = depth.input == 1 && depth.output == 1 && depth.kernel == 1 && depth.pad_begin == 0;
    return flat && height.input > 1 ? RowWindow{batch, height, line_pixels()} : RowWindow{};
  }

  constexpr void narrow_to(const RowBand& band) {
    batch = 1;
    height.output = band.rows;
    height.pad_begin = -band.top;
    ring_rows = band.ring_rows;
  }

  /// Where a line's windows begin, padding included.
  struct Origin {
    std::int64_t image;
    std::int64_t z;
    std::int64_t y;
  };

  [[nodiscard]] constexpr Origin origin(std::size_t line) const {
    const auto plane = static_cast<std::int64_t>(line) / height.output;
    return {plane / depth.output, plane % depth.output * depth.stride - depth.pad_begin,
            static_cast<std::int64_t>(line) % height.output * height.stride - height.pad_begin};
  }

  /// Where a row of the input begins, in elements.
  [[nodiscard]] constexpr std::size_t row_offset(std::int64_t image, std::int64_t z, std::int64_t y) const {
    const auto row = static_cast<std::size_t>((image * depth.input + z) * height.input + y);
    return (ring_rows != 0 ? row % ring_rows : row) * static_cast<std::size_t>(width.input) * channels;
  }

  /// Calls `visit` for each kernel row of a line, in order, with the input row that it reads, or null for padding.
  template <class T, class Visitor>
  void for_each_input_row(const T* input, std::size_t line, Visitor visit) const {
    const Origin start = origin(line);
    for (std::int64_t kz = 0, z = start.z; kz < depth.kernel; ++kz, z += depth.dilation) {
      for (std::int64_t ky = 0, y = start.y; ky < height.kernel; ++ky, y += height.dilation) {
        const bool inside = z >= 0 && z < depth.input && y >= 0 && y < height.input;
        visit(inside ? input + row_offset(start.image, z, y) : nullptr);
      }
    }
  }

  /// Points at `count` pixels of an input row, from column `x` on and `step` apart; at `padding` outside the row.
  template <class T>
  void point_along(const T* row, std::int64_t x, std::int64_t step, std::size_t count, const T* padding,
                   const T** pointers) const {
    const auto end = static_cast<std::uint64_t>(row != nullptr ? width.input : 0);
    const std::size_t pitch = channels;
    for (std::size_t i = 0; i < count; ++i, x += step) {
      pointers[i] = static_cast<std::uint64_t>(x) < end ? row + static_cast<std::size_t>(x) * pitch : padding;
    }
  }
};

/// The GEMM's row pointers for a block of a convolution's output pixels: one segment per tap or, where pixels have few
/// channels, one per kernel row. Such a row is contiguous in the input, and is copied only where it crosses the border.
struct Indirection {
  /// A PackedLayout's description holds a copy, so there is no padding between the members.
  std::uint32_t whole_rows = 0;
  std::uint32_t segments = 0;
  /// In elements.
  std::uint32_t segment_depth = 0;

  static constexpr Indirection of(bool whole_rows, std::size_t segments, std::size_t depth) {
    return {whole_rows ? 1U : 0U, static_cast<std::uint32_t>(segments), static_cast<std::uint32_t>(depth)};
  }

  static constexpr Indirection of(const Geometry& g, std::size_t groups, bool whole_rows) {
    return whole_rows ? of(true, g.kernel_rows(), g.kernel_width() * g.channels)
                      : of(false, g.taps(), g.channels / groups);
  }

  /// Elements of padding that fill() needs to point at.
  [[nodiscard]] constexpr std::size_t padding_size(const Geometry& g) const {
    return std::max<std::size_t>(segment_depth, g.channels);
  }

  [[nodiscard]] constexpr std::size_t scratch_bytes(std::size_t pixels, std::size_t element_size) const {
    // Sized for 64-bit pointers on every target, so that a plan does not depend on its host.
    return segments * pixels * (8 + (whole_rows ? segment_depth * element_size : 0));
  }

  /// Segment s of pixel p goes to table[s * count + p]. Copies of border rows follow the table.
  template <class T>
  [[gnu::noinline, gnu::flatten]] void fill(const Geometry& g, const T* input, const T* padding, std::size_t first,
                                            std::size_t count, const T** table) const {
    T* copies = reinterpret_cast<T*>(table + segments * count);
    const WindowAxis& w = g.width;
    for (std::size_t done = 0, run = 0; done < count; done += run) {
      const std::size_t column = (first + done) % g.line_pixels();
      run = std::min(count - done, g.line_pixels() - column);
      const std::int64_t x = static_cast<std::int64_t>(column) * w.stride - w.pad_begin;
      const T** pointers = table + done;
      g.for_each_input_row(input, (first + done) / g.line_pixels(), [&](const T* row) {
        for (std::int64_t tap = 0; tap < (whole_rows ? 1 : w.kernel); ++tap, pointers += count) {
          g.point_along(row, x + tap * w.dilation, w.stride, run, padding, pointers);
        }
        if (whole_rows && row != nullptr) {
          patch_borders(g, row, x, run, padding, pointers - count, copies);
        }
      });
    }
  }

 private:
  template <class T>
  void patch_borders(const Geometry& g, const T* row, std::int64_t x, std::size_t run, const T* padding,
                     const T** pointers, T*& copies) const {
    const WindowAxis& w = g.width;
    const auto patch = [&](std::size_t i) {
      const std::int64_t start = x + static_cast<std::int64_t>(i) * w.stride;
      if (start >= 0 && start + w.kernel <= w.input) {
        return false;
      }
      std::memcpy(copies, padding, segment_depth * sizeof(T));
      const std::int64_t from = std::max<std::int64_t>(start, 0);
      if (const std::int64_t to = std::min(start + w.kernel, w.input); from < to) {
        std::memcpy(copies + static_cast<std::size_t>(from - start) * g.channels,
                    row + static_cast<std::size_t>(from) * g.channels,
                    static_cast<std::size_t>(to - from) * g.channels * sizeof(T));
      }
      pointers[i] = std::exchange(copies, copies + segment_depth);
      return true;
    };
    std::size_t left = 0;
    while (left < run && patch(left)) {
      ++left;
    }
    while (run > left && patch(run - 1)) {
      --run;
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/problem.hpp
// What IntegerConv and IntegerDense share, on every backend: their sizes, their factors, and the plain kernel.

namespace inlay::detail {

/// TFLite keeps 15 bits of the factor for int16, so that 48-bit sums fit.
constexpr std::int64_t short_mantissa(FixedFactor factor) {
  return std::min((std::int64_t{factor.mantissa} + (1 << 15)) >> 16, std::int64_t{0x7fff});
}

/// A dense layer is a convolution with one tap.
struct IntegerProblem {
  IntegerProduct product;
  DType input_type;
  DType weight_type;
  DType bias_type;
  bool per_channel;
  std::size_t groups;
  /// Of one group.
  std::size_t columns;
  std::size_t channels;
  std::size_t kernel_width;
  std::size_t taps;

  [[gnu::cold]] static IntegerProblem of(const IntegerProduct& product, std::int64_t groups, const Inputs& in) {
    const Shape& w = in.shape(1);
    const auto count = static_cast<std::size_t>(groups);
    return {product,
            in.type(0),
            in.type(1),
            in.has(2) ? in.type(2) : DType::Int32,
            in.input(3).count() != 1,
            count,
            w.count(0, 1) / count,
            w.count(w.rank() - 1),
            w.count(std::max<std::size_t>(w.rank() - 2, 1), w.rank() - 1),
            w.count(1, w.rank() - 1)};
  }

  [[nodiscard]] std::size_t outputs() const { return groups * columns; }

  /// Once the weights are flipped to int8.
  [[nodiscard]] std::int32_t signed_weight_zero_point() const {
    return static_cast<std::int32_t>(product.weight_zero_point - flip_of(weight_type));
  }

  /// Each format forms the factor in its own precision.
  [[nodiscard]] float float_factor(float weight_scale) const {
    return ScalarVectors::opaque(product.input.scale * weight_scale) / product.output.quantization.scale;
  }
  [[nodiscard]] FixedFactor fixed_factor(float weight_scale) const {
    return FixedFactor::of(static_cast<double>(product.input.scale) * weight_scale / product.output.quantization.scale);
  }

  /// As the vector loops take it. Its mantissa is 0 where results are not scaled in fixed point.
  [[nodiscard, gnu::cold, gnu::noinline]] FixedFactor packed_factor(float weight_scale) const {
    if (product.output.rounding == Rounding::NearestEven || product.output.type == DType::Int32) {
      return {};
    }
    const FixedFactor factor = fixed_factor(weight_scale);
    return input_type == DType::Int16
               ? FixedFactor{static_cast<std::int32_t>(short_mantissa(factor) << 16), std::min<int>(factor.shift, 14)}
               : factor;
  }

  [[nodiscard]] bool has_small_factor(float weight_scale) const {
    const FixedFactor factor = packed_factor(weight_scale);
    return factor.mantissa == 0 || factor.shift < 0;
  }

  /// Sets one channel of a block that was zeros.
  [[gnu::cold, gnu::noinline]] void describe_factor(float weight_scale, ChannelBlock& block, std::size_t column) const {
    block.right[column] = 1;
    if (product.output.rounding == Rounding::NearestEven) {
      block.factor[column] = std::bit_cast<std::int32_t>(float_factor(weight_scale));
    } else if (const FixedFactor factor = packed_factor(weight_scale); factor.mantissa != 0) {
      block.factor[column] = factor.mantissa;
      block.left[column] = std::max<int>(factor.shift, 0);
      block.right[column] = std::max<int>(-factor.shift, 0);
    }
  }

  [[gnu::cold]] Status check_constants(const Inputs& in) const {
    if (!in.known(1) || !in.absent_or_known(2) || !in.known(3)) {
      return unsupported("its weights, bias and scales must be constants");
    }
    for (std::size_t i = 0; i < in.input(3).count(); ++i) {
      if (const float scale = in.data<float>(3)[i]; !(scale >= 0) || !std::isfinite(float_factor(scale))) {
        return malformed("weight scale {} is {}", i, scale);
      }
    }
    return {};
  }
};

/// One sum to its distance from the output's zero point.
[[gnu::noinline]] inline std::int64_t rescale_sum(const IntegerProblem& p, std::int64_t sum, float float_factor,
                                                  FixedFactor factor) {
  const Rounding rounding = p.product.output.rounding;
  const bool wide = p.input_type == DType::Int16;
  sum = wide ? sum : static_cast<std::int32_t>(sum);
  if (rounding == Rounding::NearestEven) {
    return convert_element<std::int32_t>(std::nearbyint(static_cast<float>(sum) * float_factor));
  }
  if (!wide) {
    return fixed_times(rounding, factor, static_cast<std::int32_t>(sum));
  }
  constexpr std::int64_t most = (std::int64_t{1} << 47) - 1;
  const int bits = std::max<int>(15 - factor.shift, 1);
  return (std::clamp(sum, -most, most) * short_mantissa(factor) + (std::int64_t{1} << (bits - 1))) >> bits;
}

/// The definition, for sums that need 64 bits. Its scratch holds one pixel's window.
[[gnu::noinline]] inline void plain_integer_product(const IntegerProblem& p, const Geometry& g, const Operands& io) {
  const IntegerOutput& output = p.product.output;
  const std::size_t depth = p.taps * p.channels;
  const std::uint8_t flip = flip_of(p.weight_type);
  const std::int32_t weight_zero = p.signed_weight_zero_point();
  auto* window = io.scratch<std::int64_t>();
  // Offsets into the input travel as pointers to bytes, one byte for each element.
  const auto* origin = io.input<std::byte>(0);
  for (std::size_t pixel = 0; pixel < g.pixels(); ++pixel) {
    for (std::size_t group = 0; group < p.groups; ++group) {
      std::int64_t* next = window;
      g.for_each_input_row(origin, pixel / g.line_pixels(), [&](const std::byte* row) {
        std::int64_t x = static_cast<std::int64_t>(pixel % g.line_pixels()) * g.width.stride - g.width.pad_begin;
        for (std::size_t tap = 0; tap < p.kernel_width; ++tap, x += g.width.dilation, next += p.channels) {
          std::fill_n(next, p.channels, p.product.input.zero_point);
          if (row != nullptr && x >= 0 && x < g.width.input) {
            const std::size_t within = static_cast<std::size_t>(x) * g.channels + group * p.channels;
            load_elements(p.input_type, origin, row - origin + static_cast<std::ptrdiff_t>(within), 1, p.channels,
                          next);
          }
        }
      });
      for (std::size_t o = group * p.columns; o < (group + 1) * p.columns; ++o) {
        const std::uint8_t* weights = io.input<std::uint8_t>(1) + o * depth;
        auto sum = io.input(2) != nullptr ? load_element<std::uint64_t>(p.bias_type, io.input(2), o) : 0;
        for (std::size_t k = 0; k < depth; ++k) {
          sum += static_cast<std::uint64_t>((window[k] - p.product.input.zero_point) *
                                            (static_cast<std::int8_t>(weights[k] ^ flip) - weight_zero));
        }
        auto result = static_cast<std::int64_t>(sum);
        if (output.type != DType::Int32) {
          const float factor = p.float_factor(io.input<float>(3)[p.per_channel ? o : 0]);
          result = rescale_sum(p, result, factor, io.table<FixedFactor>()[o]) + output.quantization.zero_point;
          result = std::clamp<std::int64_t>(result, output.lowest(), output.highest());
        }
        store_element(output.type, io.output(), pixel * p.outputs() + o, result);
      }
    }
  }
}

[[gnu::cold]] inline Status configure_plain_integer_product(const IntegerProblem& p, Setup& setup) {
  INLAY_TRY_ASSIGN(FixedFactor * factors, setup.allocate_table<FixedFactor>(p.outputs()));
  for (std::size_t o = 0; o < p.outputs() && p.product.output.type != DType::Int32; ++o) {
    factors[o] = p.fixed_factor(setup.data<float>(3)[p.per_channel ? o : 0]);
  }
  setup.request_scratch(p.taps * p.channels * sizeof(std::int64_t));
  return {};
}

}  // namespace inlay::detail

// ---- inlay/isa/cortex_m/plain_quads.hpp
// The inner loops of the CortexM backend in plain C++. They work on a quad: the sums of four output channels.
// This file documents that interface, and is the arithmetic that the DSP and Helium versions must equal.

#include <cstring>

namespace inlay::detail {

inline constexpr std::size_t quad_lanes = 4;
/// A quad's weights are packed in chunks of this depth, one channel after the other. The last chunk may be shorter.
inline constexpr std::size_t quad_chunk = 16;

/// What takes four sums to the output's steps.
struct QuadFactors {
  /// A float's bits for NearestEven, and else a mantissa, which is multiplied by 2^shift.
  std::array<std::int32_t, quad_lanes> factor;
  std::array<std::int8_t, quad_lanes> shift;
  /// -shift - 1: the bits that can be dropped before rounding.
  std::array<std::uint8_t, quad_lanes> dropped;
};

/// Sums wrap. Bytes need no alignment; `flip` is 0x80 for uint8, which turns it into int8 less 128.
struct PlainQuads {
  using Quad = std::array<std::int32_t, quad_lanes>;
  using Scalar = ScalarIntegers;

  template <class Lane>
  INLAY_FORCE_INLINE static Quad each(Lane lane) {
    return {lane(0U), lane(1U), lane(2U), lane(3U)};
  }

  INLAY_FORCE_INLINE static Quad load(const std::int32_t* from) { return {from[0], from[1], from[2], from[3]}; }
  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return {value, value, value, value}; }
  INLAY_FORCE_INLINE static std::array<std::int32_t, quad_lanes> lanes(const Quad& quad) { return quad; }

  INLAY_FORCE_INLINE static Quad add(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::add(a[i], b[i]); });
  }
  INLAY_FORCE_INLINE static Quad multiply(const Quad& a, const Quad& b) {
    return each([&](std::size_t i) { return Scalar::multiply(a[i], b[i]); });
  }

  /// Four int8 or uint8, less their zero point.
  INLAY_FORCE_INLINE static Quad widen(const std::uint8_t* from, std::uint8_t flip, std::int32_t zero_point) {
    return each([&](std::size_t i) { return (from[i] ^ flip ^ 0x80) - (zero_point + 0x80); });
  }

  static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
    for (std::size_t i = 0; i < count; ++i) {
      to[i] = static_cast<std::int8_t>(from[i] ^ flip);
    }
  }

  /// `count` is a multiple of 4.
  static void fill(std::int8_t* to, std::int8_t value, std::size_t count) { std::memset(to, value, count); }

  /// Four biases plus the products of a column with four channels' weights. `depth` is a multiple of 4, and not 0.
  static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights, std::size_t depth) {
    Quad sums = load(bias);
    for (std::size_t first = 0; first < depth; first += quad_chunk) {
      for (std::int32_t& sum : sums) {
        for (std::size_t k = first; k < std::min(first + quad_chunk, depth); ++k) {
          sum = Scalar::add(sum, column[k] * *weights++);
        }
      }
    }
    return sums;
  }

  /// Adds `taps` products, not 0, to each lane: four inputs every `pitch` bytes, by four weights less their zero point.
  static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch, const std::int8_t* weights,
                        std::size_t taps, std::int32_t weight_zero_point) {
    for (std::size_t tap = 0; tap < taps; ++tap) {
      for (std::size_t i = 0; i < quad_lanes; ++i) {
        sums[i] = Scalar::add(sums[i], column[tap * pitch + i] * (*weights++ - weight_zero_point));
      }
    }
    return sums;
  }

  /// Rounding::FixedDouble, for mantissas of at least 2^30 and shifts from -32 to -1.
  static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) { return Scalar::scale(sums[i], f.factor[i], -f.shift[i]); });
  }

  /// Rounding::NearestEven. Results that no stored type holds may saturate.
  INLAY_FORCE_INLINE static Quad scale_float(const Quad& sums, const QuadFactors& f) {
    return each([&](std::size_t i) {
      return Scalar::round(std::clamp(Scalar::to_float(sums[i]) * std::bit_cast<float>(f.factor[i]), -512.0F, 512.0F));
    });
  }

  /// Adds the zero point, clamps, and stores four bytes. GCC keeps one in registers only if it is not const.
  class Narrower {
   public:
    explicit Narrower(const Narrowing& narrowing) : n_(narrowing) {}

    void store(std::uint8_t* to, const Quad& steps) const {
      for (std::size_t i = 0; i < quad_lanes; ++i) {
        const auto clamped = std::clamp<std::int32_t>(steps[i], n_.low - n_.zero_point, n_.high - n_.zero_point);
        to[i] = static_cast<std::uint8_t>((clamped + n_.zero_point) ^ n_.flip);
      }
    }

   private:
    Narrowing n_;
  };
};

}  // namespace inlay::detail

// ---- inlay/isa/cortex_m/dsp_quads.hpp
// The interface of plain_quads.hpp with the DSP instructions of Cortex-M4, M7 and M33, which work on the bytes and
// halves of a 32-bit register.

namespace inlay::detail {

#if defined(__ARM_FEATURE_DSP) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
// Assembly, since the intrinsics have no rotated forms. The products are volatile, which keeps them in the written
// order: the scheduler would otherwise hoist the loads, and run out of registers.
struct DspQuads : PlainQuads {
  INLAY_FORCE_INLINE static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
    const std::uint32_t flips = repeated(flip);
    for (; count >= 16; count -= 16, to += 16, from += 16) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < 16; i += 4) {
        store_word(to + i, word(from + i) ^ flips);
      }
    }
    for (; count >= 4; count -= 4, to += 4, from += 4) {
      store_word(to, word(from) ^ flips);
    }
    PlainQuads::copy(to, from, count, flip);
  }

  INLAY_FORCE_INLINE static void fill(std::int8_t* to, std::int8_t value, std::size_t count) {
    const std::uint32_t values = repeated(value);
    for (const std::int8_t* end = to + count; to != end; to += 4) {
      store_word(to, values);
    }
  }

  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights,
                                     std::size_t depth) {
    Quad sums = load(bias);
    for (const std::int8_t* end = column + depth / quad_chunk * quad_chunk; column != end;
         column += quad_chunk, weights += quad_lanes * quad_chunk) {
      INLAY_UNROLL
      for (std::size_t k = 0; k < quad_chunk; k += 4) {
        dot_word(sums, column + k, weights + k, quad_chunk);
      }
    }
    const std::size_t rest = depth % quad_chunk;
    for (const std::int8_t* end = column + rest; column != end; column += 4, weights += 4) {
      dot_word(sums, column, weights, rest);
    }
    return sums;
  }

  INLAY_FORCE_INLINE static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch,
                                           const std::int8_t* weights, std::size_t taps,
                                           std::int32_t weight_zero_point) {
    const std::uint32_t offsets = static_cast<std::uint16_t>(-weight_zero_point) * 0x10001U;
    const std::int8_t* end = weights + quad_lanes * taps;
    do {
      std::uint32_t x = word(column);
      std::uint32_t w = word(weights);
      std::uint32_t even_x;
      std::uint32_t even_w;
      asm("sxtb16 %[ex], %[x]\n\tsxtab16 %[ew], %[o], %[w]\n\t"
          "sxtb16 %[x], %[x], ror #8\n\tsxtab16 %[w], %[o], %[w], ror #8\n\t"
          "smlabb %0, %[ex], %[ew], %0\n\tsmlabb %1, %[x], %[w], %1\n\t"
          "smlatt %2, %[ex], %[ew], %2\n\tsmlatt %3, %[x], %[w], %3"
          : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]),
            "+r"(sums[3]), [x] "+&r"(x), [w] "+&r"(w), [ex] "=&r"(even_x), [ew] "=&r"(even_w)
          : [o] "r"(offsets));
      column += pitch;
      weights += quad_lanes;
    } while (weights != end);
    return sums;
  }

  INLAY_FORCE_INLINE static Quad scale_fixed(const Quad& sums, const QuadFactors& f) {
    return {scale(sums[0], f, 0), scale(sums[1], f, 1), scale(sums[2], f, 2), scale(sums[3], f, 3)};
  }

  class Narrower {
   public:
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : zero_point_(n.zero_point), low_(repeated(n.low)), high_(repeated(n.high)), flips_(repeated(n.flip)) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, const Quad& steps) const {
      std::uint32_t bytes = saturated(steps[0]);
      asm("bfi %0, %1, #8, #8" : "+r"(bytes) : "r"(saturated(steps[1])));
      asm("bfi %0, %1, #16, #8" : "+r"(bytes) : "r"(saturated(steps[2])));
      asm("bfi %0, %1, #24, #8" : "+r"(bytes) : "r"(saturated(steps[3])));
      // ssub8 leaves a flag for each byte, by which sel chooses.
      std::uint32_t unused;
      asm("ssub8 %1, %0, %2\n\tsel %0, %0, %2\n\tssub8 %1, %3, %0\n\tsel %0, %0, %3"
          : "+&r"(bytes), "=&r"(unused)
          : "r"(low_), "r"(high_)
          : "cc");
      store_word(to, bytes ^ flips_);
    }

   private:
    [[nodiscard]] INLAY_FORCE_INLINE std::uint32_t saturated(std::int32_t steps) const {
      std::uint32_t result;
      asm("qadd %0, %1, %2\n\tssat %0, #8, %0" : "=r"(result) : "r"(steps), "r"(zero_point_));
      return result;
    }

    std::int32_t zero_point_;
    std::uint32_t low_;
    std::uint32_t high_;
    std::uint32_t flips_;
  };

 private:
  static constexpr std::uint32_t repeated(int byte) { return static_cast<std::uint8_t>(byte) * 0x01010101U; }

  INLAY_FORCE_INLINE static std::uint32_t word(const void* from) {
    std::uint32_t value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  INLAY_FORCE_INLINE static void store_word(void* to, std::uint32_t value) { std::memcpy(to, &value, sizeof value); }

  /// Four steps of the depth. The channels' weights are `pitch` apart.
  INLAY_FORCE_INLINE static void dot_word(Quad& sums, const std::int8_t* column, const std::int8_t* weights,
                                          std::size_t pitch) {
    std::uint32_t odd = word(column);
    std::uint32_t even;
    asm volatile("sxtb16 %0, %1\n\tsxtb16 %1, %1, ror #8" : "=&r"(even), "+r"(odd));
    INLAY_UNROLL
    for (std::size_t i = 0; i < quad_lanes; ++i) {
      std::uint32_t w = word(weights + i * pitch);
      std::uint32_t even_w;
      asm volatile("sxtb16 %2, %1\n\tsxtb16 %1, %1, ror #8\n\tsmlad %0, %2, %3, %0\n\tsmlad %0, %1, %4, %0"
                   : "+&r"(sums[i]), "+&r"(w), "=&r"(even_w)
                   : "r"(even), "r"(odd));
    }
  }

  INLAY_FORCE_INLINE static std::int32_t scale(std::int32_t sum, const QuadFactors& f, std::size_t i) {
    // smmlar divides by 2^32, so the mantissa is doubled. That wraps, and adding the sum puts the lost 2^32 back.
    std::int32_t high;
    asm("smmlar %0, %1, %2, %1" : "=r"(high) : "r"(sum), "r"(Scalar::shift_left(f.factor[i], 1)));
    return (((high + (high >> 31)) >> f.dropped[i]) + 1) >> 1;
  }
};
#else
using DspQuads = PlainQuads;
#endif

}  // namespace inlay::detail

// ---- inlay/isa/cortex_m/helium_quads.hpp
// The interface of plain_quads.hpp on Helium (Cortex-M55, M85), and NativeQuads: the best that the flags allow.

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
#include <arm_mve.h>
#endif

namespace inlay::detail {

#if defined(__ARM_FEATURE_MVE) && !defined(__ARM_BIG_ENDIAN)
struct HeliumQuads {
  using Quad = int32x4_t;

  INLAY_FORCE_INLINE static Quad load(const std::int32_t* from) { return vldrwq_s32(from); }
  INLAY_FORCE_INLINE static Quad splat(std::int32_t value) { return vdupq_n_s32(value); }
  INLAY_FORCE_INLINE static PlainQuads::Quad lanes(Quad quad) { return std::bit_cast<PlainQuads::Quad>(quad); }
  INLAY_FORCE_INLINE static Quad add(Quad a, Quad b) { return vaddq_s32(a, b); }
  INLAY_FORCE_INLINE static Quad multiply(Quad a, Quad b) { return vmulq_s32(a, b); }

  INLAY_FORCE_INLINE static Quad widen(const std::uint8_t* from, std::uint8_t flip, std::int32_t zero_point) {
    return vsubq_n_s32(veorq_s32(vreinterpretq_s32_u32(vldrbq_u32(from)), splat(flip ^ 0x80)), zero_point + 0x80);
  }

  // The loops are assembly, since GCC 12 makes neither low-overhead nor tail-predicated ones from intrinsics.
  INLAY_FORCE_INLINE static void copy(std::int8_t* to, const std::int8_t* from, std::size_t count, std::uint8_t flip) {
    uint8x16_t bytes;
    asm volatile(
        "wlstp.8 lr, %[count], 2f\n"
        "1:\tvldrb.8 %q[bytes], [%[from]], #16\n\tveor %q[bytes], %q[bytes], %q[flips]\n\t"
        "vstrb.8 %q[bytes], [%[to]], #16\n\tletp lr, 1b\n"
        "2:"
        : [to] "+&r"(to), [from] "+&r"(from), [bytes] "=&w"(bytes)
        : [count] "r"(count), [flips] "w"(vdupq_n_u8(flip))
        : "lr", "memory");
  }

  INLAY_FORCE_INLINE static void fill(std::int8_t* to, std::int8_t value, std::size_t count) {
    asm volatile("wlstp.8 lr, %[count], 2f\n1:\tvstrb.8 %q[values], [%[to]], #16\n\tletp lr, 1b\n2:"
                 : [to] "+&r"(to)
                 : [count] "r"(count), [values] "w"(vdupq_n_s8(value))
                 : "lr", "memory");
  }

  INLAY_FORCE_INLINE static Quad dot(const std::int32_t* bias, const std::int8_t* column, const std::int8_t* weights,
                                     std::size_t depth) {
    // vmladava takes even registers only.
    register std::int32_t a asm("r4") = bias[0];
    register std::int32_t b asm("r6") = bias[1];
    register std::int32_t c asm("r8") = bias[2];
    register std::int32_t d asm("r10") = bias[3];
    int8x16_t x;
    int8x16_t w;
    Quad products;
    asm("wls lr, %[chunks], 2f\n"
        "1:\tvldrb.8 %q[x], [%[column]], #16\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[a], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[b], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[c], %q[x], %q[w]\n\t"
        "vldrb.8 %q[w], [%[weights]], #16\n\tvmladava.s8 %[d], %q[x], %q[w]\n\t"
        "le lr, 1b\n"
        "2:\twlstp.8 lr, %[rest], 4f\n"
        "3:\tvldrb.8 %q[x], [%[column]]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[a], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[b], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[c], %q[x], %q[w]\n\tadd %[weights], %[rest]\n\t"
        "vldrb.8 %q[w], [%[weights]]\n\tvmladava.s8 %[d], %q[x], %q[w]\n\t"
        "letp lr, 3b\n"
        "4:\tvmov %q[p][2], %q[p][0], %[a], %[c]\n\tvmov %q[p][3], %q[p][1], %[b], %[d]"
        : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [column] "+&r"(column), [weights] "+&r"(weights),
          [x] "=&w"(x), [w] "=&w"(w), [p] "=w"(products)
        : [chunks] "r"(depth / quad_chunk), [rest] "r"(depth % quad_chunk)
        : "lr", "memory");
    return products;
  }

  INLAY_FORCE_INLINE static Quad depthwise(Quad sums, const std::int8_t* column, std::size_t pitch,
                                           const std::int8_t* weights, std::size_t taps,
                                           std::int32_t weight_zero_point) {
    for (std::size_t tap = 0; weight_zero_point != 0 && tap < taps; ++tap) {
      sums = vmlaq_n_s32(sums, vldrbq_s32(column + tap * pitch), -weight_zero_point);
    }
    Quad x;
    Quad w;
    asm("dls lr, %[taps]\n"
        "1:\tvldrb.s32 %q[x], [%[column]]\n\tadd %[column], %[pitch]\n\tvldrb.s32 %q[w], [%[weights]], #4\n\t"
        "vmul.i32 %q[x], %q[x], %q[w]\n\tvadd.i32 %q[sums], %q[sums], %q[x]\n\tle lr, 1b"
        : [sums] "+&w"(sums), [column] "+&l"(column), [weights] "+&l"(weights), [x] "=&w"(x), [w] "=&w"(w)
        : [taps] "r"(taps), [pitch] "r"(pitch)
        : "lr", "memory");
    return sums;
  }

  INLAY_FORCE_INLINE static Quad scale_fixed(Quad sums, const QuadFactors& f) {
    Quad spare;
    // vrshl rounds ties up, so negative numbers first lose 1.
    asm("vldrw.32 %q[spare], [%[f]]\n\tvqrdmulh.s32 %q[x], %q[x], %q[spare]\n\t"
        "vshr.s32 %q[spare], %q[x], #31\n\tvadd.i32 %q[x], %q[x], %q[spare]\n\t"
        "vldrb.s32 %q[spare], [%[f], %[shift]]\n\tvrshl.s32 %q[x], %q[x], %q[spare]"
        : [x] "+&w"(sums), [spare] "=&w"(spare)
        : [f] "l"(&f), [shift] "i"(offsetof(QuadFactors, shift))
        : "memory");
    return sums;
  }

#if __ARM_FEATURE_MVE & 2
  INLAY_FORCE_INLINE static Quad scale_float(Quad sums, const QuadFactors& f) {
    return vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(sums), vreinterpretq_f32_s32(load(f.factor.data()))));
  }
#else
  INLAY_FORCE_INLINE static Quad scale_float(Quad sums, const QuadFactors& f) {
    return load(PlainQuads::scale_float(lanes(sums), f).data());
  }
#endif

  class Narrower {
   public:
    // Flipping the sign bit of a byte is adding 128 to it.
    INLAY_FORCE_INLINE explicit Narrower(const Narrowing& n)
        : low_(splat(n.low - n.zero_point)),
          high_(splat(n.high - n.zero_point)),
          offset_(splat(n.zero_point + n.flip)) {}

    INLAY_FORCE_INLINE void store(std::uint8_t* to, Quad steps) const {
      vstrbq_s32(reinterpret_cast<std::int8_t*>(to), add(vminq_s32(vmaxq_s32(steps, low_), high_), offset_));
    }

   private:
    Quad low_;
    Quad high_;
    Quad offset_;
  };
};

using NativeQuads = HeliumQuads;
#else
using NativeQuads = DspQuads;
#endif

}  // namespace inlay::detail

// ---- inlay/micro/gemm/column_product.hpp
// Integer convolution for little RAM, one output pixel at a time: its window is copied into a column, which is then
// multiplied by the weights where they lie, a quad of output channels after the other.

namespace inlay::detail {

/// Precedes each quad's weights.
struct QuadChannels {
  /// It also makes up for the input's zero point.
  std::array<std::int32_t, quad_lanes> bias;
  QuadFactors factors;
};

struct ColumnAxis {
  std::int32_t input;
  std::int32_t output;
  std::int32_t kernel;
  std::int32_t stride;
  std::int32_t dilation;
  std::int32_t pad;
};

/// A dense layer is a batch of 1 by 1 images. Depthwise is one group here.
struct ColumnPlan {
  ColumnAxis height;
  ColumnAxis width;
  std::uint32_t batch;
  std::uint32_t groups;
  /// Of one group.
  std::uint32_t channels;
  std::uint32_t outputs;
  /// The bytes of a window, and those of a column, which has slack behind them.
  std::uint32_t depth;
  std::uint32_t column_bytes;
  /// How many taps of a kernel row lie together in the input.
  std::int32_t run;
  /// Both are less 128 for uint8.
  std::int32_t input_zero_point;
  std::int32_t weight_zero_point;
  Narrowing narrowing;
  std::uint8_t input_flip;
  /// Each window is one pixel that can serve as the column.
  std::uint8_t direct;
};
static_assert(sizeof(ColumnPlan) == 92, "plans are made on one machine for another");

/// How sums are scaled. Small is Rounding::FixedDouble with factors below a half, which nearly all layers have.
enum class QuadScaling : std::uint8_t { Float, Small, FixedDouble, FixedSingle };

template <class Q, QuadScaling Scaling>
INLAY_FORCE_INLINE typename Q::Quad scale_quad(const typename Q::Quad& sums, const QuadFactors& f) {
  if constexpr (Scaling == QuadScaling::Float) {
    return Q::scale_float(sums, f);
  } else if constexpr (Scaling == QuadScaling::Small) {
    return Q::scale_fixed(sums, f);
  } else {
    constexpr Rounding rounding = Scaling == QuadScaling::FixedDouble ? Rounding::FixedDouble : Rounding::FixedSingle;
    auto lanes = Q::lanes(sums);
    for (std::size_t i = 0; i < quad_lanes; ++i) {
      lanes[i] = fixed_times(rounding, {f.factor[i], f.shift[i]}, lanes[i]);
    }
    return Q::load(lanes.data());
  }
}

template <class Q>
struct ColumnProduct {
  /// Writes `quads` times four outputs from a column, and returns the weights that follow theirs.
  using Multiply = const std::byte* (*)(const ColumnPlan&, const std::int8_t* column, const std::byte* packed,
                                        std::uint8_t* output, std::size_t quads);

  template <QuadScaling Scaling>
  [[gnu::noinline]] static const std::byte* dense(const ColumnPlan& plan, const std::int8_t* column,
                                                  const std::byte* packed, std::uint8_t* output, std::size_t quads) {
    const std::size_t depth = (plan.depth + 3) & ~3U;
    typename Q::Narrower narrower(plan.narrowing);
    const typename Q::Quad excess = Q::splat(plan.weight_zero_point == 0 ? 0 : weight_excess(plan, column));
    for (const std::uint8_t* end = output + quad_lanes * quads; output != end; output += quad_lanes) {
      const auto& channels = *reinterpret_cast<const QuadChannels*>(packed);
      const auto sums = Q::add(Q::dot(channels.bias.data(), column, weights_of(packed), depth), excess);
      narrower.store(output, scale_quad<Q, Scaling>(sums, channels.factors));
      packed += sizeof(QuadChannels) + quad_lanes * depth;
    }
    return packed;
  }

  template <QuadScaling Scaling>
  [[gnu::noinline]] static const std::byte* depthwise(const ColumnPlan& plan, const std::int8_t* column,
                                                      const std::byte* packed, std::uint8_t* output,
                                                      std::size_t quads) {
    const auto taps = static_cast<std::size_t>(plan.height.kernel) * static_cast<std::size_t>(plan.width.kernel);
    const std::size_t pitch = plan.channels;
    const std::int32_t zero_point = plan.weight_zero_point;
    typename Q::Narrower narrower(plan.narrowing);
    for (const std::uint8_t* end = output + quad_lanes * quads; output != end; output += quad_lanes) {
      const auto& channels = *reinterpret_cast<const QuadChannels*>(packed);
      const auto sums =
          Q::depthwise(Q::load(channels.bias.data()), column, pitch, weights_of(packed), taps, zero_point);
      narrower.store(output, scale_quad<Q, Scaling>(sums, channels.factors));
      packed += sizeof(QuadChannels) + quad_lanes * taps;
      column += quad_lanes;
    }
    return packed;
  }

  /// Writes the pixels in order. While it writes one, it reads no window of an earlier one.
  [[gnu::noinline]] static void run(const ColumnPlan& plan, Multiply multiply, bool is_depthwise,
                                    const std::int8_t* image, const std::byte* weights, std::uint8_t* output,
                                    std::int8_t* scratch) {
    const ColumnAxis& h = plan.height;
    const ColumnAxis& w = plan.width;
    const auto pitch = static_cast<std::ptrdiff_t>(plan.groups) * static_cast<std::ptrdiff_t>(plan.channels);
    const std::size_t quads = plan.outputs / quad_lanes;
    const std::size_t rest = plan.outputs % quad_lanes;
    for (std::size_t n = 0; n < plan.batch; ++n, image += h.input * w.input * pitch) {
      for (std::int32_t y = -h.pad, y_end = y + h.output * h.stride; y != y_end; y += h.stride) {
        for (std::int32_t x = -w.pad, x_end = x + w.output * w.stride; x != x_end; x += w.stride) {
          const std::byte* packed = weights;
          for (const std::int8_t* group = image; group != image + pitch; group += plan.channels) {
            const std::int8_t* column = scratch;
            if (plan.direct != 0) {
              column = group + (y * w.input + x) * pitch;
            } else {
              gather(plan, group, y, x, scratch);
            }
            packed = multiply(plan, column, packed, output, quads);
            output += quad_lanes * quads;
            if (rest != 0) {
              std::array<std::uint8_t, quad_lanes> last;
              packed = multiply(plan, column + (is_depthwise ? quad_lanes * quads : 0), packed, last.data(), 1);
              output = std::copy_n(last.begin(), rest, output);
            }
          }
        }
      }
    }
  }

 private:
  static const std::int8_t* weights_of(const std::byte* packed) {
    return reinterpret_cast<const std::int8_t*>(packed + sizeof(QuadChannels));
  }

  /// What the weights' zero point takes from every sum.
  [[gnu::noinline]] static std::int32_t weight_excess(const ColumnPlan& plan, const std::int8_t* column) {
    std::int32_t total = 0;
    for (std::size_t k = 0; k < plan.depth; ++k) {
      total = ScalarIntegers::add(total, column[k]);
    }
    return ScalarIntegers::multiply(total, -plan.weight_zero_point);
  }

  /// Copies the window whose corner is (top, left).
  [[gnu::noinline]] static void gather(const ColumnPlan& plan, const std::int8_t* image, std::int32_t top,
                                       std::int32_t left, std::int8_t* column) {
    const ColumnAxis& h = plan.height;
    const ColumnAxis& w = plan.width;
    const std::int32_t bottom = top + (h.kernel - 1) * h.dilation;
    const std::int32_t right = left + (w.kernel - 1) * w.dilation;
    if (top < 0 || left < 0 || bottom >= h.input || right >= w.input) {
      Q::fill(column, static_cast<std::int8_t>(plan.input_zero_point), plan.column_bytes);
    }
    const auto channels = static_cast<std::int32_t>(plan.channels);
    const auto pitch = static_cast<std::int32_t>(plan.groups) * channels;
    const std::int32_t row_bytes = w.kernel * channels;
    const std::uint8_t flip = plan.input_flip;
    for (std::int32_t x = left; x <= right; x += plan.run * w.dilation, column += plan.run * channels) {
      const std::int32_t first = std::max<std::int32_t>(x, 0);
      const std::int32_t taps = std::min(x + plan.run, w.input) - first;
      if (taps <= 0) {
        continue;
      }
      const std::int8_t* from = image + first * pitch;
      const std::int32_t row_pitch = w.input * pitch;
      const auto rows = static_cast<std::uint32_t>(h.input);
      std::int32_t to = (first - x) * channels;
      for (std::int32_t y = top, step = h.dilation; y <= bottom; y += step, to += row_bytes) {
        if (static_cast<std::uint32_t>(y) < rows) {
          Q::copy(column + to, from + y * row_pitch,
                  static_cast<std::size_t>(taps) * static_cast<std::size_t>(channels), flip);
        }
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/backends/cortex_m/column_conv.hpp
// IntegerConv and IntegerDense on micro/gemm/column_product.hpp. Layers that are not 8-bit at both ends, or that have
// three spatial axes, take the plain kernel. Packed weights and plans are the same for every processor.

namespace inlay::detail {

inline constexpr std::int32_t max_column_extent = 1 << 30;

[[gnu::cold]] inline bool fits_32_bits(const Geometry& g) {
  const auto fits = [](const WindowAxis& a) {
    return a.output * a.stride + a.pad_begin + a.span() + a.dilation <= max_column_extent;
  };
  return fits(g.height) && fits(g.width) &&
         g.height.input * g.width.input * static_cast<std::int64_t>(g.channels) <= max_column_extent;
}

[[gnu::cold]] inline ColumnAxis narrowed(const WindowAxis& a) {
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  return {narrow(a.input),  narrow(a.output),   narrow(a.kernel),
          narrow(a.stride), narrow(a.dilation), narrow(a.pad_begin)};
}

/// A table of one Plan, with zeros between its members too, so that generated headers repeat exactly.
template <class Plan>
Result<Plan*> allocate_plan(Setup& setup) {
  INLAY_TRY_ASSIGN(Plan * plan, setup.allocate_table<Plan>(1));
  std::memset(plan, 0, sizeof(Plan));
  return plan;
}

/// Whether a factor suits QuadScaling::Small.
constexpr bool is_small(FixedFactor factor) { return factor.shift < 0 || factor.mantissa == 0; }

inline void set_factor(QuadFactors& factors, std::size_t lane, FixedFactor factor) {
  // This one also takes every sum to 0.
  factor = factor.mantissa == 0 ? FixedFactor{1 << 30, -32} : factor;
  factors.factor[lane] = factor.mantissa;
  factors.shift[lane] = static_cast<std::int8_t>(factor.shift);
  factors.dropped[lane] = static_cast<std::uint8_t>(-factor.shift - 1);
}

template <class Q>
class ColumnKernel {
 public:
  enum class Path : std::uint8_t { Plain, Dense, Depthwise };

  /// The other paths find all that they need in the table, so constant Params leave nothing in a firmware's flash.
  struct Params {
    Path path;
    QuadScaling scaling;
    IntegerProblem problem;
    Geometry geometry;
  };

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (p.path == Path::Plain) {
      return plain_integer_product(IntegerProblem(p.problem), Geometry(p.geometry), io);
    }
    const bool depthwise = p.path == Path::Depthwise;
    using enum QuadScaling;
    Product::run(*io.table<ColumnPlan>(),
                 p.scaling == Float         ? multiplier<Float>(depthwise)
                 : p.scaling == Small       ? multiplier<Small>(depthwise)
                 : p.scaling == FixedDouble ? multiplier<FixedDouble>(depthwise)
                                            : multiplier<FixedSingle>(depthwise),
                 depthwise, io.input<std::int8_t>(0), io.packed<std::byte>(), io.output<std::uint8_t>(),
                 io.scratch<std::int8_t>());
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t group_count, Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem p = IntegerProblem::of(product, group_count, packing);
    INLAY_TRY(p.check_constants(packing));
    if (size_of(p.input_type) != 1 || size_of(product.output.type) != 1 || packing.shape(1).rank() > 4 ||
        packing.input(1).count() == 0) {
      return {};
    }
    const std::size_t bytes = quad_offset(p, p.outputs() - 1) + quad_bytes(p);
    return packing.pack_as(PackedLayout::of(PackedFormat::IntegerQuads, quad_bytes(p), 0b1110, bytes),
                           [&](std::byte* packed) {
                             std::memset(packed, 0, bytes);
                             for (std::size_t o = 0; o < p.outputs(); ++o) {
                               pack_channel(p, packing, o, packed + quad_offset(p, o));
                             }
                           });
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& p, const Geometry& g, Setup& setup, Params& params) {
    params = {Path::Plain, {}, p, g};
    if (setup.packed() == nullptr) {
      return configure_plain_integer_product(p, setup);
    }
    params.path = is_depthwise(p) ? Path::Depthwise : Path::Dense;
    params.scaling = scaling(p, setup.packed<std::byte>());
    if (!fits_32_bits(g) || p.taps * g.channels > max_column_extent) {
      return over_limit("its input or its window is too large for 32-bit arithmetic");
    }
    INLAY_TRY_ASSIGN(ColumnPlan * table, allocate_plan<ColumnPlan>(setup));
    ColumnPlan& plan = *table;
    plan.height = narrowed(g.height);
    plan.width = narrowed(g.width);
    plan.batch = static_cast<std::uint32_t>(g.batch);
    plan.groups = static_cast<std::uint32_t>(is_depthwise(p) ? 1 : p.groups);
    plan.channels = static_cast<std::uint32_t>(g.channels / plan.groups);
    plan.outputs = static_cast<std::uint32_t>(p.outputs() / plan.groups);
    plan.depth = static_cast<std::uint32_t>(p.taps * plan.channels);
    plan.column_bytes = static_cast<std::uint32_t>(round_up(plan.depth + (plan.channels % 4 == 0 ? 0 : 3), 4));
    plan.run = plan.groups == 1 && plan.width.dilation == 1 ? plan.width.kernel : 1;
    plan.input_zero_point = input_zero_point(p);
    plan.weight_zero_point = weight_zero_point(p);
    plan.narrowing = narrowing_of(p.product.output);
    plan.input_flip = flip_of(p.input_type);
    plan.direct = one_tap_inside(g.height) && one_tap_inside(g.width) && plan.input_flip == 0 && plan.channels % 4 == 0;
    setup.request_scratch(plan.direct != 0 ? 0 : plan.column_bytes);
    setup.allow_overlap(lead(g, p.outputs()));
    setup.name_kernel(is_depthwise(p) ? "depthwise" : plan.direct != 0 ? "direct" : "column");
    return {};
  }

 private:
  using Product = ColumnProduct<Q>;

  template <QuadScaling Scaling>
  INLAY_FORCE_INLINE static typename Product::Multiply multiplier(bool depthwise) {
    return depthwise ? &Product::template depthwise<Scaling> : &Product::template dense<Scaling>;
  }

  static bool is_depthwise(const IntegerProblem& p) { return p.groups > 1 && p.channels == 1 && p.columns == 1; }
  static std::size_t packed_depth(const IntegerProblem& p) {
    return is_depthwise(p) ? p.taps : round_up(p.taps * p.channels, 4);
  }
  /// Quads do not cross the end of a group.
  static std::size_t group_outputs(const IntegerProblem& p) { return is_depthwise(p) ? p.outputs() : p.columns; }
  static std::size_t lane_of(const IntegerProblem& p, std::size_t o) { return o % group_outputs(p) % quad_lanes; }
  static std::size_t quad_bytes(const IntegerProblem& p) { return sizeof(QuadChannels) + quad_lanes * packed_depth(p); }
  static std::size_t quad_offset(const IntegerProblem& p, std::size_t o) {
    const std::size_t outputs = group_outputs(p);
    return (o / outputs * divide_up(outputs, quad_lanes) + o % outputs / quad_lanes) * quad_bytes(p);
  }

  [[gnu::cold]] static QuadScaling scaling(const IntegerProblem& p, const std::byte* packed) {
    if (const Rounding rounding = p.product.output.rounding; rounding != Rounding::FixedDouble) {
      return rounding == Rounding::NearestEven ? QuadScaling::Float : QuadScaling::FixedSingle;
    }
    for (std::size_t o = 0; o < p.outputs(); ++o) {
      if (reinterpret_cast<const QuadChannels*>(packed + quad_offset(p, o))->factors.shift[lane_of(p, o)] >= 0) {
        return QuadScaling::FixedDouble;
      }
    }
    return QuadScaling::Small;
  }

  static std::int32_t input_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.input.zero_point - flip_of(p.input_type));
  }
  static std::int32_t weight_zero_point(const IntegerProblem& p) {
    return static_cast<std::int32_t>(p.product.weight_zero_point - flip_of(p.weight_type));
  }

  static bool one_tap_inside(const WindowAxis& a) {
    return a.kernel == 1 && a.pad_begin == 0 && (a.output - 1) * a.stride < a.input;
  }

  /// How far the output must begin before the input, for no pixel to end beyond the corner of its own window or of a
  /// later one.
  [[gnu::cold]] static std::size_t lead(const Geometry& g, std::size_t outputs) {
    const auto corner = [](const WindowAxis& a, std::size_t i) {
      return static_cast<std::size_t>(
          std::clamp<std::int64_t>(static_cast<std::int64_t>(i) * a.stride - a.pad_begin, 0, a.input));
    };
    const auto rows = static_cast<std::size_t>(g.height.output);
    std::size_t lead = 0;
    std::size_t needed = ~std::size_t{0};
    for (std::size_t pixel = g.pixels(); pixel-- > 0;) {
      const std::size_t line = pixel / g.line_pixels();
      const std::size_t row = line / rows * static_cast<std::size_t>(g.height.input) + corner(g.height, line % rows);
      const std::size_t first =
          row * static_cast<std::size_t>(g.width.input) + corner(g.width, pixel % g.line_pixels());
      needed = std::min(needed, first * g.channels);
      const std::size_t written = (pixel + 1) * outputs;
      lead = std::max(lead, written - std::min(written, needed));
    }
    return lead;
  }

  [[gnu::cold]] static void pack_channel(const IntegerProblem& p, const Packing& packing, std::size_t o,
                                         std::byte* quad) {
    const std::size_t lane = lane_of(p, o);
    const std::size_t depth = p.taps * p.channels;
    const std::uint8_t* source = packing.data<std::uint8_t>(1) + o * depth;
    auto* weights = reinterpret_cast<std::int8_t*>(quad + sizeof(QuadChannels));
    const std::size_t chunk = is_depthwise(p) ? 1 : quad_chunk;
    std::int64_t total = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      const std::size_t first = k - k % chunk;
      const auto weight = static_cast<std::int8_t>(source[k] ^ flip_of(p.weight_type));
      weights[first * quad_lanes + lane * std::min(chunk, packed_depth(p) - first) + k % chunk] = weight;
      total += weight - weight_zero_point(p);
    }
    auto& channels = *reinterpret_cast<QuadChannels*>(quad);
    channels.bias[lane] = ScalarIntegers::add(static_cast<std::int32_t>(packing.has(2) ? packing.integer(2, o) : 0),
                                              static_cast<std::int32_t>(-total * input_zero_point(p)));
    const float scale = packing.data<float>(3)[p.per_channel ? o : 0];
    if (p.product.output.rounding == Rounding::NearestEven) {
      channels.factors.factor[lane] = std::bit_cast<std::int32_t>(p.float_factor(scale));
    } else {
      set_factor(channels.factors, lane, p.fixed_factor(scale));
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/common/combine.hpp
// The associative operations that reductions, running totals and scatters share, on the wide types.

#include <cmath>
#include <cstdint>

namespace inlay::detail {

/// Integers wrap, and NaN wins. Mean and LogSumExp add.
template <class Wide>
Wide combine(ReduceOp op, Wide a, Wide b) {
  using Wrapping = std::conditional_t<std::floating_point<Wide>, Wide, std::uint64_t>;
  if (op == ReduceOp::Min || op == ReduceOp::Max) {
    if constexpr (std::floating_point<Wide>) {
      if (std::isnan(b)) {
        return b;
      }
    }
    return op == ReduceOp::Min ? std::min(a, b) : std::max(a, b);
  }
  const auto left = static_cast<Wrapping>(a);
  const auto right = static_cast<Wrapping>(b);
  return static_cast<Wide>(op == ReduceOp::Product ? left * right : left + right);
}

}  // namespace inlay::detail

// ---- inlay/kernels/integer/pixel_merge.hpp
// Sums and maxima of pixels of stored integers, a block of channels at a time.

namespace inlay::detail {

/// The sum or the maximum of channels [first, first + size) over some pixels.
struct PixelMerge {
  DType type;

  template <class Micro>
  [[gnu::noinline]] void add(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                             std::size_t first, std::size_t size, ChannelTotals& totals) const {
    if (!by_vectors(size)) {
      merge_plainly(ReduceOp::Sum, pixels, count, first, size, totals);
      return;
    }
    micro.add_byte_pixels(pixels, count, first, sign_bit(), totals);
  }

  /// Writes each channel's maximum, within [low, high], into the pixel `y`.
  template <class Micro>
  [[gnu::noinline]] void largest(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                                 std::size_t channels, std::int32_t low, std::int32_t high, std::uint8_t* y) const {
    if (by_vectors(std::min(channels, channel_block))) {
      return micro.max_byte_pixels(pixels, count, channels, sign_bit(), low, high, y);
    }
    for_each_block(channels, [&](std::size_t first, std::size_t size) {
      ChannelTotals totals;
      totals.fill(low);
      merge_plainly(ReduceOp::Max, pixels, count, first, size, totals);
      for (std::int64_t& total : totals) {
        total = std::min<std::int64_t>(total, high);
      }
      store_elements(type, y, static_cast<std::ptrdiff_t>(first), 1, size, totals.data());
    });
  }

  [[nodiscard]] bool by_vectors(std::size_t size) const { return size == channel_block && type != DType::Int16; }

  /// Calls visit(first, size) for each block. A last one that would not fit overlaps the one before it.
  template <class Visitor>
  static void for_each_block(std::size_t channels, Visitor visit) {
    const std::size_t size = std::min(channels, channel_block);
    for (std::size_t next = 0; next < channels; next += size) {
      visit(std::min(next, channels - size), size);
    }
  }

 private:
  /// Flipping it makes signed bytes add and compare as unsigned ones.
  [[nodiscard]] std::uint8_t sign_bit() const { return type == DType::Int8 ? 128 : 0; }

  [[gnu::noinline]] void merge_plainly(ReduceOp op, const std::uint8_t* const* pixels, std::size_t count,
                                       std::size_t first, std::size_t size, ChannelTotals& totals) const {
    ChannelTotals pixel;
    for (std::size_t i = 0; i < count; ++i) {
      load_elements(type, pixels[i], static_cast<std::ptrdiff_t>(first), 1, size, pixel.data());
      for (std::size_t c = 0; c < size; ++c) {
        totals[c] = combine(op, totals[c], pixel[c]);
      }
    }
  }
};

/// Stores sums of `count` stored inputs as outputs. `scaled` takes each from the input's steps to the output's.
template <class Scaled>
void store_totals(const IntegerEnds& ends, ChannelTotals& totals, std::size_t count, void* y, std::size_t first,
                  std::size_t size, Scaled scaled) {
  const std::int64_t low = ends.output.lowest();
  const std::int64_t high = ends.output.highest();
  for (std::size_t c = 0; c < size; ++c) {
    const std::int64_t steps = scaled(totals[c] - static_cast<std::int64_t>(count) * ends.input.zero_point);
    totals[c] = std::clamp(steps + ends.output.quantization.zero_point, low, high);
  }
  store_elements(ends.output.type, y, static_cast<std::ptrdiff_t>(first), 1, size, totals.data());
}

/// sum / divisor, by real arithmetic.
[[gnu::noinline]] inline std::int64_t rescaled_quotient(const IntegerEnds& ends, std::int64_t sum,
                                                        std::int64_t divisor) {
  const double steps =
      static_cast<double>(sum) * ends.input.scale / (static_cast<double>(divisor) * ends.output.quantization.scale);
  return convert_element<std::int32_t>(is_fixed_point(ends) ? std::round(steps) : std::nearbyint(steps));
}

}  // namespace inlay::detail

// ---- inlay/kernels/reduce/pool_window.hpp
// The input pixels under one pooling window.

namespace inlay::detail {

/// One axis of a window: `count` taps inside the input from coordinate `first` on, and `padded` within the padding.
struct PoolSpan {
  std::int64_t first;
  std::int64_t count;
  std::int64_t padded;

  static constexpr PoolSpan of(const WindowAxis& a, std::int64_t start) {
    if (start >= 0 && start + a.span() <= a.input) {
      return {start, a.kernel, a.kernel};
    }
    const auto taps_before = [&](std::int64_t end) {
      return std::min(divide_up(std::max<std::int64_t>(end - start, 0), a.dilation), a.kernel);
    };
    return {start + taps_before(0) * a.dilation, taps_before(a.input) - taps_before(0),
            taps_before(a.input + a.pad_end)};
  }
};

struct PoolWalk {
  Geometry geometry;
  bool count_padding;

  [[gnu::cold]] static PoolWalk configure(const Pool& layer, Setup& setup) {
    const Geometry g = Geometry::sliding(layer.window, setup.shape(0), layer.kernel, layer.overhang);
    const auto inside = [](const WindowAxis& a) { return static_cast<std::size_t>(std::min(a.kernel, a.input)); };
    setup.request_scratch(0, inside(g.depth) * inside(g.height) * inside(g.width) * 8);
    return {g, layer.count_padding};
  }

  /// Calls visit(pixels, count, divisor, output) for every output pixel, with pointers to the input pixels under it.
  template <class T, class Visitor>
  void run(const Operands& io, const Visitor& visit) const {
    const Geometry& g = geometry;
    io.parallel(g.lines(), std::uint64_t{2} * g.pixels() * g.channels * g.taps(),
                [&](std::size_t line, std::size_t worker) {
                  const T** pixels = io.worker_scratch<const T*>(worker);
                  const Geometry::Origin origin = g.origin(line);
                  const PoolSpan d = PoolSpan::of(g.depth, origin.z);
                  const PoolSpan h = PoolSpan::of(g.height, origin.y);
                  T* output = io.output<T>() + line * g.line_pixels() * g.channels;
                  std::size_t count = 0;
                  PoolSpan before{0, -1, 0};
                  for (std::int64_t x = 0; x < g.width.output; ++x, output += g.channels) {
                    const PoolSpan w = PoolSpan::of(g.width, x * g.width.stride - g.width.pad_begin);
                    if (w.count == before.count) {
                      const std::ptrdiff_t moved =
                          static_cast<std::ptrdiff_t>(w.first - before.first) * static_cast<std::ptrdiff_t>(g.channels);
                      std::for_each(pixels, pixels + count, [moved](const T*& pixel) { pixel += moved; });
                    } else {
                      count = point_at_window(io.input<T>(0), origin.image, d, h, w, pixels);
                    }
                    before = w;
                    const std::int64_t padded = extent_product(d.padded * h.padded, w.padded);
                    visit(pixels, count, count_padding ? padded : static_cast<std::int64_t>(count), output);
                  }
                });
  }

  /// Returns how many pixels there are.
  template <class T>
  [[gnu::noinline]] std::size_t point_at_window(const T* input, std::int64_t image, const PoolSpan& d,
                                                const PoolSpan& h, const PoolSpan& w, const T** pixels) const {
    const Geometry& g = geometry;
    std::size_t count = 0;
    for (std::int64_t kz = 0; kz < d.count; ++kz) {
      for (std::int64_t ky = 0; ky < h.count; ++ky) {
        const std::size_t row = g.row_offset(image, d.first + kz * g.depth.dilation, h.first + ky * g.height.dilation);
        for (std::int64_t kx = 0; kx < w.count; ++kx) {
          pixels[count++] = input + row + static_cast<std::size_t>(w.first + kx * g.width.dilation) * g.channels;
        }
      }
    }
    return count;
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/common/walk.hpp
// Walk: nested loops over any number of axes as data, so that no kernel is instantiated by rank.

#include <array>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {

/// A position, or a step, in each of up to three tensors.
using Places = std::array<std::ptrdiff_t, 3>;

constexpr Places places(std::int64_t a, std::int64_t b = 0, std::int64_t c = 0) {
  return {static_cast<std::ptrdiff_t>(a), static_cast<std::ptrdiff_t>(b), static_cast<std::ptrdiff_t>(c)};
}

struct WalkAxis {
  std::size_t extent = 1;
  Places steps{};
};

struct Walk {
  /// Outermost first. Tile needs two for each axis of a tensor.
  std::array<WalkAxis, 2 * max_rank> axes{};
  std::size_t rank = 0;

  /// Adds an innermost axis. It vanishes if its extent is 1, and joins the axis before it where the steps allow.
  [[gnu::noinline]] void push(std::int64_t extent, const Places& steps) {
    if (extent == 1) {
      return;
    }
    const WalkAxis axis{static_cast<std::size_t>(extent), steps};
    if (rank > 0 && axes[rank - 1].steps == places(steps[0] * extent, steps[1] * extent, steps[2] * extent)) {
      axes[rank - 1] = {axes[rank - 1].extent * axis.extent, steps};
    } else {
      axes[rank++] = axis;
    }
  }

  /// Takes off the innermost axis, for the caller to loop over. If there is none, it has one step.
  WalkAxis pop() { return rank == 0 ? WalkAxis{} : axes[--rank]; }

  [[nodiscard]] std::size_t count() const {
    std::size_t product = 1;
    for (std::size_t i = 0; i < rank; ++i) {
      product *= axes[i].extent;
    }
    return product;
  }
};

/// `for (Cursor at(walk); at; at.advance())` visits each position in row-major order.
class Cursor {
 public:
  explicit Cursor(const Walk& walk) : Cursor(walk, 0, walk.count()) {}

  /// Positions [first, first + count) only.
  [[gnu::noinline]] Cursor(const Walk& walk, std::size_t first, std::size_t count) : walk_(walk), left_(count) {
    for (std::size_t i = walk.rank; i-- > 0;) {
      index_[i] = 0;
      if (first != 0) {
        index_[i] = first % walk.axes[i].extent;
        first /= walk.axes[i].extent;
        move(walk.axes[i], static_cast<std::ptrdiff_t>(index_[i]));
      }
    }
  }

  explicit operator bool() const { return left_ != 0; }
  std::ptrdiff_t operator[](std::size_t tensor) const { return places_[tensor]; }

  [[gnu::noinline]] void advance() {
    --left_;
    for (std::size_t i = walk_.rank; i-- > 0;) {
      const WalkAxis& axis = walk_.axes[i];
      if (++index_[i] < axis.extent) {
        move(axis, 1);
        return;
      }
      index_[i] = 0;
      move(axis, 1 - static_cast<std::ptrdiff_t>(axis.extent));
    }
  }

 private:
  void move(const WalkAxis& axis, std::ptrdiff_t distance) {
    places_ = {places_[0] + axis.steps[0] * distance, places_[1] + axis.steps[1] * distance,
               places_[2] + axis.steps[2] * distance};
  }

  const Walk& walk_;
  std::size_t left_;
  Places places_{};
  std::array<std::size_t, 2 * max_rank> index_;
};

/// A tensor seen as [outer, extent, inner] around one axis. A fibre is the elements along that axis.
struct Fibres {
  std::size_t outer = 1;
  std::size_t extent = 1;
  std::size_t inner = 1;

  [[gnu::cold]] static Fibres along(const Shape& shape, std::int64_t axis) {
    const std::size_t index = wrap_axis(axis, shape.rank());
    return {shape.count(0, index), shape.count(index, index + 1), shape.count(index + 1)};
  }

  [[nodiscard]] std::size_t count() const { return outer * inner; }
  [[nodiscard]] std::ptrdiff_t step() const { return static_cast<std::ptrdiff_t>(inner); }
  [[nodiscard]] std::ptrdiff_t first(std::size_t fibre) const {
    return static_cast<std::ptrdiff_t>(inner == 1 ? fibre * extent : fibre / inner * extent * inner + fibre % inner);
  }
};

/// Calls work(first, size, worker) on pieces of `count` items that each touch `item_bytes`. A piece stays in cache.
template <class Work>
void parallel_pieces(const Operands& io, std::size_t count, std::size_t item_bytes, const Work& work) {
  constexpr std::size_t piece_bytes = 32768;
  const std::size_t piece = divide_up(piece_bytes, std::max<std::size_t>(item_bytes, 1));
  io.parallel(divide_up(count, piece), std::uint64_t{count} * item_bytes, [&](std::size_t index, std::size_t worker) {
    work(index * piece, std::min(piece, count - index * piece), worker);
  });
}

}  // namespace inlay::detail

// ---- inlay/kernels/reduce/reduce.hpp
// Reduce: a plain version for every type and operation, and vector ones for the sum, mean, minimum and maximum of
// floats.

#include <cmath>
#include <limits>

namespace inlay {
namespace detail {

/// Steps are in elements of the input.
struct Reduction {
  ReduceOp op = ReduceOp::Sum;
  DType type = DType::Float32;
  /// Over the outputs; a vector version takes the innermost axis out as `width`, if it is the input's innermost too.
  Walk kept{};
  std::size_t width = 1;
  /// Over the elements of one output: a run of them at each position.
  Walk runs{};
  WalkAxis run{};
  std::size_t count = 0;
  bool vectorised = false;

  /// `floats` is the type that has the vector versions.
  [[gnu::cold]] Status configure(const Reduce& layer, Setup& setup, DType floats) {
    INLAY_TRY_ASSIGN(const Dims axes, reduced_axes(setup, layer.empty_means_all));
    const Shape& x = setup.shape(0);
    *this = {layer.op, setup.type(0)};
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      (has_axis(axes, axis) ? runs : kept).push(x[axis], places(x.product(axis + 1)));
    }
    count = runs.count();
    run = runs.pop();
    vectorised = type == floats && count > 1 && op != ReduceOp::Product && op != ReduceOp::LogSumExp;
    if (vectorised) {
      width = run.steps[0] == 1 ? 1 : kept.pop().extent;
      setup.name_kernel(width == 1 ? "rows" : "columns");
    }
    return {};
  }

  [[gnu::noinline]] void run_plain(const Operands& io) const {
    parallel_pieces(io, kept.count(), count * 16, [&](std::size_t output, std::size_t outputs, std::size_t) {
      for (Cursor at(kept, output, outputs); at; at.advance(), ++output) {
        if (count == 0) {
          store_element(type, io.output(), output, of_nothing());
        } else if (op == ReduceOp::LogSumExp) {
          store_element(type, io.output(), output, log_sum_exp(io.input(0), at[0]));
        } else {
          visit_wide(type, [&]<class Wide>(Wide) {
            const Wide total = fold<Wide>(op, io.input(0), at[0]);
            store_element(type, io.output(), output, op == ReduceOp::Mean ? total / static_cast<Wide>(count) : total);
          });
        }
      }
    });
  }

  /// With LogSumExp, adds up exp(element - shift).
  template <class Wide>
  [[gnu::noinline]] Wide fold(ReduceOp how, const void* x, std::ptrdiff_t origin, double shift = 0) const {
    std::array<Wide, wide_chunk> chunk;
    Wide total = how == ReduceOp::Product ? 1 : 0;
    if (how == ReduceOp::Min || how == ReduceOp::Max) {
      load_elements(type, x, origin, 1, 1, &total);
    }
    for (Cursor at(runs); at; at.advance()) {
      for (std::size_t done = 0; done < run.extent; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, run.extent - done);
        const std::ptrdiff_t first = origin + at[0] + static_cast<std::ptrdiff_t>(done) * run.steps[0];
        load_elements(type, x, first, run.steps[0], size, chunk.data());
        for (std::size_t i = 0; i < size; ++i) {
          if constexpr (std::floating_point<Wide>) {
            chunk[i] = how == ReduceOp::LogSumExp ? std::exp(chunk[i] - shift) : chunk[i];
          }
          total = combine(how, total, chunk[i]);
        }
      }
    }
    return total;
  }

 private:
  [[nodiscard]] double of_nothing() const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::array results{0.0, std::numeric_limits<double>::quiet_NaN(), 1.0, infinity, -infinity, -infinity};
    return type == DType::Bool && op == ReduceOp::Max ? 0 : results[static_cast<std::size_t>(op)];
  }

  [[nodiscard]] double log_sum_exp(const void* x, std::ptrdiff_t origin) const {
    const auto largest = fold<double>(ReduceOp::Max, x, origin);
    return std::isfinite(largest) ? largest + std::log(fold<double>(op, x, origin, largest)) : largest;
  }
};

/// Float16 is widened as it is read, so that every sum is in float32.
template <class Micro>
class VectorReduction {
 public:
  using Scalar = typename Micro::Scalar;

  VectorReduction(const Micro& micro, const Reduction& r)
      : micro_(micro),
        r_(r),
        adds_(r.op != ReduceOp::Min && r.op != ReduceOp::Max),
        sign_(r.op == ReduceOp::Min ? -1 : 1),
        divisor_(r.op == ReduceOp::Mean ? static_cast<float>(r.count) : sign_) {}

  void run(const Operands& io) const {
    const std::size_t strips = divide_up(r_.width, reduction_strip);
    const std::size_t strip_bytes = r_.count * std::min(r_.width, reduction_strip) * sizeof(Scalar);
    parallel_pieces(io, r_.kept.count() * strips, strip_bytes, [&](std::size_t task, std::size_t tasks, std::size_t) {
      std::size_t column = task % strips * reduction_strip;
      Scalar* y = io.output<Scalar>() + task / strips * r_.width;
      for (Cursor at(r_.kept, task / strips, tasks); tasks > 0; --tasks) {
        const Scalar* x = io.input<Scalar>(0) + at[0];
        if (r_.width == 1) {
          *y = Scalar(along_rows(x));
        } else {
          down_columns(x + column, y + column, std::min(reduction_strip, r_.width - column));
        }
        if (column += reduction_strip; column >= r_.width) {
          column = 0;
          y += r_.width;
          at.advance();
        }
      }
    });
  }

 private:
  [[nodiscard]] float identity() const { return adds_ ? 0 : -std::numeric_limits<float>::infinity(); }

  double merged_row(double total, const auto& floats, const float* x, std::size_t count) const {
    const float part = (adds_ ? floats.sum_row : floats.max_row)(x, count, sign_);
    return combine<double>(adds_ ? ReduceOp::Sum : ReduceOp::Max, total, part);
  }

  float along_rows(const Half* x) const {
    double total = identity();
    std::array<float, reduction_strip> wide;
    for (Cursor at(r_.runs); at; at.advance()) {
      for (std::size_t done = 0; done < r_.run.extent; done += wide.size()) {
        const std::size_t count = std::min(wide.size(), r_.run.extent - done);
        micro_.widen(x + at[0] + done, wide.data(), count);
        total = merged_row(total, micro_.wide, wide.data(), count);
      }
    }
    return static_cast<float>(total) / divisor_;
  }

  float along_rows(const float* x) const {
    double total = identity();
    for (Cursor at(r_.runs); at; at.advance()) {
      total = merged_row(total, micro_, x + at[0], r_.run.extent);
    }
    return static_cast<float>(total) / divisor_;
  }

  void down_columns(const float* x, float* y, std::size_t width) const {
    std::fill_n(y, width, identity());
    for (Cursor at(r_.runs); at; at.advance()) {
      (adds_ ? micro_.sum_columns : micro_.max_columns)(x + at[0], r_.run.steps[0], r_.run.extent, sign_, y, width);
    }
    micro_.divide_row(y, width, divisor_);
  }

  void down_columns(const Half* x, Half* y, std::size_t width) const {
    std::array<float, reduction_strip> totals;
    std::array<float, reduction_strip> wide;
    const std::size_t most_rows = wide.size() / width;
    std::fill_n(totals.data(), width, identity());
    for (Cursor at(r_.runs); at; at.advance()) {
      for (std::size_t done = 0; done < r_.run.extent; done += most_rows) {
        const std::size_t rows = std::min(most_rows, r_.run.extent - done);
        for (std::size_t row = 0; row < rows; ++row) {
          micro_.widen(x + at[0] + static_cast<std::ptrdiff_t>(done + row) * r_.run.steps[0], &wide[row * width],
                       width);
        }
        (adds_ ? micro_.wide.sum_columns : micro_.wide.max_columns)(wide.data(), static_cast<std::ptrdiff_t>(width),
                                                                    rows, sign_, totals.data(), width);
      }
    }
    micro_.wide.divide_row(totals.data(), width, divisor_);
    micro_.narrow(totals.data(), y, width);
  }

  const Micro& micro_;
  const Reduction& r_;
  bool adds_;
  /// A minimum is the negated maximum of the negated elements.
  float sign_;
  float divisor_;
};

}  // namespace detail

template <class Backend>
struct Kernel<Reduce, Backend> {
  using Params = detail::Reduction;

  [[gnu::cold]] static Status configure(const Reduce& layer, Setup& setup, Params& r) {
    return r.configure(layer, setup, dtype_of<detail::ScalarOf<Backend>>);
  }

  static void run(const Params& r, const Operands& io) {
    if (!r.vectorised) {
      return r.run_plain(io);
    }
    detail::VectorReduction(detail::micro_kernels<Backend>(io), r).run(io);
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/pool.hpp
// IntegerPool and IntegerReduce.

namespace inlay {
namespace detail {

struct IntegerPooling {
  /// Its channels count bytes.
  PoolWalk walk;
  PixelMerge merge;
  PoolOp op;
  IntegerEnds ends;

  [[gnu::cold]] Status configure(const IntegerPool& layer, Setup& setup) {
    *this = {PoolWalk::configure(layer.pool, setup), {setup.type(0)}, layer.pool.op, layer.ends};
    setup.name_kernel(merge.by_vectors(std::min(walk.geometry.channels, channel_block)) ? "vector" : "plain");
    walk.geometry.channels *= size_of(merge.type);
    return {};
  }

  template <class Micro>
  [[gnu::noinline]] void run(const Micro& micro, const Operands& io) const {
    const std::size_t channels = walk.geometry.channels / size_of(merge.type);
    const std::int32_t low = ends.output.lowest();
    const std::int32_t high = ends.output.highest();
    walk.run<std::uint8_t>(
        io, [&](const std::uint8_t* const* pixels, std::size_t count, std::int64_t divisor, std::uint8_t* y) {
          if (op == PoolOp::Max) {
            merge.largest(micro, pixels, count, channels, low, high, y);
            return;
          }
          PixelMerge::for_each_block(channels, [&](std::size_t first, std::size_t size) {
            average(micro, pixels, count, op == PoolOp::Sum ? 1 : std::max<std::int64_t>(divisor, 1), first, size, y);
          });
        });
  }

 private:
  template <class Micro>
  [[gnu::noinline]] void average(const Micro& micro, const std::uint8_t* const* pixels, std::size_t count,
                                 std::int64_t divisor, std::size_t first, std::size_t size, std::uint8_t* y) const {
    ChannelTotals totals{};
    merge.add(micro, pixels, count, first, size, totals);
    // TFLite averages the stored integers, so its ties round away from a stored 0.
    const bool as_stored = is_fixed_point(ends) && stored_alike(ends, merge.type) && divisor <= max_extent;
    const std::int64_t zero = ends.input.zero_point;
    if (merge.type != DType::Int16 && divisor <= 256 && count <= 256) {
      const auto offset =
          static_cast<std::int32_t>(((as_stored ? divisor : 0) - static_cast<std::int64_t>(count)) * zero);
      micro.store_short_averages(ends, totals, offset, static_cast<float>(divisor), as_stored, y + first, size);
      return;
    }
    store_totals(ends, totals, count, y, first, size, [&](std::int64_t sum) {
      if (!as_stored) {
        return rescaled_quotient(ends, sum, divisor);
      }
      sum += zero * divisor;
      return (sum + (sum > 0 ? divisor / 2 : -(divisor / 2))) / divisor - zero;
    });
  }
};

struct IntegerReduction {
  Reduction walk;
  PixelMerge merge;
  IntegerEnds ends;
  std::int64_t divisor;
  /// TFLite's: the ratio of the scales, over the divisor.
  FixedFactor factor;

  [[gnu::cold]] Status configure(const IntegerReduce& layer, Setup& setup) {
    INLAY_TRY(walk.configure(layer.reduce, setup, DType::Float32));
    walk.width = walk.kept.rank > 0 && walk.kept.axes[walk.kept.rank - 1].steps[0] == 1 ? walk.kept.pop().extent : 1;
    merge = {walk.type};
    ends = layer.ends;
    divisor = walk.op == ReduceOp::Mean ? std::max<std::int64_t>(static_cast<std::int64_t>(walk.count), 1) : 1;
    factor = FixedFactor::of(double{ends.input.scale} / ends.output.quantization.scale);
    const int spare =
        std::min<int>({63 - std::countl_zero(static_cast<std::uint64_t>(divisor)), 32, 31 + factor.shift});
    factor = {static_cast<std::int32_t>((std::int64_t{factor.mantissa} << spare) / divisor), factor.shift - spare};
    setup.name_kernel(merge.by_vectors(std::min(walk.width, channel_block)) ? "vector" : "plain");
    return {};
  }

  template <class Micro>
  [[gnu::noinline]] void run(const Micro& micro, const Operands& io) const {
    parallel_pieces(io, walk.kept.count(), walk.count * walk.width,
                    [&](std::size_t row, std::size_t rows, std::size_t) {
                      for (Cursor at(walk.kept, row, rows); at; at.advance(), ++row) {
                        PixelMerge::for_each_block(walk.width, [&](std::size_t first, std::size_t size) {
                          ChannelTotals totals = sums(micro, io.input<std::uint8_t>(0), at[0], first, size);
                          store_totals(ends, totals, walk.count, io.output(), row * walk.width + first, size,
                                       [&](std::int64_t sum) { return scaled(sum); });
                        });
                      }
                    });
  }

 private:
  template <class Micro>
  [[nodiscard]] ChannelTotals sums(const Micro& micro, const std::uint8_t* x, std::ptrdiff_t origin, std::size_t first,
                                   std::size_t size) const {
    if (walk.width == 1) {
      return {walk.fold<std::int64_t>(ReduceOp::Sum, x, origin)};
    }
    const auto bytes = static_cast<std::ptrdiff_t>(size_of(walk.type));
    ChannelTotals totals{};
    std::array<const std::uint8_t*, 128> pixels;
    for (Cursor at(walk.runs); at; at.advance()) {
      for (std::size_t done = 0; done < walk.run.extent; done += pixels.size()) {
        const std::size_t count = std::min(pixels.size(), walk.run.extent - done);
        for (std::size_t i = 0; i < count; ++i) {
          pixels[i] = x + (origin + at[0] + static_cast<std::ptrdiff_t>(done + i) * walk.run.steps[0]) * bytes;
        }
        merge.add(micro, pixels.data(), count, first, size, totals);
      }
    }
    return totals;
  }

  [[nodiscard]] std::int64_t scaled(std::int64_t sum) const {
    // Where TFLite's 32 bits would overflow, real arithmetic takes over.
    if (!is_fixed_point(ends) || std::abs(sum) > max_extent >> std::max<int>(factor.shift, 0)) {
      return rescaled_quotient(ends, sum, divisor);
    }
    return fixed_times(ends.output.rounding, factor, static_cast<std::int32_t>(sum));
  }
};

/// A kernel whose parameters do its work.
template <class Work, class Backend>
struct DelegatingKernel {
  using Params = Work;

  template <class L>
  [[gnu::cold]] static Status configure(const L& layer, Setup& setup, Params& work) {
    return work.configure(layer, setup);
  }
  static void run(const Params& work, const Operands& io) { work.run(micro_kernels<Backend>(io), io); }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerPool, Backend> : detail::DelegatingKernel<detail::IntegerPooling, Backend> {};

template <class Backend>
struct Kernel<IntegerReduce, Backend> : detail::DelegatingKernel<detail::IntegerReduction, Backend> {};

}  // namespace inlay

// ---- inlay/backends/cortex_m/byte_pool.hpp
// IntegerPool for the CortexM backend: maxima, and TFLite's averages, of bytes, in little code and with no scratch. All
// else goes to the shared kernel.

namespace inlay::detail {

template <class Shared>
struct BytePoolKernel {
  struct Params {
    bool by_bytes;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerPool& layer, Setup& setup, Params& p) {
    const Pool& pool = layer.pool;
    const Geometry g = Geometry::sliding(pool.window, setup.shape(0), pool.kernel, pool.overhang);
    const bool stored_average = pool.op == PoolOp::Average && is_fixed_point(layer.ends) && !pool.count_padding;
    // Sums of that many bytes fit 32 bits.
    constexpr std::int64_t most_taps = 1 << 22;
    p.by_bytes = (pool.op == PoolOp::Max || stored_average) && stored_alike(layer.ends, setup.type(0)) &&
                 size_of(setup.type(0)) == 1 && pool.kernel.size() <= 2 && fits_32_bits(g) && g.height.dilation == 1 &&
                 g.width.dilation == 1 && g.height.kernel * g.width.kernel <= most_taps;
    if (!p.by_bytes) {
      return Shared::configure(layer, setup, p.shared);
    }
    INLAY_TRY_ASSIGN(Plan * plan, allocate_plan<Plan>(setup));
    *plan = {narrowed(g.height),
             narrowed(g.width),
             static_cast<std::uint32_t>(g.batch),
             static_cast<std::uint32_t>(g.channels),
             pool.op == PoolOp::Max ? 1U : 0U,
             setup.type(0) == DType::Int8 ? 128 : 0,
             static_cast<std::int32_t>(layer.ends.input.zero_point),
             layer.ends.output.lowest(),
             layer.ends.output.highest()};
    setup.name_kernel("bytes");
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    p.by_bytes ? run_bytes(*io.table<Plan>(), io.input<std::uint8_t>(0), io.output<std::uint8_t>())
               : Shared::run(p.shared, io);
  }

 private:
  struct Plan {
    ColumnAxis height;
    ColumnAxis width;
    std::uint32_t batch;
    std::uint32_t channels;
    std::uint32_t takes_maximum;
    /// Flipping it adds 128 to an int8, so that all bytes add and compare as unsigned ones.
    std::int32_t sign_bit;
    std::int32_t zero_point;
    std::int32_t low;
    std::int32_t high;
  };

  /// The part of a window's axis that is inside the input.
  struct Inside {
    std::size_t first;
    std::size_t count;

    static Inside of(const ColumnAxis& a, std::int32_t output) {
      const std::int32_t start = output * a.stride - a.pad;
      const auto first = std::clamp<std::int32_t>(start, 0, a.input);
      const auto end = std::clamp<std::int32_t>(start + a.kernel, first, a.input);
      return {static_cast<std::size_t>(first), static_cast<std::size_t>(end - first)};
    }
  };

  /// One channel of one window.
  static std::int32_t merge(const Plan& plan, const std::uint8_t* image, Inside rows, Inside columns) {
    const std::size_t pitch = plan.channels;
    std::int32_t sum = 0;
    std::int32_t largest = 0;
    for (std::size_t y = rows.first; y < rows.first + rows.count; ++y) {
      const std::size_t first = (y * static_cast<std::size_t>(plan.width.input) + columns.first) * pitch;
      for (std::size_t i = first; i != first + columns.count * pitch; i += pitch) {
        const std::int32_t value = image[i] ^ plan.sign_bit;
        sum += value;
        largest = std::max(largest, value);
      }
    }
    if (plan.takes_maximum != 0) {
      return largest - plan.sign_bit;
    }
    const auto count = static_cast<std::int32_t>(rows.count * columns.count);
    sum -= count * plan.sign_bit;
    return count == 0 ? plan.zero_point : (sum + (sum > 0 ? count / 2 : -(count / 2))) / count;
  }

  [[gnu::noinline]] static void run_bytes(const Plan& plan, const std::uint8_t* image, std::uint8_t* output) {
    const std::size_t image_bytes =
        static_cast<std::size_t>(plan.height.input) * static_cast<std::size_t>(plan.width.input) * plan.channels;
    for (std::size_t n = 0; n < plan.batch; ++n, image += image_bytes) {
      for (std::int32_t y = 0; y < plan.height.output; ++y) {
        for (std::int32_t x = 0; x < plan.width.output; ++x) {
          const Inside rows = Inside::of(plan.height, y);
          const Inside columns = Inside::of(plan.width, x);
          for (std::size_t c = 0; c < plan.channels; ++c) {
            *output++ =
                static_cast<std::uint8_t>(std::clamp(merge(plan, image + c, rows, columns), plan.low, plan.high));
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/elementwise/plain_unary.hpp
// Unary functions on runs of elements of any type.

#include <algorithm>
#include <array>
#include <cmath>

namespace inlay::detail {

[[gnu::noinline]] inline double apply_unary(const Unary& f, double x) {
  const auto clamp = [](double value, double low, double high) { return std::min(std::max(value, low), high); };
  const auto softplus = [&] { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); };
  switch (f.op) {
    case UnaryOp::Identity:
    case UnaryOp::Not: break;
    case UnaryOp::Clamp: return clamp(x, f.alpha, f.beta);
    case UnaryOp::Affine: return f.alpha * x + f.beta;
    case UnaryOp::LeakyRelu: return x < 0 ? f.alpha * x : x;
    case UnaryOp::Elu: return f.beta * (x < 0 ? f.alpha * std::expm1(x) : x);
    case UnaryOp::HardSigmoid: return clamp(f.alpha * x + f.beta, 0, 1);
    case UnaryOp::HardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
    case UnaryOp::Sigmoid: return 1 / (1 + std::exp(-x));
    case UnaryOp::Silu: return x / (1 + std::exp(-x));
    case UnaryOp::Tanh: return std::tanh(x);
    case UnaryOp::Gelu: return x / 2 * std::erfc(-x * 0.7071067811865476);
    case UnaryOp::GeluTanh: return x / 2 * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case UnaryOp::Softplus: return softplus();
    case UnaryOp::Softsign: return x / (1 + std::fabs(x));
    case UnaryOp::Mish: return x * std::tanh(softplus());
    case UnaryOp::Abs: return std::fabs(x);
    case UnaryOp::Neg: return -x;
    case UnaryOp::Sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case UnaryOp::Square: return x * x;
    case UnaryOp::Floor: return std::floor(x);
    case UnaryOp::Ceil: return std::ceil(x);
    case UnaryOp::Round: return std::nearbyint(x);
    case UnaryOp::Reciprocal: return 1 / x;
    case UnaryOp::Sqrt: return std::sqrt(x);
    case UnaryOp::Rsqrt: return 1 / std::sqrt(x);
    case UnaryOp::Exp: return std::exp(x);
    case UnaryOp::Log: return std::log(x);
    case UnaryOp::Erf: return std::erf(x);
    case UnaryOp::Sin: return std::sin(x);
    case UnaryOp::Cos: return std::cos(x);
    case UnaryOp::Tan: return std::tan(x);
    case UnaryOp::Asin: return std::asin(x);
    case UnaryOp::Acos: return std::acos(x);
    case UnaryOp::Atan: return std::atan(x);
    case UnaryOp::Sinh: return std::sinh(x);
    case UnaryOp::Cosh: return std::cosh(x);
    case UnaryOp::Asinh: return std::asinh(x);
    case UnaryOp::Acosh: return std::acosh(x);
    case UnaryOp::Atanh: return std::atanh(x);
  }
  return x;
}

/// Wraps on overflow, as the stored type will.
template <std::integral Wide>
[[gnu::noinline]] Wide apply_unary(const Unary& f, Wide x) {
  const auto bits = static_cast<std::uint64_t>(x);
  switch (f.op) {
    case UnaryOp::Identity:
    case UnaryOp::Floor:
    case UnaryOp::Ceil:
    case UnaryOp::Round: return x;
    case UnaryOp::Clamp: return std::min(std::max(x, convert_element<Wide>(f.alpha)), convert_element<Wide>(f.beta));
    case UnaryOp::Abs: return x > 0 ? x : static_cast<Wide>(0 - bits);
    case UnaryOp::Neg: return static_cast<Wide>(0 - bits);
    case UnaryOp::Square: return static_cast<Wide>(bits * bits);
    case UnaryOp::Not: return static_cast<Wide>(~bits);
    default: return convert_element<Wide>(apply_unary(f, static_cast<double>(x)));
  }
}

/// Any type, in place or not.
[[gnu::noinline]] inline void plain_unary_row(const Unary& f, DType type, const void* input, void* output,
                                              std::size_t count) {
  const Unary applied = type == DType::Bool && f.op == UnaryOp::Not ? Unary{UnaryOp::Affine, -1, 1} : f;
  visit_wide(type, [&]<class Wide>(Wide) {
    std::array<Wide, wide_chunk> chunk;
    for (std::size_t done = 0; done < count; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, count - done);
      load_elements(type, input, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
      for (std::size_t i = 0; i < size; ++i) {
        chunk[i] = apply_unary(applied, chunk[i]);
      }
      store_elements(type, output, static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
    }
  });
}

}  // namespace inlay::detail

// ---- inlay/kernels/elementwise/plain_binary.hpp
// Binary operations on one plane of a broadcast, for every type.

#include <cmath>

namespace inlay::detail {

template <class Wide>
constexpr Wide compare_or_pick(BinaryOp op, Wide a, Wide b) {
  switch (op) {
    case BinaryOp::Min: return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression): a NaN test
    case BinaryOp::Max: return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case BinaryOp::Equal: return a == b;
    case BinaryOp::NotEqual: return a != b;
    case BinaryOp::Less: return a < b;
    case BinaryOp::LessEqual: return a <= b;
    case BinaryOp::Greater: return a > b;
    default: return a >= b;
  }
}

[[gnu::noinline]] inline double apply_binary(BinaryOp op, double a, double b) {
  switch (op) {
    case BinaryOp::Add: return a + b;
    case BinaryOp::Sub: return a - b;
    case BinaryOp::Mul: return a * b;
    case BinaryOp::Div:
    case BinaryOp::FloorDiv: return a / b;
    case BinaryOp::Prelu: return a < 0 ? a * b : a;
    case BinaryOp::SquaredDifference: return (a - b) * (a - b);
    case BinaryOp::Pow: return std::pow(a, b);
    case BinaryOp::Remainder: return std::fmod(a, b);
    case BinaryOp::Atan2: return std::atan2(a, b);
    case BinaryOp::Mod: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    default: return compare_or_pick(op, a, b);
  }
}

constexpr bool divides(BinaryOp op) {
  return op == BinaryOp::Div || op == BinaryOp::FloorDiv || op == BinaryOp::Mod || op == BinaryOp::Remainder;
}

/// `b` is not 0.
template <std::integral Wide>
constexpr Wide divide_integers(BinaryOp op, Wide a, Wide b) {
  // The one quotient that overflows would trap.
  const bool negates = std::is_signed_v<Wide> && b == static_cast<Wide>(-1);
  const Wide quotient = negates ? static_cast<Wide>(0 - static_cast<std::uint64_t>(a)) : a / b;
  const Wide rest = negates ? 0 : a % b;
  const bool rounded_up = rest != 0 && (rest > 0) != (b > 0);
  switch (op) {
    case BinaryOp::Div: return quotient;
    case BinaryOp::FloorDiv: return rounded_up ? quotient - 1 : quotient;
    case BinaryOp::Mod: return rounded_up ? rest + b : rest;
    default: return rest;
  }
}

template <std::integral Wide>
[[gnu::noinline]] Wide apply_binary(BinaryOp op, Wide a, Wide b) {
  if (divides(op)) {
    return divide_integers(op, a, b);
  }
  auto x = static_cast<std::uint64_t>(a);
  auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case BinaryOp::Add: return static_cast<Wide>(x + y);
    case BinaryOp::Sub: return static_cast<Wide>(x - y);
    case BinaryOp::Mul: return static_cast<Wide>(x * y);
    case BinaryOp::Prelu: return a > 0 || std::is_unsigned_v<Wide> ? a : static_cast<Wide>(x * y);
    case BinaryOp::SquaredDifference: return static_cast<Wide>((x - y) * (x - y));
    case BinaryOp::And: return a & b;
    case BinaryOp::Or: return a | b;
    case BinaryOp::Xor: return a ^ b;
    case BinaryOp::ShiftLeft: return y < 64 ? static_cast<Wide>(x << y) : 0;
    case BinaryOp::ShiftRight: return y < 64 ? a >> y : (a >> 63) >> 1;
    case BinaryOp::Atan2: return static_cast<Wide>(std::atan2(static_cast<double>(a), static_cast<double>(b)));
    case BinaryOp::Pow: break;
    default: return compare_or_pick(op, a, b);
  }
  if (std::is_signed_v<Wide> && (y >> 63) != 0 && x != 1 && x != ~std::uint64_t{0}) {
    return 0;
  }
  std::uint64_t power = 1;
  for (; y != 0; y >>= 1, x *= x) {
    power *= (y & 1) != 0 ? x : 1;
  }
  return static_cast<Wide>(power);
}

/// Returns false at an integer division by zero.
[[gnu::noinline]] inline bool plain_binary_plane(const Binary& f, DType type, const BinaryPlane& plane, const void* a,
                                                 const void* b, void* output) {
  const DType result_type = f.compares() ? DType::Bool : type;
  const auto offset = [](std::size_t index) { return static_cast<std::ptrdiff_t>(index); };
  return visit_wide(type, [&]<class Wide>(Wide) {
    std::array<Wide, wide_chunk> left;
    std::array<Wide, wide_chunk> right;
    for (std::size_t row = 0; row < plane.rows; ++row) {
      for (std::size_t done = 0; done < plane.columns; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, plane.columns - done);
        const auto load = [&](const BinaryPlane::Side& side, const void* data, Wide* chunk) {
          load_elements(type, data, offset(side.first + row * side.row_stride + done * side.step), offset(side.step),
                        size, chunk);
        };
        load(plane.a, a, left.data());
        load(plane.b, b, right.data());
        for (std::size_t i = 0; i < size; ++i) {
          if (std::integral<Wide> && right[i] == 0 && divides(f.op)) {
            return false;
          }
          left[i] = apply_binary(f.op, left[i], right[i]);
        }
        const std::size_t first = plane.output + row * plane.columns + done;
        store_elements(result_type, output, offset(first), 1, size, left.data());
        // The quotient is rounded to its type before the floor, as frameworks do: 1 // 0.1f is 10.
        if (void* stored = static_cast<std::byte*>(output) + first * size_of(result_type); f.op == BinaryOp::FloorDiv) {
          plain_unary_row({UnaryOp::Floor}, result_type, stored, stored, size);
        }
      }
    }
    return true;
  });
}

}  // namespace inlay::detail

// ---- inlay/kernels/common/broadcast.hpp
// Walks the broadcast of two shapes as planes of two axes, after merging the axes that both inputs treat alike.

namespace inlay::detail {

inline void allow_unbroadcast_in_place(Setup& setup) {
  for (std::size_t i = 0; i < setup.input_count(); ++i) {
    if (setup.input(i).count() == setup.output().count()) {
      setup.allow_in_place(i);
    }
  }
}

struct BroadcastWalk {
  /// Innermost first.
  Dims extents{};
  Dims a_steps{};
  Dims b_steps{};
  std::size_t task_columns = 0;
  std::size_t task_rows = 0;
  std::size_t task_count = 0;

  /// The output is not empty.
  static BroadcastWalk of(const Shape& output, const Shape& a, const Shape& b) {
    BroadcastWalk walk;
    walk.merge_axes(output, a, b);
    return walk;
  }

  [[nodiscard]] std::size_t tasks() const { return task_count; }

  [[nodiscard, gnu::noinline]] BinaryPlane plane(std::size_t task) const {
    const std::size_t across = divide_up(extent(0), task_columns);
    const std::size_t down = divide_up(extent(1), task_rows);
    const std::size_t column = task % across * task_columns;
    const std::size_t row = task / across % down * task_rows;
    std::size_t outer = task / across / down;
    const auto side = [&](const Dims& strides) {
      const auto step = static_cast<std::size_t>(strides[0]);
      const auto row_stride = static_cast<std::size_t>(strides[1]);
      return BinaryPlane::Side{row * row_stride + column * step, row_stride, step};
    };
    BinaryPlane plane{std::min(task_rows, extent(1) - row), std::min(task_columns, extent(0) - column), side(a_steps),
                      side(b_steps), (outer * extent(1) + row) * extent(0) + column};
    for (std::size_t axis = 2; axis < extents.size(); outer /= extent(axis++)) {
      plane.a.first += outer % extent(axis) * static_cast<std::size_t>(a_steps[axis]);
      plane.b.first += outer % extent(axis) * static_cast<std::size_t>(b_steps[axis]);
    }
    return plane;
  }

 private:
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return static_cast<std::size_t>(extents[axis]); }

  void add_axis(std::int64_t extent, std::int64_t a_stride, std::int64_t b_stride) {
    extents.push_back(extent);
    a_steps.push_back(a_stride);
    b_steps.push_back(b_stride);
  }

  [[gnu::cold, gnu::noinline]] void merge_axes(const Shape& output, const Shape& a, const Shape& b) {
    const Dims a_strides = broadcast_strides(a, output.rank());
    const Dims b_strides = broadcast_strides(b, output.rank());
    for (std::size_t axis = output.rank(); axis-- > 0;) {
      if (output[axis] == 1) {
        continue;
      }
      if (!extents.empty() && a_strides[axis] == a_steps.back() * extents.back() &&
          b_strides[axis] == b_steps.back() * extents.back()) {
        extents.back() *= output[axis];
      } else {
        add_axis(output[axis], a_strides[axis], b_strides[axis]);
      }
    }
    while (extents.size() < 2) {
      add_axis(1, 1, 1);
    }
    constexpr std::size_t elements_per_task = 8192;
    task_columns = std::min(extent(0), elements_per_task);
    task_rows = std::min(extent(1), elements_per_task / task_columns);
    task_count = divide_up(extent(0), task_columns) * divide_up(extent(1), task_rows) * Shape(extents).count(2);
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/binary.hpp
// The IntegerBinary kernel.

namespace inlay {
template <class Backend>
struct Kernel<IntegerBinary, Backend> {
  struct Params {
    detail::IntegerArithmetic arithmetic;
    detail::BroadcastWalk walk;
    std::size_t count;
    bool vectorised;
  };

  [[gnu::cold]] static Status configure(const IntegerBinary& layer, Setup& setup, Params& params) {
    params = {detail::IntegerArithmetic::of(layer),
              detail::BroadcastWalk::of(setup.output().shape, setup.shape(0), setup.shape(1)), setup.output().count(),
              size_of(layer.output.type) == 1 && layer.output.rounding != Rounding::FixedSingle};
    detail::allow_unbroadcast_in_place(setup);
    setup.name_kernel(params.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    io.parallel(params.walk.tasks(), std::uint64_t{params.count} * 4, [&](std::size_t task, std::size_t /*worker*/) {
      const detail::BinaryPlane plane = params.walk.plane(task);
      if (params.vectorised) {
        const bool in_float = params.arithmetic.layer.output.rounding == Rounding::NearestEven;
        const auto& micro = detail::micro_kernels<Backend>(io);
        return (in_float ? micro.binary_in_float : micro.binary_in_fixed_point)(
            params.arithmetic, plane, io.input<std::uint8_t>(0), io.input<std::uint8_t>(1), io.output<std::uint8_t>());
      }
      for (std::size_t row = 0; row < plane.rows; ++row) {
        run_plain(params.arithmetic, plane, row, io);
      }
    });
  }

 private:
  static void run_plain(const detail::IntegerArithmetic& f, const detail::BinaryPlane& plane, std::size_t row,
                        const Operands& io) {
    using Scalar = detail::ScalarIntegers;
    const IntegerOutput& output = f.layer.output;
    const auto times = [&](detail::FixedFactor factor, std::int32_t x, bool /*is_term*/) {
      return detail::fixed_times(output.rounding, factor, x);
    };
    for (std::size_t column = 0; column < plane.columns; ++column) {
      const auto load = [&](std::size_t input, const detail::BinaryPlane::Side& side, const IntegerScale& scale) {
        const std::size_t index = side.first + row * side.row_stride + column * side.step;
        return static_cast<std::int32_t>(detail::load_element<std::int64_t>(output.type, io.input(input), index) -
                                         scale.zero_point);
      };
      const std::int32_t x = load(0, plane.a, f.layer.a);
      const std::int32_t y = load(1, plane.b, f.layer.b);
      const std::int64_t steps =
          output.rounding == Rounding::NearestEven ? f.in_float<Scalar>(x, y) : f.in_fixed_point<Scalar>(x, y, times);
      detail::store_element(
          output.type, io.output(), plane.output + row * plane.columns + column,
          std::clamp<std::int64_t>(steps + output.quantization.zero_point, output.lowest(), output.highest()));
    }
  }
};

}  // namespace inlay

// ---- inlay/backends/cortex_m/quad_binary.hpp
// IntegerBinary for the CortexM backend: TFLite's sums and differences of equal shapes, four elements at a time. All
// else goes to the shared kernel.

namespace inlay::detail {

template <class Q, class Shared>
struct QuadBinaryKernel {
  struct Params {
    bool by_quads;
    typename Shared::Params shared;
  };

  [[gnu::cold]] static Status configure(const IntegerBinary& layer, Setup& setup, Params& p) {
    INLAY_TRY(Shared::configure(layer, setup, p.shared));
    const std::size_t count = setup.output().count();
    const IntegerArithmetic f = IntegerArithmetic::of(layer);
    p.by_quads = is_small(f.result) && layer.op != BinaryOp::Mul && layer.output.rounding == Rounding::FixedDouble &&
                 size_of(layer.output.type) == 1 && setup.input(0).count() == count &&
                 setup.input(1).count() == count && count % quad_lanes == 0;
    if (!p.by_quads) {
      return {};
    }
    INLAY_TRY_ASSIGN(Plan * table, allocate_plan<Plan>(setup));
    Plan& plan = *table;
    for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
      set_factor(plan.result, lane, f.result);
    }
    plan.narrowing = narrowing_of(layer.output);
    plan.a = Side::of(f.a, f.headroom, layer.a.zero_point - plan.narrowing.flip);
    plan.b = Side::of(f.b, f.headroom, layer.b.zero_point - plan.narrowing.flip);
    plan.b_sign = layer.op == BinaryOp::Sub ? -1 : 1;
    setup.name_kernel("quads");
    return {};
  }

  INLAY_FORCE_INLINE static void run(const Params& p, const Operands& io) {
    if (!p.by_quads) {
      return Shared::run(p.shared, io);
    }
    add(*io.table<Plan>(), p.shared.count, io.input<std::uint8_t>(0), io.input<std::uint8_t>(1),
        io.output<std::uint8_t>());
  }

 private:
  struct Side {
    QuadFactors factors;
    std::int32_t raise;
    std::int32_t zero_point;

    /// A factor is small or exactly a half, which is a quarter of twice the input.
    static Side of(FixedFactor factor, std::int32_t headroom, std::int64_t zero_point) {
      Side side{{}, (is_small(factor) ? 1 : 2) << headroom, static_cast<std::int32_t>(zero_point)};
      for (std::size_t lane = 0; lane < quad_lanes; ++lane) {
        set_factor(side.factors, lane, is_small(factor) ? factor : FixedFactor{factor.mantissa, -1});
      }
      return side;
    }

    [[nodiscard]] INLAY_FORCE_INLINE typename Q::Quad scaled(const std::uint8_t* from, std::uint8_t flip) const {
      return Q::scale_fixed(Q::multiply(Q::widen(from, flip, zero_point), Q::splat(raise)), factors);
    }
  };

  struct Plan {
    Side a;
    Side b;
    QuadFactors result;
    std::int32_t b_sign;
    Narrowing narrowing;
  };

  [[gnu::noinline]] static void add(const Plan& plan, std::size_t count, const std::uint8_t* a, const std::uint8_t* b,
                                    std::uint8_t* output) {
    typename Q::Narrower narrower(plan.narrowing);
    const std::uint8_t flip = plan.narrowing.flip;
    for (std::size_t i = 0; i < count; i += quad_lanes) {
      const auto x = plan.a.scaled(a + i, flip);
      const auto y = plan.b.scaled(b + i, flip);
      narrower.store(output + i, Q::scale_fixed(Q::add(x, Q::multiply(y, Q::splat(plan.b_sign))), plan.result));
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/backends/cortex_m.hpp
// CortexM: the backend for microcontrollers. Its 8-bit kernels use Helium or the DSP instructions where the compiler's
// flags allow them, and plain C++ anywhere else, with the same results. Include it before anything instantiates a
// kernel for it.

namespace inlay {

struct CortexM {
  static constexpr const char* name = "cortex-m";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::PortableIsa>;
};

namespace detail {

/// Names the shared kernels that CortexM's own fall back on.
struct CortexMShared : CortexM {};

}  // namespace detail

template <>
struct Kernel<IntegerConv, CortexM> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerConv& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, layer.groups, packing);
  }

  static Status configure(const IntegerConv& layer, Setup& setup, Params& params) {
    return ColumnKernel::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <>
struct Kernel<IntegerDense, CortexM> : detail::ColumnKernel<detail::NativeQuads> {
  static Status pack(const IntegerDense& layer, Packing& packing) {
    return ColumnKernel::pack(layer.product, 1, packing);
  }

  static Status configure(const IntegerDense& layer, Setup& setup, Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    return ColumnKernel::configure(detail::IntegerProblem::of(layer.product, 1, setup),
                                   {setup.shape(0).count(0, last), setup.shape(0).count(last)}, setup, params);
  }
};

template <>
struct Kernel<IntegerBinary, CortexM>
    : detail::QuadBinaryKernel<detail::NativeQuads, Kernel<IntegerBinary, detail::CortexMShared>> {};

template <>
struct Kernel<IntegerPool, CortexM> : detail::BytePoolKernel<Kernel<IntegerPool, detail::CortexMShared>> {};

}  // namespace inlay

// ---- inlay/isa/portable/halves.hpp
// The interface of vectors of float16, in plain C++. It is that of floats.hpp as far as the micro-kernels of
// micro/half_table.hpp use it, with the additions that are documented here.

#include <algorithm>

namespace inlay::detail::INLAY_FLAGS {

/// Each operation computes in float32, and rounds its result. None is inlined, since a tile would then take minutes to
/// compile.
template <const GemmTile& Tile>
struct EmulatedHalves {
  using Scalar = Half;
  static constexpr GemmTile tile = Tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = false;

  struct Float {
    std::array<float, lanes> lane;

    [[gnu::noinline]] friend Float operator+(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] + b.lane[i]; });
    }
    [[gnu::noinline]] friend Float operator-(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] - b.lane[i]; });
    }
    [[gnu::noinline]] friend Float operator*(const Float& a, const Float& b) {
      return rounded([&](std::size_t i) { return a.lane[i] * b.lane[i]; });
    }
  };

  [[gnu::noinline]] static Float splat(Half value) {
    Float all;
    all.lane.fill(static_cast<float>(value));
    return all;
  }
  static Float splat(float value) { return splat(Half(value)); }
  static Float load(const Half* from) { return load_part(from, lanes); }
  static void store(Half* to, const Float& value) { store_part(to, value, lanes); }

  [[gnu::noinline]] static Float load_part(const Half* from, std::size_t count) {
    Float part{};
    std::transform(from, from + count, part.lane.begin(), [](Half x) { return static_cast<float>(x); });
    return part;
  }
  [[gnu::noinline]] static void store_part(Half* to, const Float& value, std::size_t count) {
    std::transform(value.lane.data(), value.lane.data() + count, to, [](float x) { return Half(x); });
  }

  [[gnu::noinline]] static Float fma(const Float& a, const Float& b, const Float& c) {
    return rounded([&](std::size_t i) { return a.lane[i] * b.lane[i] + c.lane[i]; });
  }
  static Float accumulate(const Float& a, const Float& b, const Float& c) { return fma(a, b, c); }
  static Float held(const Float& x) { return x; }

  [[gnu::noinline]] static Float div(const Float& a, const Float& b) {
    return rounded([&](std::size_t i) { return a.lane[i] / b.lane[i]; });
  }
  static Float max(const Float& x, const Float& bound) { return if_less(x, bound, bound, x); }
  static Float min(const Float& x, const Float& bound) { return if_less(bound, x, bound, x); }

  [[gnu::noinline]] static Float if_less(const Float& a, const Float& b, const Float& yes, const Float& no) {
    return rounded([&](std::size_t i) { return a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i]; });
  }
  [[gnu::noinline]] static Float if_nan(const Float& x, const Float& yes, const Float& no) {
    return rounded([&](std::size_t i) { return std::isnan(x.lane[i]) ? yes.lane[i] : no.lane[i]; });
  }

  /// A sum in float32 for each lane, in any order. It starts as Total{}.
  using Total = std::array<float, lanes>;

  [[gnu::noinline]] static void add_to(Total& total, const Float& x) {
    for (std::size_t i = 0; i < lanes; ++i) {
      total[i] += x.lane[i];
    }
  }
  [[gnu::noinline]] static Float scaled(const Total& total, float scale) {
    return rounded([&](std::size_t i) { return total[i] * scale; });
  }

  /// Each converts `lanes` elements.
  static void widen(const Half* from, float* to) { std::copy_n(load(from).lane.begin(), lanes, to); }
  static void narrow(const float* from, Half* to) {
    std::transform(from, from + lanes, to, [](float x) { return Half(x); });
  }

  template <class Lane>
  static Float rounded(const Lane& lane) {
    Float result;
    for (std::size_t i = 0; i < lanes; ++i) {
      result.lane[i] = static_cast<float>(Half(lane(i)));
    }
    return result;
  }
};

template <class Isa>
struct WithEmulatedHalves : Isa {
  static constexpr Target target = with_emulated_halves(Isa::target);
  using Halves = EmulatedHalves<aarch64_half_tile>;
};

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/cortex_m/helium_halves.hpp
// The interface of portable/halves.hpp on Helium with floating point (Cortex-M55, M85). Elsewhere it is emulated.

#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2) != 0 && !defined(__ARM_BIG_ENDIAN)
#define INLAY_HAS_HELIUM_HALVES
#include <arm_mve.h>
#endif

namespace inlay::detail {

#ifdef INLAY_HAS_HELIUM_HALVES
struct HeliumHalves {
  using Scalar = Half;
  static constexpr GemmTile tile = helium_half_tile;
  static constexpr std::size_t lanes = tile.lanes;
  static constexpr bool fma_by_lane = false;

  struct Float {
    float16x8_t data;

    INLAY_FORCE_INLINE friend Float operator+(Float a, Float b) { return {vaddq_f16(a.data, b.data)}; }
    INLAY_FORCE_INLINE friend Float operator-(Float a, Float b) { return {vsubq_f16(a.data, b.data)}; }
    INLAY_FORCE_INLINE friend Float operator*(Float a, Float b) { return {vmulq_f16(a.data, b.data)}; }
  };

  /// One element in a general register, which a multiply-add takes as it is.
  struct Repeated {
    std::uint16_t bits;

    INLAY_FORCE_INLINE operator Float() const { return from_bits(vdupq_n_u16(bits)); }
  };

  INLAY_FORCE_INLINE static Repeated splat(Half value) { return {value.bits}; }
  INLAY_FORCE_INLINE static Float splat(float value) { return {vdupq_n_f16(static_cast<float16_t>(value))}; }
  INLAY_FORCE_INLINE static Float load(const Half* from) { return from_bits(vldrhq_u16(&from->bits)); }
  INLAY_FORCE_INLINE static void store(Half* to, Float value) {
    vstrhq_u16(&to->bits, vreinterpretq_u16_f16(value.data));
  }

  INLAY_FORCE_INLINE static Float load_part(const Half* from, std::size_t count) {
    return from_bits(vldrhq_z_u16(&from->bits, vctp16q(count)));
  }
  INLAY_FORCE_INLINE static void store_part(Half* to, Float value, std::size_t count) {
    vstrhq_p_u16(&to->bits, vreinterpretq_u16_f16(value.data), vctp16q(count));
  }

  INLAY_FORCE_INLINE static Float fma(Float a, Float b, Float c) { return {vfmaq_f16(c.data, a.data, b.data)}; }
  /// The intrinsic would take b through a floating-point register.
  INLAY_FORCE_INLINE static Float accumulate(Float a, Repeated b, Float c) {
    asm volatile("vfma.f16 %q0, %q1, %2" : "+w"(c.data) : "w"(a.data), "r"(b.bits));
    return c;
  }
  INLAY_FORCE_INLINE static Float held(Float x) { return x; }

  /// Helium has no division.
  static Float div(Float a, Float b) {
    std::array<Half, lanes> x;
    std::array<Half, lanes> y;
    store(x.data(), a);
    store(y.data(), b);
    for (std::size_t i = 0; i < lanes; ++i) {
      x[i] = Half(widened(x[i]) / widened(y[i]));
    }
    return load(x.data());
  }

  // Its own maximum and minimum would drop a NaN. Its "less than" holds for one, and "greater than" does not.
  INLAY_FORCE_INLINE static Float max(Float x, Float bound) { return if_less(x, bound, bound, x); }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) { return if_less(bound, x, bound, x); }

  INLAY_FORCE_INLINE static Float if_less(Float a, Float b, Float yes, Float no) {
    return {vpselq_f16(yes.data, no.data, vcmpgtq_f16(b.data, a.data))};
  }
  INLAY_FORCE_INLINE static Float if_nan(Float x, Float yes, Float no) {
    const uint16x8_t magnitude = vandq_u16(vreinterpretq_u16_f16(x.data), vdupq_n_u16(0x7fff));
    return {vpselq_f16(yes.data, no.data, vcmphiq_n_u16(magnitude, 0x7c00))};
  }

  struct Total {
    float32x4_t even;
    float32x4_t odd;
  };

  INLAY_FORCE_INLINE static void add_to(Total& total, Float x) {
    total = {vaddq_f32(total.even, from_lanes<even>(x.data)), vaddq_f32(total.odd, from_lanes<odd>(x.data))};
  }
  INLAY_FORCE_INLINE static Float scaled(const Total& total, float scale) {
    const float16x8_t evens = into_lanes<even>(splat(0).data, vmulq_n_f32(total.even, scale));
    return {into_lanes<odd>(evens, vmulq_n_f32(total.odd, scale))};
  }

  INLAY_FORCE_INLINE static void widen(const Half* from, float* to) {
    for (std::size_t i = 0; i < lanes; i += 4) {
      vstrwq_f32(to + i, from_lanes<even>(vreinterpretq_f16_u32(vldrhq_u32(&from[i].bits))));
    }
  }
  INLAY_FORCE_INLINE static void narrow(const float* from, Half* to) {
    for (std::size_t i = 0; i < lanes; i += 4) {
      vstrhq_u32(&to[i].bits, vreinterpretq_u32_f16(into_lanes<even>(splat(0).data, vldrwq_f32(from + i))));
    }
  }

 private:
  // The conversions are opcodes, since GNU as 2.40 encodes them with twice the number of each register.
  // clang-format off
#define INLAY_CONVERSION(opcode)                                         \
  ".irp r,0,1,2,3,4,5,6,7\n"                                             \
  ".set .Linlay_q\\r, \\r\n"                                             \
  ".endr\n"                                                              \
  ".inst.w " #opcode " | %c2 | (.Linlay_%q0 << 13) | (.Linlay_%q1 << 1)\n"
  // clang-format on
  static constexpr int even = 0;
  static constexpr int odd = 1 << 12;

  /// vcvtb.f32.f16 or vcvtt.f32.f16
  template <int Lanes>
  INLAY_FORCE_INLINE static float32x4_t from_lanes(float16x8_t halves) {
    float32x4_t wide;
    asm(INLAY_CONVERSION(0xfe3f0e01) : "=w"(wide) : "w"(halves), "i"(Lanes));
    return wide;
  }

  /// vcvtb.f16.f32 or vcvtt.f16.f32, which leave the other lanes as they are.
  template <int Lanes>
  INLAY_FORCE_INLINE static float16x8_t into_lanes(float16x8_t halves, float32x4_t wide) {
    asm(INLAY_CONVERSION(0xee3f0e01) : "+w"(halves) : "w"(wide), "i"(Lanes));
    return halves;
  }
#undef INLAY_CONVERSION

  INLAY_FORCE_INLINE static Float from_bits(uint16x8_t bits) { return {vreinterpretq_f16_u16(bits)}; }
};
#else
using HeliumHalves = EmulatedHalves<helium_half_tile>;
#endif

struct HeliumIsa : PortableIsa {
  static constexpr const Target& target = helium_target;
  using Halves = HeliumHalves;
};

}  // namespace inlay::detail

// ---- inlay/backends/cortex_m/helium.hpp
// The backend of the steps that a model for the Cortex-M55 runs in float16.

namespace inlay::detail {

struct Helium {
  static constexpr const char* name = "cortex-m";
  using Levels = LevelList<HeliumIsa>;
};

}  // namespace inlay::detail

// ---- inlay/layers/cast.hpp
// Cast: a change of element type.

namespace inlay {

/// Inputs: x. Floats truncate and saturate into integers; integers wrap into narrower ones.
struct Cast {
  static constexpr LayerTraits traits{.id = 4, .name = "Cast"};

  DType to = DType::Float32;
  /// Keep the bits instead of the value. The two types must be of one size.
  bool bitwise = false;
  /// From float32 to a float of 16 bits: the layers that compute in float32 may read the input instead, unrounded.
  bool may_stay_wide = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "to", to);
    field(2, "bitwise", bitwise);
    field(3, "may_stay_wide", may_stay_wide);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    in.output().type = to;
    if (bitwise && size_of(to) != size_of(in.type(0))) {
      return detail::malformed("the bits of {} do not fit {}", in.type(0), to);
    }
    return {};
  }

  static Status infer_shapes(Inference& in) { return in.yield(in.shape(0)); }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    return is_signed_integer(in.type(0)) && !bitwise ? in.ints(0) : Ints();
  }
};

}  // namespace inlay

// ---- inlay/kernels/elementwise/cast.hpp
// Cast.

namespace inlay {

template <class Backend>
struct Kernel<Cast, Backend> {
  struct Params {
    DType from;
    DType to;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Cast& layer, Setup& setup, Params& p) {
    p = {layer.bitwise ? layer.to : setup.type(0), layer.to, setup.input(0).count()};
    if (widens_bytes(p)) {
      setup.name_kernel("bytes");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.count, size_of(p.to), [&](std::size_t first, std::size_t count, std::size_t) {
      const std::uint8_t* from = io.input<std::uint8_t>(0) + first * size_of(p.from);
      std::byte* to = io.output<std::byte>() + first * size_of(p.to);
      if (p.from == p.to) {
        std::memcpy(to, from, count * size_of(p.to));
        return;
      }
      const std::size_t done = detail::micro_kernels<Backend>(io).convert(p.from, from, p.to, to, count);
      detail::convert_elements(p.from, from + done * size_of(p.from), p.to, to + done * size_of(p.to), count - done);
    });
  }

 private:
  /// The cast of a picture, with which many models begin.
  static bool widens_bytes(const Params& p) {
    return p.to == DType::Float32 && (p.from == DType::UInt8 || p.from == DType::Int8);
  }
};

}  // namespace inlay

// ---- inlay/isa/concepts.hpp
// What an instruction set must offer. The types of portable/ document each function.

#include <array>
#include <concepts>
#include <cstdint>

namespace inlay::detail {

template <class V>
concept FloatVectors =
    requires(typename V::Float x, float* data, std::size_t count, std::array<typename V::Float, V::lanes>& square) {
      requires V::tile.lanes == V::lanes;
      V::store(data, V::fma(V::load(data), V::splat(0), V::accumulate(x, x, V::held(x))));
      V::store_part(data, V::load_part(data, count), count);
      V::if_less(V::div(x, x), V::sqrt(x), V::abs(x), V::if_nan(x, V::min(x, x), V::max(x, x)));
      V::low_bits_as_exponent(V::opaque(x + x * x - x));
      { V::sum(x) + V::largest(x) } -> std::same_as<float>;
      V::transpose(square);
      V::load_short(static_cast<const Half*>(nullptr)) + V::load_short(static_cast<const BFloat16*>(nullptr));
    };

template <class V>
concept HalfVectors = std::same_as<typename V::Scalar, Half> && requires(typename V::Float x, typename V::Total total,
                                                                         Half* data, float* floats, std::size_t count) {
  requires V::tile.lanes == V::lanes;
  V::store(data, V::fma(V::load(data), V::splat(0), V::accumulate(x, V::splat(*data), V::held(x))));
  V::store_part(data, V::load_part(data, count), count);
  V::if_less(V::div(x, x), x + x * x - x, x, V::if_nan(x, V::min(x, x), V::max(x, x)));
  V::add_to(total, V::scaled(total, 1));
  V::widen(data, floats);
  V::narrow(floats, data);
};

template <class I>
concept IntegerVectors = FloatVectors<typename I::Vectors> &&
                         requires(typename I::Int x, std::int32_t* sums, std::int16_t* words, std::uint8_t* bytes) {
                           I::store(sums, I::add(I::load(sums), I::multiply(x, I::splat(0))));
                           I::round(I::to_float(I::scale(I::shift_left(x, x), I::shift_up(x, 1), I::shift_down(x, 1))));
                           I::store_bytes(bytes, I::load_bytes(bytes, 0), Narrowing{});
                           I::widen(bytes, 0, 0, words);
                         };

template <class D, class Element>
concept DotOf = std::same_as<typename D::Element, Element> &&
                requires(std::array<typename D::Sum, 2 * 2>& sums, const Element* operands, std::int32_t* results) {
                  requires D::tile.depthwise_rows == 0 || D::tile.depthwise_rows == D::Taps::group;
                  D::template accumulate<2, 2>(sums, {operands, operands}, D::tile.kr, operands);
                  D::store(results, D::load_sum(results));
                };

/// A feature level. It has a ByteDot if its target says so, and all its tiles are the target's.
template <class Isa>
concept InstructionSet = FloatVectors<typename Isa::Vectors> && IntegerVectors<typename Isa::Integers> &&
                         DotOf<typename Isa::WordDot, std::int16_t> && Isa::Vectors::tile == Isa::target.floats &&
                         Isa::WordDot::tile == Isa::target.words &&
                         (!Isa::target.bytes.has_value() ||
                          (DotOf<typename Isa::ByteDot, std::int8_t> && Isa::ByteDot::tile == *Isa::target.bytes));

template <class Isa>
concept HasHalves = HalfVectors<typename Isa::Halves> && Isa::Halves::tile == Isa::target.halves;

}  // namespace inlay::detail

// ---- inlay/micro/rows/half_rows.hpp
// Conversions between runs of float16 and of float32.

#include <cstddef>

namespace inlay::detail {

template <class V>
[[gnu::noinline]] void widen_halves(const Half* from, float* to, std::size_t count) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::widen(from + i, to + i);
  }
  for (; i < count; ++i) {
    to[i] = static_cast<float>(from[i]);
  }
}

template <class V>
[[gnu::noinline]] void narrow_floats(const float* from, Half* to, std::size_t count) {
  std::size_t i = 0;
  for (; i + V::lanes <= count; i += V::lanes) {
    V::narrow(from + i, to + i);
  }
  for (; i < count; ++i) {
    to[i] = Half(from[i]);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/half_table.hpp
// The micro-kernels of float16, under the names of their twins in table.hpp, so that one driver serves both types.
// What has no twin is widened, and goes through the member `wide`.

namespace inlay::detail {

#define INLAY_HALF_KERNELS(ENTRY)                            \
  ENTRY(gemm, Gemm<V>::multiply)                             \
  ENTRY(depthwise, Depthwise<V>::run)                        \
  ENTRY(depthwise_3x3, Depthwise3x3<V>::run)                 \
  ENTRY(winograd2_input, Winograd<V, 2>::transform_input)    \
  ENTRY(winograd2_output, Winograd<V, 2>::transform_output)  \
  ENTRY(max_pool, pool_pixels<V, true>)                      \
  ENTRY(sum_pool, pool_pixels<V, false>)                     \
  ENTRY(unary, unary_floats<V>)                              \
  ENTRY(binary, binary_plane_widened<V>)                     \
  ENTRY(add_rows, detail::add_rows<V>)                       \
  ENTRY(add_product_of_rows, detail::add_product_of_rows<V>) \
  ENTRY(blend, blend_floats<V>)                              \
  ENTRY(widen, widen_halves<V>)                              \
  ENTRY(narrow, narrow_floats<V>)

/// `Wide` is the level whose float32 kernels the rest of the network calls.
template <HasHalves Isa, class Wide>
struct DirectHalfCalls {
  using Scalar = Half;
  using V = typename Isa::Halves;
  static constexpr Target target = Isa::target.in_half();
  static constexpr DirectCalls<Wide> wide{};

#define INLAY_ENTRY(member, ...) static constexpr decltype(&__VA_ARGS__) member = &__VA_ARGS__;
  INLAY_HALF_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY
};

struct HalfKernels {
  using Scalar = Half;
  const Target& target;
  const MicroKernels& wide;

  /// Only for the types of the members.
  using V = EmulatedHalves<aarch64_half_tile>;

#define INLAY_ENTRY(member, ...) decltype(&__VA_ARGS__) member;
  INLAY_HALF_KERNELS(INLAY_ENTRY)
#undef INLAY_ENTRY

  template <HasHalves Isa>
  static constexpr HalfKernels of(const MicroKernels& floats) {
    using Calls = DirectHalfCalls<Isa, Isa>;
#define INLAY_ENTRY(member, ...) Calls::member,
    return {Calls::target, floats, INLAY_HALF_KERNELS(INLAY_ENTRY)};
#undef INLAY_ENTRY
  }
};

#undef INLAY_HALF_KERNELS

}  // namespace inlay::detail

// ---- inlay/kernels/half/dispatch.hpp
// InHalf: the backend of the layers that a plan runs in float16. On it a float driver reads and writes Half, and calls
// the micro-kernels of micro/half_table.hpp.

namespace inlay::detail {

template <class Backend>
struct InHalf {
  static constexpr const char* name = Backend::name;
  using Levels = LevelsOf<Backend>;
};

/// The levels of one list that have float16 all have the last one's.
template <class First, class... Rest>
struct Last : Last<Rest...> {};

template <class Isa>
struct Last<Isa> {
  using Level = Isa;
};

template <class Levels>
inline constexpr bool any_has_halves = std::is_same_v<Levels, CompiledLevels>;

template <class... Isas>
inline constexpr bool any_has_halves<LevelList<Isas...>> = Last<Isas...>::Level::target.halves.has_value();

template <class First, class... Rest>
INLAY_FORCE_INLINE const auto& half_kernels(LevelList<First, Rest...> /*levels*/, LevelIndex /*level*/) {
  static constexpr DirectHalfCalls<typename Last<First, Rest...>::Level, First> calls;
  return calls;
}

inline const HalfKernels& half_kernels(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].halves;
}

template <class Backend>
struct Dispatch<InHalf<Backend>> {
  using Scalar = Half;

  INLAY_FORCE_INLINE static const auto& kernels(LevelIndex level) { return half_kernels(LevelsOf<Backend>{}, level); }
};

}  // namespace inlay::detail

// ---- inlay/kernels/half/cast.hpp
// The casts between the layers that run in float16 and those that do not.

namespace inlay {

template <class Backend>
struct Kernel<Cast, detail::InHalf<Backend>> : Kernel<Cast, Backend> {
  static void run(const typename Kernel<Cast, Backend>::Params& p, const Operands& io) {
    const bool narrows = p.from == DType::Float32 && p.to == DType::Float16;
    const bool widens = p.from == DType::Float16 && p.to == DType::Float32;
    if (!narrows && !widens) {
      return Kernel<Cast, Backend>::run(p, io);
    }
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    detail::parallel_pieces(io, p.count, sizeof(float), [&](std::size_t first, std::size_t count, std::size_t) {
      narrows ? micro.narrow(io.input<float>(0) + first, io.output<Half>() + first, count)
              : micro.widen(io.input<Half>(0) + first, io.output<float>() + first, count);
    });
  }
};

}  // namespace inlay

// ---- inlay/kernels/reduce/layer_norm.hpp
// The LayerNorm kernel.

#include <cmath>

namespace inlay {

template <class Backend>
struct Kernel<LayerNorm, Backend> {
  struct Params {
    LayerNorm layer;
    DType type;
    std::size_t rows;
    std::size_t columns;
    bool vectorised;

    static Params of(const LayerNorm& layer, const Setup& setup) {
      const Shape& shape = setup.shape(0);
      const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
      return {layer, setup.type(0), shape.count(0, axis), shape.count(axis), setup.type(0) == DType::Float32};
    }
  };

  [[gnu::cold]] static Status configure(const LayerNorm& layer, Setup& setup, Params& p) {
    // Its type rule lets float16 pass with a scale in float32, which only the plan for float16 can run.
    INLAY_TRY(setup.type(0) == DType::Float16 ? setup.require_float32() : Status());
    p = Params::of(layer, setup);
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    io.parallel(p.rows, std::uint64_t{4} * p.rows * p.columns, [&](std::size_t row, std::size_t /*worker*/) {
      const std::size_t first = row * p.columns;
      if (!p.vectorised) {
        return run_plain(p, io, first);
      }
      detail::micro_kernels<Backend>(io).layer_norm(p.layer, io.input<float>(0) + first, io.input<float>(1),
                                                    io.input<float>(2), io.output<float>() + first, p.columns);
    });
  }

 private:
  [[gnu::cold]] static void run_plain(const Params& p, const Operands& io, std::size_t first) {
    const auto element = [&](std::size_t input, std::size_t i, double absent = 0) {
      return io.input(input) != nullptr ? detail::load_element<double>(p.type, io.input(input), i) : absent;
    };
    const auto count = static_cast<double>(p.columns);
    double mean = 0;
    for (std::size_t i = 0; p.layer.subtract_mean && i < p.columns; ++i) {
      mean += element(0, first + i) / count;
    }
    double variance = 0;
    for (std::size_t i = 0; i < p.columns; ++i) {
      variance += std::pow(element(0, first + i) - mean, 2) / count;
    }
    for (std::size_t i = 0; i < p.columns; ++i) {
      const double normal = (element(0, first + i) - mean) / std::sqrt(variance + p.layer.epsilon);
      detail::store_element(p.type, io.output(), first + i, normal * element(1, i, 1) + element(2, i));
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/reduce/softmax.hpp
// The Softmax kernel.

#include <cmath>

namespace inlay {

template <class Backend>
struct Kernel<Softmax, Backend> {
  struct Params {
    Softmax layer;
    DType type;
    std::size_t outer;
    std::size_t extent;
    std::size_t inner;
    bool vectorised;

    [[nodiscard]] std::size_t slab() const { return extent * inner; }
    [[nodiscard]] std::size_t slabs_per_task() const { return detail::divide_up<std::size_t>(4096, slab()); }

    /// Calls work(first element, slabs, worker), on the run's threads.
    template <class Work>
    void for_each_task(const Operands& io, const Work& work) const {
      const std::size_t most = slabs_per_task();
      io.parallel(detail::divide_up(outer, most), std::uint64_t{16} * outer * slab(),
                  [&](std::size_t task, std::size_t worker) {
                    work(task * most * slab(), std::min(most, outer - task * most), worker);
                  });
    }
  };

  [[gnu::cold]] static Status configure(const Softmax& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    p = {layer,
         setup.type(0),
         shape.count(0, axis),
         shape.count(axis, axis + 1),
         shape.count(axis + 1),
         setup.type(0) == DType::Float32 && layer.scale > 0};
    setup.allow_in_place(0);
    setup.name_kernel(p.vectorised ? "vector" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (!p.vectorised) {
      return run_plain(p, io);
    }
    p.for_each_task(io, [&](std::size_t first, std::size_t slabs, std::size_t /*worker*/) {
      detail::micro_kernels<Backend>(io).softmax({p.layer, p.extent, p.inner}, slabs, io.input<float>(0) + first,
                                                 io.output<float>() + first);
    });
  }

 private:
  [[gnu::cold]] static void run_plain(const Params& p, const Operands& io) {
    for (std::size_t line = 0; line < p.outer * p.inner; ++line) {
      const auto place = [&](std::size_t i) { return (line / p.inner * p.extent + i) * p.inner + line % p.inner; };
      const auto scaled = [&](std::size_t i) {
        return p.layer.scale * detail::load_element<double>(p.type, io.input(0), place(i));
      };
      double largest = scaled(0);
      for (std::size_t i = 0; i < p.extent; ++i) {
        largest = std::max(largest, scaled(i));
      }
      double sum = 0;
      for (std::size_t i = 0; i < p.extent; ++i) {
        sum += std::exp(scaled(i) - largest);
      }
      for (std::size_t i = 0; i < p.extent; ++i) {
        const double shifted = scaled(i) - largest;
        detail::store_element(p.type, io.output(), place(i),
                              p.layer.log ? shifted - std::log(sum) : std::exp(shifted) / sum);
      }
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/half/statistics.hpp
// Softmax and LayerNorm on tensors of float16. Their sums would overflow or stall in it, so each widens a part
// of its input, and calls the micro-kernels of float32.

namespace inlay {

template <class Backend>
struct Kernel<Softmax, detail::InHalf<Backend>> {
  using Wide = Kernel<Softmax, Backend>;
  using Params = typename Wide::Params;

  [[gnu::cold]] static Status configure(const Softmax& layer, Setup& setup, Params& p) {
    INLAY_TRY(Wide::configure(layer, setup, p));
    p.vectorised = layer.scale > 0;
    setup.request_scratch(0, std::min(p.slabs_per_task(), p.outer) * p.slab() * sizeof(float));
    setup.name_kernel(p.vectorised ? "widened" : "plain");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (!p.vectorised) {
      return Wide::run(p, io);
    }
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    p.for_each_task(io, [&](std::size_t first, std::size_t slabs, std::size_t worker) {
      auto* wide = io.worker_scratch<float>(worker);
      micro.widen(io.input<Half>(0) + first, wide, slabs * p.slab());
      micro.wide.softmax({p.layer, p.extent, p.inner}, slabs, wide, wide);
      micro.narrow(wide, io.output<Half>() + first, slabs * p.slab());
    });
  }
};

/// Its scale and its bias stay in float32.
template <class Backend>
struct Kernel<LayerNorm, detail::InHalf<Backend>> {
  using Params = typename Kernel<LayerNorm, Backend>::Params;

  [[gnu::cold]] static Status configure(const LayerNorm& layer, Setup& setup, Params& p) {
    for (std::size_t i = 1; i <= 2; ++i) {
      INLAY_TRY(setup.has(i) ? setup.require_float32(i) : Status());
    }
    p = Params::of(layer, setup);
    setup.allow_in_place(0);
    setup.request_scratch(0, p.columns * sizeof(float));
    setup.name_kernel("widened");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<detail::InHalf<Backend>>(io);
    io.parallel(p.rows, std::uint64_t{4} * p.rows * p.columns, [&](std::size_t row, std::size_t worker) {
      auto* wide = io.worker_scratch<float>(worker);
      micro.widen(io.input<Half>(0) + row * p.columns, wide, p.columns);
      micro.wide.layer_norm(p.layer, wide, io.input<float>(1), io.input<float>(2), wide, p.columns);
      micro.narrow(wide, io.output<Half>() + row * p.columns, p.columns);
    });
  }
};

}  // namespace inlay

// ---- inlay/layers/transpose.hpp
// Layers that reorder axes, or move blocks between the spatial axes and the channels.

namespace inlay {
namespace detail {

/// A Transpose's order with no negative axes and no shorthand.
[[gnu::cold]] inline Result<Dims> resolve_order(const Dims& order, std::size_t rank) {
  if (order.empty()) {
    Dims reversed = axis_range(0, rank);
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }
  if (order.size() != rank) {
    return malformed("the order {} does not fit an input of rank {}", order, rank);
  }
  return resolve_axes(order, rank);
}

}  // namespace detail

/// Inputs: x. Output axis i is input axis order[i]. An empty order reverses the axes.
struct Transpose {
  static constexpr LayerTraits traits{.id = 21, .name = "Transpose", .takes_unranked = true};

  Dims order{};

  void fields(Fields& field) { field(1, "order", order); }

  /// [N, C, spatial...] to [N, spatial..., C], and back.
  static constexpr Transpose to_channels_last(std::size_t rank) {
    Dims axes{0};
    axes.append(detail::axis_range(2, rank));
    axes.push_back(1);
    return {axes};
  }
  static constexpr Transpose to_channels_first(std::size_t rank) {
    return {detail::inverse_permutation(to_channels_last(rank).order)};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    if (!in.shape(0).ranked() && order.empty()) {
      return {};
    }
    const Shape x = in.shape(0).ranked() ? in.shape(0) : Shape::of_rank(order.size());
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_order(order, x.rank()));
    return in.yield(detail::permute(x, axes));
  }
};

namespace detail {

[[gnu::cold]] inline Status check_block(const Inference& in, std::int64_t block) {
  if (block < 1 || block > (1 << 15)) {
    return malformed("the block size {} is out of range", block);
  }
  return in.expect_rank(0, "the input", 4, 4);
}

inline Result<std::int64_t> divide_extent(std::int64_t extent, std::int64_t divisor) {
  if (extent != dynamic && extent % divisor != 0) {
    return malformed("an extent of {} does not divide by {}", extent, divisor);
  }
  return extent == dynamic ? dynamic : extent / divisor;
}

}  // namespace detail

/// Inputs: x [N, H, W, C * block * block]. Output: [N, H * block, W * block, C].
struct DepthToSpace {
  static constexpr LayerTraits traits{.id = 22, .name = "DepthToSpace"};

  std::int64_t block = 1;
  /// The input's channels are ordered [C, block, block] (PyTorch's pixel shuffle) instead of [block, block, C].
  bool channels_outer = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "block", block);
    field(2, "channels_outer", channels_outer);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_block(in, block));
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::int64_t channels, detail::divide_extent(x[3], block * block));
    return in.yield({x[0], detail::extent_product(x[1], block), detail::extent_product(x[2], block), channels});
  }
};

/// Inputs: x [N, H * block, W * block, C]. Output: [N, H, W, block * block * C].
struct SpaceToDepth {
  static constexpr LayerTraits traits{.id = 23, .name = "SpaceToDepth"};

  std::int64_t block = 1;

  void fields(Fields& field) { field(1, "block", block); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_block(in, block));
    const Shape& x = in.shape(0);
    INLAY_TRY_ASSIGN(const std::int64_t height, detail::divide_extent(x[1], block));
    INLAY_TRY_ASSIGN(const std::int64_t width, detail::divide_extent(x[2], block));
    return in.yield({x[0], height, width, detail::extent_product(x[3], block * block)});
  }
};

}  // namespace inlay

// ---- inlay/layers/attention.hpp
// Attention, and the update of its cache of keys and values.

#include <limits>

namespace inlay {

/// Inputs: queries [..., heads, rows, depth], keys [..., heads / group, columns, depth],
/// values [..., heads / group, columns, width], mask?, starts?. The leading axes broadcast.
/// Computes softmax(scale * queries * transposed keys, masked) * values, in memory that is linear in the length.
///
/// The mask broadcasts against the scores [..., heads, rows, columns]. A float one is added to them, and a bool one is
/// true for those that count. `starts` is int64, with one element for each index of the first axis. It is the first
/// query's position among the keys. Without it, the last query is at the last key.
struct Attention {
  static constexpr LayerTraits traits{.id = 92, .name = "Attention", .inputs = {3, 5}};

  /// The inputs are transposed by these into the shapes above, and the result by the last, at no cost. Empty means no
  /// change. The queries and the result keep their last axis.
  Dims query_order{};
  Dims key_order{};
  Dims value_order{};
  Dims output_order{};
  float scale = 1;
  /// If above 0, a score s becomes softcap * tanh(s / softcap) before it is masked.
  float softcap = 0;
  /// A float mask is multiplied by this.
  float mask_scale = 1;
  /// What a bool mask puts in place of a score, and whether it is true for those instead.
  float masked_score = -std::numeric_limits<float>::infinity();
  bool mask_hides = false;
  /// How many consecutive heads of queries share one of keys and values.
  std::int64_t group = 1;
  /// Whether a query sees no key after its own position.
  bool causal = false;
  /// If above 0, a query sees no key that is so many positions before its own, or more.
  std::int64_t window = 0;
  /// Whether a query gives zeros where its softmax is NaN, as when it sees no key.
  bool zeros_for_nan = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "query_order", query_order);
    field(2, "key_order", key_order);
    field(3, "value_order", value_order);
    field(4, "output_order", output_order);
    field(5, "scale", scale);
    field(6, "softcap", softcap);
    field(7, "mask_scale", mask_scale);
    field(8, "masked_score", masked_score);
    field(9, "mask_hides", mask_hides);
    field(10, "group", group);
    field(11, "causal", causal);
    field(12, "window", window);
    field(13, "zeros_for_nan", zeros_for_nan);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the queries"));
    INLAY_TRY(in.expect_type(1, "the keys", in.type(0)));
    INLAY_TRY(in.expect_type(2, "the values", in.type(0)));
    INLAY_TRY(in.has(3) && in.type(3) == DType::Bool ? Status() : in.expect_float(3, "the mask"));
    return in.expect_type(4, "the start", DType::Int64);
  }

  Status infer_shapes(Inference& in) const;
};

namespace detail {

/// An Attention's shapes, once its operands are transposed.
struct AttentionShapes {
  /// Of the queries, the keys, the values and the result. None is empty.
  std::array<Dims, 4> orders;
  /// [..., heads, rows, width]
  Shape result;
  std::int64_t columns;

  [[gnu::cold]] static Result<AttentionShapes> of(const Attention& layer, const Inputs& in) {
    const std::size_t rank = in.shape(0).rank();
    AttentionShapes shapes{{layer.query_order, layer.key_order, layer.value_order, layer.output_order}, {}, 0};
    for (Dims& order : shapes.orders) {
      INLAY_TRY_ASSIGN(order, order.empty() ? axis_range(0, rank) : resolve_order(order, rank));
    }
    if (const auto last = static_cast<std::int64_t>(rank - 1);
        shapes.orders[0].back() != last || shapes.orders[3].back() != last) {
      return unsupported("the queries and the result must keep their last axis");
    }
    const auto operand = [&](std::size_t i) {
      Shape shape = permute(in.shape(i), shapes.orders[i]);
      if (i != 0 && layer.group != 1) {
        shape[rank - 3] = extent_product(shape[rank - 3], layer.group);
      }
      return shape;
    };
    INLAY_TRY_ASSIGN(const Shape scores, matmul_shape(operand(0), operand(1), false, true));
    INLAY_TRY_ASSIGN(const Shape masked, broadcast(scores, in.has(3) ? in.shape(3) : scores));
    INLAY_TRY_ASSIGN(shapes.result, matmul_shape(masked, operand(2)));
    shapes.columns = masked.back();
    return shapes;
  }
};

}  // namespace detail

[[gnu::cold]] inline Status Attention::infer_shapes(Inference& in) const {
  if (group < 1 || group > max_extent || window < 0 || window > max_extent) {
    return detail::malformed("the group {} or the window {} is out of range", group, window);
  }
  const std::size_t rank = in.shape(0).rank();
  INLAY_TRY(in.expect_rank(0, "the queries", 2 + (group != 1 ? 1 : 0) + (in.has(4) ? 1 : 0)));
  INLAY_TRY(in.expect_rank(1, "the keys", rank, rank));
  INLAY_TRY(in.expect_rank(2, "the values", rank, rank));
  INLAY_TRY(in.expect_rank(3, "the mask", 0, rank));
  INLAY_TRY_ASSIGN(const detail::AttentionShapes shapes, detail::AttentionShapes::of(*this, in));
  INLAY_TRY(in.expect_count(4, "the start", shapes.result[0]));
  return in.yield(detail::permute(shapes.result, shapes.orders[3]));
}

/// Inputs: cache, entries (of its shape, but for `axis`), starts (int64, one for each index of `batch_axis`), length
/// (one integer). Gives the cache, with zeros after it up to `length` along `axis`, and with the entries written from
/// their start on.
struct CacheUpdate {
  static constexpr LayerTraits traits{.id = 93, .name = "CacheUpdate", .inputs = {4}, .shape_inputs = 0b1000};

  std::int64_t axis = 2;
  std::int64_t batch_axis = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "batch_axis", batch_axis);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the entry", in.type(0)));
    INLAY_TRY(in.expect_type(2, "the start", DType::Int64));
    return in.expect_integer(3, "the length");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = in.shape(0);
    INLAY_TRY_ASSIGN(const Dims axes, detail::resolve_axes(Dims{axis, batch_axis}, shape.rank()));
    std::int64_t& length = shape[static_cast<std::size_t>(axes[0])];
    const std::int64_t before = std::exchange(length, dynamic);
    INLAY_TRY(in.expect_shape(1, "the entry", shape));
    INLAY_TRY(in.expect_count(2, "the start", shape[static_cast<std::size_t>(axes[1])]));
    INLAY_TRY(in.expect_count(3, "the length", 1));
    length = before != dynamic && in.known(3) ? std::max(before, in.integer(3)) : dynamic;
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/concat.hpp
// Joining tensors along an axis, and cutting one apart.

namespace inlay {

/// Inputs: the parts.
struct Concat {
  static constexpr LayerTraits traits{.id = 24, .name = "Concat", .inputs = {1, any_number}, .takes_unranked = true};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    std::size_t first = 0;
    while (first < in.input_count() && !in.shape(first).ranked()) {
      ++first;
    }
    if (first == in.input_count()) {
      return {};
    }
    Shape shape = in.shape(first);
    INLAY_TRY_ASSIGN(const std::size_t joined, resolve_axis(axis, shape.rank()));
    shape[joined] = dynamic;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      const Shape& part = in.shape(i);
      if (!part.agrees_with(shape)) {
        return detail::malformed("input {} has shape {}, expected {}", i, part, shape);
      }
      for (std::size_t other = 0; other < part.rank(); ++other) {
        shape[other] = other == joined ? dynamic : std::max(shape[other], part[other]);
      }
      total = total == dynamic || part.at_or(joined, dynamic) == dynamic ? dynamic : total + part[joined];
    }
    shape[joined] = total;
    return in.yield(shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    Ints elements;
    for (std::size_t i = 0; i < in.input_count() && in.shape(i).rank() == 1; ++i) {
      elements.append(in.ints(i));
    }
    return elements;
  }
};

/// Inputs: x, sizes? (one per output). Without sizes the parts are equal, but for a shorter last one.
struct Split {
  static constexpr LayerTraits traits{
      .id = 25, .name = "Split", .inputs = {1, 2}, .outputs = {1, any_number}, .shape_inputs = 0b10};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the list of sizes"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t cut, resolve_axis(axis, in.shape(0).rank()));
    const auto parts = static_cast<std::int64_t>(in.output_count());
    INLAY_TRY(in.expect_count(1, "the list of sizes", parts));
    const std::int64_t extent = in.shape(0)[cut];
    const bool sized = in.has(1) ? in.known(1) : extent != dynamic;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      std::int64_t size = dynamic;
      if (sized) {
        size = in.has(1) ? in.integer(1, i) : std::min(detail::divide_up(extent, parts), extent - total);
        if (size < 0 || size > max_extent) {
          return detail::malformed("part {} has the size {}", i, size);
        }
        total += size;
      }
      in.output(i).shape = in.shape(0);
      in.output(i).shape[cut] = size;
    }
    if (sized && !detail::extents_agree(total, extent)) {
      return detail::malformed("the sizes add up to {}, but axis {} of {} has {}", total, axis, in.shape(0), extent);
    }
    return {};
  }
};

}  // namespace inlay

// ---- inlay/layers/control_flow.hpp
// Layers that run subgraphs.

namespace inlay {
namespace detail {

/// What is certain of a tensor that has one of two shapes.
constexpr Shape either_shape(const Shape& a, const Shape& b) {
  if (!a.ranked() || !b.ranked() || a.rank() != b.rank()) {
    return Shape::unranked();
  }
  Shape shape = a;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = a[axis] == b[axis] ? a[axis] : dynamic;
  }
  return shape;
}

}  // namespace detail

/// Inputs: condition (one bool), arguments... Subgraphs: then, else. Both take all the arguments.
struct If {
  static constexpr LayerTraits traits{.id = 40,
                                      .name = "If",
                                      .inputs = {1, any_number},
                                      .outputs = {1, any_number},
                                      .subgraphs = 2,
                                      .takes_unranked = true,
                                      .data_dependent = true};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_type(0, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(0, "the condition", 1));
    const std::size_t count = in.output_count();
    if (in.subgraph_outputs().size() != 2 * count) {
      return detail::malformed("each branch must have {} output(s)", count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const TensorInfo& a = in.subgraph_outputs()[i];
      const TensorInfo& b = in.subgraph_outputs()[count + i];
      if (a.type != b.type) {
        return detail::malformed("output {} is {} in one branch and {} in the other", i, a, b);
      }
      in.output(i) = {a.type, detail::either_shape(a.shape, b.shape)};
    }
    return {};
  }
};

/// Inputs: most trips (one int64), condition (one bool), carried..., arguments...
/// The body takes: trip index (int64), condition, carried..., arguments...; and gives: condition, carried..., slices...
/// Outputs: the last carried values, then each slice stacked along a new first axis.
struct Loop {
  static constexpr LayerTraits traits{.id = 41,
                                      .name = "Loop",
                                      .inputs = {2, any_number},
                                      .outputs = {1, any_number},
                                      .subgraphs = 1,
                                      .takes_unranked = true,
                                      .data_dependent = true};

  std::int64_t carried = 0;

  void fields(Fields& field) { field(1, "carried", carried); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_type(0, "the trip count", DType::Int64));
    INLAY_TRY(in.expect_count(0, "the trip count", 1));
    INLAY_TRY(in.expect_type(1, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(1, "the condition", 1));
    const auto body = in.subgraph_outputs();
    if (carried < 0 || carried > static_cast<std::int64_t>(std::min(in.input_count() - 2, in.output_count())) ||
        body.size() != in.output_count() + 1 || body[0].type != DType::Bool) {
      return detail::malformed("its body must give a condition and {} output(s), {} of them carried", in.output_count(),
                               carried);
    }
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      const TensorInfo& result = body[i + 1];
      Shape shape = Shape::unranked();
      if (i < static_cast<std::size_t>(carried)) {
        INLAY_TRY(in.expect_type(i + 2, "a carried value", result.type));
        shape = detail::either_shape(in.shape(i + 2), result.shape);
      } else if (result.shape.ranked()) {
        shape = {dynamic};
        shape.append(result.shape);
      }
      in.output(i) = {result.type, shape};
    }
    return {};
  }
};

}  // namespace inlay

// ---- inlay/layers/detection.hpp
// DetectionPostProcess: the last step of an SSD detector, as TFLite and Arm NN define it.

namespace inlay {

/// Inputs, in float32: box encodings [1, B, 4 or more] as (y, x, height, width), scores [1, B, C], anchors [B, 4] as
/// (y centre, x centre, height, width). The last `classes` of the C scores count; one before them is the background.
/// Outputs, with D = max_detections * classes_per_detection and zeros past the last detection: boxes [1, D, 4] as (top,
/// left, bottom, right), classes [1, D], scores [1, D], and the number of detections [1].
struct DetectionPostProcess {
  static constexpr LayerTraits traits{.id = 69, .name = "DetectionPostProcess", .inputs = {3}, .outputs = {4}};

  std::int64_t classes = 1;
  std::int64_t max_detections = 10;
  /// Suppresses within each class ("regular NMS"), instead of once by each box's best score.
  bool per_class = false;
  std::int64_t detections_per_class = 100;
  /// Unless per_class, a detection takes this many rows, for its best classes.
  std::int64_t classes_per_detection = 1;
  /// The least score that counts.
  float score_threshold = 0;
  float overlap_threshold = 0.5F;
  /// The encodings are divided by these.
  float y_scale = 1;
  float x_scale = 1;
  float height_scale = 1;
  float width_scale = 1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "classes", classes);
    field(2, "max_detections", max_detections);
    field(3, "per_class", per_class);
    field(4, "detections_per_class", detections_per_class);
    field(5, "classes_per_detection", classes_per_detection);
    field(6, "score_threshold", score_threshold);
    field(7, "overlap_threshold", overlap_threshold);
    field(8, "y_scale", y_scale);
    field(9, "x_scale", x_scale);
    field(10, "height_scale", height_scale);
    field(11, "width_scale", width_scale);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    for (const std::int64_t count :
         {classes, max_detections, classes_per_detection, per_class ? detections_per_class : 1}) {
      if (count < 1 || count > max_extent) {
        return detail::malformed("a number of classes or detections is {}, expected 1 to {}", count, max_extent);
      }
    }
    INLAY_TRY(in.expect_float(0, "the box tensor"));
    return in.expect_same_types();
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const std::int64_t boxes = in.shape(0).at_or(1, dynamic);
    const std::int64_t encoded = in.shape(0).at_or(2, dynamic);
    INLAY_TRY(in.expect_shape(0, "the box tensor", {1, boxes, encoded >= 4 ? encoded : 4}));
    INLAY_TRY(
        in.expect_shape(1, "the score tensor", {1, boxes, classes + (in.shape(1).at_or(2, 0) > classes ? 1 : 0)}));
    INLAY_TRY(in.expect_shape(2, "the anchor tensor", {boxes, 4}));
    const std::int64_t rows = max_detections * classes_per_detection;
    in.output(1).shape = in.output(2).shape = {1, rows};
    in.output(3).shape = {1};
    return in.yield({1, rows, 4});
  }
};

}  // namespace inlay

// ---- inlay/layers/detection_output.hpp
// DetectionOutput: the post-processing of Caffe's SSD detectors.

#include <limits>

namespace inlay {

/// How four predicted numbers move a prior box.
enum class BoxCoding : std::uint8_t {
  Corner,      ///< They are added to its corners.
  CenterSize,  ///< Two move its centre by parts of its size, and two are the logarithms of scales.
  CornerSize,  ///< They move its corners by parts of its size.
};

constexpr const char* enum_names(BoxCoding /*tag*/) { return "Corner CenterSize CornerSize"; }

/// With P priors and C classes. Inputs: offsets [N, P * 4], or [N, P * C * 4] without shared_boxes; scores [N, P * C];
/// priors [1, 2, P * 4], as corners and then variances.
/// Output: [1, 1, count, 7], with rows (image, class, score, left, top, right, bottom) by image and falling
/// score. If nothing at all is found, each image has one row whose other entries are -1.
struct DetectionOutput {
  static constexpr LayerTraits traits{.id = 130, .name = "DetectionOutput", .inputs = {3}, .data_dependent = true};

  std::int64_t classes = 1;
  /// The class that is never reported; -1 for none.
  std::int64_t background = 0;
  BoxCoding coding = BoxCoding::Corner;
  bool shared_boxes = true;
  bool use_variances = true;
  /// Clamp the boxes to [0, 1] before comparing them.
  bool clip = false;
  float score_threshold = std::numeric_limits<float>::lowest();
  float overlap_threshold = 0.3F;
  /// How many boxes of each class enter the suppression, and how many of an image are reported; negative for all.
  std::int64_t candidates = -1;
  std::int64_t max_detections = -1;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "classes", classes);
    field(2, "background", background);
    field(3, "coding", coding);
    field(4, "shared_boxes", shared_boxes);
    field(5, "use_variances", use_variances);
    field(6, "clip", clip);
    field(7, "score_threshold", score_threshold);
    field(8, "overlap_threshold", overlap_threshold);
    field(9, "candidates", candidates);
    field(10, "max_detections", max_detections);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the offset tensor"));
    return in.expect_same_types();
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the offset tensor", 2));
    INLAY_TRY(in.expect_rank(2, "the prior tensor", 3));
    const std::int64_t numbers = in.shape(2).product(2);
    if (classes < 1 || classes > max_extent || (numbers != dynamic && numbers % 4 != 0)) {
      return detail::malformed("it cannot have {} classes and priors of the shape {}", classes, in.shape(2));
    }
    INLAY_TRY(in.expect_count(2, "the prior tensor", detail::extent_product(numbers, 2)));
    const std::int64_t boxes = detail::extent_product(in.shape(0)[0], numbers == dynamic ? dynamic : numbers / 4);
    INLAY_TRY(in.expect_count(0, "the offset tensor", detail::extent_product(boxes, shared_boxes ? 4 : 4 * classes)));
    INLAY_TRY(in.expect_count(1, "the score tensor", detail::extent_product(boxes, classes)));
    return in.yield({1, 1, dynamic, 7});
  }
};

}  // namespace inlay

// ---- inlay/layers/gather.hpp
// Reading by index. A negative index counts from the end; one out of range makes the run fail.

namespace inlay {
namespace detail {

[[gnu::cold]] inline Status check_batch_axes(const Inference& in, std::int64_t batch_dims, std::size_t most) {
  const Shape& x = in.shape(0);
  const Shape& indices = in.shape(1);
  if (batch_dims < 0 || static_cast<std::size_t>(batch_dims) > std::min({most, x.rank(), indices.rank()}) ||
      !std::equal(x.begin(), x.begin() + batch_dims, indices.begin(), extents_agree)) {
    return malformed("the input {} and the indices {} do not share {} batch axes", x, indices, batch_dims);
  }
  return {};
}

/// For indices with an element per output element: off `axis`, they must stay inside the input.
[[gnu::cold]] inline Status check_element_indices(const Inference& in, std::int64_t axis) {
  const Shape& x = in.shape(0);
  INLAY_TRY_ASSIGN(const std::size_t indexed, resolve_axis(axis, x.rank()));
  INLAY_TRY(in.expect_shape(1, "the index tensor", Shape::of_rank(x.rank())));
  for (std::size_t other = 0; other < x.rank(); ++other) {
    if (other != indexed && x[other] != dynamic && in.shape(1)[other] > x[other]) {
      return malformed("the indices {} reach outside the input {} on axis {}", in.shape(1), x, other);
    }
  }
  return {};
}

/// The shape that index tuples in input 1 select from input 0; unranked while the tuples' length is dynamic.
[[gnu::cold]] inline Result<Shape> selected_by_tuples(const Inference& in, std::int64_t batch_dims) {
  const Shape& indices = in.shape(1);
  INLAY_TRY(in.expect_rank(1, "the index tensor", 1));
  INLAY_TRY(check_batch_axes(in, batch_dims, indices.rank() - 1));
  if (indices.back() == dynamic) {
    return Shape::unranked();
  }
  const auto consumed = static_cast<std::size_t>(batch_dims + indices.back());
  if (consumed > in.shape(0).rank()) {
    return malformed("tuples of {} indices do not fit the input {}", indices.back(), in.shape(0));
  }
  Shape shape = indices;
  shape.pop_back();
  shape.append(in.shape(0), consumed);
  return shape;
}

}  // namespace detail

/// Inputs: x, indices. Output: x's axes before `axis`, the indices' axes after the batch ones, then the rest of x's.
struct Gather {
  static constexpr LayerTraits traits{.id = 30, .name = "Gather", .inputs = {2}};

  std::int64_t axis = 0;
  std::int64_t batch_dims = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "batch_dims", batch_dims);
  }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(const std::size_t indexed, resolve_axis(axis, in.shape(0).rank()));
    INLAY_TRY(detail::check_batch_axes(in, batch_dims, indexed));
    Shape shape;
    shape.append(in.shape(0), 0, indexed);
    shape.append(in.shape(1), static_cast<std::size_t>(batch_dims));
    shape.append(in.shape(0), indexed + 1);
    return in.yield(shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    const Ints source = in.ints(0);
    Ints elements;
    if (in.shape(0).rank() == 1 && !source.overflowed()) {
      for (const std::int64_t index : in.ints(1)) {
        const std::int64_t wrapped = index < 0 ? index + in.shape(0)[0] : index;
        const bool inside = wrapped >= 0 && wrapped < in.shape(0)[0];
        elements.push_back(inside ? source[static_cast<std::size_t>(wrapped)] : unknown_element);
      }
    }
    return elements;
  }
};

/// Inputs: x, indices (of x's rank). Each output element takes its coordinate on `axis` from the indices.
struct GatherElements {
  static constexpr LayerTraits traits{.id = 31, .name = "GatherElements", .inputs = {2}};

  std::int64_t axis = 0;

  void fields(Fields& field) { field(1, "axis", axis); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_element_indices(in, axis));
    return in.yield(in.shape(1));
  }
};

/// Inputs: x, indices [..., tuple]. Each tuple picks a slice of x, after the batch axes.
struct GatherNd {
  static constexpr LayerTraits traits{.id = 32, .name = "GatherNd", .inputs = {2}};

  std::int64_t batch_dims = 0;

  void fields(Fields& field) { field(1, "batch_dims", batch_dims); }

  static Status infer_types(Inference& in) { return in.expect_integer(1, "the index tensor"); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY_ASSIGN(in.output().shape, detail::selected_by_tuples(in, batch_dims));
    return {};
  }
};

}  // namespace inlay

// ---- inlay/layers/integer_lstm.hpp
// IntegerLstm: the LSTM of TFLite and NNAPI with int8 inputs and weights, and int16 gates and cell.

#include <array>

namespace inlay {

/// The G gates are forget, cell, output and input. With three, the input gate is one minus the forget gate.
/// Inputs: x int8 [T, N, I], input weights int8 [G, H, I], recurrent weights int8 [G, H, O], biases int32 [G, H],
/// initial output int8 [N, O], initial cell int16 [N, H], factors float32 [4 * G + 2], peepholes int16 [G, H]?,
/// projection int8 [O, H]?, projection bias int32 [O]?, norm scales int16 [G, H]?.
/// Each gate has four factors: from its input, recurrent and peephole products to the gate's scale (2^-12, unless it is
/// normalised), and the scale of its norm scales. The last two lead from 2^-30 to the hidden scale, and from the
/// projection's product to the output's.
/// Outputs: every step's output [T, N, O], the last one [N, O], and the last cell [N, H].
struct IntegerLstm {
  static constexpr LayerTraits traits{
      .id = 68, .name = "IntegerLstm", .inputs = {7, 11}, .outputs = {3}, .shape_inputs = 1U << 6};

  enum Input : std::uint8_t {
    X,
    InputWeights,
    RecurrentWeights,
    Biases,
    InitialOutput,
    InitialCell,
    Factors,
    Peepholes,
    Projection,
    ProjectionBias,
    NormScales,
  };

  std::int64_t input_zero_point = 0;
  std::int64_t hidden_zero_point = 0;
  std::int64_t output_zero_point = 0;
  /// The cell's scale is 2^(cell_integer_bits - 15).
  std::int64_t cell_integer_bits = 4;
  /// Bounds on the stored integers. 0 means none.
  std::int64_t cell_clip = 0;
  std::int64_t projection_clip = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "input_zero_point", input_zero_point);
    field(2, "hidden_zero_point", hidden_zero_point);
    field(3, "output_zero_point", output_zero_point);
    field(4, "cell_integer_bits", cell_integer_bits);
    field(5, "cell_clip", cell_clip);
    field(6, "projection_clip", projection_clip);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    using enum DType;
    constexpr std::array types{Int8, Int8, Int8, Int32, Int8, Int16, Float32, Int16, Int8, Int32, Int16};
    for (std::size_t i = 0; i < types.size(); ++i) {
      INLAY_TRY(in.expect_type(i, roles[i], types[i]));
    }
    in.output(2).type = Int16;
    const auto [least, most] = std::minmax({input_zero_point, hidden_zero_point, output_zero_point});
    if (least < -128 || most > 127 || cell_clip < 0 || projection_clip < 0) {
      return detail::malformed("a zero point or a clip is out of range");
    }
    if (cell_integer_bits < 0 || cell_integer_bits > 6) {
      return detail::unsupported("the cell has {} integer bits, expected 0 to 6", cell_integer_bits);
    }
    return {};
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    for (std::size_t i = X; i <= RecurrentWeights; ++i) {
      INLAY_TRY(in.expect_rank(i, roles[i], 3, 3));
    }
    const Shape& x = in.shape(X);
    const std::int64_t gates = in.shape(InputWeights)[0] == 3 ? 3 : 4;
    const std::int64_t cells = in.shape(InputWeights)[1];
    const std::int64_t width = in.has(Projection) ? in.shape(RecurrentWeights)[2] : cells;
    const std::array<Shape, 11> expected{x,
                                         {gates, cells, x[2]},
                                         {gates, cells, width},
                                         {gates, cells},
                                         {x[1], width},
                                         {x[1], cells},
                                         {4 * gates + 2},
                                         {gates, cells},
                                         {width, cells},
                                         {width},
                                         {gates, cells}};
    for (std::size_t i = InputWeights; i < expected.size(); ++i) {
      INLAY_TRY(in.expect_shape(i, roles[i], expected[i]));
    }
    in.output(1).shape = expected[InitialOutput];
    in.output(2).shape = expected[InitialCell];
    return in.yield({x[0], x[1], width});
  }

 private:
  static constexpr std::array roles{"the input",           "the input weight tensor", "the recurrent weight tensor",
                                    "the bias tensor",     "the initial output",      "the initial cell",
                                    "the list of factors", "the peephole tensor",     "the projection",
                                    "the projection bias", "the norm scale tensor"};
};

}  // namespace inlay

// ---- inlay/layers/numerical.hpp
// Determinants and the discrete Fourier transform.

namespace inlay {

/// Inputs: x [..., M, M]. Output: [...].
struct Determinant {
  static constexpr LayerTraits traits{.id = 83, .name = "Determinant"};

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 2));
    Shape shape = in.shape(0);
    if (!detail::extents_agree(shape.back(), shape[shape.rank() - 2])) {
      return detail::malformed("the input {} does not hold square matrices", shape);
    }
    shape.pop_back();
    shape.pop_back();
    return in.yield(shape);
  }
};

/// Inputs: x [..., length, 2], as real and imaginary parts. Neither direction divides by the length.
struct Fourier {
  static constexpr LayerTraits traits{.id = 84, .name = "Fourier"};

  bool inverse = false;

  void fields(Fields& field) { field(1, "inverse", inverse); }

  static Status infer_types(Inference& in) { return in.expect_float(0, "the input"); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 2));
    Shape shape = in.shape(0);
    shape.back() = 2;
    INLAY_TRY(in.expect_shape(0, "the input", shape));
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/slice.hpp
// Slice: a strided box of a tensor. Negative steps also reverse it.

#include <array>

namespace inlay {
namespace detail {

/// The axes in input i, or the first `count` ones if it is left out.
[[gnu::cold]] inline Result<Dims> listed_axes(const Inputs& in, std::size_t i, std::size_t count) {
  const std::size_t rank = in.shape(0).rank();
  if (count > rank) {
    return malformed("{} axes are listed for a tensor of rank {}", count, rank);
  }
  return in.has(i) ? resolve_axes(in.ints(i), rank) : axis_range(0, count);
}

/// For every axis of the input.
struct SliceBox {
  Dims starts;
  Dims steps;
  Shape shape;
};

/// Needs the axes to be absent_or_known, and their number to be static.
[[gnu::cold]] inline Result<SliceBox> slice_box(const Inputs& in) {
  const Shape& x = in.shape(0);
  SliceBox result{Dims::filled(x.rank(), 0), Dims::filled(x.rank(), 1), x};
  INLAY_TRY_ASSIGN(const Dims axes, listed_axes(in, 3, in.shape(in.has(3) ? 3 : 1).count()));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<std::size_t>(axes[i]);
    const std::int64_t extent = x[axis];
    if (extent == dynamic || !in.known(1) || !in.known(2) || !in.absent_or_known(4)) {
      result.shape[axis] = dynamic;
      continue;
    }
    const std::int64_t step = in.has(4) ? std::clamp(in.integer(4, i), -max_extent, max_extent) : 1;
    if (step == 0) {
      return malformed("the step on axis {} is 0", axis);
    }
    const auto wrapped = [&](std::size_t input) {
      return in.integer(input, i) + (in.integer(input, i) < 0 ? extent : 0);
    };
    const std::int64_t last = step > 0 ? extent : extent - 1;
    const std::int64_t start = std::min(std::max<std::int64_t>(wrapped(1), 0), last);
    const std::int64_t end = std::min(std::max<std::int64_t>(wrapped(2), step > 0 ? 0 : -1), last);
    const std::int64_t distance = std::max<std::int64_t>(step > 0 ? end - start : start - end, 0);
    result.starts[axis] = start;
    result.steps[axis] = step;
    result.shape[axis] = divide_up(distance, step > 0 ? step : -step);
  }
  return result;
}

}  // namespace detail

/// Inputs: x, starts, ends, axes?, steps?. Bounds are as in Python: negative from the end, and clamped.
struct Slice {
  static constexpr LayerTraits traits{.id = 26, .name = "Slice", .inputs = {3, 5}, .shape_inputs = 0b11110};

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    constexpr std::array roles{"", "the list of starts", "the list of ends", "the list of axes", "the list of steps"};
    const std::int64_t count = in.shape(in.has(3) ? 3 : 1).product();
    for (std::size_t i = 1; i < roles.size(); ++i) {
      INLAY_TRY(in.expect_integer(i, roles[i]));
      INLAY_TRY(in.expect_count(i, roles[i], count));
    }
    if (!in.absent_or_known(3) || count == dynamic) {
      return in.yield(Shape::of_rank(in.shape(0).rank()));
    }
    INLAY_TRY_ASSIGN(const detail::SliceBox cut, detail::slice_box(in));
    return in.yield(cut.shape);
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    const Ints source = in.ints(0);
    Ints elements;
    if (in.shape(0).rank() == 1 && !source.overflowed() && in.absent_or_known(3)) {
      const Result<detail::SliceBox> cut = detail::slice_box(in);
      for (std::int64_t i = 0; cut && i < cut->shape[0]; ++i) {
        elements.push_back(source[static_cast<std::size_t>(cut->starts[0] + i * cut->steps[0])]);
      }
    }
    return elements;
  }
};

}  // namespace inlay

// ---- inlay/layers/pad.hpp
// Pad: a border around a tensor.

namespace inlay {

enum class PadMode : std::uint8_t {
  Constant,
  Edge,       ///< a a | a b c
  Reflect,    ///< c b | a b c
  Symmetric,  ///< b a | a b c
  Wrap,       ///< b c | a b c
};

constexpr const char* enum_names(PadMode /*tag*/) { return "Constant Edge Reflect Symmetric Wrap"; }

namespace detail {

/// For every axis of the input.
struct Border {
  Dims begin;
  Dims end;
};

/// Needs the pads and the axes to be absent_or_known.
[[gnu::cold]] inline Result<Border> pad_border(const Inputs& in) {
  const std::size_t rank = in.shape(0).rank();
  INLAY_TRY_ASSIGN(const Dims axes, listed_axes(in, 3, rank));
  const Ints pads = in.ints(1);
  const auto fits = [](std::int64_t pad) { return pad >= -max_extent && pad <= max_extent; };
  if (in.shape(1).count() != 2 * axes.size() || !std::all_of(pads.begin(), pads.end(), fits)) {
    return malformed("the pads are {}, expected {} numbers within {}", pads, 2 * axes.size(), max_extent);
  }
  Border result{Dims::filled(rank, 0), Dims::filled(rank, 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    result.begin[static_cast<std::size_t>(axes[i])] = pads[i];
    result.end[static_cast<std::size_t>(axes[i])] = pads[axes.size() + i];
  }
  return result;
}

}  // namespace detail

/// Inputs: x, pads (all beginnings, then all ends), value? (one element; 0 if left out), axes? (all if left out).
/// A negative pad crops, and does so before the rest is added.
struct Pad {
  static constexpr LayerTraits traits{.id = 27, .name = "Pad", .inputs = {2, 4}, .shape_inputs = 0b1010};

  PadMode mode = PadMode::Constant;

  void fields(Fields& field) { field(1, "mode", mode); }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_integer(1, "the list of pads"));
    INLAY_TRY(in.expect_type(2, "the padding value", in.type(0)));
    return in.expect_integer(3, "the list of axes");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_count(2, "the padding value", 1));
    Shape shape = in.shape(0);
    if (!in.known(1) || !in.absent_or_known(3)) {
      return in.yield(Shape::of_rank(shape.rank()));
    }
    INLAY_TRY_ASSIGN(const detail::Border pads, detail::pad_border(in));
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == dynamic) {
        continue;
      }
      const std::int64_t kept =
          shape[axis] + std::min<std::int64_t>(pads.begin[axis], 0) + std::min<std::int64_t>(pads.end[axis], 0);
      shape[axis] += pads.begin[axis] + pads.end[axis];
      if (shape[axis] < 0 || (mode != PadMode::Constant && kept <= 0 && shape[axis] > 0)) {
        return detail::malformed("pads of {} and {} leave nothing of {}", pads.begin, pads.end, in.shape(0));
      }
    }
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/quantize.hpp
// Between real numbers and stored integers. Parsers put these around float layers, and a pass then replaces each
// Dequantize, layer, Quantize pattern that has an integer kernel.

namespace inlay {
namespace detail {

/// The scale (input 1) has one element, one per index of `axis`, or, with blocks, x's shape with that axis divided.
[[gnu::cold]] inline Status check_scale_shape(const Inference& in, std::int64_t axis, std::int64_t block) {
  const Shape& x = in.shape(0);
  INLAY_TRY(in.expect_count(2, "the zero point", in.shape(1).product()));
  if (block < 0 || block > max_extent) {
    return malformed("the block size {} is out of range", block);
  }
  if (extents_agree(in.shape(1).product(), 1) && block == 0) {
    return {};
  }
  INLAY_TRY_ASSIGN(const std::size_t scaled, resolve_axis(axis, x.rank()));
  if (block == 0) {
    return in.expect_shape(1, "the scale", {x[scaled]});
  }
  Shape blocks = x;
  blocks[scaled] = x[scaled] == dynamic ? dynamic : divide_up(x[scaled], block);
  return in.expect_shape(1, "the scale", blocks);
}

}  // namespace detail

/// Inputs: x, scale, zero point? (of type `to`). Computes round(x / scale) + zero point, saturated.
struct Quantize {
  static constexpr LayerTraits traits{.id = 38, .name = "Quantize", .inputs = {2, 3}};

  DType to = DType::Int8;
  /// Also the arithmetic of the integer layer that this one may become part of.
  Rounding rounding = Rounding::NearestEven;
  std::int64_t axis = 0;
  std::int64_t block = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "to", to);
    field(2, "rounding", rounding);
    field(3, "axis", axis);
    field(4, "block", block);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    in.output().type = to;
    if (!is_integer(to) || size_of(to) > 4) {
      return detail::unsupported("cannot quantize to {}", to);
    }
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_float(1, "the scale"));
    return in.expect_type(2, "the zero point", to);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_scale_shape(in, axis, block));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, scale, zero point? (of x's type). Computes (x - zero point) * scale, in the scale's type.
struct Dequantize {
  static constexpr LayerTraits traits{.id = 39, .name = "Dequantize", .inputs = {2, 3}};

  std::int64_t axis = 0;
  std::int64_t block = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "block", block);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = in.type(1);
    INLAY_TRY(in.expect_integer(0, "the input"));
    INLAY_TRY(in.expect_float(1, "the scale"));
    return in.expect_same_types(2);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_scale_shape(in, axis, block));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay

// ---- inlay/layers/quantized_dense.hpp
// Dense layers on float tensors, whose weights stay as the integers that they came as.

namespace inlay {
namespace detail {

/// For both layers. The scales and the zero points have the shape `scaled`.
[[gnu::cold]] inline Status infer_quantized_dense(Inference& in, std::int64_t depth, const Shape& scaled) {
  const std::int64_t columns = in.shape(1)[0];
  if (depth < 1 || columns < 1) {
    return unsupported("its weights are empty");
  }
  INLAY_TRY(in.expect_rank(0, "the input", 1));
  INLAY_TRY(in.expect_shape(2, "the scale", scaled));
  INLAY_TRY(in.expect_shape(3, "the zero point", scaled));
  INLAY_TRY(in.expect_shape(4, "the bias", {columns}));
  Shape shape = in.shape(0);
  if (shape.ranked() && !extents_agree(std::exchange(shape.back(), columns), depth)) {
    return malformed("the input has shape {}, but the weights take rows of {}", in.shape(0), depth);
  }
  return in.yield(shape);
}

}  // namespace detail

/// Inputs: x [..., depth], weights [N, blocks, bytes of a block], scales [N, blocks], zero points [N, blocks]?,
/// bias [N]?. All but x are constants. A weight stands for (weight - zero point) * scale.
///
/// Weights and zero points are unsigned. With 4 bits, a byte holds two weights, the first in its low half, but only one
/// zero point. The default one is half the range. The last block of each row is padded.
struct BlockDense {
  static constexpr LayerTraits traits{.id = 90, .name = "BlockDense", .inputs = {3, 5}, .takes_unranked = true};

  std::int64_t depth = 0;
  /// 4 or 8.
  std::int64_t bits = 4;
  /// Whether each 32 elements of a row of x are first rounded, to whole multiples of their largest magnitude / 127.
  /// That is several times faster. It needs 4 bits, and blocks of a multiple of 32.
  bool rounds_input = false;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "depth", depth);
    field(2, "bits", bits);
    field(3, "rounds_input", rounds_input);
    activation.activation_fields(field);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_type(1, "the weight matrix", DType::UInt8));
    INLAY_TRY(in.expect_float(2, "the scale"));
    INLAY_TRY(in.expect_type(3, "the zero point", DType::UInt8));
    return in.expect_float(4, "the bias");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    const Shape& weights = in.shape(1);
    if (bits != 4 && bits != 8) {
      return detail::unsupported("weights of {} bits are not supported", bits);
    }
    const std::int64_t block = weights.rank() == 3 && weights.is_static() ? weights[2] * 8 / bits : 0;
    if (block == 0 || depth < 0 || depth > max_extent / 2 || detail::divide_up(depth, block) != weights[1]) {
      return detail::malformed("weights of shape {} are not blocks for rows of {}", weights, depth);
    }
    if (rounds_input && (bits != 4 || block % 32 != 0)) {
      return detail::unsupported("rounding the input needs 4 bits, in blocks of a multiple of 32");
    }
    return detail::infer_quantized_dense(in, depth, {weights[0], weights[1]});
  }
};

/// Inputs: x [..., K], weights [N, K] of 8 bits, scales [N], zero points [N]? (of the weights' type), bias [N]?. All
/// but x are constants.
///
/// Each run rounds x to 256 steps that span its range and 0, as ONNX's DynamicQuantizeLinear does, and multiplies
/// integers. A range that is not finite gives NaN.
struct DynamicDense {
  static constexpr LayerTraits traits{.id = 91, .name = "DynamicDense", .inputs = {3, 5}, .takes_unranked = true};

  /// Whether each row has a range of its own, which is more exact.
  bool by_row = false;
  Unary activation{};

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "by_row", by_row);
    activation.activation_fields(field);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_float(0, "the input"));
    INLAY_TRY(in.expect_type(1, "the weight matrix", in.type(1) == DType::UInt8 ? DType::UInt8 : DType::Int8));
    INLAY_TRY(in.expect_float(2, "the scale"));
    INLAY_TRY(in.expect_type(3, "the zero point", in.type(1)));
    return in.expect_float(4, "the bias");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& weights = in.shape(1);
    if (weights.rank() != 2 || !weights.is_static()) {
      return detail::malformed("the weights have shape {}, expected a matrix", weights);
    }
    return detail::infer_quantized_dense(in, weights[1], {weights[0]});
  }
};

}  // namespace inlay

// ---- inlay/layers/random.hpp
// RandomNumbers. Its generator is a state of the graph, so each context has its own, and reset() starts it again.

namespace inlay {

/// Inputs: generator (int64 [2]: a seed, and how many numbers it has given), shape. Outputs: float32 numbers, and the
/// generator after them. Context::seed() sets the seed of every state that is such an input.
struct RandomNumbers {
  static constexpr LayerTraits traits{
      .id = 94, .name = "RandomNumbers", .inputs = {2}, .outputs = {2}, .shape_inputs = 0b10};

  /// With mean 0 and deviation 1. Otherwise they are uniform in [0, 1).
  bool normal = false;
  /// Layers with different streams give unrelated numbers for one seed.
  std::int64_t stream = 0;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "normal", normal);
    field(2, "stream", stream);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Float32;
    in.output(1).shape = {2};
    INLAY_TRY(in.expect_type(0, "the generator", DType::Int64));
    return in.expect_integer(1, "the shape");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_shape(0, "the generator", {2}));
    INLAY_TRY(in.expect_rank(1, "the shape", 1, 1));
    if (!in.shape(1).is_static()) {
      return {};
    }
    INLAY_TRY(in.shape(1).count() <= max_rank ? Status() : detail::unsupported("it has more than {} axes", max_rank));
    Shape shape;
    for (const std::int64_t extent : in.ints(1)) {
      if (extent < 0 && extent != unknown_element) {
        return detail::malformed("it cannot have the extent {}", extent);
      }
      shape.push_back(extent < 0 ? dynamic : extent);
    }
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/recurrent.hpp
// Recurrent: a plain RNN, a GRU or an LSTM over a whole sequence, with ONNX's layouts and formulas.

#include <array>

namespace inlay {

/// The gates lie one after the other in each weight tensor.
enum class RecurrentCell : std::uint8_t {
  Plain,  ///< One gate.
  Gru,    ///< Update, reset, hidden.
  Lstm,   ///< Input, output, forget, cell.
};

constexpr const char* enum_names(RecurrentCell /*tag*/) { return "Plain Gru Lstm"; }

enum class Direction : std::uint8_t { Forward, Reverse, Bidirectional };

constexpr const char* enum_names(Direction /*tag*/) { return "Forward Reverse Bidirectional"; }

/// The numbers are stored in files: append only.
enum class GateOp : std::uint8_t {
  Default,  ///< Sigmoid as the first function of a GRU or an LSTM, and otherwise Tanh.
  Sigmoid,
  Tanh,
  Relu,
  Affine,           ///< alpha * x + beta
  LeakyRelu,        ///< x < 0 ? alpha * x : x
  ThresholdedRelu,  ///< x > alpha ? x : 0
  ScaledTanh,       ///< alpha * tanh(beta * x)
  HardSigmoid,      ///< alpha * x + beta, clamped to [0, 1]
  Elu,              ///< x < 0 ? alpha * (exp(x) - 1) : x
  Softsign,
  Softplus,
  Clamp,  ///< min(max(x, alpha), beta)
};

constexpr const char* enum_names(GateOp /*tag*/) {
  return "Default Sigmoid Tanh Relu Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus "
         "Clamp";
}

struct GateFunction {
  GateOp op = GateOp::Default;
  float alpha = 0;
  float beta = 0;
};

/// With T steps, D directions, G gates, H cells and O outputs (H, unless there is a projection):
/// Inputs: x [T, N, I], input weights [D, G * H, I], recurrent weights [D, G * H, O], biases [D, 2 * G * H]?,
/// lengths [N]?, initial output [D, N, O]?; and for an LSTM: initial cell [D, N, H]?, peepholes [D, 3 * H]?,
/// projection [D, O, H]?, projection bias [D, O]?, norm scales [D, G * H]?, weight scales [2, D, G * H]?,
/// weight zero points [2, D, G * H]?.
/// With norm scales, each gate is layer-normalised and scaled before its biases are added.
/// With the last two, the input weights and the recurrent weights are int8 or uint8, as the zero points are. A weight
/// stands for (weight - zero point) * scale, with those of the input weights first.
/// Outputs: every step's output [T, D, N, O], zero past a sequence's length; the last one [D, N, O]; and the last cell
/// [D, N, H] of an LSTM. The later outputs may be left off.
struct Recurrent {
  static constexpr LayerTraits traits{.id = 64, .name = "Recurrent", .inputs = {3, 13}, .outputs = {1, 3}};

  enum Input : std::uint8_t {
    X,
    InputWeights,
    RecurrentWeights,
    Biases,
    Lengths,
    InitialOutput,
    InitialCell,
    Peepholes,
    Projection,
    ProjectionBias,
    NormScales,
    WeightScales,
    WeightZeroPoints,
  };

  RecurrentCell cell = RecurrentCell::Lstm;
  Direction direction = Direction::Forward;
  /// Bounds the gates before their functions apply. For all three clips, 0 means none.
  float clip = 0;
  /// The LSTM's forget gate is one minus its input gate.
  bool input_forget = false;
  /// The GRU's reset gate applies after the recurrent weights instead of before them.
  bool linear_before_reset = false;
  /// f, g and h of the first direction, then those of the second. A GRU uses no h, and a plain cell only f.
  std::array<GateFunction, 6> functions{};
  float cell_clip = 0;
  float projection_clip = 0;
  float norm_epsilon = 1e-8F;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "cell", cell);
    field(2, "direction", direction);
    field(3, "clip", clip);
    field(4, "input_forget", input_forget);
    field(5, "linear_before_reset", linear_before_reset);
    field(6, "cell_clip", cell_clip);
    field(7, "projection_clip", projection_clip);
    field(8, "norm_epsilon", norm_epsilon);
    constexpr std::array names{"f",  "f_alpha",  "f_beta",  "g",  "g_alpha",  "g_beta",  "h",  "h_alpha",  "h_beta",
                               "f2", "f2_alpha", "f2_beta", "g2", "g2_alpha", "g2_beta", "h2", "h2_alpha", "h2_beta"};
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const int id = 10 + 3 * static_cast<int>(i);
      field(id, names[3 * i], functions[i].op);
      field(id + 1, names[3 * i + 1], functions[i].alpha);
      field(id + 2, names[3 * i + 2], functions[i].beta);
    }
  }

  [[nodiscard]] constexpr std::int64_t directions() const { return direction == Direction::Bidirectional ? 2 : 1; }
  [[nodiscard]] constexpr std::int64_t gates() const {
    return cell == RecurrentCell::Lstm ? 4 : (cell == RecurrentCell::Gru ? 3 : 1);
  }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    INLAY_TRY(in.expect_float(X, "the input"));
    if (in.has(WeightScales) != in.has(WeightZeroPoints)) {
      return detail::malformed("quantized weights need both scales and zero points");
    }
    const DType bytes = in.type(InputWeights) == DType::UInt8 ? DType::UInt8 : DType::Int8;
    for (std::size_t i = InputWeights; i < in.input_count(); ++i) {
      const bool is_quantized = in.has(WeightScales) && (i <= RecurrentWeights || i == WeightZeroPoints);
      INLAY_TRY(i == Lengths ? in.expect_integer(i, roles[i])
                             : in.expect_type(i, roles[i], is_quantized ? bytes : in.type(X)));
      if (i >= InitialCell && in.has(i) && cell != RecurrentCell::Lstm) {
        return detail::malformed("only an LSTM takes {}", roles[i]);
      }
    }
    if (in.output_count() == 3 && cell != RecurrentCell::Lstm) {
      return detail::malformed("only an LSTM has a third output");
    }
    if (in.has(ProjectionBias) && !in.has(Projection)) {
      return detail::malformed("there is a projection bias, but no projection");
    }
    return clip >= 0 && cell_clip >= 0 && projection_clip >= 0 ? Status() : detail::malformed("a clip is negative");
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    for (std::size_t i = X; i <= RecurrentWeights; ++i) {
      INLAY_TRY(in.expect_rank(i, roles[i], 3, 3));
    }
    const Shape& x = in.shape(X);
    const std::int64_t d = directions();
    const std::int64_t width = in.shape(RecurrentWeights)[2];
    const std::int64_t cells = in.has(Projection) ? in.shape(Projection).at_or(2, dynamic) : width;
    const auto times = [&](std::int64_t factor) { return detail::extent_product(cells, factor); };
    const std::array<Shape, 13> expected{x,
                                         {d, times(gates()), x[2]},
                                         {d, times(gates()), width},
                                         {d, times(2 * gates())},
                                         {x[1]},
                                         {d, x[1], width},
                                         {d, x[1], cells},
                                         {d, times(3)},
                                         {d, width, cells},
                                         {d, width},
                                         {d, times(gates())},
                                         {2, d, times(gates())},
                                         {2, d, times(gates())}};
    for (std::size_t i = InputWeights; i < expected.size(); ++i) {
      INLAY_TRY(in.expect_shape(i, roles[i], expected[i]));
    }
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).shape = expected[i == 1 ? InitialOutput : InitialCell];
    }
    return in.yield({x[0], d, x[1], width});
  }

 private:
  static constexpr std::array roles{"the input",
                                    "the input weight tensor",
                                    "the recurrent weight tensor",
                                    "the bias tensor",
                                    "the list of lengths",
                                    "the initial output",
                                    "the initial cell",
                                    "the peephole tensor",
                                    "the projection",
                                    "the projection bias",
                                    "the norm scale tensor",
                                    "the weight scale tensor",
                                    "the weight zero point tensor"};
};

}  // namespace inlay

// ---- inlay/layers/require.hpp
// Require: stops a run whose data asks for something that was left out when the model was loaded.

namespace inlay {

/// The numbers are stored in files: append only.
enum class Requirement : std::uint8_t { FittingBranch, Inference };

constexpr const char* enum_names(Requirement /*tag*/) { return "FittingBranch Inference"; }

/// Inputs: x, condition (one bool). Gives x, or fails the run if the condition is false.
struct Require {
  static constexpr LayerTraits traits{.id = 80, .name = "Require", .inputs = {2}, .takes_unranked = true};

  /// Chooses the message.
  Requirement requirement = Requirement::FittingBranch;

  void fields(Fields& field) { field(1, "requirement", requirement); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(1, "the condition", 1));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay

// ---- inlay/layers/sample.hpp
// Layers that read a channels-last tensor at places that other tensors give.

namespace inlay {

/// What a cell outside the input holds.
enum class Outside : std::uint8_t { Zeros, Border, Reflection };

constexpr const char* enum_names(Outside /*tag*/) { return "Zeros Border Reflection"; }

enum class GridUnits : std::uint8_t {
  Edges,    ///< -1 and 1 are the outer edges of the first and the last cell.
  Centers,  ///< -1 and 1 are their centres.
  Cells,    ///< Coordinates are indices.
};

constexpr const char* enum_names(GridUnits /*tag*/) { return "Edges Centers Cells"; }

/// Inputs: x [N, spatial..., C], grid [N, points..., coordinates], with the last spatial axis first.
/// Output: [N, points..., C].
struct GridSample {
  static constexpr LayerTraits traits{.id = 81, .name = "GridSample", .inputs = {2}};

  Interpolation interpolation = Interpolation::Linear;
  Outside outside = Outside::Zeros;
  GridUnits units = GridUnits::Edges;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "interpolation", interpolation);
    field(2, "outside", outside);
    field(3, "units", units);
  }

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_rank(0, "the input", 3, detail::max_spatial_rank + 2));
    INLAY_TRY(in.expect_rank(1, "the grid", 2));
    const Shape& x = in.shape(0);
    Shape shape = in.shape(1);
    shape[0] = x[0];
    shape.back() = static_cast<std::int64_t>(x.rank() - 2);
    INLAY_TRY(in.expect_shape(1, "the grid", shape));
    shape.back() = x.back();
    if (x.product() == 0 && shape.product() > 0) {
      return detail::malformed("cannot sample the empty {}", x);
    }
    return in.yield(shape);
  }
};

enum class RegionOp : std::uint8_t {
  AlignMean,  ///< The mean of bilinear samples.
  AlignMax,   ///< The largest of the samples' weighted corners, as ONNX has it.
  Max,        ///< The largest whole cell, in a region that is rounded to cells.
};

constexpr const char* enum_names(RegionOp /*tag*/) { return "AlignMean AlignMax Max"; }

/// Inputs: x [N, H, W, C], regions [R, 4] as (x1, y1, x2, y2), the batch index of each [R].
/// Output: [R, height, width, C].
struct RegionPool {
  static constexpr LayerTraits traits{.id = 82, .name = "RegionPool", .inputs = {3}};

  RegionOp op = RegionOp::AlignMean;
  std::int64_t height = 1;
  std::int64_t width = 1;
  /// From the regions' units to cells.
  float scale = 1;
  /// Along each axis of an output cell. With 0, one for each input cell that it covers.
  std::int64_t samples = 0;
  /// Shift regions by half a cell. Otherwise a region is at least one cell wide.
  bool half_pixel = false;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "op", op);
    field(2, "height", height);
    field(3, "width", width);
    field(4, "scale", scale);
    field(5, "samples", samples);
    field(6, "half_pixel", half_pixel);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the region tensor", in.type(0)));
    return in.expect_type(2, "the list of batch indices", DType::Int64);
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(in.expect_rank(0, "the input", 4, 4));
    INLAY_TRY(in.expect_shape(1, "the region tensor", {dynamic, 4}));
    INLAY_TRY(in.expect_shape(2, "the list of batch indices", {in.shape(1)[0]}));
    if (height < 1 || width < 1 || samples < 0 || in.shape(0).product(1, 3) == 0) {
      return detail::malformed("cannot pool {} to {} by {} cells of {} samples", in.shape(0), height, width, samples);
    }
    return in.yield({in.shape(1)[0], height, width, in.shape(0)[3]});
  }
};

}  // namespace inlay

// ---- inlay/layers/scatter.hpp
// Writing by index into a copy of a tensor. Indices work as in gather.hpp, and updates apply in order.

namespace inlay {

enum class ScatterOp : std::uint8_t { Replace, Add, Mul, Min, Max };

constexpr const char* enum_names(ScatterOp /*tag*/) { return "Replace Add Mul Min Max"; }

namespace detail {

[[gnu::cold]] inline Status check_scatter_types(const Inference& in) {
  INLAY_TRY(in.expect_integer(1, "the index tensor"));
  return in.expect_same_types(2);
}

}  // namespace detail

/// Inputs: x, indices, updates (of the indices' shape).
struct ScatterElements {
  static constexpr LayerTraits traits{.id = 33, .name = "ScatterElements", .inputs = {3}};

  std::int64_t axis = 0;
  ScatterOp op = ScatterOp::Replace;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "axis", axis);
    field(2, "op", op);
  }

  static Status infer_types(Inference& in) { return detail::check_scatter_types(in); }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    INLAY_TRY(detail::check_element_indices(in, axis));
    INLAY_TRY(in.expect_shape(2, "the update tensor", in.shape(1)));
    return in.yield(in.shape(0));
  }
};

/// Inputs: x, indices [..., tuple], updates (one slice per tuple).
struct ScatterNd {
  static constexpr LayerTraits traits{.id = 34, .name = "ScatterNd", .inputs = {3}};

  ScatterOp op = ScatterOp::Replace;

  void fields(Fields& field) { field(1, "op", op); }

  static Status infer_types(Inference& in) { return detail::check_scatter_types(in); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY_ASSIGN(const Shape updates, detail::selected_by_tuples(in, 0));
    INLAY_TRY(in.expect_shape(2, "the update tensor", updates));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay

// ---- inlay/layers/selection.hpp
// Layers that pick elements by their values, so that only a run tells the shapes of their outputs.

namespace inlay {

/// Inputs: x. Output: int64 [rank, count], the coordinates of the elements that are not zero, in row-major order.
struct NonZero {
  static constexpr LayerTraits traits{.id = 65, .name = "NonZero", .takes_unranked = true, .data_dependent = true};

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    return in.yield({in.shape(0).ranked() ? static_cast<std::int64_t>(in.shape(0).rank()) : dynamic, dynamic});
  }
};

/// Inputs: boxes [N, B, 4], scores [N, C, B], then one element each: most boxes per class? (0 if left out), overlap
/// threshold? (0), score threshold? (none). Going down each class's scores, it keeps a box that scores above the
/// threshold unless its intersection over union with a kept one is above the overlap threshold.
/// Output: int64 [count, 3], as (batch, class, box).
struct NonMaxSuppression {
  static constexpr LayerTraits traits{
      .id = 66, .name = "NonMaxSuppression", .inputs = {2, 5}, .takes_unranked = true, .data_dependent = true};

  /// A box is (x centre, y centre, width, height) instead of two opposite corners (y1, x1, y2, x2).
  bool center_point_box = false;

  void fields(Fields& field) { field(1, "center_point_box", center_point_box); }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    INLAY_TRY(in.expect_float(0, "the box tensor"));
    INLAY_TRY(in.expect_type(1, "the score tensor", in.type(0)));
    INLAY_TRY(in.expect_integer(2, "the most boxes per class"));
    INLAY_TRY(in.expect_float(3, "the overlap threshold"));
    return in.expect_float(4, "the score threshold");
  }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    const Shape& boxes = in.shape(0);
    INLAY_TRY(in.expect_shape(0, "the box tensor", {dynamic, dynamic, 4}));
    INLAY_TRY(in.expect_shape(1, "the score tensor", {boxes.at_or(0, dynamic), dynamic, boxes.at_or(1, dynamic)}));
    for (std::size_t i = 2; i < 5; ++i) {
      INLAY_TRY(in.expect_count(i, "a limit or threshold", 1));
    }
    return in.yield({dynamic, 3});
  }
};

/// Inputs: x. Outputs: its distinct elements, or slices along `axis`; then as int64 lists: where each first occurs,
/// which of them each element or slice of x is, and how often each occurs. The later outputs may be left off.
struct Unique {
  static constexpr LayerTraits traits{.id = 67, .name = "Unique", .outputs = {1, 4}, .data_dependent = true};

  /// Without it, x is flattened and `axis` is not used.
  bool along_axis = false;
  std::int64_t axis = 0;
  /// Ascending, instead of in order of first occurrence.
  bool sorted = true;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "along_axis", along_axis);
    field(2, "axis", axis);
    field(3, "sorted", sorted);
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).type = DType::Int64;
    }
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    Shape shape = along_axis ? in.shape(0) : Shape{in.shape(0).product()};
    INLAY_TRY_ASSIGN(const std::size_t compared, resolve_axis(along_axis ? axis : 0, shape.rank()));
    for (std::size_t i = 1; i < in.output_count(); ++i) {
      in.output(i).shape = {i == 2 ? shape[compared] : dynamic};
    }
    shape[compared] = dynamic;
    return in.yield(shape);
  }
};

}  // namespace inlay

// ---- inlay/layers/shape_of.hpp
// Layers that make index tensors: a tensor's shape, and a range of numbers.

#include <cmath>

namespace inlay {

/// Inputs: x, whose elements are never read. Its extents [start, end) as int64; the bounds are as in Python.
struct ShapeOf {
  static constexpr LayerTraits traits{.id = 35, .name = "ShapeOf", .takes_unranked = true, .reads_shapes_only = true};

  std::int64_t start = 0;
  std::int64_t end = max_extent;

  [[gnu::cold]] void fields(Fields& field) {
    field(1, "start", start);
    field(2, "end", end);
  }

  [[nodiscard]] Ints infer_elements(const Inputs& in) const {
    const auto rank = static_cast<std::int64_t>(in.shape(0).rank());
    const auto bound = [&](std::int64_t axis) {
      return static_cast<std::size_t>(std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
    };
    Ints extents;
    extents.append(in.shape(0), bound(start), bound(end));
    std::replace(extents.begin(), extents.end(), dynamic, unknown_element);
    return extents;
  }

  [[gnu::cold]] static Status infer_types(Inference& in) {
    in.output().type = DType::Int64;
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    return in.yield({in.shape(0).ranked() ? static_cast<std::int64_t>(infer_elements(in).size()) : dynamic});
  }
};

/// Inputs: start, limit, step, one element each. Element i is start + i * step.
struct Range {
  static constexpr LayerTraits traits{
      .id = 36, .name = "Range", .inputs = {3}, .shape_inputs = 0b111, .takes_unranked = true};

  static Status infer_types(Inference& in) { return in.expect_same_types(); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    for (std::size_t i = 0; i < 3; ++i) {
      INLAY_TRY(in.expect_count(i, "a bound or step", 1));
    }
    if (!in.known(0) || !in.known(1) || !in.known(2)) {
      return in.yield({dynamic});
    }
    // Subtracting first keeps large 64-bit bounds exact.
    std::int64_t distance = 0;
    const bool exact = !is_float(in.type(0)) && !__builtin_sub_overflow(in.integer(1), in.integer(0), &distance);
    const double count = std::ceil((exact ? static_cast<double>(distance) : in.real(1) - in.real(0)) / in.real(2));
    if (in.real(2) == 0 || std::isnan(count)) {
      return detail::malformed("there is no range from {} to {} in steps of {}", in.real(0), in.real(1), in.real(2));
    }
    return in.yield({detail::convert_element<std::int64_t>(std::max(count, 0.0))});
  }

  [[gnu::cold]] static Ints infer_elements(const Inputs& in) {
    Ints elements;
    const auto small = [&](std::size_t i) { return std::abs(in.real(i)) <= max_extent; };
    if (small(0) && small(1) && small(2)) {
      const std::int64_t step = in.integer(2);
      for (std::int64_t i = in.integer(0); step > 0 ? i < in.integer(1) : i > in.integer(1); i += step) {
        elements.push_back(i);
      }
    }
    return elements;
  }
};

}  // namespace inlay

// ---- inlay/layers/all.hpp
// AllLayers: every layer of the library.

namespace inlay {

using AllLayers =
    LayerList<Accumulate, ArgReduce, Attention, Binary, BlockDense, CacheUpdate, Cast, Concat, Conv, ConvTranspose,
              Dense, DepthToSpace, Dequantize, DetectionOutput, DetectionPostProcess, Determinant, DynamicDense, Expand,
              Flatten, Fourier, Gather, GatherElements, GatherNd, GridSample, If, IntegerBinary, IntegerConv,
              IntegerDense, IntegerLstm, IntegerMatMul, IntegerPool, IntegerReduce, IntegerResize, IntegerSoftmax,
              LayerNorm, Lookup, Loop, Lrn, MatMul, NonMaxSuppression, NonZero, Pad, Pool, Quantize, RandomNumbers,
              Range, Recurrent, Reduce, RegionPool, Require, Reshape, Resize, ScatterElements, ScatterNd, Select,
              ShapeOf, Slice, Softmax, SpaceToDepth, Split, Squeeze, Tile, TopK, Transpose, Unary, Unique, Unsqueeze>;

}  // namespace inlay

// ---- inlay/kernels/half/half_layers.hpp
// The layers that have a kernel of their own for float16.

namespace inlay::detail {

template <class L, class... Layers>
inline constexpr bool is_one_of = (std::is_same_v<L, Layers> || ...);

template <class L>
inline constexpr bool has_half_kernel =
    is_one_of<L, Binary, Cast, Conv, ConvTranspose, Dense, LayerNorm, MatMul, Pool, Reduce, Resize, Softmax, Unary>;

/// Those among `Layers`.
template <class... Layers>
using HalfLayers =
    JoinLayers<LayerList<>, std::conditional_t<has_half_kernel<Layers>, LayerList<Layers>, LayerList<>>...>;

}  // namespace inlay::detail

// ---- inlay/isa/arm/neon_floats.hpp
// Vectors for NEON, on AArch64 and ARMv7. Only declared where the compiler's flags leave NEON out.

namespace inlay::detail::INLAY_FLAGS {

struct NeonVectors;

inline constexpr bool neon_is_built = false;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/extensions.hpp
// The instructions of the dot product, i8mm and float16 extensions, whatever the compiler's flags. That is how CpuNeon
// holds every level, with no function that is compiled for another processor.
//
// They are written as opcodes. The assembler knows their names only after an .arch directive, which cannot be undone,
// and would take the user's own extensions from the rest of the file.

#include <array>

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/neon_halves.hpp
// The interface of portable/halves.hpp on AArch64. Conversions are part of Armv8.0, and the rest is extensions.hpp's.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/neon_taps.hpp
// The depthwise sums of portable/integers.hpp's ScalarTaps on NEON.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/neon_dots.hpp
// The Dots of portable/integers.hpp on NEON: widening multiplies, and on AArch64 the dot product and i8mm instructions.

#include <utility>

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/neon_integers.hpp
// The integer interface of portable/integers.hpp on NEON.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/sve_floats.hpp
// Vectors for SVE at the one length that -msve-vector-bits names. Any other length is only declared, and so is every
// length before xsimd 14.

#include <cstddef>

namespace inlay::detail::INLAY_FLAGS {

template <std::size_t Bits>
struct SveVectors;

#if XSIMD_WITH_SVE && XSIMD_VERSION_MAJOR >= 14 && __ARM_FEATURE_SVE_BITS <= 512
#define INLAY_HAS_SVE
/// Or 0 if no length is built.
inline constexpr std::size_t sve_built_bits = __ARM_FEATURE_SVE_BITS;

template <>
struct SveVectors<sve_built_bits> : XsimdVectors<xsimd::sve> {
  static constexpr GemmTile tile = sve_tile(sve_built_bits);
  using Narrower = NeonVectors;

  INLAY_FORCE_INLINE static Float load_part(const float* from, std::size_t count) {
    return wrap(svld1_f32(svwhilelt_b32_u64(0, count), from));
  }
  INLAY_FORCE_INLINE static void store_part(float* to, Float value, std::size_t count) {
    svst1_f32(svwhilelt_b32_u64(0, count), to, value.data);
  }

  INLAY_FORCE_INLINE static Float load_short(const Half* from) {
    return wrap(svcvt_f32_f16_x(svptrue_b32(), svreinterpret_f16_u32(svld1uh_u32(svptrue_b32(), &from->bits))));
  }
  INLAY_FORCE_INLINE static Float load_short(const BFloat16* from) {
    return wrap(svreinterpret_f32_u32(svlsl_n_u32_x(svptrue_b32(), svld1uh_u32(svptrue_b32(), &from->bits), 16)));
  }

  /// Given an intrinsic, g++ moves the sums between registers, and spills some.
  INLAY_FORCE_INLINE static Float accumulate(Float a, Float b, Float c) {
    svfloat32_t sum = c.data;
    asm("fmla %0.s, %1/m, %2.s, %3.s"
        : "+w"(sum)
        : "Upl"(svptrue_b32()), "w"(svfloat32_t(a.data)), "w"(svfloat32_t(b.data)));
    return wrap(sum);
  }

  INLAY_FORCE_INLINE static Float max(Float x, Float bound) {
    return wrap(svmax_f32_x(svptrue_b32(), x.data, bound.data));
  }
  INLAY_FORCE_INLINE static Float min(Float x, Float bound) {
    return wrap(svmin_f32_x(svptrue_b32(), x.data, bound.data));
  }

  INLAY_FORCE_INLINE static Float opaque(Float x) {
    svfloat32_t value = x.data;
    asm("" : "+w"(value));
    return wrap(value);
  }

  INLAY_FORCE_INLINE static Float low_bits_as_exponent(Float x) {
    return wrap(svreinterpret_f32_u32(svlsl_n_u32_x(svptrue_b32(), svreinterpret_u32_f32(x.data), 23)));
  }

  INLAY_FORCE_INLINE static float sum(Float x) { return svaddv_f32(svptrue_b32(), x.data); }
  INLAY_FORCE_INLINE static float largest(Float x) { return svmaxv_f32(svptrue_b32(), x.data); }

 private:
  INLAY_FORCE_INLINE static Float wrap(svfloat32_t x) { return Float::register_type(x); }
};
#else
inline constexpr std::size_t sve_built_bits = 0;
#endif

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/sve_integers.hpp
// The integer interface of portable/integers.hpp on SVE: matrix products of int8 with its dot product, and the rest on
// NEON, since SVE before its second version lacks the narrowing and rounding instructions.

#include <cstring>

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/arm/levels.hpp
// The feature levels of Arm's application processors. One that the compiler cannot build is only declared.

namespace inlay::detail::INLAY_FLAGS {

struct Armv7Isa;
struct NeonIsa;
struct NeonDotIsa;
struct NeonI8mmIsa;

using BaseNeonIsa = Armv7Isa;
using NeonLevels = LevelList<Armv7Isa>;

template <std::size_t Bits>
struct SveIsa;
template <std::size_t Bits>
struct SveI8mmIsa;

template <std::size_t Bits>
using SveLevels = LevelList<SveIsa<Bits>, SveI8mmIsa<Bits>>;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/sse_floats.hpp
// Vectors for SSE2. They are only declared where the compiler's flags leave it out.

// <immintrin.h> takes most of a second to parse, so it is left to the builds that need it.

namespace inlay::detail::INLAY_FLAGS {

struct SseVectors;

inline constexpr bool sse_is_built = false;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/avx2_floats.hpp
// Vectors for AVX2 with FMA. They are only declared where the compiler's flags leave them out.

namespace inlay::detail::INLAY_FLAGS {

struct Avx2Vectors;

inline constexpr bool avx2_is_built = false;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/sse_integers.hpp
// The integer interface of portable/integers.hpp on SSE2, and the products on int16 (pmaddwd) that wider sets share.

#include <cstring>

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/avx2_integers.hpp
// The integer interface of portable/integers.hpp on AVX2, and the dot product of AVX-VNNI.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/avx512_floats.hpp
// Vectors for AVX-512 with the F, BW, DQ and VL parts. Only declared where the compiler's flags leave them out.

namespace inlay::detail::INLAY_FLAGS {

struct Avx512Vectors;

inline constexpr bool avx512_is_built = false;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/avx512_integers.hpp
// The integer interface of portable/integers.hpp on AVX-512, with and without VNNI. No product here can saturate.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/nibble_dots.hpp
// The NibbleDots of micro/gemm/nibble_gemm.hpp on x86.

namespace inlay::detail::INLAY_FLAGS {

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/x86/levels.hpp
// The feature levels of x86. One that the compiler's flags leave out is only declared.

namespace inlay::detail::INLAY_FLAGS {

struct SseIsa;
struct Avx2Isa;
struct Avx2PairedIsa;
struct Avx512Isa;

using Avx2Levels = LevelList<Avx2Isa, Avx2PairedIsa>;

using Avx512Levels = LevelList<Avx512Isa>;

}  // namespace inlay::detail::INLAY_FLAGS

// ---- inlay/isa/levels.hpp
// The feature levels of every instruction set.

// ---- inlay/backends/cpu.hpp
// The tuned CPU backends. A backend is a policy type: it names its feature levels, and kernels may be specialised for
// it.

#include <type_traits>

namespace inlay {

/// AArch64, where it uses the dot product and i8mm instructions if the processor has them. Or ARMv7 with
/// -mfpu=neon-vfpv4.
struct CpuNeon {
  static constexpr const char* name = "neon";
  static constexpr bool tuned = true;
  using Vectors = detail::NeonVectors;
  using Levels = detail::NeonLevels;
};

/// For processors whose SVE vectors have exactly this length: 128, 256 or 512.
template <std::size_t Bits>
struct CpuSve {
  static constexpr const char* name = "sve";
  static constexpr bool tuned = true;
  using Vectors = detail::SveVectors<Bits>;
  using Levels = detail::SveLevels<Bits>;
};

struct CpuAvx512 {
  static constexpr const char* name = "avx512";
  static constexpr bool tuned = true;
  using Vectors = detail::Avx512Vectors;
  using Levels = detail::Avx512Levels;
};

struct CpuAvx2 {
  static constexpr const char* name = "avx2";
  static constexpr bool tuned = true;
  using Vectors = detail::Avx2Vectors;
  using Levels = detail::Avx2Levels;
};

/// Any x86-64.
struct CpuSse {
  static constexpr const char* name = "sse";
  static constexpr bool tuned = true;
  using Vectors = detail::SseVectors;
  using Levels = detail::LevelList<detail::SseIsa>;
};

/// The tuned kernels in plain C++, for any other processor.
struct CpuPortable {
  static constexpr const char* name = "portable";
  static constexpr bool tuned = true;
  using Vectors = detail::ScalarVectors;
  using Levels = detail::LevelList<detail::PortableIsa>;
};

namespace detail {

/// The backend of a generated model, whose weights are packed for one level.
template <class Isa>
struct OneLevel {
  static constexpr const char* name = "generated";
  static constexpr bool tuned = true;
  using Levels = LevelList<Isa>;
};

namespace INLAY_FLAGS {

constexpr auto best_backend() {
  // At 128 bits, SVE has NEON's width and lacks its cheap loads.
  if constexpr (sve_built_bits > 128) {
    return CpuSve<sve_built_bits>{};
  } else if constexpr (neon_is_built) {
    return CpuNeon{};
  } else if constexpr (avx512_is_built) {
    return CpuAvx512{};
  } else if constexpr (avx2_is_built) {
    return CpuAvx2{};
  } else if constexpr (sse_is_built) {
    return CpuSse{};
  } else {
    return CpuPortable{};
  }
}

template <class Backend>
inline constexpr bool is_unbuilt_sve = false;

template <std::size_t Bits>
inline constexpr bool is_unbuilt_sve<CpuSve<Bits>> = Bits != sve_built_bits;

template <class Backend>
constexpr bool check_backend_is_built() {
  static_assert(!std::is_same_v<Backend, CpuNeon> || neon_is_built,
                "CpuNeon needs an AArch64 compiler, or an ARMv7 one with -mfpu=neon-vfpv4. CpuNative works anywhere.");
  static_assert(!is_unbuilt_sve<Backend>,
                "CpuSve<Bits> needs xsimd 14, and an AArch64 compiler with -march=armv8.2-a+sve and "
                "-msve-vector-bits=Bits, for 128, 256 or 512. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuAvx512> || avx512_is_built,
                "CpuAvx512 needs an x86 compiler with -march=x86-64-v4. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuAvx2> || avx2_is_built,
                "CpuAvx2 needs an x86 compiler with -mavx2 -mfma. CpuNative works anywhere.");
  static_assert(!std::is_same_v<Backend, CpuSse> || sse_is_built,
                "CpuSse needs an x86 compiler with SSE2. CpuNative works anywhere.");
  return true;
}

}  // namespace INLAY_FLAGS

}  // namespace detail

/// The best backend that the compiler's flags allow.
using CpuNative = decltype(detail::best_backend());

}  // namespace inlay

// ---- inlay/kernels/common/weights.hpp
// Weights are packed once if they are constants, and on every run if the graph computes them. They are input 1, and the
// bias is input 2. A `Layout` has format(), size() in elements, and pack(weights, bias, packed) on floats.

#include <vector>

namespace inlay::detail {

inline bool has_constant_weights(const Packing& packing) {
  return (packing.type(1) == DType::Float32 || is_short_float(packing.type(1))) && packing.known(1) &&
         (!packing.has(2) || (packing.known(2) && packing.type(2) == DType::Float32));
}

/// Calls fill(weights, bias, packed) on floats, whatever the weights are stored in and are packed as.
[[gnu::cold]] inline Status pack_floats(Packing& packing, const PackedLayout& packed_layout, std::size_t size,
                                        const void* layout,
                                        void (*fill)(const void*, const float*, const float*, float*)) {
  INLAY_ASSERT(has_constant_weights(packing));
  return packing.pack_as(packed_layout, [&](std::byte* packed) {
    std::vector<float> widened(packing.type(1) == DType::Float32 ? 0 : packing.input(1).count());
    convert_elements(packing.type(1), packing.data<void>(1), DType::Float32, widened.data(), widened.size());
    std::vector<float> unrounded(packed_layout.bytes == size * sizeof(float) ? 0 : size);
    fill(layout, widened.empty() ? packing.data<float>(1) : widened.data(),
         packing.has(2) ? packing.data<float>(2) : nullptr,
         unrounded.empty() ? reinterpret_cast<float*>(packed) : unrounded.data());
    std::transform(unrounded.begin(), unrounded.end(), reinterpret_cast<Half*>(packed),
                   [](float x) { return Half(x); });
  });
}

/// In the type of the target's tile.
template <class Layout>
Status pack_weights(Packing& packing, const Layout& layout) {
  const std::size_t bytes = layout.size() * packing.target().floats.element_bytes;
  return pack_floats(packing, PackedLayout::of(layout.format(), layout, 0b110, bytes), layout.size(), &layout,
                     [](const void* erased, const float* weights, const float* bias, float* packed) {
                       static_cast<const Layout*>(erased)->pack(weights, bias, packed);
                     });
}

/// Whether a GEMM in float32 can leave the weights in 16 bits.
inline bool has_short_weights(const Packing& packing) {
  return is_short_float(packing.type(1)) && packing.target().floats.element_bytes == sizeof(float);
}

/// A matrix for each group, as in micro/gemm/short_gemm.hpp.
[[gnu::cold]] inline Status pack_short_panels(Packing& packing, std::size_t groups) {
  struct Description {
    GemmTile tile;
    std::size_t groups;
    std::size_t columns;
    std::size_t depth;
  };
  const Description d{packing.target().floats, groups, packing.shape(1).count(0, 1) / groups,
                      packing.shape(1).count(1)};
  const std::size_t group_bytes = short_panels_bytes(d.tile, d.columns, d.depth);
  return packing.pack_as(
      PackedLayout::of(PackedFormat::ShortPanels, d, 0b110, groups * group_bytes), [&](std::byte* packed) {
        for (std::size_t group = 0; group < groups; ++group) {
          // The bits are only copied, so Half stands for bfloat16 too.
          pack_gemm<Half, float>(d.tile, d.columns, d.depth,
                                 {packing.data<Half>(1) + group * d.columns * d.depth, d.depth, 1,
                                  packing.has(2) ? packing.data<float>(2) + group * d.columns : nullptr},
                                 reinterpret_cast<float*>(packed + group * group_bytes));
        }
      });
}

/// The type of short panels, or else float32.
inline DType short_panel_type(const Setup& setup) {
  return setup.layout().format == PackedFormat::ShortPanels ? setup.type(1) : DType::Float32;
}

/// What each worker needs in order to widen short panels.
template <class Layout>
std::size_t panel_scratch_bytes(const Setup& setup, const Layout& layout) {
  return short_panel_type(setup) != DType::Float32
             ? round_up(widened_panel_bytes(layout.tile, layout.columns, layout.depth), buffer_alignment)
             : 0;
}

/// Checks that the data is `Scalar`. Only float32 can be packed during a run.
template <class Scalar>
Status require_product_types(const Setup& setup) {
  INLAY_TRY(require_type(setup, 0, dtype_of<Scalar>));
  if (setup.layout().format != PackedFormat::None) {
    return {};
  }
  INLAY_TRY(setup.require_float32(0));
  return setup.require_float32(1);
}

/// The bytes at the start of the shared scratch that packed_weights() needs.
template <class Layout>
std::size_t late_packing_bytes(const Setup& setup, const Layout& layout) {
  return setup.packed() != nullptr ? 0 : round_up(layout.size() * sizeof(float), buffer_alignment);
}

template <class Scalar, class Layout>
const Scalar* packed_weights(const Operands& io, const Layout& layout) {
  if constexpr (std::is_same_v<Scalar, float>) {
    if (io.packed_data == nullptr) {
      layout.pack(io.input<float>(1), io.input<float>(2), io.scratch<float>());
      return io.scratch<float>();
    }
  }
  return io.packed<Scalar>();
}

}  // namespace inlay::detail

// ---- inlay/kernels/common/epilogue.hpp
// Activations on the float results of other kernels.

#include <limits>

namespace inlay::detail {

/// In place or not.
template <class Micro>
void activate(const Micro& micro, const Unary& f, const float* input, float* output, std::size_t count) {
  if (!micro.unary(f, input, output, count)) {
    plain_unary_row(f, DType::Float32, input, output, count);
  }
}

/// The elements that a driver of float16 widens at a time, on the stack.
inline constexpr std::size_t widened_chunk = 256;

template <class Micro>
void activate(const Micro& micro, const Unary& f, const Half* input, Half* output, std::size_t count) {
  if (micro.unary(f, input, output, count)) {
    return;
  }
  std::array<float, widened_chunk> wide;
  for (std::size_t done = 0; done < count; done += wide.size()) {
    const std::size_t size = std::min(wide.size(), count - done);
    micro.widen(input + done, wide.data(), size);
    activate(micro.wide, f, wide.data(), wide.data(), size);
    micro.narrow(wide.data(), output + done, size);
  }
}

/// An activation in two parts: a clamp, which tiles apply in registers, and anything else, applied to finished rows.
struct Epilogue {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  Unary rest{};

  static constexpr Epilogue of(const Unary& activation) {
    return activation.op == UnaryOp::Clamp ? Epilogue{activation.alpha, activation.beta} : Epilogue{.rest = activation};
  }

  template <class Micro>
  void finish(const Micro& micro, typename Micro::Scalar* output, std::size_t rows, std::size_t columns,
              std::size_t stride) const {
    if (rest.op == UnaryOp::Identity) {
      return;
    }
    const std::size_t rows_at_once = columns == stride ? rows : 1;
    for (std::size_t row = 0; row < rows; row += rows_at_once) {
      activate(micro, rest, output + row * stride, output + row * stride, rows_at_once * columns);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/conv/depthwise.hpp
// The path of Conv for groups of one input channel.

namespace inlay::detail {

/// The padded input columns that a line's tiles reach.
[[gnu::cold]] inline Result<std::size_t> depthwise_columns(const Geometry& g) {
  const std::int64_t columns = (round_up(g.width.output, depthwise_pixels) - 1) * g.width.stride + g.width.span();
  if (extent_product(columns, static_cast<std::int64_t>(g.kernel_rows())) > max_extent / 16) {
    return over_limit("a stride of {} and a dilation of {} exceed the memory limit", g.width.stride, g.width.dilation);
  }
  return static_cast<std::size_t>(columns);
}

/// For each kernel row of a line, a pointer to each padded input column.
template <class Scalar>
void point_at_line(const Geometry& g, const Scalar* input, std::size_t line, std::size_t columns, const Scalar* zeros,
                   const Scalar** table) {
  g.for_each_input_row(input, line, [&](const Scalar* row) {
    g.point_along(row, -g.width.pad_begin, 1, columns, zeros, std::exchange(table, table + columns));
  });
}

/// With a depth multiplier, each input channel is first repeated, so that output channel c reads input channel c.
/// The input may be the end of the output.
template <class Scalar>
void repeat_channels(const Scalar* input, std::size_t count, std::size_t times, Scalar* output) {
  for (std::size_t i = 0; i < count; ++i) {
    std::fill_n(output + i * times, times, Scalar{input[i]});
  }
}

constexpr bool slides_3x3(const Geometry& g, std::size_t lanes) {
  const WindowAxis& w = g.width;
  return g.kernel_rows() == 3 && w.kernel == 3 && w.dilation == 1 && w.stride <= 2 && w.input >= 2 &&
         w.pad_begin <= 1 && (w.output - 1) * w.stride + 2 - w.pad_begin <= w.input && g.channels >= lanes;
}

/// One run. `g.channels` counts the output's, and `zeros` holds that many.
template <class Micro>
struct DepthwiseConv {
  using Scalar = typename Micro::Scalar;

  const Micro& micro;
  const Geometry& g;
  /// From depthwise_columns(), or 0 where the window slides_3x3().
  std::size_t columns;
  const Scalar* input;
  const Scalar* weights;
  const Scalar* zeros;

  void run(const Epilogue& epilogue, const Operands& io) const {
    const std::size_t line_size = g.line_pixels() * g.channels;
    const std::size_t most_lines = std::min(divide_up<std::size_t>(16384, line_size), most_sliding_lines);
    const std::size_t tasks = divide_up(g.lines(), most_lines);
    const Scalar* residual = io.input<Scalar>(3);
    const Epilogue in_tile = residual != nullptr ? Epilogue{} : epilogue;
    io.parallel(tasks, std::uint64_t{2} * g.lines() * line_size * g.taps(), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * most_lines;
      const std::size_t count = std::min(most_lines, g.lines() - first);
      Scalar* output = io.output<Scalar>() + first * line_size;
      if (columns == 0) {
        slide(first, count, in_tile, output);
      }
      for (std::size_t i = 0; columns != 0 && i < count; ++i) {
        run_line(first + i, in_tile, output + i * line_size, io.worker_scratch<const Scalar*>(worker));
      }
      if (residual != nullptr) {
        // micro.binary would take one pass, but bring all its operations into each program with a convolution.
        micro.add_rows(output, count * line_size, output, residual + first * line_size);
        micro.unary(Unary::clamp(epilogue.low, epilogue.high), output, output, count * line_size);
      }
      epilogue.finish(micro, output, count, line_size, line_size);
    });
  }

  void slide(std::size_t first, std::size_t count, const Epilogue& clamp, Scalar* output) const {
    std::array<const Scalar*, 3 * most_sliding_lines> rows;
    const Scalar** next = rows.data();
    for (std::size_t line = first; line < first + count; ++line) {
      g.for_each_input_row(input, line, [&](const Scalar* row) { *next++ = row != nullptr ? row : zeros; });
    }
    micro.depthwise_3x3({.rows = rows.data(),
                         .zeros = zeros,
                         .count = count,
                         .columns = static_cast<std::size_t>(g.width.input),
                         .padded = g.width.pad_begin != 0,
                         .stride = static_cast<std::size_t>(g.width.stride),
                         .pixels = g.line_pixels(),
                         .channels = g.channels,
                         .weights = weights,
                         .output = output,
                         .low = clamp.low,
                         .high = clamp.high});
  }

  void run_line(std::size_t line, const Epilogue& clamp, Scalar* output, const Scalar** table) const {
    point_at_line(g, input, line, columns, zeros, table);
    micro.depthwise({.inputs = table,
                     .columns = columns,
                     .kernel_rows = g.kernel_rows(),
                     .kernel_width = g.kernel_width(),
                     .stride = static_cast<std::size_t>(g.width.stride),
                     .dilation = static_cast<std::size_t>(g.width.dilation),
                     .pixels = g.line_pixels(),
                     .channels = g.channels,
                     .weights = weights,
                     .output = output,
                     .low = clamp.low,
                     .high = clamp.high});
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/matmul/blocked_product.hpp
// Cuts a matrix product into cache-sized blocks, which are also the tasks that threads share.

#include <algorithm>
#include <array>

namespace inlay::detail {

/// How a [rows, depth] by [depth, columns] product is cut.
struct Blocking {
  /// Bounds the table of row pointers.
  static constexpr std::size_t max_block_rows = 256;

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  std::size_t block_rows = 0;
  std::size_t block_columns = 0;

  struct Block {
    std::size_t row;
    std::size_t rows;
    std::size_t column;
    std::size_t columns;
  };

  /// `row_bytes` is how much new input each row brings: less than its depth where windows overlap.
  [[gnu::cold, gnu::noinline]] static constexpr Blocking of(const Target& target, std::size_t rows, std::size_t columns,
                                                            std::size_t depth, std::size_t row_bytes,
                                                            DType short_weights = DType::Float32) {
    INLAY_ASSERT(rows != 0 && columns != 0);
    const std::size_t mr = target.floats.mr;
    const std::size_t cached_bytes = target.gemm_block_bytes();
    constexpr std::size_t wanted_tasks = 8;
    // Weights that stay in L2 can be reread for every few rows, and the output is then written in order. Larger ones
    // should be streamed as seldom as possible, past as many input rows as L2 holds.
    const bool weights_stay = columns * depth * target.floats.element_bytes <= cached_bytes;
    // Each block widens short weights again.
    const std::size_t least_tiles = is_short_float(short_weights) ? 16 : 2;
    const std::size_t most_tiles = max_block_rows / mr;
    const std::size_t tiles = weights_stay
                                  ? std::clamp<std::size_t>(2048 / (columns + depth), least_tiles, 16)
                                  : std::clamp<std::size_t>(cached_bytes / (row_bytes * mr + 1), 9, most_tiles);
    const std::size_t row_blocks = divide_up(rows, tiles * mr);
    const std::size_t block_rows = std::min(rows, round_up(divide_up(rows, row_blocks), mr));
    // A few large tasks come in a multiple of four, so that two or four threads finish together.
    const std::size_t multiple = row_blocks % 4 == 0 || row_blocks > 2 * wanted_tasks ? 1 : row_blocks % 2 == 0 ? 2 : 4;
    const std::size_t column_blocks = weights_stay ? 1 : round_up(divide_up(wanted_tasks, row_blocks), multiple);
    return {rows, columns, depth, block_rows, round_up(divide_up(columns, column_blocks), target.floats.nr())};
  }

  static constexpr Blocking of(const Target& target, std::size_t rows, std::size_t columns, std::size_t depth) {
    return of(target, rows, columns, depth, depth * target.floats.element_bytes);
  }

  /// For a band of the rows.
  [[nodiscard]] constexpr Blocking with_rows(std::size_t count) const {
    if (count == rows) {
      return *this;
    }
    return {count, columns, depth, divide_up(count, divide_up(count, block_rows)), block_columns};
  }

  [[nodiscard]] constexpr std::size_t count() const {
    return divide_up(rows, block_rows) * divide_up(columns, block_columns);
  }
  /// For Operands::parallel. The tile outruns other loops fourfold, and reading the weights costs as much as four rows.
  [[nodiscard]] constexpr std::uint64_t cost() const { return std::uint64_t{rows + 4} * columns * depth / 4; }

  [[nodiscard]] constexpr Block block(std::size_t index) const {
    const std::size_t across = divide_up(columns, block_columns);
    const std::size_t row = index / across * block_rows;
    const std::size_t column = index % across * block_columns;
    return {row, std::min(block_rows, rows - row), column, std::min(block_columns, columns - column)};
  }
};

/// Where matrix `index` of a batch begins. The batch is the first `axes` of `shape`, and `strides` are 0 where it
/// repeats.
[[gnu::noinline]] inline std::size_t batch_offset(const Shape& shape, std::size_t axes, const Dims& strides,
                                                  std::size_t index) {
  std::size_t first = 0;
  for (std::size_t axis = axes; axis-- > 0; index /= static_cast<std::size_t>(shape[axis])) {
    first += index % static_cast<std::size_t>(shape[axis]) * static_cast<std::size_t>(strides[axis]);
  }
  return first;
}

/// `panel` is scratch, for short weights.
template <class Micro>
INLAY_FORCE_INLINE void gemm(const Micro& micro, DType short_weights, float* panel,
                             const GemmBlock<typename Micro::Scalar>& block) {
  if constexpr (std::is_same_v<typename Micro::Scalar, float>) {
    if (short_weights != DType::Float32) {
      return micro.short_gemm(block, short_weights, panel);
    }
  }
  micro.gemm(block);
}

/// output = activation(input * packed weights + residual), on plain row-major matrices.
template <class Scalar>
struct MatrixProduct {
  const Scalar* input = nullptr;
  std::size_t input_stride = 0;
  /// From pack_gemm().
  const void* panels = nullptr;
  Scalar* output = nullptr;
  std::size_t output_stride = 0;
  /// Null, or a matrix of the output's shape, which may be the output itself.
  const Scalar* residual = nullptr;
  std::size_t residual_stride = 0;
  Epilogue epilogue{};
  /// As short_panel_type() gives it.
  DType short_weights = DType::Float32;
};

template <class Micro>
[[gnu::noinline]] void multiply_block(const Micro& micro, const Blocking& blocking, std::size_t index,
                                      const MatrixProduct<typename Micro::Scalar>& product, float* panel = nullptr) {
  const Blocking::Block block = blocking.block(index);
  std::array<const typename Micro::Scalar*, Blocking::max_block_rows> inputs;
  for (std::size_t row = 0; row < block.rows; ++row) {
    inputs[row] = product.input + (block.row + row) * product.input_stride;
  }
  const std::size_t origin = block.row * product.output_stride + block.column;
  gemm(micro, product.short_weights, panel,
       {.inputs = inputs.data(),
        .segment_stride = 0,
        .input_offset = 0,
        .segments = 1,
        .segment_depth = blocking.depth,
        .rows = block.rows,
        .columns = block.columns,
        .panels = product.panels,
        .first_column = block.column,
        .output = product.output + origin,
        .output_stride = product.output_stride,
        .residual = product.residual != nullptr ? product.residual + block.row * product.residual_stride + block.column
                                                : nullptr,
        .residual_stride = product.residual_stride,
        .low = product.epilogue.low,
        .high = product.epilogue.high});
  product.epilogue.finish(micro, product.output + origin, block.rows, block.columns, product.output_stride);
}

/// The whole product, on the run's threads. Short weights are widened at the start of each worker's scratch.
template <class Micro>
[[gnu::noinline]] void multiply(const Micro& micro, const Blocking& blocking,
                                const MatrixProduct<typename Micro::Scalar>& product, const Operands& operands) {
  operands.parallel(blocking.count(), blocking.cost(), [&](std::size_t index, std::size_t worker) {
    multiply_block(micro, blocking, index, product, operands.worker_scratch<float>(worker));
  });
}

}  // namespace inlay::detail

// ---- inlay/kernels/conv/winograd.hpp
// The path of Conv for 3 x 3 windows at stride 1: blocks of tiles are transformed, multiplied point by point with one
// GEMM each, and transformed back.

namespace inlay::detail {

/// The side of the output tile that is estimated to be fastest: 2, 4, or 0 for the direct method.
[[gnu::cold]] inline std::size_t choose_winograd_tile(const Conv& layer, const Shape& input, const Shape& weights,
                                                      const Target& target) {
  const std::size_t lanes = target.floats.lanes;
  const Costs& costs = target.costs;
  const auto plain = [](const Dims& list) { return list.at_or(0, 1) == 1 && list.at_or(1, 1) == 1; };
  if (layer.groups != 1 || weights.rank() != 4 || weights[1] != 3 || weights[2] != 3 || weights.count(0, 1) < lanes ||
      weights.count(3) < lanes || !plain(layer.window.strides) || !plain(layer.window.dilations)) {
    return 0;
  }
  // The weights are packed before dynamic extents are known, so those are taken to be middling.
  const auto extent = [&](std::size_t axis) {
    const std::int64_t size = input.at_or(axis + 1, dynamic);
    return size != dynamic ? slide_window(layer.window, axis, size, 3).output : 28;
  };
  const auto channels = static_cast<float>(weights[3]);
  const auto outputs = static_cast<float>(round_up(weights.count(0, 1), lanes));

  const auto cost = [&](std::int64_t tile, float points, float transform) {
    const auto tiles = static_cast<float>(std::max<std::int64_t>(input.at_or(0, 1), 1)) *
                       static_cast<float>(divide_up(extent(0), tile)) * static_cast<float>(divide_up(extent(1), tile));
    const float products = tiles * points * (channels + (tile > 1 ? 4.0F : 0.0F)) * outputs;
    const float loading = points * channels * outputs * costs.weight_fetch;
    return std::max(products, loading) + std::min(products, loading) / 4 + tiles * transform * (channels + outputs);
  };
  const float direct = cost(1, 9, 0) * costs.direct_product;
  const float by_two = cost(2, 16, costs.winograd2_transform);
  const float by_four = cost(4, 36, costs.winograd4_transform);
  // In float16 the large tile rounds several times as much as the direct method.
  const bool allows_four = target.floats.element_bytes == sizeof(float);
  return allows_four && by_four < std::min(direct, by_two) ? 4 : by_two < direct ? 2 : 0;
}

/// A matrix for each point, and then the bias.
struct WinogradLayout {
  GemmTile gemm;
  std::size_t tile;
  std::size_t outputs;
  std::size_t channels;

  static WinogradLayout of(const Shape& weights, std::size_t side, const GemmTile& gemm) {
    return {gemm, side, weights.count(0, 1), weights.count(3)};
  }

  static PackedFormat format() { return PackedFormat::FloatWinograd; }

  [[nodiscard]] std::size_t size() const {
    return (tile + 2) * (tile + 2) * packed_gemm_size(gemm, outputs, channels) + outputs;
  }

  [[gnu::cold]] void pack(const float* weights, const float* bias, float* packed) const {
    pack_winograd(gemm, tile, outputs, channels, weights, packed);
    float* end = packed + size() - outputs;
    bias != nullptr ? std::copy_n(bias, outputs, end) : std::fill_n(end, outputs, 0.0F);
  }
};

struct WinogradPlan {
  /// 0 if the path is not taken.
  std::size_t tile = 0;
  std::size_t tiles_across = 0;
  std::size_t tiles_down = 0;
  std::size_t tiles = 0;
  std::size_t block_tiles = 0;
  std::size_t matrix_size = 0;
  /// Between the points of a block, in elements. A line more than they need, so that they fall in different cache sets.
  std::size_t input_stride = 0;
  std::size_t product_stride = 0;
  /// Whether each thread takes whole blocks. If there are too few for that, the threads share each phase of a block.
  bool own_blocks = false;

  [[gnu::cold]] static WinogradPlan configure(Setup& setup, const Geometry& g) {
    const auto [gemm, tile, outputs, channels] = setup.layout().described_as<WinogradLayout>();
    WinogradPlan p{tile};
    p.tiles_across = divide_up(g.line_pixels(), p.tile);
    p.tiles_down = divide_up(static_cast<std::size_t>(g.height.output), p.tile);
    p.tiles = g.batch * p.tiles_down * p.tiles_across;
    p.matrix_size = packed_gemm_size(gemm, outputs, channels);
    // A block should stay in L2, but must be long enough to repay reading all the weights.
    const std::size_t padded = round_up(outputs, gemm.lanes);
    const std::size_t cached_elements = setup.target().winograd_block_bytes() / gemm.element_bytes;
    const std::size_t least = p.points() * p.matrix_size > 6 * cached_elements ? 64 : 2 * gemm.mr;
    const std::size_t wanted =
        std::clamp<std::size_t>(cached_elements / (p.points() * (g.channels + padded)), least, 64);
    p.block_tiles = std::min(round_up(divide_up(p.tiles, divide_up(p.tiles, wanted)), gemm.mr), p.tiles);
    p.input_stride = round_up(p.block_tiles * g.channels, 32) + 16;
    p.product_stride = round_up(p.block_tiles * padded, 32) + 16;
    p.own_blocks = p.blocks() >= 6;
    const std::size_t block_bytes = p.points() * (p.input_stride + p.product_stride) * gemm.element_bytes;
    // Each worker's scratch begins with a pixel that takes the results outside the picture.
    const std::size_t spare_bytes = round_up(outputs * gemm.element_bytes, buffer_alignment);
    setup.request_scratch(p.own_blocks ? 0 : block_bytes, spare_bytes + (p.own_blocks ? block_bytes : 0));
    setup.name_kernel(p.tile == 2 ? "winograd2" : "winograd4");
    return p;
  }

  [[nodiscard]] constexpr std::size_t points() const { return (tile + 2) * (tile + 2); }
  [[nodiscard]] constexpr std::size_t blocks() const { return divide_up(tiles, block_tiles); }
};

/// One run. The table holds a pixel of zeros, of the input's or the output's channels, whichever is more.
template <class Micro>
struct WinogradConv {
  using Scalar = typename Micro::Scalar;

  const Micro& micro;
  const WinogradPlan& plan;
  const Geometry& g;
  const Epilogue& epilogue;
  std::size_t outputs;
  std::size_t output_pitch;

  void run(const Operands& io) const {
    if (!plan.own_blocks) {
      for (std::size_t block = 0; block < plan.blocks(); ++block) {
        run_block(block, io.scratch<Scalar>(), io);
      }
      return;
    }
    io.parallel(plan.blocks(), cost(plan.tiles), [&](std::size_t block, std::size_t worker) {
      Operands alone = io;
      alone.executor = nullptr;
      alone.first_worker_scratch = io.worker_scratch<std::byte>(worker);
      run_block(block, io.worker_scratch<Scalar>(worker) + round_up(outputs, buffer_alignment / sizeof(Scalar)), alone);
    });
  }

  struct Corner {
    std::int64_t image;
    std::int64_t y;
    std::int64_t x;
  };

  [[nodiscard]] Corner corner(std::size_t index) const {
    const std::size_t row = index / plan.tiles_across;
    return {static_cast<std::int64_t>(row / plan.tiles_down),
            static_cast<std::int64_t>(row % plan.tiles_down * plan.tile),
            static_cast<std::int64_t>(index % plan.tiles_across * plan.tile)};
  }

  [[nodiscard]] std::uint64_t cost(std::size_t tiles) const {
    return std::uint64_t{tiles} * plan.points() * plan.matrix_size / 4;
  }

  [[gnu::noinline]] void run_block(std::size_t block, Scalar* points, const Operands& io) const {
    const std::size_t first = block * plan.block_tiles;
    const std::size_t count = std::min(plan.block_tiles, plan.tiles - first);
    const std::size_t padded = round_up(outputs, micro.target.floats.lanes);
    Scalar* products = points + plan.points() * plan.input_stride;
    io.parallel(count, cost(count) / 4, [&](std::size_t i, std::size_t /*worker*/) {
      transform_input(corner(first + i), points + i * g.channels, io);
    });
    io.parallel(plan.points(), cost(count), [&](std::size_t point, std::size_t /*worker*/) {
      multiply_block(micro, {count, padded, g.channels, count, padded}, 0,
                     {points + point * plan.input_stride, g.channels, io.packed<Scalar>() + point * plan.matrix_size,
                      products + point * plan.product_stride, padded});
    });
    io.parallel(count, cost(count) / 4, [&](std::size_t i, std::size_t worker) {
      transform_output(corner(first + i), products + i * padded, io.worker_scratch<Scalar>(worker), io);
    });
  }

  void transform_input(const Corner& at, Scalar* points, const Operands& io) const {
    const std::size_t side = plan.tile + 2;
    WinogradInput<Scalar> tile;
    tile.channels = g.channels;
    tile.points = points;
    tile.point_stride = plan.input_stride;
    for (std::size_t i = 0; i < side; ++i) {
      const std::int64_t y = at.y + static_cast<std::int64_t>(i) - g.height.pad_begin;
      const Scalar* row = y >= 0 && y < g.height.input ? io.input<Scalar>(0) + g.row_offset(at.image, 0, y) : nullptr;
      g.point_along(row, at.x - g.width.pad_begin, 1, side, io.table<Scalar>(), &tile.pixels[i * side]);
    }
    if constexpr (std::is_same_v<Scalar, Half>) {
      micro.winograd2_input(tile);
    } else {
      (plan.tile == 2 ? micro.winograd2_input : micro.winograd4_input)(tile);
    }
  }

  void transform_output(const Corner& at, const Scalar* products, Scalar* spare, const Operands& io) const {
    WinogradOutput<Scalar> tile{.products = products,
                                .point_stride = plan.product_stride,
                                .channels = outputs,
                                .bias = io.packed<Scalar>() + plan.points() * plan.matrix_size,
                                .pixels = {},
                                .residuals = {},
                                .low = epilogue.low,
                                .high = epilogue.high};
    const std::size_t rows = std::min(plan.tile, static_cast<std::size_t>(g.height.output - at.y));
    const std::size_t columns = std::min(plan.tile, static_cast<std::size_t>(g.width.output - at.x));
    const auto first = static_cast<std::size_t>((at.image * g.height.output + at.y) * g.width.output + at.x);
    const Scalar* residual = io.input<Scalar>(3);
    for (std::size_t y = 0, i = 0; y < plan.tile; ++y) {
      for (std::size_t x = 0; x < plan.tile; ++x, ++i) {
        const bool inside = y < rows && x < columns;
        const std::size_t pixel = first + y * g.line_pixels() + x;
        tile.pixels[i] = inside ? io.output<Scalar>() + pixel * output_pitch : spare;
        if (residual != nullptr) {
          tile.residuals[i] = inside ? residual + pixel * outputs : io.table<Scalar>();
        }
      }
    }
    if constexpr (std::is_same_v<Scalar, Half>) {
      micro.winograd2_output(tile);
    } else {
      (plan.tile == 2 ? micro.winograd2_output : micro.winograd4_output)(tile);
    }
    for (std::size_t y = 0; y < rows; ++y) {
      epilogue.finish(micro, tile.pixels[y * plan.tile], columns, outputs, output_pitch);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/conv/conv.hpp
// The tuned Conv kernel: a GEMM that reads the input in place, or the depthwise or the Winograd path.

namespace inlay {
namespace detail {

/// The panels or the narrow columns of each group in turn, or depthwise chunks.
struct ConvLayout {
  GemmTile tile{};
  std::size_t groups = 1;
  /// Of one group.
  std::size_t columns = 0;
  std::size_t depth = 0;
  std::size_t channels = 0;

  static ConvLayout of(const Shape& weights, const Conv& layer, const GemmTile& tile) {
    const auto count = static_cast<std::size_t>(layer.groups);
    return {tile, count, weights.count(0, 1) / count, weights.count(1), weights.count(weights.rank() - 1)};
  }

  [[nodiscard]] bool depthwise() const { return groups > 1 && channels == 1; }
  [[nodiscard]] bool narrow() const { return suits_narrow_gemm(tile, columns, channels, depth); }
  [[nodiscard]] PackedFormat format() const {
    return depthwise() ? PackedFormat::FloatDepthwise
           : narrow()  ? PackedFormat::NarrowColumns
                       : PackedFormat::FloatPanels;
  }
  [[nodiscard]] std::size_t group_size() const {
    return narrow() ? narrow_columns + columns * depth : packed_gemm_size(tile, columns, depth);
  }
  [[nodiscard]] std::size_t size() const {
    return depthwise() ? packed_depthwise_size(tile, groups * columns, depth) : groups * group_size();
  }

  [[gnu::noinline]] void pack(const float* weights, const float* bias, float* packed) const {
    if (depthwise()) {
      return pack_depthwise(tile, groups * columns, depth, weights, bias, packed);
    }
    for (std::size_t group = 0; group < groups; ++group) {
      const GemmWeights<float> source{weights + group * columns * depth, depth, 1,
                                      bias != nullptr ? bias + group * columns : nullptr};
      float* to = packed + group * group_size();
      if (narrow()) {
        std::fill_n(to, narrow_columns, 0.0F);
        std::copy_n(source.bias, bias != nullptr ? columns : 0, to);
        std::copy_n(source.data, columns * depth, to + narrow_columns);
      } else {
        pack_gemm<float>(tile, columns, depth, source, to);
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Conv, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::ConvLayout layout;
    detail::Geometry geometry;
    detail::Epilogue epilogue;
    /// For the GEMM paths.
    detail::Blocking blocking;
    detail::Indirection taps;
    bool pointwise;
    DType short_weights;
    /// In a worker's scratch, where it follows any widened panel.
    std::size_t taps_offset;
    /// For the depthwise path.
    std::size_t table_columns;
    std::size_t input_count;
    std::size_t repeated_offset;
    detail::WinogradPlan winograd;
  };

  [[gnu::cold]] static Status pack(const Conv& layer, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    const detail::Target& target = packing.target();
    const Shape& weights = packing.shape(1);
    const auto layout = detail::ConvLayout::of(weights, layer, target.floats);
    if (target.has_winograd && packing.winograd() && !layout.narrow()) {
      if (const std::size_t tile = detail::choose_winograd_tile(layer, packing.shape(0), weights, target); tile != 0) {
        return detail::pack_weights(packing, detail::WinogradLayout::of(weights, tile, target.floats));
      }
    }
    if (detail::has_short_weights(packing) && layout.format() == detail::PackedFormat::FloatPanels) {
      return detail::pack_short_panels(packing, layout.groups);
    }
    return detail::pack_weights(packing, layout);
  }

  [[gnu::cold]] static Status configure(const Conv& layer, Setup& setup, Params& p) {
    INLAY_TRY(detail::require_product_types<Scalar>(setup));
    p.layout = detail::ConvLayout::of(setup.shape(1), layer, setup.target().floats);
    p.geometry = detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1)));
    p.epilogue = detail::Epilogue::of(layer.activation);
    const bool winograd = setup.layout().format == detail::PackedFormat::FloatWinograd;
    if (winograd) {
      configure_winograd(setup, p);
    } else if (p.layout.depthwise()) {
      INLAY_TRY(configure_depthwise(setup, p));
    } else {
      configure_gemm(setup, p);
    }
    if (setup.packed() != nullptr && !winograd && setup.needs().shared_scratch == 0) {
      setup.needs().rows = p.geometry.row_window();
    }
    const std::size_t zeros = p.pointwise ? 0 : std::max(p.taps.padding_size(p.geometry), winograd ? outputs(p) : 0);
    INLAY_TRY_ASSIGN(Scalar * padding, setup.allocate_table<Scalar>(zeros));
    std::fill_n(padding, zeros, Scalar{});
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t pitch = io.chosen.pitch_or(outputs(p));
    if (micro.target.has_winograd && p.winograd.tile != 0) {
      return detail::WinogradConv<Micro>{micro, p.winograd, p.geometry, p.epilogue, p.layout.columns, pitch}.run(io);
    }
    const Scalar* weights = detail::packed_weights<Scalar>(io, p.layout);
    const Scalar* input = io.input<Scalar>(0);
    if (p.layout.depthwise()) {
      if (p.layout.columns > 1) {
        auto* repeated = reinterpret_cast<Scalar*>(io.shared_scratch + p.repeated_offset);
        detail::repeat_channels(std::exchange(input, repeated), p.input_count, p.layout.columns, repeated);
      }
      return detail::DepthwiseConv<Micro>{micro, p.geometry, p.table_columns, input, weights, io.table<Scalar>()}.run(
          p.epilogue, io);
    }
    const detail::Blocking blocking = p.blocking.with_rows(p.geometry.pixels());
    if (p.pointwise) {
      detail::multiply(micro, blocking,
                       {input, p.layout.depth, weights, io.output<Scalar>(), pitch, io.input<Scalar>(3),
                        p.layout.columns, p.epilogue, p.short_weights},
                       io);
    } else {
      io.parallel(blocking.count(), blocking.cost() * p.layout.groups, [&](std::size_t index, std::size_t worker) {
        run_block(p, io, weights, blocking.block(index), worker);
      });
    }
  }

  static void run_rows(Params p, const detail::RowBand& band, const Operands& io) {
    p.geometry.narrow_to(band);
    run(p, io);
  }

 private:
  using Micro = detail::MicroKernelsOf<Backend>;

  static std::size_t outputs(const Params& p) { return p.layout.groups * p.layout.columns; }

  [[gnu::cold]] static void configure_winograd(Setup& setup, Params& p) {
    p.winograd = detail::WinogradPlan::configure(setup, p.geometry);
    setup.needs().output_row = outputs(p);
    if (p.layout.columns % p.layout.tile.lanes == 0) {
      setup.allow_in_place(3);
    }
  }

  [[gnu::cold]] static Status configure_depthwise(Setup& setup, Params& p) {
    p.geometry.channels *= p.layout.columns;
    p.input_count = setup.input(0).count();
    p.repeated_offset = detail::late_packing_bytes(setup, p.layout);
    const bool slides = detail::slides_3x3(p.geometry, p.layout.tile.lanes);
    if (!slides) {
      INLAY_TRY_ASSIGN(p.table_columns, detail::depthwise_columns(p.geometry));
    }
    const std::size_t repeated = p.layout.columns > 1 ? p.input_count * p.layout.columns * sizeof(Scalar) : 0;
    setup.request_scratch(p.repeated_offset + repeated, p.geometry.kernel_rows() * p.table_columns * 8);
    setup.name_kernel(slides ? "depthwise3x3" : "depthwise");
    return {};
  }

  [[gnu::cold]] static void configure_gemm(Setup& setup, Params& p) {
    const detail::Geometry& g = p.geometry;

    const bool whole_rows = p.layout.groups == 1 && g.width.dilation == 1 && g.width.kernel > 1 &&
                            g.channels < setup.target().costs.few_channels && g.channels > 0;
    p.pointwise = p.layout.groups == 1 && g.is_pointwise() && !p.layout.narrow();
    p.taps = detail::Indirection::of(g, p.layout.groups, whole_rows);
    p.short_weights = detail::short_panel_type(setup);
    p.taps_offset = detail::panel_scratch_bytes(setup, p.layout);
    p.blocking = detail::Blocking::of(setup.target(), g.pixels(), p.layout.columns, p.layout.depth,
                                      g.fresh_pixels() * g.channels * sizeof(Scalar), p.short_weights);
    setup.request_scratch(
        detail::late_packing_bytes(setup, p.layout),
        p.taps_offset + (p.pointwise ? 0 : p.taps.scratch_bytes(p.blocking.block_rows, sizeof(Scalar))));
    setup.allow_in_place(3);
    setup.needs().output_row = outputs(p);
    setup.name_kernel(p.layout.narrow() ? "narrow" : p.pointwise ? "gemm" : whole_rows ? "stem" : "indirect");
  }

  static void run_block(const Params& p, const Operands& io, const Scalar* weights,
                        const detail::Blocking::Block& block, std::size_t worker) {
    auto* table = reinterpret_cast<const Scalar**>(io.worker_scratch<std::byte>(worker) + p.taps_offset);
    p.taps.fill(p.geometry, io.input<Scalar>(0), io.table<Scalar>(), block.row, block.rows, table);
    const auto& micro = detail::micro_kernels<Backend>(io);
    const auto multiply = [&](const detail::GemmBlock<Scalar>& part) {
      if constexpr (std::is_same_v<Scalar, float>) {
        if (p.layout.narrow()) {
          return micro.narrow_gemm(part);
        }
      }
      detail::gemm(micro, p.short_weights, io.worker_scratch<float>(worker), part);
    };
    const std::size_t group_size =
        p.short_weights != DType::Float32
            ? detail::short_panels_bytes(p.layout.tile, p.layout.columns, p.layout.depth) / sizeof(Scalar)
            : p.layout.group_size();
    const std::size_t channels = outputs(p);
    const std::size_t pitch = io.chosen.pitch_or(channels);
    const Scalar* residual = io.input<Scalar>(3);
    for (std::size_t group = 0; group < p.layout.groups; ++group) {
      const std::size_t column = group * p.layout.columns + block.column;
      Scalar* output = io.output<Scalar>() + block.row * pitch + column;
      multiply({.inputs = table,
                .segment_stride = block.rows,
                .input_offset = group * p.taps.segment_depth,
                .segments = p.taps.segments,
                .segment_depth = p.taps.segment_depth,
                .rows = block.rows,
                .columns = block.columns,
                .panels = weights + group * group_size,
                .first_column = block.column,
                .output = output,
                .output_stride = pitch,
                .residual = residual != nullptr ? residual + block.row * channels + column : nullptr,
                .residual_stride = channels,
                .low = p.epilogue.low,
                .high = p.epilogue.high});
      p.epilogue.finish(micro, output, block.rows, block.columns, pitch);
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/conv/spread_bands.hpp
// Cuts a transposed convolution's output along its first spatial axis, so that no two threads add to one pixel. Input
// pixels that reach two bands are multiplied for both.

namespace inlay::detail {

/// In pixels of the whole batch.
struct SpreadBand {
  std::size_t first_input;
  std::size_t end_input;
  std::size_t first_output;
  std::size_t end_output;
};

/// A slice is the pixels that share a place on that axis.
struct SpreadBands {
  WindowAxis axis;
  std::size_t input_slice;
  std::size_t output_slice;
  /// The output slices of one band, and the bands of one image.
  std::int64_t slices;
  std::size_t count;

  [[gnu::cold]] static SpreadBands of(const Geometry& g, const Shape& input, const Shape& output) {
    const std::size_t last = input.rank() - 1;
    const WindowAxis& axis = last == 4 ? g.depth : last == 3 ? g.height : g.width;
    const std::size_t input_slice = input.count(2, last);
    // A band has pixels enough to repay reading the weights, and repeats at most an eighth of its work.
    const auto enough = static_cast<std::int64_t>(divide_up<std::size_t>(96, std::max<std::size_t>(input_slice, 1)));
    const std::int64_t repeated = (axis.span() - 1 + axis.pad_begin % axis.stride) / axis.stride;
    const std::int64_t slices = std::min(std::max(enough, 8 * repeated), axis.output / axis.stride + 1) * axis.stride;
    return {axis, input_slice, output.count(2, last), slices, static_cast<std::size_t>(divide_up(axis.output, slices))};
  }

  [[nodiscard]] std::size_t most_inputs() const {
    return static_cast<std::size_t>(std::min(divide_up(slices + axis.span() - 1, axis.stride), axis.input)) *
           input_slice;
  }

  [[nodiscard, gnu::noinline]] SpreadBand band(std::size_t index) const {
    const auto image = static_cast<std::int64_t>(index / count);
    const std::int64_t first = static_cast<std::int64_t>(index % count) * slices;
    const std::int64_t end = std::min(first + slices, axis.output);
    // The first input slice whose first tap lands at `place` or beyond.
    const auto input_from = [&](std::int64_t place) {
      const std::int64_t slice = divide_up(std::max<std::int64_t>(place + axis.pad_begin, 0), axis.stride);
      return static_cast<std::size_t>(image * axis.input + std::min(slice, axis.input)) * input_slice;
    };
    const auto output_at = [&](std::int64_t slice) {
      return static_cast<std::size_t>(image * axis.output + slice) * output_slice;
    };
    return {input_from(first - axis.span() + 1), input_from(end), output_at(first), output_at(end)};
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/conv/transpose.hpp
// The tuned ConvTranspose kernel. A GEMM gives every tap's contribution for a block of input pixels, and these are then
// added where they land, so no multiplication is spent on the zeros between strides.

namespace inlay {
namespace detail {

[[gnu::cold]] inline Geometry spreading_geometry(const ConvTranspose& layer, const Shape& input, const Shape& weights) {
  return Geometry::of(input, [&](std::size_t i) { return spread_window(layer, i, input[i + 1], weights[i + 1]); });
}

/// Per group, a matrix with a column for each tap and output channel; or, if depthwise, a row of channels for each tap.
/// The bias of all groups follows.
struct ConvTransposeLayout {
  GemmTile tile{};
  std::size_t groups = 1;
  /// Of one group.
  std::size_t outputs = 0;
  std::size_t depth = 0;
  std::size_t taps = 0;

  static ConvTransposeLayout of(const Shape& weights, const ConvTranspose& layer, const GemmTile& tile) {
    const auto count = static_cast<std::size_t>(layer.groups);
    const std::size_t last = weights.rank() - 1;
    return {tile, count, weights.count(0, 1) / count, weights.count(last), weights.count(1, last)};
  }

  static PackedFormat format() { return PackedFormat::TransposedPanels; }
  [[nodiscard]] bool depthwise() const { return outputs == 1 && depth == 1; }
  [[nodiscard]] std::size_t group_size() const {
    return depthwise() ? taps : packed_gemm_size(tile, taps * outputs, depth);
  }
  [[nodiscard]] std::size_t size() const { return groups * (group_size() + outputs); }

  [[gnu::cold, gnu::noinline]] void pack(const float* weights, const float* bias, float* packed) const {
    const std::size_t panel = tile.nr();
    const std::size_t columns = taps * outputs;
    std::fill_n(packed, size(), 0.0F);
    for (std::size_t group = 0; group < groups; ++group) {
      for (std::size_t column = 0; column < columns; ++column) {
        if (depthwise()) {
          packed[column * groups + group] = weights[group * taps + column];
          continue;
        }
        const std::size_t first = column - column % panel;
        const std::size_t width = round_up(std::min(panel, columns - first), tile.lanes);
        float* target = packed + group * group_size() + first * (depth + 1) + column % panel;
        const float* source = weights + ((group * outputs + column % outputs) * taps + column / outputs) * depth;
        for (std::size_t k = 0; k < depth; ++k) {
          target[(k + 1) * width] = source[k];
        }
      }
    }
    std::copy_n(bias, bias != nullptr ? groups * outputs : 0, packed + groups * group_size());
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ConvTranspose, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::ConvTransposeLayout layout;
    detail::Geometry geometry;
    Unary activation;
    /// For the most pixels that are multiplied at once.
    detail::Blocking blocking;
    detail::SpreadBands bands;
  };

  [[gnu::cold]] static Status pack(const ConvTranspose& layer, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    return detail::pack_weights(packing,
                                detail::ConvTransposeLayout::of(packing.shape(1), layer, packing.target().floats));
  }

  [[gnu::cold]] static Status configure(const ConvTranspose& layer, Setup& setup, Params& p) {
    INLAY_TRY(detail::require_product_types<Scalar>(setup));
    p.layout = detail::ConvTransposeLayout::of(setup.shape(1), layer, setup.target().floats);
    p.geometry = detail::spreading_geometry(layer, setup.shape(0), setup.shape(1));
    p.activation = layer.activation;
    const std::size_t columns = p.layout.taps * p.layout.outputs;
    const std::size_t fitting =
        std::max(setup.target().gemm_block_bytes() / sizeof(Scalar) / columns, 8 * p.layout.tile.mr);
    p.bands = detail::SpreadBands::of(p.geometry, setup.shape(0), setup.output().shape);
    if (const std::size_t pixels = p.bands.most_inputs(); pixels != 0) {
      p.blocking = detail::Blocking::of(setup.target(), std::min(fitting, pixels), columns, p.layout.depth);
    }
    setup.request_scratch(detail::late_packing_bytes(setup, p.layout), p.blocking.rows * columns * sizeof(Scalar));
    setup.name_kernel(p.layout.depthwise() ? "depthwise" : "gemm");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const Scalar* weights = detail::packed_weights<Scalar>(io, p.layout);
    const std::size_t tasks = p.geometry.batch * p.bands.count;
    const std::uint64_t cost = std::uint64_t{tasks} * p.bands.most_inputs() * p.layout.size();
    // A lone band shares out its products instead.
    Operands within = io;
    within.executor = tasks == 1 ? io.executor : nullptr;
    io.parallel(tasks, cost, [&](std::size_t task, std::size_t worker) {
      run_band(p, p.bands.band(task), weights, io.worker_scratch<Scalar>(worker), within);
    });
  }

 private:
  static void run_band(const Params& p, const detail::SpreadBand& band, const Scalar* weights, Scalar* products,
                       const Operands& io) {
    const detail::ConvTransposeLayout& layout = p.layout;
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t channels = layout.groups * layout.outputs;
    Scalar* output = io.output<Scalar>();
    for (std::size_t pixel = band.first_output; pixel < band.end_output; ++pixel) {
      std::copy_n(weights + layout.groups * layout.group_size(), channels, output + pixel * channels);
    }
    if (!layout.depthwise()) {
      multiply_and_spread(p, band, weights, products, io);
    }
    for (std::size_t pixel = band.first_input; layout.depthwise() && pixel < band.end_input; ++pixel) {
      spread(p.geometry, band, pixel, [&](std::size_t tap, std::size_t target) {
        micro.add_product_of_rows(output + target * channels, channels, io.input<Scalar>(0) + pixel * channels,
                                  weights + tap * channels);
      });
    }
    if (p.activation.op != UnaryOp::Identity) {
      Scalar* results = output + band.first_output * channels;
      detail::activate(micro, p.activation, results, results, (band.end_output - band.first_output) * channels);
    }
  }

  static void multiply_and_spread(const Params& p, const detail::SpreadBand& band, const Scalar* weights,
                                  Scalar* products, const Operands& io) {
    const detail::ConvTransposeLayout& layout = p.layout;
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t columns = layout.taps * layout.outputs;
    for (std::size_t first = band.first_input; first < band.end_input; first += p.blocking.rows) {
      const std::size_t count = std::min(p.blocking.rows, band.end_input - first);
      const auto blocking = p.blocking.with_rows(count);
      for (std::size_t group = 0; group < layout.groups; ++group) {
        const Scalar* input = io.input<Scalar>(0) + first * p.geometry.channels + group * layout.depth;
        detail::multiply(micro, blocking,
                         {input, p.geometry.channels, weights + group * layout.group_size(), products, columns}, io);
        for (std::size_t i = 0; i < count; ++i) {
          spread(p.geometry, band, first + i, [&](std::size_t tap, std::size_t target) {
            Scalar* sums = io.output<Scalar>() + (target * layout.groups + group) * layout.outputs;
            micro.add_rows(sums, layout.outputs, sums, products + i * columns + tap * layout.outputs);
          });
        }
      }
    }
  }

  /// Calls visit(tap, output pixel) for each tap of an input pixel that lands inside the band.
  template <class Visitor>
  static void spread(const detail::Geometry& g, const detail::SpreadBand& band, std::size_t pixel,
                     const Visitor& visit) {
    const detail::WindowAxis& d = g.depth;
    const detail::WindowAxis& h = g.height;
    const detail::WindowAxis& w = g.width;
    const std::int64_t line = static_cast<std::int64_t>(pixel) / w.input;
    const std::int64_t plane = line / h.input;
    const std::int64_t x_first = static_cast<std::int64_t>(pixel) % w.input * w.stride - w.pad_begin;
    std::size_t tap = 0;
    for (std::int64_t kz = 0, z = plane % d.input * d.stride - d.pad_begin; kz < d.kernel; ++kz, z += d.dilation) {
      for (std::int64_t ky = 0, y = line % h.input * h.stride - h.pad_begin; ky < h.kernel; ++ky, y += h.dilation) {
        for (std::int64_t kx = 0, x = x_first; kx < w.kernel; ++kx, x += w.dilation, ++tap) {
          if (z < 0 || z >= d.output || y < 0 || y >= h.output || x < 0 || x >= w.output) {
            continue;
          }
          const auto target =
              static_cast<std::size_t>(((plane / d.input * d.output + z) * h.output + y) * w.output + x);
          if (target >= band.first_output && target < band.end_output) {
            visit(tap, target);
          }
        }
      }
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/common/ordering.hpp
// Ranking elements of any type. They become unsigned keys that compare as they do, so one sort serves every type.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace inlay::detail {

inline constexpr std::uint64_t top_key_bit = std::uint64_t{1} << 63;

/// The two zeros are equal, and NaN is above everything.
inline std::uint64_t order_key(double value) {
  if (std::isnan(value)) {
    return ~std::uint64_t{0};
  }
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return value < 0 ? ~bits : bits | top_key_bit;
}

/// Reads elements as load_elements does. With `descending`, larger elements get smaller keys.
[[gnu::noinline]] inline void load_keys(DType type, const void* data, std::ptrdiff_t first, std::ptrdiff_t step,
                                        std::size_t count, bool descending, std::uint64_t* keys) {
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  if (!is_float(type)) {
    load_elements(type, data, first, step, count, keys);
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] ^= flip ^ (is_signed_integer(type) ? top_key_bit : 0);
    }
    return;
  }
  std::array<double, wide_chunk> chunk;
  for (std::size_t done = 0; done < count; done += wide_chunk) {
    const std::size_t size = std::min(wide_chunk, count - done);
    load_elements(type, data, first + static_cast<std::ptrdiff_t>(done) * step, step, size, chunk.data());
    for (std::size_t i = 0; i < size; ++i) {
      keys[done + i] = order_key(chunk[i]) ^ flip;
    }
  }
}

/// `rows` lists rows of a matrix of keys. Brings the `wanted` smallest to its front, in order; ties go by row number.
[[gnu::noinline]] inline void sort_rows(const std::uint64_t* keys, std::size_t width, std::size_t* rows,
                                        std::size_t count, std::size_t wanted) {
  std::partial_sort(rows, rows + wanted, rows + count, [=](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < width; ++i) {
      if (keys[a * width + i] != keys[b * width + i]) {
        return keys[a * width + i] < keys[b * width + i];
      }
    }
    return a < b;
  });
}

/// sort_rows over every row.
inline void sort_all_rows(const std::uint64_t* keys, std::size_t width, std::size_t* rows, std::size_t count,
                          std::size_t wanted) {
  for (std::size_t i = 0; i < count; ++i) {
    rows[i] = i;
  }
  sort_rows(keys, width, rows, count, wanted);
}

}  // namespace inlay::detail

// ---- inlay/kernels/detection/suppression.hpp
// NonMaxSuppression, and the greedy search that detection post-processing shares with it.

namespace inlay {
namespace detail {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  [[nodiscard]] float area() const { return (bottom - top) * (right - left); }
};

/// Intersection over union; 0 if either box has no area.
inline float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) {
    return 0;
  }
  const float shared = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return shared / (a.area() + b.area() - shared);
}

/// Goes through `candidates` by ascending key, and moves those that it keeps to the front. Returns their number.
[[gnu::noinline]] inline std::size_t suppress_overlaps(const Box* boxes, const std::uint64_t* keys,
                                                       std::size_t* candidates, std::size_t count, std::size_t most,
                                                       float threshold) {
  std::size_t kept = 0;
  std::size_t sorted = 0;
  for (std::size_t i = 0; i < count && kept < most; ++i) {
    if (i == sorted) {
      // Most searches end early, so the order is worked out a batch at a time.
      sorted = std::min(count, 4 * sorted + 64);
      sort_rows(keys, 1, candidates + i, count - i, sorted - i);
    }
    std::size_t rival = 0;
    while (rival < kept && !(overlap(boxes[candidates[rival]], boxes[candidates[i]]) > threshold)) {
      ++rival;
    }
    if (rival == kept) {
      candidates[kept++] = candidates[i];
    }
  }
  return kept;
}

struct SuppressionKernel {
  struct Params {
    bool centered;
    std::array<DType, 5> types;
    std::size_t batches;
    std::size_t classes;
    std::size_t boxes;
  };

  [[gnu::cold]] static Status configure(const NonMaxSuppression& layer, Setup& setup, Params& p) {
    const Shape& scores = setup.shape(1);
    p = {layer.center_point_box, {}, scores.count(0, 1), scores.count(1, 2), scores.count(2)};
    for (std::size_t i = 0; i < p.types.size(); ++i) {
      p.types[i] = setup.has(i) ? setup.type(i) : DType::Float32;
    }
    setup.request_scratch(p.boxes * (sizeof(std::uint64_t) + sizeof(Box)) + scores.count() * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const auto scalar = [&](std::size_t i) {
      return io.input(i) == nullptr ? 0 : load_element<double>(p.types[i], io.input(i), 0);
    };
    const auto most = convert_element<std::size_t>(scalar(2));
    const std::uint64_t cutoff = io.input(4) == nullptr ? ~std::uint64_t{0} : ~order_key(scalar(4));
    auto* keys = io.scratch<std::uint64_t>();
    auto* boxes = reinterpret_cast<Box*>(keys + p.boxes);
    auto* chosen = reinterpret_cast<std::size_t*>(boxes + p.boxes);
    std::size_t total = 0;
    for (std::size_t row = 0; row < p.batches * p.classes; ++row) {
      for (std::size_t i = 0; row % p.classes == 0 && i < p.boxes; ++i) {
        boxes[i] = corners(p, io.input(0), row / p.classes * p.boxes + i);
      }
      load_keys(p.types[1], io.input(1), static_cast<std::ptrdiff_t>(row * p.boxes), 1, p.boxes, true, keys);
      std::size_t count = 0;
      for (std::size_t i = 0; i < p.boxes; ++i) {
        // Key 0 is NaN, which is above no threshold.
        if (keys[i] != 0 && keys[i] < cutoff) {
          chosen[total + count++] = i;
        }
      }
      count = suppress_overlaps(boxes, keys, chosen + total, count, most, static_cast<float>(scalar(3)));
      for (; count > 0; --count) {
        chosen[total++] += row * p.boxes;
      }
    }
    void* data = nullptr;
    const Fault fault = io.allocate_output(0, {static_cast<std::int64_t>(total), 3}, data);
    for (std::size_t i = 0; !fault && i < total; ++i) {
      std::int64_t* triple = static_cast<std::int64_t*>(data) + 3 * i;
      triple[0] = static_cast<std::int64_t>(chosen[i] / p.boxes / p.classes);
      triple[1] = static_cast<std::int64_t>(chosen[i] / p.boxes % p.classes);
      triple[2] = static_cast<std::int64_t>(chosen[i] % p.boxes);
    }
    return fault;
  }

 private:
  static Box corners(const Params& p, const void* data, std::size_t index) {
    std::array<double, 4> wide{};
    load_elements(p.types[0], data, static_cast<std::ptrdiff_t>(4 * index), 1, 4, wide.data());
    const auto at = [&](std::size_t i) { return static_cast<float>(wide[i]); };
    if (p.centered) {
      return {at(1) - at(3) / 2, at(0) - at(2) / 2, at(1) + at(3) / 2, at(0) + at(2) / 2};
    }
    return {std::min(at(0), at(2)), std::min(at(1), at(3)), std::max(at(0), at(2)), std::max(at(1), at(3))};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<NonMaxSuppression, Backend> : detail::SuppressionKernel {};

}  // namespace inlay

// ---- inlay/kernels/detection/detection.hpp
// DetectionPostProcess.

#include <cmath>

namespace inlay {
namespace detail {

class DetectionKernel {
 public:
  struct Params {
    DetectionPostProcess layer;
    std::size_t boxes;
    std::size_t encoding_width;
    std::size_t score_width;
    std::size_t classes;
    std::size_t rows;
  };

  [[gnu::cold]] static Status configure(const DetectionPostProcess& layer, Setup& setup, Params& p) {
    INLAY_TRY(setup.require_float32());
    p = {layer,
         setup.shape(0).count(1, 2),
         setup.shape(0).count(2),
         setup.shape(1).count(2),
         static_cast<std::size_t>(layer.classes),
         setup.output(1).count()};
    setup.request_scratch(list_size(p) * (sizeof(std::uint64_t) + 2 * sizeof(std::size_t)) + p.boxes * sizeof(Box));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < 3; ++i) {
      std::fill_n(io.output<float>(i), p.rows * (i == 0 ? 4 : 1), 0.0F);
    }
    const DetectionKernel search(p, io);
    *io.output<float>(3) = static_cast<float>(p.layer.per_class ? search.each_class() : search.best_class());
  }

 private:
  /// Enough for the boxes, the classes, or one class's candidates after what all the others keep.
  static std::size_t list_size(const Params& p) {
    const auto kept = p.layer.per_class ? static_cast<std::size_t>(p.layer.detections_per_class) : 0;
    return p.boxes + p.classes * (std::min(kept, p.boxes) + 1);
  }

  DetectionKernel(const Params& p, const Operands& io)
      : p_(p),
        io_(io),
        keys_(io.scratch<std::uint64_t>()),
        chosen_(reinterpret_cast<std::size_t*>(keys_ + list_size(p))),
        order_(chosen_ + list_size(p)),
        boxes_(reinterpret_cast<Box*>(order_ + list_size(p))) {}

  [[nodiscard]] const float* scores_of(std::size_t box) const {
    return io_.input<float>(1) + (box + 1) * p_.score_width - p_.classes;
  }

  /// Lists a box, and decodes it, if its score is high enough.
  void consider(std::size_t box, float score, std::size_t& count) const {
    if (!(score >= p_.layer.score_threshold)) {
      return;
    }
    const float* code = io_.input<float>(0) + box * p_.encoding_width;
    const float* anchor = io_.input<float>(2) + box * 4;
    const auto y = static_cast<float>(double{code[0]} / p_.layer.y_scale * anchor[2] + anchor[0]);
    const auto x = static_cast<float>(double{code[1]} / p_.layer.x_scale * anchor[3] + anchor[1]);
    const auto half_height = static_cast<float>(0.5 * std::exp(double{code[2]} / p_.layer.height_scale) * anchor[2]);
    const auto half_width = static_cast<float>(0.5 * std::exp(double{code[3]} / p_.layer.width_scale) * anchor[3]);
    boxes_[box] = {y - half_height, x - half_width, y + half_height, x + half_width};
    keys_[box] = ~order_key(score);
    chosen_[count++] = box;
  }

  [[nodiscard]] std::size_t suppress(std::size_t first, std::size_t last, std::int64_t most) const {
    return suppress_overlaps(boxes_, keys_, chosen_ + first, last - first, static_cast<std::size_t>(most),
                             p_.layer.overlap_threshold);
  }

  void report(std::size_t row, std::size_t box, std::size_t label) const {
    std::memcpy(io_.output<float>(0) + 4 * row, &boxes_[box], sizeof(Box));
    io_.output<float>(1)[row] = static_cast<float>(label);
    io_.output<float>(2)[row] = scores_of(box)[label];
  }

  [[nodiscard]] std::size_t best_class() const {
    std::size_t count = 0;
    for (std::size_t box = 0; box < p_.boxes; ++box) {
      consider(box, *std::max_element(scores_of(box), scores_of(box) + p_.classes), count);
    }
    count = suppress(0, count, p_.layer.max_detections);
    const auto rows_each = static_cast<std::size_t>(p_.layer.classes_per_detection);
    const std::size_t labels = std::min(rows_each, p_.classes);
    for (std::size_t i = 0; i < count; ++i) {
      load_keys(DType::Float32, scores_of(chosen_[i]), 0, 1, p_.classes, true, keys_);
      sort_all_rows(keys_, 1, order_, p_.classes, labels);
      for (std::size_t rank = 0; rank < labels; ++rank) {
        report(i * rows_each + rank, chosen_[i], order_[rank]);
      }
    }
    return count;
  }

  [[nodiscard]] std::size_t each_class() const {
    std::size_t total = 0;
    for (std::size_t label = 0; label < p_.classes; ++label) {
      std::size_t count = total;
      for (std::size_t box = 0; box < p_.boxes; ++box) {
        consider(box, scores_of(box)[label], count);
      }
      for (std::size_t kept = suppress(total, count, p_.layer.detections_per_class); kept > 0; --kept, ++total) {
        chosen_[total] = chosen_[total] * p_.classes + label;
      }
    }
    for (std::size_t i = 0; i < total; ++i) {
      keys_[i] = ~order_key(scores_of(chosen_[i] / p_.classes)[chosen_[i] % p_.classes]);
    }
    const std::size_t count = std::min(total, static_cast<std::size_t>(p_.layer.max_detections));
    sort_all_rows(keys_, 1, order_, total, count);
    for (std::size_t i = 0; i < count; ++i) {
      report(i, chosen_[order_[i]] / p_.classes, chosen_[order_[i]] % p_.classes);
    }
    return count;
  }

  const Params& p_;
  const Operands& io_;
  std::uint64_t* keys_;
  std::size_t* chosen_;
  std::size_t* order_;
  Box* boxes_;
};

}  // namespace detail

template <class Backend>
struct Kernel<DetectionPostProcess, Backend> : detail::DetectionKernel {};

}  // namespace inlay

// ---- inlay/kernels/detection/detection_output.hpp
// DetectionOutput: decodes the boxes that score high enough, and suppresses overlaps within each class.

#include <array>
#include <cmath>

namespace inlay {
namespace detail {

struct DetectionOutputKernel {
  struct Params {
    DetectionOutput layer;
    std::size_t images;
    std::size_t priors;
    std::size_t classes;
  };

  [[gnu::cold]] static Status configure(const DetectionOutput& layer, Setup& setup, Params& p) {
    p = {layer, setup.shape(0).count(0, 1), setup.shape(2).count(2) / 4, static_cast<std::size_t>(layer.classes)};
    const std::size_t scores = p.priors * p.classes;
    setup.request_scratch(scores * sizeof(std::uint64_t) + p.priors * sizeof(Box) +
                          p.images * scores * sizeof(std::size_t));
    return setup.require_float32();
  }

  /// A detection is a number: (image * classes + class) * priors + prior.
  static Fault run(const Params& p, const Operands& io) {
    const std::size_t per_image = p.classes * p.priors;
    auto* keys = io.scratch<std::uint64_t>();
    auto* boxes = reinterpret_cast<Box*>(keys + per_image);
    auto* found = reinterpret_cast<std::size_t*>(boxes + p.priors);
    std::size_t total = 0;
    for (std::size_t image = 0; image < p.images && per_image > 0; ++image) {
      std::size_t* first = found + total;
      std::size_t count = 0;
      for (std::size_t label = 0; label < p.classes; ++label) {
        if (static_cast<std::int64_t>(label) != p.layer.background) {
          count += detect_class(p, io, image, label, keys, boxes, first + count);
        }
      }
      const std::size_t most = at_most(count, p.layer.max_detections);
      sort_rows(keys, 1, first, count, most);
      for (std::size_t i = 0; i < most; ++i) {
        found[total++] += image * per_image;
      }
    }
    return report(p, io, found, total);
  }

 private:
  static std::size_t at_most(std::size_t count, std::int64_t limit) {
    return limit < 0 ? count : static_cast<std::size_t>(std::min(static_cast<std::int64_t>(count), limit));
  }

  static float score(const Params& p, const Operands& io, std::size_t image, std::size_t label, std::size_t prior) {
    return io.input<float>(1)[(image * p.priors + prior) * p.classes + label];
  }

  [[gnu::noinline]] static Box decode(const Params& p, const Operands& io, std::size_t image, std::size_t label,
                                      std::size_t prior) {
    const std::size_t cell = image * p.priors + prior;
    const float* offsets = io.input<float>(0) + 4 * (p.layer.shared_boxes ? cell : cell * p.classes + label);
    const float* corners = io.input<float>(2) + 4 * prior;
    const auto offset = [&](std::size_t i) {
      return offsets[i] * (p.layer.use_variances ? corners[4 * p.priors + i] : 1);
    };
    std::array<float, 4> box{};
    for (std::size_t i = 0; i < 4; ++i) {
      const std::size_t axis = i % 2;
      const float size = corners[axis + 2] - corners[axis];
      if (p.layer.coding == BoxCoding::CenterSize) {
        const float center = (corners[axis] + corners[axis + 2]) / 2 + offset(axis) * size;
        box[i] = center + std::exp(offset(axis + 2)) * size * (i < 2 ? -0.5F : 0.5F);
      } else {
        box[i] = corners[i] + offset(i) * (p.layer.coding == BoxCoding::CornerSize ? size : 1);
      }
      box[i] = p.layer.clip ? std::clamp(box[i], 0.0F, 1.0F) : box[i];
    }
    return {box[1], box[0], box[3], box[2]};
  }

  /// Lists the survivors as class * priors + prior, which also indexes their keys. Returns their number.
  static std::size_t detect_class(const Params& p, const Operands& io, std::size_t image, std::size_t label,
                                  std::uint64_t* all_keys, Box* boxes, std::size_t* list) {
    std::uint64_t* keys = all_keys + label * p.priors;
    std::size_t count = 0;
    for (std::size_t prior = 0; prior < p.priors; ++prior) {
      if (const float value = score(p, io, image, label, prior); value > p.layer.score_threshold) {
        keys[prior] = ~order_key(value);
        list[count++] = prior;
      }
    }
    const std::size_t candidates = at_most(count, p.layer.candidates);
    sort_rows(keys, 1, list, count, candidates);
    for (std::size_t i = 0; i < candidates; ++i) {
      boxes[list[i]] = decode(p, io, image, label, list[i]);
    }
    count = suppress_overlaps(boxes, keys, list, candidates, candidates, p.layer.overlap_threshold);
    for (std::size_t i = 0; i < count; ++i) {
      list[i] += label * p.priors;
    }
    return count;
  }

  static Fault report(const Params& p, const Operands& io, const std::size_t* found, std::size_t total) {
    const std::size_t rows = total == 0 ? p.images : total;
    void* data = nullptr;
    const Fault fault = io.allocate_output(0, {1, 1, static_cast<std::int64_t>(rows), 7}, data);
    for (std::size_t i = 0; !fault && i < rows; ++i) {
      std::array<float, 7> row{static_cast<float>(i), -1, -1, -1, -1, -1, -1};
      if (total > 0) {
        const std::size_t prior = found[i] % p.priors;
        const std::size_t label = found[i] / p.priors % p.classes;
        const std::size_t image = found[i] / p.priors / p.classes;
        const Box box = decode(p, io, image, label, prior);
        row = {static_cast<float>(image),
               static_cast<float>(label),
               score(p, io, image, label, prior),
               box.left,
               box.top,
               box.right,
               box.bottom};
      }
      std::copy(row.begin(), row.end(), static_cast<float*>(data) + 7 * i);
    }
    return fault;
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<DetectionOutput, Backend> : detail::DetectionOutputKernel {};

}  // namespace inlay

// ---- inlay/kernels/elementwise/narrow_binary.hpp
// Comparisons of floats, as in masks and IsNaN, and arithmetic on int32, as on the sums of a quantized convolution. The
// plain loop would widen each element to 64 bits and call a function on it. Compilers vectorise these.

#include <cstring>
#include <functional>

namespace inlay::detail {

template <class In, class Out, class Function>
void map_narrow_plane(const BinaryPlane& plane, const void* a, const void* b, void* output) {
  // Copies of a fixed size tell the compiler that nothing overlaps, and that no loop has a remainder.
  constexpr std::size_t chunk = 32;
  std::array<In, chunk> left{};
  std::array<In, chunk> right{};
  std::array<Out, chunk> results;
  const auto copy = [](auto* to, const auto* from, std::size_t count) {
    count == chunk ? std::memcpy(to, from, chunk * sizeof *to) : std::memcpy(to, from, count * sizeof *to);
  };
  for (std::size_t row = 0; row < plane.rows; ++row) {
    for (std::size_t done = 0; done < plane.columns; done += chunk) {
      const std::size_t count = std::min(chunk, plane.columns - done);
      const auto load = [&](const BinaryPlane::Side& side, const void* data, std::array<In, chunk>& to) {
        const In* first = static_cast<const In*>(data) + side.first + row * side.row_stride;
        side.step != 0 ? copy(to.data(), first + done, count) : to.fill(*first);
      };
      load(plane.a, a, left);
      load(plane.b, b, right);
      for (std::size_t i = 0; i < chunk; ++i) {
        results[i] = static_cast<Out>(Function()(left[i], right[i]));
      }
      copy(static_cast<Out*>(output) + plane.output + row * plane.columns + done, results.data(), count);
    }
  }
}

using NarrowBinary = void (*)(const BinaryPlane&, const void* a, const void* b, void* output);

/// Null if there is none. Signed integers wrap, so they are computed as unsigned ones.
inline NarrowBinary narrow_binary(BinaryOp op, DType type) {
  // On 32-bit processors compilers leave these loops scalar, and firmware has little room for them.
  if (sizeof(std::size_t) < 8) {
    return nullptr;
  }
  using Word = std::uint32_t;
  using Flag = std::uint8_t;
  const auto only_for = [type](DType served, NarrowBinary loop) { return type == served ? loop : nullptr; };
  switch (op) {
    case BinaryOp::Add: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::plus<>>);
    case BinaryOp::Sub: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::minus<>>);
    case BinaryOp::Mul: return only_for(DType::Int32, map_narrow_plane<Word, Word, std::multiplies<>>);
    case BinaryOp::Equal: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::equal_to<>>);
    case BinaryOp::NotEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::not_equal_to<>>);
    case BinaryOp::Less: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::less<>>);
    case BinaryOp::LessEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::less_equal<>>);
    case BinaryOp::Greater: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::greater<>>);
    case BinaryOp::GreaterEqual: return only_for(DType::Float32, map_narrow_plane<float, Flag, std::greater_equal<>>);
    default: return nullptr;
  }
}

}  // namespace inlay::detail

// ---- inlay/kernels/elementwise/binary.hpp
// The Binary kernel.

namespace inlay {

template <class Backend>
struct Kernel<Binary, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    Binary function;
    DType type;
    DType result_type;
    std::size_t count;
    detail::BroadcastWalk walk;
  };

  [[gnu::cold]] static Status configure(const Binary& layer, Setup& setup, Params& params) {
    const TensorInfo& output = setup.output();
    params = {layer, setup.type(0), output.type, output.count(),
              detail::BroadcastWalk::of(output.shape, setup.shape(0), setup.shape(1))};
    detail::allow_unbroadcast_in_place(setup);
    setup.name_kernel(vectorised(params) ? "vector" : "plain");
    return {};
  }

  static Fault run(const Params& params, const Operands& io) {
    const Binary& f = params.function;
    if (vectorised(params)) {
      const auto& micro = detail::micro_kernels<Backend>(io);
      const auto epilogue = detail::Epilogue::of(f.activation);
      io.parallel(params.walk.tasks(), params.count * 4, [&](std::size_t task, std::size_t /*worker*/) {
        const detail::BinaryPlane plane = params.walk.plane(task);
        micro.binary(f.op, plane, io.input<Scalar>(0), io.input<Scalar>(1), io.output<Scalar>(), epilogue.low,
                     epilogue.high);
        epilogue.finish(micro, io.output<Scalar>() + plane.output, plane.rows, plane.columns, plane.columns);
      });
      return {};
    }
    const detail::NarrowBinary quick = detail::narrow_binary(f.op, params.type);
    for (std::size_t task = 0; task < params.walk.tasks(); ++task) {
      if (quick != nullptr) {
        quick(params.walk.plane(task), io.input(0), io.input(1), io.output());
      } else if (!detail::plain_binary_plane(f, params.type, params.walk.plane(task), io.input(0), io.input(1),
                                             io.output())) {
        return {"integer division by zero"};
      }
    }
    if (f.activation.op != UnaryOp::Identity) {
      detail::plain_unary_row(f.activation, params.result_type, io.output(), io.output(), params.count);
    }
    return {};
  }

 private:
  static bool vectorised(const Params& params) {
    return params.type == dtype_of<Scalar> && detail::has_vector_version(params.function.op);
  }
};

}  // namespace inlay

// ---- inlay/kernels/elementwise/random.hpp
// The RandomNumbers kernel. Each number is a hash of its seed, stream and count, by SplitMix64.

#include <cmath>

namespace inlay {

template <class Backend>
struct Kernel<RandomNumbers, Backend> {
  struct Params {
    RandomNumbers layer;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const RandomNumbers& layer, Setup& setup, Params& p) {
    p = {layer, setup.output().count()};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::uint64_t seed = io.input<std::uint64_t>(0)[0];
    std::uint64_t drawn = io.input<std::uint64_t>(0)[1];
    const std::uint64_t origin = mix(mix(seed) + static_cast<std::uint64_t>(p.layer.stream));
    for (float& number : std::span(io.output<float>(), p.count)) {
      const std::uint64_t bits = mix(origin + ++drawn * 0x9e3779b97f4a7c15);
      const float first = static_cast<float>(bits >> 40) * 0x1p-24F;
      const float second = static_cast<float>(bits & 0xffffff) * 0x1p-24F;
      // The transform of Box and Muller.
      number = p.layer.normal ? std::sqrt(-2 * std::log(1 - first)) * std::cos(6.2831853F * second) : first;
    }
    io.output<std::uint64_t>(1)[0] = seed;
    io.output<std::uint64_t>(1)[1] = drawn;
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
};

}  // namespace inlay

// ---- inlay/kernels/elementwise/range.hpp
// Range.

namespace inlay {

template <class Backend>
struct Kernel<Range, Backend> {
  struct Params {
    DType type;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Range& /*layer*/, Setup& setup, Params& p) {
    p = {setup.type(0), setup.output().count()};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    // Unsigned arithmetic is right for negative steps too, and cannot overflow.
    is_float(p.type) ? fill<double>(p, io) : fill<std::uint64_t>(p, io);
  }

 private:
  template <class Wide>
  static void fill(const Params& p, const Operands& io) {
    const auto start = detail::load_element<Wide>(p.type, io.input(0), 0);
    const auto step = detail::load_element<Wide>(p.type, io.input(2), 0);
    for (std::size_t i = 0; i < p.count; ++i) {
      detail::store_element(p.type, io.output(), i, start + static_cast<Wide>(i) * step);
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/elementwise/require.hpp
// The kernel of Require.

namespace inlay {

template <class Backend>
struct Kernel<Require, Backend> {
  struct Params {
    std::size_t bytes;
    Requirement requirement;
  };

  [[gnu::cold]] static Status configure(const Require& layer, Setup& setup, Params& params) {
    params = {setup.input(0).bytes(), layer.requirement};
    return {};
  }

  static Fault run(const Params& params, const Operands& operands) {
    if (*operands.input<std::uint8_t>(1) == 0) {
      return {params.requirement == Requirement::Inference
                  ? "training is not supported"
                  : "the condition selects a branch that does not fit the shapes of the inputs"};
    }
    detail::copy_bytes(operands.output(), operands.input(0), params.bytes);
    return {};
  }
};

}  // namespace inlay

// ---- inlay/kernels/elementwise/select.hpp
// Select.

namespace inlay {
namespace detail {

struct SelectKernel {
  /// Steps are in bytes, through the condition and the two choices.
  struct Params {
    Walk rows;
    WalkAxis row;
    std::size_t element_bytes;
  };

  [[gnu::cold]] static Status configure(const Select& /*layer*/, Setup& setup, Params& p) {
    const Shape& shape = setup.output().shape;
    p = {{}, {}, size_of(setup.type(1))};
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      Places steps{};
      for (std::size_t i = 0; i < steps.size(); ++i) {
        steps[i] = static_cast<std::ptrdiff_t>(broadcast_strides(setup.shape(i), shape.rank())[axis]) *
                   static_cast<std::ptrdiff_t>(size_of(setup.type(i)));
      }
      p.rows.push(shape[axis], steps);
    }
    p.row = p.rows.pop();
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    constexpr std::array by_size{&select_row<std::uint8_t>, &select_row<std::uint16_t>, &select_row<std::uint32_t>,
                                 &select_row<std::uint64_t>};
    const auto select = by_size[static_cast<std::size_t>(std::countr_zero(p.element_bytes))];
    const std::size_t row_bytes = p.row.extent * p.element_bytes;
    parallel_pieces(io, p.rows.count(), row_bytes, [&](std::size_t row, std::size_t count, std::size_t) {
      for (Cursor at(p.rows, row, count); at; at.advance()) {
        select(p.row, io.input<std::byte>(0) + at[0], io.input<std::byte>(1) + at[1], io.input<std::byte>(2) + at[2],
               io.output<std::byte>() + row++ * row_bytes);
      }
    });
  }

 private:
  /// Masks instead of branching, since conditions are often as good as random.
  template <class Word>
  static void select_row(WalkAxis row, const std::byte* condition, const std::byte* yes, const std::byte* no,
                         std::byte* out) {
    for (std::size_t left = row.extent; left > 0; --left, out += sizeof(Word)) {
      Word a;
      Word b;
      std::memcpy(&a, yes, sizeof(Word));
      std::memcpy(&b, no, sizeof(Word));
      const auto mask = static_cast<Word>(Word{0} - static_cast<Word>(*condition != std::byte{0}));
      const auto chosen = static_cast<Word>(b ^ ((a ^ b) & mask));
      std::memcpy(out, &chosen, sizeof(Word));
      condition += row.steps[0];
      yes += row.steps[1];
      no += row.steps[2];
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Select, Backend> : detail::SelectKernel {};

}  // namespace inlay

// ---- inlay/kernels/elementwise/unary.hpp
// The Unary kernel.

namespace inlay {

template <class Backend>
struct Kernel<Unary, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    Unary function;
    DType type;
    std::size_t count;
  };

  [[gnu::cold]] static Status configure(const Unary& layer, Setup& setup, Params& params) {
    params = {layer, setup.type(0), setup.input(0).count()};
    setup.allow_in_place(0);
    setup.name_kernel(vectorised(params) ? "vector" : "plain");
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    if (!vectorised(params)) {
      detail::plain_unary_row(params.function, params.type, io.input(0), io.output(), params.count);
      return;
    }
    constexpr std::size_t chunk = 8192;
    io.parallel(detail::divide_up(params.count, chunk), params.count * 8,
                [&](std::size_t index, std::size_t /*worker*/) {
                  const std::size_t first = index * chunk;
                  detail::activate(detail::micro_kernels<Backend>(io), params.function, io.input<Scalar>(0) + first,
                                   io.output<Scalar>() + first, std::min(chunk, params.count - first));
                });
  }

 private:
  static bool vectorised(const Params& params) { return params.type == dtype_of<Scalar>; }
};

}  // namespace inlay

// ---- inlay/kernels/common/items.hpp
// Copying, gathering and repeating items: runs of bytes of any size, so that data movement needs no element types.

#include <cstddef>
#include <cstring>

namespace inlay::detail {

/// Calls `loop` with a function that copies one item. Short items become a move or two instead of a call to memcpy.
template <class Loop>
INLAY_FORCE_INLINE void with_item_copier(std::size_t bytes, const Loop& loop) {
  const auto exactly = []<std::size_t Bytes>(std::integral_constant<std::size_t, Bytes>) {
    return [](std::byte* to, const std::byte* from) { std::memcpy(to, from, Bytes); };
  };
  // The two halves may overlap.
  const auto in_halves = [bytes]<std::size_t Half>(std::integral_constant<std::size_t, Half>) {
    return [rest = bytes - Half](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, Half);
      std::memcpy(to + rest, from + rest, Half);
    };
  };
  if (bytes == 4) {
    loop(exactly(std::integral_constant<std::size_t, 4>{}));
  } else if (bytes == 1) {
    loop(exactly(std::integral_constant<std::size_t, 1>{}));
  } else if (bytes > 64) {
    loop([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  } else if (bytes > 32) {
    loop(in_halves(std::integral_constant<std::size_t, 32>{}));
  } else if (bytes > 16) {
    loop(in_halves(std::integral_constant<std::size_t, 16>{}));
  } else if (bytes > 8) {
    loop(in_halves(std::integral_constant<std::size_t, 8>{}));
  } else if (bytes > 4) {
    loop(in_halves(std::integral_constant<std::size_t, 4>{}));
  } else if (bytes > 1) {
    loop(in_halves(std::integral_constant<std::size_t, 2>{}));
  }
}

/// The steps of both axes are in bytes: first in `from`, then in `to`.
[[gnu::noinline]] inline void copy_items(std::byte* to, const std::byte* from, std::size_t bytes, WalkAxis columns,
                                         WalkAxis rows = {}) {
  with_item_copier(bytes, [&](auto copy) {
    for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(rows.extent); ++row) {
      std::ptrdiff_t source = row * rows.steps[0];
      std::ptrdiff_t target = row * rows.steps[1];
      for (std::size_t left = columns.extent; left > 0; --left) {
        copy(to + target, from + source);
        source += columns.steps[0];
        target += columns.steps[1];
      }
    }
  });
}

/// Item i of `to` is item picks[i] of `from`.
template <class Index>
[[gnu::noinline]] void gather_items(std::byte* to, const std::byte* from, std::size_t bytes, const Index* picks,
                                    std::size_t count) {
  with_item_copier(bytes, [&](auto copy) {
    for (std::size_t i = 0; i < count; ++i) {
      copy(to + i * bytes, from + picks[i] * bytes);
    }
  });
}

/// Writes `count` copies of one item.
[[gnu::noinline]] inline void repeat_item(std::byte* to, const std::byte* item, std::size_t bytes, std::size_t count) {
  const std::size_t total = count * bytes;
  if (total == 0) {
    return;
  }
  if (bytes <= 8 && std::equal(item + 1, item + bytes, item)) {
    std::memset(to, static_cast<int>(item[0]), total);
    return;
  }
  const std::size_t seeds = std::min(count, divide_up<std::size_t>(64, bytes));
  copy_items(to, item, bytes, {seeds, {0, static_cast<std::ptrdiff_t>(bytes)}});
  // What is written doubles, until a block is long enough for memcpy's full speed.
  std::size_t block = seeds * bytes;
  for (std::size_t done = block; done < total;) {
    std::memcpy(to + done, to, std::min(block, total - done));
    done += block;
    block = block < 4096 ? done : block;
  }
}

}  // namespace inlay::detail

// ---- inlay/kernels/integer/lookup.hpp
// Lookup.

namespace inlay {

template <class Backend>
struct Kernel<Lookup, Backend> {
  struct Params {
    std::size_t count;
    std::size_t input_bytes;
    std::size_t entry_bytes;
    /// Turns the bits of an input into its place in the table.
    std::uint16_t sign_bit;
    /// The last extent.
    std::size_t row;
  };

  [[gnu::cold]] static Status configure(const Lookup& /*layer*/, Setup& setup, Params& p) {
    p = {setup.input(0).count(), size_of(setup.type(0)), size_of(setup.type(1)),
         static_cast<std::uint16_t>(-detail::lowest_stored(setup.type(0))),
         setup.shape(0).rank() != 0 ? static_cast<std::size_t>(setup.shape(0).back()) : 1};
    setup.needs().output_row = p.input_bytes + p.entry_bytes == 2 && p.row <= spaced_bytes ? p.row : 0;
    setup.allow_in_place(0);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    if (p.input_bytes + p.entry_bytes > 2) {
      for (std::size_t i = 0; i < p.count; ++i) {
        const auto place = static_cast<std::size_t>(
            (p.input_bytes == 1 ? io.input<std::uint8_t>(0)[i] : io.input<std::uint16_t>(0)[i]) ^ p.sign_bit);
        if (p.entry_bytes == 1) {
          io.output<std::uint8_t>()[i] = io.input<std::uint8_t>(1)[place];
        } else {
          io.output<std::uint16_t>()[i] = io.input<std::uint16_t>(1)[place];
        }
      }
      return;
    }
    std::array<std::uint8_t, 256> by_bits;
    std::memcpy(by_bits.data() + p.sign_bit, io.input(1), 128);
    std::memcpy(by_bits.data() + (128 - p.sign_bit), io.input<std::uint8_t>(1) + 128, 128);
    // A change between int8 and uint8, with which many models begin and end, only adds a constant.
    std::uint8_t strays = 0;
    for (std::size_t i = 0; i < by_bits.size(); ++i) {
      strays |= static_cast<std::uint8_t>(by_bits[i] - by_bits[0] - i);
    }
    const auto map_bytes = detail::micro_kernels<Backend>(io).map_bytes;
    const std::size_t pitch = io.chosen.output_pitch;
    const std::size_t row = pitch != 0 ? p.row : 1;
    detail::parallel_pieces(io, p.count / row, row, [&](std::size_t first, std::size_t rows, std::size_t /*worker*/) {
      const std::uint8_t* x = io.input<std::uint8_t>(0) + first * row;
      if (pitch == 0) {
        return map_bytes(by_bits.data(), strays == 0, x, io.output<std::uint8_t>() + first, rows);
      }
      map_spaced(by_bits.data(), strays == 0, x, rows, row, io.output<std::byte>() + first * pitch, io);
    });
  }

 private:
  static constexpr std::size_t spaced_bytes = 2048;

  /// Rows may be shorter than a vector, so many are mapped together, and then spaced out. It is apart from run(), so
  /// that firmware does not pay for its stack.
  [[gnu::noinline]] static void map_spaced(const std::uint8_t* table, bool adds, const std::uint8_t* x,
                                           std::size_t rows, std::size_t row, std::byte* y, const Operands& io) {
    const std::size_t pitch = io.chosen.output_pitch;
    std::array<std::uint8_t, spaced_bytes> mapped;
    for (std::size_t done = 0, count = 0; done < rows; done += count) {
      count = std::min(rows - done, spaced_bytes / row);
      detail::micro_kernels<Backend>(io).map_bytes(table, adds, x + done * row, mapped.data(), count * row);
      detail::copy_items(y + done * pitch, reinterpret_cast<std::byte*>(mapped.data()), row,
                         {count, {static_cast<std::ptrdiff_t>(row), static_cast<std::ptrdiff_t>(pitch)}});
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/lstm.hpp
// IntegerLstm, bit for bit as TFLite's reference computes it.

namespace inlay {
namespace detail {

template <class Backend>
struct IntegerLstmKernel {
  struct Params {
    IntegerLstm layer;
    std::array<FixedFactor, 18> factors;
    /// For each gate, what stands in for a variance of 0.
    std::array<std::int32_t, 4> least_variances;
    std::size_t steps;
    std::size_t batch;
    std::size_t depth;
    std::size_t gates;
    std::size_t cells;
    std::size_t width;
  };

  [[gnu::cold]] static Status configure(const IntegerLstm& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(IntegerLstm::X);
    const Shape& weights = setup.shape(IntegerLstm::RecurrentWeights);
    p = {layer,           {}, {}, x.count(0, 1), x.count(1, 2), x.count(2), weights.count(0, 1), weights.count(1, 2),
         weights.count(2)};
    for (std::size_t i = 0; i < 4 * p.gates + 2; ++i) {
      const auto factor = static_cast<float>(setup.real(IntegerLstm::Factors, i));
      if (!(factor >= 0 && factor < 0x1p18F)) {
        return malformed("factor {} is {}, which is out of range", i, factor);
      }
      p.factors[i] = FixedFactor::of(factor);
      if (i % 4 == 3) {
        p.factors[i].shift += 12;
        p.least_variances[i / 4] = std::max<int>(convert_element<std::int32_t>(10000 * factor), 1);
      }
    }
    setup.request_scratch((5 * round_up(p.cells, lstm_block) + p.depth + p.width) * sizeof(std::int16_t));
    return {};
  }

  [[gnu::noinline]] static void run(const Params& p, const Operands& io) {
    copy_bytes(io.output(1), io.input(IntegerLstm::InitialOutput), p.batch * p.width);
    copy_bytes(io.output(2), io.input(IntegerLstm::InitialCell), p.batch * p.cells * sizeof(std::int16_t));
    std::fill_n(io.scratch<std::int16_t>(), 5 * round_up(p.cells, lstm_block), 0);
    for (std::size_t row = 0; row < p.steps * p.batch; ++row) {
      std::int8_t* output = io.output<std::int8_t>(1) + row % p.batch * p.width;
      step(p, io, io.input<std::int8_t>(0) + row * p.depth, output,
           io.output<std::int16_t>(2) + row % p.batch * p.cells);
      std::copy_n(output, p.width, io.output<std::int8_t>() + row * p.width);
    }
  }

 private:
  using Short = FixedFunctions<std::int16_t>;
  using Long = FixedPoint<std::int32_t>;

  enum Gate : std::uint8_t { Forget, Cell, Output, Input };

  static std::int16_t saturating_add(std::int16_t a, std::int32_t b) {
    return Short::saturate(Long::saturate(std::int64_t{a} + b));
  }

  static std::int64_t clipped(std::int64_t x, std::int64_t bound) {
    return bound > 0 ? std::clamp(x, -bound, bound) : x;
  }

  static void centre(const std::int8_t* x, std::int64_t zero_point, std::size_t count, std::int16_t* centred) {
    for (std::size_t i = 0; i < count; ++i) {
      centred[i] = static_cast<std::int16_t>(x[i] - zero_point);
    }
  }

  static void normalize(const Params& p, std::size_t g, const std::int16_t* scales, const std::int32_t* biases,
                        std::int16_t* gate) {
    const auto count = static_cast<std::int64_t>(p.cells);
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (std::size_t i = 0; i < p.cells; ++i) {
      sum += gate[i];
      squares += gate[i] * gate[i];
    }
    // The mean has 10 more fractional bits than the gate.
    const std::int64_t mean = sum * 1024 / count;
    const std::int32_t variance = Long::wrap((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
    const FixedFactor spread = inverse_root_of(variance < 1 ? p.least_variances[g] : variance);
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int64_t scaled = std::int64_t{spread.times(Long::wrap(1024 * gate[i] - mean))} * scales[i] + biases[i];
      gate[i] = Short::saturate(p.factors[4 * g + 3].times(Long::wrap((scaled + (scaled > 0 ? 512 : -512)) / 1024)));
    }
  }

  /// `centred` holds the input and then the previous output.
  [[gnu::noinline]] static void open_gate(const Params& p, const Operands& io, std::size_t g,
                                          const std::int16_t* centred, const std::int16_t* cell, std::int16_t* gate) {
    const auto& micro = micro_kernels<Backend>(io);
    const auto* peepholes = io.input<std::int16_t>(IntegerLstm::Peepholes);
    const auto* norm_scales = io.input<std::int16_t>(IntegerLstm::NormScales);
    const auto* biases = io.input<std::int32_t>(IntegerLstm::Biases);
    for (std::size_t i = 0, row = g * p.cells; i < p.cells; ++i, ++row) {
      const std::int8_t* direct = io.input<std::int8_t>(IntegerLstm::InputWeights) + row * p.depth;
      const std::int8_t* recurrent = io.input<std::int8_t>(IntegerLstm::RecurrentWeights) + row * p.width;
      const std::int32_t bias = norm_scales != nullptr ? 0 : biases[row];
      gate[i] = Short::saturate(p.factors[4 * g].times(micro.gate_dot(direct, centred, p.depth, bias)));
      gate[i] =
          saturating_add(gate[i], p.factors[4 * g + 1].times(micro.gate_dot(recurrent, centred + p.depth, p.width, 0)));
      if (peepholes != nullptr) {
        gate[i] = saturating_add(gate[i], p.factors[4 * g + 2].times(peepholes[row] * cell[i]));
      }
    }
    if (norm_scales != nullptr && p.cells > 0) {
      normalize(p, g, norm_scales + g * p.cells, biases + g * p.cells, gate);
    }
    g == Cell ? micro.gate_tanh(gate, p.cells, 3) : micro.gate_sigmoid(gate, p.cells);
  }

  static void step(const Params& p, const Operands& io, const std::int8_t* x, std::int8_t* output, std::int16_t* cell) {
    const auto& micro = micro_kernels<Backend>(io);
    const IntegerLstm& layer = p.layer;
    const auto integer_bits = static_cast<int>(layer.cell_integer_bits);
    const auto gate = [&](std::size_t g) { return io.scratch<std::int16_t>() + g * round_up(p.cells, lstm_block); };
    const auto to_byte = [](std::int64_t value) { return std::clamp<std::int64_t>(value, -128, 127); };
    std::int16_t* hidden = gate(4);
    std::int16_t* centred = gate(5);
    centre(x, layer.input_zero_point, p.depth, centred);
    centre(output, layer.output_zero_point, p.width, centred + p.depth);
    for (std::size_t g = 0; g < p.gates; ++g) {
      if (g != Output) {
        open_gate(p, io, g, centred, cell, gate(g));
      }
    }
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int32_t input = p.gates == 4 ? gate(Input)[i] : Short::most - gate(Forget)[i];
      const std::int16_t kept = Short::wrap(Long::shift_right(gate(Forget)[i] * cell[i], 15));
      const std::int16_t added = Short::wrap(Long::shift_right(input * gate(Cell)[i], 15 + integer_bits));
      hidden[i] = cell[i] = static_cast<std::int16_t>(clipped(saturating_add(kept, added), layer.cell_clip));
    }
    open_gate(p, io, Output, centred, cell, gate(Output));
    micro.gate_tanh(hidden, p.cells, integer_bits);
    const auto* projection = io.input<std::int8_t>(IntegerLstm::Projection);
    for (std::size_t i = 0; i < p.cells; ++i) {
      const std::int64_t stored =
          to_byte(p.factors[4 * p.gates].times(gate(Output)[i] * hidden[i]) + layer.hidden_zero_point);
      hidden[i] = static_cast<std::int16_t>(stored - layer.hidden_zero_point);
      if (projection == nullptr) {
        output[i] = static_cast<std::int8_t>(stored);
      }
    }
    const auto* biases = io.input<std::int32_t>(IntegerLstm::ProjectionBias);
    for (std::size_t i = 0; projection != nullptr && i < p.width; ++i) {
      const std::int32_t sum =
          micro.gate_dot(projection + i * p.cells, hidden, p.cells, biases != nullptr ? biases[i] : 0);
      const std::int64_t stored = to_byte(p.factors[4 * p.gates + 1].times(sum) + layer.output_zero_point);
      output[i] = static_cast<std::int8_t>(clipped(stored, layer.projection_clip));
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerLstm, Backend> : detail::IntegerLstmKernel<Backend> {};

}  // namespace inlay

// ---- inlay/micro/gemm/integer_gemm.hpp
// The inner loops of integer convolution. They leave 32-bit sums for one panel of columns, which requantize() finishes
// while they are in L1.

#include <algorithm>
#include <array>

namespace inlay::detail {

/// Rows as in GemmBlock, none of them empty. Up to two blocks of elements may be read past a segment, to no effect.
struct IntegerRows {
  const std::byte* const* inputs;
  std::size_t segment_stride;
  /// These two are in elements. The depth is that of one segment, and a multiple of KR.
  std::size_t input_offset;
  std::size_t padded_depth;
  std::size_t segments;
  std::size_t rows;
  /// Whether it is one row of one segment, whose weights do not fit in L1 and come in the order of their addresses.
  bool streams = false;

  template <class Element>
  [[nodiscard]] INLAY_FORCE_INLINE const Element* start(const std::byte* row) const {
    return reinterpret_cast<const Element*>(row) + input_offset;
  }
};

/// The most columns of any DotTile.
inline constexpr std::size_t max_panel_width = 2 * integer_block;

inline constexpr std::array<std::int32_t, max_panel_width> zero_sums{};

/// A panel is as wide as the tile, or half that if that is enough.
constexpr std::size_t integer_panel_width(std::size_t columns, const DotTile& tile) {
  return columns > tile.nr / 2 || !tile.halves ? tile.nr : tile.nr / 2;
}

/// The elements from one row of a panel's sums to the next: whole blocks.
constexpr std::size_t sum_pitch(std::size_t panel_width) { return std::max(panel_width, integer_block); }

struct IntegerPanel {
  const std::byte* weights;
  std::size_t width;
  const std::int32_t* bias;
};

/// Row i adds factor * terms[i * pitch] to each of its sums.
struct RowTerms {
  const std::int32_t* terms;
  std::size_t pitch;
  std::int32_t factor;
};

template <class I>
void add_row_terms(const RowTerms& original, std::size_t rows, std::size_t pitch, std::int32_t* sums) {
  const RowTerms by_row = original;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto term = I::splat(ScalarIntegers::multiply(by_row.factor, by_row.terms[row * by_row.pitch]));
    for (const std::int32_t* end = sums + pitch; sums != end; sums += integer_block) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_block; i += I::lanes) {
        I::store(sums + i, I::add(I::load(sums + i), term));
      }
    }
  }
}

template <class Dot>
class IntegerGemm {
 public:
  using Element = typename Dot::Element;

  /// `sums` needs room for a whole number of DotTile::row_step rows.
  [[gnu::noinline]] static void multiply(const IntegerRows& a, const IntegerPanel& b, std::int32_t* sums) {
    INLAY_ASSERT(a.rows != 0 && a.segments != 0 && a.padded_depth % Dot::tile.kr == 0);
    const std::size_t whole_tiles = a.rows / tall * tall;
    if constexpr (Dot::tile.halves) {
      if (b.width < Dot::tile.nr) {
        run_tiles<tall, vectors / 2>(a, 0, whole_tiles, b, sums);
        run_tiles<step, vectors / 2>(a, whole_tiles, a.rows, b, sums);
        return;
      }
    }
    if (a.streams) {
      return stream_row(a, b, sums);
    }
    // A few tiles are one step shorter where that makes them fit, and else single steps finish.
    const std::size_t rows = a.rows / step * step;
    const std::size_t short_rows = (round_up(rows, tall) - rows) / step * (tall - step);
    const std::size_t tall_end = short_rows <= rows ? rows - short_rows : whole_tiles;
    const std::size_t short_end = short_rows <= rows ? rows : whole_tiles;
    run_tiles<tall, vectors>(a, 0, tall_end, b, sums);
    if (tall_end != short_end) {
      run_tiles<tall - step, vectors>(a, tall_end, short_end, b, sums);
    }
    if (short_end != a.rows) {
      run_tiles<step, vectors>(a, short_end, a.rows, b, sums);
    }
  }

 private:
  static constexpr std::size_t tall = Dot::tile.mr;
  static constexpr std::size_t step = Dot::tile.row_step;
  static constexpr std::size_t vectors = Dot::tile.nr / Dot::lanes;

  template <std::size_t Rows, std::size_t Vectors>
  [[gnu::noinline]] static void run_tiles(const IntegerRows& a, std::size_t first, std::size_t last,
                                          const IntegerPanel& b, std::int32_t* output) {
    constexpr std::size_t pitch = sum_pitch(Vectors * Dot::lanes);
    for (output += first * pitch; first < last; first += Rows, output += Rows * pitch) {
      std::array<typename Dot::Sum, Rows * Vectors> sums;
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        sums[i] = Dot::load_sum(b.bias + i % Vectors * Dot::lanes);
      }
      rearrange<Rows, Vectors>(sums);
      const std::byte* const* inputs = a.inputs + first;
      const auto* weights = reinterpret_cast<const Element*>(b.weights);
      std::size_t left = a.segments;
      do {
        std::array<const Element*, Rows> rows;
        INLAY_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
          // A last step may lack a row, and repeats one.
          rows[row] = a.start<Element>(inputs[Rows == step && first + row >= last ? 0 : row]);
        }
        Dot::template accumulate<Rows, Vectors>(sums, rows, a.padded_depth, weights);
        inputs += a.segment_stride;
      } while (--left > 0);
      rearrange<Rows, Vectors>(sums);
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * Vectors; ++i) {
        Dot::store(output + i / Vectors * pitch + i % Vectors * Dot::lanes, sums[i]);
      }
    }
  }

  /// Takes a few lines of weights at a time, and fetches as many that lie further on.
  [[gnu::noinline]] static void stream_row(const IntegerRows& a, const IntegerPanel& b, std::int32_t* output) {
    constexpr std::size_t piece = 32;
    std::array<typename Dot::Sum, step * vectors> sums;
    INLAY_UNROLL
    for (std::size_t i = 0; i < step * vectors; ++i) {
      sums[i] = Dot::load_sum(b.bias + i % vectors * Dot::lanes);
    }
    rearrange<step, vectors>(sums);
    const auto* weights = reinterpret_cast<const Element*>(b.weights);
    for (std::size_t k = 0; k < a.padded_depth; k += piece) {
      INLAY_UNROLL
      for (std::size_t offset = 0; offset < piece * Dot::tile.nr * sizeof(Element); offset += prefetched_line) {
        fetch_ahead_of(weights, prefetch_distance + offset);
      }
      std::array<const Element*, step> rows;
      rows.fill(a.start<Element>(a.inputs[0]) + k);
      Dot::template accumulate<step, vectors>(sums, rows, std::min(piece, a.padded_depth - k), weights);
    }
    rearrange<step, vectors>(sums);
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      Dot::store(output + v * Dot::lanes, sums[v]);
    }
  }

  /// Between rows of sums and the accumulators of an instruction that takes two rows, either way.
  template <std::size_t Rows, std::size_t Vectors>
  INLAY_FORCE_INLINE static void rearrange([[maybe_unused]] std::array<typename Dot::Sum, Rows * Vectors>& sums) {
    if constexpr (step == 2) {
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows / 2 * Vectors; ++i) {
        const std::size_t upper = i / Vectors * 2 * Vectors + i % Vectors;
        Dot::exchange_halves(sums[upper], sums[upper + Vectors]);
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/corrections.hpp
// Keeps a saturating Dot exact. It adds two products of uint8 and int8 in 16 bits, which is safe for every input unless
// the weights' sum is beyond 128 either way. Packing takes the first weight out of each such pair, a few in a hundred,
// and these loops add its products afterwards. They are scattered over the columns, so vectors run along the rows.

#include <span>

namespace inlay::detail {

constexpr bool may_saturate(std::int32_t first, std::int32_t second) {
  return static_cast<std::uint32_t>(first + second + 128) > 256;
}

/// What was taken out of four steps of one column.
struct Correction {
  /// For the first step and the third.
  std::array<std::int16_t, 2> weights;
  /// Which four steps, times integer_block, plus the column.
  std::uint32_t place;
};

/// Corrections take this many rows at a time.
inline constexpr std::size_t correction_rows = 32;

/// The 32-bit elements that one such chunk of rows takes once transposed, with room for a last vector's excess.
constexpr std::size_t transposed_chunk(std::size_t depth) { return (depth / 4 + 8) * correction_rows; }

template <class Dot>
class Corrections {
 public:
  /// Keeps the even steps, as pairs of int16. Reads up to a vector past each segment.
  [[gnu::noinline]] static void transpose(const IntegerRows& a, std::int32_t* transposed) {
    const std::size_t depth = a.padded_depth;
    for (std::size_t row = 0; row < a.rows; row += lanes) {
      std::int32_t* to =
          transposed + row / correction_rows * transposed_chunk(a.segments * depth) + row % correction_rows;
      for (std::size_t segment = 0; segment < a.segments; ++segment, to += depth / 4 * correction_rows) {
        std::array<const typename Dot::Element*, lanes> rows;
        for (std::size_t i = 0; i < lanes; ++i) {
          rows[i] =
              a.start<typename Dot::Element>(a.inputs[segment * a.segment_stride + std::min(row + i, a.rows - 1)]);
        }
        for (std::size_t k = 0; k < depth; k += 4 * lanes) {
          Square square;
          INLAY_UNROLL
          for (std::size_t i = 0; i < lanes; ++i) {
            square[i] = Dot::load(rows[i] + k) & I::splat(0x00ff00ff);
          }
          Dot::transpose(square);
          INLAY_UNROLL
          for (std::size_t i = 0; i < lanes; ++i) {
            I::store(to + (k / 4 + i) * correction_rows, square[i]);
          }
        }
      }
    }
  }

  /// `sums` needs room for whole vectors of rows.
  [[gnu::noinline]] static void add(const IntegerRows& a, const std::int32_t* transposed,
                                    std::span<const Correction> corrections, std::int32_t* sums) {
    if (a.rows == 1) {
      return add_to_one_row(transposed, corrections, sums);
    }
    for (std::size_t row = 0; row < a.rows; row += correction_rows) {
      const std::size_t rows = std::min(a.rows - row, correction_rows);
      (rows <= lanes ? add_chunk<lanes> : add_chunk<correction_rows>)(transposed, corrections, rows,
                                                                      sums + row * integer_block);
      transposed += transposed_chunk(a.segments * a.padded_depth);
    }
  }

 private:
  using I = typename Dot::Integers;
  static constexpr std::size_t lanes = Dot::lanes;
  using Square = std::array<typename Dot::Sum, lanes>;
  static_assert(integer_block == 2 * lanes);

  /// Turning the sums around and back would take longer than the corrections.
  static void add_to_one_row(const std::int32_t* transposed, std::span<const Correction> corrections,
                             std::int32_t* sums) {
    for (const auto& [weights, place] : corrections) {
      const std::int32_t inputs = transposed[place / integer_block * correction_rows];
      std::int32_t& sum = sums[place % integer_block];
      sum = ScalarIntegers::add(sum, weights[0] * (inputs & 0xff) + weights[1] * (inputs >> 16));
    }
  }

  template <std::size_t Height>
  static void add_chunk(const std::int32_t* transposed, std::span<const Correction> corrections, std::size_t rows,
                        std::int32_t* sums) {
    alignas(64) std::array<std::int32_t, integer_block * correction_rows> by_column;
    for (std::size_t i = 0; i < by_column.size(); i += correction_rows) {
      INLAY_UNROLL
      for (std::size_t v = 0; v < Height; v += lanes) {
        I::store(&by_column[i + v], I::splat(0));
      }
    }
    for (const Correction& correction : corrections) {
      const auto weights = I::splat(std::bit_cast<std::int32_t>(correction.weights));
      const std::int32_t* inputs = transposed + correction.place / integer_block * correction_rows;
      std::int32_t* totals = &by_column[correction.place % integer_block * correction_rows];
      INLAY_UNROLL
      for (std::size_t v = 0; v < Height; v += lanes) {
        auto total = I::load(totals + v);
        I::add_products(total, weights, reinterpret_cast<const std::int16_t*>(inputs + v));
        I::store(totals + v, total);
      }
    }
    for (std::size_t row = 0; row < rows; row += lanes) {
      add_transposed(&by_column[row], sums + row * integer_block);
      add_transposed(&by_column[lanes * correction_rows + row], sums + row * integer_block + lanes);
    }
  }

  [[gnu::noinline]] static void add_transposed(const std::int32_t* from, std::int32_t* sums) {
    Square square;
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      square[i] = I::load(from + i * correction_rows);
    }
    Dot::transpose(square);
    INLAY_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      I::store(sums + i * integer_block, I::add(square[i], I::load(sums + i * integer_block)));
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/layout.hpp
// How the weights of an integer product are packed. Each panel of NR output channels is contiguous:
//
//     biases | a ChannelBlock for each 16 | segment 0 | segment 1 | .. | zeros up to a cache line
//
// A segment is a tap, a kernel row, a whole window, a kernel column if depthwise, or a point of Winograd's. Within it,
// each column has KR steps of K side by side. With KR = 4, NR = 16 and w[column][k]:
//
//     w[0][0..3] w[1][0..3] .. w[15][0..3] | w[0][4..7] w[1][4..7] .. w[15][4..7] | ..
//
// The last panel of each group may be half as wide. After the last group come, where the layout has them:
//
//     segments of ones | index of panel 0's first correction | of panel 1's | .. | their count | Correction | ..

namespace inlay::detail {

/// Sliding is never packed: configure() turns Depthwise into it, where the shapes allow.
enum class IntegerPath : std::uint8_t { Direct, Depthwise, Winograd, Sliding };

struct IntegerLayout {
  IntegerPath path = IntegerPath::Direct;
  DotKind dot = DotKind::Words;
  /// Whether every factor is below a half.
  bool small_factors = true;
  /// The DotTile's depthwise_rows, if depthwise.
  std::uint8_t kr = 0;
  Indirection taps{};
  /// Of one segment.
  std::uint32_t padded_depth = 0;
  /// A depthwise layer counts as one group.
  std::uint32_t groups = 0;
  std::uint32_t group_panels = 0;
  std::uint32_t nr = 0;
  /// Of the last panel of each group.
  std::uint32_t last_width = 0;
  std::uint32_t corrections = 0;
  /// If not 0, weights keep their zero point. Its part of each result is a multiple of the sum of the inputs, which is
  /// their product with a panel of ones, of this width.
  std::uint32_t ones_width = 0;

  [[gnu::cold, gnu::noinline]] static IntegerLayout of(const IntegerProblem& p, const Target& target, IntegerPath path,
                                                       DotKind dot, const Indirection& taps) {
    const DotTile tile = target.dot_tile(dot);
    const bool by_channel = path == IntegerPath::Depthwise;
    const std::size_t kr = by_channel ? tile.depthwise_rows : tile.kr;
    const std::size_t columns = by_channel ? p.outputs() : p.columns;
    const std::size_t nr = by_channel ? integer_block : tile.nr;
    const std::size_t last_columns = (columns - 1) % nr + 1;
    return {.path = path,
            .dot = dot,
            .kr = static_cast<std::uint8_t>(kr),
            .taps = taps,
            .padded_depth = static_cast<std::uint32_t>(
                round_up<std::size_t>(taps.segment_depth, by_channel ? kr : tile.depth_step())),
            .groups = static_cast<std::uint32_t>(p.outputs() / columns),
            .group_panels = static_cast<std::uint32_t>(divide_up(columns, nr)),
            .nr = static_cast<std::uint32_t>(nr),
            .last_width = static_cast<std::uint32_t>(by_channel ? nr : integer_panel_width(last_columns, tile))};
  }

  [[nodiscard]] std::size_t depth() const { return std::size_t{taps.segments} * padded_depth; }
  /// Weights and inputs are bytes. Otherwise both are int16.
  [[nodiscard]] bool narrow() const { return dot == DotKind::Bytes; }
  [[nodiscard]] std::size_t element_size() const { return narrow() ? 1 : 2; }
  /// Whether each row adds a term of its own to all its sums.
  [[nodiscard]] bool has_row_terms() const { return ones_width != 0 || dot == DotKind::PairedWords; }
  [[nodiscard]] std::size_t panels() const { return std::size_t{groups} * group_panels; }
  [[nodiscard]] std::size_t width(std::size_t panel) const { return panel + 1 == group_panels ? last_width : nr; }

  /// These are in bytes. The first two are from the start of a panel.
  static std::size_t factors_offset(std::size_t width) { return sum_pitch(width) * sizeof(std::int32_t); }
  static std::size_t weights_offset(std::size_t width) {
    return factors_offset(width) + sum_pitch(width) / integer_block * sizeof(ChannelBlock);
  }
  [[nodiscard]] std::size_t weight_bytes(std::size_t width) const {
    return round_up(depth() * width * element_size(), buffer_alignment);
  }
  [[nodiscard]] std::size_t panel_bytes(std::size_t width) const { return weights_offset(width) + weight_bytes(width); }
  [[nodiscard, gnu::noinline]] std::size_t group_bytes() const {
    return (group_panels - 1) * panel_bytes(nr) + panel_bytes(last_width);
  }
  [[nodiscard]] std::size_t ones_offset() const { return groups * group_bytes(); }
  [[nodiscard]] std::size_t starts_offset() const { return ones_offset() + weight_bytes(ones_width); }
  [[nodiscard]] std::size_t corrections_offset() const {
    return starts_offset() + (panels() + 1) * sizeof(std::uint32_t);
  }
  [[nodiscard, gnu::cold]] std::size_t bytes() const {
    return corrections != 0 ? corrections_offset() + corrections * sizeof(Correction) : starts_offset();
  }

  /// Where step k of a segment goes among a panel's weights, in elements. KR is a power of two.
  [[nodiscard]] INLAY_FORCE_INLINE std::size_t position(std::size_t segment, std::size_t k, std::size_t column,
                                                        std::size_t panel_width) const {
    const std::size_t within = k & (kr - 1U);
    return (segment * padded_depth + k - within) * panel_width + column * kr + within;
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/weights.hpp
// An integer product's constants, as choosing a layout and filling it both read them.

namespace inlay::detail {

class IntegerWeights {
 public:
  /// The sums of one channel's positive weights, and of the magnitudes of its negative ones.
  struct Totals {
    std::int64_t positive;
    std::int64_t negative;
  };

  IntegerWeights(const IntegerProblem& problem, const Inputs& in)
      : problem_(problem),
        in_(in),
        flip_(flip_of(problem.weight_type)),
        zero_point_(problem.signed_weight_zero_point()) {}

  /// The stored weights of output channel `o`, as [taps, channels].
  [[nodiscard]] const std::uint8_t* channel(std::size_t o) const {
    return in_.data<std::uint8_t>(1) + o * problem_.taps * problem_.channels;
  }

  /// As an int8, and less the zero point.
  [[nodiscard]] INLAY_FORCE_INLINE std::int32_t byte(std::uint8_t stored) const {
    return static_cast<std::int8_t>(stored ^ flip_);
  }
  [[nodiscard]] INLAY_FORCE_INLINE std::int32_t value(std::uint8_t stored) const { return byte(stored) - zero_point_; }

  /// Whether each value() is its byte().
  [[nodiscard]] bool fit_bytes() const { return zero_point_ == 0; }

  [[nodiscard, gnu::noinline]] Totals totals(std::size_t o) const {
    std::int64_t sum = 0;
    std::int64_t size = 0;
    for (const std::uint8_t stored : std::span(channel(o), channel(o + 1))) {
      sum += value(stored);
      size += std::abs(value(stored));
    }
    return {(size + sum) / 2, (size - sum) / 2};
  }

  /// The weights' term in micro/gemm/paired_words.hpp, as it wraps in 32 bits.
  [[nodiscard]] std::uint32_t sum_of_pairs(std::size_t o) const {
    std::uint32_t sum = 0;
    for (const std::uint8_t *w = channel(o), *end = channel(o + 1); w != end; w += 4) {
      sum += static_cast<std::uint32_t>(value(w[0]) * value(w[2]) + value(w[1]) * value(w[3]));
    }
    return sum;
  }

  [[nodiscard]] std::int64_t bias(std::size_t o) const { return in_.has(2) ? in_.integer(2, o) : 0; }
  [[nodiscard]] float scale(std::size_t o) const { return in_.data<float>(3)[problem_.per_channel ? o : 0]; }

 private:
  const IntegerProblem& problem_;
  const Inputs& in_;
  std::uint8_t flip_;
  std::int32_t zero_point_;
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/paired_words.hpp
// Winograd's inner product of 1968, which trades half of the multiplications for additions. For four steps:
//
//     x0 w0 + x1 w1 + x2 w2 + x3 w3  =  (x0 + w2)(x2 + w0) + (x1 + w3)(x3 + w1)  -  (x0 x2 + x1 x3)  -  (w0 w2 + w1 w3)
//
// The Dot adds up the first term. The second is the same for every column, and the third goes into the bias. Operands
// that came from bytes cannot overflow int16 when they are added, so it is exact.

namespace inlay::detail {

/// The depth of a segment must be a multiple of this.
inline constexpr std::size_t paired_steps = 4;

/// Writes the second term of each row.
template <class Dot>
void sum_pairs(const IntegerRows& a, std::int32_t* terms) {
  for (std::size_t row = 0; row < a.rows; ++row) {
    typename Dot::Sum sums(0);
    for (std::size_t segment = 0; segment < a.segments; ++segment) {
      Dot::add_pairs(sums, a.start<std::int16_t>(a.inputs[segment * a.segment_stride + row]), a.padded_depth);
    }
    terms[row] = Dot::total(sums);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/winograd/integer_winograd.hpp
// Winograd's F(4x4, 3x3) on integers, with no error. The weights' transform is scaled to whole numbers, and both
// transformed operands fit int16. The output's transform then gives 576 = 64 * 9 times the true sum, modulo 2^32. Nine
// has an inverse there, so any sum that fits the other 26 bits is recovered.

#include <cstring>
#include <span>

namespace inlay::detail {

/// A tile's side in the output, and in the input.
inline constexpr std::size_t integer_tile = 4;
inline constexpr std::size_t integer_patch = 6;
inline constexpr std::size_t integer_points = integer_patch * integer_patch;

/// The largest magnitudes that are exact. The transform multiplies weights by up to 144.
inline constexpr std::int32_t max_winograd_weight = 32767 / 144;
inline constexpr std::int64_t max_winograd_sum = (1 << 25) - 1;

/// 24 times the usual transform, but 6 times in the last place.
constexpr std::array<std::int32_t, integer_patch> transform_three_weights(std::int32_t a, std::int32_t b,
                                                                          std::int32_t c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

/// The pixels that one tile reads, row by row.
using IntegerPatch = std::array<const std::int16_t*, integer_points>;

template <class I>
struct IntegerWinograd {
  static constexpr std::size_t vector_bytes = sizeof(typename I::Int);

  /// Point i of channel c goes to to[i * channels + c]. `channels` is a multiple of the word tile's NR.
  [[gnu::noinline]] static void transform_input(const IntegerPatch& patch, std::size_t channels, std::int16_t* to) {
    using Words = VectorBlock<std::int16_t, vector_bytes / 2>;
    const auto six = [](auto load, auto store) __attribute__((always_inline)) {
      Words d[integer_patch];
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(&d[i], load(i), vector_bytes);
      }
      const Words even = d[4] - d[2];
      const Words odd = d[3] - d[1];
      const Words far_even = d[4] - d[2] * 4;
      const Words far_odd = d[3] - d[1] * 4;
      const Words points[]{(d[0] - d[2]) * 4 + even, far_even + far_odd, far_even - far_odd,
                           even + odd * 2,           even - odd * 2,     d[5] - d[3] - odd * 4};
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(store(i), &points[i], vector_bytes);
      }
    };
    for (std::size_t c = 0; c < channels; c += vector_bytes / 2) {
      Words half[integer_patch][integer_patch];
      for (std::size_t x = 0; x < integer_patch; ++x) {
        six([&](std::size_t y) { return patch[y * integer_patch + x] + c; },
            [&](std::size_t y) { return &half[y][x]; });
      }
      for (std::size_t y = 0; y < integer_patch; ++y) {
        six([&](std::size_t x) { return &half[y][x]; },
            [&](std::size_t x) { return to + (y * integer_patch + x) * channels + c; });
      }
    }
  }

  /// For whole blocks of channels. Points are `point_pitch` elements apart, and the tile's lines `line_pitch`.
  [[gnu::noinline]] static void transform_output(const std::int32_t* points, std::size_t point_pitch,
                                                 std::span<const std::int32_t> bias, std::int32_t* to,
                                                 std::size_t line_pitch) {
    using Wrapping = VectorBlock<std::uint32_t, vector_bytes / 4>;
    using Signed = VectorBlock<std::int32_t, vector_bytes / 4>;
    const auto four = [](auto load, Wrapping* sums) __attribute__((always_inline)) {
      Wrapping m[integer_patch];
      INLAY_UNROLL
      for (std::size_t i = 0; i < integer_patch; ++i) {
        std::memcpy(&m[i], load(i), vector_bytes);
      }
      const Wrapping far_sum = m[3] + m[4];
      const Wrapping far_difference = (m[3] - m[4]) * 2;
      sums[0] = m[0] + (m[1] + m[2]) + far_sum;
      sums[1] = (m[1] - m[2]) + far_difference;
      sums[2] = (m[1] + m[2]) + far_sum * 4;
      sums[3] = (m[1] - m[2]) + (far_difference + m[5]) * 4;
    };
    constexpr std::uint32_t inverse_of_nine = 0x38e38e39;
    for (std::size_t c = 0; c < bias.size(); c += vector_bytes / 4) {
      Wrapping start;
      std::memcpy(&start, &bias[c], vector_bytes);
      Wrapping half[integer_patch][integer_tile];
      for (std::size_t x = 0; x < integer_patch; ++x) {
        four([&](std::size_t y) { return points + (y * integer_patch + x) * point_pitch + c; }, half[x]);
      }
      for (std::size_t y = 0; y < integer_tile; ++y) {
        Wrapping line[integer_tile];
        four([&](std::size_t x) { return &half[x][y]; }, line);
        INLAY_UNROLL
        for (std::size_t x = 0; x < integer_tile; ++x) {
          const Signed products = __builtin_convertvector(line[x] * inverse_of_nine, Signed) >> 6;
          const Wrapping sums = start + __builtin_convertvector(products, Wrapping);
          std::memcpy(to + y * line_pitch + x * bias.size() + c, &sums, vector_bytes);
        }
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/choice.hpp
// Chooses the path and the layout of an integer product, from its weights and the target.

namespace inlay::detail {

class IntegerLayoutChoice {
 public:
  /// A dense layer has an empty window.
  IntegerLayoutChoice(const IntegerProblem& problem, const Window& window, const Packing& packing)
      : p_(problem), window_(window), packing_(packing), target_(packing.target()), weights_(problem, packing) {}

  /// Sums of int16 products are defined in 64 bits, unless the layer asks for them as they wrap in 32.
  [[nodiscard, gnu::cold]] bool suits_32_bits() const {
    return p_.input_type != DType::Int16 ||
           (p_.product.input.zero_point == 0 &&
            (p_.product.output.type == DType::Int32 || largest_sum(true) < max_extent));
  }

  [[nodiscard, gnu::cold]] IntegerLayout choose() const {
    const bool bytes = target_.bytes.has_value() && size_of(p_.input_type) == 1;
    IntegerLayout layout = p_.groups > 1 && p_.channels == 1
                               ? depthwise(bytes && weights_.fit_bytes() && tile(DotKind::Bytes).depthwise_rows != 0)
                               : fastest_product(bytes);
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      layout.small_factors = layout.small_factors && p_.has_small_factor(weights_.scale(o));
    }
    return layout;
  }

 private:
  [[nodiscard]] DotTile tile(DotKind dot) const { return target_.dot_tile(dot); }

  [[nodiscard]] IntegerLayout layout_of(IntegerPath path, DotKind dot, const Indirection& taps) const {
    return IntegerLayout::of(p_, target_, path, dot, taps);
  }

  [[nodiscard]] IntegerLayout depthwise(bool narrow) const {
    const Shape& w = packing_.shape(1);
    const std::size_t height = w.rank() > 3 ? w.count(w.rank() - 3, w.rank() - 2) : 1;
    return layout_of(IntegerPath::Depthwise, narrow ? DotKind::Bytes : DotKind::Words,
                     Indirection::of(false, p_.taps / height, height));
  }

  [[nodiscard, gnu::cold]] IntegerLayout fastest_product(bool may_be_narrow) const {
    const bool whole_rows = (window_.dilations.empty() || window_.dilations.back() == 1) && p_.groups == 1 &&
                            p_.kernel_width > 1 && p_.channels < target_.costs.few_integer_channels;
    const bool whole_windows = whole_rows && p_.kernel_width * p_.channels < target_.costs.short_kernel_row;
    const std::size_t segment_taps = whole_windows ? p_.taps : whole_rows ? p_.kernel_width : 1;
    const Indirection taps = Indirection::of(whole_rows, p_.taps / segment_taps, segment_taps * p_.channels);
    IntegerLayout best = layout_of(IntegerPath::Direct, DotKind::Words, taps);
    const auto consider = [&](const IntegerLayout& layout) { best = cost(layout) < cost(best) ? layout : best; };
    if (may_be_narrow) {
      IntegerLayout layout = layout_of(IntegerPath::Direct, DotKind::Bytes, taps);
      const DotTile bytes = tile(DotKind::Bytes);
      layout.ones_width = static_cast<std::uint32_t>(weights_.fit_bytes() ? 0 : integer_panel_width(1, bytes));
      const std::size_t count = bytes.saturates ? count_corrections(taps.segment_depth) : 0;
      if (count < max_extent && !(bytes.adds_in_words && repeats_lowest_weight())) {
        layout.corrections = static_cast<std::uint32_t>(count);
        consider(layout);
      }
    }
    if (target_.paired_words && size_of(p_.input_type) == 1 && taps.segment_depth % paired_steps == 0) {
      consider(layout_of(IntegerPath::Direct, DotKind::PairedWords, taps));
    }
    if (target_.has_winograd && packing_.winograd() && is_three_by_three() && winograd_cost() < cost(best) &&
        winograd_is_exact()) {
      return layout_of(IntegerPath::Winograd, DotKind::Words, Indirection::of(false, integer_points, p_.channels));
    }
    return best;
  }

  /// Of one group and one output pixel on the direct path, in multiply-adds of words.
  [[nodiscard, gnu::cold, gnu::noinline]] double cost(const IntegerLayout& layout) const {
    const Costs& costs = target_.costs;
    const auto depth = static_cast<double>(layout.depth());
    const double columns = padded_columns();
    const double product = layout.narrow()                      ? costs.byte_product
                           : layout.dot == DotKind::PairedWords ? costs.paired_product
                                                                : 1;
    // Weights arrive while those before them are multiplied, unless there are too few pixels.
    const double fetch = costs.integer_weight_fetch * static_cast<double>(layout.element_size()) / 2 / pixels();
    double total = std::max(product, fetch) * depth * (columns + layout.ones_width);
    total += layout.has_row_terms() ? costs.row_term * columns : 0;
    total += layout.dot == DotKind::PairedWords ? costs.paired_row + costs.paired_row_step * depth : 0;
    if (layout.corrections != 0) {
      // They take a vector of rows, however few there are.
      total += (costs.correction * layout.corrections / layout.groups + costs.correction_transpose * columns) *
               std::max(8 / pixels(), 1.0);
    }
    return total;
  }

  /// An extent of the input. Where it is not known yet: image networks halve the side as they double the channels, and
  /// the usual ones have a side of 56 at 64 channels.
  [[nodiscard, gnu::cold, gnu::noinline]] std::int64_t extent(std::size_t axis) const {
    constexpr std::int64_t side_times_channels = std::int64_t{56} * 64;
    const Shape& x = packing_.shape(0);
    return x.ranked() && axis < x.rank() && x[axis] > 0
               ? x[axis]
               : side_times_channels / static_cast<std::int64_t>(p_.channels) + 1;
  }

  /// About how many the output has. A batch that is not known counts as one.
  [[nodiscard, gnu::cold]] double pixels() const {
    const Shape& x = packing_.shape(0);
    double count = x.ranked() && x.rank() > 1 && x[0] > 0 ? static_cast<double>(x[0]) : 1;
    for (std::size_t axis = 1; axis + 1 < (x.ranked() ? x.rank() : packing_.shape(1).rank()); ++axis) {
      count *= static_cast<double>(divide_up(extent(axis), window_.strides.at_or(axis - 1, 1)));
    }
    return count;
  }

  [[nodiscard]] double padded_columns() const {
    return static_cast<double>(round_up(p_.columns, tile(DotKind::Words).nr / 2));
  }

  /// How many groups of four steps hold a pair that may saturate.
  [[nodiscard, gnu::noinline]] std::size_t count_corrections(std::size_t segment_depth) const {
    std::size_t count = 0;
    for (const std::uint8_t *w = weights_.channel(0), *end = weights_.channel(p_.outputs()); w != end;
         w += segment_depth) {
      const auto is_bad = [&](std::size_t k) {
        return k + 1 < segment_depth && may_saturate(weights_.byte(w[k]), weights_.byte(w[k + 1]));
      };
      for (std::size_t k = 0; k < segment_depth; k += 4) {
        count += is_bad(k) || is_bad(k + 2) ? 1 : 0;
      }
    }
    return count;
  }

  /// Whether two steps apart, both weights are -128.
  [[nodiscard, gnu::cold]] bool repeats_lowest_weight() const {
    const std::uint8_t lowest = 0x80 ^ flip_of(p_.weight_type);
    for (const std::uint8_t *w = weights_.channel(0), *end = weights_.channel(p_.outputs()); end - w > 2; ++w) {
      if (w[0] == lowest && w[2] == lowest) {
        return true;
      }
    }
    return false;
  }

  /// In magnitude, over every input.
  [[nodiscard, gnu::cold]] std::int64_t largest_sum(bool with_bias) const {
    const std::int64_t above = highest_stored(p_.input_type) - p_.product.input.zero_point;
    const std::int64_t below = p_.product.input.zero_point - lowest_stored(p_.input_type);
    std::int64_t largest = 0;
    for (std::size_t o = 0; o < p_.outputs(); ++o) {
      const auto [positive, negative] = weights_.totals(o);
      const std::int64_t sum = std::max(positive * above + negative * below, positive * below + negative * above);
      largest =
          std::max(largest, sum + (with_bias ? std::abs(std::clamp(weights_.bias(o), -max_extent, max_extent)) : 0));
    }
    return largest;
  }

  [[nodiscard]] bool is_three_by_three() const {
    const auto ones = [](const Dims& dims) { return dims.at_or(0, 1) == 1 && dims.at_or(1, 1) == 1; };
    return packing_.shape(1).rank() == 4 && p_.taps == 9 && p_.kernel_width == 3 && p_.groups == 1 &&
           ones(window_.strides) && ones(window_.dilations);
  }

  [[nodiscard, gnu::cold]] bool winograd_is_exact() const {
    const auto is_small = [&](std::uint8_t stored) { return std::abs(weights_.value(stored)) <= max_winograd_weight; };
    return size_of(p_.input_type) == 1 && largest_sum(false) <= max_winograd_sum &&
           std::all_of(weights_.channel(0), weights_.channel(p_.outputs()), is_small);
  }

  /// As cost().
  [[nodiscard, gnu::cold]] double winograd_cost() const {
    const Costs& costs = target_.costs;
    const auto tiles =
        static_cast<double>(divide_up<std::int64_t>(extent(1), 4) * divide_up<std::int64_t>(extent(2), 4));
    const double products = integer_points * static_cast<double>(p_.channels) * padded_columns();
    const double transforms =
        costs.integer_input_transform * static_cast<double>(round_up(p_.channels, tile(DotKind::Words).nr)) +
        costs.integer_output_transform * padded_columns();
    return (tiles * (products + transforms) + costs.integer_weight_fetch * products) /
           static_cast<double>(extent(1) * extent(2));
  }

  const IntegerProblem& p_;
  const Window& window_;
  const Packing& packing_;
  const Target& target_;
  IntegerWeights weights_;
};

}  // namespace inlay::detail

// ---- inlay/micro/depthwise/integer_3x3.hpp
// Integer depthwise convolution with a window of 3 x 3, for one block of channels. Each input column is gathered once,
// into registers, and adds to every output pixel that reads it.

#include <span>
#include <utility>

namespace inlay::detail {

/// The input rows of one output line, at their first pixel.
using ThreeRows = std::array<const std::uint8_t*, 3>;

struct SlidingBand {
  std::span<const ThreeRows> lines;
  /// A block of the input's zero point.
  const std::uint8_t* padding;
  /// The bytes from one input pixel to the next.
  std::size_t pitch;
  /// These are along a line, in pixels. The stride is 1 or 2.
  std::size_t inputs;
  std::size_t outputs;
  std::size_t stride;
  std::size_t pad_begin;
  std::uint8_t flip;
};

template <class Taps>
class IntegerDepthwise3x3 {
 public:
  /// Writes a block of sums for each pixel of the band, for the block that begins at `channel`.
  static void run(const SlidingBand& band, std::size_t channel, const std::byte* weights, const std::int32_t* bias,
                  std::int32_t* sums) {
    (band.stride == 1 ? slide<1> : slide<2>)(band, channel, reinterpret_cast<const Element*>(weights), bias, sums);
  }

 private:
  using Element = typename Taps::Element;
  using Sums = typename Taps::Sums;
  using Column = typename Taps::Column;
  /// The weights of one column of the kernel, padded to four rows.
  static constexpr std::size_t column_size = 4 * integer_block;

  template <std::size_t Stride>
  [[gnu::noinline, gnu::flatten]] static void slide(const SlidingBand& original, std::size_t channel,
                                                    const Element* weights, const std::int32_t* bias,
                                                    std::int32_t* output) {
    // A local copy, since the stores might otherwise change it.
    const SlidingBand band = original;
    const auto left = Taps::hold(weights);
    const auto middle = Taps::hold(weights + column_size);
    const auto right = Taps::hold(weights + 2 * column_size);
    const std::size_t row_bytes = band.inputs * band.pitch;
    for (const ThreeRows& line : band.lines) {
      const ThreeRows rows{line[0] + channel, line[1] + channel, line[2] + channel};
      const std::int32_t* const end = output + band.outputs * integer_block;
      // It wraps around in the padding before the row.
      std::size_t offset = 0 - band.pad_begin * band.pitch;
      const auto next_inside = [&] {
        return Taps::gather(rows, std::exchange(offset, offset + band.pitch), band.flip);
      };
      const auto next = [&] {
        if (offset < row_bytes) [[likely]] {
          return next_inside();
        }
        offset += band.pitch;
        return Taps::gather(ThreeRows{band.padding, band.padding, band.padding}, 0, band.flip);
      };
      const auto begin = [&](Sums& sums, const Column& column) {
        sums = Taps::load_sums(bias);
        Taps::add_column(sums, column, left);
      };
      // A pixel's last column may be the first of a later one, which takes over its accumulators.
      const auto finish = [&](Sums& sums, const Column& column) {
        Taps::add_column(sums, column, right);
        Taps::store(std::exchange(output, output + integer_block), sums);
        begin(sums, column);
      };

      Sums oldest;
      begin(oldest, next());
      if constexpr (Stride == 2) {
        do {
          Taps::add_column(oldest, next(), middle);
          finish(oldest, next());
        } while (output != end);
      } else {
        const auto step = [&](Sums& older, Sums& newer, const Column& column) {
          Taps::add_column(newer, column, middle);
          finish(older, column);
        };
        Sums newest;
        const Column second = next();
        Taps::add_column(oldest, second, middle);
        begin(newest, second);
        // Two steps at a time need no exchange of accumulators. They take every pair of columns inside the row.
        const std::size_t inside = std::min(band.outputs, band.inputs + band.pad_begin - 2);
        for (std::size_t pairs = inside / 2; pairs > 0; --pairs) {
          step(oldest, newest, next_inside());
          step(newest, oldest, next_inside());
        }
        while (output != end) {
          step(oldest, newest, next());
          oldest = std::exchange(newest, Sums(oldest));
        }
      }
    }
  }
};

/// Whether IntegerDepthwise3x3 takes such a line: its third column must not come before the row.
constexpr bool can_slide(std::int64_t inputs, std::int64_t stride, std::int64_t pad_begin) {
  return stride <= 2 && pad_begin >= 0 && pad_begin <= 2 && inputs + pad_begin >= 2;
}

}  // namespace inlay::detail

// ---- inlay/micro/depthwise/integer_depthwise.hpp
// The inner loops of integer depthwise convolution, on the entries that ScalarTaps describes.

#include <cstring>
#include <span>

namespace inlay::detail {

/// No tile is taller.
inline constexpr std::size_t max_tap_pixels = 16;

/// The input rows that go into one row of entries.
struct SpreadRows {
  /// The first DotTile::depthwise_rows are read.
  std::array<const std::uint8_t*, 4> rows;
  /// The bytes from one pixel to the next.
  std::size_t pitch;
  /// Whether the pixels are int16. Otherwise they are bytes, and are flipped.
  bool words;
  std::uint8_t flip;
};

/// Step s of pixel p multiplies the entry at element places[p] + offsets[s] by entry s of the weights.
struct DepthwiseSteps {
  const std::byte* entries;
  std::span<const std::uint32_t> offsets;
  const std::byte* weights;
  const std::int32_t* bias;
};

template <class Taps>
struct IntegerDepthwise {
  using Element = typename Taps::Element;
  using Rows = std::array<const std::uint8_t*, Taps::group>;
  static constexpr std::size_t entry_size = integer_block * Taps::group;
  static_assert(Taps::pixels <= max_tap_pixels);

  /// Makes `count` entries.
  [[gnu::noinline]] static void spread(const SpreadRows& from, std::size_t count, std::byte* entries) {
    Rows rows;
    std::copy_n(from.rows.begin(), Taps::group, rows.begin());
    const std::size_t pitch = from.pitch;
    const std::uint8_t flip = from.flip;
    auto* entry = reinterpret_cast<Element*>(entries);
    const Element* end = entry + count * entry_size;
    if (sizeof(Element) == 1 || !from.words) {
      for (std::size_t offset = 0; entry != end; entry += entry_size, offset += pitch) {
        Taps::spread(rows, offset, flip, entry);
      }
      return;
    }
    for (std::size_t offset = 0; entry != end; entry += entry_size, offset += pitch) {
      std::array<std::array<Element, integer_block>, Taps::group> pixels;
      INLAY_UNROLL
      for (std::size_t t = 0; t < Taps::group; ++t) {
        std::memcpy(&pixels[t], rows[t] + offset, sizeof pixels[t]);
      }
      for (std::size_t c = 0; c < integer_block; ++c) {
        INLAY_UNROLL
        for (std::size_t t = 0; t < Taps::group; ++t) {
          entry[c * Taps::group + t] = pixels[t][c];
        }
      }
    }
  }

  /// Takes whole tiles of pixels.
  [[gnu::noinline]] static void multiply(const DepthwiseSteps& steps, const std::uint32_t* places, std::size_t pixels,
                                         std::int32_t* output) {
    const auto* entries = reinterpret_cast<const Element*>(steps.entries);
    const auto* weights = reinterpret_cast<const Element*>(steps.weights);
    const std::span<const std::uint32_t> offsets = steps.offsets;
    constexpr std::size_t tile = Taps::pixels;
    for (const std::uint32_t* end = places + pixels; places < end; places += tile, output += tile * integer_block) {
      std::array<typename Taps::Sums, tile> sums;
      std::array<const Element*, tile> origins;
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        sums[p] = Taps::load_sums(steps.bias);
        origins[p] = entries + places[p];
      }
      std::size_t step = 0;
      do {
        Taps::accumulate(sums, origins, offsets[step], weights + step * entry_size);
      } while (++step < offsets.size());
      INLAY_UNROLL
      for (std::size_t p = 0; p < tile; ++p) {
        Taps::store(output + p * integer_block, sums[p]);
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/rows/integer_inputs.hpp
// Copies of stored bytes, in the form that a dot product multiplies.

#include <cstring>

namespace inlay::detail {

/// XORs each byte. The two ranges do not overlap.
template <class I>
void flip_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, std::uint8_t* to) {
  constexpr std::size_t size = std::max<std::size_t>(sizeof(typename I::Int), 16);
  constexpr std::size_t step = 4 * size;
  if (count < step) {
    std::transform(from, from + count, to, [=](std::uint8_t byte) { return byte ^ flip; });
    return;
  }
  // A last step that would not fit overlaps the one before it.
  const auto flip_step = [=](std::size_t first) __attribute__((always_inline)) {
    VectorBlock<std::uint8_t, size> bytes[step / size];
    INLAY_UNROLL
    for (std::size_t i = 0; i < step / size; ++i) {
      std::memcpy(&bytes[i], from + first + i * size, size);
      bytes[i] ^= flip;
    }
    INLAY_UNROLL
    for (std::size_t i = 0; i < step / size; ++i) {
      std::memcpy(to + first + i * size, &bytes[i], size);
    }
  };
  for (std::size_t first = 0; first + step < count; first += step) {
    flip_step(first);
  }
  flip_step(count - step);
}

/// To int16, less the zero point.
template <class I>
void widen_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t flip, std::int16_t zero_point,
                 std::int16_t* to) {
  std::size_t i = 0;
  for (; i + integer_block <= count; i += integer_block) {
    I::widen(from + i, flip, zero_point, to + i);
  }
  for (; i < count; ++i) {
    to[i] = static_cast<std::int16_t>(static_cast<std::int8_t>(from[i] ^ flip) - zero_point);
  }
}

}  // namespace inlay::detail

// ---- inlay/micro/integer_table.hpp
// The micro-kernels of integer products, as a table. They are all that differs between some levels, and their operands
// are untyped, so that one driver serves words and bytes.

namespace inlay::detail {

/// For one width of operand. What its DotTile does not offer is null.
struct DotKernels {
  void (*gemm)(const IntegerRows&, const IntegerPanel&, std::int32_t* sums) = nullptr;

  /// The height of the depthwise tile.
  std::size_t depthwise_pixels = 0;
  void (*spread)(const SpreadRows&, std::size_t count, std::byte* entries) = nullptr;
  void (*depthwise)(const DepthwiseSteps&, const std::uint32_t* places, std::size_t pixels,
                    std::int32_t* sums) = nullptr;
  void (*depthwise_3x3)(const SlidingBand&, std::size_t channel, const std::byte* weights, const std::int32_t* bias,
                        std::int32_t* sums) = nullptr;

  void (*transpose_for_corrections)(const IntegerRows&, std::int32_t* transposed) = nullptr;
  void (*add_corrections)(const IntegerRows&, const std::int32_t* transposed, std::span<const Correction>,
                          std::int32_t* sums) = nullptr;

  template <class Dot>
  static constexpr DotKernels of() {
    DotKernels kernels{.gemm = IntegerGemm<Dot>::multiply};
    if constexpr (Dot::tile.depthwise_rows != 0) {
      kernels.depthwise_pixels = Dot::Taps::pixels;
      kernels.spread = IntegerDepthwise<typename Dot::Taps>::spread;
      kernels.depthwise = IntegerDepthwise<typename Dot::Taps>::multiply;
    }
    if constexpr (Dot::tile.slides) {
      kernels.depthwise_3x3 = IntegerDepthwise3x3<typename Dot::Taps>::run;
    }
    if constexpr (Dot::tile.saturates) {
      kernels.transpose_for_corrections = Corrections<Dot>::transpose;
      kernels.add_corrections = Corrections<Dot>::add;
    }
    return kernels;
  }
};

struct IntegerProducts {
  decltype(&detail::flip_bytes<ScalarIntegers>) flip_bytes;
  decltype(&detail::widen_bytes<ScalarIntegers>) widen_bytes;
  decltype(&detail::requantize<ScalarIntegers>) requantize;
  DotKernels words;
  DotKernels bytes{};
  DotKernels paired_words{};
  void (*sum_pairs)(const IntegerRows&, std::int32_t* terms) = nullptr;
  decltype(&detail::add_row_terms<ScalarIntegers>) add_row_terms = nullptr;
  void (*winograd_input)(const IntegerPatch&, std::size_t channels, std::int16_t* points) = nullptr;
  void (*winograd_output)(const std::int32_t* points, std::size_t point_pitch, std::span<const std::int32_t> bias,
                          std::int32_t* sums, std::size_t line_pitch) = nullptr;

  template <InstructionSet Isa>
  static constexpr IntegerProducts of() {
    using I = typename Isa::Integers;
    IntegerProducts products{detail::flip_bytes<I>, detail::widen_bytes<I>, detail::requantize<I>,
                             DotKernels::of<typename Isa::WordDot>()};
    if constexpr (Isa::target.bytes.has_value()) {
      products.bytes = DotKernels::of<typename Isa::ByteDot>();
      products.add_row_terms = detail::add_row_terms<I>;
    }
    if constexpr (Isa::target.paired_words.has_value()) {
      products.paired_words = DotKernels::of<typename Isa::PairedDot>();
      products.sum_pairs = detail::sum_pairs<typename Isa::PairedDot>;
    }
    if constexpr (Isa::target.has_winograd) {
      products.winograd_input = IntegerWinograd<I>::transform_input;
      products.winograd_output = IntegerWinograd<I>::transform_output;
    }
    return products;
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/params.hpp
// What the tuned paths of IntegerConv and IntegerDense share: their parameters, the copy of the input in the form that
// a dot product takes, and the way out for sums.

namespace inlay::detail {

/// Elements that follow each copy of the input, so that the inner loops never handle a tail.
inline constexpr std::size_t integer_slack = 2 * integer_block;

/// Where the parts of a worker's scratch begin, in bytes. Sums come first.
struct IntegerScratch {
  /// See IntegerLayout::has_row_terms().
  std::size_t row_terms = 0;
  std::size_t row_pointers = 0;
  /// The rows as corrections read them.
  std::size_t transposed = 0;
  /// The sums of Winograd's tiles, as lines of pixels.
  std::size_t lines = 0;
  /// The task's own input: rows, depthwise entries or Winograd's points.
  std::size_t input = 0;
};

struct IntegerParams {
  IntegerProblem problem;
  Geometry geometry;
  std::size_t input_count;
  /// False for the plain kernel, which needs none of what follows.
  bool packed = false;
  IntegerLayout layout{};
  /// The layout's.
  std::size_t group_bytes = 0;
  std::size_t panel_bytes = 0;
  Requantization requantization{};
  /// What turns stored bytes into those that the dot product takes.
  std::uint8_t input_flip = 0;
  /// As IntegerRows::streams.
  bool streams = false;
  /// What one task takes: output pixels, lines if depthwise, or Winograd's tiles.
  std::size_t task_size = 0;
  IntegerScratch scratch{};

  [[gnu::cold, gnu::noinline]] void adopt(const IntegerLayout& packed_as, const Target& target) {
    layout = packed_as;
    group_bytes = layout.group_bytes();
    panel_bytes = layout.panel_bytes(layout.nr);
    input_flip = flip_of(problem.input_type) ^ (target.dot_tile(layout.dot).unsigned_input ? 0x80 : 0);

    const IntegerOutput& output = problem.product.output;
    const auto zero_point = static_cast<std::int32_t>(output.quantization.zero_point);
    Scaling scaling = layout.small_factors ? Scaling::OnceUp : Scaling::Once;
    if (output.type == DType::Int32 || output.rounding == Rounding::NearestEven) {
      scaling = output.type == DType::Int32 ? Scaling::None : Scaling::Float;
    } else if (output.rounding == Rounding::FixedDouble && problem.input_type != DType::Int16) {
      scaling = layout.small_factors && output.lowest() >= zero_point ? Scaling::TwiceUp : Scaling::FixedDouble;
    }
    requantization = {scaling, static_cast<std::uint8_t>(size_of(output.type)), narrowing_of(output), 0, 0, 0};
    if (output.type == DType::Int16) {
      requantization.zero_point = zero_point;
      requantization.low = output.lowest() - zero_point;
      requantization.high = output.highest() - zero_point;
    }
  }

  [[nodiscard]] std::size_t sum_row_bytes() const { return layout.nr * sizeof(std::int32_t); }

  [[nodiscard]] std::int16_t signed_zero_point() const {
    return static_cast<std::int16_t>(problem.product.input.zero_point - flip_of(problem.input_type));
  }
};

/// One run of a tuned path.
struct IntegerRun {
  const IntegerParams& p;
  const IntegerProducts& micro;
  const Operands& io;

  [[nodiscard]] const DotKernels& dot() const {
    return p.layout.dot == DotKind::Words ? micro.words : p.layout.narrow() ? micro.bytes : micro.paired_words;
  }

  [[nodiscard]] IntegerPanel panel(std::size_t group, std::size_t index) const {
    const std::byte* start = io.packed<std::byte>() + group * p.group_bytes + index * p.panel_bytes;
    const std::size_t width = p.layout.width(index);
    return {start + IntegerLayout::weights_offset(width), width, reinterpret_cast<const std::int32_t*>(start)};
  }

  /// Bytes keep their zero point, and words lose it.
  [[gnu::noinline]] void copy_input(std::size_t first, std::size_t count, std::byte* to) const {
    if (p.layout.narrow()) {
      micro.flip_bytes(io.input<std::uint8_t>(0) + first, count, p.input_flip, reinterpret_cast<std::uint8_t*>(to));
    } else if (p.problem.input_type == DType::Int16) {
      copy_bytes(to, io.input<std::int16_t>(0) + first, count * sizeof(std::int16_t));
    } else {
      micro.widen_bytes(io.input<std::uint8_t>(0) + first, count, p.input_flip, p.signed_zero_point(),
                        reinterpret_cast<std::int16_t*>(to));
    }
  }

  /// To the shared scratch.
  [[gnu::noinline]] void copy_whole_input() const {
    constexpr std::size_t piece = 1 << 15;
    io.parallel(divide_up(p.input_count, piece), p.input_count, [&](std::size_t index, std::size_t /*worker*/) {
      const std::size_t first = index * piece;
      copy_input(first, std::min(piece, p.input_count - first), io.shared_scratch + first * p.layout.element_size());
    });
  }

  /// How many parts to cut the columns in, so that every thread has work. Each part prepares its rows again. Integer
  /// results are exact, so they do not depend on this.
  [[nodiscard]] std::size_t column_parts(std::size_t row_blocks) const {
    const std::size_t workers = io.workers();
    if (row_blocks % workers == 0 || row_blocks >= 4 * workers) {
      return 1;
    }
    // Threads had better not share a cache line.
    return std::clamp<std::size_t>(std::size_t{p.layout.group_panels} * p.layout.nr / cache_line, 1, workers);
  }

  /// The panels of each group that one of those parts takes. They go from the last to the first, for store().
  struct Panels {
    std::size_t first;
    std::size_t end;
  };

  [[nodiscard]] Panels panels_of(std::size_t part, std::size_t parts) const {
    return {part * p.layout.group_panels / parts, (part + 1) * p.layout.group_panels / parts};
  }

  /// Some pixels, in the columns of one panel.
  struct Results {
    std::size_t pixel;
    std::size_t pixels;
    std::size_t group;
    std::size_t panel;
    /// Whether the task has the first panel of these pixels too.
    bool has_first;
  };

  /// Fetches the cache lines that store() is about to begin, which another core may hold.
  void claim(const Results& results) const {
    if (io.executor != nullptr && (results.panel + 1) * p.layout.nr % cache_line == 0) {
      const std::uint8_t* line = output(results);
      for (std::size_t i = 0, stride = output_stride(); i < results.pixels; ++i) {
        __builtin_prefetch(line + i * stride, 1);
      }
    }
  }

  /// Requantizes a panel's sums into the output. `bias` is that of panel(), which the factors follow.
  [[gnu::noinline]] void store(const std::int32_t* bias, std::int32_t* sums, const Results& results) const {
    const std::size_t columns = std::min<std::size_t>(p.layout.nr, group_columns() - results.panel * p.layout.nr);
    const std::size_t padded = round_up(columns, integer_block);
    const auto* factors = reinterpret_cast<const ChannelBlock*>(bias + padded);
    SumRows rows{sums, results.pixels, columns, output(results), output_stride()};
    // A partial block is much quicker to write whole. The excess lands on the first columns of the pixels that follow,
    // which are written later.
    if (columns != padded && results.has_first && rows.stride == group_columns()) {
      const std::size_t count = rows.rows - std::min(rows.rows, divide_up(padded - columns, rows.stride));
      micro.requantize({sums, count, padded, rows.output, rows.stride}, factors, p.requantization);
      rows = {sums + count * padded, rows.rows - count, columns, rows.output + count * rows.stride, rows.stride};
    }
    micro.requantize(rows, factors, p.requantization);
  }

 private:
  static constexpr std::size_t cache_line = 64;

  [[nodiscard]] std::size_t group_columns() const {
    return p.layout.groups == 1 ? p.problem.outputs() : p.problem.columns;
  }
  [[nodiscard]] std::size_t output_stride() const {
    return io.chosen.pitch_or(p.problem.outputs()) * p.requantization.element_size;
  }
  [[nodiscard]] std::uint8_t* output(const Results& results) const {
    const std::size_t column = results.group * group_columns() + results.panel * p.layout.nr;
    return io.output<std::uint8_t>() + results.pixel * output_stride() + column * p.requantization.element_size;
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/depthwise_input.hpp
// The input of a depthwise layer as its loops read it: in whole blocks, with channel c in the place of output channel
// c.

namespace inlay::detail {

/// Rows that cannot be read in place are copied to the shared scratch. That is all of them where a channel has several
/// outputs, and else the last few, if a block would pass the tensor's end. The geometry counts output channels.
class DepthwiseInput {
 public:
  /// Returns the bytes of one row of padding.
  [[gnu::cold]] static std::size_t request_scratch(Setup& setup, const IntegerParams& p, std::size_t per_worker) {
    const std::size_t size = size_of(p.problem.input_type);
    const std::size_t copied = p.input_count * p.problem.columns - in_place(p);
    setup.request_scratch(copied != 0 ? (copied + integer_block) * size : 0, per_worker);
    return (row_size(p) + integer_block) * size;
  }

  [[gnu::noinline]] DepthwiseInput(const IntegerParams& p, const Operands& io, const std::uint8_t* padding)
      : input_(io.input<std::uint8_t>(0)),
        copy_(io.scratch<std::uint8_t>()),
        padding_(padding),
        size_(size_of(p.problem.input_type)),
        in_place_(in_place(p)) {
    const std::size_t times = p.problem.columns;
    if (times == 1) {
      copy_bytes(io.scratch<void>(), input_ + in_place_ * size_, (p.input_count - in_place_) * size_);
    }
    for (std::size_t i = 0; times > 1 && i < p.input_count; ++i) {
      if (size_ == 2) {
        std::fill_n(io.scratch<std::int16_t>() + i * times, times, io.input<std::int16_t>(0)[i]);
      } else {
        std::fill_n(io.scratch<std::uint8_t>() + i * times, times, input_[i]);
      }
    }
  }

  [[nodiscard]] const std::uint8_t* padding() const { return padding_; }

  /// padding() for a row outside the input.
  [[nodiscard]] const std::uint8_t* row(const Geometry& g, std::int64_t image, std::int64_t z, std::int64_t y) const {
    if (z < 0 || z >= g.depth.input || y < 0 || y >= g.height.input) {
      return padding_;
    }
    const std::size_t offset = g.row_offset(image, z, y);
    return offset < in_place_ ? input_ + offset * size_ : copy_ + (offset - in_place_) * size_;
  }

 private:
  static std::size_t row_size(const IntegerParams& p) {
    return static_cast<std::size_t>(p.geometry.width.input) * p.geometry.channels;
  }

  /// In elements.
  [[gnu::noinline]] static std::size_t in_place(const IntegerParams& p) {
    if (p.problem.columns > 1 || p.input_count == 0) {
      return 0;
    }
    const std::size_t excess = round_up(p.geometry.channels, integer_block) - p.geometry.channels;
    return p.input_count - std::min(p.input_count, round_up(excess, row_size(p)));
  }

  const std::uint8_t* input_;
  const std::uint8_t* copy_;
  const std::uint8_t* padding_;
  std::size_t size_;
  std::size_t in_place_;
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/depthwise.hpp
// The path of IntegerConv for groups of one input channel. A task takes a band of lines. For each block of channels it
// spreads the band's input, padding included, into entries, so that every pixel's steps are at the same offsets.

#include <numeric>

namespace inlay::detail {

class IntegerDepthwisePath {
 public:
  /// The table holds each step's offset, each pixel's place, and a row of padding.
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const IntegerLayout& layout = p.layout;
    const Geometry& g = p.geometry;
    const IntegerDepthwisePath bands(layout, g);
    const std::size_t entry_size = integer_block * layout.kr;
    const std::size_t entry_bytes = entry_size * layout.element_size();
    const auto entries = [&](std::int64_t lines) {
      return extent_product(extent_product(g.depth.kernel, bands.rows(lines)), bands.columns_);
    };
    // A band should fit L1, but be tall enough to repay the rows that it shares with the next.
    const auto fitting = static_cast<std::int64_t>(setup.target().depthwise_band_bytes() / entry_bytes) /
                         g.depth.kernel / bands.columns_;
    const std::int64_t most = std::max(fitting - bands.rows(1), 2 * bands.rows(1) - 2) / bands.line_rows_ + 1;
    const std::int64_t lines = divide_up(g.height.output, divide_up(g.height.output, most));
    if (entries(lines) > max_extent / static_cast<std::int64_t>(entry_bytes)) {
      return over_limit("a stride of {} and a dilation of {} exceed the memory limit", g.width.stride,
                        g.width.dilation);
    }
    p.task_size = static_cast<std::size_t>(lines);
    p.scratch.input = (std::min(chunk, p.task_size * g.line_pixels()) + max_tap_pixels) * p.sum_row_bytes();
    const std::size_t padding_bytes = DepthwiseInput::request_scratch(
        setup, p, p.scratch.input + static_cast<std::size_t>(entries(lines)) * entry_bytes);

    const std::size_t numbers = layout.depth() / layout.kr + p.task_size * g.line_pixels() + max_tap_pixels;
    const std::size_t padding = divide_up(padding_bytes, std::size_t{4});
    INLAY_TRY_ASSIGN(std::uint32_t* table, setup.allocate_table<std::uint32_t>(numbers + padding));
    std::fill_n(table, numbers, 0);
    std::memset(table + numbers, static_cast<int>(p.problem.product.input.zero_point), 4 * padding);
    const auto add = [&](std::int64_t row, std::int64_t column) {
      *table++ = static_cast<std::uint32_t>(static_cast<std::size_t>(row * bands.columns_ + column) * entry_size);
    };
    for (std::int64_t segment = 0; segment < layout.taps.segments; ++segment) {
      for (std::int64_t step = 0; step < bands.steps_; ++step) {
        add(segment / g.width.kernel * bands.rows(lines) + step * bands.step_rows_,
            segment % g.width.kernel * g.width.dilation);
      }
    }
    for (std::int64_t pixel = 0; pixel < lines * g.width.output; ++pixel) {
      add(pixel / g.width.output * bands.line_rows_, pixel % g.width.output * g.width.stride);
    }
    setup.name_kernel("depthwise");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const Operands& io = run.io;
    const Geometry& g = p.geometry;
    const DotKernels& dot = run.dot();
    const IntegerDepthwisePath bands(p.layout, g);
    const std::span offsets(io.table<std::uint32_t>(), p.layout.depth() / p.layout.kr);
    const std::uint32_t* places = offsets.data() + offsets.size();
    const DepthwiseInput source(
        p, io, reinterpret_cast<const std::uint8_t*>(places + p.task_size * g.line_pixels() + max_tap_pixels));
    const std::size_t most_pixels = chunk / dot.depthwise_pixels * dot.depthwise_pixels;
    const auto height = static_cast<std::size_t>(g.height.output);
    // Threads that split lines here, as they do in the layers around this one, keep their data to themselves.
    const std::size_t band = std::min(p.task_size, std::max<std::size_t>(divide_up(height, io.workers()), 7));
    const std::size_t plane_bands = divide_up(height, band);
    const std::size_t parts = divide_up<std::size_t>(p.layout.group_panels, task_blocks);
    const std::uint64_t cost = std::uint64_t{g.pixels()} * g.channels * (g.taps() + 4) / 2;
    io.parallel(g.lines() / height * plane_bands * parts, cost, [&](std::size_t task, std::size_t worker) {
      const std::size_t y = task / parts % plane_bands * band;
      const std::size_t line = task / parts / plane_bands * height + y;
      const std::size_t lines = std::min(band, height - y);
      auto* sums = io.worker_scratch<std::int32_t>(worker);
      std::byte* entries = io.worker_scratch<std::byte>(worker) + p.scratch.input;
      const std::size_t first = task % parts * task_blocks;
      const std::size_t end = std::min<std::size_t>(p.layout.group_panels, first + task_blocks);
      for (std::size_t block = end; block-- > first;) {
        bands.spread(run, source, line, lines, block * integer_block, block + 1 == end, entries);
        const IntegerPanel panel = run.panel(0, block);
        const DepthwiseSteps steps{entries, offsets, panel.weights, panel.bias};
        for (std::size_t pixel = 0, pixels = lines * g.line_pixels(); pixel < pixels; pixel += most_pixels) {
          const IntegerRun::Results results{line * g.line_pixels() + pixel, std::min(most_pixels, pixels - pixel), 0,
                                            block, first == 0};
          run.claim(results);
          dot.depthwise(steps, places + pixel, results.pixels, sums);
          run.store(panel.bias, sums, results);
        }
      }
    });
  }

 private:
  /// The pixels that are requantized at once.
  static constexpr std::size_t chunk = 72;
  /// A cache line, so that threads seldom share one.
  static constexpr std::size_t task_blocks = 4;

  IntegerDepthwisePath(const IntegerLayout& layout, const Geometry& g)
      : steps_(layout.padded_depth / layout.kr),
        unit_(steps_ == 1 ? g.height.stride : std::gcd(g.height.stride, layout.kr * g.height.dilation)),
        line_rows_(g.height.stride / unit_),
        step_rows_(layout.kr * g.height.dilation / unit_),
        columns_((g.width.output - 1) * g.width.stride + g.width.span()) {}

  [[nodiscard]] std::int64_t rows(std::int64_t lines) const {
    return (lines - 1) * line_rows_ + (steps_ - 1) * step_rows_ + 1;
  }

  /// The entries beside the input are the same for every block of channels, and are made only `with_sides`.
  void spread(const IntegerRun& run, const DepthwiseInput& source, std::size_t line, std::size_t lines,
              std::size_t channel, bool with_sides, std::byte* entries) const {
    const IntegerParams& p = run.p;
    const Geometry& g = p.geometry;
    const auto make_entries = run.dot().spread;
    const std::size_t size = size_of(p.problem.input_type);
    const std::size_t entry_bytes = integer_block * p.layout.kr * p.layout.element_size();
    const auto columns = static_cast<std::size_t>(columns_);
    const auto before = static_cast<std::size_t>(std::min(g.width.pad_begin, columns_));
    const std::size_t inside = std::min(columns - before, static_cast<std::size_t>(g.width.input));
    const std::size_t after = columns - before - inside;
    const std::int64_t entry_rows = rows(static_cast<std::int64_t>(lines));
    const Geometry::Origin origin = g.origin(line);

    SpreadRows padding{.rows = {}, .pitch = 0, .words = size > 1, .flip = p.input_flip};
    padding.rows.fill(source.padding());
    SpreadRows from = padding;
    from.pitch = g.channels * size;
    for (std::int64_t kz = 0, z = origin.z; kz < g.depth.kernel; ++kz, z += g.depth.dilation) {
      std::byte* to =
          entries + static_cast<std::size_t>(kz * rows(static_cast<std::int64_t>(p.task_size))) * columns * entry_bytes;
      for (std::int64_t row = 0; row < entry_rows; ++row, to += columns * entry_bytes) {
        std::int64_t y = origin.y + row * unit_;
        for (std::size_t t = 0, kr = p.layout.kr; t < kr; ++t, y += g.height.dilation) {
          from.rows[t] = source.row(g, origin.image, z, y) + channel * size;
        }
        make_entries(from, inside, to + before * entry_bytes);
        if (with_sides) {
          make_entries(padding, before, to);
          make_entries(padding, after, to + (before + inside) * entry_bytes);
        }
      }
    }
  }

  /// Down one column of the kernel.
  std::int64_t steps_;
  /// The input rows from one row of entries to the next, and the rows of entries between lines, and between steps.
  std::int64_t unit_;
  std::int64_t line_rows_;
  std::int64_t step_rows_;
  std::int64_t columns_;
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/windows.hpp
// Copies each pixel's whole window into one row, for layers whose kernel rows are too short to multiply one by one.

#include <cstring>

namespace inlay::detail {

/// Copies take this many bytes at a time. So much may be read past the input and the padding, and written past a
/// window.
inline constexpr std::size_t window_chunk = 16;

/// The geometry's channels count bytes, and its kernel rows are contiguous. `padding` is as long as one of those.
class WindowGather {
 public:
  explicit WindowGather(const Geometry& g) : g_(g), row_bytes_(g.kernel_width() * g.channels) {}

  /// From one pixel's window to the next.
  [[nodiscard]] std::size_t pitch() const {
    return round_up(g_.kernel_rows() * row_bytes_, window_chunk) + window_chunk;
  }

  [[gnu::noinline]] void copy(const std::byte* input, const std::byte* padding, std::size_t first, std::size_t count,
                              std::byte* windows) const {
    for (std::size_t done = 0, run = 0; done < count; done += run) {
      const std::size_t column = (first + done) % g_.line_pixels();
      run = std::min(count - done, g_.line_pixels() - column);
      std::byte* to = windows + done * pitch();
      g_.for_each_input_row(input, (first + done) / g_.line_pixels(), [&](const std::byte* row) {
        copy_kernel_row(row, padding, static_cast<std::int64_t>(column), run, std::exchange(to, to + row_bytes_));
      });
    }
  }

 private:
  /// For `count` pixels of a line, from `column` on. `row` is null in the padding.
  [[gnu::noinline]] void copy_kernel_row(const std::byte* row, const std::byte* padding, std::int64_t column,
                                         std::size_t count, std::byte* to) const {
    const WindowAxis& w = g_.width;
    const auto start_of = [&](std::size_t i) {
      return (column + static_cast<std::int64_t>(i)) * w.stride - w.pad_begin;
    };
    const auto bytes = [&](std::int64_t pixels) { return static_cast<std::size_t>(pixels) * g_.channels; };
    if (row == nullptr) {
      return copy_rows(padding, 0, count, to);
    }
    // The pixels [left, right) are wholly inside the row.
    std::size_t left = 0;
    std::size_t right = count;
    while (left < right && (start_of(left) < 0 || start_of(right - 1) + w.kernel > w.input)) {
      const std::size_t i = start_of(left) < 0 ? left++ : --right;
      const std::int64_t begin = std::max<std::int64_t>(start_of(i), 0);
      const std::int64_t end = std::min(start_of(i) + w.kernel, w.input);
      copy_rows(padding, 0, 1, to + i * pitch());
      if (begin < end) {
        std::memcpy(to + i * pitch() + bytes(begin - start_of(i)), row + bytes(begin), bytes(end - begin));
      }
    }
    if (left < right) {
      copy_rows(row + bytes(start_of(left)), bytes(w.stride), right - left, to + left * pitch());
    }
  }

  [[gnu::noinline]] void copy_rows(const std::byte* from, std::size_t step, std::size_t count, std::byte* to) const {
    const std::size_t to_step = pitch();
    for (std::size_t offset = 0, size = row_bytes_; offset < size; offset += window_chunk) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(to + i * to_step + offset, from + i * step + offset, window_chunk);
      }
    }
  }

  const Geometry& g_;
  std::size_t row_bytes_;
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/direct.hpp
// The path of IntegerConv and IntegerDense that multiplies rows of input by panels of weights.

namespace inlay::detail {

class IntegerDirectPath {
 public:
  /// The table is a segment of padding.
  [[gnu::cold, gnu::noinline]] static Status configure(Setup& setup, IntegerParams& p) {
    const Geometry& g = p.geometry;
    const IntegerLayout& layout = p.layout;
    const DotTile tile = setup.target().dot_tile(layout.dot);
    const bool corrects = layout.corrections != 0;
    const std::size_t size = layout.element_size();
    const std::size_t row_bytes =
        std::max<std::size_t>(g.fresh_pixels() * g.channels, 1) * size + (corrects ? layout.depth() : 0);
    // Weights that stay in L2 can be reread for every few rows. Larger ones should be streamed as seldom as possible,
    // past as many rows as L2 holds.
    const std::size_t cached_bytes = setup.target().integer_block_bytes();
    const bool weights_stay = layout.starts_offset() <= cached_bytes;
    const std::size_t most =
        weights_stay ? (tile.mr > 3 ? 96 : 32) : std::clamp<std::size_t>(cached_bytes / row_bytes, 64, 256);
    const std::size_t unit = !corrects ? tile.mr : g.pixels() > 2 * most ? correction_rows : correction_rows / 4;
    p.task_size = std::min(g.pixels(), round_up(divide_up(g.pixels(), divide_up(g.pixels(), most)), unit));

    p.streams = g.pixels() == 1 && layout.taps.segments == 1 && layout.starts_offset() > setup.target().caches.l1_bytes;

    const bool own_rows = has_own_rows(p);
    const std::size_t copied = ((own_rows ? p.task_size * g.channels : p.input_count) + integer_slack) * size;
    IntegerScratch& scratch = p.scratch;
    scratch.row_terms = round_up(p.task_size, unit) * p.sum_row_bytes();
    scratch.row_pointers = (layout.has_row_terms() ? 2 : 1) * scratch.row_terms;
    scratch.transposed =
        scratch.row_pointers + round_up(layout.taps.scratch_bytes(p.task_size, size) + integer_slack, buffer_alignment);
    scratch.input = scratch.transposed +
                    (corrects ? divide_up(p.task_size, correction_rows) * transposed_chunk(layout.depth()) * 4 : 0);
    const std::size_t windows = gathers(p) ? p.task_size * WindowGather(in_bytes(p)).pitch() + integer_slack : 0;
    setup.request_scratch(own_rows || never_copies(p) ? 0 : copied, scratch.input + (own_rows ? copied : windows));
    const std::size_t padding = (layout.taps.padding_size(g) + integer_slack) * size;
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(padding));
    std::memset(table, layout.narrow() ? p.signed_zero_point() + (tile.unsigned_input ? 128 : 0) : 0, padding);
    setup.name_kernel(corrects ? "corrected"
                               : std::array{"widened", "dot", "paired"}[static_cast<std::size_t>(layout.dot)]);
    return {};
  }

  [[gnu::noinline]] static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    if (!has_own_rows(p) && !never_copies(p)) {
      run.copy_whole_input();
    }
    const std::size_t pixels = p.geometry.pixels();
    const std::size_t row_blocks = divide_up(pixels, p.task_size);
    const std::size_t parts = run.column_parts(row_blocks);
    const std::uint64_t cost = std::uint64_t{pixels} * p.problem.outputs() * (p.layout.depth() + 16) / 6;
    run.io.parallel(row_blocks * parts, cost, [&](std::size_t index, std::size_t worker) {
      const std::size_t row = index / parts * p.task_size;
      const Task task{.row = row,
                      .rows = std::min(p.task_size, pixels - row),
                      .panels = run.panels_of(index % parts, parts),
                      .scratch = run.io.worker_scratch<std::byte>(worker)};
      const std::byte* const* inputs = point_at_rows(run, task);
      for (std::size_t group = 0; group < p.problem.groups; ++group) {
        multiply(run, task, inputs, group);
      }
    });
  }

 private:
  /// Some rows by some panels of each group.
  struct Task {
    std::size_t row;
    std::size_t rows;
    IntegerRun::Panels panels;
    std::byte* scratch;
  };

  /// Whether each task copies just the rows that it reads.
  static bool has_own_rows(const IntegerParams& p) { return p.geometry.is_pointwise() && p.problem.groups == 1; }

  /// Whether each task copies its pixels' windows.
  static bool gathers(const IntegerParams& p) { return p.layout.taps.segments < p.geometry.kernel_rows(); }

  static Geometry in_bytes(const IntegerParams& p) {
    Geometry g = p.geometry;
    g.channels *= p.layout.element_size();
    return g;
  }

  static bool takes_stored_bytes(const IntegerParams& p) { return p.layout.narrow() && p.input_flip == 0; }

  /// No loop reads past a segment of whole blocks, or of whole pairs of them where there are corrections.
  static bool never_copies(const IntegerParams& p) {
    return takes_stored_bytes(p) && !gathers(p) &&
           p.layout.taps.segment_depth % (p.layout.corrections != 0 ? integer_slack : integer_block) == 0;
  }

  /// Fills the indirection buffer.
  static const std::byte* const* point_at_rows(const IntegerRun& run, const Task& task) {
    const IntegerParams& p = run.p;
    const std::size_t channels = p.geometry.channels;
    const std::size_t size = p.layout.element_size();
    const auto** table = reinterpret_cast<const std::byte**>(task.scratch + p.scratch.row_pointers);
    const auto point_along = [&, count = task.rows](const std::byte* row, std::size_t pitch) {
      for (std::size_t i = 0; i < count; ++i) {
        table[i] = row + i * pitch;
      }
      return table;
    };
    std::byte* own = task.scratch + p.scratch.input;
    if (gathers(p)) {
      const Geometry g = in_bytes(p);
      const WindowGather windows(g);
      windows.copy(run.io.shared_scratch, run.io.table<std::byte>(), task.row, task.rows, own);
      return point_along(own, windows.pitch());
    }
    if (!has_own_rows(p)) {
      Indirection taps = p.layout.taps;
      taps.segment_depth *= static_cast<std::uint32_t>(size);
      const std::byte* input = never_copies(p) ? run.io.input<std::byte>(0) : run.io.shared_scratch;
      taps.fill<std::byte>(in_bytes(p), input, run.io.table<std::byte>(), task.row, task.rows, table);
      return table;
    }
    // Bytes of the right sign are read where they are, if the rows after them can serve as slack.
    const bool in_place = never_copies(p) ||
                          (takes_stored_bytes(p) && (task.row + task.rows) * channels + integer_slack <= p.input_count);
    if (!in_place) {
      run.copy_input(task.row * channels, task.rows * channels, own);
    }
    return point_along(in_place ? run.io.input<std::byte>(0) + task.row * channels : own, channels * size);
  }

  static void multiply(const IntegerRun& run, const Task& task, const std::byte* const* inputs, std::size_t group) {
    const IntegerParams& p = run.p;
    const IntegerLayout& layout = p.layout;
    const DotKernels& dot = run.dot();
    const IntegerRows rows{.inputs = inputs,
                           .segment_stride = task.rows,
                           .input_offset = group * p.problem.channels,
                           .padded_depth = layout.padded_depth,
                           .segments = layout.taps.segments,
                           .rows = task.rows,
                           .streams = p.streams};
    auto* sums = reinterpret_cast<std::int32_t*>(task.scratch);
    auto* transposed = reinterpret_cast<std::int32_t*>(task.scratch + p.scratch.transposed);
    if (layout.corrections != 0) {
      dot.transpose_for_corrections(rows, transposed);
    }
    const RowTerms terms = layout.has_row_terms() ? row_terms(run, task, rows) : RowTerms{};
    for (std::size_t done = 0; done < task.panels.end - task.panels.first; ++done) {
      // With several rows the last panel comes first, since store() may write past it.
      const std::size_t index = p.streams ? task.panels.first + done : task.panels.end - 1 - done;
      const IntegerRun::Results results{task.row, task.rows, group, index, task.panels.first == 0};
      const IntegerPanel panel = run.panel(group, index);
      run.claim(results);
      dot.gemm(rows, panel, sums);
      if (layout.has_row_terms()) {
        run.micro.add_row_terms(terms, task.rows, sum_pitch(panel.width), sums);
      }
      if (const auto corrections = corrections_of(run, group * layout.group_panels + index); !corrections.empty()) {
        dot.add_corrections(rows, transposed, corrections, sums);
      }
      run.store(panel.bias, sums, results);
    }
  }

  static RowTerms row_terms(const IntegerRun& run, const Task& task, const IntegerRows& rows) {
    const IntegerLayout& layout = run.p.layout;
    auto* terms = reinterpret_cast<std::int32_t*>(task.scratch + run.p.scratch.row_terms);
    if (layout.dot == DotKind::PairedWords) {
      run.micro.sum_pairs(rows, terms);
      return {terms, 1, -1};
    }
    run.dot().gemm(rows, {run.io.packed<std::byte>() + layout.ones_offset(), layout.ones_width, zero_sums.data()},
                   terms);
    return {terms, integer_block, -run.p.problem.signed_weight_zero_point()};
  }

  static std::span<const Correction> corrections_of(const IntegerRun& run, std::size_t panel) {
    const IntegerLayout& layout = run.p.layout;
    if (layout.corrections == 0) {
      return {};
    }
    const auto* starts = reinterpret_cast<const std::uint32_t*>(run.io.packed<std::byte>() + layout.starts_offset());
    const auto* all = reinterpret_cast<const Correction*>(run.io.packed<std::byte>() + layout.corrections_offset());
    return {all + starts[panel], all + starts[panel + 1]};
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/packing.hpp
// Fills an integer product's layout with its weights.

namespace inlay::detail {

class IntegerPacker {
 public:
  IntegerPacker(const IntegerProblem& problem, const IntegerLayout& layout, const Packing& packing)
      : p_(problem),
        layout_(layout),
        weights_(problem, packing),
        unsigned_input_(packing.target().dot_tile(layout.dot).unsigned_input) {}

  [[gnu::cold]] void fill(std::byte* packed) const {
    std::memset(packed, 0, layout_.bytes());
    for (std::size_t group = 0; group < layout_.groups; ++group) {
      for (std::size_t panel = 0; panel < layout_.group_panels; ++panel) {
        fill_panel(packed, group, panel);
      }
    }
    auto* ones = reinterpret_cast<std::int8_t*>(packed + layout_.ones_offset());
    for (std::size_t segment = 0; layout_.ones_width != 0 && segment < layout_.taps.segments; ++segment) {
      for (std::size_t k = 0; k < layout_.taps.segment_depth; ++k) {
        ones[layout_.position(segment, k, 0, layout_.ones_width)] = 1;
      }
    }
  }

 private:
  [[gnu::cold]] void fill_panel(std::byte* packed, std::size_t group, std::size_t panel) const {
    const std::size_t group_columns = p_.outputs() / layout_.groups;
    const std::size_t width = layout_.width(panel);
    std::byte* start = packed + group * layout_.group_bytes() + panel * layout_.panel_bytes(layout_.nr);
    auto* factors = reinterpret_cast<ChannelBlock*>(start + IntegerLayout::factors_offset(width));
    std::byte* weights = start + IntegerLayout::weights_offset(width);
    for (std::size_t column = 0; column < sum_pitch(width); ++column) {
      ChannelBlock& block = factors[column / integer_block];
      block.right[column % integer_block] = 1;
      if (panel * layout_.nr + column >= group_columns) {
        continue;
      }
      const std::size_t o = group * group_columns + panel * layout_.nr + column;
      reinterpret_cast<std::int32_t*>(start)[column] = bias(o);
      p_.describe_factor(weights_.scale(o), block, column % integer_block);
      if (layout_.path == IntegerPath::Winograd) {
        place_points(o, column, width, reinterpret_cast<std::int16_t*>(weights));
      } else if (layout_.narrow()) {
        place(o, column, width, reinterpret_cast<std::int8_t*>(weights));
      } else {
        place(o, column, width, reinterpret_cast<std::int16_t*>(weights));
      }
    }
    if (layout_.corrections != 0) {
      auto* corrections = reinterpret_cast<Correction*>(packed + layout_.corrections_offset());
      auto* firsts = reinterpret_cast<std::uint32_t*>(packed + layout_.starts_offset()) + group * layout_.group_panels;
      firsts[panel + 1] = take_out(reinterpret_cast<std::int8_t*>(weights), width, corrections, firsts[panel]);
    }
  }

  template <class Element>
  [[gnu::noinline]] void place(std::size_t o, std::size_t column, std::size_t width, Element* panel) const {
    // Local copies, since stores of bytes might otherwise change them.
    const IntegerLayout layout = layout_;
    const IntegerWeights weights = weights_;
    const std::size_t depth = layout.taps.segment_depth;
    // A depthwise segment runs down a column of the kernel.
    const std::size_t step = layout.path == IntegerPath::Depthwise ? p_.kernel_width : 1;
    for (std::size_t segment = 0; segment < layout.taps.segments; ++segment) {
      const std::uint8_t* source = weights.channel(o) + segment / step * step * depth + segment % step;
      for (std::size_t k = 0; k < depth; ++k) {
        const std::uint8_t stored = source[k * step];
        panel[layout.position(segment, k, column, width)] =
            static_cast<Element>(sizeof(Element) == 1 ? weights.byte(stored) : weights.value(stored));
      }
    }
  }

  [[gnu::noinline]] void place_points(std::size_t o, std::size_t column, std::size_t width, std::int16_t* panel) const {
    const std::size_t point_pitch = layout_.padded_depth * width;
    const std::uint8_t* source = weights_.channel(o);
    for (std::size_t k = 0; k < p_.channels; ++k) {
      const auto at = [&](std::size_t tap) { return weights_.value(source[tap * p_.channels + k]); };
      std::array<std::array<std::int32_t, integer_patch>, 3> columns;
      for (std::size_t x = 0; x < 3; ++x) {
        columns[x] = transform_three_weights(at(x), at(3 + x), at(6 + x));
      }
      std::int16_t* to = panel + layout_.position(0, k, column, width);
      for (std::size_t y = 0, i = 0; y < integer_patch; ++y) {
        for (const std::int32_t point : transform_three_weights(columns[0][y], columns[1][y], columns[2][y])) {
          to[i++ * point_pitch] = static_cast<std::int16_t>(point);
        }
      }
    }
  }

  /// Moves weights from a panel to corrections[count...], and returns the new count.
  [[gnu::noinline]] std::uint32_t take_out(std::int8_t* w, std::size_t width, Correction* corrections,
                                           std::uint32_t count) const {
    const auto take = [](std::int8_t* pair) {
      return static_cast<std::int16_t>(may_saturate(pair[0], pair[1]) ? std::exchange(pair[0], 0) : 0);
    };
    for (std::size_t quad = 0, quads = layout_.depth() / 4; quad < quads; ++quad) {
      for (std::size_t lane = 0; lane < width; ++lane, w += 4) {
        if (const std::array taken{take(w), take(w + 2)}; taken[0] != 0 || taken[1] != 0) {
          corrections[count++] = {taken, static_cast<std::uint32_t>(quad * integer_block + lane)};
        }
      }
    }
    return count;
  }

  /// What the inputs still hold when they are multiplied. Widening takes it away, but depthwise spreading does not.
  [[nodiscard]] std::uint32_t remaining_zero_point() const {
    if (p_.input_type == DType::Int16 || (!layout_.narrow() && layout_.path != IntegerPath::Depthwise)) {
      return 0;
    }
    return static_cast<std::uint32_t>(p_.product.input.zero_point - flip_of(p_.input_type) +
                                      (unsigned_input_ ? 128 : 0));
  }

  [[nodiscard, gnu::cold]] std::int32_t bias(std::size_t o) const {
    const std::uint32_t zero_point = remaining_zero_point();
    const auto [positive, negative] = zero_point != 0 ? weights_.totals(o) : IntegerWeights::Totals{};
    const std::uint32_t pairs = layout_.dot == DotKind::PairedWords ? weights_.sum_of_pairs(o) : 0;
    return static_cast<std::int32_t>(static_cast<std::uint32_t>(weights_.bias(o)) - pairs -
                                     static_cast<std::uint32_t>(positive - negative) * zero_point);
  }

  const IntegerProblem& p_;
  const IntegerLayout& layout_;
  IntegerWeights weights_;
  bool unsigned_input_;
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/sliding.hpp
// The path of IntegerConv on micro/depthwise/integer_3x3.hpp. Its weights are packed as any depthwise layer's are.

namespace inlay::detail {

struct IntegerSlidingPath {
  [[gnu::cold]] static bool suits(const IntegerParams& p, const Target& target) {
    const Geometry& g = p.geometry;
    return target.dot_tile(p.layout.dot).slides && size_of(p.problem.input_type) == 1 && g.depth.kernel == 1 &&
           g.height.kernel == 3 && g.width.kernel == 3 && g.width.dilation == 1 &&
           can_slide(g.width.input, g.width.stride, g.width.pad_begin);
  }

  /// The table is a row of padding.
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const Geometry& g = p.geometry;
    const std::size_t line_bytes = g.line_pixels() * p.sum_row_bytes();
    const std::size_t most = std::max<std::size_t>(setup.target().sliding_sum_bytes() / line_bytes, 1);
    p.task_size = divide_up(g.lines(), divide_up(g.lines(), most));
    p.scratch.row_pointers = p.task_size * line_bytes;
    // Sized for 64-bit pointers on every target, so that a plan does not depend on its host.
    const std::size_t pointer_bytes = p.task_size * 3 * 8;
    const std::size_t padding = DepthwiseInput::request_scratch(setup, p, p.scratch.row_pointers + pointer_bytes);
    INLAY_TRY_ASSIGN(std::byte* const table, setup.allocate_table<std::byte>(padding));
    std::memset(table, static_cast<int>(p.problem.product.input.zero_point), padding);
    setup.name_kernel("depthwise3x3");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const Geometry& g = p.geometry;
    const DepthwiseInput input(p, run.io, run.io.table<std::uint8_t>());
    const std::size_t bands = divide_up(g.lines(), p.task_size);
    const std::size_t parts = run.column_parts(bands);
    const std::uint64_t cost = std::uint64_t{g.pixels()} * g.channels * 4;
    run.io.parallel(bands * parts, cost, [&](std::size_t task, std::size_t worker) {
      auto* sums = run.io.worker_scratch<std::int32_t>(worker);
      auto* rows = reinterpret_cast<ThreeRows*>(run.io.worker_scratch<std::byte>(worker) + p.scratch.row_pointers);
      const std::size_t first = task / parts * p.task_size;
      const std::size_t lines = std::min(p.task_size, g.lines() - first);
      for (std::size_t line = 0; line < lines; ++line) {
        Geometry::Origin origin = g.origin(first + line);
        for (const std::uint8_t*& row : rows[line]) {
          row = input.row(g, origin.image, origin.z, std::exchange(origin.y, origin.y + g.height.dilation));
        }
      }
      const SlidingBand band{.lines = {rows, lines},
                             .padding = input.padding(),
                             .pitch = g.channels,
                             .inputs = static_cast<std::size_t>(g.width.input),
                             .outputs = g.line_pixels(),
                             .stride = static_cast<std::size_t>(g.width.stride),
                             .pad_begin = static_cast<std::size_t>(g.width.pad_begin),
                             .flip = p.input_flip};
      const IntegerRun::Panels blocks = run.panels_of(task % parts, parts);
      for (std::size_t block = blocks.end; block-- > blocks.first;) {
        const IntegerRun::Results results{first * band.outputs, lines * band.outputs, 0, block, blocks.first == 0};
        const IntegerPanel panel = run.panel(0, block);
        run.claim(results);
        run.dot().depthwise_3x3(band, block * integer_block, panel.weights, panel.bias, sums);
        run.store(panel.bias, sums, results);
      }
    });
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/winograd.hpp
// The path of IntegerConv on micro/winograd/integer_winograd.hpp. A task transforms a block of tiles, and then takes
// each panel of output channels through one product for each point.

namespace inlay::detail {

class IntegerWinogradPath {
 public:
  [[gnu::cold]] static Status configure(Setup& setup, IntegerParams& p) {
    const std::size_t mr = setup.target().words.mr;
    const IntegerWinogradPath tiles(p);
    const std::size_t most =
        std::clamp<std::size_t>(setup.target().integer_winograd_block_bytes() / (2 * tiles.pitch_), 18, max_block - mr);
    p.task_size = std::min(tiles.count_, round_up(divide_up(tiles.count_, divide_up(tiles.count_, most)), mr));
    p.scratch.lines = integer_points * point_pitch(p) * sizeof(std::int32_t);
    p.scratch.input = p.scratch.lines + p.task_size * integer_tile * integer_tile * p.sum_row_bytes();
    setup.request_scratch((p.input_count + integer_slack) * 2, p.scratch.input + p.task_size * tiles.pitch_ * 2);
    INLAY_TRY_ASSIGN(std::int16_t* zeros, setup.allocate_table<std::int16_t>(tiles.channels_));
    std::fill_n(zeros, tiles.channels_, 0);
    setup.name_kernel("winograd");
    return {};
  }

  static void run(const IntegerRun& run) {
    const IntegerParams& p = run.p;
    const IntegerLayout& layout = p.layout;
    const IntegerWinogradPath tiles(p);
    run.copy_whole_input();
    const std::size_t tasks = divide_up(tiles.count_, p.task_size);
    const std::size_t parts = run.column_parts(tasks);
    const std::uint64_t cost = std::uint64_t{tiles.count_} * p.problem.columns * layout.depth() / 3;
    run.io.parallel(tasks * parts, cost, [&](std::size_t index, std::size_t worker) {
      const std::size_t first = index / parts * p.task_size;
      const std::size_t count = std::min(p.task_size, tiles.count_ - first);
      auto* scratch = run.io.worker_scratch<std::byte>(worker);
      std::array<const std::byte*, max_block> inputs;
      for (std::size_t i = 0; i < count; ++i) {
        auto* transformed = reinterpret_cast<std::int16_t*>(scratch + p.scratch.input) + i * tiles.pitch_;
        run.micro.winograd_input(tiles.patch(run.io, first + i), tiles.channels_, transformed);
        inputs[i] = reinterpret_cast<const std::byte*>(transformed);
      }
      IntegerRows rows{.inputs = inputs.data(),
                       .segment_stride = 0,
                       .input_offset = 0,
                       .padded_depth = layout.padded_depth,
                       .segments = 1,
                       .rows = count};
      const IntegerRun::Panels panels = run.panels_of(index % parts, parts);
      for (std::size_t i = panels.end; i-- > panels.first;) {
        IntegerPanel panel = run.panel(0, i);
        const std::span bias(std::exchange(panel.bias, zero_sums.data()), sum_pitch(panel.width));
        for (std::size_t point = 0; point < integer_points; ++point) {
          rows.input_offset = point * tiles.channels_;
          run.micro.words.gemm(rows, panel, reinterpret_cast<std::int32_t*>(scratch) + point * point_pitch(p));
          panel.weights += layout.padded_depth * panel.width * sizeof(std::int16_t);
        }
        tiles.store_tiles(run, first, count, bias,
                          {.pixel = 0, .pixels = 0, .group = 0, .panel = i, .has_first = panels.first == 0}, scratch);
      }
    });
  }

 private:
  static constexpr std::size_t max_block = 36;

  /// A tile's first output pixel.
  struct Corner {
    std::size_t image;
    std::size_t y;
    std::size_t x;
  };

  explicit IntegerWinogradPath(const IntegerParams& p)
      : g_(p.geometry),
        height_(static_cast<std::size_t>(g_.height.output)),
        width_(g_.line_pixels()),
        down_(divide_up(height_, integer_tile)),
        across_(divide_up(width_, integer_tile)),
        count_(g_.batch * down_ * across_),
        channels_(round_up<std::size_t>(g_.channels, p.layout.nr)),
        pitch_(integer_points * channels_ + integer_slack) {}

  /// In sums. An odd number of rows spreads a tile's points over the cache's sets.
  static std::size_t point_pitch(const IntegerParams& p) { return (p.task_size | 1) * p.layout.nr; }

  /// Transforms the points of one panel back. Tiles that are side by side leave together.
  void store_tiles(const IntegerRun& run, std::size_t first, std::size_t count, std::span<const std::int32_t> bias,
                   IntegerRun::Results results, std::byte* scratch) const {
    const auto* points = reinterpret_cast<const std::int32_t*>(scratch);
    auto* lines = reinterpret_cast<std::int32_t*>(scratch + run.p.scratch.lines);
    const std::size_t pitch = bias.size();
    for (std::size_t done = 0, abreast = 0; done < count; done += abreast) {
      const Corner at = corner(first + done);
      abreast = std::min(count - done, across_ - at.x / integer_tile);
      const std::size_t line_pitch = abreast * integer_tile * pitch;
      for (std::size_t i = 0; i < abreast; ++i) {
        run.micro.winograd_output(points + (done + i) * pitch, point_pitch(run.p), bias,
                                  lines + i * integer_tile * pitch, line_pitch);
      }
      for (std::size_t y = 0; y < std::min(integer_tile, height_ - at.y); ++y) {
        results.pixel = (at.image * height_ + at.y + y) * width_ + at.x;
        results.pixels = std::min(abreast * integer_tile, width_ - at.x);
        run.store(bias.data(), lines + y * line_pitch, results);
      }
    }
  }

  [[nodiscard]] Corner corner(std::size_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * integer_tile, tile % across_ * integer_tile};
  }

  [[gnu::noinline]] IntegerPatch patch(const Operands& io, std::size_t tile) const {
    const Corner at = corner(tile);
    IntegerPatch pixels;
    for (std::size_t i = 0; i < integer_patch; ++i) {
      const std::int64_t y = static_cast<std::int64_t>(at.y + i) - g_.height.pad_begin;
      const std::int16_t* row =
          y >= 0 && y < g_.height.input
              ? io.scratch<std::int16_t>() + g_.row_offset(static_cast<std::int64_t>(at.image), 0, y)
              : nullptr;
      g_.point_along(row, static_cast<std::int64_t>(at.x) - g_.width.pad_begin, 1, integer_patch,
                     io.table<std::int16_t>(), &pixels[i * integer_patch]);
    }
    return pixels;
  }

  const Geometry& g_;
  std::size_t height_;
  std::size_t width_;
  std::size_t down_;
  std::size_t across_;
  std::size_t count_;
  /// Of one point, and of one tile, once transformed.
  std::size_t channels_;
  std::size_t pitch_;
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/kernel.hpp
// The IntegerConv and IntegerDense kernels.

namespace inlay {
namespace detail {

template <class... Isas>
const IntegerProducts& integer_products(LevelList<Isas...> /*levels*/, LevelIndex level) {
  static constexpr std::array tables{IntegerProducts::of<Isas>()...};
  return tables[level];
}

inline const IntegerProducts& integer_products(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].products;
}

template <class Levels>
class IntegerProductKernel {
 public:
  using Params = IntegerParams;

  static void run(const Params& p, const Operands& io) {
    if (!p.packed) {
      return plain_integer_product(p.problem, p.geometry, io);
    }
    const IntegerRun run{p, integer_products(Levels{}, io.chosen.level), io};
    if (p.layout.path == IntegerPath::Direct) {
      IntegerDirectPath::run(run);
    } else if (p.layout.path == IntegerPath::Depthwise) {
      IntegerDepthwisePath::run(run);
    } else if (p.layout.path == IntegerPath::Sliding) {
      IntegerSlidingPath::run(run);
    } else if (micro_kernels(Levels{}, io.chosen.level).target.has_winograd) {
      IntegerWinogradPath::run(run);
    }
  }

 protected:
  [[gnu::cold]] static Status pack(const IntegerProduct& product, std::int64_t groups, const Window& window,
                                   Packing& packing) {
    if (!packing.known(1)) {
      return unsupported("its weights must be constants");
    }
    const IntegerProblem problem = IntegerProblem::of(product, groups, packing);
    INLAY_TRY(problem.check_constants(packing));
    const IntegerLayoutChoice choice(problem, window, packing);
    if (packing.input(1).count() == 0 || !choice.suits_32_bits()) {
      return {};
    }
    const IntegerLayout layout = choice.choose();
    if (layout.depth() > max_extent / (2 * max_panel_width)) {
      return over_limit("{} weights for one output channel are too many", layout.depth());
    }
    return packing.pack_as(PackedLayout::of(PackedFormat::IntegerBlocks, layout, 0b1110, layout.bytes()),
                           [&](std::byte* packed) { IntegerPacker(problem, layout, packing).fill(packed); });
  }

  [[gnu::cold]] static Status configure(const IntegerProblem& problem, const Geometry& geometry, Setup& setup,
                                        Params& p) {
    p = {.problem = problem,
         .geometry = geometry,
         .input_count = setup.input(0).count(),
         .packed = setup.packed() != nullptr};
    if (!p.packed) {
      return configure_plain_integer_product(problem, setup);
    }
    p.adopt(setup.layout().described_as<IntegerLayout>(), setup.target());
    setup.needs().output_row = problem.outputs();
    if (p.layout.path == IntegerPath::Depthwise) {
      p.geometry.channels *= problem.columns;
      p.layout.path = IntegerSlidingPath::suits(p, setup.target()) ? IntegerPath::Sliding : IntegerPath::Depthwise;
    }
    switch (p.layout.path) {
      case IntegerPath::Sliding: return IntegerSlidingPath::configure(setup, p);
      case IntegerPath::Depthwise: return IntegerDepthwisePath::configure(setup, p);
      case IntegerPath::Winograd: return IntegerWinogradPath::configure(setup, p);
      default: return IntegerDirectPath::configure(setup, p);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerConv, Backend> : detail::IntegerProductKernel<detail::LevelsOf<Backend>> {
  using Base = detail::IntegerProductKernel<detail::LevelsOf<Backend>>;

  [[gnu::cold]] static Status pack(const IntegerConv& layer, Packing& packing) {
    return Base::pack(layer.product, layer.groups, layer.window, packing);
  }

  [[gnu::cold]] static Status configure(const IntegerConv& layer, Setup& setup, typename Base::Params& params) {
    return Base::configure(
        detail::IntegerProblem::of(layer.product, layer.groups, setup),
        detail::Geometry::sliding(layer.window, setup.shape(0), detail::kernel_extents(setup.shape(1))), setup, params);
  }
};

template <class Backend>
struct Kernel<IntegerDense, Backend> : detail::IntegerProductKernel<detail::LevelsOf<Backend>> {
  using Base = detail::IntegerProductKernel<detail::LevelsOf<Backend>>;

  static Status pack(const IntegerDense& layer, Packing& packing) { return Base::pack(layer.product, 1, {}, packing); }

  [[gnu::cold]] static Status configure(const IntegerDense& layer, Setup& setup, typename Base::Params& params) {
    const std::size_t last = setup.shape(0).rank() - 1;
    const detail::Geometry rows{setup.shape(0).count(0, last), setup.shape(0).count(last)};
    return Base::configure(detail::IntegerProblem::of(layer.product, 1, setup), rows, setup, params);
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/product/dynamic.hpp
// The DynamicDense kernel. It rounds the input to bytes, has the direct path leave int32 sums in the output, and scales
// them there. The zero points are known only then, so the packed product has none.
//
// The packed bytes are an IntegerLayout, and then a ColumnTerms for each 16 columns.

#include <numeric>

namespace inlay {
namespace detail {

inline IntegerProblem dynamic_problem(const Inputs& in) {
  return {.product = {.weight_zero_point = flip_of(in.type(1)), .output = {.type = DType::Int32}},
          .input_type = DType::UInt8,
          .weight_type = in.type(1),
          .bias_type = DType::Int32,
          .per_channel = false,
          .groups = 1,
          .columns = in.shape(1).count(0, 1),
          .channels = in.shape(1).count(1),
          .kernel_width = 1,
          .taps = 1};
}

[[gnu::cold]] inline void pack_column_terms(const IntegerProblem& problem, const Inputs& product, const Inputs& layer,
                                            ColumnTerms* terms) {
  std::fill_n(terms, divide_up(problem.columns, integer_block), ColumnTerms{});
  const IntegerWeights weights(problem, product);
  for (std::size_t column = 0; column < problem.columns; ++column) {
    const std::int64_t zero_point = (layer.has(3) ? layer.integer(3, column) : 0) - flip_of(problem.weight_type);
    const auto [positive, negative] = weights.totals(column);
    ColumnTerms& block = terms[column / integer_block];
    const std::size_t i = column % integer_block;
    block.scale[i] = static_cast<float>(layer.real(2, column));
    block.bias[i] = layer.has(4) ? static_cast<float>(layer.real(4, column)) : 0;
    block.negated_zero_point[i] = static_cast<std::int32_t>(-zero_point);
    block.negated_sum[i] =
        static_cast<std::int32_t>(zero_point * static_cast<std::int64_t>(problem.channels) - positive + negative);
  }
}

[[gnu::cold]] inline Status pack_dynamic_dense(Packing& packing) {
  if (!packing.known(1) || !packing.known(2) || !packing.absent_or_known(3) || !packing.absent_or_known(4)) {
    return unsupported("its weights, scales, zero points and bias must be constants");
  }
  const IntegerProblem problem = dynamic_problem(packing);
  if (problem.channels > max_extent / (4 * max_panel_width)) {
    return over_limit("{} weights for one output channel are too many", problem.channels);
  }
  // The layout is chosen as for an IntegerDense. Rows that are not known yet may be few, as in a decoder.
  const Shape& x = packing.shape(0);
  const TensorInfo input{DType::UInt8, x.is_static() ? x : Shape{2, packing.shape(1)[1]}};
  const TensorInfo scale{DType::Float32, {}};
  const float one = 1;
  const std::array<Operand, 4> operands{
      {{&input}, {&packing.input(1), true, packing.data(1)}, {}, {&scale, true, &one}}};
  Buffer unused;
  const Allocator allocator;
  const Packing product(operands, {unused, allocator}, packing.target());
  const IntegerLayout layout = IntegerLayoutChoice(problem, Window{}, product).choose();

  const std::size_t terms_offset = round_up(layout.bytes(), buffer_alignment);
  const std::size_t bytes = terms_offset + divide_up(problem.columns, integer_block) * sizeof(ColumnTerms);
  return packing.pack_as(PackedLayout::of(PackedFormat::DynamicBlocks, layout, 0b11110, bytes), [&](std::byte* packed) {
    IntegerPacker(problem, layout, product).fill(packed);
    std::fill(packed + layout.bytes(), packed + terms_offset, std::byte{0});
    pack_column_terms(problem, product, packing, reinterpret_cast<ColumnTerms*>(packed + terms_offset));
  });
}

}  // namespace detail

template <class Backend>
struct Kernel<DynamicDense, Backend> {
  /// The shared scratch holds a RoundedRow for each row, and then the rows' bytes.
  struct Params {
    detail::IntegerParams product;
    DynamicDense layer;
    std::size_t terms_offset;
    std::size_t bytes_offset;
    /// Whether any weight has a zero point, whose part in the result needs the sum of each row.
    bool needs_row_sums;
  };

  static Status pack(const DynamicDense& /*layer*/, Packing& packing) { return detail::pack_dynamic_dense(packing); }

  [[gnu::cold]] static Status configure(const DynamicDense& layer, Setup& setup, Params& p) {
    const detail::IntegerProblem problem = detail::dynamic_problem(setup);
    const std::size_t count = setup.input(0).count();
    const std::size_t rows = count / problem.channels;
    p.product = {.problem = problem, .geometry = {rows, problem.channels}, .input_count = count, .packed = true};
    p.product.adopt(setup.layout().described_as<detail::IntegerLayout>(), setup.target());
    INLAY_TRY(detail::IntegerDirectPath::configure(setup, p.product));
    p.layer = layer;
    p.terms_offset = detail::round_up(p.product.layout.bytes(), buffer_alignment);
    p.bytes_offset = detail::round_up(rows * sizeof(detail::RoundedRow), buffer_alignment);
    const auto* terms = reinterpret_cast<const detail::ColumnTerms*>(setup.packed<std::byte>() + p.terms_offset);
    for (const detail::ColumnTerms& block :
         std::span(terms, detail::divide_up(problem.columns, detail::integer_block))) {
      p.needs_row_sums = p.needs_row_sums || block.negated_zero_point != decltype(block.negated_zero_point){};
    }
    setup.request_scratch(p.bytes_offset + count, setup.needs().worker_scratch);
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const std::size_t rows = p.product.geometry.pixels();
    const std::size_t depth = p.product.problem.channels;
    const std::size_t columns = p.product.problem.columns;
    const detail::FloatRange whole =
        p.layer.by_row ? detail::FloatRange{} : micro.range_of_floats(io.input<float>(0), rows * depth);
    auto* rounded = io.scratch<detail::RoundedRow>();
    auto* bytes = io.scratch<std::uint8_t>() + p.bytes_offset;
    io.parallel(rows, std::uint64_t{rows} * depth * 8, [&](std::size_t row, std::size_t /*worker*/) {
      const float* x = io.input<float>(0) + row * depth;
      rounded[row] = round_row(p, io, x, p.layer.by_row ? micro.range_of_floats(x, depth) : whole, bytes + row * depth);
    });

    const void* const input = bytes;
    Operands within = io;
    within.inputs = &input;
    detail::IntegerDirectPath::run(
        {p.product, detail::integer_products(detail::LevelsOf<Backend>{}, io.chosen.level), within});

    const auto* terms = reinterpret_cast<const detail::ColumnTerms*>(io.packed<std::byte>() + p.terms_offset);
    io.parallel(rows, std::uint64_t{rows} * columns * 8, [&](std::size_t row, std::size_t /*worker*/) {
      float* y = io.output<float>() + row * columns;
      micro.scale_sums(rounded[row], terms, columns, y);
      detail::Epilogue{.rest = p.layer.activation}.finish(micro, y, 1, columns, columns);
    });
  }

 private:
  static detail::RoundedRow round_row(const Params& p, const Operands& io, const float* x, detail::FloatRange range,
                                      std::uint8_t* bytes) {
    const std::size_t depth = p.product.problem.channels;
    const float scale = range.high == range.low ? 1 : (range.high - range.low) / 255;
    const auto stored = [&](float real, std::uint8_t zero_point) {
      return detail::convert_element<std::uint8_t>(std::nearbyint(real / scale) + static_cast<float>(zero_point));
    };
    const std::uint8_t zero_point = stored(-range.low, 0);
    const IntegerOutput output{.type = DType::UInt8, .quantization = {scale, zero_point}};
    for (std::size_t k = detail::micro_kernels<Backend>(io).quantize(x, depth, output, true, bytes); k < depth; ++k) {
      bytes[k] = stored(x[k], zero_point);
    }
    const std::uint32_t sum = p.needs_row_sums ? std::accumulate(bytes, bytes + depth, 0U) : 0;
    return {scale, zero_point, static_cast<std::int32_t>(sum)};
  }
};

}  // namespace inlay

// ---- inlay/kernels/matmul/matmul_plan.hpp
// MatMulPlan: where the matrices of a MatMul lie.

namespace inlay::detail {

/// A MatMul on static shapes. Strides are in elements.
struct MatMulPlan {
  struct Factor {
    Dims batch_strides;
    /// Between rows of a or columns of b, and along the depth.
    std::size_t outer_stride;
    std::size_t depth_stride;
  };

  DType type;
  Shape batch;
  std::size_t rows;
  std::size_t columns;
  std::size_t depth;
  Factor a;
  Factor b;

  [[gnu::cold]] static MatMulPlan of(const MatMul& layer, const Setup& setup) {
    const MatMulSide left = matmul_side(setup.shape(0), !layer.transpose_a);
    const MatMulSide right = matmul_side(setup.shape(1), layer.transpose_b);
    const Shape batch = *broadcast(left.batch, right.batch);
    const auto factor = [&](const MatMulSide& side, bool depth_is_last) {
      Factor result{broadcast_strides(side.batch, batch.rank()),
                    static_cast<std::size_t>(depth_is_last ? side.inner : 1),
                    static_cast<std::size_t>(depth_is_last ? 1 : side.outer)};
      for (std::int64_t& stride : result.batch_strides) {
        stride *= side.outer * side.inner;
      }
      return result;
    };
    return {setup.type(0),
            batch,
            static_cast<std::size_t>(left.outer),
            static_cast<std::size_t>(right.outer),
            static_cast<std::size_t>(left.inner),
            factor(left, !layer.transpose_a),
            factor(right, layer.transpose_b)};
  }

  /// Where the factor's matrix for output matrix `index` begins.
  [[nodiscard]] std::size_t offset(const Factor& factor, std::size_t index) const {
    return batch_offset(batch, batch.rank(), factor.batch_strides, index);
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/integer/product/matmul.hpp
// The IntegerMatMul kernel. Each run packs a matrix of b as weights are packed, and then takes the direct path.

namespace inlay {
namespace detail {

/// A worker's scratch is the packed matrix, and then the direct path's own.
struct IntegerMatMulPlan {
  MatMulPlan matrices;
  /// For one matrix.
  IntegerParams product;
  ChannelBlock factors;
  std::size_t packed_bytes;
  std::size_t ones_offset;

  [[gnu::cold]] Status configure(const IntegerMatMul& layer, Setup& setup) {
    const MatMulPlan& m = matrices = MatMulPlan::of({false, layer.transpose_b}, setup);
    if (m.depth > max_extent / (2 * max_panel_width)) {
      return over_limit("a sum of {} products is too long", m.depth);
    }
    const IntegerProblem problem{.product = {layer.a, layer.b.zero_point, layer.output},
                                 .input_type = setup.type(0),
                                 .weight_type = setup.type(1),
                                 .bias_type = DType::Int32,
                                 .per_channel = false,
                                 .groups = 1,
                                 .columns = m.columns,
                                 .channels = m.depth,
                                 .kernel_width = 1,
                                 .taps = 1};
    // Only a product of bytes that is exact for any weights will do.
    const DotTile bytes = setup.target().dot_tile(DotKind::Bytes);
    const bool narrow = setup.target().bytes && !bytes.saturates && !bytes.adds_in_words;
    IntegerLayout layout =
        IntegerLayout::of(problem, setup.target(), IntegerPath::Direct, narrow ? DotKind::Bytes : DotKind::Words,
                          Indirection::of(false, 1, std::max<std::size_t>(m.depth, 1)));
    layout.small_factors = problem.has_small_factor(layer.b.scale);
    if (narrow && problem.signed_weight_zero_point() != 0) {
      layout.ones_width = static_cast<std::uint32_t>(integer_panel_width(1, bytes));
    }
    product = {.problem = problem, .geometry = {m.rows, m.depth}, .input_count = m.rows * m.depth, .packed = true};
    product.adopt(layout, setup.target());
    for (std::size_t column = 0; column < integer_block; ++column) {
      problem.describe_factor(layer.b.scale, factors, column);
    }
    INLAY_TRY(IntegerDirectPath::configure(setup, product));
    packed_bytes = layout.bytes();
    ones_offset = layout.ones_offset();
    setup.request_scratch(0, packed_bytes + setup.needs().worker_scratch);
    return {};
  }

  void run(const IntegerProducts& micro, const Operands& io) const {
    const MatMulPlan& m = matrices;
    const std::size_t count = m.batch.count();
    io.parallel(count, std::uint64_t{count} * (m.rows / 6 + 1) * m.columns * m.depth,
                [&](std::size_t index, std::size_t worker) {
                  const void* const a = io.input<std::byte>(0) + m.offset(m.a, index);
                  void* const y =
                      io.output<std::byte>() + index * m.rows * m.columns * product.requantization.element_size;
                  auto* packed = io.worker_scratch<std::byte>(worker);
                  Operands within = io;
                  within.inputs = &a;
                  within.outputs = &y;
                  within.packed_data = packed;
                  within.first_worker_scratch = packed + packed_bytes;
                  // A lone matrix shares out its rows instead.
                  within.executor = count == 1 ? io.executor : nullptr;
                  const IntegerRun run{product, micro, within};
                  pack(run, io.input<std::uint8_t>(1) + m.offset(m.b, index), packed);
                  IntegerDirectPath::run(run);
                });
  }

 private:
  void pack(const IntegerRun& run, const std::uint8_t* b, std::byte* packed) const {
    const IntegerLayout& layout = product.layout;
    std::memset(packed, 0, packed_bytes);
    for (std::size_t index = 0; index < layout.group_panels; ++index) {
      const std::size_t width = layout.width(index);
      const std::size_t columns = std::min<std::size_t>(width, matrices.columns - index * layout.nr);
      const std::uint8_t* source = b + index * layout.nr * matrices.b.outer_stride;
      std::byte* start = packed + index * product.panel_bytes;
      std::byte* weights = start + IntegerLayout::weights_offset(width);
      std::fill_n(reinterpret_cast<ChannelBlock*>(start + IntegerLayout::factors_offset(width)),
                  sum_pitch(width) / integer_block, factors);
      if (layout.narrow()) {
        place(source, columns, width, reinterpret_cast<std::int8_t*>(weights));
        undo_zero_point(run, run.panel(0, index), reinterpret_cast<std::int32_t*>(start));
      } else {
        place(source, columns, width, reinterpret_cast<std::int16_t*>(weights));
      }
    }
    for (std::size_t k = 0; layout.ones_width != 0 && k < matrices.depth; ++k) {
      packed[ones_offset + layout.position(0, k, 0, layout.ones_width)] = std::byte{1};
    }
  }

  /// Bytes keep their zero point, and words lose it.
  template <class Element>
  [[gnu::noinline]] void place(const std::uint8_t* source, std::size_t columns, std::size_t width,
                               Element* panel) const {
    // Local copies, since stores of bytes might otherwise change them.
    const IntegerLayout layout = product.layout;
    const std::size_t depth = matrices.depth;
    const std::size_t depth_stride = matrices.b.depth_stride;
    const std::size_t column_stride = matrices.b.outer_stride;
    const std::uint8_t flip = flip_of(product.problem.weight_type);
    const std::int32_t zero_point = sizeof(Element) == 1 ? 0 : product.problem.signed_weight_zero_point();
    for (std::size_t k = 0; k < depth; ++k, source += depth_stride) {
      Element* to = panel + layout.position(0, k, 0, width);
      for (std::size_t column = 0; column < columns; ++column) {
        to[column * layout.kr] =
            static_cast<Element>(static_cast<std::int8_t>(source[column * column_stride] ^ flip) - zero_point);
      }
    }
  }

  /// Sets a bias that was zeros to minus the sums of a row that is all a's zero point. The table is such a row.
  void undo_zero_point(const IntegerRun& run, const IntegerPanel& panel, std::int32_t* bias) const {
    const auto* row = run.io.table<std::byte>();
    std::array<std::int32_t, 2 * max_panel_width> sums;
    run.dot().gemm({.inputs = &row,
                    .segment_stride = 0,
                    .input_offset = 0,
                    .padded_depth = product.layout.padded_depth,
                    .segments = 1,
                    .rows = 1},
                   panel, sums.data());
    const std::int64_t input = product.signed_zero_point() + (product.input_flip ^ flip_of(product.problem.input_type));
    const std::int64_t row_term =
        input * static_cast<std::int64_t>(matrices.depth) * product.problem.signed_weight_zero_point();
    for (std::size_t column = 0; column < panel.width; ++column) {
      bias[column] = static_cast<std::int32_t>(row_term - sums[column]);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerMatMul, Backend> {
  using Params = detail::IntegerMatMulPlan;

  static Status configure(const IntegerMatMul& layer, Setup& setup, Params& plan) {
    return plan.configure(layer, setup);
  }

  static void run(const Params& plan, const Operands& io) {
    plan.run(detail::integer_products(detail::LevelsOf<Backend>{}, io.chosen.level), io);
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/quantize.hpp
// The Quantize and Dequantize kernels.

#include <cmath>

namespace inlay {
namespace detail {

/// Which scale belongs to which element of a tensor seen as [outer, extent, inner].
struct ScaleWalk {
  DType input_type;
  DType scale_type;
  DType output_type;
  std::size_t outer;
  std::size_t extent;
  std::size_t inner;
  std::size_t block;

  [[gnu::cold]] static ScaleWalk of(const Setup& setup, std::int64_t axis, std::int64_t block) {
    const Shape& x = setup.shape(0);
    ScaleWalk walk{setup.type(0), setup.type(1), setup.output().type, 1, 1, x.count(), static_cast<std::size_t>(block)};
    if (block != 0 || setup.input(1).count() != 1) {
      const std::size_t scaled = wrap_axis(axis, x.rank());
      walk.outer = x.count(0, scaled);
      walk.extent = x.count(scaled, scaled + 1);
      walk.inner = x.count(scaled + 1);
    }
    return walk;
  }

  /// Between float32 and bytes.
  [[nodiscard]] bool vectorised() const {
    return (input_type == DType::Float32 && size_of(output_type) == 1) ||
           (output_type == DType::Float32 && size_of(input_type) == 1);
  }

  /// Calls visit(first, count, scale, zero_point) for each run of elements that share a scale.
  template <class Visitor>
  void for_each_run(const Operands& io, DType stored_type, Visitor visit) const {
    const std::size_t run = block == 0 ? inner : 1;
    for (std::size_t first = 0; first < outer * extent * inner; first += run) {
      const std::size_t line = first / inner;
      const std::size_t index =
          block == 0 ? line % extent
                     : (line / extent * divide_up(extent, block) + line % extent / block) * inner + first % inner;
      visit(first, run, static_cast<float>(load_element<double>(scale_type, io.input(1), index)),
            io.input(2) != nullptr ? load_element<double>(stored_type, io.input(2), index) : 0);
    }
  }

  /// output[i] = function(input[i]) over a run, through double.
  template <class Function>
  void map(const Operands& io, std::size_t first, std::size_t count, Function function) const {
    std::array<double, wide_chunk> chunk;
    for (const std::size_t end = first + count; first < end; first += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, end - first);
      load_elements(input_type, io.input(0), static_cast<std::ptrdiff_t>(first), 1, size, chunk.data());
      std::transform(chunk.begin(), chunk.begin() + size, chunk.begin(), function);
      store_elements(output_type, io.output(), static_cast<std::ptrdiff_t>(first), 1, size, chunk.data());
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Quantize, Backend> {
  struct Params {
    detail::ScaleWalk walk;
    Rounding rounding;
  };

  [[gnu::cold]] static Status configure(const Quantize& layer, Setup& setup, Params& params) {
    params = {detail::ScaleWalk::of(setup, layer.axis, layer.block), layer.rounding};
    setup.name_kernel(params.walk.vectorised() ? "vector" : "plain");
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    const detail::ScaleWalk& walk = params.walk;
    const bool to_even = params.rounding == Rounding::NearestEven;
    walk.for_each_run(io, walk.output_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
      if (walk.vectorised()) {
        const IntegerOutput output{walk.output_type, {scale, static_cast<std::int64_t>(zero_point)}};
        const std::size_t done = detail::micro_kernels<Backend>(io).quantize(
            io.input<float>(0) + first, count, output, to_even, io.output<std::uint8_t>() + first);
        first += done;
        count -= done;
      }
      walk.map(io, first, count, [&](double x) {
        const float scaled = static_cast<float>(x) / scale;
        return std::isnan(scaled) ? zero_point : (to_even ? std::nearbyint(scaled) : std::round(scaled)) + zero_point;
      });
    });
  }
};

template <class Backend>
struct Kernel<Dequantize, Backend> {
  using Params = detail::ScaleWalk;

  [[gnu::cold]] static Status configure(const Dequantize& layer, Setup& setup, Params& walk) {
    walk = detail::ScaleWalk::of(setup, layer.axis, layer.block);
    setup.name_kernel(walk.vectorised() ? "vector" : "plain");
    return {};
  }

  static void run(const Params& walk, const Operands& io) {
    walk.for_each_run(io, walk.input_type, [&](std::size_t first, std::size_t count, float scale, double zero_point) {
      if (walk.vectorised()) {
        const std::size_t done = detail::micro_kernels<Backend>(io).dequantize(
            io.input<std::uint8_t>(0) + first, count, walk.input_type, scale, static_cast<std::int32_t>(zero_point),
            io.output<float>() + first);
        first += done;
        count -= done;
      }
      walk.map(io, first, count, [&](double x) { return static_cast<float>(x - zero_point) * scale; });
    });
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/resize.hpp
// IntegerResize, bit for bit as TFLite's reference computes it.

#include <cmath>

namespace inlay {

namespace detail {

[[gnu::cold]] inline BilinearTaps bilinear_taps(Coordinates coordinates, DType type, std::int64_t input,
                                                std::int64_t output, std::int64_t i) {
  const bool centred = coordinates == Coordinates::HalfPixel;
  const std::int64_t inset = coordinates == Coordinates::AlignCorners && output > 1 ? 1 : 0;
  const auto cell = [&](std::int64_t index) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(index, 0, input - 1));
  };
  if (type == DType::UInt8) {
    float x = (static_cast<float>(i) + (centred ? 0.5F : 0)) *
              (static_cast<float>(input - inset) / static_cast<float>(output - inset));
    settle(x);
    x -= centred ? 0.5F : 0;
    const std::uint32_t low = cell(static_cast<std::int64_t>(x));
    return {low, cell(static_cast<std::int64_t>(std::ceil(x))), 0, x - static_cast<float>(low)};
  }
  const std::int64_t step = (1024 * (input - inset) + (output - inset) / 2) / (output - inset);
  const std::int64_t x = i * step + (centred ? step / 2 - 512 : 0);
  return {cell(x / 1024), cell((x + 1023) / 1024), static_cast<std::int32_t>(x % 1024), 0};
}

}  // namespace detail

template <class Backend>
struct Kernel<IntegerResize, Backend> {
  struct Params {
    DType type;
    std::size_t images;
    std::size_t input_height;
    std::size_t input_width;
    std::size_t height;
    std::size_t width;
    std::size_t channels;
    bool two_passes = false;
  };

  /// The table holds the taps of each output row, then those of each column.
  [[gnu::cold]] static Status configure(const IntegerResize& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const Shape& y = setup.output().shape;
    p = {setup.type(0), x.count(0, 1), x.count(1, 2), x.count(2, 3), y.count(1, 2), y.count(2, 3), x.count(3)};
    INLAY_TRY_ASSIGN(auto* taps, setup.allocate_table<detail::BilinearTaps>(p.height + p.width));
    for (std::size_t axis = 1; axis <= 2; ++axis) {
      for (std::int64_t i = 0; i < y[axis]; ++i) {
        *taps++ = detail::bilinear_taps(layer.coordinates, p.type, x[axis], y[axis], i);
      }
    }
    p.two_passes = setup.target().has_vectors && p.type == DType::Int8 && p.channels >= detail::integer_block;
    if (p.two_passes) {
      setup.request_scratch(0, p.input_width * p.channels * sizeof(std::int32_t));
      setup.name_kernel("vector");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.images * p.height, 4 * p.width * p.channels,
                            [&](std::size_t first, std::size_t lines, std::size_t worker) {
                              for (std::size_t line = first; line < first + lines; ++line) {
                                resize_line(p, io, line, worker);
                              }
                            });
  }

 private:
  static void resize_line(const Params& p, const Operands& io, std::size_t line, std::size_t worker) {
    const auto* taps = io.table<detail::BilinearTaps>();
    const detail::BilinearTaps row = taps[line % p.height];
    const std::size_t pixel_bytes = p.channels * size_of(p.type);
    const auto input_row = [&](std::size_t y) {
      return io.input<std::byte>(0) + (line / p.height * p.input_height + y) * p.input_width * pixel_bytes;
    };
    detail::micro_kernels<Backend>(io).resize_line(
        {.type = p.type,
         .top = input_row(row.low),
         .bottom = input_row(row.high),
         .row = row,
         .columns = {taps + p.height, p.width},
         .input_width = p.input_width,
         .channels = p.channels,
         .between = p.two_passes ? io.worker_scratch<std::int32_t>(worker) : nullptr,
         .output = io.output<std::byte>() + line * p.width * pixel_bytes});
  }
};

}  // namespace inlay

// ---- inlay/kernels/integer/softmax.hpp
// IntegerSoftmax, bit for bit as TFLite's reference computes it: one way for bytes, and another for int16.

#include <bit>
#include <cmath>

namespace inlay {
namespace detail {

struct IntegerSoftmaxKernel {
  struct Params {
    DType type;
    IntegerOutput output;
    std::size_t rows;
    std::size_t width;
    /// For int16: from a difference of inputs to the steps of the table of exponentials.
    FixedFactor factor;
  };

  /// The table holds, for bytes, e^-d in Q0 for each difference d; for int16, two curves to interpolate.
  [[gnu::cold]] static Status configure(const IntegerSoftmax& layer, Setup& setup, Params& p) {
    const Fibres fibres = Fibres::along(setup.shape(0), -1);
    const double step = double{layer.beta} * layer.ends.input.scale;
    p = {setup.type(0), layer.ends.output, fibres.outer, fibres.extent,
         FixedFactor::of(layer.beta * layer.ends.input.scale / (10.0 / 65535))};
    INLAY_TRY_ASSIGN(std::int32_t* table, setup.allocate_table<std::int32_t>(p.type == DType::Int16 ? 2 * knots : 256));
    if (p.type == DType::Int16) {
      tabulate(table, -span(10), 0, [](double x) { return std::exp(x); });
      tabulate(table + knots, 0, span(1), [](double x) { return 1 / (1 + x); });
    } else {
      // Differences are in Q5, and one that does not fit counts as minus infinity.
      const FixedFactor to_q5 = FixedFactor::of(step * (1 << 26));
      for (std::int32_t d = 0; d < 256; ++d) {
        table[d] = d <= (31 << 26) >> to_q5.shift ? Fixed::exp_of_negative(to_q5.times(-d), 5) : 0;
      }
    }
    setup.request_scratch(0, p.width * sizeof(std::int64_t));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    parallel_pieces(io, p.rows, 8 * p.width, [&](std::size_t row, std::size_t rows, std::size_t worker) {
      auto* values = io.worker_scratch<std::int64_t>(worker);
      for (; rows > 0; --rows, ++row) {
        const auto first = static_cast<std::ptrdiff_t>(row * p.width);
        load_elements(p.type, io.input(0), first, 1, p.width, values);
        normalize(p, io.table<std::int32_t>(), values);
        store_elements(p.output.type, io.output(), first, 1, p.width, values);
      }
    });
  }

 private:
  using Fixed = FixedFunctions<std::int32_t>;
  using Short = FixedPoint<std::int16_t>;
  static constexpr std::size_t knots = 513;

  /// What is left of a range once its step is rounded to float, as TFLite's is.
  static double span(double range) { return 65535.0 * static_cast<float>(range / 65535); }

  /// A function into [0, 1], in Q0 of 16 bits. Each knot is moved to halve the error in the middle of its segment.
  [[gnu::cold]] static void tabulate(std::int32_t* table, double low, double high, double (*function)(double)) {
    const double step = (high - low) / (knots - 1);
    const auto at = [&](std::size_t i, double part) {
      return function(low + (static_cast<double>(i) + part) * step) * (65536 / span(2));
    };
    for (std::size_t i = 0; i < knots; ++i) {
      const double knot = std::round(at(i, 0));
      const double error = i + 1 < knots ? std::round((at(i, 1) + knot) / 2) - std::round(at(i, 0.5)) : 0;
      table[i] = convert_element<std::int16_t>(knot - std::round(error / 2));
    }
  }

  static std::int32_t interpolate(const std::int32_t* table, std::int64_t x) {
    const std::int32_t place = Short::saturate(Fixed::saturate(x)) + 32768;
    const std::int32_t* knot = table + (place >> 7);
    return knot[0] + (((knot[1] - knot[0]) * (place & 127) + 64) >> 7);
  }

  static void normalize(const Params& p, const std::int32_t* table, std::int64_t* values) {
    const bool wide = p.type == DType::Int16;
    const std::int64_t largest = *std::max_element(values, values + p.width);
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < p.width; ++i) {
      const auto difference = static_cast<std::int32_t>(largest - values[i]);
      values[i] = wide ? interpolate(table, std::int64_t{p.factor.times(-difference)} + 32767) : table[difference];
      sum += wide ? values[i] : (values[i] + 2048) >> 12;
    }
    // sum = 2^(size - 1) * (1 + fraction), with the fraction in Q0.
    const int size = 64 - std::countl_zero(static_cast<std::uint64_t>(sum));
    const auto fraction = static_cast<std::int32_t>(static_cast<std::uint64_t>(sum) << (65 - size) >> 33);
    const std::int32_t reciprocal =
        wide ? interpolate(table + knots, ((std::int64_t{fraction} + (1 << 14)) >> 15) - 32768)
             : Fixed::reciprocal_of_one_plus(fraction);
    const int shift = wide ? size - 1 : size + 11 - 8 * static_cast<int>(size_of(p.output.type));
    const std::int64_t low = p.output.lowest();
    const std::int64_t high = p.output.highest();
    for (std::size_t i = 0; i < p.width; ++i) {
      const std::int64_t share = wide ? values[i] * reciprocal : Fixed::multiply(Fixed::wrap(values[i]), reciprocal);
      values[i] = std::clamp(((share + (std::int64_t{1} << (shift - 1))) >> shift) + p.output.quantization.zero_point,
                             low, high);
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<IntegerSoftmax, Backend> : detail::IntegerSoftmaxKernel {};

}  // namespace inlay

// ---- inlay/kernels/matmul/attention_plan.hpp
// Where an Attention's heads lie, and which keys each query sees.

#include <limits>

namespace inlay::detail {

/// Some queries that meet one head of keys: rows of one head, or the only row of each head in a group.
struct QueryBlock {
  struct Rows {
    std::size_t first;
    std::size_t stride;
  };

  std::size_t rows;
  /// In elements.
  Rows queries;
  Rows mask;
  Rows output;
  /// The first query's position among the keys, and the step to the next one's.
  std::int64_t position;
  std::int64_t position_step;
};

struct AttentionPlan {
  enum OperandIndex : std::uint8_t { Queries, Keys, Values, Mask, Result };
  static constexpr std::size_t starts_input = 4;
  static constexpr std::size_t max_block_rows = 64;
  static constexpr float hidden = -std::numeric_limits<float>::infinity();

  Attention layer;
  GemmTile tile;
  /// [..., heads, rows, width], and the same with the heads of keys.
  Shape shape;
  Shape key_shape;
  /// By OperandIndex, along the axes of the transposed shapes. 0 where they broadcast.
  std::array<Dims, 5> strides;
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
  std::size_t width;
  std::size_t group;
  std::size_t block_rows;
  bool has_bool_mask;

  [[gnu::cold]] Status configure(const Attention& attention, const Setup& setup) {
    INLAY_TRY_ASSIGN(const AttentionShapes shapes, AttentionShapes::of(attention, setup));
    layer = attention;
    tile = setup.target().floats;
    key_shape = shape = shapes.result;
    const std::size_t rank = shape.rank();
    if (layer.group != 1) {
      key_shape[rank - 3] /= layer.group;
    }
    for (const OperandIndex i : {Queries, Keys, Values}) {
      strides[i] = permute(broadcast_strides(setup.shape(i), rank), shapes.orders[i]);
    }
    strides[Mask] = broadcast_strides(setup.has(Mask) ? setup.shape(Mask) : Shape{}, rank);
    strides[Result] = permute(broadcast_strides(setup.output().shape, rank), inverse_permutation(shapes.orders[3]));
    rows = shape.count(rank - 2, rank - 1);
    depth = setup.shape(Queries).count(rank - 1);
    columns = static_cast<std::size_t>(shapes.columns);
    width = shape.count(rank - 1);
    group = static_cast<std::size_t>(layer.group);
    block_rows = tile.mr * std::clamp<std::size_t>(1024 / (columns + 1), 4, max_block_rows / tile.mr);
    has_bool_mask = setup.has(Mask) && setup.type(Mask) == DType::Bool;
    // In floats, so that a sum of products cannot wrap.
    if (static_cast<float>(columns + tile.lanes) * static_cast<float>(depth + width + max_block_rows + 2 * tile.lanes) >
        0x1p28F) {
      return over_limit("attention to {} keys exceeds the memory limit", columns);
    }
    return has_bool_mask || !setup.has(Mask) ? Status() : setup.require_float32(Mask);
  }

  [[nodiscard]] std::size_t key_heads() const { return key_shape.count(0, shape.rank() - 2); }
  [[nodiscard]] std::size_t padded_columns() const { return round_up(columns, tile.lanes); }

  /// Along an axis, counted from the last one at 1.
  [[nodiscard]] std::size_t stride(OperandIndex i, std::size_t from_end) const {
    return from_end <= shape.rank() ? static_cast<std::size_t>(strides[i][shape.rank() - from_end]) : 0;
  }

  /// Where a head begins. Those of keys and values are counted without the groups.
  [[nodiscard]] std::size_t offset(OperandIndex i, std::size_t head) const {
    return batch_offset(i == Keys || i == Values ? key_shape : shape, shape.rank() - 2, strides[i], head);
  }

  /// The rows run along the heads if `of_heads`.
  [[nodiscard, gnu::noinline]] QueryBlock block(const Operands& io, std::size_t head, std::size_t row,
                                                std::size_t count, bool of_heads) const {
    const auto rows_of = [&](OperandIndex i) {
      return QueryBlock::Rows{offset(i, head) + row * stride(i, 2), stride(i, of_heads ? 3 : 2)};
    };
    const auto* starts = io.input<std::int64_t>(starts_input);
    const std::int64_t start =
        starts != nullptr ? std::clamp(starts[head / shape.count(1, shape.rank() - 2)], -max_extent, max_extent)
                          : static_cast<std::int64_t>(columns) - static_cast<std::int64_t>(rows);
    return {count,           rows_of(Queries), rows_of(Mask), rows_of(Result), start + static_cast<std::int64_t>(row),
            of_heads ? 0 : 1};
  }

  /// The keys after these are hidden from all of the block, as about half are in a prompt. At least one, if there is
  /// any, so that a query which sees none still gets its NaN.
  [[nodiscard, gnu::noinline]] std::size_t visible_columns(const Operands& io, const QueryBlock& block) const {
    const std::size_t most = layer.causal ? column_at(block, block.rows - 1, 1) : columns;
    const bool can_hide = has_bool_mask ? layer.masked_score == hidden : layer.mask_scale > 0;
    if (io.input(Mask) == nullptr || !can_hide || stride(Mask, 1) == 0) {
      return std::min(std::max<std::size_t>(most, 1), columns);
    }
    std::size_t visible = 1;
    for (std::size_t row = block.rows; row-- > 0;) {
      const std::size_t first = block.mask.first + row * block.mask.stride;
      std::size_t end = most;
      while (end > visible && (has_bool_mask ? (io.input<std::uint8_t>(Mask)[first + end - 1] != 0) == layer.mask_hides
                                             : io.input<float>(Mask)[first + end - 1] == hidden)) {
        --end;
      }
      visible = std::max(visible, end);
    }
    return visible;
  }

  /// Whether hide_keys() has work to do.
  [[nodiscard]] bool hides_keys() const { return has_bool_mask || layer.causal || layer.window != 0; }

  /// Applies all but a float mask to the first `count` scores of one row.
  [[gnu::noinline]] void hide_keys(const Operands& io, const QueryBlock& block, std::size_t row, float* scores,
                                   std::size_t count) const {
    if (has_bool_mask) {
      const std::uint8_t* flags = io.input<std::uint8_t>(Mask) + block.mask.first + row * block.mask.stride;
      const std::size_t step = stride(Mask, 1);
      const bool hides = layer.mask_hides;
      for (std::size_t column = 0; column < count; ++column) {
        if ((flags[column * step] != 0) == hides) {
          scores[column] = layer.masked_score;
        }
      }
    }
    if (layer.causal) {
      std::fill(scores + std::min(count, column_at(block, row, 1)), scores + count, hidden);
    }
    if (layer.window != 0) {
      std::fill_n(scores, std::min(count, column_at(block, row, 1 - layer.window)), hidden);
    }
  }

 private:
  /// A row's own position plus `shift`, within the keys.
  [[nodiscard]] std::size_t column_at(const QueryBlock& block, std::size_t row, std::int64_t shift) const {
    const std::int64_t position = block.position + static_cast<std::int64_t>(row) * block.position_step + shift;
    return static_cast<std::size_t>(std::clamp<std::int64_t>(position, 0, static_cast<std::int64_t>(columns)));
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/matmul/attention.hpp
// The Attention kernel. Heads are read and written where they lie, and only a few rows of scores exist at a time.

namespace inlay {

template <class Backend>
struct Kernel<Attention, Backend> {
  using Scalar = detail::ScalarOf<Backend>;
  using Params = detail::AttentionPlan;

  [[gnu::cold]] static Status configure(const Attention& layer, Setup& setup, Params& p) {
    INLAY_TRY(p.configure(layer, setup));
    const std::size_t score_bytes = p.padded_columns() * (sizeof(Scalar) + (in_half ? sizeof(float) : 0));
    setup.request_scratch(0, is_one_query(p) ? heads_together(p) * p.group * score_bytes
                                             : scores_offset(p) * sizeof(Scalar) + p.block_rows * score_bytes);
    setup.name_kernel(is_one_query(p) ? "query" : "fused");
    return detail::require_type(setup, 0, dtype_of<Scalar>);
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t heads = p.key_heads();
    const std::uint64_t cost = std::uint64_t{heads} * p.group * p.rows * p.columns * (p.depth + p.width + 16);
    if constexpr (!in_half) {
      if (is_one_query(p)) {
        const std::size_t together = std::min(heads_together(p), detail::divide_up(heads, io.workers()));
        return io.parallel(detail::divide_up(heads, together), cost, [&](std::size_t task, std::size_t worker) {
          const std::size_t first = task * together;
          run_one_query(p, io, first, std::min(together, heads - first), io.worker_scratch<float>(worker));
        });
      }
    }
    // Each piece of a head packs its keys and values again, so there are no more than the threads need.
    const std::size_t wanted = io.workers() == 1 ? 1 : detail::divide_up(4 * io.workers(), heads);
    const std::size_t pieces = std::min(wanted, detail::divide_up(p.rows, p.block_rows));
    io.parallel(heads * pieces, cost, [&](std::size_t task, std::size_t worker) {
      run_queries(p, io, task / pieces, task % pieces, pieces, io.worker_scratch<Scalar>(worker));
    });
  }

 private:
  using enum Params::OperandIndex;
  using RowSums = std::array<float, Params::max_block_rows>;
  static constexpr bool in_half = std::is_same_v<Scalar, Half>;
  static constexpr std::size_t most_heads_together = 8;

  static bool is_one_query(const Params& p) {
    return !in_half && p.rows == 1 && p.columns != 0 && p.group <= Params::max_block_rows && p.stride(Keys, 1) == 1 &&
           p.stride(Values, 1) == 1;
  }

  /// A carried cache has the heads of each position side by side. Taking one head at a time would draw the others'
  /// lines from memory as well, and so read the cache several times.
  static std::size_t heads_together(const Params& p) {
    return p.stride(Keys, 3) < p.stride(Keys, 2) ? std::min(p.key_heads(), most_heads_together) : 1;
  }

  /// For many queries the scratch holds the packed keys, the packed values and the scores.
  static std::size_t values_offset(const Params& p) { return detail::packed_gemm_size(p.tile, p.columns, p.depth); }
  static std::size_t scores_offset(const Params& p) {
    return values_offset(p) + detail::packed_gemm_size(p.tile, p.width, p.columns);
  }

  /// The queries of one head of keys.
  struct QueryHead {
    detail::QueryBlock block;
    detail::FloatRows keys;
    detail::FloatRows values;
    float* scores;
    std::size_t pitch;
  };

  [[gnu::noinline]] static void run_one_query(const Params& p, const Operands& io, std::size_t first_head,
                                              std::size_t count, float* scratch) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    std::array<QueryHead, most_heads_together> all;
    const std::span heads(all.data(), count);
    for (std::size_t i = 0; i < count; ++i) {
      const detail::QueryBlock block = p.block(io, (first_head + i) * p.group, 0, p.group, true);
      const std::size_t columns = p.visible_columns(io, block);
      const auto rows_of = [&](Params::OperandIndex input) {
        return detail::FloatRows{io.input<float>(input) + p.offset(input, first_head + i), p.stride(input, 2), columns};
      };
      heads[i] = {block, rows_of(Keys), rows_of(Values), scratch + i * p.group * p.padded_columns(),
                  detail::round_up(columns, p.tile.lanes)};
    }
    // A band is whole vectors of scores.
    const std::size_t band = count == 1 ? p.columns : std::max<std::size_t>(16, p.tile.lanes);
    const auto for_each_band = [&](auto visit) {
      for (std::size_t position = 0; position < p.columns; position += band) {
        for (const QueryHead& head : heads) {
          if (position < head.keys.count) {
            visit(head, position);
          }
        }
      }
    };

    for_each_band([&](const QueryHead& head, std::size_t position) {
      micro.score_keys({io.input<float>(Queries) + head.block.queries.first, head.block.queries.stride, p.group},
                       head.keys.part(position, band), p.depth, head.scores + position, head.pitch);
    });
    std::array<RowSums, most_heads_together> sums;
    for (std::size_t i = 0; i < count; ++i) {
      const QueryHead& head = heads[i];
      sums[i] = exponentiate(micro, p, io, head.block, head.scores, head.keys.count, head.pitch);
      for (std::size_t row = 0; row < p.group; ++row) {
        std::fill_n(io.output<float>() + head.block.output.first + row * head.block.output.stride, p.width, 0.0F);
      }
    }
    for_each_band([&](const QueryHead& head, std::size_t position) {
      micro.mix_values({head.scores + position, head.pitch, p.group}, head.values.part(position, band), p.width,
                       io.output<float>() + head.block.output.first, head.block.output.stride);
    });
    for (std::size_t i = 0; i < count; ++i) {
      const detail::QueryBlock::Rows& output = heads[i].block.output;
      micro.divide_by_sums(io.output<float>() + output.first, output.stride, p.group, p.width, sums[i].data());
    }
  }

  /// A piece takes blocks of rows in turn with the others, since under a causal mask the later ones take longer.
  [[gnu::noinline]] static void run_queries(const Params& p, const Operands& io, std::size_t key_head,
                                            std::size_t piece, std::size_t pieces, Scalar* scratch) {
    detail::pack_gemm<Scalar>(p.tile, p.columns, p.depth,
                              {io.input<Scalar>(Keys) + p.offset(Keys, key_head), p.stride(Keys, 2), p.stride(Keys, 1)},
                              scratch);
    detail::pack_gemm<Scalar>(
        p.tile, p.width, p.columns,
        {io.input<Scalar>(Values) + p.offset(Values, key_head), p.stride(Values, 1), p.stride(Values, 2)},
        scratch + values_offset(p));
    for (std::size_t row = piece * p.block_rows; row < p.rows; row += pieces * p.block_rows) {
      std::size_t columns = 0;
      for (std::size_t i = 0; i < p.group; ++i) {
        const detail::QueryBlock block =
            p.block(io, key_head * p.group + i, row, std::min(p.block_rows, p.rows - row), false);
        columns = i == 0 || p.stride(Mask, 3) != 0 ? p.visible_columns(io, block) : columns;
        run_block(p, io, block, columns, scratch);
      }
    }
  }

  static void run_block(const Params& p, const Operands& io, const detail::QueryBlock& block, std::size_t columns,
                        Scalar* scratch) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    Scalar* scores = scratch + scores_offset(p);
    // Whole panels of the keys.
    const std::size_t pitch = std::min(detail::round_up(columns, p.tile.nr()), p.padded_columns());
    if (pitch != 0) {
      detail::multiply_block(
          micro, {block.rows, pitch, p.depth, block.rows, pitch}, 0,
          {io.input<Scalar>(Queries) + block.queries.first, block.queries.stride, scratch, scores, pitch});
    }
    RowSums sums;
    if constexpr (in_half) {
      // The softmax is in float32. It divides first, since the product could otherwise overflow.
      auto* wide = reinterpret_cast<float*>(scores + block.rows * pitch);
      micro.widen(scores, wide, block.rows * pitch);
      sums = exponentiate(micro.wide, p, io, block, wide, columns, pitch);
      micro.wide.divide_by_sums(wide, pitch, block.rows, columns, sums.data());
      micro.narrow(wide, scores, block.rows * pitch);
    } else {
      sums = exponentiate(micro, p, io, block, scores, columns, pitch);
    }
    // One panel at a time, since only the start of each is used.
    Scalar* output = io.output<Scalar>() + block.output.first;
    for (std::size_t first = 0; first < p.width; first += p.tile.nr()) {
      const std::size_t width = std::min(p.tile.nr(), p.width - first);
      const Scalar* panel = scratch + values_offset(p) + detail::packed_gemm_size(p.tile, first, p.columns);
      detail::multiply_block(micro, {block.rows, width, columns, block.rows, width}, 0,
                             {scores, pitch, panel, output + first, block.output.stride});
    }
    if constexpr (!in_half) {
      // The division waits for the product, whose rows are shorter.
      micro.divide_by_sums(output, block.output.stride, columns != 0 ? block.rows : 0, p.width, sums.data());
    }
  }

  /// Turns products into the softmax's numerators, and returns its denominators.
  template <class Micro>
  [[gnu::noinline]] static RowSums exponentiate(const Micro& micro, const Params& p, const Operands& io,
                                                const detail::QueryBlock& block, float* scores, std::size_t columns,
                                                std::size_t pitch) {
    const Attention& layer = p.layer;
    const std::size_t count = block.rows * pitch;
    if (layer.softcap > 0) {
      micro.unary({UnaryOp::Affine, layer.scale / layer.softcap}, scores, scores, count);
      micro.unary({UnaryOp::Tanh}, scores, scores, count);
    }
    float scale = layer.softcap > 0 ? layer.softcap : layer.scale;
    if (p.hides_keys()) {
      micro.unary({UnaryOp::Affine, std::exchange(scale, 1)}, scores, scores, count);
      for (std::size_t row = 0; row < block.rows; ++row) {
        p.hide_keys(io, block, row, scores + row * pitch, columns);
      }
    }
    const float* terms = p.has_bool_mask ? nullptr : io.input<float>(Mask);
    RowSums sums;
    micro.exponentiate_scores({.rows = block.rows,
                               .columns = columns,
                               .padded = pitch,
                               .scale = scale,
                               .mask = terms != nullptr ? terms + block.mask.first : nullptr,
                               .mask_row_stride = block.mask.stride,
                               .mask_column_stride = terms != nullptr ? p.stride(Mask, 1) : 0,
                               .mask_scale = layer.mask_scale},
                              scores, sums.data());
    for (std::size_t row = 0; layer.zeros_for_nan && row < block.rows; ++row) {
      if (std::isnan(sums[row])) {
        std::fill_n(scores + row * pitch, columns, 0.0F);
        sums[row] = 1;
      }
    }
    return sums;
  }
};

}  // namespace inlay

// ---- inlay/micro/gemm/block_panels.hpp
// The weights of a BlockDense, in panels of 16 output columns. The last one is padded. Each is contiguous:
//
//     16 biases | block 0 | block 1 | ..
//     a block:    16 scales | 16 zero points, if any | 16 words | 16 words | ..
//
// A word is 32 bits of one column, so a vector of any length holds whole columns. It has four steps of K in 8 bits. In
// 4 bits it has eight: the low halves of its bytes are steps 0 to 3, and the high halves steps 4 to 7. So a mask, and a
// shift and a mask, each give the operand of a dot product of bytes.

#include <cstring>

namespace inlay::detail {

inline constexpr std::size_t block_panel_width = integer_block;
inline constexpr std::size_t word_row_bytes = block_panel_width * sizeof(std::int32_t);

struct BlockLayout {
  std::size_t bits = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  /// The steps of one block.
  std::size_t block = 0;
  /// 0 if they are all half the range.
  std::size_t zero_point_bytes = 0;

  [[nodiscard]] constexpr std::size_t blocks() const { return divide_up(depth, block); }
  [[nodiscard]] constexpr std::size_t word_steps() const { return 32 / bits; }
  [[nodiscard]] constexpr std::size_t block_words() const { return divide_up(block, word_steps()); }
  [[nodiscard]] constexpr std::size_t words_offset() const { return word_row_bytes + zero_point_bytes; }
  [[nodiscard]] constexpr std::size_t block_bytes() const { return words_offset() + block_words() * word_row_bytes; }
  [[nodiscard]] constexpr std::size_t panel_bytes() const { return word_row_bytes + blocks() * block_bytes(); }
  [[nodiscard]] constexpr std::size_t panels() const { return divide_up(columns, block_panel_width); }
};

/// Which of a word's steps its field holds. Fields count from the lowest bits.
constexpr std::size_t step_of_field(std::size_t bits, std::size_t field) {
  return bits == 8 ? field : field / 2 + field % 2 * 4;
}

/// Some rows by some panels of the output.
struct BlockTask {
  const std::byte* panels;
  std::size_t rows;
  std::size_t columns;
  float* output;
  std::size_t output_stride;
};

/// One row of a panel, as floats in the vectors of `I`.
template <class I>
struct PanelRow {
  using V = typename I::Vectors;
  static constexpr std::size_t vectors = block_panel_width / I::lanes;

  std::array<typename V::Float, vectors> values;

  INLAY_FORCE_INLINE static PanelRow load(const std::byte* from) {
    PanelRow row;
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      row.values[v] = V::load(reinterpret_cast<const float*>(from) + v * I::lanes);
    }
    return row;
  }

  INLAY_FORCE_INLINE static PanelRow zero_points(const BlockLayout& layout, const std::byte* block) {
    PanelRow row;
    if (layout.zero_point_bytes == 0) {
      row.values.fill(V::splat(layout.bits == 4 ? 8 : 128));
      return row;
    }
    const auto less_128 = I::load_bytes(reinterpret_cast<const std::uint8_t*>(block + word_row_bytes), 0x80);
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      row.values[v] = I::to_float(less_128[v]) + V::splat(128);
    }
    return row;
  }

  INLAY_FORCE_INLINE void store(float* to, std::size_t count) const {
    std::array<float, block_panel_width> part;
    float* whole = count >= block_panel_width ? to : part.data();
    INLAY_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      V::store(whole + v * I::lanes, values[v]);
    }
    if (whole != to) {
      std::memcpy(to, whole, count * sizeof(float));
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/block_gemm.hpp
// BlockDense on floats. One row is bound by memory, and widens the weights in registers. More rows share a widened copy
// of a few columns at a time, which the float GEMM multiplies.

#include <numeric>

namespace inlay::detail {

/// A field is masked where it lies in its word, which spares a shift, and the input is divided to match. Only the
/// highest is shifted down, since it holds the sign.
constexpr bool is_highest_field(std::size_t bits, std::size_t field) { return (field + 1) * bits == 32; }

/// For each block: an element for each field of each word, and then minus the sum of the block's inputs.
constexpr std::size_t field_row_size(const BlockLayout& layout) {
  return layout.blocks() * (layout.block_words() * layout.word_steps() + 1);
}

template <class I>
class BlockGemm {
 public:
  /// Writes field_row_size() floats.
  static void arrange_row(const BlockLayout& layout, const float* input, float* fields) {
    layout.bits == 4 ? arrange<4>(layout, input, fields) : arrange<8>(layout, input, fields);
  }

  static void multiply_row(const BlockLayout& layout, const float* fields, const BlockTask& task) {
    const std::byte* panel = task.panels;
    for (std::size_t column = 0; column < task.columns; column += block_panel_width, panel += layout.panel_bytes()) {
      const Row totals = layout.bits == 4 ? row_totals<4>(layout, fields, panel) : row_totals<8>(layout, fields, panel);
      totals.store(task.output + column, task.columns - column);
    }
  }

  /// Writes the bias and then each step, `pitch` floats apart, of the vector that begins at a column of the panel.
  static void widen(const BlockLayout& layout, const std::byte* panel, std::size_t column, float* to,
                    std::size_t pitch) {
    const std::size_t v = column / I::lanes;
    V::store(to, Row::load(panel).values[v]);
    (layout.bits == 4 ? widen_steps<4> : widen_steps<8>)(layout, panel + word_row_bytes, v, to + pitch, pitch);
  }

 private:
  using V = typename I::Vectors;
  using Float = typename V::Float;
  using Row = PanelRow<I>;

  INLAY_FORCE_INLINE static auto load_words(const std::byte* words, std::size_t v) {
    return I::load(reinterpret_cast<const std::int32_t*>(words) + v * I::lanes);
  }

  template <std::size_t Bits>
  static void arrange(const BlockLayout& layout, const float* input, float* fields) {
    constexpr std::size_t steps = 32 / Bits;
    for (std::size_t first = 0; first < layout.depth; first += layout.block) {
      const std::size_t count = std::min(layout.block, layout.depth - first);
      std::array<float, steps> sums{};
      for (std::size_t k = 0; k < layout.block; k += steps) {
        INLAY_UNROLL
        for (std::size_t field = 0; field < steps; ++field) {
          const std::size_t step = k + step_of_field(Bits, field);
          const float x = step < count ? input[first + step] : 0;
          sums[field] += x;
          *fields++ = is_highest_field(Bits, field) ? x : x / static_cast<float>(1U << (Bits * field));
        }
      }
      *fields++ = -std::accumulate(sums.begin(), sums.end(), 0.0F);
    }
  }

  template <std::size_t Bits>
  [[gnu::noinline]] static Row row_totals(const BlockLayout& layout, const float* fields, const std::byte* panel) {
    // Eight sums hide the latency of a multiply-add.
    constexpr std::size_t ways = std::clamp<std::size_t>(8 / Row::vectors, 1, 4);
    constexpr std::int32_t mask = (1 << Bits) - 1;
    const std::size_t words = layout.block_words();
    Row totals = Row::load(panel);
    panel += word_row_bytes;
    for (std::size_t blocks = layout.blocks(); blocks > 0; --blocks) {
      const std::byte* block = std::exchange(panel, panel + layout.words_offset());
      std::array<Float, ways * Row::vectors> sums;
      sums.fill(V::splat(0));
      for (std::size_t word = 0; word < words; ++word, panel += word_row_bytes) {
        fetch_ahead_of(panel);
        INLAY_UNROLL
        for (std::size_t field = 0; field < 32 / Bits; ++field) {
          const Float x = V::splat(*fields++);
          INLAY_UNROLL
          for (std::size_t v = 0; v < Row::vectors; ++v) {
            const auto bits = is_highest_field(Bits, field)
                                  ? I::shift_down(load_words(panel, v), 32 - Bits) & I::splat(mask)
                                  : load_words(panel, v) & I::splat(mask << (Bits * field));
            Float& sum = sums[field % ways * Row::vectors + v];
            sum = V::fma(I::to_float(bits), x, sum);
          }
        }
      }
      const Float negated_inputs = V::splat(*fields++);
      const Row scales = Row::load(block);
      const Row zero_points = Row::zero_points(layout, block);
      INLAY_UNROLL
      for (std::size_t v = 0; v < Row::vectors; ++v) {
        INLAY_UNROLL
        for (std::size_t way = 1; way < ways; ++way) {
          sums[v] = sums[v] + sums[way * Row::vectors + v];
        }
        totals.values[v] =
            V::fma(V::fma(zero_points.values[v], negated_inputs, sums[v]), scales.values[v], totals.values[v]);
      }
    }
    return totals;
  }

  template <std::size_t Bits>
  static void widen_steps(const BlockLayout& original, const std::byte* block, std::size_t v, float* to,
                          std::size_t pitch) {
    const BlockLayout layout = original;
    for (std::size_t first = 0; first < layout.depth; first += layout.block, block += layout.block_bytes()) {
      const Float scale = Row::load(block).values[v];
      const Float zero_point = Row::zero_points(layout, block).values[v];
      const std::size_t end = std::min(first + layout.block, layout.depth);
      const std::byte* words = block + layout.words_offset();
      for (std::size_t k = first; k < end; k += 32 / Bits, words += word_row_bytes) {
        const auto word = load_words(words, v);
        INLAY_UNROLL
        for (std::size_t field = 0; field < 32 / Bits; ++field) {
          if (const std::size_t step = k + step_of_field(Bits, field); step < end) {
            const auto weight = I::shift_down(word, static_cast<int>(Bits * field)) & I::splat((1 << Bits) - 1);
            V::store(to + step * pitch, (I::to_float(weight) - zero_point) * scale);
          }
        }
      }
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/gemm/nibble_gemm.hpp
// BlockDense on weights of 4 bits and inputs that are rounded to 8. Each 32 steps are summed in integers, and then
// scaled into a float total.
//
// A NibbleDot has `Integers`, `rows` for the height of its tile, add_products<Lane>(sum, weights, inputs), which adds
// the products of each 32-bit lane's four weights with inputs 4 * Lane to 4 * Lane + 3 of sixteen, and total(sum).

#include <utility>

namespace inlay::detail {

struct RoundedRun {
  static constexpr std::size_t size = 32;

  std::array<std::int8_t, size> steps;
  float scale;
  float negated_sum;
};

/// Writes the runs that hold `count` inputs. The scale of one that is not finite is NaN.
template <class I>
[[gnu::flatten]] void round_runs(const float* input, std::size_t count, RoundedRun* runs) {
  using V = typename I::Vectors;
  std::array<float, RoundedRun::size> last{};
  for (std::size_t first = 0; first < count; first += RoundedRun::size, ++runs) {
    const float* x = input + first;
    if (count - first < RoundedRun::size) {
      x = static_cast<const float*>(std::memcpy(last.data(), x, (count - first) * sizeof(float)));
    }
    auto largest = V::splat(0);
    auto nan_unless_finite = V::splat(0);
    INLAY_UNROLL
    for (std::size_t i = 0; i < RoundedRun::size; i += I::lanes) {
      largest = V::max(V::abs(V::load(x + i)), largest);
      nan_unless_finite = V::fma(V::load(x + i), V::splat(0), nan_unless_finite);
    }
    const float magnitude = V::largest(largest) + V::sum(nan_unless_finite);
    *runs = {.steps = {}, .scale = magnitude / 127, .negated_sum = 0};
    // Below this the factor could overflow.
    if (!(magnitude > 1e-30F)) {
      continue;
    }
    const auto factor = V::splat(127 / magnitude);
    auto sum = I::splat(0);
    INLAY_UNROLL
    for (std::size_t half = 0; half < RoundedRun::size; half += integer_block) {
      typename I::Block block;
      INLAY_UNROLL
      for (std::size_t v = 0; v < block.size(); ++v) {
        block[v] = I::round(V::load(x + half + v * I::lanes) * factor);
        sum = I::add(sum, block[v]);
      }
      I::store_bytes(reinterpret_cast<std::uint8_t*>(runs->steps.data() + half), block, {0, -127, 127, 0});
    }
    runs->negated_sum = -V::sum(I::to_float(sum));
  }
}

template <class Dot>
class NibbleGemm {
 public:
  /// `runs` has the rows one after another.
  static void multiply(const BlockLayout& layout, const RoundedRun* runs, const BlockTask& task) {
    const std::size_t row_runs = divide_up(layout.depth, RoundedRun::size);
    BlockTask part = task;
    for (std::size_t column = 0; column < task.columns; column += block_panel_width) {
      part.columns = task.columns - column;
      for (std::size_t row = 0; row < task.rows; row += part.rows) {
        part.rows = task.rows - row >= Dot::rows ? Dot::rows : 1;
        part.output = task.output + row * task.output_stride + column;
        (part.rows == 1 ? run_tile<1> : run_tile<Dot::rows>)(layout, runs + row * row_runs, row_runs, part);
      }
      part.panels += layout.panel_bytes();
    }
  }

 private:
  using I = typename Dot::Integers;
  using V = typename I::Vectors;
  using Int = typename I::Int;
  using Row = PanelRow<I>;
  static constexpr std::size_t vectors = Row::vectors;
  static constexpr std::size_t run_words = RoundedRun::size / 8;

  template <std::size_t Rows>
  [[gnu::noinline]] static void run_tile(const BlockLayout& original, const RoundedRun* runs, std::size_t row_runs,
                                         const BlockTask& tile) {
    const BlockLayout layout = original;
    std::array<Row, Rows> totals;
    totals.fill(Row::load(tile.panels));
    const std::byte* words = tile.panels + word_row_bytes;
    const std::byte* block = nullptr;
    for (std::size_t run = 0, left = 0; run < row_runs; ++run, --left, words += run_words * word_row_bytes) {
      if (left == 0) {
        left = layout.block / RoundedRun::size;
        block = std::exchange(words, words + layout.words_offset());
        fetch_ahead_of(block);
      }
      std::array<Int, Rows * vectors> sums;
      sums.fill(I::splat(0));
      add_run<Rows>(sums, runs + run, row_runs, words, std::make_index_sequence<2 * run_words>());

      const Row scales = Row::load(block);
      const Row zero_points = Row::zero_points(layout, block);
      INLAY_UNROLL
      for (std::size_t row = 0; row < Rows; ++row) {
        const RoundedRun& inputs = runs[row * row_runs + run];
        INLAY_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) {
          const auto sum = I::to_float(Dot::total(sums[row * vectors + v]));
          auto& total = totals[row].values[v];
          total = V::fma(V::fma(zero_points.values[v], V::splat(inputs.negated_sum), sum),
                         scales.values[v] * V::splat(inputs.scale), total);
        }
      }
    }
    INLAY_UNROLL
    for (std::size_t row = 0; row < Rows; ++row) {
      totals[row].store(tile.output + row * tile.output_stride, tile.columns);
    }
  }

  /// A quad is four steps: the low or the high halves of one word.
  template <std::size_t Rows, std::size_t... Quads>
  INLAY_FORCE_INLINE static void add_run(std::array<Int, Rows * vectors>& sums, const RoundedRun* runs,
                                         std::size_t row_runs, const std::byte* words,
                                         std::index_sequence<Quads...> /*quads*/) {
    const auto add_quad = [&]<std::size_t Quad>() __attribute__((always_inline)) {
      const std::byte* row_of_words = words + Quad / 2 * word_row_bytes;
      if constexpr (Rows == 1 && Quad % 2 == 0) {
        fetch_ahead_of(row_of_words);
      }
      typename I::Block weights = load_block<I>(reinterpret_cast<const std::int32_t*>(row_of_words));
      INLAY_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        weights[v] = (Quad % 2 == 0 ? weights[v] : I::shift_down(weights[v], 4)) & I::splat(0x0f0f0f0f);
      }
      INLAY_UNROLL
      for (std::size_t i = 0; i < Rows * vectors; ++i) {
        const std::int8_t* sixteen = runs[i / vectors * row_runs].steps.data() + Quad / 4 * 16;
        Dot::template add_products<Quad % 4>(sums[i], weights[i % vectors], sixteen);
      }
    };
    (add_quad.template operator()<Quads>(), ...);
  }
};

}  // namespace inlay::detail

// ---- inlay/micro/block_table.hpp
// The micro-kernels of BlockDense, as a table, since levels that share all others differ in these.

namespace inlay::detail {

struct BlockProducts {
  /// The columns of one call of widen().
  std::size_t lanes;
  decltype(&BlockGemm<ScalarIntegers>::arrange_row) arrange_row;
  decltype(&BlockGemm<ScalarIntegers>::multiply_row) multiply_row;
  decltype(&BlockGemm<ScalarIntegers>::widen) widen;
  decltype(&detail::round_runs<ScalarIntegers>) round_runs;
  /// Null unless the target has_nibble_dot.
  void (*multiply_rounded)(const BlockLayout&, const RoundedRun*, const BlockTask&) = nullptr;

  template <class Isa>
  static constexpr BlockProducts of() {
    using I = typename Isa::Integers;
    BlockProducts products{I::lanes, BlockGemm<I>::arrange_row, BlockGemm<I>::multiply_row, BlockGemm<I>::widen,
                           detail::round_runs<I>};
    if constexpr (Isa::target.has_nibble_dot) {
      products.multiply_rounded = NibbleGemm<typename Isa::NibbleDot>::multiply;
    }
    return products;
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/matmul/block_dense.hpp
// The BlockDense kernel.

namespace inlay {
namespace detail {

template <class... Isas>
const BlockProducts& block_products(LevelList<Isas...> /*levels*/, LevelIndex level) {
  static constexpr std::array tables{BlockProducts::of<Isas>()...};
  return tables[level];
}

inline const BlockProducts& block_products(CompiledLevels /*levels*/, LevelIndex level) {
  return *CompiledLevels::all()[level].blocks;
}

/// One column's weights of one block, from the layer's order into words.
inline void pack_block_words(const BlockLayout& layout, const std::uint8_t* source, std::byte* word) {
  const std::size_t bytes = layout.block * layout.bits / 8;
  for (std::size_t first = 0; first < bytes; first += 4, word += word_row_bytes) {
    std::array<std::uint8_t, 4> b{};
    std::copy_n(source + first, std::min<std::size_t>(4, bytes - first), b.begin());
    const auto join = [](int low, int high) { return static_cast<std::uint8_t>((low & 15) | (high & 15) << 4); };
    if (layout.bits == 4) {
      b = {join(b[0], b[2]), join(b[0] >> 4, b[2] >> 4), join(b[1], b[3]), join(b[1] >> 4, b[3] >> 4)};
    }
    std::memcpy(word, b.data(), b.size());
  }
}

[[gnu::noinline]] inline void pack_block_panels(const BlockLayout& layout, const Inputs& in, std::byte* packed) {
  std::memset(packed, 0, layout.panels() * layout.panel_bytes());
  const std::size_t blocks = layout.blocks();
  const std::size_t source_bytes = layout.block * layout.bits / 8;
  for (std::size_t column = 0; column < layout.columns; ++column) {
    const std::size_t lane = column % block_panel_width;
    std::byte* panel = packed + column / block_panel_width * layout.panel_bytes();
    reinterpret_cast<float*>(panel)[lane] = in.has(4) ? static_cast<float>(in.real(4, column)) : 0;
    std::byte* block = panel + word_row_bytes;
    for (std::size_t i = column * blocks; i < (column + 1) * blocks; ++i, block += layout.block_bytes()) {
      reinterpret_cast<float*>(block)[lane] = static_cast<float>(in.real(2, i));
      if (in.has(3)) {
        block[word_row_bytes + lane] = in.data<std::byte>(3)[i];
      }
      pack_block_words(layout, in.data<std::uint8_t>(1) + i * source_bytes,
                       block + layout.words_offset() + lane * sizeof(std::int32_t));
    }
  }
}

}  // namespace detail

template <class Backend>
struct Kernel<BlockDense, Backend> {
  enum class Path : std::uint8_t { Nibbles, OneRow, Widened };

  /// The shared scratch holds the rounded runs; then, off the path of nibbles, the floats that they stand for; and then
  /// the arranged row.
  struct Params {
    detail::BlockLayout layout;
    Path path;
    bool rounds_input;
    detail::GemmTile tile;
    detail::Blocking blocking;
    std::size_t floats_offset;
    std::size_t fields_offset;
    Unary activation;
  };

  [[gnu::cold]] static Status pack(const BlockDense& layer, Packing& packing) {
    if (!packing.known(1) || !packing.known(2) || !packing.absent_or_known(3) || !packing.absent_or_known(4)) {
      return detail::unsupported("its weights, scales, zero points and bias must be constants");
    }
    const auto bits = static_cast<std::size_t>(layer.bits);
    const detail::BlockLayout layout{.bits = bits,
                                     .columns = packing.shape(1).count(0, 1),
                                     .depth = static_cast<std::size_t>(layer.depth),
                                     .block = packing.shape(1).count(2) * 8 / bits,
                                     .zero_point_bytes = packing.has(3) ? detail::block_panel_width : 0};
    return packing.pack_as(detail::PackedLayout::of(detail::PackedFormat::BlockPanels, layout, 0b11110,
                                                    layout.panels() * layout.panel_bytes()),
                           [&](std::byte* packed) { detail::pack_block_panels(layout, packing, packed); });
  }

  [[gnu::cold]] static Status configure(const BlockDense& layer, Setup& setup, Params& p) {
    const detail::Target& target = setup.target();
    const auto layout = setup.layout().described_as<detail::BlockLayout>();
    const std::size_t rows = setup.output().count() / layout.columns;
    const bool nibbles = layer.rounds_input && target.has_nibble_dot;
    const Path path = nibbles ? Path::Nibbles : rows == 1 ? Path::OneRow : Path::Widened;
    const std::size_t run_bytes = layer.rounds_input ? row_runs(layout) * sizeof(detail::RoundedRun) : 0;
    const std::size_t float_bytes = layer.rounds_input && !nibbles ? layout.depth * sizeof(float) : 0;

    // A task's rows stay in L2 while its weights stream past.
    const std::size_t row_bytes = nibbles ? run_bytes : layout.depth * sizeof(float);
    const std::size_t most_rows =
        std::clamp<std::size_t>(target.gemm_block_bytes() / row_bytes, 48, detail::Blocking::max_block_rows) / 24 * 24;
    const std::size_t unit = std::max(detail::block_panel_width, target.floats.nr());
    constexpr std::size_t wanted_tasks = 8;
    const std::size_t task_columns =
        std::min<std::size_t>(detail::divide_up(layout.columns, wanted_tasks), rows == 1 ? 1024 : 256);
    p = {.layout = layout,
         .path = path,
         .rounds_input = layer.rounds_input,
         .tile = target.floats,
         .blocking = {rows, layout.columns, layout.depth, std::min(rows, most_rows),
                      detail::round_up(task_columns, unit)},
         .floats_offset = rows * run_bytes,
         .fields_offset = rows * (run_bytes + float_bytes),
         .activation = layer.activation};
    setup.request_scratch(
        p.fields_offset + (path == Path::OneRow ? detail::field_row_size(layout) * sizeof(float) : 0),
        path == Path::Widened ? detail::widened_panel_bytes(p.tile, layout.columns, layout.depth) : 0);
    setup.name_kernel(std::array{"nibbles", "row", "widened"}[static_cast<std::size_t>(path)]);
    return setup.require_float32();
  }

  static void run(const Params& p, const Operands& io) {
    const detail::BlockProducts& products = detail::block_products(detail::LevelsOf<Backend>{}, io.chosen.level);
    const detail::BlockLayout& layout = p.layout;
    const float* input = p.rounds_input ? round_input(p, products, io) : io.input<float>(0);
    auto* fields = reinterpret_cast<float*>(io.shared_scratch + p.fields_offset);
    if (p.path == Path::OneRow) {
      products.arrange_row(layout, input, fields);
    }
    io.parallel(p.blocking.count(), p.blocking.cost(), [&](std::size_t index, std::size_t worker) {
      const detail::Blocking::Block block = p.blocking.block(index);
      const detail::BlockTask task{
          .panels = io.packed<std::byte>() + block.column / detail::block_panel_width * layout.panel_bytes(),
          .rows = block.rows,
          .columns = block.columns,
          .output = io.output<float>() + block.row * layout.columns + block.column,
          .output_stride = layout.columns};
      if (p.path == Path::Nibbles) {
        products.multiply_rounded(layout, io.scratch<detail::RoundedRun>() + block.row * row_runs(layout), task);
      } else if (p.path == Path::OneRow) {
        products.multiply_row(layout, fields, task);
      } else {
        multiply_widened(p, products, io, input + block.row * layout.depth, task, io.worker_scratch<float>(worker));
      }
      detail::Epilogue{.rest = p.activation}.finish(detail::micro_kernels<Backend>(io), task.output, task.rows,
                                                    task.columns, task.output_stride);
    });
  }

 private:
  static std::size_t row_runs(const detail::BlockLayout& layout) {
    return detail::divide_up(layout.depth, detail::RoundedRun::size);
  }

  /// Returns where the rounded values are as floats, if the path takes those.
  static const float* round_input(const Params& p, const detail::BlockProducts& products, const Operands& io) {
    const std::size_t depth = p.layout.depth;
    auto* floats = reinterpret_cast<float*>(io.shared_scratch + p.floats_offset);
    io.parallel(p.blocking.rows, std::uint64_t{p.blocking.rows} * depth * 8, [&](std::size_t row, std::size_t) {
      detail::RoundedRun* runs = io.scratch<detail::RoundedRun>() + row * row_runs(p.layout);
      products.round_runs(io.input<float>(0) + row * depth, depth, runs);
      for (std::size_t k = 0; p.path != Path::Nibbles && k < depth; ++k) {
        const detail::RoundedRun& run = runs[k / detail::RoundedRun::size];
        floats[row * depth + k] = run.scale * static_cast<float>(run.steps[k % detail::RoundedRun::size]);
      }
    });
    return floats;
  }

  static void multiply_widened(const Params& p, const detail::BlockProducts& products, const Operands& io,
                               const float* input, const detail::BlockTask& task, float* panel) {
    const detail::BlockLayout& layout = p.layout;
    for (std::size_t first = 0; first < task.columns; first += p.tile.nr()) {
      const std::size_t columns = std::min(p.tile.nr(), task.columns - first);
      const std::size_t width = detail::round_up(columns, p.tile.lanes);
      for (std::size_t column = first; column < first + width; column += products.lanes) {
        products.widen(layout, task.panels + column / detail::block_panel_width * layout.panel_bytes(),
                       column % detail::block_panel_width, panel + (column - first), width);
      }
      detail::multiply_block(detail::micro_kernels<Backend>(io), {task.rows, columns, layout.depth, task.rows, columns},
                             0, {input, layout.depth, panel, task.output + first, task.output_stride});
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/matmul/dense.hpp
// The tuned Dense kernel.

namespace inlay {
namespace detail {

struct DenseLayout {
  GemmTile tile{};
  std::size_t columns = 0;
  std::size_t depth = 0;

  static DenseLayout of(const Shape& weights, const GemmTile& tile) {
    return {tile, weights.count(0, 1), weights.count(1)};
  }

  static PackedFormat format() { return PackedFormat::FloatPanels; }
  [[nodiscard]] std::size_t size() const { return packed_gemm_size(tile, columns, depth); }

  [[gnu::cold]] void pack(const float* weights, const float* bias, float* packed) const {
    pack_gemm<float>(tile, columns, depth, {weights, depth, 1, bias}, packed);
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Dense, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::DenseLayout layout;
    DType short_weights;
    detail::Blocking blocking;
    detail::Epilogue epilogue;
  };

  [[gnu::cold]] static Status pack(const Dense& /*layer*/, Packing& packing) {
    if (!detail::has_constant_weights(packing)) {
      return {};
    }
    if (detail::has_short_weights(packing)) {
      return detail::pack_short_panels(packing, 1);
    }
    return detail::pack_weights(packing, detail::DenseLayout::of(packing.shape(1), packing.target().floats));
  }

  [[gnu::cold]] static Status configure(const Dense& layer, Setup& setup, Params& p) {
    p.layout = detail::DenseLayout::of(setup.shape(1), setup.target().floats);
    p.short_weights = detail::short_panel_type(setup);
    p.blocking = detail::Blocking::of(setup.target(), setup.output().count() / p.layout.columns, p.layout.columns,
                                      p.layout.depth, p.layout.depth * sizeof(Scalar), p.short_weights);
    p.epilogue = detail::Epilogue::of(layer.activation);
    setup.request_scratch(detail::late_packing_bytes(setup, p.layout), detail::panel_scratch_bytes(setup, p.layout));
    setup.allow_in_place(3);
    setup.name_kernel("gemm");
    return detail::require_product_types<Scalar>(setup);
  }

  static void run(const Params& p, const Operands& io) {
    detail::multiply(
        detail::micro_kernels<Backend>(io), p.blocking,
        {io.input<Scalar>(0), p.layout.depth, detail::packed_weights<Scalar>(io, p.layout), io.output<Scalar>(),
         p.layout.columns, io.input<Scalar>(3), p.layout.columns, p.epilogue, p.short_weights},
        io);
  }
};

}  // namespace inlay

// ---- inlay/kernels/matmul/fourier.hpp
// The Fourier kernel. It computes in double, whatever the type, and in O(n log n) for every length.

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace inlay {
namespace detail {

/// Signals are arrays of doubles, with each real part before its imaginary one.
///
/// A length with small factors takes Stockham's algorithm, whose cost is the length times the sum of the factors. Any
/// other takes Bluestein's: with the chirp w[n] = root^(n * n / 2), the transform is w times the convolution of x * w
/// with conj(w), and that is done by transforms of a power of two.
struct FourierKernel {
  struct Params {
    DType type;
    std::size_t signals;
    std::size_t length;
    /// Of the transforms that are computed. Bluestein's are longer than the signal.
    std::size_t padded;
  };

  /// The table holds the roots of unity for `padded`, and for Bluestein the spectrum of conj(w), and then w.
  [[gnu::cold]] static Status configure(const Fourier& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const auto length = static_cast<std::size_t>(x[x.rank() - 2]);
    const std::size_t convolution = std::bit_ceil(2 * length - 1);
    const bool direct = cost_of(length) <= 3 * cost_of(convolution);
    p = {setup.type(0), x.count(0, x.rank() - 2), length, direct ? length : convolution};
    INLAY_TRY_ASSIGN(double* table, setup.allocate_table<double>(direct ? 2 * length : 6 * p.padded));
    const double turn = (layer.inverse ? 2 : -2) * std::numbers::pi;
    for (std::size_t k = 0; k < p.padded; ++k) {
      set_angle(table + 2 * k, turn * static_cast<double>(k) / static_cast<double>(p.padded));
    }
    if (!direct) {
      tabulate_chirp(p, turn, table);
    }
    setup.request_scratch(0, 4 * p.padded * sizeof(double));
    setup.name_kernel(direct ? "stockham" : "bluestein");
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    io.parallel(p.signals, p.signals * p.padded * 64, [&](std::size_t number, std::size_t worker) {
      Halves halves{io.worker_scratch<double>(worker), io.worker_scratch<double>(worker) + 2 * p.padded};
      const auto first = static_cast<std::ptrdiff_t>(2 * number * p.length);
      load_elements(p.type, io.input(0), first, 1, 2 * p.length, halves.signal);
      if (p.padded == p.length) {
        transform(halves, io.table<double>(), p.length);
      } else {
        convolve_with_chirp(p, halves, io.table<double>());
      }
      store_elements(p.type, io.output(), first, 1, 2 * p.length, halves.signal);
    });
  }

 private:
  /// Each pass writes the spare half, and the two then change places.
  struct Halves {
    double* signal;
    double* spare;
  };

  static std::uint64_t cost_of(std::size_t length) {
    std::uint64_t factors = 0;
    std::size_t rest = length;
    for (std::size_t radix = 2; radix <= rest / radix; ++radix) {
      for (; rest % radix == 0; rest /= radix) {
        factors += radix;
      }
    }
    return (factors + rest) * length;
  }

  static void set_angle(double* number, double angle) {
    number[0] = std::cos(angle);
    number[1] = std::sin(angle);
  }

  /// x[k] *= y[k]
  [[gnu::noinline]] static void multiply(double* x, const double* y, std::size_t count) {
    for (; count > 0; --count, x += 2, y += 2) {
      const double real = x[0] * y[0] - x[1] * y[1];
      x[1] = x[0] * y[1] + x[1] * y[0];
      x[0] = real;
    }
  }

  [[gnu::cold]] static void tabulate_chirp(const Params& p, double turn, double* table) {
    double* spectrum = table + 2 * p.padded;
    double* chirp = spectrum + 2 * p.padded;
    const auto angle = [&](std::uint64_t n) {
      // The square is reduced as an integer, since a large angle would lose its last digits.
      const std::uint64_t period = 2 * std::uint64_t{p.length};
      return turn * static_cast<double>(n * n % period) / static_cast<double>(period);
    };
    std::fill_n(spectrum, 2 * p.padded, 0.0);
    for (std::size_t n = 0; n < p.length; ++n) {
      set_angle(spectrum + 2 * n, -angle(n));
      set_angle(spectrum + 2 * ((p.padded - n) % p.padded), -angle(n));
    }
    Halves halves{spectrum, chirp};
    transform(halves, table, p.padded);
    for (std::size_t i = 0; i < 2 * p.padded; ++i) {
      spectrum[i] = halves.signal[i] / static_cast<double>(p.padded);
    }
    for (std::size_t n = 0; n < p.length; ++n) {
      set_angle(chirp + 2 * n, angle(n));
    }
  }

  static void convolve_with_chirp(const Params& p, Halves& halves, const double* table) {
    const double* spectrum = table + 2 * p.padded;
    const double* chirp = spectrum + 2 * p.padded;
    multiply(halves.signal, chirp, p.length);
    std::fill(halves.signal + 2 * p.length, halves.signal + 2 * p.padded, 0.0);
    transform(halves, table, p.padded);
    multiply(halves.signal, spectrum, p.padded);
    // A second transform undoes the first, but leaves element n at -n.
    transform(halves, table, p.padded);
    for (std::size_t n = 0; n < p.length; ++n) {
      std::copy_n(halves.signal + 2 * ((p.padded - n) % p.padded), 2, halves.spare + 2 * n);
    }
    std::swap(halves.signal, halves.spare);
    multiply(halves.signal, chirp, p.length);
  }

  /// One pass for each prime factor.
  [[gnu::noinline]] static void transform(Halves& halves, const double* roots, std::size_t length) {
    for (std::size_t rest = length, radix = 2; rest > 1; ++radix) {
      for (; rest % radix == 0; rest /= radix) {
        combine(halves.signal, halves.spare, roots, length / rest, radix, rest / radix);
        std::swap(halves.signal, halves.spare);
      }
    }
  }

  /// `in` is [done, radix * rest]: each column is the transform of one decimated signal. `out` is [done * radix, rest].
  static void combine(const double* in, double* out, const double* roots, std::size_t done, std::size_t radix,
                      std::size_t rest) {
    const std::size_t length = done * radix * rest;
    for (std::size_t k = 0; k < done * radix; ++k, out += 2 * rest) {
      const double* source = in + 2 * (k % done) * radix * rest;
      std::copy_n(source, 2 * rest, out);
      for (std::size_t q = 1, root = 0; q < radix; ++q) {
        source += 2 * rest;
        root += k * rest;
        root -= root >= length ? length : 0;
        const double real = roots[2 * root];
        const double imaginary = roots[2 * root + 1];
        for (std::size_t j = 0; j < 2 * rest; j += 2) {
          out[j] += real * source[j] - imaginary * source[j + 1];
          out[j + 1] += real * source[j + 1] + imaginary * source[j];
        }
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Fourier, Backend> : detail::FourierKernel {};

}  // namespace inlay

// ---- inlay/kernels/matmul/determinant.hpp
// The Determinant kernel. It computes in double, whatever the type.

#include <cmath>

namespace inlay {
namespace detail {

struct DeterminantKernel {
  struct Params {
    DType type;
    std::size_t matrices, size;
  };

  [[gnu::cold]] static Status configure(const Determinant& /*layer*/, Setup& setup, Params& p) {
    p = {setup.type(0), setup.output().count(), static_cast<std::size_t>(setup.shape(0).back())};
    setup.request_scratch(p.size * p.size * sizeof(double));
    return {};
  }

  /// Gaussian elimination with partial pivoting.
  static double eliminate(double* a, std::size_t n) {
    double determinant = 1;
    for (std::size_t k = 0; k < n && determinant != 0; ++k) {
      std::size_t pivot = k;
      for (std::size_t row = k + 1; row < n; ++row) {
        pivot = std::fabs(a[row * n + k]) > std::fabs(a[pivot * n + k]) ? row : pivot;
      }
      if (pivot != k) {
        std::swap_ranges(a + k * n, a + (k + 1) * n, a + pivot * n);
        determinant = -determinant;
      }
      determinant *= a[k * n + k];
      for (std::size_t row = k + 1; row < n && determinant != 0; ++row) {
        const double factor = a[row * n + k] / a[k * n + k];
        for (std::size_t column = k + 1; column < n; ++column) {
          a[row * n + column] -= factor * a[k * n + column];
        }
      }
    }
    return determinant;
  }

  static void run(const Params& p, const Operands& operands) {
    auto* matrix = operands.scratch<double>();
    const std::size_t cells = p.size * p.size;
    for (std::size_t i = 0; i < p.matrices; ++i) {
      load_elements(p.type, operands.input(0), static_cast<std::ptrdiff_t>(i * cells), 1, cells, matrix);
      store_element(p.type, operands.output(), i, eliminate(matrix, p.size));
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Determinant, Backend> : detail::DeterminantKernel {};

}  // namespace inlay

// ---- inlay/kernels/matmul/matmul.hpp
// The MatMul kernel: the packed GEMM for float32, and plain loops for the other types.

namespace inlay {
namespace detail {

/// Integers wrap, so one unsigned version serves them all.
template <class Wide>
[[gnu::noinline]] void plain_matmul(const MatMulPlan& p, const Operands& io) {
  std::array<Wide, wide_chunk> left;
  std::array<Wide, wide_chunk> right;
  for (std::size_t line = 0; line < p.batch.count() * p.rows; ++line) {
    const std::size_t a = p.offset(p.a, line / p.rows) + line % p.rows * p.a.outer_stride;
    const std::size_t b = p.offset(p.b, line / p.rows);
    for (std::size_t column = 0; column < p.columns; ++column) {
      Wide sum = 0;
      for (std::size_t k = 0; k < p.depth; k += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, p.depth - k);
        const auto load = [&](std::size_t input, std::size_t first, std::size_t step, Wide* chunk) {
          load_elements(p.type, io.input(input), static_cast<std::ptrdiff_t>(first + k * step),
                        static_cast<std::ptrdiff_t>(step), size, chunk);
        };
        load(0, a, p.a.depth_stride, left.data());
        load(1, b + column * p.b.outer_stride, p.b.depth_stride, right.data());
        for (std::size_t i = 0; i < size; ++i) {
          sum += left[i] * right[i];
        }
      }
      store_element(p.type, io.output(), line * p.columns + column, sum);
    }
  }
}

inline void plain_matmul(const MatMulPlan& plan, const Operands& io) {
  is_float(plan.type) ? plain_matmul<double>(plan, io) : plain_matmul<std::uint64_t>(plan, io);
}

}  // namespace detail

template <class Backend>
struct Kernel<MatMul, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::MatMulPlan plan;
    detail::Blocking blocking;
  };

  [[gnu::cold]] static Status configure(const MatMul& layer, Setup& setup, Params& params) {
    const detail::MatMulPlan& p = params.plan = detail::MatMulPlan::of(layer, setup);
    if (p.type == dtype_of<Scalar>) {
      params.blocking = detail::Blocking::of(setup.target(), p.rows, p.columns, p.depth);
      const std::size_t elements = detail::packed_gemm_size(setup.target().floats, p.columns, p.depth) +
                                   (p.a.depth_stride != 1 ? p.rows * p.depth : 0);
      p.batch.count() == 1 ? setup.request_scratch(elements * sizeof(Scalar))
                           : setup.request_scratch(0, elements * sizeof(Scalar));
      setup.name_kernel("gemm");
    }
    return {};
  }

  static void run(const Params& params, const Operands& io) {
    const detail::MatMulPlan& p = params.plan;
    if (p.type != dtype_of<Scalar>) {
      return detail::plain_matmul(p, io);
    }
    const auto& micro = detail::micro_kernels<Backend>(io);
    if (p.batch.count() == 1) {
      return detail::multiply(micro, params.blocking, prepare(p, io, 0, io.scratch<Scalar>()), io);
    }
    io.parallel(p.batch.count(), p.batch.count() * params.blocking.cost(), [&](std::size_t index, std::size_t worker) {
      detail::multiply(micro, params.blocking, prepare(p, io, index, io.worker_scratch<Scalar>(worker)), Operands());
    });
  }

 private:
  /// Packs b, and copies a if its rows are not contiguous.
  [[gnu::noinline]] static detail::MatrixProduct<Scalar> prepare(const detail::MatMulPlan& p, const Operands& io,
                                                                 std::size_t index, Scalar* scratch) {
    const detail::GemmTile& tile = detail::micro_kernels<Backend>(io).target.floats;
    detail::pack_gemm<Scalar>(tile, p.columns, p.depth,
                              {io.input<Scalar>(1) + p.offset(p.b, index), p.b.outer_stride, p.b.depth_stride},
                              scratch);
    const Scalar* a = io.input<Scalar>(0) + p.offset(p.a, index);
    if (p.a.depth_stride != 1) {
      Scalar* rows = scratch + detail::packed_gemm_size(tile, p.columns, p.depth);
      for (std::size_t row = 0; row < p.rows; ++row) {
        for (std::size_t k = 0; k < p.depth; ++k) {
          rows[row * p.depth + k] = a[k * p.a.depth_stride + row];
        }
      }
      a = rows;
    }
    return {a, p.depth, scratch, io.output<Scalar>() + index * p.rows * p.columns, p.columns};
  }
};

}  // namespace inlay

// ---- inlay/kernels/movement/cache_update.hpp
// The CacheUpdate kernel. Where the output lies on the cache, as when it is carried, only the entries move.

namespace inlay {

template <class Backend>
struct Kernel<CacheUpdate, Backend> {
  /// Each tensor is [lines, positions, pieces, piece_bytes]. The batch lies among the lines, or else among the pieces.
  struct Params {
    std::size_t lines;
    std::size_t cached;
    std::size_t entries;
    std::size_t length;
    std::size_t pieces;
    std::size_t piece_bytes;
    std::size_t batch;
    /// The consecutive lines that belong to one index of the batch. 0 if it lies among the pieces.
    std::size_t batch_lines;
  };

  [[gnu::cold]] static Status configure(const CacheUpdate& layer, Setup& setup, Params& p) {
    const Shape& shape = setup.output().shape;
    const std::size_t axis = detail::wrap_axis(layer.axis, shape.rank());
    const std::size_t batch_axis = detail::wrap_axis(layer.batch_axis, shape.rank());
    const std::size_t inner = std::max(axis, batch_axis) + 1;
    p = {.lines = shape.count(0, axis),
         .cached = setup.shape(0).count(axis, axis + 1),
         .entries = setup.shape(1).count(axis, axis + 1),
         .length = shape.count(axis, axis + 1),
         .pieces = shape.count(axis + 1, inner),
         .piece_bytes = shape.count(inner) * size_of(setup.type(0)),
         .batch = shape.count(batch_axis, batch_axis + 1),
         .batch_lines = batch_axis < axis ? shape.count(batch_axis + 1, axis) : 0};
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const std::span starts(io.input<std::int64_t>(2), p.batch);
    const auto length = static_cast<std::int64_t>(p.length);
    for (const std::int64_t start : starts) {
      if (start < 0 || start > length - static_cast<std::int64_t>(p.entries)) {
        return {"the entries from position {} on do not fit a cache of length {}", start, length};
      }
    }
    const std::size_t position_bytes = p.pieces * p.piece_bytes;
    const auto* entry = io.input<std::byte>(1);
    for (std::size_t line = 0; line < p.lines; ++line) {
      std::byte* output = io.output<std::byte>() + line * p.length * position_bytes;
      if (const std::byte* cache = io.input<std::byte>(0) + line * p.cached * position_bytes; cache != output) {
        detail::copy_bytes(output, cache, p.cached * position_bytes);
      }
      std::memset(output + p.cached * position_bytes, 0, (p.length - p.cached) * position_bytes);
      for (std::size_t piece = 0; piece < p.entries * p.pieces; ++piece, entry += p.piece_bytes) {
        const std::int64_t start = starts[(p.batch_lines != 0 ? line / p.batch_lines : piece) % p.batch];
        std::memcpy(output + static_cast<std::size_t>(start) * position_bytes + piece * p.piece_bytes, entry,
                    p.piece_bytes);
      }
    }
    return {};
  }
};

}  // namespace inlay

// ---- inlay/kernels/movement/concat.hpp
// Concat and Split: the same copy between a whole and its parts, in opposite directions.

namespace inlay {
namespace detail {

/// The whole is a matrix of bytes, and each part some of its columns. The table holds the parts' widths.
struct PartsCopy {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::size_t parts = 0;
  bool splits = false;

  [[gnu::cold]] Status configure(Setup& setup, std::int64_t axis, bool split) {
    const TensorInfo& whole = split ? setup.input(0) : setup.output();
    const std::size_t first = wrap_axis(axis, whole.shape.rank());
    *this = {whole.shape.count(0, first), whole.shape.count(first) * size_of(whole.type),
             split ? setup.output_count() : setup.input_count(), split};
    (split ? setup.needs().split_rows : setup.needs().joined_rows) = rows;
    INLAY_TRY_ASSIGN(std::uint64_t* widths, setup.allocate_table<std::uint64_t>(parts));
    for (std::size_t i = 0; i < parts; ++i) {
      widths[i] = (split ? setup.output(i).shape : setup.shape(i)).count(first) * size_of(whole.type);
    }
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io) const {
    const std::byte* whole = splits ? io.input<std::byte>(0) : io.output<std::byte>();
    const auto is_in_place = [&](std::size_t i, std::size_t offset) {
      return (splits ? io.output(i) : io.input(i)) == whole + offset;
    };
    bool done = true;
    for (std::size_t i = 0, offset = 0; i < parts; offset += static_cast<std::size_t>(io.table<std::uint64_t>()[i++])) {
      done = done && is_in_place(i, offset);
    }
    parallel_pieces(io, done ? 0 : rows, width, [&](std::size_t row, std::size_t count, std::size_t /*worker*/) {
      const auto whole_step = static_cast<std::ptrdiff_t>(width);
      std::size_t offset = 0;
      for (std::size_t i = 0; i < parts; ++i) {
        const auto bytes = static_cast<std::size_t>(io.table<std::uint64_t>()[i]);
        const auto part_step = static_cast<std::ptrdiff_t>(bytes);
        const std::size_t moved = is_in_place(i, offset) ? 0 : count;
        const std::size_t in_whole = row * width + offset;
        if (splits) {
          copy_items(io.output<std::byte>(i) + row * bytes, whole + in_whole, bytes, {moved, {whole_step, part_step}});
        } else {
          copy_items(io.output<std::byte>() + in_whole, io.input<std::byte>(i) + row * bytes, bytes,
                     {moved, {part_step, whole_step}});
        }
        offset += bytes;
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Concat, Backend> {
  using Params = detail::PartsCopy;

  [[gnu::cold]] static Status configure(const Concat& layer, Setup& setup, Params& copy) {
    return copy.configure(setup, layer.axis, false);
  }
  static void run(const Params& copy, const Operands& io) { copy.run(io); }
};

template <class Backend>
struct Kernel<Split, Backend> {
  using Params = detail::PartsCopy;

  [[gnu::cold]] static Status configure(const Split& layer, Setup& setup, Params& copy) {
    return copy.configure(setup, layer.axis, true);
  }
  static void run(const Params& copy, const Operands& io) { copy.run(io); }
};

}  // namespace inlay

// ---- inlay/kernels/movement/gather.hpp
// Gather, GatherElements and GatherNd. Each first turns its indices into checked item numbers, and then copies items.

namespace inlay {
namespace detail {

/// Turns input 1 into one pick for each tuple of indices: the number of an item of input 0. They land in the scratch.
struct Picks {
  DType index_type = DType::Int64;
  /// The extents that the indices of a tuple must fit, and the items that a step of each one skips.
  Dims extents{};
  Dims steps{};
  /// Over the tuples: the item that an all-zero tuple would pick.
  Walk origins{};
  std::size_t count = 0;
  std::size_t item_bytes = 0;

  /// An item is all of input 0's axes from `first_item_axis` on.
  [[gnu::cold]] void finish(Setup& setup, std::size_t first_item_axis) {
    index_type = setup.type(1);
    count = origins.count();
    item_bytes = setup.shape(0).count(first_item_axis) * size_of(setup.type(0));
    setup.request_scratch(count * sizeof(std::size_t));
  }

  [[gnu::cold]] void of_elements(Setup& setup, std::int64_t axis) {
    const Shape& x = setup.shape(0);
    const std::size_t indexed = wrap_axis(axis, x.rank());
    extents = {x[indexed]};
    steps = {x.product(indexed + 1)};
    for (std::size_t i = 0; i < x.rank(); ++i) {
      origins.push(setup.shape(1)[i], places(i == indexed ? 0 : x.product(i + 1)));
    }
    finish(setup, x.rank());
  }

  [[gnu::cold]] void of_tuples(Setup& setup, std::size_t batch_axes) {
    const Shape& x = setup.shape(0);
    const Shape& indices = setup.shape(1);
    const std::size_t end = batch_axes + static_cast<std::size_t>(indices.back());
    for (std::size_t i = batch_axes; i < end; ++i) {
      extents.push_back(x[i]);
      steps.push_back(x.product(i + 1, end));
    }
    origins.push(x.product(0, batch_axes), places(x.product(batch_axes, end)));
    origins.push(indices.product(batch_axes, indices.rank() - 1), places(0));
    finish(setup, end);
  }

  [[gnu::noinline]] Fault resolve(const Operands& io) const {
    auto* picks = io.scratch<std::size_t>();
    std::size_t filled = 0;
    for (Cursor at(origins); at; at.advance()) {
      picks[filled++] = static_cast<std::size_t>(at[0]);
    }
    std::array<std::int64_t, wide_chunk> chunk;
    const std::size_t length = extents.size();
    for (std::size_t entry = 0; entry < length; ++entry) {
      const std::int64_t extent = extents[entry];
      const std::int64_t least = index_type == DType::UInt64 ? 0 : -extent;
      for (std::size_t done = 0; done < count; done += wide_chunk) {
        const std::size_t size = std::min(wide_chunk, count - done);
        load_elements(index_type, io.input(1), static_cast<std::ptrdiff_t>(done * length + entry),
                      static_cast<std::ptrdiff_t>(length), size, chunk.data());
        for (std::size_t i = 0; i < size; ++i) {
          if (chunk[i] < least || chunk[i] >= extent) {
            return {"index {} is out of range for an axis of {} elements", chunk[i], extent};
          }
          picks[done + i] += static_cast<std::size_t>((chunk[i] < 0 ? chunk[i] + extent : chunk[i]) * steps[entry]);
        }
      }
    }
    return {};
  }
};

/// Input 0 is [batches, repeats, block]. All blocks of a batch are read with that batch's share of the picks.
struct GatherParams {
  Picks picks{};
  std::size_t batches = 1;
  std::size_t repeats = 1;
  std::size_t block_bytes = 0;
};

struct GatherKernel {
  using Params = GatherParams;

  [[gnu::noinline]] static Fault run(const Params& p, const Operands& io) {
    if (const Fault fault = p.picks.resolve(io)) {
      return fault;
    }
    const std::size_t share = p.picks.count / p.batches;
    const std::size_t bytes = p.picks.item_bytes;
    if (p.batches == 1 && share <= 4 && bytes < 32) {
      // As in a channel shuffle: each pick is one strided copy, and not a call for every few bytes.
      parallel_pieces(io, p.repeats, p.block_bytes, [&](std::size_t block, std::size_t count, std::size_t) {
        for (std::size_t i = 0; i < share; ++i) {
          copy_items(io.output<std::byte>() + (block * share + i) * bytes,
                     io.input<std::byte>(0) + block * p.block_bytes + io.scratch<std::size_t>()[i] * bytes, bytes,
                     {count, {static_cast<std::ptrdiff_t>(p.block_bytes), static_cast<std::ptrdiff_t>(share * bytes)}});
        }
      });
      return {};
    }
    parallel_pieces(io, p.picks.count * p.repeats, bytes, [&](std::size_t item, std::size_t left, std::size_t) {
      std::size_t skip = item % share;
      for (std::size_t block = item / share; left > 0; ++block, skip = 0) {
        const std::size_t size = std::min(left, share - skip);
        const std::size_t batch = p.batches == 1 ? 0 : block / p.repeats;
        gather_items(io.output<std::byte>() + item * bytes, io.input<std::byte>(0) + block * p.block_bytes, bytes,
                     io.scratch<std::size_t>() + batch * share + skip, size);
        item += size;
        left -= size;
      }
    });
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Gather, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const Gather& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const std::size_t axis = detail::wrap_axis(layer.axis, x.rank());
    const auto batch_axes = static_cast<std::size_t>(layer.batch_dims);
    p = {{}, x.count(0, batch_axes), x.count(batch_axes, axis), x.count(axis) * size_of(setup.type(0))};
    p.picks.extents = {x[axis]};
    p.picks.steps = {1};
    p.picks.origins.push(setup.shape(1).product(), {});
    p.picks.finish(setup, axis + 1);
    return {};
  }
};

template <class Backend>
struct Kernel<GatherElements, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const GatherElements& layer, Setup& setup, Params& p) {
    p = {};
    p.picks.of_elements(setup, layer.axis);
    return {};
  }
};

template <class Backend>
struct Kernel<GatherNd, Backend> : detail::GatherKernel {
  [[gnu::cold]] static Status configure(const GatherNd& layer, Setup& setup, Params& p) {
    p = {};
    p.picks.of_tuples(setup, static_cast<std::size_t>(layer.batch_dims));
    return {};
  }
};

}  // namespace inlay

// ---- inlay/kernels/movement/nonzero_unique.hpp
// NonZero and Unique.

namespace inlay {
namespace detail {

struct NonZeroKernel {
  using Params = TensorInfo;

  [[gnu::cold]] static Status configure(const NonZero& /*layer*/, Setup& setup, Params& x) {
    x = setup.input(0);
    setup.request_scratch(x.count() * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& x, const Operands& io) {
    auto* found = io.scratch<std::size_t>();
    const std::size_t elements = x.count();
    std::size_t count = 0;
    std::array<double, wide_chunk> chunk;
    for (std::size_t done = 0; done < elements; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, elements - done);
      load_elements(x.type, io.input(0), static_cast<std::ptrdiff_t>(done), 1, size, chunk.data());
      for (std::size_t i = 0; i < size; ++i) {
        found[count] = done + i;
        count += chunk[i] != 0 ? 1 : 0;
      }
    }
    void* data = nullptr;
    const Fault fault =
        io.allocate_output(0, {static_cast<std::int64_t>(x.shape.rank()), static_cast<std::int64_t>(count)}, data);
    for (std::size_t axis = x.shape.rank(); !fault && axis-- > 0;) {
      const auto extent = static_cast<std::size_t>(x.shape[axis]);
      for (std::size_t i = 0; i < count; ++i) {
        static_cast<std::int64_t*>(data)[axis * count + i] = static_cast<std::int64_t>(found[i] % extent);
        found[i] /= extent;
      }
    }
    return fault;
  }
};

struct UniqueKernel {
  struct Params {
    TensorInfo x;
    std::size_t axis;
    Fibres fibres;
    bool sorted;
    std::size_t outputs;
  };

  [[gnu::cold]] static Status configure(const Unique& layer, Setup& setup, Params& p) {
    const Shape shape = layer.along_axis ? setup.shape(0) : Shape{setup.shape(0).product()};
    const std::int64_t axis = layer.along_axis ? layer.axis : 0;
    p = {{setup.type(0), shape},
         wrap_axis(axis, shape.rank()),
         Fibres::along(shape, axis),
         layer.sorted,
         setup.output_count()};
    setup.request_scratch(shape.count() * sizeof(std::uint64_t) + 3 * p.fibres.extent * sizeof(std::size_t));
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    const std::size_t slices = p.fibres.extent;
    const std::size_t width = p.fibres.count();
    auto* keys = io.scratch<std::uint64_t>();
    auto* order = reinterpret_cast<std::size_t*>(keys + slices * width);
    std::size_t* leaders = order + slices;    // The first slice that equals each one.
    std::size_t* numbers = leaders + slices;  // Of a leader: its place in the output.
    for (std::size_t i = 0; i < p.fibres.outer * slices; ++i) {
      load_keys(p.x.type, io.input(0), static_cast<std::ptrdiff_t>(i * p.fibres.inner), 1, p.fibres.inner, false,
                keys + i % slices * width + i / slices * p.fibres.inner);
    }
    sort_all_rows(keys, width, order, slices, slices);
    for (std::size_t i = 0; i < slices; ++i) {
      const std::uint64_t* row = keys + order[i] * width;
      const bool repeats = i > 0 && std::equal(row, row + width, keys + order[i - 1] * width);
      leaders[order[i]] = repeats ? leaders[order[i - 1]] : order[i];
    }
    std::size_t count = 0;
    for (std::size_t i = 0; i < slices; ++i) {
      if (const std::size_t slice = p.sorted ? order[i] : i; leaders[slice] == slice) {
        numbers[slice] = count;
        order[count++] = slice;
      }
    }
    for (std::size_t output = 0; output < p.outputs; ++output) {
      Shape shape = output == 0 ? p.x.shape : Shape{0};
      shape[output == 0 ? p.axis : 0] = static_cast<std::int64_t>(output == 2 ? slices : count);
      void* data = nullptr;
      if (const Fault fault = io.allocate_output(output, shape, data)) {
        return fault;
      }
      auto* list = static_cast<std::int64_t*>(data);
      const std::size_t bytes = p.fibres.inner * size_of(p.x.type);
      for (std::size_t i = 0; output == 0 && i < p.fibres.outer; ++i) {
        gather_items(static_cast<std::byte*>(data) + i * count * bytes, io.input<std::byte>(0) + i * slices * bytes,
                     bytes, order, count);
      }
      for (std::size_t i = 0; output > 0 && i < shape.count(); ++i) {
        list[i] = static_cast<std::int64_t>(output == 1 ? order[i] : (output == 2 ? numbers[leaders[i]] : 0));
      }
      for (std::size_t i = 0; output == 3 && i < slices; ++i) {
        ++list[numbers[leaders[i]]];
      }
    }
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<NonZero, Backend> : detail::NonZeroKernel {};

template <class Backend>
struct Kernel<Unique, Backend> : detail::UniqueKernel {};

}  // namespace inlay

// ---- inlay/kernels/movement/strided_copy.hpp
// StridedCopy: the one engine behind the layers that only rearrange or repeat elements.

namespace inlay::detail {

/// Copies one plane of items for each position of a walk. Steps are in bytes: first the source's, then the target's.
struct StridedCopy {
  /// All but Runs transpose, with a micro-kernel.
  enum class Method : std::uint8_t { Runs, Words, BytePlanes };

  Walk planes{};
  WalkAxis rows{};
  WalkAxis columns{};
  std::size_t item_bytes = 0;
  std::ptrdiff_t source_origin = 0;
  Method method = Method::Runs;

  /// `walk` lists the target's axes in order.
  [[gnu::cold, gnu::noinline]] static StridedCopy plan(const Walk& walk, std::size_t element_bytes) {
    StridedCopy copy{.planes = walk, .item_bytes = element_bytes};
    Walk& planes = copy.planes;
    const auto element = static_cast<std::ptrdiff_t>(element_bytes);
    if (planes.rank > 0 && planes.axes[planes.rank - 1].steps == places(element, element)) {
      copy.item_bytes *= planes.pop().extent;
    }
    copy.columns = planes.pop();
    // Where the source is contiguous along another axis, that one gives the rows, so that both sides use whole lines.
    const auto item = static_cast<std::ptrdiff_t>(copy.item_bytes);
    for (std::size_t i = 0; i + 1 < planes.rank; ++i) {
      if (planes.axes[i].steps[0] == item && item < 64) {
        std::swap(planes.axes[i], planes.axes[i + 1]);
      }
    }
    copy.rows = planes.pop();

    return copy;
  }

  [[gnu::cold]] void choose_method(std::size_t element_bytes, const Target& target) {
    const auto element = static_cast<std::ptrdiff_t>(element_bytes);
    if (!target.has_vectors || item_bytes != element_bytes || rows.steps[0] != element || columns.steps[1] != element ||
        columns.steps[0] <= 0) {
      return;
    }
    if (element == 4 && transposition().suits_vectors(target.narrowest_lanes)) {
      method = Method::Words;
    } else if (element == 1 && columns.extent == 3 && rows.steps[1] == 3) {
      method = Method::BytePlanes;
    }
  }

  [[nodiscard]] Transposition transposition() const {
    return {rows.extent, columns.extent, static_cast<std::size_t>(columns.steps[0]) / item_bytes,
            static_cast<std::size_t>(rows.steps[1]) / item_bytes};
  }

  /// `transposer` is the method's, or null for Runs.
  [[gnu::noinline]] void run(const Operands& io, std::byte* to, const std::byte* from, Transposer transposer) const {
    const std::size_t plane_bytes = rows.extent * columns.extent * item_bytes;
    // Threads share a large plane by its longer side, in bands that stay wide enough for the transposer.
    const bool by_rows = rows.extent > columns.extent;
    const std::size_t length = by_rows ? rows.extent : columns.extent;
    const std::size_t bands = std::max<std::size_t>(std::min(plane_bytes >> 17, length / 64), 1);
    const std::size_t band_length = length / bands / 16 * 16;
    parallel_pieces(io, planes.count() * bands, plane_bytes / bands, [&](std::size_t first, std::size_t count, auto) {
      StridedCopy::Plane plane{rows, columns, transposition()};
      const WalkAxis& cut = by_rows ? rows : columns;
      // With several bands, a piece is exactly one of them.
      const std::size_t start = first % bands * band_length;
      const std::size_t size = first % bands + 1 == bands ? length - start : band_length;
      (by_rows ? plane.rows : plane.columns).extent = size;
      (by_rows ? plane.transposition.rows : plane.transposition.columns) = size;
      for (Cursor at(planes, first / bands, count); at; at.advance()) {
        const std::byte* source = from + source_origin + at[0] + static_cast<std::ptrdiff_t>(start) * cut.steps[0];
        std::byte* target = to + at[1] + static_cast<std::ptrdiff_t>(start) * cut.steps[1];
        if (transposer != nullptr) {
          transposer(plane.transposition, target, source);
        } else {
          copy_plane(plane, target, source);
        }
      }
    });
  }

 private:
  struct Plane {
    WalkAxis rows;
    WalkAxis columns;
    Transposition transposition;
  };

  void copy_plane(const Plane& plane, std::byte* to, const std::byte* from) const {
    const auto item = static_cast<std::ptrdiff_t>(item_bytes);
    if (plane.columns.extent >= 32 && columns.steps == places(0, item)) {
      for (std::ptrdiff_t row = 0; row < static_cast<std::ptrdiff_t>(plane.rows.extent); ++row) {
        repeat_item(to + row * rows.steps[1], from + row * rows.steps[0], item_bytes, plane.columns.extent);
      }
      return;
    }

    // The inner loop takes the rows if the columns are too few to repay it. In a transposition, it takes so few items
    // at a time that their cache lines last until the next pass.
    const bool swaps = plane.columns.extent < 8 && plane.rows.extent > plane.columns.extent;
    const WalkAxis& inner = swaps ? plane.rows : plane.columns;
    const WalkAxis& outer = swaps ? plane.columns : plane.rows;
    const std::size_t strip = swaps || rows.steps[0] == item ? 128 : inner.extent;
    for (std::size_t done = 0; done < inner.extent; done += strip) {
      const auto skipped = static_cast<std::ptrdiff_t>(done);
      copy_items(to + skipped * inner.steps[1], from + skipped * inner.steps[0], item_bytes,
                 {std::min(strip, inner.extent - done), inner.steps}, outer);
    }
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/movement/pad.hpp
// Pad: copies the interior, then grows the border from the innermost axis outwards, out of what is already written.

namespace inlay {
namespace detail {

struct PadKernel {
  struct Params {
    PadMode mode;
    TensorInfo output;
    /// In the output: where the cells that come from the input start on each axis, and how many they are.
    Dims before;
    Shape kept;
    StridedCopy interior;
    std::ptrdiff_t interior_origin;
  };

  [[gnu::cold]] static Status configure(const Pad& layer, Setup& setup, Params& p) {
    INLAY_TRY_ASSIGN(const Border border, pad_border(setup));
    const Shape& x = setup.shape(0);
    const auto element = static_cast<std::int64_t>(size_of(setup.type(0)));
    p = {layer.mode, setup.output(), {}, {}, {}, 0};
    Walk walk;
    std::int64_t source_origin = 0;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      const std::int64_t cropped = std::clamp<std::int64_t>(-border.begin[axis], 0, x[axis]);
      const Places steps = places(x.product(axis + 1) * element, p.output.shape.product(axis + 1) * element);
      p.before.push_back(std::clamp<std::int64_t>(border.begin[axis], 0, p.output.shape[axis]));
      p.kept.push_back(std::max<std::int64_t>(x[axis] - cropped + std::min<std::int64_t>(border.end[axis], 0), 0));
      walk.push(p.kept[axis], steps);
      source_origin += cropped * steps[0];
      p.interior_origin += static_cast<std::ptrdiff_t>(p.before[axis] * steps[1]);
    }
    p.interior = StridedCopy::plan(walk, size_of(setup.type(0)));
    p.interior.source_origin = static_cast<std::ptrdiff_t>(source_origin);
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::uint64_t zero = 0;
    const auto* value = static_cast<const std::byte*>(io.input(2) != nullptr ? io.input(2) : &zero);
    if (p.kept.count() == 0) {
      repeat_item(io.output<std::byte>(), value, size_of(p.output.type), p.output.count());
      return;
    }
    p.interior.run(io, io.output<std::byte>() + p.interior_origin, io.input<std::byte>(0), nullptr);
    for (std::size_t axis = p.kept.rank(); axis-- > 0;) {
      if (p.kept[axis] != p.output.shape[axis]) {
        grow(p, axis, io.output<std::byte>(), value);
      }
    }
  }

 private:
  /// The cell of `count` that stands for one outside them.
  static std::int64_t folded(PadMode mode, std::int64_t cell, std::int64_t count) {
    if (mode == PadMode::Edge || count == 1) {
      return std::clamp<std::int64_t>(cell, 0, count - 1);
    }
    const std::int64_t period = mode == PadMode::Wrap ? count : 2 * count - (mode == PadMode::Reflect ? 2 : 0);
    const std::int64_t phase = (cell % period + period) % period;
    return phase < count ? phase : period - phase - (mode == PadMode::Symmetric ? 1 : 0);
  }

  /// Writes the border of one axis: all of the later axes, within the interior of the earlier ones.
  static void grow(const Params& p, std::size_t axis, std::byte* output, const std::byte* value) {
    const std::size_t element = size_of(p.output.type);
    const auto bytes_after = [&](std::size_t i) {
      return static_cast<std::ptrdiff_t>(p.output.shape.count(i + 1) * element);
    };
    Walk walk;
    for (std::size_t i = 0; i < axis; ++i) {
      walk.push(p.kept[i], places(p.mode == PadMode::Constant ? 0 : bytes_after(i), bytes_after(i)));
      output += p.before[i] * bytes_after(i);
    }
    const WalkAxis line = walk.pop();
    const std::ptrdiff_t cell_bytes = bytes_after(axis);
    const std::array<std::array<std::int64_t, 2>, 2> sides{
        {{0, p.before[axis]}, {p.before[axis] + p.kept[axis], p.output.shape[axis]}}};
    for (Cursor at(walk); at; at.advance()) {
      std::byte* cells = output + at[1];
      for (const auto& [first, last] : sides) {
        if (p.mode == PadMode::Constant) {
          const auto bytes = static_cast<std::size_t>((last - first) * cell_bytes);
          std::byte* side = cells + first * cell_bytes;
          repeat_item(side, value, element, bytes / element);
          if (line.extent > 1) {
            copy_items(side + line.steps[1], side, bytes, {line.extent - 1, line.steps});
          }
          continue;
        }
        for (std::int64_t cell = first; cell < last; ++cell) {
          const std::int64_t source = p.before[axis] + folded(p.mode, cell - p.before[axis], p.kept[axis]);
          copy_items(cells + cell * cell_bytes, cells + source * cell_bytes, static_cast<std::size_t>(cell_bytes),
                     line);
        }
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Pad, Backend> : detail::PadKernel {};

}  // namespace inlay

// ---- inlay/kernels/movement/rearrange.hpp
// Transpose, Slice, Expand, Tile, DepthToSpace and SpaceToDepth. Each only says where its output's axes read.

namespace inlay {
namespace detail {

/// The output as a strided view of the input, in elements. It may split the output's axes into more.
struct SourceView {
  Ints extents{};
  Ints steps{};
  std::int64_t origin = 0;

  [[gnu::cold, gnu::noinline]] static SourceView of(const Dims& extents, const Dims& steps) {
    return {Ints(extents), Ints(steps)};
  }

  [[gnu::cold, gnu::noinline]] static SourceView transposed(const Shape& shape, const Dims& order) {
    return of(permute(shape, order), permute(strides_of(shape), order));
  }

  [[nodiscard, gnu::cold, gnu::noinline]] StridedCopy plan(DType type) const {
    const auto element = static_cast<std::int64_t>(size_of(type));
    std::int64_t target_step = element;
    for (const std::int64_t extent : extents) {
      target_step *= extent;
    }
    Walk walk;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      target_step /= extents[axis];
      walk.push(extents[axis], places(steps[axis] * element, target_step));
    }
    StridedCopy copy = StridedCopy::plan(walk, size_of(type));
    copy.source_origin = static_cast<std::ptrdiff_t>(origin * element);
    return copy;
  }
};

[[gnu::cold]] inline SourceView source_view(const Transpose& layer, const Setup& setup) {
  return SourceView::transposed(setup.shape(0), *resolve_order(layer.order, setup.shape(0).rank()));
}

[[gnu::cold]] inline SourceView source_view(const DepthToSpace& layer, const Setup& setup) {
  const Shape& x = setup.shape(0);
  const std::int64_t block = layer.block;
  const std::int64_t channels = setup.output().shape[3];
  return layer.channels_outer ? SourceView::transposed({x[0], x[1], x[2], channels, block, block}, {0, 1, 4, 2, 5, 3})
                              : SourceView::transposed({x[0], x[1], x[2], block, block, channels}, {0, 1, 3, 2, 4, 5});
}

[[gnu::cold]] inline SourceView source_view(const SpaceToDepth& layer, const Setup& setup) {
  const Shape& y = setup.output().shape;
  return SourceView::transposed({y[0], y[1], layer.block, y[2], layer.block, setup.shape(0)[3]}, {0, 1, 3, 2, 4, 5});
}

[[gnu::cold]] inline SourceView source_view(const Slice& /*layer*/, const Setup& setup) {
  const SliceBox box = *slice_box(setup);
  SourceView view = SourceView::of(box.shape, strides_of(setup.shape(0)));
  for (std::size_t axis = 0; axis < box.shape.rank(); ++axis) {
    view.origin += box.starts[axis] * view.steps[axis];
    view.steps[axis] *= box.shape[axis] > 1 ? box.steps[axis] : 0;
  }
  return view;
}

[[gnu::cold]] inline SourceView source_view(const Expand& /*layer*/, const Setup& setup) {
  const Shape& y = setup.output().shape;
  return SourceView::of(y, broadcast_strides(setup.shape(0), y.rank()));
}

[[gnu::cold]] inline SourceView source_view(const Tile& /*layer*/, const Setup& setup) {
  const Shape& x = setup.shape(0);
  SourceView view;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    view.extents.append(Dims{setup.output().shape[axis] / x[axis], x[axis]});
    view.steps.append(Dims{0, x.product(axis + 1)});
  }
  return view;
}

template <class Backend>
struct RearrangeKernel {
  using Params = StridedCopy;

  template <class L>
  [[gnu::cold]] static Status configure(const L& layer, Setup& setup, Params& copy) {
    copy = source_view(layer, setup).plan(setup.type(0));
    copy.choose_method(size_of(setup.type(0)), setup.target());
    setup.name_kernel(copy.method == Method::Words ? "transpose" : "runs");
    return {};
  }

  static void run(const Params& copy, const Operands& io) {
    const auto& micro = micro_kernels<Backend>(io);
    Transposer transposer = nullptr;
    if (micro.target.has_vectors && copy.method != Method::Runs) {
      transposer = copy.method == Method::Words ? micro.transpose_words : micro.merge_byte_planes;
    }
    copy.run(io, io.output<std::byte>(), io.input<std::byte>(0), transposer);
  }

 private:
  using Method = StridedCopy::Method;
};

}  // namespace detail

template <class Backend>
struct Kernel<Transpose, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<DepthToSpace, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<SpaceToDepth, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Slice, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Expand, Backend> : detail::RearrangeKernel<Backend> {};

template <class Backend>
struct Kernel<Tile, Backend> : detail::RearrangeKernel<Backend> {};

}  // namespace inlay

// ---- inlay/kernels/movement/scatter.hpp
// ScatterElements and ScatterNd.

namespace inlay {
namespace detail {

struct ScatterKernel {
  struct Params {
    Picks picks{};
    DType type = DType::Float32;
    ScatterOp op = ScatterOp::Replace;
    std::size_t bytes = 0;
  };

  [[gnu::cold]] static Params describe(ScatterOp op, const Setup& setup) {
    return {{}, setup.type(0), op, setup.input(0).bytes()};
  }

  [[gnu::noinline]] static Fault run(const Params& p, const Operands& io) {
    if (const Fault fault = p.picks.resolve(io)) {
      return fault;
    }
    copy_bytes(io.output(), io.input(0), p.bytes);
    const std::size_t bytes = p.picks.item_bytes;
    for (std::size_t i = 0; i < p.picks.count; ++i) {
      std::byte* item = io.output<std::byte>() + io.scratch<std::size_t>()[i] * bytes;
      const std::byte* update = io.input<std::byte>(2) + i * bytes;
      if (p.op == ScatterOp::Replace) {
        std::memcpy(item, update, bytes);
      } else {
        merge(p, item, update);
      }
    }
    return {};
  }

 private:
  static void merge(const Params& p, std::byte* item, const std::byte* update) {
    constexpr std::array ops{ReduceOp::Sum, ReduceOp::Sum, ReduceOp::Product, ReduceOp::Min, ReduceOp::Max};
    visit_wide(p.type, [&]<class Wide>(Wide) {
      for (std::size_t i = 0; i < p.picks.item_bytes / size_of(p.type); ++i) {
        const Wide merged = combine(ops[static_cast<std::size_t>(p.op)], load_element<Wide>(p.type, item, i),
                                    load_element<Wide>(p.type, update, i));
        store_element(p.type, item, i, merged);
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ScatterElements, Backend> : detail::ScatterKernel {
  [[gnu::cold]] static Status configure(const ScatterElements& layer, Setup& setup, Params& p) {
    p = describe(layer.op, setup);
    p.picks.of_elements(setup, layer.axis);
    return {};
  }
};

template <class Backend>
struct Kernel<ScatterNd, Backend> : detail::ScatterKernel {
  [[gnu::cold]] static Status configure(const ScatterNd& layer, Setup& setup, Params& p) {
    p = describe(layer.op, setup);
    p.picks.of_tuples(setup, 0);
    return {};
  }
};

}  // namespace inlay

// ---- inlay/kernels/movement/views.hpp
// Kernels of the layers that only concern shapes.

namespace inlay {

/// The planner points a view at its input, so there is nothing to do.
template <Layer View, class Backend>
  requires(View::traits.view)
struct Kernel<View, Backend> {
  struct Params {};

  static Status configure(const View& /*layer*/, Setup& /*setup*/, Params& /*params*/) { return {}; }
  static void run(const Params& /*params*/, const Operands& /*io*/) {}
};

template <class Backend>
struct Kernel<ShapeOf, Backend> {
  using Params = Ints;

  [[gnu::cold]] static Status configure(const ShapeOf& layer, Setup& setup, Params& extents) {
    extents = layer.infer_elements(setup);
    return {};
  }

  static void run(const Params& extents, const Operands& io) {
    std::copy(extents.begin(), extents.end(), io.output<std::int64_t>());
  }
};

}  // namespace inlay

// ---- inlay/kernels/recurrent/cell.hpp
// What a recurrent cell does between its matrix products, for one sequence of the batch.

#include <cmath>

namespace inlay::detail {

/// One direction's view of the layer. Its pointers may be null.
template <class Micro>
struct RecurrentMath {
  const Micro& micro;
  const Recurrent& layer;
  std::size_t direction;
  std::size_t cells;
  const float* biases;
  const float* peepholes;
  const float* norm_scales;

  void clip(float bound, float* x, std::size_t count) const {
    if (bound > 0) {
      activate(micro, Unary::clamp(-bound, bound), x, x, count);
    }
  }

  /// `sums` holds the products of the input and the previous output. It is used up.
  void plain_step(float* sums, float* output) const {
    finish_gate(0, 0, sums, nullptr);
    std::copy_n(sums, cells, output);
  }

  /// Opens the update and reset gates.
  void gru_gates(float* sums) const {
    finish_gate(0, 0, sums, nullptr);
    finish_gate(1, 0, sums, nullptr);
  }

  /// `recurrent` is the hidden gate's product of the previous output.
  void gru_step(float* sums, float* recurrent, float* output) const {
    float* hidden = sums + 2 * cells;
    if (biases != nullptr) {
      micro.add_rows(recurrent, cells, recurrent, biases + 5 * cells);
    }
    if (layer.linear_before_reset) {
      micro.multiply_rows(recurrent, cells, recurrent, sums + cells);
    }
    micro.add_rows(hidden, cells, hidden, recurrent);
    finish_gate(2, 1, sums, nullptr);
    micro.mix_rows(output, cells, sums, hidden);
  }

  void lstm_step(float* sums, float* cell, float* output) const {
    float* forget = sums + 2 * cells;
    finish_gate(0, 0, sums, cell);
    if (layer.input_forget) {
      activate(micro, {UnaryOp::Affine, -1, 1}, sums, forget, cells);
    } else {
      finish_gate(2, 0, sums, cell);
    }
    finish_gate(3, 1, sums, nullptr);
    micro.multiply_rows(cell, cells, cell, forget);
    micro.add_product_of_rows(cell, cells, sums, sums + 3 * cells);
    clip(layer.cell_clip, cell, cells);
    finish_gate(1, 0, sums, cell);
    apply_function(2, cell, output);
    micro.multiply_rows(output, cells, output, sums + cells);
  }

 private:
  [[gnu::noinline]] void finish_gate(std::size_t gate, std::size_t function, float* sums, const float* cell) const {
    float* x = sums + gate * cells;
    if (peepholes != nullptr && cell != nullptr) {
      micro.add_product_of_rows(x, cells, peepholes + gate * cells, cell);
    }
    if (norm_scales != nullptr) {
      normalize(x);
      micro.multiply_rows(x, cells, x, norm_scales + gate * cells);
    }
    if (biases != nullptr) {
      micro.add_rows(x, cells, x, biases + gate * cells);
    }
    if (biases != nullptr && (layer.cell != RecurrentCell::Gru || gate != 2)) {
      micro.add_rows(x, cells, x, biases + (static_cast<std::size_t>(layer.gates()) + gate) * cells);
    }
    clip(layer.clip, x, cells);
    apply_function(function, x, x);
  }

  void normalize(float* x) const {
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < cells; ++i) {
      sum += x[i];
      squares += double{x[i]} * x[i];
    }
    const double mean = sum / static_cast<double>(cells);
    const double variance = std::max(squares / static_cast<double>(cells) - mean * mean, 0.0);
    activate(micro, {UnaryOp::Affine, 1, static_cast<float>(-mean)}, x, x, cells);
    activate(micro, {UnaryOp::Affine, static_cast<float>(1 / std::sqrt(variance + layer.norm_epsilon))}, x, x, cells);
  }

  [[gnu::noinline]] void apply_function(std::size_t function, const float* x, float* y) const {
    const auto [op, alpha, beta] = layer.functions[3 * direction + function];
    Unary f{UnaryOp::Tanh, alpha, beta};
    switch (op) {
      case GateOp::Default:
        f.op = function == 0 && layer.cell != RecurrentCell::Plain ? UnaryOp::Sigmoid : UnaryOp::Tanh;
        break;
      case GateOp::Sigmoid: f.op = UnaryOp::Sigmoid; break;
      case GateOp::Tanh: break;
      case GateOp::Relu: f = Unary::relu(); break;
      case GateOp::Affine: f.op = UnaryOp::Affine; break;
      case GateOp::LeakyRelu: f.op = UnaryOp::LeakyRelu; break;
      case GateOp::HardSigmoid: f.op = UnaryOp::HardSigmoid; break;
      case GateOp::Elu: f = {UnaryOp::Elu, alpha, 1}; break;
      case GateOp::Softsign: f.op = UnaryOp::Softsign; break;
      case GateOp::Softplus: f.op = UnaryOp::Softplus; break;
      case GateOp::Clamp: f.op = UnaryOp::Clamp; break;
      case GateOp::ThresholdedRelu:
        for (std::size_t i = 0; i < cells; ++i) {
          y[i] = x[i] > alpha ? x[i] : 0;
        }
        return;
      case GateOp::ScaledTanh:
        activate(micro, {UnaryOp::Affine, beta}, x, y, cells);
        activate(micro, f, y, y, cells);
        f = {UnaryOp::Affine, alpha};
        x = y;
        break;
    }
    activate(micro, f, x, y, cells);
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/recurrent/recurrent.hpp
// Recurrent, in float32. One product takes all steps' inputs at once; only the recurrent weights wait for each step.

namespace inlay {
namespace detail {

/// The weight matrices of one direction, and where they lie once packed.
struct RecurrentMatrices {
  /// A GRU's hidden gate has recurrent weights of its own, since the reset gate comes between.
  enum Role : std::uint8_t { Input, Feedback, Hidden, Projection };

  struct Matrix {
    std::size_t input = 0;
    /// In floats: its start in that input, the distance to the next direction's, and its start when packed.
    std::size_t start = 0;
    std::size_t pitch = 0;
    std::size_t packed = 0;
    std::size_t columns = 0;
    std::size_t depth = 0;
  };

  GemmTile tile{};
  std::array<Matrix, 4> matrices{};
  std::size_t directions = 1;
  /// Floats for each direction.
  std::size_t packed_size = 0;
  /// Of the input weights and the recurrent weights, which are widened as they are packed.
  DType weight_type = DType::Float32;

  [[gnu::cold, gnu::noinline]] static RecurrentMatrices of(const Recurrent& layer, const Inputs& in,
                                                           const GemmTile& tile) {
    RecurrentMatrices result{.tile = tile,
                             .directions = static_cast<std::size_t>(layer.directions()),
                             .weight_type = in.type(Recurrent::InputWeights)};
    const auto add = [&](Role role, std::size_t input, std::size_t first, std::size_t columns) {
      const std::size_t depth = in.shape(input).count(2);
      result.matrices[role] = {input, first * depth, in.shape(input).count(1), result.packed_size, columns, depth};
      result.packed_size += packed_gemm_size(tile, columns, depth);
    };
    const std::size_t sums = in.shape(Recurrent::InputWeights).count(1, 2);
    const std::size_t hidden = layer.cell == RecurrentCell::Gru ? sums / 3 : 0;
    add(Input, Recurrent::InputWeights, 0, sums);
    add(Feedback, Recurrent::RecurrentWeights, 0, sums - hidden);
    add(Hidden, Recurrent::RecurrentWeights, sums - hidden, hidden);
    if (in.has(Recurrent::Projection)) {
      add(Projection, Recurrent::Projection, 0, in.shape(Recurrent::Projection).count(1, 2));
    }
    return result;
  }

  [[gnu::noinline]] void pack(const void* const* inputs, float* packed) const {
    for (std::size_t direction = 0; direction < directions; ++direction, packed += packed_size) {
      for (const Matrix& m : matrices) {
        if (weight_type != DType::Float32 && m.input != Recurrent::Projection && m.columns != 0) {
          pack_quantized(inputs, m, direction, packed + m.packed);
          continue;
        }
        const float* weights = static_cast<const float*>(inputs[m.input]) + m.start + direction * m.pitch;
        pack_gemm<float>(tile, m.columns, m.depth, {weights, m.depth, 1}, packed + m.packed);
      }
    }
  }

 private:
  /// Only an LSTM has such weights, so the matrix is all of its input's rows for that direction.
  [[gnu::cold]] void pack_quantized(const void* const* inputs, const Matrix& m, std::size_t direction,
                                    float* packed) const {
    std::fill_n(packed, packed_gemm_size(tile, m.columns, m.depth), 0.0F);
    const std::size_t first_row = ((m.input - Recurrent::InputWeights) * directions + direction) * m.columns;
    for (std::size_t column = 0; column < m.columns; ++column) {
      const float scale = static_cast<const float*>(inputs[Recurrent::WeightScales])[first_row + column];
      const auto zero_point =
          load_element<std::int64_t>(weight_type, inputs[Recurrent::WeightZeroPoints], first_row + column);
      const PanelColumn place = PanelColumn::of<float>(tile, m.columns, m.depth, column);
      for (std::size_t k = 0; k < m.depth; ++k) {
        const auto weight =
            load_element<std::int64_t>(weight_type, inputs[m.input], direction * m.pitch + column * m.depth + k);
        packed[place.first + k * place.stride] = static_cast<float>(weight - zero_point) * scale;
      }
    }
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<Recurrent, Backend> {
  struct Params {
    Recurrent layer;
    detail::RecurrentMatrices weights;
    DType length_type;
    bool prepacked;
    std::size_t outputs;
    std::size_t steps;
    std::size_t batch;
    std::size_t cells;
    std::size_t width;
    /// Of all gates.
    std::size_t sums;
    /// By role. A product that is left out has no rows.
    std::array<detail::Blocking, 4> blockings{};
  };

  [[gnu::cold]] static Status pack(const Recurrent& layer, Packing& packing) {
    if (packing.type(0) != DType::Float32 || !packing.known(Recurrent::InputWeights) ||
        !packing.known(Recurrent::RecurrentWeights) || !packing.absent_or_known(Recurrent::Projection) ||
        !packing.absent_or_known(Recurrent::WeightScales) || !packing.absent_or_known(Recurrent::WeightZeroPoints) ||
        !shapes_fit_packing(packing)) {
      return {};
    }
    const Matrices weights = Matrices::of(layer, packing, packing.target().floats);
    std::array<const void*, Recurrent::traits.inputs.most> inputs{};
    std::uint32_t sources = 0;
    for (const Recurrent::Input input : {Recurrent::InputWeights, Recurrent::RecurrentWeights, Recurrent::Projection,
                                         Recurrent::WeightScales, Recurrent::WeightZeroPoints}) {
      if (packing.has(input)) {
        inputs[input] = packing.data(input);
        sources |= 1U << input;
      }
    }
    const std::size_t bytes = weights.directions * weights.packed_size * sizeof(float);
    return packing.pack_as(
        detail::PackedLayout::of(detail::PackedFormat::RecurrentPanels, weights.tile, sources, bytes),
        [&](std::byte* packed) { weights.pack(inputs.data(), reinterpret_cast<float*>(packed)); });
  }

  [[gnu::cold]] static Status configure(const Recurrent& layer, Setup& setup, Params& p) {
    INLAY_TRY(setup.require_float32());
    const Shape& y = setup.output().shape;
    const std::size_t sums = setup.shape(Recurrent::InputWeights).count(1, 2);
    p = {layer,
         Matrices::of(layer, setup, setup.target().floats),
         setup.has(Recurrent::Lengths) ? setup.type(Recurrent::Lengths) : DType::Int64,
         setup.packed() != nullptr,
         setup.output_count(),
         y.count(0, 1),
         y.count(2, 3),
         sums / static_cast<std::size_t>(layer.gates()),
         y.count(3),
         sums};
    const auto most_rows = static_cast<std::uint64_t>(detail::max_elements) / std::max<std::size_t>(sums, 1);
    if (sums == 0 || p.width == 0 || std::uint64_t{p.steps} * p.batch > most_rows) {
      return detail::unsupported("{} steps of {} sequences with {} cells are not supported", p.steps, p.batch, p.cells);
    }
    for (std::size_t role = 0; role < p.blockings.size(); ++role) {
      const Matrices::Matrix& m = p.weights.matrices[role];
      if (const std::size_t rows = p.batch * (role == Matrices::Input ? p.steps : 1); rows != 0 && m.columns != 0) {
        p.blockings[role] = detail::Blocking::of(setup.target(), rows, m.columns, m.depth);
      }
    }
    const std::size_t packed = !p.prepacked ? p.weights.directions * p.weights.packed_size : 0;
    setup.request_scratch((packed + p.steps * p.batch * sums + p.batch * (2 * p.width + 3 * p.cells)) * sizeof(float));
    setup.name_kernel("gemm");
    return {};
  }

  static Fault run(const Params& p, const Operands& io) {
    for (std::size_t n = 0; n < p.batch; ++n) {
      if (const std::int64_t steps = length(p, io, n); steps < 0 || steps > static_cast<std::int64_t>(p.steps)) {
        return {"a sequence has length {}, but the input has {} steps", steps, static_cast<std::int64_t>(p.steps)};
      }
    }
    const float* packed = io.packed<float>();
    auto* scratch = io.scratch<float>();
    if (!p.prepacked) {
      p.weights.pack(io.inputs, scratch);
      packed = std::exchange(scratch, scratch + p.weights.directions * p.weights.packed_size);
    }
    for (std::size_t direction = 0; direction < p.weights.directions; ++direction) {
      Pass(p, io, direction, packed, scratch).run();
    }
    return {};
  }

 private:
  using Micro = detail::MicroKernelsOf<Backend>;
  using Matrices = detail::RecurrentMatrices;
  using Math = detail::RecurrentMath<Micro>;

  /// The shape rule, which vouches for the weights, is skipped while any input's rank is unknown.
  static bool shapes_fit_packing(const Inputs& in) {
    for (std::size_t i = 0; i < in.input_count(); ++i) {
      if (in.has(i) && !in.shape(i).ranked()) {
        return false;
      }
    }
    return true;
  }

  static std::int64_t length(const Params& p, const Operands& io, std::size_t n) {
    const void* lengths = io.input(Recurrent::Lengths);
    return lengths != nullptr ? detail::load_element<std::int64_t>(p.length_type, lengths, n)
                              : static_cast<std::int64_t>(p.steps);
  }

  /// One direction. Every sequence takes every step, and the result is dropped where it is past its length.
  class Pass {
   public:
    Pass(const Params& p, const Operands& io, std::size_t direction, const float* packed, float* scratch)
        : p_(p),
          io_(io),
          direction_(direction),
          packed_(packed),
          math_{detail::micro_kernels<Backend>(io),
                p.layer,
                direction,
                p.cells,
                share(Recurrent::Biases, 2 * p.sums),
                share(Recurrent::Peepholes, 3 * p.cells),
                share(Recurrent::NormScales, p.sums)},
          output_(scratch),
          projected_(output_ + p.batch * p.width),
          cell_(projected_ + p.batch * p.width),
          before_(cell_ + p.batch * p.cells),
          after_(before_ + p.batch * p.cells),
          sums_(after_ + p.batch * p.cells) {}

    void run() const {
      initialise(output_, Recurrent::InitialOutput, p_.batch * p_.width);
      initialise(cell_, Recurrent::InitialCell, p_.batch * p_.cells);
      multiply(Matrices::Input, io_.input<float>(0), sums_, p_.sums, false);
      const bool backwards = direction_ == 1 || p_.layer.direction == Direction::Reverse;
      for (std::size_t i = 0; i < p_.steps; ++i) {
        step(backwards ? p_.steps - 1 - i : i);
      }
      for (std::size_t i = 1; i < p_.outputs; ++i) {
        const std::size_t size = p_.batch * (i == 1 ? p_.width : p_.cells);
        std::copy_n(i == 1 ? output_ : cell_, size, io_.output<float>(i) + direction_ * size);
      }
    }

   private:
    /// This direction's part of an optional input.
    [[nodiscard]] const float* share(std::size_t input, std::size_t size) const {
      return io_.input(input) != nullptr ? io_.input<float>(input) + direction_ * size : nullptr;
    }

    void initialise(float* state, std::size_t input, std::size_t size) const {
      const float* initial = share(input, size);
      initial != nullptr ? std::copy_n(initial, size, state) : std::fill_n(state, size, 0.0F);
    }

    [[gnu::noinline]] void multiply(Matrices::Role role, const float* x, float* y, std::size_t stride,
                                    bool adds) const {
      const Matrices::Matrix& m = p_.weights.matrices[role];
      if (p_.blockings[role].rows != 0) {
        const float* weights = packed_ + direction_ * p_.weights.packed_size + m.packed;
        detail::multiply(math_.micro, p_.blockings[role], {x, m.depth, weights, y, stride, adds ? y : nullptr, stride},
                         io_);
      }
    }

    void step(std::size_t time) const {
      const std::size_t cells = p_.cells;
      const bool projects = p_.weights.matrices[Matrices::Projection].columns > 0;
      const auto active = [&](std::size_t n) { return static_cast<std::int64_t>(time) < length(p_, io_, n); };
      float* sums = sums_ + time * p_.batch * p_.sums;
      multiply(Matrices::Feedback, output_, sums, p_.sums, true);
      if (p_.layer.cell == RecurrentCell::Gru) {
        for (std::size_t n = 0; n < p_.batch; ++n) {
          math_.gru_gates(sums + n * p_.sums);
          math_.micro.multiply_rows(before_ + n * cells, cells, output_ + n * cells, sums + n * p_.sums + cells);
        }
        multiply(Matrices::Hidden, p_.layer.linear_before_reset ? output_ : before_, after_, cells, false);
      }
      for (std::size_t n = 0; n < p_.batch; ++n, sums += p_.sums) {
        if (!active(n)) {
          std::fill_n(before_ + n * cells, cells, 0.0F);
        } else if (p_.layer.cell == RecurrentCell::Lstm) {
          math_.lstm_step(sums, cell_ + n * cells, (projects ? before_ : output_) + n * cells);
        } else if (p_.layer.cell == RecurrentCell::Gru) {
          math_.gru_step(sums, after_ + n * cells, output_ + n * cells);
        } else {
          math_.plain_step(sums, output_ + n * cells);
        }
      }
      if (projects) {
        multiply(Matrices::Projection, before_, projected_, p_.width, false);
      }
      for (std::size_t n = 0; n < p_.batch; ++n) {
        float* y = io_.output<float>() + ((time * p_.weights.directions + direction_) * p_.batch + n) * p_.width;
        if (!active(n)) {
          std::fill_n(y, p_.width, 0.0F);
          continue;
        }
        if (projects) {
          finish_projection(projected_ + n * p_.width, output_ + n * p_.width);
        }
        std::copy_n(output_ + n * p_.width, p_.width, y);
      }
    }

    void finish_projection(float* projected, float* output) const {
      if (const float* bias = share(Recurrent::ProjectionBias, p_.width)) {
        math_.micro.add_rows(projected, p_.width, projected, bias);
      }
      math_.clip(p_.layer.projection_clip, projected, p_.width);
      std::copy_n(projected, p_.width, output);
    }

    const Params& p_;
    const Operands& io_;
    std::size_t direction_;
    const float* packed_;
    Math math_;
    float* output_;
    float* projected_;
    float* cell_;
    /// The input of the hidden gate's product or of the projection, and the result of the former.
    float* before_;
    float* after_;
    float* sums_;
  };
};

}  // namespace inlay

// ---- inlay/kernels/reduce/along_axis.hpp
// ArgReduce, TopK and Accumulate: the layers that work along one axis, a fibre at a time.

namespace inlay {
namespace detail {

struct ArgReduceKernel {
  struct Params {
    ArgReduce layer;
    DType type;
    Fibres fibres;
  };

  [[gnu::cold]] static Status configure(const ArgReduce& layer, Setup& setup, Params& p) {
    p = {layer, setup.type(0), Fibres::along(setup.shape(0), layer.axis)};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    parallel_pieces(io, p.fibres.count(), p.fibres.extent * 4, [&](std::size_t first, std::size_t count, std::size_t) {
      for (std::size_t fibre = first; fibre < first + count; ++fibre) {
        const std::ptrdiff_t start = p.fibres.first(fibre);
        const std::size_t where =
            p.type == DType::Float32 ? extreme_float(p, io.input<float>(0) + start) : extreme(p, io.input(0), start);
        io.output<std::int64_t>()[fibre] = static_cast<std::int64_t>(where);
      }
    });
  }

 private:
  /// As extreme(), with the key and the index in one word, so that a step is a single comparison.
  static std::size_t extreme_float(const Params& p, const float* x) {
    const std::uint32_t key_flip = p.layer.largest ? ~0U : 0;
    const std::uint32_t index_flip = p.layer.last ? ~0U : 0;
    std::uint64_t least = ~std::uint64_t{0};
    for (std::uint32_t i = 0; i < p.fibres.extent; ++i) {
      const auto bits = std::bit_cast<std::int32_t>(x[i * p.fibres.inner]);
      const auto size = static_cast<std::uint32_t>(bits & 0x7fffffff);
      const auto sign = static_cast<std::uint32_t>(bits >> 31);
      const std::uint32_t key = size > 0x7f800000U ? ~0U : (size ^ sign) - sign + 0x80000000U;
      least = std::min(least, std::uint64_t{key ^ key_flip} << 32 | (i ^ index_flip));
    }
    return static_cast<std::uint32_t>(least) ^ index_flip;
  }

  static std::size_t extreme(const Params& p, const void* x, std::ptrdiff_t first) {
    std::array<std::uint64_t, wide_chunk> keys;
    std::uint64_t least = ~std::uint64_t{0};
    std::size_t where = 0;
    for (std::size_t done = 0; done < p.fibres.extent; done += wide_chunk) {
      const std::size_t size = std::min(wide_chunk, p.fibres.extent - done);
      load_keys(p.type, x, first + static_cast<std::ptrdiff_t>(done) * p.fibres.step(), p.fibres.step(), size,
                p.layer.largest, keys.data());
      for (std::size_t i = 0; i < size; ++i) {
        where = (p.layer.last ? keys[i] <= least : keys[i] < least) ? done + i : where;
        least = std::min(least, keys[i]);
      }
    }
    return where;
  }
};

struct TopKKernel {
  struct Params {
    bool largest;
    DType type;
    Fibres from;
    Fibres to;
  };

  [[gnu::cold]] static Status configure(const TopK& layer, Setup& setup, Params& p) {
    p = {layer.largest, setup.type(0), Fibres::along(setup.shape(0), layer.axis),
         Fibres::along(setup.output().shape, layer.axis)};
    setup.request_scratch(0, p.from.extent * (sizeof(std::uint64_t) + sizeof(std::size_t)));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const std::size_t extent = p.from.extent;
    const std::size_t bytes = size_of(p.type);
    io.parallel(p.from.count(), std::uint64_t{16} * p.from.count() * extent,
                [&](std::size_t fibre, std::size_t worker) {
                  auto* keys = io.worker_scratch<std::uint64_t>(worker);
                  auto* order = reinterpret_cast<std::size_t*>(keys + extent);
                  load_keys(p.type, io.input(0), p.from.first(fibre), p.from.step(), extent, p.largest, keys);
                  sort_all_rows(keys, 1, order, extent, p.to.extent);
                  const auto source = static_cast<std::size_t>(p.from.first(fibre));
                  auto target = static_cast<std::size_t>(p.to.first(fibre));
                  for (std::size_t i = 0; i < p.to.extent; ++i, target += p.to.inner) {
                    std::memcpy(io.output<std::byte>() + target * bytes,
                                io.input<std::byte>(0) + (source + order[i] * p.from.inner) * bytes, bytes);
                    io.output<std::int64_t>(1)[target] = static_cast<std::int64_t>(order[i]);
                  }
                });
  }
};

struct AccumulateKernel {
  struct Params {
    Accumulate layer;
    DType type;
    Fibres fibres;
  };

  [[gnu::cold]] static Status configure(const Accumulate& layer, Setup& setup, Params& p) {
    p = {layer, setup.type(0), Fibres::along(setup.shape(0), setup.integer(1))};
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    const ReduceOp op = p.layer.product ? ReduceOp::Product : ReduceOp::Sum;
    const std::ptrdiff_t step = p.layer.reverse ? -p.fibres.step() : p.fibres.step();
    const std::ptrdiff_t start =
        p.layer.reverse ? p.fibres.step() * static_cast<std::ptrdiff_t>(p.fibres.extent - 1) : 0;
    visit_wide(p.type, [&]<class Wide>(Wide) {
      std::array<Wide, wide_chunk> chunk;
      for (std::size_t fibre = 0; fibre < p.fibres.count(); ++fibre) {
        Wide total = p.layer.product ? 1 : 0;
        for (std::size_t done = 0; done < p.fibres.extent; done += wide_chunk) {
          const std::size_t size = std::min(wide_chunk, p.fibres.extent - done);
          const std::ptrdiff_t first = p.fibres.first(fibre) + start + static_cast<std::ptrdiff_t>(done) * step;
          load_elements(p.type, io.input(0), first, step, size, chunk.data());
          for (std::size_t i = 0; i < size; ++i) {
            const Wide before = std::exchange(total, combine(op, total, chunk[i]));
            chunk[i] = p.layer.exclusive ? before : total;
          }
          store_elements(p.type, io.output(), first, step, size, chunk.data());
        }
      }
    });
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<ArgReduce, Backend> : detail::ArgReduceKernel {};

template <class Backend>
struct Kernel<TopK, Backend> : detail::TopKKernel {};

template <class Backend>
struct Kernel<Accumulate, Backend> : detail::AccumulateKernel {};

}  // namespace inlay

// ---- inlay/kernels/reduce/lrn.hpp
// Lrn.

#include <cmath>

namespace inlay {

template <class Backend>
struct Kernel<Lrn, Backend> {
  struct Params {
    /// With its window cut down to the channels.
    Lrn layer;
    DType type;
    std::size_t pixels;
    std::size_t channels;
  };

  [[gnu::cold]] static Status configure(const Lrn& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {layer, setup.type(0), x.count(0, x.rank() - 1), x.count(x.rank() - 1)};
    p.layer.before = std::min(layer.before, x.back() - 1);
    p.layer.after = std::min(layer.after, x.back() - 1);
    setup.request_scratch(0, 2 * p.channels * sizeof(double));
    if (by_roots(p)) {
      setup.name_kernel("roots");
    }
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    detail::parallel_pieces(io, p.pixels, 16 * p.channels,
                            [&](std::size_t first, std::size_t count, std::size_t worker) {
                              for (std::size_t at = first * p.channels; count-- > 0; at += p.channels) {
                                if (by_roots(p)) {
                                  tuned_pixel(p, io, at, io.worker_scratch<float>(worker));
                                } else {
                                  plain_pixel(p, io, at, io.worker_scratch<double>(worker));
                                }
                              }
                            });
  }

 private:
  /// The two exponents that models use need no pow().
  static bool by_roots(const Params& p) {
    return p.type == DType::Float32 && (p.layer.beta == 0.75F || p.layer.beta == 0.5F);
  }

  static void tuned_pixel(const Params& p, const Operands& io, std::size_t first, float* padded) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    const float* x = io.input<float>(0) + first;
    float* y = io.output<float>() + first;
    const auto before = static_cast<std::size_t>(p.layer.before);
    const auto after = static_cast<std::size_t>(p.layer.after);
    std::fill_n(padded, before, 0.0F);
    micro.multiply_rows(padded + before, p.channels, x, x);
    std::fill_n(padded + before + p.channels, after, 0.0F);
    const float* sums = padded;
    for (std::size_t shift = 1; shift <= before + after; ++shift, sums = y) {
      micro.add_rows(y, p.channels, sums, padded + shift);
    }
    micro.divide_by_response(p.layer, x, sums, y, p.channels);
  }

  static void plain_pixel(const Params& p, const Operands& io, std::size_t first, double* x) {
    detail::load_elements(p.type, io.input(0), static_cast<std::ptrdiff_t>(first), 1, p.channels, x);
    for (std::size_t c = 0; c < p.channels; ++c) {
      const std::size_t end = std::min(c + static_cast<std::size_t>(p.layer.after) + 1, p.channels);
      double sum = 0;
      for (std::size_t i = c - std::min(c, static_cast<std::size_t>(p.layer.before)); i < end; ++i) {
        sum += x[i] * x[i];
      }
      const double divisor = std::pow(p.layer.bias + p.layer.alpha * sum, p.layer.beta);
      detail::store_element(p.type, io.output(), first + c, x[c] / divisor);
    }
  }
};

}  // namespace inlay

// ---- inlay/kernels/reduce/pool.hpp
// The tuned Pool kernel.

#include <limits>

namespace inlay {

template <class Backend>
struct Kernel<Pool, Backend> {
  using Scalar = detail::ScalarOf<Backend>;

  struct Params {
    detail::PoolWalk walk;
    PoolOp op;
  };

  [[gnu::cold]] static Status configure(const Pool& layer, Setup& setup, Params& params) {
    params = {detail::PoolWalk::configure(layer, setup), layer.op};
    setup.name_kernel("vector");
    setup.needs().rows = params.walk.geometry.row_window();
    return detail::require_type(setup, 0, dtype_of<Scalar>);
  }

  static void run_rows(Params params, const detail::RowBand& band, const Operands& io) {
    params.walk.geometry.narrow_to(band);
    run(params, io);
  }

  static void run(const Params& params, const Operands& io) {
    const auto& micro = detail::micro_kernels<Backend>(io);
    constexpr float lowest =
        std::is_same_v<Scalar, float> ? std::numeric_limits<float>::lowest() : -detail::largest_half;
    const std::size_t channels = params.walk.geometry.channels;
    params.walk.template run<Scalar>(
        io, [&](const Scalar* const* pixels, std::size_t count, std::int64_t divisor, Scalar* output) {
          if (count == 0) {
            std::fill_n(output, channels, Scalar(params.op == PoolOp::Max ? lowest : 0));
          } else if (params.op == PoolOp::Max) {
            micro.max_pool(pixels, count, channels, 1, output);
          } else {
            micro.sum_pool(pixels, count, channels, params.op == PoolOp::Average ? 1 / static_cast<float>(divisor) : 1,
                           output);
          }
        });
  }
};

}  // namespace inlay

// ---- inlay/kernels/sampling/resize_plan.hpp
// Resize's tables: for each output cell of each axis that changes, which input cells it reads, and with what weights.

#include <cmath>

namespace inlay::detail {

/// One axis that changes. The input is [repeats, input, cell] within each cell of the previous such axis.
struct ResizeAxis {
  std::size_t repeats = 1;
  std::size_t input = 1;
  std::size_t output = 1;
  /// The elements of one cell, before and after the later axes are resized.
  std::size_t input_cell = 1;
  std::size_t output_cell = 1;
  /// The most input cells that one output cell reads.
  std::size_t taps = 1;
  /// Byte offsets into the table: `output` first cells, as many counts, then `taps` weights for each output cell.
  std::size_t table = 0;
  /// Whether some cell lies outside the input. Such a cell has a count of 0.
  bool extrapolates = false;

  [[nodiscard]] std::size_t table_bytes() const { return output * (2 * sizeof(std::uint32_t) + taps * sizeof(float)); }
};

/// Coordinates are worked out in float, as the training frameworks do, so that nearest cells round the same way.
class AxisSampler {
 public:
  AxisSampler(const Resize& layer, const Inputs& in, const Dims& axes, std::size_t entry, std::int64_t output)
      : layer_(layer),
        last_(in.shape(0)[static_cast<std::size_t>(axes[entry])] - 1),
        scale_(static_cast<float>(resize_scale(layer.aspect_ratio, in, axes, entry))),
        output_(static_cast<float>(output)) {
    const bool stated = in.has(2) && layer.aspect_ratio == AspectRatio::Stretch;
    unrounded_ = stated ? output_ : scale_ * static_cast<float>(last_ + 1);
    if (layer.coordinates == Coordinates::CropAndResize) {
      start_ = static_cast<float>(in.real(3, entry));
      end_ = static_cast<float>(in.real(3, axes.size() + entry));
    }
    squeeze_ = layer.antialias ? std::min(scale_, 1.0F) : 1;
    reach_ = (layer.interpolation == Interpolation::Cubic ? 2.0F : 1.0F) / squeeze_;
  }

  [[nodiscard]] bool changes() const { return scale_ != 1 || start_ != 0 || end_ != 1; }

  [[nodiscard]] std::size_t taps() const {
    const auto window = convert_element<std::size_t>(2 * std::ceil(reach_));
    return layer_.interpolation == Interpolation::Nearest ? 1 : std::min(window, static_cast<std::size_t>(last_) + 1);
  }

  /// Returns the number of input cells that output cell i reads.
  [[gnu::cold]] std::size_t sample(std::size_t i, std::size_t& first, float* weights) const {
    const float x = coordinate(static_cast<float>(i));
    first = 0;
    if (layer_.coordinates == Coordinates::CropAndResize && !(x >= 0 && x <= static_cast<float>(last_))) {
      return 0;
    }
    if (layer_.interpolation == Interpolation::Nearest) {
      const std::array rounded{std::ceil(x - 0.5), std::floor(x + 0.5), std::floor(double{x}), std::ceil(double{x})};
      first = inside(convert_element<std::int64_t>(rounded[static_cast<std::size_t>(layer_.rounding)]));
      return 1;
    }
    const auto centre = convert_element<std::int32_t>(std::floor(x));
    const std::int64_t half = convert_element<std::int32_t>(std::ceil(reach_));
    std::size_t count = 0;
    double total = 0;
    std::fill_n(weights, taps(), 0.0F);
    for (std::int64_t cell = centre - half + 1; cell <= centre + half; ++cell) {
      const double weight = weight_at(std::fabs(static_cast<double>(cell) - x) * squeeze_);
      if (weight != 0 && (!layer_.exclude_outside || (cell >= 0 && cell <= last_))) {
        first = count == 0 ? inside(cell) : first;
        count = inside(cell) - first + 1;
        weights[count - 1] += static_cast<float>(weight);
        total += weight;
      }
    }
    for (std::size_t tap = 0; tap < count; ++tap) {
      weights[tap] = static_cast<float>(weights[tap] / total);
    }
    if (count == 0) {
      first = inside(centre);
      weights[count++] = 1;
    }
    return count;
  }

 private:
  [[nodiscard]] std::size_t inside(std::int64_t cell) const {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(cell, 0, last_));
  }

  [[nodiscard]] float coordinate(float i) const {
    const auto last = static_cast<float>(last_);
    const float centred = (i + 0.5F) / scale_;
    switch (layer_.coordinates) {
      case Coordinates::HalfPixel: break;
      case Coordinates::HalfPixelSymmetric: return (last + 1) / 2 * (1 - output_ / unrounded_) + centred - 0.5F;
      case Coordinates::PytorchHalfPixel: return output_ > 1 ? centred - 0.5F : 0;
      case Coordinates::AlignCorners: return output_ > 1 ? i * last / (output_ - 1) : 0;
      case Coordinates::Asymmetric: return i / scale_;
      case Coordinates::HalfPixelUnshifted: return centred;
      case Coordinates::CropAndResize:
        return output_ > 1 ? start_ * last + i * (end_ - start_) * last / (output_ - 1) : (start_ + end_) / 2 * last;
    }
    return centred - 0.5F;
  }

  /// A triangle, or Keys' cubic.
  [[nodiscard]] double weight_at(double d) const {
    if (layer_.interpolation == Interpolation::Linear) {
      return std::max(1 - d, 0.0);
    }
    const double a = layer_.cubic_coefficient;
    return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0);
  }

  const Resize& layer_;
  std::int64_t last_;
  float scale_;
  float output_;
  /// The output extent before it is rounded down.
  float unrounded_ = 0;
  float start_ = 0;
  float end_ = 1;
  /// An antialiasing filter is wider by the inverse of this.
  float squeeze_ = 1;
  float reach_ = 1;
};

struct ResizePlan {
  std::array<ResizeAxis, max_rank> axes{};
  std::size_t rank = 0;

  [[gnu::cold, gnu::noinline]] Status configure(const Resize& layer, Setup& setup) {
    const Shape& x = setup.shape(0);
    const Shape& y = setup.output().shape;
    INLAY_TRY_ASSIGN(const Dims listed, resized_axes(layer.axes, x.rank()));
    std::array<std::size_t, max_rank> entries{};
    const auto sampler = [&](std::size_t entry) {
      return AxisSampler(layer, setup, listed, entry, y[static_cast<std::size_t>(listed[entry])]);
    };
    *this = {};
    std::uint64_t bytes = 0;
    for (std::size_t axis = 0, next = 0; axis < x.rank(); ++axis) {
      const auto entry = static_cast<std::size_t>(std::find(listed.begin(), listed.end(), axis) - listed.begin());
      if (entry < listed.size() && (x[axis] != y[axis] || sampler(entry).changes())) {
        entries[rank] = entry;
        axes[rank] = {x.count(next, axis), x.count(axis, axis + 1), y.count(axis, axis + 1),        x.count(axis + 1),
                      y.count(axis + 1),   sampler(entry).taps(),   static_cast<std::size_t>(bytes)};
        bytes += axes[rank++].table_bytes();
        next = axis + 1;
      }
    }
    INLAY_TRY_ASSIGN(std::byte * table, setup.allocate_table<std::byte>(static_cast<std::size_t>(bytes)));
    for (std::size_t level = 0; level < rank; ++level) {
      ResizeAxis& axis = axes[level];
      const AxisSampler cells = sampler(entries[level]);
      auto* firsts = reinterpret_cast<std::uint32_t*>(table + axis.table);
      auto* weights = reinterpret_cast<float*>(firsts + 2 * axis.output);
      for (std::size_t i = 0; i < axis.output; ++i) {
        std::size_t first = 0;
        firsts[axis.output + i] = static_cast<std::uint32_t>(cells.sample(i, first, weights + i * axis.taps));
        firsts[i] = static_cast<std::uint32_t>(first);
        axis.extrapolates |= firsts[axis.output + i] == 0;
      }
    }
    return {};
  }
};

}  // namespace inlay::detail

// ---- inlay/kernels/sampling/resize.hpp
// Resize, an axis at a time: each output cell of an axis blends whole input cells, and the later axes then resize that
// blend. Nothing larger than one cell is ever held, and channels-last data is blended a vector at a time.

namespace inlay {
namespace detail {

inline void blend_doubles(const ResizeCells& cells, std::size_t count, const void* from, void* to) {
  const std::size_t size = cells.size;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t element = 0; element < size; ++element) {
      double sum = 0;
      for (std::size_t tap = 0; tap < cells.counts[i]; ++tap) {
        sum += cells.weights[i * cells.taps + tap] *
               static_cast<const double*>(from)[(cells.firsts[i] + tap) * size + element];
      }
      static_cast<double*>(to)[i * size + element] = sum;
    }
  }
}

struct Resizing {
  enum class Method : std::uint8_t { Copies, Floats, Doubles };

  ResizePlan plan{};
  Method method = Method::Copies;
  DType type = DType::Float32;
  std::size_t input_count = 0;
  std::size_t output_count = 0;
  /// In the type that the method computes in.
  std::uint64_t outside = 0;

  /// `floats` is the type that the Blender of run() takes.
  [[gnu::cold]] Status configure(const Resize& layer, Setup& setup, DType floats) {
    INLAY_TRY(plan.configure(layer, setup));
    type = setup.type(0);
    input_count = setup.input(0).count();
    output_count = setup.output().count();
    const bool copies = layer.interpolation == Interpolation::Nearest || plan.rank == 0;
    method = copies ? Method::Copies : (type == floats ? Method::Floats : Method::Doubles);
    const double extrapolation = layer.extrapolation;
    store_element(method == Method::Doubles ? DType::Float64 : type, &outside, 0, extrapolation);
    std::size_t blends = 0;
    for (std::size_t level = 0; !copies && level + 1 < plan.rank; ++level) {
      blends += plan.axes[level].input_cell * element_bytes();
    }
    setup.request_scratch(method == Method::Doubles ? (input_count + output_count) * sizeof(double) : 0, blends);
    setup.name_kernel(copies ? "nearest" : (method == Method::Floats ? "blend" : "plain"));
    return {};
  }

  [[gnu::noinline]] void run(const Operands& io, Blender floats) const {
    const auto* from = io.input<std::byte>(0);
    auto* to = io.output<std::byte>();
    if (plan.rank == 0) {
      std::memcpy(to, from, input_count * size_of(type));
      return;
    }
    if (method == Method::Doubles) {
      load_elements(type, from, 0, 1, input_count, io.scratch<double>());
      from = io.scratch<std::byte>();
      to = io.scratch<std::byte>() + input_count * sizeof(double);
    }
    const ResizeAxis& axis = plan.axes[0];
    const std::size_t bytes = element_bytes();
    const auto piece = [&](std::size_t first, std::size_t count, std::size_t worker) {
      const Pass pass{*this, io.table<std::byte>(), floats};
      while (count > 0) {
        const std::size_t size = std::min(count, axis.output - first % axis.output);
        pass.cells(0, first % axis.output, size, from + first / axis.output * axis.input * axis.input_cell * bytes,
                   to + first * axis.output_cell * bytes, io.worker_scratch<std::byte>(worker));
        first += size;
        count -= size;
      }
    };
    parallel_pieces(io, axis.repeats * axis.output, axis.output_cell * bytes, piece);
    if (method == Method::Doubles) {
      auto* results = reinterpret_cast<double*>(to);
      for (std::size_t i = 0; !is_float(type) && i < output_count; ++i) {
        results[i] = std::nearbyint(results[i]);
      }
      store_elements(type, io.output(), 0, 1, output_count, results);
    }
  }

 private:
  [[nodiscard]] std::size_t element_bytes() const { return method == Method::Doubles ? sizeof(double) : size_of(type); }

  struct Pass {
    const Resizing& p;
    const std::byte* table;
    Blender floats;

    /// Writes output cells [first, first + count) of one axis.
    void cells(std::size_t level, std::size_t first, std::size_t count, const std::byte* from, std::byte* to,
               std::byte* scratch) const {
      const ResizeAxis& axis = p.plan.axes[level];
      const std::size_t bytes = p.element_bytes();
      const auto* firsts = reinterpret_cast<const std::uint32_t*>(table + axis.table);
      const auto cells_from = [&](std::size_t i) {
        const auto* weights = reinterpret_cast<const float*>(firsts + 2 * axis.output);
        return ResizeCells{firsts + i, firsts + axis.output + i, weights + i * axis.taps, axis.taps, axis.input_cell};
      };

      const Blender blend = p.method == Method::Floats ? floats : blend_doubles;
      const bool innermost = level + 1 == p.plan.rank;
      if (innermost && p.method == Method::Copies) {
        gather_items(to, from, axis.input_cell * bytes, firsts + first, count);
      } else if (innermost) {
        blend(cells_from(first), count, from, to);
      }
      for (std::size_t i = 0; i < count && (!innermost || axis.extrapolates); ++i, to += axis.output_cell * bytes) {
        const ResizeCells cell = cells_from(first + i);
        if (*cell.counts == 0) {
          repeat_item(to, reinterpret_cast<const std::byte*>(&p.outside), bytes, axis.output_cell);
        } else if (innermost) {
          continue;
        } else if (p.method != Method::Copies) {
          blend(cell, 1, from, scratch);
          later_axes(level + 1, scratch, to, scratch + axis.input_cell * bytes);
        } else if (i > 0 && cell.firsts[-1] == cell.firsts[0] && cell.counts[-1] != 0) {
          std::memcpy(to, to - axis.output_cell * bytes, axis.output_cell * bytes);
        } else {
          later_axes(level + 1, from + *cell.firsts * axis.input_cell * bytes, to, scratch);
        }
      }
    }

    void later_axes(std::size_t level, const std::byte* from, std::byte* to, std::byte* scratch) const {
      const ResizeAxis& axis = p.plan.axes[level];
      for (std::size_t i = 0; i < axis.repeats; ++i) {
        cells(level, 0, axis.output, from + i * axis.input * axis.input_cell * p.element_bytes(),
              to + i * axis.output * axis.output_cell * p.element_bytes(), scratch);
      }
    }
  };
};

}  // namespace detail

template <class Backend>
struct Kernel<Resize, Backend> {
  using Params = detail::Resizing;

  [[gnu::cold]] static Status configure(const Resize& layer, Setup& setup, Params& p) {
    return p.configure(layer, setup, dtype_of<detail::ScalarOf<Backend>>);
  }

  static void run(const Params& p, const Operands& io) { p.run(io, detail::micro_kernels<Backend>(io).blend); }
};

}  // namespace inlay

// ---- inlay/kernels/sampling/sample.hpp
// The kernels of GridSample and RegionPool, in float32.

#include <array>
#include <cmath>

namespace inlay {
namespace detail {

/// A coordinate that is safe to convert to an integer. NaN lies far outside.
inline float tame_coordinate(float coordinate) { return coordinate > -1e9F ? std::min(coordinate, 1e9F) : -1e9F; }

/// The cells along one axis that make up a sample.
struct SampleTaps {
  std::size_t count = 0;
  std::array<std::size_t, 4> cells{};
  std::array<float, 4> weights{};

  void add(std::int64_t cell, float weight) {
    cells[count] = static_cast<std::size_t>(cell);
    weights[count++] = weight;
  }
};

inline void add_scaled(float* sums, const float* values, float weight, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    sums[i] += weight * values[i];
  }
}

struct GridSampleKernel {
  struct Params {
    GridSample layer;
    std::size_t batch, points, axes, channels;
    /// The last spatial axis first, and 1 for those that are not there.
    std::array<std::size_t, max_spatial_rank> sizes;
  };

  [[gnu::cold]] static Status configure(const GridSample& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    const Shape& grid = setup.shape(1);
    p = {layer, x.count(0, 1), grid.count(1, grid.rank() - 1), x.rank() - 2, x.count(x.rank() - 1), {1, 1, 1}};
    for (std::size_t axis = 0; axis < p.axes; ++axis) {
      p.sizes[axis] = static_cast<std::size_t>(x[p.axes - axis]);
    }
    return setup.require_float32();
  }

  /// Negative for a cell that holds zero.
  static std::int64_t cell_inside(const GridSample& layer, std::int64_t cell, std::int64_t size) {
    if (cell >= 0 && cell < size) {
      return cell;
    }
    if (layer.outside != Outside::Reflection) {
      return layer.outside == Outside::Zeros ? -1 : std::clamp<std::int64_t>(cell, 0, size - 1);
    }
    const std::int64_t repeated = layer.units == GridUnits::Edges ? 1 : 0;
    const std::int64_t period = std::max<std::int64_t>(2 * (size - 1 + repeated), 1);
    cell = (cell % period + period) % period;
    return cell < size ? cell : period - repeated - cell;
  }

  static float cubic_weight(float distance) {
    constexpr float a = -0.75F;
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
  }

  [[gnu::noinline]] static SampleTaps taps_at(const GridSample& layer, float at, std::size_t size) {
    const auto cells = static_cast<float>(size);
    if (layer.units != GridUnits::Cells) {
      at = layer.units == GridUnits::Centers ? (at + 1) / 2 * (cells - 1) : ((at + 1) * cells - 1) / 2;
    }
    at = tame_coordinate(at);
    const int reach = static_cast<int>(layer.interpolation);
    const float base = reach == 0 ? std::nearbyint(at) : std::floor(at);
    SampleTaps taps;
    for (int i = std::min(1 - reach, 0); i <= reach; ++i) {
      const float distance = std::fabs(at - base - static_cast<float>(i));
      const std::int64_t cell =
          cell_inside(layer, static_cast<std::int64_t>(base) + i, static_cast<std::int64_t>(size));
      if (cell >= 0) {
        taps.add(cell, reach == 0 ? 1 : (reach == 1 ? 1 - distance : cubic_weight(distance)));
      }
    }
    return taps;
  }

  static void run(const Params& p, const Operands& operands) {
    const std::size_t count = p.batch * p.points;
    constexpr std::size_t block = 256;
    operands.parallel(divide_up(count, block), count * (p.channels + 8) * 4, [&](std::size_t task, std::size_t) {
      std::array<SampleTaps, max_spatial_rank> taps{};
      for (std::size_t axis = p.axes; axis < taps.size(); ++axis) {
        taps[axis].add(0, 1);
      }
      for (std::size_t point = task * block; point < std::min(count, (task + 1) * block); ++point) {
        for (std::size_t axis = 0; axis < p.axes; ++axis) {
          taps[axis] = taps_at(p.layer, operands.input<float>(1)[point * p.axes + axis], p.sizes[axis]);
        }
        float* out = operands.output<float>() + point * p.channels;
        std::fill_n(out, p.channels, 0.0F);
        for (std::size_t k = 0; k < taps[2].count; ++k) {
          for (std::size_t j = 0; j < taps[1].count; ++j) {
            const std::size_t row = (point / p.points * p.sizes[2] + taps[2].cells[k]) * p.sizes[1] + taps[1].cells[j];
            for (std::size_t i = 0; i < taps[0].count; ++i) {
              add_scaled(out, operands.input<float>(0) + (row * p.sizes[0] + taps[0].cells[i]) * p.channels,
                         taps[2].weights[k] * taps[1].weights[j] * taps[0].weights[i], p.channels);
            }
          }
        }
      }
    });
  }
};

struct RegionPoolKernel {
  struct Params {
    RegionPool layer;
    std::int64_t batch, height, width;
    std::size_t regions, channels;
  };

  [[gnu::cold]] static Status configure(const RegionPool& layer, Setup& setup, Params& p) {
    const Shape& x = setup.shape(0);
    p = {layer, x[0], x[1], x[2], setup.shape(2).count(), x.count(3)};
    return setup.require_float32();
  }

  /// One output cell along one axis: its samples lie at first + i * step.
  struct Bin {
    float first;
    float step;
    std::int64_t samples;
  };

  [[gnu::noinline]] static Bin bin_at(const RegionPool& layer, float from, float to, std::int64_t index,
                                      std::int64_t bins, std::int64_t size) {
    from = tame_coordinate(from * layer.scale);
    to = tame_coordinate(to * layer.scale);
    const auto position = static_cast<float>(index);
    if (layer.op == RegionOp::Max) {
      const float length = std::max(std::round(to) - std::round(from) + 1, 1.0F) / static_cast<float>(bins);
      const auto cell = [&](float offset) {
        return std::clamp(offset + std::round(from), 0.0F, static_cast<float>(size));
      };
      const float first = cell(std::floor(position * length));
      return {first, 1, static_cast<std::int64_t>(cell(std::ceil((position + 1) * length)) - first)};
    }
    const float length = (layer.half_pixel ? to - from : std::max(to - from, 1.0F)) / static_cast<float>(bins);
    const std::int64_t samples =
        layer.samples > 0 ? layer.samples : static_cast<std::int64_t>(std::max(std::ceil(length), 0.0F));
    const float step = length / static_cast<float>(std::max<std::int64_t>(samples, 1));
    return {from - (layer.half_pixel ? 0.5F : 0) + position * length + step / 2, step, samples};
  }

  /// Bounds the time that a region can take, however many cells it is pooled to.
  static bool is_wild(const Bin& bin, std::int64_t bins, std::int64_t size) {
    return bin.samples > 16 && bin.samples > std::max<std::int64_t>(1024, 4 * size) / bins;
  }

  /// More than a cell outside the input, the weights are 0.
  [[gnu::noinline]] static SampleTaps taps_at(const Bin& bin, std::int64_t sample, std::int64_t size, RegionOp op) {
    const float at = bin.first + static_cast<float>(sample) * bin.step;
    const float weight = at < -1 || at > static_cast<float>(size) ? 0 : 1;
    const float inside = std::clamp(at, 0.0F, static_cast<float>(size - 1));
    const std::int64_t low = std::min(static_cast<std::int64_t>(inside), size - 1);
    const float fraction = inside - static_cast<float>(low);
    SampleTaps taps;
    taps.add(low, weight * (1 - fraction));
    if (op != RegionOp::Max) {
      taps.add(std::min(low + 1, size - 1), weight * fraction);
    }
    return taps;
  }

  static void pool_cell(const Params& p, const float* image, const Bin& y, const Bin& x, float* out) {
    const bool mean = p.layer.op == RegionOp::AlignMean;
    const auto samples = static_cast<float>(y.samples * x.samples);
    std::fill_n(out, p.channels, mean || samples == 0 ? 0 : std::numeric_limits<float>::lowest());
    for (std::int64_t i = 0; i < y.samples * x.samples; ++i) {
      const SampleTaps rows = taps_at(y, i / x.samples, p.height, p.layer.op);
      const SampleTaps columns = taps_at(x, i % x.samples, p.width, p.layer.op);
      for (std::size_t corner = 0; corner < rows.count * columns.count; ++corner) {
        const float weight = rows.weights[corner / 2] * columns.weights[corner % 2];
        const std::size_t cell = rows.cells[corner / 2] * static_cast<std::size_t>(p.width) + columns.cells[corner % 2];
        const float* in = image + cell * p.channels;
        if (mean) {
          add_scaled(out, in, weight / samples, p.channels);
        }
        for (std::size_t c = 0; !mean && c < p.channels; ++c) {
          out[c] = std::max(out[c], weight * in[c]);
        }
      }
    }
  }

  static Fault run(const Params& p, const Operands& operands) {
    const RegionPool& layer = p.layer;
    float* out = operands.output<float>();
    for (std::size_t region = 0; region < p.regions; ++region) {
      const std::int64_t index = operands.input<std::int64_t>(2)[region];
      if (index < 0 || index >= p.batch) {
        return {"a region is in image {} of a batch of {}", index, p.batch};
      }
      const float* box = operands.input<float>(1) + 4 * region;
      const float* image = operands.input<float>(0) + static_cast<std::size_t>(index * p.height * p.width) * p.channels;
      for (std::int64_t cell = 0; cell < layer.height * layer.width; ++cell, out += p.channels) {
        const Bin y = bin_at(layer, box[1], box[3], cell / layer.width, layer.height, p.height);
        const Bin x = bin_at(layer, box[0], box[2], cell % layer.width, layer.width, p.width);
        if (layer.op != RegionOp::Max && (is_wild(y, layer.height, p.height) || is_wild(x, layer.width, p.width))) {
          return {"a region needs {} by {} samples for each cell, far more than the input has cells", y.samples,
                  x.samples};
        }
        pool_cell(p, image, y, x, out);
      }
    }
    return {};
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<GridSample, Backend> : detail::GridSampleKernel {};

template <class Backend>
struct Kernel<RegionPool, Backend> : detail::RegionPoolKernel {};

}  // namespace inlay

// ---- inlay/kernels/all_layers.hpp
// The kernels of AllLayers.
