// One row times several packed panels at once.

/// The sums of so many panels fill half the registers.
inline constexpr int held_panels = 4;
static_assert(held_panels <= most_streams && tile_vectors * lanes <= widest_panel);

/// Keeps the sums in registers. Where `count` is less than `held_panels`, the last panel repeats.
WICK_INLINE void multiply_few_streams(const float* x, i64 depth, Rows<const float> panels, i64 count, float* sums) {
  const float* weights[held_panels];
  Vector held[held_panels * tile_vectors];
#pragma GCC unroll 4
  for (int panel = 0; panel < held_panels; ++panel) weights[panel] = panels[lesser(panel, count - 1)];
#pragma GCC unroll 16
  for (Vector& sum : held) sum = Vector{};
  for (i64 step = 0; step < depth; ++step) {
#pragma GCC unroll 16
    for (int at = 0; at < held_panels * tile_vectors; ++at) {
      const Vector right = load(weights[at / tile_vectors] + (step * tile_vectors + at % tile_vectors) * lanes);
      held[at] = multiply_add(splat(x[step]), right, held[at]);
    }
  }
#pragma GCC unroll 16
  for (int at = 0; at < held_panels * tile_vectors; ++at) store(sums + at * lanes, held[at]);
}

/// Sums that pass through the first-level cache cost Zen 5 a third of its bandwidth, so only those of many streams do.
inline void multiply_streams(const float* x, i64 depth, Rows<const float> panels, i64 count, float* sums) {
  constexpr i64 width = tile_vectors * lanes;
  if constexpr (has_many_tiles)
    if (count <= held_panels) return multiply_few_streams(x, depth, panels, count, sums);
  for (i64 at = 0; at < count * width; at += lanes) store(sums + at, Vector{});
  for (i64 step = 0; step < depth; ++step) {
    const Vector left = splat(x[step]);
    for (i64 panel = 0; panel < count; ++panel) {
      const float* right = panels[panel] + step * width;
      float* sum = sums + panel * width;
#pragma GCC unroll 4
      for (i64 at = 0; at < width; at += lanes) store(sum + at, multiply_add(left, load(right + at), load(sum + at)));
    }
  }
}
