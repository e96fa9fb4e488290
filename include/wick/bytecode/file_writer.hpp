// From an image to the bytes of a .wick file.
//
// Texts and blobs are stored once for each content, in order of first use. So the bytes depend neither on what shared
// memory in the program, nor on anything that is not saved.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/builder.hpp>
#include <wick/bytecode/format.hpp>
#include <wick/core/host.hpp>
#include <wick/core/name_map.hpp>
#include <wick/core/type_name.hpp>

namespace wick::detail::bytecode {

/// What a file holds beside the image's tables.
struct FileExtras {
  struct Object {
    Index member;
    SavedObject saved;
  };

  NameMap<std::string_view> metadata{};
  List<Object> objects{};  ///< By rising member.
  bool debug = true;
};

WICK_LAZY class FileWriter {
 public:
  /// The image is a verified one. Its blobs and `extras` must outlive the writer, which copies no weights.
  FileWriter(const Image& image, const FileExtras& extras) : tables_{image} {
    make_portable(image);
    if (!extras.debug) drop_debug_data();
    List<StoredObject> objects;
    for (const auto& [member, saved] : extras.objects) {
      objects.push_back({member, add_text(saved.kind), static_cast<Index>(tables_.blobs.size())});
      tables_.blobs.push_back({reinterpret_cast<const unsigned char*>(saved.bytes.data()), saved.bytes.size()});
    }
    tables_.metadata.clear();
    for (const auto& [key, value] : extras.metadata) tables_.metadata.push_back({add_text(key), add_text(value)});
    blob_numbers_.resize(tables_.blobs.size(), no_index);
    // The extents and the text grow while the sections before theirs are encoded.
    for (const SectionLayout& layout : section_layouts)
      encode(layout, layout.table_in({tables_.image(), objects, extents_, stored_.characters}));
    join();
  }
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;

  /// False if there is more text than a `Range` can address, which spoils the parts.
  bool fits() const { return tables_.characters.size() <= no_index; }
  /// In any one table.
  std::size_t most_records() const { return most_records_; }
  /// The file is these in a row.
  const List<std::string_view>& parts() const { return parts_; }
  std::size_t size() const { return head_.size() + data_size_; }

 private:
  static std::string_view as_text(const void* data, std::size_t size) { return {static_cast<const char*>(data), size}; }
  std::string_view text_at(Range text) const { return {tables_.characters.data() + text.first, text.count}; }
  Range add_text(std::string_view text) { return append(tables_.characters, text); }

  /// Drops the folders from source files, and from the names of types, which may have them too.
  void make_portable(const Image& image) {
    const auto drop_folders = [&](Range& text) {
      std::string name{image.text(text)};
      name.resize(copy_without_folders(image.text(text), name.data()));
      if (name.size() != text.count) text = add_text(name);
    };
    for (Function& function : tables_.functions) drop_folders(function.schema);
    for (Class& record : tables_.classes) drop_folders(record.name);
    for (Member& member : tables_.members) drop_folders(member.class_name);
    for (Origin& origin : tables_.origins) {
      const auto folders = static_cast<Index>(image.text(origin.file).find_last_of("/\\") + 1);
      origin.file = {origin.file.first + folders, origin.file.count - folders};
    }
    for (Type& type : tables_.types)
      for (int dim = type.shape.rank; dim < max_rank; ++dim) type.shape[dim] = 0;
  }

  void drop_debug_data() {
    tables_.frames.clear();
    tables_.origins.clear();
    forget_origins(tables_.instructions, tables_.calls);
    // Swapping an interface checks its name, and nothing else needs a class's.
    for (Member& member : tables_.members)
      member.class_name =
          add_text(member.kind == MemberKind::interface ? portable_name(text_at(member.class_name)) : "");
  }

  void encode(const SectionLayout& layout, SectionLayout::Table records) {
    std::string& into = sections_.emplace_back();
    if (!layout.is_bytes()) most_records_ = std::max(most_records_, records.size());
    for (std::size_t index = 0; index < records.size(); ++index) {
      for (const Field field : layout.fields()) {
        const void* source = records.data() + index * layout.struct_size + field.offset;
        Range text;
        Index blob = no_index;
        if (field.kind == Field::text) source = &(text = store_text(*static_cast<const Range*>(source)));
        if (field.kind == Field::blob) source = &(blob = store_blob(*static_cast<const Index*>(source)));
        into += as_text(source, field.size);
      }
    }
  }

  Range store_text(Range text) { return text.count == 0 ? Range{} : stored_.intern(text_at(text)); }

  Index store_blob(Index blob) {
    if (blob == no_index) return blob;
    Index& number = blob_numbers_[blob];
    if (number != no_index) return number;
    const std::string_view bytes = as_text(tables_.blobs[blob].data(), tables_.blobs[blob].size());
    const std::size_t hash = std::hash<std::string_view>{}(bytes);
    const int known =
        stored_blobs_.find(hash, [&](int other) { return parts_[2 * static_cast<Index>(other) + 2] == bytes; });
    if (known >= 0) return number = static_cast<Index>(known);
    static constexpr char zeros[blob_alignment]{};
    const std::size_t start = align_up(data_size_, blob_alignment);
    parts_.push_back({zeros, start - data_size_});
    parts_.push_back(bytes);
    data_size_ = start + bytes.size();
    stored_blobs_.insert(hash, static_cast<int>(extents_.size()));
    return number = append(extents_, {{start, bytes.size()}}).first;
  }

  /// Puts the header, the directory and the tables before the blobs.
  void join() {
    FileHeader header{
        .magic{}, .checksum = 0, .format_version = 1, .operator_version = 1, .section_count = 1, .size = 0};
    std::memcpy(header.magic, file_magic, sizeof file_magic);
    for (const OperatorEntry& entry : tables_.operators)
      header.operator_version = std::max(header.operator_version, entry.version);
    for (const std::string& section : sections_) header.section_count += !section.empty();

    head_.resize(sizeof header + header.section_count * sizeof(SectionHeader));
    std::size_t entry = sizeof header;
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      const bool is_data = index + 1 == sections_.size();
      if (!is_data && sections_[index].empty()) continue;
      const SectionLayout& layout = section_layouts[index];
      if (is_data) head_.resize(align_up(head_.size(), blob_alignment));
      SectionHeader section{{},
                            layout.is_required ? SectionHeader::required : 0,
                            head_.size(),
                            layout.record_size,
                            is_data ? data_size_ : sections_[index].size() / layout.record_size};
      std::memcpy(section.tag, layout.tag, sizeof section.tag);
      std::memcpy(&head_[entry], &section, sizeof section);
      entry += sizeof section;
      head_ += sections_[index];
    }
    header.size = size();
    std::memcpy(head_.data(), &header, sizeof header);
    parts_[0] = std::string_view{head_}.substr(checksummed_from);
    for (const std::string_view part : parts_)
      header.checksum = extend_crc32(header.checksum, reinterpret_cast<const unsigned char*>(part.data()), part.size());
    std::memcpy(head_.data(), &header, sizeof header);
    parts_[0] = head_;
  }

  Tables tables_;  ///< The image's, with the texts and blobs that only the file has.
  Tables stored_;  ///< For the file's text.
  HashIndex stored_blobs_;
  List<Index> blob_numbers_;  ///< From the image's to the file's.
  List<BlobExtent> extents_;
  List<std::string> sections_;
  std::size_t data_size_ = 0;
  std::size_t most_records_ = 0;
  std::string head_;
  List<std::string_view> parts_{std::string_view{}};  ///< The head, then each blob after its padding.
};

}  // namespace wick::detail::bytecode
