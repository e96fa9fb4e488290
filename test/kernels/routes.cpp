// Random calls whose shapes are long, narrow or wide enough for the routes that only such shapes take, in every element
// type and on every instruction set. Each must give what a plain loop gives, eagerly and from an arena full of NaN.
#include <functional>
#include <numeric>
#include <random>

#include "passes/graph_count.hpp"
#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using std::int64_t;
using Numbers = std::vector<double>;
using Tensors = std::vector<Tensor>;

/// Elements as doubles, read by position with broadcasting.
struct Plain {
  Shape shape;
  Numbers values;

  explicit Plain(const Tensor& x) : shape{x.shape()} {
    const Tensor wide = x.to(DType::f64);
    values.assign(wide.span<double>().begin(), wide.span<double>().end());
  }

  double operator()(const Shape& at) const {
    int64_t index = 0;
    for (int dim = 0; dim < shape.rank; ++dim)
      index = index * shape[dim] + (shape[dim] == 1 ? 0 : at[at.rank - shape.rank + dim]);
    return values[static_cast<std::size_t>(index)];
  }

  Numbers line(Shape at, int dim) const {
    Numbers all;
    for (at[dim] = 0; at[dim] < shape[dim]; ++at[dim]) all.push_back((*this)(at));
    return all;
  }
};

double total(const Numbers& all) { return std::accumulate(all.begin(), all.end(), 0.0); }

double log_sum(Numbers all) {
  for (double& value : all) value = std::exp(value);
  return std::log(total(all));
}

class Round {
 public:
  explicit Round(std::uint32_t seed) : random_{seed} {}

  void pointwise() {
    const DType dtype = any_number();
    const Shape shape = matrices();
    Shape part = shape;
    for (int dim = 0; dim < part.rank; ++dim) part[dim] = between(0, 2) == 0 ? 1 : part[dim];
    Tensors inputs{whole_numbers(dtype, shape), whole_numbers(dtype, part)};
    if (between(0, 1) == 0) std::swap(inputs[0], inputs[1]);
    const Plain a{inputs[0]};
    const Plain b{inputs[1]};
    check(
        inputs, [](const Tensors& x) { return where(x[0] < x[1], x[0] * x[1], maximum(x[0], x[1]) + relu(x[1])); },
        shape, [&](const Shape& at) { return a(at) < b(at) ? a(at) * b(at) : a(at) + std::max(b(at), 0.0); });
  }

  /// Large enough to be fused.
  void chain() {
    const DType dtype = real(any_number());
    const Shape shape{between(60, 70), between(70, 80)};
    const Tensors inputs{whole_numbers(dtype, shape), whole_numbers(dtype, {shape[1]}),
                         whole_numbers(dtype, {shape[0], 1})};
    const Plain a{inputs[0]};
    const Plain b{inputs[1]};
    const Plain c{inputs[2]};
    check(
        inputs, [](const Tensors& x) { return abs(x[2] - x[0] * x[1]) * 2; }, shape,
        [&](const Shape& at) { return std::abs(c(at) - a(at) * b(at)) * 2; });
  }

  void reduction() {
    const DType dtype = any_number();
    const Tensor input = whole_numbers(dtype, matrices());
    const Plain x{input};
    const int dim = static_cast<int>(between(0, 2));
    Shape shape = x.shape;
    shape[dim] = 1;
    const auto along = [&](const auto& function, const auto& reference, double tolerance = 0) {
      check(
          {input}, [&](const Tensors& in) { return function(in[0]); }, shape,
          [&](const Shape& at) { return reference(x.line(at, dim)); }, tolerance);
    };
    const auto parity = [](const Numbers& all) { return std::ranges::count(all, 1) % 2 == 0 ? 1 : -1; };
    switch (between(0, 4)) {
      case 0: return along([&](const Tensor& in) { return sum(in, dim, true); }, total);
      case 1: return along([&](const Tensor& in) { return amax(in, dim, true); }, std::ranges::max);
      case 2:
        return along([&](const Tensor& in) { return argmin(in, dim, true); },
                     [](const Numbers& all) { return std::ranges::min_element(all) - all.begin(); });
      case 3:
        return along([&](const Tensor& in) { return prod(where(in == 1, -1, 1).to(real(dtype)), dim, true); }, parity);
      default:
        return along([&](const Tensor& in) { return logsumexp(in.to(real(dtype)), dim, true); }, log_sum, slack(dtype));
    }
  }

