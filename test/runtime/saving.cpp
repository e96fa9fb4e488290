// What a file records and leaves out, and the memory that loading it may take.
#include <wick/runtime/linked.hpp>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;
using FileBytes = std::vector<unsigned char>;

Result<Program> opened(const FileBytes& file, const Program::LoadOptions& options = {}) {
  return Program::from_bytes(file.data(), file.size(), options);
}

struct Nested {
  std::vector<Nested> inner;
  WICK_MODULE(Nested, inner);
  Tensor forward(const Tensor& x) const { return inner.empty() ? x : inner[0](x) + 1; }  // NOLINT(misc-no-recursion)
};

TEST_CASE("V16: what saves also loads by default, and a refusal gives the whole depth") {
  Nested root;
  Nested* last = &root;
  for (int depth = 0; depth < 140; ++depth) last = &last->inner.emplace_back();
  const FileBytes file = compile(root, spec<float, 1>, CompileOptions{.optimize = false}).to_bytes();
  CHECK(Instance{*opened(file)}.run(floats({2})) == Elements{{142}});
  // Each module and each list is a level.
  CHECK_ERROR("needs 281 levels of nesting, and limits.nesting is 9", *opened(file, {.limits = {.nesting = 9}}));
  CHECK(opened(file, {.limits = {.nesting = 281}}));

  const Program vast = compile([](const Tensor& x) { return x + 1; }, spec<float, dim("n", std::int64_t{1} << 33)>);
  CHECK_ERROR("cannot save what would not load", vast.to_bytes());
  const Program::LoadOptions wide{.limits = {.instance_bytes = std::uint64_t{1} << 37}};
  CHECK(opened(vast.to_bytes({.limits = wide.limits}), wide));
  CHECK_ERROR("limits.records is 1", vast.to_bytes({.limits = {.records = 1}}));
  CHECK_ERROR("limits.file_bytes is 99", vast.to_bytes({.limits = {.file_bytes = 99}}));
}

template <class Function>
struct Calling {
  WICK_MODULE(Calling);
  Tensor forward(const Tensor& x) const { return Function{}(x); }
};

TEST_CASE("V17: no file holds a folder") {
  constexpr auto twice = [](const Tensor& x) { return x + x; };
  for (const FileBytes& file :
       {compile(Calling<decltype(twice)>{}, spec<float, 1>).to_bytes(), compile(twice, spec<float, 1>).to_bytes()})
    CHECK(std::string(file.begin(), file.end()).find("runtime/") == std::string::npos);
  CHECK(text_of(trace(Calling<decltype(twice)>{}, spec<float, 1>)).find("runtime/") == std::string::npos);

  const std::pair<std::string_view, std::string_view> names[] = {
      {"Net<(lambda at /home/me/net.cpp:3:14)>", "Net<(lambda at net.cpp:3:14)>"},
      {R"(Net<(unnamed struct at C:\Code (x86)\a at b\net.cpp:1:2), (lambda at ../b.hpp:5:6)>)",
       "Net<(unnamed struct at net.cpp:1:2), (lambda at b.hpp:5:6)>"},
      {"Net<(lambda at net.cpp:3:14), Op<'/'>>", "Net<(lambda at net.cpp:3:14), Op<'/'>>"}};
  for (const auto& [spelled, wanted] : names) {
    std::string name{spelled};
    name.resize(detail::copy_without_folders(spelled, name.data()));
    CHECK(name == wanted);
  }
}

/// One weight under many epilogues and biases, or else with many scales, which packing multiplies into it.
struct Reusing {
  bool has_scales = false;
  Parameter filters{spec<float, 32, 32, 3, 3>, 0.5};
  Parameter matrix{spec<float, 32, 32>, 0.25};
  Parameter depthwise{spec<float, 32, 1, 19, 19>, 0.5};  ///< Its scales are part of its packed form.
  WICK_MODULE(Reusing, has_scales, filters, matrix, depthwise);

