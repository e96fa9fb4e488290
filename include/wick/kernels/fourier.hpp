// The complex Fourier transform of any length, on split real and imaginary arrays, in memory that the caller gives.
//
// A length with no prime factor above 7 takes Stockham's passes, which need no bit reversal. Any other becomes a
// convolution of a power of two, by Bluestein's method. Vectors have 16 bytes, so every CPU gives the same bits.
#pragma once

#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels::fourier {

template <class T>
struct Packed {
  using Vector [[gnu::vector_size(16)]] = T;
};

/// What is written for a type `V` serves both `T` and `Vector<T>`.
template <class T>
using Vector = typename Packed<T>::Vector;

template <class V, class T>
inline constexpr i64 lanes = std::is_same_v<V, T> ? 1 : 16 / i64{sizeof(T)};

template <class V, class T>
WICK_INLINE V load(const T* from) {
  V x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

template <class V, class T>
WICK_INLINE void store(T* to, V x) {
  std::memcpy(to, &x, sizeof x);
}

template <class V>
WICK_INLINE V reversed(V x) {
  if constexpr (std::is_floating_point_v<V>) return x;
  else if constexpr (sizeof x[0] == 8) return __builtin_shufflevector(x, x, 1, 0);
  else return __builtin_shufflevector(x, x, 3, 2, 1, 0);
}

template <class V>
struct Complex {
  V re;
  V im;

  WICK_INLINE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  WICK_INLINE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  WICK_INLINE Complex operator*(Complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  WICK_INLINE Complex scaled(auto factor) const { return {re * factor, im * factor}; }
  WICK_INLINE Complex conjugate() const { return {re, -im}; }
  WICK_INLINE Complex times_i() const { return {-im, re}; }
  /// The conjugates, from the last lane to the first.
  WICK_INLINE Complex mirrored() const { return {reversed(re), -reversed(im)}; }
};

/// The lanes of `a` and `b` in turn: the first half, and then the second.
template <class V>
WICK_INLINE std::pair<V, V> zip(V a, V b) {
  if constexpr (std::is_floating_point_v<V>) return {a, b};
  else if constexpr (sizeof a[0] == 8)
    return {__builtin_shufflevector(a, b, 0, 2), __builtin_shufflevector(a, b, 1, 3)};
  else return {__builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(a, b, 2, 6, 3, 7)};
}

/// Reads numbers whose real and imaginary parts alternate.
template <class V, class T>
WICK_INLINE Complex<V> load_pairs(const T* from) {
  const V a = load<V>(from);
  const V b = load<V>(from + lanes<V, T>);
  if constexpr (lanes<V, T> == 1) return {a, b};
  else if constexpr (lanes<V, T> == 2) return {zip(a, b).first, zip(a, b).second};
  else return {__builtin_shufflevector(a, b, 0, 2, 4, 6), __builtin_shufflevector(a, b, 1, 3, 5, 7)};
}

template <class V, class T>
WICK_INLINE void store_pairs(T* to, Complex<V> z) {
  const auto [low, high] = zip(z.re, z.im);
  store(to, low);
  store(to + lanes<V, T>, high);
}

/// An array of complex numbers.
template <class T>
struct Split {
  T* re;
  T* im;

  template <class V = T>
  WICK_INLINE Complex<V> get(i64 at) const {
    return {load<V>(re + at), load<V>(im + at)};
  }
  template <class V>
  WICK_INLINE void set(i64 at, Complex<V> z) const {
    store(re + at, z.re);
    store(im + at, z.im);
  }
  /// Exchanging the parts before and after a transform makes it the inverse one.
  Split swapped() const { return {im, re}; }
};

/// Takes an array from the front of `memory`.
template <class T>
Split<T> take(T*& memory, i64 count) {
  T* const start = std::exchange(memory, memory + 2 * count);
  return {start, start + count};
}

/// Calls `body(V{}, at)` from `first` up to `last`, with vectors while they fit.
template <class T, class Body>
WICK_INLINE void for_each_lane(i64 first, i64 last, Body body) {
  constexpr i64 step = lanes<Vector<T>, T>;
  for (; first + step <= last; first += step) body(Vector<T>{}, first);
  for (; first < last; ++first) body(T{}, first);
}

/// `exp(-2πi · turn / whole)`
inline Complex<double> root(i64 turn, i64 whole) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(whole);
  return {std::cos(angle), std::sin(angle)};
}

template <class T>
Complex<T> narrowed(Complex<double> z) {
  return {static_cast<T>(z.re), static_cast<T>(z.im)};
}

/// Writes the first `count` roots. Each is the product of a coarse and a fine one, which saves most of the sines.
template <class T>
void write_roots(Split<T> roots, i64 count, i64 whole) {
  constexpr i64 block = 16;
  Complex<double> fine[block];
  for (i64 at = 0; at < lesser(block, count); ++at) fine[at] = root(at, whole);
  for (i64 first = 0; first < count; first += block) {
    const Complex<double> coarse = root(first, whole);
    for (i64 at = 0; at < lesser(block, count - first); ++at) roots.set(first + at, narrowed<T>(coarse * fine[at]));
  }
}

/// Transforms `Radix` numbers in place. An odd radix reads its own `roots`.
template <int Radix, class V, class T>
WICK_INLINE void butterfly(Complex<V>* z, [[maybe_unused]] const Complex<T>* roots) {
  if constexpr (Radix == 2) {
    const Complex<V> first = z[0];
    z[0] = first + z[1];
    z[1] = first - z[1];
  } else if constexpr (Radix == 4) {
    const Complex<V> even_sum = z[0] + z[2];
    const Complex<V> even_difference = z[0] - z[2];
    const Complex<V> odd_sum = z[1] + z[3];
    const Complex<V> odd_difference = (z[1] - z[3]).times_i();
    z[0] = even_sum + odd_sum;
    z[1] = even_difference - odd_difference;
    z[2] = even_sum - odd_sum;
    z[3] = even_difference + odd_difference;
  } else {
    constexpr int half = Radix / 2;
    const Complex<V> first = z[0];
    Complex<V> sums[half];
    Complex<V> differences[half];
#pragma GCC unroll 3
    for (int j = 0; j < half; ++j) {
      sums[j] = z[j + 1] + z[Radix - 1 - j];
      differences[j] = z[j + 1] - z[Radix - 1 - j];
      z[0] = z[0] + sums[j];
    }
#pragma GCC unroll 3
    for (int k = 1; k <= half; ++k) {
      Complex<V> cosines = first;
      Complex<V> sines{};
#pragma GCC unroll 3
      for (int j = 0; j < half; ++j) {
        cosines = cosines + sums[j].scaled(roots[(j + 1) * k % Radix].re);
        sines = sines + differences[j].scaled(roots[(j + 1) * k % Radix].im);
      }
      z[k] = cosines + sines.times_i();
      z[Radix - k] = cosines - sines.times_i();
    }
  }
}

/// The transform of a length that `suits` it.
template <class T>
class Stockham {
 public:
  static bool suits(i64 size) {
    for (const i64 prime : {2, 3, 5, 7})
      while (size % prime == 0) size /= prime;
    return size == 1;
  }

  static i64 table_size(i64 size) { return 2 * size + 4 * (size / 4); }

  Stockham(i64 size, T*& tables)
      : size_{size}, roots_{take(tables, size)}, squares_{take(tables, size / 4)}, cubes_{take(tables, size / 4)} {}

  void write_tables() const {
    write_roots(roots_, size_, size_);
    for (i64 at = 0; at < size_ / 4; ++at) {
      squares_.set(at, roots_.get(2 * at));
      cubes_.set(at, roots_.get(3 * at));
    }
  }

  /// Transforms `x`. The two arrays may change places.
  void operator()(Split<T>& x, Split<T>& spare) const {
    for (i64 stride = 1, rest = size_; rest > 1; std::swap(x, spare)) {
      const i64 radix = rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : rest % 3 == 0 ? 3 : rest % 5 == 0 ? 5 : 7;
      if (radix == 4 && stride == 1) first_pass(x, spare);
      else if (radix == 4) pass<4>(x, spare, stride);
      else if (radix == 2) pass<2>(x, spare, stride);
      else if (radix == 3) pass<3>(x, spare, stride);
      else if (radix == 5) pass<5>(x, spare, stride);
      else pass<7>(x, spare, stride);
      stride *= radix;
      rest /= radix;
    }
  }

 private:
  /// Splits each of `stride` interleaved transforms into `Radix` shorter ones. Lanes share their twiddle factors.
  template <int Radix>
  void pass(Split<T> x, Split<T> y, i64 stride) const {
    const i64 part = size_ / Radix;
    Complex<T> own[Radix];
    for (int k = 0; k < Radix; ++k) own[k] = roots_.get(k * part);
    for (i64 start = 0; start < part; start += stride) {
      Complex<T> twiddles[Radix];
#pragma GCC unroll 7
      for (int k = 0; k < Radix; ++k) twiddles[k] = roots_.get(k * start);
      for_each_lane<T>(0, stride, [&]<class V>(V, i64 at) {
        Complex<V> z[Radix];
#pragma GCC unroll 7
        for (int k = 0; k < Radix; ++k) z[k] = x.template get<V>(start + at + k * part);
        butterfly<Radix>(z, own);
#pragma GCC unroll 7
        for (int k = 0; k < Radix; ++k) {
          if (k > 0 && start > 0) z[k] = z[k] * Complex<V>{twiddles[k].re - V{}, twiddles[k].im - V{}};
          y.set(Radix * start + k * stride + at, z[k]);
        }
      });
    }
  }

  /// `pass<4>` for a stride of 1, where each lane has its own twiddle factors and the results are interleaved.
  void first_pass(Split<T> x, Split<T> y) const {
    const i64 part = size_ / 4;
    for_each_lane<T>(0, part, [=, *this]<class V>(V, i64 at) {
      Complex<V> z[4];
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) z[k] = x.template get<V>(at + k * part);
      butterfly<4, V, T>(z, nullptr);
      z[1] = z[1] * roots_.template get<V>(at);
      z[2] = z[2] * squares_.template get<V>(at);
      z[3] = z[3] * cubes_.template get<V>(at);
      const auto interleave = [](T* to, std::pair<V, V> even, std::pair<V, V> odd) {
        store_pairs<V>(to, {even.first, odd.first});
        store_pairs<V>(to + 2 * lanes<V, T>, {even.second, odd.second});
      };
      interleave(y.re + 4 * at, zip(z[0].re, z[2].re), zip(z[1].re, z[3].re));
      interleave(y.im + 4 * at, zip(z[0].im, z[2].im), zip(z[1].im, z[3].im));
    });
  }

  i64 size_;
  Split<T> roots_;
  Split<T> squares_;  ///< Of the first quarter of the roots.
  Split<T> cubes_;
};

