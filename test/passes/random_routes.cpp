// Short random networks with layers of any size must give what they give eagerly, and between them must take every
// route of every fused kernel. One seed decides a network, its dynamic sizes, its weights' type and the machine that
// runs it.
#include <functional>
#include <random>
#include <set>

#include "passes/graph_count.hpp"
#include "passes/route_count.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using std::int64_t;

using Stage = std::function<Tensor(const Tensor&)>;

/// Its stages hold their weights as constants. Only a causal layer needs members.
struct Network {
  std::optional<nn::CausalConv1d> causal{};
  std::vector<Stage> stages{};
  Stage beside_causal{};  ///< What is added to that layer's result.
  WICK_MODULE(Network, causal, ignore(stages), ignore(beside_causal));

  Tensor forward(Tensor x) {
    if (causal) {
      const Tensor beside = beside_causal(x);
      x = (*causal)(x) + beside;
    }
    for (const Stage& stage : stages) x = stage(x);
    return x;
  }
};

/// Draws a network. Numbers are drawn one to a statement or inside braces, where C++ orders them.
class Draw {
 public:
  Network network;
  Spec input;
  CompileOptions options;
  bool is_traced = false;     ///< After that, layers take their weights as the program keeps them.
  bool passes_nan_on = true;  ///< A NaN in the input shows in every result that depends on it.
  bool is_large = false;      ///< It has the work for several threads.

