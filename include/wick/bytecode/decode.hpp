// Reading an image whose ranges and indices have been checked: its tables, its operator calls and its member paths.
#pragma once

#include <algorithm>
#include <bit>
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

/// A dynamic dimension that the function did not name is called `?`.
inline Spec spec_of(const Image& image, const Function& function, const Type& type) {
  Spec spec{type.dtype, type.shape};
  for (int dim = 0; dim < type.shape.rank; ++dim) {
    const std::string_view name = type.label(dim) == Type::unnamed ? "?" : dimension_name(image, function, type, dim);
    std::copy(name.begin(), name.end(), spec.dimensions.list[dim].name);
  }
  return spec;
}

/// Writes `f32[batch<=8, 64]`.
WICK_SMALL inline void write_type(Text& text, const Image& image, const Function& function, const Type& type) {
  text << type.dtype << '[';
  for (int dim = 0; dim < type.shape.rank; ++dim)
    text << (dim == 0 ? "" : ", ") << dimension_name(image, function, type, dim)
         << (type.label(dim) == Type::fixed ? "" : "<=") << type.shape[dim];
  text << ']';
}

inline const char* mnemonic(Opcode opcode) {
#define WICK_CASE(name) \
  case Opcode::name: return #name;
  switch (opcode) { WICK_OPCODES(WICK_CASE) }
#undef WICK_CASE
  return "unknown";
}

constexpr bool is_call(Opcode opcode) { return opcode == Opcode::apply || opcode == Opcode::update; }

/// Of an `apply` or an `update`.
inline std::string_view operator_name(const Image& image, const Function& function, const Instruction& call) {
  return image.text(image.operators[function.operators.first + call.a].name);
}

/// An `apply` or an `update`, with the attributes that it left out at their defaults.
struct Call {
  Span<const Index> registers;  ///< The next three in a row.
  Span<const Index> operands;
  Span<const Index> sizes;  ///< The registers of the dynamic attributes.
  Span<const Index> results;
  i64 attributes[max_attributes]{};
  int attribute_count = 0;
  std::uint32_t dynamic = 0;  ///< One bit for each of `attributes`.

  [[gnu::cold]] Call(const Image& image, const Function& function, const Instruction& instruction, const Operator& op) {
    const auto size_count = static_cast<std::size_t>(std::popcount(instruction.dynamic));
    const auto result_count = static_cast<std::size_t>(op.outputs);
    registers = image.indices.subspan(instruction.b, instruction.operand_count + size_count + result_count);
    operands = registers.first(instruction.operand_count);
    sizes = registers.subspan(instruction.operand_count, size_count);
    results = registers.last(result_count);

    const auto take = [&](Index index) {
      dynamic |= (std::uint32_t{instruction.dynamic} >> index & 1U) << attribute_count;
      attributes[attribute_count++] = image.attributes[instruction.c + index];
    };
    const Index given = image.operators[function.operators.first + instruction.a].given;
    for (Index index = 0; index < given; ++index) take(index);
    for (const AttributeSchema& schema : op.attributes.subspan(given)) attributes[attribute_count++] = schema.fallback;
    for (Index index = given; index < instruction.attribute_count; ++index) take(index);
  }

  /// True if the shape rule can give its answer only when the program runs.
  bool is_dynamic(const Image& image, const Function& function) const {
    for (const Index reg : operands)
      if (register_type(image, function, reg).is_dynamic()) return true;
    return dynamic != 0;
  }
};

/// The registers of a `call`: its operands, then its results.
inline Span<const Index> registers_of_call(const Image& image, const Instruction& call) {
  return image.indices.subspan(call.b, std::size_t{call.operand_count} + image.calls[call.a].result_count);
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

/// Calls `visit` with the pieces of a member's path, dots included, from the last to the first.
template <class Visit>
void walk_path(const Image& image, Index member, Visit visit) {
  bool is_last = true;
  for (; member != 0; member = image.members[member].parent) {
    const std::string_view name = image.text(image.members[member].name);
    if (name.empty()) continue;
    if (!is_last) visit(std::string_view{"."});
    visit(name);
    is_last = false;
  }
}

inline std::size_t path_length(const Image& image, Index member) {
  std::size_t length = 0;
  walk_path(image, member, [&](std::string_view piece) { length += piece.size(); });
  return length;
}

/// Writes `blocks.1.fc2` into `buffer`. If that is too short, three dots take the place of the path's middle.
[[gnu::cold]] inline std::string_view write_path(const Image& image, Index member, Span<char> buffer) {
  const std::size_t length = path_length(image, member);
  const std::size_t kept = std::min(length, buffer.size());
  const std::size_t cut = length - kept;
  const std::size_t middle = kept / 2;
  std::size_t start = length;
  walk_path(image, member, [&](std::string_view piece) {
    std::size_t position = start -= piece.size();
    for (const char letter : piece) {
      if (position < middle) buffer[position] = letter;
      else if (position >= middle + cut) buffer[position - cut] = letter;
      ++position;
    }
  });
  if (cut != 0 && kept >= 3) std::fill_n(&buffer[middle - 1], 3, '.');
  return {buffer.data(), kept};
}

/// A member's path for a message, shortened so that it leaves room for the rest. It does not allocate.
class ShortPath {
 public:
  ShortPath(const Image& image, Index member) : size_{write_path(image, member, letters_).size()} {}
  std::string_view view() const { return {letters_, size_}; }

 private:
  char letters_[std::min<std::size_t>(400, Status::max_message / 2)]{};
  std::size_t size_;
};

inline std::string path_of(const Image& image, Index member) {
  std::string path(path_length(image, member), ' ');
  write_path(image, member, path);
  return path;
}

}  // namespace wick::detail::bytecode
