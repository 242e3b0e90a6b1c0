// Writes the steps of a StaticPlan: their definitions, and the calls that run them.
#pragma once

#include <set>

#include "inlay/codegen/activations.hpp"
#include "inlay/codegen/custom_call.hpp"
#include "inlay/codegen/data_pool.hpp"
#include "inlay/codegen/kernel_headers.hpp"
#include "inlay/codegen/options.hpp"
#include "inlay/codegen/repeats.hpp"
#include "inlay/codegen/static_plan.hpp"

namespace inlay::detail {

struct WrittenSteps {
  std::string definitions;
  std::string calls;
  std::size_t layers = 0;
  /// What the definitions need.
  std::set<std::string_view> kernel_headers;
  std::set<std::string> external_functions;
  std::set<UnaryOp> activations;
  bool has_half_steps = false;
};

class StepWriter {
 public:
  StepWriter(const StaticPlan& plan, const GenerateOptions& options, DataPool& data)
      : plan_(plan), options_(options), data_(data) {}

  [[gnu::cold]] WrittenSteps write() {
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index <= graph().nodes.size(); ++index) {
      std::string copies;
      for (const StaticPlan::Copy& pending : plan_.copies()) {
        copies += pending.after == index ? copy(pending.to, pending.from) : "";
      }
      if (!copies.empty() || index == graph().nodes.size()) {
        write_steps(std::exchange(indices, {}));
        written_.calls += copies;
      }
      if (index < graph().nodes.size() && plan_.step(index).runs) {
        indices.push_back(index);
      }
    }
    return std::move(written_);
  }

  /// With a `row`, it appends an offset in the scratch to that, and writes its index instead.
  std::string place(ValueId id, std::vector<std::uint64_t>* row = nullptr) {
    if (id != no_value && plan_.in_arena(id)) {
      return plan_.in_state(id) ? format("in_state({})", plan_.offset(id) - plan_.scratch_bytes())
                                : format("at({})", number(plan_.offset(id), row));
    }
    return id != no_value && graph().values[id].constant ? "{" + address(id) + "}" : "{}";
  }

  /// One statement.
  std::string copy(ValueId to, ValueId from) {
    // State mostly starts as one byte repeated, which needs no copy in flash.
    if (const Tensor& first = graph().values[from].constant; first && first.size() != 0) {
      if (const auto* bytes = first.data<std::uint8_t>(); std::equal(bytes + 1, bytes + info(to).bytes(), bytes)) {
        return format("    std::memset({}, {}, {});\n", address(to), int{bytes[0]}, info(to).bytes());
      }
    }
    return format("    std::memmove({}, {}, {});\n", address(to), address(from), info(to).bytes());
  }

 private:
  [[nodiscard]] const Graph& graph() const { return plan_.graph(); }
  [[nodiscard]] const TensorInfo& info(ValueId id) const { return graph().values[id].info; }

  std::string address(ValueId id) {
    if (!plan_.in_arena(id)) {
      return data_.name_of(graph().values[id].constant.data(), info(id).bytes());
    }
    return plan_.in_state(id) ? format("state + {}", plan_.offset(id) - plan_.scratch_bytes())
                              : format("scratch + {}", plan_.offset(id));
  }

  static std::uint64_t number(std::uint64_t offset, std::vector<std::uint64_t>* row) {
    if (row != nullptr) {
      row->push_back(offset);
    }
    return row != nullptr ? row->size() - 1 : offset;
  }

  /// Breaks a long line of an initialiser after its commas.
  static std::string wrapped(std::string line) {
    constexpr std::size_t width = 118;
    for (std::size_t start = 0; line.size() - start > width;) {
      const std::size_t comma = line.rfind(", ", start + width);
      line.replace(comma, 2, ",\n        ");
      start = comma + 2;
    }
    return line + "\n";
  }

  /// Steps with no copy between them.
  void write_steps(const std::vector<std::size_t>& indices) {
    std::vector<std::string> forms;
    std::vector<std::vector<std::uint64_t>> offsets;
    forms.reserve(indices.size());
    for (const std::size_t index : indices) {
      forms.push_back(definition(index, "", &offsets.emplace_back()));
    }
    for (const Repeat& repeat : find_repeats(forms)) {
      if (repeat.trips == 1) {
        write_step(indices[repeat.first], nullptr);
        continue;
      }
      const std::string table = format("trips_{}", indices[repeat.first]);
      written_.definitions += offset_table(table, repeat, offsets, plan_.scratch_bytes());
      written_.calls += format("    for (const auto* offsets : {}) {\n", table);
      std::vector<std::uint64_t> row;
      for (const std::size_t index : std::span(indices).subspan(repeat.first, repeat.period)) {
        write_step(index, &row);
      }
      written_.calls += "    }\n";
    }
  }

