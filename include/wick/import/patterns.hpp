// Exporters spell out linear layers, activations, norms and attention. While a model is traced, each new result is
// held against these patterns and replaced by the one operator, so that the usual passes find what they know. The
// nodes that were spelled out are then unused, and the tracer drops them.
#pragma once

#include <numbers>
#include <unordered_map>

#include <wick/import/datum.hpp>
#include <wick/trace/tracer.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

class Patterns {
 public:
  /// A graph keeps only the bounds of a value's sizes, so the tensors are kept too.
  void remember(const Tensor& tensor) {
    if (content_of(tensor).kind == Content::Kind::symbolic) tensors_.try_emplace(content_of(tensor).id, tensor);
  }

  Tensor simplified(const Tensor& result) {
    if (content_of(result).kind != Content::Kind::symbolic) return result;
    remember(result);
    const Tensor simpler = replacement(result);
    if (!simpler.defined() || content_of(simpler).type != content_of(result).type) return result;
    remember(simpler);
    return simpler;
  }

 private:
  // A pattern that does not match gives an undefined tensor, or `Value::none`, and so does every step from there.

  Tensor replacement(const Tensor& result) {
    const Value value = value_of(result);
    if (ir().producer(value).kind != NodeKind::call_function) return {};
    switch (Op{ir().producer(value).op}) {
      case Op::expand: return tensor(operand(value, Op::expand));
      case Op::reshape: return reshaped(value, result);
      case Op::permute: return permuted(value);
      case Op::matmul: return multiplied(result);
      case Op::add: return biased(value);
      case Op::mul:
      case Op::div: break;
      default: return {};
    }
    for (const auto pattern : {&Patterns::activated, &Patterns::normalized, &Patterns::weighted})
      if (Tensor found = (this->*pattern)(value); found.defined()) return found;
    return {};
  }

  // Reading the graph.

  static Ir& ir() { return current_tracer()->ir(); }
  static Value value_of(const Tensor& symbolic) { return static_cast<Value>(content_of(symbolic).id); }
  static Span<const i64> attributes(Value value) { return ir().attributes_of(ir().values[value].node); }
  static int rank(Value value) { return ir().type(value).shape.rank; }

  static Value operand(Value value, Op op, int index = 0) {
    if (value == Value::none) return value;
    const Node node = ir().values[value].node;
    const bool applies = ir().nodes[node].kind == NodeKind::call_function && ir().nodes[node].op == op;
    return applies && index < ir().tensor_count(node) ? ir().operand(node, index) : Value::none;
  }

  /// The two operands of `op`, in both orders.
  static std::array<std::pair<Value, Value>, 2> commuted(Value value, Op op) {
    return {{{operand(value, op, 0), operand(value, op, 1)}, {operand(value, op, 1), operand(value, op, 0)}}};
  }

  Tensor tensor(Value value) const {
    if (value == Value::none) return {};
    if (const auto found = tensors_.find(static_cast<int>(value)); found != tensors_.end()) return found->second;
    if (ir().type(value).is_dynamic()) return {};
    return current_tracer()->tensor_for(value, ir().type(value));
  }

  /// The one element of a floating constant, or NaN.
  static double number(Value value) {
    if (value == Value::none) return math::not_a_number;
    const Type& type = ir().type(value);
    const NodeRecord& record = ir().producer(value);
    if (!is_floating(type.dtype)) return math::not_a_number;
    if (record.kind == NodeKind::call_function && record.op == Op::full && type.shape.numel() == 1 &&
        !type.is_dynamic())
      return std::bit_cast<double>(attributes(value)[1]);
    if (record.kind != NodeKind::constant || type.shape.numel() != 1) return math::not_a_number;
    return Number::read(ir().constants[record.target]->data(), type.dtype).as<double>();
  }

  static bool is_number(Value value) { return !math::is_nan(number(value)); }

  /// To the precision with which an exporter writes a constant of `like`.
  static bool is_near(double given, double wanted, Value like) {
    return std::abs(given - wanted) <= std::abs(wanted) * (ir().type(like).dtype == DType::f32 ? 2e-7 : 1e-15);
  }

  /// The other operand, if `value` adds `constant`.
  static Value without_term(Value value, double constant) {
    for (const auto& [term, other] : commuted(value, Op::add))
      if (number(term) == constant) return other;
    return Value::none;
  }

