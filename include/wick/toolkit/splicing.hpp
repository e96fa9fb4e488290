// Tracing a function on a graph's values and inserting the result, and the search for matches to replace.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/toolkit/matching.hpp>
#include <wick/trace/static_trace.hpp>

namespace wick::detail {

/// A user's function of tensors, whatever its type.
class TensorFunction {
 public:
  constexpr virtual Leaves operator()(const Pool<Tensor>& arguments) const = 0;

 protected:
  ~TensorFunction() = default;
};

/// Traces `function` for the types of values of `host`, with whose named dimensions the result's types are labelled.
WICK_LAZY constexpr Recording record_on(const Ir& host, Span<const Value> arguments, const TensorFunction& function,
                                        Link* link = nullptr) {
  if (std::is_constant_evaluated() && !link) {
    const PinnedLink pinned;
    return record_on(host, arguments, function, pinned.link);
  }
  GraphTracer tracer{tree_of(nullptr), "forward", link};
  tracer.declare_dimensions_of(host);
  Pool<Tensor> inputs;
  for (const Value argument : arguments) inputs.push(tracer.input_like(record_of(host, argument).type));
  finish(tracer, function(inputs));
  return {std::move(tracer.ir()), tracer.error()};
}

WICK_LAZY constexpr Ir ir_or_raise(Recording&& recording) {
  if (!recording.error.empty()) raise("the function cannot be traced for these types: ", recording.error);
  return std::move(recording.ir);
}

WICK_LAZY constexpr Ir trace_on(const Ir& host, Span<const Value> arguments, const TensorFunction& function) {
  return ir_or_raise(record_on(host, arguments, function));
}

WICK_LAZY constexpr Graph::Values insert_function(Graph& graph, Node before, const TensorFunction& function,
                                                  const Graph::Values& arguments) {
  Ir& ir = ir_of(graph);
  require_place(ir, before);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (record_of(ir, arguments[index]); !is_visible(ir, arguments[index], before))
      raise("insert_code: argument ", index, " is not defined before it");
  const Ir code = trace_on(ir, arguments, function);
  return NodeCopier{ir, code, ir.nodes[before].frame}.copy_region(Region::root, arguments, before);
}

WICK_LAZY constexpr Value transform_by(Graph& graph, Value value, const TensorFunction& function) {
  Graph edited = graph;
  Ir& ir = ir_of(edited);
  const Node producer = graph.producer(value);
  Node before = ir.nodes[producer].next;
  while (graph.kind(before) == NodeKind::placeholder) before = ir.nodes[before].next;
  const Ir code = trace_on(ir, {&value, 1}, function);
  const Graph::Values results =
      NodeCopier{ir, code, ir.nodes[producer].frame}.copy_region(Region::root, {&value, 1}, before);
  if (results.size() != 1) raise("transform_value: the function gives ", results.size(), " tensors, not 1");
  require_replacement(ir, "transform_value", value, results[0]);
  const Ir& original = ir_of(graph);
  for (int use = original.values[value].first_use; use >= 0; use = original.uses[use].next) ir.set_use(use, results[0]);
  edited.check();
  graph = std::move(edited);
  return results[0];
}

/// Refuses a pattern that no search from its outputs could find as a whole.
WICK_LAZY constexpr void check_pattern(const TracedPattern<>& pattern) {
  const Ir& ir = pattern.ir;
  walk(ir, Region::root, [&](Node node) {
    const NodeRecord& record = ir.nodes[node];
    if (record.has_member())
      raise("replace_pattern: the pattern uses the member ", ir.module.path(record.target), "; make it an argument");
    // An operator may check its sizes. Such a check is no part of a match, and stays where it is.
    if (record.region_count == 0 && has_effects(ir, node) && !pattern.is_incidental[node])
      raise("replace_pattern: the pattern has an effect, ", ir.operation(node), ", which a replacement would drop");
  });
  const std::vector<Value> outputs = outputs_of(ir, Region::root);
  if (outputs.empty()) raise("replace_pattern: the pattern gives no tensor");
  Match<> itself{pattern, ir, Region::root, static_cast<Node>(ir.nodes.size()), Match<>::Rigour::outline};
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (ir.producer(outputs[index]).kind == NodeKind::placeholder || pattern.is_incidental_value(outputs[index]))
      raise("replace_pattern: output ", index, " of the pattern is not computed from the elements of its inputs");
    if (!itself.pair(outputs[index], outputs[index])) raise("replace_pattern: the pattern has a check inside a region");
  }
  for (int index = 0; const Value input : inputs_of(ir, Region::root)) {
    if (itself.twin(input) == Value::none)
      raise("replace_pattern: the pattern does not use the elements of input ", index, ", so it cannot be found");
    ++index;
  }
}

