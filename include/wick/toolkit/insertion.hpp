// Putting ordinary tensor code into a graph: it is traced for the types that it meets there, and its nodes are copied.
#pragma once

#include <functional>

#include <wick/graph/graph.hpp>
#include <wick/module/nesting.hpp>

namespace wick {
namespace detail {

using TensorFunction = std::function<Leaves(const std::vector<Tensor>&)>;

template <class>
using TensorFor = const Tensor&;

/// A function that takes a tensor for each of `Items`.
template <class Function, class... Items>
concept TakesTensorsFor = std::is_invocable_v<const Function&, TensorFor<Items>...>;

/// It refers to `function`, which must outlive it.
template <std::size_t Count, class Function>
TensorFunction on_tensors(const Function& function) {
  return [&function](const std::vector<Tensor>& tensors) {
    const auto call = [&]<std::size_t... Index>(std::index_sequence<Index...>) { return function(tensors[Index]...); };
    return leaves_of_call([&] { return call(std::make_index_sequence<Count>{}); });
  };
}

/// Traces `function` for the types of values of `host`, with whose named dimensions the result's types are labelled.
WICK_LAZY_DECL Ir trace_on(const Ir& host, Span<const Value> arguments, const TensorFunction& function);

WICK_LAZY_DECL Graph::Values insert_function(Graph& graph, Node before, const TensorFunction& function,
                                             const Graph::Values& arguments);
WICK_LAZY_DECL Value transform_by(Graph& graph, Value value, const TensorFunction& function);

}  // namespace detail

/// Inserts what `function` computes from `arguments`, and gives a value for each tensor of its result.
///
/// The function takes tensors. It may use control flow, checks and real tensors, which become constants.
template <class Function, std::same_as<Value>... Values>
  requires detail::TakesTensorsFor<Function, Values...>
Graph::Values insert_code(Graph& graph, Node before, const Function& function, Values... arguments) {
  return detail::insert_function(graph, before, detail::on_tensors<sizeof...(Values)>(function), {arguments...});
}

/// Makes every user of `value` take `function(value)`, which must be of the same type, and gives that.
template <detail::TakesTensorsFor<Value> Function>
Value transform_value(Graph& graph, Value value, const Function& function) {
  return detail::transform_by(graph, value, detail::on_tensors<1>(function));
}

}  // namespace wick
