// An input is an ONNX model in binary or in text.
#include "fuzzer.hpp"
#include "inlay/formats/onnx.hpp"
#include "support/exercise.hpp"

namespace inlay::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

struct Place {
  Message* message;
  const FieldDescriptor* field;
  /// Negative for a field that is not repeated.
  int index;
};

void collect(Message& message, std::vector<Place>& places) {
  const auto& fields = *message.GetReflection();
  std::vector<const FieldDescriptor*> present;
  fields.ListFields(message, &present);
  for (const FieldDescriptor* field : present) {
    const int count = field->is_repeated() ? std::min(fields.FieldSize(message, field), 16) : 0;
    for (int index = field->is_repeated() ? 0 : -1; index < count; ++index) {
      places.push_back({&message, field, index});
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        collect(index < 0 ? *fields.MutableMessage(&message, field)
                          : *fields.MutableRepeatedMessage(&message, field, index),
                places);
      }
    }
  }
}

/// Another operator, another name from the model, or another number among a tensor's raw ones.
std::string other_string(const Place& place, const std::vector<Place>& places, Random& random) {
  const auto string_at = [](const Place& at) {
    const auto& fields = *at.message->GetReflection();
    return at.index < 0 ? fields.GetString(*at.message, at.field)
                        : fields.GetRepeatedString(*at.message, at.field, at.index);
  };
  static const std::vector<std::string> operators = detail::onnx::operator_names();
  std::string text = string_at(place);
  if (place.field->name() == "op_type") {
    return operators[random() % operators.size()];
  }
  if (place.field->name() == "raw_data" && text.size() >= 8) {
    const std::int64_t number = telling_integer(random);
    std::memcpy(&text[random() % (text.size() / 8) * 8], &number, sizeof number);
    return text;
  }
  const Place& other = places[random() % places.size()];
  return other.field->cpp_type() == FieldDescriptor::CPPTYPE_STRING ? string_at(other) : "";
}

void change(const Place& place, const std::vector<Place>& places, Random& random) {
  const auto& [message, field, index] = place;
  const auto& fields = *message->GetReflection();
  const bool grow = random() % 4 == 0;
  const auto set = [&](auto single, auto repeated, auto add, const auto& value) {
    if (place.index < 0) {
      (fields.*single)(place.message, place.field, value);
    } else if (grow) {
      (fields.*add)(place.message, place.field, value);
    } else {
      (fields.*repeated)(place.message, place.field, place.index, value);
    }
  };
  using Fields = google::protobuf::Reflection;
  const FieldDescriptor::CppType type = field->cpp_type();
  if (index >= 0 && random() % 8 == 0) {
    fields.RemoveLast(message, field);
  } else if (type == FieldDescriptor::CPPTYPE_INT64) {
    set(&Fields::SetInt64, &Fields::SetRepeatedInt64, &Fields::AddInt64, telling_integer(random));
  } else if (type == FieldDescriptor::CPPTYPE_INT32) {
    set(&Fields::SetInt32, &Fields::SetRepeatedInt32, &Fields::AddInt32, static_cast<int>(random() % 18));
  } else if (type == FieldDescriptor::CPPTYPE_FLOAT) {
    set(&Fields::SetFloat, &Fields::SetRepeatedFloat, &Fields::AddFloat, telling_real(random));
  } else if (type == FieldDescriptor::CPPTYPE_STRING) {
    set(&Fields::SetString, &Fields::SetRepeatedString, &Fields::AddString, other_string(place, places, random));
  } else if (index >= 0 && type == FieldDescriptor::CPPTYPE_MESSAGE) {
    fields.AddMessage(message, field)->CopyFrom(fields.GetRepeatedMessage(*message, field, index));
  } else if (grow) {
    fields.ClearField(message, field);
  }
}

}  // namespace

bool mutate_structure(std::string& file, Random& random) {
  ::onnx::ModelProto model;
  std::vector<Place> places;
  if (model.ParseFromString(file)) {
    collect(model, places);
  }
  if (places.empty()) {
    return false;
  }
  change(places[random() % places.size()], places, random);
  return model.SerializeToString(&file);
}

void consume(std::span<const std::byte> file) {
  const ImportOptions options{.limits = test::small_limits};
  const bool text = detail::recognize(file).format == detail::FileFormat::OnnxText;
  static_cast<void>(
      test::exercise(text ? parse_onnx_text(detail::as_text(file), options) : load_onnx(file, options), file));
}

}  // namespace inlay::fuzz
