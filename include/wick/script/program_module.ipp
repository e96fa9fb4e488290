// Running, seeding and tracing a program that is the child of a module.
#pragma once

#include <wick/compile/program_mode.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/script/script_node.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/replay.hpp>

namespace wick {
namespace detail {

/// For two instances of one program. A native object cannot be compared, so it counts as changed.
WICK_LAZY bool hold_the_same(const Instance& a, const Instance& b) {
  const runtime::Linked& linked = linked_of(a.program());
  for (const auto& host : linked.hosts)
    if (linked.image.members[host.member].kind == MemberKind::opaque) return false;
  return ranges::all_of(a.program().slots(), [&](const Slot& slot) {
    const std::size_t bytes = Type{slot.dtype(), slot.shape()}.bytes();
    return bytes == 0 || std::memcmp(a.get(slot).data(), b.get(slot).data(), bytes) == 0;
  });
}

}  // namespace detail

WICK_DECL void ProgramModule::add_to(detail::TreeBuilder& builder, const detail::PathStep& step) const {
  builder.open(step, wick_kind, "wick::Program", detail::type_id<ProgramModule>, *this);
  builder.close();
}

WICK_DECL void ProgramModule::set_training(bool mode) { detail::require_mode(detail::image_of(program()), mode); }

/// A file need not name classes, so a generator is known by its two attributes.
WICK_DECL void ProgramModule::seed_contents(std::uint64_t seed) {
  const auto is_part = [](const Slot& slot, std::string_view name) {
    return slot.kind() == MemberKind::attribute && slot.dtype() == DType::i64 && ('.' + slot.path()).ends_with(name);
  };
  const std::vector<Slot> slots = program().slots();
  for (std::size_t index = 0; index + 1 < slots.size(); ++index) {
    if (!is_part(slots[index], ".seed") || !is_part(slots[index + 1], ".offset")) continue;
    if (detail::context.tracer) detail::raise_at({"manual_seed"}, "a ProgramModule cannot be seeded inside a trace");
    if (detail::context.is_dry) return;
    detail::raise_if_failed(instance_.set(slots[index], static_cast<std::int64_t>(detail::split_mix(seed, index))));
    detail::raise_if_failed(instance_.set(slots[index + 1], 0));
  }
}

WICK_DECL ScriptModule ProgramModule::scripted(detail::Span<const detail::CallSignature> /*calls*/) const {
  return ScriptModule{{.type = detail::share(detail::tree_of(*this).type), .program = detail::Box{*this}}};
}

WICK_LAZY_DECL detail::Leaves detail::run_program(const ProgramModule& module, bool is_mutable,
                                                  std::optional<std::string_view> name, const RunArguments& arguments,
                                                  bool wants_results) {
  require_reachable(module);
  if (!context.tracer) {
    if (is_mutable && !context.is_dry) return run_method(module.instance_, name, arguments, wants_results);
    // A dry run only wants the types of the results, and a const call may be one of many at once.
    Instance spare = module.instance_.clone();
    Leaves results = run_method(spare, name, arguments, wants_results);
    if (!is_mutable && !hold_the_same(spare, module.instance_)) raise_at({}, const_call_cause);
    return results;
  }
  GraphTracer& tracer = *current_tracer();
  const detail::Span<const Candidate> candidates = candidates_of(module.program());
  const Dispatch call = dispatch(candidates, name, arguments);
  const Candidate& callee = candidates[call.method];
  const MemberCall receiver{tracer, module, type_id<ProgramModule>, "forward", {}};
  check_arguments(callee.name, callee.input_types, call.inputs);
  return {record_call(tracer, receiver.member, callee.name, tracer.values_of(call.inputs, {}), {},
                      results_for_caller(callee.input_types, callee.output_types, call.inputs), {}),
          callee.output_layout};
}

}  // namespace wick
