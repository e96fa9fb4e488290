// Groups: calls that a trace keeps as one `call_module` node, such as those of leaf modules.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

/// The tensors and symbolic scalars inside some values, which a group replaces as they enter and leave it.
struct LeafAddresses {
  Pool<Tensor*> tensors;
  Pool<Scalar*> scalars;

  template <bool IsWanted = true, class T>
  constexpr LeafAddresses& add([[maybe_unused]] T& value) {
    [[maybe_unused]] const auto note = [this]<class Leaf>(Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, Tensor>) {
        if (leaf.defined()) tensors.push(&leaf);
      } else if constexpr (std::is_same_v<Leaf, Scalar>) {
        if (leaf.is_symbolic()) scalars.push(&leaf);
      }
    };
    if constexpr (IsWanted) for_each_leaf(value, note);
    return *this;
  }
};

/// A `Group`, as a module call sees it.
class GroupRecorder {
 public:
  /// Whether the module whose call has just been entered is a leaf module.
  virtual bool is_leaf(Handler& /*tracer*/) { return false; }
  constexpr virtual void open(Handler& tracer, const LeafAddresses& arguments) = 0;
  constexpr virtual void close(const LeafAddresses& results) = 0;
  /// For an exception that leaves the call.
  virtual void abandon() = 0;

 protected:
  ~GroupRecorder() = default;
};

/// A copy of an argument whose tensors can be replaced, and otherwise a reference to the argument itself.
template <class Argument>
using GroupArgument =
    std::conditional_t<is_nesting<std::remove_cvref_t<Argument>>(), std::remove_cvref_t<Argument>, Argument&&>;

/// Calls `body` between `recorder.open` and `recorder.close`. The caller names the types of the `Arguments`.
template <class... Arguments, class Body>
constexpr auto call_grouped(GroupRecorder& recorder, Handler& tracer, Body body, GroupArgument<Arguments>... own) {
  // Gradients are taken of what is inside.
  if (!std::is_constant_evaluated() && context.observer) return body(static_cast<Arguments&&>(own)...);
  LeafAddresses given;
  (given.add<!std::is_reference_v<decltype(own)>>(own), ...);
  recorder.open(tracer, given);
  WICK_TRY {
    if constexpr (std::is_void_v<decltype(body(static_cast<Arguments&&>(own)...))>) {
      body(static_cast<Arguments&&>(own)...);
      recorder.close({});
    } else {
      auto result = body(static_cast<Arguments&&>(own)...);
      recorder.close(LeafAddresses{}.add(result));
      return result;
    }
  }
  WICK_CATCH_ALL {
    recorder.abandon();
    WICK_RETHROW;
  }
}

}  // namespace wick::detail
