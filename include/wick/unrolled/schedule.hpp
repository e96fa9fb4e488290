// The steps and buffers of an unrolled graph, while the compiler makes them. It knows nothing of operators.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/plan/memory_plan.hpp>
#include <wick/unrolled/recipe.hpp>
#include <wick/unrolled/strided.hpp>

namespace wick::detail::unrolled {

using kernels::FixedKernel;
using kernels::FixedKind;
using kernels::FixedPlace;
using kernels::FixedStep;

template <class T>
using Growing = Pool<T>;

/// A `Pool` as the memory plan wants it.
template <class T>
struct PlanTable : Pool<T, runtime::Index> {
  using Base = Pool<T, runtime::Index>;

  constexpr bool reserve(int /*memory*/, std::size_t /*count*/) { return true; }
  constexpr bool assign(int /*memory*/, std::size_t count) { return this->resize(static_cast<int>(count)), true; }
  constexpr std::size_t size() const { return static_cast<std::size_t>(Base::size()); }
  constexpr T& push(const T& item) { return (*this)[Base::push(item)]; }
};

enum class Home : std::uint8_t {
  port,       ///< The caller's.
  weights,    ///< It does not depend on the inputs.
  slot,       ///< A member that may change. These come first in the model's memory.
  temporary,  ///< The rest of that memory.
};

struct Buffer {
  Home home = Home::temporary;
  Type type{};
  int index = -1;             ///< The port's number, the slot's member, or the source of weights.
  Value value = Value::none;  ///< Of weights that have no source yet. They get one if a step reads them.
  bool is_placed = false;
  runtime::Offset offset = 0;
};

class WICK_HIDDEN Schedule {
 public:
  /// The block of weights starts with a hash of its layout.
  static constexpr runtime::Offset header_bytes = sizeof(std::uint64_t);

  Pool<FixedStep> steps;
  Pool<Buffer> buffers;
  Recipe<Growing> recipe;
  runtime::ByteRange weights{0, header_bytes};
  runtime::ByteRange slots;
  runtime::Offset first_values = 0;  ///< Where the weights have what the slots start as.
  runtime::Offset memory_bytes = 0;

  constexpr explicit Schedule(const Ir& ir) : ir_{ir}, sources_{ir.values.size(), -1} {}

  constexpr Home home(const Strided& x) const { return buffers[x.buffer].home; }
  constexpr bool is_in_memory(const Strided& x) const { return home(x) == Home::slot || home(x) == Home::temporary; }
  constexpr Strided add(const Buffer& buffer) { return Strided::dense(buffers.push(buffer), buffer.type); }
  constexpr Strided temporary(const Type& type) { return add({.type = type}); }

  /// A scalar. `word` is as in an attribute of the kind `element`.
  constexpr Strided literal(DType dtype, i64 word) {
    return add({Home::weights, {dtype}, recipe.sources.push({Source::Kind::number, {dtype}, recipe.words.push(word)})});
  }
  constexpr Strided literal(double real) { return literal(DType::f32, std::bit_cast<i64>(real)); }

  /// Adds a step, which loops over the first `outer` dimensions of its first operand. The others have as many, or are
  /// scalars.
  constexpr void emit(FixedKernel kernel, std::initializer_list<Strided> operands, int outer) {
    const Strided& result = *operands.begin();
    if (result.shape.numel() == 0) return;
    FixedStep step{kernel, {}, region_, steps.size() + 1};
    for (int dim = 0; dim < outer; ++dim) {
      kernels::Loop<kernels::most_fixed_operands> loop{result.shape[dim]};
      for (int index = 0; const Strided& x : operands) loop.strides[index++] = dim < x.rank() ? x.strides[dim] : 0;
      step.kernel.loops.push(loop);
    }
    for (int index = 0; const Strided& x : operands) {
      const auto size = static_cast<i64>(size_of(x.dtype));
      if (x) {
        const int inner = x.rank() - outer;
        step.kernel.operands[index] = {true, x.dtype, inner > 0 ? x.strides[x.last()] : 0,
                                       inner > 1 ? x.strides[x.last() - 1] : 0};
        step.places[index] = {x.buffer, x.offset * size, x.turn * size};
        if (home(x) == Home::weights) place(x.buffer);
      }
      ++index;
    }
    if (kernel.kind == FixedKind::map) {
      const auto inner = step.kernel.loops.take_innermost();
      step.kernel.loops.loops[step.kernel.loops.rank] = {};
      step.kernel.count = inner.size;
      for (std::size_t index = 0; index < operands.size(); ++index)
        step.kernel.operands[index].step = inner.strides[index];
    }
    steps.push(step);
  }

