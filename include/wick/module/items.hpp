// What the items of WICK_MODULE become: a list of types, one for each member, method and hook.
#pragma once

#include <tuple>

#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>

#include <wick/core/type_name.hpp>

namespace wick {
namespace detail {

namespace mp = boost::mp11;

enum class ItemKind : std::uint8_t { field, ignored, method, overload, host, unused, property, pre_hook, hook };

/// `Extra` is a property's setter, or a function that gives a method's `Argument`s.
template <ItemKind Kind, Literal Name, auto Pointer, class Extra = void>
struct Item {
  static constexpr ItemKind kind = Kind;
  static constexpr const auto& name = Name;
  static constexpr auto pointer = Pointer;
  using extra = Extra;
};

struct NoDefault {};

/// A method's declared argument.
template <class Default = NoDefault>
struct Argument {
  const char* name;
  Default fallback{};
};
template <class Default>
Argument(const char*, Default) -> Argument<Default>;

template <auto Pointer>
struct Setter {
  static constexpr auto pointer = Pointer;
};

template <ItemKind Kind, Literal Name, auto Pointer, class Arguments>
constexpr mp::mp_list<Item<Kind, Name, Pointer, Arguments>> method_item(Arguments) {
  return {};
}

/// Picks one of a set of overloads. The signature's `const` may be left out.
template <class Signature>
struct Overload {
  template <class Class>
  static constexpr auto of(Signature Class::* pointer) {
    return pointer;
  }
};
template <class Result, class... Parameters>
struct Overload<Result(Parameters...)> {
  template <class Class>
  static constexpr auto of(Result (Class::*pointer)(Parameters...)) {
    return pointer;
  }
  template <class Class, class... Fallback>
  static constexpr auto of(Result (Class::*pointer)(Parameters...) const, Fallback...) {
    return pointer;
  }
};

template <ItemKind... Kinds>
struct IsKind {
  template <class T>
  using fn = mp::mp_bool<((T::kind == Kinds) || ...)>;
};

template <class Of>
struct HasNameOf {
  template <class T>
  using fn = mp::mp_bool<T::name.view() == Of::name.view()>;
};

template <class Ignored>
struct IsIgnored {
  template <class T>
  using fn = mp::mp_any_of_q<Ignored, HasNameOf<T>>;
};

/// One list of all items. `ignore` also removes what a base class lists under that name.
template <class... Lists>
constexpr auto join_items(Lists...) {
  using All = mp::mp_append<mp::mp_list<>, Lists...>;
  return mp::mp_remove_if_q<All, IsIgnored<mp::mp_filter_q<IsKind<ItemKind::ignored>, All>>>{};
}

/// Specialised by WICK_ADAPT.
template <class T>
struct Adapted {};

template <class T>
concept HasMacro = requires { typename T::wick_self; };

}  // namespace detail

/// A struct with WICK_MODULE or WICK_ADAPT.
template <class T>
concept Module = detail::HasMacro<std::remove_cvref_t<T>> || detail::HasMacro<detail::Adapted<std::remove_cvref_t<T>>>;

namespace detail {

template <class M>
constexpr auto list_items() {
  static_assert(Module<M>, "this struct is not a module: add WICK_MODULE(Type, members...) inside it");
  if constexpr (HasMacro<Adapted<M>>) {
    return Adapted<M>::wick_items();
  } else if constexpr (HasMacro<M>) {
    static_assert(std::is_same_v<typename M::wick_self, M>,
                  "a class derived from a module needs its own WICK_MODULE(Derived, base(Base), members...)");
    return M::wick_items();
  } else {
    return mp::mp_list<>{};
  }
}

/// The items of `M` that are of one of `Kinds`, in order.
template <class M, ItemKind... Kinds>
using Items = mp::mp_filter_q<IsKind<Kinds...>, decltype(list_items<std::remove_cvref_t<M>>())>;

}  // namespace detail
}  // namespace wick
