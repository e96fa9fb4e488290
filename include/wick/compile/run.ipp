#pragma once

#include <algorithm>
#include <charconv>

#include <wick/bytecode/decode.hpp>
#include <wick/compile/call_signature.hpp>
#include <wick/compile/run.hpp>
#include <wick/core/name_map.hpp>
#include <wick/eager/eager.hpp>
#include <wick/native/opaque.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/weight_targets.hpp>
#include <wick/trace/tracer.hpp>

namespace wick::detail {

WICK_DECL Candidate candidate_of(const Graph& graph) {
  const Ir& ir = ir_of(graph);
  Candidate candidate{.name = graph.name(),
                      .schema = graph.schema(),
                      .input_types = types_of(ir, graph.inputs()),
                      .output_types = types_of(ir, graph.outputs()),
                      .input_layout = ir.input_layout,
                      .output_layout = ir.output_layout,
                      .optional_lengths = ir.method.optional_lengths};
  for (int index = 0; index < candidate.input_types.size(); ++index) candidate.inputs.push(ir.input(index));
  return candidate;
}

/// Without its `inputs`, which only a method has.
inline Candidate candidate_of(const bytecode::Image& image, const bytecode::Function& function) {
  const auto types = [&](bytecode::Range ports) {
    Types all;
    for (const bytecode::Port& port : entries(image.ports, ports)) all.push(register_type(image, function, port.reg));
    return all;
  };
  return {.name = image.text(function.name),
          .schema = image.text(function.schema),
          .input_types = types(function.inputs),
          .output_types = types(function.outputs),
          .input_layout = pool_of<int>(entries(image.indices, function.input_layout)),
          .output_layout = pool_of<int>(entries(image.indices, function.output_layout)),
          .optional_lengths = static_cast<int>(function.optional_lengths)};
}

inline Candidate candidate_of(const Program& program, const Method& method) {
  Candidate candidate = candidate_of(image_of(program), function_of(method));
  for (const Method::Port& port : method.inputs()) {
    const std::optional<View>& value = port.default_value;
    candidate.inputs.push({port.is_scalar, value.has_value(),
                           value ? Number::read(value->data(), value->dtype()).element(value->dtype()) : 0});
  }
  return candidate;
}

WICK_DECL Span<const Candidate> candidates_of(const Program& program) {
  struct Table final : Shared {
    List<Candidate> candidates;
  };
  const Shared& table = linked_of(program).candidates.get([&program] {
    const Ref<Table> fresh{new Table};
    for (const Method& method : program.methods()) fresh->candidates.push_back(candidate_of(program, method));
    return Ref<Shared>::share(fresh.get());
  });
  return static_cast<const Table&>(table).candidates;
}

WICK_DECL const Candidate& candidate_named(const Program& program, std::string_view name) {
  const Span<const Candidate> candidates = candidates_of(program);
  return *ranges::find(candidates, value_or_raise(program.method(name)).name(), &Candidate::name);
}

/// The `1` of `f__1`, if `method` is an overload of `name`.
inline std::optional<unsigned> overload_number(std::string_view method, std::string_view name) {
  if (!method.starts_with(name) || !method.substr(name.size()).starts_with("__")) return {};
  const char* const end = method.data() + method.size();
  unsigned number = 0;
  const auto [stop, error] = std::from_chars(method.data() + name.size() + 2, end, number);
  if (error != std::errc{} || stop != end) return {};
  return number;
}

/// A schema from its next parameter on.
inline std::string_view skip_parameter(std::string_view schema) {
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < schema.size(); ++at) {
    if (schema[at] == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (schema[at] == '(' || schema[at] == '<') ++depth;
    if (schema[at] == ')' || schema[at] == '>') --depth;
    if (depth == 0 && schema.substr(at).starts_with(", ")) return schema.substr(at + 2);
  }
  return {};
}

/// A call's arguments, held against one method.
class Fit {
 public:
  Fit(const Candidate& method, const RunArguments& arguments)
      : method_{method}, arguments_{arguments}, given_{arguments.leaves.tensors} {}

  /// True if there is an argument or a default for each input.
  bool has_count() const {
    return given_.size() <= method_.inputs.size() &&
           std::all_of(method_.inputs.begin() + given_.size(), method_.inputs.end(),
                       [](const InputRecord& input) { return input.has_default; });
  }

  bool has_layout() const {
    const Pool<int>& layout = arguments_.leaves.layout;
    // One vector can stand for all the arguments of a method that has no nesting, as an imported model's has none.
    if (method_.input_layout.empty() && arguments_.type_writers.size() == 1 && layout.size() == 1 &&
        arguments_.type_writers[0] == &write_type<std::vector<Tensor>>)
      return true;
    const int missing = method_.input_layout.size() - layout.size();
    return missing >= 0 && missing <= method_.optional_lengths &&
           std::equal(layout.begin(), layout.end(), method_.input_layout.begin());
  }

