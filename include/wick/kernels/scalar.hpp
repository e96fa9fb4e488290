// What each pointwise operator means for one element, as ATen defines it. The names are those of the operators.
#pragma once

#include <cmath>

#include <wick/kernels/element.hpp>
#include <wick/platform/libm.hpp>

namespace wick::detail::kernels::scalar {

inline constexpr auto neg = []<class T>(T x) { return static_cast<T>(-wrapping(x)); };

inline constexpr auto abs = []<class T>(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(x);
  else return x > 0 ? x : neg(x);
};

inline constexpr auto relu = []<class T>(T x) { return x < T{} ? T{} : x; };
inline constexpr auto exp = [](auto x) { return std::exp(x); };
inline constexpr auto log = [](auto x) { return std::log(x); };
inline constexpr auto sqrt = [](auto x) { return std::sqrt(x); };
inline constexpr auto rsqrt = [](auto x) { return 1 / std::sqrt(x); };
inline constexpr auto tanh = [](auto x) { return std::tanh(x); };
inline constexpr auto sigmoid = [](auto x) { return 1 / (1 + std::exp(-x)); };
inline constexpr auto erf = [](auto x) { return std::erf(x); };
inline constexpr auto silu = [](auto x) { return x * sigmoid(x); };

inline constexpr auto gelu = []<class T>(T x) {
  constexpr auto root_half = static_cast<T>(0.70710678118654752);
  return x / 2 * std::erfc(-x * root_half);
};

inline constexpr auto gelu_tanh = []<class T>(T x) {
  constexpr auto root_of_8_over_pi = static_cast<T>(1.5957691216057307);
  return x * sigmoid(root_of_8_over_pi * (x + static_cast<T>(0.044715) * x * x * x));
};

inline constexpr auto add = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); };
inline constexpr auto sub = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); };
inline constexpr auto div = [](auto a, auto b) { return a / b; };

inline constexpr auto mul = []<class T>(T a, T b) {
  if constexpr (std::is_same_v<T, bool>) return a && b;
  else return static_cast<T>(wrapping(a) * wrapping(b));
};

/// The remainder of a division that rounds towards zero. An integer divisor is not zero.
template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return std::fmod(a, b);
  else if constexpr (std::is_signed_v<T>) return b == -1 ? 0 : a % b;  // The lowest integer over -1 would trap.
  else return static_cast<T>(a % b);
}

/// True if the division that left `rest` rounded up, where Python rounds down.
template <class T>
bool rounded_up(T rest, T divisor) {
  return rest != 0 && (rest < T{}) != (divisor < T{});
}

inline constexpr auto remainder = []<class T>(T a, T b) {
  const T rest = truncated_remainder(a, b);
  return rounded_up(rest, b) ? add(rest, b) : rest;
};

inline constexpr auto floor_divide = []<class T>(T a, T b) -> T {
  const T rest = truncated_remainder(a, b);
  const T excess = rounded_up(rest, b) ? 1 : 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (b == 0) return a / b;
    // Flooring a / b would be wrong where the division rounds up to a whole number, as in 1 / 0.1.
    const T quotient = (a - rest) / b - excess;
    if (quotient == 0) return std::copysign(T{}, a / b);
    const T whole = std::floor(quotient);
    return 2 * (quotient - whole) > 1 ? whole + 1 : whole;
  } else {
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? neg(a) : static_cast<T>(a / b - excess);
  }
};

inline constexpr auto pow = []<class T>(T base, T exponent) -> T {
  if constexpr (std::is_floating_point_v<T>) {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>)
      if (exponent < 0) return base != 1 && base != -1 ? 0 : exponent % 2 == 0 ? 1 : base;
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = mul(base, base))
      if (exponent % 2 != 0) result = mul(result, base);
    return result;
  }
};

// Of 0.0 and -0.0 these give the first, so a clamp leaves a zero's sign alone.
inline constexpr auto maximum = [](auto a, auto b) { return is_nan(b) ? b : b > a ? b : a; };
inline constexpr auto minimum = [](auto a, auto b) { return is_nan(b) ? b : b < a ? b : a; };

inline constexpr auto eq = [](auto a, auto b) { return a == b; };
inline constexpr auto ne = [](auto a, auto b) { return a != b; };
inline constexpr auto lt = [](auto a, auto b) { return a < b; };
inline constexpr auto le = [](auto a, auto b) { return a <= b; };

