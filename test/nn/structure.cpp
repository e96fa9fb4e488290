// Containers, attention and indexing: what the conformance cases cannot show.
#include <limits>

#include <wick/kernels/table.hpp>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// Adds up what it has seen.
struct Accumulator {
  State total{2};
  WICK_MODULE(Accumulator, total);

  constexpr Tensor forward(const Tensor& x) { return total = total + x; }
};

struct Affine {
  double factor;
  double shift;
  WICK_MODULE(Affine, factor, shift);

  constexpr Tensor forward(const Tensor& x) const { return x * factor + shift; }
};

/// No two of its steps commute, so its result shows their order.
struct Containers {
  nn::Sequential<Affine, Accumulator, Affine> chain{{2, 1}, {}, {3, 0}};
  nn::ModuleList<Affine> list{{1, 1}, {2, 0}};
  nn::ModuleDict<Affine> dict{{"z", {1, -2}}, {"a", {10, 0}}};
  WICK_MODULE(Containers, chain, list, dict);

  constexpr Tensor forward(Tensor x) {
    x = chain(x);
    for (const Affine& layer : list) x = layer(x);
    for (const auto& [key, layer] : dict) x = layer(x);
    if (dict.contains("z") && !dict.contains("b") && list.contains(list[1]) && chain.contains(chain.get<1>()))
      x = chain.get<-1>()(list[-2](dict["z"](x)));
    return x + (chain.size() + list.size() + dict.size());
  }
};

struct Weighted {
  nn::Sequential<nn::Linear, nn::ReLU, nn::Linear> chain{{2, 3, {.bias = false}}, {}, {3, 2, {.bias = false}}};
  nn::ModuleList<Parameter> list{2, Parameter{2}};
  nn::ModuleDict<Parameter> dict{{"z", Parameter{1}}, {"a", Parameter{2}}};
  WICK_MODULE(Weighted, chain, list, dict);

  constexpr Tensor forward(const Tensor& x) const { return chain(x) * list[-1] + dict["a"]; }
};

template <class Function>
struct Applied {
  WICK_MODULE(Applied);

  constexpr Tensor forward(const Tensor& x, const Tensor& y) const { return Function{}(x, y); }
};

/// Calls `check(run)` for a function of two tensors of these types, in every way.
template <class Function, class Check>
void with_function(Function, const Tensor& x, const Tensor& y, Check check) {
  in_every_way(Applied<Function>{}, check, Spec{x.dtype(), x.shape()}, Spec{y.dtype(), y.shape()});
}

struct Encoder {
  nn::TransformerEncoder encoder{{8, 2, {.dim_feedforward = 4, .batch_first = true}}, 2, {.norm = nn::LayerNorm{8}}};
  nn::MultiheadAttention cross{8, 4, {.add_bias_kv = true, .add_zero_attn = true, .kdim = 4, .batch_first = true}};
  nn::Sequential<nn::Unflatten, nn::PixelShuffle, nn::PixelUnshuffle, nn::Flatten> tail{{2, {4, 1, 2}}, {2}, {2}, {}};
  WICK_MODULE(Encoder, encoder, cross, tail);

  constexpr std::pair<Tensor, Tensor> forward(const Tensor& x, const Tensor& padding) const {
    const Tensor y = encoder(x, std::nullopt, padding);
    const auto [mixed, weights] = cross(x, y.narrow(2, 0, 4), y, padding);
    return {tail(mixed), weights};
  }
};

/// Each composite, on a dynamic size and on constants.
struct Composites {
  WICK_MODULE(Composites);

  constexpr Tensor forward(const Tensor& x) const {
    const Size rows = x.size(0);
    const Tensor index = arange(rows).flip(0);
    const auto [left, right] = x.split<2>({1, 3}, 1);
    Tensor y = x.roll({1, 1}, {0, 1}).slice_scatter(right, 1, 1).select_scatter(left.unbind(1)[0], 1, -1);
    y = y.index_copy(0, index, x).index_select(0, index) + linspace(0, 1, rows).outer(linspace(-1, 1, 4));
    y = einsum("ij,kj,kk->ij", y, x, eye(rows)) + x.addmm(x, eye(2).tile({2, 2}).movedim(0, 1));
    const Tensor classes = (index % 4).unsqueeze(1);
    y = y.scatter(1, classes, 2).scatter_add(1, classes, x) * one_hot(index % 4, 4) + y.gather(1, classes).expand_as(y);
    return scaled_dot_product_attention(y, x.repeat({2, 1}), x.repeat_interleave(2, 0), {}, 0, true, 1.0 / sqrt(rows));
  }
};

