// Weights as signed bytes, with a scale for each row and one for each feature. Only files ask for it.

template <>
WICK_INLINE Vector load_widened<RowFormat::scaled_i8>(const std::uint8_t* from) {
  return __builtin_convertvector(load_signed_bytes(from), Vector);
}

/// Trained networks have input features that are huge where their weights are small. One scale a row would round those
/// weights coarsely, so each feature has a scale too: its largest weight, as a multiple of the mean size in that
/// weight's row. Rows then count alike, however their sizes differ.
template <>
inline bool pack_weight<RowFormat::scaled_i8>(const Task& task, const FullWeight& weight) {
  constexpr double levels = 127;
  constexpr float least_feature_scale = 0x1p-16F;
  auto* row_scales = task.output<float>(1);
  float* feature_scales = row_scales + weight.rows;
  auto* sizes = static_cast<double*>(task.scratch);
  zero_bytes(sizes, static_cast<i64>(bytes_of<double>(weight.rows)));
  zero_bytes(row_scales, static_cast<i64>(task.output_type(1).bytes()));
  const auto raise_to = [](float& largest, float x) { largest = x > largest ? x : largest; };
  const auto size_of = [](float x) { return static_cast<double>(__builtin_fabsf(x)); };

  weight.for_each([&](i64 row, i64, float value) { sizes[row] += size_of(value); });
  for (i64 row = 0; row < weight.rows; ++row) sizes[row] = sizes[row] > 0 ? 1 / sizes[row] : 0;
  weight.for_each([&](i64 row, i64 feature, float value) {
    raise_to(feature_scales[feature], static_cast<float>(size_of(value) * sizes[row]));
  });
  float largest = 0x1p-64F;
  for (i64 feature = 0; feature < weight.features; ++feature) raise_to(largest, feature_scales[feature]);
  for (i64 feature = 0; feature < weight.features; ++feature)
    raise_to(feature_scales[feature] /= largest, least_feature_scale);

  weight.for_each([&](i64 row, i64 feature, float value) {
    raise_to(row_scales[row], static_cast<float>(size_of(value) / (levels * double{feature_scales[feature]})));
  });
  weight.for_each([&](i64 row, i64 feature, float value) {
    const double step = double{row_scales[row]} * double{feature_scales[feature]};
    const double steps = step > 0 ? size_of(value) / step : 0;
    const int level = (static_cast<int>(2 * (steps < levels ? steps : levels)) + 1) / 2;
    task.output<std::uint8_t>()[row * weight.features + feature] =
        static_cast<std::uint8_t>(value < 0 ? -level : level);
  });
  for (i64 row = 0; row < weight.rows; ++row)
    if (!math::is_finite(row_scales[row])) return task.fail("an element is too large to scale");
  return true;
}
