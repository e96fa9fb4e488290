// Shrinking the upper bounds of an image's named dimensions, and with them those of all that is computed from these.
//
// An image holds each bound as a number, and not how it came about. So the shape rules run once more on symbolic sizes,
// as they did in the tracer. A size that cannot be followed keeps its bound, which is never wrong.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/builder.hpp>
#include <wick/ops/polynomials.hpp>

namespace wick::detail::bytecode {

/// The bound of a function's named dimension, or -1 if no input has it.
inline i64 bound_of(const Image& image, const Function& function, std::string_view name) {
  for (const Port& input : entries(image.ports, function.inputs)) {
    const Type& type = register_type(image, function, input.reg);
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (type.label(dim) >= Type::first_named && dimension_name(image, function, type, dim) == name)
        return type.shape[dim];
  }
  return -1;
}

/// Tightens one function of a verified image, in a copy of its tables.
WICK_LAZY class Tightener : FunctionView {
 public:
  Tightener(const FunctionView& function, Tables& tables)
      : FunctionView{function}, tables_{tables}, registers_(function_.registers.count) {}

  /// Gives the instruction whose rule refuses every size within the bounds, after writing why, or else none.
  Index run(Span<const Dimension> bounds, Text& cause) {
    declare(bounds);
    for (const Port& input : inputs()) define(input.reg);
    for (Index index = function_.code.first; index < function_.code.first + function_.code.count; ++index)
      if (!follow(index, cause)) return index;
    tables_.functions[static_cast<std::size_t>(&function_ - image_.functions.data())].registers.first =
        static_cast<Index>(tables_.indices.size());
    for (Index reg = 0; reg < function_.registers.count; ++reg) tables_.indices.push_back(tightened_type(reg));
    return no_index;
  }

 private:
  struct Register {
    bool is_written = false;
    Type type{};                  ///< Without labels, and with symbolic sizes.
    std::optional<i64> number{};  ///< Of an i64 scalar, if it is known in terms of sizes.
  };

  void declare(Span<const Dimension> bounds) {
    for (const Range entry : entries(image_.names, function_.dimensions)) {
      const std::string_view name = image_.text(entry);
      i64 bound = bound_of(image_, function_, name);
      if (bound < 0) bound = max_elements;
      for (const Dimension& smaller : bounds)
        if (name == smaller.name) bound = std::min(bound, smaller.size);
      named_.push_back(sizes_.declare(name, bound, Type::unnamed));
    }
  }

  /// Without `computed`, all that is known of an unnamed size is its bound.
  void define(Index reg, const Type* computed = nullptr) {
    const Type& old = type_of(reg);
    Type type{old.dtype, old.shape};
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (old.label(dim) >= Type::first_named)
        type.shape[dim] = named_[static_cast<std::size_t>(old.label(dim) - Type::first_named)];
      else if (old.label(dim) == Type::unnamed)
        type.shape[dim] = computed ? computed->shape[dim] : sizes_.unknown({0, old.shape[dim]});
    }
    registers_[reg] = {true, type};
  }

  i64 tighten(i64 bound, i64 size) const { return std::min(bound, sizes_.bounds(size).high); }

  Index tightened_type(Index reg) {
    Type type = type_of(reg);
    for (int dim = 0; registers_[reg].is_written && dim < type.shape.rank; ++dim)
      type.shape[dim] = std::max<i64>(0, tighten(type.shape[dim], registers_[reg].type.shape[dim]));
    return type == type_of(reg) ? image_.indices[function_.registers.first + reg] : tables_.intern(type);
  }

  bool follow(Index index, Text& cause) {
    const Instruction& instruction = image_.instructions[index];
    if (is_call(instruction.opcode)) return follow_call(instruction, tables_.instructions[index], cause);
    for (const Index reg : registers_of(instruction).writes) define(reg);
    if (instruction.opcode == Opcode::constant && holds_size(type_of(instruction.a)))
      read_constant(instruction.a, instruction.b);
    return true;
  }

  void read_constant(Index reg, Index constant) {
    i64 number = 0;
    std::memcpy(&number, image_.blobs[image_.constants[function_.constants.first + constant].blob].data(),
                sizeof number);
    if (number >= lowest_plain_size) registers_[reg].number = number;
  }

  bool follow_call(const Instruction& instruction, Instruction& tightened, Text& cause) {
    OperatorCall call = call_of(instruction);
    Type results[max_outputs];
    const bool runs_rule = is_dynamic(call);
    if (runs_rule) {
      keep_plain(operator_of(instruction), call);
      read_sizes(call, tightened);
      List<const Type*> operands;
      for (const Index reg : call.operands) operands.push_back(&registers_[reg].type);
      if (!operator_of(instruction).rule(call.rule(operands.data(), results, cause, &sizes_))) return false;
    }
    for (const Type* result = results; const Index reg : call.results) define(reg, runs_rule ? result++ : nullptr);
    if (!resolved(instruction).is_custom && call.results.size() == 1 && holds_size(type_of(call.results[0])))
      registers_[call.results[0]].number = number_of(name_of_operator(instruction), call);
    return true;
  }

  /// A file may hold any integer, and the lowest would be taken for symbolic sizes.
  static void keep_plain(const Operator& op, OperatorCall& call) {
    for (std::size_t index = 0; i64 & word : Span{call.attributes}) {
      const AttributeKind kind = index < op.attributes.size() ? op.attributes[index++].kind : AttributeKind::size;
      if (kind == AttributeKind::integer || kind == AttributeKind::size) word = std::max(word, lowest_plain_size);
    }
  }

  /// Puts symbolic sizes in place of the call's dynamic attributes, and gives `tightened` their new bounds.
  void read_sizes(OperatorCall& call, Instruction& tightened) {
    if (call.dynamic.empty()) return;
    // Instructions may share their attributes, so this one gets its own.
    tightened.c = append(tables_.attributes, image_.attributes.subspan(tightened.c, tightened.attribute_count)).first;
    DynamicAttributes stored{tightened.dynamic};
    for (const Index* reg = call.sizes.begin(); const Index position : call.dynamic) {
      const i64 bound = std::min(call.attributes[position], -lowest_plain_size);
      const std::optional<i64> known = registers_[*reg++].number;
      call.attributes[position] = known ? *known : sizes_.unknown({lowest_plain_size, bound});
      tables_.attributes[tightened.c + *stored] = tighten(bound, call.attributes[position]);
      ++stored;
    }
  }

  /// What an operator that gives an i64 scalar computes, if it is one that the tracer records for sizes.
  std::optional<i64> number_of(std::string_view name, const OperatorCall& call) {
    if (name == "size") return registers_[call.operands[0]].type.shape[static_cast<int>(call.attributes[0])];
    if (name == "to_size") return sizes_.unknown({0, call.attributes[0]});
    if (name == "full" && call.attributes[1] >= lowest_plain_size) return call.attributes[1];
    const auto* op = ranges::find_if(size_operators, [name](Op known) { return name == name_of(known); });
    if (op == std::end(size_operators)) return std::nullopt;
    const std::optional<i64> a = registers_[call.operands[0]].number;
    const std::optional<i64> b = registers_[call.operands[1]].number;
    if (!a || !b) return std::nullopt;
    return sizes_.combine(static_cast<SizeOperation>(op - size_operators), *a, *b);
  }

  Tables& tables_;
  Polynomials sizes_;
  List<i64> named_;  ///< For each of the function's dimensions.
  List<Register> registers_;
};

}  // namespace wick::detail::bytecode
