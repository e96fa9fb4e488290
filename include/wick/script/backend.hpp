// The compiling half of a back end: `to_backend` hands it a module's graphs, and makes a program of its blobs.
#pragma once

#include <wick/runtime/backend.hpp>
#include <wick/script/compile.hpp>

namespace wick {
namespace detail {
WICK_LAZY class BackendLowering;
}

/// One method as a back end gets it. The graph has no leaf modules, and neither writes members nor calls out.
class BackendGraph {
 public:
  const Graph& graph() const { return graph_; }
  /// The elements of a value that is a parameter, a buffer or a constant. They are valid until `compile` returns.
  WICK_DECL std::optional<View> weight(Value value) const;
  /// What the running half passes to `BackendCall::fail` to blame the node.
  WICK_DECL DebugHandle handle(Node node) const;

  /// Throws an `Error` with the node's module path, operator and source line, and the parts as the reason.
  template <class... Parts>
  [[noreturn]] void refuse(Node node, const Parts&... parts) const {
    throw Error{refusal(node, detail::Text{}.write(parts...).view())};
  }

 private:
  WICK_LAZY friend class detail::BackendLowering;

  /// `weights` has the elements of each member that the graph reads.
  WICK_DECL BackendGraph(std::string_view backend, Graph graph, detail::Pool<detail::Ref<detail::Storage>> weights);
  WICK_DECL std::string refusal(Node node, std::string_view reason) const;

  std::string_view backend_;
  Graph graph_;
  detail::Pool<detail::Ref<detail::Storage>> weights_;
  detail::Pool<DebugHandle, Node> handles_;  ///< 0 for a node that was erased.
};

/// `compile` gives the blob that a `Compiler::Runner` will load.
template <class Compiler>
concept BackendCompiler =
    BackendRunner<typename Compiler::Runner> && requires(const Compiler& compiler, const BackendGraph& method) {
      { compiler.compile(method) } -> std::same_as<std::vector<unsigned char>>;
    };

namespace detail {

struct AnyBackend {
  std::string_view name;
  const void* compiler;
  std::vector<unsigned char> (*compile)(const void* compiler, const BackendGraph& method);
  Result<Ref<HostObject>> (*load)(std::span<const unsigned char> blob);
};

WICK_LAZY_DECL Program lower_to_backend(const AnyBackend& backend, const ScriptModule& module,
                                        const CompileOptions& options);

template <class M, class... Arguments>
ScriptModule scripted_for_backend(const M& module, const Arguments&... arguments) {
  if constexpr (std::is_same_v<M, ScriptModule> && sizeof...(Arguments) == 0) return module;
  else return script_keeping<Keep::host_methods>(module, arguments...);
}

}  // namespace detail

/// A program whose methods the back end runs. It takes what `compile` takes, or a `ScriptModule` with or without
/// `CompileOptions`. A parent holds the result in a `ProgramModule` or an `Interface`.
template <BackendCompiler Compiler, class M, class... Arguments>
Program to_backend(const Compiler& compiler, const M& module, const Arguments&... arguments) {
  using Runner = typename Compiler::Runner;
  const auto compile = [](const void* self, const BackendGraph& method) {
    return static_cast<const Compiler*>(self)->compile(method);
  };
  const detail::AnyBackend backend{Runner::name, &compiler, compile, &detail::BackendObject<Runner>::load};
  const auto lower = [&](const CompileOptions& options, const auto&... rest) {
    return detail::lower_to_backend(backend, detail::scripted_for_backend(module, rest...), options);
  };
  return detail::call_with_first<CompileOptions>(lower, arguments...);
}

}  // namespace wick
