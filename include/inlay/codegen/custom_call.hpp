// How a generated model calls the program's own function for an operator.
#pragma once

#include <span>

#include "inlay/kernels/kernel.hpp"

namespace inlay {

/// What such a function is given. No output overlaps an input.
struct CustomCall {
  std::span<const TensorInfo> input_infos;
  std::span<const TensorInfo> output_infos;
  /// TFLite's custom options, or ONNX's attributes as lines of `name=value,value`.
  std::span<const std::byte> options;
  /// Null for an input that is left out.
  const void* const* inputs;
  void* const* outputs;

  /// Each is empty unless T is the tensor's type.
  template <Element T>
  [[nodiscard]] std::span<const T> input(std::size_t i) const {
    return typed<const T>(input_infos, inputs, i);
  }
  template <Element T>
  [[nodiscard]] std::span<T> output(std::size_t i = 0) const {
    return typed<T>(output_infos, outputs, i);
  }

 private:
  template <class T, class Pointer>
  static std::span<T> typed(std::span<const TensorInfo> infos, Pointer* data, std::size_t i) {
    const bool fits = i < infos.size() && data[i] != nullptr && infos[i].type == dtype_of<std::remove_const_t<T>>;
    return fits ? std::span(static_cast<T*>(data[i]), infos[i].count()) : std::span<T>();
  }
};

namespace detail {

/// It stands for such a call while a model is generated, and is never saved. Its outputs are as the file declares them.
struct ExternalCall {
  static constexpr std::size_t most_outputs = 8;
  static constexpr LayerTraits traits{.id = first_user_layer_id - 3,
                                      .name = "Custom",
                                      .inputs = {1, 16},
                                      .outputs = {1, most_outputs},
                                      .takes_unranked = true};

  /// In GenerateOptions::external_operators.
  std::int64_t index = 0;
  std::array<TensorInfo, most_outputs> outputs{};

  void fields(Fields& field) { field(1, "index", index); }

  [[gnu::cold]] Status infer_types(Inference& in) const {
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      in.output(i).type = outputs[i].type;
    }
    return {};
  }

  [[gnu::cold]] Status infer_shapes(Inference& in) const {
    for (std::size_t i = 0; i < in.output_count(); ++i) {
      Shape& shape = in.output(i).shape = outputs[i].shape;
      if (shape.rank() > 0 && shape[0] == dynamic) {
        INLAY_TRY(in.expect_rank(0, "the first input, which gives the batch,", 1, max_rank));
        shape[0] = in.shape(0)[0];
      }
    }
    return {};
  }
};

}  // namespace detail

/// The header fills in the parameters.
template <class Backend>
struct Kernel<detail::ExternalCall, Backend> {
  struct Params {
    Fault (*function)(const CustomCall&);
    const TensorInfo* infos;
    std::size_t inputs;
    std::size_t outputs;
    const void* options;
    std::size_t option_bytes;
  };

  static Status configure(const detail::ExternalCall& /*layer*/, Setup& /*setup*/, Params& /*params*/) { return {}; }

  static Fault run(const Params& p, const Operands& io) {
    if (p.function == nullptr) {
      return {"all its inputs are constants, so it would have to run while the model is generated"};
    }
    return p.function({{p.infos, p.inputs},
                       {p.infos + p.inputs, p.outputs},
                       {static_cast<const std::byte*>(p.options), p.option_bytes},
                       io.inputs,
                       io.outputs});
  }
};

}  // namespace inlay
