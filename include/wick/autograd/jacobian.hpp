// `vjp` and `jacobian`: reverse-mode derivatives of functions whose results have any shape, as in torch.func.
//
// Like `grad`, they work at once or inside a method that is being traced, and the function runs once.
#pragma once

#include <wick/autograd/grad.hpp>

namespace wick {
namespace detail {

/// Takes a cotangent for each result of a call, and gives a gradient for each variable. It owns the call's tape.
using Pullback = std::function<std::vector<Tensor>(const Pool<Tensor>& cotangents)>;

/// Replaces the variables by stand-ins, and records `function`, which gives the results to differentiate.
WICK_LAZY_DECL Pullback pullback_of(Span<Tensor* const> variables, const std::function<Pool<Tensor>()>& function,
                                    const Origin& origin);

/// The same for one result, and gives its Jacobian for each variable.
WICK_LAZY_DECL std::vector<Tensor> jacobians_of(Span<Tensor* const> variables, const std::function<Tensor()>& function,
                                                Location where);

struct WholeJacobian {
  template <class Result, class Call>
  static std::vector<Tensor> derivatives(Span<Tensor* const> variables, const Call& call, Location where) {
    static_assert(std::is_same_v<Result, Tensor>, "the function that jacobian is given returns one tensor");
    return jacobians_of(variables, call, where);
  }
};

}  // namespace detail

/// A pair: what `function(primals...)` gives, and a function that multiplies a vector by its Jacobian.
///
/// That function takes cotangents with the nesting and the shapes of the result, and gives a tuple with a gradient for
/// each primal. It keeps the intermediate results alive, and may be called any number of times, by one thread at once.
template <class F, class... Primals>
auto vjp(F&& function, const Primals&... primals) {
  std::tuple<detail::Plain<Primals>...> held{primals...};
  using Result = detail::Plain<decltype(std::apply(function, held))>;
  std::optional<Result> value;
  const auto call = [&] {
    Result& result = value.emplace(std::apply(function, held));
    detail::Pool<Tensor> results;
    for (const Tensor* place : detail::variables_in(result)) results.push(*place);
    return results;
  };
  auto multiply = [like = held, pullback = detail::pullback_of(detail::variables_in(held), call, {"vjp"}),
                   layout = detail::Leaves{}.add(value.value()).layout](const Result& cotangents) {
    const detail::Leaves given = detail::Leaves{}.add(cotangents);
    if (!detail::ranges::equal(given.layout, layout))
      detail::raise("vjp: the cotangents are not nested as the result is");
    auto gradients = like;
    detail::place_in(gradients, pullback(given.tensors));
    return gradients;
  };
  return std::pair{std::move(value).value(), std::move(multiply)};
}

/// A function that takes what `function` takes, and gives the Jacobian [result's sizes..., argument's sizes...] of its
/// one tensor. Arguments are chosen and nested as for `grad`. Each element of the result takes one backward pass, so
/// the result's sizes must be fixed.
template <std::size_t... Chosen, class F>
auto jacobian(F&& function, detail::Location where = detail::here()) {
  return detail::gradient_function<detail::WholeJacobian, false, Chosen...>(std::forward<F>(function), where);
}

}  // namespace wick
