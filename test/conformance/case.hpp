// A conformance case, as generate.py recorded it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <wick/wick.hpp>

namespace wick::test::conformance {

/// A Python value. The kinds are the tags of the file format.
struct Value {
  enum class Kind : char {
    none = 'n',
    flag = 'b',
    integer = 'i',
    real = 'r',
    text = 's',
    dtype = 'd',
    tensor = 't',
    list = 'l',
    map = 'm',
  };

  Kind kind = Kind::none;
  std::string key;  ///< In a map.
  detail::Number number;
  std::string text;
  Tensor tensor;
  std::vector<Value> items;
};

/// An argument's position, or its keyword.
struct Key {
  std::string name;

  Key(int position) : name{std::to_string(position)} {}
  Key(const char* keyword) : name{keyword} {}
};

/// The arguments of a call. A fallback stands for one that is left out or None. Asking for the wrong kind throws
/// `std::logic_error`, which never counts as a refusal.
class Arguments {
 public:
  Value map;

  /// True if the argument is given and is not None.
  bool has(const Key& key) const;
  Value::Kind kind(const Key& key) const;

  const Tensor& operator[](const Key& key) const;
  std::optional<Tensor> optional(const Key& key) const;
  std::vector<Tensor> tensors(const Key& key) const;
  /// A tensor or a number.
  detail::Operand operand(const Key& key) const;

  Scalar scalar(const Key& key, const std::optional<Scalar>& fallback = {}) const;
  bool flag(const Key& key, std::optional<bool> fallback = {}) const;
  std::int64_t integer(const Key& key, std::optional<std::int64_t> fallback = {}) const;
  double real(const Key& key, std::optional<double> fallback = {}) const;
  std::string_view text(const Key& key, const char* fallback = nullptr) const;
  DType dtype(const Key& key, std::optional<DType> fallback = {}) const;

  /// A list of integers, or one, or none. It converts to a shape or to dimensions.
  std::vector<std::int64_t> integers(const Key& key) const;
  std::vector<double> reals(const Key& key) const;
  /// An integer or a pair of them, as a window's size, stride or dilation.
  template <std::size_t Axes>
  detail::PerAxis<Axes> per_axis(const Key& key, std::optional<std::int64_t> fallback = {}) const {
    if (kind(key) != Value::Kind::list) return integer(key, fallback);
    detail::PerAxis<Axes> result = 0;
    for (std::size_t axis = 0; axis < Axes; ++axis) result[axis] = integers(key).at(axis);
    return result;
  }
  /// The same, or "same" or "valid".
  template <std::size_t Axes>
  detail::Padding<Axes> padding(const Key& key) const {
    if (kind(key) == Value::Kind::text) return text(key);
    detail::Padding<Axes> result = 0;
    static_cast<detail::PerAxis<Axes>&>(result) = per_axis<Axes>(key, 0);
    return result;
  }

  /// An optional number or dtype: `a.maybe<Size>(2)`, `a.maybe<double>("scale")`.
  template <class T>
  std::optional<T> maybe(const Key& key) const {
    if (!has(key)) return std::nullopt;
    if constexpr (std::is_same_v<T, DType>) return dtype(key);
    else if constexpr (std::is_same_v<T, Scalar>) return scalar(key);
    else if constexpr (std::is_same_v<T, bool>) return flag(key);
    else if constexpr (std::is_floating_point_v<T>) return real(key);
    else return T{integer(key)};
  }
};

struct Case {
  std::string name;
  Arguments arguments;
  Arguments construction;  ///< A layer's.
  Value state;             ///< A layer's state dict.
  std::vector<Tensor> results;
  std::optional<std::string> refusal;  ///< PyTorch's words, in place of results.
  Value gradients;               ///< By the place of a tensor among the arguments' tensors, or by a parameter's name.
  Value second_derivatives;      ///< The same for the weighted gradients, where no finite differences are taken.
  bool is_in_tails = false;      ///< Whether the tolerance of derivatives is relative.
  bool may_give_limits = false;  ///< Whether a gradient may be a number where PyTorch has NaN.
  int smooth_order = 0;          ///< Up to which derivative finite differences are taken.
  double tolerance = 1;          ///< A factor on the usual one.
  bool is_dynamic = true;        ///< Whether the operator can be traced with dynamic sizes.
};

/// The names of the files in data/.
std::vector<std::string> families();
std::vector<Case> read_family(const std::string& family);

/// The call as Python would spell it, with the elements of its tensors.
std::string describe(const Case& subject);

}  // namespace wick::test::conformance
