// ONNX's norms, attention, recurrent layers and losses.
#pragma once

#include <algorithm>

#include <wick/import/onnx/spatial.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline double epsilon_of(const Call& a) { return real(a, "epsilon", 1e-5); }

inline Tensors batch_normalized(const Call& a) {
  if (!flag(a, "training_mode")) return {batch_norm(a(0), a(1), a(2), a(3), a(4), false, 0, epsilon_of(a))};
  const auto [result, average, variance] = use_batch_statistics(a(0), a(1), a(2), epsilon_of(a));
  const double kept = real(a, "momentum", 0.9);
  return {result, a(3) * kept + average * (1 - kept), a(4) * kept + variance * (1 - kept)};
}

/// The norms take a weight of the normalised shape, where ONNX lets it broadcast.
inline bool fits(const Datum& weight, const Sizes& shape) {
  return !weight ||
         ranges::equal(weight.shape(), shape, [](const Size& x, const Size& y) { return word_of(x) == word_of(y); });
}

inline Tensors layer_normalized(const Call& a) {
  const Dims dims = dims_from(axis_of(a, -1), a(0).dim());
  const Sizes shape = sizes_from(a(0), axis_of(a, -1), a(0).dim());
  Tensors results{{}};
  if (fits(a[1], shape) && fits(a[2], shape))
    results[0] = layer_norm(a(0), shape, a(1), a[2].maybe_tensor(), epsilon_of(a));
  else results[0] = layer_norm(a(0), shape, {}, {}, epsilon_of(a)) * a(1) + (a[2] ? a[2].operand() : Operand{0});
  if (!a.wants(1) && !a.wants(2)) return results;
  return {results[0], mean(a(0), dims, true), rsqrt(var(a(0), dims, 0, true) + epsilon_of(a))};
}

inline Tensor rms_normalized(const Call& a) {
  const Sizes shape = sizes_from(a(0), axis_of(a, -1), a(0).dim());
  return fits(a[1], shape) ? rms_norm(a(0), shape, a(1), epsilon_of(a))
                           : rms_norm(a(0), shape, {}, epsilon_of(a)) * a(1);
}

/// Before opset 21, there is one weight for each group.
inline Tensor group_normalized(const Call& a) {
  const auto spread = [&](const Tensor& weight) { return repeat_interleave(weight, a(0).size(1) / weight.size(0)); };
  return group_norm(a(0), integer(a, "num_groups", 1), spread(a(1)), spread(a(2)), epsilon_of(a));
}

inline Tensor locally_normalized(const Call& a) {
  const i64 size = integer(a, "size", 1);
  const Tensor squares = padded_along(square(a(0)), 1, (size - 1) / 2, size / 2, 0);
  const Tensor energy = mean(windows_along(squares, 1, size, 1, 1), 2);
  return a(0) / pow(energy * real(a, "alpha", 1e-4) + real(a, "bias", 1), real(a, "beta", 0.75));
}

inline Tensor unit_length(const Call& a) {
  const Tensor length = norm(a(0), real(a, "p", 2), axis_of(a, -1), true);
  return a(0) / where(length == 0, 1, length);
}

/// [batch, length, heads · depth] as [batch, heads, length, depth], which may be what `x` already is.
inline Tensor with_heads(const Tensor& x, const Datum& heads) {
  return x.dim() == 3 ? transpose(unflatten(x, 2, {heads.size(), -1}), 1, 2) : x;
}

inline Tensor heads_as_in(const Tensor& like, const Tensor& x) {
  return like.dim() == 3 ? flatten(transpose(x, 1, 2), 2) : x;
}

/// What `Attention` adds to its scores, or an undefined tensor.
inline Tensor attention_bias(const Call& a, const Size& queries, const Size& keys) {
  Tensor bias;
  const auto hide_unless = [&](const Tensor& is_seen) {
    bias = where(is_seen, bias.defined() ? bias : zeros({}, a(0).dtype()), -math::infinity);
  };
  if (a[3] && a(3).dtype() == DType::boolean) hide_unless(pad(a(3), {0, keys - a(3).size(-1)}));
  else if (a[3]) bias = pad(like_input(a, a(3)), {0, keys - a(3).size(-1)}, "constant", -math::infinity);
  const i64 left = integer(a, "left_window_size", -1);
  const i64 right = flag(a, "is_causal") ? 0 : integer(a, "right_window_size", -1);
  if (left < 0 && right < 0 && !a[6]) return bias;
  // How far each key lies before each query, which comes after the cache.
  Tensor distances = unsqueeze(arange(queries), 1) - arange(keys);
  if (a[4]) distances += a(4).size(2);
  if (a[6]) distances += reshape(a(6), {-1, 1, 1, 1}) - queries;
  if (a[6]) hide_unless(arange(keys) < reshape(a(6), {-1, 1, 1, 1}));
  if (left >= 0) hide_unless(distances <= left);
  if (right >= 0) hide_unless(distances >= -right);
  return bias;
}

