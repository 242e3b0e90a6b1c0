// Reads an .inlay file from front to back: the header, the graph, each blob of weights, and the checksum.
#pragma once

#include <optional>
#include <vector>

#include "inlay/formats/common/recognize.hpp"
#include "inlay/formats/native/graph_reader.hpp"
#include "inlay/graph/verify.hpp"

namespace inlay::detail::native {

/// Where the bytes come from: `memory` if there is no `read`.
struct Source {
  std::span<const std::byte> memory{};
  void* origin = nullptr;
  /// Returns how much it read, which is less than asked for only at the end.
  Result<std::size_t> (*read)(void* origin, std::span<std::byte>) = nullptr;
  std::optional<std::uint64_t> size{};
  /// Memory and streams may hold more after the model, such as the rest of a flash page.
  bool may_continue = true;
};

class Reader {
 public:
  Reader(const Source& source, const Allocator& allocator, const Limits& limits)
      : source_(source), allocator_(allocator), limits_(limits) {}

  [[gnu::cold]] Result<Graph> read(std::span<const LayerType* const> layers) {
    INLAY_TRY(read_header());
    INLAY_TRY_ASSIGN(const Tensor tables, read_tensor({DType::UInt8, {header_.flatbuffer_bytes}}));
    std::uint64_t sum = graph_checksum(header_, tables.bytes());
    if (sum != header_.graph_checksum) {
      return damaged("the checksum of its graph is wrong");
    }
    FlatBuffer buffer(tables.bytes());
    const FlatTable model = buffer.root();
    std::vector<std::size_t> positions;
    INLAY_TRY(match_layers(model.tables(ModelTable::layers), layers, positions));

    const FlatVector<FlatTable> blob_tables = model.tables(ModelTable::blobs);
    std::vector<Tensor> blobs(blob_tables.size());
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      INLAY_TRY_ASSIGN(blobs[i], read_blob(blob_tables[i], sum));
    }
    std::uint64_t stored_sum = 0;
    INLAY_TRY(fill(std::as_writable_bytes(std::span(&stored_sum, 1))));
    if (stored_sum != sum || offset_ != header_.file_bytes) {
      return damaged("the checksum of its weights is wrong");
    }

    Graph graph;
    INLAY_TRY(GraphReader{buffer, tables.size(), layers, positions, blobs, limits_}.read(model.table(ModelTable::graph),
                                                                                         graph));
    INLAY_TRY(verify(graph, limits_));
    return graph;
  }

 private:
  [[gnu::cold]] static Failure damaged(const char* reason) { return malformed("the file is damaged: {}", reason); }

  [[gnu::cold]] Failure truncated(std::uint64_t size) const {
    return malformed("the file is truncated or damaged: it has {} of {} bytes", size, header_.file_bytes);
  }

  [[gnu::noinline]] Result<std::size_t> read_some(std::span<std::byte> target) {
    if (source_.read != nullptr) {
      return source_.read(source_.origin, target);
    }
    const std::size_t count = std::min(target.size(), source_.memory.size());
    copy_bytes(target.data(), source_.memory.data(), count);
    source_.memory = source_.memory.subspan(count);
    return count;
  }

  [[gnu::noinline]] Status fill(std::span<std::byte> target) {
    INLAY_TRY_ASSIGN(const std::size_t count, read_some(target));
    offset_ += count;
    return count == target.size() ? Status() : truncated(offset_);
  }

  /// `start` is what has been read of it.
  [[gnu::cold]] Failure wrong_file(std::span<const std::byte> start) {
    std::vector<std::byte> head(recognition_bytes / 16);
    copy_bytes(head.data(), start.data(), start.size());
    INLAY_TRY_ASSIGN(const std::size_t count, read_some(std::span(head).subspan(start.size())));
    const FileKind kind = recognize(std::span(head).first(start.size() + count));
    return malformed("expected an .inlay model, but the file is {}{}", kind.description,
                     kind.format < FileFormat::Npy ? "; convert it with 'inlay convert', or use its own parser" : "");
  }

  [[gnu::cold]] Status read_header() {
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(&header_, 1));
    INLAY_TRY_ASSIGN(const std::size_t count, read_some(bytes));
    offset_ = count;
    if (count == 0 || !inlay_magic.starts_with({header_.magic.data(), std::min(count, header_.magic.size())})) {
      return wrong_file(bytes.first(count));
    }
    if (count < bytes.size()) {
      return malformed("the file is truncated: its {} bytes are less than a header", count);
    }
    if (header_.version > format_version) {
      return unsupported(
          "the file has format version {}, which needs a newer version of inlay: this one reads up to {}",
          header_.version, format_version);
    }
    const std::uint64_t size = source_.size.value_or(header_.file_bytes);
    if (size < header_.file_bytes) {
      return truncated(size);
    }
    if (header_.file_bytes < offset_ || header_.flatbuffer_bytes >= max_extent) {
      return damaged("its header is not sound");
    }
    INLAY_TRY(check_file_size(header_.file_bytes, limits_));
    return size == header_.file_bytes || source_.may_continue ? Status() : damaged("it is longer than its header says");
  }

  /// In place if it can be.
  [[gnu::cold]] Result<Tensor> read_tensor(const TensorInfo& info) {
    INLAY_TRY(check_shape(info.shape));
    if (!info.shape.is_static() || offset_ + info.bytes() > header_.file_bytes) {
      return damaged("a part of it does not fit inside it");
    }
    if (source_.read == nullptr && reinterpret_cast<std::uintptr_t>(source_.memory.data()) % size_of(info.type) == 0) {
      const std::span<const std::byte> bytes = source_.memory.first(info.bytes());
      source_.memory = source_.memory.subspan(bytes.size());
      offset_ += bytes.size();
      return Tensor::borrow(info, bytes);
    }
    INLAY_TRY_ASSIGN(Tensor tensor, allocate(info));
    INLAY_TRY(fill({tensor.mutable_data<std::byte>(), info.bytes()}));
    return tensor;
  }

  Result<Tensor> allocate(const TensorInfo& info) const {
    INLAY_TRY(check_bytes(info, limits_.tensor_bytes));
    return Tensor::allocate(info, allocator_);
  }

  [[gnu::cold]] Result<Tensor> read_blob(const FlatTable& table, std::uint64_t& sum) {
    std::array<std::byte, weight_alignment> padding{};
    INLAY_TRY(fill(std::span(padding).first(padding_at(offset_))));
    if (padding != decltype(padding){}) {
      return damaged("the padding between its weights is not zero");
    }
    INLAY_TRY_ASSIGN(const TensorInfo info, read_info(table));
    const bool as_half = table.scalar<std::uint32_t>(TensorTable::as_half) != 0;
    INLAY_TRY_ASSIGN(Tensor stored, read_tensor({as_half ? DType::Float16 : info.type, info.shape}));
    sum = checksum(stored.bytes(), sum);
    if (!as_half) {
      return stored;
    }
    INLAY_TRY_ASSIGN(Tensor wide, allocate({DType::Float32, info.shape}));
    std::transform(stored.data<Half>(), stored.data<Half>() + stored.size(), wide.mutable_data<float>(),
                   [](Half value) { return static_cast<float>(value); });
    return wide;
  }

  Source source_;
  const Allocator& allocator_;
  const Limits& limits_;
  Header header_{};
  std::uint64_t offset_ = 0;
};

}  // namespace inlay::detail::native
