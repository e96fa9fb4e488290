// The cases of cases/core.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

/// A list or a dictionary is no module by itself.
template <class Container>
struct Holder {
  Container heads;
  WICK_MODULE(Holder, heads);
};

bool is_real(const Arguments& a, int position) { return a.kind(position) == Value::Kind::real; }

Tensor call_arange(const Arguments& a) {
  if (is_real(a, 0) || is_real(a, 1) || is_real(a, 2)) {
    if (!a.has(1)) return arange(a.real(0));
    return arange(a.real(0), a.real(1), a.real(2, 1), a.dtype("dtype", DType::f32));
  }
  if (!a.has(1)) return arange(a.integer(0));
  return arange(a.integer(0), a.integer(1), a.integer(2, 1), a.dtype("dtype", DType::i64));
}

template <std::size_t Axes>
std::conditional_t<Axes == 1, nn::Conv1d, nn::Conv2d> conv_layer(const Arguments& a) {
  return {a.integer(0),
          a.integer(1),
          a.per_axis<Axes>(2),
          {a.per_axis<Axes>("stride", 1), a.padding<Axes>("padding"), a.per_axis<Axes>("dilation", 1),
           a.integer("groups", 1), a.flag("bias", true), a.text("padding_mode", "zeros")}};
}

}  // namespace

#define UNARY(name) OPERATOR(#name, name(a[0]))
#define BINARY(name) \
  OPERATOR(#name, a.kind(0) == Value::Kind::tensor ? name(a[0], a.operand(1)) : name(a.scalar(0), a[1]))
#define REDUCTION(name) OPERATOR(#name, a.has(1) ? a[0].name(a.integers(1), a.flag(2, false)) : name(a[0]))
#define CONVOLUTION(name, axes)                                                                              \
  OPERATOR(#name, name(a[0], a[1], a.optional(2), a.per_axis<axes>("stride", 1), a.padding<axes>("padding"), \
                       a.per_axis<axes>("dilation", 1), a.integer("groups", 1)))

TEST_CASE("conformance: core") {
  const Table table = {
      UNARY(neg),
      UNARY(abs),
      UNARY(relu),
      UNARY(square),
      UNARY(exp),
      UNARY(log),
      UNARY(sqrt),
      UNARY(rsqrt),
      UNARY(tanh),
      UNARY(sigmoid),
      UNARY(erf),
      UNARY(silu),
      UNARY(log_sigmoid),
      OPERATOR("gelu", a.has("approximate") ? gelu(a[0], a.text("approximate")) : gelu(a[0])),
      OPERATOR("to", a[0].to(a.dtype(1))),

      BINARY(add),
      BINARY(sub),
      BINARY(mul),
      BINARY(div),
      BINARY(floor_divide),
      BINARY(remainder),
      BINARY(pow),
      BINARY(maximum),
      BINARY(minimum),
      BINARY(eq),
      BINARY(ne),
      BINARY(lt),
      BINARY(le),
      BINARY(gt),
      BINARY(ge),
      OPERATOR("where", where(a[0], a.operand(1), a.operand(2))),
      OPERATOR("masked_fill", a[0].masked_fill(a[1], a.operand(2))),

      OPERATOR("zeros", zeros(a.integers(0), a.dtype("dtype", DType::f32))),
      OPERATOR("ones", ones(a.integers(0), a.dtype("dtype", DType::f32))),
      OPERATOR("full", full(a.integers(0), a.scalar(1), a.maybe<DType>("dtype"))),
      OPERATOR("zeros_like", zeros_like(a[0], a.maybe<DType>("dtype"))),
      OPERATOR("ones_like", ones_like(a[0], a.maybe<DType>("dtype"))),
      OPERATOR("full_like", full_like(a[0], a.scalar(1), a.maybe<DType>("dtype"))),
      OPERATOR("arange", call_arange(a)),

      REDUCTION(sum),
      REDUCTION(mean),
      REDUCTION(amax),
      REDUCTION(amin),
      OPERATOR("argmax", a[0].argmax(a.maybe<detail::Integer>(1), a.flag(2, false))),
      OPERATOR("argmin", a[0].argmin(a.maybe<detail::Integer>(1), a.flag(2, false))),
      OPERATOR("softmax", a[0].softmax(a.integer(1))),
      OPERATOR("log_softmax", a[0].log_softmax(a.integer(1))),
      OPERATOR("layer_norm", layer_norm(a[0], a.integers(1), a.optional(2), a.optional(3), a.real(4, 1e-5))),
      LAYER("LayerNorm",
            nn::LayerNorm{a.integers(0),
                          {a.real("eps", 1e-5), a.flag("elementwise_affine", true), a.flag("bias", true)}}),

      OPERATOR("reshape", a[0].reshape(a.integers(1))),
      OPERATOR("view", view(a[0], a.integers(1))),
      OPERATOR("flatten", a.has(1) ? a[0].flatten(a.integer(1), a.integer(2, -1)) : flatten(a[0])),
      OPERATOR("squeeze", a.has(1) ? a[0].squeeze(a.integers(1)) : squeeze(a[0])),
      OPERATOR("unsqueeze", a[0].unsqueeze(a.integer(1))),
      OPERATOR("transpose", a[0].transpose(a.integer(1), a.integer(2))),
      UNARY(t),
      OPERATOR("permute", a[0].permute(a.integers(1))),
      OPERATOR("expand", a[0].expand(a.integers(1))),

      OPERATOR("slice", a[0].slice(a.integer(1), a.maybe<Size>(2), a.maybe<Size>(3), a.integer(4))),
      OPERATOR("narrow", a[0].narrow(a.integer(1), a.integer(2), a.integer(3))),
      OPERATOR("select", a[0].select(a.integer(1), a.integer(2))),
      OPERATOR("chunk", a[0].chunk(a.integer(1), a.integer(2, 0))),
      OPERATOR("chunk.three", a[0].chunk<3>(a.integer(1))),
      OPERATOR("cat", cat(a.tensors(0), a.integer(1, 0))),
      OPERATOR("stack", stack(a.tensors(0), a.integer(1, 0))),
      OPERATOR("pad", pad(a[0], a.integers(1), a.text(2, "constant"), a.scalar(3, 0))),
      OPERATOR("tril", a[0].tril(a.integer(1, 0))),
      OPERATOR("triu", a[0].triu(a.integer(1, 0))),
      OPERATOR("embedding", embedding(a[0], a[1], a.integer(2, -1))),
      LAYER("Embedding", nn::Embedding{a.integer(0), a.integer(1), {a.maybe<std::int64_t>("padding_idx")}}),

      LAYER_CALLED("ModuleList", layer.heads[a.integer(1)](a[0]),
                   Holder<nn::ModuleList<nn::Linear>>{{a.integer(0), nn::Linear{3, 2}}}),
      LAYER_CALLED("ModuleDict", layer.heads[a.text(1)](a[0]),
                   Holder<nn::ModuleDict<nn::Linear>>{{{"value", {3, 1}}, {"policy", {3, 5}}}}),

      CONVOLUTION(conv1d, 1),
      CONVOLUTION(conv2d, 2),
      LAYER("Conv1d", conv_layer<1>(a)),
      LAYER("Conv2d", conv_layer<2>(a)),
  };
  check_family("core", table);
}

}  // namespace wick::test::conformance
