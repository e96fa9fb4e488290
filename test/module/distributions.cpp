// Distributions, `multinomial`, run-time bounds of `randint`, and `orthogonal`. Listed numbers are PyTorch's.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float no_number = std::numeric_limits<float>::quiet_NaN();

Tensor masked_logits() { return tensor({1.f, -inf, 0.5f, -1.f, -inf, 2.f, -inf, -inf}, {2, 4}); }
Tensor other_logits() { return tensor({0.f, -inf, 2.f, 1.f, 1.f, 0.f, -inf, -1.f}, {2, 4}); }
Tensor classes(std::initializer_list<std::int64_t> numbers) { return tensor(numbers); }

TEST_CASE("Categorical gives PyTorch's numbers, with masked classes") {
  const Categorical p{masked_logits()};
  const Categorical q{other_logits()};
  CHECK(p.probs() == Elements{{0.57409699, 0, 0.34820743, 0.077695579, 0, 1, 0, 0}, {2, 4}});
  CHECK(p.mode() == Elements{{0, 1}, DType::i64});
  CHECK(p.log_prob(classes({2, 1})) == Elements{{-1.0549569, 0}});
  CHECK(p.log_prob(classes({2, 1}).unsqueeze(1)) == Elements{{-1.0549569, -inf, -inf, 0}, {2, 2}});
  CHECK(p.entropy() == Elements{{0.88445179, 0}});
  CHECK(kl_divergence(p, q) == Elements{{0.74904374, 1.407606}});
  CHECK(kl_divergence(q, p) == Elements{{0.54463876, inf}});
  CHECK_ERROR("classes are integers, not f32", p.log_prob(zeros({2})));
  CHECK_ERROR("out of range", p.log_prob(classes({0, 4})));
  CHECK_ERROR("one number of classes", kl_divergence(p, Categorical{zeros({2, 1})}));
  CHECK_ERROR("Categorical: needs reals", Categorical{arange(3)});
}

TEST_CASE("masked classes leave every gradient finite") {
  const auto loss = [](const Tensor& a, const Tensor& b) {
    const Categorical p{a};
    return p.log_prob(classes({2, 1})).sum() + 3 * p.entropy().sum() + kl_divergence(p, Categorical{b}).sum();
  };
  const auto both = [&](const Tensor& a, const Tensor& b) {
    const auto [for_a, for_b] = grad<0, 1>(loss)(a, b);
    return stack({for_a, for_b});
  };
  // PyTorch's gradients with logits of -200 for masks.
  const Elements expected{{-0.50800655, 0, 0.34367102, 0.16433553, 0, 0, 0, 0, -0.48406642, 0, 0.31703353, 0.16703289,
                           0.66524096, -0.75527153, 0, 0.090030573},
                          {2, 2, 4}};
  Instance compiled{compile(both, masked_logits(), other_logits())};
  for (const float mask : {-inf, std::numeric_limits<float>::lowest()}) {
    const Tensor a = masked_logits().clamp_min(mask);
    const Tensor b = other_logits().clamp_min(mask);
    CHECK(both(a, b) == expected);
    CHECK(compiled.run(a, b) == expected);
  }
  // Here the divergence itself is infinite.
  CHECK(all(isfinite(both(other_logits(), masked_logits()))).item<bool>());
}

struct Actor {
  Generator generator;
  WICK_MODULE(Actor, generator);

  constexpr Tensor forward(const Tensor& logits) { return Categorical{logits}.sample({4000}, generator); }
};

TEST_CASE("Categorical samples by its probabilities, and refuses rows that have none") {
  const auto check_samples = [](auto& run) {
    const Tensor samples = run(masked_logits());
    REQUIRE(samples.shape() == Shape{4000, 2});
    for (int index = 0; const double p : {0.57409699, 0.0, 0.34820743, 0.077695579})
      CHECK(has_share(samples.select(1, 0) == index++, p));
    CHECK(has_share(samples.select(1, 1) == 1, 1));
    CHECK_ERROR("every row has a class that is not masked", run(masked_fill(masked_logits(), arange(4) == 1, -inf)));
    for (int column = 0; column < 4; ++column)
      for (const float wrong : {no_number, inf})
        CHECK_ERROR("no logit is NaN or +inf", run(masked_fill(masked_logits(), arange(4) == column, wrong)));
  };
  in_every_way(Actor{}, check_samples, masked_logits());
}

