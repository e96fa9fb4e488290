// Running pre-hooks, `forward` and hooks, in that order.
//
// A pre-hook takes forward's arguments. It returns nothing, or their replacement: the one argument, or a tuple of all.
// A hook takes the result, or the arguments and then the result. It returns nothing, or a replacement for the result.
// A replacement may have another type, which whatever comes next gets unchanged.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

/// Whether passing a `From` as a `To` could change a number in it. A double is trusted with an integer.
template <class From, class To>
constexpr bool narrows() {
  if constexpr (Arithmetic<From> && Arithmetic<To>) {
    return !(std::is_integral_v<From> && std::is_same_v<To, double>) && !requires(From number) { To{number}; };
  } else if constexpr (Optional<From> && Optional<To>) {
    return narrows<typename From::value_type, To>();
  } else if constexpr (Optional<To>) {
    return narrows<From, typename To::value_type>();
  } else if constexpr (TupleLike<From> && TupleLike<To>) {
    constexpr std::size_t count = std::min(std::tuple_size_v<From>, std::tuple_size_v<To>);
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return (narrows<std::remove_cvref_t<std::tuple_element_t<Index, From>>,
                      std::remove_cvref_t<std::tuple_element_t<Index, To>>>() ||
              ...);
    }(std::make_index_sequence<count>{});
  } else {
    return false;
  }
}

/// Whether `Hook` can be called with `Arguments`, and gets them whole.
template <class Hook, class M, class... Arguments>
constexpr bool hook_takes() {
  if constexpr (!requires(M& module, const Arguments&... arguments) {
                  call_member<Hook::pointer>(module, arguments...);
                })
    return false;
  else if constexpr (requires { deduce_signature(Hook::pointer); })
    return !narrows<std::tuple<Arguments...>, mp::mp_rename<ParametersOf<decltype(Hook::pointer)>, std::tuple>>();
  else return true;
}

/// The arguments, as a tuple, after a pre-hook has had them.
template <class Hook, class M, class... Arguments>
constexpr auto run_pre_hook(M& module, const Arguments&... arguments) {
  if constexpr (!hook_takes<Hook, M, Arguments...>()) {
    RejectHook<Hook, HookFault::misfit>();
    return std::tuple<Arguments...>{arguments...};
  } else {
    using Result = Plain<decltype(call_member<Hook::pointer>(module, arguments...))>;
    if constexpr (std::is_void_v<Result>) {
      call_member<Hook::pointer>(module, arguments...);
      return std::tuple<Arguments...>{arguments...};
    } else if constexpr (TupleLike<Result> && !(sizeof...(Arguments) == 1 && (TupleLike<Arguments> && ...))) {
      return mp::mp_rename<Result, std::tuple>{call_member<Hook::pointer>(module, arguments...)};
    } else {
      return std::tuple<Result>{call_member<Hook::pointer>(module, arguments...)};
    }
  }
}

/// What the pre-hooks make of the arguments, as the tuple `Wanted` that `forward` takes.
template <class Wanted, class M, class Hook, class... Rest, class Given>
constexpr Wanted run_pre_hooks(M& module, mp::mp_list<Hook, Rest...>, const Given& given) {
  auto next = std::apply([&](const auto&... arguments) { return run_pre_hook<Hook>(module, arguments...); }, given);
  using Next = decltype(next);
  if constexpr (sizeof...(Rest) > 0) {
    return run_pre_hooks<Wanted>(module, mp::mp_list<Rest...>{}, next);
  } else if constexpr (std::is_convertible_v<const Next&, Wanted> && !narrows<Next, Wanted>()) {
    return next;
  } else {
    RejectHook<Hook, HookFault::misfit>();
    __builtin_unreachable();
  }
}

template <class M, class Result, class... Arguments>
constexpr Result run_post_hooks(M&, mp::mp_list<>, const Result& result, const Arguments&...) {
  return result;
}

/// Each hook gets what the one before it gave, in that one's type.
template <class M, class Hook, class... Rest, class Result, class... Arguments>
constexpr auto run_post_hooks(M& module, mp::mp_list<Hook, Rest...>, const Result& result,
                              const Arguments&... arguments) {
  const auto call = [&] {
    if constexpr (hook_takes<Hook, M, Result>()) return call_member<Hook::pointer>(module, result);
    else if constexpr (hook_takes<Hook, M, Arguments..., Result>())
      return call_member<Hook::pointer>(module, arguments..., result);
    else RejectHook<Hook, HookFault::misfit>();
  };
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    return run_post_hooks(module, mp::mp_list<Rest...>{}, result, arguments...);
  } else {
    const Plain<decltype(call())> next = call();
    return run_post_hooks(module, mp::mp_list<Rest...>{}, next, arguments...);
  }
}

/// The arguments are copies, in the types that `forward` takes.
template <class M, class... Before, class... After, class... Arguments>
constexpr auto run_hooks(M& module, mp::mp_list<Before...> before, mp::mp_list<After...> after,
                         mp::mp_list<Arguments...> types, std::type_identity_t<Arguments>... arguments) {
  if constexpr (sizeof...(Before) > 0) {
    using Tuple = std::tuple<Arguments...>;
    const auto go_on = [&](const Arguments&... replaced) {
      return run_hooks(module, mp::mp_list<>{}, after, types, replaced...);
    };
    return std::apply(go_on, run_pre_hooks<Tuple>(module, before, Tuple{arguments...}));
  } else if constexpr (sizeof...(After) == 0) {
    return module.forward(arguments...);
  } else {
    static_assert(!std::is_void_v<decltype(module.forward(arguments...))>, "a hook needs a forward that has a result");
    const Plain<decltype(module.forward(arguments...))> result = module.forward(arguments...);
    return run_post_hooks(module, after, result, arguments...);
  }
}

/// A function or a lambda may stand in for the module.
template <class M, class... Arguments>
constexpr auto hooked_forward(M& module, Arguments&&... arguments) {
  if constexpr (!Module<M>) {
    return module(static_cast<Arguments&&>(arguments)...);
  } else if constexpr (mp::mp_empty<Items<M, ItemKind::pre_hook, ItemKind::hook>>::value) {
    return module.forward(static_cast<Arguments&&>(arguments)...);
  } else {
    // Hooks see the types that `forward` takes, so that `m(x, 2)` and `m(x, 2.0)` are the same call.
    using Parameters = typename GivenParameters<M, Plain<std::decay_t<Arguments>>...>::type;
    return run_hooks(module, Items<M, ItemKind::pre_hook>{}, Items<M, ItemKind::hook>{}, Parameters{},
                     static_cast<Arguments&&>(arguments)...);
  }
}

/// Only `forward` has hooks.
template <Literal Name, auto Pointer, class M, class... Arguments>
constexpr auto call_method(M& module, Arguments&... arguments) {
  if constexpr (Name.view() == "forward") return hooked_forward(module, arguments...);
  else return call_member<Pointer>(module, arguments...);
}

}  // namespace wick::detail