template <class... Lazy>
class PatternReplacer {
 public:
  constexpr PatternReplacer(Ir& ir, const TracedPattern<>& outline, const TensorFunction& pattern,
                            const TensorFunction& replacement)
      : ir_{ir},
        outline_{outline},
        pattern_{pattern},
        replacement_{replacement},
        first_new_{static_cast<Node>(ir.nodes.size())} {}

  /// Replaces the match, if there is one, whose first output `node` gives.
  constexpr bool replace_at(Node node) {
    const Match<> empty{outline_, ir_, ir_.nodes[node].region, first_new_, Match<>::Rigour::outline};
    return try_output(empty, node, 0);
  }

 private:
  using Values = std::vector<Value>;

  /// Takes output `index` from `node`, and tries every node of its region for the next.
  constexpr bool try_output(const Match<>& so_far, Node node, std::size_t index) {
    const Values wanted = outputs_of(outline_.ir, Region::root);
    const NodeRecord& producer = outline_.ir.producer(wanted[index]);
    const Region region = ir_.nodes[node].region;
    if (ir_.nodes[node].result_count != producer.result_count || !ir_.nodes[node].op.is(producer.op)) return false;
    Match<> match = so_far;
    const int position = static_cast<int>(wanted[index]) - static_cast<int>(producer.first_result);
    if (!match.pair(wanted[index], ir_.result(node, position))) return false;
    if (index + 1 == wanted.size()) return replace(match, region);
    for (Node next = ir_.regions[region].first; next != Node::none; next = ir_.nodes[next].next)
      if (try_output(match, next, index + 1)) return true;
    return false;
  }

  constexpr bool replace(const Match<>& outline, Region region) {
    Values inputs = inputs_of(outline_.ir, Region::root);
    Values outputs = outputs_of(outline_.ir, Region::root);
    for (Values* values : {&inputs, &outputs})
      for (Value& value : *values) value = outline.twin(value);
    const std::optional<TracedPattern<>> pattern = traced_on(inputs);
    if (!pattern) return false;
    Match<> match{*pattern, ir_, region, first_new_, Match<>::Rigour::exact};
    const Values wanted = outputs_of(pattern->ir, Region::root);
    if (!match.pair_all(inputs_of(pattern->ir, Region::root), inputs) || !match.pair_all(wanted, outputs)) return false;
    for (const Value output : outputs)
      if (!match.has(ir_.values[output].node)) return false;
    // A dependent type, or g++ would instantiate `make_place` in every file to see whether `place` is a constant.
    MatchSite<Lazy...> site{ir_, match, inputs, outputs};
    const Node place = site.make_place();
    if (place == Node::none) return false;

    const Ir code = trace_on(ir_, inputs, replacement_);
    const auto first_value = static_cast<Value>(ir_.values.size());
    const Values results = NodeCopier{ir_, code, ir_.nodes[site.last()].frame}.copy_region(Region::root, inputs, place);
    if (results.size() != outputs.size())
      raise("replace_pattern: the replacement gives ", results.size(), " tensors, and the pattern ", outputs.size());
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      // The first trace knew how the inputs' sizes are related, and so may have found a tighter type than either here.
      Type& type = ir_.values[results[index]].type;
      if (results[index] >= first_value && type.is_dynamic() && !can_replace(ir_.type(outputs[index]), type) &&
          can_replace(pattern->ir.type(wanted[index]), type))
        type = ir_.type(outputs[index]);
      require_replacement(ir_, "replace_pattern", outputs[index], results[index]);
      ir_.replace_uses(outputs[index], results[index]);
    }
    site.erase();
    return true;
  }

  /// Nothing if the pattern does not take such inputs, in which case it is not what the graph computes from them.
  constexpr std::optional<TracedPattern<>> traced_on(const Values& inputs) const {
    try {
      Recording recording = record_on(ir_, inputs, pattern_);
      if (!recording.error.empty()) return std::nullopt;
      return TracedPattern<>{std::move(recording.ir)};
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Ir& ir_;
  const TracedPattern<>& outline_;
  const TensorFunction& pattern_;
  const TensorFunction& replacement_;
  Node first_new_;  ///< What a replacement inserts is never matched.
};

WICK_LAZY constexpr int replace_matches(Graph& graph, const Ir& outline, const TensorFunction& pattern,
                                        const TensorFunction& replacement) {
  const TracedPattern<> wanted{outline};
  check_pattern(wanted);
  Graph edited = graph;
  PatternReplacer<> replacer{ir_of(edited), wanted, pattern, replacement};
  int count = 0;
  for (const Node node : graph.nodes()) count += edited.contains(node) && replacer.replace_at(node);
  edited.check();
  graph = std::move(edited);
  return count;
}

}  // namespace wick::detail
