// The class Tensor, for the headers that its members are made of. Everyone else includes tensor.hpp.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <wick/core/shared.hpp>
#include <wick/core/view.hpp>
#include <wick/platform/storage.hpp>
#include <wick/tensor/arguments.hpp>

namespace wick {
namespace detail {

/// The inside of a tensor.
struct Content {
  enum class Kind : std::uint8_t {
    undefined,  ///< Default-constructed.
    unloaded,   ///< A parameter or buffer that has only a type so far.
    real,       ///< The cell is a `Storage`.
    deferred,   ///< The cell is a `Deferred`, and `id` picks its result.
    filled,     ///< A deferred `full`. It needs no cell, so it is safe in a conditional operator (see `Shared`).
    symbolic,   ///< The cell is a `Link`, and `id` is a value of its graph, or -1 after an error.
    slot,       ///< A member of the module being traced. The cell is a `Link`, and `id` is the member's index.
  };
  /// A member is read and assigned through the tracer, so copying and assigning must know one when they see it.
  enum class Role : std::uint8_t {
    value,
    member,  ///< This object is a `Parameter`, `Buffer` or `State`.
    stray,   ///< Copied, during a trace, from a member that the tracer has not adopted.
  };

  Type type{};  ///< While tracing, a size may be the name of an expression.
  Ref<Shared> cell{};
  int id = 0;
  Kind kind = Kind::undefined;
  Role role = Role::value;
  bool is_set_by_hand = false;  ///< Of a member: it has been assigned outside any call of a module.
  i64 fill = 0;                 ///< The attribute of a deferred `full`.

  constexpr bool is_traced() const { return kind >= Kind::symbolic; }
  constexpr Link& link() const { return static_cast<Link&>(*cell); }
  constexpr Storage& storage() const { return static_cast<Storage&>(*cell); }
};

constexpr const Content& content_of(const Tensor& tensor);

/// What `span` gives for a temporary tensor, which would be gone before a `std::span` of it was read: a read-only
/// range that shares its elements' ownership. Whatever would borrow from a temporary one is deleted.
template <class T>
class OwningSpan {
  /// Not a pointer, or the range would be contiguous, and `std::span`'s own constructor would borrow from it.
  using Iterator = std::reverse_iterator<typename std::span<const T>::reverse_iterator>;

 public:
  OwningSpan(std::span<const T> elements, const Ref<Shared>& owner) : elements_{elements}, owner_{owner} {}

  Iterator begin() const { return Iterator{elements_.rend()}; }
  Iterator end() const { return Iterator{elements_.rbegin()}; }
  std::size_t size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }
  T operator[](std::size_t index) const { return elements_[index]; }
  T front() const { return elements_.front(); }
  T back() const { return elements_.back(); }

  const T* data() const& { return elements_.data(); }
  const T* data() const&& = delete;  // The pointer would outlive a temporary tensor: give the tensor a name first.
  operator std::span<const T>() const& { return elements_; }
  operator std::span<const T>() const&& = delete;  // It would outlive a temporary tensor: give the tensor a name first.

 private:
  std::span<const T> elements_;
  Ref<Shared> owner_;
};

struct IndexList;
struct SizeList;

// A method is written before the function that it calls is declared, so it is a template, and argument-dependent lookup
// finds that function later. That takes an argument that is tied to namespace `wick`, and a declaration of the name
// that hides the method's own.

template <class Self>
struct MethodInput : Input {};

namespace method_names {
#define WICK_METHOD(Result, name, ...) void name();
#include <wick/tensor/methods.inc>
}  // namespace method_names

}  // namespace detail

/// An immutable array of one element type. Copies are cheap and share their elements; `x += y` rebinds `x`.
///
/// Operators have ATen's names and meaning. Each member below is the free function of the same name, which the
/// family's header describes. On real tensors they allocate their result; under tracing they are recorded.
class Tensor {
  using Dims = detail::Dims;
  using Flag = detail::Flag;
  using Integer = detail::Integer;
  using Operand = detail::Operand;
  using Sizes = detail::Sizes;
  using Where = detail::Location;

 public:
  /// An undefined tensor, to be assigned later.
  constexpr Tensor() = default;
  constexpr explicit Tensor(detail::Content content) : content_{static_cast<detail::Content&&>(content)} {}
  constexpr Tensor(const Tensor& other) : content_{other.content_} {
    if (content_.role == Role::member) become_value(other);
  }
  constexpr Tensor& operator=(const Tensor& other) {
    if (content_.role == Role::member) assign_member(other, {});
    else if (other.content_.role == Role::member) content_ = Tensor{other}.content_;
    else content_ = other.content_;
    return *this;
  }
  constexpr ~Tensor() = default;