  /// How far the arguments are from the declared types, or nothing if the method cannot take them.
  std::optional<int> distance() const {
    if (!has_count() || !has_layout()) return {};
    int total = 0;
    for (int index = 0; index < given_.size(); ++index) {
      const Type& wanted = method_.input_types[index];
      Type type = bounded_type(given_[index]);
      type.dtype = element_type(index);
      if (!admits_all(wanted, type)) return {};
      if (arguments_.is_number[index] != method_.inputs[index].is_scalar) total += 2;
      if (category(given_[index].dtype()) != category(wanted.dtype)) ++total;
    }
    // Only the schema tells a pair from two arguments, or one struct from another.
    std::string_view parameter = method_.schema.substr(method_.schema.find('(') + 1);
    for (const auto write : arguments_.type_writers) {
      if (Text type; !parameter.starts_with((write(type) << ' ').view())) ++total;
      parameter = skip_parameter(parameter);
    }
    return total;
  }

  Pool<Tensor> inputs() const {
    Pool<Tensor> inputs = given_;
    for (int index = 0; index < given_.size(); ++index)
      if (element_type(index) != given_[index].dtype()) inputs[index] = cast(given_[index], element_type(index), {});
    if (!has_count()) return inputs;
    for (int index = given_.size(); index < method_.inputs.size(); ++index) {
      const DType dtype = method_.input_types[index].dtype;
      inputs.push(make_filled({dtype}, Number::from_element(method_.inputs[index].fallback, dtype)));
    }
    return inputs;
  }

 private:
  /// A number takes its input's element type, unless that is of a lower category.
  DType element_type(int index) const {
    const DType own = given_[index].dtype();
    if (!arguments_.is_number[index] || index >= method_.inputs.size()) return own;
    const DType wanted = method_.input_types[index].dtype;
    return category(own) <= category(wanted) ? wanted : own;
  }

