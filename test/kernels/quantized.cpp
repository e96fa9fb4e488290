// The kernels of quantised weights and of integer layers, against plain loops that follow docs/file-format.md.
#include <algorithm>
#include <array>
#include <bit>

#include "harness.hpp"

namespace kernel_test {
namespace {

template <class Test>
void on_each_integer_set(Test test) {
  std::size_t count = 0;
  on_each_instruction_set([&](Random& random) { ++count, test(random); }, wick::test::integer_instruction_sets);
  CHECK(count == wick::test::integer_instruction_sets.size());
}

template <class Make>
Array generated(DType dtype, const Shape& shape, Make make) {
  Values values(static_cast<std::size_t>(shape.numel()));
  for (double& value : values) value = static_cast<double>(make());
  return {dtype, shape, values};
}

/// Multiples of 1/16, from -2 to 2.
Array sixteenths(Random& random, const Shape& shape) {
  return generated(f32, shape, [&] { return static_cast<double>(random.between(-32, 32)) / 16; });
}

struct LayerEnding {
  bool has_tanh = false;
  double low = -inf;
  double high = inf;

  Attributes before(const Attributes& rest) const {
    Attributes all = rest;
    all.insert(all.begin(), {has_tanh ? 1 : 0, std::bit_cast<i64>(low), std::bit_cast<i64>(high)});
    return all;
  }
  double operator()(double x) const {
    return has_tanh ? std::tanh(std::clamp(x, low, high)) : std::clamp(x, low, high);
  }
};

LayerEnding any_ending(Random& random) {
  return random.between(0, 2) > 0 ? LayerEnding{} : LayerEnding{random.between(0, 1) == 0, -1.5, 2};
}

using Block = std::array<double, 64>;

Block hadamard(const Block& x) {
  Block y{};
  double* const sums = y.data();
  for (unsigned column = 0; const double value : x) {
    for (unsigned row = 0; row < 64; ++row) sums[row] += __builtin_parity(row & column) != 0 ? -value : value;
    ++column;
  }
  return y;
}

struct BlockMatrix {
  Array levels;
  Array block_scales;
  Array feature_scales;

  i64 features() const { return feature_scales.size(); }
  i64 blocks() const { return levels.shape()[1]; }

  /// The levels of one block of one row, times their scale.
  Block rotated(i64 row, i64 block) const {
    constexpr int nibbles[] = {-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127};
    const i64 place = row / 16 * blocks() + block;
    const i64 bytes = levels.shape()[2];
    const auto scale =
        std::bit_cast<float>(std::uint32_t{block_scales.get<std::uint16_t>(place * 16 + row % 16)} << 16);
    const unsigned char* const own = levels.bytes.data() + place * bytes + row % 16 * 4;
    Block values;
    for (int at = 0; double& value : values) {
      const int level =
          bytes == 1024 ? own[at / 4 * 64 + at % 4] - 128 : nibbles[own[at / 8 * 64 + at % 4] >> (at & 4) & 15];
      value = level * double{scale};
      ++at;
    }
    return values;
  }

