// Products, convolutions, norms and reductions, each as a few steps on strided views.
#pragma once

#include <wick/unrolled/schedule.hpp>

namespace wick::detail::unrolled {

/// What a product adds to its sums, and clamps them to.
struct Ending {
  Strided bias{};
  Strided residual{};
  i64 low = std::bit_cast<i64>(-math::infinity);
  i64 high = std::bit_cast<i64>(math::infinity);
};

/// A sliding window along one dimension.
struct Slide {
  ops::Window window{};
  i64 taps = 1;
  i64 positions = 1;
};

class WICK_HIDDEN Layers : public Schedule {
 public:
  using Schedule::Schedule;

  /// `c = a · b`, where the leading dimensions of `a` and `b` are broadcast to those of `c`.
  constexpr void multiply(const Strided& c, const Strided& a, Strided b, Ending ending) {
    const i64 rows = c.shape[c.last() - 1];
    const i64 columns = c.shape[c.last()];
    for (Strided* term : {&ending.bias, &ending.residual}) *term = term->broadcast(c.shape);
    if (home(b) != Home::weights || b.turn != 0) {
      // Only the model's own memory has room after it for the rest of a vector.
      if (!b.has_dense_rows() || (!is_in_memory(b) && columns % 16 != 0)) b = copy_of(b);
      return multiply_panels(c, a, b, ending);
    }
    // Weights are cut into panels, each as wide as the sums that fill the largest register file.
    const i64 width = rows == 1 ? 2 * kernels::widest_panel : kernels::widest_panel;
    const bool skips_zeros = rows == 1 && a.has_dense_rows() && kernels::may_skip_zeros(b.shape[b.last() - 1], columns);
    const auto panels = [&](i64 first, i64 count, i64 each) {
      const auto cut = [&](const Strided& x) {
        const i64 step = x.strides[x.last()];
        return x.narrowed(x.last(), first, each).with_dim(x.last() - 1, count, each * step);
      };
      if (count * each == 0) return;
      const Packed right = packed(cut(b), skips_zeros);
      multiply_panels(cut(c), a.with_dim(a.last() - 1), right.elements,
                      {cut(ending.bias), cut(ending.residual), ending.low, ending.high}, right.flag);
    };
    panels(0, columns / width, width);
    panels(columns / width * width, 1, columns % width);
  }

  /// Element `i` along `dim` is that of `x` at `i - before`, brought inside by the mode.
  constexpr Strided padded(const Strided& x, int dim, i64 before, i64 after, const Strided& value,
                           ops::PadMode mode = ops::PadMode::constant) {
    const i64 size = x.shape[dim];
    Type type = x.type();
    const i64 length = type.shape[dim] = before + size + after;
    const Strided y = temporary(type);
    const i64 first = kernels::clamp(before, 0, length);
    const i64 last = kernels::clamp(before + size, first, length);
    const i64 step = mode == ops::PadMode::reflect ? -1 : mode == ops::PadMode::circular ? 1 : 0;
    const auto pad = [&](i64 start, i64 count) {
      const Strided source = x.narrowed(dim, kernels::padding_source(mode, start - before, size), count, step);
      copy(y.narrowed(dim, start, count), mode == ops::PadMode::constant ? value : source);
    };
    pad(0, first);
    copy(y.narrowed(dim, first, last - first), x.narrowed(dim, first - before, last - first));
    pad(last, length - last);
    return y;
  }

  /// The windows of the last dimensions of `x`, as [..., taps..., positions...]. Padding is `outside`.
  constexpr Strided windows(Strided x, Span<const Slide> slides, double outside) {
    const int first = x.rank() - static_cast<int>(slides.size());
    for (int dim = first; const auto& [window, taps, positions] : slides) {
      const i64 after =
          (positions - 1) * window.stride + (taps - 1) * window.dilation + 1 - window.before - x.shape[dim];
      if (window.before > 0 || after > 0)
        x = padded(x, dim, window.before, kernels::greater(after, 0), literal(outside));
      ++dim;
    }
    for (int dim = first; const auto& [window, taps, positions] : slides) {
      x = x.narrowed(dim, 0, taps, window.dilation).with_dim(x.rank(), positions, x.strides[dim] * window.stride);
      ++dim;
    }
    return x;
  }

  /// The convolution of `patches` [batch, channels, taps..., positions...] with a dense weight.
  constexpr Strided convolve(const Strided& patches, const Strided& weight, Strided bias, i64 groups,
                             const Shape& result) {
    const i64 filters = weight.shape[0] / groups;
    const i64 depth = weight.shape.numel(1, weight.rank());
    const i64 positions = result.numel(2, result.rank);
    const Strided columns = reshaped(patches, {result[0], groups, depth, positions});
    const Strided rows = weight.reshaped({groups, filters, depth});
    if (bias) bias = bias.reshaped({groups, filters, 1});
    if (positions >= 16 || positions >= filters) {
      const Strided y = temporary({DType::f32, {result[0], groups, filters, positions}});
      multiply(y, rows, columns, {bias});
      return y.reshaped(result);
    }
    // Few positions would leave most lanes idle, so the filters take their place.
    const Strided y = temporary({DType::f32, {result[0], groups, positions, filters}});
    multiply(y, columns.transposed(), rows.transposed(), {bias ? bias.transposed() : bias});
    return reshaped(y.transposed(), result);
  }

