// Kernels that work along dimensions: reductions, normalisation, layout, indexing and factories.
#include "harness.hpp"

namespace {

using namespace kernel_test;
using kernel_test::nan;  // Hides the C function.

using wick::detail::ops::PadMode;

constexpr i64 huge = i64{1} << 40;
constexpr i64 extreme = i64{1} << 62;

/// The elements of `x` that share the position `at` outside the dimensions in `dims`, in order.
Values along(const Array& x, const Shape& at, i64 dims) {
  Shape part = x.shape();
  for (int dim = 0; dim < part.rank; ++dim)
    if ((dims >> dim & 1) == 0) part[dim] = 1;
  Values values;
  for (i64 index = 0; index < part.numel(); ++index) {
    Shape position = position_of(index, part);
    for (int dim = 0; dim < part.rank; ++dim)
      if ((dims >> dim & 1) == 0) position[dim] = at[dim];
    values.push_back(element(x, position));
  }
  return values;
}

double sum_of(const Values& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return sum;
}

double mean_of(const Values& values) { return sum_of(values) / static_cast<double>(values.size()); }

std::size_t first_extreme(const Values& values, bool largest) {
  std::size_t best = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (std::isnan(values[at])) return at;
    if (largest ? values[at] > values[best] : values[at] < values[best]) best = at;
  }
  return best;
}

TEST_CASE("reductions take any set of dimensions, and keep NaN") {
  on_each_instruction_set([](Random& random) {
    for (int round = 0; round < 120; ++round) {
      const DType dtype = random.one_of({f32, f32, f32, f64, i32, DType::i64, u8});
      Array x = random.array(dtype, random.shape(0, 5));
      for (int count = 0; count < 2 && round % 3 == 0 && x.size() > 0; ++count) {
        if (dtype == f32) x.set(random.between(0, x.size() - 1), static_cast<float>(nan));
        if (dtype == f64) x.set(random.between(0, x.size() - 1), nan);
      }
      const i64 dims = random.between(0, (1 << x.shape().rank) - 1);
      check_each(call(Op::sum, {x}, {dims, 1}), [&](const Shape& at) {
        return dtype == u8 ? std::fmod(sum_of(along(x, at, dims)), 256) : sum_of(along(x, at, dims));
      });
      if (wick::detail::is_floating(dtype))
        check_each(call(Op::mean, {x}, {dims, 1}), [&](const Shape& at) { return mean_of(along(x, at, dims)); }, 1e-7);
      if (x.size() == 0 || x.shape().rank == 0) continue;
      const bool largest = round % 2 == 0;
      check_each(call(largest ? Op::amax : Op::amin, {x}, {dims, 1}), [&](const Shape& at) {
        const Values values = along(x, at, dims);
        return values[first_extreme(values, largest)];
      });
      const i64 dim = random.between(0, x.shape().rank - 1);
      check_each(call(largest ? Op::argmax : Op::argmin, {x}, {dim, 1}),
                 [&](const Shape& at) { return static_cast<double>(first_extreme(along(x, at, 1 << dim), largest)); });
    }
    for (i64 place = 0; place < 50; ++place) {
      Array x{f32, {50}, Values(50, -2)};
      x.set(place, -1.F);
      check_values(call(Op::amax, {x}, {1, 0}), {-1});
      x.set(place, static_cast<float>(nan));
      check_values(call(Op::amin, {x}, {1, 0}), {nan});
    }
  });
}

TEST_CASE("argmax and argmin of a long row find its first extreme, or its first NaN") {
  on_each_instruction_set([](Random& random) {
    for (int round = 0; round < 60; ++round) {
      const i64 count = random.between(120, 520);
      const bool largest = round % 2 == 0;
      Array x = random.array(f32, {count});
      for (int tie = 0; tie < 2; ++tie) {
        x.set(random.between(0, count - 1), largest ? 1e9F : -1e9F);
        if (round % 3 == 0) x.set(random.between(0, count - 1), static_cast<float>(nan));
      }
      check_values(call(largest ? Op::argmax : Op::argmin, {x}, {0, 0}),
                   {static_cast<double>(first_extreme(along(x, Shape{1}, 1), largest))});
    }
  });
}

