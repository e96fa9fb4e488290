// The verifier. An image that passes cannot make the runtime read or write out of bounds. Its time is linear.
#pragma once

#include <wick/bytecode/control_flow.hpp>
#include <wick/bytecode/verify_tables.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

/// Sizes of which nothing is known, so that a rule refuses only what is wrong whatever they are.
class OpaqueSizes final : public SizeAlgebra {
 public:
  i64 fresh() { return --last_; }

  i64 combine(SizeOperation /*operation*/, i64 /*a*/, i64 /*b*/) override { return fresh(); }
  i64 unknown(Bounds /*bounds*/) override { return fresh(); }
  Bounds bounds(i64 /*size*/) const override { return {lowest_plain_size, -lowest_plain_size}; }
  void print(Text& text, i64 /*size*/) const override { text << '?'; }

 private:
  i64 last_ = lowest_plain_size;
};

/// False if no value of type `source` can stand where `declared` is. The rest is settled when the program runs.
inline bool may_admit(const Type& declared, Type source) {
  if (source.shape.rank != declared.shape.rank) return false;
  for (int dim = 0; dim < source.shape.rank; ++dim)
    if (source.label(dim) != Type::fixed) source.shape[dim] = declared.shape[dim];
  return declared.admits(source);
}

class CodeVerifier {
 public:
  CodeVerifier(const Image& image, Analysis& analysis, Memory& memory, Status& status)
      : image_{image}, analysis_{analysis}, memory_{memory}, status_{status} {}

  bool verify(const Function& function, FunctionAnalysis& result) {
    function_ = &function;
    result_ = &result;
    position_ = no_index;
    const Span<const Instruction> code = entries(image_.instructions, function.code);
    if (code.empty() || code.back().opcode != Opcode::finish) return fail("the code does not end with finish");
    if (!instructions_.spend(code.size()) || !indices_.spend(function.registers.count) ||
        !ports_.spend(std::uint64_t{function.inputs.count} + function.outputs.count))
      return fail("it shares its code, registers or ports with another function");
    if (!result.homes.assign(memory_, function.registers.count) || !result.loop_ends.assign(memory_, code.size()) ||
        !is_copied_.assign(memory_, function.registers.count) || !flow_.start(memory_, function))
      return run_out_of_memory();
    if (!check_register_types()) return false;

    for (const Port& input : entries(image_.ports, function.inputs)) {
      if (!write(input.reg, {Home::Kind::input, input.reg})) return false;
      if (input.kind == PortKind::scalar_with_default && register_type(image_, function, input.reg).shape.rank != 0)
        return fail("an input with a default has dimensions");
      if (type_of(input.reg).dtype == DType::boolean && (input.fallback & 0xff) > 1)
        return fail("the default of a bool is neither 0 nor 1");
    }
    for (position_ = 0; position_ < code.size(); ++position_) {
      flow_.arrive(position_);
      if (!check(code[position_])) return false;
    }
    return true;
  }

 private:
  template <class... Parts>
  [[gnu::always_inline]] bool fail(const Parts&... parts) {
    report(MessageParts::List<Parts...>{parts...});
    return false;
  }

  WICK_COLD void report(MessageParts cause) {
    const std::string_view name = image_.text(function_->name);
    status_ = position_ == no_index
                  ? Status::failure("invalid program: ", name, ": ", cause)
                  : Status::failure("invalid program: ", name, ": instruction ", position_, ": ", cause);
  }

  WICK_COLD bool run_out_of_memory() {
    status_ = memory_.exhausted("verifying a program");
    return false;
  }

  const Type& type_of(Index reg) const { return register_type(image_, *function_, reg); }
  Home& home_of(Index reg) { return result_->homes[reg]; }

  bool check_register_types() {
    for (const Index type : entries(image_.indices, function_->registers)) {
      if (type >= image_.types.size()) return fail("there is no type ", type);
      for (int dim = 0; dim < max_rank; ++dim)
        if (image_.types[type].label(dim) - Type::first_named >= i64{function_->dimensions.count})
          return fail("type ", type, " names a dimension that the function does not have");
    }
    return true;
  }

  bool has_register(Index reg) { return reg < function_->registers.count || fail("there is no register r", reg); }

  bool read(Index reg) {
    return has_register(reg) && (flow_.is_defined(reg) || fail('r', reg, " is not defined on every path to here"));
  }

