// Linking one function: a step for each instruction that has work to do, and a place for each register.
#pragma once

#include <wick/plan/memory_plan.hpp>
#include <wick/runtime/packing.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// It adds to the program's tables, which must have room.
class FunctionLinker : FunctionView {
 public:
  FunctionLinker(Linked& linked, Packer& packer, const FunctionAnalysis& facts, Index index)
      : FunctionView{linked.view_of(linked.image.functions[index])},
        linked_{linked},
        packer_{packer},
        facts_{facts},
        method_{linked.methods[index]} {}

  /// False if there is no memory.
  [[nodiscard]] bool link(Memory& memory) {
    const Index length = function_.code.count;
    const std::size_t most_buffers = std::size_t{length} + function_.registers.count + function_.outputs.count;
    if (!plan_.start(memory, length, most_buffers) || !buffers_.assign(memory, function_.registers.count) ||
        !step_at_.assign(memory, length))
      return false;
    for (Index reg = 0; reg < function_.registers.count; ++reg) {
      buffers_[reg] = no_index;
      add_place(type_of(reg));
      if (const Home home = facts_.homes[reg]; home.kind == Home::Kind::blob) {
        place(reg).shared = image_.blobs[home.index].data() + facts_.offsets[reg];
        place(reg).blob = home.index;
      } else if (home.kind == Home::Kind::linked) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        place(reg).shared = reinterpret_cast<const void*>(static_cast<std::uintptr_t>(facts_.offsets[reg]));
      }
    }
    method_.first_step = static_cast<Index>(linked_.steps.size());
    add_inputs();
    for (position_ = 0; position_ < length; ++position_) {
      plan_.arrive(position_, facts_.loop_ends[position_]);
      step_at_[position_] = static_cast<Index>(linked_.steps.size());
      add(code()[position_]);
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
    MethodPort& added = linked_.ports.push();
    added.name = image_.text(port.name);
    write_spec(added.spec, image_, function_, type);
    added.is_scalar = port.kind != bytecode::PortKind::tensor;
    if (port.kind == bytecode::PortKind::scalar_with_default && type.shape.rank == 0)
      added.default_value.emplace(&port.fallback, type.dtype, type.shape);
    linked_.port_memory.push({place, &type, 0, static_cast<std::size_t>(capacity_of(type))});
  }

  void add_inputs() {
    const bool is_entry = function_.member == 0;
    ByteRange room{0, is_entry ? 0 : linked_.callee_bytes};
    method_.inputs = {static_cast<Index>(linked_.ports.size()), function_.inputs.count};
    for (const bytecode::Port& port : inputs()) {
      Place& input = place(port.reg);
      input.area = is_entry ? Area::inputs : Area::temporaries;
      input.offset = room.take(capacity_of(*input.declared));
      add_port(port, place_of(port.reg));
    }
    if (is_entry) grow(Area::inputs, room.size);
    else linked_.callee_bytes = room.take(0);
  }

  /// An output in an input's memory or a slot's is copied out, since a caller may pass it to the next call or to `set`
  /// while those are being overwritten.
  void add_outputs() {
    method_.outputs = {static_cast<Index>(linked_.ports.size()), function_.outputs.count};
    for (const bytecode::Port& port : outputs()) {
      Index output = use(port.reg);
      const Home::Kind kind = facts_.homes[port.reg].kind;
      if (kind == Home::Kind::input || kind == Home::Kind::live_slot) {
        const Type& type = *place(port.reg).declared;
        output = add_place(type);
        plan_.add(capacity_of(type), linked_.places[output].offset);
        add_copy(place_of(port.reg), output);
      }
      add_port(port, output);
    }
  }

  void share_instance_memory() {
    for (Index reg = 0; reg < function_.registers.count; ++reg) {
      const Home home = facts_.homes[reg];
      if (place(reg).shared || home.kind == Home::Kind::blob || home.kind == Home::Kind::unwritten) continue;
      const Place& owner = home.kind == Home::Kind::live_slot ? linked_.places[home.index] : place(home.index);
      Place& sharer = place(reg);
      sharer.owner = owner.owner;
      sharer.area = owner.area;
      sharer.offset = owner.offset + facts_.offsets[reg];
    }
  }

