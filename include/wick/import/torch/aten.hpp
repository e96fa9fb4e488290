// ATen's operators, for the two formats that name them.
#pragma once

#include <wick/import/model.hpp>

namespace wick::detail::importer::aten {

/// `c10::ScalarType`, in the order of `DType`.
inline constexpr i64 scalar_types[dtype_count] = {6, 7, 3, 4, 0, 11, 5, 15};

/// A step without arguments for an operator such as `add.Tensor`, `relu_` or `prim::dtype`. Its row is null if wick
/// lacks the operator.
WICK_DECL Step step_for(std::string_view name);

/// Whether the step changes its first argument, and whether its result may share elements with that.
WICK_DECL bool writes(const Step& step);
WICK_DECL bool aliases(const Step& step);

/// Whether a list that the step gives is several results, and not one.
WICK_DECL bool gives_tuple(const Step& step);

/// Whether a step with these arguments may draw random numbers.
WICK_DECL bool draws(const Step& step);

}  // namespace wick::detail::importer::aten
