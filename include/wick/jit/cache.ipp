#pragma once

#include <bit>
#include <cstdio>

#include <wick/jit/cache.hpp>
#include <wick/jit/path.hpp>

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
    if (!find(invocation, outputs)) add(invocation, outputs);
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

  /// Makes the call by the path whose guards hold, if there is one.
  bool find(Invocation& invocation, Leaves& outputs) {
    for (auto entry = paths_.begin(); entry != paths_.end(); ++entry) {
      Path& path = **entry;
      if (!path.report.graph || !applies(path)) continue;
      if (!try_path(path, invocation, outputs)) continue;
      std::rotate(paths_.begin(), entry, entry + 1);
      return true;
    }
    for (const std::unique_ptr<Path>& path : paths_) {
      if (path->report.graph || !applies(*path) || !path->leads_to_break(invocation, seen_)) continue;
      ++path->report.calls;
      run_eagerly(invocation);
      return true;
    }
    return false;
  }

  bool applies(const Path& path) const {
    return !path.is_retired && path.signature.admits(seen_) && !path.broken_guard();
  }

  /// False if a guard inside the program fails, and then nothing has changed.
  bool try_path(Path& path, Invocation& invocation, Leaves& outputs, bool is_new = false) {
    if (!path.executable->has_current_weights()) {
      link(path, invocation);
      ++path.report.relinks;
    }
    // Before the run, since a host call may change the module.
    std::optional<Attempt> again;
    if (options_.check && !is_new) again = attempt_with(invocation, path.signature, true);
    Executable& executable = *path.executable;
    const Outcome outcome = executable.run();
    if (outcome == Outcome::guard_failed) return false;
    if (outcome == Outcome::failed) {
      // Nothing has changed either, and an eager call leaves just what comes before the error, or may catch it.
      run_eagerly(invocation);
      return true;
    }
    if (again) require_same_graph(path, *again);
    ++path.report.calls;
    ++totals_.compiled_calls;
    int own = executable.output_count();
    for (const Effect& effect : path.findings.effects) own -= effect.value_count;
    outputs.layout = ir_of(*path.report.graph).output_layout;
    outputs.tensors.reserve(own);
    for (int index = 0; index < own; ++index) outputs.tensors.push(executable.output(index));
    std::vector<Tensor> effect_values;
    for (int index = own; index < executable.output_count(); ++index) effect_values.push_back(executable.output(index));
    executable.commit();
    run_effects(path.findings.effects, effect_values);
    executable.write_lines();
    return true;
  }

  void link(Path& path, const Invocation& invocation) {
    path.executable = std::make_unique<Executable>(*path.report.graph, invocation, seen_, path.store);
  }

  void run_eagerly(Invocation& invocation) {
    ++totals_.eager_calls;
    invocation.run_eagerly();
  }

  /// Makes the call by a new path. It is kept only if the call gives a result.
  void add(Invocation& invocation, Leaves& outputs) {
    if (std::ssize(paths_) >= options_.cache_limit) return give_up(invocation);
    const Signature exact = signature_of(invocation);
    std::unique_ptr<Path> path = trace(invocation, exact);
    path->number = static_cast<int>(paths_.size());
    path->report.cause = cause_of_miss(exact);
    const bool is_runaway = path->findings.read_count > options_.read_limit;
    if (is_runaway) path->findings.last_read = Node::none;
    // Bytecode may round otherwise than the eager kernels that the trace asked, and so fail a new guard.
    if (!path->report.graph || !try_path(*path, invocation, outputs, true)) {
      run_eagerly(invocation);
      if (!path->report.graph) ++path->report.calls;
    }
    paths_.insert(paths_.begin(), std::move(path));
    if (is_runaway) warn(Text{}.write(paths_[0]->report.breaks[0], ", so such calls run eagerly"));
  }

  void give_up(Invocation& invocation) {
    if (totals_.warning.empty() || options_.full_graph) {
      const std::string cause = cause_of_miss(signature_of(invocation));
      const Text message = Text{}.write("the cache limit of ", options_.cache_limit, " paths is reached: ", cause);
      if (options_.full_graph) raise("jit: ", message);
      warn(Text{}.write(message, "; calls that fit no path run eagerly"));
    }
    for (const std::unique_ptr<Path>& path : paths_) {
      if (!applies(*path)) continue;
      path->is_retired = true;
      path->executable.reset();
    }
    run_eagerly(invocation);
  }

  void warn(const Text& message) {
    if (!totals_.warning.empty()) return;
    totals_.warning = message.view();
    if (options_.warn) options_.warn(totals_.warning);
    else static_cast<void>(std::fprintf(stderr, "wick::jit: %s\n", totals_.warning.c_str()));
  }

  /// With dynamic sizes where they have changed, unless only fixed ones give a graph.
  std::unique_ptr<Path> trace(Invocation& invocation, const Signature& exact) {
    const Signature general = generalised(exact);
    std::exception_ptr thrown;
    std::unique_ptr<Path> path = trace_as(invocation, general, thrown);
    if (!path->report.graph && general.inputs != exact.inputs && path->findings.read_count <= options_.read_limit) {
      std::unique_ptr<Path> fixed = trace_as(invocation, exact, thrown);
      if (fixed->report.graph || fixed->report.breaks != path->report.breaks) path = std::move(fixed);
    }
    if (options_.full_graph && thrown) std::rethrow_exception(thrown);
    if (options_.full_graph && !path->report.breaks.empty())
      raise("jit: a break in full-graph mode: ", path->report.breaks[0]);
    return path;
  }

  std::unique_ptr<Path> trace_as(Invocation& invocation, const Signature& signature, std::exception_ptr& thrown) {
    auto path = std::make_unique<Path>();
    path->signature = signature;
    if (!seen_.unguarded_type.empty()) {
      path->report.guards = signature.descriptions();
      path->report.breaks = {"an argument of type " + std::string{seen_.unguarded_type} + " cannot be guarded"};
      return path;
    }
    Attempt attempt = attempt_with(invocation, signature, false);
    thrown = attempt.thrown;
    path->report = {.graph = std::move(attempt.graph),
                    .guards = std::move(attempt.findings.descriptions),
                    .breaks = std::move(attempt.breaks)};
    path->findings = std::move(attempt.findings);
    path->unfinished = std::move(attempt.unfinished);
    try {
      if (path->report.graph) link(*path, invocation);
    } catch (const Error& error) {
      path->report.graph.reset();
      path->report.breaks = {error.what()};
      path->findings.last_read = Node::none;
    }
    return path;
  }

  Attempt attempt_with(Invocation& invocation, const Signature& signature, bool is_recheck) const {
    const Tree module = invocation.tree();
    return {invocation,
            signature.inputs,
            {module, seen_.inputs, signature.descriptions(), options_.read_limit, is_recheck}};
  }

  Signature signature_of(const Invocation& invocation) const {
    Signature signature{seen_.key, {}, invocation.tree().type, {}};
    for (const Tensor& input : seen_.inputs) signature.inputs.push_back({input.dtype(), raw_shape(input)});
    Observation spoken;
    spoken.lines = &signature.arguments;
    invocation.observe(spoken);
    return signature;
  }

  /// Each size that differs from an earlier path's becomes dynamic, with room to grow.
  Signature generalised(const Signature& exact) const {
    Signature result = exact;
    for (const std::unique_ptr<Path>& path : paths_) {
      if (path->signature.key != exact.key) continue;
      for (std::size_t index = 0; index < exact.inputs.size(); ++index) {
        const Type& earlier = path->signature.inputs[index];
        Type& type = result.inputs[index];
        for (int dim = 0; dim < type.shape.rank; ++dim) {
          const i64 size = exact.inputs[index].shape[dim];
          const bool was_dynamic = earlier.label(dim) != Type::fixed;
          if (size < least_dynamic_size || (!was_dynamic && earlier.shape[dim] == size)) continue;
          const i64 bound = was_dynamic && size <= earlier.shape[dim] ? earlier.shape[dim] : bound_for(size);
          type.shape[dim] = std::max(type.shape[dim], bound);
          type.set_label(dim, Type::unnamed);
        }
      }
    }
    return result;
  }

  static i64 bound_for(i64 size) {
    return std::max<i64>(16, static_cast<i64>(std::bit_ceil(2 * static_cast<std::uint64_t>(size))));
  }

  /// Against the path that came closest.
  std::string cause_of_miss(const Signature& call) const {
    if (paths_.empty()) return "the first call";
    const Path* closest = paths_[0].get();
    const auto nearness = [&](const Path& path) {
      return (path.signature.key == call.key) + path.signature.admits(seen_);
    };
    for (const std::unique_ptr<Path>& path : paths_)
      if (nearness(*path) > nearness(*closest)) closest = path.get();
    if (const Text miss = closest->signature.miss(call); !miss.empty()) return std::string{miss.view()};
    if (const Guard* guard = closest->broken_guard()) return "this no longer holds: " + guard->description;
    return std::string{Text{}.write("C++ reads a value that differs from that of path ", closest->number).view()};
  }

  static void require_same_graph(const Path& path, const Attempt& again) {
    Text message;
    if (again.graph) {
      const Ir& ir = ir_of(*again.graph);
      Comparison comparison{ir, ir_of(*path.report.graph)};
      if (comparison.equal()) return;
      const Node node = comparison.difference() == Node::none ? ir.regions[Region::root].last : comparison.difference();
      write_error(message, ir.module.path(ir.frames[ir.nodes[node].frame].member).view(), ir.operation(node),
                  "this is not in the compiled graph", line_of(ir, node));
    } else {
      message << again.breaks[0];
    }
    raise("jit: forward depends on a value that no guard covers; list it in WICK_MODULE, pass it as an argument, or ",
          "hold it in a wick::Tracked: ", message);
  }

  Observation seen_;  ///< Of the call that is under way.
  JitOptions options_;
  std::vector<std::unique_ptr<Path>> paths_;  ///< The last one used comes first.
  Explanation totals_;                        ///< Without its paths.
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
