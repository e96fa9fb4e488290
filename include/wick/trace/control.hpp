// Control flow on the values of tensors. Eagerly it is plain C++; under tracing each is one node, and is not unrolled.
//
// The functions may capture outer values and assign state. A tensor made inside one leaves it only as its result.
#pragma once

#include <wick/module/call.hpp>
#include <wick/tensor/functions/slicing.hpp>
#include <wick/trace/regions.hpp>
#include <wick/trace/tracer.hpp>

namespace wick {
namespace detail {

// Not constexpr, so that the compiler's error shows the name.
inline void control_flow_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_plain_cpp() {}

/// Finds the tracer for control flow that starts from constants, in constant evaluation. There is no current tracer
/// there, and no operand leads to one. So the body is run speculatively until it touches a traced value. The trial's
/// effects must then be undone, but how many there were is unknown, since the tracer was: a second trial counts them.
///
/// `trial` runs all the regions once on stand-ins for `start`, and gives every tensor that they give. The result is
/// null only inside another trial, which will come here again with traced values.
template <class Trial>
constexpr Handler* probe_for_tracer(const Leaves& start, Trial trial) {
  const Ref<Probe> probe{new Probe};
  Leaves stand_ins = start;
  for (Tensor& tensor : stand_ins.tensors) {
    tensor = bind(Op::reshape, {}, {tensor}, {}, tensor.sizes());
    deferred_of(content_of(tensor)).probes.push(probe);
  }
  bool is_nested = false;
  for (const Tensor& tensor : trial(stand_ins).tensors) {
    if (!probe->tracer) probe->tracer = tracer_of(tensor);
    if (content_of(tensor).kind != Content::Kind::deferred) continue;
    for (const Ref<Probe>& other : deferred_of(content_of(tensor)).probes)
      is_nested |= other.get() != probe.get() && other->is_running;
  }
  if (probe->tracer) {
    Recorder& recorder = static_cast<GraphTracer*>(probe->tracer)->recorder;
    const int after_first = recorder.effect_count();
    trial(stand_ins);
    recorder.forget_effects(2 * (recorder.effect_count() - after_first));
  } else if (!is_nested) {
    control_flow_under_static_trace_must_depend_on_an_input_or_a_member_or_else_be_plain_cpp();
  }
  probe->is_running = false;
  return probe->tracer;
}

/// A condition as one bool without dimensions.
constexpr Tensor condition_of(const Operand& condition, const Origin& origin) {
  if (!condition.is_tensor) return tensor_of(condition.scalar, DType::boolean, origin.where);
  const Tensor& x = *condition.tensor;
  if (ranges::any_of(raw_shape(x), [](i64 size) { return size != 1; }))
    reject(x, origin, "the condition must have one element, and has shape ", raw_shape(x));
  if (x.dim() == 0) return cast(x, DType::boolean, origin.where);
  return cast(bind(Op::reshape, origin.where, {x}), DType::boolean, origin.where);
}

/// Leaves that are nested as `like` is, from the tensors that start at `first`.
constexpr Leaves refilled(Leaves like, const Pool<Tensor>& tensors, int first = 0) {
  for (Tensor& tensor : like.tensors) tensor = tensors[first++];
  return like;
}

template <class T>
constexpr T assemble(const Leaves& like, const Pool<Tensor>& tensors, Location where, int first = 0) {
  return LeafReader{refilled(like, tensors, first), where}.read<T>();
}

constexpr Leaves joined(Leaves a, const Leaves& b) {
  a.tensors.append(b.tensors.begin(), b.tensors.size());
  a.layout.append(b.layout.begin(), b.layout.size());
  return a;
}

/// A scan's step on leaves: (carried, slices) to (carried, outputs).
struct ScanStep {
  Leaves carried;
  Leaves outputs;
};

constexpr Type with_first_dim(const Type& type, i64 size) {
  Type result{type.dtype, {size}};
  for (int dim = 0; dim < type.shape.rank && dim + 1 < max_rank; ++dim)
    result.shape[result.shape.rank++] = type.shape[dim];
  return result;
}

/// Stands in for a slice of `x`, which may have none.
constexpr Tensor any_slice(const Tensor& x) { return zeros(without_first_dim(content_of(x).type).shape, x.dtype()); }

WICK_LAZY constexpr void check_scanned(const Leaves& xs, const Origin& origin) {
  if (xs.tensors.empty()) reject(Symbol{}, origin, "needs a tensor to run along");
  for (const Tensor& x : xs.tensors) {
    if (x.dim() == 0) return reject(x, origin, "a scalar has no dimension to run along");
    require_for_loop(xs.tensors[0], x, 0, scanned_length_rule, origin.where);
  }
}

template <class Body>
ScanStep scan_eagerly(Body& step, const Leaves& start, const Leaves& xs, const Origin& origin) {
  const i64 length = xs.tensors[0].size(0).value();
  ScanStep result{start, {}};
  Pool<Pool<Tensor>> rows;
  // With nothing to run along, the body still has to say what types it gives.
  const Scoped dry_run{context.is_dry, context.is_dry || length == 0};
  for (i64 index = 0; index < std::max<i64>(length, 1); ++index) {
    Pool<Tensor> arguments = result.carried.tensors;
    for (const Tensor& x : xs.tensors) arguments.push(length == 0 ? any_slice(x) : select({x, origin.where}, 0, index));
    const ScanStep next = step(arguments);
    check_carried(start, next.carried, origin);
    if (length > 0) result.carried = next.carried;
    if (index > 0) check_carried(result.outputs, next.outputs, origin);
    result.outputs = next.outputs;
    rows.resize(next.outputs.tensors.size());
    for (int output = 0; output < rows.size(); ++output) rows[output].push(next.outputs.tensors[output]);
  }
  for (int output = 0; output < rows.size(); ++output)
    result.outputs.tensors[output] = narrow(stack({rows[output], origin.where}), 0, 0, length);
  return result;
}

template <class Body>
constexpr ScanStep trace_scan(Handler& tracer, Body& step, const Leaves& start, const Leaves& xs,
                              const Origin& origin) {
  ControlNode node{tracer, NodeKind::scan, 1, origin, &scan_operators};
  node.add_operands(joined(start, xs).tensors);
  Types arguments = types_of(start);
  for (const Type& type : types_of(xs)) arguments.push(without_first_dim(type));
  ScanStep result;
  node.trace_region(arguments, [&](const Pool<Tensor>& placeholders) {
    result = step(placeholders);
    node.check_body(refilled(start, placeholders), result.carried);
    return joined(result.carried, result.outputs);
  });
  Types results = types_of(start);
  for (const Type& type : types_of(result.outputs)) {
    if (type.shape.rank == max_rank) node.fail("the stacked result would have more than ", max_rank, " dimensions");
    node.add_sizes_of(type);
    results.push(with_first_dim(type, raw_shape(xs.tensors[0])[0]));
  }
  const Pool<Tensor> tensors = node.finish(results, start.tensors.size());
  return {refilled(start, tensors), refilled(result.outputs, tensors, start.tensors.size())};
}

}  // namespace detail

/// `then()` if the one element of `condition` is not zero, and else `otherwise()`. Only that one runs. They give the
/// same nesting of the same types, or nothing.
template <class Then, class Otherwise>
constexpr auto cond(const detail::Operand& condition, Then then, Otherwise otherwise,
                    detail::Location where = detail::here()) {
  using Result = detail::Plain<decltype(then())>;
  static_assert(std::is_same_v<Result, detail::Plain<decltype(otherwise())>>, "both branches of cond return one type");
  const detail::Origin origin{"cond", where};
  const auto run = [&](bool first) -> Result {
    if (first) return then();
    return otherwise();
  };
  if (!condition.is_tensor && !condition.scalar.is_symbolic()) return run(condition.scalar.value<bool>());
  const Tensor test = detail::condition_of(condition, origin);
  detail::Handler* tracer = detail::tracer_of(test);
  if (!std::is_constant_evaluated() && (!tracer || detail::is_plain(test))) return run(test.item<bool>(where));
  const auto branch = [&](bool first) { return detail::leaves_of_call([&] { return run(first); }); };
  if (!tracer) {
    tracer = detail::probe_for_tracer({}, [&](const detail::Leaves&) {
      detail::Leaves all = branch(true);
      return detail::joined(all.add(test), branch(false));
    });
    if (!tracer) return run(true);
  }
  detail::ControlNode node{*tracer, NodeKind::cond, 2, origin};
  node.add_operands(detail::Pool<Tensor>{1, test});
  const detail::Leaves first = node.trace_region({}, [&](const auto&) { return branch(true); });
  const detail::Leaves second = node.trace_region({}, [&](const auto&) { return branch(false); });
  return detail::assemble<Result>(first, node.finish(node.join(first, second)), where);
}

/// Replaces `value`, at first `start`, by `body(value)` for as long as `test(value)` holds. The value keeps its type.
template <class Test, class Body, class Start>
constexpr detail::Plain<Start> while_loop(Test test, Body body, const Start& start,
                                          detail::Location where = detail::here()) {
  using detail::Leaves;
  using Carried = detail::Plain<Start>;
  const detail::Origin origin{"while_loop", where};
  Leaves first;
  first.add(start, where);
  const auto value_of = [&](const detail::Pool<Tensor>& tensors) {
    return detail::assemble<Carried>(first, tensors, where);
  };
  const auto run_test = [&](const detail::Pool<Tensor>& tensors) {
    return Leaves{detail::Pool<Tensor>{1, detail::condition_of(test(value_of(tensors)), origin)}, {}};
  };
  const auto run_body = [&](const detail::Pool<Tensor>& tensors) {
    return detail::leaves_of_call([&] { return Carried(body(value_of(tensors))); });
  };

  detail::Handler* tracer = detail::tracer_in(first);
  if (!tracer && !std::is_constant_evaluated()) {
    Leaves current = first;
    while (run_test(current.tensors).tensors[0].template item<bool>(where) && !detail::context.is_dry) {
      current = run_body(current.tensors);
      detail::check_carried(first, current, origin);
    }
    // A traced loop has no gradient, so an eager one has none either.
    if (detail::context.observer) detail::context.observer->left("while_loop", "", {}, current.tensors, where);
    return value_of(current.tensors);
  }
  if (!tracer) {
    tracer = detail::probe_for_tracer(first, [&](const Leaves& stand_ins) {
      const Leaves tested = run_test(stand_ins.tensors);
      return detail::joined(tested, run_body(stand_ins.tensors));
    });
    if (!tracer) return value_of(run_body(first.tensors).tensors);
  }
  detail::ControlNode node{*tracer, NodeKind::loop, 2, origin};
  node.add_operands(first.tensors);
  node.trace_region(detail::types_of(first), run_test);
  node.trace_region(detail::types_of(first), [&](const detail::Pool<Tensor>& placeholders) {
    Leaves next = run_body(placeholders);
    node.check_body({placeholders, first.layout}, next);
    return next;
  });
  return value_of(node.finish(detail::types_of(first)));
}

/// Runs `body(carried, x)` on each slice `x` along the first dimension of `xs`. It gives a pair: the next carried value
/// and an output. The result is the last carried value and the outputs stacked along a new first dimension.
template <class Body, class Start, class Xs>
constexpr auto scan(Body body, const Start& start, const Xs& xs, detail::Location where = detail::here()) {
  using detail::Leaves;
  using Carried = detail::Plain<Start>;
  using Slice = detail::Plain<Xs>;
  using Output = detail::Plain<std::tuple_element_t<1, std::invoke_result_t<Body&, Carried, Slice>>>;
  const detail::Origin origin{"scan", where};
  Leaves first;
  Leaves inputs;
  first.add(start, where);
  detail::check_scanned(inputs.add(xs, where), origin);
  const auto step = [&](const detail::Pool<Tensor>& tensors) {
    Carried carried = detail::assemble<Carried>(first, tensors, where);
    const auto given = body(carried, detail::assemble<Slice>(inputs, tensors, where, first.tensors.size()));
    detail::ScanStep next;
    next.carried.add(Carried(std::get<0>(given)), where);
    next.outputs.add(std::get<1>(given), where);
    return next;
  };
  const auto pair_of = [where](const detail::ScanStep& last) {
    return std::pair{detail::LeafReader{last.carried, where}.read<Carried>(),
                     detail::LeafReader{last.outputs, where}.read<Output>()};
  };

  detail::Handler* tracer = detail::tracer_in(detail::joined(first, inputs));
  if (!tracer && !std::is_constant_evaluated()) return pair_of(detail::scan_eagerly(step, first, inputs, origin));
  if (!tracer) {
    Leaves sample = first;
    for (const Tensor& x : inputs.tensors) sample.tensors.push(detail::any_slice(x));
    detail::ScanStep tried;
    tracer = detail::probe_for_tracer(sample, [&](const Leaves& stand_ins) {
      tried = step(stand_ins.tensors);
      return detail::joined(tried.carried, tried.outputs);
    });
    if (!tracer) {
      for (Tensor& output : tried.outputs.tensors)
        output = expand(
            output, detail::with_first_dim(detail::content_of(output).type, inputs.tensors[0].size(0).value()).shape);
      return pair_of(tried);
    }
  }
  return pair_of(detail::trace_scan(*tracer, step, first, inputs, origin));
}

}  // namespace wick
