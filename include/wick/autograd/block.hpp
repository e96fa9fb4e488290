// A branch or a loop's body as a function without effects, which the way back runs again.
#pragma once

#include <wick/autograd/tape.hpp>

namespace wick::detail {

/// Its tensors belong to a region that is closed. They serve as names, and for their types.
struct Block {
  Tensors parameters;  ///< The placeholders, the slots that a loop writes, and what is captured from outside.
  Tensors saved;       ///< What cannot be computed again: the results of calls and of inner control flow.
  std::vector<TapeEntry> entries;
  Tensors outputs;  ///< With the last values of the slots that are written.

  /// Which outputs are active, given which parameters are.
  Flags spread(const Flags& active) const { return active_values(active).flags_for(outputs); }

  /// Which of the active parameters may get a gradient, given which outputs have one.
  Flags reach(const Flags& active, const Flags& has_gradient) const {
    const TensorSet is_active = active_values(active);
    TensorSet reached;
    const auto arrive = [&](const Tensor& value) { is_active.contains(value) && reached.insert(value); };
    for (std::size_t index = 0; index < outputs.size(); ++index)
      if (has_gradient[index] != 0) arrive(outputs[index]);
    for (std::size_t index = entries.size(); index-- > 0;)
      if (has_any(reached.flags_for(entries[index].results))) std::ranges::for_each(entries[index].inputs, arrive);
    return reached.flags_for(parameters);
  }

  /// Traces the block again and then its way back. Gives the gradients of the `wanted` arguments, and no others.
  Tensors pull(Tensors arguments, const Tensors& saved_values, const Flags& wanted, const Tensors& gradients,
               BackwardPass& pass) const {
    Tape tape{Tape::Kind::gradient};
    const Tensors results = run(std::move(arguments), saved_values, wanted, tape);
    return placed(tape.pull(results, gradients, pass), wanted, Tensor{});
  }

  /// Traces the block again, for the conditions in it. Says which of the `wanted` arguments are used.
  Uses uses(Tensors arguments, const Tensors& saved_values, const Flags& wanted, const Uses& of_outputs) const {
    Tape tape{Tape::Kind::gradient};
    const Tensors results = run(std::move(arguments), saved_values, wanted, tape);
    tape.track_uses(results, of_outputs);
    BackwardPass idle;
    tape.pull({}, {}, idle);
    return placed(tape.watched_uses(), wanted, Scalar{false});
  }

 private:
  /// `items` at the places that are `chosen`, and `gap` at the others.
  template <class T>
  static std::vector<T> placed(const std::vector<T>& items, const Flags& chosen, const T& gap) {
    std::vector<T> all;
    for (std::size_t next = 0; const char flag : chosen) all.push_back(flag != 0 ? items[next++] : gap);
    return all;
  }

  TensorSet active_values(const Flags& active) const {
    TensorSet values;
    values.insert(parameters, active);
    for (const TapeEntry& entry : entries)
      if (const Flags inputs = values.flags_for(entry.inputs); has_any(inputs))
        values.insert(entry.results, entry.derivative->spread(entry, inputs));
    return values;
  }

  /// The trace drops whatever of this the way back does not read.
  Tensors run(Tensors arguments, const Tensors& saved_values, const Flags& watched, Tape& tape) const {
    for (std::size_t index = 0; index < arguments.size(); ++index)
      if (watched[index] != 0) arguments[index] = tape.watch(arguments[index]);
    TensorMap twins;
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
