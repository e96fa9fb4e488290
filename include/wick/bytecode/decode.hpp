// Reading an image whose ranges and indices have been checked: its tables, its operator calls and its member paths.
#pragma once

#include <string>

#include <wick/bytecode/image.hpp>
#include <wick/core/spec.hpp>
#include <wick/core/status.hpp>
#include <wick/ops/operator.hpp>

namespace wick::detail::bytecode {

template <class T>
Span<const T> entries(Span<const T> table, Range range) {
  return table.subspan(range.first, range.count);
}

inline const Type& register_type(const Image& image, const Function& function, Index reg) {
  return image.types[image.indices[function.registers.first + reg]];
}

/// The name of a type's dimension, which is empty unless the function declared it.
inline std::string_view dimension_name(const Image& image, const Function& function, const Type& type, int dim) {
  if (type.label(dim) < Type::first_named) return {};
  return image.text(image.names[function.dimensions.first + static_cast<Index>(type.label(dim) - Type::first_named)]);
}

/// Fills in a new spec. A dynamic dimension that the function did not name is called `?`.
WICK_SMALL inline void write_spec(Spec& spec, const Image& image, const Function& function, const Type& type) {
  spec.dtype = type.dtype;
  spec.dimensions.rank = type.shape.rank;
  for (int dim = 0; dim < type.shape.rank; ++dim) {
    spec.dimensions.list[dim].size = type.shape[dim];
    const std::string_view name = type.label(dim) == Type::unnamed ? "?" : dimension_name(image, function, type, dim);
    for (char* next = spec.dimensions.list[dim].name; const char letter : name) *next++ = letter;
  }
}

/// Writes `f32[batch<=8, 64]`.
WICK_SMALL inline void write_type(Text& text, const Image& image, const Function& function, const Type& type) {
  (text << type.dtype).dimensions(type, [&](int dim) { return dimension_name(image, function, type, dim); });
}

inline const char* mnemonic(Opcode opcode) {
#define WICK_NAME(name) #name "\0"
  const char* name = WICK_OPCODES(WICK_NAME);
#undef WICK_NAME
  for (auto skipped = static_cast<int>(opcode); skipped > 0; ++name) skipped -= *name == 0 ? 1 : 0;
  return name;
}

/// True for the type of a register that holds a size.
constexpr bool holds_size(const Type& type) { return type.dtype == DType::i64 && type.shape.rank == 0; }

constexpr bool is_call(Opcode opcode) { return opcode == Opcode::apply || opcode == Opcode::update; }

/// Of an `apply` or an `update`.
inline std::string_view operator_name(const Image& image, const Function& function, const Instruction& call) {
  return image.text(image.operators[function.operators.first + call.a].name);
}

/// An `apply` or an `update`, with the attributes that it left out at their defaults.
struct OperatorCall {
  Span<const Index> operands;
  Span<const Index> sizes;  ///< The registers of the dynamic attributes.
  Span<const Index> results;
  DynamicAttributes dynamic;
  int attribute_count = 0;
  i64 attributes[max_attributes]{};

  WICK_SMALL OperatorCall(const Image& image, const Function& function, const Instruction& instruction,
                          const Operator& op)
      : operands{image.indices.subspan(instruction.b, instruction.operand_count)},
        sizes{operands.end(), DynamicAttributes{instruction.dynamic}.size()},
        results{sizes.end(), static_cast<std::size_t>(op.outputs)} {
    const Index given = image.operators[function.operators.first + instruction.a].given;
    const Index left_out = static_cast<Index>(op.attributes.size()) - given;
    dynamic = DynamicAttributes{instruction.dynamic}.with_gap(given, left_out);
    const i64* word = image.attributes.data() + instruction.c;
    for (Index at = 0; at < instruction.attribute_count + left_out; ++at)
      attributes[attribute_count++] = at >= given && at < op.attributes.size() ? op.attributes[at].fallback : *word++;
  }

  Span<const i64> words() const { return {attributes, static_cast<std::size_t>(attribute_count)}; }
  Rule rule(const Type* const* inputs, Type* outputs, Text& error, SizeAlgebra* algebra) const {
    return {inputs, static_cast<int>(operands.size()), attributes, attribute_count, outputs, &error, algebra};
  }
};

/// `infer` for plain sizes, and for a call whose counts are verified.
WICK_SMALL inline bool infer_verified(const Operator& op, const Rule& rule) {
  if (!op.rule(rule)) return false;
  for (const Type& result : Span<Type>{rule.outputs, static_cast<std::size_t>(op.outputs)})
    if (!is_valid(result.shape)) return rule.fail("the result's shape is negative or too large: ", result.shape);
  return true;
}

/// The registers of a `call`: its operands, then its results.
inline Span<const Index> registers_of_call(const Image& image, const Instruction& call) {
  return image.indices.subspan(call.b, std::size_t{call.operand_count} + image.calls[call.a].result_count);
}

/// The call of a module that an entry of `Image::origins` is part of. Either may be none.
inline Index frame_of(const Image& image, Index origin) {
  return origin == no_index ? no_index : image.origins[origin].frame;
}

/// The member whose call an instruction is part of, or the root.
inline Index member_of(const Image& image, const Instruction& instruction) {
  const Index frame = frame_of(image, instruction.debug);
  return frame == no_index ? 0 : image.frames[frame].member;
}

/// One past the last member below `member`.
inline Index end_of_subtree(const Image& image, Index member) {
  Index end = member + 1;
  while (end < image.members.size() && image.members[end].parent >= member) ++end;
  return end;
}

/// The functions that can be called from outside.
inline Span<const Function> entry_points(const Image& image) {
  std::size_t count = 0;
  while (count < image.functions.size() && image.functions[count].member == 0) ++count;
  return image.functions.first(count);
}

WICK_SMALL inline std::size_t path_length(const Image& image, Index member) {
  std::size_t length = 0;
  for (; member != 0; member = image.members[member].parent)
    if (const Index count = image.members[member].name.count; count != 0) length += count + (length != 0 ? 1 : 0);
  return length;
}

/// Writes `blocks.1.fc2` into `buffer`. If that is too short, three dots take the place of the path's middle.
WICK_SMALL inline std::string_view write_path(const Image& image, Index member, Span<char> buffer) {
  const std::size_t length = path_length(image, member);
  const std::size_t kept = std::min(length, buffer.size());
  const std::size_t cut = length - kept;
  const std::size_t middle = kept / 2;
  // Backwards, and each name but the last with a dot after it.
  for (std::size_t position = length; member != 0; member = image.members[member].parent) {
    const std::string_view name = image.text(image.members[member].name);
    for (std::size_t at = name.size() + (!name.empty() && position != length ? 1 : 0); at-- > 0;)
      if (--position < middle || position >= middle + cut)
        buffer[position < middle ? position : position - cut] = at < name.size() ? name[at] : '.';
  }
  if (cut != 0 && kept >= 3) buffer[middle - 1] = buffer[middle] = buffer[middle + 1] = '.';
  return {buffer.data(), kept};
}

/// A member's path for a message, shortened so that it leaves room for the rest. It does not allocate.
struct ShortPath {
  const Image& image;
  Index member;

  WICK_SMALL friend Text& operator<<(Text& text, const ShortPath& path) {
    char letters[Status::max_message < 800 ? Status::max_message / 2 : 400];
    return text << write_path(path.image, path.member, letters);
  }
};

inline std::string path_of(const Image& image, Index member) {
  std::string path(path_length(image, member), ' ');
  write_path(image, member, path);
  return path;
}

}  // namespace wick::detail::bytecode
