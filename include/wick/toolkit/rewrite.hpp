// Putting ordinary tensor code into a graph, at one place or wherever a pattern matches. The code is traced for the
// types that it meets there, and its nodes are copied.
#pragma once

#include <functional>

#include <wick/graph/graph.hpp>
#include <wick/module/nesting.hpp>
#include <wick/trace/trace.hpp>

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

WICK_LAZY_DECL Graph::Values insert_function(Graph& graph, Node before, const TensorFunction& function,
                                             const Graph::Values& arguments);
WICK_LAZY_DECL Value transform_by(Graph& graph, Value value, const TensorFunction& function);

/// `outline` is the trace of `pattern` for the user's specs.
WICK_LAZY_DECL int replace_matches(Graph& graph, const Graph& outline, const TensorFunction& pattern,
                                   const TensorFunction& replacement);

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

/// Replaces what `pattern` computes by what `replacement` does, outside leaf modules, and gives the number of places.
///
/// Both take a tensor for each spec, and give as many tensors as each other. The specs serve to find the pattern's
/// operators. Both functions are then traced for the types at each place, where attributes and constants must be equal.
/// A match stays if a value inside it is used outside, or if replacing it would move work in front of an effect. Of
/// matches that overlap, the first is taken. After an error the graph is as it was.
template <class Pattern, class Replacement, detail::TensorSpec... Specs>
  requires detail::TakesTensorsFor<Pattern, Specs...> && detail::TakesTensorsFor<Replacement, Specs...>
int replace_pattern(Graph& graph, const Pattern& pattern, const Replacement& replacement, const Specs&... specs) {
  return detail::replace_matches(graph, trace(pattern, specs...), detail::on_tensors<sizeof...(Specs)>(pattern),
                                 detail::on_tensors<sizeof...(Specs)>(replacement));
}

}  // namespace wick
