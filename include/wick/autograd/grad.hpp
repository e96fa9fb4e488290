// `grad` and `value_and_grad`: the gradients of a function, for its arguments or for a module's parameters, or of a
// graph.
//
// They work wherever operators do at run time: at once, or inside a method that is being traced. The function runs
// once. It gives a floating tensor of one element, or any nesting that starts with one.
#pragma once

#include <functional>

#include <wick/autograd/gradients.hpp>
#include <wick/autograd/trainable.hpp>
#include <wick/graph/graph.hpp>
#include <wick/module/call.hpp>
#include <wick/module/group.hpp>
#include <wick/module/visit.hpp>

namespace wick {

/// What a graph is differentiated for.
struct GradientOptions {
  std::vector<int> inputs{};  ///< By their places among `Graph::inputs()`.
  bool parameters = false;    ///< Those of the graph's module that are not frozen.
};

namespace detail {

/// The gradient for each of `variables` and, if there is a tree, for each of its parameters that is not frozen.
/// The variables are replaced by stand-ins, and then `function` gives the tensor to differentiate.
WICK_LAZY_DECL std::pair<std::vector<Tensor>, Gradients> gradients_of(Span<Tensor* const> variables, const Tree* tree,
                                                                      const std::function<Tensor()>& function,
                                                                      Location where);

WICK_LAZY_DECL Graph differentiate_graph(const Graph& graph, const GradientOptions& options, bool with_value);

/// The first tensor of a nesting. It is undefined if there is none, or if a scalar comes first.
template <class T>
Tensor loss_among(const T& value) {
  std::optional<Tensor> first;
  const auto look = [&first]<class Leaf>(const Leaf& leaf) {
    if (first) return;
    if constexpr (TensorLike<Leaf>) first.emplace(leaf);
    else first.emplace();
  };
  for_each_leaf(value, look);
  return first.value_or(Tensor{});
}

/// Where the tensors of some arguments are.
template <class... Arguments>
Pool<Tensor*> variables_in(Arguments&... arguments) {
  Pool<Tensor*> places;
  const auto note = [&places]<class Leaf>(Leaf& leaf) {
    static_assert(std::is_same_v<Leaf, Tensor>, "an argument to differentiate for holds nothing but tensors");
    places.push(&leaf);
  };
  (for_each_leaf(arguments, note), ...);
  return places;
}

/// Puts `tensors` in the places of a nesting's own.
template <class T>
void place_in(T& nesting, const std::vector<Tensor>& tensors) {
  for (std::size_t next = 0; Tensor * place : variables_in(nesting)) *place = tensors[next++];
}

struct GradientOfLoss {
  template <class Result, class Call>
  static std::vector<Tensor> derivatives(Span<Tensor* const> variables, const Call& call, Location where) {
    return gradients_of(variables, nullptr, call, where).first;
  }
};

/// What `grad(f)`, `value_and_grad(f)` and `jacobian(f)` give. `Kind` computes the derivatives, and `Chosen` are the
/// places of the arguments to differentiate for.
template <class Kind, class F, bool WithValue, std::size_t... Chosen>
class GradientFunction {
 public:
  GradientFunction(F function, Location where) : function_{std::move(function)}, where_{where} {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    static_assert(((Chosen < sizeof...(Arguments)) && ...), "there is no argument at the place that grad was given");
    return run(std::index_sequence_for<Arguments...>{}, std::forward<Arguments>(arguments)...);
  }

 private:
  static_assert(mp::mp_is_set<mp::mp_list<mp::mp_size_t<Chosen>...>>::value, "grad is given an argument's place twice");

  /// A copy of a chosen argument, and any other as it was passed.
  template <std::size_t Index, class Argument>
  using Held = std::conditional_t<((Index == Chosen) || ...), Plain<Argument>, Argument&&>;

