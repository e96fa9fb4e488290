// From a module to a program: `compile` is `lower(script(...))`.
#pragma once

#include <wick/script/script_module.hpp>
#include <wick/trace/trace.hpp>

namespace wick {
namespace detail {

template <class T>
concept MethodSource = is_request<T> || std::is_convertible_v<const T&, Graph>;

template <class M, class Source>
Graph graph_for(const M& module, const Source& source) {
  if constexpr (is_request<Source>) return trace(module, source);
  else return source;
}

}  // namespace detail

/// Scripts `forward` for the given specs, or else each of several methods: `wick::method<"name">(specs...)`, or a graph
/// that was traced from a module of the same concrete type.
template <class M, class... Arguments>
ScriptModule script(const M& module, const Arguments&... arguments) {
  std::vector<Graph> methods;
  if constexpr (sizeof...(Arguments) > 0 && (detail::MethodSource<Arguments> && ...))
    (methods.push_back(detail::graph_for(module, arguments)), ...);
  else methods.push_back(trace(module, arguments...));
  return {detail::tree_of(module), std::move(methods)};
}

/// `lower(script(module, arguments...))`. The last argument may be `CompileOptions`.
template <class M, class... Arguments>
Program compile(const M& module, const Arguments&... arguments) {
  if constexpr (std::is_same_v<detail::mp::mp_back<detail::mp::mp_list<void, Arguments...>>, CompileOptions>) {
    const auto all = std::tie(arguments...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return lower(script(module, std::get<Index>(all)...), std::get<sizeof...(Index)>(all));
    }(std::make_index_sequence<sizeof...(Arguments) - 1>{});
  } else {
    return lower(script(module, arguments...));
  }
}

}  // namespace wick
