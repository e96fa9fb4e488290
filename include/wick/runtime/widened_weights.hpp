// The reduced weights of convolutions, which are widened once, while a program is linked. Kernels then pack them as
// they do any frozen f32 weight.
#pragma once

#include <wick/runtime/linked.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// Runs each call that `widens` frozen operands, and makes its result `Home::Kind::linked`. It passes over a result
/// that shares its memory with another register, which might be written. False if there is no memory.
inline bool widen_weights(Linked& linked, Span<FunctionAnalysis> functions, bytecode::Memory& memory) {
  for (std::size_t index = 0; linked.packs_weights && index < functions.size(); ++index) {
    const bytecode::Function& function = linked.image.functions[index];
    const FunctionView view = linked.view_of(function);
    FunctionAnalysis& facts = functions[index];
    bytecode::Array<Index> sharers{};
    for (const Instruction& instruction : view.code()) {
      if (instruction.opcode != Opcode::apply || !view.operator_of(instruction).widens) continue;
      if (sharers.empty()) {
        if (!sharers.assign(memory, facts.homes.size())) return false;
        for (const Instruction& any : view.code())
          for (const Index reg : view.registers_of(any).writes)
            if (facts.homes[reg].kind == Home::Kind::temporary) ++sharers[facts.homes[reg].index];
      }
      const OperatorCall call = view.call_of(instruction);
      const Index result = call.results[0];
      const auto is_frozen = [&](Index reg) { return facts.homes[reg].kind == Home::Kind::blob; };
      if (view.is_dynamic(call) || sharers[result] != 1 || !ranges::all_of(call.operands, is_frozen)) continue;

      constexpr int most_places = 4;
      void* data[most_places];
      const Type* types[most_places];
      int count = 0;
      for (const Index reg : call.operands) {
        types[count] = &view.type_of(reg);
        data[count++] =
            const_cast<unsigned char*>(linked.image.blobs[facts.homes[reg].index].data()) + facts.offsets[reg];
      }
      types[count] = &view.type_of(result);
      if (!(data[count] = memory.take(static_cast<std::size_t>(capacity_of(*types[count]))))) return false;
      const Task task{.data = data, .types = types, .input_count = count, .simd = linked.simd};
      view.resolved(instruction).kernel->prepare(task)(task);
      facts.homes[result].kind = Home::Kind::linked;
      facts.offsets[result] = reinterpret_cast<std::uintptr_t>(data[count]);
    }
  }
  return true;
}

/// Gives back the pages of each widened weight that only packed weights stand in for.
inline void release_widened_weights(Linked& linked) {
  for (Place& place : linked.places) place.is_spare = place.shared && place.blob == no_index;
  for (const LinkedStep& step : linked.steps)
    for (Index index = 0; index < step.places.count; ++index)
      linked.place_of(step, index).is_spare &= step.holds(index);
  for (const PortMemory& port : linked.port_memory) linked.places[port.place].is_spare = false;
  for (const Place& place : linked.places)
    if (place.is_spare) release_pages(place.shared, static_cast<std::size_t>(capacity_of(*place.declared)));
}

}  // namespace wick::detail::runtime
WICK_END_COMPACT
