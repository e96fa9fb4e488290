// The linker: from a verified image to steps with kernels, and a place in memory for every slot and register.
#pragma once

#include <wick/runtime/denormals.hpp>
#include <wick/runtime/function_linker.hpp>
#include <wick/runtime/machine.hpp>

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
    const std::size_t outputs = function.outputs.count;
    places += function.registers.count + outputs;
    ports += function.inputs.count + outputs;
    steps += outputs;
    step_places += 2 * outputs;
    for (const Instruction& instruction : entries(image.instructions, function.code)) {
      if (instruction.opcode == Opcode::constant || instruction.opcode == Opcode::load) continue;
      std::size_t width = 2;
      if (is_call(instruction.opcode)) {
        const Operator& op = *linked.analysis.operator_of(function, instruction).description;
        const bytecode::Call call{image, function, instruction, op};
        width = call.registers.size();
        attributes += static_cast<std::size_t>(call.attribute_count);
      }
      if (instruction.opcode == Opcode::call) {
        steps += registers_of_call(image, instruction).size();
        step_places += 2 * registers_of_call(image, instruction).size();
      }
      ++steps;
      step_places += width;
      widest = std::max(widest, width);
    }
  }
  return linked.methods.assign(memory, image.functions.size()) && linked.ports.reserve(memory, ports) &&
         linked.port_places.reserve(memory, ports) && linked.port_memory.assign(memory, ports) &&
         linked.places.reserve(memory, places) && linked.live_slots.reserve(memory, image.members.size()) &&
         linked.steps.reserve(memory, steps) && linked.step_places.reserve(memory, step_places) &&
         linked.attributes.reserve(memory, attributes) && packer.start(steps, widest);
}

inline void place_slots(Linked& linked) {
  for (const bytecode::Member& member : linked.image.members) {
    Place& place = linked.places.push({});
    if (!member.is_live) continue;
    const Type& type = linked.image.types[member.type];
    place = {.declared = &type,
             .area = Area::slots,
             .owner = linked.live_slots.push(static_cast<Index>(linked.places.size() - 1)),
             .offset = linked.area(Area::slots).take(capacity_of(type))};
  }
}

/// Adds the steps to the control area, and puts the areas in a row.
inline void lay_out_block(Linked& linked) {
  ByteRange& control = linked.area(Area::control);
  linked.first_step = control.take(Offset{linked.steps.size()} * sizeof(Step));
  for (LinkedStep& step : linked.steps) step.control = StepLayout{step, control}.data;
  ByteRange block;
  for (ByteRange& area : linked.areas) area.start = block.take(area.size);
  linked.instance_bytes = block.size;
}

inline void locate_inputs(Linked& linked) {
  for (LinkedMethod& method : linked.methods) {
    for (Index port = method.inputs.first; port < method.inputs.first + method.inputs.count; ++port) {
      const Place& place = linked.places[linked.port_places[port]];
      const Type& type = *place.declared;
      linked.port_memory[port] = {&type, linked.area(place.area).start + place.offset, type.bytes()};
      if (type.is_dynamic() || type.dtype == DType::boolean) method.has_plain_inputs = false;
    }
  }
}

inline Status check_hosts(const Linked& linked) {
  for (Index index = 0; const bytecode::MethodCall& call : linked.image.calls)
    if (linked.analysis.callees[index++] == no_index && find_host(linked, call.member) == no_index)
      return Status::failure("the program calls ", bytecode::ShortPath{linked.image, call.member}.view(),
                             call.member == 0 ? "" : ".", linked.image.text(call.name), ", which nothing provides");
  return {};
}

/// `forward`, or else the only method. The accessors of properties, whose names have a dot, do not count.
inline Index find_default_method(const bytecode::Image& image) {
  Index only = no_index;
  Index count = 0;
  for (Index index = 0; const bytecode::Function& function : entry_points(image)) {
    if (image.text(function.name) == "forward") return index;
    if (image.text(function.name).find('.') == std::string_view::npos && ++count == 1) only = index;
    ++index;
  }
  return count == 1 ? only : no_index;
}

/// Fills in a program of which the image, its analysis, the host objects and the instruction set are known.
inline Status link_verified(Linked& linked, Memory& memory) {
  if (const Status status = check_hosts(linked); !status) return status;
  Packer packer{linked, memory};
  if (!reserve_tables(linked, packer, memory)) return memory.exhausted("linking a program");
  linked.area(Area::control).take(sizeof(Machine));
  place_slots(linked);
  Windows windows{linked};
  // Backwards, so that each callee has its places before it is called.
  for (auto index = static_cast<Index>(linked.image.functions.size()); index-- > 0;)
    if (!windows.find(index, memory) || !FunctionLinker{linked, packer, windows, index}.link(memory))
      return memory.exhausted("linking a program");
  linked.default_method = find_default_method(linked.image);
  // A microcontroller is no slower on denormals.
  if (!WICK_MICROCONTROLLER) DenormalAnalysis{linked}.run();
  lay_out_block(linked);
  locate_inputs(linked);
  if (linked.instance_bytes > max_instance_bytes)
    return Status::failure("an instance would need more memory than the limit of ", max_instance_bytes, " bytes");
  return packer.pack() ? Status{} : memory.exhausted("packing weights");
}

}  // namespace wick::detail::runtime
WICK_END_COMPACT
