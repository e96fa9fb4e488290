// Random networks of the layers that the fusion passes look for must give what they give eagerly. Their values have
// second users, are broadcast, have a dynamic batch, and lie on both sides of writes and of control flow.
#include <map>
#include <random>

#include "passes/graph_count.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct RandomLayers {
  static constexpr int channels = 16;
  static constexpr int side = 12;

  std::uint32_t seed = 0;
  nn::Conv2d dense{channels, channels, 3, {.padding = 1}};
  nn::Conv2d pointwise{channels, channels, 1};
  nn::Conv2d depthwise{channels, channels, 3, {.padding = 1, .groups = channels, .bias = false}};
  nn::Conv1d along{channels, channels, 3, {.padding = 1}};
  nn::Conv1d across{channels, channels, 1};
  nn::CausalConv1d causal{channels, channels, 2, {.dilation = 3}};
  nn::Linear linear{side, side};
  nn::Linear from_input{channels, 4 * channels};
  nn::Linear from_state{side, 4 * channels};
  nn::GRUCell gru{channels, channels};
  State bias{spec<float, channels>, 0.25};
  State image{1, channels, side, side};
  WICK_MODULE(RandomLayers, seed, dense, pointwise, depthwise, along, across, causal, linear, from_input, from_state,
              gru, bias, image);

  std::vector<Tensor> forward(const Tensor& x, const Tensor& flag) {
    std::minstd_rand random{seed + 1};
    random.discard(3);
    Builder builder{*this, random, flag, {x}};
    for (int step = 0; step < 7; ++step) builder.values.push_back(builder.next(0));
    return {builder.values.back(), builder.any(), bias, image};
  }

  /// Each statement draws at most one number, since C++ does not order a call's arguments.
  struct Builder {
    RandomLayers& net;
    std::minstd_rand& random;
    Tensor flag;
    std::vector<Tensor> values;

    std::size_t below(std::size_t count) { return random() / 16 % count; }
    Tensor any() { return values[below(values.size())]; }
    Tensor recent() { return below(3) == 0 ? any() : values.back(); }

    static Tensor rows(const Tensor& x) { return x.flatten(2); }
    static Tensor first(const Tensor& x) { return x.sum({0}, true); }
    static Tensor column(const Tensor& x) { return x.reshape({channels, 1, 1}); }

    /// Sometimes it gets a second user.
    Tensor keep(const Tensor& x) {
      if (below(6) == 0) values.push_back(x);
      return x;
    }

    void maybe_write(const Tensor& x) {
      const std::size_t choice = below(10);
      if (choice == 0) net.bias = tanh(x.sum({0, 2, 3}) / 100 + net.bias);
      if (choice == 1) net.image = tanh(net.image * 0.5 + first(x));
    }

    /// What an epilogue takes, and what only resembles that.
    Tensor ending(Tensor x, const Tensor& residual) {
      const std::size_t sum = below(5);
      if (sum == 0) x = x + residual;
      if (sum == 1) x = residual + x;
      if (sum == 2) x = x + first(residual);
      const std::size_t limit = below(4);
      if (limit == 0) x = relu(x);
      if (limit == 1) x = clamp(x, -0.5, 0.75);
      const std::size_t activation = below(4);
      return activation == 0 ? tanh(x) : activation == 1 ? silu(x) : x;
    }

    Tensor convolve(const Tensor& x) {
      switch (below(5)) {
        case 0: return net.dense(x);
        case 1: return net.pointwise(x);
        case 2: return net.depthwise(keep(relu(net.pointwise(x))));
        case 3: return net.depthwise(conv2d(x, net.pointwise.weight, net.bias));
        default: return conv2d(net.pointwise(x), net.depthwise.weight, net.bias, 1, 1, 1, channels);
      }
    }

    Tensor normalise(const Tensor& x) {
      const Tensor shift = below(3) == 0 ? Tensor{net.bias} : Tensor{*net.along.bias};
      return batch_norm(x, exp(*net.dense.bias), shift, *net.across.bias, exp(*net.pointwise.bias));
    }

    Tensor attend(const Tensor& x, const Tensor& other) {
      const Tensor query = x.transpose(1, 2);
      const Tensor keys = other.transpose(1, 2).narrow(2, 0, to_size(flag.to(DType::i64) + 5, channels));
      return scaled_dot_product_attention(query, keys, keys).transpose(1, 2);
    }

    /// An LSTM whose `h` is narrower than its `c`, or a GRU.
    Tensor recur(const Tensor& x) {
      const Tensor row = tanh(first(x).mean({2, 3}));
      const Tensor state = net.bias.unsqueeze(0);
      if (below(2) == 0) return column(net.gru(row, state));
      const auto [i, f, g, o] = (net.from_input(row) + net.from_state(row.narrow(1, 0, side))).chunk<4>(-1);
      const Tensor c = sigmoid(f) * state + sigmoid(i) * tanh(g);
      net.bias = c.squeeze(0);
      return column(sigmoid(o) * tanh(c));
    }

    /// What a region adds is out of sight after it.
    Tensor inside(const Tensor& x, int depth) {
      const std::vector<Tensor> outer = values;
      values.push_back(x);
      values.push_back(next(depth + 1));
      Tensor result = next(depth + 1);
      values = outer;
      return result;
    }

    /// Eager control flow calls a function any number of times, so each call draws the same numbers.
    auto region(int depth) {
      return [this, depth, start = random()](const Tensor& x) {
        const std::minstd_rand outer = std::exchange(random, std::minstd_rand{start});
        Tensor result = inside(x, depth);
        random = outer;
        return result;
      };
    }

    Tensor control(const Tensor& x, int depth) {
      const auto one = region(depth);
      const auto other = region(depth);
      if (below(2) == 0) return cond(flag, [&] { return one(x); }, [&] { return other(x); });
      using Carried = std::pair<Tensor, Tensor>;
      const auto test = [&](const Carried& now) { return (now.second < 2) & (abs(now.first * 2 + 1).sum() >= 0); };
      const auto body = [&](const Carried& now) { return Carried{tanh(one(now.first)), now.second + 1}; };
      return while_loop(test, body, Carried{x, flag.to(DType::i64)}).first;
    }

    Tensor layer(const Tensor& x, const Tensor& other, int depth) {
      switch (below(depth == 0 ? 16 : 14)) {
        case 0: return normalise(keep(convolve(x)));
        case 1: return max_pool2d(convolve(x), 3, 1, 1);
        case 2: return cat({convolve(x), other}, 1).narrow(1, 5, channels);
        case 3: return convolve(x) * sigmoid(other.mean({2, 3}, true)) + column(net.bias);
        case 4: return prelu(convolve(x).permute({0, 2, 3, 1}).permute({0, 3, 1, 2}), net.bias);
        case 5: return net.linear(x);
        case 6: return matmul(x, net.image.select(0, 0).select(0, 1) / 4) + *net.linear.bias;
        case 7: return ending(net.along(rows(x)) + net.across(rows(other)), rows(x)).reshape_as(x);
        case 8: {
          const Tensor early = rows(first(other));
          const Tensor sum = net.causal(rows(first(x))) + net.across(early);
          return x + ending(sum, early).reshape({channels, side, side});
        }
        case 9: return attend(x, other);
        case 10: return x * recur(other);
        case 11: return maximum(keep(tanh(x) * other), x - net.image) * 0.5;
        case 12:
        case 13: return convolve(x);
        default: return control(x, depth);
      }
    }

    Tensor next(int depth) {
      const Tensor x = recent();
      const Tensor other = any();
      const Tensor y = keep(layer(x, other, depth));
      maybe_write(other);
      return ending(y, any());
    }
  };
};

