// Recording control flow: the part of `cond`, `while_loop` and `scan` that does not depend on the carried types.
#pragma once

#include <wick/module/nesting.hpp>
#include <wick/tensor/checks.hpp>
#include <wick/trace/tracer.hpp>

namespace wick::detail {

using Types = Pool<Type>;

constexpr Types types_of(const Leaves& leaves) {
  Types types;
  for (const Tensor& tensor : leaves.tensors) types.push(content_of(tensor).type);
  return types;
}

WICK_LAZY Types types_of(const Ir& ir, Span<const Value> values) {
  Types types;
  for (const Value value : values) types.push(ir.type(value));
  return types;
}

/// `require_same_size` for a rule of a loop. If the running program must check it, that node is marked as the loop's.
constexpr void require_for_loop(const Tensor& a, const Tensor& b, int dim, const char* rule, Location where) {
  auto* tracer = static_cast<GraphTracer*>(tracer_of(content_of(a).is_traced() ? a : b));
  const int before = tracer ? tracer->ir().nodes.size() : 0;
  require_same_size(a, dim, b, dim, rule, where);
  if (!tracer || tracer->ir().nodes.size() == before) return;
  NodeRecord& last = tracer->ir().nodes.back();
  last.is_implied = last.op == Op::check;
}

/// It is an error unless `a` and `b` are nested alike. In constant evaluation, `subject` leads to the tracer.
constexpr bool require_same_nesting(const Tensor& subject, const Leaves& a, const Leaves& b, const char* what,
                                    const Origin& origin) {
  if (a.layout == b.layout && a.tensors.size() == b.tensors.size()) return true;
  reject(subject, origin, what, " differ in the length of a vector or the presence of an optional");
  return false;
}

/// Checks that a loop's body gives back the types that it was given. An eager loop does so too, so that whatever runs
/// can also be compiled.
constexpr void check_carried(const Leaves& given, const Leaves& next, const Origin& origin,
                             const Tensor& subject = {}) {
  if (!require_same_nesting(subject, given, next, "the carried value and the body's result", origin)) return;
  for (int index = 0; index < given.tensors.size(); ++index) {
    const Type& before = content_of(given.tensors[index]).type;
    const Type& after = content_of(next.tensors[index]).type;
    if (!may_equal(before, after, algebra_for(subject)))
      return reject(subject, origin, "a carried value keeps its type: ", after, " against ", before);
    for (int dim = 0; before != after && dim < before.shape.rank; ++dim)
      require_for_loop(given.tensors[index], next.tensors[index], dim, carried_shape_rule, origin.where);
  }
}

class ControlNode;

/// Follows the tracing of one node with regions, for an `Observer`.
class RegionWatcher : public Shared {
 public:
  constexpr ~RegionWatcher() override {}  // NOLINT(modernize-use-equals-default)

  virtual void take(const Pool<Tensor>& operands) = 0;
  virtual void enter(const Pool<Tensor>& placeholders) = 0;
  virtual void leave(const Pool<Tensor>& results) = 0;
  /// Once every region is closed, it may give the node more results, which `finish` takes away again.
  virtual void extend(ControlNode& node, Types& results, const Pool<int>& written_members, int carried) = 0;
  virtual void finish(Pool<Tensor>& results) = 0;
};

/// One node with regions, while it is being traced.
class ControlNode {
 public:
  constexpr ControlNode(Handler& handler, NodeKind kind, int regions, const Origin& origin,
                        const ScanOperators* lowered_to = nullptr)
      : tracer_{static_cast<GraphTracer&>(handler)},
        record_{.kind = kind,
                .first_region = tracer_.recorder.make_regions(regions),
                .region_count = regions,
                .frame = tracer_.frame(),
                .origin = origin,
                .lowered_to = lowered_to} {
    if (!std::is_constant_evaluated() && context.observer) watcher_ = context.observer->watch_regions(record_);
  }

  constexpr void add_operands(const Pool<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) operands_.push(tracer_.value_of(tensor, record_.origin));
    if (watcher_) watcher_->take(tensors);
  }

