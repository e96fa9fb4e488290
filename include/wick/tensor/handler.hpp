// The seam between tensors and whatever executes or watches them: a tracer that records, kernels that run at once, or a
// gradient's tape.
#pragma once

#include <concepts>
#include <string>

#include <wick/core/error.hpp>
#include <wick/core/pool.hpp>
#include <wick/core/shared.hpp>
#include <wick/ops/primitive.hpp>

namespace wick {

class Size;
class Tensor;

namespace detail {

class GroupRecorder;
class Handler;
class Interception;
class MutableCall;
class RegionWatcher;
struct NodeRecord;
struct PrimitiveCall;
struct Number;

/// What symbolic values hold on to. It outlives its trace for as long as they do, so a stale value can never be taken
/// for one of a later trace that has the same address.
struct Link final : Shared {
  Handler* handler = nullptr;    ///< Null once the trace is over.
  constexpr ~Link() override {}  // NOLINT(modernize-use-equals-default)
};

/// A scalar of the graph being traced. The link is null where the scalar is a plain number.
struct Symbol {
  Ref<Link> link;
  int value = -1;
};

/// Answers when C++ reads a symbolic value, and sees to it that the graph is used only where the answer is the same.
class ValueReader {
 public:
  /// The one element of `tensor`, or a scalar, as C++ is about to see it: a `boolean`, an `i64` or an `f64`.
  virtual Number read(const Tensor& tensor, DType as, Location where) = 0;
  virtual Number read(const Symbol& scalar, DType as, Location where) = 0;
  virtual i64 read(const Size& size, Location where) = 0;
  /// `a == b`, or else `a < b`.
  virtual bool compare(const Size& a, const Size& b, bool is_equality) = 0;
  /// Told of each error of the trace before it is thrown, since the code being traced may catch it.
  virtual void note_error(std::string_view message) = 0;

 protected:
  ~ValueReader() = default;
};

/// A tracer, as tensors see it.
class Handler {
 public:
  Ref<Link> link;
  Origin composite;                      ///< Stands in for `Context::composite` in constant evaluation.
  GroupRecorder* groups = nullptr;       ///< Null if every module is traced through.
  ValueReader* reader = nullptr;         ///< Null if reading a symbolic value is an error, as it is outside `jit`.
  Interception* interception = nullptr;  ///< Stands in for `Context::interception` in constant evaluation.

  constexpr virtual void apply(const PrimitiveCall& call, Tensor* results) = 0;
  /// The value that a tensor of any kind has in the graph at this point.
  constexpr virtual Tensor lift(const Tensor& tensor) = 0;
  /// Assigns the member of the traced module that `slot` is.
  constexpr virtual void write(const Tensor& slot, const Tensor& value, Location where) = 0;
  /// Records an operator without results that tests `value`. Its failure is reported as being about `subject`.
  constexpr virtual void check(const Tensor& value, Primitive op, std::optional<i64> attribute,
                               std::string_view subject, Location where) = 0;
  /// The size from 0 to `bound` that the i64 scalar `value` holds.
  constexpr virtual Size bounded_size(const Tensor& value, i64 bound) = 0;
  constexpr virtual SizeAlgebra& algebra() = 0;
  /// Records arithmetic on two sizes. Its operators then come with the tracer, and not with every use of a `Size`.
  constexpr virtual Symbol compute_size(SizeOperation operation, const Size& a, const Size& b) = 0;
  /// `where`, or if that is unknown, the line that made a value. A conversion to `bool` cannot know its own.
  constexpr virtual Location line_of(int value, Location where) = 0;

  /// Notes a call of a module until `leave`. `slot` is its first slot, by which a copy of a module is known, or -1.
  constexpr virtual void enter(const void* module, std::uint64_t class_id, int slot, const char* method,
                               Location where) = 0;
  constexpr virtual void leave() = 0;

  /// Throws at run time. Constant evaluation cannot, so there the first error is kept and later results are poison.
  constexpr virtual void fail(const Origin& origin, std::string_view cause) = 0;

 protected:
  constexpr ~Handler() = default;
};

/// How differentiation sees what a function computes, be it run at once or traced.
class Observer {
 public:
  /// A primitive has run or been recorded. A result may be replaced by an equal tensor, here and in `left`.
  virtual void applied(const PrimitiveCall& call, Tensor* results) = 0;
  /// `result` is `operand`, by a way that is no operator.
  virtual void passed(const Tensor& operand, const Tensor& result) = 0;
  /// `results` come from something that has no gradient. `what` and `name` together say so in the error.
  virtual void left(std::string_view what, std::string_view name, const Pool<Tensor>& operands, Pool<Tensor>& results,
                    Location where) = 0;
  /// The same for the results of a graph, which holds the `forward` of the `Function` called `name` but no `backward`.
  virtual void lost_backward(std::string_view name, const Pool<Tensor>& sources, Pool<Tensor>& results) = 0;
  /// A node with regions is about to be traced. The result is null if that is of no interest.
  virtual Ref<RegionWatcher> watch_regions(const NodeRecord& node) = 0;

