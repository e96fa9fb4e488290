// The derivative of a primitive operator: its rule, with the attributes that it was called with.
#pragma once

#include <wick/autograd/derivative.hpp>

namespace wick::detail {

/// An entry's inputs are the operands, and then the value of each symbolic attribute.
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
