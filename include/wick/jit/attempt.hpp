// Tracing one call, which ends in a graph or in the reason why there is none.
#pragma once

#include <wick/jit/capture.hpp>
#include <wick/jit/explanation.hpp>
#include <wick/jit/invocation.hpp>
#include <wick/jit/shadow.hpp>
#include <wick/jit/signature.hpp>
#include <wick/trace/record.hpp>

namespace wick::detail::jit {

inline void run_effects(Span<const Effect> effects, std::span<const Tensor> values) {
  for (const Effect& effect : effects) {
    const auto count = static_cast<std::size_t>(effect.value_count);
    effect.run(values.first(count));
    values = values.subspan(count);
  }
}

/// The user's line that a node comes from, or failing that, one that computed an operand.
inline Location line_of(const Ir& ir, Node node) {
  Location where = ir.users_line(ir.nodes[node].origin.where, ir.nodes[node].frame);
  for (const Value operand : operands_of(ir, node))
    if (!where.is_users()) where = ir.users_line(ir.producer(operand).origin.where, ir.producer(operand).frame);
  return where;
}

class Attempt {
 public:
  std::optional<Graph> graph;  ///< Its outputs are the result's leaves, and then the effects' values.
  Ir unfinished;               ///< Without a graph, what was traced before the break.
  Findings findings;
  std::vector<std::string> breaks;
  std::exception_ptr thrown;  ///< What ended the trace, if that was no error of the tracer's.

  /// An exception of the user's own passes, once the module is as it would be eagerly.
  Attempt(Invocation& invocation, const Capture::Call& call) {
    std::vector<Tensor> effect_values;
    if (!trace(invocation, call, effect_values)) return;
    run_effects(findings.effects, effect_values);
    std::rethrow_exception(thrown);
  }

 private:
  /// True if `thrown` is for the caller, and all that is left to do before is the effects.
  bool trace(Invocation& invocation, const Capture::Call& call, std::vector<Tensor>& effect_values) {
    invocation.copy_module();
    const Ref<Link> link{new Link};
    Tracer tracer{invocation.tree_of_copy(), "forward", *link};
    Capture capture{tracer, call};
    Findings& found = capture.findings();
    bool is_users = false;
    try {
      Leaves results = invocation.run_copy(placeholders(tracer, call.signature.inputs));
      results.tensors.append(found.effect_values.begin(), found.effect_values.size());
      check_unchanged(tracer, invocation.tree_of_copy().type);
      note_calls(tracer, found);
      if (invocation.is_const() && ranges::count(tracer.ir().nodes, NodeKind::set_attr, &NodeRecord::kind) != 0)
        capture.note_error("the module is const, and this call would write it");
      if (found.first_error.empty()) finish(tracer, results);
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (found.first_error.empty()) thrown = std::current_exception();
      capture.note_error(error.what());
    } catch (...) {
      thrown = std::current_exception();
      is_users = !call.options.is_recheck && found.first_error.empty() && !tracer.has_failed() &&
                 invocation.tree_of_copy().type == tracer.ir().module && capture.catch_up();
      capture.note_error("an exception was thrown while tracing, and not when running");
    }
    if (is_users) {
      const TracerSwitch eagerly{nullptr};
      for (const Tensor& value : found.effect_values)
        effect_values.push_back(capture.shadow().value(static_cast<Value>(content_of(value).id)));
      capture.shadow().commit();
      capture.shadow().write_lines();
    }
    findings = std::move(found);
    findings.effect_values = {};
    if (findings.first_error.empty()) {
      graph.emplace(std::move(tracer.ir()));
    } else {
      breaks = {findings.first_error};
      unfinished = std::move(tracer.ir());
    }
    return is_users;
  }

  static std::vector<Tensor> placeholders(Tracer& tracer, Span<const Type> types) {
    InputBuilder builder{tracer, {}};
    std::vector<Tensor> tensors;
    int dynamic_count = 0;
    for (const Type& type : types) {
      Spec spec{type.dtype, type.shape};
      for (int dim = 0; dim < type.shape.rank; ++dim)
        if (type.label(dim) != Type::fixed)
          std::ranges::copy(Text{}.write('s', dynamic_count++).view(), spec.dimensions.list[dim].name);
      tensors.push_back(builder.argument<Tensor>(spec));
    }
    return tensors;
  }

  /// Lists the calls of C++, and ends the trace at one whose doings the graph could not follow.
  void note_calls(Tracer& tracer, const Findings& found) {
    const Ir& ir = tracer.ir();
    walk(ir, Region::root, [&](Node node) {
      const NodeRecord& record = ir.nodes[node];
      if (record.kind != NodeKind::call_method) return;
      const MemberKind kind = ir.module.members[record.target].kind;
      const auto described = [&](const char* cause) {
        Text text;
        write_error(text, ir.module.path(record.target).view(), called_method(ir.text(record.name)), cause,
                    line_of(ir, node));
        return std::string{text.view()};
      };
      if (!found.effects.empty() && static_cast<int>(node) >= found.effects[0].node_count)
        tracer.reader->note_error(described("a call of C++ could see that a Tracked value is not written yet"));
      if (kind == MemberKind::interface) tracer.reader->note_error(described("a call through an interface"));
      if (kind == MemberKind::module && ir.attributes_of(node)[0] != 0 &&
          has_unshared_members(ir.module, record.target))
        tracer.reader->note_error(
            described("a host method that is not const could change its module's constants or parameters"));
      breaks.push_back(described(kind == MemberKind::opaque ? "a native call" : "a host call"));
    });
  }

  static bool has_unshared_members(const ConcreteType& type, int module) {
    return std::any_of(
        type.members.begin() + module, type.members.begin() + type.members[module].end,
        [](const MemberRecord& each) { return each.kind != MemberKind::module && !is_shared_with_host(each.kind); });
  }
};

}  // namespace wick::detail::jit