  Values widened(i64 rows) const {
    Values all;
    for (i64 row = 0; row < rows; ++row)
      for (i64 block = 0; block < blocks(); ++block)
        for (i64 at = 64 * block; const double value : hadamard(rotated(row, block)))
          if (at < features()) all.push_back(value * feature_scales[at++]);
    return all;
  }
};

/// Any bytes are levels. The feature scales are powers of two, so that sixteenths are rotated exactly.
BlockMatrix random_blocks(Random& random, i64 bits, i64 rows, i64 features) {
  const i64 panels = (rows + 15) / 16;
  const i64 blocks = (features + 63) / 64;
  BlockMatrix matrix{{u8, {panels, blocks, 128 * bits}}, {bf16, {panels, blocks, 16}}, generated(f32, {features}, [&] {
                       return std::array{-0x1p-6, 0x1p-6, -0x1p-7,
                                         0x1p-8}[static_cast<std::size_t>(random.between(0, 3))];
                     })};
  for (unsigned char& byte : matrix.levels.bytes) byte = static_cast<unsigned char>(random.between(0, 255));
  for (i64 at = 0; at < matrix.block_scales.size(); ++at)
    matrix.block_scales.set(at, static_cast<std::uint16_t>(random.between(0x3b80, 0x3c80)));
  return matrix;
}

/// A sum, and how far from it rounding may take a kernel.
struct BoundedSum {
  double value = 0;
  double slack = 0;
};

std::vector<BoundedSum> block_product(const Array& x, const BlockMatrix& matrix, i64 columns, bool rounds_input) {
  const i64 rows = x.shape()[0];
  std::vector<BoundedSum> sums(static_cast<std::size_t>(rows * columns));
  for (i64 block = 0; block < matrix.blocks(); ++block) {
    std::vector<Block> weights;
    for (i64 column = 0; column < columns; ++column) weights.push_back(matrix.rotated(column, block));
    for (i64 row = 0; row < rows; ++row) {
      Block input{};
      for (i64 at = 64 * block; double& value : input) {
        if (at < matrix.features()) value = x[row * matrix.features() + at] * matrix.feature_scales[at];
        ++at;
      }
      input = hadamard(input);
      const double step = std::max(std::ranges::max(input), -std::ranges::min(input)) / 127;
      double rounded[64];
      double doubt[64];
      for (int at = 0; const double value : input) {
        const bool rounds = rounds_input && step > 0;
        rounded[at] = rounds ? std::nearbyint(value / step) * step : value;
        // A tie may go either way.
        doubt[at] = 1e-6 * std::abs(value) + (rounds && std::abs(value - rounded[at]) > 0.4999 * step ? step : 0);
        ++at;
      }
      for (BoundedSum* sum = sums.data() + row * columns; const Block& weight : weights) {
        for (int at = 0; const double value : weight) {
          sum->value += value * rounded[at];
          sum->slack += std::abs(value) * doubt[at++];
        }
        ++sum;
      }
    }
  }
  return sums;
}

TEST_CASE("quantized_linear matches a plain product on each of its routes") {
  // Rows, features and columns: on both sides of each route's limit, of a tile, of a panel and of a band.
  constexpr i64 shapes[][3] = {{1, 1, 1},     {1, 200, 131}, {2, 64, 65},  {3, 65, 17}, {4, 63, 70},
                               {13, 130, 33}, {7, 700, 5},   {25, 7, 100}, {265, 9, 3}, {275, 66, 18}};
  Random random;
  for (const auto& sizes : shapes) {
    for (const int kind : {0, 1, 2, 3}) {
      const Shape result{sizes[0], sizes[2]};
      const bool rounds_input = kind > 1;
      INFO(sizes[0], " by ", sizes[1], " by ", sizes[2], ", kind ", kind);
      const BlockMatrix matrix = random_blocks(random, kind % 2 == 0 ? 8 : 4, result[1], sizes[1]);
      std::vector operands{sixteenths(random, {result[0], sizes[1]}), matrix.levels, matrix.block_scales,
                           matrix.feature_scales};
      std::vector<BoundedSum> sums = block_product(operands[0], matrix, result[1], rounds_input);
      for (const Shape& added : {Shape{result[1]}, result}) {
        if (random.between(0, 3) == 0) break;
        operands.push_back(sixteenths(random, added));
        for (i64 at = 0; BoundedSum & sum : sums) sum.value += operands.back()[at++ % added.numel()];
      }
      const LayerEnding ending = any_ending(random);
      on_each_integer_set([&](Random& /*unused*/) {
        const Array y = call(Op::quantized_linear, operands, ending.before({result[1], rounds_input}));
        REQUIRE(y.shape() == result);
        int wrong = 0;
        for (i64 at = 0; const BoundedSum& sum : sums)
          wrong += std::abs(y.get<float>(at++) - ending(sum.value)) <= sum.slack + 2e-6 ? 0 : 1;
        CHECK(wrong == 0);
      });
    }
  }
}

TEST_CASE("quantized_linear does not saturate at the largest levels") {
  // One feature rotates to 64 equal levels.
  for (const i64 rows : {1, 5}) {
    for (const double byte : {0, 255}) {
      for (const float x : {127.0F, -127.0F}) {
        Array input = generated(f32, {rows, 64}, [] { return 0; });
        for (i64 row = 0; row < rows; ++row) input.set(64 * row, x);
        const std::vector operands{input, generated(u8, {1, 1, 1024}, [&] { return byte; }),
                                   [] {
                                     Array ones = list(std::vector<std::uint16_t>(16, 0x3f80), bf16);
                                     ones.type.shape = {1, 1, 16};
                                     return ones;
                                   }(),
                                   generated(f32, {64}, [] { return 1; })};
        on_each_integer_set([&](Random& /*unused*/) {
          check_each(
              call(Op::quantized_linear, operands, LayerEnding{}.before({16, 1})),
              [&](const Shape&) { return 64 * (byte - 128) * x; }, 1e-6);
        });
      }
    }
  }
}

TEST_CASE("quantized_embedding and widen_weight give the weight that the format describes") {
  Random random;
  for (const i64 bits : {8, 4}) {
    for (const Shape& shape : {Shape{1, 1, 1}, Shape{19, 23, 3}, Shape{33, 64, 2}}) {
      const i64 features = shape.numel(1, 3);
      const BlockMatrix matrix = random_blocks(random, bits, shape[0], features);
      const Values weight = matrix.widened(shape[0]);
      const Array indices = generated(i32, {2, 5}, [&] { return random.between(0, shape[0] - 1); });
      on_each_integer_set([&](Random& /*unused*/) {
        std::vector operands{matrix.levels, matrix.block_scales, matrix.feature_scales};
        check_values(call(Op::widen_weight, operands, {shape.begin(), shape.end()}), weight, 1e-6);
        operands.push_back(indices);
        check_each(
            call(Op::quantized_embedding, operands, {shape[0]}),
            [&](const Shape& at) {
              return weight.begin()[indices.get<std::int32_t>(at[0] * 5 + at[1]) * features + at[2]];
            },
            1e-6);
      });
    }
  }
}

TEST_CASE("quantize_weight writes the format, and the same bytes on every instruction set") {
  Random random;
  const Array weight = sixteenths(random, {19, 150});
  Array turned{f32, {150, 19}};
  for (i64 at = 0; at < weight.size(); ++at) turned.set(at % 150 * 19 + at / 150, weight.get<float>(at));
  for (const i64 bits : {8, 4}) {
    const std::vector<Array> parts = call_for_all(Op::quantize_weight, {weight}, {bits, 0});
    double errors = 0;
    double squares = 0;
    for (i64 at = 0; const double kept : BlockMatrix{parts[0], parts[1], parts[2]}.widened(19)) {
      errors += std::pow(kept - weight[at], 2);
      squares += std::pow(weight[at++], 2);
    }
    CHECK(std::sqrt(errors / squares) < (bits == 8 ? 0.007 : 0.1));
    on_each_integer_set([&](Random& /*unused*/) {
      CHECK(std::ranges::equal(call_for_all(Op::quantize_weight, {turned}, {bits, 1}), parts, {}, &Array::bytes,
                               &Array::bytes));
    });
  }
}

Array one_number(double value) { return {f32, Shape{}, {value}}; }

/// The level of one channel of one pixel.
double level_in(const Array& words, i64 pixel, i64 channel) {
  return words.get<std::uint8_t>(4 * pixel * words.shape()[words.shape().rank - 1] + channel);
}

TEST_CASE("quantize and fake_quantize round to a given grid, with ties to even") {
  on_each_integer_set([](Random& random) {
    for (const i64 channels : {1, 2, 3, 4, 5, 17, 36}) {
      CAPTURE(channels);
      const i64 pixels = channels < 4 ? 300 : 7;
      const auto zero = static_cast<double>(random.between(0, 255));
      Array x =
          generated(f32, {pixels, channels}, [&] { return static_cast<double>(random.between(-1200, 1200)) / 16; });
      x.set(0, 3e38F);
      x.set(1, -3e38F);
      const auto level = [&](i64 at) { return std::clamp(std::nearbyint(x[at] * 4) + zero, 0.0, 255.0); };
      const std::vector operands{x, one_number(0.25), one_number(zero)};
      check_each(call(Op::fake_quantize, operands),
                 [&](const Shape& at) { return (level(index_of(at, x.shape())) - zero) / 4; });
      const std::vector<Array> results = call_for_all(Op::quantize, operands, {0});
      check_values(results[1], {0.25, zero});
      int wrong = 0;
      for (i64 at = 0; at < x.size(); ++at)
        wrong += level_in(results[0], at / channels, at % channels) != level(at) ? 1 : 0;
      CHECK(wrong == 0);
    }
    check_values(call(Op::fake_quantize, {list(f32, {nan, inf, -inf, 1}), one_number(1), one_number(3)}),
                 {nan, nan, nan, 1});
    for (const Values& grid : {Values{0, 0}, {-1, 0}, {inf, 0}, {nan, 0}, {1, -1}, {1, 256}, {1, nan}})
      check_values(call(Op::fake_quantize, {list(f32, {1}), one_number(grid[0]), one_number(grid[1])}), {nan});
  });
}

TEST_CASE("quantize gives each image the finest grid, and marks one that is not finite") {
  on_each_integer_set([](Random& random) {
    for (const i64 channels : {1, 3, 4, 6, 33}) {
      CAPTURE(channels);
      const i64 count = 23 * channels;
      // Of both signs, positive, negative, zero, and three with an element that is not finite.
      Array x = sixteenths(random, {7, 23, channels});
      for (i64 at = 0; at < count; ++at) {
        x.set(count + at, x.get<float>(at) + 3);
        x.set(2 * count + at, x.get<float>(at) * 1e20F - 3e20F);
        x.set(3 * count + at, 0.0F);
      }
      for (i64 image = 4; const double bad : {nan, inf, -inf})
        x.set(count * image++ + random.between(0, count - 1), static_cast<float>(bad));
      const std::vector<Array> results = call_for_all(Op::quantize, {x}, {1});
      for (i64 image = 0; image < 4; ++image) {
        const double scale = results[1][2 * image];
        double low = 0;
        double high = 0;
        int wrong = 0;
        for (i64 at = image * count; at < (image + 1) * count; ++at) {
          low = std::min(low, x[at]);
          high = std::max(high, x[at]);
          const double level = level_in(results[0], at / channels, at % channels) - results[1][2 * image + 1];
          wrong += std::abs(level * scale - x[at]) <= 0.5001 * scale ? 0 : 1;
        }
        CHECK(wrong == 0);
        CHECK(std::abs(255 * scale - (high - low)) <= 1e-6 * (high - low) + 1e-35);
      }
      for (i64 image = 4; image < 7; ++image) CHECK(std::isnan(results[1][2 * image]));
    }
  });
}

/// Of words [filters, channels / 4, kh, kw].
int filter_level(const Array& words, i64 filter, i64 channel, i64 tap) {
  const Shape& shape = words.shape();
  return words.get<std::int8_t>(4 * ((filter * shape[1] + channel / 4) * shape[2] * shape[3] + tap) + channel % 4);
}

TEST_CASE("quantize_filters rounds each kernel so that its errors cancel, or finds the step that it has") {
  Random random;
  Array weight = sixteenths(random, {5, 6, 2, 3});
  for (i64 at = 0; at < 36; ++at) weight.set(at, 0.0F);
  for (const i64 exact : {0, 1}) {
    const std::vector<Array> results = call_for_all(Op::quantize_filters, {weight}, {0, exact});
    for (i64 filter = 0; filter < 5; ++filter) {
      const double step = results[1][filter];
      int largest = 0;
      double kernel_error = 0;
      for (i64 at = 0; at < 48; ++at) {
        const int level = filter_level(results[0], filter, at / 6, at % 6);
        largest = std::max(largest, std::abs(level));
        const double error = level * step - (at < 36 ? weight[36 * filter + at] : 0);
        CHECK(std::abs(error) <= (exact != 0 ? 1e-4 : 0.9999) * step);
        kernel_error += error;
        if (at % 6 == 5) CHECK(std::abs(std::exchange(kernel_error, 0)) <= 0.5001 * step);
      }
      if (exact == 0) CHECK(largest == (filter == 0 ? 0 : 127));
    }
  }
  const std::vector<Array> widest = call_for_all(Op::quantize_filters, {{f32, {3, 1}, {-64, 63.5, 0.5}}}, {1, 1});
  CHECK(widest[0].bytes == std::vector<unsigned char>{128, 127, 1, 0});
  check_values(widest[1], {0.5});
  CHECK_THROWS_WITH(call(Op::quantize_filters, {{f32, {1, 3}, {64, -63.5, 0.5}}}, {0, 1}),
                    doctest::Contains{"lies on no grid"});
  CHECK_THROWS_WITH(call(Op::quantize_filters, {{f32, {1, 2}, {1, nan}}}, {0, 0}), doctest::Contains{"not finite"});
}

/// Random bytes, unless `byte` is one.
Array words_of(Random& random, const Shape& shape, int byte = -1) {
  Array words{i32, shape};
  for (unsigned char& each : words.bytes) each = static_cast<unsigned char>(byte < 0 ? random.between(0, 255) : byte);
  return words;
}

/// The same along both axes.
struct SquareWindow {
  i64 stride = 1;
  i64 before = 0;
  i64 after = 0;
  i64 dilation = 1;

