// WICK_MODULE and WICK_ADAPT, and the list of methods in WICK_CLASS and WICK_INTERFACE.
#pragma once

#include <wick/module/call.hpp>
#include <wick/module/completeness.hpp>

namespace wick::detail {

/// Why a member cannot be listed by its plain name.
enum class FieldFault : std::uint8_t { none, not_data, pointer, no_kind };

template <class T>
constexpr bool holds_pointer() {
  if constexpr (std::is_pointer_v<T> || requires { typename T::element_type; }) return true;
  else if constexpr (requires { typename T::value_type; }) return holds_pointer<typename T::value_type>();
  else return false;
}

template <class Pointer>
inline constexpr FieldFault field_fault = FieldFault::not_data;
template <class T, class Class>
  requires std::is_object_v<T>
inline constexpr FieldFault field_fault<T Class::*> = is_member_type<T>    ? FieldFault::none
                                                      : holds_pointer<T>() ? FieldFault::pointer
                                                                           : FieldFault::no_kind;

template <class M>
inline constexpr bool is_listed_correctly = false;

}  // namespace wick::detail

/// Inside a struct, in its public part: makes it a module whose members, methods and hooks are the items.
///
/// An item is a member's name, or one of `base(B)`, `ignore(m)`, `named(m, "checkpoint_name")`,
/// `method(f, x, arg(k, 3))`, `overload(f, Signature, names...)`, `property(getter[, setter])`, `pre_hook(f)`,
/// `hook(f)`, `host(f)` and `unused(f)`. There can be about 300. Every data member, and every base that has one, must
/// be listed or ignored; `ignore(Class)` stands for the rest of a base, or of the struct itself.
///
/// The items of base classes come first. A member, method or property that is listed again keeps its place and takes
/// the later definition. Two different members cannot share a name, and a hook shares its name with nothing.
#define WICK_MODULE(Type, ...)                                                             \
  static_assert(__builtin_FUNCTION()[0] == 0,                                              \
                "C++ allows no WICK_MODULE inside a function: move the struct out of it"); \
  using wick_self = Type;                                                                  \
  WICK_ITEMS(Type, __VA_ARGS__)                                                            \
  WICK_ALL_CALL_OPERATORS                                                                  \
  friend struct ::wick::detail::list_every_data_member_and_base_in_WICK_MODULE_or_else_ignore_it

/// At global scope: the same for a struct that cannot be edited. Call it with `wick::call(module, x)`.
///
/// For a class template, its parameters and the type come first, each in parentheses:
/// `WICK_ADAPT((class T, int N), (Stack<T, N>), items...)`.
#define WICK_ADAPT(Type, ...) WICK_PICK(WICK_IF_PARENTHESES Type, WICK_ADAPT_CLASS, ~)(Type, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the arguments are names and types.
// clang-format off

#define WICK_IF_PARENTHESES(...) ~, WICK_ADAPT_TEMPLATE
#define WICK_ADAPT_CLASS(Type, ...) WICK_ADAPT_TEMPLATE((), (Type), __VA_ARGS__)
// The body does not name the type, since a name of wick's own could hide it there.
#define WICK_ADAPT_TEMPLATE(parameters, Type, ...)    \
  template <WICK_UNWRAP parameters>                   \
  struct wick::detail::Adapted<WICK_UNWRAP Type> {    \
    using wick_self = void;                           \
    WICK_ITEMS(void, __VA_ARGS__)                     \
  }

// A template, so that the items may be declared after the macro and are checked only when the module is used.
#define WICK_ITEMS(Type, ...)                                                       \
  template <class WickSelf = Type> /* A module cannot be local to a function. */    \
  static constexpr auto wick_items() {                                              \
    WICK_EACH_ITEM(WICK_CHECKS, __VA_ARGS__)                                        \
    return ::wick::detail::complete_items(::boost::mp11::mp_identity<WickSelf>{} WICK_EACH_ITEM(WICK_LIST, __VA_ARGS__)); \
  }

