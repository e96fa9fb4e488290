// Optimisers, with the arithmetic of torch.optim, and gradient accumulation and clipping.
//
// An optimiser is a module that is made for another. Its state is in buffers, so it is compiled into a training step
// and saved with it. `lr` is an attribute, and can be set without compiling again. `step` assigns the parameters that
// have a gradient and that the loss used, and leaves the others and their state alone. If it refuses its arguments,
// nothing has changed.
#pragma once

#include <wick/autograd/gradients.hpp>
#include <wick/autograd/trainable.hpp>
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

struct RMSpropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;
};

}  // namespace optim

namespace detail {

/// What an optimiser keeps for one parameter, under PyTorch's names. It has only the buffers that it needs.
/// `parameter_state_of` lists these names too.
struct ParameterState {
  std::optional<Buffer> step;  ///< The number of updates so far.
  std::optional<Buffer> momentum_buffer;
  std::optional<Buffer> exp_avg;
  std::optional<Buffer> exp_avg_sq;
  std::optional<Buffer> max_exp_avg_sq;
  std::optional<Buffer> square_avg;
  std::optional<Buffer> grad_avg;
  std::optional<Buffer> grad_sum;
  WICK_MODULE(ParameterState, step, momentum_buffer, exp_avg, exp_avg_sq, max_exp_avg_sq, square_avg, grad_avg,
              grad_sum);
};

/// A state for each parameter of another module.
class ParameterStates {
 public:
  /// In the order of `named_parameters`. Until its parameter's first update, a state is zeros that take no memory, so a
  /// frozen parameter costs nothing and can still be unfrozen.
  std::vector<ParameterState> state;
  WICK_MODULE(ParameterStates, state, ignore(ParameterStates));

 protected:
  struct Update {
    TensorMember& parameter;
    Tensor gradient;
    ParameterState& state;
    Scalar is_due;  ///< False for a parameter that is skipped, as one whose gradient is None in PyTorch.
  };

  WICK_LAZY_DECL ParameterStates(const char* name, const List<NamedSlot>& slots);

  /// Gives each parameter that can be trained a step count, and zeros of its own type for each of `buffers`.
  WICK_LAZY_DECL void keep(std::initializer_list<std::optional<Buffer> ParameterState::*> buffers);
  /// Pairs the gradients with the parameters among `slots`, and checks all that could stop a step half-way.
  WICK_LAZY_DECL List<Update> updates(const List<NamedSlot>& slots, const Gradients& gradients);
  WICK_LAZY_DECL void require(bool holds, const char* rule, double value) const;

  template <class M>
  static List<NamedSlot> slots_to_write(M& module) {
    static_assert(!is_read_only<M>, "step changes the module, so the method that calls it cannot be const");
    return trainable_slots(module);
  }

 private:
  const char* name_;
  List<std::pair<std::string, Type>> parameters_;
};

class Optimizer : public ParameterStates {
 public:
  Attribute<double> lr;
  double weight_decay;
  WICK_MODULE(Optimizer, lr, weight_decay, base(ParameterStates));

 protected:
  WICK_LAZY_DECL Optimizer(const char* name, const List<NamedSlot>& slots, double rate, double decay);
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
  template <detail::Trainable M>
  explicit SGD(const M& module, const SGDOptions& options = {}) : SGD{detail::trainable_slots(module), options} {}

  template <detail::Steppable M>
  void step(M&& module, const Gradients& gradients) {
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
  template <detail::Trainable M>
  explicit Adam(const M& module, const AdamOptions& options = {})
      : Adam{detail::trainable_slots(module), options, false} {}

  template <detail::Steppable M>
  void step(M&& module, const Gradients& gradients) {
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

  template <detail::Trainable M>
  explicit AdamW(const M& module, const AdamWOptions& options = {})
      : Adam{detail::trainable_slots(module),
             {options.lr, options.betas, options.eps, options.weight_decay, options.amsgrad},
             true} {}
};

/// Divides the gradient by the root of a moving average of its square.
class RMSprop : public detail::Optimizer {
 public:
  double alpha;
  double eps;
  double momentum;
  bool centered;
  WICK_MODULE(RMSprop, base(detail::Optimizer), alpha, eps, momentum, centered);

  /// Only the parameters' names and types are read, so they need not be loaded yet.
  template <detail::Trainable M>
  explicit RMSprop(const M& module, const RMSpropOptions& options = {})
      : RMSprop{detail::trainable_slots(module), options} {}

  template <detail::Steppable M>
  void step(M&& module, const Gradients& gradients) {
    apply(updates(slots_to_write(module), gradients));
  }

 private:
  WICK_LAZY_DECL RMSprop(const detail::List<detail::NamedSlot>& slots, const RMSpropOptions& options);
  WICK_LAZY_DECL void apply(const detail::List<Update>& all) const;
  WICK_LAZY_DECL void apply_one(const Update& update) const;
};

/// Adds up the gradients of several batches in buffers, which last from one call of a compiled program to the next.
class GradientAccumulator : public detail::ParameterStates {
 public:
  WICK_MODULE(GradientAccumulator, base(detail::ParameterStates));

  template <detail::Trainable M>
  explicit GradientAccumulator(const M& module)
      : ParameterStates{"GradientAccumulator", detail::trainable_slots(module)} {
    keep({&detail::ParameterState::grad_sum});
  }

  template <detail::Trainable M>
  void add(const M& module, const Gradients& gradients) {
    add_all(updates(detail::trainable_slots(module), gradients));
  }

  /// The sums for the parameters that are not frozen, which then start again from zero.
  template <detail::Trainable M>
  Gradients take(const M& module) {
    return take_all(detail::trainable_slots(module));
  }

 private:
  WICK_LAZY_DECL static void add_all(const detail::List<Update>& all);
  WICK_LAZY_DECL Gradients take_all(const detail::List<detail::NamedSlot>& slots);
};

}  // namespace optim

/// Scales the gradients alike, so that their norm as one vector is at most `max_norm`. Returns the norm that they had.
WICK_LAZY_DECL Tensor clip_grad_norm(Gradients& gradients, const Scalar& max_norm, double norm_type = 2);

/// Brings every element of the gradients into the range from `-clip_value` to `clip_value`.
WICK_LAZY_DECL void clip_grad_value(Gradients& gradients, const Scalar& clip_value);

}  // namespace wick
