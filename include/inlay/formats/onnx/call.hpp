// Call: one use of an operator, as the rule that lowers it sees it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inlay/formats/common/term_loops.hpp"
#include "inlay/formats/onnx/attributes.hpp"
#include "inlay/formats/onnx/schedule.hpp"

namespace inlay::detail::onnx {

// The functions that take a Term are found through it.
using formula::add, formula::add_node, formula::Captures, formula::concat, formula::infinity, formula::NamedTerm,
    formula::Part, formula::Parts, formula::Subgraph, formula::Term, formula::Terms, formula::Trip;

/// What a name in the graph stands for.
struct Operand {
  Term term;
  /// The type whose values the term holds.
  const NarrowType* narrow = nullptr;
  /// In place of the term. Its length is known when the model is loaded.
  std::optional<Terms> sequence{};

  /// Unless it is an ordinary tensor.
  [[nodiscard]] Status expect_plain() const {
    if (sequence) {
      return unsupported("it is a sequence, which only the sequence operators of the same graph can take");
    }
    return narrow == nullptr
               ? Status()
               : unsupported("it has the type {}, which is supported only in weights, casts and quantization",
                             narrow->name);
  }
};

/// What a rule may ask of the importer.
class Host {
 public:
  virtual TensorReader& tensors() = 0;

  /// Lowers a subgraph into `builder`, given its inputs and all that it reads from outside. Returns its outputs.
  virtual Result<Terms> lower_subgraph(const proto::GraphProto& graph, GraphBuilder& builder,
                                       const std::vector<NamedTerm>& known) = 0;

 protected:
  ~Host() = default;
};

/// As with attributes, an input that the rule does not read is an error, and so is an output that it does not give.
class Call : public Attributes {
 public:
  Call(Host& importer, GraphBuilder& builder, const proto::NodeProto& node, std::int64_t version)
      : host(importer),
        opset(version),
        node_(node),
        none_{&builder},
        outputs_(static_cast<std::size_t>(node.output_size()), Operand{none_}) {}

  Host& host;
  const std::int64_t opset;
  /// What the node's subgraphs read from outside.
  std::vector<NamedTerm> captured;

  void push_input(const Operand& operand) { inputs_.push_back({operand, !operand.term && !operand.sequence}); }

  [[nodiscard]] std::size_t input_count() const { return inputs_.size(); }
  [[nodiscard]] std::size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] const std::string& label() const { return label_of(node_); }

  /// An absent term, from which constants can be made.
  [[nodiscard]] Term none() const { return none_; }

  [[gnu::noinline]] Term optional(std::size_t i) {
    if (i >= inputs_.size()) {
      return none_;
    }
    inputs_[i].read = true;
    if (const Status plain = inputs_[i].expect_plain(); !plain && !(takes_narrow_ && narrow_type(i) != nullptr)) {
      return fail(located(format("input {}", i), plain.error()));
    }
    const Term term = inputs_[i].term;
    return widened_ && is_short_float(term.type()) ? cast(term, DType::Float32) : term;
  }

  [[gnu::noinline]] Term input(std::size_t i) {
    const Term term = optional(i);
    return term ? term : fail(malformed("input {} is missing", i));
  }

  Terms inputs_from(std::size_t first) {
    Terms terms;
    for (std::size_t i = first; i < input_count(); ++i) {
      terms.push_back(input(i));
    }
    return terms;
  }

  /// A list that was an attribute before opset `since`, and has been input i from then on. May be absent.
  [[gnu::noinline]] Term list_argument(std::string_view name, std::int64_t since, std::size_t i) {
    if (opset >= since) {
      return optional(i);
    }
    return has(name) ? none_.ints(integers(name)) : none_;
  }

  /// Gives the rule its float16 and bfloat16 inputs as float32, so that its own constants keep their precision. If
  /// input 0 is one of those, the float32 outputs become so again.
  void widen() { widened_ = true; }

  /// Gives the rule its inputs of a narrow type in the types that hold them.
  void take_narrow() { takes_narrow_ = true; }
  [[nodiscard]] const NarrowType* narrow_type(std::size_t i) const {
    return i < inputs_.size() ? inputs_[i].narrow : nullptr;
  }
  /// Says that output 0 holds values of that type, which may be null.
  void give_narrow(const NarrowType* type) {
    if (wants(0)) {
      outputs_[0].narrow = type;
    }
  }

