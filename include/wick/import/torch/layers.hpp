// ATen's operators for layers: convolutions, pools, norms, attention, recurrent networks and losses.
#pragma once

#include <wick/import/torch/arguments.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::aten {

inline Tensor convolution(const Call& a) {
  Windows at{.stride = a[3].integers(), .dilation = a[5].integers()};
  if (!a[4].is_text()) at.padding = a[4].integers();
  Sizes odd;  // "same" puts the odd element of an even kernel after.
  for (int dim = a(1).dim(); a[4].is_text() && a[4].text() == "same" && dim-- > 2;) {
    const i64 dilation = at.dilation.empty() ? 1 : at.dilation[static_cast<std::size_t>(dim - 2) % at.dilation.size()];
    const i64 total = ((a(1).size(dim) - 1) * dilation).value();
    at.padding.insert(at.padding.begin(), total / 2);
    odd.push(0);
    odd.push(total % 2);
  }
  return convolved(pad(a(0), odd), a(1), a[2].maybe_tensor(), at, a[6].integer(1));
}

inline Tensor any_convolution(const Call& a) {
  const Windows at{{}, a[3].integers(), a[4].integers(), a[5].integers(), a[7].integers()};
  return (a[6].flag() ? deconvolved : convolved)(a(0), a(1), a[2].maybe_tensor(), at, a[8].integer());
}

inline Tensor max_pool(int axes, const Call& a) {
  return max_pooled(axes, a(0), {a[1].integers(), a[2].integers(), a[3].integers(), a[4].integers()}, a[5].flag());
}

inline Tensor pool_indices(const Call& a) {
  const PerAxis<2> kernel = per_axis<2>(a[1].integers(), 0);
  return pool<2>(Op::max_pool2d_indices, a(0), {a[5].flag()}, kernel, per_axis(a[2].integers(), kernel),
                 per_axis<2>(a[3].integers(), 0), per_axis<2>(a[4].integers(), 1));
}

/// The result of a norm, without the two statistics that only its gradient reads.
inline Data without_statistics(const Tensor& result) { return {result, Datum{}, Datum{}}; }

inline Tensor average_pool(int axes, const Call& a) {
  const Windows at{a[1].integers(), a[2].integers(), a[3].integers()};
  if (!a[6]) return average_pooled(axes, a(0), at, a[4].flag(), a[5].flag(true));
  if (axes != 2) refuse("only avg_pool2d is imported with a divisor");
  const PerAxis<2> kernel = per_axis<2>(at.kernel, 0);
  return avg_pool2d(a(0), kernel, per_axis(at.stride, kernel), per_axis<2>(at.padding, 0), a[4].flag(), true,
                    a[6].integer());
}

template <std::size_t Axes>
OutputSize<Axes> output_size(const Datum& list) {
  const std::vector<Size> given = list.size_list();
  if (given.size() != 1 && given.size() != Axes) refuse(given.size(), " sizes do not fit ", Axes, " dimensions");
  OutputSize<Axes> sizes = 1;
  for (std::size_t axis = 0; axis < Axes; ++axis) sizes[axis] = given[axis % given.size()];
  return sizes;
}

/// An `upsample_*`: sizes, `align_corners` unless the mode is a nearest one, and then factors in a list or one by one.
inline Tensor upsampled(const Call& a, std::string_view mode) {
  InterpolateOptions options{.size = a[1].sizes(), .mode = mode};
  std::size_t next = 2;
  if (!mode.starts_with("nearest")) options.align_corners = a[next++].flag();
  Data factors = a[next].is_list() ? a[next].items() : Data{};
  while (factors.size() < 3 && a[next].is_number()) factors.push_back(a[next++]);
  if (factors.empty()) return interpolate(a(0), options);
  const Sizes wanted = std::exchange(options.size, {});
  if (factors.size() == 1) options.scale_factor = factors[0].real();
  else if (factors.size() == 2) options.scale_factor = {factors[0].real(), factors[1].real()};
  else options.scale_factor = {factors[0].real(), factors[1].real(), factors[2].real()};
  const Tensor result = interpolate(a(0), options);
  for (int axis = 0; axis < wanted.size(); ++axis)
    require_equal(result, result.size(2 + axis), wanted[axis], "the factor gives the size");
  return result;
}

