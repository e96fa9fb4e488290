// Threads inside an operator: the instance's own, and those of a host. `.ci/full threads` runs these again under TSan.
#include <atomic>
#include <chrono>
#include <thread>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// A product of small integers, which is exact in any order.
struct ExactProduct {
  static constexpr int rows = 50;
  static constexpr int depth = 96;
  static constexpr int columns = 330;

  static float left(int row, int step) { return static_cast<float>((row * 7 + step * 3) % 11 - 5); }
  static float right(int column, int step) { return static_cast<float>((column * 5 + step) % 7 - 3); }

  static Tensor table(int count, float (*element)(int, int)) {
    std::vector<float> values;
    for (int at = 0; at < count * depth; ++at) values.push_back(element(at / depth, at % depth));
    return tensor(values, {count, depth});
  }

  Tensor x = table(rows, left);
  Program program = [this] {
    nn::Linear layer{depth, columns, {.bias = false}};
    layer.weight = table(columns, right);
    return compile(layer, x);
  }();
  std::vector<float> expected = [] {
    std::vector<float> sums(std::size_t{rows} * columns);
    for (int at = 0; at < rows * columns; ++at)
      for (int step = 0; step < depth; ++step)
        sums[static_cast<std::size_t>(at)] += left(at / columns, step) * right(at % columns, step);
    return sums;
  }();

  bool is_given_by(Instance& instance) const {
    detail::fill_arena_with_nan(instance);
    return instance.invoke({x.view()}) && std::ranges::equal(instance.output(0).span<float>(), expected);
  }
};

/// Starts a thread for each share, and leaves none to the caller.
struct SpawningExecutor final : Executor {
  std::atomic<int> batches = 0;
  std::atomic<int> most_shares = 0;

  void run(int shares, Job job) noexcept override {
    ++batches;
    most_shares = std::max(most_shares.load(), shares);
    std::vector<std::thread> threads;
    threads.reserve(static_cast<std::size_t>(shares));
    for (int share = shares; share-- > 0;) threads.emplace_back(job, share);
    for (std::thread& thread : threads) thread.join();
  }
};

TEST_CASE("an instance's own threads give the whole result without allocating, awake or asleep") {
  const ExactProduct product;
  for (const int threads : {2, 5}) {
    Instance instance{product.program, {.threads = threads}};
    for (int call = 0; call < 6; ++call) {
      if (call % 3 == 2) std::this_thread::sleep_for(std::chrono::milliseconds{20});
      bool is_right = false;
      CHECK(count_allocations([&] { is_right = product.is_given_by(instance); }) == 0);
      CHECK(is_right);
    }
    Instance copy = instance.clone();
    instance = Instance{product.program};
    CHECK(product.is_given_by(copy));
  }
}

/// A convolution of small integers, which is exact in any order. With a height of 0 it has one dimension.
struct ExactConvolution {
  enum class Kind : std::uint8_t { plain, transposed, causal, weight_gradient };

  Kind kind;
  int images, channels, filters, height, width, taps;
  int stride = 1, padding = 0, groups = 1;
  DType dtype = DType::f32;

  int rows() const { return std::max(height, 1); }
  int tap_rows() const { return height == 0 ? 1 : taps; }
  int result_rows() const { return height == 0 ? 1 : (height + 2 * padding - taps) / stride + 1; }
  int result_width() const { return kind == Kind::causal ? width : (width + 2 * padding - taps) / stride + 1; }

  Tensor integers(int first, int second, int down, int across, int seed) const {
    std::vector<double> values(static_cast<std::size_t>(first * second * down * across));
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = static_cast<double>((at * at / 3 + at * 7 + static_cast<std::size_t>(seed)) % 5) - 2;
    return height == 0 ? tensor(values, {first, second, across}) : tensor(values, {first, second, down, across});
  }

