// What constant folding is handed: the frozen members, and the portable kernels, whose bits are the same on every CPU.
// The steps are written down, so that code which was lowered for one set of weights can be given another.
#pragma once

#include <map>

#include <wick/eager/eager.hpp>
#include <wick/kernels/table.hpp>
#include <wick/passes/passes.hpp>

namespace wick::detail {

/// For each member of a module: its elements if it is frozen, and otherwise null.
using FrozenSlots = Pool<Ref<Storage>>;

/// The elements of a member or of its start value. Null if it is not loaded.
inline Ref<Storage> loaded_elements(const Tensor& value) {
  const Content& given = content_of(value);
  const Content& content = given.kind == Content::Kind::filled ? with_elements(given) : given;
  return content.kind == Content::Kind::real ? Ref<Storage>::share(&content.storage()) : Ref<Storage>{};
}

/// An operator with its attributes.
struct Operation {
  Op op{};
  std::uint16_t dynamic = 0;
  std::vector<i64> attributes;
};

/// Methods that fold the same expression of the weights share its result.
class Evaluator {
 public:
  using Results = std::optional<std::vector<Elements>>;

  explicit Evaluator(const Catalogue& catalogue) : catalogue_{catalogue} {}

  Results evaluate(const Operation& operation, std::span<const Elements> operands) {
    std::vector<i64> key = operation.attributes;
    for (const Elements& operand : operands) {
      key.insert(key.end(), operand.type.shape.begin(), operand.type.shape.end());
      key.insert(key.end(),
                 {operand.type.shape.rank, static_cast<i64>(reinterpret_cast<std::uintptr_t>(operand.storage.get()))});
    }
    key.insert(key.end(), {static_cast<i64>(operation.op), operation.dynamic, std::ssize(operands)});
    const auto [entry, is_new] = known_.try_emplace(std::move(key));
    if (is_new) entry->second = {{operands.begin(), operands.end()}, run(operation, operands)};
    return entry->second.results;
  }

 private:
  /// The operands are kept, so that no other tensor gets their addresses.
  struct Evaluation {
    std::vector<Elements> operands;
    Results results;
  };

  Results run(const Operation& operation, std::span<const Elements> operands) const {
    Pool<Tensor> tensors;
    for (const Elements& operand : operands) tensors.push(make_tensor(operand.type, operand.storage));
    Pool<const Tensor*> inputs;
    for (int index = 0; index < tensors.size() - std::popcount(operation.dynamic); ++index)
      inputs.push(&tensors[index]);
    Pool<Word> words;
    int size = inputs.size();
    for (const i64 word : operation.attributes)
      words.push((operation.dynamic >> words.size() & 1) != 0 ? tensors[size++].item<i64>() : word);
    Tensor outputs[max_outputs];
    try {
      run_with(catalogue_, kernels::portable_simd(catalogue_),
               {operation.op, {}, inputs.begin(), inputs.size(), words.begin(), words.size()}, outputs);
    } catch (const Error&) {
      return std::nullopt;
    }
    std::vector<Elements> results;
    for (const Tensor& output : std::span{outputs}.first(static_cast<std::size_t>(describe(operation.op).outputs)))
      results.emplace_back(content_of(output).type, Ref<Storage>::share(&content_of(output).storage()));
    return results;
  }

  const Catalogue& catalogue_;
  std::map<std::vector<i64>, Evaluation> known_;
};

/// How one method's constants follow from its graph's own and from the frozen members. It holds no weights.
struct Recipe {
  /// A member, a constant of the graph, or else the result of a step.
  struct Item {
    int member = -1;
    Ref<Storage> literal{};
  };
  struct Step {
    Operation operation;
    std::vector<std::pair<Type, int>> operands{};  ///< With their items.
    std::vector<std::pair<Type, int>> results{};
    std::optional<bool> condition{};  ///< The result, if it is one bool: a branch on it may have been inlined.
  };

  Pool<Item> items;
  std::vector<Step> steps;
  bool is_general = true;  ///< False if the code relies on two members having the same elements.

  /// The elements of each item. There are none if these weights would have given other code.
  std::optional<Pool<Ref<Storage>>> follow(const FrozenSlots& frozen, Evaluator& evaluator) const {
    Pool<Ref<Storage>> values;
    for (const Item& item : items) values.push(item.member < 0 ? item.literal : frozen[item.member]);
    for (const Step& step : steps) {
      std::vector<Elements> operands;
      for (const auto& [type, item] : step.operands) operands.emplace_back(type, values[item]);
      const Evaluator::Results results = evaluator.evaluate(step.operation, operands);
      if (!results || condition_of(*results) != step.condition) return std::nullopt;
      for (std::size_t index = 0; index < results->size(); ++index) {
        if ((*results)[index].type != step.results[index].first) return std::nullopt;
        values[step.results[index].second] = (*results)[index].storage;
      }
    }
    return values;
  }

  static std::optional<bool> condition_of(const std::vector<Elements>& results) {
    if (results[0].type != Type{DType::boolean}) return std::nullopt;
    return results[0].storage->data()[0] != 0;
  }
};

/// Folds one graph's constants, and writes the recipe.
class Folding {
 public:
  Recipe recipe;
  Pool<Ref<Storage>> values;  ///< Of the recipe's items.

  Folding(const Graph& graph, const FrozenSlots& frozen, Evaluator& evaluator)
      : frozen_{frozen}, evaluator_{evaluator} {
    for (const Ref<Storage>& literal : ir_of(graph).constants) item_of(literal, {.literal = literal});
  }

  /// Valid while this object is.
  PassContext context() {
    return {[this](const Graph& graph, Node read) { return frozen(ir_of(graph), read); },
            [this](const Graph& graph, Node call, std::span<const Elements> operands) -> Evaluator::Results {
              const NodeRecord& record = ir_of(graph).nodes[call];
              if (record.op == custom_op) return std::nullopt;  // Its bits may depend on the CPU that compiles.
              return evaluate({record.op, record.dynamic, graph.attributes(call)}, operands);
            }};
  }

  /// Elements that are new here are those of a constant that lowering or a user's pass made.
  int item_of(const Ref<Storage>& storage) { return item_of(storage, {.literal = storage}); }

 private:
  int item_of(const Ref<Storage>& storage, const Recipe::Item& if_new) {
    const auto [entry, is_new] = items_.try_emplace(storage.get(), values.size());
    if (is_new) {
      values.push(storage);
      recipe.items.push(if_new);
    }
    return entry->second;
  }

  Elements frozen(const Ir& ir, Node read) {
    const int member = ir.nodes[read].target;
    if (!frozen_[member]) return {};
    const int item = item_of(frozen_[member], {.member = member});
    recipe.is_general &= recipe.items[item].member == member;
    return {ir.type(ir.result(read)), frozen_[member]};
  }

  Evaluator::Results evaluate(const Operation& operation, std::span<const Elements> operands) {
    Evaluator::Results results = evaluator_.evaluate(operation, operands);
    if (!results) return results;
    Recipe::Step step{.operation = operation, .condition = Recipe::condition_of(*results)};
    for (const Elements& operand : operands) step.operands.emplace_back(operand.type, item_of(operand.storage));
    for (const Elements& result : *results) step.results.emplace_back(result.type, item_of(result.storage, {}));
    recipe.steps.push_back(std::move(step));
    return results;
  }

  const FrozenSlots& frozen_;
  Evaluator& evaluator_;
  std::map<const Storage*, int> items_;
};

}  // namespace wick::detail