/// As in Pillow: the kernel widens when an image shrinks. Each dimension is a product with a matrix of weights.
inline Tensor antialiased(const Call& a, bool is_cubic) {
  if (!a[1] || a[2].flag() || a[3]) refuse("wick antialiases only to a size, and without align_corners");
  Tensor x = a(0);
  const OutputSize<2> sizes = output_size<2>(a[1]);
  for (const Size& after : {*sizes[1], *sizes[0]}) {
    const Scalar scale = Scalar{x.size(-1)} * 1.0 / after;
    const Tensor centres = unsqueeze(arange(after, DType::f64) + 0.5, 1) * scale;
    const Tensor far = abs(arange(x.size(-1), DType::f64) + 0.5 - centres) / calculate(Math::max, scale, 1.0).scalar();
    const Tensor weights =
        !is_cubic ? relu(1 - far) : where(far < 1, cubic_near(far, -0.5), where(far < 2, cubic_far(far, -0.5), 0));
    x = transpose(linear(x, to(weights / sum(weights, 1, true), x.dtype())), -1, -2);
  }
  return x;
}

inline Tensor sampled(const Call& a) {
  const auto choice = [](const Datum& number, std::array<std::string_view, 3> names) {
    return number.integer() >= 0 && number.integer() < 3 ? names[static_cast<std::size_t>(number.integer())]
                                                         : "unknown";
  };
  return grid_sample(a(0), a(1), choice(a[2], {"bilinear", "nearest", "bicubic"}),
                     choice(a[3], {"zeros", "border", "reflection"}), a[4].flag());
}

/// (input, weight, bias, running_mean, running_var, ...), and the running statistics as training leaves them.
inline Tensors batch_normalized(const Call& a, bool is_training, const Datum& momentum, const Datum& eps) {
  if (!is_training)
    return {batch_norm(a(0), a[1].maybe_tensor(), a[2].maybe_tensor(), a(3), a(4), false, 0, eps.real()), a(3), a(4)};
  const auto [result, average, variance] =
      use_batch_statistics(a(0), a[1].maybe_tensor(), a[2].maybe_tensor(), eps.real());
  if (!a[3] || !a[4]) return {result};
  const Scalar count = Scalar{values_per_channel(a(0))} * 1.0;
  const double share = momentum.real();
  return {result, a(3) * (1 - share) + detach(average) * share,
          a(4) * (1 - share) + detach(variance) * (count / (count - 1) * share)};
}

inline Tensor batch_normalized_in_place(const Call& a) {
  const Tensors results = batch_normalized(a, a[5].flag(), a[6], a[7]);
  for (std::size_t index = 1; a[5].flag() && index < results.size(); ++index)
    a[2 + index].variable()->set(results[index]);
  return results[0];
}

inline Data batch_normalized_purely(const Call& a) {
  const Tensors results = batch_normalized(a, a[5].flag(), a[6], a[7]);
  if (results.size() != 3) refuse("batch_norm needs running statistics here");
  return {results[0], Datum{}, Datum{}, results[1], results[2]};
}

inline Tensor weight_normalized(const Tensor& direction, const Tensor& length, i64 dim) {
  Dims others;
  for (int at = 0; at < direction.dim(); ++at)
    if (dim == -1 || at != wrap_dim(direction, dim, "weight_norm")) others.push(at);
  return direction * (length / (others.size() == 0 ? abs(direction) : norm(direction, 2, others, true)));
}

inline Tensor attention(const Call& a) {
  const std::optional<Scalar> scale = a[6] ? std::optional{a[6].scalar()} : std::nullopt;
  if (a[4].real(0) == 0)
    return scaled_dot_product_attention(a(0), a(1), a(2), a[3].maybe_tensor(), 0, a[5].flag(), scale, a[7].flag());
  return scaled_dot_product_attention(a(0), a(1), a(2), a[3].maybe_tensor(), a[4].real(), a[5].flag(), scale,
                                      a[7].flag(), a.run.generator());
}