  Attributes with_groups(i64 groups) const {
    return {groups, stride, before, after, dilation, stride, before, after, dilation};
  }

  /// Calls `visit(pixel, tap)` for the taps of a result at [image, row, column] that lie inside the input.
  template <class Visit>
  void each_tap(const Shape& input, const Shape& weight, const Shape& at, Visit visit) const {
    for (i64 tap = 0; tap < weight[2] * weight[3]; ++tap) {
      const i64 row = at[1] * stride - before + tap / weight[3] * dilation;
      const i64 column = at[2] * stride - before + tap % weight[3] * dilation;
      if (row >= 0 && row < input[1] && column >= 0 && column < input[2])
        visit((at[0] * input[1] + row) * input[2] + column, tap);
    }
  }
};

/// Its scales are powers of two, so that nothing rounds while the sums are below 2^24.
struct IntegerLayer {
  Array x;
  Array weight;
  Array bias;
  Array scale;
  Array grids;

  IntegerLayer(Random& random, const Shape& image, i64 filters, i64 taps)
      : x{words_of(random, image)},
        weight{words_of(random, {filters, image[3], taps, taps})},
        bias{sixteenths(random, {filters})},
        scale{generated(f32, {filters}, [&] { return random.between(0, 1) == 0 ? 0x1p-8 : -0x1p-9; })},
        grids{f32, {image[0], 2}} {
    for (i64 at = 0; at < image[0]; ++at) {
      grids.set(2 * at, at == 0 ? 0x1p-6F : 0x1p-7F);
      grids.set(2 * at + 1, static_cast<float>(random.between(0, 255)));
    }
  }

