// Runs whatever a parser made of untrusted bytes. Any result and any error will do: only a crash or a hang is wrong.
#pragma once

#include <random>

#include "inlay/compiled.hpp"
#include "inlay/formats/native/checksum.hpp"

namespace inlay::test {

/// Large enough for tensors that run in chains, and small enough that models still run in seconds under the sanitizers.
inline constexpr Limits small_limits{.tensor_bytes = 1 << 19,
                                     .weight_bytes = 1 << 20,
                                     .arena_bytes = 1 << 21,
                                     .folded_bytes = 1 << 20,
                                     .nodes = 1000,
                                     .subgraph_depth = 4,
                                     .loop_trips = 20};

/// Mostly values that make sense as indices, sizes and activations, and sometimes those that break careless code.
inline void fill_with_trouble(Tensor& tensor, std::minstd_rand& random) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array<double, 10> extremes{
      0, -1, 255, 0x1p31 - 1, -0x1p31, 0x1p62, 1e30, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
  const bool wild = random() % 4 == 0;
  const double step = is_float(tensor.type()) ? 0.37 : 1;
  const std::size_t period = std::min<std::size_t>(tensor.size(), 61);
  for (std::size_t i = 0; i < period; ++i) {
    const double tame = step * static_cast<double>(random() % 4);
    detail::store_element(tensor.type(), tensor.mutable_data(), i,
                          wild && random() % 2 == 0 ? extremes[random() % extremes.size()] : tame);
  }
  auto* bytes = tensor.mutable_data<std::byte>();
  for (std::size_t filled = period * size_of(tensor.type()); filled < tensor.bytes().size(); filled *= 2) {
    std::memcpy(bytes + filled, bytes, std::min(filled, tensor.bytes().size() - filled));
  }
}

/// Gives a checksum of the outputs.
inline Result<std::uint64_t> run_on_trouble(Context& context, std::span<const Binding> declared,
                                            std::minstd_rand& random) {
  const auto open_extent = static_cast<std::int64_t>((random() + 1) % 5);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    TensorInfo info = declared[i].info;
    info.shape = info.shape.ranked() ? info.shape : Shape::of_rank(random() % 5);
    std::replace(info.shape.begin(), info.shape.end(), dynamic, open_extent);
    INLAY_TRY(context.reshape(i, info.shape));
    INLAY_TRY_ASSIGN(Tensor input, Tensor::allocate(info));
    fill_with_trouble(input, random);
    INLAY_TRY(context.set_input(i, input));
  }
  INLAY_TRY(context.run());
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < context.outputs().size(); ++i) {
    INLAY_TRY_ASSIGN(const Tensor output, context.output_tensor(i));
    sum = detail::native::checksum(output.bytes(), sum);
  }
  // Using every byte lets ASan see an output that is smaller than its shape says.
  random.discard(sum == 0 ? 1 : 0);
  return sum;
}

/// The file's bytes choose the backend, the passes and the inputs, so a finding can be replayed from the file alone.
/// Returns how the second run went, since the first may have left the context in any state.
inline Status exercise(Result<Graph>&& loaded, std::span<const std::byte> file) {
  INLAY_TRY_ASSIGN(Graph graph, std::move(loaded));
  std::minstd_rand random(static_cast<std::uint32_t>(detail::native::checksum(file, 0)));
  const std::string backend = random() % 4 == 0 ? "ref" : backend_names().back();
  NetworkOptions options{.optimize = random() % 4 != 0, .limits = small_limits};
  options.limits.tensor_bytes /= backend == "ref" ? 16 : 1;
  INLAY_TRY_ASSIGN(Context context, create_network(backend, std::move(graph), options));
  const std::vector<Binding> declared(context.inputs().begin(), context.inputs().end());
  static_cast<void>(run_on_trouble(context, declared, random));
  INLAY_TRY(run_on_trouble(context, declared, random));
  return {};
}

}  // namespace inlay::test
