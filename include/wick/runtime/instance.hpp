// Instances: a program's running state, and the real-time calls on it.
#pragma once

#include <limits>

#include <wick/platform/executor.hpp>
#include <wick/runtime/program.hpp>

namespace wick {

class Tensor;

namespace detail {

/// Fills the arena with bytes that are NaN in every floating type, so that a test sees a read of unwritten memory.
WICK_DECL void fill_arena_with_nan(Instance& instance);

/// Gives `to` the slots and host objects of `from`, whose program differs only below the interface `swapped`.
WICK_DECL Status take_state(Instance& to, const Instance& from, std::uint32_t swapped);

/// The instance's own host objects, in the order of the program's. There are none if they could not be cloned.
WICK_DECL Span<const Ref<HostObject>> hosts_of(const Instance& instance);

namespace runtime {

class Machine;
struct ThreadCode;

struct InstanceOptions {
  /// At least `Instance::required_bytes`, at any alignment, which must outlive the instance. Without it, the heap.
  std::span<std::byte> memory{};
  /// A call fails soon after it has run this many instructions, which stops an endless loop. 0 is no limit.
  std::uint64_t instruction_budget = 0;
  /// How many threads share the work of a large operator, the caller included: from 1 to `max_threads`.
  int threads = 1;
  /// Lends those threads, and must outlive the instance and its clones. Without it, the instance starts its own.
  Executor* executor = nullptr;
  /// Every operator takes denormals for zero, even where that changes a result. Without it, only a recurrence does.
  bool flush_denormals = false;

  static constexpr int max_threads = 256;
};

/// A status that the caller may drop without a warning.
struct DiscardableStatus : Status {
  DiscardableStatus() noexcept {}  // NOLINT(modernize-use-equals-default): that would zero the whole message.
  DiscardableStatus(const Status& status) noexcept : Status{status} {}
};

/// A value of any arithmetic type.
struct AnyNumber {
  double real = 0;
  i64 integer = 0;
  bool is_integer = false;  ///< `integer` holds the value exactly.

  template <class T>
  explicit AnyNumber(T value) : real{static_cast<double>(value)} {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr auto limit = static_cast<T>(0x1p63);
      is_integer = value >= -limit && value < limit && static_cast<T>(static_cast<i64>(value)) == value;
    } else if constexpr (std::numeric_limits<T>::digits > std::numeric_limits<i64>::digits) {
      is_integer = static_cast<T>(static_cast<i64>(value)) == value && (value < T{1} || static_cast<i64>(value) > 0);
    } else {
      is_integer = true;
    }
    if (is_integer) integer = static_cast<i64>(+value);
  }
};

}  // namespace runtime

/// The options that give another instance the same threads and the same arithmetic.
WICK_DECL runtime::InstanceOptions options_like(const Instance& instance);

/// Null if the instance was moved from.
inline runtime::Machine* machine_of(const Instance& instance);

}  // namespace detail

/// The slots and C++ objects that an instance once had. It never changes, so threads and instances may share it.
class Snapshot {
  friend class Instance;

  explicit Snapshot(const detail::runtime::Handle& linked) : linked_{linked} {}

  detail::runtime::Handle linked_;
  detail::Ref<detail::Shared> memory_;  ///< Null if it was moved from.
  const unsigned char* slots_ = nullptr;
  detail::Ref<detail::Shared> hosts_;
};

/// A program with its own slots and arena. It keeps the program alive, and belongs to one thread at a time.
///
/// `invoke`, `output`, `output_count`, `get`, `set`, `reset` and `restore` never allocate, lock, throw or enter the
/// system, from the first call on and when they fail, unless it has several threads. An instance that was moved from
/// refuses every call.
class Instance {
 public:
  using Options = detail::runtime::InstanceOptions;

  /// All the memory that an instance will ever use, but for its own threads and the C++ objects that a program may
  /// call.
  WICK_DECL static std::size_t required_bytes(const Program& program, int threads = 1);
  /// Touches all that memory, and allocates it unless the options supply it.
  WICK_DECL static Result<Instance> create(const Program& program, const Options& options = {});
  /// A new instance, on the heap, with a copy of this one's slots, as many threads, and no outputs yet.
  WICK_LAZY_DECL Result<Instance> try_clone() const;
  /// A copy of the slots, on the heap, for `restore`.
  WICK_LAZY_DECL Result<Snapshot> try_snapshot() const;

#ifdef __cpp_exceptions
  /// `create`, throwing an `Error`.
  [[gnu::always_inline]] explicit Instance(const Program& program, const Options& options = {})
      : Instance{Unstarted{}, program} {
    detail::raise_if_failed(options.threads == 1 ? start_alone(options) : start(options));
  }
  /// `try_clone`, throwing an `Error`.
  WICK_LAZY Instance clone() const { return detail::value_or_raise(try_clone()); }
  /// `try_snapshot`, throwing an `Error`.
  WICK_LAZY Snapshot snapshot() const { return detail::value_or_raise(try_snapshot()); }

#endif

