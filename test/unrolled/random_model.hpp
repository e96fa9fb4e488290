// Seeded random models that the compiler can trace. It needs neither doctest nor exceptions, so firmware can run it.
#pragma once

#include <cmath>
#include <cstring>
#include <optional>

#include <wick/unrolled.hpp>

namespace wick::test {

/// What the operators of a random model draw on. Its weights are slices of the two parameters.
struct RandomMembers {
  Parameter matrices{10240};
  Parameter vectors{256};
  State first{5, 5};
  State second{5, 5};
  Attribute<std::int64_t> counter;
  nn::CausalConv1d causal;
  WICK_MODULE(RandomMembers, matrices, vectors, first, second, counter, causal);

  constexpr explicit RandomMembers(int seed)
      : causal{4, seed % 2 == 0 ? 6 : 20, 1 + (seed + 1) % 4, {.dilation = 1 + seed % 5, .groups = 1 + seed / 2 % 2}} {}

  void reset_parameters(Random& random) {
    matrices = random.uniform(matrices, -0.25, 0.25);
    vectors = random.uniform(vectors, 0.25, 1);
  }
};

/// Applies random operators to an input and to each other's results.
///
/// C++ gives a call's arguments no order, so no call has two that draw. Only the input, which has no rounding error,
/// goes into comparisons.
class RandomOperators {
 public:
  static constexpr int kinds = 30;

  constexpr RandomOperators(RandomMembers& members, const Tensor& input, std::uint64_t seed, int depth = 0)
      : members_{members}, input_{input}, seed_{seed}, depth_{depth} {
    keep(input);
    values_[0].is_used = true;
  }

  /// Each run of `kinds` positions has every kind once.
  static constexpr int kind_at(int position) {
    constexpr int strides[] = {7, 11, 13, 17, 19, 23, 29};
    const int round = position / kinds;
    return (position * strides[round % 7] + round) % kinds;
  }

  constexpr void apply(int kind) {
    switch (kind) {
      case 0: {
        const i64 depth = among({64, 70, 129});
        return apply_linear({1, depth, 8192 / depth + among({1, 12})});
      }
      case 1: return apply_linear({among({1, 3}), among({4, 7, 16, 37}), among({1, 2, 4})});
      case 2: return apply_linear({among({2, 7, 9, 13}), among({1, 3, 9, 65}), among({3, 15, 17, 33})});
      case 3: return apply_linear({1, among({9, 17, 2, 5}), among({5, 8, 16, 31, 129})});
      case 4: return apply_linear({among({2, 7}), among({2, 8, 11}), among({65, 135})});
      case 5: return apply_matmul();
      case 6: return keep(matmul(take({among({1, 5}), 4}), input_));
      case 7: return apply_convolution(1, among({20, 37}), false);
      case 8: return apply_convolution(1, among({7, 8}), false);
      case 9: return apply_convolution(2, among({7, 9}), false);
      case 10: return apply_convolution(1 + below(2), 4, true);
      case 11: return apply_causal_convolution();
      case 12: return apply_pool();
      case 13: return apply_norm();
      case 14: return apply_along();
      case 15: return apply_reduction();
      case 16: return apply_cell(4);
      case 17: return apply_cell(3);
      case 18: return apply_unary();
      case 19: return apply_binary();
      case 20: return apply_comparison();
      case 21: return apply_cat();
      case 22: return apply_pad();
      case 23: return keep(any_view(pick()));
      case 24: return keep(scattered(pick()));
      case 25: return update_state();
      case 26: return swap_states();
      case 27: return apply_cond();
      case 28: return apply_scan();
      default: return apply_folded();
    }
  }

  /// The elements of every value that no operator has taken whole.
  constexpr Tensor result() const {
    detail::Pool<Tensor> pieces;
    for (const Value& value : values_)
      if (!value.is_used) pieces.push(flatten(value.tensor));
    return cat(pieces);
  }

 private:
  using i64 = std::int64_t;

  struct Value {
    Tensor tensor;
    bool is_used = false;
  };

