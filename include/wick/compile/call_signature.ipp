#pragma once

#include <wick/compile/call_signature.hpp>
#include <wick/trace/record.hpp>

namespace wick::detail {

WICK_DECL void CallSignature::normalize() {
  Pool<int> before;
  for (Type& type : inputs) {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (type.label(dim) < Type::first_named) continue;
      const auto number = static_cast<int>(ranges::find(before, type.label(dim)) - before.begin());
      if (number == before.size()) before.push(type.label(dim));
      type.set_label(dim, Type::first_named + number);
    }
  }
}

WICK_DECL std::string CallSignature::function_name() const {
  Text text;
  text << method << '(';
  for (const Type& type : inputs) {
    text << (&type == inputs.data() ? "" : ", ") << type.dtype << '[';
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      text << (dim > 0 ? ", " : "");
      if (type.label(dim) >= Type::first_named) text << 'd' << type.label(dim) - Type::first_named;
      text << (type.label(dim) == Type::fixed ? "" : "<=") << type.shape[dim];
    }
    text << ']';
  }
  for (const int length : layout) text << "; " << length;
  return std::string{(text << ')').view()};
}

/// Adds a placeholder for each input of the signature.
WICK_LAZY Leaves placeholders_for(GraphTracer& tracer, const CallSignature& signature) {
  Leaves arguments{{}, signature.layout};
  for (const Type& type : signature.inputs) {
    for (int dim = 0; dim < type.shape.rank; ++dim)
      if (const int next = tracer.named_sizes.size(); type.label(dim) == Type::first_named + next)
        tracer.declare_dimension(Text{}.write('d', next).view(), type.shape[dim]);
    Text name;
    arguments.tensors.push(tracer.input_like(type, write_argument_name(name, {}, arguments.tensors.size()).view()));
  }
  tracer.ir().input_layout = signature.layout;
  return arguments;
}

WICK_LAZY_DECL Graph trace_signature(const AnyModule& module, const CallSignature& signature) {
  const Span<const char* const> names = module.method_names();
  const auto name = ranges::find(names, signature.method);
  if (name == names.end()) raise("the module has no method ", signature.method);
  const Ref<AnyModule> copy = module.clone();
  GraphTracer tracer{tree_of(*copy), *name};
  const std::optional<Leaves> results = copy->call(*name, placeholders_for(tracer, signature));
  if (!results)
    raise("the method ", *name, " does not take ", signature.function_name().substr(signature.method.size()));
  check_unchanged(tracer, tree_of(*copy));
  finish(tracer, *results);
  return Graph{std::move(tracer.ir())};
}

WICK_DECL Types results_for_caller(const Types& inputs, Types results, const Pool<Tensor>& arguments) {
  std::array<std::optional<i64>, Type::first_named + Type::max_named> sizes;
  for (int index = 0; index < inputs.size(); ++index)
    for (int dim = 0; dim < inputs[index].shape.rank; ++dim)
      if (const int label = inputs[index].label(dim); label >= Type::first_named)
        sizes[static_cast<std::size_t>(label)] = raw_shape(arguments[index])[dim];
  for (Type& type : results) {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const std::optional<i64> size = sizes[static_cast<std::size_t>(type.label(dim))];
      if (!size) continue;
      type.shape[dim] = *size;
      type.set_label(dim, Type::fixed);
    }
  }
  return results;
}

}  // namespace wick::detail
