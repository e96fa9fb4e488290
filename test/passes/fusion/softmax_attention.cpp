// Attention that is written out with a softmax, as `MultiheadAttention` does when it is asked for its weights.
#include <functional>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct SelfAttention {
  nn::MultiheadAttention attention;
  bool need_weights;
  bool is_masked;
  WICK_MODULE(SelfAttention, attention, need_weights, is_masked);

  Tensor forward(const Tensor& x, const Tensor& padding) const {
    return attention(x, x, x, is_masked ? std::optional{padding} : std::nullopt, need_weights).first;
  }
};

TEST_CASE("V22: attention whose weights are discarded takes no memory for them") {
  const Dimension tokens = dim("tokens", 8192);
  for (const int choices : {0, 1, 2, 3, 5}) {
    INFO("choices ", choices);
    const bool batch_first = (choices & 2) != 0;
    const auto arena = [&](bool need_weights) {
      SelfAttention net{
          {32, 4, {.add_zero_attn = (choices & 4) != 0, .batch_first = batch_first}}, need_weights, (choices & 1) != 0};
      initialize(net);
      const Spec x = batch_first ? Spec{DType::f32, {2, tokens, 32}} : Spec{DType::f32, {tokens, 2, 32}};
      return compile(net, x, Spec{DType::boolean, {2, tokens}}).arena_bytes();
    };
    CHECK(arena(true) < arena(false) * 5 / 4);
  }
}

TEST_CASE("V22: such attention gives what it does eagerly, also with lower bounds") {
  SelfAttention net{{8, 2, {.add_zero_attn = true, .batch_first = true}}, true, true};
  initialize(net);
  const Program roomy = compile(net, spec<float, 2, dim("tokens", 64), 8>, spec<bool, 2, dim("tokens", 64)>);
  const Program tight = detail::value_or_raise(roomy.with_bounds({dim("tokens", 12)}));
  CHECK(tight.arena_bytes() < roomy.arena_bytes());
  for (const int tokens : {12, 1}) {
    const Tensor x = random_tensor({2, tokens, 8});
    const Tensor padding = random_tensor({2, tokens}, 2) > 0;
    for (const Program& program : {roomy, tight}) CHECK(Instance{program}.run(x, padding) == Near{net(x, padding)});
  }
}

using Scores = std::function<Tensor(const Tensor& product, const Tensor& mask)>;

struct WrittenOut {
  Scores scores;
  bool gives_weights = false;
  WICK_MODULE(WrittenOut, gives_weights, ignore(scores));

  std::vector<Tensor> forward(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask) const {
    const Tensor weights = softmax(scores(matmul(q, k.t()), mask), -1);
    return {matmul(weights, v), gives_weights ? weights : q};
  }
};

/// `softmax(q · kᵀ * scale + mask) · v` for rows of one feature. A single query or key is broadcast to the mask.
Elements naive_attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask, double scale) {
  const std::vector<double> queries = values_of(q);
  const std::vector<double> keys = values_of(k);
  const std::vector<double> values = values_of(v);
  const std::vector<double> added = values_of(mask);
  std::vector<double> results;
  for (std::size_t row = 0; row < added.size() / values.size(); ++row) {
    double sum = 0;
    double total = 0;
    for (std::size_t key = 0; key < values.size(); ++key) {
      const double weight =
          std::exp(queries[row % queries.size()] * keys[key % keys.size()] * scale + added[row * values.size() + key]);
      sum += weight * values[key];
      total += weight;
    }
    results.push_back(sum / total);
  }
  return {results, {results.size(), 1}};
}

TEST_CASE("V22: written-out attention keeps the NaN of a query that sees no key, and broadcasts to its mask") {
  constexpr float hidden = -std::numeric_limits<float>::infinity();
  const Tensor mask = tensor({0.F, hidden, 1.F, hidden, hidden, hidden, -2.F, 0.5F, hidden}, {3, 3});
  const Tensor v = random_tensor({3, 1}, 3);
  const std::pair<Scores, double> forms[] = {
      {[](const Tensor& product, const Tensor& added) { return product + added; }, 1},
      {[](const Tensor& product, const Tensor& added) { return added + 0.5 * product; }, 0.5},
      {[](const Tensor& product, const Tensor& added) { return product / 4 + added; }, 0.25}};
  for (const auto& form : forms) {
    for (const bool gives_weights : {false, true}) {
      const Program program = compile(WrittenOut{form.first, gives_weights}, spec<float, dim("queries", 3), 1>,
                                      spec<float, dim("keys", 3), 1>, spec<float, dim("values", 3), 1>,
                                      spec<float, dim("rows", 3), dim("columns", 3)>);
      CHECK(has_operator(program, "matmul") == gives_weights);
      on_every_machine(program, [&](Instance& model) {
        for (const auto& [queries, keys] : {std::pair{3, 3}, {1, 3}, {3, 1}}) {
          const Tensor q = random_tensor({queries, 1}, 1);
          const Tensor k = random_tensor({keys, 1}, 2);
          CHECK(model.run<std::vector<Tensor>>(q, k, v, mask)[0] == naive_attention(q, k, v, mask, form.second));
        }
        const Tensor none = zeros({0, 1});
        CHECK(model.run<std::vector<Tensor>>(v, none, none, zeros({3, 0}))[0] == Elements{{0, 0, 0}, {3, 1}});
      });
    }
  }
}

}  // namespace
