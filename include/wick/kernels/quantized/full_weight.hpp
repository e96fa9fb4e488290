// What a weight format is packed from.
#pragma once

#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// The f32 weight that an operator reduces, by the rows and features of its result.
struct FullWeight {
  const float* data;
  i64 rows;
  i64 features;
  bool transposed;

  FullWeight(const Task& task, bool is_transposed)
      : data{task.input<float>(0)},
        rows{task.shape(0)[is_transposed ? 1 : 0]},
        features{is_transposed ? task.shape(0)[0] : task.shape(0).numel(1, task.shape(0).rank)},
        transposed{is_transposed} {}

  float at(i64 row, i64 feature) const { return data[transposed ? feature * rows + row : row * features + feature]; }

  /// Calls `visit(row, feature, value)` for every element, in blocks that suit the cache whichever way it is stored.
  template <class Visit>
  void for_each(Visit visit) const {
    const i64 band = transposed ? 16 : features;
    const i64 row_stride = transposed ? 1 : features;
    const i64 feature_stride = transposed ? rows : 1;
    for (i64 first = 0; first < features && rows > 0; first += band)
      for (i64 row = 0; row < rows; ++row)
        for (i64 feature = first, end = lesser(features, first + band); feature < end; ++feature)
          visit(row, feature, data[row * row_stride + feature * feature_stride]);
  }
};

template <class Stored>
bool round_weight(const Task& task, const FullWeight& weight) {
  bool fits = true;
  weight.for_each([&](i64 row, i64 feature, float value) {
    const auto rounded = convert<Stored>(value);
    fits &= math::is_finite(widen(rounded));
    write(task.output<Stored>(), row * weight.features + feature, rounded);
  });
  return fits || task.fail("an element is too large for ", task.output_type().dtype);
}

}  // namespace wick::detail::kernels
