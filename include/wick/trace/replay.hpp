// Running a graph node by node on tensors. Real ones give results, and symbolic ones put its nodes into another trace.
#pragma once

#include <wick/graph/graph.hpp>
#include <wick/module/visit.hpp>

namespace wick::detail {

/// What a slot holds, as a tensor.
inline Tensor read_slot(const TensorMember& slot, MemberKind kind) {
  if (kind == MemberKind::attribute && !content_of(slot).is_traced()) return start_value_of(slot);
  if (!content_of(slot).is_traced()) real_content(slot, {});
  return slot;
}

inline void write_slot(TensorMember& slot, MemberKind kind, const Tensor& value) {
  if (kind != MemberKind::attribute || content_of(slot).is_traced()) advance(slot, value);
  else if (!context.is_dry) set_start(slot, Number::read(value.view().data(), value.dtype()));
}

/// Refuses tensors, real or symbolic, that may not be of the types that a method was traced for.
WICK_DECL void check_arguments(std::string_view method, Span<const Type> types, const std::vector<Tensor>& inputs);

class Replay {
 public:
  using Tensors = std::vector<Tensor>;

  /// `tree` is that of the module whose slots the graph reads and writes. Both must outlive this object.
  Replay(const Ir& ir, const Tree& tree) : ir_{ir}, tree_{tree} {}
  Replay(const Graph& graph, const Tree& tree) : Replay{ir_of(graph), tree} {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  /// Refuses inputs that are not of the types that the graph was traced for.
  WICK_DECL Tensors run(const Tensors& inputs);

 protected:
  const Ir& ir() const { return ir_; }
  const Tree& tree() const { return tree_; }

  /// A placeholder's operand is what its region was given, and an output's results are the region's.
  WICK_DECL virtual Tensors run_node(Node node, const Tensors& operands);
  /// The results of a `call_method` node, outside a trace.
  virtual Tensors call_out(Node node, const Tensors& operands) = 0;

  WICK_DECL Tensors run_region(Region region, const Tensors& inputs);
  /// Runs one node on the values so far, or a placeholder on `input`. The graph may have grown since the last one.
  WICK_DECL Tensors run_next(Node node, const Tensor* input);
  const Tensor& value(Value known) const { return values_[known]; }

 private:
  WICK_DECL void refuse_gradient(const Tensors& inputs, Tensors& results) const;
  WICK_DECL Tensors run_in_place_of_origin(Node node, const Tensors& operands);
  WICK_DECL Tensors apply(Node node, const Tensors& operands);
  WICK_DECL Tensors run_control(Node node, const Tensors& operands);
  WICK_DECL Tensors record_again(Node node, const Tensors& operands) const;
  WICK_DECL Size size_from(Value value, i64 bound);

  const Ir& ir_;
  const Tree& tree_;
  Pool<Tensor, Value> values_;
  Pool<Size, Value> checked_sizes_;  ///< For the results of `to_size`.
};

}  // namespace wick::detail
