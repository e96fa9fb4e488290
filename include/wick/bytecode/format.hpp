// The .wick format as tables, which drive both the reader and the writer. docs/file-format.md is its specification.
//
// What is here is a promise to every file that exists: codes never change, and fields are only ever appended.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

#include <wick/bytecode/image.hpp>
#include <wick/core/crc32.hpp>

namespace wick::detail::bytecode {

static_assert(std::endian::native == std::endian::little, "weights are used in place, and files are little-endian");

/// Goes up when an older reader would misread a file.
inline constexpr std::uint32_t format_version = 1;
/// The highest `Operator::version` of a built-in operator. One whose meaning changes takes the next number.
inline constexpr std::uint32_t operator_version = 1;

template <auto... Values>
inline constexpr bool count_from_zero = [] {
  int code = 0;
  return ((static_cast<int>(Values) == code++) && ...);
}();

static_assert(count_from_zero<Opcode::constant, Opcode::load, Opcode::store, Opcode::apply, Opcode::update,
                              Opcode::call, Opcode::copy, Opcode::jump, Opcode::jump_unless, Opcode::finish>);
static_assert(count_from_zero<DType::f32, DType::f64, DType::i32, DType::i64, DType::u8, DType::boolean, DType::f16,
                              DType::bf16>);
static_assert(count_from_zero<MemberKind::module, MemberKind::list, MemberKind::dict, MemberKind::none,
                              MemberKind::constant, MemberKind::parameter, MemberKind::buffer, MemberKind::state,
                              MemberKind::attribute, MemberKind::interface, MemberKind::opaque>);
static_assert(count_from_zero<PortKind::tensor, PortKind::scalar, PortKind::scalar_with_default>);
static_assert(max_rank == 8 && Type::fixed == 0 && Type::unnamed == 1 && Type::first_named == 2);

/// A high bit, line ends and an end-of-file mark, so that a transfer as text spoils the first bytes too.
inline constexpr char file_magic[8] = {'\x89', 'W', 'I', 'C', 'K', '\r', '\n', '\x1a'};

struct FileHeader {
  char magic[8];
  std::uint32_t checksum;  ///< Of every byte after it.
  std::uint32_t format_version;
  std::uint32_t operator_version;
  std::uint32_t section_count;
  std::uint64_t size;
};

/// An entry of the directory, which follows the header.
struct SectionHeader {
  static constexpr std::uint32_t required = 1;

  char tag[4];
  std::uint32_t flags;
  std::uint64_t offset;
  std::uint64_t record_size;
  std::uint64_t count;
};

// Neither has padding, so both are copied whole.
static_assert(sizeof(FileHeader) == 32 && sizeof(SectionHeader) == 32);

inline constexpr std::size_t checksummed_from = offsetof(FileHeader, format_version);
/// Of each blob, counted from the start of the file.
inline constexpr std::size_t blob_alignment = 64;

/// Makes the checksum agree with the rest, if the bytes are long enough to have one.
inline void repair_checksum(Span<unsigned char> file) {
  if (file.size() < checksummed_from) return;
  const std::uint32_t checksum = extend_crc32(0, file.data() + checksummed_from, file.size() - checksummed_from);
  std::memcpy(file.data() + offsetof(FileHeader, checksum), &checksum, sizeof checksum);
}

/// Where a blob is in the data section.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct StoredObject {
  Index member = 0;
  Range kind;
  Index blob = 0;
};

/// One member of a record, or a run of plain ones. A file has the fields in a row, with nothing between them.
struct Field {
  enum Kind : std::uint8_t { plain, flag, text, blob };

  std::uint8_t offset = 0;  ///< In the struct.
  std::uint8_t size = 0;
  Kind kind = plain;
};

enum class Section : std::uint8_t {
  functions,
  instructions,
  operators,
  constants,
  members,
  ports,
  types,
  indices,
  attributes,
  names,
  classes,
  calls,
  objects,
  frames,
  origins,
  metadata,
  blobs,
  characters,  ///< This and the next are bytes, which are used in place.
  data,
};
inline constexpr std::size_t section_count = static_cast<std::size_t>(Section::data) + 1;

struct SectionLayout {
  char tag[5]{};
  bool is_required = true;
  std::uint8_t struct_size = 0;
  std::uint8_t record_size = 0;
  std::uint8_t field_count = 0;
  Field field_list[6]{};

  constexpr Span<const Field> fields() const { return {field_list, field_count}; }
};

/// Not a constant, so a call of it does not compile.
void a_record_has_a_member_that_the_file_format_lacks();

template <class Record>
constexpr SectionLayout lay_out(const char (&tag)[5], std::initializer_list<Field> fields, bool is_required = true) {
  SectionLayout layout{{tag[0], tag[1], tag[2], tag[3]}, is_required, sizeof(Record)};
  for (const Field field : fields) {
    Field& run = layout.field_list[layout.field_count == 0 ? 0 : layout.field_count - 1];
    if (field.kind == Field::plain && run.kind == Field::plain && run.size != 0 &&
        run.offset + run.size == field.offset)
      run.size = static_cast<std::uint8_t>(run.size + field.size);
    else layout.field_list[layout.field_count++] = field;
    layout.record_size = static_cast<std::uint8_t>(layout.record_size + field.size);
  }
  const Field last = layout.fields().back();
  if (last.offset + last.size + alignof(Record) <= sizeof(Record)) a_record_has_a_member_that_the_file_format_lacks();
  return layout;
}

