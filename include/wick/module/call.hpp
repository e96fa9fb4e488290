// Calling a module: its hooks run, the tracer learns its path, and errors are given that path.
#pragma once

#include <wick/module/hooks.hpp>
#include <wick/module/leaf.hpp>
#include <wick/module/mutable_call.hpp>

namespace wick {
namespace detail {

/// Finds the first slot of a module, which in constant evaluation is one way to find the tracer.
struct SlotFinder {
  const TensorMember* slot = nullptr;
  bool is_found = false;

  template <class T>
  constexpr void operator()(const Step&, const T& value) {
    if (is_found) return;
    if constexpr (is_attribute<T>) *this = {&member_of(value), true};
    else if constexpr (TensorLike<T>) *this = {&value, true};
    else for_each_child(value, *this);
  }
};

template <class T>
constexpr Handler* tracer_in(const T& value) {
  if constexpr (TensorLike<T>) {
    return tracer_of(value);
  } else {
    Handler* tracer = nullptr;
    const auto look = [&tracer]<class Leaf>(const Leaf& leaf) {
      if (tracer) return;
      if constexpr (TensorLike<Leaf>) tracer = tracer_of(leaf);
      else if constexpr (is_attribute<Leaf>) tracer = tracer_of(member_of(leaf));
      else if constexpr (ScalarLike<Leaf> && !Arithmetic<Leaf>)
        tracer = leaf.is_symbolic() ? symbol_of(leaf).link->handler : nullptr;
    };
    for_each_leaf(value, look, [](int) {});
    return tracer;
  }
}

/// Tells the tracer about a call of a module for as long as it lives.
class ModuleScope {
 public:
  template <Module M, class... Arguments>
  constexpr ModuleScope(const M& module, const char* method, Location where, const Arguments&... arguments) {
    if (!std::is_constant_evaluated() && !(tracer_ = context.tracer)) return;
    SlotFinder finder;
    for_each_child(module, finder);
    if (!tracer_ && finder.is_found) tracer_ = tracer_of(*finder.slot);
    static_cast<void>((tracer_ || ... || (tracer_ = tracer_in(arguments))));
    if (tracer_) tracer_->enter(&module, type_id<M>, finder.is_found ? slot_of(*finder.slot) : -1, method, where);
  }
  /// For a member whose class is known only at run time. `tracer` may be null.
  ModuleScope(Handler* tracer, const void* member, std::uint64_t class_id, const char* method, Location where)
      : tracer_{tracer} {
    if (tracer_) tracer_->enter(member, class_id, -1, method, where);
  }
  ModuleScope(const ModuleScope&) = delete;
  ModuleScope& operator=(const ModuleScope&) = delete;
  constexpr ~ModuleScope() {
    if (tracer_) tracer_->leave();
  }

  constexpr Handler* tracer() const { return tracer_; }

 private:
  Handler* tracer_ = nullptr;
};

/// Throws `failure` again as seen from the root of `tree`, which was called at `where`.
[[noreturn]] inline void rethrow_from(const Failure& failure, const Tree& tree, Location where) {
  Failure::Parts parts = failure.parts;
  int member = parts.subject ? tree.find(parts.subject, parts.class_id) : -1;
  // An operator may have copied the unloaded member, and then its address is lost.
  for (int next = 0; parts.is_unloaded && member < 0 && next < tree.sites.size(); ++next) {
    const MemberKind kind = tree.type.members[next].kind;
    if ((kind == MemberKind::parameter || kind == MemberKind::buffer) && !tree.sites[next].slot->is_loaded())
      member = next;
  }
  if (member > 0) {
    parts.path = std::string{tree.type.path(member).view()} + (parts.path.empty() ? "" : ".") + parts.path;
    parts.is_unloaded = false;
  }
  parts.subject = tree.sites[0].address;
  parts.class_id = tree.type.members[0].class_id;
  if (!parts.origin.where.is_users() && where.line != 0) parts.origin.where = where;
  throw Failure{parts};
}

template <class M, class... Arguments>
constexpr auto call_at(Location where, M& module, Arguments&&... arguments) {
  const ModuleScope scope{module, "forward", where, arguments...};
  MutableCall call{module};  // NOLINT(misc-const-correctness): the context changes it.
  // A module learns its path only when an error passes through its parents, so eager calls pay nothing for it.
  try {
    if (Handler* tracer = scope.tracer();
        !std::is_constant_evaluated() && tracer && tracer->leaves && tracer->leaves->is_leaf(*tracer)) {
      const auto body = [&module](Arguments&&... given) {
        return hooked_forward(module, static_cast<Arguments&&>(given)...);
      };
      return call_grouped(*tracer->leaves, *tracer, body, static_cast<Arguments&&>(arguments)...);
    }
    return hooked_forward(module, static_cast<Arguments&&>(arguments)...);
  } catch (const Failure& failure) {
    rethrow_from(failure, tree_of(module, Reach::behind_interfaces), where);
  }
}

template <class Result, class Class, class First, class Second, class... Rest>
std::remove_cvref_t<Second> second_parameter(Result (Class::*)(First, Second, Rest...));
template <class Result, class Class, class First, class Second, class... Rest>
std::remove_cvref_t<Second> second_parameter(Result (Class::*)(First, Second, Rest...) const);

/// What a braced second argument of `forward` initialises.
template <class M>
using SecondParameter = decltype(second_parameter(&std::remove_cvref_t<M>::forward));

template <class T>
concept NotATensor = !std::is_convertible_v<T, Input>;

/// The object of a call operator, as the class `M` whose WICK_MODULE declared that operator.
template <class M, class Object>
constexpr auto& as_declared_module(Object& object) {
  using Derived = std::remove_const_t<Object>;
  static_assert(
      std::is_same_v<Derived, M> ||
          requires { requires std::same_as<decltype(&Derived::forward), decltype(&M::forward)>; },
      "this class derives from a module, whose forward would run: give it WICK_MODULE(Derived, base(Base), "
      "members...)");
  return static_cast<std::conditional_t<std::is_const_v<Object>, const M, M>&>(object);
}

}  // namespace detail

/// What `module(arguments...)` does, for a struct that was adapted with WICK_ADAPT and so has no call operator.
template <Module M>
constexpr auto call(M&& module) {
  return detail::call_at({}, module);
}
template <Module M>
constexpr auto call(M&& module, detail::Input first) {
  return detail::call_at(first.where, module, first.tensor);
}
template <Module M, class Second = detail::SecondParameter<M>, class... Rest>
constexpr auto call(M&& module, detail::Input first, Second&& second, Rest&&... rest) {
  return detail::call_at(first.where, module, first.tensor, static_cast<Second&&>(second),
                         static_cast<Rest&&>(rest)...);
}
template <Module M, detail::NotATensor First>
constexpr auto call(M&& module, First&& first) {
  return detail::call_at({}, module, static_cast<First&&>(first));
}
template <Module M, detail::NotATensor First, class Second = detail::SecondParameter<M>, class... Rest>
constexpr auto call(M&& module, First&& first, Second&& second, Rest&&... rest) {
  return detail::call_at({}, module, static_cast<First&&>(first), static_cast<Second&&>(second),
                         static_cast<Rest&&>(rest)...);
}

}  // namespace wick
