// Quantised layers as users ask for them: their errors, their files, and the choice of precision by path.
#include <limits>

#include <wick/runtime/linked.hpp>

#include "passes/fusion/harness.hpp"
#include "support/allocations.hpp"

namespace {

using namespace wick;
using namespace wick::test;

const CompileOptions all_i8{.weights = WeightType::i8, .activations = ActivationType::i8};

std::vector<CompileOptions> quantized_options() {
  return {{.weights = WeightType::i8},
          all_i8,
          {.weights = WeightType::i4},
          {.weights = WeightType::i4, .activations = ActivationType::i8}};
}

template <class M>
M initialized(M module) {
  initialize(module, 0);
  return module;
}

/// The largest relative error of a row, in the 2-norm.
double worst_row_error(const Tensor& actual, const Tensor& expected) {
  const Tensor exact = expected.flatten(1).to(DType::f64);
  return sqrt(amax(sum(square(actual.flatten(1) - exact), 1) / sum(square(exact), 1))).item<double>();
}

Tensor with_one_replaced(const Tensor& x, std::int64_t at, float value) {
  return where(arange(x.numel()).view(x.shape()) == at, full({}, value), x);
}

TEST_CASE("each row of a quantised linear layer stays within the stated error, with outliers too") {
  nn::Linear layer{200, 131, {.bias = false}};
  const Tensor weight = random_tensor({131, 200});
  const Tensor x = random_tensor({14, 200}, 2);
  const Tensor feature = where(arange(200) == 77, full({}, 1000.0), 1.0);
  const Tensor row = where(arange(14) == 1, full({}, 1000.0), 1.0).unsqueeze(1);
  for (const Tensor& matrix : {weight, weight * feature, weight / feature, with_one_replaced(weight, 999, 1000)}) {
    layer.weight = matrix;
    const Tensor inputs = cat({x * row, x * feature, with_one_replaced(x, 5, 1000)});
    for (const CompileOptions& options : quantized_options()) {
      INFO(std::string{detail::name_of(options.weights)}, " by ", static_cast<int>(options.activations),
           ", of the norm ", sum(square(matrix)).item<double>());
      const Program program = compile(layer, spec<float, dim("rows", 42), 200>, options);
      CHECK(operators_of(program) == Selection{"quantized_linear"});
      on_every_machine(
          program,
          [&](Instance& instance) {
            for (const Tensor& given : {inputs, inputs.slice(0, 14, 15)})
              CHECK(worst_row_error(instance.run(given), layer(given)) <
                    (options.weights == WeightType::i8 ? 0.02 : 0.15));
          },
          integer_instruction_sets);
    }
  }
}

struct ResidualLayer {
  nn::Linear layer{300, 300};
  WICK_MODULE(ResidualLayer, layer);

  Tensor forward(const Tensor& x) const { return relu(layer(x) + x); }
};

TEST_CASE("a quantised linear layer fuses its ending, and a row does not depend on threads or on other rows") {
  const auto model = initialized(ResidualLayer{});
  const Tensor x = random_tensor({270, 300});
  const Tensor exact = model.forward(x);
  for (const CompileOptions& options : quantized_options()) {
    const Program program = compile(model, spec<float, dim("rows", 270), 300>, options);
    CHECK(operators_of(program) == Selection{"quantized_linear"});
    Instance instance{program, on_threads(3)};
    const Tensor all = Instance{program}.run(x);
    CHECK(worst_row_error(all, exact) < (options.weights == WeightType::i8 ? 0.02 : 0.15));
    for (const int rows : {0, 1, 2, 3, 4, 13, 265, 270}) {
      detail::fill_arena_with_nan(instance);
      CHECK(instance.run(x.narrow(0, 270 - rows, rows)) == Near{all.narrow(0, 270 - rows, rows)});
    }
  }
}

TEST_CASE("zeros give exactly the bias, and a NaN or an infinity spoils its own row alone") {
  auto layer = initialized(nn::Linear{70, 35});
  layer.weight = layer.weight * (arange(35) != 20).unsqueeze(1);
  const Tensor bias = *layer.bias;
  const Tensor x = random_tensor({5, 70}) * (arange(5) != 1).unsqueeze(1);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const CompileOptions& options : quantized_options()) {
    on_every_machine(
        compile(layer, spec<float, dim("rows", 5), 70>, options),
        [&](Instance& instance) {
          for (const int rows : {2, 5}) {
            INFO(std::string{detail::name_of(options.weights)}, " by ", static_cast<int>(options.activations),
                 ", rows ", rows);
            const Tensor clean = instance.run(x.slice(0, 0, rows));
            CHECK(doubles_of(clean.select(0, 1)) == doubles_of(bias));
            CHECK(all(clean.select(1, 20) == bias.select(0, 20)).item<bool>());
            for (int at = 3; const float bad : {std::numeric_limits<float>::quiet_NaN(), infinity, -infinity}) {
              const Tensor y = instance.run(with_one_replaced(x.slice(0, 0, rows), std::exchange(at, at + 33), bad));
              CHECK(all(isnan(y.select(0, 0))).item<bool>());
              CHECK(doubles_of(y.slice(0, 1, rows)) == doubles_of(clean.slice(0, 1, rows)));
            }
          }
        },
        integer_instruction_sets);
  }
}

