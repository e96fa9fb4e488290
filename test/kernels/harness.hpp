// Calls a kernel as its callers do, with memory that is dirty and no larger than it asked for.
#pragma once

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/kernels/simd/routines.hpp>
#include <wick/kernels/table.hpp>

#include "support/instruction_sets.hpp"

namespace kernel_test {

using wick::DType;
using wick::Shape;
using wick::detail::i64;
using wick::detail::Op;
using wick::detail::Type;
using wick::test::InstructionSetCap;
using Values = std::vector<double>;
using Attributes = std::vector<i64>;

// All but i64, which is the name of the integer type here.
using DType::f32, DType::f64, DType::i32, DType::u8, DType::boolean, DType::f16, DType::bf16;

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

struct Array {
  Type type;
  std::vector<unsigned char> bytes;

  /// Every bit is set, which is NaN in the floating types.
  Array(DType dtype, const Shape& shape) : type{dtype, shape}, bytes(type.bytes(), 0xff) {}
  Array(DType dtype, const Shape& shape, const Values& values) : Array{dtype, shape} {
    wick::detail::with_element(dtype, [&]<class T>(T) {
      for (i64 at = 0; at < size(); ++at) set(at, static_cast<T>(values.at(static_cast<std::size_t>(at))));
    });
  }

  i64 size() const { return type.shape.numel(); }
  const Shape& shape() const { return type.shape; }

  template <class T>
  T get(i64 at) const {
    T value;
    std::memcpy(&value, &bytes.at(static_cast<std::size_t>(at) * sizeof value), sizeof value);
    return value;
  }
  template <class T>
  void set(i64 at, T value) {
    std::memcpy(&bytes.at(static_cast<std::size_t>(at) * sizeof value), &value, sizeof value);
  }

  /// A bool shows its whole byte.
  double operator[](i64 at) const {
    return wick::detail::with_element(type.dtype == DType::boolean ? DType::u8 : type.dtype,
                                      [&]<class T>(T) { return static_cast<double>(get<T>(at)); });
  }
};

/// A vector of exactly these bits.
template <class T>
Array list(const std::vector<T>& values, DType dtype) {
  Array array{dtype, Shape{values.size()}};
  for (i64 at = 0; at < array.size(); ++at) array.set(at, values[static_cast<std::size_t>(at)]);
  return array;
}

inline Array list(DType dtype, const Values& values) { return {dtype, Shape{values.size()}, values}; }

class Random {
 public:
  i64 between(i64 low, i64 high) { return low + static_cast<i64>(engine_() % static_cast<unsigned>(high - low + 1)); }

  /// Small whole numbers, so that sums and products are exact in any order.
  Array array(DType dtype, const Shape& shape) {
    const i64 low = dtype == DType::u8 || dtype == DType::boolean ? 0 : -9;
    Values values(static_cast<std::size_t>(shape.numel()));
    for (double& value : values) value = static_cast<double>(between(low, dtype == DType::boolean ? 1 : 9));
    return {dtype, shape, values};
  }

  /// Sizes are sometimes 0, often 1, and at most once longer than a vector.
  Shape shape(i64 least_rank, i64 most_rank) {
    Shape result;
    result.rank = static_cast<int>(between(least_rank, most_rank));
    const i64 longest = between(0, result.rank);
    for (int dim = 0; dim < result.rank; ++dim)
      result[dim] = between(0, 24) == 0 ? 0 : between(1, dim != longest ? 4 : result.rank > 3 ? 40 : 150);
    return result;
  }

  /// A shape that broadcasts to `shape`.
  Shape part_of(const Shape& shape) {
    Shape result;
    for (int dim = static_cast<int>(between(0, 1) * between(0, shape.rank)); dim < shape.rank; ++dim)
      result[result.rank++] = between(0, 2) == 0 ? 1 : shape[dim];
    return result;
  }

  DType one_of(const std::vector<DType>& dtypes) { return dtypes[engine_() % dtypes.size()]; }

