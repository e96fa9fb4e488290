// The list of operations that a function applied, and the backward pass over it.
//
// The function runs once, as it would anyway: at once on real tensors, or into the current trace. So its effects happen
// once. The backward pass is ordinary operators too, which an enclosing tape sees, and that gives higher orders.
#pragma once

#include <map>

#include <wick/autograd/derivative.hpp>
#include <wick/trace/regions.hpp>

namespace wick::detail {

/// An equal tensor that is another value, and depends on nothing as far as tapes know.
WICK_LAZY Tensor unlinked(const Tensor& tensor) {
  if (context.tracer) return detach(context.tracer->lift(tensor));
  const Content& content = real_content(tensor, {});
  return make_tensor(content.type, content.storage().alias());
}

/// The line to blame for an operation here, once its module's call is over.
WICK_LAZY Location blamed_line(Location where) {
  where = attributed({"", where}).where;
  GraphTracer* tracer = current_tracer();
  return tracer ? tracer->ir().users_line(where, tracer->frame()) : where;
}

/// The gradient of one value, while the backward pass adds up what each of its users gives. Those of slices that do not
/// overlap are kept apart and joined once. Padding each to the whole would make the backward pass of `scan`, `unbind`
/// and `split` quadratic in the number of slices.
WICK_LAZY class GradientSum {
 public:
  /// Each function takes `x`, the value whose gradient this is.
  void add(const Tensor& x, const Tensor& gradient) {
    const Tensor part = gradient_for(x, gradient);
    whole_ = whole_.defined() ? gradient_for(x, whole_) + part : part;
  }

  void add(const Tensor& x, const SliceRange& range, const Tensor& gradient) {
    if (range.dim != dim_) join_slices(x);
    dim_ = range.dim;
    Sizes shape = x.sizes();
    shape[dim_] = range.length;
    const Tensor part = reshape(gradient, shape);
    if (const auto same = slices_.find(range.start); same != slices_.end() && length_of(same->second) == range.length) {
      same->second += part;
      return;
    }
    if (overlaps(range)) join_slices(x);
    slices_.emplace(range.start, part);
  }

  /// Undefined if nothing was added.
  Tensor total(const Tensor& x) {
    join_slices(x);
    return whole_.defined() ? gradient_for(x, whole_) : whole_;
  }

 private:
  i64 length_of(const Tensor& x) const { return raw_shape(x)[dim_]; }

  bool overlaps(const SliceRange& range) const {
    auto last = slices_.lower_bound(range.start + range.length);
    if (last == slices_.begin()) return false;
    --last;
    return last->first + length_of(last->second) > range.start;
  }

  void join_slices(const Tensor& x) {
    if (slices_.empty()) return;
    Tensors parts;
    i64 end = 0;
    const auto fill_up_to = [&](i64 start) {
      Sizes gap = x.sizes();
      gap[dim_] = start - end;
      if (start > end) parts.push_back(zeros(gap, x.dtype()));
    };
    for (const auto& [start, part] : slices_) {
      fill_up_to(start);
      parts.push_back(part);
      end = start + length_of(part);
    }
    fill_up_to(length_of(x));
    slices_.clear();
    add(x, cat(parts, dim_));
  }

  Tensor whole_;
  int dim_ = 0;
  std::map<i64, Tensor> slices_;  ///< By their starts along `dim_`.
};

/// What the backward pass knows of some values. Either list may be empty. An undefined gradient stands for zeros.
struct Adjoints {
  Tensors gradients;
  Uses uses;
};

/// Observes this thread from its construction until `stop`.
WICK_LAZY class Tape final : public Observer {
 public:
  enum class Kind : std::uint8_t {
    gradient,  ///< Keeps the entries that have an active input, and shows every entry to the tape around it.
    region,    ///< Keeps every entry of a branch or a loop's body, to itself.
    pause,     ///< Hides every entry.
  };

  /// Follows control flow that is about to be traced, and puts it on the current tape as one entry.
  using WatchRegions = Ref<RegionWatcher> (*)(const NodeRecord& node);

  explicit Tape(Kind kind, WatchRegions watcher = nullptr) : kind_{kind}, watcher_{watcher}, outer_{current()} {
    context.observer = this;
  }
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() { stop(); }

  static Tape* current() { return static_cast<Tape*>(context.observer); }

  void stop() {
    if (context.observer == this) context.observer = outer_;
  }

  /// `x` as a value of its own, which is active. Other uses of `x` do not count towards its gradient.
  Tensor watch(const Tensor& x) {
    active_.insert(watched_.emplace_back(reshape(context.tracer ? context.tracer->lift(x) : x, x.sizes())));
    return watched_.back();
  }
  const Tensors& watched() const { return watched_; }

  /// False if certainly none of `tensors` is active, here or on a tape around this one.
  bool may_need_any(const Tensors& tensors) const {
    if (kind_ != Kind::gradient) return kind_ == Kind::region && ranges::any_of(tensors, has_floats);
    return has_any(active_.flags_for(tensors)) || (outer_ != nullptr && outer_->may_need_any(tensors));
  }

  void record(TapeEntry entry) {
    if (kind_ == Kind::region) entries_.push_back(entry);
    if (kind_ != Kind::gradient || context.is_dry) return;
    if (outer_) outer_->record(entry);
    may_fail_ = may_fail_ || (context.tracer && may_fail_when_run(entry));
    const Flags active = active_.flags_for(entry.inputs);
    if (!has_any(active)) return;
    const Flags spread = entry.derivative->spread(entry, active);
    active_.insert(entry.results, spread);
    if (has_any(spread)) entries_.push_back(std::move(entry));
  }

  /// Whether an operation that was traced, active or not, may refuse its operands when the program runs.
  bool may_fail() const { return may_fail_; }

  std::vector<TapeEntry> take_entries() { return std::move(entries_); }

  /// Stops, and gives the adjoints of the watched tensors from those of `outputs`. Entries are dropped on the way, and
  /// with them the intermediate results.
  Adjoints pull(const Tensors& outputs, const Adjoints& of_outputs, BackwardPass& pass) {
    stop();
    add(outputs, of_outputs);
    for (; !entries_.empty(); entries_.pop_back()) pull_entry(entries_.back(), pass);
    return take(watched_);
  }

  /// The same for a tape that has stopped, which keeps its entries for another pass.
  Adjoints pull_and_keep(const Tensors& outputs, const Adjoints& of_outputs, BackwardPass& pass) {
    sums_.clear();  // An earlier pass may have failed halfway.
    add(outputs, of_outputs);
    for (std::size_t left = entries_.size(); left > 0; --left) pull_entry(entries_[left - 1], pass);
    return take(watched_);
  }

  void applied(const PrimitiveCall& call, Tensor* results) override {
    const Operator& op = call.description();
    if (op.outputs == 0 || (context.tracer && !content_of(results[0]).is_traced())) return;
    if (op.is_view && !context.tracer) results[0] = unlinked(results[0]);
    record({make_derivative<PrimitiveDerivative<>>(call, blamed_line(call.where)),
            PrimitiveDerivative<>::inputs_of(call), Tensors(results, results + op.outputs)});
  }

  void passed(const Tensor& operand, const Tensor& result) override {
    record({make_derivative<Derivative<>>(), Tensors(1, operand), Tensors(1, result)});
  }

  void left(std::string_view what, std::string_view name, const Pool<Tensor>& operands, Pool<Tensor>& results,
            Location where) override {
    Tensors inputs{operands.begin(), operands.end()};
    // Run at once, it may have been made of operators that were seen, on active tensors that it was not given.
    for (Tensor& result : results) {
      if (context.tracer || !result.defined()) continue;
      inputs.push_back(result);
      result = unlinked(result);
    }
    record({make_derivative<NoDerivative<>>(std::string{what}.append(name), blamed_line(where)), std::move(inputs),
            Tensors(results.begin(), results.end())});
  }

  void lost_backward(std::string_view name, const Pool<Tensor>& sources, Pool<Tensor>& results) override {
    Tensors inputs{sources.begin(), sources.end()};
    for (Tensor& result : results) inputs.push_back(std::exchange(result, unlinked(result)));
    record({make_derivative<NoDerivative<>>("a graph that was traced through " + std::string{name}, blamed_line({}),
                                            "it lacks that function's backward, so apply grad before tracing"),
            std::move(inputs), Tensors(results.begin(), results.end())});
  }

  Ref<RegionWatcher> watch_regions(const NodeRecord& node) override {
    return watcher_ ? watcher_(node) : Ref<RegionWatcher>{};
  }

 private:
  /// What the users of a value have given it so far.
  struct Sum {
    GradientSum<> gradient;
    Scalar use = false;
  };

  /// Indices, integer divisors and dynamic sizes are checked only then. What is not a primitive may hold any of them.
  static bool may_fail_when_run(const TapeEntry& entry) {
    const auto is_checked = [](const Tensor& x) {
      return is_integer(x.dtype()) || ranges::any_of(raw_shape(x), [](i64 size) { return size < 0; });
    };
    return !entry.derivative->is_repeatable() || ranges::any_of(entry.inputs, is_checked);
  }

  void pull_entry(const TapeEntry& entry, BackwardPass& pass) {
    const Derivative<>& derivative = *entry.derivative;
    const Flags active = active_.flags_for(entry.inputs);
    const auto [gradients, uses] = take(entry.results);
    Adjoints pulled;
    if (ranges::any_of(gradients, is_defined)) {
      const std::optional<SliceRange> range = derivative.slice_range(entry);
      if (range) sums_[entry.inputs[0]].gradient.add(entry.inputs[0], *range, gradients[0]);
      else pulled.gradients = derivative.pull(entry, gradients, active, pass);
    }
    if (!ranges::all_of(uses, is_never)) pulled.uses = derivative.uses(entry, uses, active, pulled.gradients);
    add(entry.inputs, pulled);
  }

  void add(const Tensors& values, const Adjoints& given) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (!active_.contains(values[index])) continue;
      Sum& sum = sums_[values[index]];
      if (!given.gradients.empty() && given.gradients[index].defined())
        sum.gradient.add(values[index], given.gradients[index]);
      if (!given.uses.empty()) sum.use = either(sum.use, given.uses[index]);
    }
  }

  Adjoints take(const Tensors& values) {
    Adjoints taken;
    for (const Tensor& value : values) {
      const auto found = sums_.extract(value);
      taken.gradients.push_back(found ? found.mapped().gradient.total(value) : Tensor{});
      taken.uses.push_back(found ? found.mapped().use : Scalar{false});
    }
    return taken;
  }

  Kind kind_;
  WatchRegions watcher_;
  Tape* outer_;
  bool may_fail_ = false;
  std::vector<TapeEntry> entries_;
  Tensors watched_;
  TensorSet<> active_;
  TensorMap<Sum> sums_;
};

}  // namespace wick::detail
