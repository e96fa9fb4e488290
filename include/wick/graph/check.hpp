// The rules of a valid graph, for one node at a time. Edits ask before they change anything; the checker asks of all.
#pragma once

#include <vector>

#include <wick/core/error.hpp>
#include <wick/graph/ir.hpp>
#include <wick/ops/polynomials.hpp>

namespace wick::detail {

inline bool contains(const Ir& ir, Node node) {
  const int index = static_cast<int>(node);
  return index >= 0 && index < ir.nodes.size() && ir.nodes[node].region != Region::none;
}

inline const NodeRecord& record_of(const Ir& ir, Node node) {
  if (!contains(ir, node)) raise("node ", static_cast<int>(node), " is not in the graph");
  return ir.nodes[node];
}

inline const ValueRecord& record_of(const Ir& ir, Value value) {
  const int index = static_cast<int>(value);
  if (index < 0 || index >= ir.values.size() || !contains(ir, ir.values[value].node))
    raise("value ", index, " is not in the graph");
  return ir.values[value];
}

inline const RegionRecord& record_of(const Ir& ir, Region region) {
  const int index = static_cast<int>(region);
  if (index < 0 || index >= ir.regions.size() || (region != Region::root && !contains(ir, ir.regions[region].owner)))
    raise("region ", index, " is not in the graph");
  return ir.regions[region];
}

/// True if `value` is defined before `user`, in its region or in one around it.
inline bool is_visible(const Ir& ir, Value value, Node user) {
  const NodeRecord& producer = ir.producer(value);
  while (user != Node::none && ir.nodes[user].region != producer.region) user = ir.regions[ir.nodes[user].region].owner;
  return user != Node::none && producer.order < ir.nodes[user].order;
}

/// False if no value can have both types.
inline bool may_agree(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.shape.rank != b.shape.rank) return false;
  for (int dim = 0; dim < a.shape.rank; ++dim)
    if ((a.label(dim) == Type::fixed && a.shape[dim] > b.shape[dim]) ||
        (b.label(dim) == Type::fixed && b.shape[dim] > a.shape[dim]))
      return false;
  return true;
}

/// True if whatever was worked out for a value of type `old` holds for one of type `replacement`.
inline bool can_replace(const Type& old, const Type& replacement) {
  if (!may_agree(old, replacement)) return false;
  for (int dim = 0; dim < old.shape.rank; ++dim)
    if ((old.label(dim) == Type::fixed) != (replacement.label(dim) == Type::fixed) ||
        replacement.shape[dim] > old.shape[dim])
      return false;
  return true;
}

inline void require_replacement(const Ir& ir, const char* edit, Value old, Value replacement) {
  if (!can_replace(record_of(ir, old).type, record_of(ir, replacement).type))
    raise(edit, ": the types differ: ", ir.type(replacement), " in place of ", ir.type(old));
}

inline void require_place(const Ir& ir, Node before) {
  if (record_of(ir, before).kind == NodeKind::placeholder) raise("nothing can be inserted before a placeholder");
}

/// The result types of an operator on a graph's values. A dynamic attribute lies from `lowest` to its word.
inline List<Type> infer_results(const Ir& ir, const Operator& op, std::string_view name, Span<const Value> tensors,
                                Span<const i64> words, std::uint32_t dynamic, i64 lowest) {
  Polynomials sizes;
  Pool<i64> declared{ir.dimensions.size()};
  List<Type> types;
  List<const Type*> addresses;
  types.reserve(tensors.size());
  for (const Value tensor : tensors) {
    const Type& given = ir.type(tensor);
    Type& type = types.emplace_back(Type{given.dtype, given.shape});
    addresses.push_back(&type);
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const int named = given.label(dim) - Type::first_named;
      if (given.label(dim) == Type::unnamed) type.shape[dim] = sizes.unknown({0, given.shape[dim]});
      if (named < 0) continue;
      if (declared[named] == 0)
        declared[named] = sizes.declare(ir.text(ir.dimensions[named].name), given.shape[dim], given.label(dim));
      type.shape[dim] = declared[named];
    }
  }
  List<i64> attributes(words.begin(), words.end());
  for (std::size_t index = 0; index < attributes.size() && index < max_attributes; ++index)
    if ((dynamic >> index & 1) != 0) attributes[index] = sizes.unknown({std::min(lowest, words[index]), words[index]});
  Type results[max_outputs];
  Text cause;
  const Rule rule{addresses.data(),
                  static_cast<int>(addresses.size()),
                  attributes.data(),
                  static_cast<int>(attributes.size()),
                  results,
                  &cause,
                  sizes.empty() ? nullptr : &sizes};
  // Bounds that are taken one by one can be far looser than the tracer's, so they prove no result too large.
  if (!infer(op, rule) && (lowest >= 0 || sizes.empty() || !has_counts_of(op, rule) || !op.rule(rule)))
    raise(name, ": ", cause);
  List<Type> bounded;
  bounded.reserve(static_cast<std::size_t>(op.outputs));
  for (int index = 0; index < op.outputs; ++index) bounded.push_back(sizes.bounded(results[index]));
  return bounded;
}

