// The Fourier kernels at lengths of every kind, against the transform's definition.
#include <numbers>

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/paths.hpp"
#include "support/threads.hpp"

namespace wick::test {
namespace {

Tensor naive_spectrum(const Tensor& signal) {
  const std::vector<double> x = values_of(signal);
  const std::size_t n = x.size();
  std::vector<double> pairs(2 * (n / 2 + 1));
  for (std::size_t bin = 0; bin <= n / 2; ++bin) {
    for (std::size_t at = 0; at < n; ++at) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(bin * at % n) / static_cast<double>(n);
      pairs[2 * bin] += x[at] * std::cos(angle);
      pairs[2 * bin + 1] += x[at] * std::sin(angle);
    }
  }
  return tensor(pairs, {n / 2 + 1, 2});
}

/// Whether the largest error is a few roundings of the largest element.
bool is_accurate(const Tensor& actual, const Tensor& expected) {
  const double tolerance = actual.dtype() == DType::f32 ? 1e-6 : 1e-14;
  const Tensor wide = expected.to(DType::f64);
  return actual.shape() == expected.shape() &&
         allclose(actual.to(DType::f64), wide, 0, tolerance * abs(wide).max().item<double>());
}

std::pair<Tensor, Tensor> there_and_back(const Tensor& x) {
  const Tensor spectrum = rfft(x);
  return {spectrum, irfft(spectrum, x.size(-1))};
}

TEST_CASE("rfft and irfft are accurate at any length, eagerly and from a saved program that does not allocate") {
  constexpr std::int64_t longest = 2048;
  std::vector<std::int64_t> lengths{210, 243, 400, 441, 509, 512, 625, 960, 1018, 1024, 2039, longest};
  for (std::int64_t n = 1; n <= 70; ++n) lengths.push_back(n);
  const TemporaryFolder scratch;
  compile(there_and_back, spec<float, dim("n", longest)>).save(scratch.path() / "f32.wick");
  compile(there_and_back, spec<double, dim("n", longest)>).save(scratch.path() / "f64.wick");
  for (const DType dtype : {DType::f32, DType::f64}) {
    Instance instance{*Program::load(scratch.path() / (text_of(dtype) + ".wick"))};
    for (const std::int64_t n : lengths) {
      INFO(dtype, " with ", n, " points");
      const Tensor x = random_tensor({n}).to(dtype);
      const Tensor expected = naive_spectrum(x);
      CHECK(is_accurate(rfft(x), expected));
      CHECK(is_accurate(irfft(expected.to(dtype), n), x));
      Status status;
      CHECK(count_allocations([&] { status = instance.invoke({x.view()}); }) == 0);
      REQUIRE(status);
      CHECK(is_accurate(tensor(instance.output(0)), expected));
      CHECK(is_accurate(tensor(instance.output(1)), x));
    }
  }
}

TEST_CASE("a transform of a large prime length finds a tone") {
  constexpr std::int64_t n = 100'003;
  const Tensor tone = cos(remainder(arange(n) * 777, n).to(DType::f64) * (2 * std::numbers::pi / n));
  const Tensor peak = (arange(n / 2 + 1) == 777).to(DType::f64) * (n / 2.0);
  const Tensor expected = stack({peak, zeros_like(peak)}, 1);
  Instance instance{compile(there_and_back, spec<double, n>)};
  REQUIRE(instance.invoke({tone.view()}));
  CHECK(is_accurate(tensor(instance.output(0)), expected));
  CHECK(is_accurate(tensor(instance.output(1)), tone));
}

TEST_CASE("threads share a batch of transforms, and give the bits of one thread") {
  const Tensor x = random_tensor({67, 509});
  Instance instance{compile(there_and_back, x), on_threads(3)};
  REQUIRE(instance.invoke({x.view()}));
  const auto [spectrum, signal] = there_and_back(x);
  CHECK(values_of(tensor(instance.output(0))) == values_of(spectrum));
  CHECK(values_of(tensor(instance.output(1))) == values_of(signal));
}

TEST_CASE("an empty batch has an empty spectrum") {
  CHECK(rfft(zeros({0, 8})).shape() == Shape{0, 5, 2});
  CHECK(irfft(zeros({0, 5, 2})).shape() == Shape{0, 8});
}

}  // namespace
}  // namespace wick::test
