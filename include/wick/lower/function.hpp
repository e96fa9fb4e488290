// Lowering one graph to one function of register bytecode.
#pragma once

#include <wick/bytecode/builder.hpp>
#include <wick/core/error.hpp>
#include <wick/lower/sharing.hpp>

namespace wick::detail {

class FunctionLowering {
 public:
  FunctionLowering(const Ir& ir, bytecode::Tables& tables)
      : ir_{ir},
        tables_{tables},
        sharing_{ir},
        registers_{ir.values.size(), bytecode::no_index},
        frames_{ir.frames.size(), bytecode::no_index} {}

  bytecode::Function lower() {
    using bytecode::append;
    std::vector<bytecode::Port> inputs;
    std::vector<bytecode::Port> outputs;
    for (const Value input : placeholders(Region::root))
      inputs.push_back({intern(ir_.producer(input).name), define(input)});
    for (const Value output : lower_region(Region::root))
      outputs.push_back({tables_.intern("output_" + std::to_string(outputs.size())), registers_[output]});
    code_.push_back({.opcode = Opcode::finish});

    std::vector<bytecode::Range> dimensions;
    for (const DimensionRecord& dimension : ir_.dimensions) dimensions.push_back(intern(dimension.name));
    const auto layout = [this](const Pool<int>& lengths) {
      return append(tables_.indices, std::vector<Index>(lengths.begin(), lengths.end()));
    };
    return {.name = tables_.intern(ir_.frames[0].method),
            .code = append(tables_.instructions, code_),
            .operators = append(tables_.operators, operators_),
            .constants = append(tables_.constants, constants_),
            .registers = append(tables_.indices, register_types_),
            .inputs = append(tables_.ports, inputs),
            .outputs = append(tables_.ports, outputs),
            .dimensions = append(tables_.names, dimensions),
            .input_layout = layout(ir_.input_layout),
            .output_layout = layout(ir_.output_layout)};
  }

 private:
  using Index = bytecode::Index;
  using Opcode = bytecode::Opcode;
  using Values = std::vector<Value>;

  static Index index_of(std::integral auto number) { return static_cast<Index>(number); }

  bytecode::Range intern(Extent name) { return tables_.intern(ir_.text(name)); }

  Index new_register(const Type& type) {
    register_types_.push_back(tables_.intern(type));
    return index_of(register_types_.size() - 1);
  }
  Index define(Value value) { return registers_[value] = new_register(ir_.type(value)); }

  Values placeholders(Region region) const {
    Values values;
    for (Node node = ir_.regions[region].first; ir_.nodes[node].kind == NodeKind::placeholder;
         node = ir_.nodes[node].next)
      values.push_back(ir_.result(node));
    return values;
  }

  Values operands(Node node) const {
    Values values;
    for (int index = 0; index < ir_.nodes[node].operands.count; ++index) values.push_back(ir_.operand(node, index));
    return values;
  }

  /// Gives the region's results.
  Values lower_region(Region region) {
    const Node output = ir_.regions[region].last;
    for (Node node = ir_.regions[region].first; node != output; node = ir_.nodes[node].next) lower_node(node);
    return operands(output);
  }

  void lower_node(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    switch (record.kind) {
      case NodeKind::placeholder: return;
      case NodeKind::get_attr: return lower_read(node);
      case NodeKind::set_attr:
        return emit(node,
                    {.opcode = Opcode::store, .a = registers_[ir_.operand(node, 0)], .b = index_of(record.target)});
      case NodeKind::constant:
        constants_.push_back(
            {tables_.intern(ir_.type(ir_.result(node))), tables_.add_blob(ir_.constants[record.target])});
        return emit(node,
                    {.opcode = Opcode::constant, .a = define(ir_.result(node)), .b = index_of(constants_.size() - 1)});
      case NodeKind::call_function: return lower_call(node);
      case NodeKind::cond: return lower_cond(node);
      case NodeKind::loop: return lower_loop(node);
      default: raise("a ", name_of(record.kind), " node must be expanded before lowering");
    }
  }

  void lower_read(Node node) {
    const Value value = ir_.result(node);
    const Index loaded = define(value);
    emit(node, {.opcode = Opcode::load, .a = loaded, .b = index_of(ir_.nodes[node].target)});
    if (sharing_.is_copied(node)) copy(node, define(value), loaded);
  }

  void lower_call(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    const auto list = index_of(tables_.indices.size());
    for (const Value operand : operands(node)) tables_.indices.push_back(registers_[operand]);
    for (int index = 0; index < record.result_count; ++index)
      tables_.indices.push_back(define(ir_.result(node, index)));
    emit(node, {.opcode = sharing_.is_in_place(node) ? Opcode::update : Opcode::apply,
                .attribute_count = static_cast<std::uint8_t>(record.attributes.count),
                .dynamic = record.dynamic,
                .a = operator_entry(record.op),
                .b = list,
                .c = bytecode::append(tables_.attributes, ir_.attributes_of(node)).first,
                .operand_count = index_of(ir_.tensor_count(node))});
  }