  /// Adds each element of `x`, times the taps of a dense weight, to its window of the result.
  constexpr Strided convolve_transposed(const Strided& x, const Strided& weight, const Strided& bias, i64 groups,
                                        Pool<Slide> slides, const Shape& result) {
    const i64 channels = x.shape[1] / groups;
    const i64 positions = x.shape.numel(2, x.rank());
    const Strided rows = weight.reshaped({groups, channels, weight.shape.numel(1, weight.rank())}).transposed();
    const Strided terms = temporary({DType::f32, {result[0], groups, rows.shape[1], positions}});
    multiply(terms, rows, reshaped(x, {result[0], groups, channels, positions}), {});

    Shape with_padding = result;
    for (int dim = 2; const Slide& slide : slides) with_padding[dim++] += slide.window.before + slide.window.after;
    const Strided sums = temporary({DType::f32, with_padding});
    copy(sums, bias ? by_channel(bias, sums) : literal(0));
    Strided y = sums;
    for (int dim = 2; Slide & slide : slides) {
      y = y.narrowed(dim, std::exchange(slide.window.before, 0), result[dim]);
      ++dim;
    }
    const Strided each = windows(sums, slides, 0);
    map(Op::add, each, each, terms.reshaped(each.shape));
    return y;
  }

  /// The `amax`, `mean` or `sum` of each window of the last dimensions.
  constexpr Strided pooled(Op op, const Strided& x, Span<const Slide> slides) {
    const int first = x.rank() - static_cast<int>(slides.size());
    Type result = x.type();
    for (int dim = first; const Slide& slide : slides) result.shape[dim++] = slide.positions;
    return reduce(FixedKernel{.op = op}, windows(x, slides, op == Op::amax ? -math::infinity : 0),
                  (i64{1} << x.rank()) - (i64{1} << first), result);
  }

  /// The mean of each window, over those of its elements that lie in `x`, or with `counts_padding` in the padded `x`.
  constexpr Strided averaged(const Strided& x, Pool<Slide> slides, bool counts_padding) {
    Pool<Slide> counting = slides;
    Shape counted;
    bool are_whole = true;
    for (int dim = x.rank() - slides.size(); auto& [window, taps, positions] : counting) {
      i64& size = counted[counted.rank++] = x.shape[dim++];
      if (counts_padding) size += std::exchange(window.before, 0) + window.after;
      are_whole &= window.before == 0 && (positions - 1) * window.stride + taps <= size;
    }
    if (are_whole) return pooled(Op::mean, x, slides);
    const Strided y = pooled(Op::sum, x, slides);
    return map(Op::div, y, y, pooled(Op::sum, literal(1).broadcast(counted), counting));
  }

  /// Reduces one dimension to `positions` elements, in windows that differ in size.
  constexpr Strided pooled_unevenly(Op op, const Strided& x, int dim, i64 positions) {
    Type type = x.type();
    type.shape[dim] = positions;
    const Strided y = temporary(type);
    for (i64 at = 0; at < positions; ++at) {
      const i64 start = at * x.shape[dim] / positions;
      const i64 end = kernels::ceil_divide((at + 1) * x.shape[dim], positions);
      const Strided part = y.narrowed(dim, at, 1);
      copy(part, reduce(FixedKernel{.op = op}, x.narrowed(dim, start, end - start), i64{1} << dim, part.type()));
    }
    return y;
  }

  /// The patches [batch, channels, taps, length] of a block whose earlier samples are in a ring.
  constexpr Strided causal_patches(const Strided& ring, const Strided& position, const Strided& x, i64 taps,
                                   i64 dilation) {
    if (taps == 1) return x;
    const i64 length = x.shape[2];
    const Strided patches = temporary({DType::f32, {x.shape[0], x.shape[1], taps, length}});
    for (i64 tap = 0; tap < taps; ++tap) {
      const i64 lag = (taps - 1 - tap) * dilation;
      const i64 earlier = kernels::lesser(lag, length);
      const Strided row = patches.selected(2, tap);
      emit(FixedKernel{.kind = FixedKind::read_ring, .count = earlier, .rows = lag, .depth = ring.shape[2]},
           {row.narrowed(2, 0, earlier), ring, position}, 2);
      copy(row.narrowed(2, earlier, length - earlier), x.narrowed(2, 0, length - earlier));
    }
    return patches;
  }