TEST_CASE("wide rows are doubled and blended by interpolation") {
  constexpr i64 width = 75;
  Values ramp;
  for (i64 at = 0; at < 2 * width; ++at) ramp.push_back(static_cast<double>(at));
  for (const DType dtype : {f32, f64}) {
    const Array x{dtype, {1, 1, 2, width}, ramp};
    check_each(call(Op::interpolate2d, {x}, {0, 0, 0, 4, 0, 2 * width}), [](const Shape& at) {
      const i64 source = at[2] / 2 * width + at[3] / 2;
      return static_cast<double>(source);
    });
    check_each(call(Op::interpolate2d, {x}, {3, 0, 0, 5, 0, 2 * width - 1}),
               [](const Shape& at) { return static_cast<double>(at[2] * width) / 4 + static_cast<double>(at[3]) / 2; });
  }
}

TEST_CASE("sums of millions stay accurate, along rows and down columns") {
  constexpr i64 count = i64{1} << 21;
  for (const DType dtype : {f32, f64}) {
    Array x = call(Op::full, {}, {static_cast<i64>(dtype), std::bit_cast<i64>(0.1), count / 2, 2});
    const double tolerance = dtype == f32 ? 5e-7 : 1e-15;
    on_each_instruction_set([&](Random&) { check_values(call(Op::sum, {x}, {3, 0}), {x[0] * count}, tolerance); });
    check_values(call(Op::sum, {x}, {1, 0}), {x[0] * count / 2, x[0] * count / 2}, tolerance);
    check_values(call(Op::sum, {list(dtype, {1, inf, 1})}, {1, 0}), {inf});
  }
}

TEST_CASE("softmax and layer norm match their definitions") {
  on_each_instruction_set([](Random& random) {
    for (int round = 0; round < 40; ++round) {
      const DType dtype = random.one_of({f32, f32, f64});
      const double tolerance = dtype == f32 ? 2e-6 : 1e-12;
      const Array x = random.array(dtype, round == 0 ? Shape{530} : random.shape(1, 3));
      const int dim = static_cast<int>(random.between(0, x.shape().rank - 1));
      const auto share = [&](const Shape& at) {
        double sum = 0;
        for (const double value : along(x, at, 1 << dim)) sum += std::exp(value);
        return std::exp(element(x, at)) / sum;
      };
      check_each(call(Op::softmax, {x}, {dim}), share, tolerance / 10);
      check_each(call(Op::log_softmax, {x}, {dim}), [&](const Shape& at) { return std::log(share(at)); }, tolerance);

      if (x.size() > 600) continue;
      Attributes attributes = {std::bit_cast<i64>(0.01)};
      Shape features;
      for (int at = dim; at < x.shape().rank; ++at) attributes.push_back(features[features.rank++] = x.shape()[at]);
      std::vector<Array> inputs = {x};
      for (int count = 0; count < round % 3; ++count) inputs.push_back(random.array(dtype, features));
      const auto normalized = [&](const Shape& at) {
        Values values = along(x, at, -(1 << dim));
        const double mean = mean_of(values);
        for (double& value : values) value = (value - mean) * (value - mean);
        const double scaled = (element(x, at) - mean) / std::sqrt(mean_of(values) + 0.01);
        return scaled * (inputs.size() > 1 ? element(inputs[1], at) : 1) +
               (inputs.size() > 2 ? element(inputs[2], at) : 0);
      };
      check_each(call(Op::layer_norm, inputs, attributes), normalized, tolerance);
    }
  });
}

TEST_CASE("T15: softmax takes masks and very negative rows") {
  on_each_instruction_set([](Random&) {
    for (const DType dtype : {f32, f64}) {
      const Array x{dtype, {4, 2}, {-2e4, -2e4, -inf, 3, -inf, -inf, 1, nan}};
      check_values(call(Op::softmax, {x}, {1}), {0.5, 0.5, 0, 1, nan, nan, nan, nan});
      check_values(call(Op::log_softmax, {x}, {1}), {-0.6931472, -0.6931472, -inf, 0, nan, nan, nan, nan}, 1e-7);
    }
  });
}

