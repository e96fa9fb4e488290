// The gradient of one value, while the backward pass adds up what each of its users gives.
#pragma once

#include <map>

#include <wick/autograd/derivative.hpp>

namespace wick::detail {

/// The gradients of slices that do not overlap are kept apart and joined once. Padding each to the whole would make
/// the backward pass of `scan`, `unbind` and `split` quadratic in the number of slices.
WICK_LAZY class GradientSum {
 public:
  /// Each function takes `x`, the value whose gradient this is.
  void add(const Tensor& x, const Tensor& gradient) {
    const Tensor part = gradient_for(x, gradient);
    whole_ = whole_.defined() ? gradient_for(x, whole_) + part : part;
  }

  void add(const Tensor& x, const SliceRange& range, const Tensor& gradient) {
    if (range.dim != dim_) join_slices(x);
    dim_ = range.dim;
    Sizes shape = x.sizes();
    shape[dim_] = range.length;
    const Tensor part = reshape(gradient, shape);
    if (const auto same = slices_.find(range.start); same != slices_.end() && length_of(same->second) == range.length) {
      same->second += part;
      return;
    }
    if (overlaps(range)) join_slices(x);
    slices_.emplace(range.start, part);
  }

  /// Undefined if nothing was added.
  Tensor total(const Tensor& x) {
    join_slices(x);
    return whole_.defined() ? gradient_for(x, whole_) : whole_;
  }

 private:
  i64 length_of(const Tensor& x) const { return raw_shape(x)[dim_]; }

  bool overlaps(const SliceRange& range) const {
    auto last = slices_.lower_bound(range.start + range.length);
    if (last == slices_.begin()) return false;
    --last;
    return last->first + length_of(last->second) > range.start;
  }

  void join_slices(const Tensor& x) {
    if (slices_.empty()) return;
    Tensors parts;
    i64 end = 0;
    const auto fill_up_to = [&](i64 start) {
      Sizes gap = x.sizes();
      gap[dim_] = start - end;
      if (start > end) parts.push_back(zeros(gap, x.dtype()));
    };
    for (const auto& [start, part] : slices_) {
      fill_up_to(start);
      parts.push_back(part);
      end = start + length_of(part);
    }
    fill_up_to(length_of(x));
    slices_.clear();
    add(x, cat(parts, dim_));
  }

  Tensor whole_;
  int dim_ = 0;
  std::map<i64, Tensor> slices_;  ///< By their starts along `dim_`.
};

}  // namespace wick::detail
