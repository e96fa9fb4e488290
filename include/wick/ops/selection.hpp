// A choice of operators and instruction sets, from which a small runtime is built.
#pragma once

#include <iosfwd>
#include <utility>

#include <wick/ops/table.hpp>
#include <wick/platform/instruction_sets.hpp>

namespace wick {

struct Selection;

namespace detail {

// These are not constexpr, so the compiler stops at the wrong name and shows theirs.
void there_is_no_operator_of_this_name();
void there_is_no_instruction_set_of_this_name();

struct OperatorName {
  Op op{};
  bool is_f64 = false;

  consteval OperatorName(const char* name) {
    if (const std::optional<Op> found = find_operator(name)) op = *found;
    else if (std::string_view{name} == "f64") is_f64 = true;
    else there_is_no_operator_of_this_name();
  }
};

struct InstructionSetName {
  int index = 0;

  consteval InstructionSetName(const char* name) : index{find_instruction_set(name)} {
    if (index < 0) there_is_no_instruction_set_of_this_name();
  }
};

constexpr unsigned built_instruction_sets() {
  unsigned bits = 0;
  for (int row = 0; row < instruction_set_count; ++row) bits |= instruction_sets[row].is_built() ? 1U << row : 0;
  return bits;
}

/// The inside of a `Selection`. It is public, as all of a template argument must be.
struct SelectionBits {
  std::uint64_t operator_bits[(operator_count + 63) / 64]{};
  unsigned instruction_set_bits = built_instruction_sets();
  bool has_fast_f64 = false;  ///< The name "f64" sets it. Without it f64 works too, but slowly.

  constexpr void add(Op op) { operator_bits[static_cast<int>(op) / 64] |= bit_of(op); }
  constexpr bool contains(Op op) const { return (operator_bits[static_cast<int>(op) / 64] & bit_of(op)) != 0; }

  /// `Other` is a `Selection`, which may be a braced list of names.
  template <class Other = Selection>
  constexpr bool has_any_of(const Other& other) const {
    for (std::size_t word = 0; word < std::size(operator_bits); ++word)
      if ((operator_bits[word] & other.operator_bits[word]) != 0) return true;
    return false;
  }

  friend constexpr bool operator==(const SelectionBits&, const SelectionBits&) = default;

 private:
  static constexpr std::uint64_t bit_of(Op op) { return std::uint64_t{1} << static_cast<int>(op) % 64; }
};

/// Writes a `Selection` as C++ to a stream or a `Text`: `{"linear", "relu"}`.
template <class Stream>
Stream& write_selection(Stream& stream, const auto& selection) {
  const char* separator = "";
  stream << '{';
  for (int index = 0; index < operator_count; ++index)
    if (selection.contains(static_cast<Op>(index)))
      stream << std::exchange(separator, ", ") << '"' << operator_names[index] << '"';
  if (selection.has_fast_f64) stream << separator << "\"f64\"";
  return stream << '}';
}

}  // namespace detail

/// A set of built-in operators, named as a disassembly names them: `Selection{"linear", "relu"}`. A wrong name does
/// not compile. `operators_of` gives the selection of a graph or a program, and `only` builds a runtime from one.
struct Selection : detail::SelectionBits {
  constexpr Selection() = default;
  constexpr Selection(std::initializer_list<detail::OperatorName> names) {
    for (const detail::OperatorName name : names) {
      if (name.is_f64) has_fast_f64 = true;
      else add(name.op);
    }
  }

  using SelectionBits::contains;
  constexpr bool contains(std::string_view name) const {
    const std::optional<detail::Op> op = detail::find_operator(name);
    return op && contains(*op);
  }

  /// The number of operators.
  constexpr std::size_t size() const {
    int count = 0;
    for (const std::uint64_t bits : operator_bits) count += std::popcount(bits);
    return static_cast<std::size_t>(count);
  }

  /// The same operators, built for `portable`, which runs on every CPU, and for these instruction sets alone. Those of
  /// other architectures are passed over.
  constexpr Selection with_instruction_sets(std::initializer_list<detail::InstructionSetName> names) const {
    Selection result = *this;
    result.instruction_set_bits = 1;
    for (const detail::InstructionSetName name : names) result.instruction_set_bits |= 1U << name.index;
    result.instruction_set_bits &= detail::built_instruction_sets();
    return result;
  }

  friend constexpr Selection operator|(Selection a, const Selection& b) {
    for (std::size_t word = 0; word < std::size(a.operator_bits); ++word)
      a.operator_bits[word] |= b.operator_bits[word];
    a.instruction_set_bits |= b.instruction_set_bits;
    a.has_fast_f64 |= b.has_fast_f64;
    return a;
  }
  friend constexpr bool operator==(const Selection&, const Selection&) = default;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Selection& selection) {
    return detail::write_selection(stream, selection);
  }
};

namespace detail {

/// Scalars are often f64, and gain nothing from vectors.
constexpr bool needs_fast_f64(const Type& type) { return type.dtype == DType::f64 && type.shape.rank > 0; }

constexpr Selection every_operator() {
  Selection all{"f64"};
  for (int index = 0; index < operator_count; ++index) all.add(static_cast<Op>(index));
  return all;
}

}  // namespace detail
}  // namespace wick