  template <std::size_t... Index, class... Arguments>
  auto run(std::index_sequence<Index...>, Arguments&&... arguments) const {
    std::tuple<Held<Index, Arguments>...> held{std::forward<Arguments>(arguments)...};
    std::tuple<Plain<std::tuple_element_t<Chosen, decltype(held)>>...> gradients{std::get<Chosen>(held)...};
    using Result = Plain<decltype(std::apply(function_, std::move(held)))>;
    std::optional<Result> value;
    const auto call = [&] { return loss_among(value.emplace(std::apply(function_, std::move(held)))); };
    place_in(gradients, Kind::template derivatives<Result>(variables_in(std::get<Chosen>(held)...), call, where_));

    const auto unwrapped = [&] {
      if constexpr (sizeof...(Chosen) == 1) return std::get<0>(gradients);
      else return gradients;
    };
    if constexpr (WithValue) return std::pair{std::move(value).value(), unwrapped()};
    else return unwrapped();
  }

  mutable F function_;
  Location where_;
};

template <class Kind, bool WithValue, std::size_t... Chosen, class F>
auto gradient_function(F&& function, Location where) {
  // A module is called where it is, so that its state changes and a tracer knows it.
  constexpr bool is_borrowed = std::is_lvalue_reference_v<F> && Module<std::remove_cvref_t<F>>;
  using Held = std::conditional_t<is_borrowed, std::reference_wrapper<std::remove_reference_t<F>>, std::decay_t<F>>;
  if constexpr (sizeof...(Chosen) == 0)
    return GradientFunction<Kind, Held, WithValue, 0>{std::forward<F>(function), where};
  else return GradientFunction<Kind, Held, WithValue, Chosen...>{std::forward<F>(function), where};
}

template <class F>
concept NotAGraph = !std::is_convertible_v<F, Graph>;

}  // namespace detail

/// A function that takes what `function` takes, and gives the gradient for its first argument, nested as that is.
/// `grad<1>(f)` is for another argument, and `grad<0, 2>(f)` gives a tuple. A module is borrowed; anything else is
/// copied.
template <std::size_t... Chosen, detail::NotAGraph F>
auto grad(F&& function, detail::Location where = detail::here()) {
  return detail::gradient_function<detail::GradientOfLoss, false, Chosen...>(std::forward<F>(function), where);
}

/// The same, but the function gives a pair: all that `function` gave, and the gradient.
template <std::size_t... Chosen, detail::NotAGraph F>
auto value_and_grad(F&& function, detail::Location where = detail::here()) {
  return detail::gradient_function<detail::GradientOfLoss, true, Chosen...>(std::forward<F>(function), where);
}

/// What `function()` gives, and the gradients for the parameters of `module` that are not frozen. While it runs the
/// parameters are replaced by stand-ins, so no other thread may use the module. It is an error if there are some and
/// the loss uses none. In place of a module, it takes a `Parameter`, or a container of parameters or modules.
template <class M, std::invocable F>
auto value_and_grad(M& module, F&& function, detail::Location where = detail::here()) {
  const detail::Tree tree = detail::trainable_tree(module);
  std::optional<detail::Plain<std::invoke_result_t<F>>> value;
  const auto call = [&] {
    const detail::MutableCall mutable_call{module};
    return detail::loss_among(value.emplace(function()));
  };
  Gradients gradients = detail::gradients_of({}, &tree, call, where).second;
  return std::pair{std::move(value).value(), std::move(gradients)};
}

template <class M, std::invocable F>
Gradients grad(M& module, F&& function, detail::Location where = detail::here()) {
  return value_and_grad(module, std::forward<F>(function), where).second;
}

/// The same two for `std::tie(parts...)`.
template <class... Parts, std::invocable F>
auto value_and_grad(std::tuple<Parts&...>&& parts, F&& function, detail::Location where = detail::here()) {
  return value_and_grad(parts, std::forward<F>(function), where);
}

template <class... Parts, std::invocable F>
Gradients grad(std::tuple<Parts&...>&& parts, F&& function, detail::Location where = detail::here()) {
  return grad(parts, std::forward<F>(function), where);
}

/// A graph of the same module with the same inputs and effects. It gives the gradients of the first output of `graph`:
/// for the chosen inputs, then for the parameters in the order of `named_parameters`. Each is named `grad.NAME`.
WICK_LAZY Graph grad(const Graph& graph, const GradientOptions& options = {.inputs = {0}}) {
  return detail::differentiate_graph(graph, options, false);
}

/// The same, with the outputs of `graph` in front.
WICK_LAZY Graph value_and_grad(const Graph& graph, const GradientOptions& options = {.inputs = {0}}) {
  return detail::differentiate_graph(graph, options, true);
}

}  // namespace wick
