// One trace under `jit`, as the code being traced can reach it: to add a guard, defer an effect or force a break.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <wick/trace/tracer.hpp>

namespace wick::detail::jit {

/// A condition on something outside the module and the arguments. It is asked before each call.
struct Guard {
  std::string description;
  std::function<bool()> holds;
};

/// Work that follows each call whose guards all held. It is given the real values of `value_count` further outputs.
struct DeferredEffect {
  std::function<void(const Tensor* values)> run;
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
  List<std::string> descriptions;  ///< Of every guard that the trace added, in order.
  List<Guard> guards;
  List<DeferredEffect> effects;
  List<Read> reads;
  bool is_runaway = false;  ///< C++ went on reading beyond the limit.
  bool has_skipped_comptime = false;
};

/// An error of a trace that is for the caller of the `jit`, and no break.
struct CallerError : Error {
  using Error::Error;
};

/// While it lives it is the reader of `tracer`. `GuardingReader` answers the reads.
WICK_LAZY class Capture : public ValueReader {
 public:
  GraphTracer& tracer;
  Findings& findings;
  Pool<Tensor> effect_values;

  Capture(GraphTracer& traced, Findings& found) : tracer{traced}, findings{found} { tracer.reader = this; }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// The capture whose trace this thread is in, or null.
  static Capture* current() { return context.tracer ? static_cast<Capture*>(context.tracer->reader) : nullptr; }

  /// Whether a `comptime` that is reached now is to run.
  virtual bool admits_comptime() = 0;
  /// A line for each guard so far.
  virtual std::vector<std::string> guards() const = 0;
  /// What `tensor` holds in this call. It adds no guard, so nothing that is traced may depend on it.
  virtual Tensor peek(const Tensor& tensor, Location where) = 0;

  /// True if the graph so far has a host or native call, which may have changed anything.
  bool has_called_out() const {
    return ranges::count(tracer.ir().nodes, NodeKind::call_method, &NodeRecord::kind) != 0;
  }

  /// The graph is used only for calls before which `holds()`. That may be asked for as long as the `jit` lives.
  void add_guard(const std::string& description, std::function<bool()> holds) {
    findings.descriptions.push_back(description);
    findings.guards.push_back({description, std::move(holds)});
  }

  /// Runs `effect` after this call and each later one on this path, in order, on what `values` held here.
  void defer(Span<const Tensor> values, std::function<void(const Tensor*)> effect) {
    if (tracer.recorder.current() != Region::root) force_break("an effect is deferred inside a branch or a loop", {});
    for (const Tensor& value : values) effect_values.push(tracer.lift(value));
    findings.effects.push_back({std::move(effect), static_cast<int>(values.size()), tracer.ir().nodes.size()});
  }

  /// Gives up the trace: this path runs eagerly, or in full-graph mode is an error.
  [[noreturn]] static void force_break(std::string_view reason, Location where) { raise_at({"", where}, reason); }

  /// What is remembered about `owner` until the trace ends. The note keeps it alive, and so its address taken.
  template <class Note, class Owner>
  Note& note(const Owner& owner) {
    const auto address = reinterpret_cast<std::uintptr_t>(&*owner);
    if (note_index_.find(address) < 0) note_index_.insert(address, notes_.push(Ref<Shared>{new Note{owner}}));
    return static_cast<Note&>(*notes_[note_index_.find(address)]);
  }

 protected:
  ~Capture() { tracer.reader = nullptr; }

 private:
  Pool<Ref<Shared>> notes_;
  HashIndex note_index_;
};

}  // namespace wick::detail::jit
