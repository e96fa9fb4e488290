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

/// Where a blob is in the data section.
struct BlobExtent {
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

/// A table for each section of a file.
struct Sections {
  Image image{};
  Span<const StoredObject> objects{};
  Span<const BlobExtent> extents{};
  Span<const char> text{};
  Span<const unsigned char> data{};
};

/// For a table that the reader has copied out of a file.
template <class Record>
Span<Record> writable(Span<const Record> table) {
  return {const_cast<Record*>(table.data()), table.size()};
}

/// For a file without debug data.
inline void forget_origins(Span<Instruction> instructions, Span<MethodCall> calls) {
  for (Instruction& instruction : instructions) instruction.debug = no_index;
  for (MethodCall& call : calls) call.origin_count = 0;
}

struct SectionLayout {
  /// A table of any type. Its size counts records.
  using Table = Span<const unsigned char>;

  char tag[5]{};
  bool is_required = true;
  std::uint8_t table = 0;  ///< Its position in `Sections`, where every member has the size of a `Table`.
  std::uint8_t struct_size = 0;
  std::uint8_t record_size = 0;
  std::uint8_t field_count = 0;
  Field field_list[6]{};

  constexpr Span<const Field> fields() const { return {field_list, field_count}; }
  /// Bytes are used in place.
  constexpr bool is_bytes() const { return struct_size == 1; }

  Table table_in(const Sections& sections) const {
    Table found;
    std::memcpy(&found, reinterpret_cast<const char*>(&sections) + table * sizeof(Table), sizeof found);
    return found;
  }
  void set_table(Sections& sections, Table records) const {
    std::memcpy(reinterpret_cast<char*>(&sections) + table * sizeof(Table), &records, sizeof records);
  }
};

/// Not a constant, so a call of it does not compile.
void a_record_has_a_member_that_the_file_format_lacks();

template <class Record>
constexpr SectionLayout lay_out(const char (&tag)[5], bool is_required, std::uint8_t table,
                                std::initializer_list<Field> fields) {
  SectionLayout layout{{tag[0], tag[1], tag[2], tag[3]}, is_required, table, sizeof(Record)};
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

#define WICK_SECTION(tag, is_required, table, ...)                                                             \
  [] {                                                                                                         \
    using Record = decltype(Sections{}.table)::value_type;                                                     \
    return lay_out<Record>(tag, is_required, offsetof(Sections, table) / sizeof(Span<Record>), {__VA_ARGS__}); \
  }()
// The width is the file's, and is checked against the member's.
#define WICK_STORED(member, width, kind) \
  {offsetof(Record, member), std::enable_if_t<sizeof(Record::member) == (width), std::uint8_t>{width}, Field::kind}

/// In the order in which they are written, with whether a reader must know them.
inline constexpr SectionLayout section_layouts[] = {
    WICK_SECTION("FUNC", true, image.functions, WICK_STORED(name, 8, text), WICK_STORED(code, 8, plain),
                 WICK_STORED(operators, 8, plain), WICK_STORED(constants, 8, plain), WICK_STORED(registers, 8, plain),
                 WICK_STORED(inputs, 8, plain), WICK_STORED(outputs, 8, plain), WICK_STORED(dimensions, 8, plain),
                 WICK_STORED(input_layout, 8, plain), WICK_STORED(output_layout, 8, plain),
                 WICK_STORED(optional_lengths, 4, plain), WICK_STORED(schema, 8, text), WICK_STORED(member, 4, plain)),
    WICK_SECTION("CODE", true, image.instructions, WICK_STORED(opcode, 1, plain),
                 WICK_STORED(attribute_count, 1, plain), WICK_STORED(dynamic, 2, plain), WICK_STORED(a, 4, plain),
                 WICK_STORED(b, 4, plain), WICK_STORED(c, 4, plain), WICK_STORED(operand_count, 4, plain),
                 WICK_STORED(debug, 4, plain)),
    WICK_SECTION("OPER", true, image.operators, WICK_STORED(name, 8, text), WICK_STORED(version, 4, plain),
                 WICK_STORED(given, 4, plain), WICK_STORED(overload, 8, text)),
    WICK_SECTION("CONS", true, image.constants, WICK_STORED(type, 4, plain), WICK_STORED(blob, 4, blob)),
    WICK_SECTION("MEMB", true, image.members, WICK_STORED(name, 8, text), WICK_STORED(class_name, 8, text),
                 WICK_STORED(parent, 4, plain), WICK_STORED(kind, 1, plain), WICK_STORED(is_live, 1, flag),
                 WICK_STORED(type, 4, plain), WICK_STORED(blob, 4, blob)),
    WICK_SECTION("PORT", true, image.ports, WICK_STORED(name, 8, text), WICK_STORED(reg, 4, plain),
                 WICK_STORED(kind, 4, plain), WICK_STORED(fallback, 8, plain)),
    WICK_SECTION("TYPE", true, image.types, WICK_STORED(dtype, 1, plain), WICK_STORED(shape.rank, 4, plain),
                 WICK_STORED(shape.sizes, 64, plain), WICK_STORED(labels, 8, plain)),
    WICK_SECTION("INDX", true, image.indices, {0, 4}),
    WICK_SECTION("ATTR", true, image.attributes, {0, 8}),
    WICK_SECTION("NAME", true, image.names, {0, 8, Field::text}),
    WICK_SECTION("CLAS", true, image.classes, WICK_STORED(name, 8, text), WICK_STORED(fields, 8, plain)),
    WICK_SECTION("CALL", true, image.calls, WICK_STORED(member, 4, plain), WICK_STORED(name, 8, text),
                 WICK_STORED(attributes, 8, plain), WICK_STORED(result_count, 4, plain),
                 WICK_STORED(origin_count, 4, plain)),
    WICK_SECTION("OBJS", true, objects, WICK_STORED(member, 4, plain), WICK_STORED(kind, 8, text),
                 WICK_STORED(blob, 4, blob)),
    WICK_SECTION("FRAM", false, image.frames, WICK_STORED(parent, 4, plain), WICK_STORED(member, 4, plain),
                 WICK_STORED(method, 8, text)),
    WICK_SECTION("ORIG", false, image.origins, WICK_STORED(frame, 4, plain), WICK_STORED(operation, 8, text),
                 WICK_STORED(file, 8, text), WICK_STORED(line, 4, plain)),
    WICK_SECTION("META", false, image.metadata, WICK_STORED(key, 8, text), WICK_STORED(value, 8, text)),
    WICK_SECTION("BLOB", true, extents, WICK_STORED(offset, 8, plain), WICK_STORED(size, 8, plain)),
    WICK_SECTION("TEXT", true, text, {0, 1}),
    WICK_SECTION("DATA", true, data, {0, 1}),
};

#undef WICK_STORED
#undef WICK_SECTION

}  // namespace wick::detail::bytecode
