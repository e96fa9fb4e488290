// The list of steps that a function took, and the walk back along it.
//
// The function runs once, as it would anyway: at once on real tensors, or into the current trace. So its effects happen
// once. The way back is ordinary operators too, which an enclosing tape sees, and that gives higher orders.
#pragma once

#include <wick/autograd/gradient_sum.hpp>
#include <wick/autograd/primitive.hpp>
#include <wick/trace/regions.hpp>

namespace wick::detail {

/// An equal tensor that is another value, and depends on nothing as far as tapes know.
inline Tensor unlinked(const Tensor& tensor) {
  if (context.tracer) return detach(context.tracer->lift(tensor));
  const Content& content = real_content(tensor, {});
  return make_tensor(content.type, content.storage().alias());
}

/// The line to blame for a step taken here, once its module's call is over.
inline Location line_of_step(Location where) {
  where = attributed({"", where}).where;
  auto* tracer = static_cast<Tracer*>(context.tracer);
  return tracer ? tracer->ir().users_line(where, tracer->frame()) : where;
}

/// Observes this thread from its construction until `stop`.
class Tape final : public Observer {
 public:
  enum class Kind : std::uint8_t {
    gradient,  ///< Keeps the steps that have an active input, and shows every step to the tape around it.
    region,    ///< Keeps every step of a branch or a loop's body, to itself.
    pause,     ///< Hides every step.
  };

  /// Follows control flow that is about to be traced, and puts it on the current tape as one step.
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
    Tensor watched = reshape(context.tracer ? context.tracer->lift(x) : x, x.sizes());
    active_.insert(watched);
    watched_.push_back(watched);
    return watched;
  }

  /// False if `x` is certainly not active, here or on a tape around this one.
  bool may_need(const Tensor& x) const {
    if (kind_ != Kind::gradient) return kind_ == Kind::region && is_floating(x.dtype());
    return active_.contains(x) || (outer_ != nullptr && outer_->may_need(x));
  }
  bool may_need_any(const Tensors& tensors) const {
    return ranges::any_of(tensors, [this](const Tensor& x) { return may_need(x); });
  }

  void record(const TapeEntry& entry) {
    if (kind_ == Kind::region) entries_.push_back(entry);
    if (kind_ != Kind::gradient || context.is_dry) return;
    if (outer_) outer_->record(entry);
    may_fail_ = may_fail_ || (context.tracer && may_fail_when_run(entry));
    const Flags active = active_.flags_for(entry.inputs);
    if (!has_any(active)) return;
    const Flags spread = entry.derivative->spread(entry, active);
    active_.insert(entry.results, spread);
    if (has_any(spread)) entries_.push_back(entry);
  }

  /// Whether a step that was traced, active or not, may refuse its operands when the program runs.
  bool may_fail() const { return may_fail_; }

  std::vector<TapeEntry> take_entries() { return std::move(entries_); }

  /// Makes `pull` also find out which watched tensors are used, given which of `outputs` are.
  void track_uses(const Tensors& outputs, const Uses& uses) { add_uses(outputs, uses); }
  /// After `pull`, the answer for each watched tensor.
  Uses watched_uses() { return take_uses(watched_); }

  /// Stops, and gives the gradient of each watched tensor from those of `outputs`. Undefined stands for zeros. Entries
  /// are dropped on the way, and with them the intermediate results.
  Tensors pull(const Tensors& outputs, const Tensors& output_gradients, BackwardPass& pass) {
    stop();
    add_gradients(outputs, output_gradients);
    for (; !entries_.empty(); entries_.pop_back()) pull_entry(entries_.back(), pass);
    return take_gradients(watched_);
  }

  void applied(const Call& call, Tensor* results) override {
    const Operator& op = call.description();
    if (op.outputs == 0 || (context.tracer && !content_of(results[0]).is_traced())) return;
    if (op.is_view && !context.tracer) results[0] = unlinked(results[0]);
    record({std::make_shared<PrimitiveDerivative>(call, line_of_step(call.where)), PrimitiveDerivative::inputs_of(call),
            Tensors(results, results + op.outputs)});
  }

