// From each call of an operator to steps, or to the reason that it cannot be unrolled.
#pragma once

#include <wick/passes/sharing.hpp>
#include <wick/unrolled/layers.hpp>
#include <wick/unrolled/sinking.hpp>

namespace wick::detail::unrolled {

class WICK_HIDDEN Calls : public Layers {
 public:
  Text error;       ///< Names the first node that cannot be unrolled.
  Pool<i64> rings;  ///< `Source::ring` for each member.

 protected:
  constexpr explicit Calls(const Ir& ir) : Layers{ir}, rings{ir.module.members.size(), -1}, ir_{ir} {}

  constexpr void refuse(Node node, const char* reason) {
    if (!error.empty()) return;
    const NodeRecord& record = ir_.nodes[node];
    error << "Unrolled cannot run " << ir_.operation(node);
    if (record.kind == NodeKind::placeholder) error << ' ' << ir_.text(record.name);
    if (const Text path = ir_.module.path(ir_.frames[record.frame].member); !path.empty()) error << " in " << path;
    if (const Location where = ir_.users_line(record.origin.where, record.frame); where.is_users())
      error << " at " << where;
    error << ": " << reason;
  }

  constexpr Strided operand(Node node, int index) const {
    return index < ir_.nodes[node].operands.count ? places_[ir_.operand(node, index)] : Strided{};
  }

  /// Leaves a node to the model's constructor.
  constexpr void fold(Node node) {
    for (const Value result : results_of(ir_, node)) {
      places_[result] = add({.home = Home::weights, .type = ir_.type(result), .value = result});
      is_fixed_[result] = true;
    }
  }

  constexpr void lower_call(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    if (record.op == custom_op || record.result_count == 0)
      return refuse(node, "it may fail or has an effect, so it needs an Instance");
    if (record.dynamic != 0) return refuse(node, "a size is dynamic");
    const bool is_fixed = ranges::all_of(operands_of(ir_, node), [this](Value value) { return is_fixed_[value]; });
    const Value result = ir_.result(node);
    is_fixed_[result] = is_fixed;
    if (const Strided view = view_of(node)) places_[result] = view;
    else if (is_fixed) fold(node);
    else if (record.result_count == 1 && ir_.type(result).bytes() == 0) places_[result] = temporary(ir_.type(result));
    else if (const char* const reason = obstacle(node)) refuse(node, reason);
    else if (!belongs_to_cell(node)) places_[ir_.result(node, record.result_count - 1)] = compute(node);
  }

  const Ir& ir_;
  Sharing sharing_{ir_, Sharing::Views::strided};
  Pool<Strided, Value> places_{ir_.values.size()};
  Pool<bool, Value> is_fixed_{ir_.values.size()};  ///< It depends on no input and no state.

 private:
  /// The result of a node that moves no element, or none.
  constexpr Strided view_of(Node node) {
    const Span<const i64> words = ir_.attributes_of(node);
    const Type& type = ir_.type(ir_.result(node));
    const Strided x = operand(node, 0);
    const int dim = words.empty() ? 0 : static_cast<int>(words[0]);
    const auto from = [&](i64 start) { return start < 0 ? start + x.shape[dim] : start; };
    Strided view = x;
    switch (ir_.nodes[node].op) {
      case Op::full: return literal(type.dtype, words[1]).broadcast(type.shape);
      case Op::detach: return x;
      case Op::reshape: return x.reshaped(type.shape);
      case Op::expand: return x.broadcast(type.shape);
      case Op::select: return x.selected(dim, from(words[1]));
      case Op::narrow: return x.narrowed(dim, from(words[1]), type.shape[dim]);
      case Op::slice: return sliced(x, words);
      case Op::permute:
        view.shape = type.shape;
        for (int to = 0; const i64 source : words) view.strides[to++] = x.strides[source];
        return view;
      case Op::flip:
        for (int each = 0; each < x.rank(); ++each)
          if ((words[0] >> each & 1) != 0) view = view.narrowed(each, x.shape[each] - 1, x.shape[each], -1);
        return view;
      default: return {};
    }
  }

