// Hands a node to the program's own rule, with what the file declares about its outputs.
#pragma once

#include "inlay/formats/onnx/call.hpp"
#include "inlay/graph/import_options.hpp"

namespace inlay::detail::onnx {

[[gnu::cold]] inline Result<TensorInfo> declared_info(const proto::TypeProto& type, const ImportOptions& options) {
  switch (type.value_case()) {
    case proto::TypeProto::kTensorType: break;
    case proto::TypeProto::kSequenceType: return unsupported("sequences are not supported");
    case proto::TypeProto::kOptionalType: return unsupported("optionals are not supported");
    case proto::TypeProto::kMapType: return unsupported("maps are not supported");
    case proto::TypeProto::kSparseTensorType: return unsupported("sparse tensors are not supported");
    default: return malformed("it has no tensor type");
  }
  TensorInfo info{.shape = type.tensor_type().has_shape() ? Shape() : Shape::unranked()};
  INLAY_TRY_ASSIGN(info.type, element_type(type.tensor_type().elem_type()));
  for (const auto& dim : type.tensor_type().shape().dim()) {
    const auto named = dim.has_dim_param() ? options.named_extents.find(dim.dim_param()) : options.named_extents.end();
    const std::int64_t stated = dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : dynamic;
    info.shape.push_back(named != options.named_extents.end() ? named->second : stated);
  }
  return info;
}

/// Unranked where the graph says nothing.
[[gnu::cold]] inline TensorInfo stated_info(const proto::GraphProto& graph, const std::string& name,
                                            const ImportOptions& options) {
  const TensorInfo unknown{.shape = Shape::unranked()};
  for (const auto* list : {&graph.output(), &graph.value_info()}) {
    for (const proto::ValueInfoProto& value : *list) {
      if (value.name() == name) {
        const Result<TensorInfo> info = declared_info(value.type(), options);
        return info ? *info : unknown;
      }
    }
  }
  return unknown;
}

[[gnu::cold]] inline Result<CustomAttribute> custom_attribute(const proto::AttributeProto& stored,
                                                              TensorReader& tensors) {
  CustomAttribute attribute{{stored.ints().begin(), stored.ints().end()},
                            {stored.floats().begin(), stored.floats().end()},
                            {stored.strings().begin(), stored.strings().end()}};
  switch (stored.type()) {
    case proto::AttributeProto::INT: attribute.integers = {stored.i()}; break;
    case proto::AttributeProto::FLOAT: attribute.reals = {stored.f()}; break;
    case proto::AttributeProto::STRING: attribute.texts = {stored.s()}; break;
    case proto::AttributeProto::TENSOR: {
      INLAY_TRY_ASSIGN(attribute.tensor, tensors.read(stored.t()));
      break;
    }
    case proto::AttributeProto::INTS:
    case proto::AttributeProto::FLOATS:
    case proto::AttributeProto::STRINGS: break;
    default: return unsupported("attribute '{}' holds neither numbers, text nor a tensor", stored.name());
  }
  return attribute;
}

[[gnu::cold]] inline Term lower_custom(Call& c, const CustomRule& rule, const proto::NodeProto& node,
                                       const proto::GraphProto& graph, const ImportOptions& options) {
  CustomOperator use{.builder = *c.none().builder};
  for (std::size_t i = 0; i < c.input_count(); ++i) {
    use.inputs.push_back(c.optional(i).id);
  }
  use.input_quantization.resize(use.inputs.size());
  for (const std::string& name : node.output()) {
    use.outputs.push_back(stated_info(graph, name, options));
  }
  for (const proto::AttributeProto& listed : node.attribute()) {
    // Inside a function it may stand for the caller's, or for none.
    if (c.has(listed.name())) {
      Result<CustomAttribute> attribute =
          custom_attribute(c.or_empty(listed.name(), Call::Stored::UNDEFINED), c.host.tensors());
      if (!attribute) {
        return c.fail(std::move(attribute).failure());
      }
      use.attributes[listed.name()] = *std::move(attribute);
    }
  }
  Terms outputs;
  for (const ValueId id : apply_custom_rule(rule, std::move(use))) {
    outputs.push_back(c.none().sibling(id));
  }
  return c.give(outputs);
}

}  // namespace inlay::detail::onnx