TEST_CASE("T16: layer norm does not cancel when the mean dwarfs the spread") {
  on_each_instruction_set([](Random&) {
    for (const double base : {4e4, 1e7})
      check_values(call(Op::layer_norm, {list(f32, {base, base + 1, base + 2, base + 3})}, {0, 4}),
                   {-1.3416408, -0.4472136, 0.4472136, 1.3416408}, 1e-6);
  });
}

/// Checks that each element of `result` is that of `x` at the position which `move` makes of its own.
template <class Move>
void check_moved(const Array& result, const Array& x, Move move) {
  check_each(result, [&](Shape at) {
    move(at);
    return element(x, at);
  });
}

void check_pad(Random& random, const Array& x, int dim) {
  const i64 size = x.shape()[dim];
  const auto mode = static_cast<PadMode>(size == 0 ? 0 : random.between(0, 3));
  const i64 most = mode == PadMode::reflect ? size - 1 : mode == PadMode::circular ? size : size + 3;
  const i64 before = random.between(-size, most);
  const i64 after = random.between(-size, most);
  if (size + before + after < 0) return;
  const i64 seven = wick::detail::is_floating(x.type.dtype) ? std::bit_cast<i64>(7.0) : 7;
  check_each(call(Op::pad, {x}, {dim, before, after, static_cast<i64>(mode), seven}), [&](Shape at) {
    i64& source = at[dim] -= before;
    if (source >= 0 && source < size) return element(x, at);
    if (mode == PadMode::constant) return 7.0;
    if (mode == PadMode::reflect) source = size - 1 - std::abs(size - 1 - std::abs(source));
    if (mode == PadMode::replicate) source = source < 0 ? 0 : size - 1;
    if (mode == PadMode::circular) source = (source + size) % size;
    return element(x, at);
  });
}

TEST_CASE("layout kernels move the right elements") {
  Random random;
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const DType dtype = random.one_of({f32, f32, f64, u8});
    const Array x = random.array(dtype, round % 10 == 0 ? Shape{2, 37, 22} : random.shape(1, 5));
    const Shape shape = x.shape();
    const int dim = static_cast<int>(random.between(0, shape.rank - 1));
    const i64 size = shape[dim];

    Attributes order;
    for (i64 next = 0; next < shape.rank; ++next) order.insert(order.begin() + random.between(0, next), next);
    check_moved(call(Op::permute, {x}, order), x, [&](Shape& at) {
      const Shape before = at;
      for (int to = 0; to < at.rank; ++to) at.sizes[order[static_cast<std::size_t>(to)]] = before[to];
    });

    const Array part = random.array(dtype, random.part_of(shape));
    check_moved(call(Op::expand, {part}, {shape.begin(), shape.end()}), part, [](Shape&) {});

    const i64 start = random.between(0, size);
    const i64 spelled = start < size && round % 2 == 0 ? start - size : start;
    const i64 step = random.between(1, 3);
    check_moved(call(Op::slice, {x}, {dim, spelled, random.between(-size, size + 2), step}), x,
                [&](Shape& at) { at[dim] = start + at[dim] * step; });
    const Array tail = call(Op::narrow, {x}, {dim, spelled, size - start});
    check_moved(tail, x, [&](Shape& at) { at[dim] += start; });
    if (start < size)
      CHECK((call(Op::select, {x}, {dim, spelled}).bytes == call(Op::narrow, {x}, {dim, start, 1}).bytes));
    check_moved(call(Op::cat, {x, tail, x}, {dim}), x, [&](Shape& at) {
      if (at[dim] >= size) at[dim] -= at[dim] < 2 * size - start ? size - start : 2 * size - start;
    });
    check_pad(random, x, dim);

    if (shape.rank < 2) continue;
    const i64 diagonal = random.between(-5, 5);
    const auto above = [&](const Shape& at) { return at[at.rank - 1] - at[at.rank - 2] - diagonal; };
    check_each(call(Op::tril, {x}, {diagonal}), [&](const Shape& at) { return above(at) <= 0 ? element(x, at) : 0; });
    check_each(call(Op::triu, {x}, {diagonal}), [&](const Shape& at) { return above(at) >= 0 ? element(x, at) : 0; });
  }
  Array halves = list<std::uint16_t>({1, 2, 3, 4, 5, 6}, f16);
  halves.type.shape = {2, 3};
  CHECK((call(Op::permute, {halves}, {1, 0}).bytes == list<std::uint16_t>({1, 4, 2, 5, 3, 6}, f16).bytes));
  CHECK((wick::detail::kernels::whole_catalogue().operators[static_cast<std::size_t>(Op::reshape)].kernel->prepare ==
         nullptr));
}

