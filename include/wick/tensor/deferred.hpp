// Calls that constant evaluation keeps until a tracer meets them.
#pragma once

#include <wick/tensor/call.hpp>

namespace wick::detail {

/// A search for the tracer, by control flow that starts from constants. The tracer answers when it meets one of them.
struct Probe final : Shared {
  Handler* tracer = nullptr;
  bool is_running = true;
  constexpr ~Probe() override {}  // NOLINT(modernize-use-equals-default)
};

/// A call that has no symbolic operand, made in constant evaluation. There is no current tracer there to hand it to,
/// so it waits until a tracer meets one of its results.
struct Deferred final : Shared {
  Primitive op{};
  Location where;
  Pool<Tensor> inputs;
  Pool<Word> attributes;

  Text error;  ///< Reported when it is met, since only then is the module path known.
  Origin error_origin;

  Pool<Ref<Probe>> probes;  ///< Those that it depends on.
  Handler* replayed_by = nullptr;
  int first_value = -1;

  // Constant evaluation allows 512 nested calls, so a long chain is taken apart in a loop.
  constexpr ~Deferred() override {
    while (!inputs.empty()) {
      Ref<Shared> cell;
      if (const Content& last = content_of(inputs.back()); last.kind == Content::Kind::deferred) cell = last.cell;
      inputs.back() = Tensor{};
      inputs.pop();
      if (!cell || !cell->is_unique()) continue;
      Pool<Tensor>& theirs = static_cast<Deferred&>(*cell).inputs;
      for (; !theirs.empty(); theirs.pop()) {
        inputs.push(theirs.back());
        theirs.back() = Tensor{};
      }
    }
  }
};

constexpr Deferred& deferred_of(const Content& content) { return static_cast<Deferred&>(*content.cell); }

constexpr void defer(const PrimitiveCall& call, Tensor* results) {
  if (Text error; call.op == Op::full) {
    Content filled{.kind = Content::Kind::filled, .fill = call.attributes[1].bits};
    if (infer(call, &filled.type, error)) {
      results[0] = Tensor{filled};
      return;
    }
  }
  auto* deferred = new Deferred;
  const Ref<Shared> cell{deferred};
  deferred->op = call.op;
  deferred->where = call.where;
  for (int i = 0; i < call.input_count; ++i) {
    deferred->inputs.push(*call.inputs[i]);
    if (content_of(*call.inputs[i]).kind != Content::Kind::deferred) continue;
    for (const Ref<Probe>& probe : deferred_of(content_of(*call.inputs[i])).probes)
      if (ranges::none_of(deferred->probes, [&](const Ref<Probe>& known) { return known.get() == probe.get(); }))
        deferred->probes.push(probe);
  }
  for (int i = 0; i < call.attribute_count; ++i) deferred->attributes.push(call.attributes[i].bits);
  Type types[max_outputs]{};
  const bool accepted = infer(call, types, deferred->error);
  deferred->error_origin = call.origin();
  for (int i = 0; i < call.description().outputs; ++i)
    results[i] = Tensor{{accepted ? types[i] : Type{}, cell, i, Content::Kind::deferred}};
}

}  // namespace wick::detail