  static constexpr Strided sliced(const Strided& x, Span<const i64> words) {
    const auto [start, length] = ops::slice_range(Rule{}, x.shape.sizes[words[0]], words[1], words[2], words[3]);
    return x.narrowed(static_cast<int>(words[0]), start, length, words[3]);
  }

  /// Every element of an integer value, if it was written as one number.
  constexpr std::optional<i64> number_of(Value value) const {
    const NodeRecord& source = ir_.producer(value);
    if (source.kind != NodeKind::call_function || source.op != Op::full) return std::nullopt;
    return ir_.attributes_of(ir_.values[value].node)[1];
  }

  /// Why a node cannot be computed, or null.
  constexpr const char* obstacle(Node node) const {
    const Op op = ir_.nodes[node].op;
    const Strided x = operand(node, 0);
    if ((op == Op::floor_divide || op == Op::remainder || op == Op::fmod) && !is_floating(x.dtype) &&
        number_of(ir_.operand(node, 1)).value_or(0) == 0)
      return "an integer divisor must be a number other than 0";
    if (pointwise_operators.contains(op) || movers.contains(op)) return nullptr;
    if (!reductions.contains(op) && !layers.contains(op))
      return "it has no kernel of fixed sizes, so it needs an Instance";
    if (layers.contains(op) && x.dtype != DType::f32) return "it has this operator only for f32";
    const auto is_empty = [this](Value value) { return ir_.type(value).shape.numel() == 0; };
    if (ranges::any_of(operands_of(ir_, node), is_empty)) return "an operand is empty";
    return op == Op::matmul && ir_.type(ir_.result(node)).shape.rank == max_rank ? "it has too many dimensions"
                                                                                 : nullptr;
  }

  /// Gives the last result.
  constexpr Strided compute(Node node) {
    const Op op = ir_.nodes[node].op;
    const Span<const i64> words = ir_.attributes_of(node);
    const Type& type = ir_.type(ir_.result(node));
    const Strided x = operand(node, 0);
    const int dim = words.empty() ? 0 : static_cast<int>(words[0]);
    if (pointwise_operators.contains(op)) {
      FixedKernel kernel{.op = op};
      for (std::size_t index = 0; op != Op::to && index < words.size(); ++index) kernel.settings[index] = words[index];
      return map(kernel, temporary(type), x, operand(node, 1), operand(node, 2));
    }
    switch (op) {
      case Op::reshape: return reshaped(x, type.shape);
      case Op::cat: return concatenate(node);
      case Op::pad:
        return padded(x, dim, words[1], words[2], literal(type.dtype, words[4]), static_cast<ops::PadMode>(words[3]));
      case Op::select_scatter:
      case Op::slice_scatter: {
        const Strided y = updated(node);
        copy(op == Op::slice_scatter ? sliced(y, words) : y.selected(dim, words[1] + (words[1] < 0 ? x.shape[dim] : 0)),
             operand(node, 1));
        return y;
      }
      case Op::linear:
      case Op::fused_linear:
      case Op::matmul: return product(node);
      case Op::conv1d:
      case Op::conv2d: return convolution(node, false);
      case Op::conv_transpose1d:
      case Op::conv_transpose2d: return convolution(node, true);
      case Op::causal_conv1d: return causal_convolution(node);
      case Op::lstm_update:
      case Op::gru_update: return cell(node);
      case Op::softmax:
      case Op::log_softmax:
      case Op::cumsum:
      case Op::cumprod: return along(FixedKernel{.op = op}, x, dim);
      case Op::layer_norm:
      case Op::rms_norm:
      case Op::batch_norm:
      case Op::group_norm:
      case Op::instance_norm: return norm(node);
      case Op::argmax:
      case Op::argmin: return reduce(FixedKernel{.op = op}, x, i64{1} << dim, type);
      case Op::var: return reduce(FixedKernel{.op = op, .settings = {words[2], words[3]}}, x, words[0], type);
      case Op::max_pool1d:
      case Op::max_pool2d:
      case Op::avg_pool1d:
      case Op::avg_pool2d: return pool(node);
      case Op::adaptive_max_pool1d:
      case Op::adaptive_max_pool2d: return adaptive_pool(node, Op::amax);
      case Op::adaptive_avg_pool1d:
      case Op::adaptive_avg_pool2d: return adaptive_pool(node, Op::mean);
      default: return reduce(FixedKernel{.op = op}, x, words[0], type);
    }
  }

