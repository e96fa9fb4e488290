// The cases of cases/spatial.py.
#include "conformance/family.hpp"

namespace wick::test::conformance {
namespace {

/// The arguments of a transposed convolution, which are all positional.
#define TRANSPOSED(axes)                                                                                  \
  a[0], a[1], a.optional(2), a.per_axis<axes>(3), a.per_axis<axes>(4), a.per_axis<axes>(5), a.integer(6), \
      a.per_axis<axes>(7)
/// The options of a pool, in the order that the function and the layer share.
#define MAX_POOL(axes) \
  stride<axes>(a), a.per_axis<axes>("padding", 0), a.per_axis<axes>("dilation", 1), a.flag("ceil_mode", false)
#define AVG_POOL(axes) \
  stride<axes>(a), a.per_axis<axes>("padding", 0), a.flag("ceil_mode", false), a.flag("count_include_pad", true)
#define CHANNEL_NORM \
  a[0], a.optional(1), a.optional(2), a.optional(3), a.optional(4), a.flag("measures"), 0.1, a.real("eps", 1e-5)

template <std::size_t Axes>
std::conditional_t<Axes == 1, nn::ConvTranspose1d, nn::ConvTranspose2d> transposed(const Arguments& a) {
  return {a.integer(0),
          a.integer(1),
          a.per_axis<Axes>(2),
          {a.per_axis<Axes>("stride", 1), a.per_axis<Axes>("padding", 0), a.per_axis<Axes>("output_padding", 0),
           a.integer("groups", 1), a.flag("bias", true), a.per_axis<Axes>("dilation", 1)}};
}

template <std::size_t Axes>
std::conditional_t<Axes == 1, nn::Conv1d, nn::Conv2d> padded(const Arguments& a) {
  return {a.integer(0),
          a.integer(1),
          a.per_axis<Axes>(2),
          {.stride = a.per_axis<Axes>("stride", 1),
           .padding = a.padding<Axes>("padding"),
           .dilation = a.per_axis<Axes>("dilation", 1),
           .padding_mode = a.text("padding_mode")}};
}

Tensor in_two_blocks(nn::CausalConv1d& layer, const Arguments& a) {
  const Tensor first = layer(a[0]);
  return cat({first, layer(a[1])}, -1);
}

template <std::size_t Axes>
detail::PoolStride<Axes> stride(const Arguments& a) {
  if (!a.has("stride")) return {};
  return a.per_axis<Axes>("stride");
}

/// A size or a list of them, in which None keeps the input's.
template <std::size_t Axes>
detail::OutputSize<Axes> output_size(const Arguments& a, int position) {
  if (a.kind(position) != Value::Kind::list) return a.integer(position);
  const Value& list = a.map.items.at(static_cast<std::size_t>(position));
  detail::OutputSize<Axes> result = 0;
  for (std::size_t axis = 0; axis < Axes; ++axis) {
    if (list.items.at(axis).kind == Value::Kind::none) result[axis].reset();
    else result[axis] = list.items[axis].number.as<std::int64_t>();
  }
  return result;
}

InterpolateOptions interpolation(const Arguments& a) {
  InterpolateOptions options{.size = a.integers("size"),
                             .mode = a.text("mode", "nearest"),
                             .align_corners = a.maybe<bool>("align_corners"),
                             .recompute_scale_factor = a.flag("recompute_scale_factor", false)};
  const std::vector<double> factors = a.reals("scale_factor");
  if (factors.size() == 1) options.scale_factor = factors[0];
  if (factors.size() == 2) options.scale_factor = {factors[0], factors[1]};
  return options;
}

/// What a case leaves out keeps the layer's own default.
template <class Options>
Options norm_options(const Arguments& a) {
  const Options defaults;
  return {.eps = a.real("eps", defaults.eps),
          .affine = a.flag("affine", defaults.affine),
          .track_running_stats = a.flag("track_running_stats", defaults.track_running_stats)};
}

}  // namespace

TEST_CASE("conformance: spatial") {
  check_family(
      "spatial",
      {
          OPERATOR("conv_transpose1d", conv_transpose1d(TRANSPOSED(1))),
          OPERATOR("conv_transpose2d", conv_transpose2d(TRANSPOSED(2))),
          LAYER_CALLED("ConvTranspose1d", layer(a[0], a.integers("output_size")), transposed<1>(a)),
          LAYER_CALLED("ConvTranspose2d", layer(a[0], a.integers("output_size")), transposed<2>(a)),
          LAYER("Conv1d.padding", padded<1>(a)),
          LAYER("Conv2d.padding", padded<2>(a)),
          LAYER_CALLED("CausalConv1d", in_two_blocks(layer, a),
                       nn::CausalConv1d{a.integer(0),
                                        a.integer(1),
                                        a.integer(2),
                                        {a.integer("dilation", 1), a.integer("groups", 1), a.flag("bias", true),
                                         a.integer("batch", 1)}}),

          OPERATOR("max_pool1d", max_pool1d(a[0], a.per_axis<1>(1), MAX_POOL(1))),
          OPERATOR("max_pool2d", max_pool2d(a[0], a.per_axis<2>(1), MAX_POOL(2))),
          OPERATOR("avg_pool1d", avg_pool1d(a[0], a.per_axis<1>(1), AVG_POOL(1))),
          OPERATOR("avg_pool2d",
                   avg_pool2d(a[0], a.per_axis<2>(1), AVG_POOL(2), a.maybe<std::int64_t>("divisor_override"))),
          LAYER("MaxPool1d", nn::MaxPool1d{a.per_axis<1>(0), {MAX_POOL(1)}}),
          LAYER("MaxPool2d", nn::MaxPool2d{a.per_axis<2>(0), {MAX_POOL(2)}}),
          LAYER("AvgPool1d", nn::AvgPool1d{a.per_axis<1>(0), {AVG_POOL(1)}}),
          LAYER("AvgPool2d", nn::AvgPool2d{a.per_axis<2>(0), {AVG_POOL(2), a.maybe<std::int64_t>("divisor_override")}}),
          OPERATOR("adaptive_max_pool1d", adaptive_max_pool1d(a[0], output_size<1>(a, 1))),
          OPERATOR("adaptive_max_pool2d", adaptive_max_pool2d(a[0], output_size<2>(a, 1))),
          OPERATOR("adaptive_avg_pool1d", adaptive_avg_pool1d(a[0], output_size<1>(a, 1))),
          OPERATOR("adaptive_avg_pool2d", adaptive_avg_pool2d(a[0], output_size<2>(a, 1))),
          LAYER("AdaptiveMaxPool1d", nn::AdaptiveMaxPool1d{output_size<1>(a, 0)}),
          LAYER("AdaptiveMaxPool2d", nn::AdaptiveMaxPool2d{output_size<2>(a, 0)}),
          LAYER("AdaptiveAvgPool1d", nn::AdaptiveAvgPool1d{output_size<1>(a, 0)}),
          LAYER("AdaptiveAvgPool2d", nn::AdaptiveAvgPool2d{output_size<2>(a, 0)}),

          OPERATOR("interpolate", interpolate(a[0], interpolation(a))),
          LAYER("Upsample", nn::Upsample{interpolation(a)}),

          OPERATOR("batch_norm", batch_norm(CHANNEL_NORM)),
          OPERATOR("instance_norm", instance_norm(CHANNEL_NORM)),
          OPERATOR("group_norm", group_norm(a[0], a.integer(1), a.optional(2), a.optional(3), a.real("eps", 1e-5))),
          OPERATOR("rms_norm", rms_norm(a[0], a.integers(1), a.optional(2), a.maybe<double>("eps"))),
          LAYER("BatchNorm1d", nn::BatchNorm1d{a.integer(0), norm_options<nn::BatchNormOptions>(a)}),
          LAYER("BatchNorm2d", nn::BatchNorm2d{a.integer(0), norm_options<nn::BatchNormOptions>(a)}),
          LAYER("InstanceNorm1d", nn::InstanceNorm1d{a.integer(0), norm_options<nn::InstanceNormOptions>(a)}),
          LAYER("InstanceNorm2d", nn::InstanceNorm2d{a.integer(0), norm_options<nn::InstanceNormOptions>(a)}),
          LAYER("GroupNorm", nn::GroupNorm{a.integer(0), a.integer(1), {a.real("eps", 1e-5), a.flag("affine", true)}}),
          LAYER("RMSNorm", nn::RMSNorm{a.integers(0), {a.maybe<double>("eps"), a.flag("elementwise_affine", true)}}),
      });
}

}  // namespace wick::test::conformance
