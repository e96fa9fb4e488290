// The derivative of a primitive operator: its rule, with the attributes that it was called with.
#pragma once

#include <wick/autograd/derivative.hpp>
#include <wick/autograd/rules/table.hpp>

namespace wick::detail {

/// An entry's inputs are the operands, and then the value of each symbolic attribute.
class PrimitiveDerivative final : public Derivative {
 public:
  PrimitiveDerivative(const Call& call, Location where)
      : op_{call.op}, where_{where}, operand_count_{static_cast<std::size_t>(call.input_count)} {
    for (const Word& word : std::span{call.attributes, static_cast<std::size_t>(call.attribute_count)})
      attributes_.push_back({word.bits, word.is_symbolic});
  }

  static Tensors inputs_of(const Call& call) {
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
      return Refusal{"the custom operator " + std::string{op_->name}, where_}.pull(entry, gradients, active, pass);
    const Composite composite{"grad", {entry.results[0], where_}};
    const Words words{*this, entry.inputs};
    Tensors pulled(entry.inputs.size());
    Backward call{.op = op_,
                  .inputs = std::span{entry.inputs}.first(operand_count_),
                  .results = entry.results,
                  .attributes = words.list,
                  .result_gradients = gradients,
                  .is_needed = active,
                  .input_gradients = pulled};
    apply_gradient_rule(call);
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
    Pool<const Tensor*> operands;
    for (const Tensor& operand : std::span{inputs}.first(operand_count_)) operands.push(&operand);
    Tensors results(static_cast<std::size_t>(describe(op_).outputs));
    dispatch({op_, where_, operands.begin(), operands.size(), words.list.data(), static_cast<int>(words.list.size())},
             results.data());
    return results;
  }

 private:
  struct Stored {
    i64 bits;
    bool is_symbolic;
  };

  /// The attributes, with the sizes that the symbolic ones point to.
  struct Words {
    Size sizes[max_attributes];
    std::vector<Word> list;

    Words(const PrimitiveDerivative& owner, const Tensors& inputs) {
      std::size_t next = owner.operand_count_;
      for (const auto& [bits, is_symbolic] : owner.attributes_) {
        if (is_symbolic) list.emplace_back(sizes[list.size()] = Size{bits, symbol_of(inputs[next++])});
        else list.emplace_back(bits);
      }
    }
  };

  Primitive op_;
  Location where_;
  std::size_t operand_count_;
  std::vector<Stored> attributes_;
};

}  // namespace wick::detail
