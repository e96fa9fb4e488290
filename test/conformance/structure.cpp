// The cases of cases/structure.py and cases/attention.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

bool is_list(const Arguments& a, int position) { return a.kind(position) == Value::Kind::list; }

using Chain = nn::Sequential<nn::Flatten, nn::Linear, nn::Sequential<nn::ReLU, nn::Linear>, nn::ReLU>;

nn::MultiheadAttention multihead(const Arguments& a) {
  return {a.integer(0),
          a.integer(1),
          {.dropout = a.real("dropout", 0),
           .bias = a.flag("bias", true),
           .add_bias_kv = a.flag("add_bias_kv", false),
           .add_zero_attn = a.flag("add_zero_attn", false),
           .kdim = a.maybe<std::int64_t>("kdim"),
           .vdim = a.maybe<std::int64_t>("vdim"),
           .batch_first = a.flag("batch_first", false)}};
}

std::vector<Tensor> attend(const nn::MultiheadAttention& layer, const Arguments& a) {
  const auto [result, weights] =
      layer(a[0], a[1], a[2], a.optional("key_padding_mask"), a.flag("need_weights", true), a.optional("attn_mask"),
            a.flag("average_attn_weights", true), a.flag("is_causal", false));
  if (weights.defined()) return {result, weights};
  return {result};
}

nn::TransformerEncoderLayerOptions encoder_options(const Arguments& a) {
  return {.dim_feedforward = a.integer("dim_feedforward", 2048),
          .activation = a.text("activation", "relu"),
          .layer_norm_eps = a.real("layer_norm_eps", 1e-5),
          .batch_first = a.flag("batch_first", false),
          .norm_first = a.flag("norm_first", false),
          .bias = a.flag("bias", true)};
}

nn::TransformerEncoder encoder(const Arguments& a) {
  const nn::TransformerEncoderLayer layer{6, 2, encoder_options(a)};
  if (a.has("norm")) return {layer, a.integer(0), {.norm = nn::LayerNorm{6}}};
  return {layer, a.integer(0)};
}

}  // namespace

TEST_CASE("conformance: structure") {
  check_family(
      "structure",
      {
          OPERATOR("flip", a[0].flip(a.integers(1))),
          OPERATOR("detach", a[0].detach()),
          OPERATOR("unflatten", a[0].unflatten(a.integer(1), a.integers(2))),
          OPERATOR("movedim", a[0].movedim(a.integers(1), a.integers(2))),
          OPERATOR("expand_as", a[0].expand_as(a[1])),
          OPERATOR("view_as", a[0].view_as(a[1])),
          OPERATOR("reshape_as", a[0].reshape_as(a[1])),
          OPERATOR("roll", a[0].roll(a.integers(1), a.integers(2))),
          OPERATOR("pixel_shuffle", pixel_shuffle(a[0], a.integer(1))),
          OPERATOR("pixel_unshuffle", pixel_unshuffle(a[0], a.integer(1))),
          OPERATOR("repeat", a[0].repeat(a.integers(1))),
          OPERATOR("tile", a[0].tile(a.integers(1))),
          OPERATOR("repeat_interleave", a[0].repeat_interleave(a.integer(1), a.maybe<detail::Integer>(2))),
          OPERATOR("repeat_interleave.tensor",
                   a[0].repeat_interleave(a[1], a.maybe<detail::Integer>(2), a.integer("output_size"))),
          OPERATOR("split",
                   is_list(a, 1) ? a[0].split(a.integers(1), a.integer(2)) : a[0].split(a.integer(1), a.integer(2))),
          OPERATOR("split.three", is_list(a, 1) ? a[0].split<3>(a.integers(1), a.integer(2))
                                                : a[0].split<3>(a.integer(1), a.integer(2))),
          OPERATOR("unbind", a[0].unbind(a.integer(1))),
          OPERATOR("stack.mixed", stack(a.tensors(0), a.integer(1))),
          OPERATOR("select_scatter", a[0].select_scatter(a[1], a.integer(2), a.integer(3))),
          OPERATOR("slice_scatter",
                   a[0].slice_scatter(a[1], a.integer(2), a.maybe<Size>(3), a.maybe<Size>(4), a.integer(5))),
          OPERATOR("index_select", a[0].index_select(a.integer(1), a[2])),
          OPERATOR("index_copy", a[0].index_copy(a.integer(1), a[2], a[3])),
          OPERATOR("gather", a[0].gather(a.integer(1), a[2])),
          OPERATOR("scatter", a[0].scatter(a.integer(1), a[2], a[3])),
          OPERATOR("scatter.value", a[0].scatter(a.integer(1), a[2], a.scalar(3))),
          OPERATOR("scatter_add", a[0].scatter_add(a.integer(1), a[2], a[3])),
          OPERATOR("one_hot", one_hot(a[0], a.integer(1))),
          OPERATOR("eye", a.has(1) ? eye(a.integer(0), a.integer(1), a.dtype("dtype", DType::f32)) : eye(a.integer(0))),
          OPERATOR("linspace", linspace(a.scalar(0), a.scalar(1), a.integer(2), a.dtype("dtype", DType::f32))),
          OPERATOR("arange.real", arange(a.real(0), a.real(1), a.dtype("dtype"))),
          OPERATOR("mm", a[0].mm(a[1])),
          OPERATOR("bmm", a[0].bmm(a[1])),
          OPERATOR("outer", a[0].outer(a[1])),
          OPERATOR("addmm", a[0].addmm(a[1], a[2], a.scalar("beta", 1), a.scalar("alpha", 1))),
          OPERATOR("einsum", einsum(a.text(0), a.tensors(1))),
          LAYER("Flatten", nn::Flatten{{.start_dim = a.integer("start_dim", 1), .end_dim = a.integer("end_dim", -1)}}),
          LAYER("Unflatten", nn::Unflatten{a.integer(0), a.integers(1)}),
          LAYER("PixelShuffle", nn::PixelShuffle{a.integer(0)}),
          LAYER("PixelUnshuffle", nn::PixelUnshuffle{a.integer(0)}),
          LAYER("Sequential", Chain{{}, {6, 4}, {{}, {4, 3}}, {}}),
      });
}

TEST_CASE("conformance: attention") {
  check_family(
      "attention",
      {
          OPERATOR("scaled_dot_product_attention",
                   scaled_dot_product_attention(a[0], a[1], a[2], a.optional(3), a.real("dropout_p", 0),
                                                a.flag("is_causal", false), a.maybe<Scalar>("scale"),
                                                a.flag("enable_gqa", false))),
          LAYER_CALLED("MultiheadAttention", attend(layer, a), multihead(a)),
          LAYER_CALLED("TransformerEncoderLayer", layer(a[0], a.optional(1), a.optional(2), a.flag("is_causal", false)),
                       nn::TransformerEncoderLayer{a.integer(0), a.integer(1), encoder_options(a)}),
          LAYER_CALLED("TransformerEncoder", layer(a[0], a.optional(1), a.optional(2), a.flag("is_causal", false)),
                       encoder(a)),
      });
}

}  // namespace wick::test::conformance