  WICK_DECL Instance(Instance&& other) noexcept;
  WICK_DECL Instance& operator=(Instance&& other) noexcept;
  WICK_DECL ~Instance();

  const Program& program() const { return program_; }

  /// Runs a method on tensors, and returns results that own their data. A first argument that is text names the method.
  /// It allocates, throws an `Error` on failure, and is defined by <wick/wick.hpp>.
  template <class R = Tensor, class... Arguments>
  R run(const Arguments&... arguments);

  /// Runs `forward`, or the only method. The inputs may be outputs of the call before. A large one is read where it
  /// lies.
  ///
  /// A bad input changes nothing. A later failure leaves no outputs, and if a slot had been written by then, the
  /// instance refuses to run until it is reset.
  WICK_DECL Status invoke(std::span<const View> inputs) noexcept;
  WICK_DECL Status invoke(const Method& method, std::span<const View> inputs) noexcept;
  Status invoke(std::initializer_list<View> inputs) noexcept { return invoke(std::span{inputs}); }
  Status invoke(const Method& method, std::initializer_list<View> inputs) noexcept {
    return invoke(method, std::span{inputs});
  }

  /// How many outputs the last call left.
  WICK_DECL std::size_t output_count() const noexcept;
  /// Valid until the next `invoke` or `run`. It is an empty view, with null data, if there is no such output.
  WICK_DECL View output(std::size_t index) const noexcept;

  /// The slot's own memory, which later calls change. It is an empty view, with null data, for another program's slot.
  WICK_DECL View get(const Slot& slot) const noexcept;
  /// Copies a value of the slot's dtype and shape. A failure changes nothing.
  WICK_DECL detail::runtime::DiscardableStatus set(const Slot& slot, const View& value) noexcept;
  /// Sets every element to `value`. An integer or bool slot refuses a value that it cannot hold exactly.
  template <class T>
    requires std::is_arithmetic_v<T>
  detail::runtime::DiscardableStatus set(const Slot& slot, T value) noexcept {
    return fill(slot, detail::runtime::AnyNumber{value});
  }

  /// Makes the instance as it was when new.
  WICK_DECL void reset() noexcept;
  /// Gives it the slots of a snapshot of any instance of its program, and no outputs. Another program's changes
  /// nothing.
  WICK_LAZY_DECL detail::runtime::DiscardableStatus restore(const Snapshot& snapshot) noexcept;

 private:
  friend detail::runtime::Machine* detail::machine_of(const Instance&);
  friend detail::Span<const detail::Ref<detail::HostObject>> detail::hosts_of(const Instance&);
  friend Options detail::options_like(const Instance&);
  friend Status detail::take_state(Instance&, const Instance&, std::uint32_t);

  struct Unstarted {};
  struct Parts {
    detail::runtime::Machine* machine = nullptr;
    detail::Ref<detail::Shared> memory{};  ///< Null if it is the caller's.
    detail::Ref<detail::Shared> pool{};    ///< Null unless it has started threads.
    detail::Ref<detail::Shared> hosts{};   ///< `HostClones`, if the program has host objects and all were cloned.
  };

  Instance(Unstarted /*tag*/, const Program& program) : program_{program} {}

  WICK_DECL Status start(const Options& options);
  WICK_DECL Status start_alone(const Options& options);  ///< It names no code for threads.
  WICK_DECL Status set_up(const Options& options, detail::runtime::ThreadCode code);
  WICK_DECL static Result<Instance> make(const Program& program, const Options& options,
                                         detail::runtime::ThreadCode code);
  detail::runtime::Machine* machine() const noexcept { return parts_.machine; }
  WICK_DECL Status check(const detail::runtime::Handle& owner, const char* what) const noexcept;
  /// Clones `original`, which is `HostClones`, or without one the program's host objects.
  WICK_DECL Status clone_hosts(const detail::Shared* original) noexcept;
  WICK_LAZY_DECL Status fill(const Slot& slot, const detail::runtime::AnyNumber& value) noexcept;

  Program program_;
  Parts parts_;
};

inline detail::runtime::Machine* detail::machine_of(const Instance& instance) { return instance.machine(); }

}  // namespace wick
