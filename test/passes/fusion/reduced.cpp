// Weights that are kept as f16, bf16, i8 or i4, and large ones that stream from memory.
#include <array>
#include <limits>

#include <wick/runtime/linked.hpp>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr WeightType reduced_types[] = {WeightType::f16, WeightType::bf16, WeightType::i8, WeightType::i4};

/// Uses one table in every way that the option covers, and its transpose as a second weight.
struct TiedTable {
  nn::Embedding table;
  Parameter turned;
  Parameter bias;
  WICK_MODULE(TiedTable, table, turned, bias);

  TiedTable(const Tensor& weight)
      : table{weight.size(0), weight.size(1)}, turned{weight.size(1), weight.size(0)}, bias{weight.size(0)} {
    table.weight = weight;
    turned = weight.t();
    bias = random_tensor({weight.shape()[0]}, 7);
  }

  std::array<Tensor, 4> forward(Tensor x, Tensor ids) const {
    return {table(ids), linear(x, table.weight, bias), matmul(x, table.weight.t()), matmul(x, turned)};
  }
};

using TiedResults = std::array<Tensor, 4>;

Program compile_tied(const Tensor& weight, CompileOptions options) {
  // A table gets four bits only by its path.
  if (options.weights == WeightType::i4) options.layers = {{"", WeightType::i4}};
  return compile(TiedTable{weight}, Spec{DType::f32, {dim("rows", 300), weight.shape()[1]}},
                 Spec{DType::i64, {weight.shape()[0]}}, options);
}

/// The weight as the program has it, which its embedding shows.
Tensor kept_weight(const Program& program, const Shape& shape) {
  return Instance{program}.run<TiedResults>(zeros({1, shape[1]}), arange(shape[0]))[0];
}

std::vector<double> product_with_kept(const Tensor& x, const Tensor& weight, const std::vector<double>& bias) {
  const std::vector<double> a = doubles_of(x);
  const std::vector<double> b = doubles_of(weight);
  const auto depth = static_cast<std::size_t>(weight.shape()[1]);
  std::vector<double> result;
  for (std::size_t row = 0; row < a.size() / depth; ++row) {
    for (std::size_t column = 0; column < b.size() / depth; ++column) {
      double& sum = result.emplace_back(bias.empty() ? 0 : bias[column]);
      for (std::size_t step = 0; step < depth; ++step) sum += a[row * depth + step] * b[column * depth + step];
    }
  }
  return result;
}

TEST_CASE("16-bit weights are rounded as a cast rounds them") {
  const Tensor weight = random_tensor({9, 21}) * exp(random_tensor({9, 21}, 2) * 3 - 8);
  for (const auto& [type, dtype] : {std::pair{WeightType::f16, DType::f16}, {WeightType::bf16, DType::bf16}}) {
    const Tensor expected = weight.to(dtype).to(DType::f32);
    on_every_machine(compile_tied(weight, {.weights = type}), [&](Instance& instance) {
      CHECK(doubles_of(instance.run<TiedResults>(zeros({1, 21}), arange(9))[0]) == doubles_of(expected));
    });
  }
}

TEST_CASE("i8 weights keep their precision in rows and features of any size, and rows of zeros stay so") {
  const Tensor row_sizes = floats({1, 1e-12F, 1e12F, 0, 3, 0.01F, 1, 1}).repeat({2}).unsqueeze(1);
  const Tensor sizes = row_sizes * cat({ones({62}), floats({1e-3F, 20})});
  const Tensor weight = (sin(random_tensor({16, 64}) * 9) * 0.25 + 0.75) * sizes * sign(random_tensor({16, 64}, 2));
  const Tensor kept = kept_weight(compile_tied(weight, {.weights = WeightType::i8}), weight.shape());
  // Each error is a sum over its block, with a deviation of about 0.5%.
  CHECK((abs(kept - weight) <= sizes * 0.025).all().item<bool>());
  CHECK(doubles_of(kept) != doubles_of(weight));
}

TEST_CASE("a matrix that is smaller than its blocks stays f32") {
  for (const WeightType type : {WeightType::i8, WeightType::i4})
    for (const Shape& shape : {Shape{1, 1}, Shape{3, 70}, Shape{21, 7}}) {
      const Program program = compile_tied(random_tensor(shape), {.weights = type});
      CHECK(!operators_of(program).has_any_of({"quantized_linear", "quantized_embedding"}));
      CHECK(doubles_of(kept_weight(program, shape)) == doubles_of(random_tensor(shape)));
    }
}

