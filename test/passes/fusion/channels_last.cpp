// Two-dimensional convolutions and what lies between them, with their channels last.
#include <functional>

#include <wick/kernels/convolution/winograd.hpp>
#include <wick/runtime/linked.hpp>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using std::int64_t;

/// [batch, channels, height, width], for the naive references.
struct NaiveImage {
  Shape shape;
  std::vector<double> values;

  NaiveImage(const Tensor& x) : shape{x.shape()}, values{doubles_of(x)} {}

  template <class Function>
  NaiveImage(const Shape& sizes, Function element) : shape{sizes} {
    for (int64_t at = 0; at < shape.numel(); ++at)
      values.push_back(
          element(at / shape.numel(1, 4), at / shape.numel(2, 4) % shape[1], at / shape[3] % shape[2], at % shape[3]));
  }

  bool has(int64_t row, int64_t column) const { return row >= 0 && row < shape[2] && column >= 0 && column < shape[3]; }
  double operator()(int64_t image, int64_t channel, int64_t row, int64_t column) const {
    return values.data()[((image * shape[1] + channel) * shape[2] + row) * shape[3] + column];
  }
};

struct ImageLayer {
  int64_t in = 1;
  int64_t out = 1;
  int64_t height = 1;  ///< Of the kernel.
  int64_t width = height;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t groups = 1;

  int64_t fan_in() const { return in / groups * height * width; }
  Tensor weight() const { return random_tensor({out, in / groups, height, width}, 1) / std::sqrt(double(fan_in())); }
  Tensor bias() const { return random_tensor({out}, 2); }
  int64_t result(int64_t size, int64_t taps) const {
    return (size + 2 * padding - dilation * (taps - 1) - 1) / stride + 1;
  }

  NaiveImage operator()(const NaiveImage& x) const {
    const NaiveImage filters{weight()};
    const std::vector<double> biases = doubles_of(bias());
    const Shape shape{x.shape[0], out, result(x.shape[2], height), result(x.shape[3], width)};
    return {shape, [&](int64_t image, int64_t filter, int64_t row, int64_t column) {
              double sum = biases.data()[filter];
              for (int64_t tap = 0; tap < height * width; ++tap) {
                const int64_t y = row * stride + tap / width * dilation - padding;
                const int64_t at = column * stride + tap % width * dilation - padding;
                for (int64_t channel = 0; x.has(y, at) && channel < in / groups; ++channel)
                  sum += x(image, filter / (out / groups) * (in / groups) + channel, y, at) *
                         filters(filter, channel, tap / width, tap % width);
              }
              return sum;
            }};
  }
};

/// Any function of an image and of convolutions, which it calls by number.
struct ImageNet {
  using Convolve = std::function<Tensor(std::size_t, const Tensor&)>;
  using Body = std::function<Tensor(const Convolve&, const Tensor&)>;

  std::vector<Parameter> weights;
  std::vector<Parameter> biases;
  std::vector<ImageLayer> layers;
  Body body;
  WICK_MODULE(ImageNet, weights, biases, ignore(layers), ignore(body));

  ImageNet(std::vector<ImageLayer> all, Body function) : layers{std::move(all)}, body{std::move(function)} {
    for (const ImageLayer& layer : layers) {
      weights.emplace_back(layer.weight().shape()) = layer.weight();
      biases.emplace_back(layer.out) = layer.bias();
    }
  }

  Tensor forward(Tensor x) const {
    const auto convolve = [this](std::size_t index, const Tensor& image) {
      const ImageLayer& layer = layers[index];
      return conv2d(image, weights[index], biases[index], layer.stride, layer.padding, layer.dilation, layer.groups);
    };
    return body(convolve, x);
  }
};

Tensor channels_to_end(const Tensor& x) { return x.permute({0, 2, 3, 1}); }
Tensor channels_to_front(const Tensor& x) { return x.permute({0, 3, 1, 2}); }

template <class Function>
NaiveImage each_value(NaiveImage x, Function function) {
  for (std::size_t at = 0; at < x.values.size(); ++at) x.values[at] = function(x.values[at], at);
  return x;
}

NaiveImage naive_relu6(const NaiveImage& x) {
  return each_value(x, [](double value, std::size_t) { return std::clamp(value, 0.0, 6.0); });
}

