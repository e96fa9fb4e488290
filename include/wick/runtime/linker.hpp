// The linker: from a verified image to steps with kernels, and a place in memory for every slot and register.
#pragma once

#include <wick/bytecode/verify.hpp>
#include <wick/runtime/denormals.hpp>
#include <wick/runtime/function_linker.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/slice_aliases.hpp>
#include <wick/runtime/widened_weights.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// Makes room in the program's tables, or returns false.
inline bool reserve_tables(Linked& linked, Packer& packer, Memory& memory) {
  const bytecode::Image& image = linked.image;
  std::size_t places = image.members.size();
  std::size_t ports = 0;
  std::size_t steps = 0;
  std::size_t step_places = 0;
  std::size_t attributes = 0;
  std::size_t widest = 0;
  for (const bytecode::Function& function : image.functions) {
    const FunctionView view = linked.view_of(function);
    std::size_t copies = function.outputs.count;
    places += function.registers.count + copies;
    ports += function.inputs.count + copies;
    for (const Instruction& instruction : view.code()) {
      if (instruction.opcode == Opcode::constant || instruction.opcode == Opcode::load) continue;
      const auto [reads, writes] = view.registers_of(instruction);
      const std::size_t width = reads.size() + writes.size() + (instruction.opcode == Opcode::store ? 1 : 0);
      if (is_call(instruction.opcode)) attributes += view.call_of(instruction).words().size();
      if (instruction.opcode == Opcode::call) copies += width;
      ++steps;
      step_places += width;
      widest = std::max(widest, width);
    }
    steps += copies;
    step_places += 2 * copies;
  }
  return linked.methods.assign(memory, image.functions.size()) && linked.ports.reserve(memory, ports) &&
         linked.port_memory.reserve(memory, ports) && linked.places.reserve(memory, places) &&
         linked.live_slots.reserve(memory, image.members.size()) && linked.steps.reserve(memory, steps) &&
         linked.step_places.reserve(memory, step_places) && linked.attributes.reserve(memory, attributes) &&
         packer.start(steps, widest);
}

inline void place_slots(Linked& linked) {
  for (Index index = 0; index < linked.image.members.size(); ++index) {
    Place& place = linked.places.push();
    if (!linked.image.members[index].is_live) continue;
    place.declared = &linked.image.types[linked.image.members[index].type];
    place.area = Area::slots;
    place.owner = linked.live_slots.push(index);
    place.offset = linked.area(Area::slots).take(capacity_of(*place.declared));
  }
}

/// Notes how far each input is read. A step that writes to one, takes a size from it or looks up its address needs the
/// instance's copy.
inline void find_readers(Linked& linked) {
  for (Index after = 1; const LinkedStep& step : linked.steps) {
    const bool writes = step.kernel || step.kind == StepKind::copy;
    for (Index index = 0; index < step.places.count; ++index) {
      Index& end = linked.places[linked.place_of(step, index).owner].readers_end;
      const bool is_size = index >= step.operand_count + step.result_count;
      const bool is_written = writes && index >= step.operand_count;
      end = step.takes_views() || is_size || is_written ? no_index : std::max(end, after);
    }
    ++after;
  }
}

/// Adds the steps to the control area, puts the areas in a row, and notes where that leaves the inputs.
inline void lay_out_block(Linked& linked) {
  ByteRange& control = linked.area(Area::control);
  linked.first_step = control.take(Offset{linked.steps.size()} * sizeof(BoundStep));
  for (LinkedStep& step : linked.steps) step.control = StepLayout{step, control}.data;
  ByteRange block;
  for (ByteRange& area : linked.areas) area.start = block.take(area.size);
  linked.instance_bytes = block.size;
  for (LinkedMethod& method : linked.methods) {
    method.has_plain_inputs = true;
    for (Index port = method.inputs.first; port < method.inputs.first + method.inputs.count; ++port) {
      const Place& place = linked.place_of_port(port);
      linked.port_memory[port].position = linked.area(place.area).start + place.offset;
      if (!linked.ports[port].default_value) method.required_inputs = port + 1 - method.inputs.first;
      // Looking through a step costs about as much as copying a few cache lines. A host call might change the elements.
      const Offset worth = 4096 + Offset{std::max(place.readers_end, method.first_step) - method.first_step} * 256;
      PortMemory& memory = linked.port_memory[port];
      memory.is_borrowed =
          !WICK_MICROCONTROLLER && place.readers_end != no_index && memory.bytes >= worth && linked.hosts.empty();
      if (place.declared->is_dynamic() || place.declared->dtype == DType::boolean || memory.is_borrowed)
        method.has_plain_inputs = false;
    }
  }
}

