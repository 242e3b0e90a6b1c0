// Model: a net's description, text or binary, together with the files that its weights are read from.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "inlay/formats/caffe/importer.hpp"
#include "inlay/formats/common/recognize.hpp"

namespace inlay::detail::caffe {

class Model {
 public:
  explicit Model(const ImportOptions& options) : options_(options), message_(schema_.new_net()) {}

  Status read_text(std::string_view text) {
    INLAY_TRY_ASSIGN(const UnknownFields unknown, parse_text(text, *message_));
    attributes_ = options_.custom_operators.empty() ? std::vector<Attributes>() : read_attributes(text);
    // Blobs that are written in the text are then read as a binary file's are.
    encoded_ = message_->SerializeAsString();
    INLAY_TRY_ASSIGN(const Records records, scan_records(sources_.emplace_back(std::as_bytes(std::span(encoded_)))));
    return connect_net(unknown, records, false);
  }

  /// Text or binary.
  Status read(ByteSource given) {
    INLAY_TRY(check_file_size(given.size(), options_.limits));
    ByteSource& source = sources_.emplace_back(std::move(given));
    INLAY_TRY_ASSIGN(const std::string head, head_of(source));
    const FileKind kind = recognize(std::as_bytes(std::span(head)));
    if (kind.format == FileFormat::CaffeText || kind.format == FileFormat::UnknownText) {
      std::string text;
      INLAY_TRY(Extent{&source, 0, source.size()}.append_to(text));
      return read_text(text);
    }
    INLAY_TRY(expect_format(std::as_bytes(std::span(head)), FileFormat::Caffe, "a Caffe model"));
    INLAY_TRY_ASSIGN(const Records records, scan_records(source));
    if (!message_->ParseFromString(records.topology)) {
      return malformed("the file is damaged, or is no Caffe model: a layer's settings do not parse");
    }
    if (const protobuf::UnknownFieldSet& unknown = message_->GetReflection()->GetUnknownFields(*message_);
        !unknown.empty()) {
      return unknown_field_error(format("field {} of the net", unknown.field(0).number()));
    }
    return connect_net({}, records, true);
  }

  /// Only the names and the blobs of a caffemodel matter, so it may come from any fork.
  Status read_weights(ByteSource given) {
    INLAY_TRY(check_file_size(given.size(), options_.limits));
    ByteSource& source = sources_.emplace_back(std::move(given));
    INLAY_TRY_ASSIGN(const std::string head, head_of(source));
    INLAY_TRY(expect_format(std::as_bytes(std::span(head)), FileFormat::Caffe, "a binary caffemodel"));
    INLAY_TRY_ASSIGN(const Records records, scan_records(source));
    return attach_weights(records.layers, net_);
  }

  [[nodiscard]] const Net& net() const { return net_; }

  Result<Graph> import() {
    share_weights(net_, Settings(message_.get()).has("layers"));
    return Importer(net_, options_, attributes_).import();
  }

 private:
  static Result<std::string> head_of(ByteSource& source) {
    std::string head;
    INLAY_TRY(Extent{&source, 0, std::min<std::uint64_t>(source.size(), recognition_bytes)}.append_to(head));
    return head;
  }

  Status connect_net(const UnknownFields& unknown, const Records& records, bool is_binary) {
    INLAY_TRY_ASSIGN(net_, connect(Settings(message_.get()), unknown, records.layers));
    read_phases(net_, is_binary);
    return select_outputs(options_.outputs, net_);
  }

  const ImportOptions& options_;
  Schema schema_;
  std::unique_ptr<protobuf::Message> message_;
  std::string encoded_;
  /// The net's blobs point into these.
  std::deque<ByteSource> sources_;
  Net net_;
  std::vector<Attributes> attributes_;
};

inline Result<ByteSource> open_source(const std::string& path) {
  INLAY_TRY_ASSIGN(InputFile file, InputFile::open(path));
  if (!file.size()) {
    return fail(ErrorCode::Io, "cannot read '{}' record by record: it is a pipe", path);
  }
  return ByteSource(std::move(file));
}

}  // namespace inlay::detail::caffe