  /// `value` as a product of something and a number, which goes into `scale`.
  static Value unscaled(Value value, double& scale) {
    for (const auto& [factor, other] : commuted(value, Op::mul))
      if (is_number(factor)) return scale *= number(factor), other;
    if (const Value divisor = operand(value, Op::div, 1); is_number(divisor))
      return scale /= number(divisor), operand(value, Op::div);
    return value;
  }

  /// A product as a number, a power of `x`, and the factors that are neither.
  struct Product {
    double scale = 1;
    int power = 0;
    std::vector<Value> others{};

    Product(Value value, Value x) { add(value, x, 4); }

    void add(Value value, Value x, int depth) {
      const Value exponent = operand(value, Op::pow, 1);
      if (value == x) ++power;
      else if (is_number(value)) scale *= number(value);
      else if (operand(value, Op::pow) == x && (number(exponent) == 2 || number(exponent) == 3))
        power += static_cast<int>(number(exponent));
      else if (depth > 0 && operand(value, Op::mul) != Value::none)
        for (const int side : {0, 1}) add(operand(value, Op::mul, side), x, depth - 1);
      else if (depth > 0 && is_number(operand(value, Op::div, 1))) add(unscaled(value, scale), x, depth - 1);
      else others.push_back(value);
    }
  };

  // Layouts.

  static bool swaps_last_two(Value value) {
    if (operand(value, Op::permute) == Value::none || rank(value) < 2) return false;
    const Span<const i64> order = attributes(value);
    for (std::size_t dim = 0; dim + 2 < order.size(); ++dim)
      if (std::cmp_not_equal(order[dim], dim)) return false;
    return order.back() == rank(value) - 2;
  }

  Tensor permuted(Value value) const {
    const Value inner = operand(value, Op::permute);
    const Tensor x = tensor(operand(inner, Op::permute));
    if (!x.defined()) return {};
    Dims order;
    bool moves = false;
    for (const i64 dim : attributes(value)) {
      const i64 from = attributes(inner)[static_cast<std::size_t>(dim)];
      moves |= from != order.size();
      order.push(from);
    }
    return moves ? permute(x, order) : x;
  }

  /// What `value` is a reshape of, if that has the sizes of `whole` but for the last `kept`, which stay as they are.
  Tensor unmerged(Value value, const Tensor& whole, int kept) const {
    const Tensor merged = tensor(value);
    Tensor x = tensor(operand(value, Op::reshape));
    if (!x.defined() || !merged.defined() || x.dim() != whole.dim() || std::min(x.dim(), merged.dim()) < kept)
      return {};
    for (int dim = 0; dim < x.dim(); ++dim) {
      const bool is_kept = dim >= x.dim() - kept;
      if (raw_shape(x)[dim] != (is_kept ? raw_shape(merged)[merged.dim() - x.dim() + dim] : raw_shape(whole)[dim]))
        return {};
    }
    return x;
  }

  /// Exporters merge the leading dimensions for an operator that takes matrices, and split them again afterwards.
  Tensor reshaped(Value value, const Tensor& result) {
    const Value inner = operand(value, Op::reshape);
    for (const Value earlier : {inner, operand(inner, Op::reshape)})
      if (Tensor same = tensor(earlier); same.defined() && raw_shape(same) == raw_shape(result)) return same;
    if (const Tensor x = unmerged(operand(inner, Op::linear), result, 1); x.defined())
      return linear_on(x, inner, tensor(operand(inner, Op::linear, 2)));
    if (const Tensor x = unmerged(operand(inner, Op::permute), result, 2); x.defined() && swaps_last_two(inner))
      return simplified(transpose(x, -1, -2));
    const Tensor a = unmerged(operand(inner, Op::matmul, 0), result, 2);
    const Tensor b = unmerged(operand(inner, Op::matmul, 1), result, 2);
    if (a.defined() && b.defined() && rank(operand(inner, Op::matmul, 0)) == rank(operand(inner, Op::matmul, 1)))
      return simplified(matmul(a, b));
    return {};
  }

  // Products.

  Tensor linear_on(const Tensor& x, Value original, const Tensor& bias) const {
    const Tensor weight = tensor(operand(original, Op::linear, 1));
    if (!x.defined() || !weight.defined()) return {};
    return bias.defined() ? linear(x, weight, bias) : linear(x, weight);
  }

