// The verifier. An image that passes cannot make the runtime read or write out of bounds. Its time is linear.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/control_flow.hpp>
#include <wick/bytecode/verify_tables.hpp>
#include <wick/platform/float_mode.hpp>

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

/// What the functions that are yet to be checked may use.
struct CodeBudgets {
  Budget instructions;
  Budget indices;
  Budget ports;
};

class CodeVerifier : Reporter, FunctionView {
 public:
  CodeVerifier(const FunctionView& function, FunctionAnalysis& result, CodeBudgets& budgets, Loading& loading)
      : Reporter{loading.status}, FunctionView{function}, result_{result}, budgets_{budgets}, memory_{loading} {}

  bool verify() {
    if (check_function()) return true;
    if (!has_message()) return false;
    if (position_ != no_index) fail("instruction %: ", position_);
    return fail("invalid program: %: ", image_.text(function_.name));
  }

 private:
  Home& home_of(Index reg) { return result_.homes[reg]; }

  bool check_function() {
    const Index length = function_.code.count;
    const Index registers = function_.registers.count;
    if (length == 0 || code().back().opcode != Opcode::finish) return fail("the code does not end with finish");
    if (!budgets_.instructions.spend(length) || !budgets_.indices.spend(registers) ||
        !budgets_.ports.spend(std::uint64_t{function_.inputs.count} + function_.outputs.count))
      return fail("it shares its code, registers or ports with another function");
    if (!result_.homes.assign(memory_, registers) || !result_.offsets.assign(memory_, registers) ||
        !result_.loop_ends.assign(memory_, length) || !is_copied_.assign(memory_, registers) ||
        !flow_.start(memory_, function_) || !check_register_types())
      return false;
    for (const Port& input : inputs()) {
      if (!write(input.reg, {Home::Kind::input, input.reg})) return false;
      const Type& type = type_of(input.reg);
      if (input.kind == PortKind::scalar_with_default && type.shape.rank != 0)
        return fail("an input with a default has dimensions");
      if (type.dtype == DType::boolean && (input.fallback & 0xff) > 1)
        return fail("the default of a bool is neither 0 nor 1");
    }
    for (position_ = 0; position_ < length; ++position_) {
      flow_.arrive(position_);
      if (!check(code()[position_])) return false;
    }
    return true;
  }

  bool check_register_types() {
    for (const Index type : entries(image_.indices, function_.registers)) {
      if (type >= image_.types.size()) return fail("there is no type %", type);
      for (int dim = 0; dim < max_rank; ++dim)
        if (image_.types[type].label(dim) - Type::first_named >= i64{function_.dimensions.count})
          return fail("type % names a dimension that the function does not have", type);
    }
    return true;
  }

  bool fail_outside(const char* what) { return fail("% are outside the table", what); }

  bool has_register(Index reg) { return reg < function_.registers.count || fail("there is no register r%", reg); }

  bool read(Index reg) {
    return has_register(reg) && (flow_.is_defined(reg) || fail("r% is not defined on every path to here", reg));
  }

  bool write(Index reg, Home home, bool is_copy = false) {
    if (!has_register(reg)) return false;
    if (home_of(reg).kind != Home::Kind::unwritten && !(is_copy && is_copied_[reg]))
      return fail("r% is written twice, which only copies may do", reg);
    home_of(reg) = home;
    is_copied_[reg] = is_copy;
    flow_.define(reg);
    return true;
  }

  bool has_type(Index reg, const Type& type) {
    const Type& declared = type_of(reg);
    return declared == type || fail("r% is declared as % but holds %", {reg, declared, type});
  }

  /// False if no value of type `source` can stand where `declared` is. The rest is settled when the program runs.
  bool fits(const Type& declared, const Type& source) {
    bool may_fit = source.dtype == declared.dtype && source.shape.rank == declared.shape.rank;
    for (int dim = 0; may_fit && dim < source.shape.rank; ++dim) {
      const i64 size = source.shape[dim];
      const bool is_bounded = declared.label(dim) != Type::fixed && size >= 0 && size <= declared.shape[dim];
      may_fit = source.label(dim) != Type::fixed || size == declared.shape[dim] || is_bounded;
    }
    return may_fit || fail("% does not fit in %", source, declared);
  }