  Draw(std::uint32_t seed, bool is_quantized) : random_{seed} {
    is_dynamic_ = one_in(2);
    is_large = one_in(6);
    if (is_quantized) draw_quantized(seed);
    else draw_unquantized(seed);
  }

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() >> 4) % (high - low + 1); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  int64_t one_of(std::initializer_list<int64_t> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// Evenly spread, with this standard deviation.
  Tensor noise(const Shape& shape, double deviation = 1) {
    const auto step = static_cast<float>(deviation * std::sqrt(12.0) * 0x1p-24);
    std::vector<float> values(static_cast<std::size_t>(shape.numel()));
    auto state = static_cast<std::uint64_t>(random_());
    for (float& value : values) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      value = (static_cast<float>(state >> 40) - 0x1p23F) * step;
    }
    return tensor(values, shape);
  }

  /// A shape that the input admits, though the layers may not.
  Shape smaller_shape() {
    Shape shape = input.shape();
    for (int dim = 0; dim < shape.rank; ++dim)
      if (input.dimensions.list[dim].is_dynamic()) shape[dim] = between(one_in(8) ? 0 : 1, shape[dim]);
    return shape;
  }

 private:
  template <std::size_t Length>
  Dimension size(const char (&name)[Length], int64_t bound) {
    return is_dynamic_ && !one_in(3) ? dim(name, bound) : Dimension{bound};
  }

  void start(const Spec& spec) {
    input = spec;
    shape_ = spec.shape();
  }

  /// Passes over a stage that is not valid at the upper bounds, such as a kernel that is larger than its image.
  void add(const Stage& stage) {
    try {
      shape_ = trace(Network{.stages = {stage}}, Spec{DType::f32, shape_}).output_shape(0);
      network.stages.push_back(stage);
    } catch (const Error&) {
      return;
    }
  }

  Tensor weight(const Shape& shape) {
    return noise(shape, 1 / std::sqrt(static_cast<double>(shape.numel(1, shape.rank))));
  }
  std::optional<Tensor> bias(int64_t count) { return one_in(4) ? std::nullopt : std::optional{noise({count})}; }

  static Stage then(const Stage& first, const Stage& second) {
    return [=](const Tensor& x) { return second(first(x)); };
  }

  Stage ending() {
    return [limit = between(0, 3), activation = between(0, 17)](Tensor x) {
      if (limit == 0) x = relu(x);
      if (limit == 1) x = clamp(x, -0.5, 0.75);
      switch (activation) {
        case 0: return tanh(x);
        case 1: return sigmoid(x);
        case 2: return silu(x);
        case 3: return gelu(x);
        case 4: return hardswish(x);
        case 5: return mish(x);
        case 6: return hardsigmoid(x);
        case 7: return leaky_relu(x, 0.3);
        case 8: return selu(x);
        case 9: return elu(x, 0.5);
        case 10: return softplus(x, 2, 3);
        case 11: return elu(x, 0.5, 1, 2);

        default: return x;
      }
    };
  }

  Stage maybe_normed(const Stage& layer, int64_t channels) {
    if (!one_in(3)) return layer;
    const std::array all{noise({channels}), noise({channels}), noise({channels}), abs(noise({channels})) + 0.5};
    return then(layer, [=](const Tensor& x) { return batch_norm(x, all[0], all[1], all[2], all[3]); });
  }

  /// A layer, perhaps a second one like it whose result is added, and an ending.
  void add_block(const std::function<Stage()>& make_layer) {
    const Stage layer = make_layer();
    const Stage other = one_in(4) ? make_layer() : Stage{};
    const Stage sum = [=](const Tensor& x) {
      const Tensor y = layer(x);
      return other ? y + other(x) : y;
    };
    add(then(sum, ending()));
  }

  struct Axis {
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t padding = 0;
    int64_t dilation = 1;
  };

  Axis axis(int64_t taps) {
    return {taps, one_of({1, 1, 1, 2, 2, 3}), one_of({0, 0, taps / 2, taps / 2, 1, 4}), one_of({1, 1, 1, 2, 3})};
  }

  void add_conv2d(int64_t out, int64_t groups, Axis down, Axis across) {
    add_block([&] {
      const Tensor filters = weight({out, shape_[1] / groups, down.taps, across.taps});
      const Stage layer = [=, added = bias(out)](const Tensor& x) {
        return conv2d(x, filters, added, {down.stride, across.stride}, {down.padding, across.padding},
                      {down.dilation, across.dilation}, groups);
      };
      return maybe_normed(layer, out);
    });
  }

  void add_conv2d(int64_t out, int64_t groups, int64_t taps) {
    const Axis down = axis(taps);
    add_conv2d(out, groups, down, one_in(4) ? axis(between(1, 3)) : down);
  }

  void add_pool() {
    const int64_t taps = between(1, 4);
    add([taps, stride = between(1, 3), padding = between(0, taps / 2), dilation = one_of({1, 1, 2}), ceils = one_in(2),
         kind = between(0, 3)](const Tensor& x) {
      if (kind < 2) return max_pool2d(x, taps, stride, padding, dilation, ceils);
      return avg_pool2d(x, taps, stride, padding, ceils, kind == 2);
    });
  }

  void add_image_layer() {
    const int64_t channels = shape_[1];
    const int64_t groups = one_of({1, 2, 3});
    const int64_t out = between(12, is_large ? 60 : 36);
    switch (between(0, 6)) {
      case 0: return add_conv2d(out, 1, between(1, 4));
      case 1: return add_conv2d(groups * (out / 3 + 8), channels % groups == 0 ? groups : 1, between(1, 3));
      case 2: {
        const Axis down{3, 1, one_of({0, 1, 1, 3})};
        return add_conv2d(out, 1, down, {3, 1, one_of({0, 1, 1, 3})});
      }
      case 3: return add_conv2d(channels, channels, one_of({1, 1, 2, 3, 3, 4, 5}));
      case 4:
        add_conv2d(between(16, 70), 1, Axis{}, Axis{});
        return add_conv2d(shape_[1], shape_[1], one_of({1, 3, 3, 5}));
      case 5: {
        const Axis sliding{one_of({3, 5}), between(1, 2), between(0, 2)};
        return add_conv2d(channels, channels, sliding, sliding);
      }
      default: add_conv2d(is_large ? 64 : out, 1, Axis{}, Axis{}); return add_pool();
    }
  }

  /// Images that come and go with their channels last cost no transpose, so that small layers are fused too.
  void draw_images() {
    const bool is_deep = one_in(10);
    const int64_t deep_taps = between(1, 3);
    const int64_t groups = between(1, 2);
    const int64_t channels =
        is_deep ? groups * (1290 / (deep_taps * deep_taps) + between(1, 20)) : between(is_large ? 16 : 1, 40);
    const int64_t least = is_large && !is_deep ? 14 : 1;
    const int64_t most = is_deep ? (is_large ? 7 : 4) : is_large ? 24 : 11;
    const std::array sizes{size("batch", between(1, 2)), size("height", between(least, most)),
                           size("width", between(least, most))};
    const bool has_channels_last = !one_in(4);
    if (has_channels_last) {
      start({DType::f32, {sizes[0], sizes[1], sizes[2], channels}});
      add([](const Tensor& x) { return x.permute({0, 3, 1, 2}); });
    } else {
      start({DType::f32, {sizes[0], channels, sizes[1], sizes[2]}});
    }
    if (is_deep) add_conv2d(groups * between(14, 18), groups, deep_taps);
    for (int64_t count = is_deep ? 0 : between(1, is_large ? 1 : 3); count > 0; --count) add_image_layer();
    if (has_channels_last) add([](const Tensor& x) { return x.permute({0, 2, 3, 1}); });
  }

  Stage conv1d_layer(int64_t out, Axis along) {
    const Tensor filters = weight({out, shape_[1], along.taps});
    return [=, added = bias(out)](const Tensor& x) {
      return conv1d(x, filters, added, along.stride, along.padding, along.dilation);
    };
  }

  void draw_signals() {
    const bool is_short = one_in(3);
    const bool is_wide = is_large && is_short;
    const int64_t batch = between(1, 2);
    const int64_t length = is_short ? between(1, 8) : is_large ? between(500, 700) : between(1, 70);
    const int64_t channels = is_wide ? between(40, 50) : is_large ? between(14, 16) : one_in(4) ? 1 : between(1, 12);
    int64_t out = is_wide ? between(512, 530) : between(is_large ? 24 : 1, is_short ? 70 : 32);
    const Axis along = axis(between(1, 4));
    const bool is_causal = one_in(2);
    start({DType::f32, {is_causal ? Dimension{batch} : size("batch", batch), channels, size("length", length)}});
    if (is_causal) {
      const bool adds_input = one_in(3);
      if (adds_input) out = channels;
      network.causal.emplace(channels, out, along.taps,
                             nn::CausalConv1dOptions{.dilation = along.dilation, .batch = batch});
      network.causal->weight = weight({out, channels, along.taps});
      *network.causal->bias = noise({out});
      network.beside_causal = adds_input ? Stage{std::identity{}} : conv1d_layer(out, {});
      shape_[1] = out;
      return add(ending());
    }
    if (one_in(3)) {
      const int64_t taps = along.taps | 1;
      const std::array layers{conv1d_layer(out, {taps, 1, taps / 2 * along.dilation, along.dilation}),
                              conv1d_layer(out, {})};
      return add(then([=](const Tensor& x) { return layers[0](x) + layers[1](x); }, ending()));
    }
    add_block([&] { return maybe_normed(conv1d_layer(out, along), out); });
  }

  /// Both 16-bit types hold these exactly, though their rows and features differ in scale.
  Tensor reducible_weight(int64_t rows, int64_t features) {
    const auto scales = [&](const Shape& shape) { return where(noise(shape) > 0, full({}, 1.0), 0.25); };
    const Tensor signs = where(noise({rows, features}) > 0, full({}, 0.125), -0.125);
    const Tensor by_row = signs * scales({rows, 1});
    return by_row * scales({features});
  }

  /// The levels and scales of a weight. The tests of the kernels judge the two operators that this and `kept` use.
  auto blocks_of(const Tensor& matrix) const {
    const std::array<detail::Word, 2> attributes{detail::bits_in(options.weights), false};
    return detail::bind_all(detail::Op::quantize_weight, {}, std::vector{matrix}, attributes);
  }

  Tensor kept(const Tensor& matrix) const {
    if (!is_traced || !detail::has_blocks(options.weights)) return matrix;
    const auto parts = blocks_of(matrix);
    return detail::bind(detail::Op::widen_weight, {}, {parts[0], parts[1], parts[2]},
                        {matrix.shape()[0], matrix.shape()[1]});
  }

  Stage product(const Tensor& matrix) {
    const std::optional<Tensor> added = bias(matrix.shape()[0]);
    if (!one_in(3)) return [=, this](const Tensor& x) { return linear(x, kept(matrix), added); };
    return [=, this, given = matrix.t()](const Tensor& x) {
      const Tensor turned = is_traced ? kept(matrix).t() : given;
      return added ? matmul(x, turned) + *added : matmul(x, turned);
    };
  }

  void draw_linear_layers() {
    is_large = one_in(4);
    const int64_t rows = one_of({1, 1, between(2, 6), between(7, 40)});
    const int64_t depth = is_large ? (rows == 1 ? one_of({100, 520, 1030}) : rows < 7 ? 420 : 170) : between(1, 40);
    const int64_t out = is_large ? depth / 2 + between(0, 300) : one_in(4) ? between(1, 4) : between(1, 70);
    start({DType::f32, {size("rows", rows), depth}});
    if (one_in(2)) add([](const Tensor& x) { return relu(x); });
    add_block([&] { return maybe_normed(product(weight({out, depth})), out); });
  }

  void draw_reduced_layers() {
    options.weights = one_in(2) ? WeightType::f16 : WeightType::bf16;
    const int64_t depth = is_large ? between(300, 420) : between(1, 40);
    start({DType::f32, {size("rows", one_of({1, between(2, 16), between(17, 30)})), depth}});
    if (one_in(2)) {
      passes_nan_on = false;
      add([table = reducible_weight(depth + 1, depth)](const Tensor& x) { return embedding(table, (x > 0).sum(-1)); });
    }
    add_block([&] { return product(reducible_weight(is_large ? between(150, 200) : between(1, 50), depth)); });
  }

  /// Turns `x` into an input that a layer with this weight rounds without loss: whole levels up to 127, rotated back.
  Stage on_levels_of(const Tensor& matrix) const {
    std::vector<double> signs;
    for (unsigned at = 0; at < 64 * 64; ++at) signs.push_back(std::popcount(at / 64 & at % 64) % 2 == 0 ? 1 : -1);
    return [hadamard = tensor(signs, {64, 64}), scales = blocks_of(matrix)[2] * 0x1p15](const Tensor& x) {
      const Tensor levels = clamp(round(x * 32), -127, 127).unflatten(1, {x.size(1) / 64, 64});
      const Tensor reaching = levels * (arange(64) > 0) + (arange(64) == 0) * 127;
      return matmul(reaching.to(DType::f64), hadamard).flatten(1).to(DType::f32) / scales;
    };
  }

  void draw_block_layers(bool rounds_input) {
    options.weights = one_in(2) ? WeightType::i8 : WeightType::i4;
    options.activations = rounds_input ? ActivationType::i8 : ActivationType::f32;
    options.layers = {{"", options.weights, options.activations}};
    const int64_t depth = rounds_input ? 64 * between(is_large ? 5 : 1, is_large ? 6 : 2)
                          : is_large   ? between(300, 420)
                                       : between(40, 140);
    start({DType::f32, {size("rows", one_of({1, between(2, 4), between(5, 30)})), depth}});
    if (!rounds_input && one_in(2)) {
      passes_nan_on = false;
      add([this, table = noise({depth + 1, depth})](const Tensor& x) {
        return embedding(kept(table), (x > 0).sum(-1));
      });
    }
    const int64_t out = is_large ? between(400, 450) : between(12, 70);
    const Tensor matrix = weight({out, depth});
    if (rounds_input) add(on_levels_of(matrix));
    const Stage layer = product(matrix);
    const bool adds_input = out <= depth && one_in(2);
    add(then([=](const Tensor& x) { return adds_input ? layer(x) + x.narrow(1, 0, out) : layer(x); }, ending()));
  }

  /// Each filter is whole steps, of which its first weight has 127.
  Tensor weight_on_grid(const Shape& shape) {
    const int64_t count = shape.numel(1, shape.rank);
    const Tensor levels = where(arange(count) == 0, 127.0, round(noise({shape[0], count}, 64)));
    return (levels / (64 * std::sqrt(static_cast<double>(count)))).view(shape);
  }

  Stage snapping() {
    return [zero = between(0, 255)](const Tensor& x) {
      return detail::bind(detail::Op::fake_quantize, {}, {x, full({}, 0x1p-6), full({}, static_cast<double>(zero))},
                          {});
    };
  }

  /// As a quantised ONNX file has it.
  void draw_snapped_linear() {
    const int64_t depth = is_large ? between(500, 600) : between(1, 40);
    start({DType::f32, {size("rows", is_large ? 140 : between(1, 30)), depth}});
    add(snapping());
    passes_nan_on = false;
    if (!one_in(4)) add_block([&, out = between(1, 70)] { return product(weight_on_grid({out, depth})); });
  }

  void start_images(int64_t channels) {
    const int64_t least = is_large ? 36 : 5;
    start({DType::f32,
           {size("batch", between(1, 2)), channels, size("height", between(least, least + 6)),
            between(least, least + 6)}});
  }

  /// Its input is snapped to a grid, or else lies on the one that each image gets.
  void draw_integer_convolution(bool expands) {
    passes_nan_on = false;
    const int64_t channels = between(is_large ? 24 : 2, is_large ? 30 : 20);
    start_images(channels);
    if (!expands && one_in(2)) {
      add(snapping());
    } else {
      options = {.weights = WeightType::i8, .activations = ActivationType::i8};
      add([channels, low = between(-200, 0)](const Tensor& x) {
        const Tensor channel = arange(channels).view({channels, 1, 1});
        const Tensor ends = (channel * 255 + low).to(DType::f32);
        return where(channel < 2, ends, clamp(round(x * 64), low, low + 255)) / 64;
      });
    }
    const Axis along = expands ? Axis{} : axis(between(1, 3));
    const int64_t out = between(expands || is_large ? 16 : 1, 70);
    add(then([=, filters = weight_on_grid({out, channels, along.taps, along.taps}), added = bias(out)](
                 const Tensor& x) { return conv2d(x, filters, added, along.stride, along.padding, along.dilation); },
             ending()));
    if (!expands) return;
    const Axis sliding{one_of({3, 5}), between(1, 2), between(0, 2)};
    add_conv2d(out, out, sliding, sliding);
  }

  void draw_widened_convolution() {
    options.weights = one_in(2) ? WeightType::f16 : WeightType::bf16;
    const int64_t channels = between(4, 12);
    const int64_t out = between(1, 30);
    start_images(channels);
    add([filters = reducible_weight(out, channels * 9).view({out, channels, 3, 3})](const Tensor& x) {
      return conv2d(x, filters);
    });
  }

  /// Self-attention on a packed projection, as the operator or written out. Some rows of a mask may hide every key.
  void draw_attention(DType cached = DType::f32) {
    const int64_t heads = between(1, 4);
    const int64_t depth = between(1, 20);
    const int64_t tokens = is_large ? between(385, 400) : between(1, 30);
    const int64_t queries = is_large ? one_of({8, 9}) : tokens;
    const int64_t form = between(0, 4);
    const bool is_grouped = form < 3 && heads % 2 == 0 && one_in(2);
    const Tensor allowed = noise({one_in(2) ? 1 : queries, tokens}) > -1;
    const Tensor added = where(allowed, noise({tokens}), -std::numeric_limits<double>::infinity());
    start({DType::f32, {size("batch", is_large ? 3 : between(1, 2)), size("tokens", tokens), 3 * heads * depth}});
    add([=](const Tensor& x) {
      const auto split = [&](int64_t part, int64_t count) {
        return x.narrow(2, part * heads * depth, count * depth).unflatten(2, {count, depth}).transpose(1, 2);
      };
      const Tensor q = split(0, heads).slice(2, 0, queries);
      const Tensor k = split(1, is_grouped ? heads / 2 : heads).to(cached).to(DType::f32);
      const Tensor v = split(2, is_grouped ? heads / 2 : heads).to(cached).to(DType::f32);
      const auto cut = [&](const Tensor& mask) { return mask.slice(0, 0, x.size(1)).narrow(1, 0, x.size(1)); };
      if (form < 3) {
        const std::optional<Tensor> mask = form == 0 ? std::optional{cut(allowed)} : std::nullopt;
        return scaled_dot_product_attention(q, k, v, mask, 0, form == 1, std::nullopt, is_grouped).transpose(1, 2);
      }
      const Tensor scores = matmul(q, k.transpose(2, 3)) / std::sqrt(static_cast<double>(depth));
      return matmul(softmax(form == 3 ? scores + cut(added) : scores, -1), v).transpose(1, 2);
    });
  }

  /// The input holds the states, and then either features or their share of the gates.
  void draw_cell() {
    const bool is_lstm = one_in(2);
    const bool is_projected = one_in(2);
    const int64_t hidden = between(1, 40);
    const int64_t gates = (is_lstm ? 4 : 3) * hidden;
    const int64_t features = is_projected ? gates : between(1, 20);
    start({DType::f32, {one_in(3) ? size("rows", between(1, 4)) : Dimension{1}, 2 * hidden + features}});
    add([=, on_input = weight({gates, features}), on_state = weight({gates, hidden}), first = bias(gates),
         second = bias(gates)](const Tensor& x) {
      const Tensor h = x.narrow(1, 0, hidden);
      const Tensor given = x.narrow(1, 2 * hidden, features);
      const Tensor from_input = is_projected ? given : linear(given, on_input, first);
      const Tensor from_state = linear(h, on_state, second);
      if (!is_lstm) return detail::gru_update(from_input, from_state, h);
      const auto [next_h, next_c] = detail::lstm_update(from_input + from_state, x.narrow(1, hidden, hidden));
      return cat({next_h, next_c}, 1);
    });
  }

  void draw_sequence() {
    const bool is_lstm = one_in(2);
    const int64_t hidden = between(1, 40);
    const int64_t gates = (is_lstm ? 4 : 3) * hidden;
    const int64_t features = between(1, 16);
    start({DType::f32, {size("length", between(2, 9)), features}});
    add([=, on_input = weight({gates, features}), on_state = weight({gates, hidden}), first = bias(gates),
         second = bias(gates), begin = noise({hidden})](const Tensor& x) {
      const auto step = [&](const std::vector<Tensor>& state, const Tensor& from_input) {
        const Tensor from_state = linear(state[0], on_state, second);
        std::vector<Tensor> next = state;
        if (is_lstm) std::tie(next[0], next[1]) = detail::lstm_update(from_input + from_state, state[1]);
        else next[0] = detail::gru_update(from_input, from_state, state[0]);
        return std::pair{next, next[0]};
      };
      const auto [last, outputs] = scan(step, std::vector(is_lstm ? 2 : 1, begin), linear(x, on_input, first));
      return outputs + last.back();
    });
  }

  void draw_chain() {
    const Shape most{between(2, 4), between(30, 40), is_large ? 400 : between(70, 90)};
    start({DType::f32, {size("batch", most[0]), most[1], most[2]}});
    for (int64_t count = between(2, 4); count > 0; --count) {
      const Tensor other = noise({one_in(2) ? most[1] : 1, one_in(2) ? most[2] : 1});
      const Stage link = [other, kind = between(0, 3)](const Tensor& x) {
        return kind == 0 ? x * other : kind == 1 ? other - x : kind == 2 ? maximum(x, other) : x + tanh(x);
      };
      add(then(link, ending()));
    }
  }

  void draw_unquantized(std::uint32_t seed) {
    switch (seed % 12) {
      case 0:
      case 1: draw_signals(); break;
      case 2:
      case 3: draw_linear_layers(); break;
      case 4: draw_reduced_layers(); break;
      case 5: draw_attention(); break;
      case 6: return one_in(2) ? draw_cell() : draw_sequence();
      case 7: draw_chain(); break;
      default: draw_images();
    }
  }

  /// Inputs lie on their grids, so that integer arithmetic changes a result by no more than rounding.
  void draw_quantized(std::uint32_t seed) {
    switch (seed % 7) {
      case 0: return draw_block_layers(false);
      case 1: return draw_block_layers(true);
      case 2: return draw_snapped_linear();
      case 3: return draw_integer_convolution(false);
      case 4: return draw_integer_convolution(true);
      case 5: return draw_widened_convolution();
      default: return draw_attention(DType::f16);
    }
  }

  std::mt19937 random_;
  bool is_dynamic_ = false;
  Shape shape_;  ///< Of the last stage's result, at the upper bounds.
};

