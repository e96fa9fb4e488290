// ATen's type promotion. It happens here, as casts, so that a primitive's operands all have one element type.
#pragma once

#include <wick/tensor/functions/factory.hpp>

namespace wick::detail {

/// bool, then the integers, then the floating types.
constexpr int category(DType dtype) { return dtype == DType::boolean ? 0 : is_integer(dtype) ? 1 : 2; }

constexpr DType promote(DType a, DType b) {
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (a != b && is_storage_only(a) && is_storage_only(b)) return DType::f32;
  return size_of(a) >= size_of(b) ? a : b;
}

constexpr DType promote_to_floating(DType dtype) { return category(dtype) == 2 ? dtype : DType::f32; }

constexpr DType element_type(const Operand& x) { return x.is_tensor ? x.tensor->dtype() : default_dtype(x.scalar); }

/// Of two operands, the one whose element type they promote to. Tensors with dimensions outrank those without, which
/// outrank scalars. The lower rank counts only if it is of a higher category.
constexpr const Operand& dominant(const Operand& a, const Operand& b) {
  const DType first = element_type(a);
  const DType second = element_type(b);
  const auto rank = [](const Operand& x) { return !x.is_tensor ? 0 : x.tensor->dim() == 0 ? 1 : 2; };
  if (category(first) == category(second) && rank(a) != rank(b)) return rank(a) > rank(b) ? a : b;
  return promote(first, second) == first ? a : b;
}

constexpr DType result_type(const Operand& a, const Operand& b) {
  const DType first = element_type(a);
  return first == element_type(b) ? first : element_type(dominant(a, b));
}

constexpr Tensor tensor_of(const std::same_as<Operand> auto& operand, DType dtype, Location where) {
  if (!operand.is_tensor) return tensor_of(operand.scalar, dtype, where);
  if (content_of(*operand.tensor).kind == Content::Kind::unloaded && !is_tracing())
    real_content(*operand.tensor, {"", where});  // While the member can still be told by its address.
  return cast(*operand.tensor, dtype, where);
}

/// Applies a primitive to two operands, both brought to `dtype`.
constexpr Tensor bind_as(DType dtype, Primitive op, Location where, const Operand& a, const Operand& b) {
  if (a.is_tensor && b.is_tensor && a.tensor->dtype() == dtype && b.tensor->dtype() == dtype)
    return bind(op, where, {*a.tensor, *b.tensor});
  // Work on a real tensor and a plain number is done at once, even while tracing.
  const Operand& number = a.is_tensor ? b : a;
  const Operand& other = a.is_tensor ? a : b;
  if (!std::is_constant_evaluated() && context.tracer && number.is_plain_number() && other.is_tensor &&
      is_plain(*other.tensor) && !is_storage_only(dtype)) {
    const Tensor filled = make_filled({dtype}, number_of(number.scalar));
    return a.is_tensor ? bind_as(dtype, op, where, a, filled) : bind_as(dtype, op, where, filled, b);
  }
  return bind(op, where, {tensor_of(a, dtype, where), tensor_of(b, dtype, where)});
}

constexpr Tensor bind_promoted(Primitive op, Location where, const Operand& a, const Operand& b) {
  return bind_as(result_type(a, b), op, where, a, b);
}

/// Applies a primitive that computes on reals, to which bools and integers are converted first.
constexpr Tensor bind_floating(Primitive op, const Input& x) {
  if (category(x->dtype()) == 2) return bind(op, x.where, {x});
  return bind(op, x.where, {cast(*x, DType::f32, x.where)});
}

}  // namespace wick::detail
