// `print` and log sinks. A sink is an operator without results, so a line keeps its place among a graph's effects.
#pragma once

#include <wick/core/host.hpp>
#include <wick/core/type_name.hpp>
#include <wick/tensor/format.hpp>

namespace wick {
namespace detail {

/// Every sink's `Sink::hold`.
WICK_DECL bool hold_line(Ref<PendingLines>& lines, const Sink& sink, std::string_view pattern,
                         std::span<const View> values) noexcept;

struct StandardOutput {
  WICK_DECL void operator()(std::string_view line) const;
};

// Not constexpr, so that the compiler's error shows the name.
inline void a_line_under_static_trace_must_show_a_value_that_depends_on_an_input_or_a_member() {}

/// Records a line if there is a tracer, and otherwise writes it.
constexpr void log_line(const NamedOperator& sink, std::string_view pattern, const Pool<Tensor>& values,
                        Location where) {
  Handler* tracer = tracer_of(values);
  Pool<const Tensor*> inputs;
  for (const Tensor& value : values) inputs.push(&value);
  if (tracer) tracer->apply({Primitive{sink}, where, inputs.begin(), inputs.size(), nullptr, 0, pattern}, nullptr);
  else if (std::is_constant_evaluated())
    a_line_under_static_trace_must_show_a_value_that_depends_on_an_input_or_a_member();
  else if (!context.is_dry) sink.description->sink->write(render(pattern, values));
}

template <Literal Name, class Function>
class LogSink {
 public:
  /// Logs `format(pattern, values...)`.
  template <class... Values>
  constexpr void operator()(LinePattern pattern, const Values&... values) const {
    const Formatted text = wick::format(pattern, values...);
    log_line(handle, line_of(text).pattern.view(), line_of(text).values, pattern.where);
  }
  /// Logs one value that is not text.
  template <class Value>
    requires(!std::convertible_to<const Value&, LinePattern>)
  constexpr void operator()(const Value& value, Location where = here()) const {
    (*this)(LinePattern{"{}", where}, value);
  }

 private:
  static constexpr bool accept(const Rule& /*rule*/) { return true; }
  static void write(std::string_view line) { Function{}(line); }

  WICK_HIDDEN static constexpr Sink sink{Name.letters, &write, &hold_line};
  WICK_HIDDEN static constexpr Operator description{
      .rule = &accept, .min_inputs = 0, .max_inputs = any_count, .outputs = 0, .sink = &sink};
  WICK_HIDDEN static constexpr NamedOperator handle{Name.view(), &description};
};

}  // namespace detail

/// Writes a line to the standard output: `print("loss {:.4}", loss)`, or `print(x)`. Eagerly that happens at once. A
/// program writes its lines when each call ends, in order and with the values as they were. Saving drops them.
inline constexpr detail::LogSink<"print", detail::StandardOutput> print{};

/// Makes something that is called like `print`, and gives each line, without a newline, to a lambda that captures
/// nothing. Graphs show it under `Name`.
template <detail::Literal Name, class Function>
constexpr auto log_sink(Function /*write*/) {
  static_assert(detail::is_identifier(Name.view()),
                "a sink's name is letters, digits and underscores, and does not start with a digit");
  static_assert(Name.view() != "print" && !detail::find_operator(Name.view()),
                "this name is taken by a built-in operator");
  static_assert(
      std::is_empty_v<Function> && std::default_initializable<Function> && std::invocable<Function, std::string_view>,
      "a sink must be a lambda that captures nothing and takes a std::string_view");
  return detail::LogSink<Name, Function>{};
}

}  // namespace wick