/// Checks a node as it would be with `operands`, in front of `place`.
class NodeCheck {
 public:
  NodeCheck(const Ir& ir, Node node, Span<const Value> operands, Node place)
      : ir_{ir}, node_{node}, record_{ir.nodes[node]}, operands_{operands}, place_{place} {}

  void run() const {
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      record_of(ir_, operands_[index]);
      if (!is_visible(ir_, operands_[index], place_)) fail("operand ", index, " is not defined before it");
    }
    switch (record_.kind) {
      case NodeKind::placeholder: return require_counts(0, 1);
      case NodeKind::constant: return check_constant();
      case NodeKind::get_attr:
      case NodeKind::set_attr: return check_access();
      case NodeKind::call_function: return check_call();
      case NodeKind::cond: return check_cond();
      case NodeKind::loop: return check_loop();
      case NodeKind::scan: return check_scan();
      case NodeKind::call_module:
        require_agreement("the body's inputs", inputs(0), types_of(operands_));
        return require_agreement("the body's results", outputs(0), result_types());
      case NodeKind::call_method:
      case NodeKind::output: return;
    }
  }

  /// For an edit: the node's results keep their types, so its new operands must not lead to others.
  void run_for_edit() const {
    run();
    const std::vector<Value> old = operands_of(ir_, node_);
    const auto fits = [this](Value was, Value now) { return can_replace(ir_.type(was), ir_.type(now)); };
    if (ranges::equal(old, operands_, fits) || record_.kind == NodeKind::set_attr) return;
    // The graph's own results may be of any type, since nothing inside depends on them.
    if (record_.kind == NodeKind::output && record_.region == Region::root) return;
    if (record_.kind == NodeKind::call_function) {
      // The tracer knew more of the sizes than types tell. That still holds if the rule makes the same of both.
      const Types inferred = inferred_types();
      if (inferred != NodeCheck{ir_, node_, old, node_}.inferred_types())
        require_replacements(result_types(), inferred);
      return;
    }
    require_counts(old.size(), record_.result_count);
    require_replacements(types_of(old), types_of(operands_));
  }

 private:
  using Types = List<Type>;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    raise(ir_.operation(node_), ": ", parts...);
  }

  Types types_of(Span<const Value> values) const {
    Types types;
    for (const Value value : values) types.push_back(ir_.type(value));
    return types;
  }
  Types result_types() const { return types_of(results_of(ir_, node_)); }
  Types inputs(int region) const { return types_of(inputs_of(ir_, ir_.region(node_, region))); }
  Types outputs(int region) const { return types_of(outputs_of(ir_, ir_.region(node_, region))); }

  void require_counts(std::size_t operands, int results) const {
    if (operands_.size() != operands) fail("takes ", operands, " operands, not ", operands_.size());
    if (record_.result_count != results) fail("gives ", results, " results, not ", record_.result_count);
  }

  void require_agreement(const char* what, const Types& actual, const Types& expected) const {
    if (actual.size() != expected.size()) fail(what, " are ", actual.size(), ", not ", expected.size());
    for (std::size_t index = 0; index < actual.size(); ++index)
      if (!may_agree(actual[index], expected[index]))
        fail(what, " differ: ", actual[index], " against ", expected[index]);
  }

  void require_replacements(const Types& old, const Types& replacements) const {
    for (std::size_t index = 0; index < old.size(); ++index)
      if (!can_replace(old[index], replacements[index]))
        fail("the types differ: ", replacements[index], " in place of ", old[index]);
  }

  Span<const Value> tensors() const {
    return operands_.first(operands_.size() - static_cast<std::size_t>(std::popcount(record_.dynamic)));
  }

  Types inferred_types() const {
    return infer_results(ir_, ir_.description(node_), ir_.operation(node_), tensors(), ir_.attributes_of(node_),
                         record_.dynamic, -max_elements);
  }

  void check_constant() const {
    require_counts(0, 1);
    const Type& type = ir_.type(ir_.result(node_));
    if (type.is_dynamic() || ir_.constants[record_.target]->size() != type.bytes()) fail("its bytes are not ", type);
  }

  void check_access() const {
    const bool reads = record_.kind == NodeKind::get_attr;
    require_counts(reads ? 0 : 1, reads ? 1 : 0);
    const MemberRecord& member = ir_.module.members[record_.target];
    if (!has_slot(member.kind)) fail(ir_.module.path(record_.target), " holds no tensor");
    require_agreement("the value and the member", reads ? result_types() : types_of(operands_), {member.type});
  }

  void check_call() const {
    const auto sizes = static_cast<std::size_t>(std::popcount(record_.dynamic));
    if (operands_.size() < sizes) fail("lacks the sizes of its dynamic attributes");
    for (const Value size : operands_.last(sizes))
      if (ir_.type(size) != Type{DType::i64}) fail("a size must be i64[], not ", ir_.type(size));
    const Types inferred = inferred_types();
    require_agreement("the results", inferred, result_types());
    const auto is_dynamic = [this](Value value) { return ir_.type(value).is_dynamic(); };
    if (sizes == 0 && ranges::none_of(tensors(), is_dynamic) && inferred != result_types())
      fail("its result is dynamic, but no operand is");
  }

  void check_cond() const {
    require_agreement("the conditions", types_of(operands_), {Type{DType::boolean}});
    for (const int branch : {0, 1}) {
      require_agreement("a branch's inputs", inputs(branch), {});
      require_agreement("a branch's results", outputs(branch), result_types());
    }
  }

  void check_loop() const {
    for (const Types& carried : {types_of(operands_), inputs(0), inputs(1), outputs(1)})
      require_agreement("the carried values", carried, result_types());
    require_agreement("the conditions", outputs(0), {Type{DType::boolean}});
  }

  void check_scan() const {
    const auto carried = static_cast<std::size_t>(record_.target);
    Types given = types_of(operands_);
    Types results = result_types();
    const Types slices = inputs(0);
    std::size_t sizes = 0;
    for (std::size_t index = carried; index < results.size(); ++index) {
      results[index] = without_first_dim(results[index]);
      for (int dim = 0; dim < results[index].shape.rank; ++dim) sizes += results[index].label(dim) != Type::fixed;
    }
    if (slices.size() <= carried || given.size() != slices.size() + sizes) fail("has the wrong number of operands");
    given.resize(slices.size());
    for (std::size_t index = carried; index < given.size(); ++index) {
      if (given[index].shape.rank == 0) fail("a scalar has no dimension to run along");
      given[index] = without_first_dim(given[index]);
    }
    require_agreement("the body's inputs", slices, given);
    require_agreement("the body's results", outputs(0), results);
  }

  const Ir& ir_;
  Node node_;
  const NodeRecord& record_;
  Span<const Value> operands_;
  Node place_;
};