// The first tensor is taken as an Input, which knows the caller's line. The second argument's type defaults to that of
// forward's parameter, so that it can be a braced list.
#define WICK_CALL_OPERATORS(cv)                                                                                      \
  template <WICK_OBJECT_TYPE ::wick::detail::NotATensor... WickOnly, class WickSelf = wick_self>                     \
    requires(sizeof...(WickOnly) <= 1)                                                                               \
  constexpr auto operator()(WICK_WITH_OBJECT(WickOnly&&... wick_only)) cv {                                          \
    return ::wick::detail::call_at({}, WICK_OBJECT, static_cast<WickOnly&&>(wick_only)...);                          \
  }                                                                                                                  \
  template <WICK_OBJECT_TYPE class WickSelf = wick_self>                                                             \
  constexpr auto operator()(WICK_WITH_OBJECT(::wick::detail::Input wick_first)) cv {                                 \
    return ::wick::detail::call_at(wick_first.where, WICK_OBJECT, wick_first.tensor);                                \
  }                                                                                                                  \
  template <WICK_OBJECT_TYPE class WickSelf = wick_self,                                                             \
            class WickSecond = ::wick::detail::SecondParameter<WickSelf>, class... WickRest>                         \
  constexpr auto operator()(                                                                                         \
      WICK_WITH_OBJECT(::wick::detail::Input wick_first, WickSecond&& wick_second, WickRest&&... wick_rest)) cv {    \
    return ::wick::detail::call_at(wick_first.where, WICK_OBJECT, wick_first.tensor,                                 \
                                   static_cast<WickSecond&&>(wick_second), static_cast<WickRest&&>(wick_rest)...);   \
  }                                                                                                                  \
  template <WICK_OBJECT_TYPE ::wick::detail::NotATensor WickFirst, class WickSelf = wick_self,                       \
            class WickSecond = ::wick::detail::SecondParameter<WickSelf>, class... WickRest>                         \
  constexpr auto operator()(                                                                                         \
      WICK_WITH_OBJECT(WickFirst&& wick_first, WickSecond&& wick_second, WickRest&&... wick_rest)) cv {              \
    return ::wick::detail::call_at({}, WICK_OBJECT, static_cast<WickFirst&&>(wick_first),                            \
                                   static_cast<WickSecond&&>(wick_second), static_cast<WickRest&&>(wick_rest)...);   \
  }

// Only an explicit object parameter shows that the operator was called on a derived class. clang has had one since
// version 18, without the macro that says so.
#if defined(__cpp_explicit_this_parameter) || (__clang_major__ >= 18 && __cplusplus > 202002L)
#define WICK_OBJECT_TYPE class WickObject,
#define WICK_WITH_OBJECT(...) this WickObject&& wick_object __VA_OPT__(, __VA_ARGS__)
#define WICK_OBJECT ::wick::detail::as_declared_module<WickSelf>(wick_object)
#define WICK_ALL_CALL_OPERATORS WICK_CALL_OPERATORS()
#else
#define WICK_OBJECT_TYPE
#define WICK_WITH_OBJECT(...) __VA_ARGS__
#define WICK_OBJECT ::wick::detail::as_declared_module<WickSelf>(*this)
#define WICK_ALL_CALL_OPERATORS WICK_CALL_OPERATORS() WICK_CALL_OPERATORS(const)
#endif

// Gives each method a tag type, and makes `WickCalls<Base>`, in which each is a call of `Base::wick_call`.
#define WICK_METHODS(Type, ...)                                                                                      \
  using wick_owner = Type;                                                                                           \
  WICK_EACH(WICK_METHOD_TAG, __VA_ARGS__)                                                                            \
  using wick_methods = ::boost::mp11::mp_rest<::boost::mp11::mp_list<void WICK_EACH(WICK_TAG_NAME, __VA_ARGS__)>>;   \
  template <class WickBase>                                                                                          \
  struct WickCalls : WickBase {                                                                                      \
    using WickBase::WickBase;                                                                                        \
    WICK_EACH(WICK_METHOD_CALLS, __VA_ARGS__)                                                                        \
  }
