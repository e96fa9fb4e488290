// `script` and `compile`: from a module and what is asked of it to graphs, and from those to a program.
#pragma once

#include <wick/compile/compile.hpp>
#include <wick/native/opaque.hpp>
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
List<Graph> methods_of(const M& module, const Arguments&... arguments) {
  List<Graph> methods;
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

/// Stands in for the `CompileOptions` of a call that gives none, for which a program needs less of the compiler.
struct NoOptions {
  operator CompileOptions() const { return {}; }
};

/// Calls `function(option, others...)` with the argument of type `Option`, or without one with `NoOptions`.
template <class Option, class Function, class... Arguments>
auto call_with_first(Function function, const Arguments&... arguments) {
  constexpr std::size_t place = mp::mp_find<mp::mp_list<Arguments...>, Option>::value;
  if constexpr (place == sizeof...(Arguments)) {
    return function(NoOptions{}, arguments...);
  } else {
    const auto all = std::tie(arguments...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return function(std::get<place>(all), std::get<(Index < place ? Index : Index + 1)>(all)...);
    }(std::make_index_sequence<sizeof...(Arguments) - 1>{});
  }
}

template <class M, class Options, class... Arguments>
Program compile_through_script(const M& module, const Options& options, const Arguments&... arguments) {
  return lower(script_keeping<Keep::host_methods>(module, arguments...), options);
}

/// Only a module with stand-ins, or with members that its program may call, is copied and scripted first. Only such a
/// one brings the code for that.
template <class M, class Options, class... Arguments>
Program compile_with(const M& module, const Options& options, const Arguments&... arguments) {
  if constexpr (Prepares<M>) {
    return compile_through_script(module, options, arguments...);
  } else {
    Program (*through_script)(const M&, const Options&, const Arguments&...) = nullptr;
    visit_modules(module, [&through_script]<class Member>(const Member&) {
      if constexpr (Prepares<Member> || is_callee<Member>())
        through_script = compile_through_script<M, Options, Arguments...>;
    });
    if (through_script) return through_script(module, options, arguments...);
    const List<Graph> methods = methods_of<Keep::host_methods>(module, arguments...);
    if constexpr (std::is_same_v<Options, NoOptions>) return compile_tree(tree_of(module), methods);
    else return compile_tree(tree_of(module), methods, options);
  }
}

template <class... Arguments>
concept HasFakes = (std::same_as<Arguments, FakeRegistry> || ...);

/// Calls `function` with the module and its fakes as one, and then the other arguments.
template <class Function, class M, class... Arguments>
auto call_with_fakes(Function function, const M& module, const Arguments&... arguments) {
  const auto call = [&](const FakeRegistry& fakes, const auto&... rest) {
    return function(with_fakes(module, fakes), rest...);
  };
  return call_with_first<FakeRegistry>(call, arguments...);
}

}  // namespace detail

/// Scripts `forward` for the given specs, or else each of several methods: `wick::method<"name">(specs...)`, or a graph
/// that was traced from a module of the same concrete type. With no arguments it converts the tree alone.
///
/// If a module has `prepare_for_script() const`, what that gives is scripted in its place.
template <class M, class... Arguments>
ScriptModule script(const M& module, const Arguments&... arguments) {
  if constexpr (detail::HasFakes<Arguments...>)
    return detail::call_with_fakes([](const auto&... rest) { return wick::script(rest...); }, module, arguments...);
  else return detail::script_keeping<detail::Keep::all_methods>(module, arguments...);
}

/// `lower(script(module, arguments...))`. The last argument may be `CompileOptions`.
template <class M, class... Arguments>
Program compile(const M& module, const Arguments&... arguments) {
  if constexpr (detail::HasFakes<Arguments...>)
    return detail::call_with_fakes([](const auto&... rest) { return wick::compile(rest...); }, module, arguments...);
  else
    return detail::call_with_first<CompileOptions>(
        [&](const auto&... rest) { return detail::compile_with(module, rest...); }, arguments...);
}

/// Like `script` and `compile`, `trace` takes a `FakeRegistry` after the specs.
template <class M, class... Arguments>
  requires detail::HasFakes<Arguments...>
Graph trace(const M& module, const Arguments&... arguments) {
  return detail::call_with_fakes([](const auto&... rest) { return wick::trace(rest...); }, module, arguments...);
}

}  // namespace wick