  // The three tensors of `y = convolution(x, weight)`. Each kind computes one from the other two.
  Tensor x = integers(images, channels, rows(), width, 1);
  Tensor weight = integers(filters, channels / groups, tap_rows(), taps, 2);
  Tensor y = integers(images, filters, result_rows(), result_width(), 3);

  Tensor expected() const {
    const std::span<const double> all[] = {x.span<double>(), weight.span<double>(), y.span<double>()};
    const std::size_t target = kind == Kind::transposed ? 0 : kind == Kind::weight_gradient ? 1 : 2;
    std::vector<double> sums(all[target].size());
    const int members = channels / groups;
    for (int place = 0; place < images * filters * result_rows() * result_width(); ++place) {
      const int map = place / result_width() / result_rows();
      const int first = map / filters * channels + map % filters / (filters / groups) * members;
      for (int tap = 0; tap < tap_rows() * taps; ++tap) {
        const int row = height == 0 ? 0 : place / result_width() % result_rows() * stride + tap / taps - padding;
        const int column = place % result_width() * stride + tap % taps - (kind == Kind::causal ? taps - 1 : padding);
        for (int member = 0; row >= 0 && row < rows() && column >= 0 && column < width && member < members; ++member) {
          const int at[] = {((first + member) * rows() + row) * width + column,
                            (map % filters * members + member) * tap_rows() * taps + tap, place};
          const auto element = [&](std::size_t which) { return all[which % 3].data()[at[which % 3]]; };
          sums.data()[at[target]] += element(target + 1) * element(target + 2);
        }
      }
    }
    return tensor(sums, (target == 0 ? x : target == 1 ? weight : y).shape()).to(dtype);
  }

  /// Of `x`, or of `y` where that is the input.
  Tensor input() const { return (kind == Kind::plain || kind == Kind::causal ? x : y).to(dtype); }

  Program program(bool fuse) const {
    const Tensor w = weight.to(dtype);
    const CompileOptions options{.fuse = fuse};
    if (kind == Kind::causal) {
      nn::CausalConv1d layer{channels, filters, taps, {.groups = groups, .bias = false, .batch = images}};
      layer.weight = w;
      return compile(layer, input(), options);
    }
    const auto convolve = [*this](const Tensor& image, const Tensor& filter) {
      if (height == 0) return conv1d(image, filter, {}, stride, padding, 1, groups);
      return conv2d(image, filter, {}, stride, padding, 1, groups);
    };
    return compile(
        [&](const Tensor& given) {
          if (kind == Kind::plain) return convolve(given, w);
          if (kind == Kind::weight_gradient)
            return grad([&](const Tensor& filter) { return (convolve(x.to(dtype), filter) * given).sum(); })(
                w + given.sum() * 0);
          if (height == 0) return conv_transpose1d(given, w, {}, stride, padding, 0, groups);
          return conv_transpose2d(given, w, {}, stride, padding, 0, groups);
        },
        input(), options);
  }
};

