// Linking one function: a step for each instruction that has work to do, and a place for each register.
#pragma once

#include <wick/plan/memory_plan.hpp>
#include <wick/runtime/packing.hpp>
#include <wick/runtime/windows.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// It adds to the program's tables, which must have room.
class FunctionLinker {
 public:
  FunctionLinker(Linked& linked, Packer& packer, const Windows& windows, Index index)
      : linked_{linked},
        image_{linked.image},
        packer_{packer},
        windows_{windows},
        function_{image_.functions[index]},
        analysis_{linked.analysis.functions[index]},
        method_{linked.methods[index]} {}

  /// False if there is no memory.
  [[nodiscard]] bool link(Memory& memory) {
    const Index length = function_.code.count;
    const std::size_t most_buffers = std::size_t{length} + function_.registers.count + function_.outputs.count;
    if (!plan_.start(memory, length, most_buffers) || !buffers_.assign(memory, function_.registers.count) ||
        !step_at_.assign(memory, length))
      return false;
    std::fill(buffers_.begin(), buffers_.end(), no_index);
    for (Index reg = 0; reg < function_.registers.count; ++reg) add_place(register_type(image_, function_, reg));
    method_.first_step = static_cast<Index>(linked_.steps.size());
    add_inputs();
    share_frozen_memory();
    for (position_ = 0; position_ < length; ++position_) {
      plan_.arrive(position_, analysis_.loop_ends[position_]);
      step_at_[position_] = static_cast<Index>(linked_.steps.size());
      add(image_.instructions[function_.code.first + position_]);
    }
    for (std::size_t step = method_.first_step; step < linked_.steps.size(); ++step)
      if (LinkedStep& jump = linked_.steps[step]; jump.kind == StepKind::jump || jump.kind == StepKind::jump_unless)
        jump.target = step_at_[jump.target];
    method_.last_step = static_cast<Index>(linked_.steps.size() - 1);
    const Offset end = plan_.place(linked_.callee_bytes);
    grow(Area::temporaries, end);
    if (function_.member != 0) linked_.callee_bytes = end;
    share_instance_memory();
    return true;
  }

 private:
  Index place_of(Index reg) const { return first_place_ + reg; }
  Place& place(Index reg) { return linked_.places[place_of(reg)]; }
  void grow(Area area, Offset size) { linked_.area(area).size = std::max(linked_.area(area).size, size); }

  Index add_place(const Type& type) {
    const auto index = static_cast<Index>(linked_.places.size());
    Place& added = linked_.places.push({.declared = &type, .area = Area::temporaries, .owner = index});
    if (type.is_dynamic()) added.actual = linked_.area(Area::control).take(sizeof(Type), alignof(Type));
    return index;
  }

  void add_port(const bytecode::Port& port, Index place) {
    const Type& type = *linked_.places[place].declared;
    Port& added = linked_.ports.push(
        {image_.text(port.name), spec_of(image_, function_, type), port.kind != bytecode::PortKind::tensor});
    if (port.kind == bytecode::PortKind::scalar_with_default && type.shape.rank == 0)
      added.default_value = View{&port.fallback, type.dtype, type.shape};
    linked_.port_places.push(place);
  }

  void add_inputs() {
    const bool is_entry = function_.member == 0;
    ByteRange inputs{0, is_entry ? 0 : linked_.callee_bytes};
    method_.inputs = {static_cast<Index>(linked_.ports.size()), function_.inputs.count};
    for (const bytecode::Port& port : entries(image_.ports, function_.inputs)) {
      place(port.reg).area = is_entry ? Area::inputs : Area::temporaries;
      place(port.reg).offset = inputs.take(capacity_of(*place(port.reg).declared));
      add_port(port, place_of(port.reg));
    }
    if (is_entry) grow(Area::inputs, inputs.size);
    else linked_.callee_bytes = inputs.take(0);
  }

  /// An output in an input's memory or a slot's is copied out, since a caller may pass it to the next call or to `set`
  /// while those are being overwritten.
  void add_outputs() {
    method_.outputs = {static_cast<Index>(linked_.ports.size()), function_.outputs.count};
    for (const bytecode::Port& port : entries(image_.ports, function_.outputs)) {
      Index output = use(port.reg);
      const Home::Kind kind = windows_.home(port.reg).kind;
      if (kind == Home::Kind::input || kind == Home::Kind::live_slot) {
        const Type& type = *place(port.reg).declared;
        output = add_place(type);
        plan_.add(capacity_of(type), linked_.places[output].offset);
        add_copy(place_of(port.reg), output);
      }
      add_port(port, output);
    }
  }

  void share_frozen_memory() {
    for (Index reg = 0; reg < function_.registers.count; ++reg) {
      const Home home = windows_.home(reg);
      if (home.kind == Home::Kind::blob) place(reg).shared = image_.blobs[home.index].data() + windows_.offset(reg);
    }
  }

  void share_instance_memory() {
    for (Index reg = 0; reg < function_.registers.count; ++reg) {
      const Home home = windows_.home(reg);
      if (home.kind == Home::Kind::blob || home.kind == Home::Kind::unwritten) continue;
      const Place& owner = home.kind == Home::Kind::live_slot ? linked_.places[home.index] : place(home.index);
      place(reg).owner = owner.owner;
      place(reg).area = owner.area;
      place(reg).offset = owner.offset + windows_.offset(reg);
    }
  }

