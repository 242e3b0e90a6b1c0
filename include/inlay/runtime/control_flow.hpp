// The kernels of If and Loop. They live here because they run whole programs.
#pragma once

#include "inlay/layers/control_flow.hpp"
#include "inlay/runtime/execution.hpp"

namespace inlay {
namespace detail {

[[gnu::noinline]] inline Status pass_argument(Execution& callee, std::size_t i, const TensorInfo& info,
                                              const void* data) {
  const Graph& graph = callee.program().graph;
  const TensorInfo& declared = graph.values[graph.inputs[i].value].info;
  if (declared.type != info.type || !declared.shape.agrees_with(info.shape)) {
    return malformed("input {} of its subgraph is {}, but is given {}", i, declared, info);
  }
  callee.set_source(graph.inputs[i].value, info.shape, data);
  return {};
}

/// Passes the running node's inputs from `first` on as the callee's last ones, after `leading` others.
inline Status pass_arguments(const Execution& caller, std::size_t first, Execution& callee, std::size_t leading) {
  const std::vector<ValueId>& inputs = caller.running_node().inputs;
  if (const std::size_t taken = callee.program().graph.inputs.size(); taken != leading + inputs.size() - first) {
    return malformed("its subgraph takes {} inputs, but is given {}", taken, leading + inputs.size() - first);
  }
  for (std::size_t i = first; i < inputs.size(); ++i) {
    INLAY_TRY(pass_argument(callee, leading + i - first, caller.slot(inputs[i]).info, caller.slot(inputs[i]).data));
  }
  return {};
}

[[gnu::noinline]] inline Fault yield_copy(Execution& caller, std::size_t output, const TensorInfo& info,
                                          const void* data) {
  void* target = nullptr;
  const Fault fault = caller.allocate(output, info.shape, target);
  if (!fault) {
    copy_bytes(target, data, info.bytes());
  }
  return fault;
}

inline Fault run_if(Execution& caller, bool condition) {
  const std::size_t outputs = caller.running_node().outputs.size();
  Execution& branch = caller.running_nested().children[condition ? 0 : 1];
  Status status = branch.program().graph.outputs.size() == outputs ? pass_arguments(caller, 1, branch, 0)
                                                                   : malformed("its branches give different outputs");
  Fault fault = caller.raise(status ? branch.run(caller.cancelled()) : status);
  for (std::size_t i = 0; !fault && i < outputs; ++i) {
    fault = yield_copy(caller, i, branch.output(i).info, branch.output(i).data);
  }
  return fault;
}

class LoopRun {
 public:
  LoopRun(Execution& caller, std::size_t carried)
      : caller_(caller),
        body_(caller.running_nested().children[0]),
        buffers_(caller.running_nested().buffers),
        carried_(carried),
        results_(caller.running_node().outputs.size()) {
    if (buffers_.empty()) {
      buffers_ = std::vector<Buffer>(2 * results_.size());
    }
  }

  Fault run(std::int64_t most_trips, bool condition) {
    Budget& budget = caller_.budget();
    budget.trips = budget.open_loops++ == 0 ? 0 : budget.trips;
    Fault fault = caller_.raise(iterate(most_trips, condition));
    --budget.open_loops;
    for (std::size_t i = 0; !fault && i < results_.size(); ++i) {
      fault = yield_copy(caller_, i, results_[i].info, results_[i].data);
    }
    return fault;
  }

