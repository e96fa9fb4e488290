// Saving and loading programs, and the .wick format.
#include <csignal>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wick/bytecode/file_writer.hpp>
#include <wick/runtime/linked.hpp>

#include "bytecode/assembler.hpp"
#include "runtime/bytes.hpp"
#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;
namespace bytecode = detail::bytecode;
using bytecode::FileHeader;
using bytecode::SectionHeader;

constexpr auto few = spec<float, dim("n", 4)>;

struct Stage {
  Tensor forward(const Tensor& x) const;
  WICK_INTERFACE(Stage, forward);
};

struct Gain {
  Parameter weight{spec<float>, 2.0};
  WICK_MODULE(Gain, weight);
  Tensor forward(const Tensor& x) const { return x * weight; }
};

/// Control flow, state, dynamic sizes and an interface call.
struct Shipped {
  State level{spec<float>, 1.0};
  Interface<Stage> stage{Gain{}};
  Parameter secret_table{spec<float>, 1234.5};
  WICK_MODULE(Shipped, level, stage, ignore(secret_table), property(secret_level), ignore(secret_level));

  Tensor secret_level() const { return level; }
  Tensor forward(const Tensor& x) {
    const Tensor y = stage(x) + level;
    level = while_loop([](Tensor z) { return z < 5.0; }, [](Tensor z) { return z + z; }, Tensor{level});
    return y;
  }
};

Program shipped() { return compile(Shipped{}, few); }

Program loaded(const Bytes& bytes, const Program::LoadOptions& options = {}) {
  return detail::value_or_raise(load(bytes, options));
}

void check_shipped(const Program& program) {
  Instance model{program};
  CHECK(model.run(floats({1, 2})) == Elements{{3, 5}});
  CHECK(model.run(floats({1})) == Elements{{10}});
}

bool holds(const Bytes& bytes, std::string_view text) {
  return std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()}.find(text) != std::string::npos;
}

FileHeader& header_of(Bytes& bytes) { return *reinterpret_cast<FileHeader*>(bytes.data()); }
std::span<SectionHeader> sections_of(Bytes& bytes) {
  return {reinterpret_cast<SectionHeader*>(bytes.data() + sizeof(FileHeader)), header_of(bytes).section_count};
}
SectionHeader& section_of(Bytes& bytes, std::string_view tag) {
  const std::span<SectionHeader> all = sections_of(bytes);
  const auto found = std::ranges::find(all, tag, [](SectionHeader& each) { return std::string_view{each.tag, 4}; });
  REQUIRE(found != all.end());
  return *found;
}

template <class Change>
Bytes changed(Bytes bytes, Change change) {
  change(bytes);
  using bytecode::checksummed_from;
  if (bytes.size() < checksummed_from) return bytes;
  header_of(bytes).checksum = detail::extend_crc32(0, bytes.data() + checksummed_from, bytes.size() - checksummed_from);
  return bytes;
}

