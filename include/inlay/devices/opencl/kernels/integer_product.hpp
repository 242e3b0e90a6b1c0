// IntegerConv and IntegerDense on bytes, with the CPU's bits. Sums are unsigned, since only those may wrap.
#pragma once

#include "inlay/devices/opencl/kernels/float_product.hpp"
#include "inlay/kernels/integer/product/problem.hpp"

namespace inlay::detail::opencl {

inline std::string refuse_rounding(const Site& site, const IntegerOutput& output) {
  return output.rounding == Rounding::FixedSingle && !site.device.has_int64
             ? "its rounding needs 64-bit integers, which the device lacks"
             : "";
}

template <class L>
std::string refuse_integer_product(const Site& site) {
  if (size_of(site.type(0)) != 1) {
    return refuse_type(site.type(0), false);
  }
  const std::string reason = refuse_rounding(site, site.layer<L>().product.output);
  return reason.empty() ? refuse_product(site, window_of<L>(site), groups_of<L>(site)) : reason;
}

/// The weights, the bias, each factor as a float's bits or a mantissa, and each mantissa's shift.
inline Result<std::vector<Tensor>> pack_integers(const Site& site, const IntegerProduct& product, std::int64_t groups) {
  const IntegerProblem problem = IntegerProblem::of(product, groups, site);
  INLAY_TRY(problem.check_constants(site));
  const ProductLayout layout(site, groups);
  const std::int64_t depth = layout.taps * layout.channels;
  const auto weight = [&](std::size_t o, std::size_t k) {
    const std::uint8_t stored = site.data<std::uint8_t>(1)[o * static_cast<std::size_t>(depth) + k];
    return static_cast<std::int8_t>(stored ^ flip_of(problem.weight_type));
  };
  const auto bias = [&](std::size_t o, std::size_t) {
    return static_cast<std::uint32_t>(site.has(2) ? site.integer(2, o) : 0);
  };
  const auto scale = [&](std::size_t o) { return site.data<float>(3)[problem.per_channel ? o : 0]; };
  const auto factor = [&](std::size_t o, std::size_t) {
    return product.output.rounding == Rounding::NearestEven
               ? std::bit_cast<std::int32_t>(problem.float_factor(scale(o)))
               : problem.fixed_factor(scale(o)).mantissa;
  };
  const auto shift = [&](std::size_t o, std::size_t) { return problem.fixed_factor(scale(o)).shift; };
  std::vector<Tensor> packed(4);
  INLAY_TRY_ASSIGN(packed[0], layout.pack<std::int8_t>(depth, weight));
  INLAY_TRY_ASSIGN(packed[1], layout.pack<std::uint32_t>(1, bias));
  INLAY_TRY_ASSIGN(packed[2], layout.pack<std::int32_t>(1, factor));
  INLAY_TRY_ASSIGN(packed[3], layout.pack<std::int32_t>(1, shift));
  return packed;
}

template <class L>
Result<std::vector<Tensor>> pack_integer_product(const Site& site, const PackOptions& /*options*/) {
  return pack_integers(site, site.layer<L>().product, groups_of<L>(site));
}

/// Statements that give `steps`, the distance from the output's zero point, for `sum`. A # stands for the width.
inline const char* rescaling(Rounding rounding) {
  switch (rounding) {
    case Rounding::NearestEven:
      return "const int# steps = convert_int#_sat_rte(convert_float#_rte(as_int#(sum)) * as_float#(factor));";
    case Rounding::FixedSingle:
      return "const long# bits = convert_long#(max(31 - shift, (int#)(1)));"
             "const long# product = convert_long#(as_int#(sum)) * convert_long#(factor);"
             "const int# steps = convert_int#_sat((product + ((long#)(1) << (bits - 1))) >> bits);";
    case Rounding::FixedDouble: break;
  }
  // In 32 bits, which is all that a GPU is fast at.
  return "const uint# raised = sum << as_uint#(max(shift, (int#)(0))), low = raised * as_uint#(factor);"
         "const uint# high = (as_uint#(mul_hi(as_int#(raised), factor)) << 1) + (((low >> 30) + 1u) >> 1);"
         "const int# right = max(-shift, (int#)(0));"
         "const uint# mask = ((uint#)(1u) << as_uint#(right)) - 1u;"
         "const uint# carry = ((mask >> 1) + (high >> 31) - (high & mask)) >> 31;"
         "const int# steps = (as_int#(high) >> right) + as_int#(carry);";
}

inline std::string integer_finish(const IntegerOutput& output, std::int64_t width) {
  const std::int64_t zero = output.quantization.zero_point;
  std::string text = "const int# result = as_int#(sum);";
  if (output.type != DType::Int32) {
    text = format(
        "const int# factor = read_factors(block * WIDTH), shift = read_shifts(block * WIDTH);{}"
        "const VECTOR result = convert_{}#(clamp(steps, (int#)({}), (int#)({})) + {});",
        rescaling(output.rounding), stored_name(output.type), output.lowest() - zero, output.highest() - zero, zero);
  }
  for (std::size_t place = 0; (place = text.find('#', place)) != std::string::npos;) {
    text.replace(place, 1, widened("", width));
  }
  return text + " PUT(result, i)";
}

template <class L>
Status lower_integer_product(Lowering& at) {
  const IntegerProduct& product = at.layer<L>().product;
  const ProductLayout layout(at, groups_of<L>(at));
  INLAY_TRY_ASSIGN(KernelSource kernel,
                   product_kernel(at, layout, geometry_of<L>(at), false, "int", product.input.zero_point));
  kernel.reads("factors", at.packed(2), layout.width);
  kernel.reads("shifts", at.packed(3), layout.width);
  kernel.define("SUM", widened("uint", layout.width));
  kernel.define("WEIGHTS(v)", format("(v - ({}))", product.weight_zero_point - flip_of(at.type(1))));
  kernel.define("INPUTS(v)", format("(v - ({}))", product.input.zero_point));
  kernel.define("TIMES(w, v)", format("as_{}(w * v)", widened("uint", layout.width)));
  kernel.define("FINISH(sum, i)", integer_finish(product.output, layout.width));
  return at.launch(std::move(kernel));
}

}  // namespace inlay::detail::opencl