/// Runs the net on each shape, of which the first is the bound. Its images come and go with their channels last, so
/// that no transpose counts against the layout.
Program check_image_net(ImageNet net, const std::vector<Shape>& shapes,
                        const std::function<NaiveImage(const NaiveImage&)>& reference) {
  net.body = [body = net.body](const auto& convolve, const Tensor& x) {
    return channels_to_end(body(convolve, channels_to_front(x)));
  };
  const Shape most = shapes[0];
  const Spec fixed{DType::f32, {most[0], most[2], most[3], most[1]}};
  const Spec dynamic{DType::f32, {dim("batch", most[0]), dim("height", most[2]), dim("width", most[3]), most[1]}};
  const Program program = compile(net, shapes.size() > 1 ? dynamic : fixed);
  for (const Shape& shape : shapes) {
    INFO("input ", shape);
    const Tensor x = random_tensor(shape, 3);
    const std::vector<double> expected = reference(x).values;
    on_every_machine(
        program, [&](Instance& model) { check_against(channels_to_front(model.run(channels_to_end(x))), expected); });
  }
  return program;
}

void check_image_layer(const ImageLayer& layer, const std::vector<Shape>& shapes) {
  INFO(layer.in, " to ", layer.out, " by ", layer.height, "x", layer.width, " in ", layer.groups, " groups");
  const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) { return relu6(convolve(0, x)); }};
  const Program program = check_image_net(net, shapes, [&](const NaiveImage& x) { return naive_relu6(layer(x)); });
  CHECK(operators_of(program) == Selection{"conv2d_channels_last"});
}

TEST_CASE("a channels-last convolution takes any kernel, stride, padding, dilation and groups") {
  check_image_layer({.in = 5, .out = 79}, {{2, 5, 4, 5}, {1, 5, 1, 1}, {0, 5, 2, 2}, {1, 5, 3, 3}});
  check_image_layer({.in = 7, .out = 48, .stride = 2}, {{2, 7, 5, 8}});
  check_image_layer({.in = 3, .out = 30, .height = 7, .stride = 2, .padding = 3}, {{2, 3, 9, 12}, {1, 3, 1, 2}});
  check_image_layer({.in = 4, .out = 15, .height = 2, .width = 3, .padding = 4, .dilation = 2}, {{1, 4, 5, 6}});
  check_image_layer({.in = 6, .out = 42, .height = 3, .width = 1, .groups = 3}, {{2, 6, 6, 3}});
  check_image_layer({.in = 4, .out = 32, .height = 2, .padding = 1, .groups = 2}, {{1, 4, 41, 20}});
}

TEST_CASE("Winograd's method is for 3 x 3 filters of stride 1, with enough channels and pixels") {
  const auto suits = [](const ImageLayer& layer, int64_t side) {
    detail::kernels::ChannelsLastPlan plan{{1, layer.groups, layer.in / layer.groups, layer.out / layer.groups}};
    plan.down = {side, layer.height, 1, {.stride = layer.stride, .dilation = layer.dilation}};
    plan.across = {side, layer.width, 1, plan.down.window};
    return suits_winograd(plan);
  };
  CHECK(suits({.in = 16, .out = 16, .height = 3}, 9));
  CHECK_FALSE(suits({.in = 16, .out = 16, .height = 3}, 8));
  CHECK_FALSE(suits({.in = 15, .out = 16, .height = 3}, 20));
  CHECK_FALSE(suits({.in = 16, .out = 16, .height = 3, .width = 2}, 20));
  CHECK_FALSE(suits({.in = 16, .out = 16, .height = 3, .stride = 2}, 20));
  CHECK_FALSE(suits({.in = 16, .out = 16, .height = 3, .dilation = 2}, 20));
  CHECK_FALSE(suits({.in = 32, .out = 32, .height = 3, .groups = 2}, 20));
}

TEST_CASE("Winograd's method takes any padding, and tiles and channels that are left over") {
  check_image_layer({.in = 37, .out = 41, .height = 3, .padding = 1}, {{2, 37, 5, 10}, {1, 37, 1, 1}, {0, 37, 2, 2}});
  check_image_layer({.in = 16, .out = 29, .height = 3}, {{1, 16, 9, 14}});
  check_image_layer({.in = 17, .out = 16, .height = 3, .padding = 7}, {{1, 17, 2, 3}});
}

