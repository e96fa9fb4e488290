// The rules of a valid graph, for one node at a time. Edits ask before they change anything; the checker asks of all.
#pragma once

#include <wick/core/error.hpp>
#include <wick/graph/ir.hpp>
#include <wick/ops/polynomials.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail {

WICK_LAZY constexpr bool contains(const Ir& ir, Node node) {
  const int index = static_cast<int>(node);
  return index >= 0 && index < ir.nodes.size() && ir.nodes[node].region != Region::none;
}

WICK_LAZY constexpr const NodeRecord& record_of(const Ir& ir, Node node) {
  if (!contains(ir, node)) raise("node ", static_cast<int>(node), " is not in the graph");
  return ir.nodes[node];
}

WICK_LAZY constexpr const ValueRecord& record_of(const Ir& ir, Value value) {
  const int index = static_cast<int>(value);
  if (index < 0 || index >= ir.values.size() || !contains(ir, ir.values[value].node))
    raise("value ", index, " is not in the graph");
  return ir.values[value];
}

WICK_LAZY constexpr const RegionRecord& record_of(const Ir& ir, Region region) {
  const int index = static_cast<int>(region);
  if (index < 0 || index >= ir.regions.size() || (region != Region::root && !contains(ir, ir.regions[region].owner)))
    raise("region ", index, " is not in the graph");
  return ir.regions[region];
}

/// True if `value` is defined before `user`, in its region or in one around it.
WICK_LAZY constexpr bool is_visible(const Ir& ir, Value value, Node user) {
  const NodeRecord& producer = ir.producer(value);
  while (user != Node::none && ir.nodes[user].region != producer.region) user = ir.regions[ir.nodes[user].region].owner;
  return user != Node::none && producer.order < ir.nodes[user].order;
}

/// False if no value can have both types.
WICK_LAZY constexpr bool may_agree(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.shape.rank != b.shape.rank) return false;
  for (int dim = 0; dim < a.shape.rank; ++dim)
    if ((a.label(dim) == Type::fixed && a.shape[dim] > b.shape[dim]) ||
        (b.label(dim) == Type::fixed && b.shape[dim] > a.shape[dim]))
      return false;
  return true;
}

/// True if whatever was worked out for a value of type `old` holds for one of type `replacement`.
WICK_LAZY constexpr bool can_replace(const Type& old, const Type& replacement) {
  if (!may_agree(old, replacement)) return false;
  for (int dim = 0; dim < old.shape.rank; ++dim)
    if ((old.label(dim) == Type::fixed) != (replacement.label(dim) == Type::fixed) ||
        replacement.shape[dim] > old.shape[dim])
      return false;
  return true;
}

/// A pass keeps the bounds too. Lower ones could prove a user wrong, which is no error while that user never runs.
constexpr bool has_same_bounds(const Type& old, const Type& replacement) {
  return can_replace(old, replacement) && old.shape == replacement.shape;
}

WICK_LAZY constexpr void require_replacement(const Ir& ir, const char* edit, Value old, Value replacement) {
  if (!can_replace(record_of(ir, old).type, record_of(ir, replacement).type))
    raise(edit, ": the types differ: ", ir.type(replacement), " in place of ", ir.type(old));
}

WICK_LAZY constexpr void require_place(const Ir& ir, Node before) {
  if (record_of(ir, before).kind == NodeKind::placeholder) raise("nothing can be inserted before a placeholder");
}

/// The result types of an operator on a graph's values. A dynamic attribute lies from `lowest` to its word.
WICK_LAZY constexpr Pool<Type> infer_results(const Ir& ir, const Operator& op, std::string_view name,
                                             Span<const Value> tensors, Span<const i64> words,
                                             DynamicAttributes dynamic, i64 lowest) {
  Polynomials sizes;
  Pool<i64> declared{ir.dimensions.size()};
  Pool<Type> types{static_cast<int>(tensors.size())};
  Pool<const Type*> addresses;
  for (const Value tensor : tensors) {
    const Type& given = ir.type(tensor);
    Type& type = types[addresses.size()] = {given.dtype, given.shape};
    addresses.push(&type);
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const int named = given.label(dim) - Type::first_named;
      if (given.label(dim) == Type::unnamed) type.shape[dim] = sizes.unknown({0, given.shape[dim]});
      if (named < 0) continue;
      if (declared[named] == 0)
        declared[named] = sizes.declare(ir.text(ir.dimensions[named].name), given.shape[dim], given.label(dim));
      type.shape[dim] = declared[named];
    }
  }
  Pool<i64> attributes;
  for (const i64 word : words)
    attributes.push(dynamic.has(static_cast<std::size_t>(attributes.size()))
                        ? sizes.unknown({lowest < word ? lowest : word, word})
                        : word);
  Type results[max_outputs];
  Text cause;
  const Rule rule{addresses.data(),
                  addresses.size(),
                  attributes.data(),
                  attributes.size(),
                  results,
                  &cause,
                  sizes.empty() ? nullptr : &sizes};
  // Bounds that are taken one by one can be far looser than the tracer's, so they prove no result too large.
  if (!infer(op, rule) && (lowest >= 0 || sizes.empty() || !has_counts_of(op, rule) || !op.rule(rule)))
    raise(name, ": ", cause);
  Pool<Type> bounded;
  for (int index = 0; index < op.outputs; ++index) bounded.push(sizes.bounded(results[index]));
  return bounded;
}

