// Step: one node, configured for one set of static shapes.
#pragma once

#include <vector>

#include "inlay/plan/memory_plan.hpp"
#include "inlay/plan/program.hpp"

namespace inlay::detail {

struct Step {
  std::vector<std::byte> params;
  Buffer table;
  KeptObject kept;
  KernelNeeds needs;
  Operands operands;
  /// The inputs' addresses, then the outputs'. They are looked up on each run, so rebinding costs nothing.
  std::vector<void*> pointers;
  /// False for a view, an early node, a node with nothing to write, and one that a later step runs in its chain.
  bool runs = false;
  /// Whether an output lives in another value's memory.
  bool shares = false;
  /// Whether it is a view that is copied, as in the reference's plan.
  bool copies = false;
  /// How many of the steps just before this one it runs with itself, a band of lines at a time.
  std::size_t chained = 0;
  /// If any: which of its segment's chains that is.
  std::size_t chain = 0;
  std::size_t scratch_block = no_block;

  [[nodiscard]] std::uint64_t scratch_bytes() const {
    return needs.shared_scratch + std::uint64_t{operands.workers()} * needs.worker_scratch;
  }

  void set_scratch(std::byte* scratch) {
    operands.shared_scratch = scratch;
    operands.first_worker_scratch = scratch + needs.shared_scratch;
    operands.worker_scratch_bytes = needs.worker_scratch;
  }

  [[gnu::noinline]] void look_up_operands(const Node& node, std::span<const Slot> slots) {
    void** outputs = pointers.data() + (pointers.size() - node.outputs.size());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      pointers[i] = node.inputs[i] == no_value ? nullptr : slots[node.inputs[i]].data;
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      outputs[i] = slots[node.outputs[i]].data;
    }
  }
};

/// Kept from one step to the next, so that configuring allocates nothing once it has seen them all.
struct StepWorkspace {
  std::vector<Operand> operands;
  std::vector<TensorInfo> outputs;
};

/// Grows the vector if it must, and then keeps none of its elements.
template <class T>
std::span<T> first_of(std::vector<T>& items, std::size_t count) {
  if (items.size() < count) {
    items = std::vector<T>(count);
  }
  return {items.data(), count};
}

/// Infers the node's output shapes into `slots`, and configures its kernel.
[[gnu::cold]] inline Status configure_step(const Program& program, std::size_t index, std::span<Slot> slots, Step& step,
                                           StepWorkspace& workspace) {
  const Node& node = program.graph.nodes[index];
  const PackedNode& shared = program.nodes[index];
  const LayerTraits& traits = node.op.traits();
  const std::span operands = first_of(workspace.operands, node.inputs.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (const ValueId id = node.inputs[i]; id != no_value) {
      const bool known = is_shape_input(traits, i) || (program.schedule.early[id] != 0 && slots[id].data != nullptr);
      operands[i] = {&slots[id].info, known, slots[id].data};
    } else {
      operands[i] = {};
    }
  }
  const std::span outputs = first_of(workspace.outputs, node.outputs.size());
  INLAY_TRY(apply_rules(node, operands, outputs, shared.subgraph_outputs));

  step.runs = traits.data_dependent;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!traits.data_dependent && !outputs[i].shape.is_static()) {
      return malformed("its inputs do not decide the shape of output {}", i);
    }
    // One tensor over the limit is named here, before a kernel sizes anything by it.
    INLAY_TRY(check_bytes(outputs[i], program.environment.limits.tensor_bytes));
    slots[node.outputs[i]] = {outputs[i], nullptr, node.outputs[i]};
    step.runs = step.runs || (!traits.view && outputs[i].count() != 0);
  }
  step.needs = {};
  step.shares = false;
  step.chained = 0;
  step.scratch_block = no_block;
  if (!step.runs) {
    return {};
  }

  step.params.resize(shared.kernel->params_size);
  const Environment& environment = program.environment;
  Setup setup(operands, outputs, shared.packed, {step.table, environment.allocator, environment.limits.arena_bytes},
              program.target_of(index), &step.kept);
  INLAY_TRY(shared.kernel->configure(node.op.layer(), setup, step.params.data()));
  step.needs = setup.needs();
  const std::size_t inputs = traits.inputs.most == any_number ? node.inputs.size() : traits.inputs.most;
  step.pointers.resize(inputs + outputs.size());
  step.operands = {.inputs = step.pointers.data(),
                   .outputs = step.pointers.data() + inputs,
                   .packed_data = shared.packed.data,
                   .table_data = step.table.data(),
                   .executor = environment.executor,
                   .chosen = {.level = environment.level.index}};
  return {};
}

}  // namespace inlay::detail
