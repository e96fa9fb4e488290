// Symbolic sizes and scalars as values of the graph, and the arithmetic on sizes that this records.
#pragma once

#include <wick/tensor/bind.hpp>

namespace wick::detail {

/// The graph value that computes a size or a symbolic scalar.
constexpr Tensor tensor_of(const Symbol& symbol, DType dtype) {
  return Tensor{{{dtype}, Ref<Shared>::share(symbol.link.get()), symbol.value, Content::Kind::symbolic}};
}

constexpr Symbol symbol_of(const Tensor& traced) {
  return {Ref<Link>::share(&content_of(traced).link()), content_of(traced).id};
}

WICK_CALLS_VIRTUAL constexpr Size combine(SizeOperation operation, const Size& a, const Size& b) {
  const Symbol& symbol = a.is_symbolic() ? symbol_of(a) : symbol_of(b);
  if (operation == SizeOperation::floor_divide && word_of(b) == 0) {
    reject(symbol, {}, "a size is divided by zero");
    return 1;
  }
  if (!symbol.link) return combine_plain(operation, word_of(a), word_of(b));
  if (b.is_symbolic()) handler_of(*symbol_of(b).link);
  const i64 name = handler_of(*symbol.link).algebra().combine(operation, word_of(a), word_of(b));
  if (name >= lowest_plain_size) return name;
  if (name == word_of(a) || name == word_of(b)) return name == word_of(a) ? a : b;
  return {name, handler_of(*symbol.link).compute_size(operation, a, b)};
}

}  // namespace wick::detail