  Tensor forward(Tensor x) const {
    for (int step = 1; step <= 6; ++step) {
      x = has_scales ? conv2d(x, depthwise, std::nullopt, 1, 9, 1, 32) : conv2d(x, filters, std::nullopt, 1, 1);
      x = has_scales ? batch_norm(x, std::nullopt, std::nullopt, zeros({32}), full({32}, step, DType::f32))
                     : clamp_max(x, step);
    }
    x = x.mean({2, 3});
    for (int step = 1; step <= 6; ++step)
      x = step % 2 == 0 ? linear(x, matrix) : relu(linear(x, matrix, full({32}, step, DType::f32)));
    return x;
  }
};

TEST_CASE("V21: a weight is packed once for each layout") {
  const Program program = compile(Reusing{}, spec<float, 1, 32, 2, 2>);
  CHECK(detail::linked_of(program).packed_weights.size() == 2);
  double wanted = 6;
  for (int step = 1; step <= 6; ++step) wanted = 8 * wanted + (step % 2 == 0 ? 0 : step);
  CHECK(Instance{program}.run(ones({1, 32, 2, 2})) == Near{full({1, 32}, wanted)});
  const FileBytes file = program.to_bytes();
  constexpr std::size_t filter_bytes = sizeof(float) * 32 * 32 * 9;
  CHECK(opened(file)->required_bytes() < opened(file, {.pack_weights = false})->required_bytes() + 3 * filter_bytes);
}

TEST_CASE("V21: the limits cover all that loading takes") {
  const FileBytes file = compile(Reusing{.has_scales = true}, spec<float, 1, 32, 2, 2>).to_bytes();
  const Program program = *opened(file);
  const std::size_t needed = program.required_bytes();
  CHECK(opened(file, {.limits = {.program_bytes = needed}}));
  CHECK_ERROR("packing weights: limits.program_bytes is", *opened(file, {.limits = {.program_bytes = needed - 1}}));
  Program::LoadOptions tight{
      .limits = {.file_bytes = file.size(), .instance_bytes = Instance::required_bytes(program)}};
  CHECK_ERROR("limits.program_bytes is", *opened(file, tight));
  tight.limits.program_bytes = needed;
  CHECK(opened(file, tight));
  CHECK(opened(file, {.limits = {.file_bytes = ~std::uint64_t{0}, .instance_bytes = std::uint64_t{1} << 63}}));
}

TEST_CASE("V25: last attributes at their defaults are left out of a file") {
  const Tensor x = floats({-1, 3});
  const auto check_saved = [&](Tensor (*formula)(const Tensor&), unsigned given, const Elements& wanted) {
    const auto module = [formula](const Tensor& y) { return formula(y); };
    const auto bytes = compile(module, spec<float, dim("n", 2)>).to_bytes();
    const Program program = *opened(bytes);
    CHECK(program.method("forward")->code().operators.at(0).given == given);
    CHECK(Instance{program}.run(x) == wanted);
  };
  const auto soft = [](double value, double beta) { return std::log1p(std::exp(beta * value)) / beta; };
  check_saved([](const Tensor& y) { return softplus(y); }, 0, {{soft(-1, 1), soft(3, 1)}});
  check_saved([](const Tensor& y) { return softplus(y, 2, 20); }, 1, {{soft(-1, 2), soft(3, 2)}});
  check_saved([](const Tensor& y) { return softplus(y, 1, 2); }, 2, {{soft(-1, 1), 3}});
  // An operator has one entry, with as many attributes as any of its calls needs.
  check_saved([](const Tensor& y) { return softplus(softplus(y), 2); }, 1,
              {{soft(soft(-1, 1), 2), soft(soft(3, 1), 2)}});
  // The dynamic item of a list moves up behind what is left out.
  check_saved([](const Tensor& y) { return y + zeros(y.sizes()); }, 0, {{-1, 3}});
  check_saved([](const Tensor& y) { return layer_norm(y, {2}); }, 0, {{-1, 1}});
}

