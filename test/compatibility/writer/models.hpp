// The modules that go through `compile`. models.py gives their weights, and has the same computations in PyTorch.
#pragma once

#include "compatibility/application.hpp"

namespace wick::test::compatibility {

struct Tilt {
  Parameter slope{3};
  WICK_MODULE(Tilt, slope);
  Tensor forward(const Tensor& x, const std::vector<Tensor>& less) const { return x * slope - less[0]; }
};

struct Desk {
  Parameter scale{3};
  Buffer offset{3};
  Buffer peak{3};
  State total{spec<float, 3>, 1.0};
  State cache{3, 3};
  State filled{spec<std::int64_t>};
  Attribute<double> gain{1.5};
  int repeats = 2;
  std::vector<nn::Linear> layers{{3, 4}, {4, 3}};
  nn::ModuleDict<nn::Linear> heads{{"left", nn::Linear{3, 2}}};
  std::optional<nn::Linear> absent{};
  Interface<Shaper> shaper{Tilt{}};
  nn::CausalConv1d echo{1, 2, 3, {.dilation = 2}};
  Generator generator{};
  WICK_MODULE(Desk, scale, offset, peak, total, cache, filled, gain, repeats, layers, heads, absent, shaper, echo,
              generator, method(forward, x), method(accumulate, x), method(append, row), method(clear),
              method(score, batch), method(gather_up, parts, arg(first, std::nullopt), arg(second, std::nullopt)),
              method(amplify, x, shift, arg(by, 2.5), arg(times, 3)), method(branch, x), method(halve, x),
              method(running, xs), method(logged, x), method(stream, samples), method(draw), method(resize, x, y),
              overload(mix, Tensor(Tensor), a), overload(mix, Tensor(Tensor, Tensor), a, b),
              property(percent, set_percent));

  Tensor forward(const Tensor& x) const {
    return shaper(layers[1](tanh(layers[0](x * scale + offset))), std::vector<Tensor>{ones({})}) * gain;
  }

  Tensor accumulate(const Tensor& x) {
    total += x;
    peak = maximum(peak, x);
    return total * repeats;
  }

  Tensor append(const Tensor& row) {
    cache = index_copy(cache, 0, filled.reshape({1}), row);
    filled += 1;
    return cache.narrow(0, 0, to_size(filled, 3));
  }

  void clear() { filled = filled * 0; }

  Scores score(const Batch& batch) const {
    const Tensor logits = heads["left"](batch.x) + batch.bonus;
    return {logits, logits.argmax(-1)};
  }

  std::vector<Tensor> gather_up(const std::vector<Tensor>& parts, const std::optional<Tensor>& first,
                                const std::optional<Tensor>& second) const {
    return {parts[0] + parts[1], first.value_or(parts[0] - parts[1]), second.value_or(parts[1])};
  }

  Tensor amplify(const Tensor& x, Scalar shift, Scalar by, Scalar times) const { return (x + shift) * by * times; }

  Tensor branch(const Tensor& x) const {
    return cond(x.sum() > 0.0, [&] { return x * 2; }, [&] { return x - 1; });
  }

  Tensor halve(const Tensor& x) const {
    return while_loop([](const Tensor& z) { return z.amax() > 1.0; }, [](const Tensor& z) { return z / 2; }, x);
  }

  std::pair<Tensor, Tensor> running(const Tensor& xs) const {
    const auto [last, ys] =
        scan([](const Tensor& h, const Tensor& x) { return std::pair{h / 2 + x, h}; }, zeros({3}), xs);
    return {last, ys};
  }

  Tensor logged(const Tensor& x) const {
    print("a line that is not saved: {}", cosh(x));
    check(x > 0.0, "the input is positive");
    return x + 1;
  }

  Tensor stream(const Tensor& samples) { return tanh(echo(samples)); }

  Tensor draw() { return rand({3}, generator); }

  /// Its attributes are sizes that are known only in a call, in a list and before one.
  Tensor resize(const Tensor& x, const Tensor& y) const {
    const Tensor joined = pad(cat({x, y}, 0).reshape({3, x.size(0) + y.size(0)}), {y.size(0), 1});
    return joined.slice(1, x.size(0), joined.size(1)) + arange(2 * y.size(0) + 1);
  }

  Tensor mix(Tensor a) const { return a * gain; }
  Tensor mix(Tensor a, Tensor b) const { return mix(a + b); }
  Scalar percent() const { return gain * 100; }
  void set_percent(Scalar value) { gain = value / 100; }
};

struct FakeLedger {
  explicit FakeLedger(const FlatState& /*state*/) {}
  int add(const std::vector<Tensor>& /*amounts*/) { return 0; }
  Tensor contents() const { return zeros({unknown_size(32)}, DType::f64); }
};

struct Quarter {
  WICK_MODULE(Quarter);
  Tensor forward(const Tensor& x) const { return x / 4; }
};

struct DividerCompiler {
  using Runner = Divider;

  std::vector<unsigned char> compile(const BackendGraph& method) const {
    const Divider runner{method.handle(method.graph().producer(method.graph().outputs()[0])), 4};
    const auto* bytes = reinterpret_cast<const unsigned char*>(&runner);
    return {bytes, bytes + sizeof runner};
  }
};

struct Counter {
  State sum{3};
  WICK_MODULE(Counter, sum);
  Tensor forward(const Tensor& x) {
    sum += x;
    return sum;
  }
};

struct Rack {
  Opaque<Ledger> ledger;
  ProgramModule lowered;
  ProgramModule nested;
  WICK_MODULE(Rack, ledger, lowered, nested, method(book, x), method(divide, x), method(count, x), method(blend, x, y));

  std::pair<Tensor, Scalar> book(const Tensor& x) {
    const Scalar entries = ledger.add(std::vector<Tensor>{x, x * x});
    return {ledger.contents(), entries};
  }
  Tensor divide(const Tensor& x) const { return lowered(x) + 1; }
  Tensor count(const Tensor& x) { return nested(nested(x)); }
  auto blend(const Tensor& x, const Tensor& y) const {
    return std::pair{blended(x, x.size(0) - 1, 0.5, true, 7, {y, x}), blended(x, 1, -2.0, false, std::nullopt, {y})};
  }
};

/// Layers as the passes leave them.
struct Networks {
  nn::Conv2d stem{3, 16, 3, {.padding = 1}};
  nn::Conv2d expand{16, 32, 1};
  nn::Conv2d depthwise{32, 32, 3, {.padding = 1, .groups = 32}};
  nn::Embedding table{11, 8};
  nn::TransformerEncoderLayer encoder{8, 2, {.dim_feedforward = 16, .batch_first = true}};
  nn::LSTM lstm{8, 5};
  nn::GRU gru{5, 4};
  WICK_MODULE(Networks, stem, expand, depthwise, table, encoder, lstm, gru, method(see, image), method(read, ids),
              method(hear, frames), method(slope, image));

  Tensor see(const Tensor& image) const {
    return max_pool2d(silu(depthwise(relu(expand(hardswish(stem(image)))))), 2).mean({2, 3});
  }
  Tensor read(const Tensor& ids) { return encoder(table(ids)); }
  Tensor hear(const Tensor& frames) { return std::get<0>(gru(std::get<0>(lstm(frames)))); }
  Tensor slope(const Tensor& image) const {
    return grad([&](const Tensor& x) { return sin(avg_pool2d(stem(x), 2)).sum(); })(image);
  }
};

}  // namespace wick::test::compatibility
