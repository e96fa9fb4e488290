// What a tape keeps of one operation, and how gradients pass back through it.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include <wick/autograd/rule.hpp>
#include <wick/core/list.hpp>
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

template <class T>
using TensorMap = std::unordered_map<Identity, T, Identity::Hash>;

template <class Items, class Predicate>
Flags flags_where(const Items& items, Predicate holds) {
  Flags flags;
  for (const auto& item : items) flags.push_back(holds(item) ? 1 : 0);
  return flags;
}

WICK_LAZY bool has_any(Span<const char> flags) {
  return ranges::any_of(flags, [](char flag) { return flag != 0; });
}
inline bool is_defined(const Tensor& tensor) { return tensor.defined(); }
/// True for `f16` and `bf16` too, so that a cast to them does not cut a gradient off.
inline bool has_floats(const Tensor& tensor) { return issubdtype(tensor.dtype(), DTypeKind::floating); }

WICK_LAZY class TensorSet {
 public:
  bool contains(const Tensor& tensor) const { return members_.contains(tensor); }
  bool insert(const Tensor& tensor) { return members_.try_emplace(tensor).second; }
  void insert(const Tensors& tensors, const Flags& chosen) {
    for (std::size_t index = 0; index < tensors.size(); ++index)
      if (chosen[index] != 0) insert(tensors[index]);
  }
  Flags flags_for(const Tensors& tensors) const {
    return flags_where(tensors, [this](const Tensor& tensor) { return contains(tensor); });
  }

 private:
  TensorMap<char> members_;
};

/// For each of some values, a bool that says whether the loss uses it. A used value may still have a gradient of zero,
/// as behind `round`. The bool is symbolic where the answer depends on a traced `cond`.
using Uses = std::vector<Scalar>;

inline bool is_never(const Scalar& use) { return !use.is_symbolic() && !use.value<bool>(); }
inline bool is_always(const Scalar& use) { return !use.is_symbolic() && use.value<bool>(); }

WICK_LAZY Scalar either(const Scalar& a, const Scalar& b) {
  if (is_always(a) || is_never(b)) return a;
  return is_always(b) || is_never(a) ? b : a + b > 0;
}

WICK_LAZY Scalar any_of(const Uses& uses) {
  Scalar any = false;
  for (const Scalar& use : uses) any = either(any, use);
  return any;
}

/// The positions of a slice along one dimension.
struct SliceRange {
  int dim;
  i64 start;
  i64 length;
};

/// `gradient` with the very sizes of `x`, where the tracer knows equal ones under other names. Undefined becomes zeros.
WICK_LAZY Tensor gradient_for(const Tensor& x, const Tensor& gradient) {
  if (!gradient.defined()) return zero_gradient(x);
  return raw_shape(gradient) == raw_shape(x) ? gradient : reshape(gradient, x.sizes());
}

/// The backward pass of one call of `grad`.
struct BackwardPass final : Shared {
  List<std::function<void()>> callbacks;
  List<std::shared_ptr<const void>> kept_alive;  ///< What the callbacks may refer to.
  bool is_running = true;
};

WICK_LAZY class Derivative;

/// One operation. Its derivative holds no tensor of the function, so it can be applied again to others.
struct TapeEntry {
  Ref<Derivative<>> derivative;
  Tensors inputs;
  Tensors results;
  Tensors kept{};  ///< What else the backward pass reads.
};

/// A value is *active* if it depends on one whose gradient is asked for. Only active values get gradients.
WICK_LAZY class Derivative : public Shared {
 public:
  /// Which results are active, given which inputs are. At least one is.
  virtual Flags spread(const TapeEntry& entry, const Flags& /*active*/) const {
    return flags_where(entry.results, has_floats);
  }

  /// The gradients of the active inputs, from those of the results. On both sides undefined stands for zeros. Unless it
  /// is overridden, the results are the inputs.
  virtual Tensors pull(const TapeEntry&, const Tensors& gradients, const Flags& /*active*/, BackwardPass&) const {
    return gradients;
  }

  /// Which of the active inputs are used, given which results are. `pulled` is empty if `pull` has not run.
  virtual Uses uses(const TapeEntry& entry, const Uses& results, const Flags& /*active*/,
                    const Tensors& /*pulled*/) const {
    return Uses(entry.inputs.size(), any_of(results));
  }

  /// If the result is a slice of the first input at a fixed place, the tape puts its gradient there without `pull`.
  virtual std::optional<SliceRange> slice_range(const TapeEntry& /*entry*/) const { return std::nullopt; }

  /// True if `repeat` gives the results again, without effects. Control flow saves the results of other operations.
  virtual bool is_repeatable() const { return false; }
  virtual Tensors repeat(const Tensors& /*inputs*/) const { return {}; }
};

