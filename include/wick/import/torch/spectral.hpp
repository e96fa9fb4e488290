// ATen's Fourier transforms and windows, and the operators that take the complex tensors between them.
#pragma once

#include <wick/import/complex.hpp>
#include <wick/import/torch/layout.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

/// A complex tensor, or a real tensor or number as one.
inline Tensor pairs_of(const Datum& value, DType dtype = DType::f32) {
  if (value.is_complex()) return value.pairs();
  const Tensor real = value.is_tensor() ? value.tensor() : full({}, value.scalar(), dtype);
  return from_parts(real, zeros_like(real));
}

/// Operand 0 or 1, of which at least one is complex.
inline Tensor complex_operand(const Call& a, std::size_t index) {
  return pairs_of(a[index], a[a[0].is_complex() ? 0 : 1].pairs().dtype());
}

inline int complex_dim(const Call& a, i64 dim, int added = 0) { return wrap_dim(a[0].pairs(), dim, "dim", added - 1); }

inline Tensor complex_permuted(const Call& a) {
  Dims order;
  for (const i64 dim : a[1].integers()) order.push(complex_dim(a, dim));
  order.push(-1);
  return permute(a[0].pairs(), order);
}

inline Tensor complex_reshaped(const Call& a) {
  Sizes shape = a[1].sizes();
  shape.push(2);
  return reshape(a[0].pairs(), shape);
}

// PyTorch's views between real and complex tensors share elements and these do not, so writing to either is refused.

inline Datum real_view(const Tensor& x) { return Datum::constant(x); }

inline Datum complex_view(const Datum& pairs) {
  is_complex_or_reject(unsqueeze(pairs.tensor(), 0));
  pairs.variable()->freeze();
  return ComplexTensor{pairs.tensor()};
}

inline i64 only_dim(const Datum& dims) {
  if (dims.integers().size() != 1) refuse("wick imports Fourier transforms along one dimension only");
  return dims.integers()[0];
}

/// The `norm` that gives ATen's `normalization`, for a forward transform or an inverse one.
inline std::string_view norm_of(const Datum& normalization, bool is_forward) {
  const auto scale = static_cast<ops::FourierScale>(normalization.integer());
  if (scale == ops::FourierScale::by_root_n) return "ortho";
  return (scale == ops::FourierScale::by_n) == is_forward ? "forward" : "backward";
}

inline Tensor real_to_complex(const Call& a) {
  const int dim = wrap_dim(a(0), only_dim(a[1]), "dim");
  const Tensor spectrum = rfft(a(0), {}, dim, norm_of(a[2], true));
  return a[3].flag() ? spectrum : two_sided(spectrum, dim, a(0).size(dim));
}

/// With `has_padding`, `center` and `pad_mode` follow the window.
inline Datum short_time_transform(const Call& a, bool has_padding) {
  const std::size_t rest = has_padding ? 7 : 5;
  if (a[rest + 3].flag()) refuse("wick does not import stft with align_to_window");
  const Tensor spectra = stft(a(0), a[1].integer(), a[2].maybe_integer(), a[3].maybe_integer(), a[4].maybe_tensor(),
                              has_padding && a[5].flag(true), has_padding ? a[6].text("reflect") : "reflect",
                              a[rest].flag(), a[rest + 1].flag(true));
  return a[rest + 2].flag() ? Datum{ComplexTensor{spectra}} : Datum{spectra};
}

inline Tensor inverse_short_time_transform(const Call& a) {
  if (a[9].flag()) refuse("wick does not import istft with return_complex");
  return istft(a[0].pairs(), a[1].integer(), a[2].maybe_integer(), a[3].maybe_integer(), a[4].maybe_tensor(),
               a[5].flag(true), a[6].flag(), a[7] ? std::optional{a[7].flag()} : std::nullopt, a[8].maybe_size());
}

