#pragma once

#include <vector>

#include <wick/eager/eager.hpp>
#include <wick/kernels/table.hpp>
#include <wick/platform/float_mode.hpp>

namespace wick::detail {

WICK_DECL void run_eagerly(const Call& call, Tensor* results) {
  const Catalogue& catalogue = call.catalogue ? *call.catalogue : kernels::catalogue_with();
  run_with(catalogue, *value_or_raise(kernels::choose_simd(catalogue)), call, results);
}

WICK_DECL void run_with(const Catalogue& catalogue, const kernels::Simd& simd, const Call& call, Tensor* results) {
  const FloatMode mode;
  const Origin origin = call.origin();
  const Operator& op = call.description();
  std::vector<void*> data;
  std::vector<const Type*> types;
  data.reserve(static_cast<std::size_t>(call.input_count) + max_outputs);
  types.reserve(data.capacity());
  for (int i = 0; i < call.input_count; ++i) {
    const Content& content = real_content(*call.inputs[i], origin);
    data.push_back(content.storage().data());
    types.push_back(&content.type);
  }
  i64 attributes[max_attributes + 1]{};
  for (int i = 0; i < call.attribute_count; ++i) {
    if (call.attributes[i].is_symbolic) handler_of(*call.attributes[i].symbol->link, origin);
    attributes[i] = call.attributes[i].bits;
  }

  Text error;
  Type outputs[max_outputs];
  if (!infer(op, {types.data(), call.input_count, attributes, call.attribute_count, outputs, &error}))
    raise_at(origin, error.view());
  if (op.is_view) {
    results[0] = Tensor{{outputs[0], real_content(*call.inputs[0], origin).cell, 0, Content::Kind::real}};
    return;
  }

  const auto reserve = [&origin](std::size_t bytes) {
    Ref<Storage> storage = Storage::allocate(bytes);
    if (!storage) raise_at(origin, Text{}.write("out of memory for ", bytes, " bytes").view());
    return storage;
  };
  Ref<Storage> storages[max_outputs];
  for (int i = 0; i < op.outputs; ++i) {
    storages[i] = reserve(outputs[i].bytes());
    data.push_back(storages[i]->data());
    types.push_back(&outputs[i]);
  }

  Task task;
  task.data = data.data();
  task.types = types.data();
  task.input_count = call.input_count;
  task.attributes = attributes;
  task.attribute_count = call.attribute_count;
  task.simd = &simd;
  task.error = &error;
  const Kernel* const found = call.op == custom_op ? call.custom->kernel : kernels::find_kernel(call.op, catalogue);
  if (!found) raise_at(origin, "only a graph can apply a fused operator");
  const Kernel& kernel = *found;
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
