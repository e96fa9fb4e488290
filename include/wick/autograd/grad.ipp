#pragma once

#include <wick/autograd/grad.hpp>
#include <wick/autograd/region_recorder.hpp>
#include <wick/trace/record.hpp>
#include <wick/trace/replay.hpp>

namespace wick::detail {

/// While it lives, members hold other values, which are equal to their own. One that is assigned keeps its new value.
WICK_LAZY class StandIns {
 public:
  StandIns() = default;
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() {
    for (const auto& [member, stand_in, own] : replaced_)
      if (holds(*member, stand_in)) hold(*member, own);
  }

  void put(TensorMember& member, const Tensor& stand_in) {
    replaced_.push_back({&member, stand_in, member});
    hold(member, stand_in);
  }

 private:
  struct Replaced {
    TensorMember* member;
    Tensor stand_in;
    Tensor own;
  };

  // A slot of the traced module stays one, so that it can still be assigned.
  static bool is_slot(const TensorMember& member) { return content_of(member).kind == Content::Kind::slot; }

  static bool holds(const TensorMember& member, const Tensor& value) {
    if (!is_slot(member)) return Identity{member} == Identity{value};
    return !current_tracer()->has_failed() &&
           current_tracer()->recorder.read(content_of(member).id) == static_cast<Value>(content_of(value).id);
  }

  static void hold(TensorMember& member, const Tensor& value) {
    if (is_slot(member))
      current_tracer()->recorder.substitute(content_of(member).id, static_cast<Value>(content_of(value).id));
    else exchange_content(member, content_of(value));
  }

  List<Replaced> replaced_;
};

/// The parameters that get gradients.
WICK_LAZY List<NamedSlot> learned_slots(const Tree& tree, Location where) {
  List<NamedSlot> learned;
  for (int member = 0; member < tree.sites.size(); ++member) {
    const MemberRecord& record = tree.type.members[member];
    TensorMember* slot = tree.sites[member].slot;
    if (record.kind != MemberKind::parameter || record.is_frozen()) continue;
    const Text path = tree.type.path(member);
    if (!is_floating(record.type.dtype))
      reject(Symbol{}, {"grad", where}, path, " is ", record.type.dtype,
             ", and only f32 and f64 have gradients; freeze it");
    if (context.tracer && !content_of(*slot).is_traced())
      reject(Symbol{}, {"grad", where}, path,
             " is behind an interface, or not in the module tree being traced; freeze it, or make its module a member");
    if (!slot->is_loaded()) reject(Symbol{}, {"grad", where}, path, ": ", unloaded_cause);
    learned.push_back({std::string{path.view()}, record.kind, slot});
  }
  return learned;
}

WICK_LAZY void require_loss(const Tensor& loss, Location where) {
  const Origin origin{"grad", where};
  if (!loss.defined()) raise_at(origin, "the function's result must be a tensor, or start with one");
  if (!is_floating(loss.dtype()) || ranges::any_of(raw_shape(loss), [](i64 size) { return size != 1; }))
    reject(loss, origin, "the function must give one floating element, not ", content_of(loss).type);
}

/// A trace drops what no result needs, and its refusals with it. A check that always holds keeps `loss` computed.
WICK_LAZY void keep_computed(const Tensor& loss, Location where) {
  const Tensor value = reshape(detach(loss), {});
  context.tracer->check(!(value < value), Op::check, {}, "the loss is computed", where);
}

/// Zeros for every parameter would let a training run go on without learning. To freeze them all is a choice.
WICK_LAZY void require_some_use(const Uses& uses, Location where) {
  if (context.is_dry || uses.empty() || !ranges::all_of(uses, is_never)) return;
  raise_at({"grad", where},
           "no parameter of the module reaches the loss: call the module inside the function, and capture it by "
           "reference, since a copy has its own parameters");
}

WICK_LAZY void require_differentiable(Span<Tensor* const> tensors, const Origin& origin) {
  for (const Tensor* tensor : tensors) {
    if (!tensor->defined()) raise_at(origin, undefined_cause);
    if (!is_floating(tensor->dtype()))
      reject(*tensor, origin, "only f32 and f64 have gradients, not ", content_of(*tensor).type);
  }
}

/// One backward pass: what `pull(pass)` gives, with zeros where a watched tensor got no gradient. Then the callbacks
/// run.
template <class Recording, class Pull>
Adjoints run_backward(const Recording& tape, const Pull& pull) {
  struct Running {
    Ref<BackwardPass> pass{new BackwardPass};
    ~Running() {
      pass->is_running = false;
      pass->callbacks.clear();
      pass->kept_alive.clear();
    }
  } const running;
  Adjoints found = pull(*running.pass);
  for (std::size_t index = 0; index < found.gradients.size(); ++index)
    found.gradients[index] = gradient_for(tape.watched()[index], found.gradients[index]);
  // A callback may queue another.
  while (!running.pass->callbacks.empty())
    for (const std::function<void()>& callback : std::exchange(running.pass->callbacks, {})) callback();
  return found;
}

WICK_LAZY_DECL std::pair<std::vector<Tensor>, Gradients> gradients_of(Span<Tensor* const> variables, const Tree* tree,
                                                                      const std::function<Tensor()>& function,
                                                                      Location where) {
  require_differentiable(variables, {"grad", where});
  const List<NamedSlot> learned = tree ? learned_slots(*tree, where) : List<NamedSlot>{};

  Tape<> tape{Tape<>::Kind::gradient, RegionRecorder<>::start};
  for (Tensor* variable : variables) *variable = tape.watch(*variable);
  Tensor loss;
  {
    StandIns<> stand_ins;
    for (const NamedSlot& slot : learned) stand_ins.put(*slot.member, tape.watch(*slot.member));
    loss = function();
  }
  require_loss(loss, where);
  if (tape.may_fail()) keep_computed(loss, where);

  auto [found, uses] = run_backward(tape, [&](BackwardPass& pass) {
    Adjoints pulled = tape.pull({loss}, {{full(loss.sizes(), 1, loss.dtype())}, {tree != nullptr}}, pass);
    if (tree && variables.empty()) require_some_use(pulled.uses, where);
    return pulled;
  });

  std::vector<Gradients::Entry> entries;
  entries.reserve(learned.size());
  for (std::size_t index = variables.size(); index < found.size(); ++index)
    entries.push_back({learned[entries.size()].path, found[index], uses[index]});
  found.resize(variables.size());
  return {std::move(found), Gradients{std::move(entries)}};
}

/// Gives the graph that is being traced the arguments of `source`, with their names, dimensions and defaults.
WICK_LAZY std::vector<Tensor> declare_inputs_like(GraphTracer& tracer, const Ir& source) {
  Ir& ir = tracer.ir();
  ir.characters = source.characters;
  ir.input_layout = source.input_layout;
  ir.inputs = source.inputs;
  ir.classes = source.classes;
  ir.field_names = source.field_names;
  ir.method = source.method;
  tracer.declare_dimensions_of(source);
  std::vector<Tensor> inputs;
  for (const Value input : inputs_of(source, Region::root)) {
    const NodeRecord& original = source.producer(input);
    inputs.push_back(tracer.input_like(source.type(input), source.text(original.name), source.text(original.key)));
  }
  return inputs;
}

/// Replays the graph, under a tape, into a new trace.
WICK_LAZY_DECL Graph differentiate_graph(const Graph& graph, const GradientOptions& options, bool with_value) {
  const Ir& source = ir_of(graph);
  const Graph::Values placeholders = graph.inputs();
  if (options.inputs.empty() && !options.parameters) raise("grad: the options choose neither inputs nor parameters");
  for (const int input : options.inputs) {
    if (input < 0 || input >= std::ssize(placeholders))
      raise("grad: there is no input ", input, ": the graph has ", placeholders.size());
    if (ranges::count(options.inputs, input) > 1) raise("grad: input ", input, " is listed twice");
  }

  // The module is gone, so the tracer gets slots that have only a type.
  Tree module{source.module, {}};
  std::vector<TensorMember> slots;
  slots.reserve(static_cast<std::size_t>(module.type.members.size()));
  for (const MemberRecord& record : module.type.members)
    module.sites.push({&record, has_slot(record.kind) ? &slots.emplace_back(record.type) : nullptr});
  GraphTracer tracer{module, source.frames[0].method};
  std::vector<Tensor> inputs = declare_inputs_like(tracer, source);
  Pool<Tensor*> variables;
  for (const int input : options.inputs) variables.push(inputs.data() + input);
  std::vector<Tensor> values;
  const auto replay = [&] {
    values = Replay<>{graph, module}.run(inputs);
    return values.empty() ? Tensor{} : values[0];
  };
  const auto [for_inputs, for_parameters] = gradients_of(variables, options.parameters ? &module : nullptr, replay, {});

  Leaves results;
  std::vector<std::string> names;
  const auto give = [&](const Tensor& tensor, std::string name) {
    while (ranges::count(names, name) > 0) name += '_';
    results.tensors.push(tensor);
    names.push_back(std::move(name));
  };
  for (int index = 0; with_value && index < std::ssize(values); ++index)
    give(values[static_cast<std::size_t>(index)],
         index < source.output_names.size() ? std::string{source.text(source.output_names[index])} : "output");
  const std::map<Value, std::string> shown = graph.names();
  for (std::size_t index = 0; index < for_inputs.size(); ++index)
    give(for_inputs[index], "grad." + shown.at(placeholders[static_cast<std::size_t>(options.inputs[index])]));
  for (const auto& [name, gradient] : for_parameters) give(gradient, "grad." + name);
  finish(tracer, results);
  Graph result{std::move(tracer.ir())};
  result.set_outputs(result.outputs(), names);
  return result;
}

}  // namespace wick::detail
