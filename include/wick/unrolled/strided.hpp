// Where the elements of a value lie in a buffer. Slices, transposes and broadcasts only change this, and move nothing.
#pragma once

#include <wick/kernels/families.hpp>

namespace wick::detail::unrolled {

/// Offsets and strides are in elements.
struct Strided {
  int buffer = -1;  ///< None for an operand that is left out.
  DType dtype = DType::f32;
  Shape shape{};
  i64 strides[max_rank]{};
  i64 offset = 0;
  i64 turn = 0;  ///< How far the offset moves in each turn of the innermost scan.

  static constexpr Strided dense(int buffer, const Type& type) {
    Strided all{buffer, type.dtype, type.shape};
    for (int dim = 0; dim < type.shape.rank; ++dim) all.strides[dim] = kernels::stride_of(type.shape, dim);
    return all;
  }

  constexpr explicit operator bool() const { return buffer >= 0; }
  constexpr Type type() const { return {dtype, shape}; }
  constexpr int rank() const { return shape.rank; }
  constexpr int last() const { return shape.rank - 1; }

  constexpr bool has_strides_of(const Strided& other) const {
    for (int dim = 0; dim < rank(); ++dim)
      if (shape[dim] > 1 && strides[dim] != other.strides[dim]) return false;
    return true;
  }
  constexpr bool is_dense() const { return has_strides_of(dense(buffer, type())); }
  constexpr bool has_dense_rows() const { return shape[last()] == 1 || strides[last()] == 1; }
  constexpr bool operator==(const Strided& other) const {
    return buffer == other.buffer && offset == other.offset && turn == other.turn && shape == other.shape &&
           has_strides_of(other);
  }

  /// The step may be zero or negative.
  constexpr Strided narrowed(int dim, i64 start, i64 length, i64 step = 1) const {
    Strided part = *this;
    part.offset += start * strides[dim];
    part.shape[dim] = length;
    if (length > 1) part.strides[dim] *= step;
    return part;
  }

  constexpr Strided selected(int dim, i64 index) const {
    Strided part = narrowed(dim, index, 1);
    for (--part.shape.rank; dim < part.rank(); ++dim) {
      part.shape[dim] = shape[dim + 1];
      part.strides[dim] = strides[dim + 1];
    }
    return part;
  }

  /// The slice of the first dimension that belongs to the present turn of a scan.
  constexpr Strided in_turn() const {
    Strided slice = selected(0, 0);
    slice.turn = strides[0];
    return slice;
  }

  constexpr Strided with_dim(int dim, i64 size = 1, i64 stride = 0) const {
    Strided larger = *this;
    for (int later = larger.shape.rank++; later > dim; --later) {
      larger.shape[later] = shape[later - 1];
      larger.strides[later] = strides[later - 1];
    }
    larger.shape[dim] = size;
    larger.strides[dim] = stride;
    return larger;
  }

  constexpr Strided moved(int from, int to) const { return selected(from, 0).with_dim(to, shape[from], strides[from]); }
  constexpr Strided transposed() const { return moved(last(), last() - 1); }

  /// Dimensions are matched from the last, and those that the value lacks repeat it.
  constexpr Strided broadcast(const Shape& to) const {
    Strided all{buffer, dtype, to, {}, offset, turn};
    for (int dim = 0; dim < rank(); ++dim) all.strides[to.rank - rank() + dim] = shape[dim] == 1 ? 0 : strides[dim];
    return all;
  }

  /// None if no strides give the same elements in that shape.
  constexpr Strided reshaped(const Shape& to) const {
    Strided result{buffer, dtype, to, {}, offset, turn};
    if (to.numel() == 0) return result;
    kernels::Walk<1> runs;
    for (int dim = 0; dim < rank(); ++dim) runs.push({shape[dim], {strides[dim]}});
    kernels::Loop<1> run;
    for (int dim = to.rank; dim-- > 0;) {
      if (run.size == 1) run = runs.take_innermost();
      if (run.size % to[dim] != 0) return {};
      result.strides[dim] = run.strides[0];
      run = {run.size / to[dim], {run.strides[0] * to[dim]}};
    }
    return result;
  }
};

}  // namespace wick::detail::unrolled
