// What `grad` and optimisers take: a module, a bare parameter, or a list of either.
#pragma once

#include <wick/module/visit.hpp>

namespace wick::detail {

/// What `std::tie` gives.
template <class T>
inline constexpr bool is_tie = false;
template <class... Parts>
inline constexpr bool is_tie<std::tuple<Parts&...>> =
    std::conjunction_v<std::bool_constant<is_member_type<std::remove_const_t<Parts>>>...>;

template <class T>
concept ParameterGroup = !Module<T> && (std::same_as<T, Parameter> || is_tie<T> ||
                                        ((Container<T> || TupleLike<T>) && is_member_type<T> && !is_constant<T>()));

template <class T>
concept Trainable = Module<T> || ParameterGroup<T>;

/// For a forwarding reference. Only a tie may be a temporary, since an update of any other would be lost.
template <class T>
concept Steppable =
    Trainable<std::remove_cvref_t<T>> && (std::is_lvalue_reference_v<T> || is_tie<std::remove_const_t<T>>);

template <class T>
inline constexpr bool is_read_only = std::is_const_v<T>;
template <class... Parts>
inline constexpr bool is_read_only<std::tuple<Parts&...>> = std::disjunction_v<std::is_const<Parts>...>;
template <class... Parts>
inline constexpr bool is_read_only<const std::tuple<Parts&...>> = std::disjunction_v<std::is_const<Parts>...>;

/// A bare parameter's path is empty, and the paths in a list start with a position.
template <class T>
Tree trainable_tree(const T& trained) {
  if constexpr (ParameterGroup<T>) {
    Tree tree;
    TreeBuilder builder{tree, Reach::behind_interfaces};
    builder.open({}, MemberKind::list);
    if constexpr (std::same_as<T, Parameter>) builder({}, trained);
    else for_each_child(trained, builder);
    builder.close();
    return tree;
  } else {
    return whole_tree_of(trained);
  }
}

template <class T>
List<NamedSlot> trainable_slots(const T& trained) {
  return slots_of(trainable_tree(trained));
}

}  // namespace wick::detail
