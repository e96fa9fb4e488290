// Calls that a trace keeps as one node: leaf modules, and whatever else is grouped.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

/// The tensors and symbolic scalars inside some values, which a group replaces as they enter and leave it.
struct LeafAddresses {
  Pool<Tensor*> tensors;
  Pool<Scalar*> scalars;

  template <class T>
  constexpr LeafAddresses& add(T& value) {
    const auto note = [this]<class Leaf>(const Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, Tensor>) {
        if (leaf.defined()) tensors.push(const_cast<Tensor*>(&leaf));
      } else if constexpr (std::is_same_v<Leaf, Scalar>) {
        if (leaf.is_symbolic()) scalars.push(const_cast<Scalar*>(&leaf));
      }
    };
    for_each_leaf(value, note, [](int) {});
    return *this;
  }

  template <bool Wanted, class T>
  constexpr void add_if([[maybe_unused]] T& value) {
    if constexpr (Wanted) add(value);
  }
};

/// How a tracer that has leaves records a call of one.
class LeafRecorder {
 public:
  /// Of the module whose call has just been entered.
  virtual bool is_leaf(Handler& tracer) = 0;
  virtual void open(Handler& tracer, const LeafAddresses& arguments) = 0;
  virtual void close(const LeafAddresses& results) = 0;
  /// For an exception that leaves the call.
  virtual void abandon() = 0;

 protected:
  ~LeafRecorder() = default;
};

/// A copy of an argument whose tensors can be replaced, and otherwise the argument itself.
template <class Argument>
using LeafArgument =
    std::conditional_t<is_nesting<std::remove_cvref_t<Argument>>(), std::remove_cvref_t<Argument>, Argument&&>;

/// Calls `body` between `recorder.open` and `recorder.close`.
template <class Recorder, class Body, class... Arguments>
constexpr auto call_grouped(Recorder& recorder, Handler& tracer, Body body, Arguments&&... arguments) {
  std::tuple<LeafArgument<Arguments>...> own{static_cast<Arguments&&>(arguments)...};
  return std::apply(
      [&](auto&... each) {
        // Gradients are taken of what is inside.
        if (!std::is_constant_evaluated() && context.observer) return body(static_cast<Arguments&&>(each)...);
        LeafAddresses given;
        (given.add_if<is_nesting<std::remove_cvref_t<Arguments>>()>(each), ...);
        recorder.open(tracer, given);
        try {
          if constexpr (std::is_void_v<decltype(body(static_cast<Arguments&&>(each)...))>) {
            body(static_cast<Arguments&&>(each)...);
            recorder.close({});
          } else {
            auto result = body(static_cast<Arguments&&>(each)...);
            recorder.close(LeafAddresses{}.add(result));
            return result;
          }
        } catch (...) {
          recorder.abandon();
          throw;
        }
      },
      own);
}

}  // namespace wick::detail
