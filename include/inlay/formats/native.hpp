// The .inlay format. Users reach it through Network::load() and save().
#pragma once

#include <iosfwd>
#include <span>
#include <string>

#include "inlay/formats/common/output_file.hpp"
#include "inlay/formats/native/reader.hpp"
#include "inlay/formats/native/writer.hpp"

namespace inlay::detail {

/// The graph's constants borrow from `bytes` where they are aligned, so the bytes must outlive them.
inline Result<Graph> read_inlay(std::span<const std::byte> bytes, std::span<const LayerType* const> layers,
                                const Allocator& allocator = {}, const Limits& limits = {}) {
  return native::Reader({.memory = bytes, .size = bytes.size()}, allocator, limits).read(layers);
}

inline Result<Graph> read_inlay(const std::string& path, std::span<const LayerType* const> layers,
                                const Allocator& allocator = {}, const Limits& limits = {}) {
  INLAY_TRY_ASSIGN(InputFile file, InputFile::open(path));
  const auto read = [](void* origin, std::span<std::byte> target) {
    return static_cast<InputFile*>(origin)->read(target);
  };
  const native::Source source{.origin = &file, .read = read, .size = file.size(), .may_continue = false};
  return in_file(path, native::Reader(source, allocator, limits).read(layers));
}

/// Leaves the stream just after the model. The stream overloads are templates so that <istream> is the caller's cost.
template <class Traits>
Result<Graph> read_inlay(std::basic_istream<char, Traits>& stream, std::span<const LayerType* const> layers,
                         const Allocator& allocator = {}, const Limits& limits = {}) {
  using Stream = std::basic_istream<char, Traits>;
  if (!stream) {
    return fail(ErrorCode::Io, "cannot read the stream: it is not open, or has failed");
  }
  const auto read = [](void* origin, std::span<std::byte> target) -> Result<std::size_t> {
    Stream& in = *static_cast<Stream*>(origin);
    if (in.read(reinterpret_cast<char*>(target.data()), static_cast<std::streamsize>(target.size())).bad()) {
      return fail(ErrorCode::Io, "cannot read the stream");
    }
    return static_cast<std::size_t>(in.gcount());
  };
  native::Source source{.origin = &stream, .read = read};
  if (const auto start = stream.tellg(); start != -1) {
    if (const auto end = stream.rdbuf()->pubseekoff(0, Stream::end, Stream::in); end != -1) {
      source.size = static_cast<std::uint64_t>(end - start);
      stream.seekg(start);
    }
  }
  return native::Reader(source, allocator, limits).read(layers);
}

/// The graph must have passed verify().
template <class Writer = native::Writer<>>
Status write_inlay(const Graph& graph, const std::string& path) {
  OutputFile file;
  INLAY_TRY(file.open(path));
  const auto write = [](void* target, std::span<const std::byte> bytes) {
    return static_cast<OutputFile*>(target)->write(bytes);
  };
  INLAY_TRY(Writer().write(graph, {&file, write}));
  return file.commit();
}

template <class Traits, class Writer = native::Writer<>>
Status write_inlay(const Graph& graph, std::basic_ostream<char, Traits>& stream) {
  const auto write = [](void* target, std::span<const std::byte> bytes) {
    static_cast<std::basic_ostream<char, Traits>*>(target)->write(reinterpret_cast<const char*>(bytes.data()),
                                                                  static_cast<std::streamsize>(bytes.size()));
    return Status();
  };
  INLAY_TRY(Writer().write(graph, {&stream, write}));
  return stream.flush() ? Status() : fail(ErrorCode::Io, "cannot write to the stream");
}

}  // namespace inlay::detail
