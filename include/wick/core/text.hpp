// Building messages in constant evaluation, where std::string fails, and on real-time threads, where it allocates.
#pragma once

#include <bit>
#include <string_view>

#include <wick/core/location.hpp>
#include <wick/core/reals.hpp>
#include <wick/core/shape.hpp>

namespace wick::detail {

/// Text that is appended to with `<<`. It grows on the heap unless it is given a buffer.
class Text {
 public:
  constexpr Text() = default;
  /// Writes into `buffer`, never allocates, and drops what does not fit. The text is not zero-terminated.
  constexpr Text(char* buffer, std::size_t capacity) : data_{buffer}, capacity_{capacity}, borrowed_{true} {}
  constexpr Text(const Text& other) { *this << other.view(); }
  constexpr Text& operator=(const Text& other) {
    if (this != &other) clear() << other.view();
    return *this;
  }
  // The builtin, since the standard function is a real call at -O0, and the branch would still refer to the allocator.
  constexpr ~Text() {
    if ((WICK_HAS_HEAP || __builtin_is_constant_evaluated()) && !borrowed_) delete[] data_;
  }

  constexpr std::string_view view() const { return size_ == 0 ? std::string_view{} : std::string_view{data_, size_}; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr std::size_t size() const { return size_; }
  constexpr Text& clear() {
    size_ = 0;
    return *this;
  }

  /// Appends each of `parts`.
  template <class... Parts>
  constexpr Text& write(const Parts&... parts) {
    static_cast<void>((*this << ... << parts));
    return *this;
  }

  WICK_SMALL constexpr Text& operator<<(char letter) {
    if ((WICK_HAS_HEAP || __builtin_is_constant_evaluated()) && size_ == capacity_ && !borrowed_) grow();
    if (size_ < capacity_) data_[size_++] = letter;
    return *this;
  }
  WICK_SMALL constexpr Text& operator<<(std::string_view text) {
    for (const char letter : text) *this << letter;
    return *this;
  }
  WICK_SMALL constexpr Text& operator<<(const char* text) { return *this << std::string_view{text}; }
  constexpr Text& operator<<(const Text& text) { return *this << text.view(); }
  WICK_SMALL constexpr Text& operator<<(DType dtype) { return *this << name_of(dtype); }

  template <std::integral Integer>
  constexpr Text& operator<<(Integer number) {
    if constexpr (std::is_same_v<Integer, bool>) {
      return *this << (number ? "true" : "false");
    } else if constexpr (std::is_signed_v<Integer>) {
      return signed_digits(static_cast<i64>(number));
    } else {
      return digits(number);
    }
  }

  constexpr Text& operator<<(double number) { return real(number, 9); }

  /// Writes up to `precision` significant digits, and always a point or an exponent: `2.0`, `0.125`, `1e-05`.
  WICK_SMALL constexpr Text& real(const double& given, int precision) {
    if (math::is_nan(given)) return *this << "nan";
    if (math::has_sign_bit(given)) *this << '-';
    if (math::is_infinite(given)) return *this << "inf";
    double number = given < 0 ? -given : given;
    if (number == 0) return *this << "0.0";
    int exponent = 0;
    for (; number >= 10; ++exponent) number /= 10;
    for (; number < 1; --exponent) number *= 10;
    std::uint64_t unit = 1;
    while (--precision > 0) unit *= 10;
    std::uint64_t mantissa = (static_cast<std::uint64_t>(number * 2 * static_cast<double>(unit)) + 1) / 2;
    if (mantissa >= 10 * unit) {
      mantissa /= 10;
      ++exponent;
    }
    while (mantissa % 10 == 0) mantissa /= 10;
    char buffer[20]{};
    Text figures{buffer, sizeof buffer};
    return decimal(figures.digits(mantissa).view(), exponent);
  }

  WICK_SMALL constexpr Text& operator<<(const Shape& shape) { return dimensions(Type{DType::f32, shape}); }
  /// Writes `f32[<=8, 64]`, where `<=` marks a dynamic dimension.
  WICK_SMALL constexpr Text& operator<<(const Type& type) { return (*this << type.dtype).dimensions(type); }
  /// Writes `[batch<=8, 64]`, where `name(dim)` is what a dimension is called, if anything.
  template <class Name>
  constexpr Text& dimensions(const Type& type, Name name) {
    *this << '[';
    for (int dim = 0; dim < type.shape.rank; ++dim)
      *this << (dim ? ", " : "") << name(dim) << (type.label(dim) == Type::fixed ? "" : "<=") << type.shape[dim];
    return *this << ']';
  }

  WICK_SMALL constexpr Text& operator<<(const Location& where) {
    return *this << where.file_name() << ':' << where.line;
  }

 private:
  WICK_SMALL constexpr Text& digits(std::uint64_t number) {
    if (number >= 10) digits(number / 10);
    return *this << static_cast<char>('0' + number % 10);
  }

  WICK_SMALL constexpr Text& signed_digits(i64 number) {
    const auto bits = static_cast<std::uint64_t>(number);
    return number < 0 ? (*this << '-').digits(0 - bits) : digits(bits);
  }

  WICK_SMALL constexpr Text& decimal(std::string_view figures, int exponent) {
    if (exponent < -4 || exponent > 8) {
      *this << figures[0];
      figures.remove_prefix(1);
      *this << (figures.empty() ? "" : ".") << figures << (exponent < 0 ? "e-" : "e+");
      const int magnitude = exponent < 0 ? -exponent : exponent;
      return *this << (magnitude < 10 ? "0" : "") << magnitude;
    }
    const int count = static_cast<int>(figures.size());
    for (int place = exponent < 0 ? exponent : 0; place < count || place <= exponent + 1; ++place) {
      *this << (place >= 0 && place < count ? figures[static_cast<std::size_t>(place)] : '0');
      if (place == exponent) *this << '.';
    }
    return *this;
  }

  WICK_SMALL constexpr Text& dimensions(const Type& type) {
    return dimensions(type, [](int /*dim*/) { return ""; });
  }

  constexpr void grow() {
    const std::size_t capacity = 2 * capacity_ + 64;
    char* larger = new char[capacity]{};
    for (std::size_t i = 0; i < size_; ++i) larger[i] = data_[i];
    delete[] data_;
    data_ = larger;
    capacity_ = capacity;
  }

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  bool borrowed_ = false;
};

/// Writes the one form of error message: `blocks.1.fc2: linear: cause (net.cpp:18)`. Empty parts are left out.
WICK_COLD constexpr void write_error(Text& text, std::string_view path, std::string_view operation,
                                     std::string_view cause, const Location& where) {
  if (!path.empty()) text << path << ": ";
  if (!operation.empty()) text << operation << ": ";
  text << cause;
  if (where.line != 0) text << " (" << where << ')';
}

/// Writes the C++ definition of a constant array.
template <class Bytes>
void write_byte_array(Text& text, const char* name, const Bytes& bytes) {
  constexpr std::size_t bytes_a_line = 24;
  text << "alignas(64) inline constexpr unsigned char " << name << "[] = {";
  for (std::size_t at = 0; at < bytes.size(); ++at)
    text << (at % bytes_a_line == 0 ? "\n    " : "") << unsigned{bytes[at]} << ',';
  text << "\n};\n";
}

}  // namespace wick::detail
