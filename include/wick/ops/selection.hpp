// A choice of operators and instruction sets, from which a small runtime is built.
#pragma once

#include <iosfwd>

#include <wick/ops/table.hpp>

namespace wick {

namespace detail {

// As WICK_ISA spells them. The first `instruction_set_count` are this architecture's, from the least to the most
// capable. The others select nothing and cap nothing, so that one source and one environment serve every machine.
#if defined(__aarch64__) && defined(__ARM_NEON)
#define WICK_HAS_NEON 1
WICK_HIDDEN inline constexpr const char* instruction_set_names[] = {"portable", "neon", "sse2", "avx2", "avx512"};
inline constexpr int instruction_set_count = 2;
#else
#define WICK_HAS_NEON 0
WICK_HIDDEN inline constexpr const char* instruction_set_names[] = {"portable", "sse2", "avx2", "avx512", "neon"};
#ifdef __x86_64__
inline constexpr int instruction_set_count = 4;
#else
inline constexpr int instruction_set_count = 1;
#endif
#endif

/// The position of a name in `instruction_set_names`, or -1.
constexpr int find_instruction_set(std::string_view name) {
  for (int index = 0; index < std::ssize(instruction_set_names); ++index)
    if (name == instruction_set_names[index]) return index;
  return -1;
}

// These are not constexpr, so the compiler stops at the wrong name and shows theirs.
void there_is_no_operator_of_this_name();
void there_is_no_instruction_set_of_this_name();

struct OperatorName {
  Op op{};

  consteval OperatorName(const char* name) {
    if (const std::optional<Op> found = find_operator(name)) op = *found;
    else there_is_no_operator_of_this_name();
  }
};

struct InstructionSetName {
  int index = 0;

  consteval InstructionSetName(const char* name) : index{find_instruction_set(name)} {
    if (index < 0) there_is_no_instruction_set_of_this_name();
  }
};

}  // namespace detail

/// A set of built-in operators, named as a disassembly names them: `Selection{"linear", "relu"}`. A wrong name does
/// not compile. `operators_of` gives the selection of a graph or a program, and `only` builds a runtime from one.
struct Selection {
  // Public, as the members of a template argument must be.
  std::uint64_t operator_bits[(detail::operator_count + 63) / 64]{};
  unsigned instruction_set_bits = (1U << detail::instruction_set_count) - 1;

  constexpr Selection() = default;
  constexpr Selection(std::initializer_list<detail::OperatorName> names) {
    for (const detail::OperatorName name : names) add(name.op);
  }

  constexpr void add(detail::Op op) { operator_bits[static_cast<int>(op) / 64] |= bit_of(op); }
  constexpr bool contains(detail::Op op) const { return (operator_bits[static_cast<int>(op) / 64] & bit_of(op)) != 0; }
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
    for (const detail::InstructionSetName name : names)
      if (name.index < detail::instruction_set_count) result.instruction_set_bits |= 1U << name.index;
    return result;
  }

  friend constexpr Selection operator|(Selection a, const Selection& b) {
    for (std::size_t word = 0; word < std::size(a.operator_bits); ++word)
      a.operator_bits[word] |= b.operator_bits[word];
    a.instruction_set_bits |= b.instruction_set_bits;
    return a;
  }
  friend constexpr bool operator==(const Selection&, const Selection&) = default;

  /// Writes the operators as C++: `{"linear", "relu"}`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Selection& selection) {
    stream << '{';
    for (int index = 0, written = 0; index < detail::operator_count; ++index)
      if (selection.contains(static_cast<detail::Op>(index)))
        stream << (written++ == 0 ? "\"" : ", \"") << detail::operator_names[index] << '"';
    return stream << '}';
  }

 private:
  static constexpr std::uint64_t bit_of(detail::Op op) { return std::uint64_t{1} << static_cast<int>(op) % 64; }
};

namespace detail {

constexpr Selection first_operators(int count) {
  Selection first;
  for (int index = 0; index < count; ++index) first.add(static_cast<Op>(index));
  return first;
}

constexpr Selection every_operator() { return first_operators(operator_count); }

constexpr Selection unfused_operators() {
#define WICK_NAME(name) Op::name,
  constexpr Op fused[] = {WICK_FUSED_OPERATORS(WICK_NAME)};
#undef WICK_NAME
  return first_operators(static_cast<int>(fused[0]));
}

}  // namespace detail
}  // namespace wick