  bool write(Index reg, Home home, bool is_copy = false) {
    if (!has_register(reg)) return false;
    if (home_of(reg).kind != Home::Kind::unwritten && !(is_copy && is_copied_[reg]))
      return fail('r', reg, " is written twice, which only copies may do");
    home_of(reg) = home;
    is_copied_[reg] = is_copy;
    flow_.define(reg);
    return true;
  }

  bool has_type(Index reg, const Type& type) {
    return type_of(reg) == type || fail('r', reg, " is declared as ", type_of(reg), " but holds ", type);
  }

  bool fits(const Type& declared, const Type& source) {
    return may_admit(declared, source) || fail(source, " does not fit in ", declared);
  }

  bool has_slot_at(Index member) {
    return (member < image_.members.size() && has_slot(image_.members[member].kind)) ||
           fail("there is no slot at member ", member);
  }

  bool check(const Instruction& instruction) {
    const Index a = instruction.a;
    const Index b = instruction.b;
    if (instruction.debug != no_index && instruction.debug >= image_.origins.size())
      return fail("there is no origin ", instruction.debug);
    switch (instruction.opcode) {
      case Opcode::constant: return check_constant(a, b);
      case Opcode::load: return has_slot_at(b) && check_load(a, b);
      case Opcode::store: return read(a) && has_slot_at(b) && check_store(a, b);
      case Opcode::apply:
      case Opcode::update: return check_call(instruction);
      case Opcode::call: return check_method_call(instruction);
      case Opcode::copy: return read(b) && write(a, {Home::Kind::temporary, a}, true) && fits(type_of(a), type_of(b));
      case Opcode::jump:
        if (!nests(flow_.jump(a), a)) return false;
        if (a <= position_) result_->loop_ends[a] = position_;
        return true;
      case Opcode::jump_unless: return read(b) && is_condition(b) && nests(flow_.jump_unless(a), a);
      case Opcode::finish: return check_finish();
    }
    return fail("the opcode is unknown");
  }

  bool nests(bool does, Index target) {
    if (target >= function_->code.count) return fail("the jump to ", target, " leaves the function");
    return does || fail("the jump to ", target, " does not nest as a branch or a loop");
  }

  bool is_condition(Index reg) {
    const Type& type = type_of(reg);
    return (type.dtype == DType::boolean && !type.is_dynamic() && type.shape.numel() == 1) ||
           fail("the condition must be one bool, not ", type);
  }

  bool check_constant(Index reg, Index index) {
    if (index >= function_->constants.count) return fail("there is no constant ", index);
    const Constant& constant = image_.constants[function_->constants.first + index];
    return write(reg, {Home::Kind::blob, constant.blob}) && has_type(reg, image_.types[constant.type]);
  }

  bool check_load(Index reg, Index index) {
    const Member& member = image_.members[index];
    if (!member.is_live && member.blob == no_index) return fail(ShortPath{image_, index}.view(), " has no value");
    return write(reg, member.is_live ? Home{Home::Kind::live_slot, index} : Home{Home::Kind::blob, member.blob}) &&
           has_type(reg, image_.types[member.type]);
  }

  bool check_store(Index reg, Index index) {
    const Member& member = image_.members[index];
    if (!member.is_live) return fail("it stores to ", ShortPath{image_, index}.view(), ", which is frozen");
    return fits(image_.types[member.type], type_of(reg));
  }

  bool check_finish() {
    if (position_ + 1 != function_->code.count) return fail("finish must be the last instruction");
    for (const Port& output : entries(image_.ports, function_->outputs))
      if (!read(output.reg)) return false;
    return true;
  }