template <class Kind, class... Arguments>
Ref<Derivative<>> make_derivative(Arguments&&... arguments) {
  return Ref<Derivative<>>{new Kind(std::forward<Arguments>(arguments)...)};
}

/// Of something that has no gradient. That is an error only once a gradient arrives.
WICK_LAZY class NoDerivative : public Derivative<> {
 public:
  NoDerivative(std::string subject, Location where,
               const char* remedy = "detach its results, or give it one with wick::Function")
      : cause_{std::move(subject) + " has no gradient; " + remedy}, where_{where} {}

  Tensors pull(const TapeEntry&, const Tensors&, const Flags&, BackwardPass&) const override {
    raise_at({"grad", where_}, cause_);
  }

 private:
  std::string cause_;
  Location where_;
};

/// A primitive's rule, with the attributes that it was called with. An entry's inputs are the operands, and then the
/// value of each symbolic attribute.
WICK_LAZY class PrimitiveDerivative final : public Derivative<> {
 public:
  PrimitiveDerivative(const PrimitiveCall& call, Location where)
      : op_{call.op},
        where_{where},
        operand_count_{static_cast<std::size_t>(call.input_count)},
        attributes_(call.attributes, call.attributes + call.attribute_count) {}

  static Tensors inputs_of(const PrimitiveCall& call) {
    Tensors inputs;
    for (int index = 0; index < call.input_count; ++index) inputs.push_back(*call.inputs[index]);
    for (int index = 0; index < call.attribute_count; ++index)
      if (call.attributes[index].is_symbolic) inputs.push_back(tensor_of(*call.attributes[index].symbol, DType::i64));
    return inputs;
  }

  Flags spread(const TapeEntry& entry, const Flags& active) const override {
    return op_ == Op::detach ? Flags(1, 0) : Derivative::spread(entry, active);
  }

  Tensors pull(const TapeEntry& entry, const Tensors& gradients, const Flags& active,
               BackwardPass& pass) const override {
    if (op_ == custom_op)
      return NoDerivative<>{"the custom operator " + std::string{op_->name}, where_}.pull(entry, gradients, active,
                                                                                          pass);
    const Composite composite{"grad", {entry.results[0], where_}};
    const Words words{*this, entry.inputs};
    Tensors pulled(entry.inputs.size());
    const Span<const Tensor> operands{entry.inputs.data(), operand_count_};
    apply_gradient_rule({op_, operands, entry.results, words.list, gradients, active, pulled});
    return pulled;
  }

  std::optional<SliceRange> slice_range(const TapeEntry& entry) const override {
    if (!describe(op_).is_slice || entry.inputs.size() > 1) return std::nullopt;
    if (op_ == Op::slice && attributes_[3].bits != 1) return std::nullopt;
    const auto dim = static_cast<int>(attributes_[0].bits);
    const i64 start = attributes_[1].bits;
    const i64 size = raw_shape(entry.inputs[0])[dim];
    const i64 length = op_ == Op::select ? 1 : raw_shape(entry.results[0])[dim];
    if (size <= 0 || length <= 0) return std::nullopt;  // Dynamic or empty.
    return SliceRange{dim, start < 0 ? std::max<i64>(start + size, 0) : start, length};
  }

  bool is_repeatable() const override { return true; }

  Tensors repeat(const Tensors& inputs) const override {
    const Words words{*this, inputs};
    return bind_all(op_, where_, Span{inputs}.first(operand_count_), words.list);
  }

 private:
  /// The attributes, with the symbols that the symbolic ones have among `inputs`.
  struct Words {
    Symbol symbols[max_attributes];
    std::vector<Word> list;

    Words(const PrimitiveDerivative& owner, const Tensors& inputs) : list{owner.attributes_} {
      for (std::size_t index = 0, next = owner.operand_count_; index < list.size(); ++index)
        if (list[index].is_symbolic) list[index].symbol = &(symbols[index] = symbol_of(inputs[next++]));
    }
  };

  Primitive op_;
  Location where_;
  std::size_t operand_count_;
  std::vector<Word> attributes_;  ///< Their symbols are gone.
};

}  // namespace wick::detail
