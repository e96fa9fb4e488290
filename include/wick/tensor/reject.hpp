// How an operator function refuses its arguments, and which operator and line are blamed.
#pragma once

#include <wick/tensor/bind.hpp>

namespace wick::detail {

WICK_CALLS_VIRTUAL constexpr SizeAlgebra* algebra_for(const Tensor& subject) {
  Handler* tracer = tracer_of(subject);
  return tracer ? &tracer->algebra() : nullptr;
}

WICK_CALLS_VIRTUAL constexpr void reject_with(const Tensor& subject, const Origin& origin, const Text& cause) {
  const Content& content = content_of(subject);
  Handler* tracer = tracer_of(subject);
  if (tracer) return tracer->fail(origin, cause.view());
  if (std::is_constant_evaluated() && content.kind == Content::Kind::filled)  // It needs a cell to carry the error.
    const_cast<Content&>(content) = {content.type, Ref<Shared>{new Deferred}, 0, Content::Kind::deferred};
  if (content.kind != Content::Kind::deferred) raise_at(origin, cause.view());
  if (Deferred& deferred = deferred_of(content); deferred.error.empty()) {
    deferred.error = cause;
    deferred.error_origin = origin;
  }
}

/// Reports that an operator cannot take `subject`. It returns only in constant evaluation, where the caller goes on
/// and must make its result from `subject`, which carries the error.
template <class... Parts>
WICK_COLD constexpr void reject(const Tensor& subject, const Origin& origin, const Parts&... parts) {
  Text cause;
  Rule{.error = &cause, .algebra = algebra_for(subject)}.fail(parts...);
  reject_with(subject, origin, cause);
}

/// While it lives, errors and nodes are attributed to the composite operator `name` and to the line that called it.
class Composite {
 public:
  constexpr Composite(const char* name, const Input& x) {
    if (!std::is_constant_evaluated()) claim(context.composite, {name, x.where});
    else if (Handler* tracer = tracer_of(x.tensor)) claim(tracer->composite, {name, x.where});
  }
  Composite(const Composite&) = delete;
  Composite& operator=(const Composite&) = delete;
  constexpr ~Composite() {
    if (is_outermost_) *current_ = {};
  }

 private:
  constexpr void claim(Origin& current, const Origin& origin) {
    is_outermost_ = !current.is_set();
    if (is_outermost_) *(current_ = &current) = origin;
  }

  Origin* current_ = nullptr;
  bool is_outermost_ = false;
};

/// Brings a dimension that may count from the end into [0, rank). As in PyTorch, a scalar has a dimension 0.
constexpr int wrap_dim(const Input& x, i64 dim, const char* operation, int extra_rank = 0) {
  const int rank = x->dim() + extra_rank > 0 ? x->dim() + extra_rank : 1;
  if (dim >= -rank && dim < rank) return static_cast<int>(dim < 0 ? dim + rank : dim);
  reject(*x, {operation, x.where}, "dimension ", dim, " is out of range for ", raw_shape(*x));
  return 0;
}

}  // namespace wick::detail
