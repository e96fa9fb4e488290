// The files of data/, which programs.py wrote with PyTorch's answers.
#include <doctest/doctest.h>

#include "import/files.hpp"

namespace wick::test {
namespace {

TEST_CASE("each exported model gives PyTorch's results, eagerly and from a saved program") {
  const TemporaryFolder scratch;
  int count = 0;
  for (const auto& folder : std::filesystem::directory_iterator{kept("")}) {
    if (!exists(folder.path() / "settings")) continue;
    const comparison::Case each{folder.path()};
    for (const std::filesystem::path& model : each.models) {
      INFO(model.string());
      CHECK(each.eager_difference(each.open(model)) == "");
      CHECK(each.saved_difference(each.compile(each.open(model), model), scratch.path() / "saved.wick") == "");
      ++count;
    }
  }
  CHECK(count >= 30);
}

TEST_CASE("the comparison notices a wrong weight, and a state that is not kept") {
  const comparison::Case transformer{kept("Transformer")};
  Imported net = transformer.open(kept("Transformer/exported.pt2"));
  for (auto&& [name, weight] : named_parameters(net))
    if (name == "blocks.1.norm.bias") weight = weight * 1.01;
  CHECK_CONTAINS(transformer.eager_difference(net), "against");

  const comparison::Case stateful{kept("Stateful")};
  const auto fresh = [&](const Tensors& inputs) { return stateful.open(kept("Stateful/exported.pt2"))(inputs); };
  CHECK_CONTAINS(stateful.difference(fresh), "call 1");
}

std::map<std::string, int> operators_in(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node node : detail::nodes_of(detail::ir_of(graph)))
    ++counts[std::string{detail::ir_of(graph).operation(node)}];
  return counts;
}

TEST_CASE("attention, norms, GELU and linear layers are recognised where an exporter has spelled them out") {
  for (const std::string file : {"exported.pt2", "decomposed.pt2", "dynamo.onnx", "traced.onnx"}) {
    INFO(file);
    auto counts = operators_in(trace(import_model(kept("Transformer/" + file), {.default_bound = 16})));
    CHECK(counts["scaled_dot_product_attention"] == 2);
    CHECK(counts["layer_norm"] == 2);
    CHECK(counts["gelu"] == 2);
    CHECK(counts["linear"] == 5);
    CHECK(counts["softmax"] + counts["erf"] + counts["matmul"] == 0);
  }
  for (const std::string file : {"exported.pt2", "traced.onnx"}) {
    INFO(file);
    auto counts = operators_in(trace(import_model(kept("SpelledOut/" + file), {.default_bound = 16})));
    // Each pattern has a near miss beside it, which must stay as it is.
    for (const char* name : {"layer_norm", "rms_norm", "gelu_tanh", "silu"}) CHECK_MESSAGE(counts[name] == 1, name);
    CHECK(counts["tanh"] == 1);
    CHECK(counts["sigmoid"] == 1);
  }
}

TEST_CASE("an operator that has changed its meaning is that of the file's version") {
  const Tensors sevens{tensor<std::int64_t>({7, -7}), tensor<std::int64_t>({2, 2})};
  CHECK(all(import_model(kept("divide_3.ptl"))(sevens)[0] == tensor<std::int64_t>({3, -3})));
  CHECK(import_model(kept("divide_10.ptl"))(sevens)[0] == Elements{{3.5, -3.5}});
}

TEST_CASE("an ONNX weight that is also a result is not kept transposed") {
  const float elements[] = {1, 2, 3, 4};
  Proto weight = Proto{}.number(1, 2).number(1, 2).number(2, 1).text(8, "val_0");
  weight.text(9, {reinterpret_cast<const char*>(elements), sizeof elements});
  Proto graph = Proto{}.message(1, onnx_node("MatMul", {"x", "val_0"}, "y").text(3, "/layer/MatMul"));
  graph.message(5, weight).message(12, Proto{}.text(1, "val_0"));
  const Tensors results = detail::importer::import_bytes(onnx_model(graph))(Tensors{ones({2})});
  CHECK(results[0].flatten() == Elements{{1, 2, 3, 4}});
  CHECK(results[1] == Elements{{4, 6}});
}

TEST_CASE("an ONNX slice takes one element with the largest step in either direction") {
  const auto sliced = [](std::int64_t start, std::int64_t step) {
    Proto graph = Proto{}.message(1, onnx_node("Slice", {"x", "start", "step", "", "step"}, "y"));
    for (const auto& [name, value] : {std::pair{"start", start}, {"step", step}})
      graph.message(5, Proto{}.number(1, 1).number(2, 7).number(7, value).text(8, name));
    return detail::importer::import_bytes(onnx_model(graph))(Tensors{tensor({5.F, 6.F})})[0];
  };
  CHECK(sliced(0, std::numeric_limits<std::int64_t>::max()) == Elements{{5}});
  CHECK(sliced(1, std::numeric_limits<std::int64_t>::min()) == Elements{{6}});
}

}  // namespace
}  // namespace wick::test
