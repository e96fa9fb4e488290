// Constant folding.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

/// What the passes may know of a program beyond the graph at hand.
class KnownWeights {
 public:
  /// The elements of the member that a `get_attr` reads, if it is frozen.
  virtual Elements frozen(const Ir& ir, Node read) = 0;
  /// The results of a `call_function` on the given operands. There are none if it fails on them.
  virtual Pool<Elements> evaluate(const Ir& ir, Node call, const Pool<Elements>& operands) = 0;

 protected:
  ~KnownWeights() = default;
};

struct PassContext {
  KnownWeights* weights = nullptr;  ///< Null for the passes that need none.
  /// Whether folding leaves the scaling of a `conv2d`'s filters to its fusion, whose kernel does that while it packs
  /// them. This spares a copy of the weights.
  bool keeps_filter_scales = false;
  bool has_integer_layers = false;  ///< Convolutions may be asked to multiply integers, which takes channels last.
};

/// How much larger than its operands a folded result may be. Beyond that, computing it is cheaper than keeping it.
inline constexpr std::size_t max_folding_growth = std::size_t{4} << 20;

/// The elements of a constant or a frozen member.
inline Elements known_elements(const Graph& graph, Value value, const PassContext& context) {
  const Node node = graph.producer(value);
  if (graph.kind(node) == NodeKind::get_attr) return context.weights->frozen(ir_of(graph), node);
  if (graph.kind(node) != NodeKind::constant) return {};
  const Ir& ir = ir_of(graph);
  return {ir.type(value), ir.constants[ir.nodes[node].target]};
}

inline bool are_known(const Graph& graph, Span<const Value> values, const PassContext& context) {
  for (const Value value : values)
    if (!known_elements(graph, value, context)) return false;
  return true;
}

/// True for a product that gives each filter of a `conv2d` a factor, as folding a batch norm makes.
inline bool scales_filters(const Graph& graph, Node node) {
  if (!applies(graph, node, Op::mul)) return false;
  const Graph::Values factors = graph.operands(node);
  const Value product = graph.results(node)[0];
  const Shape shape = graph.shape(factors[0]);
  const std::vector<Node> users = graph.users(product);
  return shape.rank == 4 && graph.shape(factors[1]) == Shape{shape[0], 1, 1, 1} && users.size() == 1 &&
         applies(graph, users[0], Op::conv2d) && graph.operands(users[0])[1] == product;
}

inline bool fold_node(Graph& graph, Node node, const PassContext& context) {
  if (graph.kind(node) != NodeKind::call_function || graph.has_effects(node)) return false;
  Pool<Elements> operands;
  std::size_t room = max_folding_growth;
  for (const Value operand : graph.operands(node)) {
    const Elements elements = known_elements(graph, operand, context);
    if (!elements) return false;
    room += elements.type.bytes();
    operands.push(elements);
  }
  const Graph::Values values = graph.results(node);
  for (const Value result : values)
    if (graph.is_dynamic(result) || Type{graph.dtype(result), graph.shape(result)}.bytes() > room) return false;
  if (context.keeps_filter_scales && scales_filters(graph, node)) return false;
  // A node that fails stays, to fail when the program runs, and only if it is reached.
  const Pool<Elements> results = context.weights->evaluate(ir_of(graph), node, operands);
  if (results.empty()) return false;
  for (int index = 0; const Value value : values)
    if (results[index++].type.shape != graph.shape(value)) return false;
  Graph::Values constants;
  for (const Elements& result : results) constants.push_back(graph.insert_constant(node, result));
  replace_node(graph, node, constants);
  return true;
}

/// Applies a primitive of one result, and gives that as a constant if it can be computed now.
inline Value insert_folded(Graph& graph, Node before, Primitive op, const Graph::Values& operands,
                           const AttributeArguments& attributes, const PassContext& context) {
  const Value result = graph.insert(before, op, operands, attributes);
  if (!fold_node(graph, graph.producer(result), context)) return result;
  return graph.results(ir_of(graph).nodes[before].previous)[0];
}

/// The results of a primitive on known operands, as constants. There are none if it fails on them.
WICK_LAZY Graph::Values insert_evaluated(Graph& graph, Node before, Primitive op, const Graph::Values& operands,
                                         const AttributeArguments& attributes, const PassContext& context) {
  Pool<Elements> known;
  for (const Value operand : operands) known.push(known_elements(graph, operand, context));
  const Node call = graph.producer(graph.insert(before, op, operands, attributes));
  Graph::Values constants;
  for (const Elements& result : context.weights->evaluate(ir_of(graph), call, known))
    constants.push_back(graph.insert_constant(before, result));
  graph.erase(call);
  return constants;
}

/// Computes what depends only on constants and frozen members.
inline bool fold_constants(Graph& graph, const PassContext& context) {
  bool changed = false;
  for (const Node node : graph.nodes()) changed |= fold_node(graph, node, context);
  return changed;
}

}  // namespace wick::detail
