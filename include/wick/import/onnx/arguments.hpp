// Reading the inputs and attributes of ONNX's operators.
#pragma once

#include <wick/import/composites.hpp>
#include <wick/import/onnx/operators.hpp>
#include <wick/import/run.hpp>
#include <wick/toolkit/decimal.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline i64 integer(const Call& a, std::string_view name, i64 otherwise) {
  return Integer{a.attribute(name).integer(otherwise)};
}
inline double real(const Call& a, std::string_view name, double otherwise) { return a.attribute(name).real(otherwise); }
inline bool flag(const Call& a, std::string_view name, bool otherwise = false) {
  return a.attribute(name).flag(otherwise);
}

/// A text attribute, which is one of `choices` and by default the first.
inline std::string_view choice(const Call& a, std::string_view name, std::string_view choices) {
  const std::vector<std::string_view> known = pieces_of(choices);
  const std::string_view given = a.attribute(name).text(known[0]);
  if (ranges::count(known, given) == 0)
    refuse("wick imports this operator with a ", name, " of ", choices, ", not ", given);
  return given;
}

/// The attribute `axis`, as a dimension of the first input.
inline int axis_of(const Call& a, i64 otherwise) { return wrap_dim(a(0), integer(a, "axis", otherwise), "axis"); }

/// What is an attribute in early opsets, and an input in later ones.
inline const Datum& setting(const Call& a, std::string_view name, std::size_t input) {
  return a.attribute(name) ? a.attribute(name) : a[input];
}

/// The reader has checked the number.
inline DType dtype_or(const Datum& data_type, DType otherwise) {
  return data_type ? dtype_of(data_type.integer()).value_or(otherwise) : otherwise;
}

/// ONNX never promotes: a result has the type of the first input.
inline Tensor like_input(const Call& a, const Tensor& result) { return to(result, a(0).dtype()); }

/// Elements that the model's code fixes, such as the factors of a resize.
inline std::vector<double> reals_of(const Datum& list) {
  std::vector<double> all;
  if (!list) return all;
  if (!is_plain(list.tensor()))
    refuse("these factors are computed when the model runs, and a compiled program needs constants");
  const Tensor narrow = to(list.tensor(), DType::f32);
  for (const float each : narrow.span<float>()) {
    // The exporter rounded PyTorch's 0.7 down to a float, which would make 10 elements 6. Its shortest digits restore
    // it.
    all.push_back(read_decimal<double>(shortest_decimal(each)).value_or(each));
  }
  return all;
}

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