struct InvertedBlock {
  nn::Conv2d stem{8, 16, 3, {.padding = 1}};
  nn::Conv2d widen{16, 64, 1};
  nn::Conv2d depthwise{64, 64, 3, {.padding = 1, .groups = 64}};
  nn::Conv2d project{64, 16, 1};
  WICK_MODULE(InvertedBlock, stem, widen, depthwise, project);

  Tensor forward(const Tensor& image) const {
    const Tensor x = relu(stem(image));
    return x + project(clamp(depthwise(clamp(widen(x), 0, 6)), 0, 6));
  }
};

constexpr auto block_images = spec<float, dim("batch", 3), 8, 9, 10>;

/// Its wide image reaches about 3.
Tensor block_input(std::uint64_t seed) { return random_tensor({3, 8, 9, 10}, seed) * 6; }

CompileOptions calibrated(const InvertedBlock& block, const Tensor& sample) {
  CompileOptions options = all_i8;
  options.calibration = calibrate(block, trace(block, block_images), {{sample}});
  return options;
}

int steps_of(const Program& program, std::string_view name) {
  int count = 0;
  for (const detail::runtime::LinkedStep& step : detail::linked_of(program).steps)
    count += step.kernel && step.name == name ? 1 : 0;
  return count;
}

TEST_CASE("calibration keeps the wide image of a ReLU6 block in integers, and clips nothing") {
  const auto block = initialized(InvertedBlock{});
  const Program program = compile(block, block_images, calibrated(block, block_input(1)));
  CHECK(steps_of(program, "integer_expanded_depthwise") == 1);
  CHECK(steps_of(program, "quantize") == 2);
  CHECK(steps_of(compile(block, block_images, all_i8), "quantize") == 3);
  on_every_machine(
      program,
      [&](Instance& instance) {
        for (const Tensor& x : {block_input(2), block_input(2) * 50})
          CHECK(worst_row_error(instance.run(x), block.forward(x)) < 0.02);
      },
      integer_instruction_sets);

  // The clamp's grid would be much too coarse for what this sample shows.
  CHECK(steps_of(compile(block, block_images, calibrated(block, block_input(1) * 0)), "quantize") == 3);
  CHECK_ERROR("there are no samples", calibrate(block, trace(block, block_images), {}));
  CHECK_ERROR("the input of stem is not finite", calibrated(block, block_input(1) / 0));
}

struct Switched {
  Attribute<bool> doubles{true};
  nn::Linear fc{2, 2};
  WICK_MODULE(Switched, doubles, fc);

  Tensor forward(const Tensor& x) const {
    return fc(cond(doubles, [&] { return x * 2; }, [&] { return x; }));
  }
};