TEST_CASE("every large convolution shares its work between the instance's threads") {
  using enum ExactConvolution::Kind;
  // Between them they are cut by images, groups, positions and filters, on each route.
  const ExactConvolution layers[] = {{plain, 1, 24, 40, 0, 500, 3, 1, 1},
                                     {plain, 1, 200, 200, 0, 9, 3},
                                     {plain, 1, 300, 400, 0, 5, 3},
                                     {plain, 6, 16, 16, 0, 400, 5, 2, 2, 2},
                                     {plain, 1, 64, 64, 0, 300, 1},
                                     {plain, 1, 32, 32, 0, 2000, 7, 1, 3, 32},
                                     {plain, 1, 16, 32, 40, 40, 3, 2, 1},
                                     {plain, 1, 32, 32, 24, 24, 3, 1, 1},
                                     {plain, 1, 8, 20, 41, 45, 5, 2, 2},
                                     {plain, 1, 8, 8, 0, 3000, 5, 1, 0, 1, DType::f64},
                                     {causal, 1, 48, 48, 0, 200, 3},
                                     {causal, 3, 32, 48, 0, 300, 2, 1, 0, 2},
                                     {transposed, 1, 1, 64, 0, 6008, 16, 4, 4},
                                     {transposed, 1, 40, 64, 0, 254, 4, 2, 1},
                                     {transposed, 1, 3, 48, 94, 70, 4, 2, 1},
                                     {transposed, 1, 60, 90, 6, 6, 6, 1, 2},
                                     {transposed, 2, 24, 48, 15, 15, 3, 1, 1, 3},
                                     {transposed, 1, 8, 32, 0, 1400, 8, 2, 3, 1, DType::f64},
                                     {weight_gradient, 3, 16, 30, 12, 12, 3, 1, 1},
                                     {weight_gradient, 2, 2, 60, 30, 30, 3, 1, 1},
                                     {weight_gradient, 2, 18, 36, 20, 20, 3, 1, 1, 3}};
  for (const ExactConvolution& layer : layers) {
    const Tensor expected = layer.expected();
    for (const bool fuse : {false, true}) {
      const Program program = layer.program(fuse);
      for (const int threads : {2, 3}) {
        INFO("layer ", &layer - layers, ", fused ", fuse, ", threads ", threads);
        SpawningExecutor executor;
        Instance instance{program, {.threads = threads, .executor = &executor}};
        detail::fill_arena_with_nan(instance);
        const Tensor result = instance.run(layer.input());
        // Winograd's transforms divide, so that route alone is not exact on integers.
        const bool is_winograd =
            fuse && layer.kind == plain && layer.height > 0 && layer.taps == 3 && layer.stride == 1;
        CHECK((is_winograd ? allclose(result, expected, 0, 1e-3) : equal(result, expected)));
        CHECK(executor.most_shares >= 2);
      }
    }
  }
}

TEST_CASE("the host's threads are used for large work only, by clones too, and in the caller's memory") {
  const ExactProduct product;
  SpawningExecutor executor;
  std::vector<std::byte> memory(Instance::required_bytes(product.program, 3));
  Instance instance{product.program, {.memory = memory, .threads = 3, .executor = &executor}};
  CHECK(product.is_given_by(instance));
  CHECK(executor.most_shares == 3);

  Instance copy = instance.clone();
  executor.batches = 0;
  CHECK(product.is_given_by(copy));
  CHECK(executor.batches > 0);

  executor.batches = 0;
  Instance alone{product.program, {.executor = &executor}};
  CHECK(product.is_given_by(alone));
  nn::Linear small{8, 8};
  initialize(small, 0);
  Instance{compile(small, spec<float, 2, 8>), {.threads = 3, .executor = &executor}}.run(ones({2, 8}));
  CHECK(executor.batches == 0);
}

TEST_CASE("V7, T19: other threads treat denormals as the caller does") {
  nn::Linear layer{256, 256, {.bias = false}};
  layer.weight = ones({256, 256});
  const Tensor x = tensor(std::vector<float>(std::size_t{32} * 256, 1e-41F), {32, 256});
  SpawningExecutor executor;
  const Program program = compile(layer, x);
  for (const bool flushes : {false, true}) {
    executor.batches = 0;
    const Tensor y = Instance{program, {.threads = 2, .executor = &executor, .flush_denormals = flushes}}.run(x);
    CHECK(executor.batches > 0);
    CHECK(std::ranges::count(y.span<float>(), flushes ? 0 : 256 * 1e-41F) == 32 * 256);
  }
}

TEST_CASE("a number of threads that is out of range is refused") {
  const Program program = compile([](const Tensor& x) { return x + 1; }, spec<float, 1>);
  CHECK_ERROR("threads is 0, and must be from 1 to 256", Instance(program, {.threads = 0}));
  CHECK_ERROR("threads is 257", Instance(program, {.threads = 257}));
}

}  // namespace
