// Settings: one of Caffe's messages, read by field name. That also hides the difference between old and new layers.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>
#include <vector>

#include "inlay/core/text.hpp"
#include "inlay/formats/caffe/schema.hpp"

namespace inlay::detail::caffe {

/// A field that is not set gives the caller's fallback, or an empty list. The plural forms read singular fields too.
class Settings {
 public:
  explicit Settings(const protobuf::Message* message = nullptr) : message_(message) {}

  [[nodiscard]] bool has(const std::string& name) const { return count(find(name)) > 0; }

  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& name) const {
    const Field* field = find(name);
    std::vector<std::int64_t> items(count(field));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = field->cpp_type() == Field::CPPTYPE_INT64
                     ? reflection().GetRepeatedInt64(*message_, field, static_cast<int>(i))
                 : field->is_repeated() ? reflection().GetRepeatedInt32(*message_, field, static_cast<int>(i))
                                        : reflection().GetInt32(*message_, field);
    }
    return items;
  }

  [[nodiscard]] std::vector<float> reals(const std::string& name) const {
    const Field* field = find(name);
    std::vector<float> items(count(field));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = field->is_repeated() ? reflection().GetRepeatedFloat(*message_, field, static_cast<int>(i))
                                      : reflection().GetFloat(*message_, field);
    }
    return items;
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const {
    const Field* field = find(name);
    std::vector<std::string> items(count(field));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = field->cpp_type() == Field::CPPTYPE_ENUM ? std::string(reflection().GetEnum(*message_, field)->name())
                 : field->is_repeated() ? reflection().GetRepeatedString(*message_, field, static_cast<int>(i))
                                        : reflection().GetString(*message_, field);
    }
    return items;
  }

  [[nodiscard]] std::vector<Settings> children(const std::string& name) const { return children(find(name)); }

  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t fallback = 0) const {
    return has(name) ? integers(name)[0] : fallback;
  }
  [[nodiscard]] float real(const std::string& name, float fallback = 0) const {
    return has(name) ? reals(name)[0] : fallback;
  }
  [[nodiscard]] bool flag(const std::string& name, bool fallback = false) const {
    return has(name) ? reflection().GetBool(*message_, find(name)) : fallback;
  }
  /// A string, or the name of an enum's value.
  [[nodiscard]] std::string text(const std::string& name, const char* fallback = "") const {
    return has(name) ? texts(name)[0] : fallback;
  }
  [[nodiscard]] Settings child(const std::string& name) const { return has(name) ? children(name)[0] : Settings(); }

  /// Describes the first field or enum value, at any depth, that a binary file holds and the schema lacks.
  [[nodiscard]] std::string unknown_field(const std::string& place) const {
    if (message_ == nullptr || message_->GetDescriptor()->name() == "Ignored") {
      return "";
    }
    if (const protobuf::UnknownFieldSet& unknown = reflection().GetUnknownFields(*message_); !unknown.empty()) {
      return format("field {} of {}", unknown.field(0).number(), place);
    }
    std::vector<const Field*> fields;
    reflection().ListFields(*message_, &fields);
    for (const Field* field : fields) {
      for (const Settings& inner : children(field->cpp_type() == Field::CPPTYPE_MESSAGE ? field : nullptr)) {
        if (std::string found = inner.unknown_field(std::string(field->name())); !found.empty()) {
          return found;
        }
      }
    }
    return "";
  }

 private:
  using Field = protobuf::FieldDescriptor;

  [[nodiscard]] const protobuf::Reflection& reflection() const { return *message_->GetReflection(); }

  [[nodiscard]] const Field* find(const std::string& name) const {
    return message_ == nullptr ? nullptr : message_->GetDescriptor()->FindFieldByName(name);
  }

  [[nodiscard]] std::size_t count(const Field* field) const {
    if (field == nullptr) {
      return 0;
    }
    return static_cast<std::size_t>(field->is_repeated() ? reflection().FieldSize(*message_, field)
                                                         : static_cast<int>(reflection().HasField(*message_, field)));
  }

  [[nodiscard]] std::vector<Settings> children(const Field* field) const {
    std::vector<Settings> items(count(field));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = Settings(field->is_repeated() ? &reflection().GetRepeatedMessage(*message_, field, static_cast<int>(i))
                                               : &reflection().GetMessage(*message_, field));
    }
    return items;
  }

  const protobuf::Message* message_;
};

}  // namespace inlay::detail::caffe