TEST_CASE("calibration sees a layer whose input comes only through a branch") {
  const auto net = initialized(Switched{});
  const Calibration seen = calibrate(net, trace(net, spec<float, 1, 2>), {{tensor({-1.0F, 3.0F}, {1, 2})}});
  REQUIRE(seen.size() == 1);
  CHECK(seen[0].low == -2);
  CHECK(seen[0].high == 6);
}

TEST_CASE("a NaN or an infinity spoils its own image alone in integer convolutions") {
  const auto block = initialized(InvertedBlock{});
  const Tensor x = block_input(2);
  for (const CompileOptions& options : {all_i8, calibrated(block, x)}) {
    on_every_machine(
        compile(block, block_images, options),
        [&](Instance& instance) {
          const Tensor clean = instance.run(x);
          for (const float bad : {std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity()}) {
            const Tensor y = instance.run(with_one_replaced(x, 1000, bad));
            CHECK(all(isnan(y.select(0, 1))).item<bool>());
            for (const int image : {0, 2}) CHECK(doubles_of(y.select(0, image)) == doubles_of(clean.select(0, image)));
          }
        },
        integer_instruction_sets);
  }
}

TEST_CASE("a quantised invoke allocates nothing") {
  const auto check = [](const auto& model, const Spec& input, const CompileOptions& options) {
    Instance instance{compile(model, input, options)};
    const Tensor x = random_tensor(input.shape());
    Status status;
    CHECK(count_allocations([&] { status = instance.invoke({x.view()}); }) == 0);
    CHECK(status);
  };
  for (const CompileOptions& options : quantized_options()) {
    check(initialized(InvertedBlock{}), block_images, options);
    for (const int rows : {1, 20})
      check(initialized(nn::Linear{70, 35}), {DType::f32, {dim("rows", rows), 70}}, options);
  }
}

/// The file must be a byte and a half smaller for each of the `reduced` weights.
template <class M>
void check_saving(const M& model, const Spec& input, int reduced) {
  const Tensor x = random_tensor(input.shape());
  const std::size_t full_size = compile(model, input).to_bytes().size();
  std::vector<CompileOptions> choices = quantized_options();
  choices.push_back({.weights = WeightType::f16});
  for (const CompileOptions& options : choices) {
    INFO(std::string{detail::name_of(options.weights)}, " by ", static_cast<int>(options.activations));
    const Program program = compile(model, input, options);
    const Tensor expected = Instance{program}.run(x);
    CHECK(worst_row_error(expected, model.forward(x)) < (options.weights == WeightType::i4 ? 0.15 : 0.02));
    const std::vector<unsigned char> file = program.to_bytes();
    CHECK(file.size() + static_cast<std::size_t>(reduced * 3 / 2) < full_size);
    std::vector<std::byte> lent(std::size_t{1} << 20, std::byte{0xff});
    using Loading = Program::LoadOptions;
    for (const Loading& how : {Loading{}, Loading{.pack_weights = false}, Loading{.memory = lent}}) {
      const Program loaded = detail::value_or_raise(Program::from_bytes(file.data(), file.size(), how));
      CHECK((loaded.to_bytes() == file));
      const Tensor y = Instance{loaded}.run(x);
      // Without packed weights a convolution may take another route.
      if (how.pack_weights) CHECK(doubles_of(y) == doubles_of(expected));
      else CHECK(y == Near{expected});
      const Program smaller = detail::value_or_raise(loaded.with_bounds({dim("batch", 1)}));
      CHECK(Instance{smaller}.run(x.slice(0, 0, 1)) == Near{expected.slice(0, 0, 1)});
      CHECK(doubles_of(Instance{loaded}.run(x)) == doubles_of(y));
    }
  }
}

TEST_CASE("a file keeps the reduced weights of linear layers and convolutions, however it is loaded") {
  check_saving(initialized(ResidualLayer{}), spec<float, dim("batch", 5), 300>, 300 * 300);
  // The filters of the other two layers are too short to be reduced.
  check_saving(initialized(InvertedBlock{}), block_images, 16 * 72 + 16 * 64);
  check_saving(initialized(nn::Conv1d{32, 48, 4}), spec<float, dim("batch", 2), 32, 11>, 32 * 48 * 4);
  check_saving(initialized(nn::ConvTranspose1d{32, 32, 4}), spec<float, dim("batch", 2), 32, 11>, 32 * 32 * 4);
}

