// `has_attr` and `get_attr`: a module's members and properties by name.
#pragma once

#include <wick/module/reflection.hpp>

namespace wick {
namespace detail {

/// Calls `found` with the value of the field or property `name`, unless there is none or it is an empty optional.
template <ItemKind... Kinds, class M, class Found>
constexpr void with_attribute(const M& module, std::string_view name, Found found) {
  [[maybe_unused]] const auto pass = [&]<class T>(const T& value) {
    if constexpr (!Optional<T>) found(value);
    else if (value) found(*value);
  };
  mp::mp_for_each<Items<M, Kinds...>>([&]<class Item>(Item) {
    if (Item::name.view() != name) return;
    if constexpr (Item::kind == ItemKind::field) pass(module.*Item::pointer);
    else pass((module.*Item::pointer)());
  });
}

/// What `get_attr` gives for a default of type `T`.
template <class T>
using AttributeResult = std::conditional_t<std::is_convertible_v<const T&, const char*>, std::string, Plain<T>>;

/// No fraction is cut off, and no number or pointer becomes a flag.
template <class From, class To>
concept KeepsItsValue =
    std::is_convertible_v<const From&, To> && !(std::is_floating_point_v<From> && std::is_integral_v<To>) &&
    (!std::is_same_v<To, bool> || std::is_same_v<From, bool>);

}  // namespace detail

/// True if WICK_MODULE lists a member, property or method of that name. An empty optional member does not count.
template <Module M>
constexpr bool has_attr(const M& module, std::string_view name) {
  using enum detail::ItemKind;
  bool is_there = name == "forward" && detail::has_forward<M>();
  for (const std::string_view function :
       detail::item_names(detail::Items<M, property, method, overload, host, unused>{}))
    is_there |= function == name;
  detail::with_attribute<field>(module, name, [&](const auto&) { is_there = true; });
  return is_there;
}

/// The member or property `name` as the type of `fallback`, or else `fallback`. It is an error if it has another type.
template <Module M, class T>
constexpr detail::AttributeResult<T> get_attr(const M& module, std::string_view name, const T& fallback,
                                              detail::Location where = detail::here()) {
  using Result = detail::AttributeResult<T>;
  Result result = fallback;
  const auto take = [&]<class Value>(const Value& value) {
    if constexpr (detail::KeepsItsValue<Value, Result>) result = static_cast<Result>(value);
    else
      detail::reject(detail::Symbol{}, {"get_attr", where}, name, " is ", detail::unqualified_name<Value>(),
                     ", but the default is ", detail::unqualified_name<Result>());
  };
  detail::with_attribute<detail::ItemKind::field, detail::ItemKind::property>(module, name, take);
  return result;
}

/// With the name as a template argument the types need not agree. It gives a reference to the member itself, such as a
/// child to call, or the property's value, or else a copy of `fallback`. An optional member comes as it is.
template <detail::Literal Name, Module M, class T>
constexpr decltype(auto) get_attr(M& module, const T& fallback) {
  using Found = detail::mp::mp_filter_q<detail::IsNamed<Name>,
                                        detail::Items<M, detail::ItemKind::field, detail::ItemKind::property>>;
  if constexpr (detail::mp::mp_empty<Found>::value) {
    return std::decay_t<const T>(fallback);
  } else {
    using Item = detail::mp::mp_front<Found>;
    if constexpr (Item::kind == detail::ItemKind::field) return (module.*Item::pointer);
    else return (module.*Item::pointer)();
  }
}

}  // namespace wick
