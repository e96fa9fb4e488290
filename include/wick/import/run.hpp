// One call of an imported model. It calls wick's functions, so it runs eagerly or is traced like any other `forward`.
#pragma once

#include <deque>

#include <wick/import/model.hpp>
#include <wick/import/patterns.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

class Run {
 public:
  const Model& model;

  explicit Run(const Imported& module)
      : model{*module.wick_model}, module_{module}, registers_(static_cast<std::size_t>(model.register_count)) {
    // The tree was built from the model's tables in order, so counting finds each entry again.
    std::vector<const Children*> children{&module.wick_members};
    std::vector<std::size_t> counts(model.scopes.size());
    scopes_.push_back(nullptr);
    for (const ScopeRecord& record : Span{model.scopes}.subspan(1)) {
      const auto parent = static_cast<std::size_t>(record.parent);
      children.push_back(&scopes_.emplace_back(&children[parent]->scopes.at(counts[parent]++))->children);
    }
    counts.assign(counts.size(), 0);
    for (const SlotRecord& record : model.slots) {
      const auto scope = static_cast<std::size_t>(record.scope);
      const auto slot_of = []<class Member>(const Member& member) -> const TensorMember* {
        if constexpr (is_attribute<Member>) return &member_of(member);
        else return &member;
      };
      // A write checks for itself that the module was not called through const.
      auto* slot = const_cast<TensorMember*>(std::visit(slot_of, children[scope]->slots.at(counts[scope]++).second));
      registers_[static_cast<std::size_t>(record.place)] = std::make_shared<Variable>(*slot, record.kind);
    }
  }

  static Run& current() { return *current_; }

  Generator& generator() const {
    if (!context.tracer && !MutableCall::covers(&*module_.wick_generator))
      refuse("this model draws random numbers, so it cannot be called through const: call it as `net(inputs)`");
    return const_cast<Generator&>(*module_.wick_generator);
  }

  /// A constant, or the value of a register or of a list of them.
  Datum read(const Datum& operand) const {
    if (operand.is_register()) return registers_[operand.place()];
    if (!operand.is_list()) return operand;
    return read_all(operand.items());
  }

  Data execute(const Block& block, const Data& inputs = {}) {
    if (inputs.size() != block.inputs.size())
      refuse("a graph takes ", block.inputs.size(), " inputs, and is given ", inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) write(block.inputs[index], inputs[index]);
    for (const Step& step : block.steps) {
      enter(step.frame);
      in_node(step, [&] {
        const Datum result = step.apply({*this, step, read_all(step.inputs)});
        if (step.has_many_results) write(step.results, result.is_list() ? result : Datum(Data{result}));
        else if (!step.results.empty()) write(step.results[0], result);
      });
      for (const std::size_t place : step.last_uses) registers_[place] = {};
    }
    return read_all(block.outputs);
  }

  /// Names `step` in any error of `work`.
  template <class Work>
  void in_node(const Step& step, Work work) const {
    try {
      work();
    } catch (const Error& error) {
      const std::string path = model.path_of(model.frames[static_cast<std::size_t>(step.frame)].scope);
      raise(error.what(), "\n  in the model's node ", step.name, path.empty() ? "" : ", of ", path);
    }
  }

  /// A new result, or an equal one from an operator that it spells out.
  Datum simplified(Datum result) {
    if (!context.tracer || context.observer) return result;
    if (result.is_variable() && !result.variable()->is_member()) return patterns_.simplified(result.tensor());
    if (result.is_list())
      for (const Datum& item : result.items())
        if (item.is_variable()) patterns_.remember(item.tensor());
    return result;
  }

  void remember(const Tensor& input) { patterns_.remember(input); }

  /// Notes a size that is about to become a tensor, as torch.jit.trace makes of each.
  void remember(const Size& size) { sizes_[symbol_of(size).value] = size; }

