// The cases of cases/numpy.py.
#include <set>

#include "conformance/family.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace wick::test::conformance {
namespace {

std::optional<detail::Integer> axis_in(const Arguments& a, const Key& key) { return a.maybe<detail::Integer>(key); }

std::optional<detail::Operand> clip_bound(const Arguments& a, int position) {
  if (a.has(position)) return a.operand(position);
  return std::nullopt;
}

}  // namespace

#define NUMPY(name, ...) OPERATOR("np::" #name, np::name(__VA_ARGS__))
#define NP_UNARY(name) NUMPY(name, a[0])
#define NP_BINARY(name) \
  OPERATOR("np::" #name, a.kind(0) == Value::Kind::tensor ? np::name(a[0], a.operand(1)) : np::name(a.scalar(0), a[1]))
// With an axis alone, and with options.
#define NP_REDUCTION(name, along, ...)               \
  OPERATOR("np::" #name, !a.has("keepdims")          \
                             ? np::name(a[0], along) \
                             : np::name(a[0], {.axis = along, __VA_ARGS__.keepdims = a.flag("keepdims")}))
#define NP_OVER_AXES(name) NP_REDUCTION(name, a.integers("axis"), )
#define NP_SPREAD(name) NP_REDUCTION(name, a.integers("axis"), .ddof = a.real("ddof", 0), )

TEST_CASE("conformance: numpy") {
  check_family(
      "numpy",
      {
          NP_UNARY(abs),
          NP_UNARY(absolute),
          NP_UNARY(negative),
          NP_UNARY(sign),
          NP_UNARY(square),
          NP_UNARY(sqrt),
          NP_UNARY(exp),
          NP_UNARY(exp2),
          NP_UNARY(expm1),
          NP_UNARY(log),
          NP_UNARY(log2),
          NP_UNARY(log10),
          NP_UNARY(log1p),
          NP_UNARY(floor),
          NP_UNARY(ceil),
          NP_UNARY(trunc),
          NP_UNARY(rint),
          NP_UNARY(sin),
          NP_UNARY(cos),
          NP_UNARY(tan),
          NP_UNARY(sinh),
          NP_UNARY(cosh),
          NP_UNARY(tanh),
          NP_UNARY(arcsin),
          NP_UNARY(arccos),
          NP_UNARY(arctan),
          NP_UNARY(isnan),
          NP_UNARY(isinf),
          NP_UNARY(isfinite),
          NP_UNARY(logical_not),
          NP_UNARY(invert),
          NP_UNARY(ravel),
          NP_UNARY(zeros_like),
          NP_UNARY(ones_like),
          NP_BINARY(add),
          NP_BINARY(subtract),
          NP_BINARY(multiply),
          NP_BINARY(divide),
          NP_BINARY(floor_divide),
          NP_BINARY(mod),
          NP_BINARY(remainder),
          NP_BINARY(fmod),
          NP_BINARY(power),
          NP_BINARY(maximum),
          NP_BINARY(minimum),
          NP_BINARY(equal),
          NP_BINARY(not_equal),
          NP_BINARY(less),
          NP_BINARY(less_equal),
          NP_BINARY(greater),
          NP_BINARY(greater_equal),
          NP_BINARY(bitwise_and),
          NP_BINARY(bitwise_or),
          NP_BINARY(bitwise_xor),
          NP_OVER_AXES(sum),
          NP_OVER_AXES(mean),
          NP_OVER_AXES(prod),
          NP_OVER_AXES(max),
          NP_OVER_AXES(min),
          NP_OVER_AXES(any),
          NP_OVER_AXES(all),
          NP_SPREAD(var),
          NP_SPREAD(std),
          NP_REDUCTION(argmax, axis_in(a, "axis"), ),
          NP_REDUCTION(argmin, axis_in(a, "axis"), ),
          OPERATOR("np::mod.zeros", 1 / np::mod(a[0], a[1])),
          NUMPY(round, a[0], a.integer(1, 0)),
          NUMPY(arctan2, a[0], a[1]),
          NUMPY(logical_and, a[0], a[1]),
          NUMPY(logical_or, a[0], a[1]),
          NUMPY(logical_xor, a[0], a[1]),
          NUMPY(clip, a[0], clip_bound(a, 1), clip_bound(a, 2)),
          NUMPY(where, a[0], a.operand(1), a.operand(2)),
          NUMPY(astype, a[0], a.dtype(1)),
          NUMPY(cumsum, a[0], axis_in(a, "axis")),
          NUMPY(cumprod, a[0], axis_in(a, "axis")),
          OPERATOR("np::sort", a.has("axis") ? np::sort(a[0], a.integer("axis")) : np::sort(a[0])),
          OPERATOR("np::argsort", a.has("axis") ? np::argsort(a[0], a.integer("axis")) : np::argsort(a[0])),
          NUMPY(zeros, a.integers(0)),
          NUMPY(ones, a.integers(0)),
          NUMPY(full, a.integers(0), a.scalar(1), a.maybe<DType>("dtype")),
          NUMPY(full_like, a[0], a.scalar(1)),
          NUMPY(eye, a.integer(0), a.maybe<Size>(1)),
          OPERATOR("np::arange", a.kind(0) == Value::Kind::real ? np::arange(a.real(0), a.real(1), a.real(2))
                                                                : np::arange(a.integer(0), a.integer(1), a.integer(2))),
          OPERATOR("np::linspace",
                   !a.has(2) ? np::linspace(a.scalar(0), a.scalar(1))
                             : np::linspace(a.scalar(0), a.scalar(1), a.integer(2), a.dtype("dtype", np::float64))),
          NUMPY(reshape, a[0], a.integers(1)),
          NUMPY(expand_dims, a[0], a.integer(1)),
          OPERATOR("np::squeeze", a.has(1) ? np::squeeze(a[0], a.integers(1)) : np::squeeze(a[0])),
          NUMPY(swapaxes, a[0], a.integer(1), a.integer(2)),
          NUMPY(moveaxis, a[0], a.integers(1), a.integers(2)),
          NUMPY(broadcast_to, a[0], a.integers(1)),
          NUMPY(tile, a[0], a.integers(1)),
          NUMPY(roll, a[0], a.integers(1), a.integers(2)),
          NUMPY(tril, a[0], a.integer(1, 0)),
          NUMPY(triu, a[0], a.integer(1, 0)),
          OPERATOR("np::transpose", a.has(1) ? np::transpose(a[0], a.integers(1)) : np::transpose(a[0])),
          OPERATOR("np::flip", a.has(1) ? np::flip(a[0], a.integers(1)) : np::flip(a[0])),
          NUMPY(repeat, a[0], a.integer(1), axis_in(a, 2)),
          NUMPY(take, a[0], a[1], axis_in(a, 2)),
          NUMPY(concatenate, a.tensors(0), a.integer(1, 0)),
          NUMPY(stack, a.tensors(0), a.integer(1, 0)),
          NUMPY(vstack, a.tensors(0)),
          NUMPY(hstack, a.tensors(0)),
          NUMPY(split, a[0], a.integer(1), a.integer(2, 0)),
          NUMPY(matmul, a[0], a[1]),
          NUMPY(dot, a[0], a[1]),
          NUMPY(outer, a[0], a[1]),
          NUMPY(einsum, a.text(0), a[1], a[2]),
      });
}

#undef NP_SPREAD
#undef NP_OVER_AXES
#undef NP_REDUCTION
#undef NP_BINARY
#undef NP_UNARY
#undef NUMPY

TEST_CASE("V36: every function of np that the manual lists is compared with NumPy") {
  std::set<std::string> compared;
  for (const Case& subject : read_family("numpy")) compared.insert(subject.name);
  const std::string page = read_file(source_folder() / "docs/numpy.md");
  std::istringstream lines{page};
  int count = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("| `")) continue;
    std::istringstream cell{line.substr(0, line.find(" |"))};
    for (std::string name; std::getline(cell, name, '`') && std::getline(cell, name, '`'); ++count)
      CHECK_MESSAGE(compared.contains("np::" + name), name, " has no case");
  }
  CHECK(count >= 107);
}

}  // namespace wick::test::conformance