  bool has_slot_at(Index member) {
    return (member < image_.members.size() && has_slot(image_.members[member].kind)) ||
           fail("there is no slot at member %", member);
  }

  bool check(const Instruction& instruction) {
    const Index a = instruction.a;
    const Index b = instruction.b;
    if (instruction.debug != no_index && instruction.debug >= image_.origins.size())
      return fail("there is no origin %", instruction.debug);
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
        if (a <= position_) result_.loop_ends[a] = position_;
        return true;
      case Opcode::jump_unless: return read(b) && is_condition(b) && nests(flow_.jump_unless(a), a);
      case Opcode::finish: return check_finish();
    }
    return fail("the opcode is unknown");
  }

  bool nests(bool does, Index target) {
    if (target >= function_.code.count) return fail("the jump to % leaves the function", target);
    return does || fail("the jump to % does not nest as a branch or a loop", target);
  }

  bool is_condition(Index reg) {
    const Type& type = type_of(reg);
    return (type.dtype == DType::boolean && !type.is_dynamic() && type.shape.numel() == 1) ||
           fail("the condition must be one bool, not %", type);
  }

  bool check_constant(Index reg, Index index) {
    if (index >= function_.constants.count) return fail("there is no constant %", index);
    const Constant& constant = image_.constants[function_.constants.first + index];
    return write(reg, {Home::Kind::blob, constant.blob}) && has_type(reg, image_.types[constant.type]);
  }

  bool check_load(Index reg, Index index) {
    const Member& member = image_.members[index];
    if (!member.is_live && member.blob == no_index) return fail("% has no value", ShortPath{image_, index});
    return write(reg, member.is_live ? Home{Home::Kind::live_slot, index} : Home{Home::Kind::blob, member.blob}) &&
           has_type(reg, image_.types[member.type]);
  }

  bool check_store(Index reg, Index index) {
    const Member& member = image_.members[index];
    if (!member.is_live) return fail("it stores to %, which is frozen", ShortPath{image_, index});
    return fits(image_.types[member.type], type_of(reg));
  }

  bool check_finish() {
    if (position_ + 1 != function_.code.count) return fail("finish must be the last instruction");
    for (const Port& output : outputs())
      if (!read(output.reg)) return false;
    return true;
  }

  /// Checks the list of a call's registers, and those that it reads.
  bool read_listed(const Instruction& call, std::uint64_t count) {
    if (call.b + count > image_.indices.size()) return fail_outside("its registers");
    if (!budgets_.indices.spend(count)) return fail("it shares its list of registers with another instruction");
    for (const Index reg : registers_of(call).reads)
      if (!read(reg)) return false;
    return true;
  }

  bool check_method_call(const Instruction& instruction) {
    if (instruction.a >= image_.calls.size()) return fail("there is no call %", instruction.a);
    const std::uint64_t count = std::uint64_t{instruction.operand_count} + image_.calls[instruction.a].result_count;
    if (instruction.debug != no_index &&
        image_.calls[instruction.a].origin_count >= image_.origins.size() - instruction.debug)
      return fail_outside("the origins of its parts");
    if (!read_listed(instruction, count)) return false;
    const auto [operands, results] = registers_of(instruction);
    for (const Index reg : results)
      if (!write(reg, {Home::Kind::temporary, reg})) return false;
    if (analysis_.callees[instruction.a] == no_index) return true;

    const Function& callee = image_.functions[analysis_.callees[instruction.a]];
    if (&callee <= &function_ || callee.member == 0) return fail("it calls an entry point, or a function before it");
    if (operands.size() != callee.inputs.count || results.size() != callee.outputs.count)
      return fail("% has other numbers of inputs and outputs", image_.text(callee.name));
    for (const Port* port = image_.ports.data() + callee.inputs.first; const Index reg : operands)
      if (!fits(register_type(image_, callee, port++->reg), type_of(reg))) return false;
    for (const Port* port = image_.ports.data() + callee.outputs.first; const Index reg : results)
      if (!fits(type_of(reg), register_type(image_, callee, port++->reg))) return false;
    return true;
  }

  bool check_call(const Instruction& instruction) {
    if (instruction.a >= function_.operators.count) return fail("there is no operator %", instruction.a);
    const Operator& op = operator_of(instruction);
    operator_name_ = name_of_operator(instruction);
    if (!check_counts(instruction, op)) return false;

    OperatorCall call = call_of(instruction);
    for (const Index reg : call.sizes)
      if (!holds_size(type_of(reg))) return fail("a size must be i64[], not %", type_of(reg));
    for (const Index position : call.dynamic)
      if (position < op.attributes.size() && op.attributes[position].kind != AttributeKind::size)
        return fail("%: the attribute % cannot be dynamic", operator_name_, op.attributes[position].name);

    const bool is_update = instruction.opcode == Opcode::update;
    if (is_update && !check_update(op, call)) return false;
    bool shares = is_update || op.is_view;
    for (const Index reg : call.results)
      if (!write(reg, std::exchange(shares, false) ? home_of(call.operands[0]) : Home{Home::Kind::temporary, reg}))
        return false;
    return check_rule(op, call);
  }

  bool check_counts(const Instruction& instruction, const Operator& op) {
    const DynamicAttributes dynamic{instruction.dynamic};
    if (i64{instruction.operand_count} < op.min_inputs || i64{instruction.operand_count} > op.max_inputs)
      return fail("%: cannot take % operands", operator_name_, instruction.operand_count);
    const Index given = image_.operators[function_.operators.first + instruction.a].given;
    const i64 items = i64{instruction.attribute_count} - given;
    if (items < 0 || items > (op.list[0] != 0 ? max_attributes - std::ssize(op.attributes) : 0))
      return fail("%: cannot take % attributes", operator_name_, instruction.attribute_count);
    if (!dynamic.all_before(instruction.attribute_count))
      return fail("%: an attribute that is not given cannot be dynamic", operator_name_);
    if (!is_inside({instruction.c, instruction.attribute_count}, image_.attributes))
      return fail_outside("its attributes");
    return read_listed(instruction,
                       std::uint64_t{instruction.operand_count} + dynamic.size() + static_cast<Index>(op.outputs));
  }

  bool check_update(const Operator& op, const OperatorCall& call) {
    if (!op.updates) return fail("% cannot update in place", operator_name_);
    const Home home = home_of(call.operands[0]);
    if (home.kind == Home::Kind::blob) return fail("it updates r%, which is frozen", call.operands[0]);
    for (const Index reg : call.operands.subspan(1))
      if (home_of(reg) == home) return fail("it updates the memory that it reads as r%", reg);
    return true;
  }

  /// With dynamic sizes the rule still checks dtypes and ranks, on which a kernel's `measure` and `pack` rely.
  bool check_rule(const Operator& op, OperatorCall& call) {
    if (call.operands.size() > operands_.size() &&
        !(operands_.assign(memory_, 2 * call.operands.size()) && operand_addresses_.assign(memory_, operands_.size())))
      return false;
    OpaqueSizes sizes;
    for (std::size_t index = 0; index < call.operands.size(); ++index) {
      Type& operand = operands_[index] = type_of(call.operands[index]);
      for (int dim = 0; dim < operand.shape.rank; ++dim)
        if (operand.label(dim) != Type::fixed) operand.shape[dim] = sizes.fresh();
      operand.labels = 0;
      operand_addresses_[index] = &operand;
    }
    for (const Index position : call.dynamic) call.attributes[position] = sizes.fresh();

    const bool is_dynamic = FunctionView::is_dynamic(call);
    Type results[max_outputs];
    Message cause;
    const Rule rule = call.rule(operand_addresses_.data(), results, cause.text(), is_dynamic ? &sizes : nullptr);
    if (!(is_dynamic ? op.rule(rule) : infer_verified(op, rule))) return fail("%: %", operator_name_, cause.text());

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

  FunctionAnalysis& result_;
  CodeBudgets& budgets_;
  Memory& memory_;
  Array<bool> is_copied_;  ///< For each register.
  Index position_ = no_index;
  std::string_view operator_name_;
  Array<Type> operands_{};
  Array<const Type*> operand_addresses_;
  ControlFlow flow_;
};

