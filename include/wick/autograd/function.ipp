#pragma once

#include <algorithm>

#include <wick/autograd/function.hpp>
#include <wick/autograd/tape.hpp>

namespace wick {
namespace detail {

/// An entry's inputs are the tensors of the arguments, and it keeps those that were saved.
WICK_LAZY class FunctionDerivative final : public Derivative<> {
 public:
  /// Runs `forward`, and fills in the tensors of `entry`.
  FunctionDerivative(const FunctionCall& call, const Tape<>& tape, TapeEntry& entry)
      : name_{call.name}, backward_{call.backward} {
    for (const Tensors& argument : call.arguments) {
      counts_.push_back(argument.size());
      ctx_.needs_.push(tape.may_need_any(argument));
      entry.inputs.insert(entry.inputs.end(), argument.begin(), argument.end());
    }
    const Tape<> pause{Tape<>::Kind::pause};
    const Pool<Tensor*> results = call.forward(ctx_);
    const Pool<Tensor> saved = std::move(ctx_.saved_);
    entry.kept.assign(saved.begin(), saved.end());
    const Pool<Tensor> marked = std::move(ctx_.non_differentiable_);
    for (Tensor* result : results) {
      const Tensor inner = std::exchange(*result, entry.results.emplace_back(unlinked(*result)));
      // A saved result depends on the arguments through this entry, which matters to second order.
      const auto is_inner = [&inner](const Tensor& tensor) { return Identity{tensor} == Identity{inner}; };
      if (ranges::none_of(entry.inputs, is_inner))
        std::replace_if(entry.kept.begin(), entry.kept.end(), is_inner, *result);
      is_differentiable_.push_back(has_floats(inner) && ranges::none_of(marked, is_inner) ? 1 : 0);
    }
  }

  Flags spread(const TapeEntry&, const Flags&) const override { return is_differentiable_; }

  /// An argument for which `backward` gives nothing is unused, as in PyTorch.
  Uses uses(const TapeEntry& entry, const Uses& results, const Flags& active, const Tensors& pulled) const override {
    Uses found = Derivative::uses(entry, results, active, pulled);
    for (std::size_t index = 0; index < pulled.size(); ++index)
      if (!pulled[index].defined()) found[index] = false;
    return found;
  }

  Tensors pull(const TapeEntry& entry, const Tensors& gradients, const Flags& active,
               BackwardPass& pass) const override {
    const auto ctx = std::make_shared<FunctionContext>(ctx_);
    ctx->saved_.append(entry.kept.data(), static_cast<int>(entry.kept.size()));
    ctx->pass_ = Ref<Shared>::share(&pass);
    for (std::size_t argument = 0, first = 0; argument < counts_.size(); first += counts_[argument++])
      ctx->needs_[static_cast<int>(argument)] = has_any(Span{active}.subspan(first, counts_[argument]));
    Tensors given = gradients;
    for (std::size_t index = 0; index < given.size(); ++index)
      given[index] = gradient_for(entry.results[index], given[index]);

    const std::size_t queued = pass.callbacks.size();
    Tensors pulled = for_tensors(backward_(*ctx, given), entry.inputs.size());
    if (pass.callbacks.size() > queued) pass.kept_alive.push_back(ctx);
    for (std::size_t index = 0; index < pulled.size(); ++index)
      pulled[index] =
          active[index] != 0 && pulled[index].defined() ? fitted(pulled[index], entry.inputs[index]) : Tensor{};
    return pulled;
  }

 private:
  template <class... Parts>
  void fail(const Parts&... parts) const {
    reject(Tensor{}, {"grad"}, name_, "::backward ", parts...);
  }

  /// Drops the places of the arguments that hold no tensor, if `backward` gave them.
  Tensors for_tensors(const Tensors& given, std::size_t tensor_count) const {
    if (given.size() == tensor_count) return given;
    const std::size_t places = tensor_count + static_cast<std::size_t>(ranges::count(counts_, std::size_t{0}));
    if (given.size() != places) fail("gives ", given.size(), " gradients, not ", places);
    Tensors gradients;
    for (auto next = given.begin(); const std::size_t count : counts_) {
      if (count == 0 && (next++)->defined()) fail("gives a gradient for an argument that is no tensor");
      for (std::size_t index = 0; index < count; ++index) gradients.push_back(*next++);
    }
    return gradients;
  }

  /// As in PyTorch, a gradient may have any shape that its argument broadcasts to.
  Tensor fitted(const Tensor& gradient, const Tensor& x) const {
    const Rule sizes{.algebra = context.tracer ? &context.tracer->algebra() : nullptr};
    const int added = gradient.dim() - x.dim();
    bool fits = added >= 0;
    for (int dim = 0; fits && dim < x.dim(); ++dim)
      fits = !sizes.differ(raw_shape(x)[dim], 1) || !sizes.differ(raw_shape(x)[dim], raw_shape(gradient)[added + dim]);
    if (!fits) fail("gives a gradient of shape ", raw_shape(gradient), " for an argument of shape ", raw_shape(x));
    return sum_to(gradient.to(x.dtype()), x.sizes());
  }

  std::string name_;
  decltype(FunctionCall::backward) backward_;
  FunctionContext ctx_{Pool<bool>{}};  ///< Without the saved tensors.
  Flags is_differentiable_;            ///< One flag a result.
  List<std::size_t> counts_;           ///< Of the tensors in each argument.
};

WICK_LAZY_DECL void record_function(const FunctionCall& call) {
  Tape<>& tape = *Tape<>::current();
  TapeEntry entry;
  entry.derivative = make_derivative<FunctionDerivative<>>(call, tape, entry);
  tape.record(std::move(entry));
}

}  // namespace detail

WICK_LAZY_DECL void FunctionContext::queue_callback(std::function<void()> callback) const {
  auto* pass = static_cast<detail::BackwardPass*>(pass_.get());
  if (pass == nullptr || !pass->is_running) fail("queue_callback", "it can be called only during a backward pass");
  if (!callback) fail("queue_callback", "the callback is empty");
  pass->callbacks.push_back(std::move(callback));
}

}  // namespace wick
