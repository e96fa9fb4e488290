// Arithmetic on complex tensors, which the importers hold with a last dimension of 2.
#pragma once

#include <wick/import/datum.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

inline Tensor real_part(const Tensor& z) { return select(z, -1, 0); }
inline Tensor imaginary_part(const Tensor& z) { return select(z, -1, 1); }

inline Tensor from_parts(const Tensor& real, const Tensor& imaginary) {
  if (raw_shape(real) == raw_shape(imaginary)) return stack({real, imaginary}, -1);
  return stack({real + zeros_like(imaginary), imaginary + zeros_like(real)}, -1);
}

inline Tensor complex_product(const Tensor& a, const Tensor& b) {
  return from_parts(real_part(a) * real_part(b) - imaginary_part(a) * imaginary_part(b),
                    real_part(a) * imaginary_part(b) + imaginary_part(a) * real_part(b));
}

/// All the bins of a real signal. `dim` is not negative.
inline Tensor whole_spectrum(const Tensor& x, const Size& points, int dim, std::string_view norm = "backward") {
  return two_sided(rfft(x, points, dim, norm), dim, points);
}

/// The transform of a complex signal is `F(re) + i · F(im)`.
inline Tensor complex_spectrum(const Tensor& z, const Size& points, int dim, std::string_view norm = "backward") {
  const Tensor of_imaginary = whole_spectrum(imaginary_part(z), points, dim, norm);
  return whole_spectrum(real_part(z), points, dim, norm) + flip(conjugate(of_imaginary), -1);
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
