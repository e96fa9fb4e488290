// Attention that reads and writes its heads in place.
#include <functional>

#include "passes/fusion/harness.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr int viewed_heads = 3;
constexpr int viewed_depth = 5;
constexpr int viewed_features = viewed_heads * viewed_depth;

/// Makes [batch, heads, length, features] of query, key or value (`part`) from [batch, length, 3 · all features].
using MakeHeads = std::function<Tensor(const Tensor& x, int part)>;

struct ViewedAttention {
  MakeHeads heads;
  std::function<Tensor(const Tensor&)> merge = [](const Tensor& y) { return y.transpose(1, 2); };
  bool is_causal = false;
  WICK_MODULE(ViewedAttention, ignore(heads), ignore(merge), is_causal);

  Tensor forward(Tensor x) const {
    return merge(scaled_dot_product_attention(heads(x, 0), heads(x, 1), heads(x, 2), {}, 0, is_causal, {}, true));
  }
};

Tensor naive_attention(const Tensor& query, const Tensor& key, const Tensor& value, bool is_causal) {
  const Shape shape = query.shape();
  const auto size = [](std::int64_t count) { return static_cast<std::size_t>(count); };
  const std::size_t queries = size(shape[2]);
  const std::size_t depth = size(shape[3]);
  const std::size_t keys = size(key.shape()[2]);
  const std::size_t group = size(shape[1] / key.shape()[1]);
  const auto q = doubles_of(query);
  const auto k = doubles_of(key);
  const auto v = doubles_of(value);
  std::vector<double> y(q.size());
  for (std::size_t row = 0; row < y.size() / depth; ++row) {
    const std::size_t first = row / queries / group * keys;
    const std::size_t seen = is_causal ? std::min(keys, row % queries + 1) : keys;
    double total = 0;
    for (std::size_t other = first; other < first + seen; ++other) {
      double score = 0;
      for (std::size_t at = 0; at < depth; ++at) score += q[row * depth + at] * k[other * depth + at];
      const double weight = std::exp(score / std::sqrt(static_cast<double>(depth)));
      total += weight;
      for (std::size_t at = 0; at < depth; ++at) y[row * depth + at] += weight * v[other * depth + at];
    }
    for (std::size_t at = 0; seen > 0 && at < depth; ++at) y[row * depth + at] /= total;
  }
  return tensor(y, shape).to(DType::f32);
}

/// Runs on each length, of which the first is the bound, and says whether anything is still copied.
bool copies_heads(const ViewedAttention& net, const std::vector<std::int64_t>& lengths = {29, 3, 1, 0}) {
  const Program program =
      compile(net, Spec{DType::f32, {dim("batch", 2), dim("length", lengths[0]), 3 * viewed_features}});
  for (const std::int64_t length : lengths) {
    INFO("length ", length);
    const Tensor x = random_tensor({length > 100 ? 1 : 2, length, 3 * viewed_features});
    const Tensor expected =
        net.merge(naive_attention(net.heads(x, 0), net.heads(x, 1), net.heads(x, 2), net.is_causal));
    on_every_machine(program, [&](Instance& model) {
      const Tensor y = model.run(x);
      CHECK(y.shape() == expected.shape());
      check_against(y, doubles_of(expected));
    });
  }
  return has_operator(program, "permute") || has_operator(program, "narrow") || has_operator(program, "select");
}

Tensor all_heads(const Tensor& x) { return x.unflatten(2, {3 * viewed_heads, viewed_depth}); }

Tensor cut_then_split(const Tensor& x, int part) {
  return x.narrow(2, part * viewed_features, viewed_features)
      .unflatten(2, {viewed_heads, viewed_depth})
      .transpose(1, 2);
}

