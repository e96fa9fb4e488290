// Operators and layers that random models reach seldom or never.
#include "calls.hpp"

using namespace wick;
using namespace wick::test;

namespace {

constexpr float infinite = std::numeric_limits<float>::infinity();

template <DType Real>
struct RealFunctions {
  WICK_MODULE(RealFunctions);

  constexpr Tensor forward(const Tensor& input) const {
    const Tensor x = to(input, Real);
    const Tensor y = flip(x, 0);
    const Tensor with_vectors = cat({-x,
                                     abs(x),
                                     relu(x),
                                     exp(x),
                                     log(x),
                                     sqrt(x),
                                     rsqrt(x),
                                     tanh(x),
                                     sigmoid(x),
                                     erf(x),
                                     gelu(x, "tanh"),
                                     expm1(x),
                                     cos(x),
                                     mish(x),
                                     hardsigmoid(x),
                                     hardswish(x),
                                     x / y,
                                     minimum(x, y),
                                     clamp_min(x, y),
                                     clamp_max(x, y),
                                     clamp(x, -1, 2),
                                     selu(x),
                                     softplus(x, 2, 3)});
    if (Real == DType::f64) return with_vectors;
    return cat({with_vectors, floor(x), round(x), sign(x), log1p(x), atan2(x, y), fmod(x, y), x % y, floor_divide(x, y),
                pow(x, y), to(x <= y, Real), to(isnan(x), Real)});
  }
};

struct WholeFunctions {
  WICK_MODULE(WholeFunctions);

  constexpr Tensor forward(const Tensor& x) const {
    const Tensor y = flip(x, 1);
    const Tensor mask = ((x < y) ^ (x == 3)) | ((x > 100) & (y != 7));
    const Tensor same =
        side_by_side({-x * y + abs(x) - 7, floor_divide(x, 4), x % 5, fmod(x, 5), pow(x, 3), (x & y) ^ 9, maximum(x, y),
                      where(mask, x, 2), pad(x, {1, 0}, "constant", 9), amin(x, 0)});
    return side_by_side(
        {to(same, DType::i64), sum(x, 0), cumsum(x, 1), argmin(x, 1), sum(mask), to(all(mask, 0), DType::i64)});
  }
};

struct RecurrentLayers {
  nn::LSTM lstm{3, 5, {.num_layers = 2, .batch_first = true, .bidirectional = true, .proj_size = 2}};
  nn::GRU gru{4, 17};
  WICK_MODULE(RecurrentLayers, lstm, gru);

  constexpr Tensor forward(const Tensor& x) const {
    const auto [sequence, last] = lstm(x);
    return side_by_side({std::get<0>(gru(select(sequence, 0, 1))), std::get<0>(last), std::get<1>(last)});
  }
};

struct Decoder {
  nn::ConvTranspose1d up{4, 6, 4, {.stride = 2, .padding = 1, .groups = 2}};
  nn::BatchNorm1d norm{6};
  nn::PReLU activation{6};
  nn::Conv1d smooth{6, 2, 3, {.padding = "same", .padding_mode = "reflect"}};
  nn::GELU gelu;
  WICK_MODULE(Decoder, up, norm, activation, smooth, gelu);

  constexpr Tensor forward(const Tensor& x) const { return gelu(smooth(activation(norm(up(x))))); }
};

struct Folded {
  Parameter rounded{spec<float, 3>};
  nn::LSTMCell cell{3, 3};
  WICK_MODULE(Folded, rounded, cell);

  constexpr Tensor forward(const Tensor& x) const {
    const auto [h, c] = cell(to(to(rounded, DType::f16), DType::f32));
    return side_by_side({std::get<0>(cell(x)), x * h + c, matmul(triu(ones({3, 3})), x), x + tensor({1.F, 2.F, 3.F}),
                         sum(select(x, 0, 1)), relu(narrow(x, 0, 1, 0))});
  }
};

struct ManyCopies {
  WICK_MODULE(ManyCopies);
  constexpr Tensor forward(const Tensor& x) const { return cat(detail::Pool<Tensor>{260, x}); }
};

struct WideLinear {
  nn::Linear linear{70, 130};
  WICK_MODULE(WideLinear, linear);
  constexpr Tensor forward(const Tensor& x) const { return linear(x); }
};

}  // namespace

TEST_CASE("unrolled functions of reals") {
  const Tensor x = floats(
      {0, -0.F, 1, -1, 0.5, 2.5, -3.5, 7, infinite, -infinite, std::nanf(""), 20, -20, 1e-3F, 3, -0.25, 2, 0.1F, 4});
  check_calls<spec<float, 19>>(RealFunctions<DType::f32>{}, {x}, true);
  check_calls<spec<float, 19>>(RealFunctions<DType::f64>{}, {x}, true);
}

TEST_CASE("unrolled functions of integers and bools") {
  const Tensor x = tensor({3, -7, 0, 120, 255, -128, 7, 11, 2'000'000'000, -1}, {2, 5});
  check_calls<spec<std::int32_t, 2, 5>>(WholeFunctions{}, {x});
  check_calls<spec<std::uint8_t, 2, 5>>(WholeFunctions{}, {to(x, DType::u8)});
}

TEST_CASE("an unrolled LSTM may have layers, directions and a projection") {
  check_random_calls<RecurrentLayers, 2, 3, 3>();
}

TEST_CASE("an unrolled decoder") {
  auto decoder = initialized<Decoder>();
  decoder.norm.running_mean = random_tensor({6}, 2);
  decoder.norm.running_var = exp(random_tensor({6}, 3));
  check_calls<spec<float, 2, 4, 9>>(decoder, {random_tensor({2, 4, 9})});
}

TEST_CASE("what depends on no input is computed when an unrolled model is made") {
  static_assert(plan_of<static_trace<Folded, spec<float, 3>>>.folds);
  check_random_calls<Folded, 3>();
}

TEST_CASE("an unrolled model may have more steps than a fold expression has terms") {
  static_assert(plan_of<static_trace<ManyCopies, spec<float, 1>>>.steps.count > 256);
  check_random_calls<ManyCopies, 1>();
}

TEST_CASE("an unrolled product skips no zero that meets an infinite weight") {
  static_assert(plan_of<static_trace<WideLinear, spec<float, 1, 70>>>.steps.items[0].kernel.operands[5].is_given);
  auto wide = initialized<WideLinear>();
  wide.linear.weight = masked_fill(wide.linear.weight, arange(130 * 70).reshape({130, 70}) % 4001 == 69, infinite);
  CHECK(sum(isnan(wide(zeros({1, 70})))).item<int>() == 3);
  check_calls<spec<float, 1, 70>>(wide, {zeros({1, 70}), relu(random_tensor({1, 70}))}, true);
}