  void normalization() {
    const DType dtype = real(any_number());
    const Tensor input = whole_numbers(dtype, {between(2, 20), one_of({3, 16, 37, 300})});
    const Plain x{input};
    const auto standardized = [&](const Shape& at, int dim) {
      Numbers all = x.line(at, dim);
      const double centre = total(all) / static_cast<double>(all.size());
      for (double& value : all) value = (value - centre) * (value - centre);
      return (x(at) - centre) / std::sqrt(total(all) / static_cast<double>(all.size()) + 1e-5);
    };
    check(
        {input}, [](const Tensors& in) { return batch_norm(in[0], {}, {}, {}, {}, true); }, x.shape,
        [&](const Shape& at) { return standardized(at, 0); }, slack(dtype));
    check(
        {input}, [](const Tensors& in) { return log_softmax(in[0], 1); }, x.shape,
        [&](const Shape& at) { return x(at) - log_sum(x.line(at, 1)); }, slack(dtype));
    check(
        {input}, [&](const Tensors& in) { return layer_norm(in[0], x.shape[1]); }, x.shape,
        [&](const Shape& at) { return standardized(at, 1); }, slack(dtype));
  }

  void layout() {
    const Tensor input = whole_numbers(any_number(), matrices());
    const Plain x{input};
    const int64_t step = between(1, 3);
    const Shape shape{2, x.shape[0], x.shape[1], (x.shape[2] + step - 1) / step};
    check(
        {input}, [&](const Tensors& in) { return in[0].flip(2).slice(2, 0, {}, step).expand(shape); }, shape,
        [&](const Shape& at) { return x({at[1], at[2], x.shape[2] - 1 - at[3] * step}); });
  }

  void transposition() {
    const Tensor input = whole_numbers(any_number(), {between(16, 20), one_of({256, 512})});
    const Plain x{input};
    check(
        {input}, [](const Tensors& in) { return (in[0].t() + 1).t(); }, x.shape,
        [&](const Shape& at) { return x(at) + 1; });
  }

  /// Enough work for several threads.
  void threaded() {
    const DType dtype = real(any_number());
    const Shape shape{3, between(140, 150), between(80, 90)};
    const Tensors inputs{whole_numbers(dtype, shape), whole_numbers(dtype, {3, 1, shape[2]})};
    const auto function = [&](const Tensors& x) {
      const Tensor sum = (x[0] + x[1]) * x[0];
      return cat({softmax(sum, 2).transpose(0, 1).flatten(), layer_norm(sum, shape[2]).flip(1).flatten()});
    };
    const std::vector specs{Spec{dtype, shape}, Spec{dtype, inputs[1].shape()}};
    Instance instance{compile(function, specs, CompileOptions{.optimize = false}),
                      {.threads = static_cast<int>(between(2, 3))}};
    detail::fill_arena_with_nan(instance);
    REQUIRE(all(instance.run(inputs) == function(inputs)).item<bool>());
  }

