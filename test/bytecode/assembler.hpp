// Writing images by hand, with two operators of the tests' own.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wick/bytecode/builder.hpp>
#include <wick/runtime.hpp>
#include <wick/runtime/linked.hpp>

namespace wick::test {

using detail::i64;
using detail::Type;
using detail::bytecode::Index;
using detail::bytecode::no_index;
using detail::bytecode::Opcode;

inline Type floats(const Shape& shape) { return {DType::f32, shape}; }
inline constexpr Type integer{DType::i64};
inline constexpr Type flag{DType::boolean};

/// `type` with a dynamic first dimension.
inline Type up_to(Type type, int label = Type::unnamed) {
  type.set_label(0, label);
  return type;
}

/// How often this thread has prepared and packed `scale`.
struct KernelCalls {
  int prepared = 0;
  int packed = 0;
};
inline thread_local KernelCalls kernel_calls;

/// put(x [n], position, value [1]) replaces one element, in place if it may.
inline bool put(const detail::Task& task) {
  const i64 position = *task.input<i64>(1);
  if (position < 0 || position >= task.shape(0)[0]) return task.fail("index ", position, " is out of range");
  if (task.output<float>() != task.input<float>(0))
    std::copy_n(task.input<float>(0), task.shape(0)[0], task.output<float>());
  task.output<float>()[position] = *task.input<float>(2);
  return true;
}

/// scale(x [n], factor [1]) goes through scratch and a plan, and reads the factor from its packed copy if it has one.
inline bool scale(const detail::Task& task) {
  const float factor = task.packed ? *static_cast<const float*>(task.packed) : *task.input<float>(1);
  auto* scratch = static_cast<float*>(task.scratch);
  const i64 count = task.get_plan<i64>();
  for (i64 i = 0; i < count; ++i) scratch[count - 1 - i] = task.input<float>(0)[i] * factor;
  std::reverse_copy(scratch, scratch + count, task.output<float>());
  return true;
}

/// Both operators take a vector first and one float last, and `put` an integer between them.
inline bool vector_rule(const detail::Rule& rule) {
  const Type& x = rule.outputs[0] = rule.input(0);
  const bool fits = x.dtype == DType::f32 && x.shape.rank == 1 && rule.input(rule.input_count - 1) == floats(Shape{1});
  return (fits && (rule.input_count == 2 || rule.input(1) == integer)) || rule.fail("cannot take these types");
}

inline constexpr detail::Operator put_operator{.rule = vector_rule, .min_inputs = 3, .updates = true};
inline constexpr detail::Kernel put_kernel{.prepare = [](const detail::Task&) -> detail::Run { return put; }};
inline constexpr detail::Operator scale_operator{.rule = vector_rule, .min_inputs = 2};
inline constexpr detail::Kernel scale_kernel{.prepare = [](const detail::Task& task) -> detail::Run {
                                               ++kernel_calls.prepared;
                                               task.make_plan<i64>() = task.shape(0).numel();
                                               return scale;
                                             },
                                             .plan_bytes = sizeof(i64),
                                             .measure =
                                                 [](const detail::Task& task) {
                                                   return detail::Needs{task.type(0).bytes(),
                                                                        (task.frozen & 2) != 0 ? sizeof(float) : 0};
                                                 },
                                             .pack =
                                                 [](const detail::Task& task, void* packed) {
                                                   ++kernel_calls.packed;
                                                   std::memcpy(packed, task.input<float>(1), sizeof(float));
                                                 }};
inline constexpr detail::NamedOperator custom_operators[] = {{"put", &put_operator, &put_kernel},
                                                             {"scale", &scale_operator, &scale_kernel}};

/// Writes one function after another. Each ends with `finish`.
class Assembler {
 public:
  Assembler() { tables_->members.emplace_back(); }

  detail::bytecode::Tables& tables() { return *tables_; }

  Index module(std::string_view name, Index parent = 0) {
    tables_->members.push_back({tables_->intern(name), {}, parent});
    return static_cast<Index>(tables_->members.size() - 1);
  }

  /// A state, or a parameter if it is not live. Without values it starts as zeros.
  Index slot(std::string_view name, const Type& type, bool is_live, const std::vector<float>& values = {},
             Index parent = 0) {
    const Index index = module(name, parent);
    detail::bytecode::Member& member = tables_->members.back();
    member.kind = is_live ? MemberKind::state : MemberKind::parameter;
    member.is_live = is_live;
    member.type = tables_->intern(type);
    if (!values.empty()) member.blob = blob(values);
    return index;
  }

  void dimension(std::string_view name) { dimensions_.push_back(tables_->intern(name)); }

  /// Says where the instructions from here on come from.
  void origin(Index member, std::string_view operation, std::string_view file, Index line) {
    const Index frame = append(tables_->frames, {{no_index, member, {}}}).first;
    debug_ = append(tables_->origins, {{frame, tables_->intern(operation), tables_->intern(file), line}}).first;
  }

  Index reg(const Type& type) { return detail::bytecode::append(registers_, {tables_->intern(type)}).first; }

  Index input(std::string_view name, const Type& type) {
    inputs_.push_back({tables_->intern(name), reg(type)});
    return inputs_.back().reg;
  }

