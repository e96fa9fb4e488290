// Sums of very many terms. The terms are all alike, so rounding errors pile up and do not cancel.
#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test {
namespace {

/// Rows of `depth` elements, which are all 0.1 in the first, 0.2 in the second, and so on.
Tensor tenths(std::int64_t rows, std::int64_t depth) {
  return (arange(1, rows + 1, DType::f32) * 0.1).unsqueeze(1).expand(rows, depth);
}

/// The product of `tenths(rows, depth)` and the transpose of `tenths(columns, depth)`.
Tensor product_of_tenths(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  return (outer(tenths(rows, 1).flatten().to(DType::f64), tenths(columns, 1).flatten().to(DType::f64)) * depth);
}

/// A sum of floats from end to end is 1e-3 off, or more, at the depths here.
bool has_float_precision(const Tensor& actual, const Tensor& expected) {
  return actual.shape() == expected.shape() && allclose(actual, expected, 1e-5, 0);
}

struct DeepLayer {
  Parameter weight;
  Parameter bias;
  WICK_MODULE(DeepLayer, weight, bias);

  Tensor forward(const Tensor& x) const { return relu(linear(x, weight, bias)); }
};

TEST_CASE("V35: a long dot product keeps a float's precision") {
  constexpr std::int64_t depth = (1 << 20) + 3;
  const Tensor x = tenths(1, depth);
  for (const char* set : instruction_sets) {
    const InstructionSetCap cap{set};
    INFO(std::string{set});
    CHECK(has_float_precision(matmul(x.flatten(), x.flatten()), product_of_tenths(1, 1, depth).squeeze()));
  }
}

TEST_CASE("V35: every route of a deep matrix product keeps a float's precision") {
  for (const auto& [rows, columns, depth] : {std::array<std::int64_t, 3>{1, 3, 70'001},
                                             {2, 3, 150'001},
                                             {9, 5, 150'001},
                                             {67, 2, 20'001},
                                             {1, 67, 20'001}}) {
    INFO(rows, " by ", columns, " at a depth of ", depth);
    const Tensor x = tenths(rows, depth);
    const Tensor weight = tenths(columns, depth);
    const Tensor bias = arange(columns, DType::f32) * 100;
    const Tensor product = product_of_tenths(rows, columns, depth);
    CHECK(has_float_precision(linear(x, weight, bias), product + bias));
    DeepLayer layer{Parameter{weight.shape()}, Parameter{bias.shape()}};
    layer.weight = weight;
    layer.bias = bias;
    CHECK(has_float_precision(Instance{compile(layer, x)}.run(x), product + bias));
    if (rows <= 2) CHECK(has_float_precision(matmul(x, weight.t()), product));
  }
}

TEST_CASE("V35: a deep product multiplies the right elements") {
  // Small integers make every sum exact.
  const auto pattern = [](std::int64_t rows, std::int64_t depth, int period) {
    return (arange(rows * depth) % period - 1).reshape(rows, depth);
  };
  for (const std::int64_t depth : {20'011, 150'001}) {
    const Tensor x = pattern(2, depth, 5);
    const Tensor weight = pattern(3, depth, 7);
    const Tensor expected = linear(x, weight);
    CHECK(equal(linear(x.to(DType::f32), weight.to(DType::f32)), expected));
    CHECK(equal(matmul(x.to(DType::f32), weight.to(DType::f32).t()), expected));
  }
}

TEST_CASE("V35: long statistics keep their precision") {
  constexpr std::int64_t count = 1 << 17;
  const double tenth = 0.1F;
  const Tensor x = full({count}, tenth);
  const auto is_near = [](const Tensor& actual, double expected, double tolerance) {
    return std::abs(actual.flatten().select(0, -1).item<double>() / expected - 1) <= tolerance;
  };
  CHECK(is_near(sum(x), tenth * count, 1e-6));
  CHECK(is_near(sum(x.reshape(-1, 2), 0), tenth * count / 2, 1e-6));
  CHECK(is_near(cumsum(x, 0), tenth * count, 1e-6));
  CHECK(is_near(norm(x), tenth * std::sqrt(count), 1e-6));
  CHECK(is_near(logsumexp(x, 0), tenth + std::log(count), 1e-6));
  CHECK(is_near(var(cat({x, -x}), 0, 0), tenth * tenth, 1e-6));
  CHECK(is_near(rms_norm(x, count, std::nullopt, 0), 1, 1e-6));

  const Tensor y = full({count}, 0.1, DType::f64);
  CHECK(is_near(matmul(y, y), 0.1 * 0.1 * count, 1e-15));
  CHECK(is_near(rms_norm(y, count, std::nullopt, 0), 1, 1e-15));
  CHECK(is_near(layer_norm(cat({-y, y}), 2 * count, std::nullopt, std::nullopt, 0), 1, 1e-15));
  CHECK(is_near(softmax(cat({y, zeros({1}, DType::f64)}).flip(0) * -1, 0), 1 / (std::exp(0.1) + count), 1e-15));
}

}  // namespace
}  // namespace wick::test
