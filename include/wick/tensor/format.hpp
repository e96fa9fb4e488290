// `format`: text with values in it. What is known is written at once, and the rest when the program has run.
#pragma once

#include <wick/tensor/inspect.hpp>

namespace wick {

class Formatted;

namespace detail {

/// Text with a `{}` for each value, and the line that passed it. It borrows the text.
struct LinePattern {
  std::string_view text;
  Location where;

  template <std::convertible_to<std::string_view> String>
  constexpr LinePattern(const String& string, Location place = here()) : text{string}, where{place} {}
};

/// Goes through a pattern from one field to the next.
class PatternReader {
 public:
  constexpr explicit PatternReader(const LinePattern& pattern) : pattern_{pattern}, rest_{pattern.text} {}

  /// Appends the plain text before the next field to `text`, and gives that field's count of significant digits, which
  /// is 0 for `{}`. There is none at the end.
  constexpr std::optional<int> next(Text& text) {
    for (; !rest_.empty(); rest_.remove_prefix(1)) {
      if (rest_.starts_with("{{") || rest_.starts_with("}}")) rest_.remove_prefix(1);
      else if (rest_[0] == '{' || rest_[0] == '}') return field();
      text << rest_[0];
    }
    return std::nullopt;
  }

  template <class... Parts>
  constexpr void fail(const Parts&... parts) const {
    reject(Symbol{}, {"format", pattern_.where}, parts..., ": \"", pattern_.text, '"');
  }

 private:
  static constexpr int max_digits = 15;

  constexpr bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  constexpr int field() {
    if (take("{}")) return 0;
    int digits = 0;
    if (take("{:."))
      for (; !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9' && digits <= max_digits; rest_.remove_prefix(1))
        digits = 10 * digits + (rest_[0] - '0');
    if (digits < 1 || digits > max_digits || !take("}"))
      fail("a field is {}, or {:.N} for 1 to ", max_digits, " significant digits, and a brace is {{ or }}");
    return digits;
  }

  LinePattern pattern_;
  std::string_view rest_;
};

/// A pattern with a tensor for each of its fields.
struct Line {
  Text pattern;
  Pool<Tensor> values;
};

/// The pattern with its fields filled in. The values must be real.
WICK_DECL std::string render(std::string_view pattern, const Pool<Tensor>& values);

/// Fills in the fields whose values are known, and keeps the others.
class LineBuilder {
 public:
  Line line;

  constexpr explicit LineBuilder(const LinePattern& pattern) : reader_{pattern}, where_{pattern.where} {}

  template <class T>
  constexpr void add(const T& value) {
    const std::optional<int> digits = advance();
    if (digits) write(value, *digits);
    else reader_.fail("there are more values than fields");
  }

  constexpr void finish() {
    if (advance()) reader_.fail("there are more fields than values");
  }

 private:
  constexpr std::optional<int> advance() {
    const std::optional<int> digits = reader_.next(known_);
    flush();
    return digits;
  }

  /// A value's own braces stay text.
  constexpr void flush() {
    for (const char letter : known_.view()) {
      line.pattern << letter;
      if (letter == '{' || letter == '}') line.pattern << letter;
    }
    known_.clear();
  }

  constexpr void keep(const Tensor& value, int digits) {
    flush();
    if (digits == 0) line.pattern << "{}";
    else line.pattern.write("{:.", digits, '}');
    if (is_storage_only(value.dtype())) line.values.push(cast(value, DType::f32, where_));
    else line.values.push(value);
  }

  constexpr void write_tensor(const Tensor& value, int digits) {
    if (std::is_constant_evaluated() || content_of(value).is_traced()) keep(value, digits);
    else if (context.tracer && content_of(value).role != Content::Role::value)
      raise_at({"format", where_}, stray_cause);
    else print(known_, value, digits);
  }

  constexpr void write_scalar(const Scalar& value, int digits) {
    if (value.is_symbolic()) keep(tensor_of(symbol_of(value), value.dtype()), digits);
    else if (value.dtype() == DType::f64 && digits != 0) known_.real(value.value(), digits);
    else known_ << number_of(value);
  }

  template <class T>
  constexpr void write(const T& value, int digits) {
    if constexpr (std::is_same_v<T, Formatted>) {
      line.pattern << line_of(value).pattern;
      for (const Tensor& tensor : line_of(value).values) line.values.push(tensor);
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      known_ << std::string_view{value};
    } else if constexpr (std::is_base_of_v<Tensor, T>) {
      write_tensor(value, digits);
    } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, DType> || std::is_same_v<T, Shape>) {
      known_ << value;
    } else if constexpr (std::is_same_v<T, Sizes>) {
      known_ << '[';
      for (int index = 0; index < value.size(); ++index) {
        if (index > 0) known_ << ", ";
        write_scalar(value[index], 0);
      }
      known_ << ']';
    } else {
      static_assert(std::is_convertible_v<const T&, Scalar>,
                    "a formatted value is a tensor, a number, a Scalar, a size, sizes, a Shape, a DType or text");
      write_scalar(value, digits == 0 && std::is_same_v<T, float> ? usual_digits(DType::f32) : digits);
    }
  }

  PatternReader reader_;
  Location where_;
  Text known_;  ///< What is still to be appended to the line's pattern.
};

}  // namespace detail

/// What `format` gives. It holds its values as they were, and can be printed, logged or formatted further.
class Formatted {
 public:
  constexpr explicit Formatted(const detail::Line& line) : line_{line} {}

  /// True if it holds a symbolic value, so that its text is known only when the program runs.
  constexpr bool is_deferred() const { return !line_.values.empty(); }
  /// The text. If that is deferred this reads symbolic values, which is an error under `trace`.
  std::string str() const { return detail::render(line_.pattern.view(), line_.values); }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Formatted& text) {
    return stream << text.str();
  }

 private:
  friend constexpr const detail::Line& line_of(const Formatted& text) { return text.line_; }

  detail::Line line_;
};

/// Puts a value in place of each `{}`, or with N significant digits in place of `{:.N}`. `{{` and `}}` are braces.
/// It allocates, and adds no node to a graph.
template <class... Values>
constexpr Formatted format(detail::LinePattern pattern, const Values&... values) {
  detail::LineBuilder builder{pattern};
  (builder.add(values), ...);
  builder.finish();
  return Formatted{builder.line};
}

}  // namespace wick
