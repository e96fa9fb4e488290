// No fusion or folding may let a large value spoil results that do not depend on it, or in which it cancels,
// nor a large sum swallow its own terms.
#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using std::int64_t;

/// A convolution whose images come and go with their channels last, so that no transpose counts against the layout.
struct Filter {
  Parameter weight;
  Parameter bias;
  int padding;
  WICK_MODULE(Filter, weight, bias, padding);

  Filter(const Tensor& filters, int zeros) : weight{filters.shape()}, bias{filters.shape()[0]}, padding{zeros} {
    weight = filters;
    bias = random_tensor({filters.shape()[0]}, 2);
  }

  Tensor forward(const Tensor& x) const {
    return conv2d(x.permute({0, 3, 1, 2}), weight, bias, 1, padding).permute({0, 2, 3, 1});
  }
};

/// Checks each result against the definition in doubles. Beside rtol 1e-3 and atol 1e-4 it allows only the rounding of
/// the result's own terms.
void check_filter(const Filter& filter, const Tensor& x) {
  const Shape in = x.shape();
  const int64_t filters = filter.weight.shape()[0];
  const int64_t growth = 2 * filter.padding - 2;
  const Shape out{1, in[1] + growth, in[2] + growth, filters};
  const float* pixels = x.span<float>().data();
  const float* weights = filter.weight.span<float>().data();
  std::vector<std::pair<double, double>> expected;
  for (int64_t at = 0; at < out.numel(); ++at) {
    double sum = filter.bias.span<float>().data()[at % filters];
    double size = 0;
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t row = at / filters / out[2] + tap / 3 - filter.padding;
      const int64_t column = at / filters % out[2] + tap % 3 - filter.padding;
      for (int64_t channel = 0; row >= 0 && row < in[1] && column >= 0 && column < in[2] && channel < in[3];
           ++channel) {
        const double term = double{pixels[(row * in[2] + column) * in[3] + channel]} *
                            weights[(at % filters * in[3] + channel) * 9 + tap];
        sum += term;
        size += std::abs(term);
      }
    }
    expected.emplace_back(sum, 1e-4 + 1e-3 * std::abs(sum) + 1e-6 * size);
  }
  const Program program = compile(filter, x);
  REQUIRE(has_operator(program, "conv2d_channels_last"));
  on_every_machine(program, [&](Instance& model) {
    const auto is_near = [](double got, std::pair<double, double> wanted) {
      return std::abs(got - wanted.first) <= wanted.second;
    };
    CHECK(std::ranges::equal(values_of(model.run(x)), expected, is_near));
  });
}

Tensor random_filters(int64_t channels) { return random_tensor({17, channels, 3, 3}) / 12; }

TEST_CASE("V6: Winograd's method keeps the rounding error of an outlier to the results that depend on it") {
  const Tensor clean = random_tensor({1, 7, 10, 19}, 3);
  const Tensor row = arange(7).view({7, 1, 1});
  const Tensor column = arange(10).view({10, 1});
  const Tensor channel = arange(19);
  const Filter filter{random_filters(19), 1};
  for (const double fill : {300.0, -9999.0, 1e6, 1e20}) {
    INFO("fill ", fill);
    check_filter(filter, masked_fill(clean, (row == 1) & (column >= 6), fill));
    check_filter(filter, masked_fill(clean, (row == 4) & (column == 4) & (channel == 18), fill));
  }
}

TEST_CASE("V6: an outlier is found under weights of zero, beside padding, and beside a channel in larger units") {
  const Tensor clean = random_tensor({1, 9, 9, 16}, 3);
  const Tensor row = arange(9).view({9, 1, 1});
  const Tensor column = arange(9).view({9, 1});
  const Tensor channel = arange(16);
  const Tensor filters = random_filters(16);
  // Every window holds one of these, and most of the weights that meet them are pruned.
  const Tensor grid = (remainder(row, 3) == 1) & (remainder(column, 3) == 1) & (channel == 2);
  check_filter({masked_fill(filters, random_tensor(filters.shape(), 4) < 1, 0), 0}, masked_fill(clean, grid, 1e6));
  // Some windows hold only padding.
  check_filter({filters, 4}, full({1, 2, 2, 16}, 1e6));
  const Tensor units = where(channel == 0, full({}, 1e6), 1);
  check_filter({filters / units.view({16, 1, 1}), 0},
               masked_fill((abs(clean) + 1) * units, (row == 2) & (column == 3) & (channel == 5), 1e6));
}

/// Sums each row of its input, times 1 + 2⁻⁷, which every type of weight holds.
struct LongSum {
  std::string layer;
  WICK_MODULE(LongSum, layer);

  Tensor forward(const Tensor& x) const {
    const Tensor weight = full({1, x.size(1)}, 1 + 0x1p-7);
    return layer == "linear" ? linear(x, weight) : conv1d(x.unsqueeze(2), weight.unsqueeze(2)).squeeze(2);
  }
};

TEST_CASE("V35: a compiled convolution and a reduced layer keep a very long sum precise") {
  constexpr int depth = 1 << 18;
  const Tensor x = full({1, depth}, 0.1);
  for (const char* layer : {"linear", "conv1d"}) {
    const Program program = compile(LongSum{layer}, x, CompileOptions{.weights = WeightType::bf16});
    CHECK(Instance{program}.run(x) == Elements{{depth * double{0.1F} * (1 + 0x1p-7)}, {1, 1}});
  }
}

/// A layer that passes its input on exactly, and a batch norm.
struct Centred {
  static constexpr nn::BatchNormOptions exact{.eps = 0};
  int rank;
  nn::BatchNorm1d norm{2, exact};
  WICK_MODULE(Centred, rank, norm);

  Centred(int dimensions, double mean, double variance) : rank{dimensions} {
    initialize(norm);
    *norm.running_mean = mean;
    *norm.running_var = variance;
  }

  Tensor forward(const Tensor& x) {
    const Tensor identity = tensor({1.F, 0.F, 0.F, 1.F}, {2, 2});
    return rank == 2 ? norm(linear(x, identity)) : norm(conv1d(x.unsqueeze(2), identity.unsqueeze(2))).squeeze(2);
  }
};

TEST_CASE("V6: a batch norm is not folded where its mean would have to cancel, or its scale is infinite") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Tensor far = tensor({40001.F, 39998.F}, {1, 2});
  const Tensor near = tensor({3.F, 0.F}, {1, 2});
  const double deviation = std::sqrt(double{0.007F});
  for (const int rank : {2, 3}) {
    const Elements expected{{1 / deviation, -2 / deviation}, {1, 2}};
    in_every_way(Centred{rank, 40000, 0.007}, [&](auto& run) { CHECK(run(far) == expected); }, far);
    in_every_way(
        Centred{rank, 2, 0}, [&](auto& run) { CHECK(run(near) == Elements{{infinity, -infinity}, {1, 2}}); }, near);

    // Code that was folded for some statistics must not serve others.
    TypeStore store;
    CHECK_FALSE(has_operator(compile(Centred{rank, 2, 0.007}, near, CompileOptions{.store = &store}), "batch_norm"));
    CHECK(Instance{compile(Centred{rank, 40000, 0.007}, far, CompileOptions{.store = &store})}.run(far) == expected);
  }
}

}  // namespace
