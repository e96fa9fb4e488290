// What the conformance cases cannot show of element-wise and reducing operators: traps, spellings, messages and
// constant evaluation.
#include <cmath>
#include <numeric>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr float quiet_nan = std::numeric_limits<float>::quiet_NaN();

/// Any function of one tensor, as a module.
struct Applied {
  Tensor (*function)(const Tensor&);
  WICK_MODULE(Applied, function);

  Tensor forward(const Tensor& x) const { return function(x); }
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OF_X(...)                                           \
  std::pair {                                               \
    #__VA_ARGS__, Applied {                                 \
      [](const Tensor& x) -> Tensor { return __VA_ARGS__; } \
    }                                                       \
  }

/// Calls `check(runner)` in every way and on every instruction set, for inputs of the type of `x`.
template <class Check>
void everywhere(const std::pair<const char*, Applied>& named, const Tensor& x, Check check) {
  for (const std::string set : instruction_sets) {
    const InstructionSetCap cap{set.c_str()};
    INFO(std::string{named.first}, " on ", x.dtype(), x.shape(), " with ", set);
    in_every_way(named.second, check, Spec{x.dtype(), x.shape()});
  }
}

TEST_CASE("T16: var and std do not cancel when the mean dwarfs the spread") {
  for (const auto& [dtype, mean] : {std::pair{DType::f32, 4e4}, {DType::f32, 16e6}, {DType::f64, 4e15}}) {
    const Tensor row = arange(4, dtype) + mean;
    const auto expect = [&](const std::pair<const char*, Applied>& named, double value) {
      everywhere(named, row, [&](auto& run) { CHECK(run(row).amax() == Elements{{value}, Shape{}, row.dtype()}); });
    };
    expect(OF_X(x.var()), 5.0 / 3);
    expect(OF_X(x.std(false)), std::sqrt(1.25));
    expect(OF_X(x.expand({1000, 4}).var({}, 0)), 1.25);
    expect(OF_X(wick::std(x.unsqueeze(1).expand({4, 3}), 0)), std::sqrt(5.0 / 3));
    expect(OF_X(x.narrow(0, 1, 1).expand({7}).std()), 0);
  }
}

TEST_CASE("T17: no activation, clamp or extreme hides a NaN") {
  const std::pair<const char*, Applied> each[] = {OF_X(relu(x)),
                                                  OF_X(relu6(x)),
                                                  OF_X(leaky_relu(x)),
                                                  OF_X(prelu(x, ones({1}, x.dtype()))),
                                                  OF_X(elu(x)),
                                                  OF_X(selu(x)),
                                                  OF_X(gelu(x)),
                                                  OF_X(gelu(x, "tanh")),
                                                  OF_X(silu(x)),
                                                  OF_X(mish(x)),
                                                  OF_X(softplus(x)),
                                                  OF_X(log_sigmoid(x)),
                                                  OF_X(sigmoid(x)),
                                                  OF_X(tanh(x)),
                                                  OF_X(hardtanh(x)),
                                                  OF_X(hardsigmoid(x)),
                                                  OF_X(hardswish(x)),
                                                  OF_X(glu(cat({x, x}))),
                                                  OF_X(clamp(x, 0, 1)),
                                                  OF_X(clamp_min(x, 0)),
                                                  OF_X(clamp_max(x, 0)),
                                                  OF_X(clamp(ones_like(x), x, 2)),
                                                  OF_X(clamp(ones_like(x), 0, x)),
                                                  OF_X(max(x, ones_like(x))),
                                                  OF_X(max(ones_like(x), x)),
                                                  OF_X(min(x, ones_like(x))),
                                                  OF_X(min(ones_like(x), x)),
                                                  OF_X(stack({ones_like(x), x}).max(0).values),
                                                  OF_X(stack({x, ones_like(x)}).min(0).values)};
  const std::pair<const char*, Applied> whole[] = {
      OF_X(x.max()),          OF_X(x.min()),         OF_X(x.amax()),
      OF_X(x.amin()),         OF_X(x.max(0).values), OF_X(x.min(0).values),
      OF_X(x.topk(1).values), OF_X(x.logsumexp(0)),  OF_X(x.norm(std::numeric_limits<double>::infinity()))};
  constexpr int count = 19;  // Whole vectors and a tail, on every instruction set.
  for (const DType dtype : {DType::f32, DType::f64}) {
    std::vector<Tensor> inputs;
    for (const int place : {0, 7, count - 1})
      for (const float nan : {quiet_nan, -quiet_nan})
        inputs.push_back(masked_fill(arange(count, dtype) - 9, arange(count) == place, nan));
    for (const auto& named : each)
      everywhere(named, inputs[0], [&](auto& run) {
        for (const Tensor& x : inputs) CHECK(all(isnan(run(x)) == isnan(x)).template item<bool>());
      });
    for (const auto& named : whole)
      everywhere(named, inputs[0], [&](auto& run) {
        for (const Tensor& x : inputs) CHECK(std::isnan(run(x).template item<double>()));
      });
  }
}

