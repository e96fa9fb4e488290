// A linked program: everything that its instances share, and the layout of the one block of memory that each has.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/loading.hpp>
#include <wick/core/host.hpp>
#include <wick/plan/offset.hpp>
#include <wick/runtime/made_once.hpp>
#include <wick/runtime/program.hpp>

namespace wick::detail {
namespace runtime {

using bytecode::FunctionAnalysis, bytecode::FunctionView, bytecode::Home, bytecode::Instruction, bytecode::Lasting,
    bytecode::Message, bytecode::Reporter, bytecode::Opcode, bytecode::OperatorCall, bytecode::Range,
    bytecode::ShortPath;

/// The parts of an instance's block. Inputs and temporaries make up the arena, which all methods share.
enum class Area : std::uint8_t { control, slots, inputs, temporaries };
inline constexpr int area_count = 4;

/// Where a register or a live slot is.
struct Place {
  const Type* declared = nullptr;
  const void* shared = nullptr;  ///< The elements of a constant or a frozen slot. Otherwise they are at `offset`.
  Area area = Area::control;
  bool is_exact = false;       ///< Of an owner: no denormal may be flushed on the way here.
  bool is_spare = false;       ///< Only `release_widened_weights` uses it.
  std::int16_t exponent = -1;  ///< Of a scalar that `full` makes: the biased exponent of its value as a double.
  Index owner = 0;  ///< The place whose memory this is: itself, unless it is a view, an aliased slice or a loaded slot.
  Index blob = no_index;  ///< The one that `shared` points into.
  /// Of an input: the step after the last that reads it, or none if only the instance's own copy will do.
  Index readers_end = 0;
  Offset offset = 0;
  Offset actual = 0;  ///< If the declared type is dynamic: the type of the present value, in the control area.
};

enum class StepKind : std::uint8_t {
  kernel,   ///< Prepared when the instance is created.
  guarded,  ///< A kernel or a view that is dynamic.
  copy,     ///< From the first place to the second.
  call,     ///< Of a function, whose inputs and outputs are copied by the steps around it.
  host,     ///< A call of a host object.
  log,      ///< Keeps a line for the end of the call.
  jump,
  jump_unless,
  finish,
};

/// What a step does with denormals. One that does no arithmetic on reals runs in `either` mode.
enum class Denormals : std::uint8_t { kept, flushed, either };

/// An instruction that has work to do at run time, without the addresses that differ between instances.
struct LinkedStep {
  StepKind kind = StepKind::finish;
  bool is_dynamic = false;
  bool writes_slot = false;
  Denormals denormals = Denormals::kept;
  Index instruction = 0;  ///< In `Image::instructions`.
  Index target = 0;       ///< The step that a jump goes to, or the function or the host object that is called.
  Range places{};         ///< In `Linked::step_places`: operands, results, then the dynamic attributes' registers.
  Index operand_count = 0;
  Index result_count = 0;
  Range attributes{};  ///< In `Linked::attributes`.
  DynamicAttributes dynamic{};
  std::uint32_t frozen = 0;  ///< One bit an operand.
  std::uint32_t held = 0;    ///< The operands that `packed` stands in for.
  std::string_view name{};   ///< The operator's, or the opcode's.
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;  ///< Null for a view.
  const void* packed = nullptr;
  const void* weight = nullptr;  ///< The largest frozen operand.
  std::size_t packed_bytes = 0;
  Offset scratch = 0;         ///< Among the temporaries.
  Offset thread_scratch = 0;  ///< From `scratch` on.
  Offset control = 0;         ///< The step's own memory in the control area.

  bool holds(Index operand) const { return operand < 32 && (held >> operand & 1) != 0; }
  bool takes_views() const { return kind == StepKind::host || kind == StepKind::log; }
};

/// Where an input or an output is. The rest is a short cut for the inputs of a call.
struct PortMemory {
  Index place = 0;
  const Type* type = nullptr;
  Offset position = 0;  ///< In the block.
  std::size_t bytes = 0;
  bool is_borrowed = false;  ///< Pointing the steps at the caller's elements costs less than copying them.
};

struct LinkedMethod {
  Index first_step = 0;
  Index last_step = 0;
  Range inputs;  ///< In `Linked::ports` and `Linked::port_memory`, as are the outputs.
  Range outputs;
  Index required_inputs = 0;  ///< The rest have defaults.
  bool has_plain_inputs =
      false;  ///< All are copied, with fixed shapes, and none is bool, whose bytes may need mending.
};

class Machine;
struct BoundStep;

/// An instance's own clones of the host objects.
struct HostClones final : bytecode::MemoryOwner {
  Lasting<Ref<HostObject>> objects;

