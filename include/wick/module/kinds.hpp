// A member's C++ type decides what it is, and what its children are.
#pragma once

#include <wick/module/erased.hpp>
#include <wick/module/items.hpp>
#include <wick/module/members.hpp>

namespace wick::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_attribute = false;
template <class T>
inline constexpr bool is_attribute<Attribute<T>> = true;

template <class T>
concept Optional = is_instance<T, std::optional>;
template <class T>
concept TupleLike = is_instance<T, std::tuple> || is_instance<T, std::pair>;
template <class T>
concept String = std::is_convertible_v<const T&, std::string_view> && !std::is_null_pointer_v<T>;
template <class T>
concept FunctionPointer = std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>;

/// A range that owns its elements. A view's would be the user's own objects, which the tracer must not touch.
template <class T>
concept Container = std::ranges::input_range<T> && !String<T> && !std::ranges::view<T> && !Module<T> &&
                    !is_instance<T, std::initializer_list>;
template <class T>
concept Dictionary = Container<T> && String<std::remove_const_t<typename std::ranges::range_value_t<T>::first_type>>;

/// What an empty optional is visited as.
struct None {};

/// A module of the library that is nothing but a container. Its children take no step of their own in a path.
template <class T>
concept Transparent = Module<T> && requires(const T& module) { module.wick_children(); };

/// A member that names its own children, which become those of the module that holds it: `weight_ih_l1_reverse`.
/// Its `wick_splice(visitor)` calls `visit_child` for each.
template <class T>
concept Spliced = requires { typename T::wick_spliced; };

/// The kind of a member of type `T`, looking through an optional. There is none if `T` cannot be a member.
template <class T>
constexpr std::optional<MemberKind> kind_of() {
  const auto given = [](std::optional<MemberKind> element, MemberKind kind) { return element ? kind : element; };
  if constexpr (std::is_const_v<T>) {
    return kind_of<std::remove_const_t<T>>() == MemberKind::constant ? MemberKind::constant
                                                                     : std::optional<MemberKind>{};
  } else if constexpr (Module<T>) {
    return MemberKind::module;
  } else if constexpr (Erased<T>) {
    return T::wick_kind;
  } else if constexpr (std::is_same_v<T, Parameter>) {
    return MemberKind::parameter;
  } else if constexpr (std::is_same_v<T, Buffer>) {
    return MemberKind::buffer;
  } else if constexpr (std::is_same_v<T, State>) {
    return MemberKind::state;
  } else if constexpr (is_attribute<T>) {
    return MemberKind::attribute;
  } else if constexpr (std::is_same_v<T, None>) {
    return MemberKind::none;
  } else if constexpr (Arithmetic<T> || std::is_enum_v<T> || String<T> || FunctionPointer<T> ||
                       std::is_same_v<T, Size> || std::is_same_v<T, Integer>) {
    return MemberKind::constant;
  } else if constexpr (Optional<T>) {
    return kind_of<typename T::value_type>();
  } else if constexpr (Spliced<T>) {
    return MemberKind::dict;
  } else if constexpr (Dictionary<T>) {
    return given(kind_of<typename std::ranges::range_value_t<T>::second_type>(), MemberKind::dict);
  } else if constexpr (Container<T>) {
    return given(kind_of<std::ranges::range_value_t<T>>(), MemberKind::list);
  } else if constexpr (TupleLike<T>) {
    return []<class... Elements>(mp::mp_list<Elements...>) {
      return (kind_of<Elements>() && ...) ? MemberKind::list : std::optional<MemberKind>{};
    }(mp::mp_rename<T, mp::mp_list>{});
  } else {
    return std::nullopt;
  }
}

template <class T>
inline constexpr bool is_member_type = kind_of<T>().has_value();

/// One step of a path: a position, or a name followed by a key.
struct Step {
  const char* name = "";
  int position = -1;
  std::string_view key{};
};

template <class Visitor, class T>
constexpr void visit_child(Visitor& visitor, const Step& step, const T& child) {
  if constexpr (Optional<T>) child ? visit_child(visitor, step, *child) : visitor(step, None{});
  else if constexpr (Spliced<T>) child.wick_splice(visitor);
  else if constexpr (is_member_type<T>) visitor(step, child);
}

template <class Visitor, class M, class... Fields>
constexpr void visit_fields([[maybe_unused]] Visitor& visitor, [[maybe_unused]] const M& module,
                            mp::mp_list<Fields...>) {
  (visit_child(visitor, {Fields::name.letters}, module.*Fields::pointer), ...);
}

/// Calls `visitor(step, child)` for each child of a module, list or dictionary, in order.
template <class Visitor, class T>
constexpr void for_each_child(const T& parent, Visitor& visitor) {
  [[maybe_unused]] int position = 0;
  if constexpr (Transparent<T>) {
    for_each_child(parent.wick_children(), visitor);
    visit_fields(visitor, parent, Items<T, ItemKind::field>{});  // Those of a class that derives from it.
  } else if constexpr (Module<T>) {
    visit_fields(visitor, parent, Items<T, ItemKind::field>{});
  } else if constexpr (Dictionary<T>) {
    for (const auto& [key, child] : parent) visit_child(visitor, {.key = key}, child);
  } else if constexpr (Container<T>) {
    for (const std::ranges::range_value_t<T>& child : parent) visit_child(visitor, {.position = position++}, child);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... children) { (visit_child(visitor, {.position = position++}, children), ...); },
               parent);
  }
}

}  // namespace wick::detail
