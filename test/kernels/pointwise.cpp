// Pointwise kernels and casts, against the C library and against values from PyTorch 2.10.
#include <numbers>
#include <tuple>

#include "harness.hpp"

namespace {

using namespace kernel_test;
using kernel_test::nan;  // Hides the C function.

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double hardsigmoid(double x) { return x < -3 ? 0 : x > 3 ? 1 : (x + 3) / 6; }
double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
double gelu_argument(double x) { return std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x); }

struct Function {
  Op op;
  double (*exact)(double);
  double ulps;
  /// The argument of an inner `exp`, whose rounding costs that many more ulps in the negative tail.
  double (*inner)(double) = nullptr;
};

constexpr Function functions[] = {
    {Op::neg, [](double x) { return -x; }, 0},
    {Op::abs, [](double x) { return std::abs(x); }, 0},
    {Op::relu, [](double x) { return x < 0 ? 0 : x; }, 0},
    {Op::sqrt, [](double x) { return std::sqrt(x); }, 0.5},
    {Op::rsqrt, [](double x) { return 1 / std::sqrt(x); }, 1.5},
    {Op::log, [](double x) { return std::log(x); }, 1},
    {Op::exp, [](double x) { return std::exp(x); }, 1.5},
    {Op::expm1, [](double x) { return std::expm1(x); }, 2},
    {Op::sin, [](double x) { return std::sin(x); }, 2},
    {Op::cos, [](double x) { return std::cos(x); }, 2},
    {Op::exp2, [](double x) { return std::exp2(x); }, 1.5},
    {Op::log2, [](double x) { return std::log2(x); }, 0.501},
    {Op::log10, [](double x) { return std::log10(x); }, 0.501},
    {Op::log1p, [](double x) { return std::log1p(x); }, 0.501},
    {Op::tan, [](double x) { return std::tan(x); }, 0.501},
    {Op::asin, [](double x) { return std::asin(x); }, 0.501},
    {Op::acos, [](double x) { return std::acos(x); }, 0.501},
    {Op::atan, [](double x) { return std::atan(x); }, 0.501},
    {Op::sinh, [](double x) { return std::sinh(x); }, 0.501},
    {Op::cosh, [](double x) { return std::cosh(x); }, 0.501},
    {Op::floor, [](double x) { return std::floor(x); }, 0},
    {Op::ceil, [](double x) { return std::ceil(x); }, 0},
    {Op::round, [](double x) { return std::nearbyint(x); }, 0},
    {Op::trunc, [](double x) { return std::trunc(x); }, 0},
    {Op::sign, [](double x) { return x > 0   ? 1.0
                                     : x < 0 ? -1.0
                                             : 0.0; }, 0},
    {Op::hardsigmoid, hardsigmoid, 1.5},
    {Op::hardswish, [](double x) { return x * hardsigmoid(x); }, 3},
    {Op::mish, [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }, 5},
    {Op::tanh, [](double x) { return std::tanh(x); }, 3},
    {Op::sigmoid, logistic, 3},
    {Op::erf, [](double x) { return std::erf(x); }, 3},
    {Op::silu, [](double x) { return x * logistic(x); }, 4},
    {Op::gelu, gelu, 8, [](double x) { return x * x / 2; }},
    {Op::gelu_tanh, [](double x) { return x * logistic(gelu_argument(x)); }, 4,
     [](double x) { return -3 * gelu_argument(x); }},
};