struct PairOfLayers {
  nn::Linear up{64, 64};
  nn::Linear down{64, 64};
  WICK_MODULE(PairOfLayers, up, down);

  Tensor forward(const Tensor& x) const { return down(tanh(up(x))); }
};

struct TiedStack {
  nn::Embedding table{512, 64};
  std::array<PairOfLayers, 2> layers;
  WICK_MODULE(TiedStack, table, layers);

  Tensor forward(const Tensor& ids) const {
    return linear(layers[1].forward(layers[0].forward(table(ids))), table.weight);
  }
};

constexpr auto stack_ids = spec<std::int64_t, 6>;

TEST_CASE("layers chooses precisions by path, and the last that fits counts") {
  const auto stack = initialized(TiedStack{});
  const auto quantized = [&](const CompileOptions& options) {
    return steps_of(compile(stack, stack_ids, options), "quantized_linear");
  };
  CHECK(quantized({.layers = {{"layers", WeightType::i8}}}) == 4);
  CHECK(quantized({.layers = {{"layers.*.up", WeightType::i4}}}) == 2);
  CHECK(quantized({.layers = {{"layers.1.down.weight", WeightType::i4}}}) == 1);
  CHECK(quantized({.layers = {{"table", WeightType::i8}}}) == 1);
  CHECK(quantized({.weights = WeightType::i8, .layers = {{"layers.0"}}}) == 3);
  CHECK(quantized({.layers = {{"layers", WeightType::i8}, {"*.*.down"}}}) == 2);
  CHECK(quantized({.layers = {{"*.*.down"}, {"layers", WeightType::i8}}}) == 4);

  for (const char* path : {"layer", "layers.2", "layers.*.u", "table.weight.*"})
    CHECK_ERROR("the module has nothing at", quantized({.layers = {{path, WeightType::i8}}}));
  CHECK_ERROR("i8 activations need i8 or i4 weights, not f32", quantized({.activations = ActivationType::i8}));
  CHECK_ERROR("table: i8 activations need i8 or i4 weights, not f16",
              quantized({.layers = {{"table", WeightType::f16, ActivationType::i8}}}));
}

TEST_CASE("a tied table is stored once, with calibration too, and has four bits only by its path") {
  const auto stack = initialized(TiedStack{});
  CompileOptions options{.weights = WeightType::i4,
                         .activations = ActivationType::i8,
                         .calibration = calibrate(stack, trace(stack, stack_ids), {{arange(6)}})};
  const auto size = [&] { return compile(stack, stack_ids, options).to_bytes({.debug = false}).size(); };
  constexpr std::size_t table = std::size_t{512} * 64;
  const std::size_t by_default = size();
  CHECK(by_default < 2 * table);
  options.layers = {{"table", WeightType::i4}};
  CHECK(by_default - size() == table / 2);
}

TEST_CASE("layer_errors gives the error of each layer alone") {
  const auto stack = initialized(TiedStack{});
  const CompileOptions options{.weights = WeightType::i8,
                               .layers = {{"layers.0.up", WeightType::i4, ActivationType::i8}, {"layers.1.down"}}};
  const std::vector<LayerError> report = layer_errors(stack, trace(stack, stack_ids), {arange(6)}, options);
  REQUIRE(report.size() == 6);
  for (std::size_t at = 0;
       const char* path : {"table", "layers.0.up", "layers.0.down", "layers.1.up", "layers.1.down", "table.weight"})
    CHECK(report[at++].path == path);
  for (const std::size_t at : {0U, 2U, 3U, 5U}) CHECK((report[at].error > 0.001 && report[at].error < 0.02));
  CHECK(report[4].error < 1e-6);

  const nn::Linear& layer = stack.layers[0].up;
  const Tensor x = stack.table(arange(6));
  const Tensor y = Instance{compile(layer, spec<float, 6, 64>, quantized_options().back())}.run(x);
  CHECK(report[1].error == doctest::Approx(worst_row_error(y.unsqueeze(0), layer(x).unsqueeze(0))));
  CHECK_CONTAINS(text_of(report[1]), "%  i4 by i8  linear  layers.0.up");
}

