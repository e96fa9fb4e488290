// Lowering the bounds of an image's named dimensions, and with them the bounds of all that is computed from those.
//
// An image holds each bound as a number, and not how it came about. So the shape rules run once more on symbolic sizes,
// as they did in the tracer. A size that cannot be followed keeps its bound, which is never wrong.
#pragma once

#include <cstring>
#include <optional>

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/builder.hpp>
#include <wick/bytecode/decode.hpp>
#include <wick/ops/polynomials.hpp>

namespace wick::detail::bytecode {

/// The tables that differ from another image's. The rest are shared with that one, and `original` keeps them alive.
struct TightenedTables : Tables {
  Ref<Shared> original;

  TightenedTables(const Image& from, Ref<Shared> owner) : original{std::move(owner)} {
    append(functions, from.functions);
    append(instructions, from.instructions);
    append(types, from.types);
    append(indices, from.indices);
    append(attributes, from.attributes);
  }

  Image over(Image from) const {
    from.functions = functions;
    from.instructions = instructions;
    from.types = types;
    from.indices = indices;
    from.attributes = attributes;
    return from;
  }
};

/// The bound of a function's named dimension, or none if no input has it.
inline std::optional<i64> bound_of(const Image& image, const Function& function, std::string_view name) {
  for (const Port& input : entries(image.ports, function.inputs)) {
    const Type& type = register_type(image, function, input.reg);
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (type.label(dim) >= Type::first_named && dimension_name(image, function, type, dim) == name)
        return type.shape[dim];
  }
  return std::nullopt;
}

/// Tightens one function of a verified image.
class Tightener {
 public:
  Tightener(const Image& image, const Analysis& analysis, Index function, TightenedTables& tables)
      : image_{image},
        analysis_{analysis},
        function_{image.functions[function]},
        result_{tables.functions[function]},
        tables_{tables},
        registers_(function_.registers.count) {}

  /// Gives the instruction whose rule refuses every size within the bounds, after writing why, or else none.
  Index run(std::span<const Dimension> bounds, Text& cause) {
    declare(bounds);
    for (const Port& input : entries(image_.ports, function_.inputs)) define(input.reg);
    for (Index index = function_.code.first; index < function_.code.first + function_.code.count; ++index)
      if (!follow(index, cause)) return index;
    result_.registers.first = static_cast<Index>(tables_.indices.size());
    for (Index reg = 0; reg < function_.registers.count; ++reg) tables_.indices.push_back(tightened_type(reg));
    return no_index;
  }

 private:
  struct Register {
    std::optional<Type> type;   ///< Without labels, and with symbolic sizes. None until it is written.
    std::optional<i64> number;  ///< Of an i64 scalar, if it is known in terms of sizes.
  };

  const Type& declared(Index reg) const { return register_type(image_, function_, reg); }

  void declare(std::span<const Dimension> bounds) {
    for (const Range entry : entries(image_.names, function_.dimensions)) {
      const std::string_view name = image_.text(entry);
      i64 bound = bound_of(image_, function_, name).value_or(max_elements);
      for (const Dimension& lower : bounds)
        if (name == lower.name) bound = std::min(bound, lower.size);
      named_.push_back(sizes_.declare(name, bound, Type::unnamed));
    }
  }

  /// Without `computed`, all that is known of an unnamed size is its bound.
  void define(Index reg, const Type* computed = nullptr) {
    const Type& old = declared(reg);
    Type type{old.dtype, old.shape};
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (old.label(dim) >= Type::first_named)
        type.shape[dim] = named_[static_cast<std::size_t>(old.label(dim) - Type::first_named)];
      else if (old.label(dim) == Type::unnamed)
        type.shape[dim] = computed ? computed->shape[dim] : sizes_.unknown({0, old.shape[dim]});
    }
    registers_[reg] = {type, std::nullopt};
  }

  i64 tighten(i64 bound, i64 size) const { return std::min(bound, sizes_.bounds(size).high); }

  Index tightened_type(Index reg) {
    Type type = declared(reg);
    for (int dim = 0; registers_[reg].type && dim < type.shape.rank; ++dim)
      type.shape[dim] = std::max<i64>(0, tighten(type.shape[dim], registers_[reg].type->shape[dim]));
    return type == declared(reg) ? image_.indices[function_.registers.first + reg] : tables_.intern(type);
  }

