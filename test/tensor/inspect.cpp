#include <cmath>
#include <numeric>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinite = std::numeric_limits<double>::infinity();

TEST_CASE("allclose admits atol + rtol * |b| and no more, with PyTorch's defaults") {
  const auto close = [](double a, double b, auto... options) { return allclose(tensor({a}), tensor({b}), options...); };
  CHECK(close(1000.0099, 1000));
  CHECK_FALSE(close(1000.0101, 1000));
  CHECK(close(0.99e-8, 0));
  CHECK_FALSE(close(1.01e-8, 0));
  CHECK(close(13, 8, 0.5, 1.0));
  CHECK_FALSE(close(13.001, 8, 0.5, 1.0));
  CHECK(close(1, 2, 0.5, 0.0));
  CHECK_FALSE(close(2, 1, 0.5, 0.0));
  CHECK(close(infinite, infinite));
  CHECK_FALSE(close(-infinite, infinite));
  CHECK_FALSE(close(1e308, infinite, 1.0, 1.0));
  CHECK_FALSE(close(not_a_number, not_a_number));
  CHECK(close(not_a_number, not_a_number, 0.0, 0.0, true));
  CHECK_FALSE(close(not_a_number, 1, 0.0, 0.0, true));
}

TEST_CASE("the matchers tell a wrong value, shape or type, and a NaN on both sides") {
  const Tensor row = floats({1, 2});
  CHECK(row == Elements{{1, 2}});
  CHECK_FALSE(row == Elements{{1, 2.001}});
  CHECK_FALSE(row.unsqueeze(0) == Elements{{1, 2}});
  CHECK_FALSE(row == Elements{{1, 2}, DType::f64});
  CHECK_FALSE(tensor<std::int64_t>({1'000'001}) == Elements{{1'000'000}, DType::i64});
  CHECK(row == Near{floats({1, 2.0001F})});
  CHECK_FALSE(row == Near{floats({1, 2.001F})});
  CHECK_FALSE(row == Near{row.unsqueeze(0)});
  CHECK_FALSE(row == Near{row.to(DType::f64)});
  const Tensor invalid = tensor({not_a_number});
  CHECK_FALSE(invalid == Near{invalid});
  CHECK(invalid == Near{.value = invalid, .equal_nan = true});
}

TEST_CASE("the tests say which instruction sets this CPU cannot run") {
  CHECK(std::string_view{instruction_sets.front()} == "portable");
  for (const detail::InstructionSet& set : detail::instruction_sets)
    if (set.is_built() && !set.runs_on(detail::kernels::this_cpu().features))
      MESSAGE("not tested, since this CPU lacks it: ", std::string{set.name});
}

TEST_CASE("V37: item refuses a value that the integer type cannot hold, as libtorch does") {
  CHECK(tensor<std::int64_t>({-2'147'483'648}).item<int>() == -2'147'483'648);
  CHECK(tensor({255.9}).item<std::uint8_t>() == 255);
  CHECK_ERROR("2147483648 is out of range", tensor<std::int64_t>({2'147'483'648}).item<int>());
  CHECK_ERROR("out of range", tensor({-1}).item<std::size_t>());
  for (const double wrong : {1e19, infinite, not_a_number})
    CHECK_ERROR("out of range", tensor({wrong}).item<std::int64_t>());
}

template <class Range>
concept LendsItsElements =
    std::is_constructible_v<std::span<const float>, Range> || requires { std::declval<Range>().data(); };

TEST_CASE("V5: the span of a temporary keeps its elements, and lends them to nothing that could outlive it") {
  for (const int size : {0, 1, 8, 1 << 18}) {
    const Tensor x = arange(size, DType::f32);
    std::vector<float> expected(static_cast<std::size_t>(size));
    std::iota(expected.begin(), expected.end(), 1.F);
    std::vector<float> seen;
    for (const float value : (x + 1).span<float>()) {
      if (seen.empty()) static_cast<void>(x - 7);  // This would take the freed memory.
      seen.push_back(value);
    }
    CHECK(seen == expected);
    const auto kept = (x + 1).span<float>();
    const Tensor other = x - 7;
    CHECK(std::ranges::equal(std::span<const float>{kept}, expected));
  }
  CHECK((floats({1, 2}) * 2).span<float>()[1] == 4);
  using Kept = decltype(Tensor{}.span<float>());
  static_assert(LendsItsElements<const Kept&> && !LendsItsElements<Kept> && !LendsItsElements<const Kept>);
}

}  // namespace