 protected:
  ~Observer() = default;
};

/// What each thread is in the middle of.
struct Context {
  Handler* tracer = nullptr;
  Origin composite;              ///< The outermost composite operator that is running, to which errors are attributed.
  bool is_dry = false;           ///< Eager operators give zeros, and members ignore assignments: only types are wanted.
  Observer* observer = nullptr;  ///< Set while a function is being differentiated.
  MutableCall* call = nullptr;   ///< The innermost eager call of a module that is not const.
  Interception* interception = nullptr;  ///< The innermost call of an `Intercepted`.
  const Tensor* donor = nullptr;         ///< See `Donation`.
};

WICK_HIDDEN inline thread_local constinit Context context;

/// While it lives, an eager operator on `donor` may write its result over that, if nothing else has those elements.
/// Its kernel must allow that, and must not fail halfway if `donor` can still be read afterwards.
class Donation {
 public:
  constexpr explicit Donation(const Tensor& donor) {
    if (!std::is_constant_evaluated()) context.donor = &donor;
  }
  Donation(const Donation&) = delete;
  Donation& operator=(const Donation&) = delete;
  constexpr ~Donation() {
    if (!std::is_constant_evaluated()) context.donor = nullptr;
  }
};

constexpr bool is_in_call() { return !std::is_constant_evaluated() && context.call != nullptr; }

WICK_LAZY std::string error_text(std::string_view path, std::string_view operation, std::string_view cause,
                                 Location where) {
  Text text;
  write_error(text, path, operation, cause, where);
  return std::string{text.view()};
}

/// An error of eager execution. Each module call that it passes through puts its name in front.
struct Failure : Error {
  struct Parts {
    std::string path;
    Origin origin;
    std::string cause;
    bool is_unloaded = false;
    const void* subject = nullptr;  ///< The tensor or module that `path` starts from.
    std::uint64_t class_id = 0;
  };

  WICK_DECL explicit Failure(const Parts& from);

  Parts parts;
};

/// `origin`, unless it lies inside a composite operator.
inline Origin attributed(const Origin& origin) { return context.composite.is_set() ? context.composite : origin; }

/// Reports an error at run time, through the tracer if there is one, since that knows the module path.
[[noreturn]] WICK_CALLS_VIRTUAL WICK_DECL void raise_at(const Origin& origin, std::string_view cause);

/// The tracer that a symbolic value belongs to, which must be the one running on this thread.
constexpr Handler& handler_of(const Link& link, const Origin& origin = {}) {
  if (std::is_constant_evaluated() ? !link.handler : !context.tracer || context.tracer->link.get() != &link)
    raise_at(origin,
             "a symbolic value is used outside the trace that made it; do not keep one in a static or a global");
  return *link.handler;
}

WICK_CALLS_VIRTUAL constexpr void reject_with(const Symbol& subject, const Origin& origin, const Text& cause) {
  if (!subject.link) raise_at(origin, cause.view());
  Handler& tracer = handler_of(*subject.link, origin);
  tracer.fail({origin.operation, tracer.line_of(subject.value, origin.where)}, cause.view());
}

/// Reports an error about a scalar. It returns only in constant evaluation, where the caller goes on with any value.
template <class... Parts>
WICK_COLD constexpr void reject(const Symbol& subject, const Origin& origin, const Parts&... parts) {
  Text cause;
  reject_with(subject, origin, cause.write(parts...));
}

/// Runs the kernel of a call on real tensors. The eager layer defines it.
WICK_DECL void run_eagerly(const PrimitiveCall& call, Tensor* results);

/// What `is_tracing` gives. C++ tries the initialiser of a `const bool` in the compiler first, where it cannot be told
/// from `static_trace`. So only a condition can test this there, and a `bool` is made when the program runs.
class TracingFlag {
 public:
  constexpr explicit TracingFlag(bool is_tracing, bool is_negated = false)
      : is_tracing_{is_tracing}, is_negated_{is_negated} {}

  constexpr TracingFlag operator!() const { return TracingFlag{is_tracing_, !is_negated_}; }
  constexpr explicit operator bool() const { return (std::is_constant_evaluated() || is_tracing_) != is_negated_; }
  template <std::same_as<bool> Bool>
  operator Bool() const {  // Under static_trace, test is_tracing() in a condition, or keep it as `auto`.
    return is_tracing_ != is_negated_;
  }

 private:
  bool is_tracing_;
  bool is_negated_;
};

}  // namespace detail

/// True while `trace` or `static_trace` is running on this thread.
constexpr detail::TracingFlag is_tracing() {
  return detail::TracingFlag{!std::is_constant_evaluated() && detail::context.tracer != nullptr};
}

}  // namespace wick
