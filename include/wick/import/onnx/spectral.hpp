// ONNX's Fourier transforms and windows. A signal's last dimension is 1 if it is real, and 2 if it is complex.
#pragma once

#include <wick/import/complex.hpp>
#include <wick/import/onnx/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline Tensor spectrum_of(const Tensor& x, const Size& points, int dim, bool is_onesided,
                          std::string_view norm = "backward") {
  const i64 parts = x.size(-1).value();
  if (parts == 1)
    return is_onesided ? rfft(real_part(x), points, dim, norm) : whole_spectrum(real_part(x), points, dim, norm);
  if (parts != 2) refuse("a signal's last dimension is 1 or 2, not ", parts);
  if (is_onesided) refuse("a complex signal has no one-sided spectrum");
  return complex_spectrum(x, points, dim, norm);
}

inline Tensor fourier_transform(const Call& a) {
  const Tensor& x = a(0);
  const int dim = wrap_dim(x, setting(a, "axis", 2).integer(a.step.version < 20 ? 1 : -2), "axis");
  if (dim >= x.dim() - 1) refuse("the axis cannot be the last dimension, which holds the parts of a number");
  if (flag(a, "inverse") && flag(a, "onesided")) return unsqueeze(irfft(x, a[1].maybe_size(), dim), -1);
  const Size points = a[1].size(x.size(dim));
  if (!flag(a, "inverse")) return spectrum_of(x, points, dim, flag(a, "onesided"));
  return conjugate(spectrum_of(x.size(-1) == 2 ? conjugate(x) : x, points, dim, false, "forward"));
}

inline Tensor short_time_transform(const Call& a) {
  if (!a[2] && !a[3]) refuse("STFT needs a window or a frame_length");
  // PyTorch's exporter leaves out the last dimension of a real signal.
  const Tensor signal = a(0).dim() == 2 ? unsqueeze(a(0), -1) : a(0);
  if (signal.dim() != 3) refuse("the signal is [batch, samples, parts], not ", raw_shape(signal));
  const i64 points = a[3] ? a[3].integer() : a(2).size(0).value();
  Tensor frames = windows_along(signal, 1, points, a[1].integer(), 1);
  if (a[2]) frames = frames * reshape(a(2), {points, 1});
  return spectrum_of(frames, points, 2, flag(a, "onesided", true));
}

inline DType window_type(const Call& a) { return dtype_or(a.attribute("output_datatype"), DType::f32); }

/// Before opset 29 the coefficients were fixed, and not PyTorch's.
inline Tensor hamming(const Call& a) {
  const bool is_early = a.step.version < 29;
  return hamming_window(a[0].size(), flag(a, "periodic", true), real(a, "alpha", is_early ? 25.0 / 46 : 0.54),
                        real(a, "beta", is_early ? 21.0 / 46 : 0.46), window_type(a));
}

WICK_HIDDEN inline constexpr Row spectral_rows[] = {
    WICK_ROW("DFT", "axis inverse onesided", fourier_transform(a)),
    WICK_ROW("STFT", "onesided", short_time_transform(a)),
    WICK_ROW("HannWindow", "output_datatype periodic",
             hann_window(a[0].size(), flag(a, "periodic", true), window_type(a))),
    WICK_ROW("HammingWindow", "alpha beta output_datatype periodic", hamming(a)),
    WICK_ROW("BlackmanWindow", "output_datatype periodic",
             blackman_window(a[0].size(), flag(a, "periodic", true), window_type(a))),
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