  /// `y = op(a, b, c)`, with operands that are broadcast to `y`.
  constexpr Strided map(FixedKernel kernel, const Strided& y, const Strided& a, const Strided& b = {},
                        const Strided& c = {}) {
    kernel.kind = FixedKind::map;
    emit(kernel, {y, a.broadcast(y.shape), b.broadcast(y.shape), c.broadcast(y.shape)}, y.rank());
    return y;
  }
  constexpr Strided map(Op op, const Strided& y, const Strided& a, const Strided& b = {}) {
    return map(FixedKernel{.op = op}, y, a, b);
  }

  constexpr void copy(const Strided& to, const Strided& from) {
    if (to != from) map(Op::detach, to, from);
  }
  constexpr Strided copy_of(const Strided& x) { return map(Op::detach, temporary(x.type()), x); }
  constexpr Strided with_dense_rows(const Strided& x) { return x.has_dense_rows() ? x : copy_of(x); }
  constexpr Strided reshaped(const Strided& x, const Shape& shape) {
    const Strided view = x.reshaped(shape);
    return view ? view : copy_of(x).reshaped(shape);
  }

  /// Has the last step write to a port, if that step alone makes the temporary `from`, and reads no port.
  constexpr bool redirect(const Strided& port, const Strided& from) {
    if (steps.empty() || home(from) != Home::temporary || from != Strided::dense(from.buffer, port.type()) ||
        buffers[from.buffer].type.bytes() != port.type().bytes())
      return false;
    FixedStep& last = steps.back();
    int uses = 0;
    for (const FixedStep& step : steps)
      uses += static_cast<int>(ranges::count(Span{step.places}, from.buffer, &FixedPlace::space));
    for (const FixedPlace& operand : last.places)
      if (operand.space >= 0 && buffers[operand.space].home == Home::port) return false;
    if (uses != 1 || last.region != 0 || last.places[0].space != from.buffer) return false;
    last.places[0].space = port.buffer;
    return true;
  }

  struct Packed {
    Strided view{};
    Strided elements{};
    Strided flag{};
  };

  /// A dense copy of a view of weights, which is made once, with the model. A vector may be read past its end. The
  /// flag says whether an element is not finite.
  constexpr Packed packed(const Strided& view, bool with_flag) {
    for (const Packed& known : packed_)
      if (known.view == view && static_cast<bool>(known.flag) == with_flag) return known;
    const auto room = [this](const Type& type, std::size_t slack) {
      return add(
          {.home = Home::weights, .type = type, .is_placed = true, .offset = take(weights, type.bytes() + slack)});
    };
    Packed result{view, room(view.type(), view.shape[view.last()] % 16 == 0 ? 0 : alignment)};
    if (with_flag) result.flag = room({DType::i64}, 0);
    fill(source_of(view.buffer), view, buffers[result.elements.buffer].offset);
    if (with_flag) recipe.fills.back().flag = static_cast<i64>(buffers[result.flag.buffer].offset);
    return packed_[packed_.push(result)];
  }

  /// Adds a `cond` or a `scan`. Its regions follow, each after a call of `enter`, until `close`.
  constexpr int open(const FixedKernel& kernel, const Strided& operand = {}) {
    emit(kernel, {operand}, 0);
    return steps.size() - 1;
  }
  constexpr void enter(int step, int region) { region_ = 2 * step + 1 + region; }
  constexpr void close(int step) {
    steps[step].end = steps.size();
    region_ = steps[step].region;
  }

