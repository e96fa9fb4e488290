// Graph: what a trace records, as a value that can be copied, compared, read, edited and printed.
#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include <wick/core/error.hpp>
#include <wick/graph/arguments.hpp>
#include <wick/graph/compare.hpp>

namespace wick {

class Graph;

namespace detail {

constexpr const Ir& ir_of(const Graph& graph);
constexpr Ir& ir_of(Graph& graph);

/// The type of output `index`, in the tables of either kind of graph.
template <class Tables>
constexpr const Type& output_type(const Tables& tables, int index) {
  const Extent operands = tables.nodes[tables.regions[Region::root].last].operands;
  if (index < 0 || index >= operands.count) raise("there is no output ", index, ": the graph has ", operands.count);
  return tables.values[tables.uses[operands.first + index].value].type;
}

WICK_DECL std::string print_graph(const Ir& ir);

}  // namespace detail

/// One method of a module, for inputs of given types. It records the module's concrete type, but holds no weights.
///
/// Nodes, values and regions are handles, which stay valid through edits and mean the same in a copy. Using one that
/// was erased is an error. An edit that would leave the graph invalid throws an `Error` and changes nothing.
class Graph {
 public:
  using Values = std::vector<Value>;

  /// One level of a module stack.
  struct Call {
    std::string path;
    std::string_view class_name;
    std::string_view method;
  };
  struct Location {
    std::string_view file{};
    int line = 0;  ///< 0 where it is unknown.
  };

  constexpr explicit Graph(detail::Ir ir) : ir_{std::move(ir)} {}

  /// The name of the method.
  constexpr std::string_view name() const { return ir_.frames[0].method; }
  /// `encode(Tensor x, int k=3) -> Tensor`
  constexpr std::string_view schema() const { return ir_.text(ir_.method.schema); }
  constexpr const ConcreteType& module_type() const { return ir_.module; }

  constexpr int output_count() const { return ir_.nodes[ir_.regions[Region::root].last].operands.count; }
  /// A dynamic dimension is at its upper bound.
  constexpr Shape output_shape(int index) const { return detail::output_type(ir_, index).shape; }
  constexpr DType output_dtype(int index) const { return detail::output_type(ir_, index).dtype; }

  /// Every node in the order in which it runs, each followed by those in its regions. A leaf's body is left out.
  constexpr std::vector<Node> nodes() const { return detail::nodes_of<detail::Depth::to_leaves>(ir_); }

  /// How many nodes apply the operator, or are of the kind, that has this name: "linear", "cond".
  constexpr int count(std::string_view name) const {
    int found = 0;
    detail::walk<detail::Depth::to_leaves>(ir_, Region::root, [&](Node node) {
      found += name == detail::name_of(ir_.nodes[node].kind) || name == ir_.operation(node);
    });
    return found;
  }

  /// Equal graphs compute the same in the same order. Names, source lines and module stacks do not count.
  friend constexpr bool operator==(const Graph& a, const Graph& b) { return detail::Comparison{a.ir_, b.ir_}.equal(); }

  // Regions.

  /// The region's own nodes, from its placeholders to its output.
  WICK_DECL std::vector<Node> nodes(Region region) const;
  WICK_DECL Values inputs(Region region = Region::root) const;
  WICK_DECL Values outputs(Region region = Region::root) const;
  /// The last node. Insert before it to append, and set its operands to change the results.
  WICK_DECL Node output(Region region = Region::root) const;

  // Nodes.

  /// False once the node is erased.
  WICK_DECL bool contains(Node node) const;
  WICK_DECL NodeKind kind(Node node) const;
  /// The operator of a `call_function`, and otherwise the name of the node's kind.
  WICK_DECL std::string_view operation(Node node) const;
  /// The path of the member that the node reads, writes or calls. It is empty if there is none.
  WICK_DECL std::string target(Node node) const;
  /// An operator's tensors come first, then one size for each attribute that is known only when the program runs.
  WICK_DECL Values operands(Node node) const;
  WICK_DECL Values results(Node node) const;
  WICK_DECL std::vector<Region> regions(Node node) const;
  /// The operator's attributes, then the items of its list. A dynamic one holds its bound, and a real one its bits.
  WICK_DECL std::vector<std::int64_t> attributes(Node node) const;
  /// An attribute by the name that the listing shows.
  WICK_DECL double attribute(Node node, std::string_view name) const;
  /// The elements of a `constant` node, valid while the graph or a copy of it lives.
  WICK_DECL View constant(Node node) const;
  /// True if the node, or one in its regions, writes a member, checks something or calls out of the graph.
  WICK_DECL bool has_effects(Node node) const;

