// The files of every release so far are unchanged, still open, and give the answers that lie beside them.
#include <cmath>
#include <set>

#include <doctest/doctest.h>

#include "folder.hpp"
#include "lines.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"

namespace wick::test::compatibility {
namespace {

/// The CRC that POSIX `cksum` prints.
std::uint32_t cksum(std::string bytes) {
  for (std::size_t size = bytes.size(); size != 0; size >>= 8) bytes += static_cast<char>(size & 0xff);
  std::uint32_t crc = 0;
  for (const char byte : bytes) {
    crc ^= std::uint32_t{static_cast<unsigned char>(byte)} << 24;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc >> 31) * 0x04c11db7;
  }
  return ~crc;
}

template <class T>
void check_reals(std::span<const T> actual, std::span<const T> expected, T tolerance) {
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const T value = actual[at];
    const T wanted = expected[at];
    const bool is_close = std::isfinite(wanted) ? std::abs(value - wanted) <= tolerance * (1 + std::abs(wanted))
                                                : value == wanted || (std::isnan(value) && std::isnan(wanted));
    if (!is_close) FAIL_CHECK("element " << at << " is " << value << ", not " << wanted);
  }
}

void check_matches(const View& actual, const Stored& stored) {
  const View expected = stored.view();
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    FAIL_CHECK("the dtype or shape differs");
  else if (expected.dtype() == DType::f32) check_reals(actual.span<float>(), expected.span<float>(), 1e-5F);
  else if (expected.dtype() == DType::f64) check_reals(actual.span<double>(), expected.span<double>(), 1e-12);
  else CHECK(std::equal(stored.bytes.begin(), stored.bytes.end(), static_cast<const unsigned char*>(actual.data())));
}

/// Makes the calls on one instance, and checks that they leave out no method and no output.
void replay(const Program& program, const std::vector<Line>& lines) {
  Instance instance{program};
  std::vector<View> inputs;
  std::set<std::string> called;
  std::string method;
  std::size_t outputs_left = 0;
  for (int number = 0; const Line& line : lines) {
    ++number;
    if (line.verb == "call" || line.verb == "fail") method = line.name;
    INFO("line ", number, ", at or after ", method);
    if (line.verb != "out") CHECK(outputs_left == 0);
    if (line.verb == "in") {
      inputs.push_back(line.tensor.view());
    } else if (line.verb == "call" || line.verb == "fail") {
      const Status status = instance.invoke(detail::value_or_raise(program.method(method)), inputs);
      CHECK_MESSAGE(static_cast<bool>(status) == (line.verb == "call"), std::string{status.message()});
      called.insert(method);
      inputs.clear();
      outputs_left = status ? instance.output_count() : 0;
    } else if (line.verb == "out") {
      REQUIRE(outputs_left != 0);
      check_matches(instance.output(instance.output_count() - outputs_left--), line.tensor);
    } else if (line.verb == "set") {
      CHECK(instance.set(detail::value_or_raise(program.slot(line.name)), line.tensor.view()));
    } else if (line.verb == "get") {
      check_matches(instance.get(detail::value_or_raise(program.slot(line.name))), line.tensor);
    } else {
      REQUIRE(line.verb == "reset");
      instance.reset();
    }
  }
  CHECK(outputs_left == 0);
  CHECK(called.size() == program.methods().size());
}

std::string failure_of(const char* file, const char* method, const Tensor& input) {
  Instance instance{load_saved(file)};
  return instance.invoke(*instance.program().method(method), {input.view()}).message();
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

struct Four {
  WICK_MODULE(Four);
  Tensor forward(const Tensor& x, const std::vector<Tensor>& less) const { return x * 0 + 5 - less[0]; }
};

struct Parent {
  ProgramModule child;
  WICK_MODULE(Parent, child);
  Tensor forward(const Tensor& x) { return child(x) + 1; }
};

TEST_CASE("compatibility: no saved file has changed, gone or come without a checksum") {
  std::ifstream manifest{folder() / "checksums"};
  std::uint32_t crc = 0;
  std::size_t size = 0;
  std::set<std::string> names;
  for (std::string name; manifest >> crc >> size >> name; names.insert(name)) {
    INFO(name);
    const std::string bytes = read_file(folder() / name);
    CHECK(bytes.size() == size);
    CHECK(cksum(bytes) == crc);
  }
  REQUIRE(!names.empty());
  CHECK(names.size() == files_ending(".wick").size() + files_ending(".calls").size());
}

TEST_CASE("compatibility: every file gives its answers on every instruction set, and after it is saved again") {
  const std::vector<std::filesystem::path> paths = files_ending(".wick");
  REQUIRE(!paths.empty());
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename().string();
    INFO(name);
    const std::vector<Line> lines = read_lines(folder() / (name.substr(0, name.find('.')) + ".calls"));
    for (const std::string set : name.starts_with("integer") ? integer_instruction_sets : instruction_sets) {
      INFO(set);
      const InstructionSetCap cap{set.c_str()};
      replay(load_saved(path), lines);
    }
    INFO("saved again");
    const Program original = load_saved(path);
    const std::vector<unsigned char> bytes = original.to_bytes();
    const Program again = detail::value_or_raise(Program::from_bytes(bytes.data(), bytes.size(), load_options()));
    CHECK((again.metadata() == original.metadata()));
    replay(again, lines);
  }
}

