// Chain: consecutive convolutions and pools that run together, a few lines at a time. The tensors between them are
// never whole. Each is a ring of lines that stays in cache, so expand, depthwise and project touch memory once.
#pragma once

#include <array>
#include <vector>

#include "inlay/plan/step.hpp"

namespace inlay::detail {

class Chain {
 public:
  /// The steps [last - steps[last].chained, last].
  [[gnu::cold]] Chain(const Program& program, std::span<const Step> steps, std::span<const Slot> slots,
                      std::size_t last)
      : count_(steps[last].chained + 1) {
    for (std::size_t i = 0; i < count_; ++i) {
      const std::size_t index = last + 1 - count_ + i;
      const RowWindow& g = steps[index].needs.rows;
      const Node& node = program.graph.nodes[index];
      // Enough pixels at a time to repay reading the weights.
      const auto lines = static_cast<std::int64_t>(divide_up<std::size_t>(48, g.pixels));
      const Stage& stage = stages_[i] = {
          .step = &steps[index],
          .run_rows = program.nodes[index].kernel->run_rows,
          .height = g.height,
          .lines = lines,
          .ring_rows = std::min((lines - 1) * g.height.stride + g.height.span(), g.height.input),
          .ring_offset = ring_bytes_,
          .input_line = slots[node.inputs[0]].info.bytes() / g.images / static_cast<std::size_t>(g.height.input),
          .output_line = slots[node.outputs[0]].info.bytes() / g.images / static_cast<std::size_t>(g.height.output)};
      ring_bytes_ +=
          i != 0 ? round_up(static_cast<std::size_t>(stage.ring_rows) * stage.input_line, buffer_alignment) : 0;

      weight_bytes_ += program.nodes[index].packed.bytes;
      overlap_ =
          (overlap_ + (i != 0 ? static_cast<float>(std::max<std::int64_t>(g.height.span() - g.height.stride, 0)) : 0)) /
          static_cast<float>(g.height.stride);
    }
  }

  /// Joins the steps of a segment into chains, where that should pay. The last of each takes the others' place.
  [[gnu::cold]] static std::vector<Chain> plan(const Program& program, const Segment& segment, std::span<Step> steps,
                                               std::span<const Slot> slots) {
    const Target& target = program.environment.level.target;
    const auto has_bands = [](const Step& step) { return step.runs && step.needs.rows.images != 0; };
    for (std::size_t index = segment.first + 1; index < segment.last; ++index) {
      Step& before = steps[index - 1];
      Step& step = steps[index];
      const ValueId between = program.graph.nodes[index - 1].outputs[0];
      if (!has_bands(before) || !has_bands(step) || program.graph.nodes[index].inputs[0] != between ||
          !program.schedule.feeds_only(between, index) || slots[between].info.bytes() < target.least_chained_bytes() ||
          before.chained + 2 > max_stages) {
        continue;
      }
      step.chained = before.chained + 1;
      const Chain chain(program, steps, slots, index);
      if (chain.ring_bytes_ + chain.weight_bytes_ > target.chain_bytes() ||
          chain.most_pieces() < step.operands.workers()) {
        step.chained = 0;
        continue;
      }
      before.runs = false;
    }
    std::vector<Chain> chains;
    for (std::size_t index = segment.first; index < segment.last; ++index) {
      if (KernelNeeds& needs = steps[index].needs; steps[index].runs && steps[index].chained != 0) {
        steps[index].chain = chains.size();
        const Chain& chain = chains.emplace_back(program, steps, slots, index);
        for (std::size_t i = index - steps[index].chained; i < index; ++i) {
          needs.worker_scratch = std::max(needs.worker_scratch, steps[i].needs.worker_scratch);
        }
        needs.worker_scratch += chain.ring_bytes_;
        // The residual may be the chain's input, whose lines are still needed after the same lines are written.
        needs.in_place = 0;
        needs.name = "chain";
      }
    }
    return chains;
  }

