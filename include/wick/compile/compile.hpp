// The options of `compile` and `lower`, and the way from a module tree and its graphs to a program, where the graphs
// call no member.
#pragma once

#include <functional>
#include <vector>

#include <wick/core/list.hpp>
#include <wick/core/shared.hpp>
#include <wick/core/weight_type.hpp>
#include <wick/graph/graph.hpp>
#include <wick/module/visit.hpp>
#include <wick/passes/precision.hpp>
#include <wick/runtime/program.hpp>

namespace wick {

namespace detail {
class MethodLowering;
}  // namespace detail

/// Remembers lowered methods, so that each is optimised and lowered once for a concrete type and a signature, however
/// many modules of that type are compiled. It keeps no weights, and belongs to one thread at a time.
class TypeStore {
 public:
  /// How many methods were lowered, as against found here.
  int lowerings() const { return lowerings_; }

 private:
  friend detail::MethodLowering;

  detail::List<detail::Ref<detail::Shared>> methods_;  ///< Each is a `LoweredMethod`.
  int lowerings_ = 0;
};

struct CompileOptions {
  bool optimize = true;        ///< Whether to run the standard passes.
  bool fuse = true;            ///< Whether those go on to merge operators, and to choose layouts, for speed.
  TypeStore* store = nullptr;  ///< Without one, code is shared only within this program.
  bool share_code = true;      ///< Whether to look in the store, and to add to it.
  /// Run in order on a copy of each method's graph, before the standard passes and even without them. The graph is
  /// checked after each. The store is searched for what they give, so they run in every compilation.
  std::vector<std::function<void(Graph&)>> passes{};
  /// How the frozen weights of layers are kept, in memory and in a saved file.
  WeightType weights = WeightType::f32;
  ActivationType activations = ActivationType::f32;
  std::vector<LayerPrecision> layers{};  ///< Exceptions to those two. The last that fits a layer counts.
  Calibration calibration{};             ///< Optional, from `calibrate`.
  /// Makes every parameter and buffer a slot, which `copy_weights` can replace. None is then folded or packed.
  bool live_weights = false;
};

namespace detail {

inline Precisions precisions_of(const CompileOptions& options) {
  return {options.weights, options.activations, options.layers, options.calibration};
}

/// Refuses a graph that was traced from a module of another concrete type, naming the member that differs.
WICK_DECL void check_methods(const Tree& tree, Span<const Graph> methods);

WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods, const CompileOptions& options);
/// With the default options, for which a program needs less of the compiler.
WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods);

}  // namespace detail
}  // namespace wick
