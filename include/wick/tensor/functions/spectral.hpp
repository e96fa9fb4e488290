// Fourier transforms of real signals, and their windows. A complex number is a last dimension of 2, as from
// `torch.view_as_real`, and `dim` does not count that dimension.
#pragma once

#include <numbers>

#include <wick/tensor/assertion.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/math.hpp>
#include <wick/tensor/functions/windows.hpp>

namespace wick {
namespace detail {

/// `norm` names the direction that divides by the length, and `own` is this one.
constexpr ops::FourierScale fourier_scale(const Tensor& x, std::string_view norm, std::string_view own) {
  if (norm == "ortho") return ops::FourierScale::by_root_n;
  if (norm != "backward" && norm != "forward")
    reject(x, {}, "the norm is \"backward\", \"forward\" or \"ortho\", not \"", norm, '"');
  return norm == own ? ops::FourierScale::by_n : ops::FourierScale::none;
}

/// Cuts `dim` to `size`, or appends zeros.
constexpr Tensor with_size(const Tensor& x, int dim, const Size& size) {
  if (word_of(size) == word_of(x.size(dim))) return x;
  return bind(Op::pad, {}, {x}, {dim, 0, size - x.size(dim), 0, 0});
}

constexpr Tensor move_dim(const Tensor& x, int from, int to) { return from == to ? x : movedim(x, from, to); }

constexpr bool is_complex_or_reject(const Tensor& x) {
  if (x.dim() < 2) reject(x, {}, "needs complex numbers as [..., 2], not ", raw_shape(x));
  else require_equal(x, x.size(-1), 2, "the last dimension holds the two parts of a complex number");
  return x.dim() >= 2;
}

constexpr Tensor conjugate(const Tensor& z) { return cat({narrow(z, -1, 0, 1), -narrow(z, -1, 1, 1)}, -1); }

/// Adds the negative frequencies to the spectrum of a real signal, along `dim`.
constexpr Tensor two_sided(const Tensor& spectrum, int dim, const Size& points) {
  return cat({spectrum, conjugate(flip(slice(spectrum, dim, 1, (points + 1) / 2), dim))}, dim);
}

/// `shape(phase)` in f64, where the phase runs from 0 to 1 across the window.
template <class Function>
constexpr Tensor window_of(const char* name, const Size& length, bool periodic, DType dtype, Location where,
                           Function shape) {
  if (!is_floating(dtype)) reject(symbol_of(length), {name, where}, "needs a floating type, not ", dtype);
  if (bounds_of(length).high < 0) reject(symbol_of(length), {name, where}, "the length cannot be negative");
  const Tensor positions = arange(length, DType::f64, where);
  const Composite composite{name, {positions, where}};
  Tensor window = shape(positions / Scalar{maximum(periodic ? length : length - 1, 1)});
  if (bounds_of(length).low <= 1) window = wick::where(tensor_of(Scalar{length} == 1, DType::boolean, {}), 1, window);
  return to(window, dtype);
}

/// The settings that `stft` and `istft` share.
struct Framing {
  i64 points;
  i64 hop;
  i64 window_length;

  constexpr Framing(i64 n_fft, std::optional<Integer> hop_length, std::optional<Integer> win_length)
      : points{n_fft}, hop{hop_length.value_or(n_fft / 4)}, window_length{win_length.value_or(n_fft)} {}

  constexpr bool is_valid_or_reject(const Tensor& x, const OptionalInput& window) const {
    const bool is_valid = hop > 0 && window_length > 0 && window_length <= points;
    if (!is_valid)
      reject(x, {}, "needs 0 < hop_length and 0 < win_length <= n_fft, and they are ", hop, ", ", window_length,
             " and ", points);
    if (window && window->dim() != 1) reject(x, {}, "the window must be a vector, not ", raw_shape(*window));
    else if (window) require_equal(*window, window->size(0), window_length, "the window has win_length elements");
    return is_valid;
  }