inline Tensors attention(const Call& a) {
  const Tensor query = with_heads(a(0), a.attribute("q_num_heads"));
  Tensor key = with_heads(a(1), a.attribute("kv_num_heads"));
  Tensor value = with_heads(a(2), a.attribute("kv_num_heads"));
  if (a[4]) key = cat({a(4), key}, 2);
  if (a[5]) value = cat({a(5), value}, 2);
  const Tensor bias = attention_bias(a, query.size(2), key.size(2));
  const double scale = real(a, "scale", 1 / wick::sqrt(query.size(3).value()));
  const double cap = real(a, "softcap", 0);
  if (cap <= 0 && !a.wants(3)) {
    const OptionalInput mask = bias.defined() ? OptionalInput{bias} : OptionalInput{};
    return {heads_as_in(a(0), scaled_dot_product_attention(query, key, value, mask, 0, false, scale, true)), key,
            value};
  }
  const auto for_each_head = [&](const Tensor& shared) {
    return repeat_interleave(shared, query.size(1) / shared.size(1), 1);
  };
  Tensors stages{matmul(query, transpose(for_each_head(key), 2, 3)) * scale};
  stages.push_back(cap > 0 ? tanh(stages[0] / cap) * cap : stages[0]);
  stages.push_back(bias.defined() ? stages[1] + bias : stages[1]);
  stages.push_back(where(all(stages[2] == -math::infinity, -1, true), 0, softmax(stages[2], -1)));
  const auto shown = static_cast<std::size_t>(std::clamp<i64>(integer(a, "qk_matmul_output_mode", 0), 0, 3));
  return {heads_as_in(a(0), matmul(stages[3], for_each_head(value))), key, value, stages[shown]};
}

inline Tensor rotated(const Call& a) {
  const Tensor x = with_heads(a(0), a.attribute("num_heads"));
  const Size width = integer(a, "rotary_embedding_dim", 0) == 0 ? x.size(3) : integer(a, "rotary_embedding_dim", 0);
  const auto table = [&](std::size_t input) { return unsqueeze(a[3] ? embedding(a(input), a(3)) : a(input), 1); };
  const int pair_dim = flag(a, "interleaved") ? 4 : 3;
  const Tensors pair =
      unbind(unflatten(narrow(x, 3, 0, width), 3, pair_dim == 4 ? Sizes{-1, 2} : Sizes{2, -1}), pair_dim);
  const Tensor cosines = table(1);
  const Tensor sines = table(2);
  const Tensor turned = stack({cosines * pair[0] - sines * pair[1], sines * pair[0] + cosines * pair[1]}, pair_dim);
  return heads_as_in(a(0), cat({flatten(turned, 3), slice(x, 3, width)}, 3));
}

/// A recurrent layer's weights for one direction, with the gates in PyTorch's order.
struct Gates {
  Tensor input;
  Tensor hidden;
  std::optional<Tensor> input_bias{};
  std::optional<Tensor> hidden_bias{};

  Gates(const Call& a, i64 direction, const Integers& order) {
    const auto reordered = [&](const Tensor& stacked) {
      const Tensors blocks = chunk(stacked, order.size(), 0);
      if (blocks.size() != order.size()) refuse("the weights do not have ", order.size(), " gates");
      Tensors moved;
      for (const i64 gate : order) moved.push_back(blocks[static_cast<std::size_t>(gate)]);
      return cat(moved);
    };
    input = reordered(a(1)[direction]);
    hidden = reordered(a(2)[direction]);
    if (!a[3]) return;
    const auto [first, second] = chunk<2>(a(3)[direction]);
    input_bias = reordered(first);
    hidden_bias = reordered(second);
  }
};

/// The step of a GRU without `linear_before_reset`, which PyTorch lacks: it resets the state before the product.
inline Tensors early_reset_step(const Gates& own, const Tensor& projected, const Tensors& state) {
  const Tensor from_hidden = linear(state[0], own.hidden, own.hidden_bias);
  const auto [reset, update, candidate] = chunk<3>(projected, -1);
  const auto from_state = chunk<3>(from_hidden, -1);
  const Tensor again = linear(sigmoid(reset + from_state[0]) * state[0], own.hidden, own.hidden_bias);
  const Tensor fresh = tanh(candidate + chunk<3>(again, -1)[2]);
  return {(state[0] - fresh) * sigmoid(update + from_state[1]) + fresh};
}