  /// Traces the next region: `body` gets placeholders of the given types, and gives the region's results.
  template <class Body>
  constexpr Leaves trace_region(const Types& arguments, Body body) {
    WICK_TRY {
      tracer_.recorder.open(offset(record_.first_region, opened_++), record_.kind != NodeKind::cond);
      Pool<Tensor> placeholders;
      for (const Type& type : arguments) placeholders.push(tracer_.placeholder(type));
      if (watcher_) watcher_->enter(placeholders);
      const Leaves results = body(placeholders);
      close(results);
      return results;
    }
    WICK_CATCH(const std::exception& error) {
      tracer_.abandon(error.what());
      WICK_RETHROW;
    }
    WICK_CATCH_ALL {
      tracer_.abandon("an exception left a branch or a loop, so the trace cannot go on");
      WICK_RETHROW;
    }
  }

  /// The types that either branch's results have. Sizes that may differ become a dynamic size of their own.
  constexpr Types join(const Leaves& a, const Leaves& b) {
    Types types = types_of(a);
    if (tracer_.has_failed() || !require_same_nesting(tracer_.poison(), a, b, "the branches' results", record_.origin))
      return types;
    for (int index = 0; index < types.size(); ++index) {
      const Type& other = content_of(b.tensors[index]).type;
      if (!may_equal(types[index], other, &tracer_.sizes)) {
        fail("the branches' results differ: ", types[index], " against ", other);
        continue;
      }
      for (int dim = 0; dim < other.shape.rank; ++dim) {
        i64& size = types[index].shape[dim];
        if (size == other.shape[dim]) continue;
        size = tracer_.sizes.unknown(
            {0, std::max(tracer_.sizes.bounds(size).high, tracer_.sizes.bounds(other.shape[dim]).high)});
      }
    }
    return types;
  }

  constexpr void check_body(const Leaves& given, const Leaves& next) {
    check_carried(given, next, record_.origin, tracer_.poison());
  }

  /// Adds an operand for each dynamic size of `type`, computed in front of the node.
  constexpr void add_sizes_of(const Type& type) {
    for (const i64 size : type.shape) {
      if (size >= lowest_plain_size) continue;
      const std::optional<Size> outside = tracer_.rebuild(size);
      if (!outside) return fail("the body's result has a size that is known only inside the body: ", type);
      operands_.push(tracer_.value_of(tensor_of(*outside, DType::i64, {}), record_.origin));
    }
  }

  /// Appends the node, and gives its results. `carried` is a scan's count of carried values.
  constexpr Pool<Tensor> finish(Types results, int carried = -1) {
    if (tracer_.has_failed()) {
      tracer_.fail({}, "");
      return Pool<Tensor>{results.size(), tracer_.poison()};
    }
    record_.target = carried;
    if (watcher_) watcher_->extend(*this, results, outcome_.written, carried);
    tracer_.recorder.hoist_reads(outcome_);
    const Node node = tracer_.recorder.append_owner(record_, outcome_);
    for (const Value operand : operands_) tracer_.ir().add_operand(node, operand);
    Pool<Tensor> tensors;
    for (const Type& type : results) tensors.push(tracer_.add_result(node, type));
    if (watcher_) watcher_->finish(tensors);
    return tensors;
  }

  template <class... Parts>
  constexpr void fail(const Parts&... parts) {
    reject(tracer_.poison(), record_.origin, parts...);
  }

 private:
  constexpr void close(const Leaves& results) {
    const Pool<Value> values = tracer_.values_of(results.tensors, record_.origin);
    if (watcher_ && !tracer_.has_failed()) watcher_->leave(results.tensors);
    if (!tracer_.has_failed()) tracer_.recorder.close(values, record_.frame, outcome_);
  }

  GraphTracer& tracer_;
  NodeRecord record_;
  Pool<Value> operands_;
  Recorder::Outcome outcome_;
  Ref<RegionWatcher> watcher_;
  int opened_ = 0;
};

}  // namespace wick::detail
