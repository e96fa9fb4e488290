// What differentiation keeps of one step of a function, and how gradients pass back through it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <wick/autograd/rule.hpp>
#include <wick/tensor/scalar_math.hpp>

namespace wick::detail {

using Tensors = std::vector<Tensor>;
using Flags = std::vector<char>;

/// Which value a tensor is: a value of the graph being traced, or a storage. Whoever holds one keeps the tensor alive.
struct Identity {
  const Shared* cell;
  int id;

  Identity(const Tensor& tensor) : cell{content_of(tensor).cell.get()}, id{content_of(tensor).id} {}
  friend bool operator==(const Identity&, const Identity&) = default;

  struct Hash {
    std::size_t operator()(const Identity& value) const {
      return std::hash<const void*>{}(value.cell) + static_cast<std::size_t>(value.id);
    }
  };
};

using TensorMap = std::unordered_map<Identity, Tensor, Identity::Hash>;

class TensorSet {
 public:
  bool contains(const Tensor& tensor) const { return members_.contains(tensor); }
  bool insert(const Tensor& tensor) { return members_.insert(tensor).second; }
  void insert(const Tensors& tensors, const Flags& chosen) {
    for (std::size_t index = 0; index < tensors.size(); ++index)
      if (chosen[index] != 0) insert(tensors[index]);
  }
  Flags flags_for(const Tensors& tensors) const {
    Flags flags;
    for (const Tensor& tensor : tensors) flags.push_back(contains(tensor) ? 1 : 0);
    return flags;
  }

 private:
  std::unordered_set<Identity, Identity::Hash> members_;
};

inline bool has_any(const Flags& flags) { return ranges::count(flags, 0) != std::ssize(flags); }

inline Flags defined_among(const Tensors& tensors) {
  Flags flags;
  for (const Tensor& tensor : tensors) flags.push_back(tensor.defined() ? 1 : 0);
  return flags;
}

/// For each of some values, a bool that says whether the loss uses it. A used value may still have a gradient of zero,
/// as behind `round`. The bool is symbolic where the answer depends on a traced `cond`.
using Uses = std::vector<Scalar>;

inline bool is_never(const Scalar& use) { return !use.is_symbolic() && !use.value<bool>(); }
inline bool is_always(const Scalar& use) { return !use.is_symbolic() && use.value<bool>(); }

inline Scalar any_of(const Uses& uses) {
  if (ranges::any_of(uses, is_always)) return true;
  Scalar any = false;
  for (const Scalar& use : uses)
    if (use.is_symbolic()) any = is_never(any) ? use : any + use > 0;
  return any;
}

/// The positions of a slice along one dimension.
struct SliceRange {
  int dim;
  i64 start;
  i64 length;
};

/// `gradient` with the very sizes of `x`, where the tracer knows equal ones under other names. Undefined becomes zeros.
inline Tensor gradient_for(const Tensor& x, const Tensor& gradient) {
  if (!gradient.defined()) return zero_gradient(x);
  return raw_shape(gradient) == raw_shape(x) ? gradient : reshape(gradient, x.sizes());
}

/// One call of `grad`, on its way back.
struct BackwardPass final : Shared {
  std::vector<std::function<void()>> callbacks;
  std::vector<std::shared_ptr<const void>> kept_alive;  ///< What the callbacks may refer to.
  bool is_running = true;
};

class Derivative;

/// One step. Its derivative holds no tensor of the function, so the step can be taken again on others.
struct TapeEntry {
  std::shared_ptr<const Derivative> derivative;
  Tensors inputs;
  Tensors results;
  Tensors kept{};  ///< What else the way back reads.
};

/// A value is *active* if it depends on one whose gradient is asked for. Only active values get gradients.
class Derivative {
 public:
  Derivative() = default;
  Derivative(const Derivative&) = delete;
  Derivative& operator=(const Derivative&) = delete;
  virtual ~Derivative() = default;

  /// Which results are active, given which inputs are. At least one is.
  virtual Flags spread(const TapeEntry& entry, const Flags& /*active*/) const {
    Flags flags;
    for (const Tensor& result : entry.results) flags.push_back(is_floating(result.dtype()) ? 1 : 0);
    return flags;
  }

  /// The gradients of the active inputs, from those of the results. On both sides undefined stands for zeros.
  virtual Tensors pull(const TapeEntry& entry, const Tensors& gradients, const Flags& active,
                       BackwardPass& pass) const = 0;

  /// Which of the active inputs are used, given which results are. `pulled` is empty if `pull` has not run.
  virtual Uses uses(const TapeEntry& entry, const Uses& results, const Flags& /*active*/,
                    const Tensors& /*pulled*/) const {
    return Uses(entry.inputs.size(), any_of(results));
  }

  /// If the result is a slice of the first input at a fixed place, the tape puts its gradient there without `pull`.
  virtual std::optional<SliceRange> slice_range(const TapeEntry& /*entry*/) const { return std::nullopt; }

  /// True if `repeat` gives the results again, without effects. Control flow saves the results of other steps.
  virtual bool is_repeatable() const { return false; }
  virtual Tensors repeat(const Tensors& /*inputs*/) const { return {}; }
};

/// Of something that has no gradient. That is an error only once a gradient arrives.
class Refusal : public Derivative {
 public:
  Refusal(std::string subject, Location where,
          const char* remedy = "detach its results, or give it one with wick::Function")
      : subject_{std::move(subject)}, where_{where}, remedy_{remedy} {}

  Tensors pull(const TapeEntry&, const Tensors&, const Flags&, BackwardPass&) const override {
    raise_at({"grad", where_}, subject_ + " has no gradient; " + remedy_);
  }

 private:
  std::string subject_;
  Location where_;
  const char* remedy_;
};

/// Of a step whose result is its input.
class Passage final : public Derivative {
 public:
  Tensors pull(const TapeEntry&, const Tensors& gradients, const Flags&, BackwardPass&) const override {
    return gradients;
  }
};

}  // namespace wick::detail
