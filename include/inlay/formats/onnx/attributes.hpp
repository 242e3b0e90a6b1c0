// A node's attributes, by name and type. Whatever no rule reads is an error, so none is ever ignored.
#pragma once

#include <string_view>
#include <vector>

#include "inlay/formats/onnx/tensors.hpp"

namespace inlay::detail::onnx {

/// A reader that meets an error records it, and returns the default.
class Attributes {
 public:
  using Stored = proto::AttributeProto;

  /// Inside a function, `stored` may be the caller's attribute of another name.
  void add(std::string_view name, const Stored& stored) { entries_.push_back({name, &stored, false}); }

  [[nodiscard, gnu::noinline]] const Stored* peek(std::string_view name) const {
    for (const Entry& entry : entries_) {
      if (entry.name == name) {
        return entry.stored;
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool has(std::string_view name) const { return peek(name) != nullptr; }

  /// For attributes that make no difference to inference. The names are separated by spaces.
  [[gnu::noinline]] void ignore(std::string_view names) {
    for (std::size_t i = 0; !word_at(names, i).empty(); ++i) {
      find(word_at(names, i), Stored::UNDEFINED);
    }
  }

  [[gnu::noinline]] std::int64_t integer(std::string_view name, std::int64_t fallback) {
    const Stored* stored = find(name, Stored::INT);
    return stored != nullptr ? stored->i() : fallback;
  }

  std::int64_t integer(std::string_view name) { return require(name), integer(name, 1); }
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback ? 1 : 0) != 0; }

  /// An integer from `least` to max_extent, on which arithmetic is safe.
  [[gnu::noinline]] std::int64_t bounded(std::string_view name, std::int64_t fallback, std::int64_t least) {
    const std::int64_t number = integer(name, fallback);
    if (number < least || number > max_extent) {
      record(malformed("attribute '{}' is {}, expected a number from {} to {}", name, number, least, max_extent));
      return fallback;
    }
    return number;
  }

  std::int64_t count(std::string_view name) { return require(name), bounded(name, 1, 1); }
  std::int64_t axis(std::int64_t fallback) { return bounded("axis", fallback, -max_extent); }

  [[gnu::noinline]] float real(std::string_view name, float fallback) {
    const Stored* stored = find(name, Stored::FLOAT);
    return stored != nullptr ? stored->f() : fallback;
  }

  [[gnu::noinline]] std::string_view text(std::string_view name, std::string_view fallback = {}) {
    const Stored* stored = find(name, Stored::STRING);
    return stored != nullptr && !stored->s().empty() ? stored->s() : fallback;
  }

  /// The position of a text attribute among `words`, which are separated by spaces.
  template <class T = std::size_t>
  T choice(std::string_view name, std::string_view words, std::string_view fallback = {}) {
    return static_cast<T>(position(name, text(name, fallback.empty() ? word_at(words, 0) : fallback), words));
  }

  [[gnu::noinline]] std::size_t position(std::string_view name, std::string_view word, std::string_view words) {
    for (std::size_t i = 0; !word_at(words, i).empty(); ++i) {
      if (word_at(words, i) == word) {
        return i;
      }
    }
    record(unsupported("attribute '{}' is '{}', expected one of: {}", name, word, words));
    return 0;
  }

  /// Lists are empty if they are left out.
  [[gnu::noinline]] std::span<const std::int64_t> integers(std::string_view name) {
    const auto& items = or_empty(name, Stored::INTS).ints();
    return {items.data(), static_cast<std::size_t>(items.size())};
  }

  [[gnu::noinline]] std::span<const float> reals(std::string_view name) {
    const auto& items = or_empty(name, Stored::FLOATS).floats();
    return {items.data(), static_cast<std::size_t>(items.size())};
  }

  const auto& texts(std::string_view name) { return or_empty(name, Stored::STRINGS).strings(); }

  [[gnu::noinline]] Dims dims(std::string_view name) {
    const Dims items(integers(name));
    if (items.overflowed()) {
      record(unsupported("attribute '{}' has more than {} entries", name, max_rank));
    }
    return items;
  }

  /// A code of 0 means the default too.
  [[gnu::noinline]] DType type(std::string_view name, DType fallback) {
    const std::int64_t code = integer(name, 0);
    Result<DType> type = code == 0 ? Result<DType>(fallback) : element_type(code);
    if (!type) {
      record(std::move(type).failure());
      return fallback;
    }
    return *type;
  }

  const proto::GraphProto& graph(std::string_view name) { return require(name), or_empty(name, Stored::GRAPH).g(); }

  [[gnu::noinline]] const Stored& or_empty(std::string_view name, Stored::AttributeType type) {
    const Stored* stored = find(name, type);
    return stored != nullptr ? *stored : Stored::default_instance();
  }

  [[gnu::noinline]] void require(std::string_view name) {
    if (!has(name)) {
      record(malformed("attribute '{}' is missing", name));
    }
  }

  [[nodiscard]] const Status& status() const { return status_; }

  [[gnu::cold]] Status check_all_read(std::int64_t opset) const {
    for (const Entry& entry : entries_) {
      if (!entry.read) {
        return unsupported("attribute '{}' is not known at opset {}, or is given twice", entry.name, opset);
      }
    }
    return {};
  }

 private:
  struct Entry {
    std::string_view name;
    const Stored* stored;
    bool read;
  };

  /// The oldest files state no attribute types, so there the value's own field must tell.
  static bool holds(const Stored& stored, Stored::AttributeType type) {
    if (stored.type() != Stored::UNDEFINED) {
      return stored.type() == type;
    }
    return stored.has_i() == (type == Stored::INT) && stored.has_f() == (type == Stored::FLOAT) &&
           stored.has_s() == (type == Stored::STRING) && (stored.ints().empty() || type == Stored::INTS) &&
           (stored.floats().empty() || type == Stored::FLOATS);
  }

  [[gnu::noinline]] const Stored* find(std::string_view name, Stored::AttributeType type) {
    for (Entry& entry : entries_) {
      if (entry.name == name) {
        entry.read = true;
        if (type == Stored::UNDEFINED || holds(*entry.stored, type)) {
          return entry.stored;
        }
        record(malformed("attribute '{}' has type {}, expected {}", name,
                         Stored::AttributeType_Name(entry.stored->type()), Stored::AttributeType_Name(type)));
        break;
      }
    }
    return nullptr;
  }

  void record(Failure failure) {
    if (status_) {
      status_ = std::move(failure);
    }
  }

  std::vector<Entry> entries_;
  Status status_;
};

}  // namespace inlay::detail::onnx
