// Non-maximum suppression. Inputs: boxes, scores, the most to keep, the overlap and score thresholds, and in V5 a
// sigma. Outputs: the kept boxes' indices, in V5 their scores, both filled up with zeros, and their number.
#pragma once

#include "inlay/formats/common/term_loops.hpp"
#include "inlay/formats/tflite/operation.hpp"
#include "inlay/layers/selection.hpp"

namespace inlay::detail::tflite {

/// The indices of the boxes that stay, and their scores.
inline Terms suppress_hard(Operation& op, Term most) {
  // TFLite also suppresses at an overlap equal to the threshold, so this takes the float just below it.
  const Term overlap = unary(UnaryOp::Affine, op.term(3), 1 - 0x1p-24F, -std::numeric_limits<float>::min());
  const Term triples = add(NonMaxSuppression{},
                           {unsqueeze(op.term(0), {0}), reshape(op.term(1), {1, 1, -1}), most, overlap, op.term(4)});
  const Term kept = gather(triples, most.scalar(2), 1);
  return {kept, gather(op.term(1), kept)};
}

/// Intersection over union, of each box with the one at `index`. The corners are [boxes, 2].
inline Term overlaps_with(Term low, Term high, Term index) {
  const auto area = [](Term sides) { return reduce(ReduceOp::Product, maximum(sides, 0), sides.ints({-1}), false); };
  const Term areas = area(high - low);
  const Term shared = area(minimum(high, gather(high, index)) - maximum(low, gather(low, index)));
  return where(shared > 0, shared / (areas + gather(areas, index) - shared), 0);
}

/// Each trip keeps the best box, and lowers the scores of the others by how much they overlap it.
inline Terms suppress_softly(Operation& op, Term most) {
  const Term first = slice(op.term(0), 1, 0, 2);
  const Term second = slice(op.term(0), 1, 2, 4);
  const Term sigma = op.term(5);
  const Term decay = where(sigma > 0, sigma.scalar(-0.5) / sigma, 0);
  const auto any_left = [](Term scores, Term threshold) { return reduce_all(ReduceOp::Max, scores) > threshold; };
  const formula::Captures captures{
      {"", minimum(first, second)}, {"", maximum(first, second)}, {"", op.term(3)}, {"", op.term(4)}, {"", decay}};
  const auto keep_best = [&](const formula::Trip& trip) -> Result<Terms> {
    const auto captured = [&](std::size_t i) { return trip.captures[i].term; };
    const Term scores = trip.carried[0];
    const Term best = add(ArgReduce{0, false, true}, {scores});
    const Term overlaps = overlaps_with(captured(0), captured(1), best);
    const Term stays = (overlaps < captured(2)) & (scores > captured(3)) &
                       binary(BinaryOp::NotEqual, counting(extent(scores, 0)), best);
    const Term next = where(stays, scores * unary(UnaryOp::Exp, overlaps * overlaps * captured(4)), -formula::infinity);
    return Terms{any_left(next, captured(3)), next, best, gather(scores, best)};
  };
  const Result<Terms> results = add_loop(most, any_left(op.term(1), op.term(4)), {op.term(1)}, captures, keep_best);
  return results ? Terms{as_list((*results)[1]), as_list((*results)[2])}
                 : Terms(2, most.sibling(op.builder.fail(results.error())));
}

template <bool WithScores>
void lower_suppression(Operation& op) {
  const Term most = as_list(cast(op.term(2), DType::Int64));
  const Terms kept = WithScores && op.term(5).number() != 0 ? suppress_softly(op, most) : suppress_hard(op, most);
  const Term count = extent(kept[0], 0);
  const auto filled_up = [&](Term items) { return reshape(pad_end(items, 0, most - count), {most}).id; };
  op.yield(filled_up(cast(kept[0], DType::Int32)));
  if (WithScores) {
    op.yield(filled_up(kept[1]), 1);
  }
  op.yield(cast(squeeze(count, {0}), DType::Int32).id, WithScores ? 2 : 1);
}

inline constexpr auto suppression_rules = std::to_array<Rule>({
    {"NON_MAX_SUPPRESSION_V4", 0, lower_suppression<false>},
    {"NON_MAX_SUPPRESSION_V5", 0, lower_suppression<true>},
});

}  // namespace inlay::detail::tflite
