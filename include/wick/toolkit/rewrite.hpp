// Putting ordinary tensor code into a graph, at one place or wherever a pattern matches. The code is traced for the
// types that it meets there, and its nodes are copied.
#pragma once

#include <wick/module/nesting.hpp>
#include <wick/toolkit/splicing.hpp>
#include <wick/trace/trace.hpp>

namespace wick {
namespace detail {

template <class>
using TensorFor = const Tensor&;

/// A function that takes a tensor for each of `Items`.
template <class Function, class... Items>
concept TakesTensorsFor = std::is_invocable_v<const Function&, TensorFor<Items>...>;

/// It refers to the function, which must outlive it.
template <class Function, int Count>
class OnTensors final : public TensorFunction {
 public:
  constexpr explicit OnTensors(const Function& function) : function_{function} {}

  constexpr Leaves operator()(const Pool<Tensor>& arguments) const override {
    const auto call = [&]<int... Index>(std::integer_sequence<int, Index...>) {
      return function_(arguments[Index]...);
    };
    return leaves_of_call([&] { return call(std::make_integer_sequence<int, Count>{}); });
  }

 private:
  const Function& function_;
};

/// Stands in for `trace` in constant evaluation.
template <class Pattern, class... Specs>
constexpr Ir outline_of(Pattern pattern, const Specs&... specs) {
  const PinnedLink pinned;
  const auto request = request_for(specs...);
  return ir_or_raise(record<decltype(choose_method<Pattern>(request))>(pattern, request.specs, nullptr, pinned.link));
}

/// `replace_matches`, compiled once. `outline` is the trace of `pattern` for the user's specs.
WICK_LAZY_DECL int replace_matches_at_run_time(Graph& graph, const Graph& outline, const TensorFunction& pattern,
                                               const TensorFunction& replacement);

}  // namespace detail

/// Inserts what `function` computes from `arguments`, and gives a value for each tensor of its result.
///
/// The function takes tensors. It may use control flow, checks and real tensors, which become constants.
template <class Function, std::same_as<Value>... Values>
  requires detail::TakesTensorsFor<Function, Values...>
constexpr Graph::Values insert_code(Graph& graph, Node before, const Function& function, Values... arguments) {
  return detail::insert_function(graph, before, detail::OnTensors<Function, sizeof...(Values)>{function},
                                 {arguments...});
}

/// Makes every user of `value` take `function(value)`, which must be of the same type, and gives that.
template <detail::TakesTensorsFor<Value> Function>
constexpr Value transform_value(Graph& graph, Value value, const Function& function) {
  return detail::transform_by(graph, value, detail::OnTensors<Function, 1>{function});
}

/// Replaces what `pattern` computes by what `replacement` does, outside leaf modules, and gives the number of places.
///
/// Both take a tensor for each spec, and give as many tensors as each other. The specs serve to find the pattern's
/// operators. Both functions are then traced for the types at each place, where attributes and constants must be equal.
/// A match stays if a value inside it is used outside, or if replacing it would move work in front of an effect. Of
/// matches that overlap, the first is taken. After an error the graph is as it was.
template <class Pattern, class Replacement, detail::TensorSpec... Specs>
  requires detail::TakesTensorsFor<Pattern, Specs...> && detail::TakesTensorsFor<Replacement, Specs...>
constexpr int replace_pattern(Graph& graph, const Pattern& pattern, const Replacement& replacement,
                              const Specs&... specs) {
  const detail::OnTensors<Pattern, sizeof...(Specs)> from{pattern};
  const detail::OnTensors<Replacement, sizeof...(Specs)> to{replacement};
  // The builtin, so that the compiler drops this branch before it emits any function for it.
  if (__builtin_is_constant_evaluated()) return replace_matches(graph, detail::outline_of(pattern, specs...), from, to);
  return detail::replace_matches_at_run_time(graph, trace(pattern, specs...), from, to);
}

}  // namespace wick
