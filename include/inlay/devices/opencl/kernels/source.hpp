// KernelSource: the OpenCL C of one kernel. Shapes and options are macros, so the device's compiler sees constants.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/core/dtype.hpp"
#include "inlay/core/text.hpp"

namespace inlay::detail::opencl {

/// The most work-items that share local memory. A float4 each fills the 1 KB that every device has.
inline constexpr std::size_t most_cooperating = 64;

/// A buffer that a kernel takes: a value of the graph, something packed for the node, or a table for these shapes.
struct Memory {
  enum class Kind : std::uint8_t { Value, Packed, Table };

  Kind kind = Kind::Value;
  std::size_t index = 0;
  DType type = DType::Float32;
};

inline std::string kernel_name(std::size_t number) { return format("layer_{}", number); }

inline std::string_view stored_name(DType type) {
  return word_at("float half double char short int long uchar ushort uint ulong uchar ushort",
                 static_cast<std::size_t>(type));
}

/// "float4"; "float" for a width of 1.
inline std::string widened(std::string_view name, std::int64_t width) {
  return std::string(name) + (width == 1 ? "" : decimal(width));
}

/// What a load gives. The short floats are only for storage, since arithmetic in half is optional.
inline std::string loaded_name(DType type, std::int64_t width) {
  return widened(is_short_float(type) ? "float" : stored_name(type), width);
}

/// Exact, whatever the locale, and for infinities too.
inline std::string literal(float number) { return format("as_float({}u)", std::bit_cast<std::uint32_t>(number)); }

/// An expression for `width` elements from `address` on. If `aligned`, that is a whole number of vectors into a buffer.
inline std::string load(DType type, std::int64_t width, const std::string& address, bool aligned = true) {
  if (type == DType::Float16) {
    return format("{}(0, {})", widened("vload_half", width), address);
  }
  if (type == DType::BFloat16) {
    return format("{}({}({}) << 16)", widened("as_float", width), widened("convert_uint", width),
                  load(DType::UInt16, width, address, aligned));
  }
  return aligned || width == 1 ? format("(*(global const {}*)({}))", loaded_name(type, width), address)
                               : format("vload{}(0, {})", width, address);
}

/// The address must be aligned.
inline std::string store(DType type, std::int64_t width, const std::string& address, const std::string& value) {
  return type == DType::Float16 ? format("{}_rte({}, 0, {})", widened("vstore_half", width), value, address)
                                : format("*(global {}*)({}) = {}", loaded_name(type, width), address, value);
}

/// A vector whose lane j is the expression `element(j)`.
template <class Element>
std::string gather(DType type, std::int64_t width, Element element) {
  std::string lanes;
  for (std::int64_t j = 0; j < width; ++j) {
    append_item(lanes, element(j));
  }
  return format("(({})({}))", loaded_name(type, width), lanes);
}

class KernelSource {
 public:
  /// `body` sees `id`, below `items`. Each of its lines with an @ is repeated `rows` times, with @ counting from 0:
  /// named variables stay in registers on compilers that would put an array in memory.
  KernelSource(std::string body, std::int64_t items) : count(items), body_(std::move(body)) {}

  /// `name` may have parameters.
  void define(const std::string& name, const std::string& text) {
    defines_ += format("#define {} {}\n", name, text);
    undefines_ += format("#undef {}\n", name.substr(0, name.find('(')));
  }

  void define(const std::string& name, std::int64_t number) { define(name, format("({})", number)); }

  void takes(const std::string& name, const Memory& memory, bool writes = false) {
    append_item(parameters_,
                format("global {}{}* restrict {}", writes ? "" : "const ", stored_name(memory.type), name));
    arguments.push_back(memory);
  }

  /// Adds the argument `name`, and read_name(i) for the aligned vector at element i.
  void reads(const std::string& name, const Memory& memory, std::int64_t width) {
    takes(name, memory);
    define(format("read_{}(i)", name), load(memory.type, width, name + " + (i)"));
  }

  /// Adds the argument y, and write_y(v, i) likewise. VECTOR is the type of v.
  void writes(const Memory& memory, std::int64_t width) {
    takes("y", memory, true);
    define("write_y(v, i)", store(memory.type, width, "y + (i)", "(v)"));
    define("VECTOR", loaded_name(memory.type, width));
    define("WIDTH", width);
  }

  [[nodiscard]] std::string text(const std::string& name) const {
    std::string out = format("{}kernel void {}({}) {\n", defines_, name, parameters_);
    out += cooperates ? "const int id = (int)get_group_id(0);\n"
                      : format("const int id = (int)get_global_id(0);\nif (id >= {}) return;\n", count);
    for (std::size_t start = 0, end = 0; start < body_.size(); start = end + 1) {
      end = std::min(body_.find('\n', start), body_.size());
      const std::string_view line = std::string_view(body_).substr(start, end - start);
      for (std::int64_t row = 0; row < (line.find('@') != std::string_view::npos ? rows : 1); ++row) {
        for (const char c : line) {
          out += c == '@' ? static_cast<char>('0' + row) : c;
        }
        out += '\n';
      }
    }
    return out + "}\n" + undefines_;
  }

  std::int64_t count;
  std::int64_t rows = 1;
  /// Whether each `id` gets a whole work-group, whose size is a power of two up to most_cooperating.
  bool cooperates = false;
  std::vector<Memory> arguments;

 private:
  std::string body_;
  std::string parameters_;
  std::string defines_;
  std::string undefines_;
};

}  // namespace inlay::detail::opencl