TEST_CASE("Winograd's method ends once, whether threads share tiles or filters") {
  for (const auto& [channels, side] : {std::pair{48, 11}, {16, 34}}) {
    const ImageLayer layer{.in = channels, .out = channels, .height = 3, .padding = 1};
    const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) { return tanh(relu6(x + convolve(0, x))); }};
    check_image_net(net, {{1, channels, side, side}}, [&](const NaiveImage& x) {
      return each_value(
          layer(x), [&](double sum, std::size_t at) { return std::tanh(std::clamp(sum + x.values[at], 0.0, 6.0)); });
    });
  }
}

TEST_CASE("Winograd's method keeps an infinity or a NaN to the results that depend on it") {
  const ImageLayer layer{.in = 16, .out = 20, .height = 3, .padding = 1};
  const Shape shape{1, 16, 9, 10};
  const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) {
                       return channels_to_end(convolve(0, channels_to_front(x)));
                     }};
  const Program program = compile(net, Spec{DType::f32, {1, 9, 10, 16}});
  REQUIRE(has_operator(program, "conv2d_channels_last"));
  std::vector<double> values = doubles_of(random_tensor(shape, 3));
  values[0] = std::numeric_limits<double>::infinity();
  values[5 * 90 + 47] = -std::numeric_limits<double>::infinity();
  values[15 * 90 + 83] = std::numeric_limits<double>::quiet_NaN();
  const Tensor x = tensor(values).to(DType::f32).reshape({1, 16, 9, 10});
  const std::vector<double> expected = layer(x).values;
  on_every_machine(program,
                   [&](Instance& model) { check_against(channels_to_front(model.run(channels_to_end(x))), expected); });
}

TEST_CASE("a batch norm scales the filters as they are packed, so the program shares the module's weights") {
  for (const ImageLayer& layer : {ImageLayer{.in = 16, .out = 35, .height = 3, .padding = 1},
                                  {.in = 4, .out = 62, .height = 2, .groups = 2},
                                  {.in = 18, .out = 18, .height = 3, .groups = 18},
                                  {.in = 16, .out = 2, .height = 3}}) {
    const Tensor scale = random_tensor({layer.out}, 4);
    const Tensor mean = random_tensor({layer.out}, 5);
    const ImageNet net{{layer}, [&](const auto& convolve, const Tensor& x) {
                         return batch_norm(convolve(0, x), scale, mean * 0, mean, mean * 0 + 3, false, 0.1, 1.0);
                       }};
    const Program program = check_image_net(net, {{1, layer.in, 7, 7}}, [&](const NaiveImage& x) {
      const NaiveImage y = layer(x);
      return NaiveImage{y.shape, [&](int64_t image, int64_t filter, int64_t row, int64_t column) {
                          const auto at = static_cast<std::size_t>(filter);
                          return (y(image, filter, row, column) - mean.span<float>()[at]) / 2 * scale.span<float>()[at];
                        }};
    });
    CHECK_FALSE(has_operator(program, "mul"));
    CHECK(has_operator(program, "conv2d_channels_last") == (layer.out > 2));
    const void* weights = net.weights[0].span<float>().data();
    const auto is_weight = [&](const auto& blob) { return blob.data() == weights; };
    CHECK(std::ranges::any_of(detail::linked_of(program).image.blobs, is_weight) == (layer.out > 2));
  }
}

TEST_CASE("a deep channels-last convolution is summed in blocks") {
  check_image_layer({.in = 1301, .out = 70}, {{1, 1301, 2, 4}});
  check_image_layer({.in = 220, .out = 20, .height = 2, .width = 3, .stride = 2, .padding = 1}, {{1, 220, 3, 5}});
  check_image_layer({.in = 660, .out = 32, .height = 2, .dilation = 2, .groups = 2}, {{1, 660, 4, 4}});
}

