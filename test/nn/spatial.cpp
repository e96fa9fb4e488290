// Convolution, pooling, interpolation and normalisation, in what test/conformance cannot compare with PyTorch.
#include <cmath>
#include <limits>
#include <random>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// A function as a module, so that many share one instantiation of the tracer.
struct Function {
  Tensor (*function)(const Tensor&);
  WICK_MODULE(Function, function);

  Tensor forward(const Tensor& x) const { return function(x); }
};

/// Checks `function` on `values` as one row of a tensor of `rank` dimensions, in both floating types. The result is
/// such a row too.
void check_row(Tensor (*function)(const Tensor&), int rank, const std::vector<double>& values,
               const std::vector<double>& expected) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    Tensor x = tensor(values).to(dtype);
    while (x.dim() < rank) x = x.unsqueeze(0);
    Shape shape = x.shape();
    shape[rank - 1] = std::ssize(expected);
    const Elements row{expected, shape, dtype};
    in_every_way(Function{function}, [&](auto& run) { CHECK(run(x) == row); }, Spec{dtype, x.shape()});
  }
}

/// Runs a two-dimensional operator on a row that is turned into a column, and turns its result back.
#define DOWN(...)                           \
  [](const Tensor& row) {                   \
    const Tensor x = row.transpose(-1, -2); \
    return (__VA_ARGS__).transpose(-1, -2); \
  }
#define ACROSS(...) [](const Tensor& x) { return __VA_ARGS__; }

TEST_CASE("T8: zeros that pad the input of a max pool are elements, and its own padding is not") {
  check_row(ACROSS(max_pool1d(pad(x, {1, 1}), 2, 2)), 3, {-1, -2}, {0, 0});
  check_row(ACROSS(max_pool2d(pad(x, {1, 1}), {1, 2})), 4, {-1, -2}, {0, 0});
  check_row(DOWN(max_pool2d(pad(x, {0, 0, 1, 1}), {2, 1})), 4, {-1, -2}, {0, 0});
  check_row(ACROSS(max_pool1d(x, 2, 2, 1)), 3, {-1, -2}, {-1, -2});
  check_row(DOWN(max_pool2d(x, {2, 1}, {}, {1, 0})), 4, {-1, -2}, {-1, -2});
  check_row(ACROSS(avg_pool1d(pad(x, {1, 1}), 2, 2, 0, false, false)), 3, {-1, -2}, {-0.5, -1});
}

TEST_CASE("T9: ceil_mode adds no window that starts in the padding") {
  check_row(ACROSS(max_pool1d(x, 3, 3, 1, 1, true)), 3, {1, 2}, {2});
  check_row(ACROSS(max_pool2d(x, {1, 3}, 3, {0, 1}, 1, true)), 4, {1, 2}, {2});
  check_row(DOWN(max_pool2d(x, {3, 1}, 3, {1, 0}, 1, true)), 4, {1, 2}, {2});
  check_row(ACROSS(avg_pool1d(x, 3, 3, 1, true)), 3, {1, 2}, {1});
  check_row(ACROSS(max_pool1d(x, 3, 3, 1, 1, true)), 3, {1, 2, 3}, {2, 3});
  in_every_way(
      Function{ACROSS(max_pool1d(x, 3, 3, 1, 1, true))},
      [](auto& run) {
        CHECK(run(floats({1, 2, 3}).unsqueeze(0)) == Elements{{2, 3}, {1, 2}});
        CHECK(run(floats({1, 2}).unsqueeze(0)) == Elements{{2}, {1, 1}});
      },
      static_cast<Spec>(spec<float, 1, dim("length", 8)>));
}

TEST_CASE("T10: an average does not count what overhangs the padding") {
  check_row(ACROSS(avg_pool1d(x, 3, 2, 1, true)), 3, {1, 2, 3, 4}, {1, 3, 2});
  check_row(ACROSS(avg_pool2d(x, {1, 3}, 2, {0, 1}, true)), 4, {1, 2, 3, 4}, {1, 3, 2});
  check_row(DOWN(avg_pool2d(x, {3, 1}, 2, {1, 0}, true)), 4, {1, 2, 3, 4}, {1, 3, 2});
  check_row(ACROSS(avg_pool1d(x, 3, 2, 1, true, false)), 3, {1, 2, 3, 4}, {1.5, 3, 4});
}

Tensor taps(const Tensor& like, const Shape& shape) { return floats({1, 10}).to(like.dtype()).reshape(shape); }

TEST_CASE("T11: \"same\" puts the odd element of padding after") {
  check_row(ACROSS(conv1d(x, taps(x, {1, 1, 2}), {}, 1, "same")), 3, {1, 2, 3}, {21, 32, 3});
  check_row(ACROSS(conv1d(x, taps(x, {1, 1, 2}), {}, 1, "same", 3)), 3, {1, 2, 3}, {30, 1, 2});
  check_row(ACROSS(conv2d(x, taps(x, {1, 1, 1, 2}), {}, 1, "same")), 4, {1, 2, 3}, {21, 32, 3});
  check_row(DOWN(conv2d(x, taps(x, {1, 1, 2, 1}), {}, 1, "same")), 4, {1, 2, 3}, {21, 32, 3});
}

