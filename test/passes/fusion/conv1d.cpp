// Fused one-dimensional convolutions, against loops in double.
#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using std::int64_t;

struct SlideSetting {
  int channels = 1;
  int filters = 1;
  int taps = 1;
  int dilation = 1;
  int stride = 1;
  int padding = 0;
  int batch = 1;
  bool causal = false;
  bool bias = true;
  bool side = false;
  bool residual = false;
  bool clamps = false;
  bool activates = false;
};

constexpr int side_channels = 2;

struct SlideLayer {
  SlideSetting is;
  nn::CausalConv1d stream;
  nn::Conv1d mix;
  WICK_MODULE(SlideLayer, ignore(is), stream, mix);

  explicit SlideLayer(const SlideSetting& setting)
      : is{setting},
        stream{is.channels, is.filters, is.taps, {.dilation = is.dilation, .bias = is.bias, .batch = is.batch}},
        mix{side_channels, is.filters, 1, {.bias = is.filters % 2 == 0}} {}

  Tensor forward(const Tensor& x, const Tensor& side, const Tensor& residual) {
    Tensor y = is.causal ? stream(x) : conv1d(x, stream.weight, stream.bias, is.stride, is.padding, is.dilation);
    if (is.side) y = mix(side) + y;
    if (is.residual) y = y + residual;
    if (is.clamps) y = hardtanh(y, -0.5, 1.5);
    return is.activates ? tanh(y) : y;
  }

  /// The result for the whole stream.
  std::vector<double> expected(const std::vector<Tensor>& operands) const {
    const std::vector<double> x = doubles_of(operands[0]);
    const std::vector<double> side = doubles_of(operands[1]);
    const std::vector<double> residual = doubles_of(operands[2]);
    const std::vector<double> weight = doubles_of(stream.weight);
    const std::vector<double> side_weight = doubles_of(mix.weight);
    const auto at = [](const std::vector<double>& values, int64_t index) {
      return values.at(static_cast<std::size_t>(index));
    };
    const int64_t length = operands[0].shape()[2];
    const int64_t positions = operands[2].shape()[2];
    std::vector<double> y;
    for (int64_t row = 0; row < int64_t{is.batch} * is.filters; ++row) {
      const int64_t item = row / is.filters;
      const int64_t filter = row % is.filters;
      const double bias = (is.bias ? at(doubles_of(*stream.bias), filter) : 0) +
                          (is.side && mix.bias ? at(doubles_of(*mix.bias), filter) : 0);
      for (int64_t position = 0; position < positions; ++position) {
        double sum = bias;
        for (int64_t tap = 0; tap < is.taps; ++tap) {
          const int64_t time = position * is.stride + (tap - (is.causal ? is.taps - 1 : 0)) * is.dilation - is.padding;
          for (int64_t channel = 0; channel < is.channels && time >= 0 && time < length; ++channel)
            sum += at(x, (item * is.channels + channel) * length + time) *
                   at(weight, (filter * is.channels + channel) * is.taps + tap);
        }
        for (int64_t channel = 0; channel < side_channels && is.side; ++channel)
          sum += at(side, (item * side_channels + channel) * positions + position) *
                 at(side_weight, filter * side_channels + channel);
        if (is.residual) sum += at(residual, row * positions + position);
        if (is.clamps) sum = std::clamp(sum, -0.5, 1.5);
        y.push_back(is.activates ? std::tanh(sum) : sum);
      }
    }
    return y;
  }

  /// Random, but for one NaN.
  std::vector<Tensor> operands(int64_t length) const {
    const int64_t positions =
        is.causal ? length : (length + 2 * is.padding - (is.taps - 1) * is.dilation - 1) / is.stride + 1;
    const Shape shape{is.batch, is.channels, length};
    std::vector<float> x(static_cast<std::size_t>(shape.numel()));
    const Tensor noise = random_tensor(shape);
    std::ranges::copy(noise.span<float>(), x.begin());
    if (positions > 20) x[x.size() / 2] = std::numeric_limits<float>::quiet_NaN();
    return {tensor(x, shape), random_tensor({is.batch, side_channels, positions}, 2),
            random_tensor({is.batch, is.filters, positions}, 3)};
  }
};

/// Fixed but for the length, if `is_dynamic`.
Spec slide_spec(const Tensor& like, bool is_dynamic) {
  const Shape shape = like.shape();
  if (is_dynamic) return Spec{DType::f32, {shape[0], shape[1], dim("samples", shape[2])}};
  return Spec{DType::f32, {shape[0], shape[1], shape[2]}};
}

Program compile_slide(SlideLayer& layer, const std::vector<Tensor>& operands, bool is_dynamic) {
  const Program program = compile(layer, slide_spec(operands[0], is_dynamic), slide_spec(operands[1], is_dynamic),
                                  slide_spec(operands[2], is_dynamic));
  Selection needed = layer.is.causal ? Selection{"fused_causal_conv1d"} : Selection{"fused_conv1d"};
  // The epilogue calls its routine, in no instruction of its own.
  if (layer.is.activates) needed = needed | Selection{"tanh"};
  CHECK(operators_of(program) == needed);
  CHECK(disassemble(program).find("= tanh(") == std::string::npos);
  return program;
}

