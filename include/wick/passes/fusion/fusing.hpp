// What the rewrites of the fusions share.
#pragma once

#include <wick/passes/constants.hpp>
#include <wick/passes/fusion/table.hpp>
#include <wick/passes/redundancy.hpp>

namespace wick::detail {

#define WICK_NAME(name) #name,
/// Those whose every element follows from one element of each operand, after broadcasting.
inline constexpr Selection pointwise_operators{WICK_POINTWISE_OPERATORS(WICK_NAME) WICK_MATH_OPERATORS(WICK_NAME)
                                                   WICK_ACTIVATION_OPERATORS(WICK_NAME)};
#undef WICK_NAME

/// A fused convolution adds up a filter's terms in floats, whose error grows with their number. Plain ones do not.
inline constexpr i64 most_filter_weights = i64{1} << 16;

/// A recurrent step computes a projection of so few features while it waits for the step before.
inline constexpr i64 most_projected_features = 8;

constexpr const Type& type_of(const Graph& graph, Value value) { return ir_of(graph).type(value); }

/// The only user of a value, if that is in the same region, and otherwise none. Work that moved into a loop would be
/// repeated.
constexpr Node only_user(const Graph& graph, Value value) {
  const Ir& ir = ir_of(graph);
  Node found = Node::none;
  for (int use = ir.values[value].first_use; use >= 0; use = ir.uses[use].next) {
    if (found != Node::none && found != ir.uses[use].user) return Node::none;
    found = ir.uses[use].user;
  }
  const bool is_near = found != Node::none && ir.nodes[found].region == ir.nodes[ir.values[value].node].region;
  return is_near ? found : Node::none;
}

/// True if the two values have one type in every call, so that neither is ever broadcast to the other.
constexpr bool have_same_type(const Graph& graph, Value a, Value b) {
  const Type& type = type_of(graph, a);
  for (int dim = 0; a != b && dim < type.shape.rank; ++dim)
    if (type.label(dim) == Type::unnamed) return false;
  return type == type_of(graph, b);
}

/// True if none of the node's attributes is known only when the program runs.
constexpr bool has_fixed_attributes(const Graph& graph, Node node) { return ir_of(graph).nodes[node].dynamic == 0; }

/// A node's attributes, for another node to take.
constexpr AttributeArguments attribute_arguments(const Graph& graph, Node node) {
  const Ir& ir = ir_of(graph);
  const Span<const AttributeSchema> schemas = ir.description(node).attributes;
  AttributeArguments arguments;
  for (const i64 word : ir.attributes_of(node)) {
    const std::size_t index = arguments.size();
    if (const Value size = ir.dynamic_attribute(node, static_cast<int>(index)); size != Value::none)
      arguments.emplace_back(size, word);
    else if (index < schemas.size() && holds_real(schemas[index].kind, ir.element_type(node)))
      arguments.emplace_back(std::bit_cast<double>(word));
    else arguments.emplace_back(word);
  }
  return arguments;
}

/// True if the first of `words` are the defaults of these attributes.
constexpr bool are_defaults(const i64* words, Span<const AttributeSchema> schemas) {
  return ranges::all_of(schemas, [&](const AttributeSchema& schema) { return *words++ == schema.fallback; });
}

/// What `node` adds to `term`. None if it is no sum, or if it adds the term to itself.
constexpr Value other_term(const Graph& graph, Node node, Value term) {
  if (!applies(graph, node, Op::add)) return Value::none;
  const Graph::Values terms = graph.operands(node);
  return terms[0] == terms[1] ? Value::none : terms[terms[0] == term ? 1 : 0];
}

/// Inserts a node that does the work of `original` and others, and is reported as `original` when it fails or is
/// profiled. Its results take the users of `replaced`, and their types: the tracer knew more of their sizes than a
/// shape rule can tell.
constexpr Node insert_fused(Graph& graph, Node before, Node original, Primitive op, const Graph::Values& operands,
                            const AttributeArguments& attributes, const Graph::Values& replaced) {
  const Node node = graph.producer(graph.insert(before, op, operands, attributes));
  Ir& ir = ir_of(graph);
  ir.nodes[node].frame = ir.nodes[original].frame;
  ir.nodes[node].origin = ir.nodes[original].origin;
  for (int index = 0; const Value old : replaced) {
    ir.values[ir.result(node, index)].type = ir.type(old);
    graph.replace_uses(old, ir.result(node, index++));
  }
  return node;
}

// This is not constexpr, so the compiler stops at the operator and shows this name.
void the_row_of_this_fusion_must_list_the_operator_that_it_produces();

/// What the rewrite of a row of `fusions` works through. It is `bool rewrite(Rewriter<row>, Node anchor)`, which is
/// called for each anchor, or `bool rewrite(Rewriter<row>)` for the whole graph, and says whether it changed anything.
template <int Row>
struct Rewriter {
  Graph& graph;
  const PassContext& context;

