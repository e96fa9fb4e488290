// ONNX's operators on quantised tensors. wick has no int8, so such a tensor is i32 here, and the reader sees to it that
// no operator can tell.
#pragma once

#include <wick/import/onnx/spatial.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline bool is_one_number(const Tensor& x) { return x.dim() == 0 || (x.dim() == 1 && raw_shape(x)[0] == 1); }

/// A scale or a zero point, of all of `x` or of each index of `axis`, in a shape that broadcasts to `x`.
inline Tensor along(const Tensor& x, i64 axis, const Tensor& numbers) {
  if (is_one_number(numbers)) return reshape(numbers, {});
  if (numbers.dim() != 1) refuse("wick imports one scale and zero point for a tensor, or a list for one of its axes");
  const int dim = wrap_dim(x, axis, "axis");
  require_equal(x, numbers.size(0), x.size(dim), "the axis has a scale and a zero point for each index");
  Tensor result = numbers;
  while (result.dim() < x.dim() - dim) result = unsqueeze(result, -1);
  return result;
}

inline const Tensor& checked_scale(const Tensor& scale) {
  if (scale.dtype() != DType::f32) refuse("wick imports scales in f32, not ", scale.dtype());
  return scale;
}

inline Tensor widened(const Tensor& levels) {
  if (levels.dtype() != DType::u8 && levels.dtype() != DType::i32)
    refuse("quantised elements are uint8, int8 or int32, not ", levels.dtype());
  return to(levels, DType::i32);
}

inline Tensor centered(const Tensor& levels, const Datum& zero, i64 axis) {
  return zero ? widened(levels) - along(levels, axis, widened(zero.tensor())) : widened(levels);
}

inline Tensor dequantized(const Tensor& levels, const Tensor& scale, const Datum& zero, i64 axis) {
  return to(centered(levels, zero, axis), DType::f32) * along(levels, axis, checked_scale(scale));
}

inline Tensor quantized(const Tensor& x, const Tensor& scale, const Datum& zero, i64 axis, bool is_signed) {
  Tensor levels = round(to(x, DType::f32) / along(x, axis, checked_scale(scale)));
  if (zero) levels = levels + along(x, axis, to(widened(zero.tensor()), DType::f32));
  return is_signed ? to(clamp(levels, -128, 127), DType::i32) : to(clamp(levels, 0, 255), DType::u8);
}

inline bool gives_int8(const Call& a) {
  return a[2] ? a[2].dtype() == DType::i32 : integer(a, "output_dtype", 0) == int8_type;
}

inline Tensor quantized(const Call& a) { return quantized(a(0), a(1), a[2], integer(a, "axis", 1), gives_int8(a)); }

/// (levels, scale, zero point). As in ONNX Runtime, zeros get a scale of 1, where the standard divides by zero.
inline Data dynamically_quantized(const Call& a) {
  const Tensor low = clamp(amin(a(0)), std::nullopt, 0);
  const Tensor range = clamp(amax(a(0)), 0, std::nullopt) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = to(round(clamp(-low / scale, 0, 255)), DType::u8);
  return {a.wants(0) ? Datum{quantized(a(0), scale, zero, 0, false)} : Datum{}, scale, zero};
}

inline Tensor integer_product(const Call& a) {
  const auto operand = [&](std::size_t input, i64 axis) {
    const Datum& zero = a[input + 2];
    return zero && zero.tensor().dim() > 1 ? widened(a(input)) - widened(zero.tensor())
                                           : centered(a(input), zero, axis);
  };
  return matmul(operand(0, -2), operand(1, -1));
}

/// The sums are exact in f64.
inline Tensor integer_convolution(const Call& a) {
  const Data reals{to(centered(a(0), a[2], 1), DType::f64), to(centered(a(1), a[3], 0), DType::f64)};
  return to(convolution({a.run, a.step, reals}), DType::i32);
}

#define WICK_GRID "axis block_size output_dtype"

WICK_HIDDEN inline constexpr Row quantized_rows[] = {
    WICK_ROW("QuantizeLinear", WICK_GRID " precision saturate", quantized(a)),
    WICK_ROW("DequantizeLinear", WICK_GRID, dequantized(a(0), a(1), a[2], integer(a, "axis", 1))),
    WICK_ROW("DynamicQuantizeLinear", "", dynamically_quantized(a)),
    WICK_ROW("MatMulInteger", "", integer_product(a)),
    WICK_ROW("ConvInteger", "auto_pad dilations group kernel_shape pads strides", integer_convolution(a)),
};

/// The kernels take no smaller scale.
inline constexpr double least_scale = std::numeric_limits<float>::min();

inline Tensor fake_quantized(const Call& a, const Tensor& scale) {
  const Tensor zero = a[2] ? to(widened(a(2)), DType::f32) + (gives_int8(a) ? 128 : 0) : zeros({});
  return bind(Op::fake_quantize, {}, {a(0), reshape(scale, {}), reshape(zero, {})});
}

inline Tensor snapped(const Call& a) {
  const bool fits_kernel = a(0).dtype() == DType::f32 && is_known(a[1]) && is_one_number(checked_scale(a(1))) &&
                           a[1].real() >= least_scale && (!a[2] || is_one_number(a(2)));
  return fits_kernel ? fake_quantized(a, a(1)) : dequantized(quantized(a), a(1), a[2], integer(a, "axis", 1));
}

/// (x, scale, zero point) -> `x` quantised and dequantised. No file can name these: the reader puts them in place of
/// pairs of operators. The second has the grid of a `DynamicQuantizeLinear`.
WICK_HIDDEN inline constexpr Row snapping_row = WICK_ROW("", WICK_GRID, snapped(a));
WICK_HIDDEN inline constexpr Row dynamic_snapping_row =
    WICK_ROW("", WICK_GRID, fake_quantized(a, clamp(a(1), least_scale, std::nullopt)));

#undef WICK_GRID

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