  void lower_cond(Node node) {
    for (int index = 0; index < ir_.nodes[node].result_count; ++index) define(ir_.result(node, index));
    const auto branch = [&](int which) {
      int index = 0;
      for (const Value value : lower_region(ir_.region(node, which)))
        copy(node, registers_[ir_.result(node, index++)], registers_[value]);
    };
    const std::size_t test = jump(node, Opcode::jump_unless, registers_[ir_.operand(node, 0)]);
    branch(0);
    const std::size_t skip = jump(node, Opcode::jump);
    code_[test].a = index_of(code_.size());
    branch(1);
    code_[skip].a = index_of(code_.size());
  }

  /// A carried value has one register: it is the placeholder of both regions, and the result.
  void lower_loop(Node node) {
    const Values tested = placeholders(ir_.region(node, 0));
    const Values carried = placeholders(ir_.region(node, 1));
    for (std::size_t index = 0; index < carried.size(); ++index) {
      const Index shared = define(carried[index]);
      registers_[tested[index]] = registers_[ir_.result(node, static_cast<int>(index))] = shared;
      copy(node, shared, registers_[ir_.operand(node, static_cast<int>(index))]);
    }
    const Index head = index_of(code_.size());
    const Value condition = lower_region(ir_.region(node, 0))[0];
    const std::size_t exit = jump(node, Opcode::jump_unless, registers_[condition]);
    const Values next = lower_region(ir_.region(node, 1));
    // The copies must act as one, so a value that lives in another carried register is set aside first.
    std::vector<Index> sources;
    for (std::size_t index = 0; index < next.size(); ++index) {
      sources.push_back(registers_[next[index]]);
      const Value memory = sharing_.memory(next[index]);
      const NodeRecord& owner = ir_.producer(memory);
      if (memory == carried[index] || owner.kind != NodeKind::placeholder || owner.region != ir_.region(node, 1))
        continue;
      sources.back() = new_register(ir_.type(next[index]));
      copy(node, sources.back(), registers_[next[index]]);
    }
    for (std::size_t index = 0; index < next.size(); ++index) copy(node, registers_[carried[index]], sources[index]);
    code_[jump(node, Opcode::jump)].a = head;
    code_[exit].a = index_of(code_.size());
  }

  void copy(Node node, Index to, Index from) {
    if (to != from) emit(node, {.opcode = Opcode::copy, .a = to, .b = from});
  }

  /// Gives the place of the jump, for its target to be filled in.
  std::size_t jump(Node node, Opcode opcode, Index condition = 0) {
    emit(node, {.opcode = opcode, .b = condition});
    return code_.size() - 1;
  }

  void emit(Node node, bytecode::Instruction instruction) {
    const NodeRecord& record = ir_.nodes[node];
    const Location where = ir_.users_line(record.origin.where, record.frame);
    instruction.debug = index_of(tables_.origins.size());
    tables_.origins.push_back({frame_entry(record.frame),
                               record.name.count > 0 ? intern(record.name) : tables_.intern(record.origin.operation),
                               tables_.intern(where.file_name()), index_of(where.line)});
    code_.push_back(instruction);
  }

  Index operator_entry(Op op) {
    const auto known = std::ranges::find(used_operators_, op);
    if (known != used_operators_.end()) return index_of(known - used_operators_.begin());
    used_operators_.push_back(op);
    operators_.push_back(
        {tables_.intern(name_of(op)), index_of(describe(op).version), index_of(describe(op).attributes.size())});
    return index_of(operators_.size() - 1);
  }

  Index frame_entry(int frame) {
    if (frame < 0) return bytecode::no_index;
    if (frames_[frame] == bytecode::no_index) {
      const FrameRecord& record = ir_.frames[frame];
      tables_.frames.push_back({frame_entry(record.parent), index_of(record.member), tables_.intern(record.method)});
      frames_[frame] = index_of(tables_.frames.size() - 1);
    }
    return frames_[frame];
  }

  const Ir& ir_;
  bytecode::Tables& tables_;
  Sharing sharing_;
  Pool<Index, Value> registers_;
  Pool<Index> frames_;
  std::vector<Index> register_types_;
  std::vector<bytecode::Instruction> code_;
  std::vector<Op> used_operators_;
  std::vector<bytecode::OperatorEntry> operators_;
  std::vector<bytecode::Constant> constants_;
};

}  // namespace wick::detail
