// Quantised ONNX files. models.cpp holds those of data/, which quantized.py wrote, to ONNX Runtime's results.
#include <doctest/doctest.h>

#include "import/files.hpp"

namespace wick::test {
namespace {

using detail::importer::import_bytes;

constexpr std::int64_t int8 = 3;

Imported quantized_network(const std::string& kind) {
  return import_model(kept("Quantized_" + kind + "_channels/model.onnx"), {.default_bound = 4});
}

Proto integer_attribute(const std::string& name, std::int64_t value) {
  return Proto{}.text(1, name).number(3, value).number(20, 2);
}

/// The initializers `scale`, which is 0.5, and `zero` and `levels`, which has two elements, of one type.
Proto with_grid(std::int64_t type) {
  return Proto{}
      .message(5, Proto{}.number(2, 1).text(8, "scale").text(9, {"\0\0\0\x3f", 4}))
      .message(5, Proto{}.number(2, type).text(8, "zero").text(9, "\xff"))
      .message(5, Proto{}.number(1, 2).number(2, type).text(8, "levels").text(9, "\x80\x7f"));
}

TEST_CASE("the layers of a quantised file run on integer kernels, and its weights are f32 parameters") {
  for (const std::string kind : {"static_QInt8_QInt8", "dynamic_QInt8"}) {
    INFO(kind);
    Imported net = quantized_network(kind);
    const Selection operators = operators_of(compile(net));
    CHECK(operators.contains("integer_linear"));
    CHECK(operators.contains("integer_conv2d"));
    for (const char* name : {"matmul", "linear", "fused_linear"}) CHECK_MESSAGE(!operators.contains(name), name);
    std::string names;
    for (auto&& [name, weight] : named_parameters(net)) names += ' ' + std::string{name} + ' ';
    CHECK_CONTAINS(names, " first.weight ");
    CHECK_CONTAINS(names, " mix.weight ");
  }
}

TEST_CASE("int8 is refused where an operator could tell it from i32") {
  const auto import_with = [](const Proto& last) {
    Proto graph = with_grid(int8).message(1, onnx_node("QuantizeLinear", {"x", "scale", "zero"}, "q"));
    return import_bytes(onnx_model(graph.message(1, onnx_node("Transpose", {"q"}, "moved")).message(1, last)));
  };
  CHECK_ERROR("Add on int8: 1 use, at make_y", import_with(onnx_node("Add", {"moved", "moved"}, "y")));
  CHECK_ERROR("Neg on int8", import_with(onnx_node("Neg", {"levels"}, "y")));
  CHECK_ERROR("CastLike on int8", import_with(onnx_node("CastLike", {"x", "zero"}, "y")));
  CHECK_ERROR("a graph that gives int8", import_with(onnx_node("Identity", {"moved"}, "y")));
  CHECK_ERROR("the element type int8",
              import_with(onnx_node("Cast", {"x"}, "y").message(5, integer_attribute("to", int8))));
}

TEST_CASE("other kinds of quantisation are refused by name") {
  const auto import_pair = [](std::int64_t type, const std::string& attribute = "axis", std::int64_t value = 1) {
    Proto graph = with_grid(type);
    graph.message(
        1, onnx_node("QuantizeLinear", {"x", "scale", "zero"}, "q").message(5, integer_attribute(attribute, value)));
    return import_bytes(onnx_model(graph.message(1, onnx_node("DequantizeLinear", {"q", "scale", "zero"}, "y")), 21));
  };
  CHECK(import_pair(int8)(Tensors{tensor<float>({0.8F, -100})})[0] == Elements{{1.0, -63.5}});
  CHECK_ERROR("the element type int16", import_pair(5));
  CHECK_ERROR("the element type float8e4m3fn", import_pair(17));
  CHECK_ERROR("the element type int4", import_pair(22));
  CHECK_ERROR("QuantizeLinear by blocks", import_pair(int8, "block_size", 2));
  CHECK_ERROR("QuantizeLinear with the element type uint16", import_pair(int8, "output_dtype", 4));
}

TEST_CASE("a quantised weight whose zero points do not fit is an error") {
  const Proto node = onnx_node("DequantizeLinear", {"levels", "scale", "levels"}, "y");
  CHECK_ERROR("quantised weight levels", import_bytes(onnx_model(with_grid(int8).message(1, node))));
}

TEST_CASE("a damaged quantised file is refused or read, and never more") {
  const std::string whole = read_file(kept("Quantized_dynamic_QInt8_channels/model.onnx"));
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); at += 97) {
    std::string bytes = whole;
    bytes[at] ^= 2;
    try {
      import_bytes(bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 10);
}

}  // namespace
}  // namespace wick::test
