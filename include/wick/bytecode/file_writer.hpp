// From an image to the bytes of a .wick file.
//
// Texts and blobs are stored once for each content, in order of first use. So the bytes depend neither on what shared
// memory in the program, nor on anything that is not saved.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <unordered_map>

#include <wick/bytecode/format.hpp>
#include <wick/core/host.hpp>
#include <wick/core/portable_name.hpp>
#include <wick/core/type_name.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail::bytecode {

/// What a file holds beside the image's tables.
struct FileExtras {
  std::map<std::string_view, std::string_view> metadata{};
  List<std::pair<Index, SavedObject>> objects{};  ///< By rising member.
  bool debug = true;
};

class FileWriter {
 public:
  /// The image is a verified one. Its blobs and `extras` must outlive the writer, which copies no weights.
  FileWriter(const Image& image, const FileExtras& extras) : image_{image}, characters_{image.characters} {
    for (const Span<const unsigned char> blob : image.blobs) blobs_.push_back(as_text(blob.data(), blob.size()));
    add_code(extras.debug);
    List<StoredObject> objects;
    for (const auto& [member, object] : extras.objects) {
      objects.push_back({member, add_text(object.kind), static_cast<Index>(blobs_.size())});
      blobs_.push_back(object.bytes);
    }
    encode(Section::objects, objects);
    if (extras.debug) add_debug_data();
    List<Metadata> metadata;
    for (const auto& [key, value] : extras.metadata) metadata.push_back({add_text(key), add_text(value)});
    encode(Section::metadata, metadata);
    encode(Section::blobs, extents_);
    join();
  }
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;

  /// False if there is more text than a `Range` can address, which spoils the parts.
  bool fits() const { return characters_.size() <= no_index; }
  /// In any one table.
  std::size_t most_records() const { return most_records_; }
  /// The file is these in a row.
  const List<std::string_view>& parts() const { return parts_; }

 private:
  static std::string_view as_text(const void* data, std::size_t size) { return {static_cast<const char*>(data), size}; }
  std::string& bytes_of(Section section) { return sections_[static_cast<std::size_t>(section)]; }

  /// Makes a text that the image lacks look like one of its own.
  Range add_text(std::string_view text) {
    characters_ += text;
    return {static_cast<Index>(characters_.size() - text.size()), static_cast<Index>(text.size())};
  }

  /// For a text with names of types in it, which may come from a file that has folders in them.
  void drop_folders(Range& text) {
    std::string name{image_.text(text)};
    name.resize(copy_without_folders(image_.text(text), name.data()));
    if (name.size() != text.count) text = add_text(name);
  }

  void add_code(bool debug) {
    List<Function> functions{image_.functions.begin(), image_.functions.end()};
    List<Class> classes{image_.classes.begin(), image_.classes.end()};
    List<Instruction> instructions{image_.instructions.begin(), image_.instructions.end()};
    List<Member> members{image_.members.begin(), image_.members.end()};
    List<MethodCall> calls{image_.calls.begin(), image_.calls.end()};
    List<Type> types{image_.types.begin(), image_.types.end()};
    for (Type& type : types) std::fill(type.shape.sizes + type.shape.rank, std::end(type.shape.sizes), 0);
    for (Function& function : functions) drop_folders(function.schema);
    for (Class& record : classes) drop_folders(record.name);
    for (Member& member : members) drop_folders(member.class_name);
    if (!debug) {
      for (Instruction& instruction : instructions) instruction.debug = no_index;
      for (MethodCall& call : calls) call.origin_count = 0;
      // Swapping an interface checks its name, and nothing else needs a class's.
      for (Member& member : members)
        member.class_name =
            add_text(member.kind == MemberKind::interface ? portable_name(characters_.substr(member.class_name.first,
                                                                                             member.class_name.count))
                                                          : "");
    }
    encode(Section::functions, functions);
    encode(Section::instructions, instructions);
    encode(Section::operators, image_.operators);
    encode(Section::constants, image_.constants);
    encode(Section::members, members);
    encode(Section::ports, image_.ports);
    encode(Section::types, types);
    encode(Section::indices, image_.indices);
    encode(Section::attributes, image_.attributes);
    encode(Section::names, image_.names);
    encode(Section::classes, classes);
    encode(Section::calls, calls);
  }