TEST_CASE("Normal gives PyTorch's numbers, and only rsample has gradients") {
  const Normal normal{tensor({0.5f, -1.f}, {2, 1}), floats({0.5f, 2})};
  CHECK(normal.log_prob(floats({1, -2})) == Elements{{-0.72579135, -2.3933357, -8.2257914, -1.7370857}, {2, 2}});
  CHECK(normal.entropy() == Elements{{0.72579135, 2.1120857, 0.72579135, 2.1120857}, {2, 2}});
  CHECK(kl_divergence(normal, Normal{1, 3}) == Elements{{1.3195372, 0.14157622, 1.5278706, 0.34990955}, {2, 2}});

  Generator generator;
  const Tensor samples = normal.sample({5000}, generator).flatten(1).select(1, 3);
  for (const double z : {-1.0, 0.0, 2.0}) CHECK(has_share(samples < -1 + 2 * z, std::erfc(-z / std::sqrt(2)) / 2));
  const auto [value, slopes] = value_and_grad<0, 1>([&](const Tensor& mean, const Tensor& stddev) {
    const Normal own{mean, stddev};
    const Tensor drawn = own.rsample(generator);
    return std::pair{drawn + own.sample(generator), drawn};
  })(floats({1}), floats({2}));
  CHECK(std::get<0>(slopes) == Elements{{1}});
  CHECK(std::get<1>(slopes) == Near{(value.second - 1) / 2});

  CHECK_ERROR("every stddev is positive", Normal{zeros({2}), floats({1, 0})});
  CHECK_ERROR("every stddev is positive", Normal{zeros({2}), -1});
  CHECK_ERROR("no mean is NaN", Normal{floats({no_number}), 1});
}

struct Likelihood {
  Parameter stddev{2};
  WICK_MODULE(Likelihood, stddev);

  Tensor forward(const Tensor& x, const Tensor& actions) {
    const auto [loss, gradients] = value_and_grad(*this, [&] {
      const Categorical choice{x};
      const Tensor density = Normal{x, stddev}.log_prob(zeros_like(x)).sum();
      return density + (choice.log_prob(actions) + choice.entropy() + kl_divergence(choice, choice)).sum();
    });
    return cat({loss.unsqueeze(0), gradients["stddev"]});
  }
};

TEST_CASE("distributions take a dynamic batch, and a parameter that broadcasts against it") {
  Likelihood likelihood;
  likelihood.stddev = floats({1, 2});
  const auto check_batches = [](auto& run) {
    // In each row the log-probability and the entropy cancel. The slope of a log-density is (z² - 1) / stddev.
    for (const int rows : {1, 3})
      CHECK(run(ones({rows, 2}), zeros({rows}, DType::i64)) ==
            Elements{{rows * (-0.625 - std::log(4 * std::numbers::pi)), 0, rows * -0.375}});
  };
  in_every_way(likelihood, check_batches, Spec{DType::f32, {dim("batch", 4), 2}}, Spec{DType::i64, {dim("batch", 4)}});
}

template <bool Replacement>
struct Chooser {
  Generator generator;
  WICK_MODULE(Chooser, generator);

  constexpr Tensor forward(const Tensor& weights) { return multinomial(weights, 2, Replacement, generator); }
};

TEST_CASE("multinomial draws each pair as often as it should, and refuses bad weights") {
  const std::vector<double> shares{0, 0.5, 0, 0.125, 0.375, 0};
  const Tensor weights = (tensor(shares) * 6e38).to(DType::f32).expand({3000, 6});  // Their sum overflows.
  for (const bool replacement : {true, false}) {
    const auto check_pairs = [&](auto& run) {
      const Tensor samples = run(weights);
      const Tensor pairs = samples.select(1, 0) * 6 + samples.select(1, 1);
      for (std::size_t a = 0; a < 6; ++a) {
        for (std::size_t b = 0; b < 6; ++b) {
          const double second = replacement ? shares[b] : a == b ? 0 : shares[b] / (1 - shares[a]);
          CHECK(has_share(pairs == a * 6 + b, shares[a] * second));
        }
      }
      for (const float wrong : {-1.f, inf, no_number})
        CHECK_ERROR("no weight is negative, infinite or NaN", run(masked_fill(weights, arange(6) == 2, wrong)));
      CHECK_ERROR("every row has a positive weight", run(weights * (arange(3000) != 7).unsqueeze(1)));
      if (!replacement) CHECK_ERROR("at least num_samples positive weights", run(weights * (arange(6) == 1)));
    };
    if (replacement) in_every_way(Chooser<true>{}, check_pairs, weights);
    else in_every_way(Chooser<false>{}, check_pairs, weights);
  }
  Generator generator;
  CHECK_ERROR("num_samples must be positive", multinomial(ones({2}), 0, generator));
  CHECK_ERROR("multinomial: needs reals", multinomial(arange(2), 1, generator));
}

TEST_CASE("multinomial reaches every position of a dynamic number of classes") {
  const auto check_positions = [](auto& run) {
    for (int count = 1; count <= 9; ++count)
      for (int index = 0; index < count; ++index)
        CHECK(has_share(run((arange(count) == index).to(DType::f32)) == index, 1));
  };
  in_every_way(Chooser<true>{}, check_positions, Spec{DType::f32, {dim("classes", 9)}});
}

