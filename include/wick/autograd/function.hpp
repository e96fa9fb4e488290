// Functions that bring their own gradient, and functions that a trace keeps as one node.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include <wick/core/type_name.hpp>
#include <wick/module/call.hpp>
#include <wick/module/schema.hpp>
#include <wick/tensor/tensor.hpp>
#include <wick/trace/group.hpp>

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

/// What the `forward` of a `Function` leaves for its `backward`.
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

namespace detail {

/// One call of a `Function`, without its types.
struct FunctionCall {
  std::string_view name;
  std::vector<std::vector<Tensor>> arguments;  ///< The tensors of each.
  /// Runs `forward`, and says where the tensors of its result are.
  std::function<Pool<Tensor*>(FunctionContext&)> forward;
  /// Gives the gradients, in order and undefined where there is none, from those of the result's tensors.
  std::function<std::vector<Tensor>(FunctionContext&, const std::vector<Tensor>&)> backward;
};

/// Runs the call's `forward`, and puts it on the current tape as one entry.
WICK_LAZY_DECL void record_function(const FunctionCall& call);

/// The tensors of a nesting. With `gaps`, an absent optional counts as an undefined one.
template <class T>
std::vector<Tensor> tensors_in(const T& value, bool gaps) {
  std::vector<Tensor> tensors;
  const auto add = [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (TensorLike<Leaf>) tensors.push_back(leaf);
  };
  for_each_leaf(value, add, [&](int length) { tensors.resize(tensors.size() + (gaps && length == 0 ? 1 : 0)); });
  return tensors;
}

/// Calls `D::backward` with `gradient`, which is nested as the result is, or else with each of its parts.
template <class D, class Result>
std::vector<Tensor> call_backward(FunctionContext& ctx, const Result& gradient) {
  if constexpr (requires { D::backward(ctx, gradient); } || !(TupleLike<Result> || is_array<Result>))
    return tensors_in(D::backward(ctx, gradient), true);
  else return std::apply([&](const auto&... parts) { return tensors_in(D::backward(ctx, parts...), true); }, gradient);
}

template <class D, class Result, class... Arguments>
Result apply_under_tape(const Arguments&... arguments) {
  const auto result = std::make_shared<std::optional<Result>>();
  const auto forward = [&](FunctionContext& ctx) {
    return LeafAddresses{}.add(result->emplace(D::forward(ctx, arguments...))).tensors;
  };
  // Of the result, only its nesting is read.
  const auto backward = [result](FunctionContext& ctx, const std::vector<Tensor>& gradients) {
    Result gradient = result->value();
    const LeafAddresses places = LeafAddresses{}.add(gradient);
    for (std::size_t next = 0; Tensor * place : places.tensors) *place = gradients[next++];
    return call_backward<D>(ctx, gradient);
  };
  record_function({unqualified_name<D>(), {tensors_in(arguments, false)...}, forward, backward});
  return result->value();
}

}  // namespace detail

/// The base of a function with a gradient of its own. `D` has two static functions:
///
///     static Tensor forward(Context& ctx, Tensor x, double scale);
///     static auto backward(Context& ctx, Tensor gradient);
///
/// `backward` takes the gradient of each result. It gives one for each argument, with `std::nullopt` or an undefined
/// tensor where there is none; arguments that hold no tensor may be left out altogether.
template <class D>
struct Function {
  using Context = FunctionContext;

  /// Outside `grad`, this is just `forward`.
  template <class... Arguments>
  static constexpr auto apply(const Arguments&... arguments) {
    using Result = detail::Plain<decltype(D::forward(std::declval<Context&>(), arguments...))>;
    detail::Handler* tracer = nullptr;
    if (((tracer = detail::tracer_in(arguments)) || ...))
      static_cast<detail::GraphTracer*>(tracer)->ir().note_own_gradient(detail::unqualified_name<D>());
    if (!std::is_constant_evaluated() && detail::context.observer)
      return detail::apply_under_tape<D, Result>(arguments...);
    Context ctx{detail::Pool<bool>{static_cast<int>(sizeof...(Arguments))}};
    return Result(D::forward(ctx, arguments...));
  }
};

/// `function`, such that a trace records each call as one `call_module` node of that name. Lowering inlines it, and
/// `grad` looks inside. Unlike with `wrap`, the function is written in operators and needs no shape rule.
template <detail::Literal Name, class F>
constexpr auto allow_in_graph(F function) {
  return [function](const auto&... arguments) {
    bool untraced = false;
    detail::GraphTracer* tracer = std::is_constant_evaluated() ? nullptr : detail::current_tracer();
    const detail::Scoped allowed{tracer ? tracer->recorder.is_in_allowed_call : untraced, true};
    return detail::call_as_group(Name.view(), function, arguments...);
  };
}

}  // namespace wick
