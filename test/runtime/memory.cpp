// Loading a program into the caller's memory, leaving its weights unpacked, and writing it as a header.
#include <sstream>

#include <wick/runtime/linked.hpp>

#include "runtime/bytes.hpp"
#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;
/// Weights to pack, a state, a loop, a window and a dynamic size.
struct Lodger {
  nn::Linear layer{8, 12};
  State level{spec<float>, 1.0};
  WICK_MODULE(Lodger, layer, level);

  Tensor forward(const Tensor& x) {
    level = while_loop([](Tensor z) { return z < 5.0; }, [](Tensor z) { return z + z; }, level + 1.0);
    return (tanh(layer(x)) * level).slice(0, 1, 3);
  }
};

Lodger lodger() {
  Lodger net;
  initialize(net, 3);
  return net;
}

Bytes lodger_file() { return compile(lodger(), spec<float, dim("n", 4), 8>).to_bytes(); }

TEST_CASE("a program and its instance in lent memory never allocate, and give the module's answers") {
  const Bytes file = lodger_file();
  const Tensor x = arange(24).to(DType::f32).reshape({3, 8}) / 24.0;
  const View input = x.view();
  const Tensor expected = lodger()(x);
  for (const bool pack_weights : {true, false}) {
    const Program measured = detail::value_or_raise(load(file, {.pack_weights = pack_weights}));
    CHECK(detail::linked_of(measured).packed_weights.size() == (pack_weights ? 1 : 0));
    for (std::size_t shift = 0; shift < 64; shift += 7) {
      std::vector<std::byte> tables(shift + measured.required_bytes(), std::byte{0xff});
      std::vector<std::byte> arena(Instance::required_bytes(measured));
      std::vector<float> answer(24);
      const std::size_t allocations = count_allocations([&] {
        const Result<Program> program =
            load(file, {.memory = std::span{tables}.subspan(shift), .pack_weights = pack_weights});
        if (!program || program->required_bytes() != measured.required_bytes()) return;
        Result<Instance> model = Instance::create(*program, {.memory = arena});
        if (model && model->invoke({input})) std::ranges::copy(model->output(0).span<float>(), answer.begin());
      });
      CHECK(allocations == 0);
      CHECK(allclose(tensor(answer, {2, 12}), expected, 1e-5, 1e-6));
    }
  }
}

TEST_CASE("every size of lent memory that is too small is refused, and nothing beyond it is written") {
  const Bytes file = lodger_file();
  const std::size_t required = detail::value_or_raise(load(file)).required_bytes();
  const std::vector<std::byte> clean(required, std::byte{0x5a});
  std::vector<std::byte> memory = clean;
  std::size_t refused = 0;
  const std::size_t allocations = count_allocations([&] {
    for (std::size_t size = 0; size < required; ++size) {
      const Result<Program> program = load(file, {.memory = std::span{memory}.first(size)});
      const std::string_view message = program.status().message();
      refused += !program && message.starts_with("out of memory while ") &&
                 message.find(": LoadOptions::memory has only ") != message.npos &&
                 std::memcmp(&memory[size], &clean[size], required - size) == 0;
    }
  });
  CHECK(refused == required);
  CHECK(allocations == 0);
  CHECK(load(file, {.memory = memory}));
}

TEST_CASE("a load into lent memory still verifies") {
  Bytes file = lodger_file();
  std::vector<std::byte> memory(1 << 16);
  file.back() ^= 1;
  CHECK_CONTAINS(load(file, {.memory = memory}).status().message(), "checksum");
}

TEST_CASE("a file that is read into lent memory counts towards it, and what its program makes later is freed") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "lodger.wick";
  const Bytes file = lodger_file();
  detail::value_or_raise(load(file)).save(path);
  std::vector<std::byte> memory(detail::value_or_raise(Program::load(path)).required_bytes());
  CHECK(memory.size() >= file.size() + detail::value_or_raise(load(file)).required_bytes() - 63);
  CHECK(!Program::load(path, {.memory = std::span{memory}.subspan(1)}));
  const std::size_t alive = allocations_alive();
  {
    Instance model{detail::value_or_raise(Program::load(path, {.memory = memory}))};
    CHECK(allclose(model.run(ones({3, 8})), lodger()(ones({3, 8})), 1e-5, 1e-6));
  }
  CHECK(allocations_alive() == alive);
}

TEST_CASE("a header holds the file, its operators and the memory that they need") {
  const Bytes file = compile([](const Tensor& x) { return tanh(x); }, spec<float, 4>)
                         .to_bytes({.metadata = {{"note", "\"}; int injected; // */\n"}}});
  const std::string header = detail::value_or_raise(to_header(file, "model", {.pack_weights = false}));
  const Program program = detail::value_or_raise(load(file));
  CHECK_CONTAINS(header, "namespace model {");
  CHECK_CONTAINS(header, "wick::Selection operators{\"tanh\"};");
  CHECK_CONTAINS(header, ("program_bytes = " + std::to_string(program.required_bytes()) + ';').c_str());
  CHECK_CONTAINS(header, ("instance_bytes = " + std::to_string(Instance::required_bytes(program)) + ';').c_str());
  CHECK(header.find("injected") == header.npos);
  const Bytes wide = compile([](const Tensor& x) { return tanh(x); }, spec<double, 4>).to_bytes();
  CHECK_CONTAINS(detail::value_or_raise(to_header(wide, "model")), "operators{\"tanh\", \"f64\"};");

  Bytes listed;
  std::istringstream numbers{header.substr(header.find("file[] = {") + 10)};
  char comma = 0;
  for (int byte = 0; numbers >> byte >> comma;) listed.push_back(static_cast<unsigned char>(byte));
  CHECK(listed == file);

  for (const char* name : {"", "1st", "a b", "a{} int x; namespace b"})
    CHECK_CONTAINS(to_header(file, name).status().message(), "is not a C++ identifier");
  CHECK_CONTAINS(to_header(std::span{file}.first(40), "model").status().message(), "the file has 40 bytes");
}

}  // namespace
