// The inside of a ScriptModule.
#pragma once

#include <wick/graph/fingerprint.hpp>
#include <wick/native/opaque.hpp>
#include <wick/script/program_module.hpp>

namespace wick::detail {

/// A value that never changes, and that copies of a scripted module therefore share.
template <class T>
struct Counted final : Shared, T {
  explicit Counted(T value) : T{std::move(value)} {}
};

template <class T>
Ref<Counted<T>> share(T value) {
  return Ref<Counted<T>>{new Counted<T>{std::move(value)}};
}

struct ScriptMethod {
  std::string name;  ///< The graph's, but for a method of an interface, whose name has its signature too.
  Ref<Counted<Graph>> graph;
  std::uint64_t fingerprint = 0;  ///< Of the name and the graph.

  ScriptMethod(std::string its_name, Graph its_graph) : name{std::move(its_name)}, graph{share(std::move(its_graph))} {
    Fingerprint hash;
    hash.add(name);
    hash.add(ir_of(*graph));
    fingerprint = hash.value();
  }
};

inline constexpr char no_method_cause[] = "there is no method to lower: name one when you script the module";

struct ScriptNode {
  Ref<Counted<ConcreteType>> type;  ///< Of the tree that was scripted, in which this is `member`.
  int member = 0;
  std::string name{};
  List<ScriptModule> children{};
  List<ScriptMethod> methods{};
  Ref<AnyModule> source{};  ///< As it was when it was scripted. It is never changed.
  Ref<AnyModule> host{};    ///< Behind an interface, `source` offers only that, and this has the host methods.

  // A node has at most one of these. An interface has one of the last two behind it.
  Box<Parameter> parameter{};
  Box<Buffer> buffer{};
  Box<TensorMember> state_or_attribute{};
  Box<AnyOpaque> native{};
  Box<ScriptModule> implementation{};
  Box<ProgramModule> program{};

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

  TensorMember* tensor() const {
    if (parameter) return &*parameter;
    if (buffer) return &*buffer;
    return state_or_attribute ? &*state_or_attribute : nullptr;
  }

  /// The native object or the program, if it is one. A tree shows nothing of their insides.
  ErasedMember* sealed() const {
    if (native) return &*native;
    return program ? &*program : nullptr;
  }
};

/// What every call of a scripted module's graphs needs.
struct RunTables final : Shared {
  Tree tree;                   ///< For its sites: it does not follow `freeze`.
  List<Candidate> candidates;  ///< One for each method.
};

/// A member of a tree that was made from a scripted module.
inline const ScriptModule& scripted_member(const Tree& tree, int member) {
  return static_cast<const ScriptModule&>(*tree.sites[member].erased);
}

/// What is behind `module` if that is an interface, and otherwise `module`.
inline const ScriptModule& implementation_of(const ScriptModule& module) {
  const Box<ScriptModule>& behind = node_of(module).implementation;
  return behind ? *behind : module;
}

/// A copy of the C++ module that `module` was made from, with the values that its slots have now. `tree` is that of
/// `module`, behind its interfaces too.
WICK_DECL Ref<AnyModule> current_source(const ScriptModule& module, const Tree& tree);
/// Such a copy, to answer calls of its host methods.
WICK_DECL Ref<AnyModule> current_host(const ScriptModule& module);

/// The tree alone. Its interfaces are scripted for the calls that `methods` make.
WICK_DECL ScriptModule convert_tree(const Tree& tree, Span<const Source> sources, Span<const Graph> methods);

/// Gives the slots and native objects of one tree what those of another of the same type hold, even if that is
/// symbolic.
inline void overwrite_slots(const Tree& to, const Tree& from) {
  for (int member = 0; member < to.sites.size(); ++member)
    if (to.sites[member].slot) overwrite(*to.sites[member].slot, *from.sites[member].slot);
  for_each_opaque(to, [&](int member, AnyOpaque& native) {
    replace_object(native, object_of(*from.sites[member].erased->opaque()).copy());
  });
}

}  // namespace wick::detail