  /// In a loop, `row` collects the offsets of one trip.
  void write_step(std::size_t index, std::vector<std::uint64_t>* row) {
    const Node& node = graph().nodes[index];
    const std::size_t number = written_.layers++;
    written_.kernel_headers.insert(kernel_header(node.op.traits().name));
    const std::string call = format("run_layer<step_{}>(hooks, layer_{}, scratch, state{})", number, number,
                                    row != nullptr ? ", offsets" : "");
    const std::string indent = row != nullptr ? "      " : "    ";
    written_.calls +=
        plan_.may_fault(index)
            ? format("{}if (const ::inlay::Fault fault = {}) {\n{}  return fault;\n{}}\n", indent, call, indent, indent)
            : format("{}static_cast<void>({});\n", indent, call);
    written_.definitions +=
        format("\n// {}: {}\ninline constexpr ::inlay::StaticLayer layer_{}{{}, \"{}\", {}};\n", info(node.outputs[0]),
               node.op, number, number, node.op.traits().name, string_literal(node_name(graph(), node)));
    if (const auto* external = node.op.get_if<ExternalCall>()) {
      written_.definitions += wrapped(
          format("inline constexpr ::inlay::TensorInfo infos_{}[]{{}};", external->index, external_infos(node)));
      written_.external_functions.insert(operator_of(*external).function);
    }
    written_.definitions += definition(index, format("step_{}", number), row);
  }

  [[nodiscard]] const ExternalOperator& operator_of(const ExternalCall& call) const {
    return options_.external_operators[static_cast<std::size_t>(call.index)];
  }

  [[nodiscard]] std::string external_infos(const Node& node) const {
    const ExternalCall& call = *node.op.get_if<ExternalCall>();
    std::string infos;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      TensorInfo input = node.inputs[i] != no_value ? info(node.inputs[i]) : TensorInfo();
      input.quantization = operator_of(call).input_quantization[i];
      append_item(infos, literal(input));
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      TensorInfo output = info(node.outputs[i]);
      output.quantization = call.outputs[i].quantization;
      append_item(infos, literal(output));
    }
    return infos;
  }

  std::string params(std::size_t index) {
    const Node& node = graph().nodes[index];
    if (const auto* call = node.op.get_if<ExternalCall>()) {
      const auto& [function, options, quantization] = operator_of(*call);
      return format("{::{}, infos_{}, {}, {}, {}, {}}", function, call->index, node.inputs.size(), node.outputs.size(),
                    data_.name_of(options.data(), options.size()), options.size());
    }
    const PackedNode& shared = plan_.program().nodes[index];
    return plan_.target().source_of(shared.kernel, shared.in_half).params_literal(plan_.step(index).params.data());
  }

  /// One of the names that HeaderWriter defines.
  std::string backend(std::size_t index) {
    std::optional<std::set<UnaryOp>> activations = activations_of(graph().nodes[index].op);
    if (activations) {
      written_.activations.merge(*activations);
    }
    const bool in_half = plan_.program().nodes[index].in_half;
    written_.has_half_steps = written_.has_half_steps || in_half;
    return format(in_half ? "InHalf<{}>" : "{}", activations ? "FloatBackend" : "Backend");
  }

  std::string definition(std::size_t index, const std::string& name, std::vector<std::uint64_t>* row) {
    const Node& node = graph().nodes[index];
    const Step& step = plan_.step(index);
    const PackedWeights& packed = plan_.program().nodes[index].packed;
    const auto places = [&](const std::vector<ValueId>& ids) {
      std::string list;
      for (const ValueId id : ids) {
        append_item(list, place(id, row));
      }
      return list;
    };
    std::string text = format("inline constexpr StaticStep<::inlay::{}, {}, {}, {}> {}{\n",
                              node.op.is<ExternalCall>() ? "detail::ExternalCall" : node.op.traits().name,
                              backend(index), step.pointers.size() - node.outputs.size(), node.outputs.size(), name);
    text += wrapped("    .params = " + params(index) + ",");
    text += wrapped("    .inputs = {{" + places(node.inputs) + "}},");
    text += wrapped("    .outputs = {{" + places(node.outputs) + "}},");
    if (packed.bytes != 0) {
      text += format("    .packed = {},\n", data_.name_of(packed.data, packed.bytes));
    }
    if (step.table.size() != 0) {
      text += format("    .table = {},\n", data_.name_of(step.table.data(), step.table.size()));
    }
    if (step.scratch_block != no_block) {
      const std::uint64_t scratch = plan_.scratch_offset(index);
      text += format("    .scratch = {},\n", number(scratch, row));
      text += step.needs.worker_scratch != 0
                  ? format("    .worker_scratch = {},\n", number(scratch + step.needs.shared_scratch, row))
                  : "";
    }
    return text + "};\n";
  }

  const StaticPlan& plan_;
  const GenerateOptions& options_;
  DataPool& data_;
  WrittenSteps written_;
};

}  // namespace inlay::detail
