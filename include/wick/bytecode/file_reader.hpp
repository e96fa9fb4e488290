// From the bytes of a .wick file to an image. Only the container is checked here: the verifier checks what it holds.
#pragma once

#include <wick/bytecode/format.hpp>
#include <wick/bytecode/load_settings.hpp>
#include <wick/bytecode/loading.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

/// Loading and saving refuse the same programs in the same words.
class LimitCheck : public Reporter {
 public:
  LimitCheck(const Limits& limits, Status& status) : Reporter{status}, limits_{limits} {}

  bool allows_file(std::uint64_t bytes) const {
    return allows(bytes, limits_.file_bytes, "bytes of file", "file_bytes");
  }
  bool allows_records(std::uint64_t count) const { return allows(count, limits_.records, "records", "records"); }
  bool allows_nesting(Index depth) const { return allows(depth, limits_.nesting, "levels of nesting", "nesting"); }
  bool allows_instance(std::uint64_t bytes) const {
    return allows(bytes, limits_.instance_bytes, "bytes for an instance", "instance_bytes");
  }

 private:
  bool allows(std::uint64_t amount, std::uint64_t limit, const char* what, const char* name) const {
    return amount <= limit || fail("the program needs % %, and limits.% is %", {amount, what, name, limit});
  }

  const Limits& limits_;
};

/// The tables are lasting copies. Texts and blobs stay in the file's bytes.
class FileReader : public LimitCheck {
 public:
  Sections sections{};

  FileReader(const Limits& limits, Loading& loading) : LimitCheck{limits, loading.status}, memory_{loading} {}

  /// Checks what can be checked from the first bytes of a file of `size` bytes. `header` is zero past the file's end.
  bool check_header(const FileHeader& header, std::uint64_t size) const {
    if (std::memcmp(header.magic, file_magic, sizeof file_magic) != 0) return fail("this is not a .wick file");
    if (size < sizeof header) return fail("the file ends within its header");
    if (header.format_version == 0 || header.format_version > format_version)
      return fail("the file has format version %, and this runtime reads up to version %", header.format_version,
                  format_version);
    if (header.size != size) return fail("the file has % bytes, and its header says %", size, header.size);
    return allows_file(size);
  }

  /// `known_operators` is the highest operator version that the runtime has.
  bool read(Span<const unsigned char> file, std::uint32_t known_operators) {
    FileHeader header{};
    if (!file.empty()) std::memcpy(&header, file.data(), std::min(file.size(), sizeof header));
    if (!check_header(header, file.size())) return false;
    if (extend_crc32(0, file.data() + checksummed_from, file.size() - checksummed_from) != header.checksum)
      return fail("the file is damaged: its checksum is wrong");
    if (header.operator_version > known_operators)
      return fail(
          "the file needs operator version %, and this runtime has up to version %, counting LoadOptions::operators",
          header.operator_version, known_operators);
    return read_sections(file, header.section_count) && complete_image() && check_nesting(sections.image.members) &&
           check_nesting(sections.image.frames);
  }

 private:
  WICK_COLD bool refuse(const char* tag, const char* cause) const {
    return fail("invalid file: section % %", tag, cause);
  }

  bool read_sections(Span<const unsigned char> file, std::uint64_t count) {
    std::uint64_t end = sizeof(FileHeader) + count * sizeof(SectionHeader);
    if (end > file.size()) return refuse("directory", "is outside the file");
    for (std::size_t index = 0; index < count; ++index) {
      SectionHeader section{};
      std::memcpy(&section, file.data() + sizeof(FileHeader) + index * sizeof section, sizeof section);
      char tag[sizeof section.tag + 1]{};
      for (char* next = tag; const char letter : section.tag) *next++ = letter < ' ' || letter > '~' ? '?' : letter;
      if (section.offset < end) return refuse(tag, "starts before the end of what precedes it");
      if (section.offset > file.size() || section.record_size == 0 ||
          section.count > (file.size() - section.offset) / section.record_size)
        return refuse(tag, "is outside the file");
      end = section.offset + section.count * section.record_size;

      const auto has_tag = [&](const SectionLayout& known) { return std::memcmp(known.tag, tag, 4) == 0; };
      if (const SectionLayout* layout = ranges::find_if(section_layouts, has_tag);
          layout != std::end(section_layouts)) {
        if (!read_section(*layout, section, file.data() + section.offset)) return false;
      } else if ((section.flags & SectionHeader::required) != 0) {
        return fail("the file needs section %, which this runtime does not know", tag);
      }
    }
    return true;
  }

  bool read_section(const SectionLayout& layout, const SectionHeader& section, const unsigned char* bytes) {
    const auto count = static_cast<std::size_t>(section.count);
    if (layout.table_in(sections).data()) return refuse(layout.tag, "occurs twice");
    if (layout.is_bytes() ? section.record_size != 1 : section.record_size < layout.record_size)
      return refuse(layout.tag, "has records of the wrong size");
    layout.set_table(sections, {bytes, count});
    if (layout.is_bytes()) return true;

    std::size_t size = 0;
    if (!allows_records(count) || __builtin_mul_overflow(count, layout.struct_size, &size)) return false;
    unsigned char* record = memory_.take(size, alignof(i64));
    if (!record) return false;
    layout.set_table(sections, {record, count});
    std::memset(record, 0, size);
    for (std::size_t index = 0; index < count; ++index, record += layout.struct_size, bytes += section.record_size) {
      for (const unsigned char* source = bytes; const Field field : layout.fields()) {
        if (field.kind == Field::flag && *source > 1) return refuse(layout.tag, "has a flag that is neither 0 nor 1");
        std::memcpy(record + field.offset, source, field.size);
        source += field.size;
      }
    }
    return true;
  }

  bool complete_image() {
    Image& image = sections.image;
    const Span<const unsigned char> data = sections.data;
    Lasting<Span<const unsigned char>> blobs;
    if (!blobs.reserve(memory_, sections.extents.size())) return false;
    // Blobs do not overlap, so whatever reads each of them once takes linear time.
    for (std::uint64_t end = 0; const BlobExtent& blob : sections.extents) {
      if (blob.offset < end || blob.offset > data.size() || blob.size > data.size() - blob.offset)
        return refuse("BLOB", "has a blob that overlaps another or is outside the data");
      end = blob.offset + blob.size;
      blobs.push({data.data() + blob.offset, static_cast<std::size_t>(blob.size)});
    }
    image.blobs = blobs;
    image.characters = {sections.text.data(), sections.text.size()};
    for (const Type& type : image.types)
      for (int dim = 0; dim < max_rank; ++dim)
        if (dim >= type.shape.rank && type.shape[dim] != 0) return refuse("TYPE", "has a size beyond a type's rank");
    if (image.origins.empty()) forget_origins(writable(image.instructions), writable(image.calls));
    return !image.members.empty() || refuse("MEMB", "has no root");
  }

  template <class Record>
  bool check_nesting(Span<const Record> records) {
    Array<Index> depths;
    if (!depths.reserve(memory_, records.size())) return false;
    Index deepest = 0;
    for (const Record& record : records)
      deepest = std::max(deepest, depths.push(record.parent < depths.size() ? depths[record.parent] + 1 : 0));
    return allows_nesting(deepest);
  }

  Memory& memory_;
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