TEST_CASE("a depthwise convolution takes any kernel and any number of channels") {
  for (const int64_t taps : {3, 4, 5}) {
    for (const int64_t stride : {1, 2}) {
      const int64_t channels = 7 * taps * stride - 10;
      check_image_layer({channels, channels, taps, taps, stride, taps / 2, 1, channels},
                        {{2, channels, 6, 9}, {1, channels, 1, 1}});
    }
  }
  check_image_layer({20, 20, 3, 3, 1, 5, 2, 20}, {{1, 20, 4, 7}});
  check_image_layer({17, 17, 3, 3, 2, 0, 1, 17}, {{1, 17, 8, 8}});
}

TEST_CASE("V30: a depthwise convolution of one tap writes every result") {
  check_image_layer({.in = 32, .out = 32, .groups = 32}, {{2, 32, 5, 7}, {1, 32, 1, 3}, {1, 32, 3, 1}});
  check_image_layer({.in = 9, .out = 9, .groups = 9}, {{1, 9, 4, 4}});
  check_image_layer({.in = 17, .out = 17, .dilation = 2, .groups = 17}, {{2, 17, 3, 4}});
  check_image_layer({.in = 16, .out = 16, .stride = 2, .padding = 1, .groups = 16}, {{1, 16, 4, 5}});
}

TEST_CASE("a channels-last convolution ends once, however it is shared between threads") {
  for (const auto& [layer, side] : {std::pair{ImageLayer{.in = 80, .out = 80}, 13},
                                    {ImageLayer{.in = 48, .out = 48, .height = 2, .padding = 1, .dilation = 2}, 10},
                                    {ImageLayer{.in = 24, .out = 24, .height = 3, .padding = 1, .groups = 24}, 28}}) {
    const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) { return tanh(relu6(x + convolve(0, x))); }};
    const Program program = check_image_net(net, {{1, layer.in, side, side}}, [&layer = layer](const NaiveImage& x) {
      return each_value(
          layer(x), [&](double sum, std::size_t at) { return std::tanh(std::clamp(sum + x.values[at], 0.0, 6.0)); });
    });
    CHECK(operators_of(program) == Selection{"conv2d_channels_last", "tanh"});
  }
}

/// Says whether the two layers were joined.
bool check_expansion(const ImageLayer& pointwise, const ImageLayer& depthwise, const std::vector<Shape>& shapes) {
  INFO(depthwise.out, " channels by ", depthwise.height, " taps and a stride of ", depthwise.stride);
  const ImageNet net{{pointwise, depthwise}, [](const auto& convolve, const Tensor& x) {
                       return tanh(clamp(convolve(1, sigmoid(relu6(convolve(0, x)))), -0.5, 1.0));
                     }};
  const Program program = check_image_net(net, shapes, [&](const NaiveImage& x) {
    const NaiveImage wide =
        each_value(naive_relu6(pointwise(x)), [](double sum, std::size_t) { return 1 / (1 + std::exp(-sum)); });
    return each_value(depthwise(wide), [](double sum, std::size_t) { return std::tanh(std::clamp(sum, -0.5, 1.0)); });
  });
  CHECK(has_operator(program, "sigmoid"));
  return has_operator(program, "expanded_depthwise");
}

TEST_CASE("a pointwise convolution joins the depthwise one after it") {
  CHECK(check_expansion({5, 77}, {77, 77, 3, 3, 1, 1, 1, 77}, {{2, 5, 12, 14}, {1, 5, 1, 1}, {0, 5, 2, 2}}));
  CHECK(check_expansion({3, 17}, {17, 17, 5, 5, 2, 6, 1, 17}, {{1, 3, 9, 43}, {1, 3, 8, 21}}));
  CHECK(check_expansion({20, 30}, {30, 30, 3, 3, 2, 1, 1, 30}, {{1, 20, 35, 26}}));
  CHECK_FALSE(check_expansion({3, 16}, {16, 16, 3, 3, 1, 2, 2, 16}, {{1, 3, 4, 4}}));
  CHECK_FALSE(check_expansion({.in = 3, .out = 16, .padding = 1}, {16, 16, 3, 3, 1, 1, 1, 16}, {{1, 3, 4, 4}}));
  CHECK_FALSE(check_expansion({3, 16, 2}, {16, 16, 3, 3, 1, 1, 1, 16}, {{1, 3, 4, 4}}));
}