inline Tensors recurrent(const Call& a, const Integers& order, std::string_view usual) {
  const std::string_view direction = choice(a, "direction", "forward reverse bidirectional");
  std::string_view kind = order.size() == 4 ? "lstm" : order.size() == 3 ? "gru" : "tanh";
  if (const Datum& activations = a.attribute("activations")) {
    if (activations.items().empty()) refuse("the list of activations is empty");
    if (kind == "tanh" && activations.items()[0].text() == "Relu") kind = "relu";
    const std::vector<std::string_view> names = pieces_of(kind == "relu" ? "Relu" : usual);
    for (std::size_t at = 0; const Datum& name : activations.items())
      if (name.text() != names[at++ % names.size()])
        refuse("wick imports this layer only with the activations ", usual);
  }
  if (a[7] || flag(a, "input_forget")) refuse("wick has no LSTM with peepholes or coupled gates");
  const bool is_batch_first = flag(a, "layout");
  const auto time_first = [&](const Tensor& x) { return is_batch_first ? transpose(x, 0, 1) : x; };
  const Tensor x = time_first(a(0));
  std::vector<Tensors> parts(order.size() == 4 ? 3 : 2);
  for (i64 way = 0; way < (direction == "bidirectional" ? 2 : 1); ++way) {
    const Gates own{a, way, order};
    Tensors state;
    for (std::size_t input = 5; input < 4 + parts.size(); ++input)
      state.push_back(a[input] ? time_first(a(input))[way] : zeros({x.size(1), own.hidden.size(1)}, x.dtype()));
    const auto step = [&](const Tensor& projected, const Tensors& now) {
      if (kind == "gru" && !flag(a, "linear_before_reset")) return early_reset_step(own, projected, now);
      return cell_step(kind, projected, now, own.hidden, own.hidden_bias);
    };
    const Sweep sweep{step, way == 1 || direction == "reverse"};
    parts[0].push_back(sweep.run(linear(x, own.input, own.input_bias), state, a[4].maybe_tensor()));
    for (std::size_t part = 0; part < state.size(); ++part) parts[1 + part].push_back(state[part]);
  }
  Tensors results{is_batch_first ? movedim(stack(parts[0], 1), 2, 0) : stack(parts[0], 1)};
  for (const Tensors& last : Span{parts}.subspan(1)) results.push_back(time_first(stack(last)));
  return results;
}

inline Tensor class_loss_of(const Call& a, const Tensor& log_probabilities) {
  return nll_loss(log_probabilities, to(a(1), DType::i64), a[2].maybe_tensor(), choice(a, "reduction", "mean sum none"),
                  integer(a, "ignore_index", -max_elements));
}

#define WICK_RECURRENT "activations direction hidden_size layout "

WICK_HIDDEN inline constexpr Row layer_rows[] = {
    WICK_ROW("BatchNormalization", "epsilon momentum training_mode", batch_normalized(a)),
    WICK_ROW("InstanceNormalization", "epsilon", instance_norm(a(0), a(1), a(2), {}, {}, true, 0, epsilon_of(a))),
    WICK_ROW("LayerNormalization", "axis epsilon stash_type", layer_normalized(a)),
    WICK_ROW("RMSNormalization", "axis epsilon stash_type", rms_normalized(a)),
    WICK_ROW("GroupNormalization", "epsilon num_groups stash_type", group_normalized(a)),
    WICK_ROW("LpNormalization", "axis p", unit_length(a)),
    WICK_ROW("LRN", "alpha beta bias size", locally_normalized(a)),
    WICK_ROW(
        "Attention",
        "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision left_window_size "
        "right_window_size",
        attention(a)),
    WICK_ROW("RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotated(a)),
    WICK_ROW("RNN", WICK_RECURRENT, recurrent(a, {0}, "Tanh")),
    WICK_ROW("GRU", WICK_RECURRENT "linear_before_reset", recurrent(a, {1, 0, 2}, "Sigmoid Tanh")),
    WICK_ROW("LSTM", WICK_RECURRENT "input_forget", recurrent(a, {0, 2, 3, 1}, "Sigmoid Tanh Tanh")),
    WICK_ROW("NegativeLogLikelihoodLoss", "ignore_index reduction", class_loss_of(a, a(0))),
    WICK_ROW("SoftmaxCrossEntropyLoss", "ignore_index reduction",
             Tensors{class_loss_of(a, log_softmax(a(0), 1)), log_softmax(a(0), 1)}),
};

#undef WICK_RECURRENT

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