struct Replay {
  Generator generator;
  Attribute<std::int64_t> filled{2};
  WICK_MODULE(Replay, generator, filled);

  constexpr Tensor forward(const Tensor& bounds) {
    ++filled;
    const Tensor by_tensor = randint(-1, bounds.select(0, 0), {3000}, generator);
    const Tensor by_size = randint(bounds.size(0), {3000}, generator);
    return stack({by_tensor, by_size, randint(filled, {3000}, generator)});
  }
};

TEST_CASE("randint takes bounds that are known only at run time") {
  const auto check_bounds = [](auto& run) {
    for (const int count : {3, 4}) {
      const Tensor samples = run(full({count}, count - 1));
      for (int value = -1; value <= count; ++value)
        for (int row = 0; row < 3; ++row)
          CHECK(has_share(samples.select(0, row) == value - (row == 0 ? 1 : 0),
                          value >= 0 && value < count ? 1.0 / count : 0));
    }
    for (const std::int64_t high : {std::int64_t{-1}, std::numeric_limits<std::int64_t>::max()}) {
      CHECK_ERROR("randint: there are from 1 to 2^63 - 1 values", run(classes({high})));
      run.reset();
    }
  };
  in_every_way(Replay{}, check_bounds, Spec{DType::i64, {dim("length", 8)}});
  Generator generator;
  CHECK(randint(arange(2), arange(2) + 1, {2, 2}, generator) == Elements{{0, 1, 0, 1}, {2, 2}, DType::i64});
  CHECK_ERROR("the bounds are integers, not f32", randint(2.5, {2}, generator));
  CHECK_ERROR("randint: ", randint(classes({2, 3}), {1}, generator));
}

/// Uses every sampler. Each draw has its own statement, which fixes their order.
struct Samplers {
  Generator generator;
  WICK_MODULE(Samplers, generator);

  constexpr Tensor forward(const Tensor& x) {
    const Categorical choice{x};
    const Tensor action = choice.sample(generator);
    Tensor total = choice.log_prob(action);
    total += Normal{x, 2}.sample(generator);
    total += multinomial(exp(x), 3, generator);
    total += multinomial(exp(x), 3, true, generator);
    total += randint(action + 1, {3}, generator);
    return total + orthogonal({2, 3}, 2, generator);
  }
};

TEST_CASE("compiled samplers draw what eager ones do, and allocate nothing") {
  Samplers samplers;
  manual_seed(samplers, 3);
  const Tensor x = floats({0.5f, -1, 1});
  Instance compiled{compile(samplers, x)};
  for (int call = 0; call < 5; ++call) CHECK(compiled.run(x) == Near{samplers(x)});
  CHECK(count_allocations([&] { REQUIRE(compiled.invoke({x.view()})); }) == 0);
  check_tracers_agree<Samplers, spec<float, 3>>();
}

struct Head {
  nn::Linear layer{5, 3};
  WICK_MODULE(Head, layer);

  void reset_parameters(Random& random) { layer.weight = random.orthogonal(layer.weight, 2); }
};

TEST_CASE("orthogonal gives orthonormal rows or columns, with no preferred direction") {
  const auto has_gain = [](const Tensor& weight, double gain) {
    const Tensor matrix = weight.flatten(1);
    const Tensor wide = matrix.size(0) > matrix.size(1) ? matrix.t() : matrix;
    return linear(wide, wide) == Near{eye(wide.size(0)) * (gain * gain)};
  };
  Generator generator;
  for (const Shape& shape : {Shape{1, 1}, Shape{40, 40}, Shape{7, 3}, Shape{3, 7}, Shape{4, 2, 3}, Shape{9, 2, 2, 1}}) {
    const Tensor weight = orthogonal(shape, 1.5, generator);
    CHECK(weight.shape() == shape);
    CHECK(has_gain(weight, 1.5));
  }
  // A coordinate of a uniform point on the sphere is uniform from -1 to 1.
  std::vector<Tensor> drawn(300);
  for (Tensor& matrix : drawn) matrix = orthogonal({3, 3}, 1, generator).flatten();
  const Tensor entries = stack(drawn);
  for (int entry = 0; entry < 9; ++entry)
    for (const double limit : {0.0, 0.5}) CHECK(has_share(entries.select(1, entry) < limit, (limit + 1) / 2));

  Head head;
  initialize(head, 1);
  CHECK(has_gain(head.layer.weight, 2));
  CHECK(orthogonal({0, 3}, 1, generator).shape() == Shape{0, 3});
  CHECK_ERROR("orthogonal: needs at least 2 dimensions", orthogonal({3}, 1, generator));
}

}  // namespace
