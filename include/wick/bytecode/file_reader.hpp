// From the bytes of a .wick file to an image. Only the container is checked here: the verifier checks what it holds.
#pragma once

#include <cstring>

#include <wick/bytecode/format.hpp>
#include <wick/bytecode/upgrade.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

[[gnu::cold]] inline Status over_limit(const char* what, std::uint64_t amount, const char* name, std::uint64_t limit) {
  return Status::failure("the program needs ", amount, ' ', what, ", and limits.", name, " is ", limit);
}

/// Checks what can be checked from the first bytes of a file of `size` bytes. `header` is zero past the file's end.
inline Status check_header(const FileHeader& header, std::uint64_t size, const Limits& limits) {
  if (std::memcmp(header.magic, file_magic, sizeof file_magic) != 0) return Status::failure("this is not a .wick file");
  if (size < sizeof header) return Status::failure("the file ends within its header");
  if (header.format_version == 0 || header.format_version > format_version)
    return Status::failure("the file has format version ", header.format_version,
                           ", and this runtime reads up to version ", format_version);
  if (header.size != size) return Status::failure("the file has ", size, " bytes, and its header says ", header.size);
  if (size > limits.file_bytes) return over_limit("bytes of file", size, "file_bytes", limits.file_bytes);
  return {};
}

/// What a loaded program keeps of its file. Texts and blobs stay in the file's bytes.
struct FileTables final : Placed {
  Block bytes;  ///< Empty if they are borrowed.
  Block records[section_count];
  Array<Span<const unsigned char>> blobs;
  Array<i64> attributes;  ///< If calls were upgraded.
};

class FileReader {
 public:
  Image image;  ///< It views `into`.
  Span<const StoredObject> objects;

  FileReader(FileTables& into, Memory& memory) : into_{into}, memory_{memory} {}

  /// `known_operators` is the highest operator version that the runtime has.
  Status read(Span<const unsigned char> file, const Limits& limits, std::uint32_t known_operators) {
    FileHeader header{};
    if (!file.empty()) std::memcpy(&header, file.data(), std::min(file.size(), sizeof header));
    if (const Status status = check_header(header, file.size(), limits); !status) return status;
    if (extend_crc32(0, file.data() + checksummed_from, file.size() - checksummed_from) != header.checksum)
      return Status::failure("the file is damaged: its checksum is wrong");
    if (header.operator_version > known_operators)
      return Status::failure("the file needs operator version ", header.operator_version,
                             ", and this runtime has up to version ", known_operators,
                             ", counting LoadOptions::operators");
    const bool is_sound = read_sections(file, header.section_count, limits) && make_image() &&
                          check_nesting(image.members, limits) && check_nesting(image.frames, limits);
    return is_sound ? Status{} : status_;
  }

  /// Brings the calls that were read up to date.
  Status upgrade(Span<const Upgrader> upgraders) {
    const bool is_upgraded = Upgrade{image, upgraders}.apply(
        table<OperatorEntry>(Section::operators), table<Instruction>(Section::instructions), into_.attributes, memory_);
    return is_upgraded ? Status{} : memory_.exhausted("upgrading a program");
  }

 private:
  struct Table {
    const unsigned char* bytes = nullptr;  ///< In the file. Null if it has no such section.
    std::size_t count = 0;
  };

  template <class Record>
  Span<Record> table(Section section) const {
    const auto kind = static_cast<std::size_t>(section);
    return {reinterpret_cast<Record*>(into_.records[kind].data()), tables_[kind].count};
  }

  [[gnu::cold]] bool fail(std::string_view tag, const char* cause) {
    status_ = Status::failure("invalid file: section ", tag, ' ', cause);
    return false;
  }
  [[gnu::cold]] bool fail(const Status& status) {
    status_ = status;
    return false;
  }
  [[gnu::cold]] bool run_out_of_memory() { return fail(memory_.exhausted("reading a program")); }