TEST_CASE("extreme attributes do not overflow") {
  const Array x{f32, {2, 2}, {1, 2, 3, 4}};
  check_values(call(Op::slice, {x}, {0, -extreme, extreme, wick::detail::max_elements}), {1, 2});
  check_values(call(Op::slice, {x}, {0, extreme, -extreme, 1}), {});
  check_values(call(Op::tril, {x}, {extreme}), {1, 2, 3, 4});
  check_values(call(Op::tril, {x}, {-extreme}), {0, 0, 0, 0});
  check_values(call(Op::triu, {x}, {extreme}), {0, 0, 0, 0});
  check_values(call(Op::triu, {x}, {-extreme}), {1, 2, 3, 4});
}

TEST_CASE("T14: empty operands give whole results at once, however large their other sizes") {
  const Array x{f32, {huge, 0, 2}};
  check_values(call(Op::sum, {x}, {3, 0}), {0, 0});
  check_values(call(Op::mean, {x}, {3, 0}), {nan, nan});
  const Array results[] = {
      call(Op::exp, {x}),          call(Op::add, {x, {f32, {2}}}),       call(Op::where, {{boolean, {2}}, x, x}),
      call(Op::sum, {x}, {4, 0}),  call(Op::amax, {x}, {1, 0}),          call(Op::argmax, {x}, {0, 0}),
      call(Op::softmax, {x}, {0}), call(Op::layer_norm, {x}, {0, 0, 2}), call(Op::permute, {x}, {2, 1, 0}),
      call(Op::cat, {x, x}, {2}),  call(Op::pad, {x}, {2, 1, 1, 0, 0}),  call(Op::tril, {x}, {0})};
  for (const Array& result : results) CHECK(result.size() == 0);
}

TEST_CASE("T13: embedding checks every index") {
  const Array weight{f32, {3, 2}, {1, 2, 3, 4, 5, 6}};
  for (const DType dtype : {i32, DType::i64}) {
    check_values(call(Op::embedding, {weight, list(dtype, {2, 0, 2})}, {-1}), {5, 6, 1, 2, 5, 6});
    CHECK_THROWS_WITH(call(Op::embedding, {weight, list(dtype, {0, -1})}, {-1}), "index -1 is out of range for 3 rows");
    CHECK_THROWS_WITH(call(Op::embedding, {{f32, {3, 0}}, list(dtype, {3})}, {-1}),
                      "index 3 is out of range for 3 rows");
  }
}

TEST_CASE("factories fill, count and measure") {
  check_values(call(Op::full, {}, {static_cast<i64>(f32), std::bit_cast<i64>(-inf), 11}), Values(11, -inf));
  check_values(call(Op::full, {}, {static_cast<i64>(i32), -5, 3, 7}), Values(21, -5));
  check_values(call(Op::full, {}, {static_cast<i64>(boolean), 256, 35}), Values(35, 1));
  check_values(call(Op::full, {}, {static_cast<i64>(u8), 1, huge, 0}), {});
  check_values(call(Op::arange, {}, {3}), {0, 1, 2});
  check_values(call(Op::size, {{f16, {0, huge}}}, {1}), {0x1p40});
  check_values(call(Op::to_size, {list(DType::i64, {4})}, {4}), {4});
  CHECK_THROWS_WITH(call(Op::to_size, {list(DType::i64, {5})}, {4}), "size 5 is outside its bounds, 0 to 4");
  CHECK_THROWS_WITH(call(Op::to_size, {list(DType::i64, {-1})}, {4}), "size -1 is outside its bounds, 0 to 4");
}

}  // namespace