  /// While it lives, the tracer takes nodes to come from that module.
  std::optional<ModuleScope> call_of(int scope) const {
    if (!context.tracer || scope <= 0) return std::nullopt;
    return ModuleScope{*context.tracer, scopes_[static_cast<std::size_t>(scope)], type_id<Scope>, "forward"};
  }

  Size bounded(const Scalar& integer) {
    // One number must give one size, or the tracer could not tell that two shapes made from it are equal.
    if (const std::optional<Size> known = recovered(static_cast<Value>(symbol_of(integer).value))) return *known;
    if (model.default_bound) return sizes_[symbol_of(integer).value] = to_size(integer, *model.default_bound, {});
    if (context.tracer->reader) return integer.value<i64>();
    refuse("a size is computed from elements, and has no bound: give import_model a default_bound");
  }

  ~Run() {
    while (!open_.empty()) open_.pop_back();
  }

 private:
  /// The size that a value is, if it was computed from sizes as tensors.
  std::optional<Size> recovered(Value value, int depth = 8) const {
    const GraphTracer& tracer = *current_tracer();
    const Ir& ir = tracer.recorder.ir;
    if (const auto found = sizes_.find(static_cast<int>(value)); found != sizes_.end())
      if (tracer.recorder.is_visible(static_cast<Value>(symbol_of(found->second).value))) return found->second;
    const Node node = ir.values[value].node;
    const NodeRecord& record = ir.nodes[node];
    if (depth == 0 || ir.type(value) != Type{DType::i64}) return std::nullopt;
    if (record.kind == NodeKind::constant) return Number::read(ir.constants[record.target]->data(), DType::i64).bits;
    if (record.kind != NodeKind::call_function) return std::nullopt;
    if (record.op == Op::full) return ir.attributes_of(node)[1];
    const auto operation = ranges::find(size_operators, Op{record.op}) - size_operators;
    if (operation == std::ssize(size_operators) && record.op != Op::fmod) return std::nullopt;
    const std::optional<Size> a = recovered(ir.operand(node, 0), depth - 1);
    const std::optional<Size> b = recovered(ir.operand(node, 1), depth - 1);
    if (!a || !b) return std::nullopt;
    if (record.op != Op::fmod) return combine(static_cast<SizeOperation>(operation), *a, *b);
    return bounds_of(*a).low >= 0 && bounds_of(*b).low > 0 ? std::optional{*a % *b} : std::nullopt;
  }

  Data read_all(const Data& operands) const {
    Data values;
    values.reserve(operands.size());
    for (const Datum& operand : operands) values.push_back(read(operand));
    return values;
  }

  void write(const Datum& target, const Datum& value) {
    if (target.is_register()) registers_[target.place()] = value;
    if (!target.is_list()) return;
    const Data& values = value.items();
    for (std::size_t index = 0; const Datum& item : target.items()) {
      if (item && (index >= values.size() || !values[index]))
        refuse("the model reads result ", index, " of a node, which wick does not compute");
      if (item) write(item, values[index]);
      ++index;
    }
  }

  /// Leaves and enters modules until `frame` is the innermost call.
  void enter(int frame) {
    if (!context.tracer) return;
    std::vector<int> chain;
    for (; frame > 0; frame = model.frames[static_cast<std::size_t>(frame)].parent) chain.insert(chain.begin(), frame);
    std::size_t shared = 0;
    while (shared < chain.size() && shared < open_.size() && open_[shared].first == chain[shared]) ++shared;
    while (open_.size() > shared) open_.pop_back();
    for (const int next : Span{chain}.subspan(shared))
      open_.emplace_back(next, call_of(model.frames[static_cast<std::size_t>(next)].scope));
  }

  WICK_HIDDEN static inline thread_local Run* current_ = nullptr;  // NOLINT(readability-identifier-naming)

  const Imported& module_;
  Scoped<Run*> is_current_{current_, this};
  Data registers_;
  std::vector<const Scope*> scopes_;
  std::deque<std::pair<int, std::optional<ModuleScope>>> open_;
  std::map<int, Size> sizes_;
  Patterns patterns_;
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
