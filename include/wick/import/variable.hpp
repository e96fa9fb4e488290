// A tensor that can be written in place, also through its views. wick's tensors are immutable, so a write makes a new
// value of the whole, and each view is taken again when it is next read.
#pragma once

#include <functional>
#include <memory>

#include <wick/module/module.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {

/// Throws an error through the tracer, if there is one.
template <class... Parts>
[[noreturn, gnu::always_inline]] inline void refuse(const Parts&... parts) {
  raise_at({}, Text{}.write(MessageParts{MessageParts::List<Parts...>{parts...}}).view());
}

/// How a view follows from its base.
struct Viewing {
  std::function<Tensor(const Tensor& base)> look;
  /// The base with new elements in the view. Without it, the view is applied to the positions of the base's elements.
  std::function<Tensor(const Tensor& base, const Tensor& view)> put{};
  /// Whether PyTorch makes a view or a copy here depends on strides, which wick does not have.
  bool is_doubtful = false;
};

class Variable {
 public:
  /// Tells apart the branches that are traced both ways. A change to what was made outside one would outlast it.
  WICK_HIDDEN static inline thread_local int branch = 0;

  bool is_contiguous = true;  ///< In PyTorch, for certain.
  bool is_constant = false;   ///< It belongs to the model's code, which all calls share.

  explicit Variable(const Tensor& value) : value_{value} {}
  Variable(TensorMember& member, MemberKind kind) : member_{&member}, kind_{kind} {}

  void make_view_of(const std::shared_ptr<Variable>& base, Viewing viewing) {
    if (base->depth_ == max_depth) refuse("a tensor is a view of a view more than ", max_depth, " times over");
    base_ = base;
    depth_ = base->depth_ + 1;
    viewing_ = std::move(viewing);
    version_ = root().version_;
  }

  bool is_member() const { return member_ != nullptr; }
  bool is_parameter() const { return kind_ == MemberKind::parameter && member_; }
  bool is_attribute() const { return kind_ == MemberKind::attribute && member_; }

  /// The member is about to be assigned another tensor. This one keeps its value, and the result stands for the member.
  std::shared_ptr<Variable> release_member() {
    get();
    return std::make_shared<Variable>(*std::exchange(member_, nullptr), kind_);
  }

  /// A member has taken this tensor's value, and would not see a write to it.
  void freeze() {
    if (Variable& whole = root(); !whole.member_ && !whole.is_constant) whole.is_constant = true;
  }

  bool was_written() const { return version_ > 0; }

  const Tensor& get() {
    if (member_) return value_ = read_slot(*member_, kind_);
    const Variable& whole = root();
    if (whole.is_unknown_) refuse_doubt();
    if (version_ == whole.version_) return value_;
    if (viewing_.is_doubtful) refuse_doubt();
    value_ = viewing_.look(base_->get());
    version_ = whole.version_;
    return value_;
  }

  void set(const Tensor& value) {
    if (viewing_.is_doubtful) {
      // The write is right for this tensor either way. Only the base can no longer be read.
      Variable& whole = root();
      if (whole.member_ || whole.is_constant) refuse_doubt();
      whole.is_unknown_ = true;
      base_ = nullptr;
      viewing_ = {};
    }
    if (base_) return base_->set(viewing_.put ? viewing_.put(base_->get(), value) : scattered(value));
    if (is_constant)
      refuse("the model writes in place to a constant, or to a tensor that it has assigned to an attribute");
    if (!member_ && branch_ != branch)
      refuse("a tensor is written in place in a branch that depends on elements; assign the variable instead");
    ++version_;
    if (!member_) {
      value_ = value;
      return;
    }
    if (!context.tracer && !MutableCall::covers(static_cast<const Tensor*>(member_)))
      refuse("this model writes its buffers, so it cannot be called through const: call it as `net(inputs)`");
    write_slot(*member_, kind_, value);
  }

 private:
  static constexpr int max_depth = 1000;

  [[noreturn]] static void refuse_doubt() {
    refuse(
        "a tensor is written in place that may or may not share its elements with another, depending on its strides; ",
        "clone it first, or export the model after run_decompositions()");
  }

  Variable& root() {
    Variable* whole = this;
    while (whole->base_) whole = whole->base_.get();
    return *whole;
  }

  Tensor scattered(const Tensor& value) {
    const Tensor whole = base_->get();
    const Tensor positions = viewing_.look(view_as(arange(whole.numel()), whole));
    return view_as(index_copy(flatten(whole), 0, flatten(positions), flatten(value)), whole);
  }

  Tensor value_;
  TensorMember* member_ = nullptr;
  MemberKind kind_{};
  std::shared_ptr<Variable> base_;
  Viewing viewing_;
  int depth_ = 0;
  int branch_ = branch;
  i64 version_ = 0;  ///< How often it was written. For a view, how often its root had been when the view was taken.
  bool is_unknown_ = false;
};

}  // namespace wick::detail::importer
WICK_END_COMPACT
