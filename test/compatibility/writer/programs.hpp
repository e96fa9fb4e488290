// How each kind of file is compiled and saved.
#pragma once

#include "assembler.hpp"
#include "models.hpp"

namespace wick::test::compatibility {

inline constexpr auto three = spec<float, 3>;

inline Program compile_desk(const std::string& weights) {
  Desk desk;
  load_weights(desk, weights, {.allow_missing = true});
  Tilt tilt;
  tilt.slope = tensor({0.5F, -2.F, 3.F});
  desk.shaper = Interface<Shaper>{tilt};
  desk.generator.seed = 42;
  constexpr auto rows = spec<float, dim("rows", 8), 3>;
  return compile(
      desk, method<"forward">(rows), method<"accumulate">(three), method<"append">(spec<float, 1, 3>),
      method<"clear">(), method<"score">(Batch{zeros({2, 3}), zeros({2})}),
      method<"gather_up">(std::vector<Tensor>{zeros({3}), zeros({3})}), method<"amplify">(three, spec<double>),
      method<"branch">(three), method<"halve">(three), method<"running">(rows), method<"logged">(three),
      method<"stream">(spec<float, 1, 1, dim("samples", 16)>), method<"draw">(),
      method<"resize">(rows, spec<float, dim("more", 4), 3>), method<"mix">(three), method<"mix">(three, three));
}

inline Program compile_rack() {
  Ledger ledger{true, 5, 0.5, "wick", tensor({1.F, 2.F, 3.F}), {}, 9, {}, {-3, 0.25F}, {{1, 2}, {4, 8}}, {}};
  ledger.notes = {{"flag", true},
                  {"integer", -6},
                  {"real", 0.125},
                  {"text", std::string{"note"}},
                  {"tensor", tensor({10.0})},
                  {"tensors", std::vector<Tensor>{tensor({1}), tensor({11.0, 12.0})}}};
  const Rack rack{Opaque<Ledger>{ledger}, ProgramModule{to_backend(DividerCompiler{}, Quarter{}, three)},
                  ProgramModule{compile(Counter{}, three)}};
  FakeRegistry fakes;
  fakes.add<Ledger, FakeLedger>();
  constexpr auto samples = spec<float, dim("samples", 8)>;
  return compile(rack, method<"book">(three), method<"divide">(three), method<"count">(three),
                 method<"blend">(samples, samples), fakes);
}

inline Program compile_networks(const std::string& weights, WeightType type) {
  Networks networks;
  load_weights(networks, weights);
  return compile(networks, method<"see">(spec<float, dim("batch", 2), 3, 8, 8>),
                 method<"read">(spec<std::int64_t, 1, dim("tokens", 6)>),
                 method<"hear">(spec<float, dim("frames", 5), 1, 8>), method<"slope">(spec<float, 1, 3, 4, 4>),
                 CompileOptions{.weights = type});
}

inline void write(const std::string& kind, const std::string& source, const std::string& stem) {
  if (kind == "recipe") return Assembler{}.assemble(read_lines(source)).save(stem + ".wick", {.debug = false});
  if (kind == "networks") {
    compile_networks(source, WeightType::f32).save(stem + ".wick");
    return compile_networks(source, WeightType::bf16).save(stem + ".bf16.wick", {.debug = false});
  }
  if (kind != "modules" && kind != "objects") throw std::runtime_error{"there is no kind " + kind};
  const Program program = kind == "modules" ? compile_desk(source) : compile_rack();
  program.save(stem + ".wick", {.metadata = {{"sample_rate", "48000"}, {"bytes", {'\0', '\xff'}}, {"empty", ""}}});
  program.save(stem + ".plain.wick", {.debug = false});
}

}  // namespace wick::test::compatibility