inline Tensors state_of(const Datum& hidden) { return hidden.is_list() ? hidden.tensors() : Tensors{hidden.tensor()}; }

inline Datum cell(const Call& a, std::string_view kind) {
  const Tensors next =
      cell_step(kind, linear(a(0), a(2), a[4].maybe_tensor()), state_of(a[1]), a(3), a[5].maybe_tensor());
  return next.size() == 1 ? Datum{next[0]} : Datum{next};
}

inline Tensors recurrent(const Call& a, std::string_view kind) {
  const Tensors start = state_of(a[1]);
  const Tensors weights = a[2].tensors();
  const bool has_biases = a[3].flag();
  const i64 directions = a[7].flag() ? 2 : 1;
  const i64 sweeps = (Size{a[4].integer()} * directions).value();
  const i64 each = sweeps > 0 ? std::ssize(weights) / sweeps : 0;
  const bool is_projected = each == (has_biases ? 5 : 3);
  if (start.empty() || each * sweeps != std::ssize(weights) || (!is_projected && each != (has_biases ? 4 : 2)))
    refuse(weights.size(), " weights do not fit ", a[4].integer(), " layers");
  Tensor sequence = a[8].flag() ? transpose(a(0), 0, 1) : a(0);
  std::vector<Tensors> last(start.size());
  Tensors outputs;
  for (i64 index = 0; index < sweeps; ++index) {
    const Tensor* const own = weights.data() + index * each;
    const auto bias = [&](int at) { return has_biases ? OptionalInput{own[at]} : OptionalInput{}; };
    const auto step = [&](const Tensor& projected, const Tensors& state) {
      Tensors next = cell_step(kind, projected, state, own[1], bias(3));
      if (is_projected) next[0] = linear(next[0], own[each - 1]);
      return next;
    };
    Tensors state;
    for (const Tensor& part : start) state.push_back(part[index]);
    outputs.push_back(Sweep{step, index % directions == 1}.run(linear(sequence, own[0], bias(2)), state));
    for (std::size_t part = 0; part < state.size(); ++part) last[part].push_back(state[part]);
    if (std::ssize(outputs) < directions) continue;
    sequence = directions == 1 ? outputs[0] : cat(outputs, -1);
    outputs.clear();
    if (a[6].flag() && a[5].real() > 0 && index + 1 < sweeps)
      sequence = dropout(sequence, a[5].real(), true, a.run.generator());
  }
  Tensors results{a[8].flag() ? transpose(sequence, 0, 1) : sequence};
  for (const Tensors& parts : last) results.push_back(stack(parts));
  return results;
}

inline std::string_view reduction_of(const Datum& code) {
  return code.integer(1) == 0 ? "none" : code.integer(1) == 1 ? "mean" : "sum";
}

