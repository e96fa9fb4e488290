// Tracing a method whose C++ types have been forgotten, from the types of its tensors alone.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/module/any_module.hpp>
#include <wick/trace/regions.hpp>

namespace wick::detail {

/// A method, and the types of the leaves of its arguments.
struct CallSignature {
  std::string method;
  Types inputs{};
  Pool<int> layout{};

  /// Numbers the named dimensions in the order in which they appear, so that equal calls have equal signatures.
  WICK_DECL void normalize();
  /// The name of the function that answers it: `forward(f32[d0<=8, 32])`.
  WICK_DECL std::string function_name() const;
};

/// Traces a copy of `module`. The signature is normalised.
WICK_LAZY_DECL Graph trace_signature(const AnyModule& module, const CallSignature& signature);

/// The types of a callee's results as its caller sees them: a named dimension has the size that an argument gave it.
WICK_DECL Types results_for_caller(const Types& inputs, Types results, const Pool<Tensor>& arguments);

}  // namespace wick::detail
