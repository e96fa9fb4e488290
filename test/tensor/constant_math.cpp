// Maths on plain numbers, in constant evaluation and at run time.
#include <cfenv>
#include <cmath>

#include "support/checks.hpp"

namespace wick::test {
namespace {

constexpr bool has_bits_of(double actual, double expected) {
  return std::bit_cast<std::uint64_t>(actual) == std::bit_cast<std::uint64_t>(expected);
}

static_assert(wick::pow(10, 3) == 1000 && wick::pow(10, -5) == 1e-5 && wick::pow(10, 23) == 1e23);
static_assert(wick::pow(10, 308) == 1e308 && wick::pow(10, -320) == 1e-320 && wick::pow(27, 0.5) == wick::sqrt(27));
static_assert(wick::log10(1000) == 3 && wick::log2(0x1p-1074) == -1074 && wick::exp2(-1074) == 0x1p-1074);
static_assert(wick::exp(1) == 2.718281828459045 && wick::log(2) == 0.6931471805599453 && wick::log(1) == 0);
static_assert(wick::sqrt(1 + 0x1p-52) == 1 && wick::sqrt(2) == 1.4142135623730951);
static_assert(has_bits_of(wick::pow(-0.0, 3), -0.0) && has_bits_of(wick::pow(-0.0, 0.5), 0.0));

TEST_CASE("V13: a power or logarithm that a double can hold is exact") {
  for (int base = 2; base <= 20; ++base) {
    double power = 1;
    for (int exponent = 0; power < 0x1p53; ++exponent, power *= base) {
      INFO(base, " to the ", exponent);
      CHECK(wick::pow(base, exponent) == power);
      CHECK(wick::pow(base, -exponent) == 1 / power);
      if (power < 0x1p26) CHECK(wick::pow(power * power, 0.5) == power);
    }
  }
  for (int exponent = -323; exponent <= 308; ++exponent) {
    const double power = std::strtod(("1e" + std::to_string(exponent)).c_str(), nullptr);
    CHECK(wick::pow(10, exponent) == power);
    if (exponent > -308) CHECK(wick::log10(power) == exponent);
  }
}

TEST_CASE("V13: constant maths agrees with the C library") {
  // That is not always correctly rounded, but for its square root.
  int differences = 0;
  const auto is_next_to = [&](double actual, double expected) {
    if (has_bits_of(actual, expected) || (std::isnan(actual) && std::isnan(expected))) return true;
    ++differences;
    return actual != expected && std::nextafter(expected, actual) == actual;
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> numbers{0.0,   1.0,   0.5,    2.0,         3.0,         709.7,  710.0,    745.0,
                              746.0, 1e300, 5e-324, 1 + 0x1p-52, 1 - 0x1p-53, 0x1p60, infinity, std::nan("")};
  for (int step = 1; step < 16; ++step) numbers.push_back(std::ldexp(1 + std::sin(step), step % 12 - 6));
  for (const double size : numbers) {
    for (const double x : {size, -size}) {
      INFO(x);
      CHECK(is_next_to(wick::exp(x), std::exp(x)));
      CHECK(is_next_to(wick::exp2(x), std::exp2(x)));
      CHECK(is_next_to(wick::log(x), std::log(x)));
      CHECK(is_next_to(wick::log2(x), std::log2(x)));
      if (x >= 0) CHECK(has_bits_of(wick::sqrt(x), std::sqrt(x)));
      for (const double y : numbers) {
        INFO(y);
        CHECK(is_next_to(wick::pow(x, y), std::pow(x, y)));
        CHECK(is_next_to(wick::pow(x, -y), std::pow(x, -y)));
      }
    }
  }
  CHECK(differences < 20);
}

TEST_CASE("V13: maths on plain numbers does not follow the caller's rounding mode") {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
    const volatile double three = 3;
    const volatile double tenth = 0.1;
    std::fesetround(mode);
    const double results[] = {wick::pow(10, -three), wick::sqrt(+three), (Scalar{1} / +three).value()};
    const Tensor steps = arange(0.0, 1.0, +tenth);
    const Tensor more_steps = arange(0.0, 0.9, 0.3);
    std::fesetround(FE_TONEAREST);
    CHECK(results[0] == 0.001);
    CHECK(results[1] == 1.7320508075688772);
    CHECK(results[2] == 0.3333333333333333);
    CHECK(steps.shape() == Shape{10});
    CHECK(more_steps.shape() == Shape{3});
  }
}

}  // namespace
}  // namespace wick::test
