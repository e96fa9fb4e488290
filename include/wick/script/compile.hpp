// `script` and `compile`: from a module and what is asked of it to graphs, and from those to a program.
#pragma once

#include <wick/compile/compile.hpp>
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
std::vector<Graph> methods_of(const M& module, const Arguments&... arguments) {
  std::vector<Graph> methods;
  if constexpr (sizeof...(Arguments) > 0 && (MethodSource<Arguments> && ...))
    (methods.push_back(graph_for(module, arguments)), ...);
  else if constexpr (sizeof...(Arguments) > 0 || What == Keep::host_methods || !Module<M>)
    methods.push_back(trace(module, arguments...));
  else if constexpr (!Erased<M> && requires { module.forward(); }) methods.push_back(trace(module));
  add_property_graphs(module, methods);
  return methods;
}

template <Keep What, class M, class... Arguments>
ScriptModule script_keeping(const M& original, const Arguments&... arguments) {
  const auto module = prepared(original);
  return make_script_module(tree_of(*module), sources_of<What>(*module), methods_of<What>(*module, arguments...));
}

/// `options` is empty if the caller gave none. Only a module with members that its program may call is scripted first,
/// and only such a one brings the code for that.
template <class M, class... Options>
Program compile_prepared(M& module, std::vector<Graph> methods, const Options&... options) {
  Program (*through_script)(M&, std::vector<Graph>&, const Options&...) = nullptr;
  const auto look_at = [&through_script]<class Member>(const Member&) {
    if constexpr (is_callee<Member>())
      through_script = [](M& whole, std::vector<Graph>& graphs, const Options&... given) {
        return lower(make_script_module(tree_of(whole), sources_of<Keep::host_methods>(whole), std::move(graphs)),
                     given...);
      };
  };
  if constexpr (Module<M>) for_each_module(module, look_at);
  else if constexpr (Erased<M>) look_at(module);
  return through_script ? through_script(module, methods, options...)
                        : compile_tree(tree_of(module), methods, options...);
}

/// Calls `function(options...)(others...)`, where `options` is the last argument if that is `CompileOptions`.
template <class Function, class... Arguments>
Program call_with_options(Function function, const Arguments&... arguments) {
  if constexpr (std::is_same_v<mp::mp_back<mp::mp_list<void, Arguments...>>, CompileOptions>) {
    const auto all = std::tie(arguments...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return function(std::get<sizeof...(Index)>(all))(std::get<Index>(all)...);
    }(std::make_index_sequence<sizeof...(Arguments) - 1>{});
  } else {
    return function()(arguments...);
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
      [&](const auto&... options) {
        return [&](const auto&... rest) {
          const auto copy = detail::prepared(module);
          return detail::compile_prepared(*copy, detail::methods_of<detail::Keep::host_methods>(*copy, rest...),
                                          options...);
        };
      },
      arguments...);
}

}  // namespace wick
