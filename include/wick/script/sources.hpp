// What `script` takes from a module's C++ classes, beyond its tree: the stand-ins that `prepare_for_script` returns,
// and copies to call.
#pragma once

#include <wick/script/script_module.hpp>

namespace wick::detail {

template <class M>
concept Prepares = requires(const M& module) { module.prepare_for_script(); };

template <class M>
decltype(auto) stand_in_for(const M& module) {
  if constexpr (Prepares<M>) return module.prepare_for_script();
  else return module;
}

template <class M>
using StandIn = std::decay_t<decltype(stand_in_for(std::declval<const M&>()))>;

/// A copy of the module to compile, with each stand-in in its place.
template <class M, class Root = StandIn<M>>
Box<Root> prepared(const M& module) {
  Box<Root> root{stand_in_for(module)};
  visit_modules(*root, [&root]<class Child>(Child& child) {
    if constexpr (Prepares<Child> && std::is_same_v<Child, Root>) {
      if (&child != &*root) child = child.prepare_for_script();
    } else if constexpr (Prepares<Child>) {
      static_assert(std::is_same_v<StandIn<Child>, Child>,
                    "a child's prepare_for_script() must give its own class, since its parent calls that one; hold "
                    "it in a wick::Interface to give another");
      if constexpr (std::is_same_v<StandIn<Child>, Child>) child = child.prepare_for_script();
    }
  });
  return root;
}

/// A program needs only host methods. A scripted module can also run its children and their properties.
enum class Keep : std::uint8_t { host_methods, all_methods };

/// True for a member that a graph may call instead of tracing through it.
template <class Member>
constexpr bool is_callee() {
  if constexpr (Erased<Member>) return true;
  else return !mp::mp_empty<MethodEntries<Member, ItemKind::host>>::value;
}

/// The entries that a copy of an `M` needs.
template <Keep What, class M>
constexpr auto kept_entries() {
  if constexpr (What == Keep::host_methods) return MethodEntries<M, ItemKind::host>{};
  else
    return mp::mp_unique<
        mp::mp_append<decltype(forward_entries<M>()), MethodEntries<M, ItemKind::method, ItemKind::overload>,
                      PropertyEntries<M>, MethodEntries<M, ItemKind::host>>>{};
}

template <Keep What, class M>
List<Source> sources_of(const M& module) {
  List<Source> sources;
  visit_modules(module, [&sources]<class Child>(const Child& child) {
    if constexpr (!Erased<Child> && (What == Keep::all_methods || is_callee<Child>()))
      sources.push_back({&child, type_id<Child>, hold(child, kept_entries<What, Child>())});
  });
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
void add_property_graphs(const M& module, List<Graph>& methods) {
  if constexpr (Module<M>) {
    if constexpr (!mp::mp_empty<PropertyEntries<M>>::value) {
      const Ref<AnyModule> holder = hold(module, PropertyEntries<M>{});
      CallSignature setter;
      mp::mp_for_each<PropertyEntries<M>>([&]<class Entry>(Entry) {
        const std::string name = Entry::name;
        if constexpr (mp::mp_empty<typename Entry::Parameters>::value && !std::is_void_v<typename Entry::Result>) {
          if (!can_be_symbolic<typename Entry::Result>()) return;
          const Graph& getter = methods.emplace_back(trace_signature(*holder, {name}));
          setter = {name.substr(0, name.find('.')) + ".set", types_of(ir_of(getter), getter.outputs())};
        } else if (setter.method == name && can_be_symbolic<mp::mp_rename<typename Entry::Parameters, std::tuple>>()) {
          methods.push_back(trace_signature(*holder, setter));
        }
      });
    }
  }
}

}  // namespace wick::detail
