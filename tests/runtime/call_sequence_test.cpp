// Random sequences of a context's calls, beside a model of what the manual promises, written on plain vectors.
#include <list>
#include <optional>

#include "inlay/layers/cast.hpp"
#include "inlay/layers/concat.hpp"
#include "inlay/layers/views.hpp"
#include "runtime/fixtures.hpp"

namespace inlay::test::call_sequence {

using Floats = std::vector<float>;

enum class Shapes : std::uint8_t { Fixed, Dynamic, FromData };
enum Input : std::uint8_t { Left, Right, Free, Divisor, InputCount };

/// Past this many elements of `free`, a plan is over the limit; and past twice as many, the input alone.
constexpr std::size_t too_many = 5000;

/// Its outputs lie in every kind of memory: a tensor and a view of it, parts of a Split, an input, and a state.
Graph network(Shapes shapes) {
  GraphBuilder b;
  const TensorInfo info{DType::Float32, {shapes == Shapes::Fixed ? 3 : dynamic}};
  const ValueId left = b.input("left", info);
  const ValueId right = b.input("right", info);
  const ValueId free = b.input("free", info);
  const ValueId divisor = b.add(Cast{DType::Int64}, {b.input("divisor", {DType::Float32, {1}})});
  const ValueId runs = b.state(floats({1}, {0}));
  b.assign(runs, b.add(Unary{UnaryOp::Affine, 1, 1}, {runs}));

  const ValueId grown = b.add(Concat{}, {free, runs});
  const ValueId any_length =
      shapes == Shapes::FromData ? b.add(Unary{UnaryOp::Affine, 0, -1}, {divisor}) : b.ints({-1});
  const ValueId sum = b.add(Binary{}, {left, right});
  const std::vector<ValueId> halves =
      b.add_multi(Split{}, {b.add(Concat{}, {b.add(Unary{UnaryOp::Neg}, {left}), sum})}, 2);
  b.output("grown", grown);
  b.output("view", b.add(Reshape{}, {grown, any_length}));
  b.output("first", halves[0]);
  b.output("second", b.add(Unary{UnaryOp::Abs}, {halves[1]}));
  b.output("same", free);
  b.output("runs", runs);
  b.output("quotient", b.add(Cast{DType::Float32}, {b.add(Binary{BinaryOp::Div}, {b.ints({12}), divisor})}));
  return b.build().value();
}

constexpr std::size_t output_count = 7;

/// The network's formulas. Empty if the sizes do not fit each other or the limit.
std::optional<std::vector<Floats>> outputs_for(const std::vector<Floats>& x, float runs) {
  if (x[Left].size() != x[Right].size() || x[Free].size() >= too_many) {
    return std::nullopt;
  }
  Floats grown = x[Free];
  grown.push_back(runs);
  Floats first;
  Floats second;
  for (std::size_t i = 0; i < x[Left].size(); ++i) {
    first.push_back(-x[Left][i]);
    second.push_back(std::abs(x[Left][i] + x[Right][i]));
  }
  return {{grown, grown, first, second, x[Free], {runs}, {std::trunc(12 / x[Divisor][0])}}};
}

Shape shape_of(std::size_t size) { return {static_cast<std::int64_t>(size)}; }

class Trial {
 public:
  Trial(unsigned seed, Shapes shapes, const std::string& backend)
      : random_(seed),
        shapes_(shapes),
        net_(create_context(backend, network(shapes), {.optimize = false, .limits = {.arena_bytes = 8 * too_many}})
                 .value()) {
    for (std::size_t i = 0; i < InputCount; ++i) {
      set_input(i, i == Divisor ? 1 : 3);
    }
  }

  /// Makes one call, and checks everything that must have outlived it.
  void step() {
    const auto input = static_cast<std::size_t>(between(0, InputCount - 1));
    const auto output = static_cast<std::size_t>(between(0, output_count - 1));
    switch (between(0, 17)) {
      case 0: set_input(input, size_for(input)); break;
      case 1: set_pair(); break;
      case 2: reshape(input, size_for(input)); break;
      case 3: write_input(input); break;
      case 4: bind_input(input); break;
      case 5: unbind_input(input); break;
      case 6: feed_back(output); break;
      case 7: bind_output(output); break;
      case 8: unbind_output(output); break;
      case 9: keep_view(output); break;
      case 10: keep_tensor(output); break;
      case 11: prepare(); break;
      case 12: reset(); break;
      case 13: misuse(); break;
      default: run(); break;
    }
    for (const Kept& kept : results_) {
      EXPECT_EQ(Floats(kept.view.begin(), kept.view.end()), kept.values) << "a result of output " << kept.output;
    }
    const auto next = outputs_for(inputs(), runs_);
    std::erase_if(views_, [&](const Kept& kept) { return !next || (*next)[kept.output].size() != kept.view.size(); });
  }