  constexpr int below(i64 count) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<int>((seed_ >> 33) % static_cast<std::uint64_t>(count));
  }
  constexpr bool flips() { return below(2) == 1; }
  constexpr i64 among(std::initializer_list<i64> choices) { return choices.begin()[below(std::ssize(choices))]; }

  constexpr void keep(const Tensor& x) { values_.push({x.dim() == 0 ? unsqueeze(x, 0) : x}); }

  constexpr Value& recent() { return values_[values_.size() - 1 - below(values_.size() < 4 ? values_.size() : 4)]; }

  constexpr Tensor pick() {
    Value& value = recent();
    value.is_used = true;
    return value.tensor;
  }

  constexpr Tensor cut(Tensor x, const Shape& shape) {
    const i64 count = x.shape().numel();
    if (x.dim() != 1) x = flatten(x);
    if (count < shape.numel()) x = flatten(expand(x, {shape.numel() / count + 1, count}));
    return reshape(narrow(x, 0, below(x.shape()[0] - shape.numel() + 1), shape.numel()), shape);
  }

  /// Some elements of `x` in the given shape, laid out in any way.
  constexpr Tensor strided(const Tensor& x, Shape shape) {
    const int last = shape.rank - 1;
    const int dim = below(shape.rank);
    switch (below(8)) {
      case 0: std::swap(shape[dim], shape[last]); return transpose(cut(x, shape), dim, last);
      case 1: return flip(cut(x, shape), dim);
      case 2: shape[dim] *= 2; return slice(cut(x, shape), dim, 1, {}, 2);
      case 3: {
        const Shape whole = shape;
        shape[dim] = 1;
        return expand(cut(x, shape), whole);
      }
      default: return cut(x, shape);
    }
  }

  constexpr Tensor take(const Shape& shape) { return strided(recent().tensor, shape); }
  constexpr Tensor weight(const Shape& shape) { return strided(members_.vectors, shape); }
  constexpr Tensor matrix(const Shape& shape) { return cut(members_.matrices, shape); }

  /// `sizes` are the rows, the depth and the columns.
  constexpr void apply_linear(const Shape& sizes) {
    Tensor x = take({sizes[0], sizes[1]});
    if (sizes[1] > 32) x = relu(x);
    Tensor y;
    if (flips()) y = linear(x, matrix({sizes[2], sizes[1]}));
    else y = matmul(x, matrix({sizes[1], sizes[2]}));
    if (flips()) y += weight({sizes[2]});
    if (flips()) y += take(y.shape());
    if (const int bound = below(3); bound == 1) y = relu(y);
    else if (bound == 2) y = hardtanh(y, -0.5, 0.75);
    if (below(3) == 0) y = tanh(y);
    keep(y);
  }

  constexpr void apply_matmul() {
    const Shape sizes{among({1, 2, 7}), among({1, 4, 9}), among({1, 2, 5, 17})};
    const Tensor a = take({among({1, 2}), sizes[0], sizes[1]});
    keep(matmul(a, take({2, sizes[1], sizes[2]})) * 0.25);
  }

  constexpr void apply_convolution(int axes, i64 length, bool is_transposed) {
    const i64 groups = among({1, 1, 2, 3});
    const i64 channels = among({1, 2, 3});
    const i64 filters = length < 9 && axes == 1 ? among({9, 17}) : among({1, 2, 5});
    const Shape window{among({1, 2, 3}), among({1, 1, 2, 3}), among({0, 1}), among({1, 2})};
    const auto [taps, stride, padding, dilation] = std::array{window[0], window[1], window[2], window[3]};
    Shape input{among({1, 2}), groups * channels, length, 6};
    Shape kernel{groups * filters, channels, taps, 2};
    if (is_transposed) kernel = {groups * channels, filters, taps, 2};
    input.rank = kernel.rank = 2 + axes;
    const Tensor x = take(input);
    const Tensor w = below(4) == 0 ? tanh(take(kernel)) : matrix(kernel);
    std::optional<Tensor> bias;
    if (flips()) bias.emplace(weight({groups * filters}));
    if (is_transposed && axes == 1) keep(conv_transpose1d(x, w, bias, stride, padding, stride - 1, groups, dilation));
    else if (is_transposed) keep(conv_transpose2d(x, w, bias, {stride, 2}, {padding, 1}, 0, groups, {dilation, 1}));
    else if (axes == 1) keep(conv1d(x, w, bias, stride, padding, dilation, groups));
    else keep(conv2d(x, w, bias, {1, stride}, {padding, 1 - padding}, dilation, groups));
  }

