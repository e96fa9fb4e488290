// The operators that the links of a pointwise chain stand for.
#pragma once

#include <wick/ops/table.hpp>

namespace wick::detail::ops {

#define WICK_OP(name) Op::name,
WICK_HIDDEN inline constexpr Op unary_links[] = {WICK_UNARY_LINKS(WICK_OP)};
WICK_HIDDEN inline constexpr Op binary_links[] = {WICK_BINARY_LINKS(WICK_OP)};
#undef WICK_OP

constexpr Op operator_of(Link link) {
  return link.is_binary() ? binary_links[link.function - Link::first_binary] : unary_links[link.function];
}

/// The number of an operator as a link's function, or -1.
constexpr int link_function(Op op) {
  for (int index = 0; index < Link::unary_count; ++index)
    if (unary_links[index] == op) return index;
  for (int index = 0; index < Link::binary_count; ++index)
    if (binary_links[index] == op) return Link::first_binary + index;
  return -1;
}

}  // namespace wick::detail::ops