TEST_CASE("compatibility: a version 1 file describes its methods, members and metadata") {
  const Program program = load_saved("modules-1.wick");
  CHECK(program.metadata().size() == 3);
  CHECK(program.metadata("sample_rate").value() == "48000");
  CHECK(program.metadata("bytes").value() == std::string{'\0', '\xff'});
  CHECK(program.metadata("empty").value().empty());

  const Method forward = *program.method("forward");
  CHECK(forward.schema() == "forward(Tensor x) -> Tensor");
  CHECK(std::string{forward.inputs()[0].spec.dimensions.list[0].name} == "rows");
  CHECK(forward.inputs()[0].spec.shape() == Shape{8, 3});
  CHECK(program.method("score")->inputs()[1].name == "batch.bonus");
  CHECK(program.method("score")->outputs()[1].name == "output.best");
  REQUIRE(program.classes().size() == 2);
  CHECK(program.classes()[0].fields.at(1) == "bonus");

  std::map<std::string, MemberKind> kinds;
  for (const Program::Member& member : program.members()) kinds.emplace(member.path, member.kind);
  for (const auto& [path, kind] : std::map<std::string, MemberKind>{{"heads.left", MemberKind::module},
                                                                    {"layers", MemberKind::list},
                                                                    {"heads", MemberKind::dict},
                                                                    {"absent", MemberKind::none},
                                                                    {"repeats", MemberKind::constant},
                                                                    {"layers.1.weight", MemberKind::parameter},
                                                                    {"offset", MemberKind::buffer},
                                                                    {"total", MemberKind::state},
                                                                    {"gain", MemberKind::attribute},
                                                                    {"shaper", MemberKind::interface}})
    CHECK_MESSAGE(kinds.at(path) == kind, path);
}

TEST_CASE("compatibility: version 1 files take and give structs, vectors and overloads, nest, and swap a child") {
  const Tensor x = tensor({1.F, -2.F, 5.F});
  for (const char* file : {"modules-1.wick", "modules-1.plain.wick"}) {
    Instance desk{load_saved(file)};
    CHECK(equal(desk.run("mix", x), tensor({1.5F, -3.F, 7.5F})));
    CHECK(equal(desk.run("mix", x, x), tensor({3.F, -6.F, 15.F})));
    const auto parts = desk.run<std::vector<Tensor>>("gather_up", std::vector<Tensor>{x, x * 2});
    REQUIRE(parts.size() == 3);
    CHECK(equal(parts[1], tensor({-1.F, 2.F, -5.F})));
    const auto scores = desk.run<Scores>("score", Batch{zeros({2, 3}), tensor({-100.F, 100.F})});
    CHECK(equal(scores.best, tensor({std::int64_t{1}, std::int64_t{1}})));

    swap_child<Shaper>(desk, "shaper", Four{});
    CHECK(equal(desk.run(x.reshape({1, 3})).flatten(), tensor({6.F, 6.F, 6.F})));
    Instance parent{compile(Parent{ProgramModule{desk.program()}}, spec<float, 1, 3>)};
    CHECK(equal(parent.run(x.reshape({1, 3})).flatten(), tensor({7.F, 7.F, 7.F})));
  }
}

TEST_CASE("compatibility: the debug data of a version 1 file says where a call failed") {
  const Tensor zero = zeros({3});
  const std::string check = failure_of("modules-1.wick", "logged", zero);
  CHECK_MESSAGE((holds(check, "the input is positive") && holds(check, "models.hpp:")), check);
  const std::string part = failure_of("objects-1.wick", "divide", zero);
  CHECK_MESSAGE((holds(part, "lowered: div:") && holds(part, "models.hpp:")), part);
  const std::string bare = failure_of("objects-1.plain.wick", "divide", zero);
  CHECK_MESSAGE((holds(bare, "it starts with zero") && !holds(bare, "models.hpp")), bare);
}

// So there is no logging operator to keep. The method `logged` printed a cosh, which nothing else needed.
TEST_CASE("compatibility: a version 1 file holds no printed line") {
  const Program program = load_saved("modules-1.wick");
  CHECK(program.realtime());
  CHECK(!operators_of(program).contains("cosh"));
  CHECK(!holds(read_file(folder() / "modules-1.wick"), "a line that is not saved"));
}

}  // namespace
}  // namespace wick::test::compatibility