  constexpr Strided concatenate(Node node) {
    const auto dim = static_cast<int>(ir_.attributes_of(node)[0]);
    const Strided y = temporary(ir_.type(ir_.result(node)));
    for (i64 start = 0; const Value value : operands_of(ir_, node)) {
      const Strided& piece = places_[value];
      copy(y.narrowed(dim, std::exchange(start, start + piece.shape[dim]), piece.shape[dim]), piece);
    }
    return y;
  }

  /// The first operand of an operator that `updates`, or a copy that it may change.
  constexpr Strided updated(Node node) {
    const Strided x = operand(node, 0);
    return is_in_memory(x) && x.turn == 0 && x.is_dense() && sharing_.is_in_place(node) ? x : copy_of(x);
  }

  constexpr Strided product(Node node) {
    const Op op = ir_.nodes[node].op;
    const Span<const i64> words = ir_.attributes_of(node);
    const Strided y = temporary(ir_.type(ir_.result(node)));
    const Strided x = operand(node, 0);
    Strided right = operand(node, 1);
    if (right.rank() > 2) return multiply(y, x, right, {}), y;

    const bool is_fused = op == Op::fused_linear;
    if (op == Op::linear || (is_fused && words[ops::epilogue_attribute_count] == 0)) right = right.transposed();
    const Shape matrix{x.shape.numel(0, x.last()), right.shape[1]};
    Ending ending{operand(node, 2)};
    if (operand(node, 3)) ending.residual = reshaped(operand(node, 3), matrix);
    const std::optional<Op> activation = find_operator(is_fused ? ops::activation_names[words[0]] : "");
    const bool is_tuned = activation && kernels::TunedRows::has(*activation);
    if (is_fused && !is_tuned) ending = {ending.bias, ending.residual, words[1], words[2]};

    multiply(y.reshaped(matrix), reshaped(x, {matrix[0], right.shape[0]}), right, ending);
    if (is_tuned)
      map(FixedKernel{.op = *activation,
                      .settings = {words[1], words[2], std::bit_cast<i64>(ops::third_epilogue_setting)}},
          y, y);
    else if (activation) map(*activation, y, y);

    return y;
  }

  constexpr Strided dense_weight(Node node, int index) {
    const Value value = ir_.operand(node, index);
    if (places_[value].is_dense()) return places_[value];
    return is_fixed_[value] ? add({.home = Home::weights, .type = ir_.type(value), .value = value})
                            : copy_of(places_[value]);
  }

  constexpr Strided convolution(Node node, bool is_transposed) {
    const Span<const i64> words = ir_.attributes_of(node);
    const Shape& result = ir_.type(ir_.result(node)).shape;
    const Strided x = operand(node, 0);
    const Strided weight = dense_weight(node, 1);
    Pool<Slide> slides;
    for (int dim = 2; dim < result.rank; ++dim)
      slides.push(
          {ops::Window::read(words.data(), 1, dim - 2), weight.shape[dim], is_transposed ? x.shape[dim] : result[dim]});
    if (is_transposed) return convolve_transposed(x, weight, operand(node, 2), words[0], slides, result);
    return convolve(windows(x, slides, 0), weight, operand(node, 2), words[0], result);
  }

  /// True if the value is certain to lie within a ring, given that the members start there.
  constexpr bool is_position(Value value, i64 capacity) {
    const NodeRecord& source = ir_.producer(value);
    if (source.kind == NodeKind::call_function && source.op == Op::causal_conv1d)
      return ir_.type(source.first_result).shape[2] == capacity;
    if (source.kind != NodeKind::get_attr) return number_of(value) == 0;
    if (rings[source.target] >= 0) return rings[source.target] == capacity;
    rings[source.target] = capacity;
    return ranges::all_of(nodes_of(ir_), [&](Node node) {
      const bool writes = ir_.nodes[node].kind == NodeKind::set_attr && ir_.nodes[node].target == source.target;
      return !writes || is_position(ir_.operand(node, 0), capacity);
    });
  }

