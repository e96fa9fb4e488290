// A node as the call that a person would write.
#pragma once

#include <wick/import/model.hpp>
#include <wick/toolkit/cpp_text.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::header {

using cpp::braced;
using cpp::listed;
using cpp::Strings;

struct Expression {
  std::string text;
  int looseness = 0;  ///< 0 for a name or a call, then 1 for a product, 2 for a sum and 3 for a comparison.

  /// As an operand of an operator that binds so loosely.
  std::string within(int limit) const { return looseness > limit ? concat('(', text, ')') : text; }
};

inline Expression infix(const Expression& a, std::string_view symbol, const Expression& b) {
  const int looseness = symbol == "*" || symbol == "/" ? 1 : symbol == "+" || symbol == "-" ? 2 : 3;
  return {concat(a.within(std::min(looseness, 2)), ' ', symbol, ' ', b.within(looseness - 1)), looseness};
}

inline std::string_view symbol_for(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::sub: return "-";
    case Op::mul: return "*";
    case Op::div: return "/";
    case Op::eq: return "==";
    case Op::ne: return "!=";
    case Op::lt: return "<";
    case Op::le: return "<=";
    case Op::bitwise_and: return "&";
    case Op::bitwise_or: return "|";
    default: return "";
  }
}

/// The shortest literal that gives this element of `dtype`.
inline std::string literal_of(DType dtype, i64 word) {
  if (!is_floating(dtype)) return cpp::number_literal(dtype, word);
  const auto real = std::bit_cast<double>(word);
  if (!math::is_finite(real)) return math::is_nan(real) ? "NAN" : real > 0 ? "INFINITY" : "-INFINITY";
  if (dtype == DType::f64) return cpp::number_literal(dtype, word);
  return cpp::real_literal<float>(std::bit_cast<std::uint32_t>(static_cast<float>(real)));
}

/// A setting, which an exporter may have rounded to a float.
inline std::string setting_literal(i64 word) {
  const auto real = std::bit_cast<double>(word);
  return literal_of(double{static_cast<float>(real)} == real && real != math::floor(real) ? DType::f32 : DType::f64,
                    word);
}

inline std::string constant_text(const Type& type, const Storage& storage) {
  if (is_storage_only(type.dtype) || type.shape.numel() == 0) return "wick::" + cpp::constant_expression(type, storage);
  const auto word = [&](i64 index) {
    return Number::read(storage.data() + static_cast<std::size_t>(index) * size_of(type.dtype), type.dtype)
        .element(type.dtype);
  };
  bool is_flat = true;
  bool counts = type.dtype == DType::i64;
  for (i64 index = 0; index < type.shape.numel(); ++index) {
    is_flat &= word(index) == word(0);
    counts &= word(index) == index;
  }
  const std::string shape = cpp::shape_literal(type.shape);
  if (is_flat)
    return concat("wick::full(", shape, ", ", literal_of(type.dtype, word(0)), ", ", cpp::dtype_literal(type.dtype),
                  ')');
  if (counts) return concat("wick::arange(", type.shape.numel(), ").reshape(", shape, ')');
  return "wick::" + cpp::constant_expression(type, storage);
}

/// `3`, or `{3, 1}`, from every `step`th item.
inline std::string per_axis_text(const Strings& items, std::size_t first, std::size_t step) {
  Strings each;
  for (std::size_t at = first; at < items.size(); at += step) each.push_back(items[at]);
  return ranges::count(each, each[0]) == std::ssize(each) ? each[0] : braced(each);
}

/// A `call_function`, from the expressions of its tensors and attributes.
inline Expression call_of(const Ir& ir, Node node, const std::vector<Expression>& operands, Strings attributes) {
  const Op op = ir.nodes[node].op;
  const std::string_view name = ir.operation(node);
  const Span<const i64> words = ir.attributes_of(node);
  Strings tensors;
  for (const Expression& operand : operands) tensors.push_back(operand.text);
  const auto function = [&](std::size_t count, const Strings& more, std::string_view called = {}) {
    tensors.resize(count, "{}");
    tensors.insert(tensors.end(), more.begin(), more.end());
    return Expression{concat("wick::", called.empty() ? name : called, '(', listed(tensors), ')')};
  };
  const auto method = [&](const Strings& arguments, std::string_view called = {}) {
    return Expression{concat(operands[0].within(0), '.', called.empty() ? name : called, '(', listed(arguments), ')')};
  };
  const auto from = [&](std::ptrdiff_t first) { return braced({attributes.begin() + first, attributes.end()}); };

  if (!symbol_for(op).empty() && (op != Op::div || is_floating(ir.element_type(node))))
    return infix(operands[0], symbol_for(op), operands[1]);
  if (words.empty() &&
      is_among(name, "pow where fmod atan2 floor ceil round trunc sign tan log1p expm1 log2 bitwise_xor"))
    return function(tensors.size(), {});
  if (is_among(name, "softmax log_softmax cumsum cumprod")) return function(1, attributes);
  if (is_among(name, "slice narrow select tril triu") || op == Op::to) return method(attributes);
  if (is_among(name, "sum mean amax amin any all") && words[0] != 0 &&
      (op != Op::sum || ir.element_type(node) != DType::i32)) {
    Strings dims;
    for (int dim = 0; dim < max_rank; ++dim)
      if ((words[0] >> dim & 1) != 0) dims.push_back(concat(dim));
    return method({per_axis_text(dims, 0, 1), attributes[1]});
  }
  Integers moved;
  for (i64 dim = 0; op == Op::permute && dim < std::ssize(words); ++dim)
    if (words[static_cast<std::size_t>(dim)] != dim) moved.push_back(dim);
  if (moved.size() == 2) return method({concat(moved[0]), concat(moved[1])}, "transpose");
  switch (op) {
    case Op::reshape:
    case Op::permute:
    case Op::expand: return method({from(0)});
    case Op::cat: return {concat("wick::cat(", braced(tensors), ", ", attributes[0], ')')};
    case Op::arange: return function(0, attributes);
    case Op::full: return function(0, {from(2), literal_of(ir.element_type(node), words[1]), attributes[0]});
    case Op::index_select:
    case Op::gather: return method({attributes[0], tensors[1]});
    case Op::embedding: return function(2, attributes);
    case Op::gelu_tanh: return function(1, {"\"tanh\""}, "gelu");
    case Op::layer_norm:
    case Op::rms_norm:
      tensors.insert(tensors.begin() + 1, from(1));
      return function(op == Op::layer_norm ? 4 : 3, {setting_literal(words[0])});
    case Op::scaled_dot_product_attention:
      return function(4, {"0", attributes[0], words[1] != 0 ? attributes[2] : "{}", attributes[3]});
    case Op::max_pool2d:
      if (words[3] != words[4] || words[8] != words[9]) break;
      return function(1, {per_axis_text(attributes, 1, 5), per_axis_text(attributes, 2, 5),
                          per_axis_text(attributes, 3, 5), per_axis_text(attributes, 5, 5), attributes[0]});
    case Op::adaptive_avg_pool2d: return function(1, {per_axis_text(attributes, 0, 1)});
    case Op::check: return function(1, {cpp::string_literal(ir.text(ir.nodes[node].name))});
    default: break;
  }
  const std::string call = cpp::call_expression(ir, node, tensors, attributes);
  return {call.starts_with("wick::") ? call : "wick::" + call};
}

}  // namespace wick::detail::importer::header
WICK_END_COMPACT