/// Attends to all that it has been given so far.
struct Cache {
  State rows{8, 4};
  State position{spec<std::int64_t>};
  WICK_MODULE(Cache, rows, position);

  constexpr Tensor forward(const Tensor& x) {
    const Size at = to_size(position, 7);
    rows = rows.slice_scatter(x, 0, at, at + 1);
    position = position + 1;
    const Tensor seen = rows.narrow(0, 0, at + 1);
    return scaled_dot_product_attention(x, seen, seen);
  }
};

std::size_t attention_scratch(std::int64_t length) {
  const detail::Type operand{DType::f32, {length, 64}};
  const detail::Type* types[] = {&operand, &operand, &operand, &operand};
  const detail::Task task{
      .types = types, .input_count = 3, .simd = detail::kernels::whole_catalogue().instruction_sets[0]()};
  return detail::kernels::whole_catalogue()
      .operators[static_cast<std::size_t>(detail::Op::scaled_dot_product_attention)]
      .kernel->measure(task)
      .all_scratch();
}

TEST_CASE("S14: containers keep their order and offer size, membership, iteration and negative indices") {
  in_every_way(
      Containers{},
      [](auto& run) {
        CHECK(run(floats({0, 1})) == Elements{{184, 544}});
        CHECK(run(floats({0, 1})) == Elements{{364, 1084}});
      },
      spec<float, 2>);

  Weighted net;
  initialize(net);
  std::string names;
  for (auto&& [name, tensor] : named_parameters(net)) names += name + ' ';
  CHECK(names == "chain.0.weight chain.2.weight list.0 list.1 dict.z dict.a ");
  const Tensor x = floats({1, -2});
  const Tensor hidden = relu(linear(x, net.chain.get<0>().weight));
  const Tensor expected = linear(hidden, net.chain.get<2>().weight) * net.list[1] + (net.dict.begin() + 1)->second;
  in_every_way(net, [&](auto& run) { CHECK(run(x) == Near{expected}); }, spec<float, 2>);

  CHECK_FALSE(net.list.contains(net.dict["a"]));
  CHECK_FALSE(net.chain.contains(nn::ReLU{}));
  CHECK_ERROR("index -3 is out of range for 2 entries", net.list[-3]);
  CHECK_ERROR("index 2 is out of range for 2 entries", net.list[2]);
  CHECK_ERROR("there is no entry 'b'", net.dict["b"]);
  CHECK_ERROR("there is already an entry 'a'", net.dict.insert("a", Parameter{1}));
  CHECK_ERROR("cannot be empty or hold a dot", net.dict.insert("b.c", Parameter{1}));
  CHECK_ERROR("chain.0: linear", net(floats({1, 2, 3})));
}

TEST_CASE("T13: a negative position counts from the end, and a negative index in a tensor is an error") {
  const Tensor x = floats({1, 2, 3});
  const Tensor minus_one = tensor({std::int64_t{-1}});
  with_function([](const Tensor& a, const Tensor&) { return cat({a.slice(0, -5), a.select(0, -1).view({1})}); }, x, x,
                [&](auto& run) { CHECK(run(x, x) == Elements{{1, 2, 3, 3}}); });
  const auto refuses = [&](auto function) {
    with_function(function, x, minus_one, [&](auto& run) {
      CHECK_ERROR("index -1 is out of range for 3", run(x, minus_one));
      CHECK_ERROR("index 3 is out of range for 3", run(x, minus_one + 4));
    });
  };
  refuses([](const Tensor& a, const Tensor& index) { return a.gather(0, index); });
  refuses([](const Tensor& a, const Tensor& index) { return embedding(a.unsqueeze(1), index); });
}

TEST_CASE("T14: empty inputs give a written result") {
  const Tensor a = zeros({2, 0});
  const Tensor b = zeros({0, 2});
  const auto empties = [](const Tensor& x, const Tensor& y) {
    const Tensor none = x.to(DType::i64);
    return cat({x.sum().view({1}), x.sum(1), matmul(x, y).flatten(), linear(x, x).flatten(),
                einsum("ij,jk", x, y).flatten(), scaled_dot_product_attention(ones({2, 2}), y, y).flatten(),
                zeros({2, 2}).scatter_add(1, none, x).flatten()});
  };
  with_function(empties, a, b, [&](auto& run) { CHECK(run(a, b) == Elements{std::vector<double>(23, 0)}); });
}

