// Checking that WICK_MODULE leaves no data member out, since such a member would be neither saved nor trained.
//
// C++20 cannot list a class's members, but there are three ways to count them. A structured binding is exact where one
// class declares them all. Initialisers are exact for an aggregate. The size of the class bounds the rest.
#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

#include <wick/module/items.hpp>
#include <wick/module/kinds.hpp>

namespace wick::detail {

template <class Owner, std::uint64_t Key, class T>
struct DataMember {
  using owner = Owner;
  using type = T;
};

/// What an item accounts for: a data member, or all the members of a class.
template <class Listed>
struct Covered {
  using data = mp::mp_list<>;
  using classes = mp::mp_list<>;
};
template <ItemKind Kind, Literal Name, class T, class Owner, T Owner::* Pointer, class Extra>
  requires std::is_object_v<T>
struct Covered<Item<Kind, Name, Pointer, Extra>> : Covered<void> {
  using data = mp::mp_list<DataMember<Owner, identifier_key<Item<Kind, Name, Pointer, Extra>>, T>>;
};
template <Literal Name, class Owner>
struct Covered<Item<ItemKind::ignored, Name, 0, Unaddressable<Owner>>> : Covered<void> {
  using data = mp::mp_list<DataMember<Owner, hash_text(Name.view()), void*>>;
};
template <Literal Name, class Class>
struct Covered<Item<ItemKind::ignored, Name, 0, RestOf<Class>>> : Covered<void> {
  using classes = mp::mp_list<Class>;
};
template <class Base>
struct Covered<BaseItem<Base>> : Covered<void> {
  using classes = mp::mp_list<Base>;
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

template <class Member, class... Bases>
inline constexpr bool lies_in = (std::is_base_of_v<typename Member::owner, Bases> || ...);

template <class... All>
mp::mp_unique<mp::mp_append<typename Covered<All>::data...>> data_members(mp::mp_list<All...>);

/// It returns `auto` so that it is instantiated at once, before any error that the omission causes.
template <class M, class... Bases, class... All, class... Data>
constexpr auto require_complete(mp::mp_list<Bases...> bases, mp::mp_list<All...>, mp::mp_list<Data...>) {
  using Binder = list_every_data_member_and_base_in_WICK_MODULE_or_else_ignore_it;
  constexpr bool has_more =
      detail::has_room_for_more<M>(bases, mp::mp_append<ListIf<!lies_in<Data, Bases...>, Data>...>{});
  static_assert(!has_more,
                "WICK_MODULE leaves out a data member or a base with members, which would not be saved, trained or "
                "compared: list each by its name or as base(Base), or else as ignore(name)");
  if constexpr (!has_more && (mp::mp_empty<typename Covered<All>::classes>::value && ...) && sizeof...(Data) > 0 &&
                sizeof...(Data) <= Binder::most && mp::mp_same<typename Data::owner...>::value &&
                !requires { std::tuple_size<M>::value; })
    static_assert(std::is_void_v<decltype(Binder::bind(std::declval<M&>(), mp::mp_size_t<sizeof...(Data)>{}))>);
}

template <class Listed>
struct Unfolded {
  using inherited = mp::mp_list<>;
  using own = mp::mp_list<Listed>;
};
template <class Base>
struct Unfolded<BaseItem<Base>> {
  using inherited = decltype(list_items<Base>());
  using own = mp::mp_list<>;
};

/// Joins what WICK_MODULE lists with the items of the bases, and checks that together they cover the data of `M`.
template <class M, class... Listed>
constexpr auto complete_items(mp::mp_identity<M>, Listed...) {
  using Own = mp::mp_append<typename Unfolded<Listed>::own...>;
  using Joined = decltype(detail::join_items(mp::mp_append<typename Unfolded<Listed>::inherited..., Own>{},
                                             detail::of_kind<ItemKind::ignored>(Own{})));
  using Bases = mp::mp_unique<mp::mp_append<typename Covered<Listed>::classes...>>;
  if constexpr (!Erased<M> && !mp::mp_contains<Bases, M>::value)
    detail::require_complete<M>(Bases{}, Joined{}, decltype(detail::data_members(Joined{})){});
  return Joined{};
}

/// True if `name` is that of the class itself, without its namespaces and template arguments.
template <class Class>
constexpr bool is_named(std::string_view name) {
  const std::string_view whole = type_name<Class>.view().substr(0, type_name<Class>.view().find('<'));
  return whole == name || (whole.ends_with(name) && whole[whole.size() - name.size() - 1] == ':');
}

}  // namespace wick::detail
