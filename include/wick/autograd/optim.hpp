// Optimisers, with the arithmetic of torch.optim, and gradient clipping.
//
// An optimiser is a module that is made for another. Its state is in buffers, so it is compiled into a training step
// and saved with it. `lr` is an attribute, and can be set without compiling again. `step` assigns the parameters that
// have a gradient and that the loss used, and leaves the others and their state alone. If it refuses its arguments,
// nothing has changed.
#pragma once

#include <wick/autograd/gradients.hpp>
#include <wick/module/module.hpp>

namespace wick {
namespace optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

struct AdamOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
};

struct AdamWOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;
};

}  // namespace optim

namespace detail {

/// What an optimiser keeps for one parameter, under PyTorch's names. It has only the buffers that it needs.
struct ParameterState {
  std::optional<Buffer> step;  ///< The number of updates so far.
  std::optional<Buffer> momentum_buffer;
  std::optional<Buffer> exp_avg;
  std::optional<Buffer> exp_avg_sq;
  std::optional<Buffer> max_exp_avg_sq;
  WICK_MODULE(ParameterState, step, momentum_buffer, exp_avg, exp_avg_sq, max_exp_avg_sq);
};

class Optimizer {
 public:
  Attribute<double> lr;
  double weight_decay;
  std::vector<ParameterState> state;  ///< In the order of `named_parameters`, frozen ones included.
  WICK_MODULE(Optimizer, lr, weight_decay, state, ignore(Optimizer));

 protected:
  struct Update {
    TensorMember& parameter;
    Tensor gradient;
    ParameterState& state;
    Scalar is_due;  ///< False for a parameter that is skipped, as one whose gradient is None in PyTorch.
  };

  WICK_LAZY_DECL Optimizer(const char* name, const List<NamedSlot>& slots, double rate, double decay);

  /// Gives each parameter that can be trained a step count, and zeros of its own type for each of `buffers`.
  WICK_LAZY_DECL void keep(std::initializer_list<std::optional<Buffer> ParameterState::*> buffers);
  /// Pairs the gradients with the parameters among `slots`, and checks all that could stop a step half-way.
  WICK_LAZY_DECL List<Update> updates(const List<NamedSlot>& slots, const Gradients& gradients);
  WICK_LAZY_DECL void require(bool holds, const char* rule, double value) const;

  template <class M>
  static List<NamedSlot> slots_to_write(M& module) {
    static_assert(!std::is_const_v<M>, "step changes the module, so the method that calls it cannot be const");
    return slots_of(module);
  }

 private:
  const char* name_;
  List<std::pair<std::string, Type>> parameters_;
};

}  // namespace detail

namespace optim {

/// Gradient descent, with optional momentum.
class SGD : public detail::Optimizer {
 public:
  double momentum;
  double dampening;
  bool nesterov;
  WICK_MODULE(SGD, base(detail::Optimizer), momentum, dampening, nesterov);

  /// Only the parameters' names and types are read, so they need not be loaded yet.
  template <Module M>
  explicit SGD(const M& module, const SGDOptions& options = {}) : SGD{detail::slots_of(module), options} {}

  template <Module M>
  void step(M& module, const Gradients& gradients) {
    apply(updates(slots_to_write(module), gradients));
  }

 private:
  WICK_LAZY_DECL SGD(const detail::List<detail::NamedSlot>& slots, const SGDOptions& options);
  WICK_LAZY_DECL void apply(const detail::List<Update>& all) const;
  WICK_LAZY_DECL void apply_one(const Update& update) const;
};

/// Adam, whose weight decay is added to the gradient.
class Adam : public detail::Optimizer {
 public:
  std::pair<double, double> betas;
  double eps;
  bool decoupled_weight_decay;
  WICK_MODULE(Adam, base(detail::Optimizer), betas, eps, decoupled_weight_decay);

  /// Only the parameters' names and types are read, so they need not be loaded yet.
  template <Module M>
  explicit Adam(const M& module, const AdamOptions& options = {}) : Adam{detail::slots_of(module), options, false} {}

  template <Module M>
  void step(M& module, const Gradients& gradients) {
    apply(updates(slots_to_write(module), gradients));
  }

 protected:
  WICK_LAZY_DECL Adam(const detail::List<detail::NamedSlot>& slots, const AdamOptions& options, bool is_decoupled);

 private:
  WICK_LAZY_DECL void apply(const detail::List<Update>& all) const;
  WICK_LAZY_DECL void apply_one(const Update& update) const;
};

/// Adam, whose weight decay shrinks the parameters directly.
class AdamW : public Adam {
 public:
  WICK_MODULE(AdamW, base(Adam));

  template <Module M>
  explicit AdamW(const M& module, const AdamWOptions& options = {})
      : Adam{detail::slots_of(module),
             {options.lr, options.betas, options.eps, options.weight_decay, options.amsgrad},
             true} {}
};

}  // namespace optim

/// Scales the gradients alike, so that their norm as one vector is at most `max_norm`. Returns the norm that they had.
WICK_LAZY_DECL Tensor clip_grad_norm(Gradients& gradients, const Scalar& max_norm, double norm_type = 2);

/// Brings every element of the gradients into the range from `-clip_value` to `clip_value`.
WICK_LAZY_DECL void clip_grad_value(Gradients& gradients, const Scalar& clip_value);

}  // namespace wick
