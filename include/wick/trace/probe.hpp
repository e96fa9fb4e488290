// Finding the tracer for control flow that starts from constants, in constant evaluation.
//
// There is no current tracer there, and no operand leads to one. So the body is run speculatively until it touches a
// traced value. The trial's effects must then be undone, but how many there were is unknown, since the tracer was: a
// second trial counts them.
#pragma once

#include <wick/module/call.hpp>
#include <wick/trace/tracer.hpp>

namespace wick::detail {

// Not constexpr, so that the compiler's error shows the name.
inline void control_flow_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_plain_cpp() {}

/// `trial` runs all the regions once on stand-ins for `start`, and gives every tensor that they give. The result is
/// null only inside another trial, which will come here again with traced values.
template <class Trial>
constexpr Handler* probe_for_tracer(const Leaves& start, Trial trial) {
  const Ref<Probe> probe{new Probe};
  Leaves stand_ins = start;
  for (Tensor& tensor : stand_ins.tensors) {
    tensor = bind(Op::reshape, {}, {tensor}, {}, tensor.sizes());
    deferred_of(content_of(tensor)).probes.push(probe);
  }
  bool is_nested = false;
  for (const Tensor& tensor : trial(stand_ins).tensors) {
    if (!probe->tracer) probe->tracer = tracer_of(tensor);
    if (content_of(tensor).kind != Content::Kind::deferred) continue;
    for (const Ref<Probe>& other : deferred_of(content_of(tensor)).probes)
      is_nested |= other.get() != probe.get() && other->is_running;
  }
  if (probe->tracer) {
    Recorder& recorder = static_cast<GraphTracer*>(probe->tracer)->recorder;
    const int after_first = recorder.effect_count();
    trial(stand_ins);
    recorder.forget_effects(2 * (recorder.effect_count() - after_first));
  } else if (!is_nested) {
    control_flow_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_plain_cpp();
  }
  probe->is_running = false;
  return probe->tracer;
}

}  // namespace wick::detail
