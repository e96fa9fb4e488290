// From one method's graph to its code and constants, through the type store.
#pragma once

#include <wick/compile/compile.hpp>
#include <wick/compile/folding.hpp>
#include <wick/compile/function.hpp>
#include <wick/passes/passes.ipp>
#include <wick/platform/float_mode.hpp>

namespace wick::detail {

/// The options that change a method's code.
struct PassChoices {
  bool optimize = false;
  bool fuse = false;
  WeightType weights = WeightType::f32;
  ActivationType activations = ActivationType::f32;

  explicit PassChoices(const CompileOptions& options)
      : optimize{options.optimize},
        fuse{optimize && options.fuse},
        weights{options.weights},
        activations{options.activations} {}

  friend bool operator==(const PassChoices&, const PassChoices&) = default;
};

struct LoweredMethod final : Shared {
  // What it was lowered from. The graphs are compared too, since a method may read what is not in the concrete type.
  Graph graph;
  Pool<bool> is_live;
  PassChoices choices;

  LoweredMethod(const Graph& from, const Pool<bool>& live, const PassChoices& with)
      : graph{from}, is_live{live}, choices{with} {}

  Ref<bytecode::Tables> code{};  ///< Without its blobs.
  Pool<int> blob_items{};        ///< In the recipe.
  Recipe recipe{};
  Pool<Primitive> operators{};  ///< Those of the code, and those that it has fused, whose routines it calls.
};

/// The passes between the user's and lowering.
using PassPipeline = void (*)(Graph&, const CompileOptions&, const PassContext&);

/// It ignores precisions, so that a program which gives no options holds no code for reduced ones.
inline void optimize_f32(Graph& graph, const CompileOptions& options, const PassContext& context) {
  if (options.optimize) run_standard_passes(graph, context, options.fuse);
  if (options.optimize && options.fuse) run_fusions(graph, context, Stage::fusing);
}

WICK_LAZY void optimize(Graph& graph, const CompileOptions& options, const PassContext& given) {
  const Precisions precisions = precisions_of(options);
  if (!precisions.reduces_anything()) return optimize_f32(graph, options, given);
  precisions.check_types();
  PassContext context = given;
  context.has_integer_layers = precisions.has_integers();
  WeightReducer<> reducer{graph, precisions, context};
  absorb_weight_transposes(graph, context);
  if (options.optimize) run_standard_passes(graph, context, options.fuse);
  reducer.reduce_matrices();
  if (options.optimize && options.fuse) run_fusions(graph, context, Stage::fusing);
  reducer.reduce_convolutions();
  // Convolutions of one image share its levels.
  if (options.optimize && merge_common_subexpressions(graph)) graph.check();
}

/// A method's graph after the user's passes.
inline Graph after_users_passes(const Graph& original, const CompileOptions& options) {
  Graph graph = original;
  for (std::size_t index = 0; index < options.passes.size(); ++index) {
    try {
      if (!options.passes[index]) raise("the function is empty");
      options.passes[index](graph);
      graph.check();
      if (graph.module_type() != original.module_type()) raise("the graph is now that of another type of module");
    } catch (const Error& error) {
      raise(original.name(), ": pass ", index, ": ", error.what());
    }
  }
  return graph;
}

class MethodLowering {
 public:
  struct Result {
    Ref<LoweredMethod> method;
    Pool<Ref<Storage>> items;  ///< Of its recipe, for the weights at hand.
  };

  MethodLowering(const CompileOptions& options, PassPipeline pipeline)
      : options_{options}, pipeline_{pipeline}, store_{options.store ? *options.store : own_store_} {}

  Result lower(const Graph& graph, const Pool<bool>& is_live, const FrozenSlots& frozen) {
    for (const Ref<Shared>& stored : store_.methods_) {
      if (!shares_code_) break;
      const auto known = Ref<LoweredMethod>::share(static_cast<LoweredMethod*>(stored.get()));
      if (known->choices != choices_ || known->graph.schema() != graph.schema() ||
          known->graph.name() != graph.name() || known->graph.module_type() != graph.module_type() ||
          known->is_live != is_live || known->graph != graph)
        continue;
      if (Result found{known, {}}; known->recipe.follow(frozen, evaluator_, found.items)) return found;
    }
    const Result fresh = lower_afresh(graph, is_live, frozen);
    ++store_.lowerings_;
    if (shares_code_ && fresh.method->recipe.is_general)
      store_.methods_.push_back(Ref<Shared>::share(fresh.method.get()));
    return fresh;
  }

 private:
  Result lower_afresh(const Graph& graph, const Pool<bool>& is_live, const FrozenSlots& frozen) {
    const FloatMode mode;
    const Ref<LoweredMethod> method{new LoweredMethod{graph, is_live, choices_}};
    Graph work = graph;
    Folding folding{graph, frozen, evaluator_};
    pipeline_(work, options_, {&folding});
    // The table of nodes keeps those that were erased.
    for (const NodeRecord& node : ir_of(work).nodes)
      if (node.kind == NodeKind::call_function && node.op != custom_op) add_once(method->operators, node.op);
    method->code = lower_method(work, method->operators);
    for (const Ref<Shared>& owner : std::exchange(method->code->blob_owners, {}))
      method->blob_items.push(folding.item_of(Ref<Storage>::share(static_cast<Storage*>(owner.get()))));
    method->code->blobs.clear();
    method->recipe = std::move(folding.recipe);
    return {method, std::move(folding.values)};
  }

  const CompileOptions& options_;
  const PassChoices choices_{options_};
  /// The store does not keep what is chosen for single layers.
  const bool shares_code_ = options_.share_code && options_.layers.empty() && options_.calibration.empty();
  PassPipeline pipeline_;
  TypeStore own_store_;
  TypeStore& store_;
  Evaluator evaluator_;
};

}  // namespace wick::detail
