// Multiply-adds are half of what torch.utils.flop_counter gives for the same layer, unless a formula is shown.
#include "support/checks.hpp"

namespace {
namespace costs {

using namespace wick;
using namespace wick::test;

struct Digits {
  nn::Linear fc1{64, 32};
  nn::Linear fc2{32, 10};
  WICK_MODULE(Digits, fc1, fc2);
  constexpr Tensor forward(const Tensor& x) const { return softmax(fc2(relu(fc1(x))), -1); }
};

TEST_CASE("cost_of counts a static graph, a traced one and their leaves alike") {
  static_assert(cost_of(static_trace<Digits, spec<float, 1, 64>>) == Cost{2410, 2368, 0});
  constexpr auto rows = spec<float, dim("batch", 10), 64>;
  CHECK(cost_of(trace(Digits{}, rows)) == Cost{2410, 23680, 0});
  const Graph leaves = Tracer{}.trace(Digits{}, rows);
  CHECK(cost_of(leaves) == Cost{2410, 23680, 0});
  CHECK(cost_of(leaves, leaves.nodes()[1]).multiply_adds == 20480);
  CHECK_ERROR("node -1 is not in the graph", cost_of(leaves, Node::none));
}

TEST_CASE("cost_of counts convolutions") {
  CHECK(cost_of(trace(nn::Conv1d{4, 6, 3, {.stride = 2, .padding = 1, .groups = 2}}, spec<float, 2, 4, 11>)) ==
        Cost{42, 432, 0});
  CHECK(cost_of(trace(nn::Conv2d{4, 6, 3, {.dilation = 2}}, spec<float, 2, 4, 9, 8>)) == Cost{222, 8640, 0});
  CHECK(cost_of(trace(nn::ConvTranspose1d{4, 6, 3, {.stride = 2, .groups = 2}}, spec<float, 2, 4, 5>)) ==
        Cost{42, 360, 0});
  CHECK(cost_of(trace(nn::ConvTranspose2d{4, 6, 3, {.stride = 2, .padding = 1}}, spec<float, 1, 4, 5, 3>)) ==
        Cost{222, 3240, 0});
  const nn::CausalConv1d causal{4, 6, 3, {.dilation = 4, .groups = 2}};
  const std::int64_t history_and_position = 4 * causal.history.numel().value() + 8;
  CHECK(cost_of(trace(causal, spec<float, 1, 4, 5>)) == Cost{42, 180, history_and_position});
}

TEST_CASE("cost_of counts recurrent layers and attention") {
  CHECK(cost_of(trace(nn::LSTM{3, 5, {.num_layers = 2, .bidirectional = true}}, spec<float, 7, 2, 3>)) ==
        Cost{1080, 12880, 0});
  CHECK(cost_of(trace(nn::GRU{3, 5}, spec<float, dim("steps", 7), 2, 3>)) == Cost{150, 1680, 0});
  const auto attend = [](const Tensor& q, const Tensor& k, const Tensor& v) {
    return scaled_dot_product_attention(q, k, v, {}, 0, /*is_causal=*/true, {}, /*enable_gqa=*/true);
  };
  CHECK(cost_of(trace(attend, spec<float, 2, 4, 5, 8>, spec<float, 2, 2, 7, 8>, spec<float, 2, 2, 7, 6>)) ==
        Cost{0, 3920, 0});
}

struct Controlled {
  nn::Linear shared{4, 4};
  nn::Linear unused{4, 4};
  Buffer scale{spec<float, 4>};
  Buffer last{spec<float, 4>};
  State offset{spec<double, 3>};
  WICK_MODULE(Controlled, shared, unused, scale, last, offset);

