#pragma once

#include <wick/script/script_node.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/replay.hpp>

namespace wick {

WICK_DECL void ProgramModule::add_to(detail::TreeBuilder& builder, const detail::Step& step) const {
  builder.add_closed(step, wick_kind, "wick::Program", detail::type_id<ProgramModule>, *this);
}

WICK_DECL ScriptModule ProgramModule::scripted(std::span<const detail::CallSignature> /*calls*/) const {
  return ScriptModule{{.type = std::make_shared<ConcreteType>(detail::tree_of(*this).type), .program = *this}};
}

WICK_DECL detail::Leaves detail::run_method(const ProgramModule& module, std::optional<std::string_view> name,
                                            const RunArguments& arguments, bool wants_results) {
  if (!context.tracer && !context.is_dry) return run_method(module.instance_, name, arguments, wants_results);
  if (!context.tracer) {
    // Only the types of the results are wanted, so the state must stay as it is.
    Instance spare = module.instance_.clone();
    return run_method(spare, name, arguments, wants_results);
  }
  auto& tracer = static_cast<Tracer&>(*context.tracer);
  const std::span<const Candidate> candidates = candidates_of(module.program());
  const Dispatch call = dispatch(candidates, name, arguments);
  const Candidate& callee = candidates[call.method];

  const ErasedMember* address = &module;
  const ModuleScope scope{&tracer, address, type_id<ProgramModule>, "forward", {}};
  const int member = tracer.member_at(address, type_id<ProgramModule>);
  if (member < 0) tracer.fail({}, copied_receiver_cause);
  check_arguments(callee.name, callee.input_types, {call.inputs.begin(), call.inputs.end()});
  return {record_call(tracer, member, callee.name, values_of(tracer, call.inputs, {}), {},
                      results_for_caller(callee.input_types, callee.output_types, call.inputs), {}),
          callee.output_layout};
}

}  // namespace wick
