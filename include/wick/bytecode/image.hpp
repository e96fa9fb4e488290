// A program as data: register bytecode and the tables that it indexes.
//
// Records hold no pointers, and nothing here depends on the CPU: kernels, packed weights and the memory plan are
// chosen when an image is linked. An image only views its tables. They belong to whoever lowered or loaded it.
#pragma once

#include <string_view>

#include <wick/core/list.hpp>
#include <wick/core/member_kind.hpp>
#include <wick/core/ranges.hpp>
#include <wick/core/shape.hpp>
#include <wick/core/shared.hpp>

namespace wick::detail::bytecode {

using Index = std::uint32_t;
inline constexpr Index no_index = ~Index{0};

/// A run of entries in another table.
struct Range {
  Index first = 0;
  Index count = 0;
};

// Every register holds a tensor of the type that its function declares. A size is an i64 scalar.
//
//   constant     register a is constant b, without a copy
//   load         register a is the slot of member b, without a copy; lowering copies it if a store would show through
//   store        copies register a into the live slot of member b
//   apply        applies operator a; the registers are listed from b, and the attributes from c
//   update       the same for an operator that `updates`, with the result in the memory of the first operand
//   call         makes call a, of a function or a host object; the operands and then the results are listed from b
//   copy         copies register b into register a; only a register that `copy` writes may be written twice
//   jump         goes to instruction a of this function
//   jump_unless  goes to instruction a if the bool in register b is false
//   finish       returns
#define WICK_OPCODES(X) X(constant) X(load) X(store) X(apply) X(update) X(call) X(copy) X(jump) X(jump_unless) X(finish)

#define WICK_ENUMERATOR(name) name,
enum class Opcode : std::uint8_t { WICK_OPCODES(WICK_ENUMERATOR) };
#undef WICK_ENUMERATOR

struct Instruction {
  Opcode opcode = Opcode::finish;
  std::uint8_t attribute_count = 0;  ///< The attributes given, then the items of the operator's list.
  std::uint16_t dynamic = 0;         ///< The bits of `DynamicAttributes`.
  Index a = 0;
  Index b = 0;  ///< In `Image::indices`: the operands, then one register for each dynamic attribute, then the results.
  Index c = 0;
  Index operand_count = 0;  ///< Without the dynamic attributes.
  Index debug = no_index;   ///< In `Image::origins`.
};

/// Operators are named, so that a file does not depend on the order of the runtime's table.
struct OperatorEntry {
  Range name;
  Index version = 1;
  Index given = 0;   ///< How many of the named attributes instructions give. The rest take the runtime's defaults.
  Range overload{};  ///< Tells operators of one name apart. It is empty for every operator so far.
};

struct Constant {
  Index type = 0;
  Index blob = 0;
};

/// A node of the module tree. The tree is in pre-order, and the root is first.
struct Member {
  Range name;  ///< One step of the path.
  Range class_name;
  Index parent = no_index;
  MemberKind kind = MemberKind::module;
  /// A live slot belongs to each instance and starts as the blob. A frozen one is the blob, and may be packed.
  bool is_live = false;
  Index type = no_index;
  Index blob = no_index;  ///< None for a slot that no function uses, and for a live one that starts as zeros.
};

enum class PortKind : Index { tensor, scalar, scalar_with_default };

/// An input or a result. A type's named labels index its function's `dimensions`.
struct Port {
  Range name;
  Index reg = 0;
  PortKind kind = PortKind::tensor;
  i64 fallback = 0;  ///< Its first bytes are the default, as an element of the register's type.
};

/// A reflected struct that methods take or give.
struct Class {
  Range name;
  Range fields;  ///< In `Image::names`.
};

struct Function {
  Range name;
  Range code;        ///< In `Image::instructions`.
  Range operators;   ///< In `Image::operators`, in order of first use. Instructions count from the first of these.
  Range constants;   ///< In `Image::constants`. Likewise.
  Range registers;   ///< In `Image::indices`: the type of each register.
  Range inputs;      ///< In `Image::ports`.
  Range outputs;     ///< In `Image::ports`.
  Range dimensions;  ///< In `Image::names`.
  /// In `Image::indices`: the length of each vector and optional among the arguments, and among the results.
  Range input_layout;
  Range output_layout;
  Index optional_lengths = 0;  ///< How many of the last entries of `input_layout` a call may leave out.
  Range schema{};
  /// The entry points belong to the root and come first. Any other function is a method of an interface.
  Index member = 0;
};

/// A call of a member's method. Linking looks for a function of that member with that name, which must come after the
/// caller, and otherwise for a host object.
struct MethodCall {
  Index member = 0;
  Range name;
  Range attributes;  ///< In `Image::attributes`, for a host object.
  Index result_count = 0;
  Index origin_count = 0;  ///< How many entries of `Image::origins` after its instruction's own are for its parts.
};

/// One call of a module, for error messages.
struct Frame {
  Index parent = no_index;
  Index member = 0;
  Range method;
};

/// Where an instruction came from.
struct Origin {
  Index frame = no_index;
  Range operation;  ///< What the user called, which may be a composite; or the text of a check or a logged line.
  Range file;
  Index line = 0;
};

/// What a user saved with a program.
struct Metadata {
  Range key;
  Range value;
};

// The tables of an image: X(record, name). Blobs are row-major elements. They have an owner each, or none if the owner
// of the tables owns them. Metadata is by rising key.
#define WICK_TABLES(X)                \
  X(Function, functions)              \
  X(Instruction, instructions)        \
  X(OperatorEntry, operators)         \
  X(Constant, constants)              \
  X(Member, members)                  \
  X(Port, ports)                      \
  X(Type, types)                      \
  X(Index, indices)                   \
  X(i64, attributes)                  \
  X(Range, names)                     \
  X(Frame, frames)                    \
  X(Origin, origins)                  \
  X(Class, classes)                   \
  X(MethodCall, calls)                \
  X(Span<const unsigned char>, blobs) \
  X(Ref<Shared>, blob_owners)         \
  X(Metadata, metadata)

struct Image {
#define WICK_VIEW(Record, name) Span<const Record> name;
  WICK_TABLES(WICK_VIEW)
#undef WICK_VIEW
  std::string_view characters;  ///< What every name is a range of.

  std::string_view text(Range range) const { return {characters.data() + range.first, range.count}; }
};

}  // namespace wick::detail::bytecode
