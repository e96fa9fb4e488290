#pragma once

#include <cstdio>

#include <wick/jit/cache.hpp>
#include <wick/jit/miss.hpp>

namespace wick::detail::jit {

class Cache::Paths {
 public:
  explicit Paths(JitOptions options) : options_{std::move(options)} {
    if (options_.cache_limit < 0 || options_.read_limit < 0) raise("jit: a limit cannot be negative");
  }

  Leaves call(Invocation& invocation) {
    // A trace or a gradient must see each operator. A call from a host call or an effect finds the instances in use.
    if (context.tracer || context.observer || context.is_dry || is_busy_) {
      invocation.run_eagerly();
      return {};
    }
    const Busy busy{*this};
    invocation.observe(seen_);
    Leaves outputs;
    if (!trusts_guards()) retrace(invocation, outputs);
    else if (!find(invocation, outputs)) add(invocation, outputs);
    return outputs;
  }

  Explanation explain() const {
    Explanation result = totals_;
    result.paths.resize(paths_.size());
    for (const std::unique_ptr<Path>& path : paths_)
      result.paths[static_cast<std::size_t>(path->number)] = path->report;
    return result;
  }

  void clear() {
    if (is_busy_) raise("jit: it cannot be cleared during a call");
    paths_.clear();
    totals_ = {};
  }

 private:
  using Outcome = Executable::Outcome;

  struct Busy {
    Paths& owner;
    explicit Busy(Paths& paths) : owner{paths} { owner.is_busy_ = true; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() {
      owner.seen_.clear();
      owner.is_busy_ = false;
    }
  };

  /// A trace of the call that is under way.
  struct Traced {
    const Signature& signature;
    Attempt attempt;
    std::string cause{};  ///< Why no path serves it, if the guards do not say.
  };

  bool trusts_guards() const { return options_.pure || options_.check; }
  bool is_full() const { return std::ssize(paths_) >= options_.cache_limit; }

  bool applies(const Path& path) const {
    if (path.is_retired || !path.signature.admits(seen_)) return false;
    // A new trace reads the `Tracked` values for itself.
    return (path.report.graph && !trusts_guards()) || !path.broken_guard();
  }

  void note_use(const Path& path) {
    const auto entry = ranges::find_if(paths_, [&](const auto& each) { return each.get() == &path; });
    std::rotate(paths_.begin(), entry, entry + 1);
  }

  // With `pure`, the guards choose the path.

  /// Makes the call by the path whose guards hold, if there is one.
  bool find(Invocation& invocation, Leaves& outputs) {
    for (const std::unique_ptr<Path>& path : paths_) {
      if (!path->report.graph || !applies(*path) || !try_path(*path, invocation, outputs)) continue;
      note_use(*path);
      return true;
    }
    return ranges::any_of(paths_, [&](const std::unique_ptr<Path>& path) {
      return !path->report.graph && applies(*path) && try_eager_path(*path, invocation);
    });
  }

  /// False if a guard inside the program fails, and then nothing has changed.
  bool try_path(Path& path, Invocation& invocation, Leaves& outputs) {
    // Before the run, since a host call may change the module.
    Text departure;
    if (options_.check) departure = path.departure_of(attempt_with(invocation, path.signature, {.is_recheck = true}));
    const Outcome outcome = run(path, invocation);
    if (outcome == Outcome::done && !departure.empty())
      raise("jit: forward depends on a value that no guard covers; list it in WICK_MODULE, pass it as an argument, or ",
            "hold it in a wick::Tracked: ", departure);
    if (outcome == Outcome::done) conclude(path, path.findings, outputs);
    // Nothing has changed either, and an eager call leaves just what comes before the error, or may catch it.
    if (outcome == Outcome::failed) run_eagerly(invocation);
    return outcome != Outcome::guard_failed;
  }

  // Otherwise each call is traced, and its graph chooses.

