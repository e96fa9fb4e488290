// One trace under `jit`, as the code being traced can reach it: to add a guard, defer an effect or force a break.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <wick/trace/tracer.hpp>

namespace wick::detail::jit {

class Shadow;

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

/// What a trace leaves beside its graph.
struct Findings {
  std::vector<std::string> descriptions;  ///< Of every guard, in order.
  std::vector<Guard> guards;
  std::vector<Effect> effects;
  Pool<Tensor> effect_values;
  Node last_read = Node::none;  ///< The last guard that is inside the graph.
  int read_count = 0;
  std::string first_error;
};

/// What the failure of a guard inside a program says.
inline constexpr char guard_subject[] = "jit guard";

/// An error of a trace that is for the caller of the `jit`, and no break.
struct Refusal : Error {
  using Error::Error;
};

class Capture final : public ValueReader {
 public:
  struct Call {
    const Tree& module;  ///< The user's own.
    std::span<const Tensor> inputs;
    std::vector<std::string> guards;  ///< Descriptions of those on the module and the arguments.
    int read_limit;
    bool is_recheck;
  };

  /// Becomes the reader of `tracer`, whose placeholders stand for the call's inputs.
  WICK_DECL Capture(Tracer& tracer, const Call& call);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  WICK_DECL ~Capture();

  /// The capture whose trace this thread is in, or null.
  static Capture* current() { return context.tracer ? static_cast<Capture*>(context.tracer->reader) : nullptr; }

  Tracer& tracer() { return tracer_; }
  /// True if the checking mode traces only to compare, so that nothing will be compiled.
  bool is_recheck() const { return is_recheck_; }
  /// True if the graph so far has a host or native call, which may have changed anything.
  bool has_called_out() const {
    return std::ranges::count(tracer_.ir().nodes, NodeKind::call_method, &NodeRecord::kind) != 0;
  }
  /// A line for each guard so far.
  const std::vector<std::string>& guards() const { return findings_.descriptions; }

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
  Shadow& shadow() { return *shadow_; }

 private:
  WICK_DECL Number guard(const Tensor& tensor, DType as, const char* what, Location where);

  Tracer& tracer_;
  std::unique_ptr<Shadow> shadow_;
  Findings findings_;
  int read_limit_;
  bool is_recheck_;
  std::map<i64, i64> known_sizes_;
  std::map<std::tuple<i64, i64, bool>, bool> known_comparisons_;
  std::map<const void*, std::any> notes_;
};

}  // namespace wick::detail::jit

#if WICK_HEADER_ONLY
#include <wick/jit/capture.ipp>
#endif
