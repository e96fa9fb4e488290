// The expressions of generated C++: literals that keep every bit, identifiers made from any text, constants, and calls.
#pragma once

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include <wick/core/concat.hpp>
#include <wick/core/text.hpp>
#include <wick/core/type_name.hpp>
#include <wick/graph/ir.hpp>
#include <wick/graph/names.hpp>
#include <wick/tensor/tensor.hpp>
#include <wick/toolkit/decimal.hpp>

namespace wick::detail::cpp {

using Strings = std::vector<std::string>;

WICK_LAZY std::string listed(const Strings& items) {
  std::string text;
  for (const std::string& item : items)
    text.append(&item == items.data() ? "" : item.starts_with('\n') ? "," : ", ").append(item);
  return text;
}

WICK_LAZY std::string braced(const Strings& items) { return concat('{', listed(items), '}'); }

/// Printable ASCII that means `text` in a string literal. In a comment, something must follow it on the line.
WICK_LAZY std::string escaped(std::string_view text) {
  Text result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte > '~') result.write('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    else result << (letter == '"' || letter == '\\' || letter == '?' ? "\\" : "") << letter;
  }
  return concat(result);
}

WICK_LAZY std::string string_literal(std::string_view text) { return concat('"', escaped(text), '"'); }

WICK_LAZY std::string integer_literal(i64 number) {
  return number == std::numeric_limits<i64>::min() ? "INT64_MIN" : concat(number);
}

/// The `float` or `double` that has these bits.
template <std::floating_point Real, std::unsigned_integral Bits>
std::string real_literal(Bits bits) {
  constexpr bool is_float = std::is_same_v<Real, float>;
  constexpr auto exponent = static_cast<Bits>(is_float ? 0x7f800000ULL : 0x7ffULL << 52);
  if ((bits & exponent) == exponent) {
    char buffer[32]{};

    std::to_chars(buffer, std::end(buffer) - 1, bits, 16);
    return concat("std::bit_cast<", is_float ? "float" : "double", ">(0x", +buffer, is_float ? "U)" : "ULL)");
  }
  const std::string digits = shortest_decimal(std::bit_cast<Real>(bits));
  return concat(digits, digits.find_first_of(".e") == std::string_view::npos ? ".0" : "", is_float ? "F" : "");
}

/// `word` has the bits of a double if `dtype` is floating, and is otherwise the integer.
WICK_LAZY std::string number_literal(DType dtype, i64 word) {
  if (is_floating(dtype)) return real_literal<double>(static_cast<std::uint64_t>(word));
  return dtype == DType::boolean ? concat(word != 0) : integer_literal(word);
}

WICK_LAZY std::string dtype_literal(DType dtype) {
  return concat("wick::DType::", dtype == DType::boolean ? "boolean" : name_of(dtype));
}

/// The C++ type of an element, or of its bits.
WICK_LAZY const char* element_name(DType dtype) {
  constexpr const char* names[dtype_count] = {"float",        "double", "std::int32_t",  "std::int64_t",
                                              "std::uint8_t", "bool",   "std::uint16_t", "std::uint16_t"};
  return names[static_cast<int>(dtype)];
}

WICK_LAZY std::string shape_literal(const Shape& shape) {
  Strings sizes;
  for (const i64 size : shape) sizes.push_back(concat(size));
  return braced(sizes);
}

/// Whether `word` is in a list that has a space on both sides of each.
WICK_LAZY bool is_among(std::string_view word, std::string_view list) {
  return word.find(' ') == std::string_view::npos && list.find(concat(' ', word, ' ')) != std::string_view::npos;
}

/// Hands out the identifiers of one scope, each once. Those of values are in lower case and those of types are not, so
/// neither can hide the other, or be a macro in capitals.
WICK_LAZY class Identifiers : public UniqueNames {
 public:
  std::string value(std::string_view text) {
    std::string name;
    for (const char letter : text) {
      if (is_upper(letter)) name += static_cast<char>(letter - 'A' + 'a');
      else if (is_lower(letter) || is_digit(letter)) name += letter;
      else if (!name.empty() && name.back() != '_') name += '_';
    }
    if (name.ends_with('_')) name.pop_back();
    if (name.empty()) name = "item";
    if (is_digit(name[0]) || name.starts_with("wick_") || is_among(name, reserved)) name.insert(0, "item_");
    return fresh(name);
  }

  /// From a class's name, without its namespaces and template arguments.
  std::string type(std::string_view text) {
    text = text.substr(0, text.find('<'));
    std::string name;
    for (const char letter : text.substr(text.rfind(':') + 1))
      if (is_upper(letter) || is_lower(letter) || (is_digit(letter) && !name.empty())) name += letter;
    if (!name.empty() && is_lower(name[0])) name[0] = static_cast<char>(name[0] - 'a' + 'A');
    if (ranges::none_of(name, is_lower) || name.starts_with("Wick")) name.insert(0, "Layer");
    return fresh(name);
  }

  /// Whether `text` can be an identifier as it is.
  static bool is_usable(std::string_view text) { return is_identifier(text) && !is_among(text, reserved); }

 private:
  static bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
  static bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  /// Keywords, the usual macros in lower case, and names that generated code needs.
  static constexpr std::string_view reserved =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
      " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
      " contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float for"
      " friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private"
      " protected public register reinterpret_cast requires return short signed sizeof static static_assert static_cast"
      " struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using"
      " virtual void volatile wchar_t while xor xor_eq assert errno i386 linux math_errhandling offsetof sa_handler"
      " sa_sigaction sched_priority st_atime st_ctime st_mtime stderr stdin stdout unix custom main primitive std "
      "wick ";
};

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
