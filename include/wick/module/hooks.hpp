// Running pre-hooks, `forward` and hooks, in that order.
//
// A pre-hook takes forward's arguments. It returns nothing, or their replacement: the one argument, or a tuple of all.
// A hook takes the result, or the arguments and then the result. It returns nothing, or a replacement for the result.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

/// Calls a hook that is a member function or a static one.
template <class Hook, class M, class... Arguments>
constexpr auto call_hook(M& module, const Arguments&... arguments) -> decltype((module.*Hook::pointer)(arguments...)) {
  return (module.*Hook::pointer)(arguments...);
}
template <class Hook, class M, class... Arguments>
constexpr auto call_hook(M&, const Arguments&... arguments) -> decltype(Hook::pointer(arguments...)) {
  return Hook::pointer(arguments...);
}

template <class Hook, class M, class Target, class... Arguments>
concept HookFits = requires(M& module, const Arguments&... arguments) {
  { call_hook<Hook>(module, arguments...) } -> std::same_as<void>;
} || requires(M& module, Target& target, const Arguments&... arguments) {
  target = call_hook<Hook>(module, arguments...);
};

template <class Hook, class M, class Target, class... Arguments>
constexpr void run_hook(M& module, [[maybe_unused]] Target&& target, const Arguments&... arguments) {
  if constexpr (std::is_void_v<decltype(call_hook<Hook>(module, arguments...))>) call_hook<Hook>(module, arguments...);
  else target = call_hook<Hook>(module, arguments...);
}

template <class Hook, class M, class... Arguments>
constexpr void run_pre_hook(M& module, Arguments&... arguments) {
  if constexpr (sizeof...(Arguments) == 1 && (HookFits<Hook, M, Arguments, Arguments> && ...)) {
    run_hook<Hook>(module, arguments..., arguments...);
  } else if constexpr (HookFits<Hook, M, std::tuple<Arguments&...>, Arguments...>) {
    run_hook<Hook>(module, std::tie(arguments...), arguments...);
  } else {
    RejectHook<Hook, HookFault::misfit>();
  }
}

template <class Hook, class M, class Result, class... Arguments>
constexpr void run_post_hook(M& module, Result& result, const Arguments&... arguments) {
  if constexpr (HookFits<Hook, M, Result, Result>) {
    run_hook<Hook>(module, result, result);
  } else if constexpr (HookFits<Hook, M, Result, Arguments..., Result>) {
    run_hook<Hook>(module, result, arguments..., result);
  } else {
    RejectHook<Hook, HookFault::misfit>();
  }
}

/// The arguments are copies, which pre-hooks may replace.
template <class M, class... Before, class... After, class... Arguments>
constexpr auto run_hooks(M& module, mp::mp_list<Before...>, mp::mp_list<After...>, mp::mp_list<Arguments...>,
                         std::type_identity_t<Arguments>... arguments) {
  (run_pre_hook<Before>(module, arguments...), ...);
  if constexpr (sizeof...(After) == 0) {
    return module.forward(arguments...);
  } else {
    static_assert(!std::is_void_v<decltype(module.forward(arguments...))>, "a hook needs a forward that has a result");
    Plain<decltype(module.forward(arguments...))> result = module.forward(arguments...);
    (run_post_hook<After>(module, result, arguments...), ...);
    return result;
  }
}

/// The types in which hooks see the arguments: forward's own where they are known, so that `m(x, 2)` and `m(x, 2.0)`
/// are the same call.
template <class M, class... Arguments>
constexpr auto hook_parameters() {
  if constexpr (HasPlainForward<M>) {
    using Own = ParametersOf<decltype(&M::forward)>;
    if constexpr (mp::mp_size<Own>::value >= sizeof...(Arguments)) return mp::mp_take_c<Own, sizeof...(Arguments)>{};
    else return mp::mp_list<Plain<std::decay_t<Arguments>>...>{};
  } else {
    return mp::mp_list<Plain<std::decay_t<Arguments>>...>{};
  }
}

template <class M, class... Arguments>
constexpr auto hooked_forward(M& module, Arguments&&... arguments) {
  if constexpr (mp::mp_empty<Items<M, ItemKind::pre_hook, ItemKind::hook>>::value) {
    return module.forward(static_cast<Arguments&&>(arguments)...);
  } else {
    return run_hooks(module, Items<M, ItemKind::pre_hook>{}, Items<M, ItemKind::hook>{},
                     hook_parameters<M, Arguments...>(), static_cast<Arguments&&>(arguments)...);
  }
}

}  // namespace wick::detail
