// WICK_MODULE and WICK_ADAPT.
#pragma once

#include <wick/module/call.hpp>

/// Inside a struct, in its public part: makes it a module whose members, methods and hooks are the items.
///
/// An item is a member's name, or one of `base(B)`, `ignore(m)`, `named(m, "checkpoint_name")`,
/// `method(f, x, arg(k, 3))`, `overload(f, Signature, names...)`, `property(getter[, setter])`, `pre_hook(f)`,
/// `hook(f)`, `host(f)` and `unused(f)`. There can be about 300.
#define WICK_MODULE(Type, ...)  \
  using wick_self = Type;       \
  WICK_ITEMS(Type, __VA_ARGS__) \
  WICK_CALL_OPERATORS()         \
  WICK_CALL_OPERATORS(const)    \
  static_assert(true)

/// At global scope: the same for a struct that cannot be edited. Call it with `wick::call(module, x)`.
#define WICK_ADAPT(Type, ...)          \
  template <>                          \
  struct wick::detail::Adapted<Type> { \
    using wick_self = Type;            \
    WICK_ITEMS(Type, __VA_ARGS__)      \
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
// clang-format off

// A template, so that the items may be declared after the macro and are checked only when the module is used.
#define WICK_ITEMS(Type, ...)                                                       \
  template <class WickSelf = Type>                                                  \
  static constexpr auto wick_items() {                                              \
    WICK_EACH(WICK_CHECK_OF, __VA_ARGS__)                                           \
    return ::wick::detail::join_items(::boost::mp11::mp_list<>{} WICK_EACH(WICK_LIST_OF, __VA_ARGS__)); \
  }

// The first tensor is taken as an Input, which knows the caller's line. The second argument's type defaults to that of
// forward's parameter, so that it can be a braced list.
#define WICK_CALL_OPERATORS(cv)                                                                                      \
  template <class WickSelf = wick_self>                                                                              \
  constexpr auto operator()() cv { return ::wick::call(static_cast<cv WickSelf&>(*this)); }                          \
  template <class WickSelf = wick_self>                                                                              \
  constexpr auto operator()(::wick::detail::Input wick_first) cv {                                                   \
    return ::wick::call(static_cast<cv WickSelf&>(*this), wick_first);                                               \
  }                                                                                                                  \
  template <::wick::detail::NotATensor WickFirst, class WickSelf = wick_self>                                        \
  constexpr auto operator()(WickFirst&& wick_first) cv {                                                             \
    return ::wick::call(static_cast<cv WickSelf&>(*this), static_cast<WickFirst&&>(wick_first));                     \
  }                                                                                                                  \
  template <class WickSelf = wick_self, class WickSecond = ::wick::detail::SecondParameter<WickSelf>, class... WickRest> \
  constexpr auto operator()(::wick::detail::Input wick_first, WickSecond&& wick_second, WickRest&&... wick_rest) cv { \
    return ::wick::call(static_cast<cv WickSelf&>(*this), wick_first, static_cast<WickSecond&&>(wick_second),        \
                        static_cast<WickRest&&>(wick_rest)...);                                                      \
  }                                                                                                                  \
  template <::wick::detail::NotATensor WickFirst, class WickSelf = wick_self,                                        \
            class WickSecond = ::wick::detail::SecondParameter<WickSelf>, class... WickRest>                         \
  constexpr auto operator()(WickFirst&& wick_first, WickSecond&& wick_second, WickRest&&... wick_rest) cv {          \
    return ::wick::call(static_cast<cv WickSelf&>(*this), static_cast<WickFirst&&>(wick_first),                      \
                        static_cast<WickSecond&&>(wick_second), static_cast<WickRest&&>(wick_rest)...);              \
  }

// Each item has a check and a list. Pasting WICK_ITEM_ onto `keyword(...)` gives a macro that shifts its own two into
// place; a plain name leaves those of a field there.
#define WICK_CHECK_OF(item) WICK_PICK_CHECK(WICK_ITEM_##item, WICK_FIELD(item, #item), ~)
#define WICK_LIST_OF(item) , WICK_PICK_LIST(WICK_ITEM_##item, WICK_FIELD(item, #item), ~)
#define WICK_PICK_CHECK(...) WICK_SECOND(__VA_ARGS__)
#define WICK_PICK_LIST(...) WICK_THIRD(__VA_ARGS__)
#define WICK_SECOND(first, second, ...) WICK_UNWRAP second
#define WICK_THIRD(first, second, third, ...) WICK_UNWRAP third
#define WICK_UNWRAP(...) __VA_ARGS__

#define WICK_ONE(kind, ...) \
  (::boost::mp11::mp_list<::wick::detail::Item<::wick::detail::ItemKind::kind, __VA_ARGS__>>{})
#define WICK_EXISTS(member)                                                                                 \
  static_assert(requires { &WickSelf::member; },                                                            \
                "WICK_MODULE lists '" #member "', but there is no one member of that name: check the spelling, " \
                "list an overloaded function with overload(" #member ", Signature), and leave out references");
#define WICK_FIELD(member, name)                                                                            \
  (WICK_EXISTS(member)                                                                                      \
   static_assert(!std::is_pointer_v<decltype(WickSelf::member)> ||                                          \
                     ::wick::detail::is_member_type<decltype(WickSelf::member)>,                            \
                 "member '" #member "' is a pointer: a module holds its children by value, or in std::optional or " \
                 "std::vector; or list it as ignore(" #member ")");                                         \
   static_assert(std::is_pointer_v<decltype(WickSelf::member)> ||                                           \
                     ::wick::detail::is_member_type<decltype(WickSelf::member)>,                            \
                 "member '" #member "' is not a module (did you forget its WICK_MODULE?), Parameter, Buffer, State, " \
                 "Attribute, constant or container of those: change its type, or list it as ignore(" #member ")");), \
  WICK_ONE(field, name, &WickSelf::member)
#define WICK_METHOD_ITEM(kind, function, pointer, ...)                                                      \
  (::wick::detail::method_item<::wick::detail::ItemKind::kind, #function, pointer>(                         \
      [] { return std::make_tuple(WICK_EACH_ARGUMENT(__VA_ARGS__)); }))

#define WICK_ITEM_base(...) ~, (), (::wick::detail::list_items<__VA_ARGS__>())
#define WICK_ITEM_named(member, name) ~, WICK_FIELD(member, name)
#define WICK_ITEM_ignore(member)                                                                            \
  ~, (static_assert(requires(WickSelf& self) { self.member; } || requires { &WickSelf::member; },           \
                    "WICK_MODULE ignores '" #member "', but there is no member of that name: check the spelling");), \
  WICK_ONE(ignored, #member, 0)
#define WICK_ITEM_pre_hook(function) ~, (WICK_EXISTS(function)), WICK_ONE(pre_hook, #function, &WickSelf::function)
#define WICK_ITEM_hook(function) ~, (WICK_EXISTS(function)), WICK_ONE(hook, #function, &WickSelf::function)
#define WICK_ITEM_property(getter, ...)                                                                     \
  ~, (WICK_EXISTS(getter)),                                                                                 \
  WICK_ONE(property, #getter, &WickSelf::getter __VA_OPT__(, ::wick::detail::Setter<&WickSelf::__VA_ARGS__>))
#define WICK_ITEM_method(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(method, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_host(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(host, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_unused(function, ...) \
  ~, (WICK_EXISTS(function)), WICK_METHOD_ITEM(unused, function, &WickSelf::function, __VA_ARGS__)
#define WICK_ITEM_overload(function, Signature, ...) \
  ~, (), WICK_METHOD_ITEM(overload, function, ::wick::detail::Overload<Signature>::of(&WickSelf::function), __VA_ARGS__)

// The same trick tells `arg(name, default)` from a plain name.
#define WICK_ARGUMENT_OF(name) WICK_PICK_ARGUMENT(WICK_ARGUMENT_##name, (::wick::detail::Argument<>{#name}), ~)
#define WICK_ARGUMENT_arg(name, ...) ~, (::wick::detail::Argument{#name, __VA_ARGS__})
// It cannot share WICK_SECOND, since all but the first argument are expanded inside that macro's WICK_UNWRAP.
#define WICK_PICK_ARGUMENT(...) WICK_SECOND_ARGUMENT(__VA_ARGS__)
#define WICK_SECOND_ARGUMENT(first, second, ...) second
#define WICK_EACH_ARGUMENT(...) __VA_OPT__(WICK_NEXT_ARGUMENT(__VA_ARGS__, ))
#define WICK_NEXT_ARGUMENT(name, ...) \
  WICK_ARGUMENT_OF(name) __VA_OPT__(, WICK_NEXT_ARGUMENT_LATER WICK_CALL_LATER(__VA_ARGS__))
#define WICK_NEXT_ARGUMENT_LATER() WICK_NEXT_ARGUMENT

// A macro cannot call itself, but it can leave a call for the next scan, and WICK_SCAN scans 341 times.
#define WICK_EACH(macro, ...) __VA_OPT__(WICK_SCAN(WICK_STEP(macro, __VA_ARGS__, )))
#define WICK_STEP(macro, item, ...) macro(item) __VA_OPT__(WICK_STEP_LATER WICK_CALL_LATER(macro, __VA_ARGS__))
#define WICK_STEP_LATER() WICK_STEP
#define WICK_CALL_LATER ()
#define WICK_SCAN(...) WICK_SCAN_3(WICK_SCAN_3(WICK_SCAN_3(WICK_SCAN_3(__VA_ARGS__))))
#define WICK_SCAN_3(...) WICK_SCAN_2(WICK_SCAN_2(WICK_SCAN_2(WICK_SCAN_2(__VA_ARGS__))))
#define WICK_SCAN_2(...) WICK_SCAN_1(WICK_SCAN_1(WICK_SCAN_1(WICK_SCAN_1(__VA_ARGS__))))
#define WICK_SCAN_1(...) WICK_SCAN_0(WICK_SCAN_0(WICK_SCAN_0(WICK_SCAN_0(__VA_ARGS__))))
#define WICK_SCAN_0(...) __VA_ARGS__

// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