  ~HostClones() override {
    for (Ref<HostObject>& object : objects) object.~Ref();
  }
};

/// The code for steps that call a host object or log a line. It is null for a program that can have none.
struct CallsOut {
  bool (*run)(Machine& machine, const BoundStep& step) = nullptr;
  const HostClones* (*clone_hosts)(const Linked& linked, const HostClones* original, Ref<Shared>& owner) = nullptr;
};

struct Linked final : bytecode::MemoryOwner {
  // The tables that are used most come first, where the code that reaches them is shortest.
  Lasting<Place> places;  ///< One for each member, and then the registers of every function.
  Lasting<LinkedStep> steps;
  Lasting<Index> step_places;
  Lasting<i64> attributes;
  Lasting<LinkedMethod> methods;  ///< One for each function.
  Lasting<PortMemory> port_memory;
  Lasting<MethodPort> ports;
  Lasting<Index> live_slots;
  Lasting<const void*> packed_weights;
  /// If the program has read its file: for each blob, how many steps have yet to pack it, or none if its bytes are
  /// needed as they are. At zero it has given their memory back, and `whole_image` restores them.
  Lasting<Index> blob_packers;
  mutable bool is_restoring = false;
  Ref<Shared> lender;  ///< Another program, some of whose packed weights this one uses.

  bytecode::Image image;
  Ref<Shared> owner;  ///< Of the image's tables.
  bytecode::Analysis analysis;
  const kernels::Simd* simd = nullptr;
  std::size_t required_bytes = 0;  ///< Of lent memory, for all that loading and linking took.
  Index default_method = no_index;
  Lasting<HostBinding> hosts;  ///< By rising member.
  CallsOut calls_out;
  MadeOnce candidates;  ///< What `Instance::run` needs to know of the methods.
  bool logs = false;
  bool packs_weights = true;
  bool has_read_file = false;

  ByteRange areas[area_count];
  Offset first_step = 0;    ///< In the control area.
  Offset callee_bytes = 0;  ///< The temporaries start with memory of its own for each function that is called.
  Offset instance_bytes = 0;
  Offset thread_scratch_bytes = 0;  ///< What each further thread adds to the block.

  WICK_SMALL ~Linked() override {
    for (HostBinding& host : hosts) host.~HostBinding();
  }

  const ByteRange& area(Area which) const { return areas[static_cast<int>(which)]; }
  ByteRange& area(Area which) { return areas[static_cast<int>(which)]; }
  FunctionView view_of(const bytecode::Function& function) const { return {image, analysis, function}; }
  const Place& place_of_port(Index port) const { return places[port_memory[port].place]; }
  const Place& place_of(const LinkedStep& step, Index index) const {
    return places[step_places[step.places.first + index]];
  }
  Place& place_of(const LinkedStep& step, Index index) { return places[step_places[step.places.first + index]]; }
  const i64* attributes_of(const LinkedStep& step) const { return attributes.data() + step.attributes.first; }

  /// The part of a step's task that is the same in every instance. Dynamic attributes are at their bounds.
  WICK_SMALL Task task_of(const LinkedStep& step, void* const* data, const Type* const* types) const {
    return {.data = data,
            .types = types,
            .input_count = static_cast<int>(step.operand_count),
            .attribute_count = static_cast<int>(step.attributes.count),
            .attributes = attributes_of(step),
            .simd = simd,
            .packed = step.packed,
            .frozen = step.frozen};
  }
};

inline const Linked& Handle::operator*() const { return static_cast<const Linked&>(*linked_); }
inline const Linked* Handle::operator->() const { return &**this; }

/// The private parts of the public handles.
struct Access {
  static Program program(const Handle& linked) { return Program{linked}; }
  static Method method(const Program& program, Index index) { return {program.linked_, index}; }
  static Index index_of(const Method& method) { return method.index_; }
  static const Linked& linked_of(const auto& handle) { return *handle.linked_; }
};

/// The member's place among the host objects, or none.
inline Index find_host(const Linked& linked, Index member) {
  const HostBinding* found =
      ranges::partition_point(linked.hosts, [member](const HostBinding& host) { return host.member < member; });
  return found != linked.hosts.end() && found->member == member ? static_cast<Index>(found - linked.hosts.begin())
                                                                : no_index;
}

}  // namespace runtime

/// Verifies an image, chooses its kernels, packs its weights and plans its memory. The program keeps `owner`, which
/// keeps the image's tables alive. It is null if they outlive the program anyway. `hosts` are by rising member.
WICK_DECL Result<Program> link(const bytecode::Image& image, Ref<Shared> owner,
                               Span<const NamedOperator> custom_operators = {}, Span<const HostBinding> hosts = {},
                               const Catalogue& catalogue = kernels::whole_catalogue(), bool pack_weights = true);

inline const runtime::Linked& linked_of(const Program& program) { return runtime::Access::linked_of(program); }
inline const bytecode::Image& image_of(const Program& program) { return linked_of(program).image; }
inline const bytecode::Function& function_of(const Method& method) {
  return runtime::Access::linked_of(method).image.functions[runtime::Access::index_of(method)];
}
/// `program.methods()[index]`, without the list.
inline Method method_at(const Program& program, std::size_t index) {
  return runtime::Access::method(program, static_cast<bytecode::Index>(index));
}

}  // namespace wick::detail