  std::size_t successful_runs = 0;

 private:
  struct Kept {
    std::size_t output;
    TensorView<const float> view;
    Floats values{};
  };

  std::int64_t between(std::int64_t low, std::int64_t high) { return random_int(random_, low, high); }

  std::size_t size_for(std::size_t input) {
    if (input == Divisor || shapes_ == Shapes::Fixed) {
      return input == Divisor ? 1 : 3;
    }
    return input == Free && between(0, 5) == 0 ? too_many : static_cast<std::size_t>(between(2, 3));
  }

  /// Whole numbers, so that sums are exact. One divisor in ten is 0.
  Floats numbers(std::size_t size) {
    Floats values(size);
    std::ranges::generate(values, [&] { return static_cast<float>(between(-4, 5)); });
    return values;
  }

  [[nodiscard]] std::vector<Floats> inputs() const {
    std::vector<Floats> values;
    values.reserve(InputCount);
    for (std::size_t i = 0; i < InputCount; ++i) {
      values.push_back(bound_inputs_[i] != nullptr ? *bound_inputs_[i] : own_inputs_[i]);
    }
    return values;
  }

  /// Returns whether the input's size changes.
  bool becomes(std::size_t input, const Floats& values, Floats* bound = nullptr) {
    const bool resized = inputs()[input].size() != values.size();
    resized_ = resized_ || resized;
    own_inputs_[input] = values;
    bound_inputs_[input] = bound;
    return resized;
  }

  void set_input(std::size_t input, std::size_t size) {
    const Floats values = numbers(size);
    net_.set_input(input, Tensor::of(shape_of(size), values).value()).value();
    becomes(input, values);
  }

  void set_pair() {
    const std::size_t size = size_for(Left);
    set_input(Left, size);
    set_input(Right, size);
  }

  void reshape(std::size_t input, std::size_t size) {
    net_.reshape(input, shape_of(size)).value();
    if (bound_inputs_[input] != nullptr || own_inputs_[input].size() != size) {
      reshaped_ = becomes(input, Floats(size)) || reshaped_;
    }
  }

  void write_input(std::size_t input) {
    const Result<TensorView<float>> view = net_.input<float>(input);
    ASSERT_EQ(view.ok(), bound_inputs_[input] == nullptr);
    if (view) {
      EXPECT_EQ(Floats(view->begin(), view->end()), own_inputs_[input]);
      std::ranges::copy(own_inputs_[input] = numbers(view->size()), view->begin());
    }
  }

  void bind_input(std::size_t input) {
    Floats& memory = memory_.emplace_back(numbers(size_for(input)));
    net_.bind_input(input, TensorView(memory.data(), shape_of(memory.size()))).value();
    becomes(input, memory, &memory);
  }

  void unbind_input(std::size_t input) {
    net_.unbind_input(input).value();
    if (bound_inputs_[input] != nullptr) {
      becomes(input, Floats(bound_inputs_[input]->size()));
    }
  }

  void feed_back(std::size_t output) {
    if (const std::optional<Floats>& result = last_[output];
        result && (shapes_ != Shapes::Fixed || result->size() == 3)) {
      net_.set_input("free", net_.output_tensor(output).value()).value();
      becomes(Free, *result);
    }
  }

  /// To memory of its own, or to that of a bound input, if no other output has it.
  void bind_output(std::size_t output) {
    const auto next = outputs_for(inputs(), runs_);
    const std::size_t size = next ? (*next)[output].size() : 1;
    Floats* memory = bound_inputs_[static_cast<std::size_t>(between(0, InputCount - 1))];
    if (memory == nullptr || memory->size() != size || std::ranges::count(bound_outputs_, memory) != 0) {
      memory = &memory_.emplace_back(size);
    }
    net_.bind_output(output, TensorView(memory->data(), shape_of(size))).value();
    move_output(output, memory);
  }

  void unbind_output(std::size_t output) {
    net_.unbind_output(output).value();
    if (bound_outputs_[output] != nullptr) {
      move_output(output, nullptr);
    }
  }

  void move_output(std::size_t output, Floats* bound) {
    bound_outputs_[output] = bound;
    last_[output].reset();
    for (auto* kept : {&results_, &views_}) {
      std::erase_if(*kept, [&](const Kept& one) { return one.output == output; });
    }
  }