TEST_CASE("products with reduced weights agree with a naive one") {
  for (const WeightType type : reduced_types) {
    for (const Shape& shape : {Shape{1, 1}, Shape{3, 70}, Shape{21, 7}, Shape{67, 32}, Shape{135, 403}}) {
      INFO(static_cast<int>(type), " ", shape);
      const bool has_blocks = detail::has_blocks(type);
      if (has_blocks && shape.numel() < 1000) continue;
      const Tensor weight = random_tensor(shape) * 0.1;
      const Program program = compile_tied(weight, {.weights = type});
      CHECK(operators_of(program) == (has_blocks ? Selection{"quantized_linear", "quantized_embedding"}
                                                 : Selection{"reduced_linear", "reduced_embedding"}));
      const Tensor kept = kept_weight(program, shape);
      CHECK(allclose(kept, weight, 0, type == WeightType::i4 ? 0.1 : 0.004));
      for (const int rows : {0, 1, 2, 7, shape[1] < 10 ? 270 : 19}) {
        const Tensor x = random_tensor({rows, shape[1]}, 3);
        const std::vector<double> biased = product_with_kept(x, kept, doubles_of(TiedTable{weight}.bias));
        const std::vector<double> plain = product_with_kept(x, kept, {});
        on_every_machine(program, [&](Instance& instance) {
          const auto results = instance.run<TiedResults>(x, arange(shape[0]));
          check_against(results[0], doubles_of(kept));
          check_against(results[1], biased);
          check_against(results[2], plain);
          check_against(results[3], plain);
        });
      }
    }
  }
}

TEST_CASE("a program holds a tied weight once, and no f32 copy of it, whichever passes run") {
  const Tensor weight = random_tensor({256, 256});
  for (const WeightType type : reduced_types) {
    const std::size_t bytes = std::size_t{256} * 4 * (type == WeightType::i4 ? 34 : type == WeightType::i8 ? 66 : 128);
    for (const int passes : {0, 1, 2}) {
      const Program program = compile_tied(weight, {.optimize = passes > 0, .fuse = passes > 1, .weights = type});
      std::size_t held = 0;
      for (const auto& blob : detail::image_of(program).blobs) held += blob.size();
      // `turned` is a weight of its own, which only a file finds to be equal.
      CHECK(held < 2 * bytes + 6000);
      CHECK(detail::linked_of(program).packed_weights.size() == 0);
      CHECK(program.to_bytes().size() < bytes + 8000);
    }
  }
}

TEST_CASE("a type store tells weight types apart, and reduces other weights for the same code") {
  TypeStore store;
  const Tensor second = random_tensor({15, 60}, 2);
  static_cast<void>(compile_tied(random_tensor({15, 60}), {.store = &store}));
  for (int lowerings = 1; const WeightType type : std::span{reduced_types}.first(3)) {
    static_cast<void>(compile_tied(random_tensor({15, 60}), {.store = &store, .weights = type}));
    CHECK(compile_tied(second, {.store = &store, .weights = type}).to_bytes() ==
          compile_tied(second, {.weights = type}).to_bytes());
    CHECK(store.lowerings() == ++lowerings);
  }
  CHECK_ERROR("table.weight cannot be kept as f16",
              compile_tied(second * 1e6, {.store = &store, .weights = WeightType::f16}));
}

TEST_CASE("a weight that does not fit its type is an error") {
  const auto with = [](float value) { return floats({1, 2, value, 4}).view({2, 2}).repeat({8, 32}); };
  for (const WeightType type : reduced_types) {
    CHECK_ERROR("it holds nan", compile_tied(with(std::numeric_limits<float>::quiet_NaN()), {.weights = type}));
    CHECK_ERROR("it holds -inf", compile_tied(with(-std::numeric_limits<float>::infinity()), {.weights = type}));
  }
  CHECK_ERROR("table.weight cannot be kept as f16: it holds 65520",
              compile_tied(with(65520), {.weights = WeightType::f16}));
  CHECK(kept_weight(compile_tied(with(65519), {.weights = WeightType::f16}), {16, 64}).slice(0, 0, 2).slice(1, 0, 2) ==
        Elements{{1, 2, 65504, 4}, {2, 2}});
  CHECK_ERROR("cannot be kept as bf16", compile_tied(with(3.4e38F), {.weights = WeightType::bf16}));
}

TEST_CASE("a reduced embedding checks its indices") {
  for (const WeightType type : reduced_types) {
    Instance instance{compile_tied(ones({15, 64}), {.weights = type})};
    CHECK_ERROR("index 15 is out of range for 15 rows", instance.run<TiedResults>(ones({1, 64}), arange(15) + 1));
  }
}

struct StreamedLayer {
  nn::Linear layer;
  WICK_MODULE(StreamedLayer, layer);

  Tensor forward(Tensor x, Tensor residual) const { return tanh(relu(layer(x) + residual)); }
};

