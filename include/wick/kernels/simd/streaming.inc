// One row times several packed panels at once.

/// The sums stay in the first-level cache, which costs nothing beside the wait for the weights.
inline void multiply_streams(const float* x, i64 depth, Rows<const float> panels, i64 count, float* sums) {
  constexpr i64 width = tile_vectors * lanes;
  static_assert(width <= widest_panel);
  constexpr i64 bytes_ahead = 1024;
  for (i64 at = 0; at < count * width; at += lanes) store(sums + at, Vector{});
  const bool prefetches = this_cpu().prefetches();
  for (i64 step = 0; step < depth; ++step) {
    const Vector left = splat(x[step]);
    for (i64 panel = 0; panel < count; ++panel) {
      const float* right = panels[panel] + step * width;
      float* sum = sums + panel * width;
      if (prefetches) {
#pragma GCC unroll 4
        for (i64 byte = 0; byte < width * 4; byte += 64) prefetch(right, byte + bytes_ahead);
      }
#pragma GCC unroll 4
      for (i64 at = 0; at < width; at += lanes) store(sum + at, multiply_add(left, load(right + at), load(sum + at)));
    }
  }
}
