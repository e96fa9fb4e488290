// Matrix products and convolutions, against their definitions. The operands are small whole numbers, so results are
// exact whatever the order of summation.
#include <algorithm>
#include <array>

#include <wick/kernels/product/row_product.hpp>

#include "harness.hpp"

namespace {

using namespace kernel_test;

double wrapped(double sum, DType dtype) { return dtype == u8 ? std::fmod(sum, 256) : sum; }

void check_linear(Random& random, DType dtype, i64 rows, i64 depth, i64 columns) {
  INFO(rows, " x ", depth, " x ", columns);
  std::vector<Array> inputs = {random.array(dtype, {1, rows, depth}), random.array(dtype, {columns, depth})};
  if (random.between(0, 1) == 1) inputs.push_back(random.array(dtype, {columns}));
  const Array unpacked = call(Op::linear, inputs);
  check_each(unpacked, [&](const Shape& at) {
    double sum = inputs.size() > 2 ? inputs[2][at[2]] : 0;
    for (i64 step = 0; step < depth; ++step) sum += inputs[0][at[1] * depth + step] * inputs[1][at[2] * depth + step];
    return wrapped(sum, dtype);
  });
  check_each(call(Op::linear, inputs, {}, true), [&](const Shape& at) { return element(unpacked, at); });
}

TEST_CASE("linear is right for every tile and across every block, packed or not") {
  on_each_instruction_set([](Random& random) {
    for (i64 rows = 0; rows <= 14; ++rows)
      for (const i64 columns : {0, 1, 3, 8, 16, 23, 45, 64, 70})
        check_linear(random, f32, rows, random.between(0, 21), columns);
    check_linear(random, f32, 270, 5, 19);
    check_linear(random, f32, 9, 790, 17);
    check_linear(random, f32, 1, 6200, 5);
    check_linear(random, f32, 1, 128, 130);
    for (const DType dtype : {f64, i32, DType::i64, u8}) check_linear(random, dtype, 3, 17, 5);
  });
}

TEST_CASE("one row times packed panels is right for the number of streams of any processor") {
  namespace kernels = wick::detail::kernels;
  on_each_instruction_set([](Random& random) {
    const kernels::Simd& simd = **kernels::choose_simd();
    const auto floats = [&](i64 count) {
      std::vector<float> values(static_cast<std::size_t>(count));
      for (float& value : values) value = static_cast<float>(random.between(-9, 9));
      return values;
    };
    for (i64 streams = 1; streams <= kernels::most_streams; ++streams) {
      for (const i64 panels : {i64{0}, i64{1}, streams, 2 * streams + 1}) {
        INFO(panels, " panels in ", streams, " streams");
        const i64 width = simd.panel_width;
        const i64 depth = random.between(1, 9);
        const i64 columns = panels * width + random.between(0, width - 1);
        const std::vector<float> x = floats(depth);
        const std::vector<float> packed = floats(panels * depth * width);
        const std::vector<float> bias = floats(columns);
        std::vector<float> result = floats(columns);

        std::vector<float> expected = result;
        for (i64 column = 0; column < panels * width; ++column) {
          float sum = bias.begin()[column];
          for (i64 step = 0; step < depth; ++step)
            sum += x.begin()[step] * packed.begin()[(column / width * depth + step) * width + column % width];
          expected.begin()[column] = sum;
        }

        const kernels::Product product{.rows = 1,
                                       .depth = depth,
                                       .columns = columns,
                                       .a = {x.data(), depth},
                                       .c = {result.data(), columns},
                                       .addend = {bias.data(), 0}};
        CHECK(kernels::multiply_streaming(simd, product, {packed.data(), depth}, streams) == panels * width);
        CHECK(result == expected);
      }
    }
  });
}

void check_matmul(const Array& a, const Array& b) {
  for (const bool frozen : {false, true}) {
    check_each(call(Op::matmul, {a, b}, {}, frozen), [&](const Shape& at) {
      Shape left = at;
      Shape right = at;
      double sum = 0;
      for (i64 step = 0; step < a.shape()[a.shape().rank - 1]; ++step) {
        left[at.rank - 1] = right[at.rank - 2] = step;
        sum += element(a, left) * element(b, right);
      }
      return wrapped(sum, a.type.dtype);
    });
  }
}

TEST_CASE("matmul broadcasts its batches") {
  on_each_instruction_set([](Random& random) {
    for (int round = 0; round < 60; ++round) {
      const Shape batches = round % 3 == 0 ? Shape{} : Shape{random.between(1, 2), random.between(0, 3)};
      const DType dtype = random.one_of({f32, f32, f32, f32, f64, i32, u8});
      const auto matrices = [&](i64 rows, i64 columns) {
        Shape shape = random.part_of(batches);
        shape[shape.rank++] = rows;
        shape[shape.rank++] = columns;
        return random.array(dtype, shape);
      };
      const i64 depth = random.between(0, 19);
      const Array a = matrices(random.between(0, 9), depth);
      check_matmul(a, matrices(depth, round % 5 == 0 ? 1 : random.between(0, 70)));
    }
    const Array tall = random.array(f32, {19, 390});
    check_matmul(tall, random.array(f32, {390, 67}));
  });
}

struct Slide {
  i64 input = 1;
  i64 taps = 1;
  wick::detail::ops::Window window{};
};

struct Convolution {
  i64 images = 1;
  i64 groups = 1;
  i64 channels = 1;
  i64 filters = 1;
  Slide across{};
  std::optional<Slide> down{};
};

void check_convolution(Random& random, DType dtype, const Convolution& sizes) {
  Shape x_shape{sizes.images, sizes.groups * sizes.channels};
  Shape weight_shape{sizes.groups * sizes.filters, sizes.channels};
  Attributes attributes = {sizes.groups};
  for (const std::optional<Slide>& slide : {sizes.down, std::optional{sizes.across}}) {
    if (!slide) continue;
    x_shape[x_shape.rank++] = slide->input;
    weight_shape[weight_shape.rank++] = slide->taps;
    for (const i64 word : std::bit_cast<std::array<i64, 4>>(slide->window)) attributes.push_back(word);
  }
  std::vector<Array> inputs = {random.array(dtype, x_shape), random.array(dtype, weight_shape)};
  if (random.between(0, 1) == 1) inputs.push_back(random.array(dtype, {weight_shape[0]}));
  const Slide down = sizes.down.value_or(Slide{});
  const Slide across = sizes.across;
  const auto source = [](const Slide& slide, i64 position, i64 tap) {
    return position * slide.window.stride + tap * slide.window.dilation - slide.window.before;
  };
  const Array result = call(sizes.down ? Op::conv2d : Op::conv1d, inputs, attributes, true);
  const Array gradient = random.array(dtype, result.shape());
  Values weight_gradient(static_cast<std::size_t>(weight_shape.numel()));
  check_each(result, [&](const Shape& at) {
    double sum = inputs.size() > 2 ? inputs[2][at[1]] : 0;
    const i64 depth = weight_shape.numel(1, at.rank);
    for (i64 step = 0; step < depth; ++step) {
      const Shape tap = position_of(step, {sizes.channels, down.taps, across.taps});
      const i64 row = source(down, sizes.down ? at[2] : 0, tap[1]);
      const i64 column = source(across, at[at.rank - 1], tap[2]);
      if (row < 0 || row >= down.input || column < 0 || column >= across.input) continue;
      const i64 plane = at[0] * x_shape[1] + at[1] / sizes.filters * sizes.channels + tap[0];
      const double x = inputs[0][(plane * down.input + row) * across.input + column];
      sum += x * inputs[1][at[1] * depth + step];
      weight_gradient[static_cast<std::size_t>(at[1] * depth + step)] += x * element(gradient, at);
    }
    return sum;
  });
  if (!sizes.down) return;
  attributes.insert(attributes.end(), {down.taps, across.taps});
  check_values(call(Op::conv2d_weight_gradient, {inputs[0], gradient}, attributes), weight_gradient);
}

Slide random_slide(Random& random, i64 longest) {
  if (random.between(0, 4) == 0) return {random.between(1, longest)};
  Slide slide{0, random.between(1, 4), {random.between(1, 3), 0, 0, random.between(1, 3)}};
  if (random.between(0, 2) != 0) slide.window.before = random.between(0, 4);
  if (random.between(0, 2) != 0) slide.window.after = random.between(0, 4);
  const i64 least = (slide.taps - 1) * slide.window.dilation + 1 - slide.window.before - slide.window.after;
  slide.input = (least < 0 ? 0 : least) + random.between(0, random.between(0, 1) * longest);
  return slide;
}

TEST_CASE("convolution and its weight gradient are right for any stride, padding, dilation and groups") {
  on_each_instruction_set([](Random& random) {
    for (int round = 0; round < 150; ++round) {
      CAPTURE(round);
      Convolution sizes{random.between(1, 2), random.between(1, 3), round % 3 == 0 ? 1 : random.between(0, 6),
                        random.between(1, 3), random_slide(random, round % 2 == 0 ? 90 : 20)};
      if (round % 2 != 0) sizes.down = random_slide(random, 6);
      check_convolution(random, round % 7 == 0 ? f64 : f32, sizes);
    }
  });
}

TEST_CASE("convolution and its weight gradient are right on each of their routes") {
  constexpr i64 far = wick::detail::ops::Window::limit;
  const Slide same{9, 3, {1, 1, 1, 1}};
  const Convolution cases[] = {
      {1, 1, 1, 10, {640, 256, {128}}},                             // Few positions and a long kernel.
      {2, 1, 129, 7, {4, 3, {2, 1, 1}}},                            // Few positions and many channels.
      {2, 1, 40, 5, {1}},                                           // One position, pointwise.
      {1, 2, 40, 5, {2}},                                           // Few positions, pointwise.
      {1, 1, 3, 20, {9}, Slide{9}},                                 // Pointwise.
      {1, 1, 8, 8, {192, 3, {1, 0, 0, 64}}},                        // Few channels, dilated.
      {1, 1, 47, 2, same, same},                                    // A block of depth ends inside a channel.
      {3, 2, 5, 7, {7, 5, {1, 3, 1}}, Slide{13, 2, {1, 0, 4, 3}}},  // Narrow, with uneven padding.
      {2, 1, 2, 3, {3, 3, {1, 4, 4, 4}}, same},                     // Narrow, with taps that never fall inside.
      {1, 1, 2, 2, {41, 3, {1, 1, 1}}, Slide{11, 3, {1, 1, 1}}},    // Too wide for that, and more than a block of
                                                                    // positions.
      {1, 1, 1, 2, {420, 401}},                                     // More taps than a block of depth.
      {1, 1, 1, 270, {11, 2}},                                      // More filters than a block of rows.
      {1, 3, 1, 2, {70, 3, {2, 1, 1}}, same},                       // Depthwise.
      {1, 2, 1, 1, {150, 130}},                                     // Too many taps for the depthwise routine.
      {1, 2, 1, 1, {5, 2, {far, far, far, far}}},                   // Too large a plane for it.
      {1, 1, 2, 2, {5, 2, {far, far, far, 1}}, Slide{3, 2, {far, far, far, far}}},
  };
  on_each_instruction_set([&](Random& random) {
    for (const Convolution& sizes : cases) {
      CAPTURE(&sizes - cases);
      check_convolution(random, f32, sizes);
    }
  });
}

TEST_CASE("the spatial gradients take only shapes that their forward operators give") {
  using doctest::Contains;
  const Array x{f32, {1, 2, 4, 4}};
  const auto weight_gradient = [&](const Shape& gradient, i64 groups, i64 taps) {
    return call(Op::conv2d_weight_gradient, {x, {f32, gradient}}, {groups, 1, 0, 0, 1, 1, 0, 0, 1, taps, taps});
  };
  CHECK(weight_gradient({1, 6, 2, 2}, 2, 3).shape() == Shape{6, 1, 3, 3});
  CHECK_THROWS_WITH(weight_gradient({1, 6, 3, 2}, 2, 3), Contains("does not fit the result"));
  CHECK_THROWS_WITH(weight_gradient({2, 6, 2, 2}, 2, 3), Contains("does not fit the result"));
  CHECK_THROWS_WITH(weight_gradient({1, 6, 2, 2}, 3, 3), Contains("input channels differ"));
  CHECK_THROWS_WITH(weight_gradient({1, 6, 2, 2}, 0, 3), Contains("must be positive"));
  CHECK_THROWS_WITH(weight_gradient({1, 6, 6, 6}, 2, -1), Contains("out of range"));
  CHECK_THROWS_WITH(call(Op::adaptive_avg_pool2d_gradient, {x}, {4, 3, 8, 8}), Contains("does not fit the result"));
  CHECK_THROWS_WITH(call(Op::adaptive_avg_pool2d_gradient, {x}, {4, 4, 8}), Contains("needs 2 sizes"));
  CHECK_THROWS_WITH(call(Op::interpolate1d_gradient, {x}, {0, 0, 0, 4, 2}), Contains("needs 3 dimensions"));
  CHECK_THROWS_WITH(call(Op::interpolate2d_gradient, {x}, {0, 0, 0, 4, 0, 4, 0, 2}), Contains("is empty"));
}

TEST_CASE("max pool finds the first largest element or the last NaN, in few planes or many") {
  on_each_instruction_set([](Random& random) {
    for (const i64 planes : {1, 9, 70}) {
      Array x = random.array(f32, {planes, 5, 7});
      for (i64 at = 0; at < x.size(); at += random.between(1, 30))
        x.set(at, static_cast<float>(at % 2 ? kernel_test::nan : -inf));
      const Attributes windows = {0, 3, 2, 1, 1, 1, 2, 1, 0, 0, 2};
      const Array indices = call(Op::max_pool2d_indices, {x}, windows);
      check_each(indices, [&](const Shape& at) {
        i64 best = -1;
        for (i64 row = std::max<i64>(2 * at[1] - 1, 0); row < std::min<i64>(2 * at[1] + 2, 5); ++row) {
          for (const i64 place : {row * 7 + at[2], row * 7 + at[2] + 2}) {
            const double value = x[at[0] * 35 + place];
            if (best < 0 || std::isnan(value) || value > x[at[0] * 35 + best]) best = place;
          }
        }
        return static_cast<double>(best);
      });
      check_each(call(Op::max_pool2d, {x}, windows),
                 [&](const Shape& at) { return x[at[0] * 35 + static_cast<i64>(element(indices, at))]; });
    }
  });
}

TEST_CASE("T14: products of nothing are zeros or the bias, however large the other sizes") {
  constexpr i64 huge = i64{1} << 40;
  check_values(call(Op::matmul, {{f32, {2, 0}}, {f32, {0, 2}}}), {0, 0, 0, 0});
  check_values(call(Op::linear, {{f32, {1, 0}}, {f32, {2, 0}}, list(f32, {3, 4})}, {}, true), {3, 4});
  check_values(call(Op::conv1d, {{f32, {1, 0, huge}}, {f32, {1, 0, huge}}, list(f32, {3})}, {1, 1, 0, 0, 1}), {3});
  CHECK(call(Op::matmul, {{f32, {huge, 0, 3}}, {f32, {3, 2}}}).size() == 0);
  CHECK(call(Op::linear, {{f32, {0, huge}}, {f32, {0, huge}}}, {}, true).size() == 0);
  CHECK(call(Op::conv1d, {{f32, {huge, 1, 0}}, {f32, {2, 1, 1}}}, {1, 1, 0, 0, 1}).size() == 0);
}

}  // namespace