  const Candidate& method_;
  const RunArguments& arguments_;
  const Pool<Tensor>& given_;
};

[[noreturn]] inline void raise_miss(Span<const Candidate> methods, std::string_view name,
                                    const RunArguments& arguments) {
  Text overloads;
  Text names;
  for (const Candidate& method : methods) {
    names << (names.empty() ? "" : ", ") << method.name;
    if (!overload_number(method.name, name)) continue;
    overloads << "\n  " << method.schema;
    const char* separator = ", for ";
    for (const Type& type : method.input_types) overloads << std::exchange(separator, ", ") << type;
  }
  if (overloads.empty())
    raise("there is no method '", name, "': the program has ", names.empty() ? "none" : names.view());
  Text given;
  for (const auto write : arguments.type_writers) write(given << (given.empty() ? "" : ", "));
  given << ')';
  const char* separator = " of ";
  for (const Tensor& leaf : arguments.leaves.tensors) given << std::exchange(separator, ", ") << bounded_type(leaf);
  raise(name, ": no overload takes (", given.view(), "; the candidates are:", overloads.view());
}

WICK_DECL Dispatch dispatch(Span<const Candidate> methods, std::optional<std::string_view> name,
                            const RunArguments& arguments) {
  // The accessors of properties, whose names have a dot, come last and do not count.
  const bool has_one =
      methods.size() == 1 || (methods.size() > 1 && methods[1].name.find('.') != std::string_view::npos);
  const std::string_view wanted = name.value_or(has_one ? methods[0].name : "forward");
  std::optional<std::tuple<int, unsigned, std::size_t>> best;
  for (std::size_t index = 0; index < methods.size(); ++index) {
    const Fit fit{methods[index], arguments};
    if (methods[index].name == wanted) {
      if (fit.has_count() && !fit.has_layout())
        raise(wanted,
              ": the vectors and optionals among the arguments are not as long as when it was traced, or a "
              "dictionary has other keys");
      return {index, fit.inputs()};
    }
    const std::optional<unsigned> number = overload_number(methods[index].name, wanted);
    if (!number) continue;
    const std::optional<int> distance = fit.distance();
    if (distance && (!best || std::tuple{*distance, *number, index} < *best)) best = {*distance, *number, index};
  }
  if (!best) raise_miss(methods, wanted, arguments);
  const std::size_t chosen = std::get<2>(*best);
  return {chosen, Fit{methods[chosen], arguments}.inputs()};
}

WICK_CALLS_VIRTUAL WICK_DECL Leaves run_method(Instance& instance, std::optional<std::string_view> name,
                                               const RunArguments& arguments, bool wants_results) {
  const Span<const Candidate> candidates = candidates_of(instance.program());
  const Dispatch call = dispatch(candidates, name, arguments);
  List<View> views;
  for (const Tensor& input : call.inputs) views.push_back(input.view());
  raise_if_failed(instance.invoke(method_at(instance.program(), call.method), views));

  Leaves outputs{{}, candidates[call.method].output_layout};
  for (std::size_t index = 0; wants_results && index < instance.output_count(); ++index)
    outputs.tensors.push(make_tensor(instance.output(index)));
  if (context.observer) context.observer->left("a compiled program", "", call.inputs, outputs.tensors, {});
  return outputs;
}

WICK_LAZY_DECL void copy_slots(const Instance& instance, const Tree& tree) {
  NameMap<int> members;
  for (int member = 0; member < tree.sites.size(); ++member) members.insert(tree.type.path(member).view(), member);
  const auto site_at = [&](std::string_view path, MemberKind kind) {
    const int* const member = members.find(path);
    return member && tree.type.members[*member].kind == kind ? tree.sites[*member] : Tree::Site{};
  };
  List<std::pair<NamedSlot, Tensor>> changes;
  for (const Slot& slot : instance.program().slots()) {
    TensorMember* const own = site_at(slot.path(), slot.kind()).slot;
    const Type type{slot.dtype(), slot.shape()};
    if (!own || content_of(*own).type != type)
      raise(slot.path(), ": the instance has a ", name_of(slot.kind()), " ", type, " here, and the module does not");
    const View value = instance.get(slot);
    if (value.data() == nullptr && type.bytes() != 0) raise("the instance was moved from");
    changes.push_back({{slot.path(), slot.kind(), own}, make_tensor(View{value.data(), type.dtype, type.shape})});
  }
  const runtime::Linked& linked = linked_of(instance.program());
  const Span<const Ref<HostObject>> hosts = hosts_of(instance);
  List<std::pair<AnyOpaque*, Ref<NativeObject>>> copies;
  for (std::size_t index = 0; index < linked.hosts.size(); ++index) {
    const bytecode::Index member = linked.hosts[index].member;
    if (linked.image.members[member].kind != MemberKind::opaque) continue;
    if (index >= hosts.size()) raise("the instance was moved from, or its native objects could not be copied");
    const auto& object = static_cast<const NativeObject&>(*hosts[index]);
    const std::string path = path_of(linked.image, member);
    ErasedMember* const own = site_at(path, MemberKind::opaque).erased;
    if (!own || object_of(*own->opaque()).description() != object.description())
      raise(path, ": the instance has an Opaque ", object.description().name, " here, and the module does not");
    copies.emplace_back(own->opaque(), object.copy());
  }
  for (const auto& [member, object] : copies) replace_object(*member, object);
  for (const auto& [slot, value] : changes) {
    if (slot.kind == MemberKind::attribute) set_start(*slot.member, Number::read(value.view().data(), value.dtype()));
    else *slot.member = value;
  }
}

WICK_LAZY_DECL void give_weights(const List<NamedSlot>& slots, Instance& instance, std::string_view path) {
  const auto refuse = [](const auto&... cause) { raise("copy_weights: ", cause...); };
  const runtime::Machine* const machine = machine_of(instance);
  if (!machine) refuse("the target was moved from");
  const runtime::Linked& linked = linked_of(instance.program());
  const std::string start = path.empty() ? "" : std::string{path} + '.';
  NameMap<bytecode::Index> wanted;
  for (bytecode::Index index = 0; index < linked.image.members.size(); ++index) {
    if (!runtime::holds_weight(linked.image.members[index])) continue;
    if (const std::string name = path_of(linked.image, index); name.starts_with(start)) wanted[name] = index;
  }
  if (wanted.empty()) refuse("the target has no weights at '", path, "'");

  List<std::pair<void*, View>> changes;
  for (const auto& [name, kind, own] : slots) {
    if (!is_weight(kind)) continue;
    const std::string whole = start + name;
    if (!wanted.contains(whole)) refuse("the target lacks the source's ", whole);
    const bytecode::Index index = wanted[whole];
    wanted.erase(*wanted.first_starting(whole));
    raise_if_failed(runtime::check_target(std::string_view{name}, content_of(*own).type, linked.image, index));
    if (!own->is_loaded()) refuse(name, ": ", unloaded_cause);
    changes.push_back({machine->address(linked.places[index]), static_cast<const Tensor&>(*own).view()});
  }
  if (!wanted.empty()) refuse("the source lacks the target's ", wanted.begin()->name);
  for (const auto& [place, value] : changes) runtime::copy_in(place, value);
}

}  // namespace wick::detail
