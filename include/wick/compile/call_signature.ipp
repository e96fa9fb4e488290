#pragma once

#include <wick/compile/call_signature.hpp>
#include <wick/trace/record.hpp>

namespace wick::detail {

WICK_DECL Pool<int> CallSignature::normalize() {
  Pool<int> before;
  for (Type& type : inputs) {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      if (type.label(dim) < Type::first_named) continue;
      const auto number = static_cast<int>(ranges::find(before, type.label(dim)) - before.begin());
      if (number == before.size()) before.push(type.label(dim));
      type.set_label(dim, Type::first_named + number);
    }
  }
  return before;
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
  Ir& ir = tracer.ir();
  Leaves arguments{{}, signature.layout};
  Pool<i64> named;
  for (Type type : signature.inputs) {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const int number = type.label(dim) - Type::first_named;
      if (number < 0) continue;
      if (number == named.size()) {
        const std::string name = 'd' + std::to_string(number);
        ir.dimensions.push({store_text(ir.characters, name), type.shape[dim]});
        named.push(tracer.sizes.declare(name, type.shape[dim], type.label(dim)));
      }
      type.shape[dim] = named[number];
      type.set_label(dim, Type::fixed);
    }
    const std::string name = arguments.tensors.empty() ? "input" : "input_" + std::to_string(arguments.tensors.size());
    const Node node = tracer.recorder.append({.kind = NodeKind::placeholder, .name = store_text(ir.characters, name)});
    arguments.tensors.push(tracer.add_result(node, tracer.with_unknown_sizes(type)));
  }
  ir.input_layout = signature.layout;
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
  check_unchanged(tracer, tree_of(*copy).type);
  finish(tracer, *results);
  return Graph{std::move(tracer.ir())};
}

WICK_DECL Pool<Type> results_for_caller(Span<const Type> inputs, Span<const Type> outputs,
                                        const Pool<Tensor>& arguments) {
  std::array<std::optional<i64>, Type::first_named + Type::max_named> sizes;
  for (int index = 0; const Type& input : inputs) {
    for (int dim = 0; dim < input.shape.rank; ++dim)
      if (input.label(dim) >= Type::first_named)
        sizes[static_cast<std::size_t>(input.label(dim))] = raw_shape(arguments[index])[dim];
    ++index;
  }
  Pool<Type> results;
  for (Type type : outputs) {
    for (int dim = 0; dim < type.shape.rank; ++dim) {
      const std::optional<i64> size = sizes[static_cast<std::size_t>(type.label(dim))];
      if (!size) continue;
      type.shape[dim] = *size;
      type.set_label(dim, Type::fixed);
    }
    results.push(type);
  }
  return results;
}

WICK_DECL List<Type> types_of(const Graph& graph, const Graph::Values& values) {
  List<Type> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(ir_of(graph).type(value));
  return types;
}

}  // namespace wick::detail