  constexpr bool defined() const { return content_.kind != Kind::undefined; }
  constexpr DType dtype() const { return content_.type.dtype; }
  constexpr int dim() const { return content_.type.shape.rank; }
  constexpr Size size(Integer dim, Where where = detail::here()) const;
  constexpr Sizes sizes() const;
  constexpr Size numel() const;
  /// The sizes as numbers. It is an error if one is symbolic.
  constexpr Shape shape(Where where = detail::here()) const;

  // Reading elements needs a real tensor. A span or a view is valid while the tensor, or a copy, keeps its value.

  /// The elements in row-major order. `T` must be their type.
  template <Element T>
  std::span<const T> span(Where where = detail::here()) const&;
  /// Of a temporary: a range that keeps the elements alive.
  template <Element T>
  detail::OwningSpan<T> span(Where where = detail::here()) const&&;
  View view() const&;
  View view() const&& = delete;  // The view would outlive a temporary tensor: give the tensor a name first.
  /// The only element, converted to `T`. It is an error if an integer type cannot hold it.
  template <detail::Arithmetic T>
  WICK_CALLS_VIRTUAL constexpr T item(Where where = detail::here()) const;
  WICK_CALLS_VIRTUAL constexpr explicit operator bool() const;

#define WICK_AND_LINE(...) __VA_ARGS__ __VA_OPT__(, ) Where line = detail::here()
#define WICK_METHOD(Result, name, parameters, ...)        \
  template <class Self = Tensor>                          \
  constexpr Result name(WICK_AND_LINE parameters) const { \
    using detail::method_names::name;                     \
    return name(detail::MethodInput<Self> {               \
      {                                                   \
        *this, line                                       \
      }                                                   \
    } __VA_OPT__(, ) __VA_ARGS__);                        \
  }
#include <wick/tensor/methods.inc>
#undef WICK_AND_LINE

  /// `x[2]` is `select(x, 0, 2)`, and `x[rows]` is `index(x, {rows})`. Both give a value: `index_put` replaces
  /// elements.
  constexpr const Tensor operator[](const detail::FirstSize& position) const;  // NOLINT(readability-const-return-type)
  template <std::derived_from<Tensor> Positions>
  constexpr const Tensor operator[](const Positions& positions) const;  // NOLINT(readability-const-return-type)

  constexpr Tensor where(const Tensor& condition, const Operand& other, Where where = detail::here()) const;
  template <std::size_t Chunks>
  constexpr std::array<Tensor, Chunks> chunk(Integer dim = 0, Where where = detail::here()) const;
  template <std::size_t Pieces, class Split = std::initializer_list<Size>>
  constexpr std::array<Tensor, Pieces> split(const Split& size_or_sizes, Integer dim = 0,
                                             Where where = detail::here()) const;
  /// Tensors are immutable and row-major, so these two change nothing. They let ported code stay as it is.
  constexpr Tensor clone() const { return *this; }
  constexpr Tensor contiguous() const { return *this; }

  // As in PyTorch, a list that is the only argument needs no braces: `x.permute(1, 0)`.
#define WICK_SPELLED_OUT(name)                                                                                 \
  template <detail::SizeItem Second, detail::SizeItem... Others>                                               \
  constexpr Tensor name(const detail::FirstSize& first, const Second& second, const Others&... others) const { \
    return name({first.size, second, others...}, first.where);                                                 \
  }
  WICK_SPELLED_OUT(reshape)
  WICK_SPELLED_OUT(view)
  WICK_SPELLED_OUT(expand)
  WICK_SPELLED_OUT(repeat)
  WICK_SPELLED_OUT(tile)
  WICK_SPELLED_OUT(permute)
  WICK_SPELLED_OUT(flip)
  WICK_SPELLED_OUT(squeeze)
#undef WICK_SPELLED_OUT

 protected:
  using Kind = detail::Content::Kind;
  using Role = detail::Content::Role;

  WICK_CALLS_VIRTUAL constexpr void assign_member(const Tensor& value, Where where);

  detail::Content content_;

 private:
  friend constexpr const detail::Content& detail::content_of(const Tensor& tensor);

  /// A value once read never changes, so a copy of a member is what the member holds now.
  WICK_CALLS_VIRTUAL constexpr void become_value(const Tensor& member) {
    if (content_.kind == Kind::slot) content_ = detail::handler_of(content_.link()).lift(member).content_;
    else content_.role = is_tracing() && !content_.is_traced() ? Role::stray : Role::value;
  }
};

namespace detail {

constexpr const Content& content_of(const Tensor& tensor) { return tensor.content_; }

/// The shape of `x`, which may hold symbolic sizes, for `reject` and for telling plain sizes apart.
constexpr const Shape& raw_shape(const Tensor& x) { return content_of(x).type.shape; }

}  // namespace detail
}  // namespace wick
