// Sums, extremes and normalisation over rows of floats.

/// Sums are kept in floats for this many elements and in a double beyond, so their error does not grow with the length.
inline constexpr i64 summed_at_once = 32 * lanes;

inline double sum(const float* x, i64 count) {
  double result = 0;
  for (i64 at = 0; at < count;) {
    const i64 end = lesser(count, at + summed_at_once);
    Vector even{};
    Vector odd{};
    for (; at + 2 * lanes <= end; at += 2 * lanes) {
      even += load(x + at);
      odd += load(x + at + lanes);
    }
    for (; at < end; at += lanes) even += load_up_to(x + at, end - at);
    result += total(even + odd);
  }
  return result;
}

inline void accumulate(const float* x, double* sums, i64 count) {
  using Wide [[gnu::vector_size(8 * lanes)]] = double;
  i64 at = 0;
  for (; at + lanes <= count; at += lanes) {
    Wide wide;
    __builtin_memcpy(&wide, sums + at, sizeof wide);
    wide += __builtin_convertvector(load(x + at), Wide);
    __builtin_memcpy(sums + at, &wide, sizeof wide);
  }
  for (; at < count; ++at) sums[at] += x[at];
}

/// Leaves in every lane what `Name` makes of them all.
template <Op Name, int Distance, class V>
WICK_INLINE V across_lanes(V x) {
  if constexpr (Distance == 0) return x;
  else return across_lanes<Name, Distance / 2>(VectorFunction<Name>::call(x, swap_lanes<Distance>(x)));
}

/// The last vector overlaps the one before, which does an extreme no harm.
template <Op Name, class T>
T extreme(const T* x, i64 count) {
  using V = VectorOf<T>;
  constexpr i64 width = lanes_of<T>;
  V best = x[0] - V{};
  if (count < width) {
    const int floats = static_cast<int>(count * (lanes / width));
    const Integers loaded = __builtin_bit_cast(Integers, load_up_to(x, count));
    best = __builtin_bit_cast(V, lane_numbers() < floats ? loaded : __builtin_bit_cast(Integers, best));
  }
  i64 at = 0;
  for (; !WICK_MICROCONTROLLER && at + 4 * width <= count; at += 4 * width) {
    const V low = VectorFunction<Name>::call(load_as<V>(x + at), load_as<V>(x + at + width));
    const V high = VectorFunction<Name>::call(load_as<V>(x + at + 2 * width), load_as<V>(x + at + 3 * width));
    best = VectorFunction<Name>::call(best, VectorFunction<Name>::call(low, high));
  }
  for (; at < count && count >= width; at += width)
    best = VectorFunction<Name>::call(best, load_as<V>(x + lesser(at, count - width)));
  return across_lanes<Name, width / 2>(best)[0];
}

template <class T>
double product_of(const T* x, i64 count) {
  Doubles products[4] = {filled<Doubles>(1), filled<Doubles>(1), filled<Doubles>(1), filled<Doubles>(1)};
  i64 at = 0;
  for (; at + 2 * lanes <= count; at += 2 * lanes) {
#pragma GCC unroll 2
    for (int pair = 0; pair < 2; ++pair) {
      const T* next = x + at + pair * lanes;
      if constexpr (std::is_same_v<T, float>) {
        products[2 * pair] *= widened<0>(load(next));
        products[2 * pair + 1] *= widened<1>(load(next));
      } else {
        products[2 * pair] *= load_as<Doubles>(next);
        products[2 * pair + 1] *= load_as<Doubles>(next + lanes / 2);
      }
    }
  }
  double result = across_lanes<Op::mul, lanes / 4>(products[0] * products[1] * (products[2] * products[3]))[0];
  for (; at < count; ++at) result *= x[at];
  return result;
}

/// The last vector of the row stays in a register, since a masked store cannot be forwarded to a load.
template <bool Logarithm>
void softmax(const void* input, void* output, i64 count) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  const i64 whole = (count - 1) & -lanes;
  const Vector top = splat(extreme<Op::maximum>(x, count));
  const Vector last = first_lanes(load_up_to(x + whole, count - whole), count - whole, splat(-__builtin_inff()));
  double weight = 0;
  // The largest element adds 1 to the weight, which would swallow the others if they are all small.
  double others = 0;
  Vector shares{};
  for (i64 at = 0; at < count;) {
    Vector sums{};
    Vector lesser_sums{};
    for (const i64 end = lesser(count, at + summed_at_once); at < end; at += lanes) {
      shares = exp((at < whole ? load(x + at) : last) - top);
      sums += shares;
      if constexpr (Logarithm) lesser_sums += shares == 1 ? Vector{} : shares;
      else if (at < whole) store(y + at, shares);
    }
    weight += total(sums);
    if constexpr (Logarithm) others += total(lesser_sums);
  }
  if constexpr (Logarithm) {
    // In two steps, because a large `top` would swallow the logarithm.
    const float shift = __builtin_log1pf(static_cast<float>(weight < 2 ? others : weight - 1));
    for (i64 at = 0; at < whole; at += lanes) store(y + at, load(x + at) - top - shift);
    store_up_to(y + whole, last - top - shift, count - whole);
  } else {
    const auto scale = static_cast<float>(1 / weight);
    for (i64 at = 0; at < whole; at += lanes) store(y + at, load(y + at) * scale);
    store_up_to(y + whole, shares * scale, count - whole);
  }
}

inline Moments moments(const float* x, i64 count) {
  const double share = 1 / static_cast<double>(count);
  const auto centre = static_cast<float>(sum(x, count) * share);
  // The second pass also measures what rounding left of the mean, which matters when it dwarfs the spread.
  double drift = 0;
  double squares = 0;
  for (i64 at = 0; at < count;) {
    Vector first{};
    Vector second{};
    for (const i64 end = lesser(count, at + summed_at_once); at < end; at += lanes) {
      const i64 some = end - at;
      const Vector offset =
          some >= lanes ? load(x + at) - centre : first_lanes(load(x + at, some) - centre, some, Vector{});
      first += offset;
      second = multiply_add(offset, offset, second);
    }
    drift += total(first) * share;
    squares += total(second) * share;
  }
  const double variance = squares - drift * drift;
  return {centre + drift, variance < 0 ? 0 : variance};
}

inline void layer_norm(const float* x, const float* weight, const float* bias, float* y, i64 count, double epsilon) {
  const Moments row = moments(x, count);
  const auto centre = static_cast<float>(row.mean);
  const auto drift = static_cast<float>(row.mean - centre);
  const auto scale = static_cast<float>(1 / __builtin_sqrt(row.variance + epsilon));
  for (i64 at = 0; at < count; at += lanes) {
    const i64 left = count - at;
    Vector result = (load_up_to(x + at, left) - centre - drift) * scale;
    if (weight) result *= load_up_to(weight + at, left);
    if (bias) result += load_up_to(bias + at, left);
    store_up_to(y + at, result, left);
  }
}

inline void rescale(const float* x, float* y, i64 count, float centre, float scale, float shift) {
  for (i64 at = 0; at < count; at += lanes)
    store_up_to(y + at, multiply_add(load_up_to(x + at, count - at) - centre, splat(scale), splat(shift)), count - at);
}
