// Require: stops a run whose data asks for something that was left out when the model was loaded.
#pragma once

#include "inlay/core/layer.hpp"

namespace inlay {

/// The numbers are stored in files: append only.
enum class Requirement : std::uint8_t { FittingBranch, Inference };

constexpr const char* enum_names(Requirement /*tag*/) { return "FittingBranch Inference"; }

/// Inputs: x, condition (one bool). Gives x, or fails the run if the condition is false.
struct Require {
  static constexpr LayerTraits traits{.id = 80, .name = "Require", .inputs = {2}, .takes_unranked = true};

  /// Chooses the message.
  Requirement requirement = Requirement::FittingBranch;

  void fields(Fields& field) { field(1, "requirement", requirement); }

  [[gnu::cold]] static Status infer_shapes(Inference& in) {
    INLAY_TRY(in.expect_type(1, "the condition", DType::Bool));
    INLAY_TRY(in.expect_count(1, "the condition", 1));
    return in.yield(in.shape(0));
  }
};

}  // namespace inlay
