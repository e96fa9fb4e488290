// An imported model is a module like any other.
#include <doctest/doctest.h>

#include "import/files.hpp"

namespace wick::test {
namespace {

std::vector<std::string> parameter_names(const auto& module) {
  std::vector<std::string> names;
  for (const auto& [name, weight] : named_parameters(module)) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}

TEST_CASE("ports keep the file's names, parameters their paths, and tied weights are one") {
  const Imported net = import_model(kept("Transformer/exported.pt2"), {.default_bound = 16});
  const std::vector<std::string> names = parameter_names(net);
  CHECK(names.size() == 13);
  CHECK(names[0] == "blocks.0.norm.bias");
  for (const std::string file : {"dynamo.onnx", "traced.onnx"})
    CHECK(std::ranges::count(parameter_names(import_model(kept("Transformer/" + file))), "blocks.1.qkv.weight") == 1);
  CHECK(net.input_names() == std::vector<std::string>{"x"});
  const Program program = compile(net);
  CHECK(program.methods()[0].inputs()[0].name == "x");
  CHECK(program.methods()[0].outputs()[0].name == "linear_4");

  const comparison::Case each{kept("Transformer")};
  Instance instance{program};
  CHECK(instance.run(each.inputs[0][0]) == Near{each.expected[0][0]});
}

TEST_CASE("a size takes its bound from the options, then the file, then the default") {
  const auto bounds = [](const std::string& file, const ImportOptions& options) {
    return import_model(kept(file), options).input_specs()[0].shape();
  };
  CHECK(bounds("Transformer/traced.onnx", {.bounds = {dim("n2", 4)}, .default_bound = 9}) == Shape{4, 9});
  CHECK(bounds("Transformer/exported.pt2", {.bounds = {dim("x.1", 4)}, .default_bound = 9}) == Shape{9, 4});
  CHECK(bounds("bounded.pt2", {.default_bound = 99}) == Shape{6});
  CHECK(bounds("bounded.pt2", {.bounds = {dim("x.0", 5)}}) == Shape{5});
  CHECK_ERROR("the size n2, dimension 0 of input x0, has no bound",
              compile(import_model(kept("Transformer/traced.onnx"))));
  CHECK_ERROR("no dynamic size 'batch' to bound: the model has n2 (x0.0)",
              bounds("Transformer/traced.onnx", {.bounds = {dim("batch", 4)}}));
  CHECK_ERROR("pass specs or examples", compile(import_model(kept("Pointwise/scripted.ptl"))));
}

TEST_CASE("two sizes stay two if their names differ only beyond the length of a dimension's name") {
  Proto shape;
  for (const std::string end : {"rows", "columns"}) shape.message(1, Proto{}.text(2, std::string(40, 'n') + end));
  const Proto type = Proto{}.message(1, Proto{}.number(1, 1).message(2, shape));
  Proto graph = Proto{}.message(1, onnx_node("Neg", {"wide"}, "y"));
  graph.message(11, Proto{}.text(1, "wide").message(2, type));
  Instance instance{compile(detail::importer::import_bytes(onnx_model(graph), {.default_bound = 4}))};
  CHECK(instance.run(ones({2, 3}), ones({2})) == Near{-ones({2, 3})});
}

TEST_CASE("the conditions of an export hold eagerly and in a program, and a written input is a further result") {
  // x has 3 to 6 elements, and y twice as many. The model doubles y in place, and gives x + 1.
  Imported net = import_model(kept("bounded.pt2"));
  Instance instance{compile(net)};
  const auto check = [&](auto call) {
    const Tensors results = call(Tensors{ones({3}), ones({6})});
    REQUIRE(results.size() == 2);
    CHECK(results[1] == Elements{{2, 2, 2, 2, 2, 2}});
    CHECK_ERROR("fits the other sizes", call(Tensors{ones({3}), ones({8})}));
    CHECK_ERROR("of at least 3", call(Tensors{ones({2}), ones({4})}));
  };
  check([&](const Tensors& inputs) { return net(inputs); });
  check([&](const Tensors& inputs) { return instance.run<Tensors>(inputs); });
  CHECK_ERROR("of at most 6", net(Tensors{ones({7}), ones({14})}));
  CHECK_ERROR("is given 1 input, and takes 2: x, y", net(Tensors{ones({3})}));
  CHECK_ERROR("input y is f32 in the model, and is given as i64", net(Tensors{ones({3}), ones({6}, DType::i64)}));
}

struct WithImportedChild {
  Imported body;
  nn::Linear head{10, 2};
  WICK_MODULE(WithImportedChild, body, head);

