// The blocked f32 matrix product that linear layers, matmul and convolution share.
//
// The left operand is read where it lies. The right one is taken a panel at a time: a few vectors wide, and shallow
// enough to stay in the cache while a block of rows passes over it. A source makes the panels, so one loop serves
// packed weights, plain and transposed matrices, and the patches of an image.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>

namespace wick::detail::kernels {

/// What a kernel that uses this file calls.
WICK_HIDDEN inline constexpr AddRoutines gemm_f32_routines =
    routine_list<&Simd::multiply_panel, &Simd::multiply_transposed, &Simd::copy_rows>;
WICK_HIDDEN inline constexpr AddRoutines gemm_routines = routine_list<gemm_f32_routines, &Simd::multiply_f64>;

/// A block of the left operand and one panel take about half a megabyte of the second-level cache.
inline constexpr i64 block_rows = 44 * tile_rows;
inline constexpr i64 block_depth = 384;

/// The rounding error of a sum of floats grows with its length, so no routine is given more than this depth at once.
inline constexpr i64 longest_run = i64{1} << 14;

/// The scratch memory that a source needs to build the panels of a product of at most this depth.
inline i64 panel_floats(const Simd& simd, i64 depth) { return lesser(depth, block_depth) * simd.panel_width; }

/// Room for a panel. The lanes after its last column are zeroed, since stray subnormal numbers would be slow.
inline Rows<float> blank_panel(const Simd& simd, const Panel& panel, float* room) {
  const i64 width = simd.padded(panel.columns);
  if (width != panel.columns) std::memset(room, 0, bytes_of<float>(panel.depth * width));
  return {room, width};
}

/// A right operand that is stored [depth, columns].
struct PlainSource {
  Rows<const float> matrix;
  float* room;
  bool reused = true;  ///< Whether enough rows pass over a panel to repay a contiguous copy.

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const Rows<const float> part{matrix[panel.first_step] + panel.first_column, matrix.stride};
    if (simd.padded(panel.columns) == panel.columns && !reused) return part;
    const Rows<float> copy = blank_panel(simd, panel, room);
    simd.copy_rows(part, copy, panel.depth, panel.columns);
    return {copy.data, copy.stride};
  }
};

/// A right operand that is stored [columns, depth], like the weight of a linear layer.
struct TransposedSource {
  Rows<const float> matrix;
  float* room;

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const Rows<float> copy = blank_panel(simd, panel, room);
    transpose<float>({matrix[panel.first_column] + panel.first_step, matrix.stride}, copy, panel.columns, panel.depth);
    return {copy.data, copy.stride};
  }
};

/// A right operand that was cut into panels of its whole depth beforehand, and laid out one after the other.
struct PackedSource {
  const float* panels;
  i64 depth;

  static std::size_t bytes(const Simd& simd, i64 depth, i64 columns) {
    return bytes_of<float>(depth * simd.padded(columns));
  }

  /// Packs what a source of type `Source` makes of `matrix`.
  template <class Source>
  static void pack(const Simd& simd, Rows<const float> matrix, i64 depth, i64 columns, void* packed) {
    for (i64 first = 0; first < columns; first += simd.panel_width) {
      const Source source{matrix, static_cast<float*>(packed) + first * depth};
      source(simd, {0, depth, first, lesser(simd.panel_width, columns - first)});
    }
  }

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const i64 width = simd.padded(panel.columns);
    return {panels + panel.first_column * depth + panel.first_step * width, width};
  }

  /// The panel that `gemm` takes after this one of `whole`, if there is one.
  Span<const float> after(const Simd& simd, const Product& whole, Panel panel) const {
    panel.first_column += panel.columns;
    if (panel.first_column == whole.columns) {
      panel.first_column = 0;
      panel.first_step += panel.depth;
      panel.depth = lesser(panel.depth, whole.depth - panel.first_step);
      if (panel.depth == 0) return {};
    }
    panel.columns = lesser(simd.panel_width, whole.columns - panel.first_column);
    const Rows<const float> next = (*this)(simd, panel);
    return {next.data, next[panel.depth]};
  }
};

/// Applies an activation, if there is one, to the result of a product.
[[gnu::noinline]] inline void activate(const Product& product, const Activation& activation) {
  if (!activation) return;
  if (product.c.stride == product.columns) return activation(product.c.data, product.rows * product.columns);
  for (i64 row = 0; row < product.rows; ++row) activation(product.c[row], product.columns);
}

