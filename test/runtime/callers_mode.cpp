// Results do not depend on the calling thread's rounding mode and traps, and its exception flags do not change.
#include <cfenv>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

#if defined(__SSE2__) || defined(__aarch64__)
/// What `action` gives in a rounding mode and with traps on, which must leave the mode as it was and raise nothing.
template <class Action>
auto under_rounding(int mode, Action action) {
  constexpr int serious = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  std::fenv_t before;
  std::feholdexcept(&before);
  std::fesetround(mode);
#ifdef __GLIBC__
  feenableexcept(serious);
#endif
  auto result = action();
  const int raised = std::fetestexcept(serious);
  // The vector unit's mode, which `fegetround` does not read on x86.
  const volatile float one = 1;
  const volatile float third = one / 3;
  const volatile float less = -one / 3;
  std::fesetenv(&before);
  CHECK(raised == 0);
  CHECK(third == (mode == FE_UPWARD ? 0x1.555556p-2F : 0x1.555554p-2F));
  CHECK(less == (mode == FE_DOWNWARD ? -0x1.555556p-2F : -0x1.555554p-2F));
  return result;
}

constexpr int directed_modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

TEST_CASE("V38: eager calls round to nearest and raise no exception") {
  const Tensor x = floats({0.25F, 1.75F, 2.5F});
  const Tensor three = floats({3, -3, 0});
  for (const int mode : directed_modes) {
    CHECK(under_rounding(mode, [&] { return round(x); }) == Elements{{0, 2, 2}});
    // A number is narrowed to the tensor's type, which may overflow.
    CHECK(values_of(under_rounding(mode, [&] { return cat({ones({1}) * 0.1, ones({1}) * 0.7, ones({1}) * 1e300}); })) ==
          std::vector<double>{0.1F, 0.7F, HUGE_VAL});
    CHECK(under_rounding(mode, [&] { return x / x; }) == Elements{{1, 1, 1}});
    CHECK(under_rounding(mode, [&] { return rsqrt(x * x); }) == Elements{{4, 1 / 1.75, 0.4}});
    CHECK(values_of(under_rounding(mode, [&] { return 1 / three; })) ==
          std::vector<double>{1 / 3.F, -1 / 3.F, HUGE_VAL});
  }
}

// The C library computes these, and MinGW's does so on the x87 unit.
TEST_CASE("V38: functions of f64 give the same bits in any mode") {
  const Tensor x = arange(40, DType::f64) / 7;
  const auto compute = [&] { return cat({log(x), sin(x), tan(x), atan(x), pow(x, x), round(x), sinh(x * 200)}); };
  for (const int mode : directed_modes) CHECK(values_of(under_rounding(mode, compute)) == values_of(compute()));
}

struct RoundedWeight {
  Parameter weight{3};
  Attribute<float> knob{0};
  WICK_MODULE(RoundedWeight, weight, knob);
  Tensor forward(const Tensor& x) const { return cat({x + round(weight), 1 / weight, x / x * knob}); }
};

TEST_CASE("V38: compiling, loading, packing and running give the same bits in any mode") {
  RoundedWeight net;
  net.weight = floats({0.25F, 3, 0});
  // Packing a convolution multiplies its weights by the batch norm's scale.
  nn::Sequential image{nn::Conv2d{16, 16, 3}, nn::BatchNorm2d{16}};
  initialize(image, 1);
  eval(image);
  const Tensor picture = random_tensor({1, 16, 12, 12});
  const std::vector<unsigned char> image_file = compile(image, picture).to_bytes();
  const auto load_and_run = [&] {
    return Instance{*Program::from_bytes(image_file.data(), image_file.size()), {.threads = 2}}.run(picture);
  };
  const Tensor x = ones({3});
  for (const int mode : directed_modes) {
    const Tensor y = under_rounding(mode, [&] {
      Instance model{compile(net, x)};
      model.set(*model.program().slot("knob"), 0.1);
      return model.run(x);
    });
    CHECK(values_of(y) == std::vector<double>{1, 4, 1, 4, 1 / 3.F, HUGE_VAL, 0.1F, 0.1F, 0.1F});
    CHECK(under_rounding(mode, [&] { return compile(image, picture).to_bytes({.debug = false}); }) ==
          compile(image, picture).to_bytes({.debug = false}));
    CHECK(values_of(under_rounding(mode, load_and_run)) == values_of(load_and_run()));
  }
}
#endif

}  // namespace