inline int compare_function(const Image& image, Index index, Index member, Range name) {
  const Function& function = image.functions[index];
  if (function.member != member) return function.member < member ? -1 : 1;
  return image.text(function.name).compare(image.text(name));
}

inline bool function_precedes(const void* image, Index a, Index b) {
  const Image& all = *static_cast<const Image*>(image);
  return compare_function(all, a, all.functions[b].member, all.functions[b].name) < 0;
}

/// Finds the function of each call, by its member and name. False if there is no memory.
inline bool find_callees(const Image& image, Lasting<Index>& callees, Memory& memory) {
  Array<Index> sorted;
  if (!callees.reserve(memory, image.calls.size()) || !sorted.reserve(memory, image.functions.size())) return false;
  for (Index index = 0; index < image.functions.size(); ++index) sorted.push(index);
  sort_indices(sorted, &image, function_precedes);
  for (const MethodCall& call : image.calls) {
    const auto compare = [&](Index index) { return compare_function(image, index, call.member, call.name); };
    const Index* found = ranges::partition_point(sorted, [&](Index index) { return compare(index) < 0; });
    const bool is_found = call.member != 0 && found != sorted.end() && compare(*found) == 0;
    callees.push(is_found ? *found : no_index);
  }
  return true;
}

/// The operators that a program may name. A custom one hides a built-in one.
struct KnownOperators {
  Span<const NamedOperator> built_in;
  Span<const NamedOperator> custom;
};