  /// The source of a value that does not depend on the inputs.
  constexpr int source_of(Value value) {
    if (sources_[value] >= 0) return sources_[value];
    const Node node = ir_.values[value].node;
    const NodeRecord& record = ir_.nodes[node];
    Source source{Source::Kind::member, ir_.type(value), record.target};
    if (record.kind == NodeKind::constant) {
      const Storage& bytes = *ir_.constants[record.target];
      source = {Source::Kind::literal, source.type,
                recipe.literals.append(bytes.data(), static_cast<int>(bytes.size()))};
    } else if (record.kind == NodeKind::call_function) {
      Pool<i64> operands;
      for (int index = 0; index < record.operands.count; ++index) operands.push(source_of(ir_.operand(node, index)));
      source = {
          Source::Kind::call,
          source.type,
          static_cast<int>(value) - static_cast<int>(record.first_result),
          *record.op,
          {recipe.words.append(operands.data(), operands.size()), operands.size()},
          {recipe.words.append(ir_.attributes_of(node).data(), record.attributes.count), record.attributes.count}};
    }
    return sources_[value] = recipe.sources.push(source);
  }

  /// Gives every buffer its place, and the steps their addresses. `rings` has `Source::ring` for each member.
  constexpr void finish(const Pool<i64>& rings) {
    for (Buffer& buffer : buffers)
      if (buffer.home == Home::slot) buffer.offset = take(slots, buffer.type.bytes());
    first_values = take(weights, slots.size);
    for (const Buffer& buffer : buffers) {
      if (buffer.home != Home::slot) continue;
      const int source = recipe.sources.push({.type = buffer.type, .index = buffer.index, .ring = rings[buffer.index]});
      fill(source, Strided::dense(0, buffer.type), first_values + buffer.offset);
    }
    plan_temporaries();
    for (FixedStep& step : steps) {
      for (FixedPlace& operand : step.places) {
        if (operand.space < 0) continue;
        const Buffer& buffer = buffers[operand.space];
        operand.offset += static_cast<i64>(buffer.offset);
        if (buffer.home == Home::port) operand.space = FixedPlace::first_port + buffer.index;
        else operand.space = buffer.home == Home::weights ? FixedPlace::weights : FixedPlace::memory;
      }
    }
  }

 private:
  /// No vector that is read from the start crosses a cache line, and small buffers lie close together.
  static constexpr runtime::Offset take(runtime::ByteRange& range, runtime::Offset bytes) {
    return range.take(bytes, bytes < alignment ? std::bit_ceil(bytes) : alignment);
  }

  constexpr int source_of(int buffer) {
    return buffers[buffer].index >= 0 ? buffers[buffer].index : source_of(buffers[buffer].value);
  }

  constexpr void fill(int source, const Strided& view, runtime::Offset to) {
    Fill copy{source, view.offset, static_cast<i64>(to)};
    for (int dim = 0; dim < view.rank(); ++dim)
      copy.walk.push({view.shape[dim], {view.strides[dim], kernels::stride_of(view.shape, dim)}});
    if (view.shape.numel() > 0) recipe.fills.push(copy);
  }

  constexpr void place(int index) {
    if (std::exchange(buffers[index].is_placed, true)) return;
    buffers[index].offset = take(weights, buffers[index].type.bytes());
    fill(source_of(index), Strided::dense(index, buffers[index].type), buffers[index].offset);
  }

  constexpr void plan_temporaries() {
    runtime::BasicMemoryPlan<PlanTable> plan;
    int no_memory = 0;
    static_cast<void>(plan.start(no_memory, static_cast<std::size_t>(steps.size()), 0));
    Pool<runtime::Index> planned{buffers.size(), runtime::no_index};
    for (runtime::Index position = 0; const FixedStep& step : steps) {
      plan.arrive(position++, step.kernel.kind == FixedKind::scan ? static_cast<runtime::Index>(step.end - 1) : 0);
      for (const FixedPlace& operand : step.places) {
        if (operand.space < 0 || buffers[operand.space].home != Home::temporary) continue;
        Buffer& buffer = buffers[operand.space];
        if (planned[operand.space] != runtime::no_index) plan.use(planned[operand.space]);
        else planned[operand.space] = plan.add(buffer.type.bytes(), buffer.offset);
      }
    }
    // A product may read a vector past the end of any buffer.
    memory_bytes = plan.place(align_up(static_cast<std::size_t>(slots.size))) + alignment;
  }

  const Ir& ir_;
  Pool<int, Value> sources_;
  Pool<Packed> packed_;
  int region_ = 0;
};

}  // namespace wick::detail::unrolled
