// One row times several packed panels at once.

/// The sums stay in the first-level cache, which costs nothing beside the wait for the weights.
inline void multiply_streams(const float* x, i64 depth, Rows<const float> panels, i64 count, float* sums) {
  constexpr i64 width = tile_vectors * lanes;
  static_assert(width <= widest_panel);
  for (i64 at = 0; at < count * width; at += lanes) store(sums + at, Vector{});
  constexpr i64 ahead = 256;
  constexpr i64 line = 16;
  constexpr int second_level = 2;
  // Among many streams, a software prefetch would only take the place of one of the hardware's.
  const i64 prefetching_steps = count <= 4 ? depth - ahead / width : 0;
  for (i64 step = 0; step < depth; ++step) {
    const Vector left = splat(x[step]);
    for (i64 panel = 0; panel < count; ++panel) {
      const float* right = panels[panel] + step * width;
      float* sum = sums + panel * width;
      if (step < prefetching_steps) {
#pragma GCC unroll 4
        for (i64 at = 0; at < width; at += line) __builtin_prefetch(right + ahead + at, 0, second_level);
      }
#pragma GCC unroll 4
      for (i64 at = 0; at < width; at += lanes) store(sum + at, multiply_add(left, load(right + at), load(sum + at)));
    }
  }
}