/// The length of Bluestein's convolution.
inline i64 convolution_size(i64 size) { return static_cast<i64>(std::bit_ceil(static_cast<std::uint64_t>(2 * size))); }

/// The lengths of a transform.
struct Lengths {
  i64 size = 0;
  i64 padded = 0;  ///< Of its passes and its two arrays. It exceeds `size` if the transform is a convolution.

  static Lengths of(i64 size) { return {size, Stockham<float>::suits(size) ? size : convolution_size(size)}; }

  bool convolves() const { return padded > size; }
  i64 table_size() const { return Stockham<float>::table_size(padded) + (convolves() ? 2 * size + 4 * padded : 0); }
};

/// The transform of any length. With the chirp `c[k] = exp(-πi k² / n)`, it is `c · ((c · x) ∗ conj(c))`.
template <class T>
class Transform {
 public:
  Transform(Lengths lengths, T*& tables) : lengths_{lengths}, passes_{lengths.padded, tables} {
    if (!lengths.convolves()) return;
    chirp_ = take(tables, lengths.size);
    filter_ = take(tables, lengths.padded);
    spare_ = take(tables, lengths.padded);
  }

  void write_tables() const {
    passes_.write_tables();
    if (!lengths_.convolves()) return;
    const auto [size, padded] = lengths_;
    Split<T> taps = filter_;
    Split<T> spare = spare_;
    for (i64 at = 0; at < padded; ++at) taps.set(at, Complex<T>{});
    for (i64 at = 0, square = 0; at < size; square = (square + 2 * at + 1) % (2 * size), ++at) {
      chirp_.set(at, narrowed<T>(root(square, 2 * size)));
      taps.set(at, chirp_.get(at).conjugate());
      taps.set((padded - at) % padded, taps.get(at));
    }
    passes_(taps, spare);
    for (i64 at = 0; at < padded; ++at) filter_.set(at, taps.get(at).scaled(1 / static_cast<T>(padded)));
  }

  /// Returns the one of the two arrays that holds the transform of `x`.
  Split<T> operator()(Split<T> x, Split<T> spare) const {
    if (lengths_.convolves()) {
      multiply(x, chirp_, lengths_.size);
      for (i64 at = lengths_.size; at < lengths_.padded; ++at) x.set(at, Complex<T>{});
    }
    passes_(x, spare);
    if (!lengths_.convolves()) return x;
    multiply(x, filter_, lengths_.padded);
    x = x.swapped();
    passes_(x, spare);
    multiply(x.swapped(), chirp_, lengths_.size);
    return x.swapped();
  }

 private:
  static void multiply(Split<T> x, Split<T> factors, i64 count) {
    for_each_lane<T>(0, count,
                     [=]<class V>(V, i64 at) { x.set(at, x.template get<V>(at) * factors.template get<V>(at)); });
  }

  Lengths lengths_;
  Stockham<T> passes_;
  Split<T> chirp_{};
  Split<T> filter_{};  ///< The spectrum of the chirp's conjugate.
  Split<T> spare_{};   ///< For computing that, since packing has no scratch memory.
};

}  // namespace wick::detail::kernels::fourier