constexpr auto keeps_type = [](ShapeRule&, RuleType x, RuleSize) { return x; };
constexpr auto adds_number = [](View x, int by, Output y) { y.span<float>()[0] = x.span<float>()[0] + float(by); };
constexpr auto subtracts_number = [](View x, int by, Output y) { y.span<float>()[0] = x.span<float>()[0] - float(by); };
constexpr auto nudge_1 = wrap<"nudge">(adds_number, keeps_type);
constexpr auto nudge_2 = wrap<"nudge", 2>(subtracts_number, keeps_type);
constexpr auto nudge_3 = wrap<"nudge", 3>(subtracts_number, keeps_type);

TEST_CASE("V50: a wrapped function has a version, and upgraders bring older files up to it") {
  const Tensor x = floats({10});
  const FileBytes first = compile([](const Tensor& y) { return nudge_1(y, 3); }, x).to_bytes();
  const FileBytes second = compile([](const Tensor& y) { return nudge_2(y, 3); }, x).to_bytes();
  const auto negate = [](auto& call) { call.words[0] = -call.words[0]; };
  const Program::LoadOptions latest{.operators = {nudge_3},
                                    .upgraders = {{"nudge", 1, 2, 1, negate}, {"nudge", 2, 3, 1}}};
  CHECK(Instance{*opened(first, latest)}.run(x) == Elements{{13}});
  CHECK(Instance{*opened(second, latest)}.run(x) == Elements{{7}});
  CHECK(Instance{*opened(second, {.operators = {nudge_2}})}.run(x) == Elements{{7}});
  CHECK_ERROR("needs version 1 of the operator nudge, and this runtime has version 2",
              *opened(first, {.operators = {nudge_2}}));
  CHECK_ERROR("needs operator version 2", *opened(second, {.operators = {nudge_1}}));
  CHECK(compile([](const Tensor& y) { return nudge_1(y, 0); }, x).method("forward")->code().operators.at(0).given == 1);
}

TEST_CASE("V18: the value of a failed result is an error with its message") {
  Result<Program> missing = Program::load("no such file.wick");
  CHECK_ERROR("no such file.wick: cannot read", *missing);
  CHECK_ERROR("no such file.wick: cannot read", *std::as_const(missing));
  CHECK_ERROR("no such file.wick: cannot read", missing->realtime());
  CHECK_ERROR("no such file.wick: cannot read", std::as_const(missing)->realtime());
  CHECK_ERROR("there is no slot 'gain'", *compile([](const Tensor& x) { return x; }, spec<float, 1>).slot("gain"));
  CHECK_ERROR("the result holds no value", *Result<int>{Status{}});
  static_assert(std::is_same_v<decltype(*Result<int>{1}), int>);
}

TEST_CASE("V46: a span of another element type is an error that names both") {
  const std::int64_t numbers[] = {1, 2};
  CHECK_ERROR("the elements are i64, not f32", View{numbers, {2}}.span<float>());
  CHECK_ERROR("the elements are i64, not i32", View{numbers, {0}}.span<std::int32_t>());
  CHECK(View{}.span<bool>().empty());
  const auto check_both_ways = [](const char* message, const Tensor& x, Tensor (*formula)(const Tensor&)) {
    CHECK_CONTAINS(error_of([&] { return formula(x); }), message);
    CHECK_CONTAINS(error_of([&] { return Instance{compile([=](const Tensor& y) { return formula(y); }, x)}.run(x); }),
                   message);
  };
  check_both_ways("the elements are f64, not f32", ones({1}, DType::f64),
                  [](const Tensor& x) { return nudge_1(x, 1); });
  static constexpr auto miswrites = wrap<"miswrites">([](View, int, Output y) { y.span<double>()[0] = 1; }, keeps_type);
  check_both_ways("the kernel writes f64 to a result of f32", ones({1}),
                  [](const Tensor& x) { return miswrites(x, 1); });
}

}  // namespace
