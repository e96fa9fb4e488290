// Running a graph node by node on tensors. Real ones give results, and symbolic ones put its nodes into another trace.
#pragma once

#include <wick/core/list.hpp>
#include <wick/graph/graph.hpp>
#include <wick/tensor/log.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/control.hpp>

namespace wick::detail {

/// Refuses tensors, real or symbolic, that may not be of the types that a method was traced for.
WICK_LAZY void check_arguments(std::string_view method, Span<const Type> types, Span<const Tensor> inputs) {
  if (inputs.size() != types.size())
    reject(Symbol{}, {}, method, ": expected ", types.size(), types.size() == 1 ? " input" : " inputs", ", but got ",
           inputs.size());
  struct {
    const Tensor* tensor;
    int dim;
  } first_uses[Type::first_named + Type::max_named]{};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Type& declared = types[index];
    const Type given = bounded_type(inputs[index]);
    if (!admits_all(declared, given))
      reject(Symbol{}, {}, method, ": input ", index, ": expected ", declared, ", but got ", given);
    for (int dim = 0; dim < declared.shape.rank; ++dim) {
      if (declared.label(dim) < Type::first_named) continue;
      auto& first = first_uses[declared.label(dim)];
      if (!first.tensor) first = {&inputs[index], dim};
      else
        require_same_size(*first.tensor, first.dim, inputs[index], dim, "dimensions with one name have one size", {});
    }
  }
}

