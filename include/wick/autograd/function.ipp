#pragma once

#include <wick/autograd/function.hpp>
#include <wick/autograd/tape.hpp>

namespace wick::detail {

/// An entry's inputs are the tensors of the arguments, and it keeps those that were saved.
class FunctionDerivative final : public Derivative {
 public:
  FunctionDerivative(const FunctionCall& call, FunctionContext ctx, Flags is_differentiable)
      : name_{call.name},
        backward_{call.backward},
        ctx_{std::move(ctx)},
        is_differentiable_{std::move(is_differentiable)} {
    for (const Tensors& argument : call.arguments) counts_.push_back(argument.size());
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
    FunctionAccess::saved(*ctx).append(entry.kept.data(), static_cast<int>(entry.kept.size()));
    FunctionAccess::pass(*ctx) = Ref<Shared>::share(&pass);
    auto flag = active.begin();
    for (int argument = 0; const std::size_t count : counts_) {
      const auto first = std::exchange(flag, flag + static_cast<std::ptrdiff_t>(count));
      FunctionAccess::needs(*ctx)[argument++] = has_any({first, flag});
    }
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
  FunctionContext ctx_;              ///< Without the saved tensors.
  Flags is_differentiable_;          ///< One flag a result.
  std::vector<std::size_t> counts_;  ///< Of the tensors in each argument.
};

WICK_DECL void record_function(const FunctionCall& call) {
  Tape& tape = *Tape::current();
  FunctionContext ctx = FunctionAccess::make(static_cast<int>(call.arguments.size()));
  TapeEntry entry;
  for (int index = 0; const Tensors& argument : call.arguments) {
    FunctionAccess::needs(ctx)[index++] = tape.may_need_any(argument);
    entry.inputs.insert(entry.inputs.end(), argument.begin(), argument.end());
  }
  Flags is_differentiable;
  {
    const Tape pause{Tape::Kind::pause};
    const Pool<Tensor*> results = call.forward(ctx);
    const Pool<Tensor> saved = std::move(FunctionAccess::saved(ctx));
    entry.kept.assign(saved.begin(), saved.end());
    const Pool<Tensor> marked = std::move(FunctionAccess::non_differentiable(ctx));
    for (Tensor* result : results) {
      const Tensor inner = std::exchange(*result, entry.results.emplace_back(unlinked(*result)));
      // A saved result depends on the arguments through this step, which matters to second order.
      const auto is_inner = [&inner](const Tensor& tensor) { return Identity{tensor} == Identity{inner}; };
      if (ranges::none_of(entry.inputs, is_inner)) std::ranges::replace_if(entry.kept, is_inner, *result);
      is_differentiable.push_back(is_floating(inner.dtype()) && ranges::none_of(marked, is_inner) ? 1 : 0);
    }
  }
  entry.derivative = std::make_shared<FunctionDerivative>(call, std::move(ctx), std::move(is_differentiable));
  tape.record(entry);
}

}  // namespace wick::detail
