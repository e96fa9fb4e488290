// A `call_module` node while it is being traced. Its one region holds what the call did, and lowering inlines that.
#pragma once

#include <wick/module/call.hpp>
#include <wick/trace/tracer.hpp>

namespace wick::detail {

/// True if some tensor or scalar in `value` depends on an input or a member.
template <class T>
constexpr bool has_open_leaf(Handler& handler, const T& value) {
  bool has = false;
  const auto look_at = [&](const Link& link, int id) {
    handler_of(link);  // It refuses a value of another trace.
    has |= id < 0 || !static_cast<GraphTracer&>(handler).recorder.is_closed(static_cast<Value>(id));
  };
  const auto look = [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (TensorLike<Leaf>) {
      if (content_of(leaf).kind == Content::Kind::symbolic) look_at(content_of(leaf).link(), content_of(leaf).id);
      else has |= content_of(leaf).is_traced();
    } else if constexpr (ScalarLike<Leaf>) {
      if (const Scalar& scalar = leaf; scalar.is_symbolic()) look_at(*symbol_of(scalar).link, symbol_of(scalar).value);
    }
  };
  for_each_leaf(value, look);
  return has;
}

WICK_LAZY class Group : public GroupRecorder {
 public:
  /// A group has a name, or else is the call of the module that has just been entered.
  constexpr explicit Group(std::string_view name = {}) : name_{name} {}

  constexpr bool is_open() const { return region_ != Region::none; }

  /// Replaces each symbolic argument by a placeholder of the region.
  constexpr void open(Handler& handler, const LeafAddresses& arguments) override {
    tracer_ = &static_cast<GraphTracer&>(handler);
    for (Tensor* tensor : arguments.tensors)
      if (content_of(*tensor).is_traced()) arguments_.push(tensor);
    for (const Tensor* tensor : arguments_) operands_.push(tracer_->value_of(*tensor, {}));
    region_ = tracer_->recorder.make_regions(1);
    // Opened as a loop is, so that members are read again inside it.
    tracer_->recorder.open(region_, true);
    for (Tensor* tensor : arguments_) {
      *tensor = tracer_->add_result(add_placeholder(), content_of(*tensor).type);
      placeholders_.push(content_of(*tensor).id);
    }
  }

  /// Replaces each result by the node's.
  constexpr void close(const LeafAddresses& results) override {
    GraphTracer& tracer = *tracer_;
    for (int index = 0; index < arguments_.size(); ++index)
      if (content_of(*arguments_[index]).id != placeholders_[index])
        tracer.fail({}, "a leaf cannot assign its arguments: return what it makes");
    Pool<Tensor> tensors;
    for (const Tensor* tensor : results.tensors) tensors.push(*tensor);
    for (const Scalar* scalar : results.scalars) tensors.push(tensor_of(*scalar, scalar->dtype(), {}));
    Pool<Value> values = tracer.values_of(tensors, {});
    if (tracer.has_failed()) return tracer.fail({}, "");
    for (Value& value : values) value = passed_in(value);
    Ir& ir = tracer.ir();
    walk(ir, region_, [&](Node user) {
      const Extent uses = ir.nodes[user].operands;
      for (int use = uses.first; use < uses.first + uses.count; ++use) ir.set_use(use, passed_in(ir.uses[use].value));
    });

    Recorder::Outcome outcome;
    tracer.recorder.close(values, tracer.frame(), outcome);
    // Its reads of members are not among its operands, so it is ordered as an effect is.
    outcome.has_effects |= !outcome.loop_reads.empty();
    const Node node = tracer.recorder.append_owner({.kind = NodeKind::call_module,
                                                    .target = name_.empty() ? ir.frames[tracer.frame()].member : -1,
                                                    .name = store_text(ir.characters, name_),
                                                    .first_region = region_,
                                                    .region_count = 1,
                                                    .frame = tracer.frame()},
                                                   outcome);
    for (const Value operand : operands_) ir.add_operand(node, operand);
    for (Tensor& tensor : tensors) tensor = tracer.add_result(node, content_of(tensor).type);
    int next = 0;
    for (Tensor* tensor : results.tensors) *tensor = tensors[next++];
    for (Scalar* scalar : results.scalars) *scalar = {scalar->dtype(), symbol_of(tensors[next++])};
    *this = Group{name_};
  }

  void abandon() override { tracer_->abandon("an exception left a leaf, so the trace cannot go on"); }

 private:
  constexpr Node add_placeholder() {
    return last_ = tracer_->recorder.add_placeholder({.kind = NodeKind::placeholder}, last_);
  }

  /// A value from outside that was not among the arguments becomes one. Constants stay where they are.
  constexpr Value passed_in(Value value) {
    Ir& ir = tracer_->ir();
    const Recorder& recorder = tracer_->recorder;
    if (!recorder.is_visible(value) || ir.producer(value).region == region_ || recorder.is_closed(value)) return value;
    for (int index = arguments_.size(); index < operands_.size(); ++index)
      if (operands_[index] == value) return static_cast<Value>(placeholders_[index]);
    operands_.push(value);
    const Value inside = ir.add_result(add_placeholder(), Type{ir.type(value)});
    placeholders_.push(static_cast<int>(inside));
    return inside;
  }

  std::string_view name_;
  GraphTracer* tracer_ = nullptr;
  Region region_ = Region::none;
  Node last_ = Node::none;
  Pool<Tensor*> arguments_;
  Pool<Value> operands_;
  Pool<int> placeholders_;  ///< The value of each.
};

/// Calls `function`. If an argument depends on an input or a member, a trace records that as one node of that name.
template <class Function, class... Arguments>
constexpr auto call_as_group(std::string_view name, const Function& function, const Arguments&... arguments) {
  Handler* tracer = nullptr;
  if (!(((tracer = tracer_in(arguments)) || ...) && (has_open_leaf(*tracer, arguments) || ...)))
    return function(arguments...);
  Group<> group{name};
  return call_grouped<Plain<Arguments>...>(group, *tracer, function, Plain<Arguments>(arguments)...);
}

}  // namespace wick::detail