  constexpr void apply_causal_convolution() { keep(members_.causal(take({1, 4, among({1, 5, 7, 19, 50})}))); }

  constexpr void apply_pool() {
    const Tensor x = take({2, among({5, 6}), among({8, 9, 35})});
    const i64 taps = among({2, 3});
    const i64 stride = among({1, 2, 3});
    const i64 padding = below(2);
    const bool rounds_up = flips();
    switch (below(7)) {
      case 0: return keep(max_pool1d(x, taps, stride, padding, 2, rounds_up));
      case 1: return keep(max_pool2d(x, {2, taps}, stride, padding, 1, rounds_up));
      case 2: return keep(avg_pool1d(x, taps, stride, padding, rounds_up, flips()));
      case 3: return keep(avg_pool2d(x, {taps, 2}, stride, padding, rounds_up, flips()));
      case 4: return keep(adaptive_max_pool1d(x, taps));
      case 5: return keep(adaptive_avg_pool2d(x, {taps, stride}));
      default: return keep(avg_pool2d(x, taps, stride, padding, rounds_up, true, 5));
    }
  }

  constexpr void apply_norm() {
    constexpr double epsilon = 0.1;
    const i64 length = among({3, 8, 17, 35});
    const Tensor x = take({2, 4, length});
    const int kind = below(5);
    const Tensor scale = weight({kind < 2 ? length : 4});
    switch (kind) {
      case 0: return keep(layer_norm(x, {length}, scale, weight({length}), epsilon));
      case 1: return keep(rms_norm(x, {length}, scale, epsilon));
      case 2: return keep(group_norm(x, 2, scale, weight({4}), epsilon));
      case 3: return keep(instance_norm(x, scale, {}, {}, {}, true, 0.1, epsilon));
      default: return keep(batch_norm(x, scale, scale, scale, weight({4}), false, 0.1, epsilon));
    }
  }

  constexpr void apply_along() {
    const Tensor x = pick();
    const int dim = below(x.dim());
    switch (below(4)) {
      case 0: return keep(softmax(x, dim));
      case 1: return keep(log_softmax(x, dim));
      case 2: return keep(cumsum(x, dim) / x.shape()[dim]);
      default: return keep(cumprod(sigmoid(x), dim));
    }
  }

  constexpr void apply_reduction() {
    const Tensor x = take({among({2, 3}), among({1, 5, 33}), among({1, 4, 17})});
    const int dim = below(3);
    const int other = (dim + 1) % 3;
    const bool keeps = flips();
    switch (below(7)) {
      case 0: return keep(sum(x, dim, keeps) * 0.125);
      case 1: return keep(mean(x, {dim, other}, keeps));
      case 2: return keep(amax(x, dim, keeps));
      case 3: return keep(amin(x, {dim, other}, keeps));
      case 4: return keep(var(x, {0, 1 + dim / 2}, 1, keeps));
      case 5: return keep(prod(tanh(x), dim, keeps));
      default: return keep(logsumexp(x, dim, keeps));
    }
  }

  constexpr void apply_cell(i64 gates) {
    const Shape state{among({1, 3}), among({1, 3, 8, 17, 36})};
    const Tensor h = take(state);
    const Tensor x = take({state[0], gates * state[1]});
    Tensor from_state = take(x.shape());
    if (state[0] == 1) from_state = linear(tanh(h), matrix({gates * state[1], state[1]}));
    if (gates == 3) return keep(detail::gru_update(x, from_state, h));
    const auto [next, c] = detail::lstm_update(x + from_state, h);
    keep(next);
    keep(c);
  }

