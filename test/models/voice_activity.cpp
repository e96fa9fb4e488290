// The published Silero VAD weights, against PyTorch's outputs.
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "support/instruction_sets.hpp"
#include "support/paths.hpp"
#include "voice_activity/model.hpp"

namespace {

using wick::Tensor;
using wick::test::InstructionSetCap;

constexpr auto graph = wick::static_trace<silero::VoiceActivity, silero::frame>;
static_assert(graph.output_shape(0) == wick::Shape{1, 1});

}  // namespace

TEST_CASE("Silero VAD gives PyTorch's 250 probabilities, eagerly and from both traces, on every instruction set" *
          doctest::test_suite("models") * doctest::skip(!wick::test::has_shared_folder())) {
  const std::filesystem::path folder = wick::test::shared_folder() / "models/silero_vad";
  const Tensor input = wick::load_npy(folder / "input.npy");
  const Tensor expected = wick::load_npy(folder / "expected.npy");
  REQUIRE(expected.shape() == wick::Shape{250, 1, 1});
  silero::VoiceActivity net;
  wick::load_weights(net, folder / "weights.safetensors");

  const auto matching_calls = [&](const auto& call) {
    int count = 0;
    for (int i = 0; i < 250; ++i) count += wick::allclose(call(input.select(0, i)), expected.select(0, i), 1e-4, 1e-5);
    return count;
  };
  for (const std::string name : {"portable", "sse2", "avx2", "avx512"}) {
    CAPTURE(name);
    const InstructionSetCap cap{name.c_str()};
    wick::Instance at_start_up{wick::compile(net, silero::frame)};
    wick::Instance in_compiler{wick::compile(net, graph)};
    CHECK(matching_calls([&](const Tensor& x) { return at_start_up.run(x); }) == 250);
    CHECK(matching_calls([&](const Tensor& x) { return in_compiler.run(x); }) == 250);
    CHECK(matching_calls([&](const Tensor& x) { return net(x); }) == 250);
    wick::reset(net);
  }
}