/// Windows of 3 by 3 with a stride of 2 and a padding of 1, which an average does not count.
NaiveImage naive_image_pool(const NaiveImage& x, bool is_average) {
  const Shape shape{x.shape[0], x.shape[1], (x.shape[2] + 1) / 2, (x.shape[3] + 1) / 2};
  return {shape, [&](int64_t image, int64_t channel, int64_t row, int64_t column) {
            std::vector<double> window;
            for (int64_t y = 2 * row - 1; y <= 2 * row + 1; ++y)
              for (int64_t at = 2 * column - 1; at <= 2 * column + 1; ++at)
                if (x.has(y, at)) window.push_back(x(image, channel, y, at));
            double sum = 0;
            for (const double value : window) sum += value;
            return is_average || std::isnan(sum) ? sum / static_cast<double>(window.size()) : std::ranges::max(window);
          }};
}

TEST_CASE("the layout is carried through pools and cat, and keeps NaN") {
  for (const int64_t out : {14, 45}) {
    const ImageLayer layer{.in = 3, .out = out, .height = 2, .padding = 1};
    const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) {
                         const Tensor y = sqrt(convolve(0, x) + 1);
                         return cat({max_pool2d(y, 3, 2, 1), avg_pool2d(y, 3, 2, 1, false, false)}, 1);
                       }};
    const Program program = check_image_net(net, {{2, 3, 6, 9}, {1, 3, 1, 2}}, [&](const NaiveImage& x) {
      const NaiveImage y = each_value(layer(x), [](double value, std::size_t) { return std::sqrt(value + 1); });
      const NaiveImage pools[] = {naive_image_pool(y, false), naive_image_pool(y, true)};
      Shape shape = pools[0].shape;
      shape[1] *= 2;
      return NaiveImage{shape, [&](int64_t image, int64_t channel, int64_t row, int64_t column) {
                          return pools[channel / out](image, channel % out, row, column);
                        }};
    });
    CHECK(has_operator(program, "max_pool2d_channels_last"));
    CHECK(has_operator(program, "avg_pool2d_channels_last"));
    CHECK_FALSE(has_operator(program, "permute"));
  }
}

TEST_CASE("the layout is carried through squeeze-and-excite and a scale for each channel") {
  const std::vector<ImageLayer> layers{{.in = 3, .out = 32, .height = 2}, {.in = 32, .out = 32}};
  const Tensor scale = random_tensor({32, 1, 1}, 4);
  const ImageNet net{layers, [&](const auto& convolve, const Tensor& x) {
                       const Tensor y = convolve(0, x);
                       return y * tanh(convolve(1, adaptive_avg_pool2d(y, 1))) * scale;
                     }};
  const Program program = check_image_net(net, {{2, 3, 4, 6}}, [&](const NaiveImage& x) {
    const NaiveImage y = layers[0](x);
    const NaiveImage gate = layers[1]({{2, 32, 1, 1}, [&](int64_t image, int64_t channel, int64_t, int64_t) {
                                         double sum = 0;
                                         for (int64_t at = 0; at < 15; ++at) sum += y(image, channel, at / 5, at % 5);
                                         return sum / 15;
                                       }});
    return each_value(y, [&](double value, std::size_t at) {
      return value * std::tanh(gate.values[at / 15]) * scale.span<float>()[at / 15 % 32];
    });
  });
  CHECK_FALSE(has_operator(program, "conv2d"));
  CHECK_FALSE(has_operator(program, "permute"));
}

TEST_CASE("the layout changes only where that repays the transposes") {
  const auto changes = [](const ImageLayer& layer) {
    const ImageNet net{{layer}, [](const auto& convolve, const Tensor& x) { return convolve(0, x); }};
    const Tensor x = random_tensor({1, layer.in, 8, 8}, 3);
    const Program program = compile(net, Spec{DType::f32, {1, layer.in, 8, 8}});
    check_against(Instance{program}.run(x), layer(x).values);
    return has_operator(program, "conv2d_channels_last");
  };
  CHECK(changes({.in = 16, .out = 32, .height = 3, .padding = 1}));
  CHECK(changes({.in = 3, .out = 48, .height = 7}));
  CHECK_FALSE(changes({.in = 16, .out = 2, .height = 3}));
  CHECK_FALSE(changes({.in = 4, .out = 32}));
  CHECK_FALSE(changes({.in = 16, .out = 32, .height = 3, .padding = 60, .dilation = 60}));
}

}  // namespace