  /// Notes that this instruction reads or writes a register, and returns the register's place.
  Index use(Index reg) {
    const Home home = facts_.homes[reg];
    if (home.kind == Home::Kind::temporary) {
      Place& owner = place(home.index);
      Index& buffer = buffers_[home.index];
      if (buffer == no_index) buffer = plan_.add(capacity_of(*owner.declared), owner.offset);
      else plan_.use(buffer);
    }
    return place_of(reg);
  }

  LinkedStep& add_step(StepKind kind) {
    LinkedStep& step = linked_.steps.push();
    step.kind = kind;
    step.instruction = function_.code.first + position_;
    step.places.first = static_cast<Index>(linked_.step_places.size());
    step.name = mnemonic(code()[position_].opcode);
    return step;
  }

  void attach(LinkedStep& step, Index place) {
    linked_.step_places.push(place);
    ++step.places.count;
  }

  void attach(LinkedStep& step, Span<const Index> registers) {
    for (const Index reg : registers) attach(step, use(reg));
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
      case Opcode::jump_unless:
        add_step(StepKind::jump_unless).target = instruction.a;
        attach(linked_.steps.back(), use(instruction.b));
        break;
      case Opcode::finish:
        add_outputs();
        add_step(StepKind::finish);
        break;
    }
  }

  void add_store(Index reg, Index member) {
    const bool is_in_place = facts_.homes[reg] == Home{Home::Kind::live_slot, member};
    if (!is_in_place || place(reg).declared->is_dynamic()) add_copy(use(reg), member).writes_slot = true;
  }

  void add_method_call(const Instruction& instruction) {
    const Span<const Index> registers = registers_of_call(image_, instruction);
    const Index callee = analysis_.callees[instruction.a];
    if (callee == no_index) {
      LinkedStep& step = add_step(StepKind::host);
      step.target = find_host(linked_, image_.calls[instruction.a].member);
      step.operand_count = instruction.operand_count;
      step.result_count = image_.calls[instruction.a].result_count;
      return attach(step, registers);
    }
    const LinkedMethod& method = linked_.methods[callee];
    for (Index index = 0; index < method.inputs.count; ++index)
      add_copy(use(registers[index]), linked_.port_memory[method.inputs.first + index].place);
    add_step(StepKind::call).target = callee;
    for (Index index = 0; index < method.outputs.count; ++index)
      add_copy(linked_.port_memory[method.outputs.first + index].place, use(registers[method.inputs.count + index]));
  }

  void add_call(const Instruction& instruction) {
    const Operator& op = operator_of(instruction);
    const OperatorCall call = call_of(instruction);
    const bool is_guarded = is_dynamic(call);
    const bool is_view = op.is_view || (op.is_slice && instruction.opcode == Opcode::apply &&
                                        facts_.homes[call.results[0]] == facts_.homes[call.operands[0]]);
    if ((is_view && !is_guarded) || (op.widens && place(call.results[0]).shared)) return;

    LinkedStep& step = add_step(op.sink ? StepKind::log : is_guarded ? StepKind::guarded : StepKind::kernel);
    step.name = op.sink ? op.sink->name : name_of_operator(instruction);
    step.description = &op;
    step.operand_count = instruction.operand_count;
    attach(step, call.operands);
    linked_.logs |= op.sink != nullptr;
    if (op.sink) return;

    step.is_dynamic = is_guarded;
    step.writes_slot =
        instruction.opcode == Opcode::update && facts_.homes[call.operands[0]].kind == Home::Kind::live_slot;
    step.result_count = static_cast<Index>(call.results.size());
    attach(step, call.results);
    attach(step, call.sizes);
    step.dynamic = call.dynamic;
    step.attributes = {static_cast<Index>(linked_.attributes.size()), static_cast<Index>(call.attribute_count)};
    for (const i64 word : call.words()) linked_.attributes.push(word);
    if (is_view) return;

    step.kernel = resolved(instruction).kernel;
    plan_.add(packer_.measure(step), step.scratch);
  }

  Linked& linked_;
  Packer& packer_;
  const FunctionAnalysis& facts_;
  const Index first_place_ = static_cast<Index>(linked_.places.size());
  LinkedMethod& method_;
  Array<Index> buffers_;  ///< In the plan, for each register that owns a temporary.
  Array<Index> step_at_;  ///< For each instruction, the first step at or after it.
  Index position_ = 0;
  MemoryPlan plan_;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
