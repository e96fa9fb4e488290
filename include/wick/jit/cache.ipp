// The cache of paths: finding the one that serves a call, running it, and adding new ones.
#pragma once

#include <algorithm>
#include <cstdio>

#include <wick/jit/cache.hpp>
#include <wick/jit/path.hpp>

namespace wick::detail::jit {

WICK_LAZY class PathCache final : public Cache {
 public:
  explicit PathCache(JitOptions options) : options_{std::move(options)} {
    if (options_.cache_limit < 0 || options_.read_limit < 0) raise("jit: a limit cannot be negative");
  }

  Leaves call(Invocation& invocation) override {
    // A trace or a gradient must see each operator. A call from a host call or an effect finds the instances in use.
    if (context.tracer || context.observer || context.is_dry || invocation_) {
      invocation.run_eagerly();
      return {};
    }
    Leaves outputs;
    invocation_ = &invocation;
    outputs_ = &outputs;
    const CallEnd end{*this};
    invocation.observe(seen_);
    if (!trusts_guards()) retrace();
    else if (!find()) add();
    return outputs;
  }

  Explanation explain() const override {
    Explanation result = totals_;
    result.paths.resize(paths_.size());
    for (const OwnedPath& path : paths_)
      result.paths[static_cast<std::size_t>(path->number)] = {
          path->cause,  path->graph, path->signature.descriptions(path->findings.descriptions),
          path->breaks, path->calls, path->relinks};
    return result;
  }

  void clear() override {
    if (invocation_) raise("jit: it cannot be cleared during a call");
    paths_.clear();
    lender_.reset();
    totals_ = {};
  }

 private:
  using Outcome = Executable<>::Outcome;
  using OwnedPath = std::unique_ptr<Path<>>;

  struct CallEnd {
    PathCache& cache;
    ~CallEnd() {
      cache.seen_.clear();
      cache.invocation_ = nullptr;
    }
  };

  /// A trace of the call that is under way.
  struct Traced {
    const InputSignature<>& signature;
    Attempt<> attempt;
    std::string cause{};  ///< Why no path serves it, if the guards do not say.
  };

  bool trusts_guards() const { return options_.pure || options_.check; }
  bool is_full() const { return std::ssize(paths_) >= options_.cache_limit; }

  bool applies(const Path<>& path) const {
    if (path.is_retired || !path.signature.admits(seen_)) return false;
    // A new trace reads the `Tracked` values for itself.
    return (path.graph && !trusts_guards()) || !path.broken_guard();
  }

  void note_use(const Path<>& path) {
    const auto entry = ranges::find_if(paths_, [&](const auto& each) { return each.get() == &path; });
    std::rotate(paths_.begin(), entry, entry + 1);
  }

  // With `pure`, the guards choose the path.

  /// Makes the call by the path whose guards hold, if there is one.
  bool find() {
    for (const OwnedPath& path : paths_) {
      if (!path->graph || !applies(*path) || !try_path(*path)) continue;
      note_use(*path);
      return true;
    }
    return ranges::any_of(paths_,
                          [&](const auto& path) { return !path->graph && applies(*path) && try_eager_path(*path); });
  }

  /// False if a guard inside the program fails, and then nothing has changed.
  bool try_path(Path<>& path) {
    // Before the run, since a host call may change the module.
    const std::string departure = options_.check ? path.departure_of(Attempt<>{request_for(path.signature, true)}) : "";
    const Outcome outcome = run(path);
    if (outcome == Outcome::done && !departure.empty())
      raise("jit: forward depends on a value that no guard covers; list it in WICK_MODULE, pass it as an argument, or ",
            "hold it in a wick::Tracked: ", departure);
    if (outcome == Outcome::done) conclude(path, path.findings);
    // Nothing has changed either, and an eager call leaves just what comes before the error, or may catch it.
    if (outcome == Outcome::failed) run_eagerly();
    return outcome != Outcome::guard_failed;
  }

  // Otherwise each call is traced, and its graph chooses.

  void retrace() {
    Path<>* likely = nullptr;
    Path<>* last_resort = nullptr;
    bool has_run = false;
    for (const OwnedPath& path : paths_) {
      if (has_run || !applies(*path)) continue;
      if (path->is_last_resort) {
        last_resort = path.get();
      } else if (!path->graph) {
        if (try_eager_path(*path)) return;
      } else if (likely || !path->can_run_ahead) {
        // Some calls trace only with fixed sizes.
        if (!likely || (path->signature.is_fixed() && !likely->signature.is_fixed())) likely = path.get();
      } else {
        const Outcome outcome = run(*path);
        if (outcome == Outcome::failed) return run_eagerly();
        has_run = outcome == Outcome::done;
        if (has_run) likely = path.get();
      }
    }
    if (!has_run && last_resort && try_eager_path(*last_resort)) return;
    if (likely) retrace_as(*likely, has_run);
    else add();
  }

  /// `has_run` says that the program of `likely` has run ahead, and holds this call's results if its graph is right.
  void retrace_as(Path<>& likely, bool has_run) {
    TraceRequest request = request_for(likely.signature);
    request.skips_comptime = !likely.is_steered;
    if (has_run) request.forecast = likely.findings.reads;
    Traced traced{likely.signature, Attempt<>{request}};
    NearPath match = match_for(traced, likely);
    if (!match.serves && traced.attempt.findings.has_skipped_comptime) {
      request.skips_comptime = false;
      traced.attempt = Attempt<>{request};
      match = match_for(traced, likely);
      if (match.serves) match.path->is_steered = true;
    }
    const Path<>& nearest = match.path ? *match.path : likely;
    if (!match.serves && nearest.has_answers_of(traced.attempt))
      traced.cause = "something outside the module and the arguments changed: " + nearest.departure_of(traced.attempt);
    if (!match.path) return add(&traced);
    if (match.serves && match.path == &likely && has_run) {
      note_use(likely);
      return conclude(likely, traced.attempt.findings);
    }
    Path<>& path = match.serves ? *match.path : lift(match, traced.cause);
    note_use(path);
    const Outcome outcome = run(path, path.literals_for(*traced.attempt.graph, match.changes));
    settle(path, outcome, *traced.attempt.graph, traced.attempt.findings);
  }

  /// A path whose graph differs from a trace's in literals at most.
  struct NearPath {
    Path<>* path = nullptr;
    Changes changes{};
    bool serves = false;  ///< They are all among the inputs of its program.
  };

  /// One that serves, or else the one that has most literals as inputs.
  NearPath match_for(const Traced& traced, Path<>& likely) const {
    NearPath best;
    const auto consider = [&](Path<>& path) {
      std::optional<Changes> changes = path.changes_in(traced.attempt);
      if (!changes) return;
      const bool serves = ranges::all_of(*changes, [&](const auto& pair) { return path.is_lifted(pair.second); });
      if (serves || !best.path || path.lifted.size() > best.path->lifted.size())
        best = {&path, std::move(*changes), serves};
    };
    consider(likely);
    for (const OwnedPath& path : paths_)
      if (!best.serves && path.get() != &likely && applies(*path)) consider(*path);
    return best;
  }

  /// Compiles the matching path with the changed literals as inputs too. The program that has them all folded in stays
  /// beside it if there is room, so each graph takes two paths at most.
  Path<>& lift(const NearPath& match, const std::string& cause) {
    Path<>& base = *match.path;
    Path<> wider{{base}, base.signature, base.number, base.cause, base.lifted};
    wider.is_steered = base.is_steered;
    for (const Comparison::Pair& change : match.changes)
      if (!wider.is_lifted(change.second)) wider.lifted.push_back(change.second);
    wider.link(*invocation_, seen_, lender_);
    if (!base.lifted.empty() || is_full()) {
      wider.calls = base.calls;
      wider.relinks = base.relinks;
      return base = std::move(wider);
    }
    wider.number = static_cast<int>(paths_.size());
    wider.cause = cause;
    return *paths_.emplace_back(std::make_unique<Path<>>(std::move(wider)));
  }

  // Running.

  Outcome run(Path<>& path, Span<const Tensor> literals = {}) {
    if (!path.executable->has_current_weights()) {
      path.link(*invocation_, seen_, lender_);
      ++path.relinks;
    }
    return path.executable->run(literals);
  }

  /// Ends a call whose program has run to its end.
  void conclude(Path<>& path, const Findings& findings) {
    ++path.calls;
    ++totals_.compiled_calls;
    deliver(*path.executable, *path.graph, findings);
  }

  /// Ends a call that was traced to `graph`, and then run by `path`.
  void settle(Path<>& path, Outcome outcome, const Graph& graph, const Findings& findings) {
    if (outcome == Outcome::done) conclude(path, findings);
    // Bytecode may round differently from the eager kernels that the trace asked, and so fail a guard.
    else if (outcome == Outcome::failed || !replay(graph, findings)) run_eagerly();
  }

  /// Hands out the results of an `Executable` or a `Shadow`, and lets its writes, effects and lines happen.
  template <class Runner>
  void deliver(Runner& runner, const Graph& graph, const Findings& findings) {
    int own = runner.output_count();
    for (const DeferredEffect& effect : findings.effects) own -= effect.value_count;
    outputs_->layout = ir_of(graph).output_layout;
    outputs_->tensors.reserve(own);
    for (int index = 0; index < own; ++index) outputs_->tensors.push(runner.output(index));
    std::vector<Tensor> effect_values;
    for (int index = own; index < runner.output_count(); ++index) effect_values.push_back(runner.output(index));
    runner.commit();
    run_effects(findings.effects, effect_values.data());
    runner.write_lines();
  }

  /// Runs the call's own graph on the eager kernels, which spares `forward` a second start. False, with nothing
  /// changed, if that fails or would call C++.
  bool replay(const Graph& graph, const Findings& findings) {
    const Tree module = invocation_->tree();
    Shadow<> shadow{ir_of(graph), module, seen_.inputs};
    try {
      if (!shadow.run_through(graph.output())) return false;
    } catch (const Error&) {
      return false;
    }
    ++totals_.eager_calls;
    deliver(shadow, graph, findings);
    return true;
  }

  bool try_eager_path(Path<>& path) {
    if (!path.leads_to_break(*invocation_, seen_)) return false;
    ++path.calls;
    run_eagerly();
    return true;
  }

  void run_eagerly() {
    ++totals_.eager_calls;
    invocation_->run_eagerly();
  }

  // New paths.

  /// Makes the call by a new path, from `traced` if there is one. It is kept only if the call gives a result.
  void add(Traced* traced = nullptr) {
    if (is_full()) return give_up(traced);
    const InputSignature<> exact = exact_signature();
    const std::string cause = cause_of_miss(exact, traced);
    OwnedPath path = trace(exact, traced);
    path->cause = cause;
    path->is_last_resort |= path->findings.is_runaway;
    if (path->graph) {
      settle(*path, run(*path), *path->graph, path->findings);
    } else {
      run_eagerly();
      ++path->calls;
    }
    paths_.insert(paths_.begin(), std::move(path));
    if (paths_[0]->findings.is_runaway) warn(Text{}.write(paths_[0]->breaks[0], ", so such calls run eagerly"));
  }

  void give_up(const Traced* traced) {
    if (totals_.warning.empty() || options_.full_graph) {
      const std::string cause = cause_of_miss(exact_signature(), traced);
      const Text message = Text{}.write("the cache limit of ", options_.cache_limit, " paths is reached: ", cause);
      if (options_.full_graph) raise("jit: ", message);
      warn(Text{}.write(message, "; calls that fit no path run eagerly"));
    }
    for (const OwnedPath& path : paths_) {
      if (!applies(*path)) continue;
      path->is_retired = true;
      path->executable.reset();
    }
    const bool has_graph = traced && traced->attempt.graph;
    if (!has_graph || !replay(*traced->attempt.graph, traced->attempt.findings)) run_eagerly();
  }

  void warn(const Text& message) {
    if (!totals_.warning.empty()) return;
    totals_.warning = message.view();
    if (options_.warn) options_.warn(totals_.warning);
    else static_cast<void>(std::fprintf(stderr, "wick::jit: %s\n", totals_.warning.c_str()));
  }

  /// With dynamic sizes where they have changed, unless only fixed ones give a graph.
  OwnedPath trace(const InputSignature<>& exact, Traced* traced) {
    InputSignature<> general = traced ? traced->signature : exact;
    for (const OwnedPath& earlier : paths_)
      if (!traced) general.generalise(exact, earlier->signature);
    OwnedPath path = make_path(general, traced ? std::move(traced->attempt) : Attempt<>{request_for(general)});
    if (!path->graph && general.inputs != exact.inputs && !path->findings.is_runaway) {
      OwnedPath fixed = make_path(exact, Attempt<>{request_for(exact)});
      if (fixed->graph || fixed->breaks != path->breaks) path = std::move(fixed);
    }
    if (const auto thrown = std::exchange(path->thrown, nullptr); options_.full_graph && thrown)
      std::rethrow_exception(thrown);
    if (options_.full_graph && !path->breaks.empty()) raise("jit: a break in full-graph mode: ", path->breaks[0]);
    return path;
  }

  OwnedPath make_path(const InputSignature<>& signature, Attempt<> attempt) const {
    auto path = std::make_unique<Path<>>(Path<>{std::move(attempt), signature, static_cast<int>(paths_.size())});
    try {
      if (path->graph) path->link(*invocation_, seen_, lender_);
    } catch (const Error& error) {
      path->graph.reset();
      path->breaks = {error.what()};
      path->is_last_resort = true;
    }
    return path;
  }

  TraceRequest request_for(const InputSignature<>& signature, bool is_recheck = false) const {
    return {*invocation_, seen_, signature, options_.read_limit, is_recheck};
  }

  InputSignature<> exact_signature() const {
    InputSignature<> signature{seen_.key, {}, invocation_->tree().type, {}};
    for (const Tensor& input : seen_.inputs) signature.inputs.push_back({input.dtype(), raw_shape(input)});
    Observation<> spoken;
    spoken.lines = &signature.arguments;
    invocation_->observe(spoken);
    return signature;
  }

  /// Why a call fits no path, going by the one that came closest.
  std::string cause_of_miss(const InputSignature<>& call, const Traced* traced) const {
    if (traced && !traced->cause.empty()) return traced->cause;
    if (paths_.empty()) return "the first call";
    const Path<>* closest = paths_[0].get();
    const auto nearness = [&](const Path<>& path) {
      return (path.signature.key == call.key) + path.signature.admits(seen_);
    };
    for (const OwnedPath& path : paths_)
      if (nearness(*path) > nearness(*closest)) closest = path.get();
    if (const Text miss = closest->signature.miss(call); !miss.empty()) return std::string{miss.view()};
    if (const Guard* guard = closest->broken_guard()) return "this no longer holds: " + guard->description;
    return std::string{Text{}.write("C++ reads a value that differs from that of path ", closest->number).view()};
  }

  Invocation* invocation_ = nullptr;  ///< The call that is under way,
  Observation<> seen_;                ///< what its guards see,
  Leaves* outputs_ = nullptr;         ///< and where a program's outputs go.
  JitOptions options_;
  std::vector<OwnedPath> paths_;           ///< The last one used comes first.
  mutable std::optional<Program> lender_;  ///< Whose packed weights the paths share.
  Explanation totals_;                     ///< Without its paths.
};

WICK_LAZY_DECL std::unique_ptr<Cache> make_cache(JitOptions options) {
  return std::make_unique<PathCache<>>(std::move(options));
}

}  // namespace wick::detail::jit