  Tensor forward(const Tensor& x) const { return head(body(std::vector{x})[0]); }
};

TEST_CASE("an imported child runs, compiles, is jitted and is saved with its parent") {
  const comparison::Case each{kept("Transformer")};
  for (const std::string file : {"exported.pt2", "traced.onnx"}) {
    INFO(file);
    WithImportedChild net{import_model(kept("Transformer/" + file))};
    initialize(net.head, 1);
    const Tensor& x = each.inputs[1][0];
    const Near expected{net.head(each.expected[1][0])};
    CHECK(net(x) == expected);
    CHECK(Instance{compile(net, spec<float, dim("batch", 4), dim("length", 12)>)}.run(x) == expected);
    CHECK(jit(net)(x) == expected);

    const TemporaryFolder scratch;
    save_weights(net, scratch.path() / "net.safetensors");
    WithImportedChild other = net;
    for (auto&& [name, weight] : named_parameters(other)) weight = 0;
    CHECK(net(x) == expected);
    load_weights(other, scratch.path() / "net.safetensors");
    CHECK(other(x) == expected);
  }
}

TEST_CASE("an imported model has PyTorch's gradients") {
  const comparison::Case each{kept("Transformer")};
  const Checkpoint expected = Checkpoint::open(kept("transformer_gradients.pt"));
  for (const std::string file : {"exported.pt2", "decomposed.pt2"}) {
    Imported net = import_model(kept("Transformer/" + file));
    const Gradients gradients = grad(net, [&] { return net(each.inputs[0])[0].square().mean(); });
    for (const std::string& name : parameter_names(net))
      CHECK_MESSAGE(gradients[name] == (Near{expected[name]}), file, ": ", name);
  }
}

TEST_CASE("a model that writes its buffers cannot be called through const, and reset restarts its states") {
  const comparison::Case each{kept("Stateful")};
  Imported net = import_model(kept("Stateful/exported.pt2"));
  CHECK_ERROR("cannot be called through const", std::as_const(net)(each.inputs[0]));
  const Imported start = net;
  CHECK(each.difference([&](const Tensors& inputs) { return net(inputs); }) == "");
  reset(net);
  for (auto&& [name, buffer] : named_buffers(net)) buffer = 1;
  CHECK(net(each.inputs[0])[0] == Near{each.expected[0][0]});
  CHECK(each.eager_difference(start) == "");
}

TEST_CASE("every method of a .ptl runs and compiles, and arguments with defaults may be given") {
  Imported net = import_model(kept("Attributes/scripted.ptl"));
  const Tensor x = ones({2, 3});
  CHECK(net(Tensors{x, full({}, 10.0), x * 2})[0].sum() == Elements{{720}, Shape{}});
  CHECK(net.run("peek", {})[0] == Near{x});
  Instance instance{compile(net, method<"forward">(x), method<"peek">())};
  instance.run<Tensors>(x);
  CHECK(instance.run("peek") == Near{x * 2});
  CHECK_ERROR("no method 'poke': the model has forward, peek", net.run("poke", {}));

  Imported scripted = import_model(kept("Scripted/scripted.ptl"));
  Instance bounded{compile(scripted, spec<float, dim("batch", 64), 3>)};
  CHECK_ERROR("the batch is too large", scripted(Tensors{ones({50, 3})}));
  CHECK_ERROR("the batch is too large", bounded.run<Tensors>(ones({50, 3})));
}

TEST_CASE("two models with the same members do not share a graph") {
  const auto model = [](const char* type) {
    return detail::importer::import_bytes(onnx_model(Proto{}.message(1, onnx_node(type, {"x"}, "y"))));
  };
  CHECK(compile(model("Relu"), trace(model("Relu"))).methods().size() == 1);
  CHECK_ERROR("wick_fingerprint", compile(model("Neg"), trace(model("Relu"))));
}

}  // namespace
}  // namespace wick::test
