// `check`: an assertion that stays in the program.
#pragma once

#include <wick/tensor/format.hpp>
#include <wick/tensor/functions/statistics.hpp>

namespace wick {
namespace detail {

// Not constexpr, so that the compiler's error shows the name.
inline void a_check_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_a_plain_bool() {}

/// A bool without dimensions, which is true if no element of `x` is zero.
constexpr Tensor all_hold(const Input& x) {
  const Composite composite{"check", x};
  Tensor flags = cast(*x, DType::boolean, x.where);
  if (flags.dim() != 0) flags = all({flags, x.where});
  return flags;
}

}  // namespace detail

/// Fails with `message` unless every element of `condition` is true: eagerly at once, and in a program each time that
/// a call gets here. Nothing that comes later is written, and the program stays real-time.
constexpr void check(const detail::Operand& condition, std::string_view message,
                     detail::Location where = detail::here()) {
  if (condition.is_plain_number() && condition.scalar.value<bool>()) return;
  const Tensor given = detail::tensor_of(condition, DType::boolean, where);
  const Tensor holds = detail::all_hold({given, where});
  // One that is known to fail is recorded too, since it may lie in a branch that no call takes.
  if (detail::Handler* tracer = detail::tracer_of(holds))
    return tracer->check(holds, detail::Op::check, {}, message, where);
  if (std::is_constant_evaluated())
    return detail::a_check_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_a_plain_bool();
  if (detail::context.is_dry || holds.item<bool>(where)) return;
  detail::raise_at({"", where},
                   detail::Text{}.write(message.empty() ? "check" : message, ": this does not hold").view());
}

/// The same with a message from `format`, which must not be deferred.
constexpr void check(const detail::Operand& condition, const Formatted& message,
                     detail::Location where = detail::here()) {
  if (message.is_deferred())
    return detail::reject(line_of(message).values[0], {"check", where},
                          "the message must be known while tracing; show run-time values with wick::print");
  detail::Text text;
  detail::PatternReader{line_of(message).pattern.view()}.next(text);
  check(condition, text.view(), where);
}

}  // namespace wick