  void retrace(Invocation& invocation, Leaves& outputs) {
    Path* likely = nullptr;
    Path* last_resort = nullptr;
    bool has_run = false;
    for (const std::unique_ptr<Path>& path : paths_) {
      if (has_run || !applies(*path)) continue;
      if (path->is_last_resort) {
        last_resort = path.get();
      } else if (!path->report.graph) {
        if (try_eager_path(*path, invocation)) return;
      } else if (likely || !path->can_run_ahead) {
        // Some calls trace only with fixed sizes.
        if (!likely || (path->signature.is_fixed() && !likely->signature.is_fixed())) likely = path.get();
      } else {
        const Outcome outcome = run(*path, invocation);
        if (outcome == Outcome::failed) return run_eagerly(invocation);
        has_run = outcome == Outcome::done;
        if (has_run) likely = path.get();
      }
    }
    if (!has_run && last_resort && try_eager_path(*last_resort, invocation)) return;
    if (likely) retrace_as(*likely, has_run, invocation, outputs);
    else add(invocation, outputs);
  }

  /// `has_run` says that the program of `likely` has run ahead, and holds this call's results if its graph is right.
  void retrace_as(Path& likely, bool has_run, Invocation& invocation, Leaves& outputs) {
    TraceOptions how{.skips_comptime = !likely.is_steered};
    if (has_run) how.forecast = likely.findings.reads;
    Traced traced{likely.signature, attempt_with(invocation, likely.signature, how)};
    Match match = match_for(traced, likely);
    if (!match.serves && traced.attempt.findings.has_skipped_comptime) {
      how.skips_comptime = false;
      traced.attempt = attempt_with(invocation, likely.signature, how);
      match = match_for(traced, likely);
      if (match.serves) match.path->is_steered = true;
    }
    if (const Path& nearest = match.path ? *match.path : likely;
        !match.serves && nearest.has_answers_of(traced.attempt))
      traced.cause = "something outside the module and the arguments changed: " +
                     std::string{nearest.departure_of(traced.attempt).view()};
    if (!match.path) return add(invocation, outputs, &traced);
    if (match.serves && match.path == &likely && has_run) {
      note_use(likely);
      return conclude(likely, traced.attempt.findings, outputs);
    }
    Path& path = match.serves ? *match.path : lift(match, traced.cause, invocation);
    note_use(path);
    const Outcome outcome = run(path, invocation, path.literals_for(*traced.attempt.graph, match.changes));
    settle(path, outcome, *traced.attempt.graph, traced.attempt.findings, invocation, outputs);
  }

  /// A path whose graph differs from a trace's in literals at most.
  struct Match {
    Path* path = nullptr;
    Changes changes{};
    bool serves = false;  ///< They are all among the inputs of its program.
  };

  /// One that serves, or else the one that has most literals as inputs.
  Match match_for(const Traced& traced, Path& likely) const {
    Match best;
    const auto consider = [&](Path& path) {
      std::optional<Changes> changes = path.changes_in(traced.attempt);
      if (!changes) return;
      const bool serves = ranges::all_of(*changes, [&](const auto& pair) { return path.is_lifted(pair.second); });
      if (serves || !best.path || path.lifted.size() > best.path->lifted.size())
        best = {&path, std::move(*changes), serves};
    };
    consider(likely);
    for (const std::unique_ptr<Path>& path : paths_)
      if (!best.serves && path.get() != &likely && applies(*path)) consider(*path);
    return best;
  }

  /// Compiles the matching path with the changed literals as inputs too. The program that has them all folded in stays
  /// beside it if there is room, so each graph takes two paths at most.
  Path& lift(const Match& match, const std::string& cause, const Invocation& invocation) {
    Path& base = *match.path;
    Path wider{base.number, base.signature, base.report, base.findings, {}, base.lifted};
    wider.is_steered = base.is_steered;
    for (const Comparison::Pair& change : match.changes)
      if (!wider.is_lifted(change.second)) wider.lifted.push_back(change.second);
    wider.link(invocation, seen_);
    if (!base.lifted.empty() || is_full()) return base = std::move(wider);
    wider.number = static_cast<int>(paths_.size());
    wider.report.cause = cause;
    wider.report.calls = wider.report.relinks = 0;
    return *paths_.emplace_back(std::make_unique<Path>(std::move(wider)));
  }

  // Running.

  Outcome run(Path& path, const Invocation& invocation, std::span<const Tensor> literals = {}) {
    if (!path.executable->has_current_weights()) {
      path.link(invocation, seen_);
      ++path.report.relinks;
    }
    return path.executable->run(literals);
  }

