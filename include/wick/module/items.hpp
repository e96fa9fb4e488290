// What the items of WICK_MODULE become: a list of types, one for each member, method and hook.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>

#include <wick/core/type_name.hpp>

namespace wick {
namespace detail {

namespace hana = boost::hana;
namespace mp = boost::mp11;

enum class ItemKind : std::uint8_t { field, ignored, method, overload, host, unused, property, pre_hook, hook };

/// `Extra` is a property's `Setter`, a renamed field's `Identifier`, a function that gives a method's `Argument`s, or
/// one that reports a `HookFault` under the hook's name. For something ignored that has no pointer, it says what that
/// is.
template <ItemKind Kind, Literal Name, auto Pointer, class Extra = void>
struct Item {
  static constexpr ItemKind kind = Kind;
  static constexpr const auto& name = Name;
  static constexpr auto pointer = Pointer;
  using extra = Extra;
};

template <Literal Name>
struct Identifier {};

/// A reference or a bit-field of `Owner`.
template <class Owner>
struct Unaddressable {};
/// Marks a `mutable` member.
struct Mutable {};
/// All the members of `Class` that are not listed.
template <class Class>
struct RestOf {};

/// Hashes of an item's name, and of its name in C++. They differ under `named`.
template <class T>
inline constexpr std::uint64_t name_key = hash_text(T::name.view());
template <class T>
inline constexpr std::uint64_t identifier_key = name_key<T>;
template <Literal Name, auto Pointer, Literal Spelling>
inline constexpr std::uint64_t identifier_key<Item<ItemKind::field, Name, Pointer, Identifier<Spelling>>> =
    hash_text(Spelling.view());

enum class HookFault : std::uint8_t { misfit, clash };

/// Stops the compilation with the message that WICK_MODULE wrote for this hook.
template <class Hook, HookFault Fault>
using RejectHook = decltype(typename Hook::extra{}(std::integral_constant<HookFault, Fault>{}));

template <bool IsConst, class Result, class... Parameters>
struct Signature {
  static constexpr bool is_const = IsConst;  ///< True also for a function that has no object.
  using result = Result;
  using parameters = mp::mp_list<std::remove_cvref_t<Parameters>...>;
};

template <class Result, class... Parameters>
Signature<true, Result, Parameters...> deduce_signature(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
Signature<false, Result, Parameters...> deduce_signature(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
Signature<true, Result, Parameters...> deduce_signature(Result (Class::*)(Parameters...) const);

template <class Result>
struct VariadicSignature : Signature<true, Result> {
  static_assert(!std::is_same_v<Result, Result>, "a method cannot be variadic: take a std::vector instead of ...");
};

template <class Result, class... Parameters>
VariadicSignature<Result> deduce_signature(Result (*)(Parameters..., ...));
template <class Result, class Class, class... Parameters>
VariadicSignature<Result> deduce_signature(Result (Class::*)(Parameters..., ...));
template <class Result, class Class, class... Parameters>
VariadicSignature<Result> deduce_signature(Result (Class::*)(Parameters..., ...) const);

template <class Pointer>
using SignatureOf = decltype(detail::deduce_signature(std::declval<Pointer>()));
template <class Pointer>
using ParametersOf = typename SignatureOf<Pointer>::parameters;
template <class Pointer>
using ResultOf = typename SignatureOf<Pointer>::result;

/// `object` as the class that declares a member. Left to `.*`, that conversion draws a false aliasing warning from g++.
template <class Member, class Class, class M>
constexpr std::conditional_t<std::is_const_v<M>, const Class, Class>& owner_of(Member Class::* /*member*/, M& object) {
  return object;
}

/// Calls a member function, or a static one.
template <auto Pointer, class M, class... Arguments>
constexpr auto call_member(M& object, Arguments&... arguments) -> decltype((object.*Pointer)(arguments...)) {
  return (detail::owner_of(Pointer, object).*Pointer)(arguments...);
}
template <auto Pointer, class M, class... Arguments>
constexpr auto call_member(M&, Arguments&... arguments) -> decltype(Pointer(arguments...)) {
  return Pointer(arguments...);
}

struct NoDefault {};

/// A method's declared argument.
template <class Default = NoDefault>
struct Argument {
  const char* name;
  Default fallback;
};
template <class Default>
Argument(const char*, Default) -> Argument<Default>;

/// The first parameter lets a macro put a comma in front of every argument.
template <class... Arguments>
constexpr hana::basic_tuple<Arguments...> argument_list(std::nullptr_t, const Arguments&... arguments) {
  return hana::basic_tuple<Arguments...>{arguments...};
}

template <auto Pointer>
struct Setter {
  static constexpr auto pointer = Pointer;
};

template <ItemKind Kind, Literal Name, auto Pointer, class Arguments>
constexpr Item<Kind, Name, Pointer, Arguments> method_item(Arguments) {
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

template <class T, ItemKind... Kinds>
inline constexpr bool has_kind = ((T::kind == Kinds) || ...);

// Appending these filters a pack, with a fraction of the instantiations of `mp_filter`.
template <bool IsKept, class T>
using ListIf = mp::mp_if_c<IsKept, mp::mp_list<T>, mp::mp_list<>>;

template <ItemKind... Kinds, class... All>
mp::mp_append<ListIf<has_kind<All, Kinds...>, All>...> of_kind(mp::mp_list<All...>);

/// Whether listing `New` after `Old` lists the same thing again, or overrides it.
template <class New, class Old>
constexpr bool replaces() {
  using enum ItemKind;
  if constexpr (identifier_key<New> != identifier_key<Old>) return false;
  else if constexpr (New::kind == field && Old::kind == field)
    return std::is_same_v<decltype(New::pointer), decltype(Old::pointer)>;
  else if constexpr (New::kind == overload && Old::kind == overload)
    return std::is_same_v<ParametersOf<decltype(New::pointer)>, ParametersOf<decltype(Old::pointer)>>;
  else if constexpr (has_kind<New, method, overload>) return has_kind<Old, method, overload>;
  else return New::kind == Old::kind && !has_kind<New, pre_hook, hook>;
}

template <class New, class... Old>
auto add_item(mp::mp_list<Old...>)
    -> std::conditional_t<(replaces<New, Old>() || ...),
                          mp::mp_unique<mp::mp_list<mp::mp_if_c<replaces<New, Old>(), New, Old>...>>,
                          mp::mp_list<Old..., New>>;
template <class List, class New>
using AddItem = decltype(add_item<New>(List{}));

/// Most modules repeat no name, and are spared comparing each pair of items as types.
template <class... All>
constexpr bool repeats_a_name(mp::mp_list<All...>) {
  const std::uint64_t names[] = {name_key<All>..., 0};
  const std::uint64_t identifiers[] = {identifier_key<All>..., 0};
  for (std::size_t later = 0; later < sizeof...(All); ++later)
    for (std::size_t earlier = 0; earlier < later; ++earlier)
      if (names[earlier] == names[later] || identifiers[earlier] == identifiers[later]) return true;
  return false;
}

/// The compiler prints the arguments of a constraint that fails, so this names the member.
template <Literal Name, bool Holds>
concept two_members_have_this_name_so_list_one_as_named_with_another = Holds;

/// Of two fields or two hooks with one name, the later is to blame.
template <class T, class... All>
constexpr auto check_name(mp::mp_list<All...>) {
  using enum ItemKind;
  using Namesakes = mp::mp_append<ListIf<name_key<All> == name_key<T>, All>...>;
  if constexpr (T::kind == field) {
    constexpr bool is_first = std::is_same_v<T, mp::mp_front<decltype(of_kind<field>(Namesakes{}))>>;
    static_assert(two_members_have_this_name_so_list_one_as_named_with_another<T::name, is_first>);
  } else if constexpr (has_kind<T, pre_hook, hook>) {
    if constexpr (!std::is_same_v<T, mp::mp_front<Namesakes>> ||
                  !std::is_same_v<Namesakes, decltype(of_kind<pre_hook, hook>(Namesakes{}))>)
      return RejectHook<T, HookFault::clash>();
  }
}

template <class T, class... Ignores>
inline constexpr bool is_ignored = T::kind == ItemKind::ignored || ((identifier_key<T> == name_key<Ignores>) || ...);

/// `All` has the items of base classes first. What is listed again keeps its first place and takes its last definition.
/// The class's own `Ignores` also remove what a base class lists, and all `ignore` items come last.
template <class... All, class... Ignores>
constexpr auto join_items(mp::mp_list<All...> all, mp::mp_list<Ignores...>) {
  using Kept = mp::mp_append<ListIf<!is_ignored<All, Ignores...>, All>...>;
  using Ignored = mp::mp_unique<decltype(detail::of_kind<ItemKind::ignored>(all))>;
  if constexpr (detail::repeats_a_name(Kept{})) {
    return []<class... Merged>(mp::mp_list<Merged...> merged) {
      (check_name<Merged>(merged), ...);
      return mp::mp_append<decltype(merged), Ignored>{};
    }(mp::mp_fold<Kept, mp::mp_list<>, AddItem>{});
  } else {
    return mp::mp_append<Kept, Ignored>{};
  }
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
    return Adapted<M>::template wick_items<M>();
  } else if constexpr (HasMacro<M>) {
    static_assert(std::is_same_v<typename M::wick_self, M>,
                  "a class derived from a module needs its own WICK_MODULE(Derived, base(Base), members...)");
    return M::wick_items();
  } else {
    return mp::mp_list<>{};
  }
}

/// What `base(Base)` becomes.
template <class Base>
struct BaseItem {};

/// A `forward` that is no template and has no overloads, so that its parameters are known.
template <class M>
concept HasPlainForward = requires { detail::deduce_signature(&M::forward); };

/// The parameters of `forward` that a call gives, or where those are not known, the arguments' own types.
template <class M, class... Arguments>
struct GivenParameters {
  using type = mp::mp_list<Arguments...>;
};
template <HasPlainForward M, class... Arguments>
  requires(sizeof...(Arguments) <= mp::mp_size<ParametersOf<decltype(&M::forward)>>::value)
struct GivenParameters<M, Arguments...> {
  using type = mp::mp_take_c<ParametersOf<decltype(&M::forward)>, sizeof...(Arguments)>;
};

/// The items of `M` that are of one of `Kinds`, in order.
template <class M, ItemKind... Kinds>
using Items = decltype(detail::of_kind<Kinds...>(list_items<std::remove_cvref_t<M>>()));

}  // namespace detail
}  // namespace wick
