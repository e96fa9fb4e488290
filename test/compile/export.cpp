// What cannot be exported.
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

TEST_CASE("B6: export refuses an unknown operator by name, wherever it comes in, and writes no file") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.wick", "old");
  constexpr auto row = spec<float, 2>;
  const auto names_it = [](const Tensor& x) { return primitive::apply("mystery", {x}); };
  CHECK_ERROR("no primitive named \"mystery\"", compile(names_it, row).save(path));
  const CompileOptions inserting{.passes = {[](Graph& graph) { graph.insert(graph.output(), "mystery", {}); }}};
  CHECK_ERROR("pass 0: there is no primitive operator 'mystery'", compile(nn::ReLU{}, row, inserting).save(path));
  CHECK(read_file(path) == "old");

  // Lowered code becomes a program, which alone can be saved, only if each of its operators is known.
  const Program program = compile(nn::ReLU{}, row, CompileOptions{.optimize = false});
  detail::bytecode::Image image = detail::image_of(program);
  std::vector<detail::bytecode::OperatorEntry> operators{image.operators.begin(), image.operators.end()};
  image.operators = operators;
  CHECK(detail::link(image, {}, {}, {}));
  operators.at(0).name = image.functions[0].name;
  CHECK_CONTAINS(detail::link(image, {}, {}, {}).status().message(), "unknown operator forward");
}

}  // namespace
