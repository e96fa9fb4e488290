// One trace under `jit`, as the code being traced can reach it: to add a guard, defer an effect or force a break.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <wick/graph/fingerprint.hpp>
#include <wick/trace/tracer.hpp>

namespace wick::detail::jit {

class Invocation;
class Shadow;
struct Signature;

/// A condition on something outside the module and the arguments. It is asked before each call.
struct Guard {
  std::string description;
  std::function<bool()> holds;
};

/// Work that follows each call whose guards all held. It is given the real values of `value_count` further outputs.
struct Effect {
  std::function<void(std::span<const Tensor>)> run;
  int value_count = 0;
  int node_count = 0;  ///< How many nodes had been traced before it.
};

/// A value that C++ read, and the guard for it inside the graph.
struct Read {
  Number answer;
  Node guard = Node::none;
  std::uint64_t fingerprint = 0;  ///< Of all that was traced before the answer was given.
};

/// What a trace leaves beside its graph.
struct Findings {
  std::vector<std::string> descriptions;  ///< Of every guard that the trace added, in order.
  std::vector<Guard> guards;
  std::vector<Effect> effects;
  Pool<Tensor> effect_values;
  std::vector<Read> reads;
  bool is_runaway = false;  ///< C++ went on reading beyond the limit.
  bool has_skipped_comptime = false;
  std::string first_error;
};

/// How one trace differs from another of the same call.
struct TraceOptions {
  bool is_recheck = false;      ///< It is only to be compared: the call's result comes from elsewhere.
  bool skips_comptime = false;  ///< It is expected to give a graph that is compiled already.
  /// The reads of a program that has just run on this call's values, and whose guards held. They answer C++ for as long
  /// as the trace is the same as that program's, so that no tensor is computed twice.
  Span<const Read> forecast{};
};

/// An error of a trace that is for the caller of the `jit`, and no break.
struct Refusal : Error {
  using Error::Error;
};

class Capture final : public ValueReader {
 public:
  struct Call {
    const Invocation& invocation;
    std::span<const Tensor> inputs;
    const Signature& signature;
    int read_limit;
    TraceOptions options;
  };

  /// Becomes the reader of `tracer`, whose placeholders stand for the call's inputs.
  WICK_DECL Capture(Tracer& tracer, const Call& call);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  WICK_DECL ~Capture();

  /// The capture whose trace this thread is in, or null.
  static Capture* current() { return context.tracer ? static_cast<Capture*>(context.tracer->reader) : nullptr; }

  Tracer& tracer() { return tracer_; }
  /// Whether a `comptime` that is reached now is to run.
  bool admits_comptime() { return !(findings_.has_skipped_comptime = call_.options.skips_comptime); }
  /// True if the graph so far has a host or native call, which may have changed anything.
  bool has_called_out() const {
    return ranges::count(tracer_.ir().nodes, NodeKind::call_method, &NodeRecord::kind) != 0;
  }
  /// A line for each guard so far.
  WICK_DECL std::vector<std::string> guards() const;

  /// The graph is used only for calls before which `holds()`. That may be asked for as long as the `jit` lives.
  WICK_DECL void add_guard(std::string description, std::function<bool()> holds);
  /// Runs `effect` after this call and each later one on this path, in order, on what `values` held here. Inside `cond`
  /// or a loop it is a break.
  WICK_DECL void defer(std::span<const Tensor> values, std::function<void(std::span<const Tensor>)> effect,
                       Location where = {});
  /// Gives up the trace: this path runs eagerly, or in full-graph mode is an error.
  [[noreturn]] WICK_DECL void force_break(std::string_view reason, Location where = {});
  /// What `tensor` holds in this call. It adds no guard, so nothing that is traced may depend on it.
  WICK_DECL Tensor peek(const Tensor& tensor, Location where = {});
  /// Room for what `owner` must remember until the trace ends. It starts empty.
  std::any& note(const void* owner) { return notes_[owner]; }

  WICK_DECL Number read(const Tensor& tensor, DType as, Location where) override;
  WICK_DECL Number read(const Symbol& scalar, DType as, Location where) override;
  WICK_DECL i64 read(const Size& size, Location where) override;
  WICK_DECL bool compare(const Size& a, const Size& b, bool is_equality) override;
  WICK_DECL void note_error(std::string_view message) override;

  // For the cache.

  Findings& findings() { return findings_; }
  /// Has every node so far computed, so that `shadow` can stand in for a program. False if that is not possible.
  WICK_DECL bool catch_up();
  WICK_DECL Shadow& shadow();

 private:
  WICK_DECL Number guard(const Tensor& tensor, DType as, const char* what, Location where);
  WICK_DECL Read answer(const Tensor& element, Location where);

  /// A larger constant is not hashed on every call: if it is a new one, the forecast is given up.
  static constexpr std::size_t most_hashed_bytes = 4096;

  Tracer& tracer_;
  Call call_;
  std::optional<Tree> module_;  ///< The user's own. Like the shadow, it is made only if a value is needed.
  std::unique_ptr<Shadow> shadow_;
  Findings findings_;
  Fingerprint fingerprint_{most_hashed_bytes};
  int hashed_nodes_ = 0;
  std::map<i64, i64> known_sizes_;
  std::map<std::tuple<i64, i64, bool>, bool> known_comparisons_;
  std::map<const void*, std::any> notes_;
};

}  // namespace wick::detail::jit
