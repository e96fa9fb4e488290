// Which modules this thread is calling without const, so that a const layer inside one may write its members.
#pragma once

#include <wick/core/ranges.hpp>
#include <wick/module/visit.hpp>

namespace wick::detail {

/// While it lives, this thread is inside a call of a module that is not const. For a const one it does nothing.
class MutableCall {
 public:
  template <class M>
  constexpr explicit MutableCall([[maybe_unused]] M& module) {
    if constexpr (!std::is_const_v<M>) {
      if (std::is_constant_evaluated()) return;
      module_ = &module;
      size_ = sizeof(M);
      walk_ = &walk<M>;
      outer_ = std::exchange(context.call, this);
    }
  }
  MutableCall(const MutableCall&) = delete;
  MutableCall& operator=(const MutableCall&) = delete;
  constexpr ~MutableCall() {
    if (size_ != 0) context.call = outer_;
  }

  /// True if the slot or erased member at `address` belongs to a module that is being called without const.
  static bool covers(const void* address) {
    for (const MutableCall* call = context.call; call; call = call->outer_) {
      const auto offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(call->module_);
      if (offset < call->size_ || call->has_site(address)) return true;
    }
    // A container's elements are on the heap, outside the module's bytes, so only a walk finds them.
    for (MutableCall* call = context.call; call; call = call->outer_) {
      call->sites_ = call->walk_(call->module_).sites;
      if (call->has_site(address)) return true;
    }
    return false;
  }

 private:
  template <class M>
  static Tree walk(const void* module) {
    return tree_of(*static_cast<const M*>(module), Reach::behind_interfaces);
  }

  bool has_site(const void* address) const {
    return ranges::find(sites_, address, &Tree::Site::address) != sites_.end();
  }

  const void* module_ = nullptr;
  std::size_t size_ = 0;
  Tree (*walk_)(const void*) = nullptr;
  Pool<Tree::Site> sites_;  ///< From the last walk, if one was needed.
  MutableCall* outer_ = nullptr;
};

/// A member that a layer changes in training mode only. The layer's `forward` stays const, so that that of a model for
/// inference can be too. It is an error unless the member belongs to a module that was called without const.
template <class Member>
constexpr Member& in_training(const Member& member) {
  if (!std::is_constant_evaluated() && !context.tracer && !MutableCall::covers(&member))
    raise_at({},
             "in training mode this layer changes, so it cannot be called through const: call the module as "
             "`net(x)` on one that is not const, or call wick::eval first");
  return const_cast<Member&>(member);
}

}  // namespace wick::detail
