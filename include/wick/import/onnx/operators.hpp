// ONNX's operators, as its reader sees them.
#pragma once

#include <wick/import/model.hpp>

namespace wick::detail::importer::onnx {

/// A step without inputs for an operator of the default domain. Its row is null if wick lacks the operator.
WICK_DECL Step step_for(std::string_view name);

inline bool is_default(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// The names of `TensorProto.DataType`, by number, and wick's types among them.
inline constexpr std::string_view type_names =
    "undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double uint32 uint64 complex64 complex128 "
    "bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2";
inline constexpr i64 int8_type = 3;
inline constexpr i64 data_types[dtype_count] = {1, 11, 6, 7, 2, 9, 10, 16};

inline std::optional<DType> dtype_of(i64 data_type) { return dtype_with(data_type, data_types); }

/// Whether an operator of the kind `movement` takes elements of its result from input `index`.
inline bool moves_input(std::string_view type, std::size_t index) {
  return type == "Concat" || (type == "Where" ? index > 0 : index == 0);
}

}  // namespace wick::detail::importer::onnx