/// The file of an image that need not link here.
Bytes file_of(const bytecode::Image& image, const bytecode::FileExtras& extras = {}) {
  Bytes bytes;
  const bytecode::FileWriter<> writer{image, extras};
  for (const std::string_view part : writer.parts()) bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

TEST_CASE("a loaded program is the saved one, and outlives its file") {
  const Program original = shipped();
  const Program program = [&] {
    const TemporaryFolder folder;
    original.save(folder.path() / "model.wick");
    const std::string written = read_file(folder.path() / "model.wick");
    CHECK(Bytes(written.begin(), written.end()) == original.to_bytes());
    return detail::value_or_raise(Program::load(folder.path() / "model.wick"));
  }();
  check_shipped(program);
  CHECK(disassemble(program) == disassemble(original));
  CHECK(program.to_bytes() == original.to_bytes());
  CHECK(program.realtime());
}

TEST_CASE("from_bytes uses weights in place, and says what alignment it needs") {
  Bytes bytes = shipped().to_bytes();
  const Program program = loaded(bytes);
  REQUIRE(!detail::image_of(program).blobs.empty());
  for (const std::span<const unsigned char> blob : detail::image_of(program).blobs) {
    CHECK(std::size_t(blob.data() - bytes.data()) < bytes.size());
    CHECK((blob.data() - bytes.data()) % 64 == 0);
  }
  check_fails(Program::from_bytes(bytes.data() + 4, bytes.size() - 4).status(), "aligned to 8");
  check_fails(Program::from_bytes(nullptr, 0).status(), "not a .wick file");
  check_fails(Program::from_bytes(nullptr, 8).status(), "null");
}

TEST_CASE("a path that is no program's is refused, with the path and the cause") {
  const TemporaryFolder folder;
  check_fails(Program::load(folder.path() / "none").status(), "none: cannot read: No such file");
  check_fails(Program::load(folder.path()).status(), "cannot read: Is a directory");
  check_fails(Program::load(folder.write("empty", "")).status(), "empty: this is not a .wick file");
  check_fails(shipped().try_save(folder.path() / "none" / "model.wick"), "cannot write");
  Bytes bytes = shipped().to_bytes();
  bytes.back() ^= 1;
  check_fails(load(bytes).status(), "checksum is wrong");
}

TEST_CASE("metadata is any bytes, in any order, and saving again keeps it") {
  const std::string binary{"a\0b", 3};
  const Bytes bytes = shipped().to_bytes({.metadata = {{"rate", "1"}, {"", binary}, {"note", ""}, {"rate", "48000"}}});
  CHECK(bytes == shipped().to_bytes({.metadata = {{"note", ""}, {"rate", "48000"}, {"", binary}}}));
  const Bytes again = loaded(bytes).to_bytes({.metadata = {{"note", "new"}}, .debug = false});
  const Program program = loaded(again);
  CHECK((program.metadata("rate") == "48000" && program.metadata("") == binary && program.metadata("note") == "new"));
  CHECK(!program.metadata("rat"));
  CHECK(program.metadata().size() == 3);
}

TEST_CASE("T4: a state has its start value after reloading, and after a reset then") {
  Shipped net;
  net(floats({0}));
  const Bytes bytes = compile(net, few).to_bytes();
  Instance model{loaded(bytes)};
  CHECK(model.run(floats({0})) == Elements{{1}});
  CHECK(model.run(floats({0})) == Elements{{8}});
  model.reset();
  CHECK(model.run(floats({0})) == Elements{{1}});
}

TEST_CASE("S3: ignored members and properties are not in the file") {
  const Bytes bytes = shipped().to_bytes();
  CHECK((holds(bytes, "level") && holds(bytes, bytes_of<float>({2}))));
  CHECK(!holds(bytes, "secret"));
  CHECK(!holds(bytes, bytes_of<float>({1234.5})));
}

struct Outer {
  ProgramModule inner;
  WICK_MODULE(Outer, inner);
  Tensor forward(const Tensor& x) const { return inner(x) * 10; }
};

TEST_CASE("S17: a loaded program gives its tree, is a child, and has its interface swapped") {
  for (const bool debug : {true, false}) {
    const TemporaryFolder folder;
    shipped().save(folder.path() / "model.wick", {.debug = debug});
    const auto open = [&] { return detail::value_or_raise(Program::load(folder.path() / "model.wick")); };
    const Program program = open();
    std::string tree;
    for (const Program::Member& member : program.members())
      tree += member.path + ':' + detail::name_of(member.kind) + ' ';
    CHECK(tree == ":module level:State stage:Interface stage.weight:Parameter ");
    CHECK(program.members()[0].class_name.ends_with("Shipped") == debug);

    const Program outer = compile(Outer{ProgramModule{open()}}, few);
    const Bytes nested = outer.to_bytes();
    CHECK(Instance{loaded(nested)}.run(floats({1, 2})) == Elements{{30, 50}});
    Instance model{open()};
    swap_child<Stage>(model, "stage", Gain{{spec<float>, 5.0}});
    CHECK(model.run(floats({1, 2})) == Elements{{6, 11}});
  }
}

/// Its constants are folded through routines that each instruction set has its own version of.
struct Folded {
  Parameter table{spec<float, 40>, 0.37};
  Interface<Stage> stage{Gain{}};
  WICK_MODULE(Folded, table, stage);
  Tensor forward(const Tensor& x) const { return stage(x) + softmax(tanh(table * arange(40)), 0).sum() * exp(table); }
};

TEST_CASE("equal programs give equal bytes on any instruction set and compiler") {
  const Bytes whole = compile(Folded{}, spec<float, 40>).to_bytes();
  CHECK(holds(whole, "file.cpp"));
  CHECK(!holds(whole, "/file.cpp"));
  for (const char* name : instruction_sets) {
    const InstructionSetCap cap{name};
    const Program program = compile(Folded{}, spec<float, 40>);
    CHECK(program.to_bytes() == whole);
    Bytes stripped = program.to_bytes({.debug = false});
    CHECK(!holds(stripped, "file.cpp"));
    CHECK(stripped == loaded(whole).to_bytes({.debug = false}));
    // A change of lowering, of a pass or of a kernel may change this number. A compiler or a CPU may not.
    CHECK(header_of(stripped).checksum == 3246215577U);
  }
  CHECK(detail::portable_name("a::{anonymous}::Box<std::pair<long unsigned int, b::Pin<long long int> > >") ==
        detail::portable_name("a::(anonymous namespace)::Box<std::__1::pair<unsigned long, b::Pin<long long>>>"));
}

TEST_CASE("a file of format version 1 opens") {
  const Program program = detail::value_or_raise(Program::load(source_folder() / "test/runtime/version1.wick"));
  check_shipped(program);
  CHECK(program.metadata("sample_rate") == "48000");
}

TEST_CASE("what a later release may add is skipped, unless it is required") {
  const Bytes bytes = shipped().to_bytes({.metadata = {{"key", "value"}}});
  const auto renamed = [&](std::string_view tag, std::uint32_t flags) {
    return changed(bytes, [&](Bytes& file) {
      section_of(file, tag).flags = flags;
      section_of(file, tag).tag[3] = '2';
    });
  };
  check_shipped(loaded(renamed("META", 0)));
  check_shipped(loaded(renamed("ORIG", 0)));
  check_fails(load(renamed("META", SectionHeader::required)).status(), "needs section MET2");

  check_shipped(loaded(changed(bytes, [](Bytes& file) {
    const SectionHeader code = section_of(file, "CODE");
    for (std::uint64_t index = code.count; index > 0; --index)
      file.insert(file.begin() + static_cast<std::ptrdiff_t>(code.offset + index * code.record_size), 64, 0xee);
    section_of(file, "CODE").record_size += 64;
    for (SectionHeader& section : sections_of(file))
      section.offset += section.offset > code.offset ? 64 * code.count : 0;
    header_of(file).size = file.size();
  })));
  check_fails(load(changed(bytes, [](Bytes& file) { --section_of(file, "CODE").record_size; })).status(), "wrong size");
}

TEST_CASE("a file beyond a limit is refused, naming the limit") {
  const Bytes bytes = shipped().to_bytes();
  check_fails(load(bytes, {.limits = {.file_bytes = bytes.size() - 1}}).status(), "limits.file_bytes is");
  check_fails(load(bytes, {.limits = {.records = 3}}).status(), "limits.records is 3");
  check_fails(load(bytes, {.limits = {.nesting = 1}}).status(), "needs 2 levels of nesting, and limits.nesting is 1");
  check_fails(load(bytes, {.limits = {.instance_bytes = 64}}).status(), "limits.instance_bytes is 64");
  CHECK(load(bytes, {.limits = {.file_bytes = bytes.size(), .nesting = 2}}));
}

TEST_CASE("running out of memory at any allocation of loading or saving is a failure") {
  const TemporaryFolder folder;
  const detail::FilePath path{folder.path() / "model.wick"};
  const Program program = shipped();
  program.save(path);
  const auto starve = [](const auto& action) {
    const std::size_t count = count_allocations(action);
    for (std::size_t number = 1; number <= count; ++number) {
      refuse_allocation(allocations_so_far() + number);
      const Status status = action();
      refuse_allocation(0);
      check_fails(status, "out of memory");
    }
  };
  starve([&] { return Program::load(path.text.c_str()).status(); });
  starve([&] { return program.try_save(path); });
  check_shipped(detail::value_or_raise(Program::load(path)));
}

#ifndef __wasm__  // It has no processes.
TEST_CASE("a save that fails or is killed leaves the old file whole") {
  const Program program = shipped();
  for (const bool is_killed : {false, true}) {
    const TemporaryFolder folder;
    const std::filesystem::path path = folder.write("model.wick", "old");
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
      if (is_killed) std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
      else std::signal(SIGXFSZ, SIG_IGN);
      const rlimit limit{100, 100};
      setrlimit(RLIMIT_FSIZE, &limit);
      _exit(program.try_save(path) ? 0 : 3);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK((is_killed ? WIFSIGNALED(status) : WEXITSTATUS(status) == 3));
    CHECK(read_file(path) == "old");
    program.save(path);
    CHECK(Program::load(path));
  }
}
#endif

// An operator with a history. Version 1 added its attribute. Version 2 subtracted it, and version 3 takes a factor
// first. `extended` is version 1 with a further attribute at the end.
constexpr detail::AttributeSchema by_alone[] = {{"by"}};
constexpr detail::AttributeSchema by_then_factor[] = {{"by"}, {"factor", detail::AttributeKind::integer, 1}};
constexpr detail::AttributeSchema factor_then_by[] = {{"factor"}, {"by"}};

constexpr detail::Operator shift_with(std::span<const detail::AttributeSchema> attributes, int version) {
  const auto rule = [](const detail::Rule& call) {
    return (call.outputs[0] = call.input(0)) == Type{DType::f32, {1}} || call.fail("it takes one float");
  };
  return {.rule = rule, .attributes = attributes, .version = version};
}

template <auto Formula>
constexpr detail::Kernel shift_kernel{.prepare = [](const detail::Task&) -> detail::Run {
  return [](const detail::Task& task) {
    *task.output<float>() = static_cast<float>(Formula(static_cast<i64>(*task.input<float>(0)), task.attributes));
    return true;
  };
}};
i64 add_first(i64 x, const i64* words) { return x + words[0]; }
i64 add_then_scale(i64 x, const i64* words) { return (x + words[0]) * words[1]; }
i64 scale_then_subtract(i64 x, const i64* words) { return x * words[0] - words[1]; }

constexpr detail::Operator shift_1 = shift_with(by_alone, 1);
constexpr detail::Operator shift_extended = shift_with(by_then_factor, 1);
constexpr detail::Operator shift_3 = shift_with(factor_then_by, 3);
constexpr CustomOperator first_shift{"shift", &shift_1, &shift_kernel<add_first>};
constexpr CustomOperator extended_shift{"shift", &shift_extended, &shift_kernel<add_then_scale>};
constexpr CustomOperator third_shift{"shift", &shift_3, &shift_kernel<scale_then_subtract>};

/// shift(relu(shift(x))), as a release with that version of the operator would save it.
Bytes shift_file(Index version, const std::vector<i64>& attributes, std::string_view overload = {}) {
  Assembler code;
  const Type type{DType::f32, {1}};
  const Index inner = code.apply("shift", type, {code.input("x", type)}, attributes);
  code.finish({code.apply("shift", type, {code.apply("relu", type, {inner})}, attributes)});
  for (const std::size_t entry : {0U, 2U})
    code.tables().operators[entry] = {code.tables().intern("shift"), version, static_cast<Index>(attributes.size()),
                                      code.tables().intern(overload)};
  return file_of(code.tables().image());
}

Tensor shift_ten(const Bytes& bytes, const Program::LoadOptions& options) {
  return Instance{loaded(bytes, options)}.run(floats({10}));
}

TEST_CASE("B3: an entry has name, overload and count given, so a file outlives a new trailing argument") {
  const Bytes bytes = shift_file(1, {3});
  CHECK(shift_ten(bytes, {.operators = {first_shift}}) == Elements{{16}});
  CHECK(shift_ten(bytes, {.operators = {extended_shift}}) == Elements{{16}});
  // What `compile` writes: softplus has two attributes, and this call needs the first alone.
  Bytes compiled = compile([](const Tensor& x) { return softplus(x, 2, 20); }, few).to_bytes();
  const SectionHeader& words = section_of(compiled, "ATTR");
  CHECK(std::string_view{reinterpret_cast<const char*>(&compiled[words.offset]),
                         static_cast<std::size_t>(words.count) * 8} == bytes_of<double>({2}));
  const Program program = loaded(compiled);
  const bytecode::Image& image = detail::image_of(program);
  CHECK(image.text(image.operators[0].name) == "softplus");
  CHECK((image.operators[0].given == 1 && image.operators[0].overload.count == 0));
  // The threshold is 20 again: log(1 + e^10) / 2, which a lower one would make 5.
  CHECK(std::abs(Instance{program}.run(floats({5})).item<double>() - 5.0000227) < 2e-6);

  const Bytes newer = shift_file(1, {3, 2});
  CHECK(shift_ten(newer, {.operators = {extended_shift}}) == Elements{{58}});
  check_fails(load(newer, {.operators = {first_shift}}).status(), "gives 2 attributes to the operator shift");
  check_fails(load(shift_file(1, {3}, "wide"), {.operators = {first_shift}}).status(), "unknown operator shift.wide");
}

TEST_CASE("B8: a file has a format version and the lowest operator version that it needs") {
  Bytes bytes = shipped().to_bytes();
  CHECK((header_of(bytes).format_version == 1 && header_of(bytes).operator_version == 1));
  header_of(bytes).format_version = 7;
  check_fails(load(bytes).status(), "format version 7, and this runtime reads up to version 1");

  Bytes newer = shift_file(3, {2, 1});
  CHECK((header_of(newer).format_version == 1 && header_of(newer).operator_version == 3));
  check_fails(load(newer, {.operators = {first_shift}}).status(),
              "operator version 3, and this runtime has up to version 1");
  CHECK(shift_ten(newer, {.operators = {third_shift}}) == Elements{{37}});
  const Bytes plain = shipped().to_bytes();
  CHECK(loaded(plain, {.operators = {third_shift}}).to_bytes() == plain);
  for (const detail::Operator& op : detail::operators) CHECK(op.version <= i64{bytecode::operator_version});
}

TEST_CASE("B9: upgraders are applied at load, in a chain, to files of older versions only") {
  using bytecode::CallAttributes;
  const bytecode::Upgrader negate{"shift", 1, 2, 1, [](CallAttributes& call) { call.words[0] = -call.words[0]; }};
  const bytecode::Upgrader add_factor{"shift", 2, 3, 2, [](CallAttributes& call) { call = {{1, call.words[0]}, 2}; }};
  const Program::LoadOptions options{.operators = {third_shift}, .upgraders = {add_factor, negate}};
  const Bytes oldest = shift_file(1, {3});
  CHECK(shift_ten(oldest, options) == Elements{{16}});
  CHECK(shift_ten(shift_file(2, {3}), options) == Elements{{4}});
  CHECK(shift_ten(shift_file(3, {2, 1}), options) == Elements{{37}});
  check_fails(load(oldest, {.operators = {third_shift}, .upgraders = {add_factor}}).status(),
              "needs version 1 of the operator shift, and this runtime has version 3");

  Bytes upgraded = loaded(oldest, options).to_bytes();
  CHECK(header_of(upgraded).operator_version == 3);
  CHECK(shift_ten(upgraded, {.operators = {third_shift}}) == Elements{{16}});
  const Bytes damaged = changed(oldest, [](Bytes& file) { file[section_of(file, "CODE").offset + 12] = 200; });
  check_fails(load(damaged, options).status(), "cannot take 17 attributes");
}

constexpr auto halved = wrap<"halved">(
    [](View x, Output y) {
      std::ranges::transform(x.span<float>(), y.span<float>().begin(), [](float v) { return v / 2; });
    },
    [](ShapeRule&, RuleType x) { return x; });

struct Halving {
  WICK_MODULE(Halving);
  Tensor forward(const Tensor& x) const { return halved(x); }
};

struct Asking {
  WICK_MODULE(Asking, host(ask));
  static Tensor ask(const Tensor& x) { return x; }
  Tensor forward(const Tensor& x) const { return call<"ask">(*this, x); }
};

struct AskingInside {
  Asking child;
  WICK_MODULE(AskingInside, child);
  Tensor forward(const Tensor& x) const { return child(x); }
};

// The other refusals are compile errors: see test/rejected/export.cpp.
TEST_CASE("B6: a host call is refused by name, and a wrapped function survives") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.wick", "old");
  CHECK_ERROR("cannot save child.ask: a host call", compile(AskingInside{}, few).save(path));
  CHECK_ERROR("cannot save ask: a host call", compile(Asking{}, few).to_bytes());
  CHECK(read_file(path) == "old");

  const Bytes bytes = compile(Halving{}, few).to_bytes();
  CHECK(Instance{loaded(bytes, {.operators = {halved}})}.run(floats({1, 4})) == Elements{{0.5, 2}});
  check_fails(load(bytes).status(), "unknown operator halved");
}