  Tensor multiplied(const Tensor& result) {
    const Value value = value_of(result);
    if (Tensor attention = attended(value); attention.defined()) return attention;
    Value right = operand(value, Op::matmul, 1);
    if (operand(right, Op::expand) != Value::none) right = operand(right, Op::expand);
    const Tensor x = tensor(operand(value, Op::matmul));
    if (!x.defined() || rank(right) != 2 || !swaps_last_two(right) || ir().type(right).is_dynamic()) return {};
    const Tensor weight = tensor(operand(right, Op::permute));
    return raw_shape(x)[x.dim() - 1] == raw_shape(weight)[1] ? linear(x, weight) : Tensor{};
  }

  /// A constant or a member of exactly that shape.
  Tensor weight_of(Value value, Span<const i64> shape) const {
    if (value == Value::none) return {};
    const NodeKind kind = ir().producer(value).kind;
    const Shape& own = ir().type(value).shape;
    const bool fits = ranges::equal(Span<const i64>{own.begin(), own.end()}, shape);
    return fits && (kind == NodeKind::get_attr || kind == NodeKind::constant) ? tensor(value) : Tensor{};
  }

  Tensor biased(Value value) const {
    for (const auto& [main, term] : commuted(value, Op::add)) {
      if (const Value weight = operand(main, Op::linear, 1);
          weight != Value::none && operand(main, Op::linear, 2) == Value::none && !ir().type(weight).is_dynamic())
        if (const Tensor bias = weight_of(term, {ir().type(weight).shape.begin(), 1}); bias.defined())
          return linear_on(tensor(operand(main, Op::linear)), main, bias);
      const Tensor x = tensor(operand(main, Op::layer_norm));
      const Tensor weight = tensor(operand(main, Op::layer_norm, 1));
      if (!x.defined() || !weight.defined() || operand(main, Op::layer_norm, 2) != Value::none) continue;
      if (const Tensor bias = weight_of(term, attributes(main).subspan(1)); bias.defined())
        return layer_norm(x, weight.sizes(), weight, bias, std::bit_cast<double>(attributes(main)[0]));
    }
    return {};
  }

  // Activations.

  Tensor activated(Value value) {
    for (const auto& [x, gate] : commuted(value, Op::mul))
      if (x != Value::none && operand(gate, Op::sigmoid) == x && tensor(x).defined()) return silu(tensor(x));
    for (const Value gate : Product{value, Value::none}.others) {
      const Value curve = without_term(gate, 1);
      double scale = 1;
      Value x = unscaled(operand(curve, Op::erf), scale);
      const bool is_exact = x != Value::none;
      if (!is_exact) x = cubic_argument(unscaled(operand(curve, Op::tanh), scale));
      const double wanted = is_exact ? std::numbers::sqrt2 / 2 : std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      if (!tensor(x).defined() || !is_near(scale, wanted, x)) continue;
      if (const Product all{value, x}; all.scale == 0.5 && all.power == 1 && all.others == std::vector{gate})
        return gelu(tensor(x), is_exact ? "none" : "tanh");
    }
    return {};
  }

  /// The `x` of `x + 0.044715 · x³`.
  static Value cubic_argument(Value value) {
    for (const auto& [x, term] : commuted(value, Op::add)) {
      if (x == Value::none) break;
      if (const Product cube{term, x}; cube.power == 3 && cube.others.empty() && is_near(cube.scale, 0.044715, x))
        return x;
    }
    return Value::none;
  }

  // Norms.

  /// What `value` is the mean of, over the last dimension.
  static Value averaged(Value value) {
    const Value x = operand(value, Op::mean);
    if (x == Value::none || rank(x) == 0) return Value::none;
    return attributes(value)[0] == i64{1} << (rank(x) - 1) && attributes(value)[1] != 0 ? x : Value::none;
  }

  /// `x / sqrt(mean(x²) + eps)`, where `x` may be centred.
  Tensor normalized(Value value) {
    std::vector<std::pair<Value, Value>> candidates{
        {operand(value, Op::div), operand(operand(value, Op::div, 1), Op::sqrt)}};
    for (const auto& [x, factor] : commuted(value, Op::mul)) {
      candidates.emplace_back(x, operand(factor, Op::rsqrt));
      if (number(operand(factor, Op::div)) == 1)
        candidates.emplace_back(x, operand(operand(factor, Op::div, 1), Op::sqrt));
    }
    for (const auto& [x, radicand] : candidates) {
      for (const auto& [variance, eps] : commuted(radicand, Op::add)) {
        if (!is_number(eps) || averaged(variance) == Value::none) continue;
        const Product squares{averaged(variance), x};
        if (squares.power != 2 || squares.scale != 1 || !squares.others.empty()) continue;
        const Value whole = operand(x, Op::sub);
        const bool is_centred = whole != Value::none && averaged(operand(x, Op::sub, 1)) == whole;
        const Tensor input = tensor(is_centred ? whole : x);
        if (!input.defined() || raw_shape(input)[input.dim() - 1] < 1) continue;
        if (is_centred) return layer_norm(input, {input.size(-1)}, {}, {}, number(eps));
        return rms_norm(input, {input.size(-1)}, {}, number(eps));
      }
    }
    return {};
  }