struct HalfCache {
  State keys{Spec{DType::f16, {2, 400, 20}}};
  State values = keys;
  WICK_MODULE(HalfCache, keys, values);

  Tensor forward(const Tensor& query, const Tensor& latest, const Tensor& visible) {
    const Size filled = visible.size(1);
    const auto remember = [&](State& cache, const Tensor& rows) {
      cache = slice_scatter(cache, rows.to(DType::f16), 1, filled - rows.size(1), filled);
      return cache.narrow(1, 0, filled).to(DType::f32);
    };
    const Tensor key = remember(keys, latest);
    return scaled_dot_product_attention(query, key, remember(values, latest.flip(2)), visible, 0, false, {}, true);
  }
};

/// Softmax and products, with each head of the keys and values repeated.
Tensor spelled_out_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& visible) {
  const Tensor heads = floor_divide(arange(query.size(0)), query.size(0) / key.size(0));
  const Tensor scores = matmul(query, index_select(key, 0, heads).transpose(1, 2)) / std::sqrt(20.0);
  return matmul(softmax(where(visible, scores, -std::numeric_limits<double>::infinity()), -1),
                index_select(value, 0, heads));
}

TEST_CASE("attention reads an f16 cache in place, with grouped heads of one query too") {
  for (const int heads : {2, 6, 8, 18}) {
    const Program program =
        compile(HalfCache{}, Spec{DType::f32, {heads, dim("queries", 9), 20}}, spec<float, 2, dim("new", 400), 20>,
                Spec{DType::boolean, {dim("queries", 9), dim("filled", 400)}});
    CHECK(steps_of(program, "fused_attention") == 1);
    // Only the new rows are converted.
    CHECK(steps_of(program, "to") == 2);
    const Tensor all = random_tensor({2, 400, 20});
    const Tensor rounded = all.to(DType::f16).to(DType::f32);
    for (int filled = 0; const auto& [added, queries] : {std::pair{3, 1}, {9, 9}, {386, 2}, {1, 1}}) {
      const Tensor latest = all.narrow(1, 0, filled += added);
      const Tensor query = random_tensor({heads, queries, 20}, 2);
      const Tensor visible = where(arange(filled) == 0, 1.0, random_tensor({queries, filled}, 3)) > -1;
      const Tensor key = rounded.narrow(1, 0, filled);
      const Tensor expected = spelled_out_attention(query, key, key.flip(2), visible);
      CHECK(HalfCache{}.forward(query, latest, visible) == Near{expected});
      on_every_machine(program, [&, fresh = added](Instance& instance) {
        const int earlier = filled - fresh;
        if (earlier > 0)
          static_cast<void>(instance.run(query, all.narrow(1, 0, earlier), visible.narrow(1, 0, earlier)));
        CHECK(instance.run(query, all.narrow(1, earlier, fresh), visible) == Near{expected});
      });
    }
  }
}

TEST_CASE("the grouped heads of one query attend as separate heads do") {
  const Tensor query = random_tensor({6, 1, 20});
  const Tensor key = random_tensor({2, 33, 20}, 2);
  const Tensor value = random_tensor({2, 33, 7}, 3);
  for (const int masks : {1, 6}) {
    const Tensor visible = random_tensor({masks, 1, 33}, 4) > -1;
    const auto attend = [&](const Tensor& q) {
      return scaled_dot_product_attention(q, key, value, visible, 0, false, {}, true);
    };
    const Tensor expected = spelled_out_attention(query, key, value, visible);
    CHECK(attend(query) == Near{expected});
    on_every_machine(compile(attend, spec<float, 6, 1, 20>),
                     [&](Instance& instance) { CHECK(instance.run(query) == Near{expected}); });
  }
}

}  // namespace