TEST_CASE("T16: a large mean does not cancel the variance of any norm") {
  // The mean of the second row is no f32.
  const std::vector<double> rows[] = {{40000, 40001, 40002, 40003}, {40000, 40001, 40003}};
  for (const std::vector<double>& row : rows) {
    const auto count = static_cast<double>(row.size());
    double mean = 0;
    double variance = 0;
    for (const double value : row) mean += value / count;
    for (const double value : row) variance += (value - mean) * (value - mean) / count;
    std::vector<double> expected = row;
    for (double& value : expected) value = (value - mean) / std::sqrt(variance + 1e-5);
    check_row(ACROSS(layer_norm(x, {x.size(-1)})), 2, row, expected);
    check_row(ACROSS(group_norm(x, 1)), 2, row, expected);
    check_row(ACROSS(group_norm(x, 1)), 3, row, expected);
    check_row(ACROSS(instance_norm(x)), 3, row, expected);
    check_row(ACROSS(batch_norm(x, {}, {}, {}, {}, true)), 3, row, expected);
    check_row(DOWN(batch_norm(x, {}, {}, {}, {}, true)), 2, row, expected);
  }
  const auto by_running =
      ACROSS(batch_norm(x, {}, {}, full({1}, 40001.5, x.dtype()), full({1}, 9, x.dtype()), false, 0.1, 0));
  check_row(by_running, 3, rows[0], {-0.5, -1.0 / 6, 1.0 / 6, 0.5});
  check_row(ACROSS(rms_norm(x, {2})), 2, {30000, 40000}, {0.6 * std::sqrt(2), 0.8 * std::sqrt(2)});
}

TEST_CASE("T17: every pool passes NaN on, wherever it lies in the window") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for (std::size_t place = 0; place < 4; ++place) {
    std::vector<double> row{1, 2, 5, 6};
    std::vector<double> halves{2, 6};
    row[place] = halves[place / 2] = nan;
    check_row(ACROSS(max_pool1d(x, 4)), 3, row, {nan});
    check_row(ACROSS(max_pool1d(x, 2)), 3, row, halves);
    check_row(DOWN(max_pool2d(x, {2, 1})), 4, row, halves);
    check_row(ACROSS(adaptive_max_pool1d(x, 2)), 3, row, halves);
    check_row(ACROSS(adaptive_max_pool2d(x, 1)), 4, row, {nan});
    check_row(ACROSS(avg_pool1d(x, 4)), 3, row, {nan});
  }
}

constexpr std::int64_t longest_block = 150;

Spec blocks_of(std::int64_t batch, std::int64_t channels) {
  Spec result = spec<float, 1, 1, dim("samples", longest_block)>;
  result.dimensions.list[0].size = batch;
  result.dimensions.list[1].size = channels;
  return result;
}

TEST_CASE("a causal convolution equals a left-padded one however the stream is cut, and after a reset") {
  struct Setting {
    int inputs, outputs, taps;
    nn::CausalConv1dOptions options;
  };
  const Setting settings[] = {{1, 1, 1, {}},
                              {3, 5, 2, {.bias = false}},
                              {4, 7, 3, {.dilation = 8}},
                              {2, 3, 3, {.dilation = 128}},
                              {4, 6, 5, {.dilation = 7, .groups = 2, .batch = 3}},
                              {79, 2, 5, {.dilation = 3}}};
  for (const Setting& setting : settings) {
    const nn::CausalConv1dOptions& options = setting.options;
    CAPTURE(setting.inputs);
    CAPTURE(options.dilation.number);
    nn::CausalConv1d layer{setting.inputs, setting.outputs, setting.taps, options};
    initialize(layer);
    constexpr std::int64_t total = 700;
    const Tensor signal = random_tensor({options.batch.number, setting.inputs, total});
    const Tensor expected = conv1d(pad(signal, {(setting.taps - 1) * options.dilation, 0}), layer.weight, layer.bias, 1,
                                   0, options.dilation, options.groups);
    const auto check = [&](auto& run) {
      std::mt19937 random{1};
      for (const std::int64_t longest : {longest_block, std::int64_t{20}}) {
        std::vector<Tensor> pieces{run(signal.narrow(2, 0, 0))};
        for (std::int64_t done = 0; done < total; done += pieces.back().size(2).value())
          pieces.push_back(run(signal.slice(2, done, done + static_cast<std::int64_t>(random()) % (longest + 1))));
        CHECK(cat(pieces, 2) == Near{expected});
        run.reset();
      }
    };
    in_every_way(layer, check, blocks_of(options.batch, setting.inputs));
  }
}