#define WICK_TAG_NAME(function) , wick_method_##function
#define WICK_METHOD_TAG(function)                                                                                    \
  struct wick_method_##function {                                                                                  \
    [[maybe_unused]] static constexpr ::wick::detail::Literal name{#function};                                       \
    template <class WickOwner>                                                                                       \
    static constexpr auto pointer() -> decltype(&WickOwner::function) { return &WickOwner::function; }               \
    template <class WickOwner, class... WickArguments>                                                               \
    static auto invoke(WickOwner& owner, WickArguments&... arguments) -> decltype(owner.function(arguments...)) {    \
      return owner.function(arguments...);                                                                           \
    }                                                                                                                \
  };
#define WICK_METHOD_CALLS(function) WICK_METHOD_CALL(function, ) WICK_METHOD_CALL(function, const)
#define WICK_METHOD_CALL(function, cv)                                                                               \
  template <class... WickArguments>                                                                                  \
  auto function(const WickArguments&... arguments) cv {                                                              \
    return WickBase::template wick_call<wick_owner, wick_method_##function>(*this, arguments...);                    \
  }

// After an error, g++ prints every macro that the token passed through, here 2,000 lines, unless they are the system's.
#if !defined(__clang__) && __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif

// Each item has a check and a list. The checks form one chain of `if constexpr`, so a mistake gives a single error.
// Pasting WICK_ITEM_ onto `keyword(...)` gives a macro that shifts its own two into
// place; a plain name leaves those of a field there.
#define WICK_CHECK_OF(item) WICK_PICK_CHECK(WICK_ITEM_##item, (WICK_IS_FIELD(item)), ~)
#define WICK_LIST_OF(item) , WICK_PICK_LIST(WICK_ITEM_##item, ~, WICK_ITEM(field, #item, &WickSelf::item), ~)
#define WICK_PICK_CHECK(...) WICK_SECOND(__VA_ARGS__)
#define WICK_PICK_LIST(...) WICK_THIRD(__VA_ARGS__)
#define WICK_SECOND(first, second, ...) WICK_UNWRAP second
#define WICK_THIRD(first, second, third, ...) WICK_UNWRAP third
#define WICK_UNWRAP(...) __VA_ARGS__

#define WICK_ITEM(kind, ...) (::wick::detail::Item<::wick::detail::ItemKind::kind, __VA_ARGS__>{})
#define WICK_REQUIRE(message, ...)                                                                          \
  if constexpr (!(__VA_ARGS__)) {                                                                           \
    static_assert(::wick::detail::is_listed_correctly<WickSelf>, message);                                  \
    return ::boost::mp11::mp_list<>{};                                                                      \
  } else
#define WICK_EXISTS(member)                                                                                 \
  WICK_REQUIRE("WICK_MODULE lists '" #member "', but there is no one member of that name: check the spelling, " \
               "list an overloaded function with overload(" #member ", Signature), and leave out references", \
               requires { &WickSelf::member; })
