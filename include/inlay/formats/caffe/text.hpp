// Parses a prototxt, and keeps account of the fields that the schema lacks.
#pragma once

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/core/result.hpp"
#include "inlay/formats/caffe/schema.hpp"
#include "inlay/formats/common/source_text.hpp"
#include "inlay/formats/common/text_listener.hpp"

namespace inlay::detail::caffe {

/// By the layer's position in the file: its first unknown field. That is an error only if the layer is needed.
using UnknownFields = std::map<std::size_t, std::string>;

class TextProblems final : public TextListener {
 public:
  struct Unknown {
    std::pair<int, int> position;
    std::string message_type;
    std::string description;
  };

  std::vector<Unknown> unknown;

 private:
  /// A warning about an unknown field quotes the message's type, and then the field.
  void add_warning(int line, int column, std::string_view text) override {
    std::vector<std::string> pieces(1);
    for (const char c : text) {
      c == '"' ? void(pieces.emplace_back()) : pieces.back().push_back(c);
    }
    if (pieces.size() < 4) {
      add_error(line, column, text);
    } else if (pieces[1] != "Ignored") {
      unknown.push_back({{line, column}, pieces[1], format("field '{}' on line {}", pieces[3], line + 1)});
    }
  }
};

[[gnu::cold]] inline Failure unknown_field_error(const std::string& field) {
  return unsupported("{} is unknown to inlay, and could change the result", field);
}

inline Result<UnknownFields> parse_text(std::string_view source, protobuf::Message& net) {
  TextProblems problems;
  protobuf::TextFormat::ParseInfoTree locations;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&problems);
  parser.WriteLocationsTo(&locations);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(32);
  if (!parser.ParseFromString(plain_text(source), &net) || !problems.first_error.empty()) {
    return malformed("{}", problems.first_error);
  }

  std::vector<std::pair<int, int>> starts;
  for (const char* name : {"layer", "layers"}) {
    const protobuf::FieldDescriptor* field = net.GetDescriptor()->FindFieldByName(name);
    for (int i = 0; i < net.GetReflection()->FieldSize(net, field); ++i) {
      // Protobuf 35 prefers a call that older versions lack.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
      starts.emplace_back(locations.GetLocation(field, i).line, locations.GetLocation(field, i).column);
#pragma GCC diagnostic pop
    }
  }
  UnknownFields by_layer;
  // Layers that are written as one list have no places of their own.
  const bool placed = std::is_sorted(starts.begin(), starts.end());
  for (const auto& [position, type, description] : problems.unknown) {
    if (!placed || type == "Net" || type == "State" || type == "Rule" || type == "Shape") {
      return unknown_field_error(description);
    }
    by_layer.emplace(std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1, description);
  }
  return by_layer;
}

}  // namespace inlay::detail::caffe
