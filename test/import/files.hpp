// The exported models that the tests keep, and ONNX files that a test writes itself.
#pragma once

#include <protozero/pbf_writer.hpp>

#include "import/comparison.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace wick::test {

using comparison::Tensors;

inline std::filesystem::path kept(const std::string& name) { return source_folder() / "test/import/data" / name; }

/// A protocol buffer's fields. The numbers are those of onnx.proto.
class Proto {
 public:
  Proto& text(std::uint32_t tag, const std::string& value) {
    protozero::pbf_writer{bytes}.add_bytes(tag, value);
    return *this;
  }
  Proto& number(std::uint32_t tag, std::int64_t value) {
    protozero::pbf_writer{bytes}.add_int64(tag, value);
    return *this;
  }
  Proto& message(std::uint32_t tag, const Proto& value) { return text(tag, value.bytes); }

  std::string bytes;
};

inline Proto onnx_node(const std::string& type, const std::vector<std::string>& inputs, const std::string& output) {
  Proto node;
  for (const std::string& input : inputs) node.text(1, input);
  return node.text(2, output).text(3, "make_" + output).text(4, type);
}

/// A model from `x`, which is f32[2], to `y`.
inline std::string onnx_model(Proto graph, std::int64_t opset = 17) {
  const Proto type = Proto{}.message(1, Proto{}.number(1, 1).message(2, Proto{}.message(1, Proto{}.number(1, 2))));
  graph.message(11, Proto{}.text(1, "x").message(2, type)).message(12, Proto{}.text(1, "y"));
  return Proto{}.number(1, 8).message(7, graph).message(8, Proto{}.number(2, opset)).bytes;
}

}  // namespace wick::test