/// The rows and columns of an optional operand from these on.
template <class T>
WICK_INLINE Rows<T> corner(Rows<T> matrix, i64 row, i64 column) {
  return {matrix.data ? matrix[row] + column : nullptr, matrix.stride};
}

/// Some of a product's result. Its right operand is left as it is.
[[gnu::noinline]] inline Product block_of(const Product& whole, i64 row, i64 rows, i64 column, i64 columns) {
  return {rows,
          whole.depth,
          columns,
          corner(whole.a, row, 0),
          whole.b,
          corner(whole.c, row, column),
          corner(whole.addend, row, column),
          whole.row_bias ? whole.row_bias + row : nullptr,
          corner(whole.residual, row, column),
          whole.bounds};
}

/// Ends some columns of one row as `whole` says, from their `sums`, which are read in whole vectors.
WICK_INLINE void finish_row(const Simd& simd, const Product& whole, i64 row, i64 column, i64 columns,
                            const float* sums) {
  // One times the sums is a product that ends as this one should.
  const float one = 1;
  Product ending = block_of(whole, row, 1, column, columns);
  ending.depth = 1;
  ending.a = {&one, 1};
  ending.b = {sums, columns};
  simd.multiply_panel(ending);
}

/// Any source, borrowed, so that one copy of `gemm` serves them all.
class AnySource {
 public:
  template <class Source>
  AnySource(const Source& source) : source_{&source}, supply_{supply<Source>} {}

  /// Gives `part` its right operand, and tells it what follows if the source knows.
  void operator()(const Simd& simd, const Product& whole, const Panel& panel, Product& part) const {
    supply_(source_, simd, whole, panel, part);
  }

 private:
  template <class Source>
  static void supply(const void* erased, const Simd& simd, const Product& whole, const Panel& panel, Product& part) {
    const Source& source = *static_cast<const Source*>(erased);
    part.b = source(simd, panel);
    if constexpr (requires { source.after(simd, whole, panel); }) part.upcoming = source.after(simd, whole, panel);
  }

  const void* source_;
  void (*supply_)(const void*, const Simd&, const Product&, const Panel&, Product&);
};

/// Computes a very deep product a tile at a time, adding the sums of its blocks as doubles. Without a source, `whole.b`
/// is [columns, depth].
WICK_SMALL inline void multiply_deep(const Simd& simd, const Product& whole, const AnySource* source, i64 width) {
  // Enough rows to repay building a panel. Their sums take 50 KB of stack.
  constexpr i64 height = WICK_MICROCONTROLLER ? 1 : 11 * tile_rows;
  // Each lane of a dot product has a sum of its own.
  const i64 depth = source ? block_depth : block_depth * simd.lanes;
  alignas(alignment) float terms[height * widest_panel];
  double sums[height * widest_panel];
  for (i64 row = 0; row < whole.rows; row += height) {
    for (i64 column = 0; column < whole.columns; column += width) {
      Product part{.rows = lesser(height, whole.rows - row), .columns = lesser(width, whole.columns - column)};
      part.c = {terms, simd.padded(part.columns)};
      const i64 count = part.rows * part.c.stride;
      std::memset(terms, 0, bytes_of<float>(count));
      std::memset(sums, 0, bytes_of<double>(count));
      for (i64 step = 0; step < whole.depth; step += depth) {
        part.depth = lesser(depth, whole.depth - step);
        part.a = corner(whole.a, row, step);
        if (source) (*source)(simd, whole, {step, part.depth, column, part.columns}, part);
        else part.b = corner(whole.b, column, step);
        part.upcoming = {};  // A source expects the next columns to follow, and here the next steps do.
        (source ? simd.multiply_panel : simd.multiply_transposed)(part);
        for (i64 at = 0; at < count; ++at) sums[at] += terms[at];
      }
      for (i64 at = 0; at < count; ++at) terms[at] = static_cast<float>(sums[at]);
      for (i64 at = 0; at < part.rows; ++at) finish_row(simd, whole, row + at, column, part.columns, part.c[at]);
    }
  }
}

/// Computes a product of any depth whose `b` is [columns, depth], and which has few rows or few columns.
WICK_INLINE void multiply_dots(const Simd& simd, const Product& product) {
  if (product.depth > longest_run) multiply_deep(simd, product, nullptr, simd.panel_width);
  else simd.multiply_transposed(product);
}