inline bool resolve(const Image& image, const OperatorEntry& entry, const KnownOperators& known,
                    ResolvedOperator& resolved, Reporter report) {
  const std::string_view name = image.text(entry.name);
  const bool is_overload = entry.overload.count != 0;
  for (const Span<const NamedOperator>* table : {&known.built_in, &known.custom})
    for (const NamedOperator& op : *table)
      if (!is_overload && op.name == name) resolved = {op.description, op.kernel, table == &known.custom};
  if (!resolved.description) {
    // A selective build does not even hold the names of the other operators.
    if (!is_overload && known.built_in.size() < operator_count)
      return report.fail(
          "the program needs the operator %, which this runtime was built without: add it to the selection, or if it "
          "is a wrapped function to LoadOptions::operators",
          name);
    report.fail(is_overload ? ".%" : "; if it is a wrapped function, list it in LoadOptions::operators",
                image.text(entry.overload));
    return report.fail("the program needs the unknown operator %", name);
  }

  const Operator& op = *resolved.description;
  if (i64{entry.version} != op.version)
    return report.fail("the program needs version % of the operator %, and this runtime has version %",
                       {entry.version, name, static_cast<Index>(op.version)});
  return entry.given <= op.attributes.size() ||
         report.fail("the program gives % attributes to the operator %, which has %",
                     {entry.given, name, op.attributes.size()});
}

/// Checks an untrusted image, and fills in `analysis` and `functions` if it is sound.
inline bool verify(const Image& image, const KnownOperators& known, Analysis& analysis,
                   Array<FunctionAnalysis>& functions, Loading& loading) {
  const FloatMode mode;
  loading.activity = "verifying a program";
  if (!TableVerifier{image, loading.status}.verify(loading) ||
      !analysis.operators.reserve(loading, image.operators.size()) ||
      !functions.assign(loading, image.functions.size()) || !find_callees(image, analysis.callees, loading))
    return false;
  for (const OperatorEntry& entry : image.operators)
    if (!resolve(image, entry, known, analysis.operators.push(), Reporter{loading.status})) return false;
  CodeBudgets budgets{{image.instructions.size()}, {image.indices.size()}, {image.ports.size()}};
  // Backwards, since checking a call relies on its callee being sound.
  for (std::size_t index = functions.size(); index-- > 0;)
    if (!CodeVerifier{{image, analysis, image.functions[index]}, functions[index], budgets, loading}.verify())
      return false;
  return true;
}

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
