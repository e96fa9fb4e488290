// `trace`, `script` and `compile` with a `FakeRegistry` among their arguments.
#pragma once

#include <wick/native/opaque.hpp>
#include <wick/script/compile.hpp>

namespace wick {
namespace detail {

template <class... Arguments>
concept HasFakes = (std::same_as<Arguments, FakeRegistry> || ...);

/// Calls `function` with the module and its fakes as one, and then the other arguments.
template <class Function, class M, class... Arguments>
auto call_with_fakes(Function function, const M& module, const Arguments&... arguments) {
  constexpr std::size_t place = mp::mp_find<mp::mp_list<Arguments...>, FakeRegistry>::value;
  const auto all = std::tie(arguments...);
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return function(with_fakes(module, std::get<place>(all)), std::get<(Index < place ? Index : Index + 1)>(all)...);
  }(std::make_index_sequence<sizeof...(Arguments) - 1>{});
}

}  // namespace detail

template <class M, class... Arguments>
  requires detail::HasFakes<Arguments...>
Graph trace(const M& module, const Arguments&... arguments) {
  return detail::call_with_fakes([](const auto&... rest) { return wick::trace(rest...); }, module, arguments...);
}

template <class M, class... Arguments>
  requires detail::HasFakes<Arguments...>
ScriptModule script(const M& module, const Arguments&... arguments) {
  return detail::call_with_fakes([](const auto&... rest) { return wick::script(rest...); }, module, arguments...);
}

template <class M, class... Arguments>
  requires detail::HasFakes<Arguments...>
Program compile(const M& module, const Arguments&... arguments) {
  return detail::call_with_fakes([](const auto&... rest) { return wick::compile(rest...); }, module, arguments...);
}

}  // namespace wick
