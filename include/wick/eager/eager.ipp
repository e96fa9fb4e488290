// Running one call: its shape rule, its memory, and its kernel.
#pragma once

#include <wick/eager/eager.hpp>
#include <wick/eager/recycler.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/kernels/table.hpp>
#include <wick/platform/float_mode.hpp>

namespace wick::detail {

/// Whether the result may take the memory of the first operand: see `Donation`.
inline bool can_overwrite(const PrimitiveCall& call, const Type& result) {
  if (!context.donor || call.input_count == 0 || call.inputs[0] != context.donor) return false;
  const Content& content = content_of(*context.donor);
  return !context.observer && !context.tracer && content.kind == Content::Kind::real &&
         content.role == Content::Role::value && content.type == result && content.storage().is_exclusive();
}

WICK_DECL void run_eagerly(const PrimitiveCall& call, Tensor* results) {
  const bool has_routines = call.op != custom_op &&
                            (call.op->kernel->add_routines != add_no_routines || call.op.built_in().add_more_routines);
  run_on_instruction_set(has_routines ? value_or_raise(kernels::choose_instruction_set()) : 0, call, results);
}

WICK_DECL void run_on_instruction_set(int instruction_set, const PrimitiveCall& call, Tensor* results) {
  const FloatMode mode;
  const Origin origin = call.origin();
  const Operator& op = call.description();
  // Operands, then results. Few calls have more than fit on the stack.
  constexpr int usual = 8;
  void* few_data[usual];
  const Type* few_types[usual];
  const int count = call.input_count + op.outputs;
  Pool<void*> many_data{count > usual ? count : 0};
  Pool<const Type*> many_types{many_data.size()};
  void** const data = count > usual ? many_data.begin() : few_data;
  const Type** const types = count > usual ? many_types.begin() : few_types;
  for (int i = 0; i < call.input_count; ++i) {
    const Content& content = real_content(*call.inputs[i], origin);
    data[i] = content.storage().data();
    types[i] = &content.type;
  }
  i64 attributes[max_attributes + 1]{};
  for (int i = 0; i < call.attribute_count; ++i) {
    if (call.attributes[i].is_symbolic) handler_of(*call.attributes[i].symbol->link, origin);
    attributes[i] = call.attributes[i].bits;
  }

  Text error;
  Type outputs[max_outputs];
  if (!infer(op, {types, call.input_count, attributes, call.attribute_count, outputs, &error}))
    raise_at(origin, error.view());
  if (op.is_view) {
    results[0] = Tensor{{outputs[0], real_content(*call.inputs[0], origin).cell, 0, Content::Kind::real}};
    return;
  }

  const auto reserve = [&origin](std::size_t bytes) {
    Ref<Storage> storage = allocate_recycled(bytes);
    if (!storage) raise_at(origin, Text{}.write("out of memory for ", bytes, " bytes").view());
    return storage;
  };
  Ref<Storage> storages[max_outputs];
  for (int i = 0; i < op.outputs; ++i) {
    storages[i] = can_overwrite(call, outputs[i]) ? Ref<Storage>::share(&content_of(*context.donor).storage())
                                                  : reserve(outputs[i].bytes());
    data[call.input_count + i] = storages[i]->data();
    types[call.input_count + i] = &outputs[i];
  }

  kernels::Simd simd = kernels::start_table(instruction_set);
  add_routines_of(call.op, simd);
  Task task;
  task.data = data;
  task.types = types;
  task.input_count = call.input_count;
  task.attributes = attributes;
  task.attribute_count = call.attribute_count;
  task.simd = &simd;
  task.error = &error;
  const Kernel& kernel = *call.op->kernel;
  const std::size_t plan_bytes = align_up(kernel.plan_bytes);
  const Needs needs = kernel.measure ? kernel.measure(task) : Needs{};
  const Ref<Storage> work = reserve(plan_bytes + needs.all_scratch());
  task.plan = work->data();
  task.scratch = work->data() + plan_bytes;
  task.thread_scratch = work->data() + plan_bytes + needs.thread_scratch_start();
  if (context.is_dry)
    for (int i = 0; i < op.outputs; ++i) std::fill_n(storages[i]->data(), storages[i]->size(), 0);
  else if (!kernel.prepare(task)(task)) raise_at(origin, error.view());
  for (int i = 0; i < op.outputs; ++i) results[i] = make_tensor(outputs[i], storages[i]);
}

}  // namespace wick::detail
