// What the `forward` of a `Function` leaves for its `backward`.
#pragma once

#include <functional>
#include <span>

#include <wick/core/type_name.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick {
namespace detail {

struct KeptValue : Shared {
  Text name;
  std::uint64_t type = 0;
  constexpr ~KeptValue() override {}  // NOLINT(modernize-use-equals-default)
};

template <class T>
struct KeptValueOf final : KeptValue {
  T value;
  constexpr explicit KeptValueOf(T given) : value(std::move(given)) {}
  constexpr ~KeptValueOf() override {}  // NOLINT(modernize-use-equals-default)
};

WICK_LAZY class FunctionDerivative;

}  // namespace detail

class FunctionContext {
 public:
  /// `needs` has a flag for each argument.
  WICK_LAZY constexpr explicit FunctionContext(detail::Pool<bool> needs) : needs_{std::move(needs)} {}

  /// Replaces the tensors that were saved before.
  template <std::derived_from<Tensor>... Tensors>
  constexpr void save_for_backward(const Tensors&... tensors) {
    saved_ = detail::pool_of<Tensor>(std::initializer_list<Tensor>{tensors...});
  }
  constexpr std::span<const Tensor> saved_tensors() const { return {saved_.begin(), saved_.end()}; }
  /// `auto [x, y] = ctx.saved_tensors<2>();`
  template <std::size_t Count>
  constexpr std::array<Tensor, Count> saved_tensors() const {
    if (saved_tensors().size() != Count) fail("saved_tensors", saved_.size(), " tensors were saved, not ", Count);
    std::array<Tensor, Count> tensors{};
    std::copy(saved_.begin(), saved_.end(), tensors.begin());
    return tensors;
  }

  /// Says that these results of `forward` have no gradient, in place of those that were marked before. `backward` still
  /// takes one for each, which holds zeros.
  template <std::derived_from<Tensor>... Tensors>
  constexpr void mark_non_differentiable(const Tensors&... results) {
    non_differentiable_ = detail::pool_of<Tensor>(std::initializer_list<Tensor>{results...});
  }

  /// One flag for each argument of `apply`, tensor or not.
  constexpr std::span<const bool> needs_input_grad() const { return {needs_.begin(), needs_.end()}; }
  constexpr bool needs_input_grad(int argument) const {
    if (argument < 0 || argument >= needs_.size())
      fail("needs_input_grad", "there is no argument ", argument, ": the function has ", needs_.size());
    return needs_[argument];
  }

  /// Keeps a copy of a value that is no tensor, in place of an earlier one of that name.
  template <class T>
  constexpr void keep(std::string_view name, T value) {
    static_assert(!std::is_base_of_v<Tensor, T>, "keep a tensor with save_for_backward");
    detail::Ref<detail::KeptValue> kept{new detail::KeptValueOf<T>{std::move(value)}};
    kept->name << name;
    kept->type = detail::type_id<T>;
    values_.push(kept);
  }
  /// It is an error if nothing of that name and of exactly that type was kept.
  template <class T>
  constexpr const T& kept(std::string_view name) const {
    int index = values_.size() - 1;
    while (index >= 0 && values_[index]->name.view() != name) --index;
    if (index < 0) fail("kept", "nothing was kept as '", name, "'");
    if (values_[index]->type != detail::type_id<T>) fail("kept", "'", name, "' is no ", detail::type_name<T>.view());
    return static_cast<const detail::KeptValueOf<T>&>(*values_[index]).value;
  }

  /// Runs `callback` once, after every gradient of this backward pass and after the callbacks queued before it. It is
  /// an error outside a backward pass. While tracing, what the callback does is recorded.
  WICK_LAZY_DECL void queue_callback(std::function<void()> callback) const;

 private:
  WICK_LAZY friend class detail::FunctionDerivative;

  template <class... Parts>
  [[noreturn]] static void fail(const char* operation, const Parts&... parts) {
    detail::raise_at({operation}, detail::Text{}.write(parts...).view());
  }

  detail::Pool<Tensor> saved_;
  detail::Pool<Tensor> non_differentiable_;
  detail::Pool<bool> needs_;
  detail::Pool<detail::Ref<detail::KeptValue>> values_;
  detail::Ref<detail::Shared> pass_;  ///< The `BackwardPass`, in `backward`.
};

}  // namespace wick
