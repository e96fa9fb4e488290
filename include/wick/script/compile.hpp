// From a module to a program: `compile` is `lower(script(...))`.
#pragma once

#include <wick/script/program_module.hpp>
#include <wick/script/sources.hpp>
#include <wick/trace/trace.hpp>

namespace wick {
namespace detail {

template <class T>
concept MethodSource = is_request<T> || std::is_convertible_v<const T&, Graph>;

template <class M, class From>
Graph graph_for(const M& module, const From& from) {
  if constexpr (is_request<From>) return trace(module, from);
  else return from;
}

template <Keep What, class M, class... Arguments>
ScriptModule script_keeping(const M& original, const Arguments&... arguments) {
  const auto module = prepared(original);
  std::vector<Graph> methods;
  if constexpr (sizeof...(Arguments) > 0 && (MethodSource<Arguments> && ...))
    (methods.push_back(graph_for(*module, arguments)), ...);
  else if constexpr (sizeof...(Arguments) > 0 || What == Keep::host_methods || !Module<M>)
    methods.push_back(trace(*module, arguments...));
  else if constexpr (!Erased<M> && requires { module->forward(); }) methods.push_back(trace(*module));
  add_property_graphs(*module, methods);
  return make_script_module(tree_of(*module), sources_of<What>(*module), std::move(methods));
}

/// Graphs that the compiler traced tell which fused kernels their program can need. Options may call for any.
template <class M, class... Arguments>
const Catalogue& catalogue_for() {
  if constexpr (Module<M> && !Prepares<M> && sizeof...(Arguments) > 0 &&
                (requires { Arguments::needed_operators; } && ...)) {
    if constexpr (mp::mp_empty<PropertyEntries<M>>::value)
      return kernels::catalogue_with<(Arguments::needed_operators | ...)>();
    else return kernels::whole_catalogue();
  } else {
    return kernels::whole_catalogue();
  }
}

/// Calls `function` with the options, which are the last argument or else the defaults, and then the other arguments.
template <class Function, class... Arguments>
Program call_with_options(Function function, const Arguments&... arguments) {
  if constexpr (std::is_same_v<mp::mp_back<mp::mp_list<void, Arguments...>>, CompileOptions>) {
    const auto all = std::tie(arguments...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return function(std::get<sizeof...(Index)>(all), std::get<Index>(all)...);
    }(std::make_index_sequence<sizeof...(Arguments) - 1>{});
  } else {
    return function(CompileOptions{}, arguments...);
  }
}

}  // namespace detail

/// Scripts `forward` for the given specs, or else each of several methods: `wick::method<"name">(specs...)`, or a graph
/// that was traced from a module of the same concrete type. With no arguments it converts the tree alone.
///
/// If a module has `prepare_for_script() const`, what that gives is scripted in its place.
template <class M, class... Arguments>
ScriptModule script(const M& module, const Arguments&... arguments) {
  return detail::script_keeping<detail::Keep::all_methods>(module, arguments...);
}

/// `lower(script(module, arguments...))`. The last argument may be `CompileOptions`.
template <class M, class... Arguments>
Program compile(const M& module, const Arguments&... arguments) {
  return detail::call_with_options(
      [&](const CompileOptions& options, const auto&... rest) {
        return detail::lower_with(detail::catalogue_for<M, Arguments...>(),
                                  detail::script_keeping<detail::Keep::host_methods>(module, rest...), options);
      },
      arguments...);
}

}  // namespace wick