  constexpr Strided causal_convolution(Node node) {
    const Span<const i64> words = ir_.attributes_of(node);
    const Strided ring = updated(node);
    const Strided position = operand(node, 1);
    const Strided x = operand(node, 2);
    const Strided weight = dense_weight(node, 3);
    if (!is_position(ir_.operand(node, 1), ring.shape[2]))
      refuse(node, "only the layer itself may change its position");
    const Strided patches = causal_patches(ring, position, x, weight.shape[2], words[1]);
    places_[ir_.result(node, 0)] = ring;
    places_[ir_.result(node, 1)] = remember(ring, position, x);
    return convolve(patches, weight, operand(node, 4), words[0], ir_.type(ir_.result(node, 2)).shape);
  }

  /// True for the product of a small cell's state, which the cell's own step computes.
  constexpr bool belongs_to_cell(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind != NodeKind::call_function || (record.op != Op::linear && record.op != Op::fused_linear))
      return false;
    const NodeRecord& next = ir_.nodes[record.next];
    const bool is_gru = next.op == Op::gru_update;
    if (next.kind != NodeKind::call_function || (!is_gru && next.op != Op::lstm_update)) return false;
    const Value gates = ir_.result(node);
    const Span<const i64> words = ir_.attributes_of(node);
    const bool is_plain = record.op == Op::linear || (are_defaults(words.data(), ops::epilogue_attributes) &&
                                                      words[ops::epilogue_attribute_count] == 0);
    const Strided x = operand(node, 0);
    return is_plain && ir_.operand(record.next, is_gru ? 1 : 0) == gates && has_one_use(ir_, gates) &&
           !(is_gru && operand(node, 3)) && x.dtype == DType::f32 && x.shape.numel() == x.shape[x.last()] &&
           x.shape.numel() > 0 && ir_.type(gates).shape.numel() <= 256 && !is_fixed_[ir_.operand(node, 0)] &&
           home(operand(node, 1)) == Home::weights && operand(node, 1).turn == 0;
  }

  constexpr Strided cell(Node node) {
    const Type& type = ir_.type(ir_.result(node));
    const int outer = type.shape.rank - 1;
    const i64 units = type.shape[outer];
    const bool is_gru = ir_.nodes[node].op == Op::gru_update;
    Shape all = type.shape;
    all[outer] *= is_gru ? 3 : 4;
    const auto by_gate = [&](Strided x) {
      x = x.broadcast(all);
      return x.narrowed(outer, 0, units).with_dim(outer, is_gru ? 3 : 4, units * x.strides[outer]);
    };
    const Strided next = temporary(Strided::dense(0, type).with_dim(outer, is_gru ? 1 : 2).type());
    FixedKernel kernel{FixedKind::cell, ir_.nodes[node].op, units};
    const Strided old = operand(node, is_gru ? 2 : 1);
    if (const Node product = ir_.values[ir_.operand(node, is_gru ? 1 : 0)].node; belongs_to_cell(product)) {
      kernel.depth = operand(product, 0).shape.numel();
      emit(kernel,
           {next, by_gate(is_gru ? operand(node, 0) : operand(product, 3)), old, by_gate(operand(product, 2)),
            operand(product, 0).reshaped({kernel.depth}), packed(operand(product, 1).transposed(), false).elements},
           0);
    } else {
      emit(kernel, {next, by_gate(operand(node, 0)), old, is_gru ? by_gate(operand(node, 1)) : Strided{}}, outer);
    }
    places_[ir_.result(node)] = next.selected(outer, 0);
    return next.selected(outer, is_gru ? 0 : 1);
  }