  /// Ends a call whose program has run to its end.
  void conclude(Path& path, const Findings& findings, Leaves& outputs) {
    ++path.report.calls;
    ++totals_.compiled_calls;
    deliver(*path.executable, *path.report.graph, findings, outputs);
  }

  /// Ends a call that was traced to `graph`, and then run by `path`.
  void settle(Path& path, Outcome outcome, const Graph& graph, const Findings& findings, Invocation& invocation,
              Leaves& outputs) {
    if (outcome == Outcome::done) conclude(path, findings, outputs);
    // Bytecode may round otherwise than the eager kernels that the trace asked, and so fail a guard.
    else if (outcome == Outcome::failed || !replay(graph, findings, invocation, outputs)) run_eagerly(invocation);
  }

  /// Hands out the results of an `Executable` or a `Shadow`, and lets its writes, effects and lines happen.
  template <class Runner>
  static void deliver(Runner& runner, const Graph& graph, const Findings& findings, Leaves& outputs) {
    int own = runner.output_count();
    for (const Effect& effect : findings.effects) own -= effect.value_count;
    outputs.layout = ir_of(graph).output_layout;
    outputs.tensors.reserve(own);
    for (int index = 0; index < own; ++index) outputs.tensors.push(runner.output(index));
    std::vector<Tensor> effect_values;
    for (int index = own; index < runner.output_count(); ++index) effect_values.push_back(runner.output(index));
    runner.commit();
    run_effects(findings.effects, effect_values);
    runner.write_lines();
  }

  /// Runs the call's own graph on the eager kernels, which spares `forward` a second start. False, with nothing
  /// changed, if that fails or would call C++.
  bool replay(const Graph& graph, const Findings& findings, const Invocation& invocation, Leaves& outputs) {
    const Tree module = invocation.tree();
    Shadow shadow{ir_of(graph), module, seen_.inputs};
    try {
      if (!shadow.run_through(graph.output())) return false;
    } catch (const Error&) {
      return false;
    }
    ++totals_.eager_calls;
    deliver(shadow, graph, findings, outputs);
    return true;
  }

  bool try_eager_path(Path& path, Invocation& invocation) {
    if (!path.leads_to_break(invocation, seen_)) return false;
    ++path.report.calls;
    run_eagerly(invocation);
    return true;
  }

  void run_eagerly(Invocation& invocation) {
    ++totals_.eager_calls;
    invocation.run_eagerly();
  }

  // New paths.

  /// Makes the call by a new path, from `traced` if there is one. It is kept only if the call gives a result.
  void add(Invocation& invocation, Leaves& outputs, Traced* traced = nullptr) {
    if (is_full()) return give_up(invocation, outputs, traced);
    const Signature exact = signature_of(invocation);
    const std::string cause = cause_of_miss(exact, traced);
    std::unique_ptr<Path> path = trace(invocation, exact, traced);
    path->number = static_cast<int>(paths_.size());
    path->report.cause = cause;
    const bool is_runaway = path->findings.is_runaway;
    path->is_last_resort |= is_runaway;
    if (path->report.graph) {
      settle(*path, run(*path, invocation), *path->report.graph, path->findings, invocation, outputs);
    } else {
      run_eagerly(invocation);
      ++path->report.calls;
    }
    paths_.insert(paths_.begin(), std::move(path));
    if (is_runaway) warn(Text{}.write(paths_[0]->report.breaks[0], ", so such calls run eagerly"));
  }

  void give_up(Invocation& invocation, Leaves& outputs, const Traced* traced) {
    if (totals_.warning.empty() || options_.full_graph) {
      const std::string cause = cause_of_miss(signature_of(invocation), traced);
      const Text message = Text{}.write("the cache limit of ", options_.cache_limit, " paths is reached: ", cause);
      if (options_.full_graph) raise("jit: ", message);
      warn(Text{}.write(message, "; calls that fit no path run eagerly"));
    }
    for (const std::unique_ptr<Path>& path : paths_) {
      if (!applies(*path)) continue;
      path->is_retired = true;
      path->executable.reset();
    }
    const bool has_graph = traced && traced->attempt.graph;
    if (!has_graph || !replay(*traced->attempt.graph, traced->attempt.findings, invocation, outputs))
      run_eagerly(invocation);
  }