  constexpr void apply_unary() {
    const Tensor x = pick();
    switch (below(8)) {
      case 0: return keep(gelu(x));
      case 1: return keep(silu(x));
      case 2: return keep(sin(x));
      case 3: return keep(leaky_relu(x, 0.25));
      case 4: return keep(elu(x, 0.5));
      case 5: return keep(softplus(x, 2));
      case 6: return keep(exp(-abs(x)));
      default: return keep(to(tanh(to(x, DType::f64)), DType::f32));
    }
  }

  constexpr void apply_binary() {
    const Tensor a = pick();
    const Tensor b = take(a.shape());
    switch (below(4)) {
      case 0: return keep(a - b);
      case 1: return keep(a * tanh(b));
      case 2: return keep(a / (abs(b) + 1));
      default: return keep(maximum(b, a));
    }
  }

  constexpr void apply_comparison() {
    const Tensor a = pick();
    const Tensor exact = strided(input_, a.shape());
    switch (below(4)) {
      case 0: return keep(where(exact > 0, a, take(a.shape())));
      case 1: return keep(a + to(exact * 8, DType::i32) % 3);
      case 2: return keep(masked_fill(a, any(exact > 0.5, -1, true), 0.5));
      default: return keep(a + argmax(exact, below(a.dim()), true) % 4);
    }
  }

  constexpr void apply_cat() {
    const Tensor a = pick();
    const int dim = below(a.dim());
    Shape shape = a.shape();
    shape[dim] = among({1, 3});
    keep(cat({take(shape), a}, dim));
  }

  constexpr void apply_pad() {
    constexpr const char* modes[] = {"reflect", "replicate", "circular"};
    const Tensor x = take({2, 3, among({4, 9, 18})});
    const Shape amounts{among({0, 1, 3}), among({0, 2, 3}), among({1, 2}), among({0, 1})};
    if (const int mode = below(4); mode < 3) keep(pad(x, amounts, modes[mode]));
    else keep(pad(x, {amounts[0] - 1, amounts[1], amounts[2], -amounts[3]}, "constant", 0.5));
  }

  constexpr Tensor any_view(const Tensor& x) {
    const int dim = below(x.dim());
    switch (below(4)) {
      case 0: return transpose(x, 0, -1);
      case 1: return flip(x, dim);
      case 2: return reshape(x, x.shape());
      default: return transpose(flip(x, -1), dim, 0);
    }
  }

  constexpr Tensor scattered(const Tensor& x) {
    const int dim = below(x.dim());
    Shape shape = x.shape();
    const i64 start = below(shape[dim]);
    if (x.dim() > 1 && flips()) {
      const i64 index = start - std::exchange(shape[dim], 1);
      return select_scatter(x, squeeze(take(shape), dim), dim, index);
    }
    shape[dim] = (shape[dim] - start + 1) / 2;
    return slice_scatter(x, take(shape), dim, start, {}, 2);
  }

  constexpr void update_state() {
    State& state = flips() ? members_.first : members_.second;
    if (below(4) == 0) keep(state);
    const Tensor updated = scattered(state);
    state = any_view(updated);
    keep(flips() ? updated : Tensor{state});
  }

  constexpr void swap_states() {
    const Tensor first = members_.first;
    members_.first = any_view(members_.second);
    members_.second = tanh(first + take({5, 5}));
    keep(any_view(first));
  }

  /// The operators of a region. Eagerly it runs any number of times, so it draws from a seed of its own.
  constexpr RandomOperators region(int seed, const Tensor& x) const {
    RandomOperators inner{members_, input_, static_cast<std::uint64_t>(seed), depth_ + 1};
    inner.keep(x);
    const i64 kind = inner.among({1, 11, 19, 24, 24, 25, 26, 27, 28, 28});
    inner.apply(static_cast<int>(kind > 26 && depth_ > 0 ? 24 : kind));
    return inner;
  }

  constexpr void apply_cond() {
    const Tensor x = pick();
    const int seed = below(1 << 20);
    const auto branch = [&](int which) {
      RandomOperators inner = region(seed + which, x);
      return inner.strided(inner.values_.back().tensor, {3, 7});
    };
    members_.counter += 1;
    Tensor test;
    if (flips()) test = cut(input_, {1}) > 0;
    else test = full({}, members_.counter) % 2 == 0;
    keep(cond(test, [&] { return branch(0); }, [&] { return branch(1); }));
  }