  bool follow(Index index, Text& cause) {
    const Instruction& instruction = image_.instructions[index];
    switch (instruction.opcode) {
      case Opcode::apply:
      case Opcode::update: return follow_call(index, cause);
      case Opcode::constant: define_constant(instruction.a, instruction.b); break;
      case Opcode::load:
      case Opcode::copy: define(instruction.a); break;
      case Opcode::call:
        for (const Index reg : registers_of_call(image_, instruction).subspan(instruction.operand_count)) define(reg);
        break;
      default: break;
    }
    return true;
  }

  void define_constant(Index reg, Index constant) {
    define(reg);
    if (declared(reg) != Type{DType::i64}) return;
    i64 number = 0;
    std::memcpy(&number, image_.blobs[image_.constants[function_.constants.first + constant].blob].data(),
                sizeof number);
    if (number >= lowest_plain_size) registers_[reg].number = number;
  }

  bool follow_call(Index index, Text& cause) {
    const Instruction& instruction = image_.instructions[index];
    const ResolvedOperator& resolved = analysis_.operator_of(function_, instruction);
    Call call{image_, function_, instruction, *resolved.description};
    Type results[max_outputs];
    const bool is_dynamic = call.is_dynamic(image_, function_);
    if (is_dynamic) {
      keep_plain(*resolved.description, call);
      read_sizes(call, tables_.instructions[index]);
      List<const Type*> operands;
      for (const Index reg : call.operands) operands.push_back(&*registers_[reg].type);
      const Rule rule{
          operands.data(), static_cast<int>(operands.size()), call.attributes, call.attribute_count, results, &cause,
          &sizes_};
      if (!resolved.description->rule(rule)) return false;
    }
    for (const Type* result = results; const Index reg : call.results) define(reg, is_dynamic ? result++ : nullptr);
    if (!resolved.is_custom && call.results.size() == 1 && declared(call.results[0]) == Type{DType::i64})
      registers_[call.results[0]].number = number_of(operator_name(image_, function_, instruction), call);
    return true;
  }

  /// A file may hold any integer, and the lowest would be taken for symbolic sizes.
  static void keep_plain(const Operator& op, Call& call) {
    for (std::size_t index = 0; i64 & word : Span{call.attributes}) {
      const AttributeKind kind = index < op.attributes.size() ? op.attributes[index++].kind : AttributeKind::size;
      if (kind == AttributeKind::integer || kind == AttributeKind::size) word = std::max(word, lowest_plain_size);
    }
  }

  /// Puts symbolic sizes in place of the call's dynamic attributes, and gives `tightened` their new bounds.
  void read_sizes(Call& call, Instruction& tightened) {
    if (call.dynamic == 0) return;
    // Instructions may share their attributes, so this one gets its own.
    tightened.c = append(tables_.attributes, image_.attributes.subspan(tightened.c, tightened.attribute_count)).first;
    std::uint32_t in_call = call.dynamic;
    std::uint32_t in_instruction = tightened.dynamic;
    for (const Index reg : call.sizes) {
      i64& attribute = call.attributes[std::countr_zero(in_call)];
      const i64 bound = std::min(attribute, -lowest_plain_size);
      attribute = registers_[reg].number ? *registers_[reg].number : sizes_.unknown({lowest_plain_size, bound});
      tables_.attributes[tightened.c + static_cast<Index>(std::countr_zero(in_instruction))] =
          tighten(bound, attribute);
      in_call &= in_call - 1;
      in_instruction &= in_instruction - 1;
    }
  }

  /// What an operator that gives an i64 scalar computes, if it is one that the tracer records for sizes.
  std::optional<i64> number_of(std::string_view name, const Call& call) {
    if (name == "size") return registers_[call.operands[0]].type->shape[static_cast<int>(call.attributes[0])];
    if (name == "to_size") return sizes_.unknown({0, call.attributes[0]});
    if (name == "full" && call.attributes[1] >= lowest_plain_size) return call.attributes[1];
    const auto* op = ranges::find_if(size_operators, [name](Op known) { return name == name_of(known); });
    if (op == std::end(size_operators)) return std::nullopt;
    const std::optional<i64> a = registers_[call.operands[0]].number;
    const std::optional<i64> b = registers_[call.operands[1]].number;
    if (!a || !b) return std::nullopt;
    return sizes_.combine(static_cast<SizeOperation>(op - size_operators), *a, *b);
  }

  const Image& image_;
  const Analysis& analysis_;
  const Function& function_;
  Function& result_;
  TightenedTables& tables_;
  Polynomials sizes_;
  List<i64> named_;  ///< For each of the function's dimensions.
  List<Register> registers_;
};

}  // namespace wick::detail::bytecode