 private:
  Status iterate(std::int64_t most_trips, bool condition) {
    INLAY_TRY(pass_arguments(caller_, 2, body_, 2));
    start_results();
    const Graph& graph = body_.program().graph;
    const auto one_element = [&](std::size_t i) {
      return Shape(Dims::filled(graph.values[graph.inputs[i].value].info.shape.rank(), 1));
    };
    const std::int64_t limit = caller_.program().environment.limits.loop_trips;
    for (std::int64_t trip = 0; trip < most_trips && condition; ++trip) {
      if (caller_.budget().trips++ >= limit) {
        return over_limit("it is still running after the limit of {} trips", limit);
      }
      INLAY_TRY(pass_argument(body_, 0, {DType::Int64, one_element(0)}, &trip));
      INLAY_TRY(pass_argument(body_, 1, {DType::Bool, one_element(1)}, &condition));
      for (std::size_t i = 0; i < carried_; ++i) {
        INLAY_TRY(pass_argument(body_, 2 + i, results_[i].info, results_[i].data));
      }
      INLAY_TRY(body_.run(caller_.cancelled()));
      for (std::size_t i = 0; i < results_.size(); ++i) {
        INLAY_TRY(i < carried_ ? carry(i, trip) : stack(i, trip));
      }
      if (body_.output(0).info.count() != 1) {
        return malformed("its body's condition is {}, expected one element", body_.output(0).info);
      }
      condition = *static_cast<const std::uint8_t*>(body_.output(0).data) != 0;
    }
    return {};
  }

  /// The results of a loop that makes no trip.
  void start_results() {
    const Node& node = caller_.running_node();
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (i < carried_) {
        results_[i] = caller_.slot(node.inputs[2 + i]);
      } else {
        TensorInfo& info = results_[i].info = caller_.program().graph.values[node.outputs[i]].info;
        info.shape = info.shape.ranked() ? info.shape : Shape{0};
        std::replace(info.shape.begin(), info.shape.end(), dynamic, std::int64_t{0});
      }
    }
  }

  /// Trips take turns between two buffers, since an output of the body may be one of its inputs.
  Status carry(std::size_t i, std::int64_t trip) {
    const Slot& value = body_.output(1 + i);
    Buffer& buffer = buffers_[2 * i + static_cast<std::size_t>(trip % 2)];
    INLAY_TRY(caller_.reserve(buffer, value.info.bytes()));
    copy_bytes(buffer.data(), value.data, value.info.bytes());
    results_[i] = {value.info, buffer.data()};
    return {};
  }

  Status stack(std::size_t i, std::int64_t trip) {
    const Slot& slice = body_.output(1 + i);
    Shape shape{trip};
    shape.append(slice.info.shape);
    if (trip > 0 && shape != results_[i].info.shape) {
      return wrong_argument("trip {} gives the slice {}, which does not stack onto {}", trip, slice.info,
                            results_[i].info);
    }
    ++shape[0];
    INLAY_TRY(check_shape(shape));
    const std::size_t used = static_cast<std::size_t>(trip) * slice.info.bytes();
    Buffer& buffer = buffers_[2 * i];
    if (buffer.size() < used + slice.info.bytes()) {
      Buffer larger;
      INLAY_TRY(caller_.reserve(larger, std::uint64_t{2} * used + slice.info.bytes()));
      copy_bytes(larger.data(), buffer.data(), used);
      caller_.budget().planned_bytes -= buffer.size();
      buffer = std::move(larger);
    }
    copy_bytes(buffer.data() + used, slice.data, slice.info.bytes());
    results_[i] = {{slice.info.type, shape}, buffer.data()};
    return {};
  }

  Execution& caller_;
  Execution& body_;
  std::vector<Buffer>& buffers_;
  std::size_t carried_;
  std::vector<Slot> results_;
};

}  // namespace detail

template <class Backend>
struct Kernel<If, Backend> {
  struct Params {};

  static Status configure(const If& /*layer*/, Setup& /*setup*/, Params& /*params*/) { return {}; }

  static Fault run(const Params& /*params*/, const Operands& io) {
    return detail::run_if(static_cast<detail::Execution&>(*io.dynamic_outputs), *io.input<std::uint8_t>(0) != 0);
  }
};

template <class Backend>
struct Kernel<Loop, Backend> {
  using Params = Loop;

  static Status configure(const Loop& layer, Setup& /*setup*/, Params& params) {
    params = layer;
    return {};
  }

  static Fault run(const Params& params, const Operands& io) {
    return detail::LoopRun(static_cast<detail::Execution&>(*io.dynamic_outputs),
                           static_cast<std::size_t>(params.carried))
        .run(*io.input<std::int64_t>(0), *io.input<std::uint8_t>(1) != 0);
  }
};

}  // namespace inlay
