// Linear layers with their epilogues.
#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct DenseEnding {
  bool inputs_first = false;
  bool bias = false;
  bool residual = false;
  bool clamps = false;
  bool activates = false;
  bool shares_sum = false;  ///< The product has a second user, so nothing can be fused.
};

struct EndedDense {
  Parameter weight;
  Parameter bias;
  DenseEnding ending;
  WICK_MODULE(EndedDense, weight, bias, ignore(ending));

  Tensor forward(Tensor x, Tensor residual) const {
    const Tensor product = ending.inputs_first ? matmul(x, weight) : linear(x, weight);
    Tensor y = product;
    if (ending.bias) y = y + bias;
    if (ending.residual) y = residual + y;
    if (ending.clamps) y = clamp(y, -0.5, 2.0);
    if (ending.activates) y = gelu(y);
    if (ending.shares_sum) y = y * product;
    return y;
  }
};

std::vector<double> naive_dense(const EndedDense& net, const Tensor& input, const Tensor& added) {
  const auto x = doubles_of(input);
  const auto weight = doubles_of(net.weight);
  const auto bias = doubles_of(net.bias);
  auto y = doubles_of(added);
  const std::size_t out = bias.size();
  const std::size_t in = weight.size() / out;
  for (std::size_t at = 0; at < y.size(); ++at) {
    double product = 0;
    for (std::size_t step = 0; step < in; ++step)
      product +=
          x[at / out * in + step] * weight[net.ending.inputs_first ? step * out + at % out : at % out * in + step];
    double sum = product + (net.ending.bias ? bias[at % out] : 0) + (net.ending.residual ? y[at] : 0);
    if (net.ending.clamps) sum = std::clamp(sum, -0.5, 2.0);
    if (net.ending.activates) sum *= std::erfc(-sum / std::sqrt(2.0)) / 2;
    y[at] = net.ending.shares_sum ? sum * product : sum;
  }
  return y;
}

/// Runs the layer on each number of rows, of which the first is the bound, and says whether it was fused.
bool check_dense(DenseEnding ending, std::int64_t in, std::int64_t out, const std::vector<std::int64_t>& row_counts) {
  INFO(in, " to ", out);
  const Shape shape = ending.inputs_first ? Shape{in, out} : Shape{out, in};
  EndedDense net{Parameter{shape}, Parameter{out}, ending};
  net.weight = random_tensor(shape, 1) / std::sqrt(static_cast<double>(in));
  net.bias = random_tensor({out}, 2);
  const auto rows = dim("rows", row_counts[0]);
  const Program program = compile(net, Spec{DType::f32, {rows, in}}, Spec{DType::f32, {rows, out}});
  for (const std::int64_t count : row_counts) {
    const Tensor x = random_tensor({count, in}, 3);
    const Tensor residual = sqrt(random_tensor({count, out}, 4) + 2) - 1;  // A few are NaN.
    const std::vector<double> expected = naive_dense(net, x, residual);
    on_every_machine(program, [&](Instance& model) { check_against(model.run(x, residual), expected); });
  }
  // A selective build must keep the activation's vector routine.
  return operators_of(program) == (ending.activates ? Selection{"fused_linear", "gelu"} : Selection{"fused_linear"});
}

TEST_CASE("a linear layer takes over any bias and epilogue that follow it") {
  for (unsigned parts = 2; parts < 32; ++parts) {
    const auto has = [parts](unsigned bit) { return (parts >> bit & 1U) != 0; };
    INFO("parts ", parts);
    CHECK(check_dense({has(0), has(1), has(2), has(3), has(4)}, 1 + parts % 7, 1 + parts * 11 % 90, {13, 1, 0}));
  }
}

TEST_CASE("a fused linear layer ends once, however it is cut into blocks and between threads") {
  for (const bool inputs_first : {false, true}) {
    const DenseEnding all{inputs_first, true, true, true, true};
    CHECK(check_dense(all, 800, 150, {9, 3}));
    CHECK(check_dense(all, 800, 2, {400}));
    CHECK(check_dense(all, 70, 33, {300}));
  }
}

struct BatchedProduct {
  WICK_MODULE(BatchedProduct);

  static Tensor forward(Tensor a, Tensor b) { return matmul(a, b); }
};

TEST_CASE("threads share the matrices of a batched product") {
  const Tensor a = random_tensor({2, 1, 50, 60}, 1) / 8;
  const Tensor b = random_tensor({4, 60, 40}, 2);
  const auto left = doubles_of(a);
  const auto right = doubles_of(b);
  std::vector<double> expected(std::size_t{8} * 50 * 40);
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const std::size_t batch = at / 2000;
    for (std::size_t step = 0; step < 60; ++step)
      expected[at] += left[(batch / 4 * 50 + at / 40 % 50) * 60 + step] * right[(batch % 4 * 60 + step) * 40 + at % 40];
  }
  const Program program = compile(BatchedProduct{}, Spec{DType::f32, a.shape()}, Spec{DType::f32, b.shape()});
  on_every_machine(program, [&](Instance& model) { check_against(model.run(a, b), expected); });
}

TEST_CASE("a product that has another user or no ending is left alone") {
  CHECK_FALSE(check_dense({.bias = true, .clamps = true, .shares_sum = true}, 5, 7, {3}));
  CHECK_FALSE(check_dense({}, 5, 7, {3}));
}

}  // namespace