inline bool check_hosts(const Linked& linked, Reporter report) {
  for (Index index = 0; const bytecode::MethodCall& call : linked.image.calls)
    if (linked.analysis.callees[index++] == no_index && find_host(linked, call.member) == no_index)
      return report.fail(
          "the program calls %%%, which nothing provides",
          {ShortPath{linked.image, call.member}, call.member == 0 ? "" : ".", linked.image.text(call.name)});
  return true;
}

/// `forward`, or else the only method. The accessors of properties, whose names have a dot, do not count.
inline Index find_default_method(const bytecode::Image& image) {
  Index only = no_index;
  Index count = 0;
  for (Index index = 0; const bytecode::Function& function : entry_points(image)) {
    const std::string_view name = image.text(function.name);
    if (name == "forward") return index;
    if (ranges::count(name, '.') == 0 && ++count == 1) only = index;
    ++index;
  }
  return count == 1 ? only : no_index;
}

[[gnu::noinline]] inline bool choose_routines(Linked& linked, const Catalogue& catalogue, Reporter report) {
  const Result<const kernels::Simd*> simd = kernels::choose_simd(catalogue);
  if (simd) linked.simd = *simd;
  return simd || report.fail("%", simd.status().message());
}

/// The code that few programs need. Each part is null if its caller's options give it nothing to work with, so that a
/// binary holds it only if it may run.
struct RareCode {
  decltype(&runtime::alias_slices) alias_slices = nullptr;
  CallsOut calls_out{};
  decltype(&runtime::widen_weights) widen_weights = nullptr;
  decltype(&runtime::release_widened_weights) release_widened_weights = nullptr;
};

/// Fills in a program of which the image, its analysis, the host objects and `packs_weights` are known.
inline bool link_verified(Linked& linked, Span<FunctionAnalysis> functions, const Catalogue& catalogue,
                          const RareCode& rare, bytecode::Loading& loading) {
  const FloatMode mode;
  const Reporter report{loading.status};
  linked.calls_out = rare.calls_out;
  loading.activity = "linking a program";
  Packer packer{linked, loading};
  if (!choose_routines(linked, catalogue, report) || !check_hosts(linked, report) ||
      !reserve_tables(linked, packer, loading) ||
      (rare.alias_slices && !rare.alias_slices(linked, functions, loading)) ||
      (rare.widen_weights && !rare.widen_weights(linked, functions, loading)))
    return false;
  linked.area(Area::control).size = sizeof(Machine);
  place_slots(linked);
  // Backwards, so that each callee has its places before it is called.
  for (auto index = static_cast<Index>(functions.size()); index-- > 0;)
    if (!FunctionLinker{linked, packer, functions[index], index}.link(loading)) return false;
  linked.default_method = find_default_method(linked.image);
  // A microcontroller is no slower on denormals.
  if (!WICK_MICROCONTROLLER) DenormalAnalysis{linked}.run();
  if (!WICK_MICROCONTROLLER) find_readers(linked);
  lay_out_block(linked);
  if (linked.instance_bytes > max_instance_bytes)
    return report.fail("an instance would need more memory than the limit of % bytes", max_instance_bytes);

  loading.activity = "packing weights";
  if (!packer.pack()) return false;
  if (rare.release_widened_weights && !loading.is_lent()) rare.release_widened_weights(linked);
  linked.required_bytes = loading.required();
  return true;
}

}  // namespace wick::detail::runtime
WICK_END_COMPACT