  /// Every step's operands have been looked up.
  void run() const {
    const Stage& last = stages_[count_ - 1];
    const Operands& io = last.step->operands;
    const std::size_t images = last.step->needs.rows.images;
    const auto lines = static_cast<std::size_t>(last.height.output);
    // Several pieces a thread even out their speeds, but each piece repeats the lines that it shares with the one
    // above.
    const std::size_t workers = io.workers();
    const std::size_t wanted = workers == 1 ? 1 : workers * std::clamp<std::size_t>(most_pieces() / workers / 4, 1, 4);
    const std::size_t pieces = std::min(divide_up(wanted, images), lines);
    io.parallel(images * pieces, ~std::uint64_t{0}, [&](std::size_t task, std::size_t worker) {
      Pass pass{task / pieces, io.worker_scratch<std::byte>(worker), {}};
      const std::size_t first = task % pieces * lines / pieces;
      produce(pass, count_ - 1, static_cast<std::int64_t>(first),
              static_cast<std::int64_t>((task % pieces + 1) * lines / pieces),
              io.output<std::byte>() + (pass.image * lines + first) * last.output_line);
    });
  }

 private:
  static constexpr std::size_t max_stages = 8;

  struct Stage {
    const Step* step;
    decltype(KernelEntry::run_rows) run_rows;
    WindowAxis height;
    /// The most output lines of one call.
    std::int64_t lines;
    /// The ring of its input, in a worker's scratch.
    std::int64_t ring_rows;
    std::size_t ring_offset;
    /// In bytes.
    std::size_t input_line;
    std::size_t output_line;
  };

  /// One worker's way down one image. The scratch holds the rings, and the kernel's own.
  struct Pass {
    std::size_t image;
    std::byte* scratch;
    /// By stage: the input lines before this one are in its ring, or no longer needed.
    std::array<std::int64_t, max_stages> filled;
  };

  /// How many pieces the lines can be cut into before about a sixth of the work is done twice.
  [[nodiscard]] std::size_t most_pieces() const {
    const RowWindow& g = stages_[count_ - 1].step->needs.rows;
    return g.images *
           (1 + static_cast<std::size_t>(static_cast<float>(g.height.output) / std::max(3 * overlap_, 2.0F)));
  }

  /// Computes output lines [first, end) of stage `i`, pulling what it needs from the stage before.
  [[gnu::noinline]] void produce(Pass& pass, std::size_t i, std::int64_t first, std::int64_t end,
                                 std::byte* output) const {
    const Stage& stage = stages_[i];
    const WindowAxis& h = stage.height;
    const auto bytes = [](std::int64_t lines, std::size_t line) { return static_cast<std::size_t>(lines) * line; };
    const auto image = static_cast<std::int64_t>(pass.image);
    std::byte* ring = pass.scratch + stage.ring_offset;

    for (std::int64_t lines = 0; first < end; first += lines, output += bytes(lines, stage.output_line)) {
      lines = std::min(stage.lines, end - first);
      const std::int64_t top = first * h.stride - h.pad_begin;
      const std::int64_t bottom = std::min(top + (lines - 1) * h.stride + h.span(), h.input);
      // Such a stage reads its lines as one matrix, so they start at the top of the ring each time.
      const bool contiguous = h.is_pointwise();
      for (std::int64_t from = std::max(top, pass.filled[i]); i != 0 && from < bottom; from = pass.filled[i]) {
        const std::int64_t place = contiguous ? 0 : from % stage.ring_rows;
        pass.filled[i] = std::min(bottom, from + stage.ring_rows - place);
        produce(pass, i - 1, from, pass.filled[i], ring + bytes(place, stage.input_line));
      }

      const Step& step = *stage.step;
      const RowBand band{.top = contiguous ? 0 : top,
                         .rows = lines,
                         .ring_rows = i != 0 && !contiguous ? static_cast<std::size_t>(stage.ring_rows) : 0};
      const auto* residual = step.pointers.size() > 4 ? step.operands.input<std::byte>(3) : nullptr;
      const std::array<const void*, 4> inputs{
          i != 0
              ? ring
              : step.operands.input<std::byte>(0) + bytes(image * h.input + (contiguous ? first : 0), stage.input_line),
          nullptr, nullptr,
          residual != nullptr ? residual + bytes(image * h.output + first, stage.output_line) : nullptr};
      void* const outputs = output;
      stage.run_rows(step.params.data(), band,
                     {.inputs = inputs.data(),
                      .outputs = &outputs,
                      .packed_data = step.operands.packed_data,
                      .table_data = step.operands.table_data,
                      .first_worker_scratch = pass.scratch + ring_bytes_,
                      .chosen = step.operands.chosen});
    }
  }

  std::array<Stage, max_stages> stages_{};
  std::size_t count_;
  std::size_t ring_bytes_ = 0;

  std::size_t weight_bytes_ = 0;
  /// How far, in lines of the last output, the work of two neighbouring pieces overlaps.
  float overlap_ = 0;
};

}  // namespace inlay::detail
