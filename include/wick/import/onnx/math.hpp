// ONNX's operators on elements: arithmetic, activations, reductions and products.
#pragma once

#include <wick/import/onnx/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

template <class Function>
Tensor folded(const Call& a, Function function) {
  Tensor result = a(0);
  for (std::size_t index = 1; index < a.inputs.size(); ++index) result = function(result, a(index));
  return result;
}

inline Tensor summed(const Call& a) {
  return folded(a, [](const Tensor& x, const Tensor& y) { return x + y; });
}

inline bool is_fixed(const Datum& value) {
  return value.is_variable() && is_plain(value.tensor()) && value.tensor().dim() == 0;
}

/// A constant without dimensions is a number, for which wick has the same short cuts as PyTorch.
inline Operand operand_of(const Datum& value) {
  return is_fixed(value) && !context.observer ? Operand{value.scalar()} : value.operand();
}

inline Tensor powered(const Call& a) {
  const DType dtype = a(0).dtype();
  if (is_floating(dtype)) return is_fixed(a[1]) ? pow(a(0), operand_of(a[1])) : pow(a(0), to(a(1), dtype));
  return to(is_floating(a(1).dtype()) ? pow(to(a(0), DType::f64), a(1)) : pow(a(0), a(1)), dtype);
}

inline Tensor clipped(const Call& a) {
  const auto bound = [&](std::string_view name, std::size_t input) {
    return setting(a, name, input) ? std::optional{operand_of(setting(a, name, input))} : std::nullopt;
  };
  return bound("min", 1) || bound("max", 2) ? clamp(a(0), bound("min", 1), bound("max", 2)) : a(0);
}

inline Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  if (x.dtype() == DType::f32 && alpha == double{1.0F / 6} && beta == 0.5) return hardsigmoid(x);
  return clamp(x * alpha + beta, 0, 1);
}

inline Data dropped_out(const Call& a) {
  if (a[2].flag() && a[1].real(0.5) != 0) refuse("the model was exported in training mode");
  return {a[0], a.wants(1) ? Datum{ones_like(a(0), DType::boolean)} : Datum{}};
}

#define WICK_UNARY(name, function) WICK_ROW(name, "", function(a(0)))
#define WICK_BINARY(name, function) WICK_ROW(name, "", function(a(0), a(1)))

