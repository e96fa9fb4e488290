// Lowering one graph to one function of register bytecode.
#pragma once

#include <cstring>

#include <wick/bytecode/builder.hpp>
#include <wick/graph/graph.hpp>
#include <wick/passes/sharing.hpp>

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
    List<bytecode::Port> inputs;
    List<bytecode::Port> outputs;
    for (int index = 0; const Value input : inputs_of(ir_, Region::root))
      inputs.push_back(input_port(input, ir_.input(index++)));
    for (int index = 0; const Value output : lower_region(Region::root))
      outputs.push_back({output_name(index++), registers_[output]});
    code_.push_back({.opcode = Opcode::finish});
    store_attributes();
    for (const ClassRecord& record : ir_.classes) add_class(record);

    List<bytecode::Range> dimensions;
    for (const DimensionRecord& dimension : ir_.dimensions) dimensions.push_back(intern(dimension.name));
    const auto layout = [this](const Pool<int>& lengths) {
      return append(tables_.indices, List<Index>(lengths.begin(), lengths.end()));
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
            .output_layout = layout(ir_.output_layout),
            .optional_lengths = index_of(ir_.method.optional_lengths),
            .schema = intern(ir_.method.schema)};
  }

  const Pool<Primitive>& operators() const { return used_operators_; }

 private:
  using Index = bytecode::Index;
  using Opcode = bytecode::Opcode;
  using Values = std::vector<Value>;

  static Index index_of(std::integral auto number) { return static_cast<Index>(number); }

  bytecode::Range intern(Extent name) { return tables_.intern(ir_.text(name)); }

  bytecode::Port input_port(Value input, const InputRecord& record) {
    bytecode::Port port{intern(ir_.producer(input).name), define(input)};
    if (record.is_scalar) port.kind = bytecode::PortKind::scalar;
    if (!record.has_default) return port;
    port.kind = bytecode::PortKind::scalar_with_default;
    with_element(ir_.type(input).dtype, [&]<class T>(T element) {
      if constexpr (std::is_floating_point_v<T>) element = static_cast<T>(std::bit_cast<double>(record.fallback));
      else element = static_cast<T>(record.fallback);
      std::memcpy(&port.fallback, &element, sizeof element);
    });
    return port;
  }

  bytecode::Range output_name(int index) {
    if (index < ir_.output_names.size()) return intern(ir_.output_names[index]);
    return tables_.intern(Text{}.write("output.", index).view());
  }

  void add_class(const ClassRecord& record) {
    List<bytecode::Range> fields;
    for (int index = 0; index < record.fields.count; ++index)
      fields.push_back(intern(ir_.field_names[record.fields.first + index]));
    tables_.add_class(intern(record.name), fields);
  }

  Index new_register(const Type& type) {
    register_types_.push_back(tables_.intern(type));
    return index_of(register_types_.size() - 1);
  }
  Index define(Value value) { return registers_[value] = new_register(ir_.type(value)); }

  /// Gives the region's results.
  Values lower_region(Region region) {
    const Node output = ir_.regions[region].last;
    for (Node node = ir_.regions[region].first; node != output; node = ir_.nodes[node].next) lower_node(node);
    return operands_of(ir_, output);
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
        registers_[ir_.result(node)] = load_constant(node, ir_.type(ir_.result(node)), ir_.constants[record.target]);
        return;
      case NodeKind::call_function: return lower_call(node);
      case NodeKind::call_method: return lower_method_call(node);
      case NodeKind::cond: return lower_cond(node);
      case NodeKind::loop: return lower_loop(node);
      case NodeKind::scan: return lower_scan(node);
      default: raise("a ", name_of(record.kind), " node must be expanded before lowering");
    }
  }

  void lower_read(Node node) {
    const Value value = ir_.result(node);
    const Index loaded = define(value);
    emit(node, {.opcode = Opcode::load, .a = loaded, .b = index_of(ir_.nodes[node].target)});
    if (sharing_.is_copied(node)) copy(node, define(value), loaded);
  }

  /// The registers of a node's operands, then new ones for its results.
  List<Index> list_registers(Node node) {
    List<Index> list;
    for (const Value operand : operands_of(ir_, node)) list.push_back(registers_[operand]);
    for (const Value result : results_of(ir_, node)) list.push_back(define(result));
    return list;
  }

  void lower_call(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    emit_call(node, record.op, list_registers(node), ir_.attributes_of(node), record.dynamic,
              sharing_.is_in_place(node));
  }

  void lower_method_call(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    tables_.calls.push_back({index_of(record.target), intern(record.name),
                             bytecode::append(tables_.attributes, ir_.attributes_of(node)),
                             index_of(record.result_count)});
    emit(node, {.opcode = Opcode::call,
                .a = index_of(tables_.calls.size() - 1),
                .b = bytecode::append(tables_.indices, list_registers(node)).first,
                .operand_count = index_of(record.operands.count)});
  }

  /// `list` has the registers of the operands, the dynamic attributes and the results.
  void emit_call(Node node, Primitive op, const List<Index>& list, Span<const i64> attributes, std::uint16_t dynamic,
                 bool is_in_place) {
    const Operator& description = describe(op);
    const Index entry = operator_entry(op);
    // A wrapped function has no defaults, and its upgraders are promised every attribute.
    Index given = index_of(description.attributes.size());
    while (op != custom_op && given > 0 && !DynamicAttributes{dynamic}.has(given - 1) &&
           attributes[given - 1] == description.attributes[given - 1].fallback)
      --given;
    operators_[entry].given = std::max(operators_[entry].given, given);
    call_attributes_.emplace_back(attributes.begin(), attributes.end());
    emit(node, {.opcode = is_in_place ? Opcode::update : Opcode::apply,
                .dynamic = dynamic,
                .a = entry,
                .b = bytecode::append(tables_.indices, list).first,
                .operand_count = index_of(std::ssize(list) - std::popcount(dynamic) - description.outputs)});
  }

  /// Leaves out the last named attributes of an operator if every call has them at their defaults. A runtime that is
  /// older than those attributes can then open the file.
  void store_attributes() {
    for (auto words = call_attributes_.begin(); bytecode::Instruction & call : code_) {
      if (call.opcode != Opcode::apply && call.opcode != Opcode::update) continue;
      const Index given = operators_[call.a].given;
      const Index named = index_of(describe(used_operators_[static_cast<int>(call.a)]).attributes.size());
      call.dynamic =
          static_cast<std::uint16_t>((call.dynamic & ((1U << given) - 1)) | Index{call.dynamic} >> named << given);
      call.attribute_count = static_cast<std::uint8_t>(words->size() - (named - given));
      call.c = bytecode::append(tables_.attributes, Span{*words}.first(given)).first;
      bytecode::append(tables_.attributes, Span{*words++}.subspan(named));
    }
  }

  /// An operator that the graph does not show. Gives the register of its result.
  Index compute(Node node, Primitive op, const Type& result, List<Index> list, const List<i64>& attributes = {},
                std::uint16_t dynamic = 0, bool is_in_place = false) {
    list.push_back(new_register(result));
    emit_call(node, op, list, attributes, dynamic, is_in_place);
    return list.back();
  }

  Index load_constant(Node node, const Type& type, const Ref<Storage>& elements) {
    constants_.push_back({tables_.intern(type), tables_.add_blob(elements)});
    emit(node, {.opcode = Opcode::constant, .a = new_register(type), .b = index_of(constants_.size() - 1)});
    return code_.back().a;
  }

  Index load_integer(Node node, i64 value) {
    const Elements elements{View{&value, {}}};
    return load_constant(node, elements.type, elements.storage);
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

  /// A carried value has one register: it is the placeholder of each region, and the result.
  void start_carrying(Node node, const Values& carried) {
    for (int index = 0; const Value value : carried) {
      copy(node, define(value), registers_[ir_.operand(node, index)]);
      registers_[ir_.result(node, index++)] = registers_[value];
    }
  }

  /// The copies must act as one, so a value that lives in another carried register is set aside first.
  void carry_over(Node node, const Values& carried, const Values& next) {
    List<Index> sources;
    for (std::size_t index = 0; index < carried.size(); ++index) {
      sources.push_back(registers_[next[index]]);
      const Value memory = sharing_.memory(next[index]);
      if (memory == carried[index] || ranges::find(carried, memory) == carried.end()) continue;
      sources.back() = new_register(ir_.type(next[index]));
      copy(node, sources.back(), registers_[next[index]]);
    }
    for (std::size_t index = 0; index < carried.size(); ++index) copy(node, registers_[carried[index]], sources[index]);
  }

  void end_loop(Node node, Index head, std::size_t exit) {
    code_[jump(node, Opcode::jump)].a = head;
    code_[exit].a = index_of(code_.size());
  }

  void lower_loop(Node node) {
    const Values tested = inputs_of(ir_, ir_.region(node, 0));
    const Values carried = inputs_of(ir_, ir_.region(node, 1));
    start_carrying(node, carried);
    for (std::size_t index = 0; index < carried.size(); ++index) registers_[tested[index]] = registers_[carried[index]];
    const Index head = index_of(code_.size());
    const Value condition = lower_region(ir_.region(node, 0))[0];
    const std::size_t exit = jump(node, Opcode::jump_unless, registers_[condition]);
    carry_over(node, carried, lower_region(ir_.region(node, 1)));
    end_loop(node, head, exit);
  }

  /// Makes room for a scan's stacked result. Its dynamic sizes, after the first, are the operands from `size` on.
  void start_stack(Node node, Value result, Index length, int& size) {
    const Type& type = ir_.type(result);
    List<i64> attributes{static_cast<i64>(type.dtype), 0};
    List<Index> sizes;
    std::uint16_t dynamic = 0;
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (type.label(dim) != Type::fixed) {
        dynamic |= static_cast<std::uint16_t>(1U << attributes.size());
        sizes.push_back(dim == 0 ? length : registers_[ir_.operand(node, size++)]);
      }
      attributes.push_back(type.shape[dim]);
    }
    registers_[result] = compute(node, ir_.nodes[node].lowered_to->full, type, sizes, attributes, dynamic);
  }

  /// A counted loop, which picks a slice of each input and writes each output into its stack in place.
  void lower_scan(Node node) {
    constexpr Type integer{DType::i64};
    constexpr std::uint16_t dynamic_index = 0b10;
    const ScanOperators& operators = *ir_.nodes[node].lowered_to;
    const int count = ir_.nodes[node].target;
    const Values inputs = inputs_of(ir_, ir_.region(node, 0));
    const Values carried(inputs.begin(), inputs.begin() + count);
    const Values results = results_of(ir_, node);
    const Value along = ir_.operand(node, count);
    const List<i64> row{0, ir_.type(along).shape[0]};
    const Index length = compute(node, operators.size, integer, {registers_[along]}, {0});
    auto size = static_cast<int>(inputs.size());
    for (std::size_t index = carried.size(); index < results.size(); ++index)
      start_stack(node, results[index], length, size);
    start_carrying(node, carried);
    const Index one = load_integer(node, 1);
    const Index step = new_register(integer);
    copy(node, step, load_integer(node, 0));

    const Index head = index_of(code_.size());
    const std::size_t exit =
        jump(node, Opcode::jump_unless, compute(node, operators.lt, {DType::boolean}, {step, length}));
    for (int index = count; const Value slice : Span{inputs}.subspan(carried.size())) {
      const Index whole = registers_[ir_.operand(node, index++)];
      registers_[slice] = compute(node, operators.select, ir_.type(slice), {whole, step}, row, dynamic_index);
    }
    const Values next = lower_region(ir_.region(node, 0));
    for (std::size_t index = carried.size(); index < results.size(); ++index)
      compute(node, operators.select_scatter, ir_.type(results[index]),
              {registers_[results[index]], registers_[next[index]], step}, row, dynamic_index, true);
    carry_over(node, carried, next);
    copy(node, step, compute(node, operators.add, integer, {step, one}));
    end_loop(node, head, exit);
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
    const bool has_text = record.kind == NodeKind::call_function && (record.name.count > 0 || ir_.logs(node));
    instruction.debug = index_of(tables_.origins.size());
    tables_.origins.push_back({frame_entry(record.frame),
                               has_text ? intern(record.name) : tables_.intern(record.origin.operation),
                               tables_.intern(where.file_name()), index_of(where.line)});
    code_.push_back(instruction);
  }

  Index operator_entry(Primitive op) {
    for (int index = 0; index < used_operators_.size(); ++index)
      if (used_operators_[index].is(op)) return index_of(index);
    used_operators_.push(op);
    operators_.push_back({tables_.intern(op->name), index_of(describe(op).version)});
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
  List<Index> register_types_;
  List<bytecode::Instruction> code_;
  List<List<i64>> call_attributes_;  ///< Whole, for each `apply` and `update` in turn.
  Pool<Primitive> used_operators_;
  List<bytecode::OperatorEntry> operators_;
  List<bytecode::Constant> constants_;
};

inline void add_once(Pool<Primitive>& operators, Primitive op) {
  if (ranges::none_of(operators, [op](Primitive known) { return &*known == &*op; })) operators.push(op);
}

/// Tables with one function and no members. Its instructions name members as the graph does. The operators that they
/// apply are added to `operators`.
inline Ref<bytecode::Tables> lower_method(const Graph& graph, Pool<Primitive>& operators) {
  if (graph.count("call_module") > 0) {
    Graph flat = graph;
    flat.inline_leaves();
    return lower_method(flat, operators);
  }
  Ref<bytecode::Tables> tables{new bytecode::Tables};
  FunctionLowering lowering{ir_of(graph), *tables};
  tables->functions.push_back(lowering.lower());
  for (const Primitive op : lowering.operators()) add_once(operators, op);
  return tables;
}

}  // namespace wick::detail
