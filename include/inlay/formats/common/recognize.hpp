// Tells what a file is from its first bytes, so that a wrong file is named for what it is.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "inlay/core/dtype.hpp"
#include "inlay/core/result.hpp"

namespace inlay::detail {

enum class FileFormat : std::uint8_t {
  Inlay,
  Onnx,
  OnnxText,
  Caffe,
  CaffeText,
  Tflite,
  Armnn,
  Npy,
  Other,
  UnknownText,
  Unknown
};

struct FileKind {
  FileFormat format = FileFormat::Unknown;
  /// Completes "the file is ...".
  const char* description = "of no known format";
};

/// recognize() looks no further than this.
inline constexpr std::size_t recognition_bytes = 1 << 16;

inline constexpr std::string_view inlay_magic = "\x89INLAY\r\n";

[[gnu::cold]] inline FileKind recognize_signature(std::string_view head) {
  using enum FileFormat;
  struct Signature {
    std::size_t offset;
    std::string_view magic;
    FileKind kind;
  };
  static constexpr std::array<Signature, 17> signatures{{
      {0, inlay_magic, {Inlay, "an .inlay model"}},
      {4, "TFL3", {Tflite, "a TFLite model"}},
      {4, "ARMN", {Armnn, "an Arm NN model"}},
      {0, "\x93NUMPY", {Npy, "a NumPy array"}},
      {0, "version https://git-lfs", {Other, "a Git LFS pointer; fetch the real file with 'git lfs pull'"}},
      {0, "PK\x03\x04", {Other, "a zip archive, as PyTorch and Keras checkpoints and .npz files are"}},
      {0, "\x89HDF\r\n", {Other, "an HDF5 file, as Keras checkpoints are"}},
      {0, "\x80\x02\x8a\n", {Other, "a PyTorch checkpoint"}},
      {0, "\x1f\x8b", {Other, "a gzip archive"}},
      {257, "ustar", {Other, "a tar archive"}},
      {4, "ORTM", {Other, "in ONNX Runtime's own .ort format"}},
      {0, "GGUF", {Other, "a GGUF model"}},
      {6, {"\0\0{\"", 4}, {Other, "a safetensors checkpoint, which holds weights but no graph"}},
      {0, "\x89PNG", {Other, "a PNG picture"}},
      {0, "\xff\xd8\xff", {Other, "a JPEG picture"}},
      {0, "\x1b[", {Other, "text with a terminal's colour codes in it"}},
      {0, "\xff\xfe", {Other, "UTF-16 text; save it as UTF-8"}},
  }};
  for (const Signature& signature : signatures) {
    if (head.size() > signature.offset && head.substr(signature.offset).starts_with(signature.magic)) {
      return signature.kind;
    }
  }
  return {};
}

[[gnu::cold]] inline FileKind recognize_text(std::string_view text) {
  using enum FileFormat;
  const auto skip_to = [&](std::size_t position) { text.remove_prefix(std::min(position, text.size())); };
  skip_to(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  for (skip_to(text.find_first_not_of(" \t\r\n")); text.starts_with('#'); skip_to(text.find_first_not_of(" \t\r\n"))) {
    skip_to(text.find_first_of("\r\n"));
  }
  if (text.empty()) {
    return {Other, "empty but for white space or comments"};
  }
  if (text.starts_with('<')) {
    return {Other, text.find("ir_version") < 64 ? "in ONNX's .onnxtxt syntax; save it as a binary or a .textproto"
                                                : "a web page (HTML or XML), perhaps from a download that failed"};
  }
  if (text.starts_with('{')) {
    return {Other, "JSON text, perhaps from a download that failed"};
  }
  const std::string_view first = text.substr(0, text.find_first_of(" \t\r\n:{<"));
  const auto is_one_of = [&](std::string_view words) {
    std::size_t index = 0;
    while (!word_at(words, index).empty() && word_at(words, index) != first) {
      ++index;
    }
    return !word_at(words, index).empty();
  };
  if (is_one_of("ir_version graph opset_import producer_name producer_version domain model_version doc_string")) {
    return {OnnxText, "an ONNX model in text form"};
  }
  if (is_one_of("name layer layers input input_shape input_dim state force_backward debug_info")) {
    return {CaffeText, "a Caffe prototxt"};
  }
  if (is_one_of("net train_net test_iter test_interval base_lr")) {
    return {Other, "a Caffe solver's settings; use the network's own prototxt"};
  }
  return {UnknownText, "text of no known format"};
}

/// Neither format has a signature, so this looks for the first top-level field that only one of them has.
[[gnu::cold]] inline FileKind recognize_protobuf(std::string_view head) {
  const auto varint = [&] {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !head.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(head[0]);
      head.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        break;
      }
    }
    return value;
  };
  while (!head.empty()) {
    const std::uint64_t key = varint();
    const std::uint64_t field = key >> 3;
    const bool sized = (key & 7) == 2;
    const std::uint64_t value = varint();
    if (field == 0 || field > 100 || (!sized && (key & 7) != 0)) {
      break;
    }
    if (field == (sized ? 7 : 1)) {
      return {FileFormat::Onnx, "an ONNX model"};
    }
    // Field 2 is ONNX's producer name, or a layer in Caffe's older form, which starts with one of these keys.
    const bool old_layer = field == 2 && head.find_first_of("\n\x12\x1a\"") == 0;
    if (sized ? field == 1 || field == 100 || old_layer : field == 4) {
      return {FileFormat::Caffe, "a binary Caffe model"};
    }
    head.remove_prefix(static_cast<std::size_t>(std::min<std::uint64_t>(sized ? value : 0, head.size())));
  }
  return {};
}

[[gnu::cold]] inline FileKind recognize(std::span<const std::byte> bytes) {
  if (bytes.empty()) {
    return {FileFormat::Other, "empty (0 bytes)"};
  }
  const std::string_view head(reinterpret_cast<const char*>(bytes.data()), std::min(bytes.size(), recognition_bytes));
  if (const FileKind kind = recognize_signature(head); kind.format != FileFormat::Unknown) {
    return kind;
  }
  // Arm NN writes no signature: its files start with a flatbuffer's short offset to the root table.
  if (head.size() >= 16 && head[0] >= 4 && head[0] % 4 == 0 && head.substr(1, 3) == std::string_view("\0\0\0", 3)) {
    return {FileFormat::Armnn, "an Arm NN model, or another flatbuffer"};
  }
  const auto is_binary = [](char c) {
    return static_cast<std::uint8_t>(c) < ' ' && c != '\t' && c != '\n' && c != '\r';
  };
  const std::string_view start = head.substr(0, 512);
  const FileKind as_words = recognize_text(head);
  // A stray control character in a model's text is left for its parser, which gives the line.
  const bool is_model_text = as_words.format == FileFormat::OnnxText || as_words.format == FileFormat::CaffeText;
  return is_model_text || std::none_of(start.begin(), start.end(), is_binary) ? as_words : recognize_protobuf(head);
}

/// Refuses a file that is recognisably something other than `expected`, which `name` spells: "an ONNX model".
/// What it cannot recognise it leaves to the parser.
[[gnu::cold]] inline Status expect_format(std::span<const std::byte> bytes, FileFormat expected, const char* name) {
  const FileKind kind = recognize(bytes);
  if (kind.format != expected && kind.format < FileFormat::UnknownText) {
    return malformed("expected {}, but the file is {}", name, kind.description);
  }
  return {};
}

}  // namespace inlay::detail
