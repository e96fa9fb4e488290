// The kernels that put activations and filters on grids of 256 levels.
#pragma once

#include <wick/kernels/parallel.hpp>
#include <wick/kernels/quantized/full_weight.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>

namespace wick::detail::kernels {

inline Grid given_grid(const Task& task) { return Grid{*task.input<float>(1), *task.input<float>(2)}.checked(); }

/// Marks the grid of an image that is not finite. Several threads may.
inline void spoil(float* grid) {
  float not_a_number = Grid::spoiled().scale;
  __atomic_store(grid, &not_a_number, __ATOMIC_RELAXED);
}

inline bool run_fake_quantize(const Task& task) {
  for_each_interval(task, task.shape(0).numel(), 1, [&](Interval own) {
    task.simd->snap_row(task.input<float>(0) + own.first, task.output<float>() + own.first, own.size(),
                        given_grid(task));
  });
  return true;
}

constexpr Kernel fake_quantize() { return calling<&Simd::snap_row>(unplanned<run_fake_quantize>()); }

/// False unless the pixels are finite.
inline bool quantize_pixels(const Simd& simd, Rows<const float> x, Rows<std::uint8_t> y, i64 pixels, Grid grid) {
  if (x.stride == y.stride) return simd.quantize_rows(x, y, 1, pixels * x.stride, grid);
  if (x.stride > 4) return simd.quantize_rows(x, y, pixels, x.stride, grid);
  // The colours of an image are rounded as one row, and then spread out.
  constexpr i64 together = 256;
  const std::uint32_t own_bytes = (1U << 8 * x.stride) - 1;
  std::uint8_t levels[4 * together]{};
  bool is_finite = true;
  for (i64 first = 0; first < pixels; first += together) {
    const i64 count = lesser(together, pixels - first);
    is_finite &= simd.quantize_rows({x[first]}, {levels}, 1, count * x.stride, grid);
    for (i64 at = 0; at < count; ++at) {
      std::uint32_t word = 0;
      __builtin_memcpy(&word, levels + at * x.stride, sizeof word);
      write(y.data, first + at, word & own_bytes);
    }
  }
  return is_finite;
}

inline Bounds bounds_of_image(const Task& task, const float* x, i64 count) {
  constexpr i64 most_parts = 16;
  Bounds parts[most_parts];
  const i64 threads = lesser(threads_for(task, times(count, 8)), most_parts);
  for_each_part(task, threads, threads, [&](i64 part, void* /*scratch*/) {
    const Interval own = part_of(count, 1, threads, part);
    parts[part] = task.simd->bounds_of(x + own.first, own.size());
  });
  for (i64 part = 1; part < threads; ++part)
    parts[0] = {std::min(parts[0].low, parts[part].low), std::max(parts[0].high, parts[part].high)};
  return parts[0];
}

inline bool run_quantize(const Task& task) {
  const Shape& shape = task.shape(0);
  const i64 channels = shape[shape.rank - 1];
  const i64 images = task.output_shape(1)[0];
  const i64 pixels = images * channels > 0 ? shape.numel() / images / channels : 0;
  const Rows<const float> x{task.input<float>(0), channels};
  const Rows<std::uint8_t> y{task.output<std::uint8_t>(), 4 * ceil_divide(channels, 4)};
  for (i64 image = 0; image < images; ++image) {
    const i64 first = image * pixels;
    const Grid grid =
        task.input_count > 1 ? given_grid(task) : Grid::covering(bounds_of_image(task, x[first], pixels * channels));
    write(task.output<Grid>(1), image, grid);
    for_each_interval(task, pixels, channels, [&](Interval own) {
      if (!quantize_pixels(*task.simd, {x[first + own.first], x.stride}, {y[first + own.first], y.stride}, own.size(),
                           grid))
        spoil(task.output<float>(1) + 2 * image);
    });
  }
  return true;
}

constexpr Kernel quantize() { return calling<&Simd::bounds_of, &Simd::quantize_rows>(unplanned<run_quantize>()); }

/// The step of one filter. With `is_exact`, it is one of which every weight is a multiple, or negative if there is
/// none.
inline double filter_step(const FullWeight& weight, i64 filter, bool is_exact) {
  double low = 0;
  double high = 0;
  for (i64 at = 0; at < weight.features; ++at) {
    low = std::min<double>(low, weight.at(filter, at));
    high = std::max<double>(high, weight.at(filter, at));
  }
  const double largest = std::max(high, -low);
  if (!is_exact || largest == 0) return largest / 127;
  for (int levels = -low > high ? 128 : 127; levels > 0; --levels) {
    const double step = largest / levels;
    const auto is_whole = [](double x) { return std::abs(x - std::nearbyint(x)) < 1e-4; };
    i64 at = 0;
    while (at < weight.features && is_whole(weight.at(filter, at) / step)) ++at;
    if (at == weight.features && high < 127.5 * step) return step;
  }
  return -1;
}

/// Rounds numbers of steps so that their errors add up to at most a half: those nearest to a tie go the other way. The
/// pixels under a kernel are alike and seldom negative, so such errors cancel. ResNet-18 loses a quarter as much.
inline void round_together(Span<double> steps, double* errors) {
  double excess = 0;
  for (std::size_t at = 0; double& step : steps) {
    const double exact = std::exchange(step, std::floor(step + 0.5));
    excess += errors[at++] = step - exact;
  }
  while (std::abs(excess) > 0.5) {
    const double way = excess > 0 ? 1 : -1;
    std::size_t worst = 0;
    for (std::size_t at = 1; at < steps.size(); ++at) worst = errors[at] * way > errors[worst] * way ? at : worst;
    // A weight that is on the grid, but for the rounding of floats, stays there.
    if (errors[worst] * way < 1e-3) return;
    steps[worst] -= way;
    errors[worst] -= way;
    excess -= way;
  }
}

inline bool run_quantize_filters(const Task& task) {
  const FullWeight weight{task, task.attributes[0] != 0};
  if (!are_finite(weight.data, weight.rows * weight.features)) return task.fail("an element is not finite");
  const Shape& words = task.output_shape();
  const i64 taps = words.numel(2, 4);
  // A kernel is rounded together, or without one a run of channels.
  constexpr i64 longest = 256;
  const i64 together = taps > 1 ? lesser(taps, longest) : longest;
  run_zeros(task);
  for (i64 filter = 0; filter < weight.rows; ++filter) {
    const double step = filter_step(weight, filter, task.attributes[1] != 0);
    if (step < 0) return task.fail("filter ", filter, " lies on no grid of 256 levels");
    task.output<float>(1)[filter] = static_cast<float>(step);
    std::uint8_t* const levels = task.output<std::uint8_t>() + 4 * filter * words.numel(1, 4);
    for (i64 first = 0, channel = 0, tap = 0; step > 0 && first < weight.features; first += together) {
      double steps[longest];
      double errors[longest];
      const Span<double> run{steps, static_cast<std::size_t>(lesser(together, weight.features - first))};
      for (i64 at = first; double& each : run) each = weight.at(filter, at++) / step;
      round_together(run, errors);
      for (const double level : run) {
        levels[4 * (channel / 4 * taps + tap) + channel % 4] = static_cast<std::uint8_t>(static_cast<int>(level));
        if (++tap == taps) tap = 0, ++channel;
      }
    }
  }
  return true;
}

constexpr Kernel quantize_filters() { return unplanned<run_quantize_filters>(); }

}  // namespace wick::detail::kernels