TEST_CASE("T15: a fully masked row of attention gives zero, and very low scores still share the weight") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Tensor values = tensor({2.F, 4.F}, {2, 1});
  const auto attend = [](const Tensor& v, const Tensor& mask) {
    return cat({scaled_dot_product_attention(v * 0, v, v, mask).flatten(), softmax(v.flatten() * 0 - 2e4, 0)});
  };
  for (const Tensor& mask :
       {tensor({false, false, true, true}, {2, 2}), tensor({-infinity, -infinity, -2e4F, -2e4F}, {2, 2})})
    with_function(attend, values, mask, [&](auto& run) { CHECK(run(values, mask) == Elements{{0, 3, 0.5, 0.5}}); });
}

TEST_CASE("attention over a growing cache equals causal attention over the whole") {
  const Tensor x = random_tensor({8, 4});
  const Tensor scores = (matmul(x, x.t()) / 2).masked_fill(ones({8, 8}, DType::boolean).triu(1), -1e30);
  const Tensor expected = matmul(softmax(scores, 1), x);
  in_every_way(
      Cache{},
      [&](auto& run) {
        for (int row = 0; row < 8; ++row) CHECK(run(x.narrow(0, row, 1)) == Near{expected.narrow(0, row, 1)});
      },
      spec<float, 1, 4>);
}

TEST_CASE("attention's scratch memory stops growing with the lengths") {
  CHECK(attention_scratch(1'000'000) == attention_scratch(1'000));
  CHECK(attention_scratch(1'000) < 256 * 1024);
}

TEST_CASE("relations between dynamic sizes are checked when the program runs") {
  const auto pieces = [](const Tensor& x, const Tensor& y) { return x.split({y.size(0), 2})[1]; };
  in_every_way(
      Applied<decltype(pieces)>{},
      [](auto& run) {
        CHECK(run(floats({1, 2, 3}), floats({0})) == Elements{{2, 3}});
        CHECK_ERROR("do not add up", run(floats({1, 2, 3, 4}), floats({0})));
      },
      spec<float, dim("n", 8)>, spec<float, dim("m", 8)>);
}

TEST_CASE("repeats in a tensor need an output size only in a trace") {
  const auto repeated = [](const Tensor& x, const Tensor& counts) { return x.repeat_interleave(counts); };
  CHECK(repeated(floats({1, 2}), tensor({2, 1})) == Elements{{1, 1, 2}});
  CHECK_ERROR("give output_size", trace(repeated, spec<float, 2>, spec<int, 2>));
}

TEST_CASE("einsum says what is wrong with an equation") {
  const Tensor x = ones({2, 3});
  CHECK_ERROR("einsum: in \"ij,jk\": it has 2 operands, and 1 are given", einsum("ij,jk", x));
  CHECK_ERROR("'ijk' does not fit operand 1, which has 2 dimensions", einsum("ij,ijk", {x, x}));
  CHECK_ERROR("the result's label 'K' is in no operand", einsum("ij->K", x));
  CHECK_ERROR("the result has label 'j' twice", einsum("ij->jj", x));
  CHECK_ERROR("'1' is neither a letter nor part of an ellipsis", einsum("i1", x));
  CHECK_ERROR("a label's sizes differ: [2, 3] against [2, 3]", einsum("ij,jk", x, x));
}

TEST_CASE("attention layers start as PyTorch's do, and can be compiled on their own") {
  nn::TransformerEncoderLayer layer{16, 2, {.dim_feedforward = 4}};
  initialize(layer);
  CHECK(layer.self_attn.in_proj_bias->abs().amax().item<float>() == 0);
  CHECK(layer.self_attn.out_proj.bias->abs().amax().item<float>() == 0);
  CHECK(layer.self_attn.in_proj_weight->abs().amax().item<double>() == doctest::Approx(sqrt(6.0 / 64)).epsilon(0.01));
  const Tensor x = random_tensor({3, 16});
  CHECK(Instance{compile(layer, spec<float, dim("n", 4), 16>)}.run(x) == Near{layer(x)});
}

TEST_CASE("containers, attention layers and composites trace alike in both tracers") {
  check_tracers_agree<Containers, spec<float, 2>>();
  check_tracers_agree<Weighted, spec<float, dim("n", 3), 2>>();
  check_tracers_agree<Encoder, spec<float, dim("n", 3), dim("t", 5), 8>, spec<bool, dim("n", 3), dim("t", 5)>>();
  check_tracers_agree<Composites, spec<float, dim("n", 5), 4>>();
  check_tracers_agree<Cache, spec<float, 1, 4>>();
}

}  // namespace