  /// Writes the end of a block into a ring, and gives the position after it.
  constexpr Strided remember(const Strided& ring, const Strided& position, const Strided& x) {
    const i64 count = kernels::lesser(x.shape[2], ring.shape[2]);
    if (count == 0) return copy_of(position);
    const Strided next = temporary(position.type());
    emit(FixedKernel{.kind = FixedKind::write_ring, .count = count, .depth = ring.shape[2]},
         {ring, with_dense_rows(x.narrowed(2, x.shape[2] - count, count)), position, next}, 2);
    return next;
  }

  /// Applies a step of the kind `row` along one dimension. The result has the shape of `x`.
  constexpr Strided along(FixedKernel kernel, const Strided& x, int dim) {
    const Strided rows = with_dense_rows(x.moved(dim, x.last()));
    const Strided y = temporary(rows.type());
    kernel.kind = FixedKind::row;
    kernel.count = x.shape[dim];
    emit(kernel, {y, rows}, x.last());
    return y.moved(x.last(), dim);
  }

  /// Reduces away the dimensions whose bits are set.
  constexpr Strided reduce(FixedKernel kernel, const Strided& x, i64 dims, const Type& result) {
    Strided sorted = x;
    int kept = 0;
    for (int dim = 0; dim < x.rank(); ++dim)
      if ((dims >> dim & 1) == 0) sorted = sorted.moved(dim, kept++);
    Shape outer = sorted.shape;
    outer.rank = kept;
    const i64 count = sorted.shape.numel(kept, x.rank());
    const Strided y = temporary({result.dtype, outer});
    const bool is_sum = kernel.op == Op::sum || kernel.op == Op::mean;
    const bool keeps_rows = x.rank() > 0 && (dims >> x.last() & 1) == 0 && x.shape[x.last()] > 1;
    if ((is_sum || kernel.op == Op::amax) && x.dtype == DType::f32 && keeps_rows && count <= 32) {
      // Vectors run along the last dimension, which is kept. A longer sum of floats would lose precision.
      Strided first = sorted;
      Strided each = y;
      for (int dim = x.last(); dim >= kept; --dim) first = first.selected(dim, 0);
      for (int dim = 0; dim < x.rank(); ++dim)
        if ((dims >> dim & 1) != 0) each = each.with_dim(dim, x.shape[dim]);
      copy(y, is_sum ? literal(0) : first);
      map(is_sum ? Op::add : Op::maximum, each, each, x);
      if (kernel.op == Op::mean) map(Op::div, y, y, literal(static_cast<double>(count)));
    } else {
      kernel.kind = FixedKind::row;
      kernel.count = count;
      emit(kernel, {y.reshaped({outer.numel(), 1}), with_dense_rows(reshaped(sorted, {outer.numel(), count}))}, 1);
    }
    return y.reshaped(result.shape);
  }

  /// Gives each run of `count` elements a mean of 0 and a variance of 1.
  constexpr Strided normalized(const Strided& x, i64 count, i64 epsilon) {
    const Strided rows = reshaped(x, {x.shape.numel() / count, count});
    return along(FixedKernel{.op = Op::layer_norm, .settings = {epsilon}}, rows, 1).reshaped(x.shape);
  }

  /// `1 / sqrt(x + epsilon)`
  constexpr Strided inverse_root(const Strided& x, i64 epsilon) {
    const Strided sum = map(Op::add, temporary(x.type()), x, literal(DType::f32, epsilon));
    return map(Op::rsqrt, sum, sum);
  }

  /// Lines up one number for each channel, which may be left out, with `x` [batch, channels, ...].
  static constexpr Strided by_channel(Strided numbers, const Strided& x) {
    while (numbers && numbers.rank() < x.last()) numbers = numbers.with_dim(1);
    return numbers;
  }

  /// Scales and shifts a temporary in place. Either may be left out.
  constexpr Strided affine(const Strided& y, const Strided& weight, const Strided& bias) {
    if (weight) map(Op::mul, y, y, weight);
    if (bias) map(Op::add, y, y, bias);
    return y;
  }

 private:
  constexpr void multiply_panels(const Strided& c, const Strided& a, const Strided& b, const Ending& ending,
                                 const Strided& flag = {}) {
    const auto batched = [&](const Strided& x) {
      Shape shape = c.shape;
      for (const int back : {1, 2}) shape[shape.rank - back] = x.shape[x.rank() - back];
      Strided all = x.broadcast(shape);
      all.strides[all.last()] = x.shape[x.last()] == 1 ? 1 : all.strides[all.last()];
      return all;
    };
    emit(FixedKernel{.kind = FixedKind::product,
                     .count = c.shape[c.last()],
                     .rows = c.shape[c.last() - 1],
                     .depth = a.shape[a.last()],
                     .settings = {ending.low, ending.high}},
         {c, batched(a), batched(b), ending.bias, ending.residual, flag}, c.rank() - 2);
  }
};

}  // namespace wick::detail::unrolled
