// Einsum, as transposes, sums and matrix products from left to right.
#pragma once

#include <map>
#include <string>

#include "inlay/formats/onnx/call.hpp"

namespace inlay::detail::onnx::rules {

/// A tensor with a letter for each axis. The axes of an ellipsis get digits, counted from its end.
struct Labelled {
  Term term;
  std::string labels;

  [[nodiscard]] std::int64_t axis_of(char label) const { return static_cast<std::int64_t>(labels.find(label)); }

  [[nodiscard]] Dims axes_of(const std::string& some) const {
    Dims axes;
    for (const char label : some) {
      axes.push_back(axis_of(label));
    }
    return axes;
  }

  [[nodiscard]] Term arranged(const std::string& order) const { return transpose(term, axes_of(order)); }
  [[nodiscard]] Term extents(const std::string& some) const { return gather(shape_of(term), term.ints(axes_of(some))); }
};

/// Those of `labels` that are, or are not, among `others`.
inline std::string filtered(std::string labels, std::string_view others, bool among) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != std::string_view::npos) != among; });
  return labels;
}

inline std::string ellipsis_labels(std::size_t count) {
  static_assert(max_rank == 8);
  return std::string("76543210").substr(max_rank - count);
}

/// Takes the diagonal of each pair of axes that share a label.
inline Labelled without_repeats(Call& c, Labelled x) {
  for (std::size_t second = x.labels.size(); second-- > 0;) {
    const std::int64_t first = x.axis_of(x.labels[second]);
    if (const auto other = static_cast<std::int64_t>(second); first != other) {
      const Shape shape = x.term.shape();
      if (shape.ranked() && !extents_agree(shape[second], shape[static_cast<std::size_t>(first)])) {
        c.fail(malformed("the axes '{}' of {} differ in length", x.labels.substr(second, 1), shape));
      }
      const Term indices = expand(positions(x.term, first), {shape_of(slice(x.term, other, 0, 1))});
      x.term = squeeze(add(GatherElements{other}, {x.term, indices}), {other});
      x.labels.erase(second, 1);
    }
  }
  return x;
}

inline Labelled summed_to(const Labelled& x, const std::string& kept) {
  const Dims axes = x.axes_of(filtered(x.labels, kept, false));
  return axes.empty()
             ? x
             : Labelled{reduce(ReduceOp::Sum, x.term, x.term.ints(axes), false), filtered(x.labels, kept, true)};
}

/// A summed axis whose extent is known to be 1 on one side only is broadcast, which a matrix product would not do.
inline Labelled stretched(Labelled x, const Labelled& other, const std::string& summed) {
  const auto is_single = [](const Labelled& y, char label) {
    return y.term.shape().at_or(y.labels.find(label), 0) == 1;
  };
  for (const char label : summed) {
    if (is_single(x, label) && !is_single(other, label)) {
      x.term = expand(x.term, {shape_of(along_axis(counting(other.extents({label})), x.term, x.axis_of(label)))});
    }
  }
  return x;
}

inline Labelled contracted(Labelled a, Labelled b, const std::string& kept) {
  a = summed_to(a, b.labels + kept);
  b = summed_to(b, a.labels + kept);
  const std::string shared = filtered(a.labels, b.labels, true);
  const std::string batch = filtered(shared, kept, true);
  const std::string summed = filtered(shared, kept, false);
  const std::string rows = filtered(a.labels, shared, false);
  const std::string columns = filtered(b.labels, shared, false);
  const auto matrices = [&](const Labelled& x, const std::string& outer) {
    return reshape(x.arranged(batch + outer + summed),
                   {x.extents(batch), product_of(x.extents(outer)), product_of(x.extents(summed))});
  };
  const Term product =
      matmul(matrices(stretched(a, b, summed), rows), matrices(stretched(b, a, summed), columns), true);
  return {reshape(product, {shape_of(product, 0, -2), a.extents(rows), b.extents(columns)}), batch + rows + columns};
}

/// Spells out the ellipsis in one side of an equation, if it has one. Null if the text is not valid.
inline std::optional<std::string> spelled_out(std::string text, std::size_t ellipsis_axes) {
  const std::size_t dots = text.find("...");
  if (dots != std::string::npos) {
    text.erase(dots, 3);
  }
  if (!std::all_of(text.begin(), text.end(), [](char x) { return (x >= 'a' && x <= 'z') || (x >= 'A' && x <= 'Z'); })) {
    return std::nullopt;
  }
  return dots == std::string::npos ? text : text.insert(dots, ellipsis_labels(ellipsis_axes));
}

inline Term einsum(Call& c) {
  c.widen();
  c.require("equation");
  const std::string equation = filtered(std::string(c.text("equation")), " ", false);
  const auto invalid = [&] { return c.fail(malformed("the equation '{}' is not valid for its inputs", equation)); };
  const std::size_t arrow = equation.find("->");
  std::string left = equation.substr(0, arrow) + ',';

  std::vector<Labelled> operands;
  std::string all;
  std::map<char, std::size_t> last_use;
  std::size_t ellipsis_axes = 0;
  for (; !left.empty(); left.erase(0, left.find(',') + 1)) {
    const std::string text = left.substr(0, left.find(','));
    const Term x = c.input(operands.size());
    const std::size_t letters = filtered(text, ".", false).size();
    const std::size_t rank = letters == text.size() && !x.shape().ranked() ? letters : c.rank(x);
    const std::optional<std::string> labels = spelled_out(text, rank - std::min(rank, letters));
    if (!labels || labels->size() != rank || rank > max_rank || !c.none().builder->status()) {
      return invalid();
    }
    ellipsis_axes = std::max(ellipsis_axes, rank - letters);
    all += *labels;
    for (const char label : *labels) {
      last_use[label] = operands.size();
    }
    operands.push_back(without_repeats(c, {x, *labels}));
  }

  std::string right = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    right.append(std::count(all.begin(), all.end(), label) == 1 ? 1 : 0, label);
  }
  const std::optional<std::string> output = spelled_out(right, ellipsis_axes);
  if (!output || !filtered(*output, all, false).empty()) {
    return invalid();
  }
  Labelled result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) {
    std::string kept = *output;
    for (const auto& [label, operand] : last_use) {
      kept.append(operand > i ? 1 : 0, label);
    }
    result = contracted(result, operands[i], kept);
  }
  return summed_to(result, *output).arranged(*output);
}

}  // namespace inlay::detail::onnx::rules