TEST_CASE("a causal convolution is one instruction that updates its history in place, and does not allocate") {
  nn::CausalConv1d layer{4, 4, 3, {.dilation = 4096}};
  initialize(layer);
  const Tensor x = random_tensor({1, 4, 64});
  for (const bool optimize : {false, true}) {
    const Program program = compile(layer, blocks_of(1, 4), CompileOptions{.optimize = optimize});
    const std::string code = disassemble(program);
    INFO(code);
    CHECK_CONTAINS(code, "  update ");
    CHECK(code.find("  apply ") == std::string::npos);
    CHECK(code.find("  copy ") == std::string::npos);
    Instance model{program};
    const View block = x.view();
    Status status;
    CHECK(count_allocations([&] { return status = model.invoke({block}); }) == 0);
    CHECK(static_cast<bool>(status));
  }
}

TEST_CASE("a causal convolution has a Conv1d's parameters and initialisation, and refuses what does not fit") {
  nn::CausalConv1d layer{2, 3, 2};
  nn::Conv1d plain{2, 3, 2};

  initialize(plain);
  initialize(layer);
  const auto names = [](auto& module) {
    std::string list;
    for (auto&& [name, value] : named_parameters(module)) list += std::string{name} + text_of(value.shape());
    return list;
  };
  CHECK(names(layer) == names(plain));
  const Tensor x = random_tensor({2, 9});
  CHECK(layer(x) == Near{plain(pad(x, {1, 0}))});

  CHECK_ERROR("input channels differ: [1, 3, 4]", layer(zeros({1, 3, 4})));
  CHECK_ERROR("the batch or channels differ: [2, 2, 4]", layer(zeros({2, 2, 4})));
  CHECK_ERROR("needs f32", layer(zeros({1, 2, 4}, DType::f64)));
  CHECK_ERROR("must be positive: 3 and 0", nn::CausalConv1d{1, 1, 3, {.dilation = 0}});
  layer.dilation = 17;
  CHECK_ERROR("the history is shorter than the kernel reaches", layer(x));
  layer.dilation = 1;
  for (const int position : {-1, 16}) {
    layer.position = position;
    CHECK_ERROR("is out of range for a history of 16", layer(x));
  }
}

TEST_CASE("norms start as the identity, and without running statistics have one mode") {
  nn::BatchNorm1d norm{2, {.eps = 0}};
  const Tensor x = random_tensor({3, 2});
  CHECK_ERROR("not loaded", norm(x));
  initialize(norm);
  CHECK(norm(x) == Near{x});
  CHECK_ERROR("cannot update running statistics", batch_norm(x, {}, {}, norm.running_mean, norm.running_var, true));

  nn::BatchNorm1d untracked{2, {.track_running_stats = false}};
  initialize(untracked);
  const Tensor expected = untracked(x);
  train(untracked);
  CHECK(untracked(x) == Near{expected});
}

struct Everything {
  nn::BatchNorm2d batch{4};
  nn::InstanceNorm2d instance{4, {.affine = true}};
  nn::GroupNorm group{2, 4};
  nn::MaxPool2d largest{3, {.stride = 2, .padding = 1}};
  nn::ConvTranspose2d grow{4, 2, 3, {.stride = 2, .padding = 1}};
  nn::Upsample up{{.scale_factor = 1.7, .mode = "bilinear"}};
  nn::AvgPool2d average{{2, 3}, {.ceil_mode = true}};
  nn::AdaptiveAvgPool2d columns{{std::nullopt, 1}};
  nn::CausalConv1d stream{2, 3, 3, {.dilation = 2}};
  nn::BatchNorm1d measured{3, {.track_running_stats = false}};
  nn::AdaptiveMaxPool1d summary{4};
  nn::RMSNorm rms{4};
  WICK_MODULE(Everything, batch, instance, group, largest, grow, up, average, columns, stream, measured, summary, rms);

  constexpr Tensor forward(const Tensor& x) {
    const Tensor small = largest(group(instance(batch(x))));
    const Tensor image =
        grow(small, {x.size(2), x.size(3)}) + interpolate(small.narrow(1, 0, 2), {.size = {x.size(2), 7}});
    return rms(summary(measured(stream(columns(average(up(image))).flatten(2)))));
  }
};

TEST_CASE("the spatial layers trace alike in both tracers, and follow a dynamic size") {
  constexpr auto image = spec<float, 1, 4, dim("height", 12), 7>;
  check_tracers_agree<Everything, image>();
  Everything net;
  initialize(net);
  in_every_way(
      net,
      [&](auto& run) {
        Everything eager = net;
        for (const int height : {12, 5, 8}) {
          const Tensor x = random_tensor({1, 4, height, 7});
          CHECK(run(x) == Near{eager(x)});
        }
      },
      image);
}

TEST_CASE("Upsample has the bicubic and trilinear modes of PyTorch") {
  const Tensor x = floats({1, 3});
  const nn::Upsample cubic{{.size = {1, 4}, .mode = "bicubic"}};
  CHECK(allclose(cubic(x.reshape({1, 1, 1, 2})).flatten(), floats({0.7890625, 1.453125, 2.546875, 3.2109375})));
  const nn::Upsample linear{{.size = {1, 1, 4}, .mode = "trilinear"}};
  CHECK(allclose(linear(x.reshape({1, 1, 1, 1, 2})).flatten(), floats({1, 1.5, 2.5, 3})));
}

}  // namespace