  struct Produced {
    Primitive op;

    consteval Produced(Op listed) : op{listed} {
      if (!fusions[Row].produces.contains(listed)) the_row_of_this_fusion_must_list_the_operator_that_it_produces();
    }
    /// The operator of a node of the graph.
    constexpr explicit Produced(const NodeRecord& like) : op{like.op} {}
  };

  constexpr Value insert(Node before, Produced op, const Graph::Values& operands,
                         const AttributeArguments& attributes = {}) const {
    return graph.insert(before, op.op, operands, attributes);
  }
  /// See `insert_fused`.
  constexpr Node fuse(Node before, Node original, Produced op, const Graph::Values& operands,
                      const AttributeArguments& attributes, const Graph::Values& replaced) const {
    return insert_fused(graph, before, original, op.op, operands, attributes, replaced);
  }

  /// An f32 vector of one number, for a bias or a scale that a layer lacks.
  constexpr Value insert_filled(Node before, i64 length, double number) const
    requires(fusions[Row].produces.contains(Op::full))
  {
    return graph.insert(before, Op::full, {}, {DType::f32, number, length});
  }
  /// Gives a layer's operands a bias of `length` zeros at `place`, unless they have one.
  constexpr void ensure_bias(Node before, Graph::Values& operands, i64 length, std::size_t place = 2) const {
    if (operands.size() == place) operands.push_back(insert_filled(before, length, 0));
  }
  /// Appends the weight and the bias of a linear layer.
  constexpr void append_weights(Node before, Node layer, Graph::Values& operands) const {
    Graph::Values own = graph.operands(layer);
    ensure_bias(before, own, graph.shape(own[1])[0]);
    operands.insert(operands.end(), own.begin() + 1, own.end());
  }
  /// A constant or a frozen weight, which can be read anywhere, for a user that goes in front of `before`.
  constexpr Value read_before(Node before, Value weight) const {
    return graph.results(graph.insert_copy(before, graph.producer(weight), {}))[0];
  }
  constexpr Value insert_reshape(Node before, Value x, const Shape& shape) const
    requires(fusions[Row].produces.contains(Op::reshape))
  {
    return detail::insert_reshape(graph, before, x, shape);
  }
};

constexpr std::vector<Node> anchors_of(const Graph& graph, int row) {
  std::vector<Node> anchors;
  for (const Node node : graph.nodes()) {
    const NodeRecord& record = ir_of(graph).nodes[node];
    if (record.kind == NodeKind::call_function && record.op != custom_op && fusions[row].anchors.contains(record.op))
      anchors.push_back(node);
  }
  return anchors;
}

template <int Row>
constexpr bool apply_fusion(Graph& graph, const PassContext& context, const std::vector<Node>& anchors) {
  const Rewriter<Row> site{graph, context};
  if constexpr (requires { rewrite(site); }) {
    return rewrite(site);
  } else {
    bool changed = false;
    for (const Node anchor : anchors) changed |= graph.contains(anchor) && rewrite(site, anchor);
    return changed;
  }
}

/// `nodes` are in their order, and only they use each other's results.
constexpr void erase_nodes(Graph& graph, Span<const Node> nodes) {
  for (std::size_t index = nodes.size(); index-- > 0;) graph.erase(nodes[index]);
}

}  // namespace wick::detail