#define WICK_POOLS(n)                                                                                             \
  WICK_ROW("max_pool" #n "d", "self kernel_size stride padding dilation ceil_mode", max_pool(n, a)),              \
      WICK_ROW("max_pool" #n "d_with_indices", "self kernel_size stride padding dilation ceil_mode",              \
               Data{max_pool(n, a), n == 2 && a.wants(1) ? Datum{pool_indices(a)} : Datum{}}),                    \
      WICK_ROW("avg_pool" #n "d", "self kernel_size stride padding ceil_mode count_include_pad divisor_override", \
               average_pool(n, a)),                                                                               \
      WICK_ROW("adaptive_avg_pool" #n "d _adaptive_avg_pool" #n "d", "self output_size",                          \
               adaptive_avg_pool##n##d(a(0), output_size<n>(a[1]))),                                              \
      WICK_ROW("adaptive_max_pool" #n "d", "self output_size",                                                    \
               Data{adaptive_max_pool##n##d(a(0), output_size<n>(a[1])), Datum{}})
#define WICK_RESIZING(corners) "input|self output_size " corners "scale_factors|scales|scales_h scales_w"
#define WICK_UPSAMPLE3D(name, mode, corners)                                                                   \
  WICK_ROW(name " " name ".vec", "input|self output_size " corners "scale_factors|scales_d scales_h scales_w", \
           upsampled(a, mode))
#define WICK_UPSAMPLE(name, mode, corners) WICK_ROW(name " " name ".vec", WICK_RESIZING(corners), upsampled(a, mode))
#define WICK_RECURRENT(name, kind)                                                                                     \
  WICK_ROW_OF(strided, name ".input", "input hx params has_biases num_layers dropout train bidirectional batch_first", \
              recurrent(a, kind)),                                                                                     \
      WICK_ROW(name "_cell", "input hx w_ih w_hh b_ih b_hh", cell(a, kind))
#define WICK_BATCH_NORM "input weight bias running_mean running_var "

// A row gives only the results that inference reads. A file that reads another is refused.
WICK_HIDDEN inline constexpr Row layer_rows[] = {
    WICK_ROW("conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding _convolution_mode",
             "input weight bias stride padding dilation groups", convolution(a)),
    WICK_ROW("conv_transpose1d conv_transpose2d.input conv_transpose3d.input",
             "input weight bias stride padding output_padding groups dilation",
             deconvolved(a(0), a(1), a[2].maybe_tensor(),
                         {{}, a[3].integers(), a[4].integers(), a[7].integers(), a[5].integers()}, a[6].integer(1))),
    WICK_ROW("convolution _convolution _convolution.deprecated",
             "input weight bias stride padding dilation transposed output_padding groups benchmark deterministic "
             "cudnn_enabled allow_tf32",
             any_convolution(a)),
    WICK_POOLS(1),
    WICK_POOLS(2),
    WICK_POOLS(3),
    WICK_UPSAMPLE("upsample_nearest1d", "nearest", ""),
    WICK_UPSAMPLE("upsample_nearest2d", "nearest", ""),
    WICK_UPSAMPLE3D("upsample_nearest3d", "nearest", ""),
    WICK_UPSAMPLE("_upsample_nearest_exact1d", "nearest-exact", ""),
    WICK_UPSAMPLE("_upsample_nearest_exact2d", "nearest-exact", ""),
    WICK_UPSAMPLE3D("_upsample_nearest_exact3d", "nearest-exact", ""),
    WICK_ROW("_upsample_bilinear2d_aa _upsample_bilinear2d_aa.vec", WICK_RESIZING("align_corners "),
             antialiased(a, false)),
    WICK_ROW("_upsample_bicubic2d_aa _upsample_bicubic2d_aa.vec", WICK_RESIZING("align_corners "),
             antialiased(a, true)),
    WICK_UPSAMPLE("upsample_linear1d", "linear", "align_corners "),
    WICK_UPSAMPLE("upsample_bilinear2d", "bilinear", "align_corners "),
    WICK_UPSAMPLE("upsample_bicubic2d", "bicubic", "align_corners "),
    WICK_UPSAMPLE3D("upsample_trilinear3d", "trilinear", "align_corners "),
    WICK_ROW("grid_sampler grid_sampler_2d grid_sampler_3d", "input grid interpolation_mode padding_mode align_corners",
             sampled(a)),
    WICK_ROW("im2col", "self kernel_size dilation padding stride",
             im2col(a(0), per_axis<2>(a[1].integers(), 0), per_axis<2>(a[2].integers(), 1),
                    per_axis<2>(a[3].integers(), 0), per_axis<2>(a[4].integers(), 1))),
    WICK_ROW("batch_norm", WICK_BATCH_NORM "training momentum eps cudnn_enabled", batch_normalized_in_place(a)),
    WICK_ROW("native_batch_norm _native_batch_norm_legit", WICK_BATCH_NORM "training momentum eps",
             without_statistics(batch_normalized_in_place(a))),
    WICK_ROW("_native_batch_norm_legit_functional", WICK_BATCH_NORM "training momentum eps",
             batch_normalized_purely(a)),
    WICK_ROW("_native_batch_norm_legit_no_training", WICK_BATCH_NORM "momentum eps",
             without_statistics(batch_normalized(a, false, a[5], a[6])[0])),
    WICK_ROW(
        "_native_batch_norm_legit.no_stats", "input weight bias training momentum eps",
        without_statistics(batch_norm(a(0), a[1].maybe_tensor(), a[2].maybe_tensor(), {}, {}, true, 0, a[5].real()))),
    WICK_ROW("instance_norm", WICK_BATCH_NORM "use_input_stats momentum eps cudnn_enabled",
             instance_norm(a(0), a[1].maybe_tensor(), a[2].maybe_tensor(), a[3].maybe_tensor(), a[4].maybe_tensor(),
                           a[5].flag(), a[6].real(), a[7].real())),
    WICK_ROW("layer_norm", "input normalized_shape weight bias eps cudnn_enable",
             layer_norm(a(0), a[1].sizes(), a[2].maybe_tensor(), a[3].maybe_tensor(), a[4].real(1e-5))),
    WICK_ROW("native_layer_norm", "input normalized_shape weight bias eps",
             without_statistics(layer_norm(a(0), a[1].sizes(), a[2].maybe_tensor(), a[3].maybe_tensor(), a[4].real()))),
    WICK_ROW("rms_norm", "input normalized_shape weight eps",
             rms_norm(a(0), a[1].sizes(), a[2].maybe_tensor(), a[3].maybe_real())),
    WICK_ROW("group_norm", "input num_groups weight bias eps cudnn_enabled",
             group_norm(a(0), a[1].integer(), a[2].maybe_tensor(), a[3].maybe_tensor(), a[4].real(1e-5))),
    WICK_ROW(
        "native_group_norm", "input weight bias N C HxW group eps",
        without_statistics(group_norm(a(0), a[6].integer(), a[1].maybe_tensor(), a[2].maybe_tensor(), a[7].real()))),
    WICK_ROW("_weight_norm", "v g dim", weight_normalized(a(0), a(1), a[2].integer(0))),
    WICK_ROW("_weight_norm_interface", "v g dim", Data{weight_normalized(a(0), a(1), a[2].integer(0)), Datum{}}),
    WICK_ROW_OF(strided, "scaled_dot_product_attention",
                "query key value attn_mask dropout_p is_causal scale enable_gqa", attention(a)),
    WICK_RECURRENT("lstm", "lstm"),
    WICK_RECURRENT("gru", "gru"),
    WICK_RECURRENT("rnn_tanh", "tanh"),
    WICK_RECURRENT("rnn_relu", "relu"),
    WICK_ROW("mse_loss", "self target reduction", mse_loss(a(0), a(1), reduction_of(a[2]))),
    WICK_ROW("l1_loss", "self target reduction", l1_loss(a(0), a(1), reduction_of(a[2]))),
    WICK_ROW("huber_loss", "self target reduction delta", huber_loss(a(0), a(1), reduction_of(a[2]), a[3].real(1))),
    WICK_ROW("smooth_l1_loss", "self target reduction beta",
             smooth_l1_loss(a(0), a(1), reduction_of(a[2]), a[3].real(1))),
    WICK_ROW("kl_div", "self target reduction log_target", kl_div(a(0), a(1), reduction_of(a[2]), a[3].flag())),
    WICK_ROW("binary_cross_entropy", "self target weight reduction",
             binary_cross_entropy(a(0), a(1), a[2].maybe_tensor(), reduction_of(a[3]))),
    WICK_ROW("nll_loss nll_loss_nd", "self target weight reduction ignore_index",
             nll_loss(a(0), a(1), a[2].maybe_tensor(), reduction_of(a[3]), a[4].integer(-100))),
    WICK_ROW("cross_entropy_loss", "self target weight reduction ignore_index label_smoothing",
             cross_entropy(a(0), a(1), a[2].maybe_tensor(), reduction_of(a[3]), a[4].integer(-100), a[5].real(0))),
    WICK_ROW(
        "binary_cross_entropy_with_logits", "self target weight pos_weight reduction",
        binary_cross_entropy_with_logits(a(0), a(1), a[2].maybe_tensor(), a[3].maybe_tensor(), reduction_of(a[4]))),
};

#undef WICK_BATCH_NORM
#undef WICK_RECURRENT
#undef WICK_UPSAMPLE
#undef WICK_UPSAMPLE3D
#undef WICK_RESIZING
#undef WICK_POOLS

}  // namespace wick::detail::importer::aten
WICK_END_COMPACT
