// The gradients of a case, against PyTorch's and against finite differences.
#pragma once

#include "conformance/running.hpp"

namespace wick::test::conformance {

/// Differentiates `subject` eagerly, and from bytecode for each choice of dynamic sizes. Throws the first `Mismatch`.
void check_gradients(const Subject& subject, const Case& expected, std::span<const DynamicSizes> choices);

/// For a case that is refused: it must be so under `grad` too, which needs none of its results.
void check_refusal_under_grad(const Subject& subject, const Case& expected, std::span<const DynamicSizes> choices);

}  // namespace wick::test::conformance
