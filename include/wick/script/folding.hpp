// What constant folding is handed: the frozen members, and the portable kernels, whose bits are the same on every CPU.
#pragma once

#include <map>

#include <wick/eager/eager.hpp>
#include <wick/kernels/table.hpp>
#include <wick/lower/lower.hpp>
#include <wick/passes/passes.hpp>

namespace wick::detail {

class Folding {
 public:
  Folding(const Pool<Ref<Storage>>& elements, const Pool<SlotUsage>& usage) : elements_{elements}, usage_{usage} {}

  /// Valid while this object is.
  PassContext context() {
    return {[this](const Graph& graph, Node read) { return frozen(ir_of(graph), read); },
            [this](const Graph& graph, Node call, std::span<const Elements> operands) {
              return evaluate(ir_of(graph), call, operands);
            }};
  }

 private:
  using Results = std::optional<std::vector<Elements>>;

  /// The operands are kept, so that no other tensor gets their addresses.
  struct Evaluation {
    std::vector<Elements> operands;
    Results results;
  };

  Elements frozen(const Ir& ir, Node read) const {
    const int member = ir.nodes[read].target;
    if (usage_[member].is_live) return {};
    return {ir.type(ir.result(read)), elements_[member]};
  }

  /// Methods that fold the same expression of the weights share its result.
  Results evaluate(const Ir& ir, Node call, std::span<const Elements> operands) {
    const NodeRecord& record = ir.nodes[call];
    std::vector<i64> key{static_cast<i64>(record.op), record.dynamic, record.attributes.count};
    key.insert(key.end(), ir.attributes_of(call).begin(), ir.attributes_of(call).end());
    for (const Elements& operand : operands) {
      key.push_back(static_cast<i64>(reinterpret_cast<std::uintptr_t>(operand.storage.get())));
      key.push_back(operand.type.shape.rank);
      key.insert(key.end(), operand.type.shape.begin(), operand.type.shape.end());
    }
    const auto [entry, is_new] = known_.try_emplace(std::move(key));
    if (is_new) entry->second = {{operands.begin(), operands.end()}, run(ir, call, operands)};
    return entry->second.results;
  }

  static Results run(const Ir& ir, Node call, std::span<const Elements> operands) {
    const NodeRecord& record = ir.nodes[call];
    Pool<Tensor> tensors;
    for (const Elements& operand : operands) tensors.push(make_tensor(operand.type, operand.storage));
    Pool<const Tensor*> inputs;
    for (int index = 0; index < ir.tensor_count(call); ++index) inputs.push(&tensors[index]);
    Pool<Word> words;
    int size = inputs.size();
    for (const i64 word : ir.attributes_of(call))
      words.push((record.dynamic >> words.size() & 1) != 0 ? tensors[size++].item<i64>() : word);
    Tensor outputs[max_outputs];
    try {
      run_with(kernels::portable_simd(), {record.op, {}, inputs.begin(), inputs.size(), words.begin(), words.size()},
               outputs);
    } catch (const Error&) {
      return std::nullopt;
    }
    std::vector<Elements> results;
    for (const Tensor& output : std::span{outputs}.first(static_cast<std::size_t>(record.result_count)))
      results.emplace_back(content_of(output).type, Ref<Storage>::share(&content_of(output).storage()));
    return results;
  }

  const Pool<Ref<Storage>>& elements_;
  const Pool<SlotUsage>& usage_;
  std::map<std::vector<i64>, Evaluation> known_;
};

}  // namespace wick::detail