/// Checks a node as it would be with `operands`, in front of `place`.
WICK_LAZY class NodeCheck {
 public:
  constexpr NodeCheck(const Ir& ir, Node node, Span<const Value> operands, Node place)
      : ir_{ir}, node_{node}, record_{ir.nodes[node]}, operands_{operands}, place_{place} {}

  constexpr void run() const {
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      record_of(ir_, operands_[index]);
      require(is_visible(ir_, operands_[index], place_), "operand ", index, " is not defined before it");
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
  constexpr void run_for_edit() const {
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
  using Types = Pool<Type>;

  template <class... Parts>
  constexpr void require(bool holds, const Parts&... parts) const {
    if (!holds) raise(ir_.operation(node_), ": ", parts...);
  }

  constexpr Types types_of(Span<const Value> values) const {
    Types types;
    for (const Value value : values) types.push(ir_.type(value));
    return types;
  }
  constexpr Types result_types() const { return types_of(results_of(ir_, node_)); }
  constexpr Types inputs(int region) const { return types_of(inputs_of(ir_, ir_.region(node_, region))); }
  constexpr Types outputs(int region) const { return types_of(outputs_of(ir_, ir_.region(node_, region))); }

  static constexpr Types one(const Type& type) { return Types{1, type}; }

  constexpr void require_counts(std::size_t operands, int results) const {
    require(operands_.size() == operands, "takes ", operands, " operands, not ", operands_.size());
    require(record_.result_count == results, "gives ", results, " results, not ", record_.result_count);
  }

  constexpr void require_agreement(const char* what, const Types& actual, const Types& expected) const {
    require(actual.size() == expected.size(), what, " are ", actual.size(), ", not ", expected.size());
    for (int index = 0; index < actual.size(); ++index)
      require(may_agree(actual[index], expected[index]), what, " differ: ", actual[index], " against ",
              expected[index]);
  }

  constexpr void require_replacements(const Types& old, const Types& fresh) const {
    for (int index = 0; index < old.size(); ++index)
      require(can_replace(old[index], fresh[index]), "the types differ: ", fresh[index], " in place of ", old[index]);
  }

  constexpr Span<const Value> tensors() const {
    return operands_.first(operands_.size() - static_cast<std::size_t>(std::popcount(record_.dynamic)));
  }

  constexpr Types inferred_types() const {
    return infer_results(ir_, ir_.description(node_), ir_.operation(node_), tensors(), ir_.attributes_of(node_),
                         record_.dynamic, -max_elements);
  }

  constexpr void check_constant() const {
    require_counts(0, 1);
    const Type& type = ir_.type(ir_.result(node_));
    require(!type.is_dynamic() && ir_.constants[record_.target]->size() == type.bytes(), "its bytes are not ", type);
  }

  constexpr void check_access() const {
    const bool reads = record_.kind == NodeKind::get_attr;
    require_counts(reads ? 0 : 1, reads ? 1 : 0);
    const MemberRecord& member = ir_.module.members[record_.target];
    if (!has_slot(member.kind)) require(false, ir_.module.path(record_.target), " holds no tensor");
    const Type& accessed = ir_.type(reads ? ir_.result(node_) : operands_[0]);
    require_agreement("the value and the member", one(accessed), one(member.type));
  }

  constexpr void check_call() const {
    const auto sizes = static_cast<std::size_t>(std::popcount(record_.dynamic));
    require(operands_.size() >= sizes, "lacks the sizes of its dynamic attributes");
    for (const Value size : operands_.last(sizes))
      require(ir_.type(size) == Type{DType::i64}, "a size must be i64[], not ", ir_.type(size));
    const Types inferred = inferred_types();
    require_agreement("the results", inferred, result_types());
    const auto is_dynamic = [this](Value value) { return ir_.type(value).is_dynamic(); };
    require(sizes > 0 || ranges::any_of(tensors(), is_dynamic) || inferred == result_types(),
            "its result is dynamic, but no operand is");
  }

  constexpr void check_cond() const {
    require_agreement("the conditions", types_of(operands_), one({DType::boolean}));
    for (const int branch : {0, 1}) {
      require_agreement("a branch's inputs", inputs(branch), {});
      require_agreement("a branch's results", outputs(branch), result_types());
    }
  }

  constexpr void check_loop() const {
    for (const Types& carried : {types_of(operands_), inputs(0), inputs(1), outputs(1)})
      require_agreement("the carried values", carried, result_types());
    require_agreement("the conditions", outputs(0), one({DType::boolean}));
  }

  constexpr void check_scan() const {
    const int carried = record_.target;
    Types given = types_of(operands_);
    Types results = result_types();
    const Types slices = inputs(0);
    int sizes = 0;
    for (int index = carried; index < results.size(); ++index) {
      results[index] = without_first_dim(results[index]);
      for (int dim = 0; dim < results[index].shape.rank; ++dim) sizes += results[index].label(dim) != Type::fixed;
    }
    require(slices.size() > carried && given.size() == slices.size() + sizes, "has the wrong number of operands");
    given.resize(slices.size());
    for (int index = carried; index < given.size(); ++index) {
      require(given[index].shape.rank > 0, "a scalar has no dimension to run along");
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
WICK_LAZY constexpr void check_region(const Ir& ir, Region region) {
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
WICK_END_COMPACT
