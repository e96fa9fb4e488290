// The Fourier transform of real signals. An even length is a complex transform of half as many points, with the even
// samples as real parts and the odd ones as imaginary parts.
//
// Linking packs the tables for the longest signal. An eager call, or a shorter signal, makes its own in scratch memory.
#pragma once

#include <wick/kernels/element.hpp>
#include <wick/kernels/fourier.hpp>
#include <wick/kernels/parallel.hpp>

namespace wick::detail::kernels {
namespace fourier {

struct RealLengths {
  i64 points = 0;
  Lengths complex{};

  static RealLengths of(i64 points) { return {points, Lengths::of(points % 2 == 0 ? points / 2 : points)}; }

  /// Lengths that need as much memory as those of any signal of up to `points`.
  static RealLengths most(i64 points) { return {points, {points, convolution_size(points)}}; }

  i64 table_size() const { return complex.table_size() + points; }
  i64 work_size() const { return 4 * complex.padded; }
};

template <class T>
class RealTransform {
 public:
  RealTransform(const RealLengths& lengths, T* tables)
      : points_{lengths.points},
        padded_{lengths.complex.padded},
        complex_{lengths.complex, tables},
        roots_{take(tables, points_ / 2)} {}

  void write_tables() const {
    complex_.write_tables();
    write_roots(roots_, points_ / 2, points_);
  }

  void forward(const T* x, T* y, T scale, T* work) const {
    const i64 half = points_ / 2;
    const Split<T> signal = take(work, padded_);
    const Split<T> spare = take(work, padded_);
    if (points_ % 2 != 0) {
      for (i64 at = 0; at < points_; ++at) signal.set(at, Complex<T>{x[at], 0});
      const Split<T> z = complex_(signal, spare);
      for (i64 at = 0; at <= half; ++at) store_pairs(y + 2 * at, z.get(at).scaled(scale));
      y[1] = 0;
      return;
    }
    for_each_lane<T>(0, half, [=]<class V>(V, i64 at) { signal.set(at, load_pairs<V>(x + 2 * at)); });
    const Split<T> z = complex_(signal, spare);
    store_pairs<T>(y, {(z.re[0] + z.im[0]) * scale, 0});
    store_pairs<T>(y + points_, {(z.re[0] - z.im[0]) * scale, 0});
    for_each_lane<T>(1, half, [=, roots = roots_]<class V>(V, i64 at) {
      const Complex<V> a = z.template get<V>(at);
      const Complex<V> b = z.template get<V>(half - at - (lanes<V, T> - 1)).mirrored();
      store_pairs(y + 2 * at, (a + b - ((a - b) * roots.template get<V>(at)).times_i()).scaled(scale / 2));
    });
  }

  void inverse(const T* x, T* y, T scale, T* work) const {
    const i64 half = points_ / 2;
    const Split<T> spectrum = take(work, padded_);
    const Split<T> spare = take(work, padded_);
    if (points_ % 2 != 0) {
      spectrum.set(0, Complex<T>{x[0], 0});
      for (i64 at = 1; at <= half; ++at) {
        spectrum.set(at, load_pairs<T>(x + 2 * at));
        spectrum.set(points_ - at, spectrum.get(at).conjugate());
      }
      const Split<T> z = complex_(spectrum.swapped(), spare).swapped();
      for (i64 at = 0; at < points_; ++at) y[at] = z.re[at] * scale;
      return;
    }
    spectrum.set(0, Complex<T>{x[0] + x[points_], x[0] - x[points_]});
    for_each_lane<T>(1, half, [=, roots = roots_]<class V>(V, i64 at) {
      const Complex<V> a = load_pairs<V>(x + 2 * at);
      const Complex<V> b = load_pairs<V>(x + 2 * (half - at - (lanes<V, T> - 1))).mirrored();
      spectrum.set(at, a + b + ((a - b) * roots.template get<V>(at).conjugate()).times_i());
    });
    const Split<T> z = complex_(spectrum.swapped(), spare).swapped();
    for_each_lane<T>(0, half,
                     [=]<class V>(V, i64 at) { store_pairs(y + 2 * at, z.template get<V>(at).scaled(scale)); });
  }

