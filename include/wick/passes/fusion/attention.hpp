// Lets attention read through the transposes and cuts that make its heads, and write through the one that merges them.
#pragma once

#include <numeric>

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

using HeadRewriter = Rewriter<fusion("attention")>;

/// The most nodes that are looked through. No usual chain is longer, and a limit keeps the pass linear.
inline constexpr int longest_view = 6;

/// The shift that stores each dimension of [..., length, features] in `dims`, if there is one.
inline std::optional<i64> shift_of(const std::vector<i64>& dims) {
  const int rank = static_cast<int>(dims.size());
  const i64 shift = rank - 2 - dims.end()[-2];
  for (int dim = 0; const i64 stored : dims)
    if (shift < 0 || stored != ops::stored_dim(dim++, rank, shift)) return std::nullopt;
  return shift;
}

/// Follows an operand of attention back through the nodes that only rearrange or cut it.
class HeadSource {
 public:
  struct Found {
    Value value;
    ops::HeadView view{};
    AttributeArgument length = max_elements;
  };

  /// With `widens`, it may also pass a conversion from f16.
  static Found find(HeadRewriter site, Node attention, int operand, bool widens) {
    HeadSource source{site, attention, operand};
    source.widens_ = widens;
    Found best = source.found_;
    for (int steps = 0; steps < longest_view && source.step_back(); ++steps) {
      const std::optional<i64> shift = shift_of(source.dims_);
      if (!shift) continue;
      best = source.found_;
      best.view.shift = *shift;
    }
    return best;
  }

 private:
  HeadSource(HeadRewriter site, Node attention, int operand)
      : site_{site},
        attention_{attention},
        is_query_{operand == 0},
        found_{graph_.operands(attention).begin()[operand]} {
    dims_.resize(static_cast<std::size_t>(graph_.shape(found_.value).rank));
    std::iota(dims_.begin(), dims_.end(), 0);
  }

  bool step_back() {
    const Node node = graph_.producer(found_.value);
    if (applies(graph_, node, Op::permute)) return pass_permute(node);
    if (applies(graph_, node, Op::narrow)) return pass_narrow(node);
    if (widens_ && applies(graph_, node, Op::to) && graph_.dtype(graph_.operands(node)[0]) == DType::f16) {
      found_.value = graph_.operands(node)[0];
      return true;
    }
    if (dims_.size() < 3) return false;
    if (applies(graph_, node, Op::reshape)) return pass_split(node);
    return applies(graph_, node, Op::select) && pass_select(node);
  }

  bool pass_permute(Node permute) {
    if (!has_fixed_attributes(graph_, permute)) return false;
    const std::vector<i64> order = graph_.attributes(permute);
    for (i64& dim : dims_) dim = order.data()[dim];
    found_.value = graph_.operands(permute)[0];
    return true;
  }

  bool pass_narrow(Node narrow) {
    const AttributeArguments cut = attribute_arguments(graph_, narrow);
    const i64 dim = cut[0].integer;
    const i64 start = cut[1].integer;
    const Value whole = graph_.operands(narrow)[0];
    if (cut[1].size != Value::none || start < 0) return false;
    const bool is_fixed =
        cut[2].size == Value::none && type_of(graph_, whole).label(static_cast<int>(dim)) == Type::fixed;
    if (dim == dims_.end()[-2] && start == 0 && !is_query_ && found_.length.integer == max_elements)
      found_.length = cut[2];
    else if (dims_.size() >= 3 && dim == heads_dim() && is_fixed) take_heads(start, cut[2].integer);
    else return false;
    found_.value = whole;
    return true;
  }

  /// A cut of the last dimension that is then split into heads is a cut of the heads of the whole.
  bool pass_split(Node reshape) {
    const Node narrow = graph_.producer(graph_.operands(reshape)[0]);
    if (!applies(graph_, narrow, Op::narrow) || !has_fixed_attributes(graph_, narrow)) return false;
    const Value whole = graph_.operands(narrow)[0];
    const Type from = type_of(graph_, whole);
    const Type to = type_of(graph_, found_.value);
    const int last = from.shape.rank - 1;
    const int split = to.shape.rank - 2;
    const std::vector<i64> cut = graph_.attributes(narrow);
    const i64 depth = to.shape[split + 1];
    if (cut[0] != last || cut[1] < 0 || from.label(last) != Type::fixed || heads_dim() != split ||
        !are_fixed(to, split) || depth == 0 || cut[2] == 0 || cut[2] != to.shape[split] * depth ||
        cut[1] % depth != 0 || from.shape[last] % depth != 0)
      return false;
    AttributeArguments sizes = attribute_arguments(graph_, reshape);
    sizes.end()[-2] = from.shape[last] / depth;
    sizes.back() = depth;
    take_heads(cut[1] / depth, to.shape[split]);
    found_.value = site_.insert(attention_, Op::reshape, {whole}, sizes);
    return true;
  }

