// The polynomials of the vector functions, lowest power first, as printed by test/kernels/fit_polynomials.py.
#pragma once

namespace wick::detail::kernels {

// clang-format off
/// (exp(r) - 1 - r) / r^2 in r, from -0.35 to 0.35. Relative error 1.1e-08.
inline constexpr float exp_terms[] = {
    5.00000000e-01F, 1.66666672e-01F, 4.16664593e-02F, 8.33336171e-03F, 1.39344868e-03F,
    1.98581256e-04F,
};
/// (2^r - 1) / r in r, from -0.5 to 0.5. Relative error 2.1e-08.
inline constexpr float exp2_terms[] = {
    6.93147182e-01F, 2.40226492e-01F, 5.55035733e-02F, 9.61823761e-03F, 1.33907353e-03F,
    1.54035108e-04F,
};
/// erf(x) / x in x^2, from 0 to 1. Relative error 6.8e-08.
inline constexpr float erf_terms[] = {
    1.12837911e+00F, -3.76126260e-01F, 1.12835854e-01F, -2.68538110e-02F, 5.18832775e-03F,
    -8.01019312e-04F, 7.85386001e-05F,
};
/// erfc(x) exp(x^2) / t in t - 1/2, where t = 2 / (2 + x), from -0.34 to 0.5. Relative error 5.9e-08.
inline constexpr float erfc_terms[] = {
    5.10791361e-01F, 6.87160909e-01F, 5.58942735e-01F, 1.45742744e-01F, -1.72008857e-01F,
    -1.02954261e-01F, 9.71735343e-02F, 4.65885326e-02F, -6.67981580e-02F, 1.08137103e-02F,
};
/// (2 atanh(r / 2) - r) / r^3 in r^2, from 0 to 0.45. Relative error 3.0e-08.
inline constexpr float log_terms[] = {
    8.33333358e-02F, 1.24999024e-02F, 2.23385706e-03F, 4.23632329e-04F, 1.13808921e-04F,
};
/// (sin(r) - r) / r^3 in r^2, from 0 to 0.68. Relative error 3.3e-08.
inline constexpr float sin_terms[] = {
    -1.66666672e-01F, 8.33333097e-03F, -1.98398266e-04F, 2.72180205e-06F,
};
/// (cos(r) - 1) / r^2 in r^2, from 0 to 0.68. Relative error 1.8e-09.
inline constexpr float cos_terms[] = {
    -5.00000000e-01F, 4.16666456e-02F, -1.38872990e-03F, 2.44282528e-05F,
};
// clang-format on

}  // namespace wick::detail::kernels