  void keep(std::size_t output, const TensorView<const float>& view, bool is_result) {
    if (is_result) {
      results_.push_back({output, view, last_[output].value_or(Floats())});
    }
    if (shapes_ != Shapes::FromData) {
      views_.push_back({output, view});
    }
  }

  void keep_view(std::size_t output) {
    const auto next = shapes_ != Shapes::FromData ? outputs_for(inputs(), runs_) : std::nullopt;
    const std::optional<Floats>& last = last_[output];
    if (bound_outputs_[output] != nullptr || (!next && !last)) {
      return;
    }
    const TensorView<const float> view = net_.output<float>(output).value();
    const std::size_t size = (next && (reshaped_ || !last) ? (*next)[output] : last.value_or(Floats())).size();
    ASSERT_EQ(view.size(), size) << "output " << output;
    keep(output, view, last && last->size() == size);
  }

  void keep_tensor(std::size_t output) {
    if (last_[output]) {
      keep(output, net_.output_tensor(output).value().view<float>().value(), true);
    }
  }

  void forget_results() {
    results_.clear();
    last_ = {};
    resized_ = reshaped_ = false;
  }

  void prepare() {
    const Status status = net_.prepare();
    if (shapes_ != Shapes::FromData) {
      EXPECT_EQ(status.ok(), outputs_for(inputs(), runs_).has_value());
    }
    if (resized_) {
      forget_results();
    }
  }

  void reset() {
    net_.reset();
    runs_ = 0;
  }

  /// A call that is refused changes nothing.
  void misuse() {
    EXPECT_FALSE(net_.set_input("free", floats({1, 1}, {7})).ok());
    EXPECT_FALSE(net_.reshape("free", shape_of(2 * too_many + 1)).ok());
    EXPECT_FALSE(net_.bind_output(0, {DType::Float32, {4}}, nullptr).ok());
    EXPECT_FALSE(net_.output<double>(0).ok());
  }

  void run() {
    const std::vector<Floats> x = inputs();
    const std::vector<Floats> expected = outputs_for(x, runs_).value_or(std::vector<Floats>());
    bool fits = !expected.empty() && x[Divisor][0] != 0;
    for (std::size_t i = 0; fits && i < output_count; ++i) {
      fits = bound_outputs_[i] == nullptr || bound_outputs_[i]->size() == expected[i].size();
    }
    forget_results();
    const Status status = net_.run();
    ASSERT_EQ(status.ok(), fits) << (status ? "" : status.error().message());
    if (!fits) {
      EXPECT_EQ(inputs(), x);
      return mend();
    }
    ++runs_;
    ++successful_runs;
    for (std::size_t i = 0; i < output_count; ++i) {
      EXPECT_EQ(bound_outputs_[i] != nullptr ? *bound_outputs_[i] : fixtures::elements(net_, i), expected[i])
          << "output " << i;
      last_[i] = expected[i];
    }
    for (const Kept& kept : views_) {
      EXPECT_EQ(Floats(kept.view.begin(), kept.view.end()), expected[kept.output]) << "a view of " << kept.output;
    }
  }

  /// Otherwise most runs would fail.
  void mend() {
    for (std::size_t output = 0; output < output_count; ++output) {
      if (between(0, 1) == 0) {
        unbind_output(output);
      }
    }
    set_pair();
    const std::size_t input = between(0, 1) == 0 ? Free : Divisor;
    set_input(input, size_for(input));
  }

  Random random_;
  Shapes shapes_;
  Context net_;
  std::list<Floats> memory_;
  std::array<Floats, InputCount> own_inputs_{};
  std::array<Floats*, InputCount> bound_inputs_{};
  std::array<Floats*, output_count> bound_outputs_{};
  std::array<std::optional<Floats>, output_count> last_{};
  float runs_ = 0;
  /// Since the last run: whether an input has changed its size, and whether by reshape().
  bool resized_ = false;
  bool reshaped_ = false;
  /// Views that must keep their values until the next run, and those that must show each run's.
  std::vector<Kept> results_;
  std::vector<Kept> views_;
};

TEST(CallSequences, KeepTheManualsPromises) {
  std::size_t successful_runs = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Trial trial(seed, static_cast<Shapes>(seed % 3), seed % 5 == 0 ? backends().front() : backends().back());
    for (int step = 0; step < 120; ++step) {
      trial.step();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
    successful_runs += trial.successful_runs;
  }
  EXPECT_GT(successful_runs, 3000U);
}

}  // namespace inlay::test::call_sequence