  template <class T>
  Index constant(const Type& type, const std::vector<T>& values) {
    const Index index = append(tables_->constants, {{tables_->intern(type), blob(values)}}).first;
    return code_[emit(Opcode::constant, reg(type), index - first_constant_)].a;
  }
  Index number(float value) { return constant<float>(floats(Shape{1}), {value}); }
  Index count(i64 value) { return constant<i64>(integer, {value}); }

  Index load(Index member) {
    return code_[emit(Opcode::load, reg(tables_->types[tables_->members[member].type]), member)].a;
  }
  void store(Index member, Index source) { emit(Opcode::store, source, member); }
  Index copy(Index destination, Index source) { return code_[emit(Opcode::copy, destination, source)].a; }

  /// `registers` are the operands, and then one for each bit of `dynamic`.
  Index apply(std::string_view name, const Type& result, std::vector<Index> registers,
              const std::vector<i64>& attributes = {}, std::uint16_t dynamic = 0) {
    const std::optional<detail::Op> op = detail::find_operator(name);
    const auto given = static_cast<Index>(op ? std::min(describe(*op).attributes.size(), attributes.size()) : 0);
    const Index entry = append(tables_->operators, {{tables_->intern(name), 1, given}}).first;
    const auto operands = static_cast<Index>(std::ssize(registers) - std::popcount(dynamic));
    registers.push_back(reg(result));
    code_.push_back({Opcode::apply, static_cast<std::uint8_t>(attributes.size()), dynamic, entry - first_operator_,
                     detail::bytecode::append(tables_->indices, registers).first,
                     detail::bytecode::append(tables_->attributes, attributes).first, operands, debug_});
    return registers.back();
  }

  Index update(std::string_view name, const Type& result, const std::vector<Index>& registers) {
    const Index updated = apply(name, result, registers);
    code_.back().opcode = Opcode::update;
    return updated;
  }

  Index here() const { return static_cast<Index>(code_.size()); }
  Index emit(Opcode opcode, Index a = 0, Index b = 0) {
    return append(code_, {{.opcode = opcode, .a = a, .b = b, .debug = debug_}}).first;
  }
  /// Aims an earlier jump at the next instruction.
  void land(Index jump) { code_[jump].a = here(); }

  template <class Then, class Otherwise>
  void branch(Index condition, Then then, Otherwise otherwise) {
    const Index skip = emit(Opcode::jump_unless, 0, condition);
    then();
    const Index leave = emit(Opcode::jump);
    land(skip);
    otherwise();
    land(leave);
  }

  /// Runs `body` as often as the integer in `trips` says.
  template <class Body>
  void repeat(Index trips, Body body) {
    const Index counter = copy(reg(integer), count(0));
    const Index head = here();
    const Index leave = emit(Opcode::jump_unless, 0, apply("lt", flag, {counter, trips}));
    body();
    copy(counter, apply("add", integer, {counter, count(1)}));
    emit(Opcode::jump, head);
    land(leave);
  }

  void finish(const std::vector<Index>& results, std::string_view name = "forward") {
    emit(Opcode::finish);
    std::vector<detail::bytecode::Port> outputs;
    for (const Index result : results) outputs.push_back({{}, result});
    const auto since = [](Index& first, std::size_t size) {
      const Index start = std::exchange(first, static_cast<Index>(size));
      return detail::bytecode::Range{start, first - start};
    };
    const auto move_into = [](auto& table, auto& items) {
      return detail::bytecode::append(table, std::exchange(items, {}));
    };
    detail::bytecode::Tables& all = *tables_;
    all.functions.push_back({all.intern(name),
                             move_into(all.instructions, code_),
                             since(first_operator_, all.operators.size()),
                             since(first_constant_, all.constants.size()),
                             move_into(all.indices, registers_),
                             move_into(all.ports, inputs_),
                             move_into(all.ports, outputs),
                             move_into(all.names, dimensions_),
                             {},
                             {}});
  }

  Result<Program> link() const {
    return detail::link(tables_->image(), detail::Ref<detail::Shared>::share(tables_.get()), custom_operators);
  }
  Program program() const { return detail::value_or_raise(link()); }

 private:
  template <class T>
  Index blob(const std::vector<T>& values) {
    const detail::Ref<detail::Storage> storage = detail::Storage::allocate(values.size() * sizeof(T));
    std::ranges::copy(values, reinterpret_cast<T*>(storage->data()));
    return tables_->add_blob(storage);
  }

  detail::Ref<detail::bytecode::Tables> tables_{new detail::bytecode::Tables};
  detail::List<detail::bytecode::Instruction> code_;
  detail::List<Index> registers_;
  std::vector<detail::bytecode::Port> inputs_;
  std::vector<detail::bytecode::Range> dimensions_;
  Index first_operator_ = 0;
  Index first_constant_ = 0;
  Index debug_ = no_index;
};

using Floats = std::vector<float>;

inline View view_of(const Floats& values) { return {values.data(), {values.size()}}; }
inline Floats values_of(const View& view) { return {view.span<float>().begin(), view.span<float>().end()}; }

/// Checks that a status is a failure whose message holds `part`.
inline void check_fails(const Status& status, std::string_view part) {
  const std::string message = status.message();
  INFO("expected: ", std::string{part}, "\nmessage: ", message);
  CHECK(message.find(part) != std::string::npos);
}

}  // namespace wick::test