WICK_HIDDEN inline constexpr Row pointwise_rows[] = {
    WICK_UNARY("Abs", abs),
    WICK_UNARY("Neg", neg),
    WICK_UNARY("Exp", exp),
    WICK_UNARY("Expm1", expm1),
    WICK_UNARY("Log", log),
    WICK_UNARY("Log1p", log1p),
    WICK_UNARY("Sqrt", sqrt),
    WICK_UNARY("Reciprocal", reciprocal),
    WICK_UNARY("Sin", sin),
    WICK_UNARY("Cos", cos),
    WICK_UNARY("Tan", tan),
    WICK_UNARY("Asin", asin),
    WICK_UNARY("Acos", acos),
    WICK_UNARY("Atan", atan),
    WICK_UNARY("Sinh", sinh),
    WICK_UNARY("Cosh", cosh),
    WICK_UNARY("Tanh", tanh),
    WICK_UNARY("Asinh", inverse_sinh),
    WICK_UNARY("Acosh", inverse_cosh),
    WICK_UNARY("Atanh", inverse_tanh),
    WICK_UNARY("Erf", erf),
    WICK_UNARY("Floor", floor),
    WICK_UNARY("Ceil", ceil),
    WICK_UNARY("Round", round),
    WICK_UNARY("Not", logical_not),
    WICK_UNARY("BitwiseNot", bitwise_not),
    WICK_UNARY("IsNaN", isnan),
    WICK_UNARY("Relu", relu),
    WICK_UNARY("Sigmoid", sigmoid),
    WICK_UNARY("Mish", mish),
    WICK_UNARY("HardSwish", hardswish),
    WICK_UNARY("Softplus", softplus),
    WICK_BINARY("Add", add),
    WICK_BINARY("Sub", sub),
    WICK_BINARY("Mul", mul),
    WICK_BINARY("Equal", eq),
    WICK_BINARY("Less", lt),
    WICK_BINARY("LessOrEqual", le),
    WICK_BINARY("Greater", gt),
    WICK_BINARY("GreaterOrEqual", ge),
    WICK_BINARY("And BitwiseAnd", bitwise_and),
    WICK_BINARY("Or BitwiseOr", bitwise_or),
    WICK_BINARY("Xor BitwiseXor", bitwise_xor),
    WICK_ROW("Sign", "", where(isnan(a(0)), a(0), sign(a(0)))),
    WICK_ROW("Div", "", is_integer(a(0).dtype()) ? div(a(0), a(1), "trunc") : a(0) / a(1)),
    WICK_ROW("Mod", "fmod", flag(a, "fmod") ? fmod(a(0), a(1)) : remainder(a(0), a(1))),
    WICK_ROW("Pow", "", powered(a)),
    WICK_ROW("Sum", "", summed(a)),
    WICK_ROW("Mean", "", summed(a) / a.inputs.size()),
    WICK_ROW("Max", "", folded(a, [](const Tensor& x, const Tensor& y) { return maximum(x, y); })),
    WICK_ROW("Min", "", folded(a, [](const Tensor& x, const Tensor& y) { return minimum(x, y); })),
    WICK_ROW("Clip", "min max", clipped(a)),
    WICK_ROW("IsInf", "detect_negative detect_positive",
             isinf(a(0)) & where(a(0) < 0, flag(a, "detect_negative", true), flag(a, "detect_positive", true))),
    WICK_ROW_OF(movement, "Where", "", where(a(0), a(1), a(2))),
    WICK_ROW("Cast", "to saturate round_mode", to(a(0), dtype_or(a.attribute("to"), a(0).dtype()))),
    WICK_ROW("CastLike", "saturate round_mode", to(a(0), a[1].dtype())),
    WICK_ROW("LeakyRelu", "alpha", leaky_relu(a(0), real(a, "alpha", 0.01))),
    WICK_ROW("PRelu", "",
             a(1).dim() == a(0).dim() - 1 && a(1).dim() > 0 && a(1).numel() == a(1).size(0)
                 ? prelu(a(0), flatten(a(1)))
                 : where(a(0) < 0, a(0) * a(1), a(0))),
    WICK_ROW("Elu", "alpha", elu(a(0), real(a, "alpha", 1))),
    WICK_ROW("Celu", "alpha", elu(a(0), real(a, "alpha", 1), 1, 1 / real(a, "alpha", 1))),
    WICK_ROW("Selu", "alpha gamma",
             elu(a(0), real(a, "alpha", 1.6732632423543772), real(a, "gamma", 1.0507009873554805))),
    WICK_ROW("Gelu", "approximate", gelu(a(0), choice(a, "approximate", "none tanh"))),
    WICK_ROW("Swish", "alpha", real(a, "alpha", 1) == 1 ? silu(a(0)) : a(0) * sigmoid(a(0) * real(a, "alpha", 1))),
    WICK_ROW("HardSigmoid", "alpha beta", hard_sigmoid(a(0), real(a, "alpha", 0.2), real(a, "beta", 0.5))),
    WICK_ROW("Softsign", "", a(0) / (abs(a(0)) + 1)),
    WICK_ROW("ThresholdedRelu", "alpha", where(a(0) > real(a, "alpha", 1), a(0), 0)),
    WICK_ROW("Shrink", "bias lambd",
             like_input(a, where(abs(a(0)) > real(a, "lambd", 0.5), a(0) - sign(a(0)) * real(a, "bias", 0), 0))),
    WICK_ROW("Dropout", "ratio seed", dropped_out(a)),
};

#undef WICK_BINARY
#undef WICK_UNARY

using Reduction = Tensor (*)(const Tensor&, const Dims&, bool keepdim);

inline Tensor reduced(const Call& a, Reduction reduce) {
  const Dims dims = setting(a, "axes", 1).dims();
  if (dims.size() == 0 && flag(a, "noop_with_empty_axes")) return like_input(a, reduce(unsqueeze(a(0), 0), 0, false));
  return like_input(a, reduce(a(0), dims, flag(a, "keepdims", true)));
}

/// ONNX's maximum of nothing is the lowest number, where PyTorch's is an error.
inline Tensor extreme(const Tensor& x, const Dims& dims, bool keepdim, bool is_maximum) {
  if (ranges::count(raw_shape(x), 0) == 0) return is_maximum ? amax(x, dims, keepdim) : amin(x, dims, keepdim);
  const Tensor shape = sum(x, dims, keepdim);
  if (x.dtype() == DType::boolean) return full_like(shape, !is_maximum, x.dtype());
  if (is_floating(x.dtype())) return full_like(shape, is_maximum ? -math::infinity : math::infinity);
  return full_like(shape, is_maximum ? iinfo(x.dtype()).min : iinfo(x.dtype()).max, x.dtype());
}

inline Tensor for_averaging(const Tensor& x) { return is_floating(x.dtype()) ? x : to(x, DType::f64); }