  Tensor forward(const Tensor& xs) {
    const auto step = [&](const Tensor& h, const Tensor& x) {
      const Tensor next = cond(x.sum() > 0, [&] { return shared(h); }, [&] { return shared(shared(h)); });
      return std::pair{next, next};
    };
    const Tensor h = scan(step, scale * 2, xs).first;
    last =
        while_loop([&](const Tensor& v) { return shared(v).sum() < 9; }, [&](const Tensor& v) { return shared(v); }, h);
    return matmul(xs, shared.weight.t()) + offset.sum();
  }
};

TEST_CASE("cost_of follows control flow, and counts each member that is used once") {
  constexpr int scanned = 10 * 2 * 16;
  constexpr int looped = 2 * 16;
  CHECK(cost_of(trace(Controlled{}, spec<float, dim("steps", 10), 4>)) == Cost{20, scanned + looped + 160, 16 + 24});
}

TEST_CASE("cost_of saturates") {
  const auto cube = [](const Tensor& x) { return matmul(matmul(x, x), x); };
  CHECK(cost_of(trace(cube, spec<float, 1 << 20, 1 << 20>)).multiply_adds == std::int64_t{1} << 61);
  CHECK(cost_of(trace(cube, spec<float, 1 << 24, 1 << 24>)).multiply_adds == std::numeric_limits<std::int64_t>::max());
}

std::int64_t multiply_adds_of(std::string_view name, const std::vector<Spec>& operands,
                              const std::vector<detail::AttributeArgument>& attributes = {}) {
  Graph graph = trace([](const std::vector<Tensor>& /*operands*/) {}, operands);
  graph.insert(graph.output(), name, graph.inputs(), attributes);
  return cost_of(graph).multiply_adds;
}

TEST_CASE("cost_of counts a fused operator as those that it stands for") {
  const auto f = [](auto... sizes) { return Spec{DType::f32, {sizes...}}; };
  CHECK(multiply_adds_of("fused_linear", {f(5, 3), f(3, 4), f(4)}, {0, 0, 6, true}) == 5 * 3 * 4);
  CHECK(multiply_adds_of("reduced_linear", {f(5, 8), {DType::u8, {4, 8}}, f(12)}) == 5 * 8 * 4);
  const auto words = [](auto... sizes) { return Spec{DType::i32, {sizes...}}; };
  CHECK(multiply_adds_of("quantized_linear", {f(5, 8), {DType::u8, {1, 1, 512}}, {DType::bf16, {1, 1, 16}}, f(8)},
                         {0, 0, 6, 4}) == 5 * 8 * 4);
  CHECK(multiply_adds_of("integer_linear", {words(5, 2), words(3, 2, 1, 1), f(3), f(3), f(1, 2)}) == 5 * 8 * 3);
  CHECK(multiply_adds_of("integer_conv2d", {words(2, 6, 6, 2), words(4, 2, 3, 3), f(4), f(4), f(2, 2)}) ==
        2 * 16 * 4 * 72);
  CHECK(multiply_adds_of("integer_expanded_depthwise",
                         {words(1, 5, 5, 1), f(16, 1, 3, 3), f(16), f(16), words(16, 1, 1, 1), f(16), f(16), f(1, 2)},
                         {0, 0, 6, 16}) == 25 * 16 * 4 + 9 * 16 * 9);
  CHECK(multiply_adds_of("conv2d_channels_last", {f(2, 6, 6, 3), f(4, 3, 3, 3), f(4), f(4)}) == 2 * 16 * 4 * 27);
  CHECK(multiply_adds_of("conv2d_weight_gradient", {f(2, 3, 6, 6), f(2, 4, 4, 4)}, {1, 1, 0, 0, 1, 1, 0, 0, 1, 3, 3}) ==
        2 * 16 * 4 * 27);
  CHECK(multiply_adds_of("expanded_depthwise",
                         {f(1, 5, 5, 4), f(16, 1, 3, 3), f(16), f(16), f(16, 4, 1, 1), f(16), f(16)},
                         {0, 0, 6, 16}) == 25 * 16 * 4 + 9 * 16 * 9);
  CHECK(multiply_adds_of("fused_conv1d", {f(1, 2, 7), f(3, 2, 3), f(3), f(1, 4, 5), f(3, 4, 1)}) == 15 * 6 + 15 * 4);
  CHECK(multiply_adds_of("fused_causal_conv1d", {f(1, 2, 2), {DType::i64}, f(1, 2, 7), f(3, 2, 3), f(3), f(1, 3, 7)}) ==
        21 * 6);
  CHECK(multiply_adds_of("gru_sequence", {f(7, 3), f(2), f(6, 2), f(6), f(6, 3), f(6)}) == 7 * (6 * 2 + 6 * 3));
  CHECK(multiply_adds_of("lstm_cell", {f(1, 3), f(1, 2), f(1, 2), f(8, 2), f(8), f(8, 3), f(8)}) == 8 * 2 + 8 * 3);
  CHECK(multiply_adds_of("gru_cell", {f(1, 6), f(1, 2), f(6, 2), f(6)}) == 6 * 2);
  constexpr std::int64_t all = detail::max_elements;
  for (const std::int64_t length : {std::int64_t{7}, all})
    CHECK(multiply_adds_of("fused_attention", {f(1, 5, 2, 4), f(1, 9, 2, 4), f(1, 9, 2, 6)},
                           {0, 0, 0, 0, 1, 0, all, 1, 0, all, 1, 0, all, length, length, 1}) ==
          (length == all ? 9 : 7) * 2 * 5 * (4 + 6));
}

}  // namespace costs
}  // namespace