  Tensor weighted(Value value) {
    for (const auto& [main, factor] : commuted(value, Op::mul)) {
      for (const Op norm : {Op::layer_norm, Op::rms_norm}) {
        const Tensor x = tensor(operand(main, norm));
        if (!x.defined() || operand(main, norm, 1) != Value::none || ir().producer(main).dynamic != 0) continue;
        const Tensor weight = weight_of(factor, attributes(main).subspan(1));
        if (!weight.defined()) continue;
        const auto eps = std::bit_cast<double>(attributes(main)[0]);
        if (norm == Op::rms_norm) return rms_norm(x, weight.sizes(), weight, eps);
        return layer_norm(x, weight.sizes(), weight, {}, eps);
      }
    }
    return {};
  }

  // Attention.

  static bool is_zero(Value value) {
    if (value == Value::none) return false;
    const NodeRecord& record = ir().producer(value);
    return number(value) == 0 ||
           (record.kind == NodeKind::call_function && record.op == Op::full && attributes(value)[1] == 0);
  }

  /// The softmax, if `value` is one that gives zeros for a row of minus infinities, as attention does.
  static Value guarded_softmax(Value value) {
    const Value softmax = operand(value, Op::where, 2);
    const Value scores = operand(softmax, Op::softmax);
    if (scores == Value::none || !is_zero(operand(value, Op::where, 1))) return Value::none;
    const Value test = operand(value, Op::where);
    if (operand(test, Op::ne, 0) == softmax && operand(test, Op::ne, 1) == softmax) return softmax;
    const auto negated = [](Value flag) {
      const Value other = operand(flag, Op::eq, 1);
      return other != Value::none && ir().type(other).dtype == DType::boolean && is_zero(other) ? operand(flag, Op::eq)
                                                                                                : Value::none;
    };
    const Value any = negated(test);
    const Value is_hidden = negated(operand(any, Op::any));
    const bool fits = operand(is_hidden, Op::eq) == scores &&
                      number(operand(is_hidden, Op::eq, 1)) == -math::infinity &&
                      attributes(any)[0] == i64{1} << (rank(scores) - 1) && attributes(any)[1] != 0;
    return fits ? softmax : Value::none;
  }

  Tensor attended(Value value) {
    Value softmax = guarded_softmax(operand(value, Op::matmul));
    const bool is_guarded = softmax != Value::none;
    if (!is_guarded) softmax = operand(value, Op::matmul);
    const Value scores = operand(softmax, Op::softmax);
    if (scores == Value::none || attributes(softmax)[0] != rank(scores) - 1) return {};
    // With a mask that may hide every key, a plain softmax gives NaN. The passes fuse that form themselves.
    std::vector<std::pair<Value, Value>> candidates{{scores, Value::none}};
    if (is_guarded && operand(scores, Op::add) != Value::none)
      for (const auto& pair : commuted(scores, Op::add)) candidates.push_back(pair);
    for (const auto& [term, added] : candidates) {
      double scale = 1;
      const Value product = unscaled(term, scale);
      const Tensor query = tensor(unscaled(operand(product, Op::matmul, 0), scale));
      const Tensor keys = tensor(unscaled(operand(product, Op::matmul, 1), scale));
      const Tensor values = tensor(operand(value, Op::matmul, 1));
      const Tensor mask = tensor(added);
      if (!query.defined() || !keys.defined() || !values.defined() || (added != Value::none && !mask.defined()))
        continue;
      // Attention does not broadcast its scores to the mask.
      if (ir().type(product).shape != ir().type(scores).shape || std::min(query.dim(), keys.dim()) < 2) continue;
      Tensor key = simplified(transpose(keys, -1, -2));
      if (const Tensor inner = tensor(unscaled(value_of(key), scale)); inner.defined()) key = inner;
      else continue;
      if (added == Value::none || is_zero(added))
        return scaled_dot_product_attention(query, key, values, {}, 0, false, scale);
      return scaled_dot_product_attention(query, key, values, mask, 0, false, scale);
    }
    return {};
  }

  std::unordered_map<int, Tensor> tensors_;
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