  bool read_sections(Span<const unsigned char> file, std::uint64_t count, const Limits& limits) {
    std::uint64_t end = sizeof(FileHeader) + count * sizeof(SectionHeader);
    if (end > file.size()) return fail("directory", "is outside the file");
    for (std::size_t index = 0; index < count; ++index) {
      SectionHeader section{};
      std::memcpy(&section, file.data() + sizeof(FileHeader) + index * sizeof section, sizeof section);
      for (char& letter : section.tag)
        if (letter < ' ' || letter > '~') letter = '?';
      const std::string_view tag{section.tag, sizeof section.tag};
      if (section.offset < end) return fail(tag, "starts before the end of what precedes it");
      if (section.offset > file.size() || section.record_size == 0 ||
          section.count > (file.size() - section.offset) / section.record_size)
        return fail(tag, "is outside the file");
      end = section.offset + section.count * section.record_size;

      std::size_t kind = 0;
      while (kind < section_count && std::memcmp(section_layouts[kind].tag, section.tag, sizeof section.tag) != 0)
        ++kind;
      if (kind == section_count) {
        if ((section.flags & SectionHeader::required) == 0) continue;
        return fail(Status::failure("the file needs section ", tag, ", which this runtime does not know"));
      }
      Table& found = tables_[kind];
      if (found.bytes) return fail(tag, "occurs twice");
      found.bytes = file.data() + section.offset;
      found.count = static_cast<std::size_t>(section.count);
      const bool is_bytes = kind >= static_cast<std::size_t>(Section::characters);
      if (is_bytes ? section.record_size != 1 : section.record_size < section_layouts[kind].record_size)
        return fail(tag, "has records of the wrong size");
      if (is_bytes) continue;
      if (section.count > limits.records) return fail(over_limit("records", section.count, "records", limits.records));
      if (!decode(section_layouts[kind], static_cast<std::size_t>(section.record_size), found, into_.records[kind]))
        return false;
    }
    return true;
  }

  bool decode(const SectionLayout& layout, std::size_t record_size, const Table& from, Block& records) {
    if (!memory_.refill(records, from.count, layout.struct_size, alignof(i64))) return run_out_of_memory();
    std::memset(records.data(), 0, from.count * layout.struct_size);
    for (std::size_t index = 0; index < from.count; ++index) {
      const unsigned char* source = from.bytes + index * record_size;
      for (const Field field : layout.fields()) {
        if (field.kind == Field::flag && *source > 1) return fail(layout.tag, "has a flag that is neither 0 nor 1");
        std::memcpy(records.data() + index * layout.struct_size + field.offset, source, field.size);
        source += field.size;
      }
    }
    return true;
  }

  bool make_image() {
    const Table& data = tables_[static_cast<std::size_t>(Section::data)];
    const Table& characters = tables_[static_cast<std::size_t>(Section::characters)];
    if (!into_.blobs.reserve(memory_, table<Extent>(Section::blobs).size())) return run_out_of_memory();
    // Blobs do not overlap, so whatever reads each of them once takes linear time.
    for (std::uint64_t end = 0; const Extent& blob : table<Extent>(Section::blobs)) {
      if (blob.offset < end || blob.offset > data.count || blob.size > data.count - blob.offset)
        return fail("BLOB", "has a blob that overlaps another or is outside the data");
      end = blob.offset + blob.size;
      into_.blobs.push({data.bytes + blob.offset, static_cast<std::size_t>(blob.size)});
    }
    for (const Type& type : table<Type>(Section::types))
      for (int dim = 0; dim < max_rank; ++dim)
        if (dim >= type.shape.rank && type.shape[dim] != 0) return fail("TYPE", "has a size beyond a type's rank");
    if (table<Origin>(Section::origins).empty()) {
      for (Instruction& instruction : table<Instruction>(Section::instructions)) instruction.debug = no_index;
      for (MethodCall& call : table<MethodCall>(Section::calls)) call.origin_count = 0;
    }

    image.functions = table<Function>(Section::functions);
    image.instructions = table<Instruction>(Section::instructions);
    image.operators = table<OperatorEntry>(Section::operators);
    image.constants = table<Constant>(Section::constants);
    image.members = table<Member>(Section::members);
    image.ports = table<Port>(Section::ports);
    image.types = table<Type>(Section::types);
    image.indices = table<Index>(Section::indices);
    image.attributes = table<i64>(Section::attributes);
    image.names = table<Range>(Section::names);
    image.frames = table<Frame>(Section::frames);
    image.origins = table<Origin>(Section::origins);
    image.classes = table<Class>(Section::classes);
    image.calls = table<MethodCall>(Section::calls);
    image.metadata = table<Metadata>(Section::metadata);
    image.blobs = {into_.blobs.begin(), into_.blobs.size()};
    image.characters = {reinterpret_cast<const char*>(characters.bytes), characters.count};
    objects = table<StoredObject>(Section::objects);
    return !image.members.empty() || fail("MEMB", "has no root");
  }

  template <class Record>
  bool check_nesting(Span<const Record> records, const Limits& limits) {
    Array<Index> depths;
    if (!depths.reserve(memory_, records.size())) return run_out_of_memory();
    Index deepest = 0;
    for (const Record& record : records)
      deepest = std::max(deepest, depths.push(record.parent < depths.size() ? depths[record.parent] + 1 : 0));
    return is_within_nesting(deepest, limits);
  }

  bool is_within_nesting(Index depth, const Limits& limits) {
    return depth <= limits.nesting || fail(over_limit("levels of nesting", depth, "nesting", limits.nesting));
  }

  FileTables& into_;
  Memory& memory_;
  Table tables_[section_count];
  Status status_;
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