/// Checks the links of a region and every node in it.
inline void check_region(const Ir& ir, Region region) {
  Node previous = Node::none;
  for (Node node = ir.regions[region].first; node != Node::none; node = ir.nodes[previous = node].next) {
    const NodeRecord& record = ir.nodes[node];
    const bool follows_input = previous == Node::none || ir.nodes[previous].kind == NodeKind::placeholder;
    if (record.region != region || record.previous != previous ||
        (previous != Node::none && ir.nodes[previous].order >= record.order) ||
        (record.kind == NodeKind::placeholder && !follows_input) ||
        (record.kind == NodeKind::output) != (record.next == Node::none))
      raise(ir.operation(node), ": node ", static_cast<int>(node), " is out of place in its region");
    for (const Value result : results_of(ir, node))
      for (int use = ir.values[result].first_use; use >= 0; use = ir.uses[use].next)
        if (ir.uses[use].value != result || !contains(ir, ir.uses[use].user))
          raise(ir.operation(node), ": its list of users is wrong");
    for (int index = 0; index < record.region_count; ++index) {
      if (ir.regions[ir.region(node, index)].owner != node) raise(ir.operation(node), ": it does not own its region");
      check_region(ir, ir.region(node, index));
    }
    NodeCheck{ir, node, operands_of(ir, node), node}.run();
  }
  if (previous == Node::none || ir.regions[region].last != previous) raise("a region does not end with its output");
}

}  // namespace wick::detail