/// Every magnitude of float, the interesting range closely, and the special values.
Array arguments() {
  Values values = {nan, -nan, inf, -inf, -0.0, 88.72, 88.73, -103.9, -104, 104, 3.4e38, -3.4e38};
  for (i64 bits = 0; bits < i64{1} << 32; bits += 400'009)
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  for (int step = -12'000; step <= 12'000; ++step) values.push_back(step * 0.001003);
  for (int step = -1'100; step <= 1'100; ++step) values.push_back(step * 0.1003);
  return list(f32, values);
}

double error_in_ulps(double got, double exact) {
  if (got == static_cast<float>(exact) || (std::isnan(got) && std::isnan(exact))) return 0;
  if (!std::isfinite(got) || !std::isfinite(exact)) return inf;
  return std::abs(got - exact) / std::ldexp(1.0, (std::abs(exact) < 0x1p-126 ? -126 : std::ilogb(exact)) - 23);
}

TEST_CASE("vector functions keep their error in ulps, for all magnitudes, infinities and NaN") {
  const Array x = arguments();
  on_each_instruction_set([&](Random&) {
    for (const Function& function : functions) {
      const Array y = call(function.op, {x});
      const bool gated = function.op == Op::silu || function.op == Op::mish || function.inner;
      double worst = 0;
      double worst_at = 0;
      for (i64 at = 0; at < x.size(); ++at) {
        const double exact = function.exact(x[at]);
        // Where the gate is subnormal, x times it has no more bits than the gate had.
        if (gated && std::abs(exact / x[at]) < 0x1p-126 && std::abs(y[at] - exact) < 0x1p-138) continue;
        const double allowance = function.inner && x[at] < 0 && std::isfinite(x[at]) ? function.inner(x[at]) : 0;
        const double error = error_in_ulps(y[at], exact) - allowance;
        if (error <= worst) continue;
        worst = error;
        worst_at = x[at];
      }
      INFO(std::string{name_of(function.op)}, " at ", worst_at);
      CHECK(worst <= function.ulps);
    }
  });
}

/// Every magnitude of double, the interesting range closely, and the edges of the formulas.
Array wide_arguments() {
  Values values = {nan, inf, -inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, 709.7, 709.9, 710.4, -710.4, -745, 1023.9, -1074};
  for (std::uint64_t bits = 0, count = 0; count < 8000; ++count, bits += 0x0008'3126'e978'd4fd)
    values.push_back(std::bit_cast<double>(bits));
  for (int step = -3'000; step <= 3'000; ++step) values.insert(values.end(), {step * 0.0010037, step * 0.2503});
  for (int turns = 1; turns < 1'000'000; turns += turns / 8 + 1) values.push_back(turns * (std::numbers::pi / 2));
  return list(f64, values);
}

double error_in_wide_ulps(double got, double exact) {
  if (std::isnan(got) && std::isnan(exact)) return 0;
  if (got == exact) return std::signbit(got) == std::signbit(exact) ? 0 : inf;
  if (!std::isfinite(got) || !std::isfinite(exact)) return inf;
  return std::abs(got - exact) / std::ldexp(1.0, (std::abs(exact) < 0x1p-1022 ? -1022 : std::ilogb(exact)) - 52);
}

TEST_CASE("f64 functions are within a few ulps of the C library's, for all magnitudes, infinities and NaN") {
  const Array x = wide_arguments();
  on_each_instruction_set([&](Random&) {
    for (const Function& function : functions) {
      const Array y = call(function.op, {x});
      const bool gated =
          function.op == Op::sigmoid || function.op == Op::silu || function.op == Op::mish || function.inner;
      double worst = 0;
      double worst_at = 0;
      for (i64 at = 0; at < x.size(); ++at) {
        const double exact = function.exact(x[at]);
        // The reference overflows where the gate is subnormal.
        if (gated && std::abs(exact / x[at]) < 0x1p-1020 && std::abs(y[at] - exact) < 0x1p-1000) continue;
        // Both sides round the argument of the inner function.
        const double allowance = function.inner && x[at] < 0 && std::isfinite(x[at]) ? 4 * function.inner(x[at]) : 0;
        const double error = error_in_wide_ulps(y[at], exact) - allowance;
        if (error <= worst) continue;
        worst = error;
        worst_at = x[at];
      }
      INFO(std::string{name_of(function.op)}, " at ", worst_at);
      CHECK(worst <= (function.ulps == 0 ? 0 : gated ? 8 : 4));
    }
  });
}

TEST_CASE("logarithms and powers are exact at the powers of their base") {
  on_each_instruction_set([](Random&) {
    for (const DType dtype : {f32, f64}) {
      Values tens;
      Values twos;
      Values exponents;
      for (int exponent = -10; exponent <= 10; ++exponent) {
        tens.push_back(std::pow(10.0, exponent));
        twos.push_back(std::ldexp(1.0, exponent));
        exponents.push_back(exponent);
      }
      check_values(call(Op::log10, {list(dtype, tens)}), exponents);
      check_values(call(Op::log2, {list(dtype, twos)}), exponents);
      check_values(call(Op::exp2, {list(dtype, exponents)}), twos);
      const Array powers = call(Op::pow, {list(dtype, {10}), list(dtype, exponents)});
      CHECK((powers.bytes == list(dtype, tens).bytes));
    }
  });
}

TEST_CASE("functions of two reals match the C library on every pair of magnitudes") {
  Values numbers = {nan, inf, -inf, 0.0, -0.0,     1,     -1,   2,      -2,     3,
                    -3,  0.5, -0.5, 0.1, 6.000001, 1e-42, 3e38, 1e-310, 1.7e308};
  for (int step = -40; step <= 40; ++step) numbers.push_back(std::pow(-1.7, step));
  const auto python_remainder = [](double a, double b) {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  const std::tuple<Op, double (*)(double, double), double> operations[] = {
      {Op::fmod, [](double a, double b) { return std::fmod(a, b); }, 0},
      {Op::remainder, python_remainder, 0},
      {Op::atan2, [](double a, double b) { return std::atan2(a, b); }, 1},
      {Op::pow, [](double a, double b) { return std::pow(a, b); }, 1},
  };
  on_each_instruction_set([&](Random&) {
    for (const DType dtype : {f32, f64}) {
      const Array b = list(dtype, numbers);
      const Array a{dtype, {b.size(), 1}, numbers};
      for (const auto& [op, exact, is_rounded] : operations) {
        const Array y = call(op, {a, b});
        double worst = 0;
        for (i64 at = 0; at < y.size(); ++at) {
          const double wanted = exact(a[at / b.size()], b[at % b.size()]);
          worst = std::fmax(worst, dtype == f32 ? error_in_ulps(y[at], wanted) : error_in_wide_ulps(y[at], wanted));
          if (wanted == 0 && std::signbit(wanted) != std::signbit(y[at])) worst = inf;
        }
        INFO(std::string{name_of(op)}, " on ", std::string{wick::detail::name_of(dtype)});
        CHECK(worst <= is_rounded * (dtype == f32 ? 0.501 : 4));
      }
    }
  });
}

TEST_CASE("activations with settings keep their error in ulps") {
  const Array x = arguments();
  const auto word = [](double real) { return std::bit_cast<i64>(real); };
  on_each_instruction_set([&](Random&) {
    const Array elu = call(Op::elu, {x}, {word(2), word(1), word(1)});
    const Array softplus = call(Op::softplus, {x}, {word(1), word(20)});
    double worst_elu = 0;
    double worst_softplus = 0;
    for (i64 at = 0; at < x.size(); ++at) {
      const double value = x[at];
      worst_elu = std::fmax(worst_elu, error_in_ulps(elu[at], value > 0 ? value : 2 * std::expm1(value)));
      const double exact = value > 20 ? value : std::log1p(std::exp(value));
      worst_softplus = std::fmax(worst_softplus, error_in_ulps(softplus[at], exact));
    }
    CHECK(worst_elu <= 2);
    CHECK(worst_softplus <= 3);
  });
}

TEST_CASE("unary kernels serve every length, and f64") {
  on_each_instruction_set([](Random& random) {
    for (const Function& function : functions) {
      for (i64 length = 0; length < 36; ++length) {
        const Array x = random.array(length % 7 == 5 ? f64 : f32, {length});
        check_each(
            call(function.op, {x}), [&](const Shape& at) { return function.exact(element(x, at)); },
            x.type.dtype == f64 ? 1e-14 : 1e-6);
      }
    }
  });
}

TEST_CASE("binary kernels and where broadcast") {
  constexpr std::pair<Op, double (*)(double, double)> operations[] = {
      {Op::add, [](double a, double b) { return a + b; }},
      {Op::sub, [](double a, double b) { return a - b; }},
      {Op::mul, [](double a, double b) { return a * b; }},
      {Op::div, [](double a, double b) { return a / b; }},
      {Op::maximum, [](double a, double b) { return a < b ? b : a; }},
      {Op::minimum, [](double a, double b) { return a < b ? a : b; }},
      {Op::eq, [](double a, double b) -> double { return a == b; }},
      {Op::ne, [](double a, double b) -> double { return a != b; }},
      {Op::lt, [](double a, double b) -> double { return a < b; }},
      {Op::le, [](double a, double b) -> double { return a <= b; }},
  };
  on_each_instruction_set([&](Random& random) {
    for (int round = 0; round < 60; ++round) {
      const Shape shape = random.shape(0, 5);
      const DType dtype = random.one_of({f32, f32, f32, f64, i32, DType::i64, u8, boolean});
      const Array a = random.array(dtype, random.part_of(shape));
      const Array b = random.array(dtype, random.part_of(shape));
      const bool is_unsigned = dtype == u8 || dtype == boolean;
      for (const auto& operation : operations) {
        const Op op = operation.first;
        if (op == Op::div && !wick::detail::is_floating(dtype)) continue;
        if ((op == Op::sub && is_unsigned) || (op == Op::add && dtype == boolean)) continue;
        check_each(
            call(op, {a, b}), [&](const Shape& at) { return operation.second(element(a, at), element(b, at)); }, 1e-7);
      }
      const Array condition = random.array(boolean, random.part_of(shape));
      check_each(call(Op::where, {condition, a, b}),
                 [&](const Shape& at) { return element(element(condition, at) != 0 ? a : b, at); });
    }
  });
}

void check_binary(Op op, DType dtype, const Values& a, const Values& b, const Values& expected) {
  INFO(std::string{name_of(op)}, " on ", std::string{wick::detail::name_of(dtype)});
  check_values(call(op, {list(dtype, a), list(dtype, b)}), expected);
}

TEST_CASE("T17: maximum, minimum and relu keep NaN") {
  on_each_instruction_set([](Random&) {
    for (const DType dtype : {f32, f64}) {
      check_binary(Op::maximum, dtype, {nan, 1, nan, -inf}, {1, nan, nan, 2}, {nan, nan, nan, 2});
      check_binary(Op::minimum, dtype, {nan, 1, nan, -inf}, {1, nan, nan, 2}, {nan, nan, nan, -inf});
      check_binary(Op::le, dtype, {nan, 1}, {1, nan}, {0, 0});
      check_binary(Op::ne, dtype, {nan}, {nan}, {1});
      check_values(call(Op::relu, {list(dtype, {nan, -nan, -1, 1})}), {nan, nan, 0, 1});
    }
  });
}

TEST_CASE("integers wrap, divide as in Python, and refuse a zero divisor") {
  for (const DType dtype : {i32, DType::i64}) {
    const double lowest = dtype == i32 ? -0x1p31 : -0x1p63;
    check_binary(Op::add, dtype, {lowest}, {lowest}, {0});
    check_binary(Op::sub, dtype, {0}, {lowest}, {lowest});
    check_binary(Op::mul, dtype, {lowest, lowest}, {-1, 2}, {lowest, 0});
    check_values(call(Op::neg, {list(dtype, {lowest, 3})}), {lowest, -3});
    check_values(call(Op::abs, {list(dtype, {lowest, -3, 3})}), {lowest, 3, 3});
    check_values(call(Op::relu, {list(dtype, {lowest, 3})}), {0, 3});
    check_binary(Op::floor_divide, dtype, {7, -7, 7, -7, -6, lowest}, {2, 2, -2, -2, 2, -1},
                 {3, -4, -4, 3, -3, lowest});
    check_binary(Op::remainder, dtype, {7, -7, 7, -7, -6, lowest}, {2, 2, -2, -2, 2, -1}, {1, 1, -1, -1, 0, 0});
    check_binary(Op::pow, dtype, {3, -3, 0, 2, 1, -1, -1, 0, 2}, {4, 3, 0, -1, -5, -3, lowest, -1, 64},
                 {81, -27, 1, 0, 1, -1, 1, 0, 0});
  }
  check_binary(Op::sub, u8, {1}, {2}, {255});
  check_binary(Op::floor_divide, u8, {255, 7}, {255, 255}, {1, 0});
  check_binary(Op::remainder, u8, {7}, {255}, {7});
  check_binary(Op::pow, u8, {3}, {255}, {171});
  for (const Op op : {Op::floor_divide, Op::remainder})
    for (const DType dtype : {i32, DType::i64, u8})
      for (const Shape& shape : {Shape{2}, Shape{2, 1}})
        CHECK_THROWS_WITH(call(op, {list(dtype, {1, 2}), Array{dtype, shape, {1, 0}}}), "integer division by zero");
}

TEST_CASE("floats divide as in Python") {
  for (const DType dtype : {f32, f64}) {
    check_binary(Op::floor_divide, dtype, {1, -7.5, 1, 0, -1, inf}, {0.1, 2, 0, 0, inf, 2}, {9, -4, inf, nan, -1, nan});
    check_binary(Op::remainder, dtype, {-7.5, 7.5, 1, -1, 1, inf}, {2, -2, 0, inf, inf, 2},
                 {0.5, -0.5, nan, inf, 1, nan});
    check_binary(Op::pow, dtype, {-3, 4, -8, nan, 0}, {2, 0.5, 0.5, 0, -1}, {9, 2, nan, 1, inf});
  }
}

TEST_CASE("any byte but zero is a true bool") {
  const Array a = list<std::uint8_t>({0, 0, 2, 128}, boolean);
  const Array b = list<std::uint8_t>({0, 255, 0, 128}, boolean);
  check_values(call(Op::add, {a, b}), {0, 1, 1, 1});
  check_values(call(Op::mul, {a, b}), {0, 0, 0, 1});
  check_values(call(Op::eq, {a, list(boolean, {1})}), {0, 0, 1, 1});
  check_values(call(Op::amax, {a}, {1, 0}), {1});
  check_values(call(Op::to, {a}, {static_cast<i64>(f32)}), {0, 0, 1, 1});
  check_values(call(Op::where, {a, list(f32, {5}), list(f32, {6})}), {6, 6, 5, 5});
}

Array to(const Array& x, DType dtype) { return call(Op::to, {x}, {static_cast<i64>(dtype)}); }

TEST_CASE("casts join every pair of types, and have an answer out of range") {
  const DType dtypes[] = {f32, f64, i32, DType::i64, u8, boolean, f16, bf16};
  for (const DType first : dtypes)
    for (const DType second : dtypes)
      check_values(to(to(to(list(f64, {0, 1, 200}), first), second), f64),
                   {0, 1, first == boolean || second == boolean ? 1. : 200.});
  for (const DType dtype : {f32, f64}) {
    const Array x = list(dtype, {-1.9, 300.5, nan, inf, -1e30, 0x1p31});
    check_values(to(x, i32), {-1, 300, -0x1p31, -0x1p31, -0x1p31, -0x1p31});
    check_values(to(x, DType::i64), {-1, 300, -0x1p63, -0x1p63, -0x1p63, 0x1p31});
    check_values(to(x, u8), {255, 44, 0, 0, 0, 0});
    check_values(to(x, boolean), {1, 1, 1, 1, 1, 1});
  }
}

TEST_CASE("long rows are cast to f32") {
  Values values;
  Values truths;
  for (int at = 0; at < 37; ++at) {
    values.push_back(at % 3 * at);
    truths.push_back(at % 3 == 0 ? 0 : 1);
  }
  const Array x{f64, {37}, values};
  for (const DType dtype : {f32, i32, u8, bf16}) check_values(to(to(x, dtype), f32), values);
  check_values(to(to(x, boolean), f32), truths);
}

TEST_CASE("every 16-bit float widens exactly, and narrowing rounds to the nearest even") {
  for (const DType dtype : {f16, bf16}) {
    const int fraction_bits = dtype == f16 ? 10 : 7;
    const int one = 1 << fraction_bits;
    const int infinity = 0x8000 - one;
    const auto value = [&](int bits) {
      const int exponent = bits < one ? 1 : bits / one;
      return std::ldexp(bits - (exponent - 1) * one, exponent - (dtype == f16 ? 15 : 127) - fraction_bits);
    };
    std::vector<std::uint16_t> rounded;
    Values wide;
    Values nearby;
    for (int bits = 0; bits < infinity; ++bits) {
      const auto tie = static_cast<float>((value(bits) + value(bits + 1)) / 2);
      const std::pair<double, int> cases[] = {{value(bits), bits},
                                              {std::nextafter(tie, 0.F), bits},
                                              {tie, bits + bits % 2},
                                              {std::nextafter(tie, 2 * tie), bits + 1}};
      const double sign = bits % 3 == 0 ? -1 : 1;
      for (const auto& [x, result] : cases) {
        nearby.push_back(sign * x);
        rounded.push_back(static_cast<std::uint16_t>(result | (sign < 0 ? 0x8000 : 0)));
        wide.push_back(sign * (result == infinity ? inf : value(result)));
      }
    }
    CHECK((to(list(f32, nearby), dtype).bytes == list(rounded, dtype).bytes));
    check_values(to(list(rounded, dtype), f32), wide);
    check_values(to(to(list(f64, {nan, -inf, 1e300, 1e-300}), dtype), f32), {nan, -inf, inf, 0});
    check_values(to(to(list<std::uint32_t>({0x7f800001, 0xffffffff}, f32), dtype), f32), {nan, nan});
  }
}

TEST_CASE("WICK_ISA caps the instruction set, and a wrong value is named") {
  namespace kernels = wick::detail::kernels;
  const InstructionSetCap lowest{"portable"};
  CHECK(std::string{(*kernels::choose_simd())->name()} == "portable");
  const InstructionSetCap wrong{"avx3"};
  CHECK(std::string{kernels::choose_simd().status().message()} ==
        "WICK_ISA is 'avx3', and must be portable, sse2, avx2, avx_vnni, avx512, avx512_vnni, neon, neon_dot or "
        "simd128");
}

TEST_CASE("WICK_ISA of another architecture caps nothing") {
  const auto chosen = [](const char* highest) {
    const InstructionSetCap cap{highest};
    return std::string{(*wick::detail::kernels::choose_simd())->name()};
  };
#ifdef __aarch64__
  for (const char* name : {"", "sse2", "avx2", "avx512"})
    CHECK(chosen(name) == wick::test::integer_instruction_sets.back());
#else
  CHECK(chosen("neon") == chosen(""));
#endif
}

}  // namespace
