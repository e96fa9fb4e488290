// Graph: what a trace records, as a value that can be copied, compared, read and printed.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include <wick/core/error.hpp>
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
class Graph {
 public:
  constexpr explicit Graph(detail::Ir ir) : ir_{std::move(ir)} {}

  /// The name of the method.
  constexpr std::string_view name() const { return ir_.frames[0].method; }
  constexpr const ConcreteType& module_type() const { return ir_.module; }

  constexpr int output_count() const { return ir_.nodes[ir_.regions[Region::root].last].operands.count; }
  /// A dynamic dimension is at its upper bound.
  constexpr Shape output_shape(int index) const { return detail::output_type(ir_, index).shape; }
  constexpr DType output_dtype(int index) const { return detail::output_type(ir_, index).dtype; }

  /// Every node in the order in which it runs, each followed by those in its regions.
  constexpr std::vector<Node> nodes() const {
    std::vector<Node> all;
    detail::walk(ir_, Region::root, [&all](Node node) { all.push_back(node); });
    return all;
  }

  /// How many nodes apply the operator, or are of the kind, that has this name: "linear", "cond".
  constexpr int count(std::string_view name) const {
    int found = 0;
    detail::walk(ir_, Region::root, [&](Node node) {
      const detail::NodeRecord& record = ir_.nodes[node];
      found += name == detail::name_of(record.kind) ||
               (record.kind == NodeKind::call_function && name == detail::name_of(record.op));
    });
    return found;
  }

  /// Equal graphs compute the same in the same order. Names, source lines and module stacks do not count.
  friend constexpr bool operator==(const Graph& a, const Graph& b) { return detail::Comparison{a.ir_, b.ir_}.equal(); }

 private:
  friend constexpr const detail::Ir& detail::ir_of(const Graph& graph);
  friend constexpr detail::Ir& detail::ir_of(Graph& graph);

  detail::Ir ir_;
};

constexpr const detail::Ir& detail::ir_of(const Graph& graph) { return graph.ir_; }
constexpr detail::Ir& detail::ir_of(Graph& graph) { return graph.ir_; }

/// Prints one node a line, with its module path and source line.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Graph& graph) {
  return stream << detail::print_graph(detail::ir_of(graph));
}

}  // namespace wick

#if WICK_HEADER_ONLY
#include <wick/graph/print.ipp>
#endif
