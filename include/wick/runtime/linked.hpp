// A linked program: everything that its instances share, and the layout of the one block of memory that each has.
#pragma once

#include <algorithm>
#include <optional>

#include <wick/bytecode/analysis.hpp>
#include <wick/core/host.hpp>
#include <wick/core/log.hpp>
#include <wick/core/spec.hpp>
#include <wick/core/view.hpp>
#include <wick/kernels/kernel.hpp>
#include <wick/plan/offset.hpp>

namespace wick::detail::runtime {

using bytecode::Block;
using bytecode::Range;

/// The parts of an instance's block. Inputs and temporaries make up the arena, which all methods share.
enum class Area : std::uint8_t { control, slots, inputs, temporaries };
inline constexpr int area_count = 4;

/// Where a register or a live slot is.
struct Place {
  const Type* declared = nullptr;
  const void* shared = nullptr;  ///< The elements of a constant or a frozen slot. Otherwise they are at `offset`.
  Area area = Area::control;
  bool is_exact = false;       ///< Of an owner: no denormal may be flushed on the way here.
  std::int16_t exponent = -1;  ///< Of a scalar that `full` makes: the biased exponent of its value as a double.
  Index owner = 0;  ///< The place whose memory this is: itself, unless it is a view, a window or a loaded slot.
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
  Range attributes{};         ///< In `Linked::attributes`.
  std::uint32_t dynamic = 0;  ///< One bit an attribute.
  std::uint32_t frozen = 0;   ///< One bit an operand.
  std::string_view name{};    ///< The operator's, or the opcode's.
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;  ///< Null for a view.
  const void* packed = nullptr;
  Offset scratch = 0;         ///< Among the temporaries.
  Offset thread_scratch = 0;  ///< From `scratch` on.
  Offset control = 0;         ///< The step's own memory in the control area.

  bool takes_views() const { return kind == StepKind::host || kind == StepKind::log; }
};

/// An input or an output of a method. A dynamic dimension that the method did not name is called `?`.
struct Port {
  std::string_view name;
  Spec spec;
  bool is_scalar = false;               ///< An input that the method takes as a number, a `Scalar` or a `Size`.
  std::optional<View> default_value{};  ///< What a call that leaves the input out passes.
};

/// What a call needs to know of a plain input: one of a fixed shape, whose bytes need no correction as a bool's do.
struct PortMemory {
  const Type* type = nullptr;
  Offset position = 0;  ///< In the block.
  std::size_t bytes = 0;
};

struct LinkedMethod {
  Index first_step = 0;
  Index last_step = 0;
  Range inputs;  ///< In `Linked::ports` and `Linked::port_places`, as are the outputs.
  Range outputs;
  bool has_plain_inputs = true;
};

/// Something that is made on first use, by whichever thread comes first.
class MadeOnce {
 public:
  MadeOnce() = default;
  MadeOnce(const MadeOnce&) = delete;
  MadeOnce& operator=(const MadeOnce&) = delete;
  ~MadeOnce() { const Ref<Shared> last{object_}; }

  /// `make` gives a `Ref<Shared>`. Threads that race may each call it, and all get the same object.
  template <class Make>
  const Shared& get(Make make) const {
    Shared* known = __atomic_load_n(&object_, __ATOMIC_ACQUIRE);
    if (known) return *known;
    const Ref<Shared> fresh = make();
    if (!__atomic_compare_exchange_n(&object_, &known, fresh.get(), false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      return *known;
    fresh->retain();
    return *fresh;
  }

 private:
  mutable Shared* object_ = nullptr;
};

class Machine;
struct Step;

/// Runs a step that calls a host object or logs a line. A machine reaches it through `Linked::call_out`, so that a
/// binary whose programs can have no such step does not hold it.
WICK_DECL bool call_out(Machine& machine, const Step& step);
using CallOut = decltype(&call_out);

struct Linked final : bytecode::Placed {
  bytecode::Image image;
  Ref<Shared> owner;  ///< Of the image's tables.
  bytecode::Analysis analysis;
  const kernels::Simd* simd = nullptr;
  std::size_t required_bytes = 0;  ///< Of lent memory, for all that loading and linking took.

  Array<LinkedMethod> methods;  ///< One for each function.
  Index default_method = no_index;
  Array<Port> ports;
  Array<Index> port_places;
  Array<PortMemory> port_memory;
  Array<Place> places;  ///< One for each member, and then the registers of every function.
  Array<Index> live_slots;
  Array<LinkedStep> steps;
  Array<Index> step_places;
  Array<i64> attributes;
  Array<Block> packed_weights;
  Array<HostBinding> hosts;  ///< By rising member.
  CallOut call_out = nullptr;
  MadeOnce candidates;  ///< What `Instance::run` needs to know of the methods.
  bool logs = false;
  bool packs_weights = true;

  ByteRange areas[area_count];
  Offset first_step = 0;    ///< In the control area.
  Offset callee_bytes = 0;  ///< The temporaries start with memory of its own for each function that is called.
  Offset instance_bytes = 0;
  Offset thread_scratch_bytes = 0;  ///< What each further thread adds to the block.

  [[gnu::cold]] ~Linked() override = default;

  const ByteRange& area(Area which) const { return areas[static_cast<int>(which)]; }
  ByteRange& area(Area which) { return areas[static_cast<int>(which)]; }
};

/// The member's place among the host objects, or none.
inline Index find_host(const Linked& linked, Index member) {
  const HostBinding* found =
      ranges::partition_point(linked.hosts, [member](const HostBinding& host) { return host.member < member; });
  return found != linked.hosts.end() && found->member == member ? static_cast<Index>(found - linked.hosts.begin())
                                                                : no_index;
}

}  // namespace wick::detail::runtime