  bool check_method_call(const Instruction& instruction) {
    if (instruction.a >= image_.calls.size()) return fail("there is no call ", instruction.a);
    const std::uint64_t count = std::uint64_t{instruction.operand_count} + image_.calls[instruction.a].result_count;
    if (instruction.debug != no_index &&
        image_.calls[instruction.a].origin_count >= image_.origins.size() - instruction.debug)
      return fail("the origins of its parts are outside the table");
    if (instruction.b + count > image_.indices.size()) return fail("its registers are outside the table");
    if (!indices_.spend(count)) return fail("it shares its list of registers with another instruction");
    const Span<const Index> operands = registers_of_call(image_, instruction).first(instruction.operand_count);
    const Span<const Index> results = registers_of_call(image_, instruction).subspan(instruction.operand_count);
    for (const Index reg : operands)
      if (!read(reg)) return false;
    for (const Index reg : results)
      if (!write(reg, {Home::Kind::temporary, reg})) return false;
    if (analysis_.callees[instruction.a] == no_index) return true;

    const Function& callee = image_.functions[analysis_.callees[instruction.a]];
    if (&callee <= function_ || callee.member == 0) return fail("it calls an entry point, or a function before it");
    if (operands.size() != callee.inputs.count || results.size() != callee.outputs.count)
      return fail(image_.text(callee.name), " has other numbers of inputs and outputs");
    const auto port_type = [&](Range ports, Index index) -> const Type& {
      return register_type(image_, callee, image_.ports[ports.first + index].reg);
    };
    for (Index index = 0; index < operands.size(); ++index)
      if (!fits(port_type(callee.inputs, index), type_of(operands[index]))) return false;
    for (Index index = 0; index < results.size(); ++index)
      if (!fits(type_of(results[index]), port_type(callee.outputs, index))) return false;
    return true;
  }

  bool check_call(const Instruction& instruction) {
    if (instruction.a >= function_->operators.count) return fail("there is no operator ", instruction.a);
    const OperatorEntry& entry = image_.operators[function_->operators.first + instruction.a];
    const Operator& op = *analysis_.operator_of(*function_, instruction).description;
    operator_name_ = image_.text(entry.name);
    if (!check_counts(instruction, entry, op)) return false;

    const Call call{image_, *function_, instruction, op};
    for (const Index reg : call.operands)
      if (!read(reg)) return false;
    for (const Index reg : call.sizes) {
      if (!read(reg)) return false;
      if (type_of(reg) != Type{DType::i64}) return fail("a size must be i64[], not ", type_of(reg));
    }
    for (std::size_t index = 0; index < op.attributes.size(); ++index)
      if ((call.dynamic >> index & 1) != 0 && op.attributes[index].kind != AttributeKind::size)
        return fail(operator_name_, ": the attribute ", op.attributes[index].name, " cannot be dynamic");

    const bool is_update = instruction.opcode == Opcode::update;
    if (is_update && !check_update(op, call)) return false;
    bool shares = is_update || op.is_view;
    for (const Index reg : call.results)
      if (!write(reg, std::exchange(shares, false) ? home_of(call.operands[0]) : Home{Home::Kind::temporary, reg}))
        return false;
    return check_rule(op, call);
  }

  bool check_counts(const Instruction& instruction, const OperatorEntry& entry, const Operator& op) {
    if (i64{instruction.operand_count} < op.min_inputs || i64{instruction.operand_count} > op.max_inputs)
      return fail(operator_name_, ": cannot take ", instruction.operand_count, " operands");
    const i64 items = i64{instruction.attribute_count} - i64{entry.given};
    if (items < 0 || items > (op.list[0] != 0 ? max_attributes - std::ssize(op.attributes) : 0))
      return fail(operator_name_, ": cannot take ", instruction.attribute_count, " attributes");
    if (instruction.dynamic >> instruction.attribute_count != 0)
      return fail(operator_name_, ": an attribute that is not given cannot be dynamic");
    const Index registers =
        instruction.operand_count + static_cast<Index>(std::popcount(instruction.dynamic) + op.outputs);
    if (!is_inside({instruction.b, registers}, image_.indices) ||
        !is_inside({instruction.c, instruction.attribute_count}, image_.attributes))
      return fail("its registers or attributes are outside the table");
    return indices_.spend(registers) || fail("it shares its list of registers with another instruction");
  }

  bool check_update(const Operator& op, const Call& call) {
    if (!op.updates) return fail(operator_name_, " cannot update in place");
    const Home home = home_of(call.operands[0]);
    if (home.kind == Home::Kind::blob) return fail("it updates r", call.operands[0], ", which is frozen");
    for (const Index reg : call.operands.subspan(1))
      if (home_of(reg) == home) return fail("it updates the memory that it reads as r", reg);
    return true;
  }