#define WICK_COMPLEX_ROW(names, parameters, ...) WICK_ROW(names, parameters, ComplexTensor{__VA_ARGS__})
#define WICK_WINDOW_ROWS(name)                                                                               \
  WICK_ROW(#name, "window_length" WICK_TENSOR_OPTIONS, name(a[0].size(), true, dtype_or(a[1], DType::f32))), \
      WICK_ROW(#name ".periodic", "window_length periodic" WICK_TENSOR_OPTIONS,                              \
               name(a[0].size(), a[1].flag(), dtype_or(a[2], DType::f32)))

WICK_HIDDEN inline constexpr Row window_rows[] = {
    WICK_WINDOW_ROWS(hann_window),
    WICK_WINDOW_ROWS(blackman_window),
    WICK_WINDOW_ROWS(bartlett_window),
    WICK_ROW("hamming_window", "window_length" WICK_TENSOR_OPTIONS,
             hamming_window(a[0].size(), true, 0.54, 0.46, dtype_or(a[1], DType::f32))),
    WICK_ROW("hamming_window.periodic", "window_length periodic" WICK_TENSOR_OPTIONS,
             hamming_window(a[0].size(), a[1].flag(), 0.54, 0.46, dtype_or(a[2], DType::f32))),
    WICK_ROW("hamming_window.periodic_alpha", "window_length periodic alpha" WICK_TENSOR_OPTIONS,
             hamming_window(a[0].size(), a[1].flag(), a[2].real(), 0.46, dtype_or(a[3], DType::f32))),
    WICK_ROW("hamming_window.periodic_alpha_beta", "window_length periodic alpha beta" WICK_TENSOR_OPTIONS,
             hamming_window(a[0].size(), a[1].flag(), a[2].real(), a[3].real(), dtype_or(a[4], DType::f32))),
};

/// The operators that always take or give a complex tensor.
WICK_HIDDEN inline constexpr Row spectral_rows[] = {
    WICK_COMPLEX_ROW("fft_rfft", "self n dim norm",
                     rfft(a(0), a[1].maybe_size(), a[2].integer(-1), a[3].text("backward"))),
    WICK_ROW("fft_irfft", "self n dim norm",
             irfft(pairs_of(a[0]), a[1].maybe_size(), a[2].integer(-1), a[3].text("backward"))),
    WICK_COMPLEX_ROW("_fft_r2c", "self dim normalization onesided", real_to_complex(a)),
    WICK_ROW("_fft_c2r", "self dim normalization last_dim_size",
             irfft(a[0].pairs(), a[3].size(), only_dim(a[1]), norm_of(a[2], false))),
    WICK_ROW("stft", "self n_fft hop_length win_length window normalized onesided return_complex align_to_window",
             short_time_transform(a, false)),
    WICK_ROW("stft.center",
             "self n_fft hop_length win_length window center pad_mode normalized onesided return_complex "
             "align_to_window",
             short_time_transform(a, true)),
    WICK_ROW("istft", "self n_fft hop_length win_length window center normalized onesided length return_complex",
             inverse_short_time_transform(a)),
    WICK_ROW("view_as_real", "self", real_view(a[0].pairs())),
    WICK_ROW("view_as_complex", "self", complex_view(a[0])),
    WICK_ROW("real", "self", real_view(real_part(pairs_of(a[0])))),
    WICK_ROW("imag", "self", real_view(imaginary_part(a[0].pairs()))),
    WICK_ROW("angle", "self", atan2(imaginary_part(pairs_of(a[0])), real_part(pairs_of(a[0])))),
    WICK_COMPLEX_ROW("complex", "real imag", from_parts(a(0), a(1))),
    WICK_COMPLEX_ROW("polar", "abs angle", from_parts(a(0) * cos(a(1)), a(0) * sin(a(1)))),
};

/// What operators of the other tables do with a complex operand. Any that is not here refuses one.
WICK_HIDDEN inline constexpr Row complex_rows[] = {
    WICK_ROW("abs", "", norm(a[0].pairs(), 2, -1)),
    WICK_ROW("sym_size.int", "", a[0].pairs().size(complex_dim(a, a[1].integer()))),
    WICK_ROW("clone", "", a[0]),
    WICK_COMPLEX_ROW("add.Tensor", "", complex_operand(a, 0) + scaled(complex_operand(a, 1), a[2])),
    WICK_COMPLEX_ROW("sub.Tensor", "", complex_operand(a, 0) - scaled(complex_operand(a, 1), a[2])),
    WICK_COMPLEX_ROW("mul.Tensor", "", complex_product(complex_operand(a, 0), complex_operand(a, 1))),
    WICK_COMPLEX_ROW("transpose.int", "",
                     transpose(a[0].pairs(), complex_dim(a, a[1].integer()), complex_dim(a, a[2].integer()))),
    WICK_COMPLEX_ROW("permute", "", complex_permuted(a)),
    WICK_COMPLEX_ROW("view reshape", "", complex_reshaped(a)),
    WICK_COMPLEX_ROW("unsqueeze", "", unsqueeze(a[0].pairs(), complex_dim(a, a[1].integer(), 1))),
    WICK_COMPLEX_ROW(
        "slice.Tensor", "",
        slice(a[0].pairs(), complex_dim(a, a[1].integer(0)), a[2].maybe_size(), slice_end(a[3]), a[4].integer(1))),
};

#undef WICK_COMPLEX_ROW
#undef WICK_WINDOW_ROWS

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
