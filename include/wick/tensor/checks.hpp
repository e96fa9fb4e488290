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
  if (Rule{.algebra = algebra_for(subject)}.differ(first, second))
    return reject(subject, {"", where}, rule, ": ", raw_shape(a), " against ", raw_shape(b));
  const Tensor holds = tensor_of(Scalar{a.size(a_dim)} == Scalar{b.size(b_dim)}, DType::boolean, where);
  tracer_of(subject)->check(holds, Op::check, {}, rule, where);
}

/// The same for two sizes that were worked out from `subject`.
constexpr void require_equal(const Tensor& subject, const Size& a, const Size& b, const char* rule) {
  if (word_of(a) == word_of(b)) return;
  Handler* tracer = nullptr;
  for (const Size* size : {&a, &b})
    if (size->is_symbolic()) tracer = &handler_of(*symbol_of(*size).link);
  if (Rule{.algebra = tracer ? &tracer->algebra() : nullptr}.differ(word_of(a), word_of(b)))
    return reject(subject, {}, rule, ": ", ShownSize{word_of(a)}, " against ", ShownSize{word_of(b)}, " in ",
                  raw_shape(subject));
  tracer->check(tensor_of(Scalar{a} == Scalar{b}, DType::boolean, {}), Op::check, {}, rule, {});
}

}  // namespace wick::detail