 private:
  i64 points_;
  i64 padded_;
  Transform<T> complex_;
  Split<T> roots_;
};

/// What comes before packed tables.
struct alignas(64) TableHeader {
  i64 points;
};

struct Plan {
  RealLengths lengths{};
  i64 signals = 0;
  double scale = 1;
};

/// The shape of the real side: [..., points].
inline const Shape& signal_shape(const Task& task) {
  return task.shape(0).rank < task.output_shape().rank ? task.shape(0) : task.output_shape();
}

inline i64 points_of(const Task& task) { return signal_shape(task)[signal_shape(task).rank - 1]; }

template <class T, bool IsInverse>
bool run(const Task& task) {
  const auto& plan = task.get_plan<Plan>();
  const i64 points = plan.lengths.points;
  const auto* header = static_cast<const TableHeader*>(task.packed);
  const bool is_packed = header != nullptr && header->points == points;
  void* const tables = is_packed ? const_cast<TableHeader*>(header + 1) : task.scratch;
  const RealTransform<T> transform{plan.lengths, static_cast<T*>(tables)};
  if (!is_packed) transform.write_tables();
  const i64 spectrum = 2 * (points / 2 + 1);
  const auto scale = static_cast<T>(plan.scale);
  const i64 threads = threads_for(task, times(plan.signals * points, 64));
  for_each_part(task, threads, threads, [&](i64 part, void* scratch) {
    const Interval own = part_of(plan.signals, 1, threads, part);
    const T* x = task.input<T>(0);
    T* y = task.output<T>();
    for (i64 at = own.first; at < own.last; ++at)
      if constexpr (IsInverse) transform.inverse(x + at * spectrum, y + at * points, scale, static_cast<T*>(scratch));
      else transform.forward(x + at * points, y + at * spectrum, scale, static_cast<T*>(scratch));
  });
  return true;
}

template <bool IsInverse>
Run prepare(const Task& task, Plan& plan) {
  const i64 points = points_of(task);
  const auto scale = static_cast<ops::FourierScale>(task.attributes[0]);
  plan = {RealLengths::of(points), signal_shape(task).numel() / points};
  if (scale == ops::FourierScale::by_n) plan.scale = 1 / static_cast<double>(points);
  if (scale == ops::FourierScale::by_root_n) plan.scale = 1 / std::sqrt(static_cast<double>(points));
  return task.type(0).dtype == DType::f32 ? run<float, IsInverse> : run<double, IsInverse>;
}

inline Needs measure(const Task& task) {
  if (signal_shape(task).numel() == 0) return {};
  const i64 points = points_of(task);
  const auto bytes = task.type(0).dtype == DType::f32 ? bytes_of<float> : bytes_of<double>;
  return {.scratch = bytes(RealLengths::most(points).table_size()),
          .packed = sizeof(TableHeader) + bytes(RealLengths::of(points).table_size()),
          .thread_scratch = bytes(RealLengths::most(points).work_size())};
}

inline void pack(const Task& task, void* packed) {
  const RealLengths lengths = RealLengths::of(points_of(task));
  void* const tables = ::new (packed) TableHeader{lengths.points} + 1;
  if (task.type(0).dtype == DType::f32) RealTransform<float>{lengths, static_cast<float*>(tables)}.write_tables();
  else RealTransform<double>{lengths, static_cast<double*>(tables)}.write_tables();
}

}  // namespace fourier

constexpr Kernel rfft() { return planned<fourier::prepare<false>, fourier::measure, fourier::pack>; }
constexpr Kernel irfft() { return planned<fourier::prepare<true>, fourier::measure, fourier::pack>; }

}  // namespace wick::detail::kernels