// C libraries, and one library on different CPUs, disagree in the last bit. Rounding a double's result to f32 hides
// that.
#define WICK_IN_DOUBLE(name) \
  inline constexpr auto name = []<class T>(T x) { return static_cast<T>(libm::name(static_cast<double>(x))); };
WICK_REAL_FUNCTIONS(WICK_IN_DOUBLE)
#undef WICK_IN_DOUBLE

inline constexpr auto floor = [](auto x) { return std::floor(x); };
inline constexpr auto ceil = [](auto x) { return std::ceil(x); };
inline constexpr auto trunc = [](auto x) { return std::trunc(x); };
inline constexpr auto round = [](auto x) { return std::rint(x); };
inline constexpr auto sign = []<class T>(T x) {
  // SSE2 can shift a vector of i64, but not compare one.
  if constexpr (std::is_same_v<T, i64>) return static_cast<T>((0 - (wrapping(x) >> 63)) | (0 - wrapping(x)) >> 63);
  else return static_cast<T>((T{} < x ? 1 : 0) - (x < T{} ? 1 : 0));
};
inline constexpr auto atan2 = []<class T>(T y, T x) { return static_cast<T>(std::atan2(double{y}, double{x})); };
inline constexpr auto fmod = [](auto a, auto b) { return truncated_remainder(a, b); };

inline constexpr auto bitwise_and = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) & wrapping(b)); };
inline constexpr auto bitwise_or = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) | wrapping(b)); };
inline constexpr auto bitwise_xor = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) ^ wrapping(b)); };

inline constexpr auto clamp_min = maximum;
inline constexpr auto clamp_max = minimum;
inline constexpr auto prelu = [](auto x, auto slope) { return x > 0 ? x : x * slope; };
inline constexpr auto mish = [](auto x) { return x * std::tanh(std::log1p(std::exp(x))); };
inline constexpr auto hardsigmoid = []<class T>(T x) { return minimum(maximum(x + 3, T{0}), T{6}) / 6; };
inline constexpr auto hardswish = [](auto x) { return x * hardsigmoid(x); };

/// The function of an operator without settings, on as many of the operands as it takes.
template <Op Name, class T>
auto apply(T a, [[maybe_unused]] T b) {
#define WICK_CALL_IF_NAMED(name)                         \
  if constexpr (Name == Op::name) {                      \
    if constexpr (requires { name(a); }) return name(a); \
    else return name(a, b);                              \
  }
  WICK_ELEMENT_FUNCTIONS(WICK_CALL_IF_NAMED)
#undef WICK_CALL_IF_NAMED
}

// Those with settings serve f64 where it has no vector routine, and an epilogue whose routine is left out.

inline double clamp(double x, const Settings& bounds) { return minimum(maximum(x, bounds[0]), bounds[1]); }
inline double hardtanh(double x, const Settings& bounds) { return clamp(x, bounds); }

template <class T>
T leaky_relu(T x, const Settings& slope) {
  return prelu(x, static_cast<T>(slope[0]));
}

template <class T>
T elu(T x, const Settings& settings) {
  const auto [alpha, scale, input_scale] = settings;
  return x > 0 ? x * static_cast<T>(scale)
               : std::expm1(x * static_cast<T>(input_scale)) * static_cast<T>(alpha * scale);
}

inline double nan_to_num(double x, const Settings& stand_ins) {
  return is_nan(x) ? stand_ins[0] : std::fabs(x) <= std::numeric_limits<double>::max() ? x : stand_ins[x > 0 ? 1 : 2];
}

template <class T>
T softplus(T x, const Settings& settings) {
  const auto beta = static_cast<T>(settings[0]);
  const T scaled = x * beta;
  return scaled > static_cast<T>(settings[1]) ? x : (relu(scaled) + std::log1p(std::exp(-std::fabs(scaled)))) / beta;
}

template <Op Name, class T>
auto apply_tuned(T x, const Settings& settings) {
#define WICK_CALL_IF_NAMED(name) \
  if constexpr (Name == Op::name) return name(x, settings);
  WICK_TUNED_ACTIVATIONS(WICK_CALL_IF_NAMED)
#undef WICK_CALL_IF_NAMED
}

}  // namespace wick::detail::kernels::scalar