inline Tensor position_of(const Call& a, Tensor (*search)(Input, std::optional<Integer>, Flag)) {
  const int dim = axis_of(a, 0);
  if (!flag(a, "select_last_index")) return search(a(0), dim, flag(a, "keepdims", true));
  return a(0).size(dim) - 1 - search(flip(a(0), dim), dim, flag(a, "keepdims", true));
}

inline Tensor accumulated(const Call& a, Tensor (*accumulate)(Input, Integer), int identity) {
  const int dim = wrap_dim(a(0), a[1].integer(), "axis");
  Tensor x = flag(a, "reverse") ? flip(a(0), dim) : a(0);
  if (flag(a, "exclusive")) x = movedim(pad(movedim(x, dim, -1), {1, -1}, "constant", identity), -1, dim);
  x = like_input(a, accumulate(x, dim));
  return flag(a, "reverse") ? flip(x, dim) : x;
}

/// Before opset 13, these work on all the dimensions from the axis on.
inline Tensor along_axis(const Call& a, Tensor (*function)(Input, Integer)) {
  const int dim = axis_of(a, a.step.version < 13 ? 1 : -1);
  if (a.step.version >= 13 || dim == a(0).dim() - 1) return function(a(0), dim);
  return view_as(function(flatten(a(0), dim), dim), a(0));
}

inline Tensor hardmax(Input x, Integer dim) { return scatter(zeros_like(x), dim, argmax(x, dim, true), 1); }

inline Tensor general_product(const Call& a) {
  const Tensor x = flag(a, "transA") && a(0).dim() > 1 ? transpose(a(0), -1, -2) : a(0);
  const double alpha = real(a, "alpha", 1);
  const double beta = a[2] ? real(a, "beta", 1) : 0;
  const bool is_layer = flag(a, "transB") && is_floating(x.dtype());
  if (is_layer && alpha == 1 && beta == 1 && a(2).dim() == 1 && raw_shape(a(2))[0] == raw_shape(a(1))[0])
    return linear(x, a(1), a(2));
  Tensor result = is_layer ? linear(x, a(1)) : matmul(x, flag(a, "transB") ? t(a(1)) : a(1));
  if (alpha != 1) result *= alpha;
  if (beta != 0) result += beta == 1 ? a(2) : a(2) * beta;
  return like_input(a, result);
}

#define WICK_REDUCE(name, ...)                         \
  WICK_ROW(name, "axes keepdims noop_with_empty_axes", \
           reduced(a, [](const Tensor& x, const Dims& dims, bool keeps) { return __VA_ARGS__; }))

WICK_HIDDEN inline constexpr Row reduction_rows[] = {
    WICK_REDUCE("ReduceSum", sum(x, dims, keeps)),
    WICK_REDUCE("ReduceMean", mean(for_averaging(x), dims, keeps)),
    WICK_REDUCE("ReduceProd", prod(x, dims, keeps)),
    WICK_REDUCE("ReduceMax", extreme(x, dims, keeps, true)),
    WICK_REDUCE("ReduceMin", extreme(x, dims, keeps, false)),
    WICK_REDUCE("ReduceL1", sum(abs(x), dims, keeps)),
    WICK_REDUCE("ReduceL2", norm(for_averaging(x), 2, dims, keeps)),
    WICK_REDUCE("ReduceSumSquare", sum(x* x, dims, keeps)),
    WICK_REDUCE("ReduceLogSum", log(sum(x, dims, keeps))),
    WICK_REDUCE("ReduceLogSumExp", logsumexp(x, dims, keeps)),
    WICK_ROW("ArgMax", "axis keepdims select_last_index", position_of(a, argmax)),
    WICK_ROW("ArgMin", "axis keepdims select_last_index", position_of(a, argmin)),
    WICK_ROW("CumSum", "exclusive reverse", accumulated(a, cumsum, 0)),
    WICK_ROW("CumProd", "exclusive reverse", accumulated(a, cumprod, 1)),
    WICK_ROW("TopK", "axis largest sorted", topk(a(0), a[1].size(), axis_of(a, -1), flag(a, "largest", true))),
    WICK_ROW("Softmax", "axis", along_axis(a, softmax)),
    WICK_ROW("LogSoftmax", "axis", along_axis(a, log_softmax)),
    WICK_ROW("Hardmax", "axis", along_axis(a, hardmax)),
    WICK_ROW("MatMul", "", matmul(a(0), a(1))),
    WICK_ROW("Gemm", "alpha beta transA transB", general_product(a)),
    WICK_ROW("Einsum", "equation", like_input(a, einsum(a.attribute("equation").text(), Datum{a.inputs}.tensors()))),
};

#undef WICK_REDUCE

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
