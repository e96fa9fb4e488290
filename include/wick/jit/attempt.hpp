// Tracing one call, which ends in a graph or in the reason why there is none.
#pragma once

#include <algorithm>

#include <wick/jit/guarding_reader.hpp>
#include <wick/trace/record.hpp>

namespace wick::detail::jit {

WICK_LAZY void run_effects(Span<const DeferredEffect> effects, const Tensor* values) {
  for (const DeferredEffect& effect : effects) effect.run(std::exchange(values, values + effect.value_count));
}

/// The user's line that a node comes from, or failing that, one that computed an operand.
WICK_LAZY Location line_of(const Ir& ir, Node node) {
  Location where = ir.users_line(ir.nodes[node].origin.where, ir.nodes[node].frame);
  for (const Value operand : operands_of(ir, node))
    if (!where.is_users()) where = ir.users_line(ir.producer(operand).origin.where, ir.producer(operand).frame);
  return where;
}

WICK_LAZY struct Attempt {
  std::optional<Graph> graph;  ///< Its outputs are the result's leaves, and then the effects' values.
  Ir unfinished;               ///< Without a graph, what was traced before the break.
  Findings findings;
  std::vector<std::string> breaks;
  std::exception_ptr thrown;  ///< What ended the trace, if that was no error of the tracer's.

  /// An exception of the user's own passes, once the module is as it would be eagerly.
  explicit Attempt(const TraceRequest& request) {
    std::vector<Tensor> effect_values;
    if (const std::string_view type = request.seen.unguarded_type; !type.empty()) {
      breaks = {"an argument of type " + std::string{type} + " cannot be guarded"};
    } else if (trace(request, effect_values)) {
      run_effects(findings.effects, effect_values.data());
      std::rethrow_exception(thrown);
    }
  }

 private:
  /// True if `thrown` is for the caller, and all that is left to do before is the effects.
  bool trace(const TraceRequest& request, std::vector<Tensor>& effect_values) {
    Invocation& invocation = request.invocation;
    invocation.copy_module();
    GraphTracer tracer{invocation.tree_of_copy(), "forward"};
    GuardingReader<> reader{tracer, findings, request};
    bool is_users = false;
    try {
      Leaves results = invocation.run_copy(placeholders(tracer, request.signature.inputs));
      results.tensors.append(reader.effect_values.begin(), reader.effect_values.size());
      check_unchanged(tracer, invocation.tree_of_copy());
      note_calls(tracer.ir(), reader);
      if (invocation.is_const() &&
          ranges::any_of(nodes_of(tracer.ir()), [&](Node node) { return writes(tracer.ir(), node); }))
        reader.note_error("the module is const, and this call would write it");
      if (reader.first_error.empty()) finish(tracer, results);
    } catch (const CallerError&) {
      throw;
    } catch (const Error& error) {
      if (reader.first_error.empty()) thrown = std::current_exception();
      reader.note_error(error.what());
    } catch (...) {
      thrown = std::current_exception();
      is_users = !request.is_recheck && reader.first_error.empty() && !tracer.has_failed() &&
                 invocation.tree_of_copy().type == tracer.ir().module && reader.catch_up();
      reader.note_error("an exception was thrown while tracing, and not when running");
    }
    if (is_users) {
      const TracerSwitch eagerly{nullptr};
      for (const Tensor& value : reader.effect_values)
        effect_values.push_back(reader.shadow().value(static_cast<Value>(content_of(value).id)));
      reader.shadow().commit();
      reader.shadow().write_lines();
    }
    if (reader.first_error.empty()) {
      graph.emplace(std::move(tracer.ir()));
    } else {
      breaks = {reader.first_error};
      unfinished = std::move(tracer.ir());
    }
    return is_users;
  }

  /// True for an assignment, and for a call of a host method that is not const.
  static bool writes(const Ir& ir, Node node) {
    const NodeRecord& record = ir.nodes[node];
    if (record.kind != NodeKind::call_method) return record.kind == NodeKind::set_attr;
    return ir.module.members[record.target].kind == MemberKind::module && ir.attributes_of(node)[0] != 0;
  }

  static std::vector<Tensor> placeholders(GraphTracer& tracer, Span<const Type> types) {
    InputBuilder builder{tracer};
    std::vector<Tensor> tensors;
    int dynamic_count = 0;
    for (const Type& type : types) {
      Spec spec{type.dtype, type.shape};
      for (int dim = 0; dim < type.shape.rank; ++dim)
        if (type.label(dim) != Type::fixed)
          Text{spec.dimensions.list[dim].name, Dimension::max_name}.write('s', dynamic_count++);
      tensors.push_back(builder.argument<Tensor>(spec));
    }
    return tensors;
  }

  /// Lists the calls of C++, and ends the trace at one whose effects the graph could not follow.
  void note_calls(const Ir& ir, ValueReader& reader) {
    walk(ir, Region::root, [&](Node node) {
      const NodeRecord& record = ir.nodes[node];
      if (record.kind != NodeKind::call_method) return;
      const MemberRecord& callee = ir.module.members[record.target];
      const auto described = [&](const char* cause) {
        return error_text(ir.module.path(record.target).view(), called_method(ir.text(record.name)), cause,
                          line_of(ir, node));
      };
      const auto is_unshared = [](const MemberRecord& each) {
        return each.kind != MemberKind::module && !is_shared_with_host(each.kind);
      };
      if (!findings.effects.empty() && static_cast<int>(node) >= findings.effects[0].node_count)
        reader.note_error(described("a call of C++ could see that a Tracked value is not written yet"));
      if (callee.kind == MemberKind::interface) reader.note_error(described("a call through an interface"));
      if (writes(ir, node) && std::any_of(&callee, ir.module.members.begin() + callee.end, is_unshared))
        reader.note_error(
            described("a host method that is not const could change its module's constants or parameters"));
      breaks.push_back(described(callee.kind == MemberKind::opaque ? "a native call" : "a host call"));
    });
  }
};

}  // namespace wick::detail::jit
