// Checking that WICK_MODULE leaves no data member out, since such a member would be neither saved nor trained.
//
// C++20 cannot list a class's members, but there are three ways to count them. A structured binding is exact where one
// class declares them all. Initialisers are exact for an aggregate. The size of the class bounds the rest.
#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

#include <wick/module/erased.hpp>
#include <wick/module/items.hpp>

namespace wick::detail {

template <class Owner, std::uint64_t Key, class T>
struct DataMember {
  using owner = Owner;
  using type = T;
};

/// The data member that an item names, as a list of one or none.
template <class Listed>
struct NamedData {
  using type = mp::mp_list<>;
};
template <ItemKind Kind, Literal Name, class T, class Owner, T Owner::* Pointer, class Extra>
  requires std::is_object_v<T>
struct NamedData<Item<Kind, Name, Pointer, Extra>> {
  using type = mp::mp_list<DataMember<Owner, identifier_key<Item<Kind, Name, Pointer, Extra>>, T>>;
};
template <Literal Name, class Owner>
struct NamedData<Item<ItemKind::ignored, Name, 0, Unaddressable<Owner>>> {
  using type = mp::mp_list<DataMember<Owner, hash_text(Name.view()), void*>>;
};
template <class Listed>
using DataMemberOf = typename NamedData<Listed>::type;

template <class Extra>
struct IgnoredClass {
  using type = mp::mp_list<>;
};
template <class Class>
struct IgnoredClass<RestOf<Class>> {
  using type = mp::mp_list<Class>;
};

/// Every module's friend. Its name is the error's text, since a binding that fails is no `static_assert`.
// NOLINTNEXTLINE(readability-identifier-naming)
struct list_every_data_member_and_base_in_WICK_MODULE_or_else_ignore_it {
  static constexpr std::size_t most = 64;

#define WICK_BIND(unused, count, ...)                                      \
  template <class M>                                                       \
  static auto bind(M& module, mp::mp_size_t<count>) {                      \
    [[maybe_unused]] auto& [BOOST_PP_ENUM_PARAMS(count, listed)] = module; \
  }
  BOOST_PP_REPEAT_FROM_TO(1, 65, WICK_BIND, ~)
#undef WICK_BIND
};

/// Initialises any member of the aggregate `M`, and of its bases only those that are listed.
template <class M, class Bases>
struct AnyInitializer {
  template <class T>
    requires(!std::is_base_of_v<T, M> || mp::mp_contains<Bases, T>::value)
  operator T() &&;
};

/// False for a virtual base, which costs its class a pointer.
template <class Base, class M>
concept PlainBaseOf = requires(Base* base) { static_cast<M*>(base); };

/// `Members` are those that lie in none of `Bases`.
template <class M, class... Bases, class... Members>
constexpr bool has_room_for_more(mp::mp_list<Bases...>, mp::mp_list<Members...>) {
  [[maybe_unused]] constexpr auto padded = [](std::size_t size) {
    return (size + alignof(M) - 1) / alignof(M) * alignof(M);
  };
  constexpr bool has_table = std::is_polymorphic_v<M> || !(PlainBaseOf<Bases, M> && ...);
  constexpr std::size_t most_bytes = padded(has_table ? sizeof(void*) : 0) +
                                     (0 + ... + padded(std::is_empty_v<Bases> ? 0 : sizeof(Bases))) +
                                     (0 + ... + padded(sizeof(typename Members::type)));
  if constexpr (!std::is_empty_v<M> && sizeof(M) > most_bytes) {
    return true;
  } else if constexpr (std::is_aggregate_v<M> && sizeof...(Bases) > 0 &&
                       (std::is_same_v<typename Members::owner, M> && ...)) {
    // Each element of an array takes an initialiser of its own.
    constexpr std::size_t count =
        sizeof...(Bases) +
        (0 + ... + (sizeof(typename Members::type) / sizeof(std::remove_all_extents_t<typename Members::type>)));
    if constexpr (count < 256) {
      return []<class... Any>(mp::mp_list<Any...>) {
        return requires { M{Any{}...}; };
      }(mp::mp_repeat_c<mp::mp_list<AnyInitializer<M, mp::mp_list<Bases...>>>, count + 1>{});
    }
  }
  return false;
}

template <class... Bases>
struct LiesIn {
  template <class Member>
  using fn = mp::mp_bool<(std::is_base_of_v<typename Member::owner, Bases> || ...)>;
};

template <class... Items>
using IgnoredClasses = mp::mp_append<typename IgnoredClass<typename Items::extra>::type...>;
template <class Member>
using OwnerOf = typename Member::owner;

/// The items of `M`, as `join_items` gives them, once it is sure that they cover its data.
template <class M, class... Lists>
constexpr auto complete_items(Lists... lists) {
  using All = decltype(detail::join_items(lists...));
  using Binder = list_every_data_member_and_base_in_WICK_MODULE_or_else_ignore_it;
  using Data = mp::mp_unique<mp::mp_flatten<mp::mp_transform<DataMemberOf, All>>>;
  using OwnIgnored = mp::mp_rename<mp::mp_append<typename Parts<Lists>::own...>, IgnoredClasses>;
  using Bases = mp::mp_unique<mp::mp_append<typename Parts<Lists>::bases..., OwnIgnored>>;
  if constexpr (!Erased<M> && !mp::mp_contains<OwnIgnored, M>::value) {
    constexpr bool has_more =
        detail::has_room_for_more<M>(Bases{}, mp::mp_remove_if_q<Data, mp::mp_rename<Bases, LiesIn>>{});
    static_assert(!has_more,
                  "WICK_MODULE leaves out a data member or a base with members, which would not be saved, trained or "
                  "compared: list each by its name or as base(Base), or else as ignore(name)");
    if constexpr (!has_more && mp::mp_size<mp::mp_unique<mp::mp_transform<OwnerOf, Data>>>::value == 1 &&
                  mp::mp_empty<mp::mp_rename<All, IgnoredClasses>>::value && mp::mp_size<Data>::value <= Binder::most &&
                  !requires { std::tuple_size<M>::value; })
      static_assert(std::is_void_v<decltype(Binder::bind(std::declval<M&>(), mp::mp_size<Data>{}))>);
  }
  return All{};
}

/// True if `name` is that of the class itself, without its namespaces and template arguments.
template <class Class>
constexpr bool is_named(std::string_view name) {
  const std::string_view whole = type_name<Class>.view().substr(0, type_name<Class>.view().find('<'));
  return whole == name || (whole.ends_with(name) && whole[whole.size() - name.size() - 1] == ':');
}

}  // namespace wick::detail