/// The first difference, or nothing. A result that eager gives as NaN may be anything unless `needs_nan`.
std::string difference(const std::optional<Tensor>& actual, const std::optional<Tensor>& expected, bool needs_nan) {
  if (!actual || !expected) return actual ? "only eager fails" : expected ? "only the program fails" : "";
  if (actual->shape() != expected->shape()) return "the shape is " + text_of(actual->shape());
  const float* got = actual->span<float>().data();
  const float* wanted = expected->span<float>().data();
  for (int64_t at = 0, count = expected->shape().numel(); at < count; ++at) {
    const bool is_right = std::isnan(wanted[at]) ? !needs_nan || std::isnan(got[at])
                                                 : got[at] == wanted[at] || std::abs(got[at] - wanted[at]) <=
                                                                                1e-4F + 1e-4F * std::abs(wanted[at]);
    if (!is_right) return "element " + text_of(at) + " is " + text_of(got[at]) + ", not " + text_of(wanted[at]);
  }
  return "";
}

std::optional<Tensor> run_eagerly(Network& network, const Tensor& x) {
  try {
    return network(x);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Tensor with_element(const Tensor& x, int64_t at, float value) {
  std::vector<float> values{x.span<float>().begin(), x.span<float>().end()};
  values.begin()[at] = value;
  return tensor(values, x.shape());
}

/// Without `instruction_set`, the seed chooses one.
void check_random_network(std::uint32_t seed, bool is_quantized, RouteCount& count,
                          const char* instruction_set = nullptr) {
  INFO("seed ", seed, ", quantised ", is_quantized);
  Draw draw{seed, is_quantized};
  const Graph graph = trace(draw.network, draw.input);
  draw.is_traced = true;
  INFO(graph);
  const std::vector<unsigned char> file = compile(draw.network, graph, draw.options).to_bytes();
  const Program program = [&] {
    const auto sets = is_quantized ? integer_instruction_sets : instruction_sets;
    const char* const drawn = sets.begin()[draw.between(0, std::ssize(sets) - 1)];
    const InstructionSetCap cap{instruction_set ? instruction_set : drawn};
    return detail::value_or_raise(Program::from_bytes(file.data(), file.size(), {.pack_weights = !draw.one_in(3)}));
  }();
  const Selection promised = operators_of(graph, draw.options.weights, draw.options.activations);
  CHECK((promised | operators_of(program)) == promised);
  const int threads = draw.is_large ? static_cast<int>(draw.between(1, 4)) : 1;
  Instance instance{program, {.threads = threads, .executor = &count}};

  const Shape most = draw.input.shape();
  for (const Shape& shape : {most, draw.smaller_shape()}) {
    INFO("input ", shape);
    const Tensor x = draw.noise(shape);
    const std::optional<Tensor> actual = count.run(instance, x);
    CHECK(difference(actual, run_eagerly(draw.network, x), true) == "");
    if (draw.is_large && draw.one_in(2)) return;
  }

  // A NaN marks the results that depend on one element. No other may change, whatever that element is.
  if (!draw.passes_nan_on) return;
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float outliers[] = {nan, -std::numeric_limits<float>::infinity(), -9999, 1e6F, 1e20F};
  const float outlier = outliers[draw.between(0, std::ssize(outliers) - 1)];
  const int64_t at = draw.between(0, most.numel() - 1);
  const Tensor x = draw.noise(most);
  INFO("element ", at, " of the input is ", outlier);
  CHECK(difference(count.run(instance, with_element(x, at, outlier)),
                   run_eagerly(draw.network, with_element(x, at, nan)), std::isnan(outlier)) == "");
}

/// For each route, what its kernel never takes it with.
std::map<std::string, std::set<std::string>> impossible_crossings() {
  return {{"avg_pool2d_channels_last", {"dilation"}},
          {"conv2d_channels_last sliding_filters", {"one tap", "pointwise", "dilation", "residual"}},
          {"conv2d_channels_last winograd", {"one tap", "pointwise", "stride", "dilation", "groups", "unpacked"}},
          {"expanded_depthwise", {"one tap", "pointwise", "dilation"}},
          {"fused_causal_conv1d filters_in_lanes", {"stride"}},
          {"fused_causal_conv1d positions_in_lanes", {"stride"}},
          {"fused_conv1d positions_in_lanes", {"stride"}},
          {"fused_linear dot_products", {"packed"}},
          {"fused_linear packed_blocks", {"unpacked"}},
          {"fused_linear packed_panels", {"unpacked"}},
          {"fused_linear packed_row", {"unpacked", "threads"}},
          {"fused_linear packed_row_without_zeros", {"unpacked", "threads"}},
          {"fused_linear packed_streams", {"unpacked"}},
          {"fused_linear plain", {"packed"}},
          {"fused_linear row_by_column", {"packed", "threads"}},
          {"fused_linear transposed", {"packed"}},
          {"gru_cell projected", {"dynamic sizes", "threads"}},
          {"gru_cell whole", {"dynamic sizes", "threads"}},
          {"gru_sequence projected", {"threads"}},
          {"gru_sequence whole", {"threads"}},
          {"gru_update", {"threads"}},
          {"integer_expanded_depthwise", {"one tap", "pointwise", "dilation"}},
          {"lstm_cell projected", {"dynamic sizes", "threads"}},
          {"lstm_cell whole", {"dynamic sizes", "threads"}},
          {"lstm_sequence projected", {"threads"}},
          {"lstm_sequence whole", {"threads"}},
          {"lstm_update", {"threads"}},
          {"pointwise_chain unary", {"first operand broadcast", "second operand broadcast"}},
          {"quantized_embedding", {"threads"}},
          {"reduced_embedding", {"threads"}},
          {"widen_weight", {"dynamic sizes", "threads"}}};
}

TEST_CASE("V30: random networks take every route of every fused kernel, and give eager's results") {
  const std::uint32_t graphs = random_graph_count(360);
  RouteCount count;
  const bool is_long = graphs >= 20'000;
  for (std::uint32_t seed = 0; seed < graphs; ++seed) {
    if (!is_long) check_random_network(seed, false, count);
    else
      for (const char* set : instruction_sets) check_random_network(seed, false, count, set);
  }
  for (std::uint32_t seed = 0; seed < graphs / 4; ++seed) check_random_network(seed, true, count);
  for (const auto& entry : count.routes) CHECK_MESSAGE(entry.second > 0, "no graph reaches ", entry.first);

  // Only a long run crosses each route with all that it can meet.
  if (!is_long) return;
  std::string table;
  for (const auto& [route, steps] : count.routes) table += '\n' + route + ": " + text_of(steps);
  MESSAGE(table);
  auto impossible = impossible_crossings();
  for (const auto& entry : count.crossings) {
    const std::size_t comma = entry.first.find(", ");
    const bool is_possible = !impossible[entry.first.substr(0, comma)].contains(entry.first.substr(comma + 2));
    CHECK_MESSAGE((entry.second > 0) == is_possible, entry.first, ": ", entry.second);
  }
}

}  // namespace
