// ATen's operators on elements: arithmetic, activations, reductions and products.
#pragma once

#include <wick/import/torch/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

inline Datum random_dropout(const Call& a, bool whole_channels) {
  if (!a[2].flag() || a[1].real() == 0) return a[0];
  if (!whole_channels) return dropout(a(0), a[1].real(), true, a.run.generator());
  Sizes shape = a(0).sizes();
  for (int dim = 2; dim < shape.size(); ++dim) shape[dim] = 1;
  return a(0) * dropout(ones(shape, a(0).dtype()), a[1].real(), true, a.run.generator());
}

#define WICK_UNARY(name) WICK_ROW(#name, "self", name(a(0))),
#define WICK_BINARY(name, names) WICK_ROW(names, "self other", name(left(a), a[1].operand()))
#define WICK_OVERLOADS(name) WICK_BINARY(name, #name ".Tensor " #name ".Scalar")
#define WICK_LOGIC(name)                                                                                      \
  WICK_BINARY(bitwise_##name,                                                                                 \
              "bitwise_" #name ".Tensor bitwise_" #name ".Scalar __" #name "__.Tensor __" #name "__.Scalar"), \
      WICK_ROW("logical_" #name, "self other", logical_##name(a(0), a(1)))

// clang-format off
WICK_HIDDEN inline constexpr Row pointwise_rows[] = {
    WICK_COMMON_REAL_FUNCTIONS(WICK_UNARY) WICK_REAL_FUNCTIONS(WICK_UNARY) WICK_ROUNDING_FUNCTIONS(WICK_UNARY)
    WICK_UNARY(neg) WICK_UNARY(abs) WICK_UNARY(relu) WICK_UNARY(relu6) WICK_UNARY(square) WICK_UNARY(frac)
    WICK_UNARY(sign) WICK_UNARY(reciprocal) WICK_UNARY(bitwise_not) WICK_UNARY(logical_not) WICK_UNARY(isnan)
    WICK_UNARY(isinf) WICK_UNARY(isfinite) WICK_UNARY(silu) WICK_UNARY(mish) WICK_UNARY(hardsigmoid)
    WICK_UNARY(hardswish) WICK_UNARY(selu) WICK_UNARY(log_sigmoid)
    WICK_OVERLOADS(mul), WICK_OVERLOADS(div), WICK_OVERLOADS(remainder), WICK_OVERLOADS(fmod),
    WICK_OVERLOADS(eq), WICK_OVERLOADS(ne), WICK_OVERLOADS(lt), WICK_OVERLOADS(le), WICK_OVERLOADS(gt), WICK_OVERLOADS(ge),
    WICK_LOGIC(and), WICK_LOGIC(or), WICK_LOGIC(xor),
    // clang-format on
    WICK_BINARY(mul, "multiply.Tensor multiply.Scalar"),
    WICK_BINARY(div, "true_divide.Tensor true_divide.Scalar divide.Tensor divide.Scalar"),
    WICK_BINARY(floor_divide, "floor_divide floor_divide.Scalar"),
    WICK_BINARY(maximum, "maximum max.other"),
    WICK_BINARY(minimum, "minimum min.other"),
    WICK_BINARY(atan2, "atan2"),
    WICK_ROW("add.Tensor add.Scalar", "self other alpha",
             is_one(a[2]) ? add(left(a), a[1].operand()) : add(left(a), a[1].operand(), a[2].scalar())),
    WICK_ROW("sub.Tensor sub.Scalar", "self other alpha",
             is_one(a[2]) ? sub(left(a), a[1].operand()) : sub(left(a), a[1].operand(), a[2].scalar())),
    WICK_ROW("rsub.Tensor rsub.Scalar", "self other alpha", subtract({}, a[1].operand(), scaled(a(0), a[2]))),
    WICK_ROW("div.Tensor_mode div.Scalar_mode", "self other rounding_mode",
             div(left(a), a[1].operand(), a[2] ? std::optional<std::string_view>{a[2].text()} : std::nullopt)),
    WICK_ROW("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", "self exponent", pow(left(a), a[1].operand())),
    WICK_ROW("addcmul", "self tensor1 tensor2 value", a(0) + scaled(a(1), a[3]) * a(2)),
    WICK_ROW("addcdiv", "self tensor1 tensor2 value", a(0) + scaled(a(1), a[3]) / a(2)),
    WICK_ROW("lerp.Scalar lerp.Tensor", "self end weight", lerp(a(0), a(1), a[2].operand())),
    WICK_ROW("round.decimals", "self decimals", round(a(0), a[1].integer())),
    WICK_ROW("asinh", "self", inverse_sinh(a(0))),
    WICK_ROW("acosh", "self", inverse_cosh(a(0))),
    WICK_ROW("atanh", "self", inverse_tanh(a(0))),
    WICK_ROW("clamp clamp.Tensor clip clip.Tensor", "self min max",
             clamp(a(0), a[1].maybe_operand(), a[2].maybe_operand())),
    WICK_ROW("clamp_min clamp_min.Tensor", "self min", clamp_min(a(0), a[1].operand())),
    WICK_ROW("clamp_max clamp_max.Tensor", "self max", clamp_max(a(0), a[1].operand())),
    WICK_ROW("nan_to_num", "self nan posinf neginf",
             nan_to_num(a(0), a[1].maybe_real(), a[2].maybe_real(), a[3].maybe_real())),
    WICK_ROW("isneginf", "self", a(0) == -math::infinity),
    WICK_ROW("isposinf", "self", a(0) == math::infinity),
    WICK_ROW("where.self where.ScalarSelf where.ScalarOther where.Scalar", "condition self other",
             where(to(a(0), DType::boolean), a[1].operand(), a[2].operand())),
    WICK_ROW("masked_fill.Scalar masked_fill.Tensor", "self mask value", masked_fill(a(0), a(1), a[2].operand())),
    WICK_ROW("gelu", "self approximate", gelu(a(0), a[1].text("none"))),
    WICK_ROW("leaky_relu", "self negative_slope", leaky_relu(a(0), a[1].real(0.01))),
    WICK_ROW("elu", "self alpha scale input_scale", elu(a(0), a[1].real(1), a[2].real(1), a[3].real(1))),
    WICK_ROW("celu", "self alpha", elu(a(0), a[1].real(1), 1, 1 / a[1].real(1))),
    WICK_ROW("softplus", "self beta threshold", softplus(a(0), a[1].real(1), a[2].real(20))),
    WICK_ROW("hardtanh", "self min_val max_val", hardtanh(a(0), a[1].real(-1), a[2].real(1))),
    WICK_ROW("threshold", "self threshold value", where(a(0) <= a[1].scalar(), a[2].scalar(), a(0))),
    WICK_ROW("hardshrink", "self lambd", where(abs(a(0)) <= a[1].real(0.5), 0, a(0))),
    WICK_ROW("softshrink", "self lambd", a(0) - clamp(a(0), -a[1].real(0.5), a[1].real(0.5))),
    WICK_ROW("prelu", "self weight", prelu(a(0), a(1))),
    WICK_ROW("glu", "self dim", glu(a(0), a[1].integer(-1))),
    WICK_ROW("dropout", "input|self p train", random_dropout(a, false)),
    WICK_ROW("feature_dropout", "input|self p train", random_dropout(a, true)),
};

#undef WICK_LOGIC
#undef WICK_OVERLOADS
#undef WICK_BINARY
#undef WICK_UNARY

/// Without `dtype`, integers are summed as i64. With it they come back in that type.
inline Tensor narrowed(const Tensor& total, const Datum& dtype) { return to(total, dtype_or(dtype, total.dtype())); }

/// An empty list means all dimensions to most reductions, and none to `any` and `all`.
inline Tensor truth_over(const Call& a, Tensor (*reduce)(Input, const Dims&, Flag)) {
  if (a[1].is_list() && a[1].items().empty()) return reduce(unsqueeze(a(0), 0), 0, false);
  return reduce(a(0), a[1].dims(), a[2].flag());
}

inline Tensor differences(const Call& a) {
  const i64 dim = a[2].integer(-1);
  Tensors parts;
  for (const std::size_t index : {3U, 0U, 4U})
    if (a[index]) parts.push_back(a(index));
  Tensor x = parts.size() == 1 ? a(0) : cat(parts, dim);
  for (i64 round = 0; round < a[1].integer(1) && raw_shape(x)[wrap_dim(x, dim, "diff")] != 0; ++round) {
    const Tensor later = slice(x, dim, 1);
    const Tensor earlier = slice(x, dim, 0, x.size(dim) - 1);
    x = x.dtype() == DType::boolean ? later ^ earlier : later - earlier;
  }
  return x;
}

inline Tensor product_added(const Call& a, const Tensor& product) {
  const bool ignores_self = a[3] && a[3].real() == 0;
  return ignores_self ? scaled(product, a[4]) : a.run.simplified(scaled(product, a[4])).tensor() + scaled(a(0), a[3]);
}

inline Tensor cosine_similarity(const Call& a) {
  const Dims dim = a[2].integer(1);
  const double eps = a[3].real(1e-8);
  const Tensor first = a(0) + zeros_like(a(1));
  return sum(normalize(first, 2, dim, eps) * normalize(expand_as(a(1), first), 2, dim, eps), dim);
}

WICK_HIDDEN inline constexpr Row reduction_rows[] = {
    WICK_ROW("sum", "self dtype", narrowed(sum(typed(a, 1)), a[1])),
    WICK_ROW("sum.dim_IntList", "self dim keepdim dtype", narrowed(sum(typed(a, 3), a[1].dims(), a[2].flag()), a[3])),
    WICK_ROW("mean", "self dtype", mean(typed(a, 1))),
    WICK_ROW("mean.dim", "self dim keepdim dtype", mean(typed(a, 3), a[1].dims(), a[2].flag())),
    WICK_ROW("prod", "self dtype", narrowed(prod(typed(a, 1)), a[1])),
    WICK_ROW("prod.dim_int", "self dim keepdim dtype", narrowed(prod(typed(a, 3), a[1].dims(), a[2].flag()), a[3])),
    WICK_ROW("cumsum", "self dim dtype", narrowed(cumsum(typed(a, 2), a[1].integer()), a[2])),
    WICK_ROW("cumprod", "self dim dtype", narrowed(cumprod(typed(a, 2), a[1].integer()), a[2])),
    WICK_ROW("amax max", "self dim keepdim", amax(a(0), a[1].dims(), a[2].flag())),
    WICK_ROW("amin min", "self dim keepdim", amin(a(0), a[1].dims(), a[2].flag())),
    WICK_ROW("max.dim", "self dim keepdim", max(a(0), a[1].integer(), a[2].flag())),
    WICK_ROW("min.dim", "self dim keepdim", min(a(0), a[1].integer(), a[2].flag())),
    WICK_ROW("argmax", "self dim keepdim", argmax(a(0), a[1].maybe_integer(), a[2].flag())),
    WICK_ROW("argmin", "self dim keepdim", argmin(a(0), a[1].maybe_integer(), a[2].flag())),
    WICK_ROW("any any.dim any.dims", "self dim keepdim", truth_over(a, any)),
    WICK_ROW("all all.dim all.dims", "self dim keepdim", truth_over(a, all)),
    WICK_ROW("logsumexp", "self dim keepdim", logsumexp(a(0), a[1].dims(), a[2].flag())),
    WICK_ROW("var", "self unbiased", var(a(0), {}, a[1].real(1))),
    WICK_ROW("std", "self unbiased", wick::std(a(0), {}, a[1].real(1))),
    WICK_ROW("var.dim", "self dim unbiased keepdim", var(a(0), a[1].dims(), a[2].real(1), a[3].flag())),
    WICK_ROW("std.dim", "self dim unbiased keepdim", wick::std(a(0), a[1].dims(), a[2].real(1), a[3].flag())),
    WICK_ROW("var.correction", "self dim correction keepdim", var(a(0), a[1].dims(), a[2].real(1), a[3].flag())),
    WICK_ROW("std.correction", "self dim correction keepdim", wick::std(a(0), a[1].dims(), a[2].real(1), a[3].flag())),
    WICK_ROW("var_mean.correction", "self dim correction keepdim",
             Tensors{var(a(0), a[1].dims(), a[2].real(1), a[3].flag()), mean(a(0), a[1].dims(), a[3].flag())}),
    WICK_ROW("linalg_vector_norm", "self ord dim keepdim dtype",
             norm(typed(a, 4), a[1].real(2), a[2].dims(), a[3].flag())),
    WICK_ROW("norm.Scalar norm.ScalarOpt_dim", "self p dim keepdim",
             norm(a(0), a[1].real(2), a[2].dims(), a[3].flag())),
    WICK_ROW("cosine_similarity", "x1 x2 dim eps", cosine_similarity(a)),
    WICK_ROW("topk", "self k dim largest sorted", topk(a(0), a[1].size(), a[2].integer(-1), a[3].flag(true))),
    WICK_ROW("sort", "self dim descending", sort(a(0), a[1].integer(-1), a[2].flag())),
    WICK_ROW("sort.stable", "self stable dim descending", sort(a(0), a[2].integer(-1), a[3].flag())),
    WICK_ROW("argsort", "self dim descending", argsort(a(0), a[1].integer(-1), a[2].flag())),
    WICK_ROW("argsort.stable", "self stable dim descending", argsort(a(0), a[2].integer(-1), a[3].flag())),
    WICK_ROW("diff", "self n dim prepend append", differences(a)),
    WICK_ROW("softmax.int", "self dim dtype", softmax(typed(a, 2), a[1].integer())),
    WICK_ROW("log_softmax.int", "self dim dtype", log_softmax(typed(a, 2), a[1].integer())),
    WICK_ROW("_softmax", "self dim half_to_float", softmax(a(0), a[1].integer())),
    WICK_ROW("_log_softmax", "self dim half_to_float", log_softmax(a(0), a[1].integer())),
    WICK_ROW("linear", "input weight bias", linear(a(0), a(1), a[2].maybe_tensor())),
    WICK_ROW("matmul", "self other", matmul(a(0), a(1))),
    WICK_ROW("mm", "self mat2", mm(a(0), a(1))),
    WICK_ROW("bmm", "self mat2", bmm(a(0), a(1))),
    WICK_ROW("mv", "self vec", matmul(a(0), a(1))),
    WICK_ROW("dot", "self tensor", matmul(a(0), a(1))),
    WICK_ROW("outer", "self vec2", outer(a(0), a(1))),
    WICK_ROW("addmm", "self mat1 mat2 beta alpha", product_added(a, mm(a(1), a(2)))),
    WICK_ROW("baddbmm", "self batch1 batch2 beta alpha", product_added(a, bmm(a(1), a(2)))),
    WICK_ROW_OF(strided, "einsum", "equation tensors path", einsum(a[0].text(), a[1].tensors())),
};

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
