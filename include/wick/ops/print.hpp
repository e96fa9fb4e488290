// Attributes as text, for graph listings and the disassembler.
#pragma once

#include <wick/ops/operator.hpp>

namespace wick::detail {

constexpr void print_attribute(Text& text, AttributeKind kind, i64 word, DType result) {
  if (kind == AttributeKind::flag) {
    text << (word != 0);
  } else if (holds_real(kind, result)) {
    text << std::bit_cast<double>(word);
  } else if (kind == AttributeKind::dtype && word >= 0 && word < dtype_count) {
    text << static_cast<DType>(word);
  } else if (kind == AttributeKind::dims) {
    Shape dims;
    for (int dim = 0; dim < max_rank; ++dim)
      if ((word >> dim & 1) != 0) dims[dims.rank++] = dim;
    text << dims;
  } else {
    text << word;
  }
}

/// Writes `, name=value` for each attribute, without the first comma unless there were operands. Those that have a
/// default other than 0, and equal it, are left out. `print_size(k)` writes the k-th dynamic one.
template <std::invocable<int> PrintSize>
constexpr void print_attributes(Text& text, const Operator& op, Span<const i64> words, DynamicAttributes dynamic,
                                DType result, bool after_operands, PrintSize print_size) {
  int sizes = 0;
  const auto print_word = [&](std::size_t index, AttributeKind kind) {
    if (dynamic.has(index)) print_size(sizes++);
    else print_attribute(text, kind, words[index], result);
  };
  const char* separator = after_operands ? ", " : "";
  const std::size_t named = op.attributes.size();
  for (std::size_t index = 0; index < named && index < words.size(); ++index) {
    const AttributeSchema& schema = op.attributes[index];
    if (!dynamic.has(index) && schema.fallback != 0 && words[index] == schema.fallback) continue;
    text << separator << schema.name << '=';
    print_word(index, schema.kind);
    separator = ", ";
  }
  if (op.list[0] == 0) return;
  text << separator << op.list << "=[";
  for (std::size_t index = named; index < words.size(); ++index) {
    if (index > named) text << ", ";
    print_word(index, AttributeKind::size);
  }
  text << ']';
}

}  // namespace wick::detail
