// Op: any layer, by value. It holds a pointer to a per-type table; a variant over all layers compiles ten times slower.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "inlay/core/layer.hpp"

namespace inlay {

class Op {
 public:
  template <Layer L>
  Op(const L& layer) : Op(detail::layer_type<L>, &layer) {
    static_assert(alignof(L) <= alignof(std::max_align_t), "a layer cannot be over-aligned");
  }

  /// A layer of this type with every field at its default.
  explicit Op(const detail::LayerType& type) : type_(&type), storage_(type.size) { type.construct(storage_.data()); }

  [[nodiscard]] const LayerTraits& traits() const { return type_->traits; }
  [[nodiscard]] const detail::LayerType& type() const { return *type_; }
  [[nodiscard]] const void* layer() const { return storage_.data(); }

  template <Layer L>
  [[nodiscard]] bool is() const {
    return traits().id == L::traits.id;
  }

  template <Layer L>
  [[nodiscard]] const L* get_if() const {
    return is<L>() ? static_cast<const L*>(layer()) : nullptr;
  }

  template <Layer L>
  L* get_if() {
    return is<L>() ? reinterpret_cast<L*>(storage_.data()) : nullptr;
  }

  /// Calls `visitor` with each detail::Field. Only the visitor of a mutable Op may write through one.
  template <class Visitor>
  void for_each_field(Visitor visitor) const {
    if (Fields fields(visitor); type_->fields != nullptr) {
      type_->fields(const_cast<void*>(layer()), fields);
    }
  }

 private:
  [[gnu::noinline]] Op(const detail::LayerType& type, const void* layer) : type_(&type), storage_(type.size) {
    std::memcpy(storage_.data(), layer, type.size);
  }

  const detail::LayerType* type_;
  std::vector<std::byte> storage_;
};

namespace detail {

inline std::string field_text(const Field& field) {
  switch (field.kind) {
    case Field::Kind::Bool: return field.as<bool>() ? "true" : "false";
    case Field::Kind::Enum: return std::string(word_at(field.choices, field.as<std::uint8_t>()));
    case Field::Kind::Integer: return format("{}", field.as<std::int64_t>());
    case Field::Kind::Real: return format("{}", field.as<float>());
    case Field::Kind::List: break;
  }
  return to_string(field.as<Dims>());
}

/// Its name and all its fields, exactly.
[[gnu::cold]] inline std::string layer_text(const Op& op) {
  std::string text = op.traits().name;
  op.for_each_field([&](const Field& field) {
    // Text would round a float.
    append_item(text, field.kind == Field::Kind::Real ? format("{}", std::bit_cast<std::uint32_t>(field.as<float>()))
                                                      : field_text(field));
  });
  return text;
}

}  // namespace detail

/// "Conv(strides=[2, 2], groups=8)": the name, and the fields that differ from their defaults.
inline std::string to_string(const Op& op) {
  std::vector<std::string> defaults;
  Op(op.type()).for_each_field([&](const detail::Field& field) { defaults.push_back(detail::field_text(field)); });
  std::string changed;
  std::size_t index = 0;
  op.for_each_field([&](const detail::Field& field) {
    if (const std::string text = detail::field_text(field); text != defaults[index++]) {
      detail::append_item(changed, detail::format("{}={}", field.name, text));
    }
  });
  return changed.empty() ? op.traits().name : detail::format("{}({})", op.traits().name, changed);
}

}  // namespace inlay