  /// With dynamic sizes the rule still checks dtypes and ranks, on which a kernel's `measure` and `pack` rely.
  bool check_rule(const Operator& op, const Call& call) {
    if (call.operands.size() > operands_.size() &&
        !(operands_.assign(memory_, 2 * call.operands.size()) && operand_addresses_.assign(memory_, operands_.size())))
      return run_out_of_memory();
    OpaqueSizes sizes;
    for (std::size_t index = 0; index < call.operands.size(); ++index) {
      const Type& declared = type_of(call.operands[index]);
      Type& operand = operands_[index] = {declared.dtype, declared.shape};
      for (int dim = 0; dim < declared.shape.rank; ++dim)
        if (declared.label(dim) != Type::fixed) operand.shape[dim] = sizes.fresh();
      operand_addresses_[index] = &operand;
    }
    i64 attributes[max_attributes];
    for (int index = 0; index < max_attributes; ++index)
      attributes[index] = (call.dynamic >> index & 1) != 0 ? sizes.fresh() : call.attributes[index];

    const bool is_dynamic = call.is_dynamic(image_, *function_);
    Type results[max_outputs];
    char letters[Status::max_message];
    Text cause{letters, sizeof letters};
    const Rule rule{operand_addresses_.begin(),
                    static_cast<int>(call.operands.size()),
                    attributes,
                    call.attribute_count,
                    results,
                    &cause,
                    is_dynamic ? &sizes : nullptr};
    if (!(is_dynamic ? op.rule(rule) : infer(op, rule))) return fail(operator_name_, ": ", cause);

    for (std::size_t index = 0; index < call.results.size(); ++index) {
      const Index reg = call.results[index];
      Type& result = results[index];
      for (int dim = 0; dim < result.shape.rank; ++dim) {
        if (!rule.is_symbolic(result.shape[dim])) continue;
        result.shape[dim] = type_of(reg).shape[dim];
        result.set_label(dim, Type::unnamed);
      }
      if (!(is_dynamic ? fits(type_of(reg), result) : has_type(reg, result))) return false;
    }
    return true;
  }

  const Image& image_;
  Analysis& analysis_;
  Memory& memory_;
  Status& status_;
  Budget instructions_{image_.instructions.size()};
  Budget indices_{image_.indices.size()};
  Budget ports_{image_.ports.size()};

  const Function* function_ = nullptr;
  FunctionAnalysis* result_ = nullptr;
  ControlFlow flow_;
  Array<bool> is_copied_;  ///< For each register.

  Index position_ = no_index;
  std::string_view operator_name_;
  Array<Type> operands_;
  Array<const Type*> operand_addresses_;
};

/// Finds the function of each call, by its member and name. False if there is no memory.
inline bool find_callees(const Image& image, Array<Index>& callees, Memory& memory) {
  Array<Index> sorted;
  if (!callees.reserve(memory, image.calls.size()) || !sorted.reserve(memory, image.functions.size())) return false;
  for (Index index = 0; index < image.functions.size(); ++index) sorted.push(index);
  const auto key_of = [&](Index index) {
    return std::pair{image.functions[index].member, image.text(image.functions[index].name)};
  };
  ranges::sort(sorted, [&](Index a, Index b) { return key_of(a) < key_of(b); });
  for (const MethodCall& call : image.calls) {
    const std::pair key{call.member, image.text(call.name)};
    const Index* found = ranges::partition_point(sorted, [&](Index index) { return key_of(index) < key; });
    callees.push(call.member != 0 && found != sorted.end() && key_of(*found) == key ? *found : no_index);
  }
  return true;
}

/// Checks an image that nobody trusts, and fills in `analysis` if it is sound.
inline Status verify(const Image& image, Span<const NamedOperator> built_in, Span<const NamedOperator> custom_operators,
                     Analysis& analysis, Memory& memory) {
  Status status;
  if (!TableVerifier{image, status}.verify(memory)) return status;
  if (!analysis.operators.reserve(memory, image.operators.size()) ||
      !analysis.functions.assign(memory, image.functions.size()) || !find_callees(image, analysis.callees, memory))
    return memory.exhausted("verifying a program");
  for (const OperatorEntry& entry : image.operators) {
    const Result<ResolvedOperator> resolved = resolve(image, entry, built_in, custom_operators);
    if (!resolved) return resolved.status();
    analysis.operators.push(*resolved);
  }
  CodeVerifier code{image, analysis, memory, status};
  // Backwards, since checking a call relies on its callee being sound.
  for (std::size_t index = image.functions.size(); index-- > 0;)
    if (!code.verify(image.functions[index], analysis.functions[index])) break;
  return status;
}

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