  void passed(const Tensor& operand, const Tensor& result) override {
    record({std::make_shared<Passage>(), Tensors(1, operand), Tensors(1, result)});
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
    record({std::make_shared<Refusal>(std::string{what}.append(name), line_of_step(where)), std::move(inputs),
            Tensors(results.begin(), results.end())});
  }

  void lost_backward(std::string_view name, const Pool<Tensor>& sources, Pool<Tensor>& results) override {
    Tensors inputs{sources.begin(), sources.end()};
    for (Tensor& result : results) inputs.push_back(std::exchange(result, unlinked(result)));
    record({std::make_shared<Refusal>("a graph that was traced through " + std::string{name}, line_of_step({}),
                                      "it lacks that function's backward, so apply grad before tracing"),
            std::move(inputs), Tensors(results.begin(), results.end())});
  }

  Ref<RegionWatcher> watch_regions(const NodeRecord& node) override {
    return watcher_ ? watcher_(node) : Ref<RegionWatcher>{};
  }

 private:
  /// Indices, integer divisors and dynamic sizes are checked only then. What is not a primitive may hold any of them.
  static bool may_fail_when_run(const TapeEntry& entry) {
    const auto is_checked = [](const Tensor& x) {
      return is_integer(x.dtype()) || ranges::any_of(raw_shape(x), [](i64 size) { return size < 0; });
    };
    return !entry.derivative->is_repeatable() || ranges::any_of(entry.inputs, is_checked);
  }

  void pull_entry(const TapeEntry& entry, BackwardPass& pass) {
    const Derivative& derivative = *entry.derivative;
    const Flags active = active_.flags_for(entry.inputs);
    Tensors pulled;
    if (const Tensors gradients = take_gradients(entry.results); has_any(defined_among(gradients))) {
      if (const std::optional<SliceRange> range = derivative.slice_range(entry)) {
        gradients_[entry.inputs[0]].add(entry.inputs[0], *range, gradients[0]);
      } else {
        pulled = derivative.pull(entry, gradients, active, pass);
        add_gradients(entry.inputs, pulled);
      }
    }
    if (const Uses uses = take_uses(entry.results); !ranges::all_of(uses, is_never))
      add_uses(entry.inputs, derivative.uses(entry, uses, active, pulled));
  }

  void add_gradients(const Tensors& values, const Tensors& gradients) {
    for (std::size_t index = 0; index < values.size(); ++index)
      if (gradients[index].defined() && active_.contains(values[index]))
        gradients_[values[index]].add(values[index], gradients[index]);
  }

  Tensors take_gradients(const Tensors& values) {
    Tensors gradients;
    for (const Tensor& value : values) {
      const auto found = gradients_.extract(value);
      gradients.push_back(found ? found.mapped().total(value) : Tensor{});
    }
    return gradients;
  }

  void add_uses(const Tensors& values, const Uses& uses) {
    for (std::size_t index = 0; index < values.size(); ++index)
      if (active_.contains(values[index])) uses_[values[index]].push_back(uses[index]);
  }

  Uses take_uses(const Tensors& values) {
    Uses uses;
    for (const Tensor& value : values) {
      const auto found = uses_.extract(value);
      uses.push_back(found ? any_of(found.mapped()) : Scalar{false});
    }
    return uses;
  }

  Kind kind_;
  WatchRegions watcher_;
  Tape* outer_;
  bool may_fail_ = false;
  std::vector<TapeEntry> entries_;
  Tensors watched_;
  TensorSet active_;
  std::unordered_map<Identity, GradientSum, Identity::Hash> gradients_;
  std::unordered_map<Identity, Uses, Identity::Hash> uses_;
};

}  // namespace wick::detail
