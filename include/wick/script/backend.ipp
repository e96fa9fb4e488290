// A lowered module is an ordinary program. It keeps the module tree, without weights, so that failures have paths. Each
// method is one call of a further child of the root, whose host object holds the blob.
#pragma once

#include <wick/compile/method_lowering.hpp>
#include <wick/compile/program_mode.hpp>
#include <wick/compile/relocate.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/script/backend.hpp>
#include <wick/script/script_node.hpp>

namespace wick {
namespace detail {

/// What the user called, which may be a composite.
inline std::string_view operation_called(const Graph& graph, Node node) {
  const std::string_view primitive = graph.operation(node);
  const std::string_view called = ir_of(graph).nodes[node].origin.operation;
  return called.empty() ? primitive : called;
}

}  // namespace detail

WICK_DECL BackendGraph::BackendGraph(std::string_view backend, Graph graph,
                                     detail::Pool<detail::Ref<detail::Storage>> weights)
    : backend_{backend},
      graph_{std::move(graph)},
      weights_{std::move(weights)},
      handles_{detail::ir_of(graph_).nodes.size()} {
  for (DebugHandle handle = 0; const Node node : graph_.nodes()) handles_[node] = ++handle;
}

WICK_DECL std::optional<View> BackendGraph::weight(Value value) const {
  const Node node = graph_.producer(value);
  if (graph_.kind(node) == NodeKind::constant) return graph_.constant(node);
  if (graph_.kind(node) != NodeKind::get_attr) return std::nullopt;
  return View{weights_[detail::ir_of(graph_).nodes[node].target]->data(), graph_.dtype(value), graph_.shape(value)};
}

WICK_DECL DebugHandle BackendGraph::handle(Node node) const {
  if (node < Node{} || node >= static_cast<Node>(handles_.size()) || handles_[node] == 0)
    detail::raise("the node is not in the graph that the back end was given");
  return handles_[node];
}

WICK_DECL std::string BackendGraph::refusal(Node node, std::string_view reason) const {
  const detail::Ir& ir = detail::ir_of(graph_);
  return detail::error_text(graph_.module_path(node), detail::operation_called(graph_, node),
                            detail::Text{}.write("back end '", backend_, "' cannot run this: ", reason).view(),
                            ir.users_line(ir.nodes[node].origin.where, ir.nodes[node].frame));
}

namespace detail {

WICK_LAZY class BackendLowering {
 public:
  BackendLowering(const AnyBackend& backend, const ScriptModule& module, const CompileOptions& options)
      : backend_{backend}, options_{options}, tree_{tree_of(module)} {
    for (int index = 0; index < tree_.sites.size(); ++index) {
      const MemberRecord& record = tree_.type.members[index];
      // Nothing is behind a member that is never called, so it must not look as if it could be swapped or copied.
      const bool is_closed = record.kind == MemberKind::interface || record.kind == MemberKind::opaque;
      tables_->members.push_back({.name = tables_->intern(tree_.type.name(index).view()),
                                  .class_name = tables_->intern(record.class_name),
                                  .parent = index == 0 ? bytecode::no_index : static_cast<Index>(record.parent),
                                  .kind = is_closed ? MemberKind::module : record.kind,
                                  .type = has_slot(record.kind) ? tables_->intern(record.type) : bytecode::no_index});
      keep_mode(*tables_, record, tables_->members.back());
    }
  }

  void add(const ScriptMethod& method) {
    const BackendGraph given = prepare(*method.graph);
    const Result<Ref<HostObject>> object = backend_.load(backend_.compile(backend_.compiler, given));
    if (!object)
      raise(method.name, ": back end '", backend_.name, "' refuses its own blob: ", object.status().message());
    const auto holder = static_cast<Index>(tables_->members.size());
    tables_->members.push_back(
        {.name = tables_->intern(method.name), .class_name = tables_->intern(backend_.name), .parent = 0});
    hosts_.push_back({holder, *object});

    const Ref<bytecode::Tables> stub = stub_of(given.graph(), holder);
    const bytecode::Image image = stub->image();
    List<Index> members;
    for (Index member = 0; member <= holder; ++member) members.push_back(member);
    Relocation relocation{image, *tables_, members, {}, {}};
    relocation.copy_classes();
    relocation.copy(image.functions[0]).name = tables_->intern(method.name);
  }

  Program finish() const {
    static constexpr kernels::Simd no_routines{};
    return value_or_raise(link(tables_->image(), Ref<Shared>::share(tables_.get()), {}, hosts_,
                               {.operators = {}, .chosen = &no_routines}));
  }

 private:
  using Index = bytecode::Index;

  BackendGraph prepare(const Graph& original) const {
    Graph graph = after_users_passes(original, options_);
    graph.inline_leaves();
    FrozenSlots weights{tree_.sites.size()};
    for (const Node node : graph.nodes()) {
      const NodeKind kind = graph.kind(node);
      const int member = ir_of(graph).nodes[node].target;
      if (kind == NodeKind::call_method) refuse(graph, node, "calls out of its graph");
      if (kind == NodeKind::set_attr) refuse(graph, node, "writes a member");
      if (kind != NodeKind::get_attr) continue;
      if (tree_.type.members[member].kind == MemberKind::state) refuse(graph, node, "reads a State");
      if (tree_.type.members[member].kind == MemberKind::attribute) refuse(graph, node, "reads an Attribute");
      weights[member] = loaded_elements(*tree_.sites[member].slot);
      if (!weights[member]) raise(graph.target(node), ": ", unloaded_cause);
    }
    if (options_.optimize) {
      Evaluator evaluator;
      Folding folding{graph, weights, evaluator};
      run_standard_passes(graph, {&folding});
    }
    return {backend_.name, std::move(graph), std::move(weights)};
  }

  [[noreturn]] void refuse(const Graph& graph, Node node, const char* what) const {
    const std::string path = graph.target(node);
    raise(path, path.empty() ? "" : ": ", graph.name(), " cannot be lowered to back end '", backend_.name,
          "', since it ", what, "; leave that to the parent, and pass tensors in and out");
  }

  /// A function with the graph's signature that only calls `holder`.
  Ref<bytecode::Tables> stub_of(const Graph& graph, Index holder) const {
    Pool<Primitive> unused;
    Ref<bytecode::Tables> stub = lower_method(graph, unused);
    bytecode::Function& function = stub->functions[0];
    List<Index> types;
    List<Index> registers;
    for (const bytecode::Range ports : {function.inputs, function.outputs}) {
      for (bytecode::Port& port : Span{stub->ports}.subspan(ports.first, ports.count)) {
        types.push_back(stub->indices[function.registers.first + port.reg]);
        port.reg = static_cast<Index>(registers.size());
        registers.push_back(port.reg);
      }
    }
    const bytecode::Range origins = add_origins(graph, *stub);
    const bytecode::MethodCall call{.member = holder,
                                    .name = stub->intern("run"),
                                    .attributes = {},
                                    .result_count = function.outputs.count,
                                    .origin_count = origins.count - 1};
    const bytecode::Instruction instruction{.opcode = bytecode::Opcode::call,
                                            .a = append(stub->calls, {call}).first,
                                            .b = bytecode::append(stub->indices, registers).first,
                                            .operand_count = function.inputs.count,
                                            .debug = origins.first};
    function.code = append(stub->instructions, {instruction, bytecode::Instruction{}});
    function.registers = bytecode::append(stub->indices, types);
    function.operators = function.constants = {};
    return stub;
  }

  /// One for each debug handle. They are counted from the call's own, so they stay apart in any program.
  static bytecode::Range add_origins(const Graph& graph, bytecode::Tables& stub) {
    const Ir& ir = ir_of(graph);
    const auto frame = [first = static_cast<Index>(stub.frames.size())](int index) {
      return index < 0 ? bytecode::no_index : first + static_cast<Index>(index);
    };
    for (const FrameRecord& record : ir.frames)
      stub.frames.push_back({frame(record.parent), static_cast<Index>(record.member), stub.intern(record.method)});
    List<bytecode::Origin> origins{{frame(0), stub.intern(graph.name()), {}, 0}};
    for (const Node node : graph.nodes()) {
      const NodeRecord& record = ir.nodes[node];
      const Location where = ir.users_line(record.origin.where, record.frame);
      origins.push_back({frame(record.frame), stub.intern(operation_called(graph, node)),
                         stub.intern(where.file_name()), static_cast<Index>(where.line)});
    }
    return append(stub.origins, origins);
  }

  const AnyBackend& backend_;
  const CompileOptions& options_;
  Tree tree_;
  Ref<bytecode::Tables> tables_{new bytecode::Tables};
  List<HostBinding> hosts_;
};

WICK_LAZY_DECL Program lower_to_backend(const AnyBackend& backend, const ScriptModule& module,
                                        const CompileOptions& options) {
  if (node_of(module).methods.empty()) raise(no_method_cause);
  BackendLowering<> lowering{backend, module, options};
  for (const ScriptMethod& method : node_of(module).methods) lowering.add(method);
  return lowering.finish();
}

}  // namespace detail
}  // namespace wick
