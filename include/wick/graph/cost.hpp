// What a graph costs, worked out from its types alone.
#pragma once

#include <wick/graph/graph.hpp>

namespace wick {

/// Dynamic sizes count at their upper bounds. A figure that would overflow is the largest `std::int64_t`.
struct Cost {
  std::int64_t parameters = 0;     ///< The elements of the parameters that are used, each parameter once.
  std::int64_t multiply_adds = 0;  ///< Of the matrix products, convolutions and attention in one call.
  std::int64_t state_bytes = 0;  ///< Of the states and attributes that are used, and of other members that are written.

  friend constexpr bool operator==(const Cost&, const Cost&) = default;
};

namespace detail {

WICK_LAZY class CostCounter {
 public:
  constexpr explicit CostCounter(const Ir& ir) : ir_{ir} {}

  /// `Part` is a node or a region.
  template <class Part>
  constexpr Cost count(Part part) {
    Cost cost{.multiply_adds = multiply_adds(part)};
    for (int index = 0; const MemberRecord& member : ir_.module.members) {
      const bool is_written = is_written_[index];
      if (!is_read_[index++] && !is_written) continue;
      if (member.kind == MemberKind::parameter) cost.parameters = plus(cost.parameters, member.type.shape.numel());
      if (is_written || member.kind == MemberKind::state || member.kind == MemberKind::attribute)
        cost.state_bytes =
            plus(cost.state_bytes, member.type.shape.numel() * static_cast<i64>(size_of(member.type.dtype)));
    }
    return cost;
  }

 private:
  static constexpr i64 most = std::numeric_limits<i64>::max();

  static constexpr i64 plus(i64 a, i64 b) { return a > most - b ? most : a + b; }
  static constexpr i64 times(i64 a, i64 b) { return b != 0 && a > most / b ? most : a * b; }
  static constexpr i64 last_size(const Shape& shape) { return shape[shape.rank - 1]; }
  static constexpr i64 row_count(const Shape& shape) { return shape.numel(0, shape.rank - 1); }
  /// One filter of `weight` for each of the `elements`.
  static constexpr i64 filtering(const Shape& elements, const Shape& weight) {
    return times(elements.numel(), weight.numel(1, weight.rank));
  }

  constexpr const Shape& operand(Node node, int index) const { return ir_.type(ir_.operand(node, index)).shape; }
  constexpr const Shape& result(Node node, int index = 0) const { return ir_.type(ir_.result(node, index)).shape; }

  constexpr i64 multiply_adds(Region region) {
    i64 sum = 0;
    for (Node node = ir_.regions[region].first; node != Node::none; node = ir_.nodes[node].next)
      sum = plus(sum, multiply_adds(node));
    return sum;
  }

  /// It also notes the members that the node uses.
  constexpr i64 multiply_adds(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind == NodeKind::call_function) return of_operator(node);
    if (record.kind == NodeKind::get_attr) is_read_[record.target] = true;
    if (record.kind == NodeKind::set_attr) is_written_[record.target] = true;
    i64 inner = 0;
    for (int index = 0; index < record.region_count; ++index) {
      const i64 own = multiply_adds(ir_.region(node, index));
      inner = record.kind == NodeKind::cond ? std::max(inner, own) : plus(inner, own);
    }
    return record.kind == NodeKind::scan ? times(inner, operand(node, record.target)[0]) : inner;
  }

  constexpr i64 of_operator(Node node) const {
    switch (ir_.nodes[node].op) {
      case Op::linear:
      case Op::matmul:
      case Op::fused_linear:
      case Op::quantized_linear:
      case Op::reduced_linear: return times(result(node).numel(), last_size(operand(node, 0)));
      case Op::conv1d:
      case Op::conv2d:
      case Op::conv2d_channels_last: return filtering(result(node), operand(node, 1));
      case Op::integer_linear:
      case Op::integer_conv2d: return times(4, filtering(result(node), operand(node, 1)));
      case Op::integer_expanded_depthwise:
        return plus(times(4 * row_count(operand(node, 0)), operand(node, 4).numel()),
                    times(row_count(result(node)), operand(node, 1).numel()));
      case Op::conv_transpose1d:
      case Op::conv_transpose2d: return filtering(operand(node, 0), operand(node, 1));
      case Op::conv2d_weight_gradient: return filtering(operand(node, 1), result(node));
      case Op::causal_conv1d: return filtering(result(node, 2), operand(node, 3));
      case Op::fused_conv1d: return of_fused_conv1d(node, 0);
      case Op::fused_causal_conv1d: return of_fused_conv1d(node, 2);
      case Op::expanded_depthwise:
        return plus(times(row_count(operand(node, 0)), operand(node, 4).numel()),
                    filtering(result(node), operand(node, 1)));
      case Op::lstm_cell: return of_cell(node, 3);
      case Op::gru_cell: return of_cell(node, 2);
      case Op::lstm_sequence: return times(operand(node, 0)[0], of_cell(node, 3));
      case Op::gru_sequence: return times(operand(node, 0)[0], of_cell(node, 2));

      case Op::scaled_dot_product_attention: return of_attention(node, {});
      case Op::fused_attention: return of_attention(node, ops::operand_view(ir_.attributes_of(node).data(), 1));
      default: return 0;
    }
  }

  /// `first` is the place of the input among the operands, and of the output among the results.
  constexpr i64 of_fused_conv1d(Node node, int first) const {
    const ops::Conv1dOperands at{first, ir_.tensor_count(node)};
    const Shape& y = result(node, first);
    return plus(filtering(y, operand(node, at.weight())),
                at.has_side() ? filtering(y, operand(node, at.side_weight())) : 0);
  }

  /// A cell takes one row. Its operands end with pairs of a weight and a bias.
  constexpr i64 of_cell(Node node, int first_weight) const {
    i64 sum = 0;
    for (int index = first_weight; index < ir_.tensor_count(node); index += 2) sum += operand(node, index).numel();
    return sum;
  }

  constexpr i64 of_attention(Node node, const ops::HeadView& view) const {
    const Shape& key = operand(node, 1);
    const i64 keys = std::min(view.length, key[ops::stored_dim(key.rank - 2, key.rank, view.shift)]);
    return times(times(row_count(result(node)), keys), last_size(key) + last_size(result(node)));
  }

  const Ir& ir_;
  Pool<bool> is_read_{ir_.module.members.size()};
  Pool<bool> is_written_{ir_.module.members.size()};
};

}  // namespace detail

/// The cost of one call. A `scan` counts its body for each step, a `cond` the branch with more multiply-adds, and a
/// `while_loop` its test and its body once. Custom operators and calls out of the graph count nothing.
template <class... Lazy>
constexpr Cost cost_of(const Graph& graph) {
  return detail::CostCounter<Lazy...>{detail::ir_of(graph)}.count(Region::root);
}

/// The same for running one node once, with its regions. A parameter belongs to the `get_attr` that reads it.
template <class... Lazy>
constexpr Cost cost_of(const Graph& graph, Node node) {
  record_of(detail::ir_of(graph), node);
  return detail::CostCounter<Lazy...>{detail::ir_of(graph)}.count(node);
}

}  // namespace wick
