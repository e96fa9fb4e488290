// The inside of a ScriptModule.
#pragma once

#include <variant>

#include <wick/graph/fingerprint.hpp>
#include <wick/native/opaque.hpp>
#include <wick/script/program_module.hpp>

namespace wick::detail {

struct ScriptMethod {
  std::string name;  ///< The graph's, but for a method of an interface, whose name has its signature too.
  std::shared_ptr<const Graph> graph;
  std::uint64_t fingerprint = 0;  ///< Of the name and the graph.

  ScriptMethod(std::string its_name, Graph its_graph)
      : name{std::move(its_name)}, graph{std::make_shared<Graph>(std::move(its_graph))} {
    Fingerprint hash;
    hash.add(name);
    hash.add(ir_of(*graph));
    fingerprint = hash.value();
  }
};

inline constexpr char no_method_cause[] = "there is no method to lower: name one when you script the module";

struct ScriptNode {
  std::shared_ptr<const ConcreteType> type;  ///< Of the tree that was scripted, in which this is `member`.
  int member = 0;
  std::string name{};
  std::vector<ScriptModule> children{};
  std::variant<std::monostate, Parameter, Buffer, State, TensorMember> slot{};
  std::optional<AnyOpaque> native{};
  std::vector<ScriptMethod> methods{};
  Ref<AnyModule> source{};  ///< As it was when it was scripted. It is never changed.

  Ref<AnyModule> host{};  ///< Behind an interface, `source` offers only that, and this has the host methods.

  // An interface has one of these behind it.
  std::optional<ScriptModule> implementation{};
  std::optional<ProgramModule> program{};

  const MemberRecord& record() const { return type->members[member]; }

  /// What its methods add to the concrete type of a module that holds it. It is 0 if there are none.
  i64 code() const {
    std::uint64_t hash = 0;
    for (const ScriptMethod& method : methods) hash = extend_hash(hash, static_cast<i64>(method.fingerprint));
    return static_cast<i64>(hash);
  }

  /// Null if no method has that name.
  const Graph* graph_named(std::string_view method) const {
    const auto found = ranges::find(methods, method, &ScriptMethod::name);
    return found == methods.end() ? nullptr : found->graph.get();
  }

  TensorMember* tensor() {
    return std::visit(
        []<class T>(T& held) -> TensorMember* {
          if constexpr (TensorLike<T>) return &held;
          else return nullptr;
        },
        slot);
  }
};

/// What every call of a scripted module's graphs needs.
struct RunTables final : Shared {
  Tree tree;                          ///< For its sites: it does not follow `freeze`.
  std::vector<Candidate> candidates;  ///< One for each method.
};

/// What is behind `module` if that is an interface, and otherwise `module`.
inline const ScriptModule& implementation_of(const ScriptModule& module) {
  const std::optional<ScriptModule>& behind = node_of(module).implementation;
  return behind ? *behind : module;
}

/// A copy of the C++ module that `module` was made from, with the values that its slots have now. `tree` is that of
/// `module`, behind its interfaces too.
WICK_DECL Ref<AnyModule> current_source(const ScriptModule& module, const Tree& tree);
/// Such a copy, to answer calls of its host methods.
WICK_DECL Ref<AnyModule> current_host(const ScriptModule& module);

/// The tree alone. Its interfaces are scripted for the calls that `methods` make.
WICK_DECL ScriptModule convert_tree(const Tree& tree, Span<const Source> sources, Span<const Graph> methods);

/// Gives the slots and native objects of one tree what those of another of the same type hold, be it symbolic.
inline void overwrite_slots(const Tree& to, const Tree& from) {
  for (int member = 0; member < to.sites.size(); ++member)
    if (to.sites[member].slot) overwrite(*to.sites[member].slot, *from.sites[member].slot);
  for_each_opaque(to, [&](int member, AnyOpaque& native) {
    replace_object(native, object_of(*from.sites[member].erased->opaque()).copy());
  });
}

}  // namespace wick::detail
