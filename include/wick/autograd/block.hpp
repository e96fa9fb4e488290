// A branch or a loop's body as a function without effects, which the backward pass runs again.
#pragma once

#include <wick/autograd/tape.hpp>

namespace wick::detail {

/// `items` at the places that are `chosen`, and `gap` at the others.
template <class T>
std::vector<T> placed(const std::vector<T>& items, const Flags& chosen, const T& gap) {
  std::vector<T> all;
  for (std::size_t next = 0; const char flag : chosen) all.push_back(flag != 0 ? items[next++] : gap);
  return all;
}

/// Its tensors belong to a region that is closed. They serve as names, and for their types.
WICK_LAZY struct Block {
  Tensors parameters;  ///< The placeholders, the slots that a loop writes, and what is captured from outside.
  Tensors saved;       ///< What cannot be computed again: the results of calls and of inner control flow.
  std::vector<TapeEntry> entries;
  Tensors outputs;  ///< With the last values of the slots that are written.

  /// Which outputs are active, given which parameters are.
  Flags spread(const Flags& active) const { return active_values(active).flags_for(outputs); }

  /// Which of the active parameters may get a gradient, given which outputs have one.
  Flags reach(const Flags& active, const Flags& has_gradient) const {
    const TensorSet<> is_active = active_values(active);
    TensorSet<> reached;
    for (std::size_t index = 0; index < outputs.size(); ++index)
      if (has_gradient[index] != 0 && is_active.contains(outputs[index])) reached.insert(outputs[index]);
    for (std::size_t index = entries.size(); index-- > 0;)
      if (has_any(reached.flags_for(entries[index].results)))
        reached.insert(entries[index].inputs, is_active.flags_for(entries[index].inputs));
    return reached.flags_for(parameters);
  }

  /// Traces the block again and then its backward pass. Gives the adjoints of the `wanted` arguments, and gaps for the
  /// others. Without gradients, only the conditions on which the uses depend are left of it.
  Adjoints pull(Tensors arguments, const Tensors& saved_values, const Flags& wanted, const Adjoints& of_outputs,
                BackwardPass& pass) const {
    Tape<> tape{Tape<>::Kind::gradient};
    for (std::size_t index = 0; index < arguments.size(); ++index)
      if (wanted[index] != 0) arguments[index] = tape.watch(arguments[index]);
    const Adjoints found = tape.pull(run(arguments, saved_values, tape), of_outputs, pass);
    return {placed(found.gradients, wanted, Tensor{}), placed(found.uses, wanted, Scalar{false})};
  }

 private:
  TensorSet<> active_values(const Flags& active) const {
    TensorSet<> values;
    values.insert(parameters, active);
    for (const TapeEntry& entry : entries)
      if (const Flags inputs = values.flags_for(entry.inputs); has_any(inputs))
        values.insert(entry.results, entry.derivative->spread(entry, inputs));
    return values;
  }

  /// The trace drops whatever of this the backward pass does not read.
  Tensors run(const Tensors& arguments, const Tensors& saved_values, Tape<>& tape) const {
    TensorMap<Tensor> twins;
    const auto pair_up = [&](const Tensors& names, const Tensors& values) {
      for (std::size_t index = 0; index < names.size(); ++index) twins[names[index]] = values[index];
    };
    // A twin is equal to its original, so it takes that one's names for dynamic sizes, which the attributes use.
    const auto twins_of = [&](Tensors names) {
      for (Tensor& name : names) {
        const auto found = twins.find(name);
        if (found == twins.end()) continue;
        Content twin = content_of(context.tracer->lift(found->second));
        twin.type = content_of(name).type;
        name = Tensor{twin};
      }
      return names;
    };
    pair_up(parameters, arguments);
    pair_up(saved, saved_values);
    for (const TapeEntry& entry : entries) {
      const Tensors inputs = twins_of(entry.inputs);
      if (entry.derivative->is_repeatable()) {
        pair_up(entry.results, entry.derivative->repeat(inputs));
        continue;
      }
      Tensors results = twins_of(entry.results);
      for (Tensor& result : results) result = unlinked(result);
      pair_up(entry.results, results);
      tape.record({entry.derivative, inputs, results, twins_of(entry.kept)});
    }
    return twins_of(outputs);
  }
};

}  // namespace wick::detail