// The width is the file's, and is checked against the member's.
#define WICK_STORED(Record, member, width, kind)                                                                    \
  Field {                                                                                                           \
    offsetof(Record, member), std::enable_if_t<sizeof(Record::member) == (width), std::uint8_t>{width}, Field::kind \
  }

/// In the order of `Section`.
inline constexpr SectionLayout section_layouts[section_count] = {
    lay_out<Function>("FUNC",
                      {WICK_STORED(Function, name, 8, text), WICK_STORED(Function, code, 8, plain),
                       WICK_STORED(Function, operators, 8, plain), WICK_STORED(Function, constants, 8, plain),
                       WICK_STORED(Function, registers, 8, plain), WICK_STORED(Function, inputs, 8, plain),
                       WICK_STORED(Function, outputs, 8, plain), WICK_STORED(Function, dimensions, 8, plain),
                       WICK_STORED(Function, input_layout, 8, plain), WICK_STORED(Function, output_layout, 8, plain),
                       WICK_STORED(Function, optional_lengths, 4, plain), WICK_STORED(Function, schema, 8, text),
                       WICK_STORED(Function, member, 4, plain)}),
    lay_out<Instruction>(
        "CODE", {WICK_STORED(Instruction, opcode, 1, plain), WICK_STORED(Instruction, attribute_count, 1, plain),
                 WICK_STORED(Instruction, dynamic, 2, plain), WICK_STORED(Instruction, a, 4, plain),
                 WICK_STORED(Instruction, b, 4, plain), WICK_STORED(Instruction, c, 4, plain),
                 WICK_STORED(Instruction, operand_count, 4, plain), WICK_STORED(Instruction, debug, 4, plain)}),
    lay_out<OperatorEntry>(
        "OPER", {WICK_STORED(OperatorEntry, name, 8, text), WICK_STORED(OperatorEntry, version, 4, plain),
                 WICK_STORED(OperatorEntry, given, 4, plain), WICK_STORED(OperatorEntry, overload, 8, text)}),
    lay_out<Constant>("CONS", {WICK_STORED(Constant, type, 4, plain), WICK_STORED(Constant, blob, 4, blob)}),
    lay_out<Member>("MEMB", {WICK_STORED(Member, name, 8, text), WICK_STORED(Member, class_name, 8, text),
                             WICK_STORED(Member, parent, 4, plain), WICK_STORED(Member, kind, 1, plain),
                             WICK_STORED(Member, is_live, 1, flag), WICK_STORED(Member, type, 4, plain),
                             WICK_STORED(Member, blob, 4, blob)}),
    lay_out<Port>("PORT", {WICK_STORED(Port, name, 8, text), WICK_STORED(Port, reg, 4, plain),
                           WICK_STORED(Port, kind, 4, plain), WICK_STORED(Port, fallback, 8, plain)}),
    lay_out<Type>("TYPE", {WICK_STORED(Type, dtype, 1, plain), WICK_STORED(Type, shape.rank, 4, plain),
                           WICK_STORED(Type, shape.sizes, 64, plain), WICK_STORED(Type, labels, 8, plain)}),
    lay_out<Index>("INDX", {{0, 4}}),
    lay_out<i64>("ATTR", {{0, 8}}),
    lay_out<Range>("NAME", {{0, 8, Field::text}}),
    lay_out<Class>("CLAS", {WICK_STORED(Class, name, 8, text), WICK_STORED(Class, fields, 8, plain)}),
    lay_out<MethodCall>("CALL",
                        {WICK_STORED(MethodCall, member, 4, plain), WICK_STORED(MethodCall, name, 8, text),
                         WICK_STORED(MethodCall, attributes, 8, plain), WICK_STORED(MethodCall, result_count, 4, plain),
                         WICK_STORED(MethodCall, origin_count, 4, plain)}),
    lay_out<StoredObject>("OBJS", {WICK_STORED(StoredObject, member, 4, plain),
                                   WICK_STORED(StoredObject, kind, 8, text), WICK_STORED(StoredObject, blob, 4, blob)}),
    lay_out<Frame>("FRAM",
                   {WICK_STORED(Frame, parent, 4, plain), WICK_STORED(Frame, member, 4, plain),
                    WICK_STORED(Frame, method, 8, text)},
                   false),
    lay_out<Origin>("ORIG",
                    {WICK_STORED(Origin, frame, 4, plain), WICK_STORED(Origin, operation, 8, text),
                     WICK_STORED(Origin, file, 8, text), WICK_STORED(Origin, line, 4, plain)},
                    false),
    lay_out<Metadata>("META", {WICK_STORED(Metadata, key, 8, text), WICK_STORED(Metadata, value, 8, text)}, false),
    lay_out<Extent>("BLOB", {WICK_STORED(Extent, offset, 8, plain), WICK_STORED(Extent, size, 8, plain)}),
    lay_out<char>("TEXT", {{0, 1}}),
    lay_out<char>("DATA", {{0, 1}}),
};

#undef WICK_STORED

constexpr const SectionLayout& layout_of(Section section) { return section_layouts[static_cast<std::size_t>(section)]; }

}  // namespace wick::detail::bytecode
