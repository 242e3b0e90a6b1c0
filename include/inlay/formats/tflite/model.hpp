// A TFLite file's top level: its operator names, buffers, subgraphs and signatures.
#pragma once

#include <string>
#include <vector>

#include "inlay/formats/common/flat_table.hpp"
#include "inlay/formats/common/input_file.hpp"
#include "inlay/formats/common/recognize.hpp"
#include "inlay/formats/tflite/schema.hpp"

namespace inlay::detail::tflite {

class Model {
 public:
  explicit Model(FileBytes file) : file_(std::move(file)), flat_(file_.bytes) {}

  /// Must come first.
  [[gnu::cold]] Status open() {
    const std::string_view text = as_text(file_.bytes);
    if (text.size() < 8 || text.substr(4, 4) != "TFL3") {
      INLAY_TRY(expect_format(file_.bytes, FileFormat::Tflite, "a TFLite model"));
      return malformed("expected a TFLite model, but the file lacks the identifier TFL3");
    }
    const FlatTable root = flat_.root();
    subgraphs_ = root.tables(ModelField::Subgraphs);
    signatures_ = root.tables(ModelField::Signatures);
    for (const FlatTable code : root.tables(ModelField::OperatorCodes)) {
      operator_names_.push_back(name_of(code));
      INLAY_TRY(check());
    }
    for (const FlatTable buffer : root.tables(ModelField::Buffers)) {
      buffers_.push_back(bytes_of(buffer, BufferField::Data, BufferField::Offset, BufferField::Size));
    }
    opening_bytes_ = flat_.bytes_visited();
    const auto version = root.scalar<std::uint32_t>(ModelField::Version);
    INLAY_TRY(check());
    if (version != 3) {
      return unsupported("the model has schema version {}, expected 3", version);
    }
    return subgraphs_.empty() ? Status(malformed("the model has no subgraph")) : Status();
  }

  /// Whether all that was read so far was sound. Damage explains any other error, so it is reported first.
  [[gnu::cold]] Status check() const {
    if (flat_.damaged() || cut_short_) {
      return malformed("the TFLite model is truncated or damaged: a part of it lies outside its {} bytes",
                       file_.bytes.size());
    }
    if (flat_.bytes_visited() - opening_bytes_ > 16 * std::uint64_t{file_.bytes.size()} + (1 << 22)) {
      return over_limit("the model refers to its own parts too many times");
    }
    return {};
  }

  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return file_.owner; }

  [[nodiscard]] const FlatVector<FlatTable>& signatures() const { return signatures_; }

  Result<FlatTable> subgraph(std::size_t index) const {
    if (index >= subgraphs_.size()) {
      return malformed("subgraph {} does not exist: the model has {}", index, subgraphs_.size());
    }
    return subgraphs_[index];
  }

  Result<std::span<const std::byte>> buffer(std::size_t index) const {
    if (index != 0 && index >= buffers_.size()) {
      return malformed("buffer {} does not exist: the model has {}", index, buffers_.size());
    }
    return index < buffers_.size() ? buffers_[index] : std::span<const std::byte>();
  }

  Result<std::string_view> operator_name(const FlatTable& op) const {
    const auto index = op.scalar<std::uint32_t>(OperatorField::Code);
    if (index >= operator_names_.size()) {
      return malformed("operator code {} does not exist: the model has {}", index, operator_names_.size());
    }
    return std::string_view(operator_names_[index]);
  }

  /// Data lies in a vector, or, in a large model, after the flatbuffer.
  std::span<const std::byte> bytes_of(const FlatTable& table, int vector_id, int offset_id, int size_id) {
    const auto offset = table.scalar<std::uint64_t>(offset_id);
    const auto size = table.scalar<std::uint64_t>(size_id);
    if (offset <= 1) {
      return table.vector<std::uint8_t>(vector_id).bytes();
    }
    if (offset > file_.bytes.size() || size > file_.bytes.size() - offset) {
      cut_short_ = true;
      return {};
    }
    return file_.bytes.subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  }

 private:
  static std::string name_of(const FlatTable& code) {
    const std::int32_t number = std::max<std::int32_t>(code.scalar<std::int8_t>(OperatorCodeField::ShortCode),
                                                       code.scalar<std::int32_t>(OperatorCodeField::Code));
    const std::string_view name = word_at(builtin_names, static_cast<std::size_t>(number));
    if (name == "CUSTOM") {
      return format("{} (custom)", code.string(OperatorCodeField::CustomName));
    }
    return name.empty() ? format("builtin operator {}", number) : std::string(name);
  }

  FileBytes file_;
  FlatBuffer flat_;
  FlatVector<FlatTable> subgraphs_;
  FlatVector<FlatTable> signatures_;
  std::vector<std::string> operator_names_;
  std::vector<std::span<const std::byte>> buffers_;
  std::uint64_t opening_bytes_ = 0;
  bool cut_short_ = false;
};

}  // namespace inlay::detail::tflite