  void ordering() {
    const int64_t size = one_of({40, 300, 300, 300, 5000});
    const int64_t k = between(1, size);
    const bool largest = between(0, 1) == 0;
    const DType dtype = any_number();
    const Tensor input = whole_numbers(dtype, {size}, dtype == DType::u8 ? 255 : one_of({3, 3000, 3'000'000}));
    const Plain x{input};
    std::vector<std::size_t> order(x.values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t at) { return std::pair{largest ? -x.values[at] : x.values[at], at}; });
    check(
        {input}, [&](const Tensors& in) { return in[0].topk(k, 0, largest).indices; }, {k},
        [&](const Shape& at) { return order[static_cast<std::size_t>(at[0])]; });
  }

  void product() {
    const DType dtype = one_of({DType::f64, DType::f64, DType::i32, DType::i64});
    const Shape shape{between(1, 2), between(1, 14), between(1, 70)};
    const int64_t depth = one_of({1, 7, 30, 150});
    const bool is_linear = between(0, 1) == 0;
    const Tensor left = whole_numbers(dtype, {shape[0], shape[1], depth});
    const Tensor right = whole_numbers(dtype, is_linear ? Shape{shape[2], depth} : Shape{shape[0], depth, shape[2]});
    const Tensor bias = whole_numbers(dtype, {shape[2]});
    const Plain a{left};
    const Plain b{right};
    const Plain c{bias};
    check(
        {left, right, bias},
        [&](const Tensors& x) { return is_linear ? linear(x[0], x[1], x[2]) : matmul(x[0], x[1]) + x[2]; }, shape,
        [&](const Shape& at) {
          double sum = c(at);
          for (int64_t step = 0; step < depth; ++step)
            sum += a({at[0], at[1], step}) * (is_linear ? b({at[2], step}) : b({at[0], step, at[2]}));
          return sum;
        });
  }

  /// With the gradient of its weight, where the result is its own cotangent.
  void convolution() {
    const DType dtype = real(any_number());
    const int64_t groups = between(1, 2);
    const int64_t taps = between(1, 3);
    const int64_t stride = between(1, 2);
    const int64_t padding = between(0, 2);
    const int64_t channels = one_of({1, 2, 2, 15});
    const int64_t filters = between(1, 7);
    const Tensors inputs{whole_numbers(dtype, {between(1, 2), groups * channels, between(3, 6), one_of({3, 5, 36})}, 2),
                         whole_numbers(dtype, {groups * filters, channels, taps, taps}, 2)};
    const Plain x{inputs[0]};
    const Plain w{inputs[1]};
    const auto length = [&](int dim) { return (x.shape[dim] + 2 * padding - taps) / stride + 1; };
    const Shape shape{x.shape[0], groups * filters, length(2), length(3)};
    const auto under = [&](const Shape& at, const Shape& tap) {
      const int64_t row = at[2] * stride + tap[2] - padding;
      const int64_t column = at[3] * stride + tap[3] - padding;
      const bool is_inside = row >= 0 && row < x.shape[2] && column >= 0 && column < x.shape[3];
      return is_inside ? x({at[0], at[1] / filters * channels + tap[1], row, column}) : 0;
    };
    const auto convolve = [&](const Tensors& in) { return conv2d(in[0], in[1], {}, stride, padding, 1, groups); };
    check(inputs, convolve, shape, [&](const Shape& at) {
      double sum = 0;
      each({1, channels, taps, taps},
           [&](const Shape& tap) { sum += under(at, tap) * w({at[1], tap[1], tap[2], tap[3]}); });
      return sum;
    });
    const Tensor weights = whole_numbers(dtype, shape, 2);
    const Plain g{weights};
    const auto gradient = [&](const Tensors& in) {
      return grad([&](const Tensor& weight) { return sum(convolve({in[0], weight}) * weights); })(in[1]);
    };
    check(inputs, gradient, w.shape, [&](const Shape& tap) {
      double sum = 0;
      each({shape[0], 1, shape[2], shape[3]}, [&](Shape at) {
        at[1] = tap[0];
        sum += under(at, tap) * g(at);
      });
      return sum;
    });
  }

  void transposed_depthwise() {
    const int64_t taps = between(1, 4);
    const int64_t stride = between(1, 3);
    const int64_t dilation = between(1, 3);
    const int64_t padding = between(0, 3);
    const int64_t extra = between(0, std::max(stride, dilation) - 1);
    const DType dtype = real(any_number());
    const Tensors inputs{whole_numbers(dtype, {between(1, 2), 3, between(7, 9), between(7, 20)}),
                         whole_numbers(dtype, {3, 1, taps, taps}), whole_numbers(dtype, {3})};
    const Plain x{inputs[0]};
    const Plain w{inputs[1]};
    const Plain bias{inputs[2]};
    const auto length = [&](int dim) {
      return (x.shape[dim] - 1) * stride - 2 * padding + (taps - 1) * dilation + extra + 1;
    };
    check(
        inputs,
        [&](const Tensors& in) { return conv_transpose2d(in[0], in[1], in[2], stride, padding, extra, 3, dilation); },
        {x.shape[0], 3, length(2), length(3)},
        [&](const Shape& at) {
          double sum = bias({at[1]});
          each({taps, taps}, [&](const Shape& tap) {
            const int64_t row = at[2] + padding - tap[0] * dilation;
            const int64_t column = at[3] + padding - tap[1] * dilation;
            if (row >= 0 && column >= 0 && row % stride == 0 && column % stride == 0 && row / stride < x.shape[2] &&
                column / stride < x.shape[3])
              sum += x({at[0], at[1], row / stride, column / stride}) * w({at[1], 0, tap[0], tap[1]});
          });
          return sum;
        });
  }

  void pool() {
    const int64_t taps = between(1, 5);
    const int64_t stride = between(1, 5);
    const Tensor input = whole_numbers(real(any_number()), {1, 2, one_of({30, 300, 1500})});
    const Plain x{input};
    check(
        {input}, [&](const Tensors& in) { return max_pool1d(in[0], taps, stride); },
        {1, 2, (x.shape[2] - taps) / stride + 1},
        [&](const Shape& at) {
          double best = -100;
          for (int64_t tap = 0; tap < taps; ++tap) best = std::max(best, x({0, at[1], at[2] * stride + tap}));
          return best;
        });
  }

 private:
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() >> 4) % (high - low + 1); }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  DType any_number() { return one_of({DType::f32, DType::f64, DType::i32, DType::i64, DType::u8}); }
  static DType real(DType dtype) { return dtype == DType::f32 || dtype == DType::i32 ? DType::f32 : DType::f64; }
  static double slack(DType dtype) { return real(dtype) == DType::f32 ? 1e-5 : 1e-13; }

  /// Many narrow rows, a few wide ones, or something between.
  Shape matrices() {
    const int64_t outer = between(1, 2);
    switch (between(0, 2)) {
      case 0: return {outer, one_of({16, 70, 700}), between(1, 13)};
      case 1: return {outer, between(1, 4), one_of({64, 131, 1100})};
      default: return {outer, between(10, 40), between(10, 40)};
    }
  }

  /// Sums of these are exact in any order.
  Tensor whole_numbers(DType dtype, const Shape& shape, int64_t most = 9) {
    std::vector<int64_t> values(static_cast<std::size_t>(shape.numel()));
    for (int64_t& value : values) value = between(dtype == DType::u8 ? 0 : -most, most);
    return tensor(values, shape).to(dtype);
  }

  template <class Visit>
  static void each(const Shape& shape, Visit visit) {
    for (int64_t index = 0; index < shape.numel(); ++index) {
      Shape at = shape;
      int64_t rest = index;
      for (int dim = shape.rank - 1; dim >= 0; rest /= shape[dim--]) at[dim] = rest % shape[dim];
      visit(at);
    }
  }

  static void check(const Tensors& inputs, const std::function<Tensor(const Tensors&)>& function, const Shape& shape,
                    const std::function<double(const Shape&)>& reference, double tolerance = 0) {
    Numbers expected;
    each(shape, [&](const Shape& at) { expected.push_back(reference(at)); });
    const auto matches = [&](const Tensor& actual) {
      const auto is_near = [&](double got, double wanted) {
        return std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted));
      };
      return actual.shape() == shape && std::ranges::equal(Plain{actual}.values, expected, is_near);
    };
    REQUIRE(matches(function(inputs)));
    std::vector<Spec> specs;
    for (const Tensor& input : inputs) specs.emplace_back(input.dtype(), input.shape());

    for (const char* name : instruction_sets) {
      const InstructionSetCap cap{name};
      CAPTURE(std::string{name});
      Instance instance{compile([&](const Tensors& x) { return function(x); }, specs)};
      detail::fill_arena_with_nan(instance);
      REQUIRE(matches(instance.run(inputs)));
    }
  }

  std::mt19937 random_;
};

TEST_CASE("long, narrow and wide calls of every element type match plain loops") {
  constexpr void (Round::* kinds[])() = {&Round::pointwise,
                                         &Round::reduction,
                                         &Round::normalization,
                                         &Round::reduction,
                                         &Round::layout,
                                         &Round::ordering,
                                         &Round::product,
                                         &Round::convolution,
                                         &Round::reduction,
                                         &Round::pool,
                                         &Round::transposed_depthwise,
                                         &Round::transposition,
                                         &Round::chain};
  for (std::uint32_t seed = 0, count = random_graph_count(300); seed < count; ++seed) {
    CAPTURE(seed);
    Round round{seed};
    if (seed % 49 == 0) round.threaded();
    else (round.*kinds[seed % std::size(kinds)])();
  }
}

}  // namespace
