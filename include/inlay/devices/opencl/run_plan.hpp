// RunPlan: one context's queue, arena and kernels for one Run at one set of shapes.
#pragma once

#include "inlay/devices/opencl/arena.hpp"
#include "inlay/devices/opencl/launch.hpp"
#include "inlay/devices/opencl/run.hpp"

namespace inlay::detail::opencl {

class RunPlan {
 public:
  /// After an error, the plan must be configured again before it runs.
  Status configure(const Run& run, const Inputs& inputs) {
    std::vector<Shape> shapes;
    shapes.reserve(inputs.input_count());
    for (std::size_t i = 0; i < inputs.input_count(); ++i) {
      shapes.push_back(inputs.shape(i));
    }
    if (shapes_ == shapes) {
      return {};
    }
    shapes_.reset();
    launches_.clear();
    tables_.clear();
    arena_.clear();
    device_ = run.device;
    if (!queue_) {
      INLAY_TRY_ASSIGN(queue_, device_->make_queue());
    }
    INLAY_TRY_ASSIGN(const Graph graph, run.shaped_for(inputs));
    const ArenaPlan arena(graph, device_->options.half_storage);
    INLAY_TRY(allocate(graph, arena, run.limits));
    std::vector<KernelSource> kernels;
    std::vector<std::vector<cl_mem>> arguments;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      if (const Status status = lower(run, graph, arena, index, kernels, arguments); !status) {
        return located(describe(graph, graph.nodes[index]), status.error());
      }
    }
    INLAY_TRY(kernels.empty() ? Status() : build(*run.programs, kernels, arguments));
    shapes_ = std::move(shapes);
    return {};
  }

  /// One inference, with one wait.
  Status run(const void* const* inputs, void* const* outputs) const {
    cl_event last = nullptr;
    const Status enqueued = enqueue(inputs, outputs, last);
    const Owned<cl_event> owner(last);
    // Even after an error, the driver may be using the caller's memory.
    const cl_int finished = driver().finish(queue_.get());
    INLAY_TRY(Status(enqueued));
    INLAY_TRY(check(finished, "run the layers"));
    // Some drivers report a fault only here.
    cl_int state = CL_COMPLETE;
    INLAY_TRY(owner ? query(state, driver().get_event_info, last, CL_EVENT_COMMAND_EXECUTION_STATUS) : Status());
    return check(std::min<cl_int>(state, CL_SUCCESS), "run the layers");
  }

 private:
  struct Transfer {
    std::size_t port;
    cl_mem buffer;
    std::size_t bytes;
  };

