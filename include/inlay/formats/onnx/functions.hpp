// What a node may call: the operators of the table, and the model's own functions.
#pragma once

#include <list>
#include <set>
#include <string>
#include <unordered_map>

#include "inlay/formats/onnx/operators.hpp"

namespace inlay::detail::onnx {

using Opsets = google::protobuf::RepeatedPtrField<proto::OperatorSetIdProto>;

inline std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

inline std::string qualified_name(std::string_view domain, const std::string& name) {
  return plain_domain(domain).empty() ? name : format("{}.{}", domain, name);
}

/// 0 if the domain is not imported.
inline std::int64_t version_of(const Opsets& opsets, std::string_view domain) {
  for (const auto& opset : opsets) {
    if (plain_domain(opset.domain()) == plain_domain(domain)) {
      return opset.version();
    }
  }
  return 0;
}

/// The payloads of a field that the installed onnx library may be too old to know, by its number.
[[gnu::cold]] inline std::vector<std::string> newer_field(const google::protobuf::Message& message, int number) {
  std::vector<std::string> payloads;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (const auto* field = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!field->is_repeated()) {
      return {reflection.GetString(message, field)};
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      payloads.push_back(reflection.GetRepeatedMessage(message, field, i).SerializeAsString());
    }
  }
  const google::protobuf::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    const google::protobuf::UnknownField& field = unknown.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      payloads.emplace_back(field.length_delimited());
    }
  }
  return payloads;
}

struct Function {
  const proto::FunctionProto* stored = nullptr;
  std::list<proto::AttributeProto> defaults{};
};

class Catalogue {
 public:
  [[gnu::cold]] Catalogue() {
    for (const std::span<const Operator> family : operator_families) {
      for (const Operator& entry : family) {
        operators_.emplace(entry.name, &entry);
      }
    }
  }

  [[gnu::cold]] Status add_functions(const proto::ModelProto& model) {
    for (const proto::FunctionProto& stored : model.functions()) {
      Function& function = functions_[key(stored.domain(), stored.name(), newer_field(stored, function_overload))];
      if (std::exchange(function.stored, &stored) != nullptr) {
        return malformed("function '{}' is defined twice", stored.name());
      }
      for (const std::string& payload : newer_field(stored, function_defaults)) {
        proto::AttributeProto& attribute = function.defaults.emplace_back();
        if (!attribute.ParseFromString(payload) || attribute.has_g()) {
          return malformed("function '{}' has a default attribute that cannot be read", stored.name());
        }
      }
    }
    return {};
  }

  [[nodiscard]] const Operator* find_operator(const proto::NodeProto& node) const {
    const auto found = operators_.find(qualified_name(node.domain(), node.op_type()));
    return found != operators_.end() ? found->second : nullptr;
  }

  [[nodiscard]] const Function* find_function(const proto::NodeProto& node) const {
    const auto found = functions_.find(key(node.domain(), node.op_type(), newer_field(node, node_overload)));
    return found != functions_.end() ? &found->second : nullptr;
  }

  /// The operators that these nodes, their subgraphs and their functions use and that have no rule, sorted.
  [[nodiscard, gnu::cold]] std::vector<std::string> unsupported(std::vector<const proto::NodeProto*> pending) const {
    std::set<std::string> names;
    std::unordered_set<const Function*> visited;
    const auto visit = [&](const Nodes& nodes) {
      for (const proto::NodeProto& node : nodes) {
        pending.push_back(&node);
      }
    };
    while (!pending.empty()) {
      const proto::NodeProto& node = *pending.back();
      pending.pop_back();
      for (const auto& attribute : node.attribute()) {
        visit(attribute.g().node());
      }
      if (const Function* function = find_function(node)) {
        if (visited.insert(function).second) {
          visit(function->stored->node());
        }
      } else if (find_operator(node) == nullptr) {
        names.insert(qualified_name(node.domain(), node.op_type()));
      }
    }
    return {names.begin(), names.end()};
  }

 private:
  static constexpr int node_overload = 8;
  static constexpr int function_defaults = 11;
  static constexpr int function_overload = 13;

  static std::string key(std::string_view domain, const std::string& name, const std::vector<std::string>& overload) {
    return qualified_name(domain, name) + ':' + (overload.empty() ? "" : overload.back());
  }

  std::unordered_map<std::string_view, const Operator*> operators_;
  std::unordered_map<std::string, Function> functions_;
};

}  // namespace inlay::detail::onnx