WICK_LAZY class Replay {
 public:
  using Tensors = std::vector<Tensor>;

  /// `tree` is that of the module whose slots the graph reads and writes. Both must outlive this object.
  Replay(const Ir& ir, const Tree& tree) : ir_{ir}, tree_{tree} {}
  Replay(const Graph& graph, const Tree& tree) : Replay{ir_of(graph), tree} {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  /// Refuses inputs that are not of the types that the graph was traced for.
  Tensors run(const Tensors& inputs) {
    check_arguments(ir_.frames[0].method, types_of(ir_, inputs_of(ir_, Region::root)), inputs);
    Tensors results = run_region(Region::root, inputs);
    if (ir_.method.own_gradient.count > 0) refuse_gradient(inputs, results);
    return results;
  }

 protected:
  const Ir& ir() const { return ir_; }
  const Tree& tree() const { return tree_; }

  /// A placeholder's operand is what its region was given, and an output's results are the region's.
  virtual Tensors run_node(Node node, const Tensors& operands) {
    const NodeRecord& record = ir_.nodes[node];
    switch (record.kind) {
      case NodeKind::placeholder:
      case NodeKind::output: return operands;
      case NodeKind::get_attr:
        return {read_slot(*tree_.sites[record.target].slot, ir_.module.members[record.target].kind)};
      case NodeKind::set_attr:
        write_slot(*tree_.sites[record.target].slot, ir_.module.members[record.target].kind, operands[0]);
        return {};
      case NodeKind::constant: return {make_tensor(ir_.type(ir_.result(node)), ir_.constants[record.target])};
      case NodeKind::call_function: return apply(node, operands);
      case NodeKind::call_method: return context.tracer ? record_again(node, operands) : call_out(node, operands);
      default: return run_control(node, operands);
    }
  }

  /// The results of a `call_method` node, outside a trace.
  virtual Tensors call_out(Node, const Tensors&) { raise("a call cannot be made without its module"); }

  Tensors run_region(Region region, const Tensors& inputs) {
    const Tensor* input = inputs.data();
    for (Node node = ir_.regions[region].first;; node = ir_.nodes[node].next) {
      Tensors results = run_next(node, ir_.nodes[node].kind == NodeKind::placeholder ? input++ : nullptr);
      if (ir_.nodes[node].kind == NodeKind::output) return results;
    }
  }

  /// Runs one node on the values so far, or a placeholder on `input`. The graph may have grown since the last one.
  Tensors run_next(Node node, const Tensor* input) {
    values_.resize(ir_.values.size());
    checked_sizes_.resize(ir_.values.size());
    Tensors operands;
    for (const Value operand : operands_of(ir_, node)) operands.push_back(values_[operand]);
    if (input) operands.push_back(*input);
    const bool is_last = ir_.nodes[node].kind == NodeKind::output;
    const int expected = is_last ? ir_.nodes[node].operands.count : ir_.nodes[node].result_count;
    Tensors results = run_with_origin(node, operands);
    if (std::ssize(results) != expected)
      raise(ir_.operation(node), ": the node has ", expected, " results, not ", results.size());
    for (int index = 0; !is_last && index < expected; ++index)
      values_[ir_.result(node, index)] = results[static_cast<std::size_t>(index)];
    return results;
  }

  const Tensor& value(Value known) const { return values_[known]; }

 private:
  /// A `backward` may give a gradient to an argument that `forward` ignores, so any input or member counts as a source.
  void refuse_gradient(const Tensors& inputs, Tensors& results) const {
    const std::string_view name = ir_.text(ir_.method.own_gradient);
    if (context.tracer) current_tracer()->ir().note_own_gradient(name);
    if (!context.observer) return;
    auto sources = pool_of<Tensor>(inputs);
    for (int member = 0; member < tree_.sites.size(); ++member)
      if (const MemberKind kind = ir_.module.members[member].kind; has_slot(kind) && kind != MemberKind::attribute)
        sources.push(*tree_.sites[member].slot);
    auto refused = pool_of<Tensor>(results);
    context.observer->lost_backward(name, sources, refused);
    results.assign(refused.begin(), refused.end());
  }

  /// Errors and new nodes get the module and the line that the node came from.
  Tensors run_with_origin(Node node, const Tensors& operands) {
    const NodeRecord& record = ir_.nodes[node];
    const FrameRecord& frame = ir_.frames[record.frame];
    const Location where = ir_.users_line(record.origin.where, record.frame);
    List<ModuleScope> scopes;
    Pool<int> stack;
    for (int above = record.frame; context.tracer && above >= 0; above = ir_.frames[above].parent) stack.push(above);
    while (!stack.empty()) {
      const FrameRecord& call = ir_.frames[stack.pop()];
      scopes.emplace_back(*context.tracer, tree_.sites[call.member].address, ir_.module.members[call.member].class_id,
                          call.method, where);
    }
    try {
      return run_node(node, operands);
    } catch (const Failure& failure) {
      Failure::Parts parts = failure.parts;
      if (parts.subject) throw;
      parts.subject = tree_.sites[frame.member].address;
      parts.class_id = ir_.module.members[frame.member].class_id;
      const bool is_named_check = record.kind == NodeKind::call_function && record.name.count > 0;
      parts.origin = {is_named_check ? "" : record.origin.operation, where};
      if (is_named_check) parts.cause = std::string{ir_.text(record.name)} + ": " + parts.cause;
      throw Failure{parts};
    }
  }

  Tensors apply(Node node, const Tensors& operands) {
    const NodeRecord& record = ir_.nodes[node];
    const Span<const i64> bits = ir_.attributes_of(node);
    if (record.op == Op::to_size) {
      const Size& size = checked_sizes_[ir_.result(node)] = to_size({operands[0], {}}, bits[0]);
      return {tensor_of(size, DType::i64, {})};
    }
    if (ir_.logs(node)) {
      log_line(*record.op, ir_.text(record.name), pool_of<Tensor>(operands), {});
      return {};
    }
    if (record.result_count == 0 && record.name.count > 0 && context.tracer) {
      context.tracer->check(operands[0], record.op, bits.empty() ? std::nullopt : std::optional{bits[0]},
                            ir_.text(record.name), {});
      return {};
    }
    const int tensors = ir_.tensor_count(node);
    Size sizes[max_attributes];
    Word words[max_attributes];
    for (int index = 0, size = tensors; index < record.attributes.count; ++index) {
      const i64 word = bits[static_cast<std::size_t>(index)];
      if ((record.dynamic >> index & 1) == 0) words[index] = word;
      else words[index] = sizes[index] = size_from(ir_.operand(node, size++), word);
    }
    return bind_all(record.op, {}, Span{operands}.first(static_cast<std::size_t>(tensors)), {words, bits.size()});
  }

  Tensors run_control(Node node, const Tensors& operands) {
    const NodeRecord& record = ir_.nodes[node];
    const auto region = [&](int index, const Tensors& inputs = {}) {
      return run_region(ir_.region(node, index), inputs);
    };
    if (record.kind == NodeKind::cond)
      return cond(operands[0], [&] { return region(0); }, [&] { return region(1); }, {});
    if (record.kind == NodeKind::loop)
      return while_loop([&](const Tensors& now) { return region(0, now)[0]; },
                        [&](const Tensors& now) { return region(1, now); }, operands, {});
    if (record.kind != NodeKind::scan) return region(0, operands);
    const auto joined = [](Tensors first, const Tensors& second) {
      first.insert(first.end(), second.begin(), second.end());
      return first;
    };
    const auto step = [&](const Tensors& carried, const Tensors& slices) {
      const Tensors next = region(0, joined(carried, slices));
      return std::pair{Tensors{next.begin(), next.begin() + record.target},
                       Tensors{next.begin() + record.target, next.end()}};
    };
    const auto first = operands.begin();
    const auto [last, stacked] =
        scan(step, Tensors{first, first + record.target},
             Tensors{first + record.target, first + std::ssize(inputs_of(ir_, ir_.region(node, 0)))}, {});
    return joined(last, stacked);
  }

  Tensors record_again(Node node, const Tensors& operands) const {
    GraphTracer& tracer = *current_tracer();
    const NodeRecord& record = ir_.nodes[node];
    const int member = tracer.receiver_at(tree_.sites[record.target].address,
                                          ir_.module.members[record.target].class_id, record.origin);
    const Pool<Value> values = tracer.values_of(pool_of<Tensor>(operands), record.origin);
    const Types types = types_of(ir_, results_of(ir_, node));
    const Pool<Tensor> results = record_call(tracer, member, ir_.text(record.name), values,
                                             pool_of<i64>(ir_.attributes_of(node)), types, record.origin);
    return {results.begin(), results.end()};
  }

  /// Computes a size again from the sizes that it came from, so that a tracer knows as much of it as the first one did.
  Size size_from(Value value, i64 bound) {
    if (is_plain(values_[value])) return values_[value].item<i64>();
    const Node node = ir_.values[value].node;
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind == NodeKind::call_function) {
      if (record.op == Op::to_size) return checked_sizes_[value];
      if (record.op == Op::size) return values_[ir_.operand(node, 0)].size(ir_.attributes_of(node)[0]);
      if (record.op == Op::full) return ir_.attributes_of(node)[1];
      if (const Op* found = ranges::find(size_operators, Op{record.op}); found != std::end(size_operators)) {
        const Size left = size_from(ir_.operand(node, 0), max_elements);
        return combine(static_cast<SizeOperation>(found - size_operators), left,
                       size_from(ir_.operand(node, 1), max_elements));
      }
    }
    return to_size({values_[value], {}}, bound);
  }

  const Ir& ir_;
  const Tree& tree_;
  Pool<Tensor, Value> values_;
  Pool<Size, Value> checked_sizes_;  ///< For the results of `to_size`.
};

}  // namespace wick::detail