  constexpr Strided norm(Node node) {
    const Op op = ir_.nodes[node].op;
    const Span<const i64> words = ir_.attributes_of(node);
    const i64 epsilon = words[0];
    const Strided x = operand(node, 0);
    if (op == Op::layer_norm || op == Op::rms_norm) {
      const int first = x.rank() + 1 - static_cast<int>(words.size());
      if (op == Op::layer_norm)
        return affine(normalized(x, x.shape.numel(first, x.rank()), epsilon), operand(node, 1), operand(node, 2));
      Type each_row = x.type();
      for (int dim = first; dim < x.rank(); ++dim) each_row.shape[dim] = 1;
      const Strided y = map(Op::mul, temporary(x.type()), x, x);
      const Strided squares =
          reduce(FixedKernel{.op = Op::mean}, y, (i64{1} << x.rank()) - (i64{1} << first), each_row);
      return affine(map(Op::mul, y, x, inverse_root(squares, epsilon)), operand(node, 1), {});
    }
    if (op == Op::batch_norm) {
      const Strided scale = affine(inverse_root(operand(node, 2), epsilon), operand(node, 3), {});
      const Strided centred = map(Op::sub, temporary(x.type()), x, by_channel(operand(node, 1), x));
      return affine(centred, by_channel(scale, x), by_channel(operand(node, 4), x));
    }
    const i64 count = x.shape.numel(1, x.rank()) / (op == Op::group_norm ? words[1] : x.shape[1]);
    return affine(normalized(x, count, epsilon), by_channel(operand(node, 1), x), by_channel(operand(node, 2), x));
  }

  constexpr Strided pool(Node node) {
    using At = ops::PoolAttributes;
    const Op op = ir_.nodes[node].op;
    const Span<const i64> words = ir_.attributes_of(node);
    const Shape& result = ir_.type(ir_.result(node)).shape;
    const bool averages = op == Op::avg_pool1d || op == Op::avg_pool2d;
    Pool<Slide> slides;
    for (int dim = result.rank - static_cast<int>(words.size()) / At::per_axis; dim < result.rank; ++dim) {
      const int at = At::kernel(averages, slides.size());
      slides.push({ops::Window::read(words.data(), at + 1, 0), words.data()[at], result[dim]});
    }
    if (!averages) return pooled(Op::amax, operand(node, 0), slides);
    if (words[At::divisor_override] == 0) return averaged(operand(node, 0), slides, words[At::count_include_pad] != 0);
    const Strided y = pooled(Op::sum, operand(node, 0), slides);
    return map(Op::div, y, y, literal(static_cast<double>(words[At::divisor_override])));
  }

  constexpr Strided adaptive_pool(Node node, Op reduction) {
    const Shape& result = ir_.type(ir_.result(node)).shape;
    Strided x = operand(node, 0);
    Pool<Slide> slides;
    for (int dim = x.rank() - ir_.nodes[node].attributes.count; dim < x.rank(); ++dim) {
      if (x.shape[dim] % result[dim] != 0) x = pooled_unevenly(reduction, x, dim, result[dim]);
      const i64 taps = x.shape[dim] / result[dim];
      slides.push({{taps}, taps, result[dim]});
    }
    return pooled(reduction, x, slides);
  }

#define WICK_NAME(name) #name,
  static constexpr Selection movers{"reshape", "cat", "pad", "select_scatter", "slice_scatter"};
  static constexpr Selection reductions{
      WICK_REDUCTION_OPERATORS(WICK_NAME) "prod", "var", "logsumexp", "any", "all", "cumsum", "cumprod"};
  // clang-format off
  static constexpr Selection layers{
      WICK_MATRIX_OPERATORS(WICK_NAME) WICK_CONVOLUTION_OPERATORS(WICK_NAME) WICK_POOLING_OPERATORS(WICK_NAME)
      "fused_linear", "lstm_update", "gru_update", "softmax", "log_softmax", "layer_norm", "rms_norm", "batch_norm",
      "group_norm", "instance_norm"};
  // clang-format on
#undef WICK_NAME
};

}  // namespace wick::detail::unrolled
