// Calling a module: its hooks run, the tracer learns its path, and errors are given that path.
#pragma once

#include <wick/module/group.hpp>
#include <wick/module/hooks.hpp>
#include <wick/module/interception.hpp>
#include <wick/module/mutable_call.hpp>

namespace wick {
namespace detail {

/// Finds the first slot of a module, which in constant evaluation is one way to find the tracer.
struct SlotFinder {
  const TensorMember* slot = nullptr;
  bool is_found = false;

  template <class T>
  constexpr void operator()(const PathStep&, const T& value) {
    if (is_found) return;
    if constexpr (is_attribute<T>) *this = {&member_of(value), true};
    else if constexpr (TensorLike<T>) *this = {&value, true};
    else for_each_child(value, *this);
  }
};

/// The tracer that the tensors and scalars inside `value` lead to, or null.
template <class T>
constexpr Handler* tracer_in(const T& value) {
  Handler* tracer = nullptr;
  for_each_leaf(value, [&tracer]<class Leaf>(const Leaf& leaf) {
    if (tracer) return;
    if constexpr (TensorLike<Leaf>) tracer = tracer_of(leaf);
    else if constexpr (is_attribute<Leaf>) tracer = tracer_of(member_of(leaf));
    else if constexpr (ScalarLike<Leaf> && !Arithmetic<Leaf>)
      tracer = leaf.is_symbolic() ? symbol_of(leaf).link->handler : nullptr;
  });
  return tracer;
}

constexpr Handler* tracer_in(const Tensor& tensor) { return tracer_of(tensor); }
constexpr Handler* tracer_in(const Leaves& leaves) { return tracer_of(leaves.tensors); }

/// Tells the tracer about a call of a module for as long as it lives.
class ModuleScope {
 public:
  template <Module M, class... Arguments>
  constexpr ModuleScope(const M& module, const char* method, Location where, const Arguments&... arguments) {
    if (!std::is_constant_evaluated() && !(tracer_ = context.tracer) && !context.interception) return;
    SlotFinder finder;
    for_each_child(module, finder);
    callee_ = {&module, type_id<M>, finder.slot};
    if (!std::is_constant_evaluated() && !tracer_) return;
    if (!tracer_ && finder.is_found) tracer_ = tracer_of(*finder.slot);
    static_cast<void>((tracer_ || ... || (tracer_ = tracer_in(arguments))));
    if (tracer_) tracer_->enter(&module, type_id<M>, finder.is_found ? slot_of(*finder.slot) : -1, method, where);
  }
  /// For a member whose class is known only at run time.
  ModuleScope(Handler& tracer, const void* member, std::uint64_t class_id, const char* method, Location where = {})
      : tracer_{&tracer} {
    tracer.enter(member, class_id, -1, method, where);
  }
  ModuleScope(ModuleScope&& other) noexcept : tracer_{std::exchange(other.tracer_, nullptr)} {}
  constexpr ~ModuleScope() {
    if (tracer_) tracer_->leave();
  }

  constexpr Handler* tracer() const { return tracer_; }

  /// Null unless an adapter takes this call.
  constexpr Redirect* redirect(std::uint64_t signature) const {
    Interception* interception = tracer_ ? tracer_->interception : nullptr;
    if (!std::is_constant_evaluated()) interception = context.interception;
    return interception ? interception->redirect(callee_, signature) : nullptr;
  }

 private:
  Handler* tracer_ = nullptr;
  Callee callee_;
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
    parts.path = (tree.type.path(member) << (parts.path.empty() ? "" : ".") << parts.path).view();
    parts.is_unloaded = false;
  }
  parts.subject = tree.sites[0].address;
  parts.class_id = tree.type.members[0].class_id;
  if (!parts.origin.where.is_users() && where.line != 0) parts.origin.where = where;
  WICK_THROW(Failure{parts});
}

template <class M, class... Arguments>
constexpr auto call_at(Location where, M& module, Arguments&&... arguments) {
  const ModuleScope scope{module, "forward", where, arguments...};
  MutableCall call{module};  // NOLINT(misc-const-correctness): the context changes it.
  // A module learns its path only when an error passes through its parents, so eager calls pay nothing for it.
  WICK_TRY {
    using Target = RedirectFor<decltype(hooked_forward(module, std::declval<Arguments>()...)), M, Arguments...>;
    if (Redirect* const redirect = scope.redirect(type_id<Target>))
      return static_cast<Target*>(redirect)->call(static_cast<Arguments&&>(arguments)...);
    if (Handler* tracer = scope.tracer();
        !std::is_constant_evaluated() && tracer && tracer->groups && tracer->groups->is_leaf(*tracer)) {
      const auto body = [&module](Arguments&&... given) {
        return hooked_forward(module, static_cast<Arguments&&>(given)...);
      };
      return call_grouped<Arguments...>(*tracer->groups, *tracer, body, static_cast<Arguments&&>(arguments)...);
    }
    return hooked_forward(module, static_cast<Arguments&&>(arguments)...);
  }
  WICK_CATCH(const Failure& failure) { rethrow_from(failure, tree_of(module, Reach::behind_interfaces), where); }
}

/// What a braced second argument of `forward` initialises.
template <class M>
using SecondParameter = mp::mp_second<ParametersOf<decltype(&std::remove_cvref_t<M>::forward)>>;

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
  return static_cast<ConstLike<Object, M>&>(object);
}

}  // namespace detail

/// What `module(arguments...)` does, for a struct that was adapted with WICK_ADAPT and so has no call operator.
template <Module M, detail::NotATensor... Only>
  requires(sizeof...(Only) <= 1)
constexpr auto call(M&& module, Only&&... only) {
  return detail::call_at({}, module, static_cast<Only&&>(only)...);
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
template <Module M, detail::NotATensor First, class Second = detail::SecondParameter<M>, class... Rest>
constexpr auto call(M&& module, First&& first, Second&& second, Rest&&... rest) {
  return detail::call_at({}, module, static_cast<First&&>(first), static_cast<Second&&>(second),
                         static_cast<Rest&&>(rest)...);
}

}  // namespace wick