  Terms sequence(std::size_t i) {
    if (i >= inputs_.size() || !inputs_[i].sequence) {
      fail(unsupported("input {} is not a sequence whose length is known", i));
      return {};
    }
    inputs_[i].read = true;
    return *inputs_[i].sequence;
  }

  Term give_sequence(Terms terms) {
    if (wants(0)) {
      outputs_[0].sequence = std::move(terms);
    }
    return none_;
  }

  /// For an attribute that is supported only with its default.
  void expect_integer(std::string_view name, std::int64_t fallback) {
    if (const std::int64_t given = integer(name, fallback); given != fallback) {
      fail(unsupported("{} is {}, and only {} is supported", name, given, fallback));
    }
  }

  [[nodiscard]] bool wants(std::size_t i) const {
    return i < outputs_.size() && !node_.output(static_cast<int>(i)).empty();
  }

  /// Output 0 is what the rule returns.
  [[gnu::noinline]] void set_output(std::size_t i, Term term) {
    if (wants(i)) {
      const bool narrow = widened_ && !inputs_.empty() && is_short_float(inputs_[0].term.type());
      outputs_[i].term = narrow && term.type() == DType::Float32 ? narrowed(term, inputs_[0].term.type()) : term;
    }
  }

  Term give(const Terms& terms) {
    for (std::size_t i = 1; i < terms.size(); ++i) {
      set_output(i, terms[i]);
    }
    return terms.empty() ? none_ : terms[0];
  }

  /// Records the first error, and returns a placeholder.
  [[gnu::cold, gnu::noinline]] Term fail(const Status& failure) {
    return none_.builder->status() ? fail_inside(failure.error()) : none_.sibling(none_.builder->fail(failure.error()));
  }

  /// For the failure of a subgraph or function, which says more than what it may have left in the builder.
  [[gnu::cold]] Term fail_inside(const Error& error) {
    if (status()) {
      failure_ = error;
    }
    return none_.sibling(none_.builder->fail(error));
  }

  /// The rank, for a rule that cannot do without it. After a failure, `least`.
  [[gnu::noinline]] std::size_t rank(Term x, std::size_t least = 0, std::size_t most = max_rank) {
    const Shape shape = x.shape();
    if (!shape.ranked()) {
      fail(unsupported("the rank of its input is not known when the model is loaded; give the input shapes"));
    } else if (shape.rank() < least || shape.rank() > most) {
      fail(malformed("an input has shape {}, expected {} to {} axes", shape, least, most));
    } else {
      return shape.rank();
    }
    return least;
  }

  /// Passes x on, and fails if it is known to have another rank.
  [[gnu::noinline]] Term with_rank(Term x, std::size_t expected) {
    if (x.shape().ranked()) {
      rank(x, expected, expected);
    }
    return x;
  }

  /// An axis counted from the front. After a failure, 0.
  [[gnu::noinline]] std::size_t resolve(std::int64_t axis, std::size_t rank) {
    const Result<std::size_t> resolved = resolve_axis(axis, rank);
    return resolved ? *resolved : (fail(resolved.error()), 0);
  }

  [[gnu::cold]] Result<std::vector<Operand>> finish(Term first) {
    set_output(0, first);
    INLAY_TRY(failure_);
    INLAY_TRY(status());
    INLAY_TRY(none_.builder->status());
    ignore("consumed_inputs");
    INLAY_TRY(check_all_read(opset));
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i].read) {
        return malformed("it has no input {} at opset {}", i, opset);
      }
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (wants(i) && !outputs_[i].term && !outputs_[i].sequence) {
        return malformed("it has no output {} at opset {}", i, opset);
      }
    }
    return std::move(outputs_);
  }

 private:
  /// The model asked for no rounding here, and one would come between the layers of a pattern.
  static Term narrowed(Term term, DType type) {
    return term.data() ? cast(term, type) : formula::add(Cast{.to = type, .may_stay_wide = true}, {term});
  }

  struct Input : Operand {
    bool read;
  };

  const proto::NodeProto& node_;
  Term none_;
  std::vector<Input> inputs_;
  std::vector<Operand> outputs_;
  Status failure_;
  bool widened_ = false;
  bool takes_narrow_ = false;
};

struct Operator {
  /// With its domain in front, unless that is the default one.
  std::string_view name;
  Term (*lower)(Call&);
};

}  // namespace inlay::detail::onnx
