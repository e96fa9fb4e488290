// What the checks of results and of gradients share: scripting a case, and comparing what it gives.
#pragma once

#include <set>

#include "conformance/family.hpp"

namespace wick::test::conformance {

/// What wick did wrong, and in which way of running.
struct Mismatch {
  std::string message;
};

/// The sizes that a trace treats as dynamic, wherever an input has one of them.
using DynamicSizes = std::set<std::int64_t>;

/// The dimension that stands for a dynamic size, with no room to spare.
Dimension dimension_for(std::int64_t size);

/// The tensors among the arguments, in order.
std::vector<Tensor*> tensors_in(Arguments& arguments);
std::vector<Tensor> tensors_of(Arguments arguments);

/// Empty if there is no difference. `factor` scales the tolerance. It computes with no operator, since those are what
/// is being tested. Below `floor`, the tolerance no longer shrinks with the expected value. For an expected 0, which
/// may have cancelled, it is that of 1.
std::string difference(const View& actual, const View& expected, double factor, double floor = 1);

/// `wick::script`, for a module whose type is erased. `inputs` stand for the first tensors of `given`. A dynamic size
/// gets a name and a larger bound.
ScriptModule script_of(Subject& subject, const Arguments& given, const std::vector<Tensor>& inputs,
                       const DynamicSizes& dynamic);

}  // namespace wick::test::conformance