 private:
  std::mt19937 engine_{7};
};

inline Shape position_of(i64 index, const Shape& shape) {
  Shape position = shape;
  for (int dim = shape.rank - 1; dim >= 0; index /= shape[dim--]) position[dim] = index % shape[dim];
  return position;
}

/// The index of `position` in `shape`, which broadcasts.
inline i64 index_of(const Shape& position, const Shape& shape) {
  i64 index = 0;
  for (int dim = 0; dim < shape.rank; ++dim)
    index = index * shape[dim] + (shape[dim] == 1 ? 0 : position[position.rank - shape.rank + dim]);
  return index;
}

inline double element(const Array& array, const Shape& position) { return array[index_of(position, array.shape())]; }

inline wick::detail::Ref<wick::detail::Storage> dirty(std::size_t bytes) {
  auto storage = wick::detail::Storage::allocate(bytes);
  std::memset(storage->data(), 0xff, bytes);
  return storage;
}

/// Throws the message of the shape rule or of the kernel if either fails. With `frozen`, the kernel may pack.
inline std::vector<Array> call_for_all(Op op, std::vector<Array> inputs, const Attributes& attributes = {},
                                       bool frozen = false) {
  namespace detail = wick::detail;
  std::vector<const Type*> types;
  std::vector<void*> data;
  for (Array& input : inputs) {
    types.push_back(&input.type);
    data.push_back(input.bytes.data());
  }
  detail::Text error;
  Type result_types[detail::max_outputs];
  detail::Task task{.input_count = static_cast<int>(inputs.size()),
                    .attribute_count = static_cast<int>(attributes.size()),
                    .attributes = attributes.data(),
                    .simd = *detail::kernels::choose_simd(),
                    .frozen = frozen ? ~1U : 0,
                    .error = &error};
  if (!infer(describe(op),
             {types.data(), task.input_count, task.attributes, task.attribute_count, result_types, &error}))
    throw std::invalid_argument{std::string{error.view()}};

  // Sanitizers do not see masked stores, so a margin after each result is checked too.
  const std::vector<unsigned char> margin(64, 0xff);
  std::vector<Array> results;
  for (int at = 0; at < describe(op).outputs; ++at)
    results.emplace_back(result_types[at].dtype, result_types[at].shape);
  for (Array& result : results) {
    result.bytes.resize(result.type.bytes() + margin.size(), 0xff);
    types.push_back(&result.type);
    data.push_back(result.bytes.data());
  }
  task.types = types.data();
  task.data = data.data();

  const detail::Kernel& kernel = *detail::kernels::whole_catalogue().operators[static_cast<std::size_t>(op)].kernel;
  const detail::Needs needs = kernel.measure ? kernel.measure(task) : detail::Needs{};
  const auto plan = dirty(kernel.plan_bytes);
  const auto scratch = dirty(needs.scratch);
  const auto thread_scratch = dirty(needs.thread_scratch);
  const auto packed = dirty(needs.packed);
  if (needs.packed > 0) {
    kernel.pack(task, packed->data());
    task.packed = packed->data();
  }
  task.plan = plan->data();
  task.scratch = scratch->data();
  task.thread_scratch = thread_scratch->data();
  if (!kernel.prepare(task)(task)) throw std::runtime_error{std::string{error.view()}};
  for (Array& result : results) {
    if (std::memcmp(&result.bytes[result.type.bytes()], margin.data(), margin.size()) != 0)
      throw std::logic_error{"the kernel wrote past its result"};
    result.bytes.resize(result.type.bytes());
  }
  return results;
}

inline Array call(Op op, std::vector<Array> inputs, const Attributes& attributes = {}, bool frozen = false) {
  return std::move(call_for_all(op, std::move(inputs), attributes, frozen)[0]);
}

/// Checks each element against `expected(position)`, within `tolerance * (1 + |expected|)`.
template <class Reference>
void check_each(const Array& actual, Reference expected, double tolerance = 0) {
  std::string mismatch;
  for (i64 at = 0; at < actual.size() && mismatch.empty(); ++at) {
    const double wanted = expected(position_of(at, actual.shape()));
    const double got = actual[at];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted))) continue;
    wick::detail::Text text;
    mismatch = text.write("element ", at, " of ", actual.type, " is ", got, ", not ", wanted).view();
  }
  if (!mismatch.empty()) FAIL_CHECK(mismatch);
}

inline void check_values(const Array& actual, const Values& expected, double tolerance = 0) {
  REQUIRE(actual.size() == static_cast<i64>(expected.size()));
  std::size_t next = 0;
  check_each(actual, [&](const Shape&) { return expected[next++]; }, tolerance);
}

/// Calls `test(random)` on each instruction set that the CPU has.
template <class Test>
void on_each_instruction_set(Test test, std::span<const char* const> sets = wick::test::instruction_sets) {
  Random random;
  for (const std::string name : sets) {
    const InstructionSetCap cap{name.c_str()};
    if (name != (*wick::detail::kernels::choose_simd())->name()) continue;
    CAPTURE(name);
    test(random);
  }
}

}  // namespace kernel_test
