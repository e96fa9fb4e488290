// Files that cannot be imported.
#include <random>

#include <doctest/doctest.h>

#include "fuzz/models.hpp"
#include "import/files.hpp"

namespace wick::test {
namespace {

using detail::importer::import_bytes;

TEST_CASE("one error lists every unsupported operator, with its count and first node") {
  Proto graph;
  graph.message(1, onnx_node("Det", {"x"}, "a")).message(1, onnx_node("Relu", {"a"}, "b").text(7, "com.example"));
  graph.message(1, onnx_node("Det", {"b"}, "c"));
  graph.message(1, onnx_node("Relu", {"c"}, "y").message(5, Proto{}.text(1, "slope").number(20, 2)));
  const std::string message = error_of([&] { import_bytes(onnx_model(graph)); });
  CHECK_CONTAINS(message, "the operator Det: 2 uses, first at make_a");
  CHECK_CONTAINS(message, "the operator com.example.Relu: 1 use, at make_b");
  CHECK_CONTAINS(message, "Relu with the attribute slope: 1 use, at make_y");

  CHECK_ERROR("aten.digamma: 2 uses, first at digamma\n  the operator aten.lgamma: 1 use",
              import_model(kept("unsupported.pt2")));
  CHECK_ERROR("aten::digamma: 2 uses, first at instruction", import_model(kept("unsupported.ptl")));
}

TEST_CASE("an operator that cannot take a complex tensor says so") {
  const std::string message = error_of([] { return import_model(kept("complex_sum.pt2"))(Tensors{ones({4})}); });
  CHECK_CONTAINS(message, "got a complex tensor");
  CHECK_CONTAINS(message, "node cumsum");
}

TEST_CASE("a file of another kind gets an error that says what to do") {
  CHECK_ERROR("._save_for_lite_interpreter(", import_model(kept("plain_script.pt")));
  CHECK_ERROR("torch.export.save", import_model(kept("transformer_gradients.pt")));
  CHECK_ERROR("a safetensors checkpoint", import_model(source_folder() / "examples/digits/digits.safetensors"));
  CHECK_ERROR("git lfs pull", import_bytes("version https://git-lfs.github.com/spec/v1\n"));
  CHECK_ERROR("the file is empty", import_bytes(""));
  CHECK_ERROR("opset 99", import_bytes(onnx_model({}, 99)));
  CHECK_ERROR("holds no model", Imported{}(Tensors{}));
}

TEST_CASE("external data cannot name a file outside the model's folder") {
  namespace fs = std::filesystem;
  const TemporaryFolder scratch;
  fs::create_directories(scratch.path() / "model/below");
  for (const char* name : {"secret", "model/below/data"}) std::ofstream{scratch.path() / name} << std::string(8, '\0');
  fs::create_symlink(scratch.path() / "secret", scratch.path() / "model/link");
  const auto run = [&](const std::string& location, const std::string& offset = "0") {
    Proto weight = Proto{}.number(1, 2).number(2, 1).text(8, "w").number(14, 1);
    weight.message(13, Proto{}.text(1, "location").text(2, location))
        .message(13, Proto{}.text(1, "offset").text(2, offset));
    std::ofstream{scratch.path() / "model/net.onnx"}
        << onnx_model(Proto{}.message(1, onnx_node("Mul", {"x", "w"}, "y")).message(5, weight));
    return import_model(scratch.path() / "model/net.onnx")(Tensors{ones({2})})[0];
  };
  CHECK(run("below/data") == Elements{{0, 0}});
  for (const std::string& outside :
       {std::string{"../secret"}, std::string{"below/../../secret"}, fs::path{scratch.path() / "secret"}.string(),
        std::string{"link"}, std::string{"below"}})
    CHECK_ERROR("is no file in the model's folder", run(outside));
  CHECK_ERROR("cannot open its external data \"absent\"", run("absent"));
  CHECK_ERROR("truncated", run("below/data", "4"));
}

TEST_CASE("a file beyond a limit is refused") {
  Proto nested = Proto{}.message(12, Proto{}.text(1, "x"));
  for (int depth = 0; depth < 70; ++depth)
    nested = Proto{}.message(
        1, onnx_node("If", {"x"}, "y").message(5, Proto{}.text(1, "then_branch").message(6, nested).number(20, 5)));
  CHECK_ERROR("nested beyond the limit of 64", import_bytes(onnx_model(nested)));

  // Each function calls the one before it twice.
  std::string model = onnx_model(Proto{}.message(1, onnx_node("f40", {"x"}, "y")));
  for (int level = 1; level <= 40; ++level) {
    const std::string inner = level == 1 ? "Relu" : "f" + std::to_string(level - 1);
    Proto function = Proto{}.text(1, "f" + std::to_string(level)).text(4, "a").text(5, "c");
    function.message(7, onnx_node(inner, {"a"}, "b").text(6, std::string(2000, ' ')))
        .message(7, onnx_node(inner, {"b"}, "c"));
    model += Proto{}.message(25, function).bytes;
  }
  CHECK_ERROR("times the bytes that it stores", import_bytes(model));
}

TEST_CASE("a .pt2 size that is the bare word Symbol is a variable like any other") {
  std::string bytes = read_file(kept("bounded.pt2"));
  // The function loses its arguments, and the entries their checksums.
  for (std::size_t at = 0; (at = bytes.find("\"Symbol(", at)) != std::string::npos; ++at) {
    const std::size_t count = bytes.find('"', at + 1) - at - 7;
    bytes.replace(at + 7, count, count, ' ');
  }
  for (std::size_t at = 0; (at = bytes.find("PK\1\2", at)) != std::string::npos; ++at)
    bytes.replace(at + 16, 4, 4, '\0');
  Imported net = import_bytes(bytes);
  CHECK_CONTAINS(net.describe(), "x: f32[x.0]");
  CHECK(net(Tensors{ones({3}), ones({6})})[0] == Elements{{2, 2, 2}});
}

TEST_CASE("a damaged file is refused or read, and never more") {
  std::mt19937 random{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp): the cases must not change.
  for (const std::string name : {"Branch/exported.pt2", "Scripted/scripted.onnx", "Attributes/scripted.ptl"}) {
    INFO(name);
    const std::string whole = read_file(kept(name));
    CHECK(fuzz::import_model(whole));
    CHECK_ERROR("the model: ", import_bytes(whole.substr(0, whole.size() / 2)));
    int refused = 0;
    for (int round = 0; round < 100; ++round) {
      std::string bytes = whole;
      for (int count = 0; count < 3; ++count) bytes[random() % bytes.size()] = static_cast<char>(random());
      refused += fuzz::import_model(bytes) ? 0 : 1;
    }
    CHECK(refused > 10);
  }
}

}  // namespace
}  // namespace wick::test