TEST_CASE("a saved object reaches the loader of its kind, and a missing loader is named") {
  const Program program = compile(AskingInside{}, few);
  const Bytes bytes = file_of(detail::image_of(program), {.objects = {{1, {"test::Oracle", "its state"}}}});
  const auto echo = [](const detail::ObjectLoader&, std::string_view state) noexcept {
    return Result<detail::Ref<detail::HostObject>>{Status::failure("got ", state)};
  };
  check_fails(load(bytes).status(), "child: the program needs test::Oracle");
  check_fails(load(bytes, {.objects = {{"test::Oracle", echo}}}).status(), "child: got its state");
  check_fails(load(bytes, {.objects = {{"test::Oracle", echo, true}}}).status(), "needs test::Oracle");
  check_fails(load(file_of(detail::image_of(program))).status(), "child.ask, which nothing provides");
}

TEST_CASE("a file that is cut at any length or changed at any byte gives an error or a clean run") {
  const Bytes whole = shipped().to_bytes({.metadata = {{"a", "1"}, {"b", "2"}}});
  const Program::LoadOptions options{.limits = {.instance_bytes = 1 << 16}};
  const std::vector<double> zeros(1 << 13);
  int runs = 0;
  const auto use = [&](const Bytes& bytes) {
    const Result<Program> program = load(bytes, options);
    if (!program) return false;
    Result<Instance> model = Instance::create(*program, {.instruction_budget = 200});
    REQUIRE(model);
    for (const Method& method : program->methods()) {
      std::vector<View> inputs;
      for (const Method::Port& port : method.inputs())
        inputs.emplace_back(zeros.data(), port.spec.dtype, port.spec.shape());
      runs += static_cast<bool>(model->invoke(method, inputs));
    }
    return true;
  };
  int accepted_cuts = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    Bytes cut(whole.begin(), whole.begin() + static_cast<std::ptrdiff_t>(at));
    accepted_cuts += use(cut);
    if (at >= sizeof(FileHeader)) accepted_cuts += use(changed(cut, [&](Bytes& file) { header_of(file).size = at; }));
    for (const int step : {1, 128, 255})
      use(changed(whole, [&](Bytes& file) { file[at] = static_cast<unsigned char>(file[at] + step); }));
  }
  CHECK(accepted_cuts == 0);
  // Names, weights and padding may change, so the test reaches the interpreter and not only the verifier.
  CHECK(runs > 500);
}

}  // namespace