  /// Notes that this instruction reads or writes a register, and returns the register's place.
  Index use(Index reg) {
    const Home home = windows_.home(reg);
    if (home.kind == Home::Kind::temporary) {
      Place& owner = place(home.index);
      Index& buffer = buffers_[home.index];
      if (buffer == no_index) buffer = plan_.add(capacity_of(*owner.declared), owner.offset);
      else plan_.use(buffer);
    }
    return place_of(reg);
  }

  LinkedStep& add_step(StepKind kind) {
    const Index instruction = function_.code.first + position_;
    return linked_.steps.push({.kind = kind,
                               .instruction = instruction,
                               .places = {static_cast<Index>(linked_.step_places.size()), 0},
                               .name = mnemonic(image_.instructions[instruction].opcode)});
  }

  void attach(LinkedStep& step, Index place) {
    linked_.step_places.push(place);
    ++step.places.count;
  }

  LinkedStep& add_copy(Index source, Index destination) {
    LinkedStep& step = add_step(StepKind::copy);
    attach(step, source);
    attach(step, destination);
    step.operand_count = step.result_count = 1;
    step.is_dynamic =
        linked_.places[source].declared->is_dynamic() || linked_.places[destination].declared->is_dynamic();
    return step;
  }

  void add(const Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::constant:
      case Opcode::load: break;
      case Opcode::store: add_store(instruction.a, instruction.b); break;
      case Opcode::apply:
      case Opcode::update: add_call(instruction); break;
      case Opcode::call: add_method_call(instruction); break;
      case Opcode::copy: {
        const Index source = use(instruction.b);
        add_copy(source, use(instruction.a));
        break;
      }
      case Opcode::jump: add_step(StepKind::jump).target = instruction.a; break;
      case Opcode::jump_unless: {
        LinkedStep& step = add_step(StepKind::jump_unless);
        step.target = instruction.a;
        attach(step, use(instruction.b));
        break;
      }
      case Opcode::finish:
        add_outputs();
        add_step(StepKind::finish);
        break;
    }
  }

  void add_store(Index reg, Index member) {
    const bool is_in_place = analysis_.homes[reg] == Home{Home::Kind::live_slot, member};
    if (!is_in_place || place(reg).declared->is_dynamic()) add_copy(use(reg), member).writes_slot = true;
  }

  void add_method_call(const Instruction& instruction) {
    const Span<const Index> registers = registers_of_call(image_, instruction);
    const Index callee = linked_.analysis.callees[instruction.a];
    if (callee == no_index) {
      LinkedStep& step = add_step(StepKind::host);
      step.target = find_host(linked_, image_.calls[instruction.a].member);
      step.operand_count = instruction.operand_count;
      step.result_count = image_.calls[instruction.a].result_count;
      for (const Index reg : registers) attach(step, use(reg));
      return;
    }
    const LinkedMethod& method = linked_.methods[callee];
    for (Index index = 0; index < method.inputs.count; ++index)
      add_copy(use(registers[index]), linked_.port_places[method.inputs.first + index]);
    add_step(StepKind::call).target = callee;
    for (Index index = 0; index < method.outputs.count; ++index)
      add_copy(linked_.port_places[method.outputs.first + index], use(registers[method.inputs.count + index]));
  }

  void add_log(const Operator& op, const bytecode::Call& call) {
    LinkedStep& step = add_step(StepKind::log);
    step.name = op.sink->name;
    step.description = &op;
    step.operand_count = static_cast<Index>(call.operands.size());
    for (const Index reg : call.operands) attach(step, use(reg));
    linked_.logs = true;
  }

  void add_call(const Instruction& instruction) {
    const bytecode::ResolvedOperator& resolved = linked_.analysis.operator_of(function_, instruction);
    const Operator& op = *resolved.description;
    const bytecode::Call call{image_, function_, instruction, op};
    const bool is_dynamic = call.is_dynamic(image_, function_);
    const bool is_view = op.is_view || (op.is_slice && windows_.is_window(call.results[0]));
    if (is_view && !is_dynamic) return;
    if (op.sink) return add_log(op, call);

    const bool writes_slot =
        instruction.opcode == Opcode::update && analysis_.homes[call.operands[0]].kind == Home::Kind::live_slot;
    LinkedStep& step = add_step(is_dynamic ? StepKind::guarded : StepKind::kernel);
    step.is_dynamic = is_dynamic;
    step.writes_slot = writes_slot;
    step.name = operator_name(image_, function_, instruction);
    step.description = &op;
    step.operand_count = instruction.operand_count;
    step.result_count = static_cast<Index>(call.results.size());
    for (const Span<const Index> registers : {call.operands, call.results, call.sizes})
      for (const Index reg : registers) attach(step, use(reg));
    step.dynamic = call.dynamic;
    step.attributes = {static_cast<Index>(linked_.attributes.size()), static_cast<Index>(call.attribute_count)};
    for (int index = 0; index < call.attribute_count; ++index) linked_.attributes.push(call.attributes[index]);
    if (is_view) return;

    step.kernel = resolved.kernel;
    plan_.add(packer_.measure(step), step.scratch);
  }

  Linked& linked_;
  const bytecode::Image& image_;
  Packer& packer_;
  const Windows& windows_;
  const bytecode::Function& function_;
  const bytecode::FunctionAnalysis& analysis_;
  const Index first_place_ = static_cast<Index>(linked_.places.size());

  LinkedMethod& method_;
  MemoryPlan plan_;
  Array<Index> buffers_;  ///< In the plan, for each register that owns a temporary.
  Array<Index> step_at_;  ///< For each instruction, the first step at or after it.
  Index position_ = 0;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