  double result(const Shape& at, const SquareWindow& window = {}) const {
    const auto zero = static_cast<int>(grids.get<float>(2 * at[0] + 1));
    const i64 words = x.shape()[3];
    const i64 taps = weight.shape().numel(2, 4);
    i64 sum = 0;
    window.each_tap(x.shape(), weight.shape(), at, [&](i64 pixel, i64 tap) {
      const unsigned char* const levels = x.bytes.data() + 4 * pixel * words;
      const unsigned char* const filter = weight.bytes.data() + 4 * (at[3] * words * taps + tap);
      for (i64 channel = 0; channel < 4 * words; ++channel)
        sum += i64{levels[channel] - zero} * static_cast<std::int8_t>(filter[channel / 4 * 4 * taps + channel % 4]);
    });
    return static_cast<double>(sum) * grids.get<float>(2 * at[0]) * scale.get<float>(at[3]) + bias.get<float>(at[3]);
  }
};

template <class Reference>
Values values_at(const Shape& shape, Reference reference) {
  Values all;
  for (i64 at = 0; at < shape.numel(); ++at) all.push_back(reference(position_of(at, shape)));
  return all;
}

TEST_CASE("integer_conv2d and integer_linear give exact sums, and pad with the zero point") {
  Random random;
  for (int round = 0; round < 36; ++round) {
    CAPTURE(round);
    const bool is_linear = round % 3 == 0;
    const i64 taps = is_linear ? 1 : random.between(1, 3);
    const SquareWindow window = is_linear || round % 4 == 0 ? SquareWindow{}
                                                            : SquareWindow{random.between(1, 2), random.between(0, 2),
                                                                           random.between(0, 2), random.between(1, 2)};
    const Shape image{is_linear ? 1 : random.between(1, 2), random.between(is_linear ? 1 : 5, 6),
                      random.between(is_linear ? 1 : 5, 7), random.between(1, 6)};
    const IntegerLayer layer{random, image, random.between(1, round % 2 == 0 ? 70 : 20), taps};
    const auto slid = [&](i64 size) {
      return (size + window.before + window.after - (taps - 1) * window.dilation - 1) / window.stride + 1;
    };
    const Shape shape{image[0], slid(image[1]), slid(image[2]), layer.bias.size()};
    std::vector operands{layer.x, layer.weight, layer.bias, layer.scale, layer.grids};
    if (random.between(0, 1) == 0) operands.push_back(sixteenths(random, shape));
    const LayerEnding ending = any_ending(random);
    const Values expected = values_at(shape, [&](const Shape& at) {
      return ending(layer.result(at, window) + (operands.size() > 5 ? element(operands[5], at) : 0));
    });
    on_each_integer_set([&](Random& /*unused*/) {
      for (const bool frozen : {false, true})
        check_values(is_linear ? call(Op::integer_linear, operands, ending.before({}), frozen)
                               : call(Op::integer_conv2d, operands, ending.before(window.with_groups(1)), frozen),
                     expected, ending.has_tanh ? 1e-6 : 0);
    });
  }
}

TEST_CASE("integer sums neither saturate nor overflow, up to the longest that the rule accepts") {
  Random random;
  for (const i64 words : {1, 1 << 14}) {
    for (const int weight : {128, 127}) {
      for (const int level : {255, 0}) {
        const std::vector operands{words_of(random, {2, words}, level), words_of(random, {2, words, 1, 1}, weight),
                                   list(f32, {0, 0}), list(f32, {1, 1}), Array{f32, {1, 2}, {1, 255.0 - level}}};
        const double sum = 4 * static_cast<double>(words) * (2 * level - 255) * static_cast<std::int8_t>(weight);
        on_each_integer_set([&](Random& /*unused*/) {
          check_values(call(Op::integer_linear, operands, LayerEnding{}.before({})), Values(4, sum));
        });
      }
    }
  }
  const i64 more = (1 << 14) + 1;
  CHECK_THROWS_WITH(
      call(Op::integer_linear, {{i32, {1, more}}, {i32, {1, more, 1, 1}}, {f32, {1}}, {f32, {1}}, {f32, {1, 2}}},
           LayerEnding{}.before({})),
      doctest::Contains{"could overflow"});
}

TEST_CASE("integer_expanded_depthwise matches its two layers, as f32 and on the grid of its clamp") {
  Random random;
  for (int round = 0; round < 12; ++round) {
    CAPTURE(round);
    const bool quantizes = round % 2 == 0;
    const i64 channels = quantizes ? 4 * random.between(4, 18) : random.between(16, 70);
    const i64 taps = round % 3 == 0 ? 5 : 3;
    const SquareWindow window{random.between(1, 2), random.between(0, 2), random.between(0, 2)};
    const Shape image{2, random.between(5, 6), random.between(5, 9), random.between(1, 5)};
    const IntegerLayer inner{random, image, channels, 1};
    const Array filters = sixteenths(random, {channels, 1, taps, taps});
    const Array bias = sixteenths(random, {channels});
    const LayerEnding between{false, 0, 6};
    const LayerEnding ending = quantizes ? LayerEnding{false, round % 4 == 0 ? 0.0 : -1.5, 6} : any_ending(random);
    const Values wide =
        values_at({2, image[1], image[2], channels}, [&](const Shape& at) { return between(inner.result(at)); });
    const auto slid = [&](i64 size) { return (size + window.before + window.after - taps) / window.stride + 1; };
    const Values expected = values_at({2, slid(image[1]), slid(image[2]), channels}, [&](const Shape& at) {
      double sum = 0;
      window.each_tap(image, filters.shape(), at, [&](i64 pixel, i64 tap) {
        sum += wide.begin()[pixel * channels + at[3]] * filters.get<float>(at[3] * taps * taps + tap);
      });
      return ending(sum / 2 + bias[at[3]]);
    });
    const std::vector operands{inner.x,      filters,    bias,        generated(f32, {channels}, [] { return 0.5; }),
                               inner.weight, inner.bias, inner.scale, inner.grids};
    Attributes attributes = ending.before(window.with_groups(channels));
    for (const i64 word : between.before({quantizes})) attributes.push_back(word);
    on_each_integer_set([&](Random& /*unused*/) {
      for (const bool frozen : {false, true}) {
        const std::vector<Array> results = call_for_all(Op::integer_expanded_depthwise, operands, attributes, frozen);
        if (!quantizes) {
          check_values(results[0], expected, 1e-5);
          continue;
        }
        const double step = (ending.high - ending.low) / 255;
        const double zero = std::nearbyint(-ending.low / step);
        check_values(results[1], {step, zero, step, zero}, 1e-8);
        int wrong = 0;
        for (i64 at = 0; const double value : expected)
          wrong += std::abs(results[0].get<std::uint8_t>(at++) - zero - value / step) <= 0.501 ? 0 : 1;
        CHECK(wrong == 0);
      }
    });
  }
}

TEST_CASE("an image without pixels still gets a grid") {
  Random random;
  const IntegerLayer inner{random, {2, 0, 3, 1}, 16, 1};
  Attributes attributes = LayerEnding{false, 0, 6}.before(SquareWindow{1, 1, 1}.with_groups(16));
  for (const i64 word : LayerEnding{}.before({1})) attributes.push_back(word);
  const std::vector operands{
      inner.x,    sixteenths(random, {16, 1, 3, 3}), inner.bias, inner.scale, inner.weight, inner.bias, inner.scale,
      inner.grids};
  for (const Array& grids : {call_for_all(Op::integer_expanded_depthwise, operands, attributes)[1],
                             call_for_all(Op::quantize, {{f32, {2, 0, 3}}}, {1})[1]})
    for (const i64 image : {0, 1}) CHECK((grids[2 * image] > 0 && grids[2 * image + 1] == 0));
}

}  // namespace
}  // namespace kernel_test