  /// The calls of modules that were under way when the node was recorded, from the root's on.
  WICK_DECL std::vector<Call> module_stack(Node node) const;
  /// The path of the last of them.
  WICK_DECL std::string module_path(Node node) const;
  /// The line of the user's code that recorded the node, or that called the layer which did.
  WICK_DECL Location location(Node node) const;
  /// What `wick::keyed` gave a placeholder.
  WICK_DECL std::string_view key(Node node) const;

  // Values.

  /// The unique name of each value, as listings show it. Names depend only on the order of the nodes.
  WICK_DECL std::map<Value, std::string> names() const;

  WICK_DECL Node producer(Value value) const;
  /// Each node that has the value as an operand, once, in no particular order.
  WICK_DECL std::vector<Node> users(Value value) const;
  WICK_DECL bool is_used(Value value) const;
  WICK_DECL DType dtype(Value value) const;
  /// A dynamic dimension is at its upper bound.
  WICK_DECL Shape shape(Value value) const;
  WICK_DECL bool is_dynamic(Value value) const;
  /// True if `replacement` has the type of `old`, or differs only in having lower bounds.
  WICK_DECL bool can_replace(Value old, Value replacement) const;

  // Edits. A new node takes its module stack and source line from the node that it goes before.

  /// Applies a primitive, and gives its first result. Attributes that are left out take their defaults.
  WICK_DECL Value insert(Node before, std::string_view operation, const Values& operands,
                         const std::vector<detail::AttributeArgument>& attributes = {});
  /// The same for wick's own passes, which name an operator without bringing all the others.
  WICK_DECL Value insert(Node before, detail::Primitive op, const Values& operands,
                         const std::vector<detail::AttributeArgument>& attributes = {});
  /// A constant with a copy of what a `View` shows.
  WICK_DECL Value insert_constant(Node before, const detail::Elements& elements);
  /// A node like `original`, with the same result types, on other operands.
  WICK_DECL Node insert_copy(Node before, Node original, const Values& operands);
  /// Copies a region's nodes in front of the region's owner, and gives the values that stand for its outputs.
  WICK_DECL Values inline_region(Region region, const Values& inputs);

  /// Replaces each `call_module` by its body, and says whether there was one.
  WICK_DECL bool inline_leaves();

  WICK_DECL void set_operand(Node node, int index, Value value);
  /// Makes the method give one tensor, a tuple of several, or nothing. What no longer counts stays as dead code.
  WICK_DECL void set_outputs(const Values& values, const std::vector<std::string>& names = {});
  /// Makes every user of `old` take `replacement`, except the node that gives `replacement`.
  WICK_DECL void replace_uses(Value old, Value replacement);
  /// Removes a node whose results have no users.
  WICK_DECL void erase(Node node);

  /// Throws an `Error` that names the first node that breaks a rule of the graph. No edit above can make one.
  WICK_DECL void check() const;

 private:
  friend constexpr const detail::Ir& detail::ir_of(const Graph& graph);
  friend constexpr detail::Ir& detail::ir_of(Graph& graph);

  detail::Ir ir_;
};

constexpr const detail::Ir& detail::ir_of(const Graph& graph) { return graph.ir_; }
constexpr detail::Ir& detail::ir_of(Graph& graph) { return graph.ir_; }

/// The nodes as a table, with their kinds, names, targets, operands, types and modules.
WICK_DECL std::string to_table(const Graph& graph);

/// Prints one node a line, with its module path and source line.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Graph& graph) {
  return stream << detail::print_graph(detail::ir_of(graph));
}

namespace detail {

/// The calls of modules that lead to `frame`, outermost first.
WICK_DECL std::vector<Graph::Call> module_stack(const Ir& ir, int frame);

}  // namespace detail
}  // namespace wick