  Status allocate(const Graph& graph, const ArenaPlan& arena, const Limits& limits) {
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.outputs) {
        if (const Status status = check_bytes(graph.values[id].info, limits.tensor_bytes); !status) {
          return located(describe(graph, node), status.error());
        }
      }
    }
    if (arena.bytes() > limits.arena_bytes) {
      return over_limit("{} bytes of device memory exceed the limit of {}", arena.bytes(), limits.arena_bytes);
    }
    for (const std::size_t bytes : arena.buffer_bytes) {
      INLAY_TRY_ASSIGN(arena_.emplace_back(), device_->allocate(bytes));
    }
    for (const auto& [ports, transfers] :
         {std::pair(&graph.inputs, &uploads_), std::pair(&graph.outputs, &downloads_)}) {
      transfers->clear();
      for (std::size_t i = 0; i < ports->size(); ++i) {
        if (const ValueId id = (*ports)[i].value; graph.values[id].info.bytes() != 0) {
          transfers->push_back({i, arena_[arena.buffer_of[id]].get(), graph.values[id].info.bytes()});
        }
      }
    }
    return {};
  }

  /// Adds one node's kernels, and the buffers that each takes.
  Status lower(const Run& run, const Graph& graph, const ArenaPlan& arena, std::size_t index,
               std::vector<KernelSource>& kernels, std::vector<std::vector<cl_mem>>& arguments) {
    const Node& node = graph.nodes[index];
    const auto is_empty = [&](ValueId id) { return graph.values[id].info.count() == 0; };
    if (node.op.traits().view || std::all_of(node.outputs.begin(), node.outputs.end(), is_empty)) {
      return {};
    }
    const std::vector<Operand> operands = operands_of(graph, node);
    std::vector<DType> packed_types;
    for (const Stored& stored : run.packed[index]) {
      packed_types.push_back(stored.type);
    }
    Lowering lowering({operands, graph, node, device_->capabilities}, arena.stored_as, packed_types);
    if (const std::string reason = size_refusal(lowering); !reason.empty()) {
      return over_limit("{}", reason);
    }
    INLAY_TRY(find_operator(node.op)->lower(lowering));
    const std::size_t first_table = tables_.size();
    for (const Tensor& table : lowering.tables) {
      INLAY_TRY_ASSIGN(tables_.emplace_back(), upload(*device_, table));
    }
    const auto buffer_of = [&](const Memory& memory) {
      if (memory.kind != Memory::Kind::Value) {
        const bool packed = memory.kind == Memory::Kind::Packed;
        return (packed ? run.packed[index][memory.index] : tables_[first_table + memory.index]).buffer.get();
      }
      const std::size_t buffer = arena.buffer_of[memory.index];
      return (buffer == ArenaPlan::no_buffer ? run.constants[memory.index].buffer : arena_[buffer]).get();
    };
    for (KernelSource& kernel : lowering.kernels) {
      std::transform(kernel.arguments.begin(), kernel.arguments.end(), std::back_inserter(arguments.emplace_back()),
                     buffer_of);
      kernels.push_back(std::move(kernel));
    }
    return {};
  }

  /// All the kernels go in one program, since compilers are slow to start, and equal ones go in once.
  Status build(Programs& programs, const std::vector<KernelSource>& kernels,
               const std::vector<std::vector<cl_mem>>& arguments) {
    std::string source;
    std::map<std::string, std::size_t> distinct;
    std::vector<std::size_t> numbers;
    for (const KernelSource& kernel : kernels) {
      const auto [place, is_new] = distinct.emplace(kernel.text(""), distinct.size());
      source += is_new ? kernel.text(kernel_name(place->second)) : "";
      numbers.push_back(place->second);
    }
    const std::lock_guard lock(programs.mutex);
    INLAY_TRY_ASSIGN(BuiltProgram* const built, programs.get(*device_, source));
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      INLAY_TRY_ASSIGN(launches_.emplace_back(),
                       Launch::of(*device_, built->handle.get(), numbers[i], kernels[i], arguments[i]));
    }
    if (device_->options.tune && built->group_sizes.size() != distinct.size()) {
      INLAY_TRY(rehearse(false));
      INLAY_TRY_ASSIGN(built->group_sizes, tune(*device_, launches_));
      built->unsaved = true;
    }
    for (Launch& launch : launches_) {
      launch.resize(launch.number < built->group_sizes.size() ? built->group_sizes[launch.number] : launch.group);
    }
    if (!device_->options.cache_folder.empty() && std::exchange(built->unsaved, false)) {
      // Some drivers finish compiling at the first launch.
      INLAY_TRY(rehearse(true));
      // A folder that cannot be written, such as one that was filled at the factory, costs only time.
      static_cast<void>(Programs::save(*device_, *built));
    }
    return {};
  }

  /// Fills the arena with zeros and, if `launches`, runs the kernels on them.
  Status rehearse(bool launches) const {
    const cl_uchar zero = 0;
    for (const DeviceBuffer& buffer : arena_) {
      const std::size_t bytes = std::max<std::size_t>(buffer.get_deleter().bytes, 1);
      INLAY_TRY(check(driver().enqueue_fill_buffer(queue_.get(), buffer.get(), &zero, 1, 0, bytes, 0, nullptr, nullptr),
                      "clear memory"));
    }
    INLAY_TRY(launches ? enqueue_kernels() : Status());
    return check(driver().finish(queue_.get()), "run the layers");
  }

  Status enqueue_kernels() const {
    for (const Launch& launch : launches_) {
      INLAY_TRY(launch.enqueue(queue_.get()));
    }
    return {};
  }

  Status enqueue(const void* const* inputs, void* const* outputs, cl_event& last) const {
    for (const Transfer& t : uploads_) {
      INLAY_TRY(check(driver().enqueue_write_buffer(queue_.get(), t.buffer, CL_FALSE, 0, t.bytes, inputs[t.port], 0,
                                                    nullptr, nullptr),
                      "copy an input"));
    }
    INLAY_TRY(enqueue_kernels());
    for (const Transfer& t : downloads_) {
      INLAY_TRY(check(driver().enqueue_read_buffer(queue_.get(), t.buffer, CL_FALSE, 0, t.bytes, outputs[t.port], 0,
                                                   nullptr, &t == &downloads_.back() ? &last : nullptr),
                      "copy an output"));
    }
    return {};
  }

  std::shared_ptr<Device> device_;
  Owned<cl_command_queue> queue_;
  std::vector<DeviceBuffer> arena_;
  std::vector<Stored> tables_;
  std::vector<Launch> launches_;
  std::vector<Transfer> uploads_;
  std::vector<Transfer> downloads_;
  /// Those of the inputs, once the rest matches them.
  std::optional<std::vector<Shape>> shapes_;
};

}  // namespace inlay::detail::opencl