  /// One of several groups of heads, picked perhaps after a `permute`, is a cut of all the groups' heads.
  bool pass_select(Node select) {
    if (!has_fixed_attributes(graph_, select)) return false;
    const std::vector<i64> pick = graph_.attributes(select);
    for (i64& dim : dims_) dim += dim >= pick[0] ? 1 : 0;
    dims_.insert(dims_.begin(), pick[0]);
    found_.value = graph_.operands(select)[0];
    if (const Node node = graph_.producer(found_.value); applies(graph_, node, Op::permute)) pass_permute(node);
    const int groups = static_cast<int>(dims_[0]);
    const Node reshape = graph_.producer(found_.value);
    const Type type = type_of(graph_, found_.value);
    if (!applies(graph_, reshape, Op::reshape) || pick[1] < 0 || heads_dim() != groups + 1 || !are_fixed(type, groups))
      return false;
    const i64 heads = type.shape[groups + 1];
    AttributeArguments sizes = attribute_arguments(graph_, reshape);
    *sizes.erase(sizes.begin() + groups) = type.shape[groups] * heads;
    dims_.erase(dims_.begin());
    for (i64& dim : dims_) dim -= dim > groups ? 1 : 0;
    take_heads(pick[1] * heads, heads);
    found_.value = site_.insert(attention_, Op::reshape, {graph_.operands(reshape)[0]}, sizes);
    return true;
  }

  /// True if this dimension and the next have fixed sizes.
  static bool are_fixed(const Type& type, int dim) {
    return type.label(dim) == Type::fixed && type.label(dim + 1) == Type::fixed;
  }

  i64 heads_dim() const { return dims_.end()[-3]; }

  void take_heads(i64 first, i64 count) {
    found_.view.first_head += first;
    found_.view.heads = std::min(found_.view.heads, count);
  }

  HeadRewriter site_;
  const Graph& graph_ = site_.graph;
  Node attention_;
  bool is_query_;
  bool widens_ = false;
  Found found_;
  std::vector<i64> dims_;  ///< Where each dimension that attention sees is in `found_.value`.
};

/// The shift that does the work of `node`, if that is a `permute` of attention's result.
inline std::optional<i64> merging_shift(const Graph& graph, Node node) {
  if (!applies(graph, node, Op::permute) || !has_fixed_attributes(graph, node)) return std::nullopt;
  const std::vector<i64> order = graph.attributes(node);
  std::vector<i64> dims(order.size());
  for (i64 stored = 0; const i64 dim : order) dims.data()[dim] = stored++;
  return shift_of(dims);
}

inline bool fuse_attention_layer(HeadRewriter site, Node attention) {
  Graph& graph = site.graph;
  const Graph::Values plain = graph.operands(attention);
  if (graph.dtype(plain[0]) != DType::f32) return false;
  AttributeArguments attributes = attribute_arguments(graph, attention);
  AttributeArguments lengths;
  Graph::Values operands = plain;
  const auto is_half = [&](int operand) {
    return graph.dtype(HeadSource::find(site, attention, operand, true).value) == DType::f16;
  };
  const bool has_half_cache = is_half(1) && is_half(2);
  for (int operand = 0; operand < 3; ++operand) {
    const auto [value, view, length] = HeadSource::find(site, attention, operand, operand > 0 && has_half_cache);
    operands.begin()[operand] = value;
    attributes.insert(attributes.end(), {view.shift, view.first_head, view.heads});
    if (operand > 0) lengths.push_back(length);
  }
  const Node next = only_user(graph, graph.results(attention)[0]);
  const std::optional<i64> shift = merging_shift(graph, next);
  if (operands == plain && !shift) return false;
  attributes.insert(attributes.end(), {lengths[0], lengths[1], shift.value_or(0)});

  site.fuse(attention, attention, Op::fused_attention, operands, attributes, graph.results(shift ? next : attention));
  if (shift) graph.erase(next);
  graph.erase(attention);
  return true;
}

/// Asks for a size before the transposes and fixed cuts that leave it unchanged, so that it does not keep them alive.
inline void measure_earlier(HeadRewriter site, Node size) {
  Graph& graph = site.graph;
  const Value measured = graph.operands(size)[0];
  Value value = measured;
  i64 dim = graph.attributes(size)[0];
  for (int steps = 0; steps < longest_view; ++steps) {
    const Node node = graph.producer(value);
    const bool cuts = applies(graph, node, Op::narrow) || applies(graph, node, Op::select);
    if ((!cuts && !applies(graph, node, Op::permute)) || !has_fixed_attributes(graph, node)) break;
    const std::vector<i64> words = graph.attributes(node);
    const Value operand = graph.operands(node)[0];
    if (cuts && type_of(graph, operand).label(static_cast<int>(words[0])) != Type::fixed) break;
    if (!cuts) dim = words.data()[dim];
    else if (applies(graph, node, Op::select)) dim += dim >= words[0] ? 1 : 0;
    else if (dim == words[0]) break;
    value = operand;
  }
  if (value != measured) replace_node(graph, size, {site.insert(size, Op::size, {value}, {dim})});
}

inline bool rewrite(HeadRewriter site) {
  const Graph& graph = site.graph;
  bool changed = false;
  for (const Node node : graph.nodes())
    if (applies(graph, node, Op::scaled_dot_product_attention)) changed |= fuse_attention_layer(site, node);
  if (!changed) return false;
  for (const Node node : graph.nodes())
    if (applies(graph, node, Op::size)) measure_earlier(site, node);
  return true;
}

}  // namespace wick::detail
