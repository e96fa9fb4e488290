// The maths functions on plain and on symbolic scalars, against <cmath>.
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

// Names without a namespace are wick's for a `Scalar`, and the C library's for a double.
#define FUNCTIONS(x) \
  sin(x), cos(x), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), erf(x), expm1(x), log1p(x), trunc(x)

struct Functions {
  WICK_MODULE(Functions);

  constexpr Tensor forward(const Scalar& x) const {
    Tensor all = zeros({0}, DType::f64);
    for (const Scalar& result : {FUNCTIONS(x), round(x), abs(x), min(x, 1), max(1, x), clamp(x, -1, 0.5)})
      all = cat({all, full({1}, result, DType::f64)});
    return all;
  }
};

TEST_CASE("the functions of a Scalar are those of <cmath>, eagerly and compiled") {
  const auto check_values = [](auto& run) {
    for (const double x : {-2.5, -0.7, 0.0, 0.5, 1.5, 2.75, 1e300, std::numeric_limits<double>::quiet_NaN()}) {
      CAPTURE(x);
      const std::vector<double> expected{FUNCTIONS(x),     std::nearbyint(x), std::abs(x),
                                         std::min(x, 1.0), std::max(x, 1.0),  std::clamp(x, -1.0, 0.5)};
      CHECK(Tolerance{1e-13, 0, true}.admits(run(Scalar{x}), expected));
    }
  };
  in_every_way(Functions{}, check_values, 0.5);
}

struct Schedule {
  Attribute<std::int64_t> step{};
  WICK_MODULE(Schedule, step);

  constexpr Tensor forward(const Tensor& x) {
    ++step;
    return x * cos(min(step, 3) / 2) * abs(step - 3) * tanh(x.size(0));
  }
};

TEST_CASE("abs, min, max and clamp keep integers, and take attributes and sizes") {
  static_assert(clamp(Scalar{7}, -1, 5).dtype() == DType::i64 && clamp(Scalar{7}, -1, 5).value() == 5);
  static_assert(abs(Scalar{-3}).dtype() == DType::i64 && min(Scalar{1}, 2.5).dtype() == DType::f64);
  static_assert(round(Scalar{-3.5}).value() == -4 && trunc(Scalar{-3.5}).value() == -3);
  const auto check_steps = [](auto& run) {
    for (int step = 1; step < 6; ++step)
      CHECK(run(ones({1})) == Elements{{(step == 1 ? 1 : std::cos(1)) * std::abs(step - 3) * std::tanh(1)}});
  };
  in_every_way(Schedule{}, check_steps, Spec{DType::f32, {dim("length", 4)}});
}

}  // namespace
