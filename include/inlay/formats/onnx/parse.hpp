// From bytes or text to a ModelProto, with a reason when that fails.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/text_format.h>

#include <climits>
#include <span>
#include <string>

#include "inlay/formats/common/input_file.hpp"
#include "inlay/formats/common/recognize.hpp"
#include "inlay/formats/common/source_text.hpp"
#include "inlay/formats/common/text_listener.hpp"
#include "inlay/formats/onnx/tensors.hpp"

namespace inlay::detail::onnx {

/// Protobuf has no trailer, but each top-level field states its length, and a model is nearly all one field.
[[gnu::cold]] inline Failure explain_binary(std::span<const std::byte> bytes) {
  constexpr std::uint32_t varint = 0;
  constexpr std::uint32_t delimited = 2;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  const auto left = [&] { return bytes.size() - static_cast<std::size_t>(in.CurrentPosition()); };
  for (std::uint32_t tag = in.ReadTag(); tag != 0 && (tag % 8 == varint || tag % 8 == delimited); tag = in.ReadTag()) {
    std::uint64_t number = 0;
    if (proto::ModelProto::descriptor()->FindFieldByNumber(static_cast<int>(tag / 8)) == nullptr) {
      break;
    }
    if (!in.ReadVarint64(&number) || (tag % 8 == delimited && number > left())) {
      return malformed("the ONNX file is truncated: it ends after {} bytes, in the middle of its field '{}'",
                       bytes.size(),
                       proto::ModelProto::descriptor()->FindFieldByNumber(static_cast<int>(tag / 8))->name());
    }
    if (tag % 8 == delimited && !in.Skip(static_cast<int>(number))) {
      break;
    }
  }
  return malformed("the file is damaged, or is not an ONNX model");
}

[[gnu::cold]] inline Status check_size(std::size_t bytes) {
  return bytes <= INT_MAX ? Status() : over_limit("a model of {} bytes exceeds protobuf's limit of 2 GiB", bytes);
}

[[gnu::cold]] inline Result<proto::ModelProto> parse_binary(std::span<const std::byte> bytes) {
  INLAY_TRY(expect_format(bytes, FileFormat::Onnx, "a binary ONNX model"));
  INLAY_TRY(check_size(bytes.size()));
  proto::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return explain_binary(bytes);
  }
  return model;
}

/// An unknown field is an error, unless it is metadata from a newer ONNX.
class TextErrors final : public TextListener {
  void add_warning(int line, int column, std::string_view message) override {
    if (message.find("\"metadata_props\"") == std::string::npos &&
        message.find("\"value_info\"") == std::string::npos) {
      add_error(line, column, message);
    }
  }
};

[[gnu::cold]] inline Result<proto::ModelProto> parse_text(std::string_view source) {
  const std::string text = plain_text(source);
  INLAY_TRY(expect_format(std::as_bytes(std::span(text)), FileFormat::OnnxText, "an ONNX model in text form"));
  INLAY_TRY(check_size(text.size()));
  TextErrors errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(google::protobuf::io::CodedInputStream::GetDefaultRecursionLimit());
  proto::ModelProto model;
  const bool parsed = parser.ParseFromString(text, &model);
  if (!errors.first_error.empty()) {
    return malformed("the ONNX text has an error at {}", errors.first_error);
  }
  if (!parsed) {
    return malformed("the text is not an ONNX model");
  }
  return model;
}

/// The file's bytes are freed before any weight is converted.
[[gnu::cold]] inline Result<proto::ModelProto> parse_file(const std::string& path, bool text,
                                                          const Limits& limits = {}) {
  INLAY_TRY_ASSIGN(const FileBytes file, read_file(path, limits));
  return text ? parse_text(as_text(file.bytes)) : parse_binary(file.bytes);
}

}  // namespace inlay::detail::onnx
