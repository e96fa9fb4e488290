// What `script` takes from a module's C++ classes, beyond its tree: stand-ins, and copies to call.
#pragma once

#include <wick/script/script_module.hpp>

namespace wick::detail {

template <class M>
concept Prepares = requires(const M& module) { module.prepare_for_script(); };

template <class M>
using StandIn = std::remove_cvref_t<decltype(std::declval<const M&>().prepare_for_script())>;

/// A copy of the module to compile, with each stand-in in its place.
template <class M>
auto prepared(const M& module) {
  const auto prepare_children = []<class Root>(std::unique_ptr<Root> root) {
    if constexpr (Module<Root>) {
      for_each_module(*root, [&root]<class Child>(Child& child) {
        if constexpr (Prepares<Child> && std::is_same_v<Child, Root>) {
          if (&child != root.get()) child = child.prepare_for_script();
        } else if constexpr (Prepares<Child>) {
          static_assert(std::is_same_v<StandIn<Child>, Child>,
                        "a child's prepare_for_script() must give its own class, since its parent calls that one; hold "
                        "it in a wick::Interface to give another");
          if constexpr (std::is_same_v<StandIn<Child>, Child>) child = child.prepare_for_script();
        }
      });
    }
    return root;
  };
  if constexpr (Prepares<M>) return prepare_children(std::make_unique<StandIn<M>>(module.prepare_for_script()));
  else return prepare_children(std::make_unique<std::decay_t<M>>(module));
}

/// A program needs only host methods. A scripted module can also run its children and their properties.
enum class Keep : std::uint8_t { host_methods, all_methods };

/// True for a member that a graph may call instead of tracing through it.
template <class Member>
constexpr bool is_callee() {
  if constexpr (Erased<Member>) return true;
  else return !mp::mp_empty<MethodEntries<Member, ItemKind::host>>::value;
}

template <Keep What, class M>
std::vector<Source> sources_of(M& module) {
  std::vector<Source> sources;
  if constexpr (Module<M>) {
    for_each_module(module, [&sources]<class Child>(const Child& child) {
      if constexpr (!Erased<Child>) {
        using Hosts = MethodEntries<Child, ItemKind::host>;
        if constexpr (What == Keep::all_methods) {
          using Methods = MethodEntries<Child, ItemKind::method, ItemKind::overload>;
          using All = mp::mp_append<decltype(forward_entries<Child>()), Methods, PropertyEntries<Child>, Hosts>;
          sources.push_back({&child, type_id<Child>, hold(child, mp::mp_unique<All>{})});
        } else if constexpr (!mp::mp_empty<Hosts>::value) {
          sources.push_back({&child, type_id<Child>, hold(child, Hosts{})});
        }
      }
    });
  }
  return sources;
}

/// True if a value of this type can be wholly symbolic, which a C++ number cannot.
template <class T>
bool can_be_symbolic() {
  bool can = true;
  for_each_leaf(T{}, [&]<class Leaf>(const Leaf&) { can &= !Arithmetic<Leaf>; }, [&](int) { can = false; });
  return can;
}

/// Traces the accessors of the module's own properties that take and give only tensors and `Scalar`s.
template <class M>
void add_property_graphs(const M& module, std::vector<Graph>& methods) {
  if constexpr (Module<M>) {
    if constexpr (!mp::mp_empty<PropertyEntries<M>>::value) {
      const Ref<AnyModule> holder = hold(module, PropertyEntries<M>{});
      std::optional<CallSignature> setter;
      mp::mp_for_each<PropertyEntries<M>>([&]<class Entry>(Entry) {
        const std::string name = Entry::name;
        if constexpr (mp::mp_empty<typename Entry::Parameters>::value && !std::is_void_v<typename Entry::Result>) {
          if (!can_be_symbolic<typename Entry::Result>()) return;
          const Graph& getter = methods.emplace_back(trace_signature(*holder, {name}));
          setter = {name.substr(0, name.find('.')) + ".set", types_of(getter, getter.outputs())};
        } else if (setter && setter->method == name &&
                   can_be_symbolic<mp::mp_rename<typename Entry::Parameters, std::tuple>>()) {
          methods.push_back(trace_signature(*holder, *setter));
        }
      });
    }
  }
}

}  // namespace wick::detail