  /// The window, or ones, in the middle of a frame.
  constexpr Tensor centered(const OptionalInput& window, DType dtype) const {
    const i64 spare = points - window_length;
    Tensor given;
    if (window) given = *window;
    else given = ones({window_length}, dtype);
    return pad(given, {spare / 2, spare - spare / 2});
  }

  /// Overlap-add: [..., frames, points] -> [..., samples]
  constexpr Tensor overlapped(const Tensor& frames) const {
    const Size count = frames.size(-2);
    Sizes shape;
    for (int dim = 0; dim < frames.dim() - 2; ++dim) shape.push(frames.size(dim));
    shape.push((count - 1) * hop + points);
    return index_add(zeros(shape, frames.dtype()), -1, tap_positions(count, points, hop, 1), flatten(frames, -2));
  }
};

}  // namespace detail

/// The spectrum of a real signal, which is first cut or padded to `n` points: [..., n] -> [..., n / 2 + 1, 2].
constexpr Tensor rfft(detail::Input x, const std::optional<Size>& n = {}, detail::Integer dim = -1,
                      std::string_view norm = "backward") {
  const detail::Composite composite{"rfft", x};
  if (x->dim() == 0 || (n && detail::bounds_of(*n).high < 1)) {
    detail::reject(*x, {}, "needs a dimension and at least one point");
    return *x;
  }
  const int along = detail::wrap_dim(x, dim, "rfft");
  const int last = x->dim() - 1;
  Tensor signal = detail::move_dim(to(x, detail::is_floating(x->dtype()) ? x->dtype() : DType::f32), along, last);
  if (n) signal = detail::with_size(signal, last, *n);
  const auto scale = detail::fourier_scale(*x, norm, "forward");
  return detail::move_dim(detail::bind(detail::Op::rfft, x.where, {signal}, {scale}), last, along);
}

/// The real signal of `n` points that has this spectrum: [..., bins, 2] -> [..., n]. By default `n` is 2 · (bins - 1).
constexpr Tensor irfft(detail::Input x, const std::optional<Size>& n = {}, detail::Integer dim = -1,
                       std::string_view norm = "backward") {
  const detail::Composite composite{"irfft", x};
  if (!detail::is_complex_or_reject(*x)) return *x;
  const int along = detail::wrap_dim(x, dim, "irfft", -1);
  const int last = x->dim() - 2;
  const Size points = n.value_or((x->size(along) - 1) * 2);
  if (detail::bounds_of(points).high < 1) detail::reject(*x, {}, "needs at least one point");
  const Tensor spectrum = detail::with_size(detail::move_dim(*x, along, last), last, points / 2 + 1);
  const auto scale = detail::fourier_scale(*x, norm, "backward");
  return detail::move_dim(detail::bind(detail::Op::irfft, x.where, {spectrum}, {scale, points}), last, along);
}

/// The spectra of overlapping frames: [batch, samples] -> [batch, bins, frames, 2]. The batch may be left out.
constexpr Tensor stft(detail::Input x, detail::Integer n_fft, std::optional<detail::Integer> hop_length = {},
                      std::optional<detail::Integer> win_length = {}, detail::OptionalInput window = {},
                      detail::Flag center = true, std::string_view pad_mode = "reflect",
                      detail::Flag normalized = false, detail::Flag onesided = true) {
  const detail::Composite composite{"stft", x};
  const detail::Framing framing{n_fft, hop_length, win_length};
  if (x->dim() < 1 || x->dim() > 2 || !detail::is_floating(x->dtype())) {
    detail::reject(*x, {}, "needs reals as [samples] or [batch, samples], not ", x->dtype(), detail::raw_shape(*x));
    return *x;
  }
  if (!framing.is_valid_or_reject(*x, window)) return *x;
  const int last = x->dim() - 1;
  Tensor signal = *x;
  if (center) signal = pad(x, {framing.points / 2, framing.points / 2}, pad_mode);
  const Tensor frames = detail::windows_along(signal, last, n_fft, framing.hop, 1);
  Tensor spectra = rfft(frames * framing.centered(window, x->dtype()), {}, -1, normalized ? "ortho" : "backward");
  if (!onesided) spectra = detail::two_sided(spectra, last + 1, framing.points);
  return transpose(spectra, last, last + 1);
}

/// The inverse of `stft`: [batch, bins, frames, 2] -> [batch, samples]. It is an error if the squares of the
/// overlapping windows add up to zero anywhere in the result.
constexpr Tensor istft(detail::Input x, detail::Integer n_fft, std::optional<detail::Integer> hop_length = {},
                       std::optional<detail::Integer> win_length = {}, detail::OptionalInput window = {},
                       detail::Flag center = true, detail::Flag normalized = false, std::optional<bool> onesided = {},
                       const std::optional<Size>& length = {}) {
  const detail::Composite composite{"istft", x};
  const detail::Framing framing{n_fft, hop_length, win_length};
  if (x->dim() < 3 || x->dim() > 4 || detail::bounds_of(x->numel()).high == 0) {
    detail::reject(*x, {}, "needs [bins, frames, 2] or [batch, bins, frames, 2], not ", detail::raw_shape(*x));
    return *x;
  }
  if (!framing.is_valid_or_reject(*x, window)) return *x;
  if (framing.hop > framing.window_length) detail::reject(*x, {}, "hop_length cannot exceed win_length");
  const Size bins = x->size(-3);
  const char* const rule = "the count of bins does not fit n_fft and onesided";
  if (!onesided && bins.is_symbolic())
    check((Scalar{bins} - framing.points) * (Scalar{bins} - (framing.points / 2 + 1)) == 0, rule, x.where);
  else if (onesided.value_or(word_of(bins) != framing.points))
    detail::require_equal(*x, bins, framing.points / 2 + 1, rule);
  else detail::require_equal(*x, bins, framing.points, rule);
  const Tensor weights = framing.centered(window, x->dtype());
  const Tensor frames = irfft(transpose(x, -3, -2), framing.points, -1, normalized ? "ortho" : "backward") * weights;
  const Tensor sums = framing.overlapped(frames);
  const Size start = center ? framing.points / 2 : 0;
  const Size end = length ? start + *length : sums.size(-1) - start;
  if (detail::bounds_of(end - start).high < 1) detail::reject(*x, {}, "the result would have no samples");
  const Tensor envelope =
      slice(framing.overlapped(expand(weights * weights, {x->size(-2), framing.points})), 0, start, end);
  check(logical_not(envelope < 1e-11), "istft: the overlap-add of the window is zero somewhere", x.where);
  return detail::with_size(slice(sums, -1, start, end) / envelope, sums.dim() - 1, end - start);
}

/// `alpha - beta · cos(2πk / n)`. A periodic window is a symmetric one of `length + 1` without its last element.
constexpr Tensor hamming_window(const Size& length, detail::Flag periodic = true, double alpha = 0.54,
                                double beta = 0.46, DType dtype = DType::f32, detail::Location where = detail::here()) {
  return detail::window_of("hamming_window", length, periodic, dtype, where,
                           [=](const Tensor& phase) { return alpha - beta * cos(2 * std::numbers::pi * phase); });
}

constexpr Tensor hann_window(const Size& length, detail::Flag periodic = true, DType dtype = DType::f32,
                             detail::Location where = detail::here()) {
  return detail::window_of("hann_window", length, periodic, dtype, where,
                           [](const Tensor& phase) { return 0.5 - 0.5 * cos(2 * std::numbers::pi * phase); });
}

constexpr Tensor blackman_window(const Size& length, detail::Flag periodic = true, DType dtype = DType::f32,
                                 detail::Location where = detail::here()) {
  return detail::window_of("blackman_window", length, periodic, dtype, where, [](const Tensor& phase) {
    return 0.42 - 0.5 * cos(2 * std::numbers::pi * phase) + 0.08 * cos(4 * std::numbers::pi * phase);
  });
}

constexpr Tensor bartlett_window(const Size& length, detail::Flag periodic = true, DType dtype = DType::f32,
                                 detail::Location where = detail::here()) {
  return detail::window_of("bartlett_window", length, periodic, dtype, where,
                           [](const Tensor& phase) { return 1 - abs(2 * phase - 1); });
}

}  // namespace wick
