// What constant folding is handed: the frozen members, and the portable kernels, whose bits are the same on every CPU.
// The steps are written down, so that code which was lowered for one set of weights can be given another.
#pragma once

#include <wick/core/hash_index.hpp>
#include <wick/eager/eager.hpp>
#include <wick/module/first_value.hpp>
#include <wick/passes/constants.hpp>

namespace wick::detail {

/// For each member of a module: its elements if it is frozen, and otherwise null.
using FrozenSlots = Pool<Ref<Storage>>;

/// An operator with its attributes.
struct Operation {
  Primitive op{};
  std::uint16_t dynamic = 0;
  Pool<i64> attributes;
};

/// Methods that fold the same expression of the weights share its result.
class Evaluator {
 public:
  /// There are no results if the operator fails.
  Pool<Elements> evaluate(const Operation& operation, const Pool<Elements>& operands) {
    Pool<i64> key = operation.attributes;
    for (const Elements& operand : operands) {
      key.append(operand.type.shape.sizes, operand.type.shape.rank);
      key.push(operand.type.shape.rank);
      key.push(static_cast<i64>(reinterpret_cast<std::uintptr_t>(operand.storage.get())));
    }
    for (const int word : {static_cast<int>(Op{operation.op}), int{operation.dynamic}, operands.size()}) key.push(word);
    std::uint64_t hash = 0;
    for (const i64 word : key) hash = extend_hash(hash, word);
    int found = index_.find(hash, [&](int known) { return known_[known].key == key; });
    if (found < 0) index_.insert(hash, found = known_.push({std::move(key), operands, run(operation, operands)}));
    return known_[found].results;
  }

 private:
  /// The operands are kept, so that no other tensor gets their addresses.
  struct Evaluation {
    Pool<i64> key;
    Pool<Elements> operands;
    Pool<Elements> results;
  };

  static Pool<Elements> run(const Operation& operation, const Pool<Elements>& operands) {
    Pool<Tensor> tensors;
    for (const Elements& operand : operands) tensors.push(make_tensor(operand.type, operand.storage));
    Pool<const Tensor*> inputs;
    for (int index = 0; index < tensors.size() - std::popcount(operation.dynamic); ++index)
      inputs.push(&tensors[index]);
    Pool<Word> words;
    int size = inputs.size();
    for (const i64 word : operation.attributes)
      words.push(DynamicAttributes{operation.dynamic}.has(static_cast<std::size_t>(words.size()))
                     ? tensors[size++].item<i64>()
                     : word);
    Tensor outputs[max_outputs];
    try {
      run_on_instruction_set(0, {operation.op, {}, inputs.begin(), inputs.size(), words.begin(), words.size()},
                             outputs);
    } catch (const Error&) {
      return {};
    }
    Pool<Elements> results;
    for (int index = 0; index < describe(operation.op).outputs; ++index)
      results.push({content_of(outputs[index]).type, Ref<Storage>::share(&content_of(outputs[index]).storage())});
    return results;
  }

  Pool<Evaluation> known_;
  HashIndex index_;
};

/// How one method's constants follow from its graph's own and from the frozen members. It holds no weights.
struct Recipe {
  /// A member, a constant of the graph, or else the result of a step.
  struct Item {
    int member = -1;
    Ref<Storage> literal{};
  };
  struct TypedItem {
    Type type;
    int item = 0;
  };
  /// The value of a result that is one bool, on which a branch may have been inlined.
  enum class Condition : std::uint8_t { none, fails, holds };
  struct Step {
    Operation operation;
    Pool<TypedItem> operands{};
    Pool<TypedItem> results{};
    Condition condition{};
  };

  Pool<Item> items;
  Pool<Step> steps;
  bool is_general = true;  ///< False if the code relies on two members having the same elements.

  /// Gives `values` the elements of each item, or returns false if these weights would have given other code.
  bool follow(const FrozenSlots& frozen, Evaluator& evaluator, Pool<Ref<Storage>>& values) const {
    for (const Item& item : items) values.push(item.member < 0 ? item.literal : frozen[item.member]);
    for (const Step& step : steps) {
      Pool<Elements> operands;
      for (const auto& [type, item] : step.operands) operands.push({type, values[item]});
      const Pool<Elements> results = evaluator.evaluate(step.operation, operands);
      if (results.empty() || condition_of(results[0]) != step.condition) return false;
      for (int index = 0; index < results.size(); ++index) {
        if (results[index].type != step.results[index].type) return false;
        values[step.results[index].item] = results[index].storage;
      }
    }
    return true;
  }

  static Condition condition_of(const Elements& result) {
    if (result.type != Type{DType::boolean}) return Condition::none;
    return result.storage->data()[0] != 0 ? Condition::holds : Condition::fails;
  }
};

/// Folds one graph's constants, and writes the recipe.
class Folding final : public KnownWeights {
 public:
  Recipe recipe;
  Pool<Ref<Storage>> values;  ///< Of the recipe's items.

  Folding(const Graph& graph, const FrozenSlots& frozen, Evaluator& evaluator)
      : frozen_{frozen}, evaluator_{evaluator} {
    for (const Ref<Storage>& literal : ir_of(graph).constants) item_of(literal);
  }

  /// Elements that are new here are those of a constant that lowering or a user's pass made.
  int item_of(const Ref<Storage>& storage) { return item_of(storage, {.literal = storage}); }

  Elements frozen(const Ir& ir, Node read) override {
    const int member = ir.nodes[read].target;
    if (!frozen_[member]) return {};
    const int item = item_of(frozen_[member], {.member = member});
    recipe.is_general &= recipe.items[item].member == member;
    return {ir.type(ir.result(read)), frozen_[member]};
  }

  Pool<Elements> evaluate(const Ir& ir, Node call, const Pool<Elements>& operands) override {
    const NodeRecord& record = ir.nodes[call];
    if (record.op == custom_op) return {};  // Its bits may depend on the CPU that compiles.
    Recipe::Step step{{record.op, record.dynamic, {}}};
    step.operation.attributes.append(ir.attributes_of(call).data(), record.attributes.count);
    Pool<Elements> results = evaluator_.evaluate(step.operation, operands);
    if (results.empty()) return results;
    step.condition = Recipe::condition_of(results[0]);
    for (const Elements& operand : operands) step.operands.push({operand.type, item_of(operand.storage)});
    for (const Elements& result : results) step.results.push({result.type, item_of(result.storage, {})});
    recipe.steps.push(std::move(step));
    return results;
  }

 private:
  int item_of(const Ref<Storage>& storage, const Recipe::Item& if_new) {
    const auto address = reinterpret_cast<std::uintptr_t>(storage.get());
    int item = items_.find(address);
    if (item >= 0) return item;
    items_.insert(address, item = values.push(storage));
    recipe.items.push(if_new);
    return item;
  }

  const FrozenSlots& frozen_;
  Evaluator& evaluator_;
  HashIndex items_;
};

}  // namespace wick::detail