#define WICK_IS_FIELD(member)                                                                               \
  WICK_EXISTS(member)                                                                                       \
  if constexpr (::wick::detail::field_fault<decltype(&WickSelf::member)> != ::wick::detail::FieldFault::none) { \
    constexpr auto wick_fault = ::wick::detail::field_fault<decltype(&WickSelf::member)>;                   \
    static_assert(wick_fault != ::wick::detail::FieldFault::not_data,                                       \
                  "'" #member "' is a function or is static: list a function as method(" #member "), and leave out " \
                  "static members");                                                                        \
    static_assert(wick_fault != ::wick::detail::FieldFault::pointer,                                        \
                  "member '" #member "' is a pointer: a module holds its children by value, or in std::optional or " \
                  "std::vector; or list it as ignore(" #member ")");                                        \
    static_assert(wick_fault != ::wick::detail::FieldFault::no_kind,                                        \
                  "member '" #member "' is not a module (did you forget its WICK_MODULE?), Parameter, Buffer, State, " \
                  "Attribute, constant, container of those or plain struct of constants: change its type, or list " \
                  "it as ignore(" #member ")");                                                             \
    return ::boost::mp11::mp_list<>{};                                                                      \
  } else
#define WICK_METHOD_ITEM(kind, function, pointer, ...)                                                      \
  (::wick::detail::method_item<::wick::detail::ItemKind::kind, #function, pointer>(                         \
      [] { return ::wick::detail::argument_list(nullptr WICK_EACH(WICK_ARGUMENT_OF, __VA_ARGS__)); }))
// Whether a hook fits is known only at a call, but a message can name it only here.
#define WICK_HOOK(kind, function, rule)                                                                     \
  (WICK_EXISTS(function)),                                                                                  \
  (::wick::detail::method_item<::wick::detail::ItemKind::kind, #function, &WickSelf::function>([](auto wick_hook) { \
    static_assert(decltype(wick_hook)::value != ::wick::detail::HookFault::misfit,                          \
                  #kind " '" #function "' does not fit forward: " rule ", and be const if the module is");  \
    static_assert(decltype(wick_hook)::value != ::wick::detail::HookFault::clash,                           \
                  #kind " '" #function "' has the name of another hook or a method: rename it, or list it only once"); \
  }))

#define WICK_ITEM_base(...)                                                                                 \
  ~, (WICK_REQUIRE("WICK_MODULE lists base(" #__VA_ARGS__ "), which is not a base class: derive from it, or make it " \
                   "a member", std::is_base_of_v<__VA_ARGS__, WickSelf>)),                                  \
  (::wick::detail::BaseItem<__VA_ARGS__>{})
#define WICK_ITEM_named(member, name) \
  ~, (WICK_IS_FIELD(member)), WICK_ITEM(field, name, &WickSelf::member, ::wick::detail::Identifier<#member>)
#define WICK_ITEM_ignore(member)                                                                            \
  ~, (WICK_REQUIRE("WICK_MODULE ignores '" #member "', but there is no member of that name: check the spelling", \
                   ::wick::detail::is_named<WickSelf>(#member) || requires(WickSelf& self) { self.member; } || \
                   requires { &WickSelf::member; } || requires { typename WickSelf::member; })),            \
  ([] {                                                                                                     \
    if constexpr (::wick::detail::is_named<WickSelf>(#member))                                              \
      return WICK_ITEM(ignored, #member, 0, ::wick::detail::RestOf<WickSelf>);                               \
    else if constexpr (requires(const WickSelf& self) { &WickSelf::member; self.member = self.member; })    \
      return WICK_ITEM(ignored, #member, &WickSelf::member, ::wick::detail::Mutable);                        \
    else if constexpr (requires { &WickSelf::member; }) return WICK_ITEM(ignored, #member, &WickSelf::member); \
    else if constexpr (requires(WickSelf& self) { self.member; })                                           \
      return WICK_ITEM(ignored, #member, 0, ::wick::detail::Unaddressable<WickSelf>);                        \
    else return WICK_ITEM(ignored, #member, 0, ::wick::detail::RestOf<typename WickSelf::member>);           \
  }())
#define WICK_ITEM_pre_hook(function)                                                                        \
  ~, WICK_HOOK(pre_hook, function, "it must take forward's arguments, return void or their replacement (a std::tuple " \
                                   "if there are several), narrow no number")
#define WICK_ITEM_hook(function)                                                                            \
  ~, WICK_HOOK(hook, function, "it must take the result, or forward's arguments and then the result, return void or " \
                               "the result's replacement, narrow no number")
#define WICK_ITEM_property(getter, ...)                                                                     \
  ~, (WICK_EXISTS(getter) __VA_OPT__(WICK_EXISTS(__VA_ARGS__))),                                            \
  WICK_ITEM(property, #getter, &WickSelf::getter __VA_OPT__(, ::wick::detail::Setter<&WickSelf::__VA_ARGS__>))
#define WICK_ITEM_method(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(method, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_host(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(host, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_unused(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(unused, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_overload(function, Signature, ...)                                                        \
  ~, (WICK_REQUIRE("no overload of '" #function "' has the signature " #Signature ": copy it from the declaration", \
                   requires { ::wick::detail::Overload<Signature>::of(&WickSelf::function); })),            \
  WICK_METHOD_ITEM(overload, function, ::wick::detail::Overload<Signature>::of(&WickSelf::function), __VA_ARGS__)

// The same trick tells `arg(name, default)` from a plain name.
#define WICK_ARGUMENT_OF(name) , WICK_PICK(WICK_ARGUMENT_##name, (::wick::detail::Argument<>{#name, {}}), ~)
#define WICK_ARGUMENT_arg(name, ...) ~, (::wick::detail::Argument{#name, __VA_ARGS__})
#define WICK_PICK(...) WICK_PICK_SECOND(__VA_ARGS__)
#define WICK_PICK_SECOND(first, second, ...) second

// An item expands to hundreds of tokens, too many to scan again and again. So the scans only make `(a)(b)(c)`, which two
// macros then consume in turns.
#define WICK_EACH_ITEM(macro, ...) WICK_CONSUME(macro##_A WICK_EACH(WICK_WRAP, __VA_ARGS__))
#define WICK_WRAP(item) (item)
#define WICK_CONSUME(...) WICK_END(__VA_ARGS__)
#define WICK_END(...) WICK_PASTE_END(__VA_ARGS__)
#define WICK_PASTE_END(...) __VA_ARGS__##_END
#define WICK_CHECKS_A(item) WICK_CHECK_OF(item) WICK_CHECKS_B
#define WICK_CHECKS_B(item) WICK_CHECK_OF(item) WICK_CHECKS_A
#define WICK_CHECKS_A_END
#define WICK_CHECKS_B_END
#define WICK_LIST_A(item) WICK_LIST_OF(item) WICK_LIST_B
#define WICK_LIST_B(item) WICK_LIST_OF(item) WICK_LIST_A
#define WICK_LIST_A_END
#define WICK_LIST_B_END

// A macro cannot call itself, but it can leave a call for the next scan, and WICK_SCAN scans 341 times. Scans are slow,
// so up to 12 items get the 21 of WICK_SCAN_2.
#define WICK_EACH(macro, ...) __VA_OPT__(WICK_APPLY(WICK_SCAN_FOR(__VA_ARGS__), WICK_STEP(macro, __VA_ARGS__, )))
#define WICK_APPLY(scan, ...) scan(__VA_ARGS__)
#define WICK_SCAN_FOR(...)                                                                         \
  WICK_PICK(WICK_AFTER_12(__VA_ARGS__, WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, \
                          WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, WICK_FEW, ~), WICK_SCAN, ~)
#define WICK_AFTER_12(a, b, c, d, e, f, g, h, i, j, k, l, next, ...) next
#define WICK_FEW ~, WICK_SCAN_2
#define WICK_STEP(macro, item, ...) macro(item) __VA_OPT__(WICK_STEP_LATER WICK_CALL_LATER(macro, __VA_ARGS__))
#define WICK_STEP_LATER() WICK_STEP
#define WICK_CALL_LATER ()
#define WICK_SCAN(...) WICK_SCAN_3(WICK_SCAN_3(WICK_SCAN_3(WICK_SCAN_3(__VA_ARGS__))))
#define WICK_SCAN_3(...) WICK_SCAN_2(WICK_SCAN_2(WICK_SCAN_2(WICK_SCAN_2(__VA_ARGS__))))
#define WICK_SCAN_2(...) WICK_SCAN_1(WICK_SCAN_1(WICK_SCAN_1(WICK_SCAN_1(__VA_ARGS__))))
#define WICK_SCAN_1(...) WICK_SCAN_0(WICK_SCAN_0(WICK_SCAN_0(WICK_SCAN_0(__VA_ARGS__))))
#define WICK_SCAN_0(...) __VA_ARGS__

// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