TEST_CASE("a one-dimensional convolution takes in a side input and an epilogue") {
  const std::pair<SlideSetting, int> cases[] = {
      {{}, 1},
      {{.channels = 5, .filters = 70, .taps = 3, .padding = 1, .residual = true, .clamps = true}, 1},
      {{.channels = 200, .filters = 9, .taps = 3, .stride = 2, .padding = 1, .side = true, .clamps = true}, 4},
      {{.channels = 3, .filters = 530, .taps = 2, .batch = 2, .residual = true, .activates = true}, 8},
      {{.filters = 66, .taps = 40, .dilation = 2, .stride = 16, .bias = false}, 130},
      {{.filters = 3, .taps = 9, .dilation = 3, .batch = 2}, 100},
      {{.channels = 2, .filters = 17, .taps = 4, .dilation = 5, .padding = 40, .bias = false, .side = true}, 3},
      {{.channels = 16,
        .filters = 20,
        .taps = 3,
        .padding = 1,
        .side = true,
        .residual = true,
        .clamps = true,
        .activates = true},
       555}};
  for (const auto& [setting, length] : cases) {
    INFO(setting.filters, " filters");
    SlideLayer layer{setting};
    initialize(layer);
    const std::vector<Tensor> in = layer.operands(length);
    const std::vector<double> expected = layer.expected(in);
    on_every_machine(compile_slide(layer, in, false),
                     [&](Instance& model) { check_against(model.run(in[0], in[1], in[2]), expected); });
  }
}

TEST_CASE("a fused convolution serves blocks of every length, and a causal one remembers them") {
  const SlideSetting settings[] = {
      {.channels = 3, .filters = 8, .batch = 2, .residual = true},
      {.channels = 8, .filters = 16, .taps = 3, .causal = true, .side = true, .activates = true},
      {.channels = 3, .filters = 3, .taps = 15, .dilation = 13, .causal = true, .side = true},
      {.channels = 1, .filters = 12, .taps = 6, .dilation = 101, .causal = true},
      {.channels = 2,
       .filters = 5,
       .taps = 4,
       .dilation = 37,
       .batch = 2,
       .causal = true,
       .bias = false,
       .side = true,
       .residual = true,
       .clamps = true}};
  for (const SlideSetting& setting : settings) {
    INFO(setting.filters, " filters");
    SlideLayer layer{setting};
    initialize(layer);
    const std::vector<Tensor> in = layer.operands(560);
    const std::vector<double> expected = layer.expected(in);
    const Tensor whole = tensor(std::vector<float>(expected.begin(), expected.end()), in[2].shape());
    on_every_machine(compile_slide(layer, in, true), [&](Instance& model) {
      for (int64_t done = 0; const int64_t length : {0, 1, 2, 3, 64, 64, 64, 7, 0, 9, 300, 17, 29}) {
        const auto block = [&](const Tensor& all) { return all.narrow(2, done, length); };
        check_against(model.run(block(in[0]), block(in[1]), block(in[2])), doubles_of(block(whole)));
        done += length;
      }
    });
  }
}

TEST_CASE("a fused convolution works on weights that were not packed, and refuses operands that do not fit") {
  SlideLayer layer{{.channels = 3, .filters = 5, .taps = 2, .side = true, .residual = true, .clamps = true}};
  initialize(layer);
  const std::vector<Tensor> in = layer.operands(41);
  const auto apply = [&](const Tensor& side, const Tensor& side_weight, const Tensor& residual) {
    return detail::bind(detail::Op::fused_conv1d, detail::here(),
                        {in[0], layer.stream.weight, *layer.stream.bias, side, side_weight, residual},
                        {0, -0.5, 1.5, 1, 0, 0, 1});
  };
  const Tensor& mix = layer.mix.weight;
  check_against(apply(in[1], mix, in[2]), layer.expected(in));
  CHECK_ERROR("the side input [1, 2, 39]", apply(in[1].narrow(2, 0, 39), mix, in[2]));
  CHECK_ERROR("with weight [4, 2, 1] does not give [1, 5, 40]", apply(in[1], mix.narrow(0, 0, 4), in[2]));
  CHECK_ERROR("the residual differs from the result", apply(in[1], mix, in[1]));
  CHECK_ERROR("element types differ", apply(in[1].to(DType::f64), mix, in[2]));
}

struct SlideMisses {
  nn::Conv1d grouped{4, 4, 1, {.groups = 2}};
  nn::Conv1d strided{4, 4, 2, {.stride = 2}};
  nn::CausalConv1d stream{4, 4, 2};
  nn::Conv1d mix{4, 4, 1};
  WICK_MODULE(SlideMisses, grouped, strided, stream, mix);

  Tensor forward(const Tensor& x) {
    const Tensor y = stream(x);
    // It reads the state that the layer wrote, so it cannot be an operand of that layer.
    const Tensor late = mix(x + stream.history.sum());
    const Tensor shared = mix(x);
    return cat({y + late, relu(shared), shared, grouped(x), strided(x)}, 2);
  }
};

TEST_CASE("groups, long strided inputs, late operands and results with other users stay out of a fused convolution") {
  SlideMisses net;
  initialize(net);
  const Program program = compile(net, spec<float, 1, 4, 40>);
  CHECK(has_operator(program, "conv1d"));
  const Tensor x = random_tensor({1, 4, 40});
  Instance plain{compile(net, spec<float, 1, 4, 40>, CompileOptions{.fuse = false})};
  const std::vector<double> expected = doubles_of(plain.run(x));
  on_every_machine(program, [&](Instance& model) { check_against(model.run(x), expected); });
}

TEST_CASE("a wide convolution is fused only for few positions") {
  nn::Conv1d layer{64, 64, 1};
  initialize(layer);
  CHECK(has_operator(compile(layer, spec<float, 1, 64, 8>), "fused_conv1d"));
  CHECK_FALSE(has_operator(compile(layer, spec<float, 1, 64, 9>), "fused_conv1d"));
}

}  // namespace