TEST_CASE("sort and topk agree with a stable sort, ties included") {
  for (const int size : {1, 2, 3, 64, 1001}) {
    const Tensor x = round(random_tensor({size}) * 4);
    const std::span<const float> values = x.span<float>();
    std::vector<double> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](double a, double b) {
      return std::pair{-values[static_cast<std::size_t>(a)], a} < std::pair{-values[static_cast<std::size_t>(b)], b};
    });
    CHECK(x.argsort(0, true) == Elements{order, DType::i64});
    for (const int k : {size / 2 + 1, 1}) {
      order.resize(static_cast<std::size_t>(k));
      CHECK(x.topk(k).indices == Elements{order, DType::i64});
    }
  }
}

TEST_CASE("logic has the operators of C++") {
  const Tensor x = arange(4);
  CHECK(((x > 0) & ~(x > 2)) == Elements{{0, 1, 1, 0}, DType::boolean});
  CHECK((!x) == Elements{{1, 0, 0, 0}, DType::boolean});
  CHECK((4 | x) == Elements{{4, 5, 6, 7}, DType::i64});
  Tensor y = x;
  y ^= 1;
  y &= x + 1;
  y |= 8;
  CHECK(y == Elements{{9, 8, 11, 8}, DType::i64});
}

TEST_CASE("element-wise and reducing operators name the cause of a refusal") {
  const Tensor x = ones({2, 3});
  CHECK_ERROR("bitwise_not: needs bools or integers, not f32", ~x);
  CHECK_ERROR("clamp: the bound 300 is out of range for u8", x.to(DType::u8).clamp(0, 300));
  CHECK_ERROR("topk: cannot take 4 elements along dimension 1 of [2, 3]", x.topk(4));
  CHECK_ERROR("glu: dimension 1 cannot be halved in [2, 3]", glu(x));
  CHECK_ERROR("prelu: needs one slope, or one for each channel", prelu(x, ones({2})));
  CHECK_ERROR("std: needs f32 or f64, not i64", arange(3).std());
  CHECK_ERROR("integer division by zero", arange(3).fmod(0));
  CHECK_ERROR("dropout: training needs random numbers: pass a wick::Generator", dropout(x, 0.1, true));
}

TEST_CASE("f16 and bf16 are never taken for integers") {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Tensor x = floats({0.5f, quiet_nan}).to(dtype);
    for (const auto& named : {OF_X(prod(x)), OF_X(cumsum(x, 0)), OF_X(cumprod(x, 0)), OF_X(nan_to_num(x))}) {
      INFO(std::string{named.first}, " on ", dtype);
      CHECK_THROWS_AS(named.second.forward(x), Error);
    }
  }
}

TEST_CASE("f16 and bf16 together promote to f32, as in PyTorch") {
  const Tensor fine = floats({0.1f}).to(DType::f16);
  const Tensor large = floats({0x1p20f}).to(DType::bf16);
  CHECK(cat({fine, large}).dtype() == DType::f32);
  CHECK(equal(cat({fine, large}).to(DType::f32), floats({0.0999755859375f, 0x1p20f})));
  CHECK(equal(cat({large, fine}).to(DType::f32), floats({0x1p20f, 0.0999755859375f})));
}

TEST_CASE("a compound assignment that fails leaves its variable as it was") {
  Tensor x = tensor({7, 8});
  CHECK_THROWS_AS(x %= tensor({2, 0}), Error);
  CHECK(equal(x, tensor({7, 8})));
}

struct EveryActivation {
  std::tuple<nn::Identity, nn::Dropout, nn::ReLU, nn::ReLU6, nn::LeakyReLU, nn::ELU, nn::SELU, nn::GELU, nn::SiLU,
             nn::Mish, nn::Tanh, nn::Sigmoid, nn::LogSigmoid, nn::Softplus, nn::Hardtanh, nn::Hardsigmoid,
             nn::Hardswish, nn::Softmax, nn::LogSoftmax>
      plain{};
  nn::PReLU slopes{6};
  nn::GLU gate{1};
  nn::ELU shallow{{.alpha = 0.5}};
  WICK_MODULE(EveryActivation, plain, slopes, gate, shallow);

  constexpr Tensor forward(Tensor x) const {
    std::apply([&x](const auto&... layer) { ((x = layer(x)), ...); }, plain);
    return shallow(gate(slopes(x)));
  }
};

struct EveryComposite {
  WICK_MODULE(EveryComposite);

  constexpr std::pair<Tensor, Tensor> forward(Tensor x) const {
    x = normalize(x.clamp(std::nullopt, 1).clamp(x, 2)).nan_to_num().round(2).frac().cumsum(1);
    x = x.lerp(x.sin(), 0.25).div(3, "trunc").add(x, 2).atan2(x);
    x = where(x.isfinite() & !x.isnan().any(1, true), x, x.std(1, 1, true));
    x = x - x.logsumexp(1, true) + x.max(1, true).values * floor(log2(x.size(0)));
    return x.sort(0).values.topk(2);
  }
};

TEST_CASE("activation layers and composite operators trace in constant evaluation") {
  constexpr auto rows = spec<float, dim("batch", 4), 6>;
  check_tracers_agree<EveryActivation, rows>();
  check_tracers_agree<EveryComposite, rows>();
  static_assert(static_trace<EveryActivation, spec<float, 2, 6>>.output_shape(0) == Shape{2, 3});
}

static_assert(wick::floor(-2.5) == -3 && wick::ceil(-2.5) == -2 && wick::log2(1024) == 10 && wick::log10(1000) == 3 &&
              wick::exp2(-3) == 0.125);

}  // namespace
