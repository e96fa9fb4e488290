// How a program comes to hold only the operators that it names.
//
// A call site such as `bind(Op::relu, ...)` converts its `Op` to a `Primitive` at compile time. That is the address of
// one small record, which leads to the operator's shape rule, kernel, vector routines and fusions. Calls and graph
// nodes carry it on, so that running and compiling need no table of all operators, and the compiler emits no code for
// the rest.
#pragma once

#include <wick/ops/table.hpp>

namespace wick::detail {

namespace kernels {
struct Simd;
/// For an operator that is asked for by name. A fused one calls the routines of the operators that it replaced.
WICK_DECL void add_every_routine(Simd& simd);
}  // namespace kernels

/// The rewrites that start from an operator.
struct Fusions;

struct BuiltIn : NamedOperator {
  const Fusions* fusions = nullptr;
  void (*add_more_routines)(kernels::Simd&) = nullptr;
};

namespace built_in {

// kernels/table.ipp defines the kernels, and passes/fusion/fusion.ipp the fusions.
#define WICK_BUILT_IN(name)                                                      \
  WICK_EXTERN_DATA Kernel name##_kernel;                                         \
  WICK_EXTERN_DATA Fusions name##_fusions;                                       \
  WICK_HIDDEN inline constexpr Operator name##_description = describe(Op::name); \
  WICK_HIDDEN inline constexpr BuiltIn name{{#name, &name##_description, &name##_kernel}, &name##_fusions};
WICK_OPERATORS(WICK_BUILT_IN)
#undef WICK_BUILT_IN

#define WICK_ADDRESS(name) &name,
WICK_HIDDEN inline constexpr const BuiltIn* addresses[] = {WICK_OPERATORS(WICK_ADDRESS)};
#undef WICK_ADDRESS

#define WICK_COPY(name) {name, name.fusions, kernels::add_every_routine},
WICK_HIDDEN inline constexpr BuiltIn by_name[] = {WICK_OPERATORS(WICK_COPY)};
#undef WICK_COPY

}  // namespace built_in

/// The `Op` of every operator from outside the built-in table.
inline constexpr Op custom_op{255};
static_assert(operator_count <= static_cast<int>(custom_op));

/// An operator that can be run and compiled. It compares as its `Op`.
class Primitive {
 public:
  /// Of a node that applies no operator.
  constexpr Primitive() = default;
  consteval Primitive(Op op) : record_{built_in::addresses[static_cast<int>(op)]}, op_{op} {}
  constexpr explicit Primitive(const NamedOperator& custom) : record_{&custom}, op_{custom_op} {}

  /// A program that calls this at run time holds every operator.
  static constexpr std::optional<Primitive> find(std::string_view name) {
    const std::optional<Op> op = find_operator(name);
    if (!op) return std::nullopt;
    Primitive found{built_in::by_name[static_cast<int>(*op)]};
    if (__builtin_is_constant_evaluated() && !is_fused(*op)) found.record_ = built_in::addresses[static_cast<int>(*op)];
    found.op_ = *op;
    return found;
  }

  constexpr operator Op() const { return op_; }
  constexpr const NamedOperator& operator*() const { return *record_; }
  constexpr const NamedOperator* operator->() const { return record_; }
  /// Not for a custom operator.
  constexpr const BuiltIn& built_in() const { return static_cast<const BuiltIn&>(*record_); }

  /// Unlike `==`, this tells custom operators apart.
  constexpr bool is(Primitive other) const {
    return op_ == other.op_ && (op_ != custom_op || record_ == other.record_);
  }

 private:
  const NamedOperator* record_ = nullptr;
  Op op_{};
};

constexpr const Operator& describe(Primitive op) { return *op->description; }
constexpr const char* name_of(Primitive op) { return op->name.data(); }

}  // namespace wick::detail
