#include <map>
#include <unordered_map>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Batch = std::map<std::string, Tensor>;
constexpr auto head_spec = spec<float, 2>;

struct Heads {
  WICK_MODULE(Heads, method(forward, batch));
  Batch forward(const Batch& batch) const {  // NOLINT(readability-convert-member-functions-to-static)
    return {{"sum", batch.at("a") + batch.at("b.c")}, {"", batch.at("a") - batch.at("b.c")}};
  }
};

TEST_CASE("V49: a dictionary is an argument and a result, with the keys that it was traced with") {
  const Batch example{{"a", zeros({2})}, {"b.c", zeros({2})}};
  const Batch batch{{"a", floats({10, 20})}, {"b.c", floats({1, 2})}};
  const auto check = [](const Batch& result) {
    REQUIRE(result.size() == 2);
    CHECK(result.at("sum") == Elements{{11, 22}});
    CHECK(result.at("") == Elements{{9, 18}});
  };
  in_every_way(Heads{}, [&](auto& run) { check(run.template run<Batch>(batch)); }, example);
  auto fast = jit(Heads{});
  fast(example);
  check(fast(batch));

  const auto bytes = compile(Heads{}, std::map<std::string, Spec>{{"a", head_spec}, {"b.c", head_spec}}).to_bytes();
  const auto program = Program::from_bytes(bytes.data(), bytes.size());
  Instance model{*program};
  CHECK(program->methods()[0].schema() == "forward(Dict(str, Tensor) batch) -> Dict(str, Tensor)");
  CHECK(program->methods()[0].inputs()[1].name == "batch.b.c");
  CHECK(program->methods()[0].outputs()[1].name == "output.sum");
  check(model.run<Batch>(std::unordered_map<std::string, Tensor>{batch.begin(), batch.end()}));
  CHECK_ERROR("other keys", model.run<Batch>(Batch{{"a", zeros({2})}, {"b", zeros({2})}}));
  CHECK_ERROR("is not what", model.run<std::vector<Tensor>>(batch));
  CHECK_ERROR("is not what", model.run<std::map<int, Tensor>>(batch));
}

TEST_CASE("V49: dictionaries nest, have integers as keys, and are differentiated") {
  using Levels = std::unordered_map<int, std::vector<Tensor>>;
  const auto pick = [](const Levels& levels) { return levels.at(-10)[1] * levels.at(2)[0]; };
  const Tensor x = floats({1, 2});
  Instance model{compile(pick, Levels{{2, {x}}, {-10, {x, x}}})};
  CHECK(model.run(Levels{{-10, {x, x * 3}}, {2, {x + 1}}}) == Elements{{6, 18}});

  const Batch gradients =
      grad([](const Batch& b) { return (b.at("u") * b.at("v")).sum(); })(Batch{{"u", x}, {"v", x * 5}});
  CHECK(gradients.at("u") == Elements{{5, 10}});
  CHECK(gradients.at("v") == Elements{{1, 2}});
}

struct Wrapped {
  Tensor value;
  Wrapped(const Tensor& tensor) : value{tensor} {}
};

TEST_CASE("V49: an example that converts to the parameter is an input, and only a concrete one is frozen") {
  const Tensor x = floats({1, 2});
  CHECK(Instance{compile([](const Wrapped& w) { return w.value * 2; }, x)}.run(x * 10) == Elements{{20, 40}});

  nn::LSTM lstm{2, 2};
  initialize(lstm);
  using Result = std::tuple<Tensor, std::tuple<Tensor, Tensor>>;
  const Tensor row = x.unsqueeze(0);
  const std::tuple state{row, -row};
  Instance recurrent{compile(lstm, row, std::tuple{row * 0, row * 0})};
  CHECK(std::get<0>(recurrent.run<Result>(row, state)) == Near{std::get<0>(lstm(row, state))});

  Instance frozen{compile([](const Tensor& y, const Wrapped& w) { return y + w.value; }, x, concrete(Wrapped{x}))};
  CHECK(frozen.run(x * 10) == Elements{{11, 22}});
  Instance fixed{compile([](const Batch& batch) { return batch.at("a") * 2; }, concrete(Batch{{"a", x}}))};
  CHECK(fixed.run(Batch{{"a", x}}) == Elements{{2, 4}});
  CHECK_ERROR("is fixed at", fixed.run(Batch{{"a", -x}}));
}

}  // namespace
