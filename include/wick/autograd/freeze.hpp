// Frozen parameters: those that get no gradient, and that optimisers leave alone.
#pragma once

#include <wick/module/visit.hpp>

namespace wick {
namespace detail {

template <class M, class Function>
constexpr void for_each_parameter(M& part, Function function) {
  static_assert(is_member_type<std::remove_const_t<M>>, "pass a module, a parameter, or a container of them");
  Tree tree;
  TreeBuilder builder{tree, Reach::behind_interfaces};
  visit_child(builder, {}, part);
  for (int member = 0; member < tree.sites.size(); ++member)
    if (tree.type.members[member].kind == MemberKind::parameter) function(*tree.sites[member].slot);
}

}  // namespace detail

/// Freezes a parameter, or every parameter of a module or a container. That is part of the concrete type: a copy of the
/// module is frozen too, and loading or assigning a value changes nothing about it.
template <class M>
constexpr void freeze(M& part, bool frozen = true) {
  static_assert(!std::is_const_v<M>, "freezing changes the module, so it cannot be const");
  detail::for_each_parameter(part, [frozen](detail::TensorMember& parameter) { set_frozen_mark(parameter, frozen); });
}

template <class M>
constexpr void unfreeze(M& part) {
  freeze(part, false);
}

/// True if no parameter of `part` gets a gradient.
template <class M>
constexpr bool is_frozen(const M& part) {
  bool all = true;
  detail::for_each_parameter(part,
                             [&all](const detail::TensorMember& parameter) { all &= has_frozen_mark(parameter); });
  return all;
}

}  // namespace wick