  void warn(const Text& message) {
    if (!totals_.warning.empty()) return;
    totals_.warning = message.view();
    if (options_.warn) options_.warn(totals_.warning);
    else static_cast<void>(std::fprintf(stderr, "wick::jit: %s\n", totals_.warning.c_str()));
  }

  /// With dynamic sizes where they have changed, unless only fixed ones give a graph.
  std::unique_ptr<Path> trace(Invocation& invocation, const Signature& exact, Traced* traced) {
    const Signature general = traced ? traced->signature : generalised(paths_, exact);
    std::exception_ptr thrown;
    std::unique_ptr<Path> path = traced ? make_path(invocation, general, std::move(traced->attempt), thrown)
                                        : trace_as(invocation, general, thrown);
    if (!path->report.graph && general.inputs != exact.inputs && !path->findings.is_runaway) {
      std::unique_ptr<Path> fixed = trace_as(invocation, exact, thrown);
      if (fixed->report.graph || fixed->report.breaks != path->report.breaks) path = std::move(fixed);
    }
    if (options_.full_graph && thrown) std::rethrow_exception(thrown);
    if (options_.full_graph && !path->report.breaks.empty())
      raise("jit: a break in full-graph mode: ", path->report.breaks[0]);
    return path;
  }

  std::unique_ptr<Path> trace_as(Invocation& invocation, const Signature& signature, std::exception_ptr& thrown) {
    if (seen_.unguarded_type.empty())
      return make_path(invocation, signature, attempt_with(invocation, signature), thrown);
    auto path = std::make_unique<Path>();
    path->signature = signature;
    path->report.guards = signature.descriptions();
    path->report.breaks = {"an argument of type " + std::string{seen_.unguarded_type} + " cannot be guarded"};
    return path;
  }

  std::unique_ptr<Path> make_path(const Invocation& invocation, const Signature& signature, Attempt attempt,
                                  std::exception_ptr& thrown) const {
    auto path = std::make_unique<Path>();
    path->signature = signature;
    thrown = attempt.thrown;
    path->report = {.graph = std::move(attempt.graph),
                    .guards = signature.descriptions(attempt.findings.descriptions),
                    .breaks = std::move(attempt.breaks)};
    path->findings = std::move(attempt.findings);
    path->unfinished = std::move(attempt.unfinished);
    try {
      if (path->report.graph) path->link(invocation, seen_);
    } catch (const Error& error) {
      path->report.graph.reset();
      path->report.breaks = {error.what()};
      path->is_last_resort = true;
    }
    return path;
  }

  Attempt attempt_with(Invocation& invocation, const Signature& signature, const TraceOptions& how = {}) const {
    return {invocation, {invocation, seen_.inputs, signature, options_.read_limit, how}};
  }

  Signature signature_of(const Invocation& invocation) const {
    Signature signature{seen_.key, {}, invocation.tree().type, {}};
    for (const Tensor& input : seen_.inputs) signature.inputs.push_back({input.dtype(), raw_shape(input)});
    Observation spoken;
    spoken.lines = &signature.arguments;
    invocation.observe(spoken);
    return signature;
  }

  std::string cause_of_miss(const Signature& call, const Traced* traced) const {
    return traced && !traced->cause.empty() ? traced->cause : miss_of_closest(paths_, call, seen_);
  }

  Observation seen_;  ///< Of the call that is under way.
  JitOptions options_;
  PathList paths_;      ///< The last one used comes first.
  Explanation totals_;  ///< Without its paths.
  bool is_busy_ = false;
};

WICK_DECL Cache::Cache(JitOptions options) : paths_{std::make_unique<Paths>(std::move(options))} {}
WICK_DECL Cache::Cache(Cache&& other) noexcept = default;
WICK_DECL Cache& Cache::operator=(Cache&& other) noexcept = default;
WICK_DECL Cache::~Cache() = default;

WICK_DECL Cache::Paths& Cache::paths() const {
  if (!paths_) raise("jit: it was moved from");
  return *paths_;
}

WICK_DECL Leaves Cache::call(Invocation& invocation) { return paths().call(invocation); }
WICK_DECL Explanation Cache::explain() const { return paths().explain(); }
WICK_DECL void Cache::clear() { paths().clear(); }

}  // namespace wick::detail::jit