/// Fused operators round differently, by a little of the largest element.
bool is_near(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return false;
  return expected.numel() == 0 || allclose(actual, expected, 0, 1e-4 * (1 + abs(expected).amax().item<double>()));
}

TEST_CASE("random networks give the same results eagerly and fused") {
  constexpr int channels = RandomLayers::channels;
  constexpr int side = RandomLayers::side;
  std::map<std::string_view, int> seen{{"conv2d_channels_last", 0}, {"expanded_depthwise", 0}, {"fused_conv1d", 0},
                                       {"fused_causal_conv1d", 0},  {"fused_linear", 0},       {"fused_attention", 0},
                                       {"pointwise_chain", 0},      {"lstm_cell", 0},          {"gru_cell", 0}};
  for (std::uint32_t seed = 0, graphs = random_graph_count(48); seed < graphs; ++seed) {
    RandomLayers eager{seed};
    initialize(eager, seed);
    const bool is_dynamic = seed % 2 == 0;
    const bool is_tightened = seed % 4 == 0;
    const Spec images{DType::f32,
                      {is_dynamic ? dim("batch", is_tightened ? 9 : 2) : Dimension{2}, channels, side, side}};
    const Graph graph = trace(eager, images, spec<bool>);
    const Program program = compile(eager, graph);
    CHECK((operators_of(graph) | operators_of(program)) == operators_of(graph));
    for (auto& [name, count] : seen) count += operators_of(program).contains(name) ? 1 : 0;
    Instance fused{is_tightened ? detail::value_or_raise(program.with_bounds({dim("batch", 2)})) : program};
    for (int call = 0; call < 3; ++call) {
      INFO("seed ", seed, ", call ", call, "\n", graph);
      const Tensor x = random_tensor({is_dynamic ? 2 - call : 2, channels, side, side}, seed + 1);
      const Tensor flag = full({}, call == 1, DType::boolean);
      detail::fill_arena_with_nan(fused);
      CHECK(std::ranges::equal(fused.run<std::vector<Tensor>>(x, flag), eager(x, flag), is_near));
    }
  }
  for (const auto& entry : seen) {
    INFO(entry.first);
    CHECK(entry.second > 2);
  }
}

}  // namespace
