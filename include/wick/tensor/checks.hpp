// Checks on sizes that the tracer settles if it can, and the running program otherwise.
#pragma once

#include <wick/tensor/scalar_math.hpp>

namespace wick::detail {

/// It is an error, which says `rule`, for the two dimensions to differ in size.
constexpr void require_same_size(const Tensor& a, int a_dim, const Tensor& b, int b_dim, const char* rule,
                                 Location where) {
  const i64 first = word_of(a.size(a_dim, where));
  const i64 second = word_of(b.size(b_dim, where));
  if (first == second) return;
  const Tensor& subject = content_of(a).is_traced() ? a : b;
  Handler* tracer = tracer_of(subject);
  if (Rule{.algebra = tracer ? &tracer->algebra() : nullptr}.differ(first, second))
    return reject(subject, {"", where}, rule, ": ", raw_shape(a), " against ", raw_shape(b));
  const Tensor holds = tensor_of(Scalar{a.size(a_dim)} == Scalar{b.size(b_dim)}, DType::boolean, where);
  tracer->check(holds, Op::check, {}, rule, where);
}

}  // namespace wick::detail
