// Attention that is written out as two products and a softmax, and whose weights nothing else reads, becomes one node.
// Its scores then never exist all at once.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

using ScoresRewriter = Rewriter<fusion("softmax_attention")>;

/// `matmul(query, keys)`, perhaps multiplied or divided by a scalar, perhaps with a mask added.
struct ScoresMatch {
  Node product = Node::none;  ///< None if the pattern does not match.
  Node scaling = Node::none;
  Value factor = Value::none;
  Value mask = Value::none;
};

/// Matches scores without a mask, of which `user` is the only one.
inline ScoresMatch match_scaled_product(const Graph& graph, Value scores, Node user) {
  if (only_user(graph, scores) != user) return {};
  const Node node = graph.producer(scores);
  if (applies(graph, node, Op::matmul)) return {node};
  const bool multiplies = applies(graph, node, Op::mul);
  if (!multiplies && !applies(graph, node, Op::div)) return {};
  Graph::Values operands = graph.operands(node);
  if (multiplies && graph.shape(operands[0]).rank == 0) std::swap(operands[0], operands[1]);
  const Node product = graph.producer(operands[0]);
  const bool matches = graph.shape(operands[1]).rank == 0 && applies(graph, product, Op::matmul) &&
                       only_user(graph, operands[0]) == node;
  return matches ? ScoresMatch{product, node, operands[1]} : ScoresMatch{};
}

inline ScoresMatch match_scores(const Graph& graph, Node softmax) {
  const Value scores = graph.operands(softmax)[0];
  const Node sum = graph.producer(scores);
  if (!applies(graph, sum, Op::add)) return match_scaled_product(graph, scores, softmax);
  if (only_user(graph, scores) != softmax) return {};
  for (const Value term : graph.operands(sum)) {
    ScoresMatch match = match_scaled_product(graph, term, sum);
    match.mask = other_term(graph, sum, term);
    if (match.product != Node::none && match.mask != Value::none && graph.shape(match.mask).rank > 0) return match;
  }
  return {};
}

/// Where a mask hides every key, a softmax gives NaN and attention zero. So such a query is made NaN beforehand. The
/// sum also broadcasts the queries to the mask, which attention would not do.
inline Value insert_query_for_mask(ScoresRewriter site, Node before, Value query, Value mask) {
  const Graph& graph = site.graph;
  const int last = graph.shape(mask).rank - 1;
  const Value weights = site.insert(before, Op::softmax, {mask}, {last});
  const Value totals = site.insert(before, Op::sum, {weights}, {i64{1} << last, true});
  const Value zero = site.insert(before, Op::full, {}, {DType::f32, 0.0});
  return site.insert(before, Op::add, {query, site.insert(before, Op::mul, {totals, zero})});
}

/// Gives `keys` [..., depth, length] as they are, unless a single one may be broadcast to the mask's length.
inline Value insert_keys_for_mask(ScoresRewriter site, Node before, Value keys, Value mask) {
  const Graph& graph = site.graph;
  const auto length_of = [&](Value value) {
    const Type& type = type_of(graph, value);
    return std::pair{type.shape[type.shape.rank - 1], type.label(type.shape.rank - 1)};
  };
  const auto [length, label] = length_of(keys);
  const bool is_same = label != Type::unnamed && length_of(keys) == length_of(mask);
  if (is_same || (label == Type::fixed && length != 1)) return keys;
  const Value size = site.insert(before, Op::size, {mask}, {graph.shape(mask).rank - 1});
  const Value zeros = site.insert(before, Op::full, {}, {DType::f32, 0.0, {size, length_of(mask).first}});
  return site.insert(before, Op::add, {keys, zeros});
}

/// `blend` is the second product.
inline bool rewrite(ScoresRewriter site, Node blend) {
  Graph& graph = site.graph;
  const Value weights = graph.operands(blend)[0];
  const Node softmax = graph.producer(weights);
  if (graph.dtype(weights) != DType::f32 || !applies(graph, softmax, Op::softmax) ||
      only_user(graph, weights) != blend || graph.operands(blend)[1] == weights ||
      graph.attributes(softmax)[0] != graph.shape(weights).rank - 1)
    return false;
  const ScoresMatch scores = match_scores(graph, softmax);
  if (scores.product == Node::none) return false;

  Value query = graph.operands(scores.product)[0];
  Value keys = graph.operands(scores.product)[1];
  // The factor stays a value, since it may follow from weights, on which the code must not depend.
  if (scores.scaling != Node::none)
    query = site.insert(blend, ScoresRewriter::Produced{ir_of(graph).nodes[scores.scaling]}, {query, scores.factor});
  if (scores.mask != Value::none) {
    query = insert_query_for_mask(site, blend, query, scores.mask);
    keys = insert_keys_for_mask(site, blend, keys, scores.mask);
  }
  AttributeArguments order;
  for (int dim = 0; dim < graph.shape(keys).rank; ++dim) order.emplace_back(dim);
  std::swap(order.end()[-2], order.back());
  Graph::Values operands{query, site.insert(blend, Op::permute, {keys}, order), graph.operands(blend)[1]};
  if (scores.mask != Value::none) operands.push_back(scores.mask);
  const AttributeArguments scale_of_one{/*is_causal*/ false, /*has_scale*/ true, 1.0};
  site.fuse(blend, softmax, Op::scaled_dot_product_attention, operands, scale_of_one, graph.results(blend));
  graph.erase(blend);
  return true;
}

}  // namespace wick::detail
