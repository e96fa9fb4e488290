// The kernels that make and use weights that are quantised by blocks. A program holds such a weight once, as its file
// does, for a linear layer and an embedding alike.
#pragma once

#include <wick/kernels/quantized/reduced.hpp>

namespace wick::detail::kernels {

/// Gives each feature a scale, which the input is multiplied by and the weight divided by.
///
/// Trained networks have input features that are huge where their weights are small. So the scale is the size of the
/// feature's weights, with every row counting alike. If the sizes of the inputs are known, the error is least when the
/// scale makes inputs and weights equally large. Random signs keep the rotation from piling a mean into one level.
inline void choose_feature_scales(const FullWeight& weight, const float* input_sizes, double* room, float* scales) {
  double* const row_sizes = room;
  double* const sizes = room + weight.rows;
  zero_bytes(room, static_cast<i64>(bytes_of<double>(weight.rows + weight.features)));
  weight.for_each([&](i64 row, i64, float value) { row_sizes[row] += __builtin_fabsf(value); });
  for (i64 row = 0; row < weight.rows; ++row) row_sizes[row] = row_sizes[row] > 0 ? 1 / row_sizes[row] : 0;
  weight.for_each([&](i64 row, i64 feature, float value) {
    const double share = value * row_sizes[row];
    sizes[feature] += share * share;
  });
  // A feature that was silent in calibration may not stay so.
  double floor = 0x1p-200;
  for (i64 at = 0; input_sizes && at < weight.features; ++at)
    floor += __builtin_fabsf(input_sizes[at]) / (10 * static_cast<double>(weight.features));
  double largest = 0x1p-400;
  for (i64 at = 0; at < weight.features; ++at) {
    sizes[at] = std::sqrt(sizes[at]);
    if (input_sizes) sizes[at] = std::sqrt(sizes[at] / (__builtin_fabsf(input_sizes[at]) + floor));
    largest = std::max(largest, sizes[at]);
  }
  for (i64 at = 0; at < weight.features; ++at) {
    // At most 1/64, so that no rotated input overflows.
    const auto scale = static_cast<float>(std::max(sizes[at] / largest, 0x1p-16) / block_features);
    const std::uint64_t spread = static_cast<std::uint64_t>(at) * 0x9e3779b97f4a7c15;
    scales[at] = (spread ^ spread >> 32) * 0x9e3779b97f4a7c15 >> 63 != 0 ? -scale : scale;
  }
}

/// It takes the portable routines, so that a file is the same wherever it was made.
inline bool run_quantize_weight(const Task& task) {
  const FullWeight weight{task, task.attributes[1] != 0};
  const float* input_sizes = task.input_count > 1 ? task.input<float>(1) : nullptr;
  if (!are_finite(weight.data, weight.rows * weight.features) ||
      (input_sizes && !are_finite(input_sizes, weight.features)))
    return task.fail("an element is not finite");
  auto* const feature_scales = task.output<float>(2);
  choose_feature_scales(weight, input_sizes, static_cast<double*>(task.scratch), feature_scales);
  auto* const inverses = static_cast<float*>(task.scratch);
  for (i64 at = 0; at < weight.features; ++at) inverses[at] = 1 / (feature_scales[at] * block_features);

  const i64 blocks = task.output_shape()[1];
  const i64 bytes = task.output_shape()[2];
#define WICK_ENCODER(name, ...) portable::encode_block<WeightType::name>,
  constexpr BrainFloat (*encoders[])(const float*, std::uint8_t*) = {WICK_BLOCK_FORMATS(WICK_ENCODER)};
#undef WICK_ENCODER
  const auto encode = encoders[find_block_format(bytes)];
  for (const int output : {0, 1})
    zero_bytes(task.output<void>(output), static_cast<i64>(task.output_type(output).bytes()));
  for (i64 place = 0; place < task.output_shape()[0] * blocks; ++place) {
    const i64 first_row = place / blocks * panel_rows;
    const i64 first = place % blocks * block_features;
    const i64 count = lesser(block_features, weight.features - first);
    for (i64 row = 0; row < lesser(panel_rows, weight.rows - first_row); ++row) {
      float given[block_features];
      float rotated[block_features];
      for (i64 at = 0; at < count; ++at) given[at] = weight.at(first_row + row, first + at);
      portable::rotate_row(given, inverses + first, count, rotated);
      if (!are_finite(rotated, block_features)) return task.fail("an element is too large to scale");
      write(task.output<void>(1), place * panel_rows + row,
            encode(rotated, task.output<std::uint8_t>() + place * bytes + 4 * row));
    }
  }
  return true;
}

inline Needs measure_quantize_weight(const Task& task) {
  return {.scratch = bytes_of<double>(task.shape(0)[0] + task.shape(0)[1])};
}

constexpr Kernel quantize_weight() { return unplanned<run_quantize_weight>(measure_quantize_weight); }

/// The weight whose levels are operand `first`, from one of its panels on.
inline BlockWeight block_weight_of(const Task& task, int first, i64 panel = 0) {
  const Shape& shape = task.shape(first);
  const Rows<const std::uint8_t> levels{task.input<std::uint8_t>(first), shape[1] * shape[2]};
  const Rows<const std::uint8_t> scales{task.input<std::uint8_t>(first + 1), shape[1] * panel_rows * 2};
  return {find_block_format(shape[2]),    task.shape(first + 2)[0],       shape[1],
          {levels[panel], levels.stride}, {scales[panel], scales.stride}, task.input<float>(first + 2)};
}

enum class QuantizedRoute : std::uint8_t { integer_rows, integer_tiles, widened_rows, widened_panels };

inline QuantizedRoute quantized_route(const Task& task, i64 rows) {
  if (task.attributes[ops::epilogue_attribute_count + 1] != 0)
    return rows > few_quantized_rows ? QuantizedRoute::integer_tiles : QuantizedRoute::integer_rows;
  return rows > 3 ? QuantizedRoute::widened_panels : QuantizedRoute::widened_rows;
}

/// Inputs are prepared for so many rows at a time, which then stay in the cache.
inline constexpr i64 quantized_band = block_rows / InputBlock::group * InputBlock::group;

/// Computes some rows, whose prepared inputs go to `room`.
inline void multiply_quantized_rows(const Task& task, const Product& whole, QuantizedRoute route, void* room) {
  const Simd& simd = *task.simd;
  const Activation& activation = task.get_plan<Epilogue>().activation;
  const BlockWeight all = block_weight_of(task, 1);
  const bool is_integer = route == QuantizedRoute::integer_rows || route == QuantizedRoute::integer_tiles;
  auto* const inputs = static_cast<InputBlock*>(room);
  const Rows<float> rotated{static_cast<float*>(room), all.blocks * block_features};
  // The last tile reads rows beyond the input.
  if (route == QuantizedRoute::integer_tiles && whole.rows % InputBlock::group != 0)
    zero_bytes(inputs + InputBlock::index(whole.rows - whole.rows % InputBlock::group, all.blocks),
               static_cast<i64>(bytes_of<InputBlock>(all.blocks * InputBlock::group)));
  for (i64 row = 0; row < whole.rows; ++row) {
    if (is_integer)
      simd.quantize_blocks(whole.a[row], all.feature_scales, all.features, inputs + InputBlock::index(row, all.blocks));
    else simd.rotate_row(whole.a[row], all.feature_scales, all.features, rotated[row]);
  }
  share_columns(task, whole, widest_panel, [&](Product part, i64 first, void* scratch) {
    const BlockWeight weight = block_weight_of(task, 1, first / panel_rows);
    part.depth = rotated.stride;
    part.a = {rotated.data, rotated.stride};
    const auto widened = [&](const Simd& /*same*/, const Panel& panel) {
      const Rows<float> to{static_cast<float*>(scratch), simd.padded(panel.columns)};
      simd.widen_block_panel.formats[weight.format](weight, panel, to);
      return Rows<const float>{to.data, to.stride};
    };
    if (route == QuantizedRoute::widened_panels) return gemm(simd, part, widened, 0, activation);
    if (is_integer) simd.multiply_quantized.formats[weight.format](part, weight, inputs);
    else simd.multiply_block_rows.formats[weight.format](part, weight);
    activate(part, activation);
  });
}

/// Threads share the columns, unless integers have rows enough. Then each keeps its rows in its own cache, as it does
/// in the operators around this one.
inline bool run_quantized_linear(const Task& task) {
  constexpr i64 least_rows = 4 * InputBlock::group;
  const Product whole = layer_product(task, 4, task.get_plan<Epilogue>());
  for (i64 first = 0; first < whole.rows; first += quantized_band) {
    const i64 rows = lesser(quantized_band, whole.rows - first);
    const QuantizedRoute route = quantized_route(task, rows);
    const i64 threads = threads_for(task, times(rows, whole.columns * whole.depth / 4));
    if (route != QuantizedRoute::integer_tiles || threads == 1 || rows < threads * least_rows) {
      multiply_quantized_rows(task, block_of(whole, first, rows, 0, whole.columns), route, task.scratch);
      continue;
    }
    for_each_part(task, threads, threads, [&](i64 part, void* /*scratch*/) {
      const Interval own = part_of(rows, InputBlock::group, threads, part);
      Task alone = task;
      alone.team = nullptr;
      multiply_quantized_rows(alone, block_of(whole, first + own.first, own.size(), 0, whole.columns), route,
                              static_cast<InputBlock*>(task.scratch) + InputBlock::index(own.first, task.shape(1)[1]));
    });
  }
  return true;
}

inline Needs measure_quantized_linear(const Task& task) {
  const i64 rows = lesser(task.shape(0).numel(0, task.shape(0).rank - 1), quantized_band);
  const i64 blocks = task.shape(1)[1];
  if (quantized_route(task, 1) == QuantizedRoute::integer_rows)
    return {.scratch = bytes_of<InputBlock>(ceil_divide(rows, InputBlock::group) * InputBlock::group * blocks)};
  return {.scratch = bytes_of<float>(rows * blocks * block_features),
          .thread_scratch = bytes_of<float>(panel_floats(*task.simd, blocks * block_features))};
}

constexpr Kernel quantized_linear() {
  return calling<&Simd::quantize_blocks, &Simd::multiply_quantized, &Simd::rotate_row, &Simd::multiply_block_rows,
                 &Simd::widen_block_panel, &Simd::multiply_panel, &Simd::multiply_transposed>(
      planned<prepare_epilogue<run_quantized_linear>, measure_quantized_linear>);
}

inline bool run_quantized_embedding(const Task& task) {
  const Indices indices{task, 3};
  if (!indices.are_within(task, task.attributes[0], " rows")) return false;
  const BlockWeight weight = block_weight_of(task, 0);
  for (i64 at = 0; at < indices.count(); ++at)
    task.simd->widen_block_row.formats[weight.format](weight, indices[at], task.output<float>() + at * weight.features);
  return true;
}

constexpr Kernel quantized_embedding() { return calling<&Simd::widen_block_row>(unplanned<run_quantized_embedding>()); }

inline bool run_widen_weight(const Task& task) {
  const Shape& shape = task.output_shape();
  const Rows<float> y{task.output<float>(), shape.numel(1, shape.rank)};
  for (i64 row = 0; row < shape[0] && y.stride > 0; ++row) {
    if (task.input_count == 3) {
      const BlockWeight weight = block_weight_of(task, 0);
      task.simd->widen_block_row.formats[weight.format](weight, row, y[row]);
    } else {
      const ReducedOperand weight{task, 0};
      task.simd->widen_row.formats[weight.format](weight.whole, row, y[row], y.stride);
    }
  }
  return true;
}

constexpr Kernel widen_weight() {
  return calling<&Simd::widen_block_row, &Simd::widen_row>(unplanned<run_widen_weight>());
}

}  // namespace wick::detail::kernels