  void add_debug_data() {
    List<Origin> origins{image_.origins.begin(), image_.origins.end()};
    for (Origin& origin : origins) {
      const auto folders = static_cast<Index>(image_.text(origin.file).find_last_of("/\\") + 1);
      origin.file = {origin.file.first + folders, origin.file.count - folders};
    }
    encode(Section::frames, image_.frames);
    encode(Section::origins, origins);
  }

  template <class Records>
  void encode(Section section, const Records& records) {
    most_records_ = std::max(most_records_, std::size(records));
    for (const auto& record : records)
      for (const Field field : layout_of(section).fields())
        encode(field, reinterpret_cast<const char*>(&record) + field.offset, bytes_of(section));
  }

  void encode(Field field, const char* source, std::string& into) {
    if (field.kind == Field::text) {
      const Range text = store_text(*reinterpret_cast<const Range*>(source));
      into += as_text(&text, sizeof text);
    } else if (field.kind == Field::blob) {
      const Index blob = store_blob(*reinterpret_cast<const Index*>(source));
      into += as_text(&blob, sizeof blob);
    } else {
      into.append(source, field.size);
    }
  }

  Range store_text(Range text) {
    if (text.count == 0) return {};
    std::string& stored = bytes_of(Section::characters);
    const auto [entry, is_new] = stored_texts_.try_emplace(characters_.substr(text.first, text.count),
                                                           Range{static_cast<Index>(stored.size()), text.count});
    if (is_new) stored += entry->first;
    return entry->second;
  }

  Index store_blob(Index blob) {
    if (blob == no_index) return blob;
    const auto [number, is_first_use] = blob_numbers_.try_emplace(blob);
    if (!is_first_use) return number->second;
    const std::string_view bytes = blobs_[blob];
    const auto [entry, is_new] = stored_blobs_.try_emplace(bytes, static_cast<Index>(extents_.size()));
    if (is_new) {
      static constexpr char zeros[blob_alignment]{};
      extents_.push_back({align_up(data_size_, blob_alignment), bytes.size()});
      parts_.emplace_back(zeros, align_up(data_size_, blob_alignment) - data_size_);
      parts_.push_back(bytes);
      data_size_ = align_up(data_size_, blob_alignment) + bytes.size();
    }
    return number->second = entry->second;
  }

  /// Puts the header, the directory and the tables before the blobs.
  void join() {
    FileHeader header{
        .magic{}, .checksum = 0, .format_version = 1, .operator_version = 1, .section_count = 1, .size = 0};
    std::memcpy(header.magic, file_magic, sizeof file_magic);
    for (const OperatorEntry& entry : image_.operators)
      header.operator_version = std::max(header.operator_version, entry.version);
    for (const std::string& section : sections_) header.section_count += !section.empty();

    head_.resize(sizeof header + header.section_count * sizeof(SectionHeader));
    std::size_t entry = sizeof header;
    for (std::size_t index = 0; index < section_count; ++index) {
      const bool is_data = Section(index) == Section::data;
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
    header.size = head_.size() + data_size_;
    std::memcpy(head_.data(), &header, sizeof header);
    parts_[0] = std::string_view{head_}.substr(checksummed_from);
    for (const std::string_view part : parts_)
      header.checksum = extend_crc32(header.checksum, reinterpret_cast<const unsigned char*>(part.data()), part.size());
    std::memcpy(head_.data(), &header, sizeof header);
    parts_[0] = head_;
  }

  const Image& image_;
  std::string characters_;        ///< The image's, and then those that only the file has.
  List<std::string_view> blobs_;  ///< Likewise.

  std::string sections_[section_count];
  std::unordered_map<std::string, Range> stored_texts_;
  std::unordered_map<std::string_view, Index> stored_blobs_;
  std::unordered_map<Index, Index> blob_numbers_;  ///< From the image's to the file's.
  List<Extent> extents_;
  std::size_t data_size_ = 0;
  std::size_t most_records_ = 0;
  std::string head_;
  List<std::string_view> parts_{std::string_view{}};  ///< The first is the head.
};

}  // namespace wick::detail::bytecode
