// Reading the arguments of ATen's operators.
#pragma once

#include <wick/import/composites.hpp>
#include <wick/import/run.hpp>
#include <wick/import/torch/aten.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

/// The arguments that end every factory. Only the first makes a difference to the elements.
#define WICK_TENSOR_OPTIONS " dtype layout device pin_memory"

inline std::optional<DType> maybe_dtype(const Datum& code) {
  if (!code) return std::nullopt;
  const std::optional<DType> dtype = dtype_with(code.integer(), scalar_types);
  if (!dtype) refuse("wick lacks the element type with PyTorch's number ", code.integer());
  return dtype;
}

inline DType dtype_or(const Datum& code, DType otherwise) { return maybe_dtype(code).value_or(otherwise); }

/// The first argument, in the type that argument `dtype` asks for.
inline Tensor typed(const Call& a, std::size_t dtype) { return to(a(0), dtype_or(a[dtype], a(0).dtype())); }

/// The first of two operands, which an exporter may give as a number.
inline Tensor left(const Call& a) {
  if (a[0].is_tensor()) return a(0);
  return tensor_of(a[0].scalar(), result_type(a[0].operand(), a[1].operand()), {});
}

inline bool is_one(const Datum& factor) { return !factor || (!is_symbolic(factor) && factor.real() == 1); }

inline Tensor scaled(const Tensor& x, const Datum& factor) { return is_one(factor) ? x : x * factor.scalar(); }

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
