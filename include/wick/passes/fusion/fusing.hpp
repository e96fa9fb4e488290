// Steps that the fusion passes share.
#pragma once

#include <cmath>

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

using AttributeArguments = std::vector<AttributeArgument>;

inline const Type& type_of(const Graph& graph, Value value) { return ir_of(graph).type(value); }

/// True if the node applies this built-in operator.
inline bool applies(const Graph& graph, Node node, Op op) {
  if (node == Node::none || !graph.contains(node)) return false;
  const NodeRecord& record = ir_of(graph).nodes[node];
  return record.kind == NodeKind::call_function && record.op == op;
}

/// The only user of a value, if that is in the same region, and otherwise none. Work that moved into a loop would be
/// repeated.
inline Node only_user(const Graph& graph, Value value) {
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
inline bool have_same_type(const Graph& graph, Value a, Value b) {
  const Type& type = type_of(graph, a);
  for (int dim = 0; a != b && dim < type.shape.rank; ++dim)
    if (type.label(dim) == Type::unnamed) return false;
  return type == type_of(graph, b);
}

/// The attributes of a node that has no list and no dynamic size, for another node to take.
inline AttributeArguments attribute_arguments(const Graph& graph, Node node) {
  AttributeArguments arguments;
  const std::span<const AttributeSchema> schemas = describe(ir_of(graph).nodes[node].op).attributes;
  for (std::size_t index = 0; const i64 word : graph.attributes(node)) {
    if (schemas[index++].kind == AttributeKind::real) arguments.emplace_back(std::bit_cast<double>(word));
    else arguments.emplace_back(word);
  }
  return arguments;
}

/// Inserts a node that does the work of `original` and others, and is reported as `original` when it fails or is
/// profiled. Its results have the given types: the tracer knew more of their sizes than a shape rule can tell.
inline Node insert_fused(Graph& graph, Node before, Node original, Op op, const Graph::Values& operands,
                         const AttributeArguments& attributes, std::vector<Type> types) {
  const Node node = graph.producer(graph.insert(before, name_of(op), operands, attributes));
  Ir& ir = ir_of(graph);
  for (int index = 0; const Type& type : types) ir.values[ir.result(node, index++)].type = type;
  ir.nodes[node].frame = ir.nodes[original].frame;
  ir.nodes[node].origin = ir.nodes[original].origin;
  return node;
}

/// The nodes after a layer that its epilogue can take over: a sum with a residual, a clamp, and an activation.
struct EpilogueMatch {
  std::vector<Node> nodes;  ///< In their order, from the layer's own on.
  Value result = Value::none;
  Value residual = Value::none;
  ops::Activation activation = ops::Activation::none;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  AttributeArguments attributes() const { return {static_cast<int>(activation), low, high}; }
};

/// Follows the f32 value `sum` for as long as it has one user that an epilogue can do the work of.
inline EpilogueMatch match_epilogue(const Graph& graph, Value sum) {
  EpilogueMatch match{.nodes = {graph.producer(sum)}, .result = sum};
  Node next = only_user(graph, sum);
  const auto take = [&] {
    match.nodes.push_back(next);
    match.result = graph.results(next)[0];
    next = only_user(graph, match.result);
  };
  if (applies(graph, next, Op::add)) {
    const Graph::Values terms = graph.operands(next);
    const Value other = terms[terms[0] == sum ? 1 : 0];
    if (other == sum || !have_same_type(graph, sum, other)) return match;
    match.residual = other;
    take();
  }
  if (applies(graph, next, Op::relu)) {
    match.low = 0;
    take();
  } else if (applies(graph, next, Op::clamp) || applies(graph, next, Op::hardtanh)) {
    const double low = graph.attribute(next, "min");
    const double high = graph.attribute(next, "max");
    if (std::isunordered(low, high)) return match;
    match.low = low;
    match.high = high;
    take();
  }
  for (int index = 1; index < std::ssize(ops::activation_names); ++index) {
    if (!applies(graph, next, *find_operator(ops::activation_names[index]))) continue;
    match.activation = static_cast<ops::Activation>(index);
    take();
    break;
  }
  return match;
}

/// Gives the users of what the match ends in `replacement`, and erases its nodes.
inline void replace_match(Graph& graph, const EpilogueMatch& match, Value replacement) {
  graph.replace_uses(match.result, replacement);
  for (std::size_t index = match.nodes.size(); index-- > 0;) graph.erase(match.nodes[index]);
}

}  // namespace wick::detail