/// Computes a product of some depth, whose right operand comes from `source` and not from `whole.b`. A source that
/// builds its panels may be asked for a `width` of fewer vectors. Each finished block goes through `activation`.
[[gnu::noinline]] inline void gemm(const Simd& simd, const Product& whole, AnySource source, i64 width = 0,
                                   const Activation& activation = no_activation) {
  if (width == 0) width = simd.panel_width;
  // Below, the sums of the blocks are added as floats, and there should be no more of them than a block has terms.
  if (whole.depth > block_depth * block_depth) {
    multiply_deep(simd, whole, &source, width);
    return activate(whole, activation);
  }
  const i64 depth =
      whole.depth <= block_depth ? whole.depth : ceil_divide(whole.depth, ceil_divide(whole.depth, block_depth));
  for (i64 row = 0; row < whole.rows; row += block_rows) {
    for (i64 step = 0; step < whole.depth; step += depth) {
      const bool is_last = step + depth >= whole.depth;
      for (i64 column = 0; column < whole.columns; column += width) {
        Product part =
            block_of(whole, row, lesser(block_rows, whole.rows - row), column, lesser(width, whole.columns - column));
        part.depth = lesser(depth, whole.depth - step);
        part.a.data += step;
        source(simd, whole, {step, part.depth, column, part.columns}, part);
        if (step > 0) {
          part.addend = {part.c.data, part.c.stride};
          part.row_bias = nullptr;
        }
        if (!is_last) {
          part.residual = {};
          part.bounds = nullptr;
        }
        simd.multiply_panel(part);
        if (is_last) activate(part, activation);
      }
    }
  }
}

/// A single tile of rows reuses nothing, so blocks would only add overhead. This reads packed panels from end to end,
/// as memory likes best, and uses up `product` on the way.
WICK_INLINE void gemv(const Simd& simd, Product& product, const PackedSource& source) {
  for (i64 column = 0, columns = product.columns; column < columns; column += product.columns) {
    product.columns = lesser(simd.panel_width, columns - column);
    product.b = source(simd, {0, product.depth, column, product.columns});
    simd.multiply_panel(product);
    product.c.data += product.columns;
    if (product.addend.data) product.addend.data += product.columns;
    if (product.residual.data) product.residual.data += product.columns;
  }
}

/// Computes a product of some depth whose `b` is stored [depth, columns], with `panel_floats` of scratch memory.
inline void gemm_plain(const Simd& simd, const Product& product, void* scratch,
                       const Activation& activation = no_activation) {
  if (product.columns == 1 && product.b.stride == 1) {
    Product dots = product;
    dots.b.stride = product.depth;
    multiply_dots(simd, dots);
    return activate(product, activation);
  }
  const bool reused = product.rows > 3 * tile_rows && product.columns > simd.panel_width;
  gemm(simd, product, PlainSource{product.b, static_cast<float*>(scratch), reused}, 0, activation);
}

/// `c += a · b` in f64. `fill(panel, to)` writes a panel of `b`.
template <class Fill>
void gemm_f64(const Simd& simd, const ProductF64& whole, const Fill& fill) {
  constexpr i64 most_steps = WICK_MICROCONTROLLER ? 2 : 128;
  alignas(alignment) double room[most_steps * f64_panel_width];
  for (i64 step = 0; step < whole.depth; step += most_steps) {
    for (i64 column = 0; column < whole.columns; column += f64_panel_width) {
      const Panel panel{step, lesser(most_steps, whole.depth - step), column,
                        lesser(f64_panel_width, whole.columns - column)};
      if (panel.columns < f64_panel_width) std::memset(room, 0, bytes_of<double>(panel.depth * f64_panel_width));
      fill(panel, Rows<double>{room, f64_panel_width});
      simd.multiply_f64(
          {whole.rows, panel.depth, panel.columns, corner(whole.a, 0, step), room, corner(whole.c, 0, column)});
    }
  }
}

/// `c = a · b` in f64, or with `adds` that much more than it was. `b` is [depth, columns] unless it `is_transposed`.
inline void gemm_f64(const Simd& simd, const ProductF64& whole, Rows<const double> b, bool is_transposed, bool adds) {
  for (i64 row = 0; !adds && row < whole.rows; ++row) zero_bytes(whole.c[row], whole.columns * i64{sizeof(double)});
  gemm_f64(simd, whole, [&](const Panel& panel, Rows<double> to) {
    if (is_transposed)
      return transpose(corner(b, panel.first_column, panel.first_step), to, panel.columns, panel.depth);
    for (i64 step = 0; step < panel.depth; ++step)
      std::memcpy(to[step], b[panel.first_step + step] + panel.first_column, bytes_of<double>(panel.columns));
  });
}

}  // namespace wick::detail::kernels