TEST_CASE("one row times a weight that outgrows the cache agrees with a naive product") {
  for (const Shape& shape : {Shape{1733, 461}, Shape{768, 343}, Shape{50, 5300}}) {
    StreamedLayer model{{shape[1], shape[0]}};
    model.layer.weight = random_tensor(shape) * 0.01;
    *model.layer.bias = random_tensor({shape[0]}, 2);
    const Tensor x = random_tensor({1, shape[1]}, 3);
    const Tensor residual = random_tensor({1, shape[0]}, 4);
    std::vector<double> expected = product_with_kept(x, model.layer.weight, doubles_of(*model.layer.bias));
    for (std::size_t at = 0; const double added : doubles_of(residual)) {
      expected[at] = std::tanh(std::max(expected[at] + added, 0.0));
      ++at;
    }
    on_every_machine(compile(model, Spec{DType::f32, x.shape()}, Spec{DType::f32, residual.shape()}),
                     [&](Instance& instance) { check_against(instance.run(x, residual), expected); });
  }
}

TEST_CASE("a built-in layer has its weight reduced, with the passes off too") {
  nn::Linear layer{3, 2};
  layer.weight = floats({1, 2, 3, 4, 5, 2049}).view({2, 3});
  *layer.bias = floats({10, 20});
  for (const bool optimize : {false, true}) {
    const CompileOptions options{.optimize = optimize, .weights = WeightType::f16};
    CHECK(Instance{compile(layer, spec<float, 3>, options)}.run(ones({3})) == Elements{{16, 2077}});
  }
}

TEST_CASE("reduced weights may have no rows or no features") {
  for (const WeightType type : reduced_types) {
    for (const Shape& shape : {Shape{0, 3}, Shape{5, 0}}) {
      Instance instance{compile_tied(zeros(shape), {.weights = type})};
      const auto results = instance.run<TiedResults>(ones({20, shape[1]}), arange(shape[0]));
      CHECK(results[0].shape() == shape);
      CHECK(results[1] == Near{TiedTable{zeros(shape)}.bias.expand({20, shape[0]})});
    }
  }
}

TEST_CASE("the shape rules of reduced weights refuse operands that would mislead their kernels") {
  Graph graph = trace(StreamedLayer{{3, 2}}, spec<float, 1, 3>, spec<float, 1, 2>);
  const auto insert = [&graph](const char* name, std::initializer_list<Tensor> tensors) {
    Graph::Values operands;
    for (const Tensor& x : tensors) operands.push_back(graph.insert_constant(graph.output(), x.view()));
    return graph.insert(graph.output(), name, operands);
  };
  const Tensor x = ones({1, 3});
  const Tensor bytes = ones({2, 3}, DType::u8);
  const Tensor scales = ones({5});
  CHECK(graph.shape(insert("reduced_linear", {x, bytes, scales})) == Shape{1, 2});
  CHECK_ERROR("scales must be f32[5]", insert("reduced_linear", {x, bytes, ones({2})}));
  CHECK_ERROR("scales must be f32[5]", insert("reduced_embedding", {bytes, scales.to(DType::u8), arange(1)}));
  CHECK_ERROR("bias must be f32[2]", insert("reduced_linear", {x, bytes, scales, ones({1})}));
  CHECK_ERROR("input must be f32[..., 3]", insert("reduced_linear", {ones({1, 2}), bytes, scales}));
  CHECK_ERROR("input must be f32[..., 3]", insert("reduced_linear", {bytes, bytes, scales}));
  CHECK_ERROR("no weight format is stored as bool", insert("reduced_linear", {x, bytes > 0, scales}));
  CHECK_ERROR("needs 2 dimensions", insert("reduced_embedding", {bytes.flatten(), scales, arange(1)}));
  CHECK_ERROR("indices must be", insert("reduced_embedding", {bytes, scales, x}));
}

struct UnreducedWeights {
  Buffer written{spec<float, 2, 2>, 1};
  Parameter batched{spec<float, 3, 2, 2>, 1};
  Parameter wide{spec<double, 2, 2>, 1};
  WICK_MODULE(UnreducedWeights, written, batched, wide);

  Tensor forward(Tensor x) {
    written = written * 2;
    return linear(matmul(linear(matmul(x, x), written), batched).to(DType::f64), wide);
  }
};

TEST_CASE("weights that are written, batched or f64 stay as they are") {
  const auto file = [](WeightType type) {
    return compile(UnreducedWeights{}, spec<float, 2, 2>, CompileOptions{.weights = type}).to_bytes();
  };
  CHECK(file(WeightType::f16) == file(WeightType::f32));
  CHECK(file(WeightType::i8) == file(WeightType::f32));
}

TEST_CASE("a graph names the operators that its reduced weights need") {
  const Graph graph = trace(TiedTable{ones({2, 3})}, spec<float, 1, 3>, spec<std::int64_t, 2>);
  for (const std::string layer : {"linear", "embedding"}) {
    CHECK(operators_of(graph, WeightType::f16).contains("reduced_" + layer));
    CHECK(operators_of(graph, WeightType::i8).contains("quantized_" + layer));
    CHECK(!operators_of(graph).contains("reduced_" + layer));
    CHECK(!operators_of(graph).contains("quantized_" + layer));
  }
}

}  // namespace
