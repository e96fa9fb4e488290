// The expressions of generated C++: a constant, and one application of an operator.
#pragma once

#include <cmath>
#include <cstring>

#include <wick/graph/ir.hpp>
#include <wick/tensor/scalar.hpp>
#include <wick/toolkit/cpp_text.hpp>

namespace wick::detail::cpp {

WICK_LAZY std::string element_literal(DType dtype, const void* data) {
  const auto read = [data]<class T>(T value) {
    std::memcpy(&value, data, sizeof value);
    return value;
  };
  if (dtype == DType::f32) return real_literal<float>(read(std::uint32_t{}));
  if (is_storage_only(dtype)) return concat(read(std::uint16_t{}));
  return number_literal(dtype, dtype == DType::f64 ? read(i64{}) : Number::read(data, dtype).bits);
}

WICK_LAZY std::string constant_expression(const Type& type, const Storage& storage) {
  Strings elements;
  for (std::size_t at = 0; at < type.bytes(); at += size_of(type.dtype)) {
    const bool starts_line = type.shape.numel() > 8 && elements.size() % 8 == 0;
    elements.push_back(concat(starts_line ? "\n        " : "", element_literal(type.dtype, storage.data() + at)));
  }
  return concat("primitive::constant<", element_name(type.dtype), ">(", dtype_literal(type.dtype), ", ",
                shape_literal(type.shape), ", ", braced(elements), ')');
}

WICK_LAZY std::string attribute_literal(AttributeKind kind, i64 word, DType element) {
  if (holds_real(kind, element)) return number_literal(DType::f64, word);
  if (kind == AttributeKind::dtype) return dtype_literal(static_cast<DType>(word));
  return number_literal(kind == AttributeKind::flag ? DType::boolean : DType::i64, word);
}

/// The arguments with which the public function of the operator's name records this node and nothing else, if any do.
WICK_LAZY std::optional<Strings> public_arguments(const Ir& ir, Node node, Strings tensors, const Strings& attributes) {
  constexpr std::string_view plain =
      " neg abs relu exp log sqrt rsqrt tanh sigmoid erf sin cos gelu silu mish hardsigmoid hardswish add sub mul"
      " floor_divide remainder maximum minimum eq ne lt le linear matmul detach ";
  const Op op = ir.nodes[node].op;
  const DType dtype = ir.element_type(node);
  const Span<const i64> words = ir.attributes_of(node);
  if (is_among(name_of(op), plain) || (op == Op::div && is_floating(dtype))) return tensors;
  if (op == Op::reshape) return Strings{tensors[0], braced(attributes)};
  if (op == Op::to && ir.type(ir.operand(node, 0)).dtype != dtype) return Strings{tensors[0], attributes[0]};
  if (op == Op::full &&
      (dtype == DType::i64 || (is_floating(dtype) && std::abs(std::bit_cast<double>(words[1])) < 1e38)))
    return Strings{braced({attributes.begin() + 2, attributes.end()}), attributes[1], attributes[0]};
  if (op != Op::conv1d && op != Op::conv2d) return std::nullopt;
  // The groups, then for each axis its stride, two paddings and dilation.
  Strings strides;
  Strings paddings;
  Strings dilations;
  for (std::size_t at = 1; at < words.size(); at += 4) {
    if (words[at + 1] != words[at + 2]) return std::nullopt;
    strides.push_back(attributes[at]);
    paddings.push_back(attributes[at + 1]);
    dilations.push_back(attributes[at + 3]);
  }
  tensors.resize(3, "std::nullopt");
  for (const Strings& each : {strides, paddings, dilations})
    tensors.push_back(each.front() == each.back() ? each[0] : braced(each));
  tensors.push_back(attributes[0]);
  return tensors;
}

/// A `call_function` on expressions for its tensors and attributes.
WICK_LAZY std::string call_expression(const Ir& ir, Node node, Strings tensors, Strings attributes) {
  const NodeRecord& record = ir.nodes[node];
  const std::string_view name = ir.operation(node);
  if (ir.logs(node)) tensors.insert(tensors.begin(), string_literal(ir.text(record.name)));
  if (ir.logs(node) && name == "print") return concat("wick::print(", listed(tensors), ')');
  if (record.op == custom_op) {
    tensors.insert(tensors.end(), attributes.begin(), attributes.end());
    return concat("custom::", Identifiers<>::is_usable(name) ? concat(name) : Identifiers<>{}.value(name), '(',
                  listed(tensors), ')');
  }
  if (record.op == Op::check || record.op == Op::expect) {
    attributes.push_back(string_literal(ir.text(record.name)));
    return concat("primitive::", name, '(', tensors[0], ", ", listed(attributes), ')');
  }
  if (const std::optional<Strings> arguments = public_arguments(ir, node, tensors, attributes))
    return concat("wick::", name, '(', listed(*arguments), ')');
  const Operator& op = ir.description(node);
  for (std::size_t index = 0; index < attributes.size() && index <= op.attributes.size(); ++index)
    attributes[index].insert(0,
                             concat("/*", index < op.attributes.size() ? op.attributes[index].name : op.list, "=*/"));
  return concat(record.result_count == 1 ? "primitive::apply(" : "primitive::apply_many(", string_literal(name), ", ",
                braced(tensors), attributes.empty() ? "" : concat(", ", braced(attributes)), ')');
}

}  // namespace wick::detail::cpp