TEST_CASE("attention copies no heads, in any of the usual ways to make and merge them") {
  CHECK_FALSE(copies_heads({cut_then_split}));
  CHECK_FALSE(copies_heads({[](const Tensor& x, int part) {
    return all_heads(x).transpose(1, 2).narrow(1, part * viewed_heads, viewed_heads);
  }}));
  CHECK_FALSE(copies_heads({[](const Tensor& x, int part) {
    return x.unflatten(2, {3, viewed_heads, viewed_depth}).permute({2, 0, 3, 1, 4}).select(0, part);
  }}));
  // The length comes first, and six heads of queries share one of keys and values.
  CHECK_FALSE(
      copies_heads({[](const Tensor& x, int part) {
                      return all_heads(x).permute({1, 2, 0, 3}).narrow(1, part == 0 ? 0 : 6 + part, part == 0 ? 6 : 1);
                    },
                    [](const Tensor& y) { return y.permute({2, 0, 1, 3}); }}));
}

TEST_CASE("attention reads the filled part of a cache in place") {
  const MakeHeads first_half = [](const Tensor& x, int part) {
    if (part == 0) return cut_then_split(x, part);
    return cut_then_split(x, part).narrow(2, 0, x.size(1) / 2);
  };
  CHECK_FALSE(copies_heads({first_half}));

  const ViewedAttention first_four{[](const Tensor& x, int part) {
    if (part == 0) return cut_then_split(x, part);
    return cut_then_split(x, part).narrow(2, 0, 4);
  }};
  Instance model{compile(first_four, Spec{DType::f32, {1, dim("length", 8), 3 * viewed_features}})};
  CHECK(error_of([&] { return model.run(zeros({1, 3, 3 * viewed_features})); }).find("length 4") != std::string::npos);
}

TEST_CASE("fused attention is right across blocks of queries and keys, and between threads") {
  ViewedAttention net{cut_then_split};
  net.is_causal = true;
  CHECK_FALSE(copies_heads(net, {401}));
}

struct PaddedSelfAttention {
  nn::MultiheadAttention attention;
  WICK_MODULE(PaddedSelfAttention, attention);

  Tensor forward(Tensor x, Tensor padding) const { return attention(x, x, x, padding, false).first; }
};

TEST_CASE("MultiheadAttention needs no transposes, and agrees with the softmax that it spells out") {
  for (const bool batch_first : {false, true}) {
    PaddedSelfAttention net{{32, 4, {.batch_first = batch_first}}};
    initialize(net);
    const Tensor x = random_tensor(batch_first ? Shape{2, 70, 32} : Shape{70, 2, 32});
    const Tensor padding = random_tensor({2, 70}) > 0;
    const Program program = compile(net, Spec{DType::f32, x.shape()}, spec<bool, 2, 70>);
    CHECK_FALSE(has_operator(program, "permute"));
    const std::vector<double> expected = doubles_of(net.attention(x, x, x, padding, true).first);
    on_every_machine(program, [&](Instance& model) { check_against(model.run(x, padding), expected); });
  }
}

TEST_CASE("attention leaves the cuts and transposes that it cannot read through") {
  const std::vector<MakeHeads> misses{
      // The cut does not start at a head.
      [](const Tensor& x, int part) {
        return x.narrow(2, part, viewed_features).unflatten(2, {viewed_heads, viewed_depth}).transpose(1, 2);
      },
      // The features are not last.
      [](const Tensor& x, int) { return all_heads(x).permute({0, 3, 1, 2}); },
      // The cut does not start at the first key.
      [](const Tensor& x, int part) { return cut_then_split(x, part).narrow(2, 1, 2); },
      // The groups come after the heads.
      [](const Tensor& x, int part) {
        return x.unflatten(2, {viewed_heads, 3, viewed_depth}).select(3, part).transpose(1, 2);
      }};
  for (const MakeHeads& heads : misses) CHECK(copies_heads({heads}, {11}));
  CHECK(copies_heads({cut_then_split, [](const Tensor& y) { return y.transpose(0, 1); }}, {11}));
}

}  // namespace