  constexpr void apply_scan() {
    const Tensor xs = take({among({1, 2, 3, 5}), 3, 3});
    const Tensor start = take({3, 3});
    const int seed = below(1 << 20);
    const auto body = [&](const std::array<Tensor, 2>& carried, const Tensor& x) {
      RandomOperators inner = region(seed, x);
      const Tensor last = inner.values_.back().tensor;
      std::array next{inner.any_view(carried[0]), tanh(carried[1] + inner.strided(last, {3, 3}))};
      if (inner.flips()) next[0] = inner.scattered(next[0]);
      if (inner.flips()) std::swap(next[0], next[1]);
      return std::pair{next, inner.flips() ? last : carried[1]};
    };
    const auto [carried, stacked] = scan(body, std::array{start, start}, xs);
    keep(carried[0] - carried[1]);
    keep(stacked.dim() > 3 ? flatten(stacked, 1) : stacked);
  }

  constexpr void apply_folded() {
    const Tensor x = pick();
    const i64 length = x.shape()[x.dim() - 1];
    keep(x * softmax(weight({2, length}), 0).select(0, 1) + arange(length) % 3);
  }

  RandomMembers& members_;
  Tensor input_;
  std::uint64_t seed_;
  int depth_;
  detail::Pool<Value> values_;
};

/// Takes [4, 48] and gives a vector. Seeds `3 * n` to `3 * n + 2` have every kind of operator between them.
template <int Seed>
struct RandomModel {
  RandomMembers members{Seed};
  WICK_MODULE(RandomModel, members);

  constexpr Tensor forward(const Tensor& x) {
    constexpr int count = RandomOperators::kinds / 3;
    RandomOperators operators{members, x, Seed};
    for (int at = 0; at < count; ++at) operators.apply(RandomOperators::kind_at(Seed * count + at));
    return operators.result();
  }
};

template <int Seed>
inline constexpr auto random_graph = static_trace<RandomModel<Seed>, spec<float, 4, 48>>;

/// The steps and the memory of an unrolled graph.
template <auto Traced>
inline constexpr const auto& plan_of = detail::unrolled::Plan<std::remove_const_t<decltype(Traced)>>::all;

/// A model's memory is its first member, where the temporaries follow the slots.
template <auto Traced, const auto& Weights>
void fill_temporaries_with_nan(Unrolled<Traced, Weights>& model) {
  static_assert(std::is_standard_layout_v<Unrolled<Traced, Weights>>);
  constexpr std::size_t first = plan_of<Traced>.slot_bytes;
  constexpr std::size_t end = plan_of<Traced>.memory_bytes;
  std::memset(reinterpret_cast<unsigned char*>(&model) + first, 0xff, end - first);
}

template <int Seed>
RandomModel<Seed> random_model() {
  RandomModel<Seed> module;
  initialize(module, Seed);
  return module;
}

inline bool is_near(float got, float expected) {
  return std::fabs(got - expected) <= 1e-5F + 1e-4F * std::fabs(expected);
}

/// How many elements differ between `model`, which is new or reset, and eager calls, over several calls.
template <int Seed, class Model>
int count_differences(Model& model) {
  static std::array<float, static_cast<std::size_t>(random_graph<Seed>.output_shape(0).numel())> y;
  RandomModel<Seed> module = random_model<Seed>();
  Random random{Seed};
  int differences = 0;
  for (int call = 0; call < 6; ++call) {
    const Tensor x = random.uniform(zeros({4, 48}), -1, 1);
    const Tensor result = module(x);
    fill_temporaries_with_nan(model);
    model(x.span<float>().first<192>(), y);
    for (std::size_t at = 0; const float expected : result.span<float>())
      differences += is_near(y[at++], expected) ? 0 : 1;
  }
  return differences;
}

/// The same for a model that holds its weights, on the instruction set that is chosen now.
template <int Seed>
int count_differences() {
  static std::optional<Unrolled<random_graph<Seed>>> model;
  return count_differences<Seed>(model.emplace(random_model<Seed>()));
}

}  // namespace wick::test
