// The two layouts of PyTorch's files, which differ in where the storages lie.
#pragma once

#include <wick/io/torch_walk.hpp>
#include <wick/io/zip.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::torch {

/// The name of the entry `data.pkl` with its folder, which has the name that the file had when PyTorch wrote it. Empty
/// if PyTorch did not.
inline std::string_view pickle_in(const zip::Archive& archive) {
  std::string_view found;
  for (const auto& entry : archive.records()) {
    const std::string_view name = entry.name;
    if (name.substr(name.find('/') + 1) != "data.pkl") continue;
    if (!found.empty())
      archive.source()->fail("this zip archive holds several checkpoints: ", found.substr(0, found.find('/') + 1),
                             " and ", name);
    found = name;
  }
  return found;
}

inline bool is_big_endian(zip::Archive& archive, std::string_view folder) {
  const std::string name = concat(folder, "byteorder");
  if (!archive.records().contains(name)) return false;
  const Ref<Source> entry = archive.open(name);
  const std::string text = entry->start(8);
  const std::string_view order = text;
  if (order != "big" && order != "little") entry->fail("damaged: the byte order is neither little nor big");
  return order == "big";
}

/// Each storage is an entry in `subfolder` of `folder`. Both have their slash.
class ArchiveStorages final : public Storages {
 public:
  ArchiveStorages(zip::Archive& archive, std::string_view folder, std::string_view subfolder)
      : archive_{archive}, start_{concat(folder, subfolder)}, is_big_endian_{is_big_endian(archive, folder)} {}

  void find(std::string_view key, std::size_t bytes, StoredTensor& stored) override {
    stored.source = archive_.open(concat(start_, key));
    stored.source->require(0, bytes, "the storage");
    stored.is_big_endian = is_big_endian_;
  }

 private:
  zip::Archive& archive_;
  std::string start_;
  bool is_big_endian_;
};

/// From torch.save since PyTorch 1.6, and from torch.jit.save: a pickle, and an entry for each storage.
inline void read_archive(zip::Archive& archive, std::string_view pickle_name, Contents& contents) {
  ArchiveStorages storages{archive, pickle_name.substr(0, pickle_name.find('/') + 1), "data/"};
  const Ref<Source> data = archive.open(pickle_name);
  if (data->size() > pickle::max_bytes) data->fail("the pickle is beyond the limit of ", pickle::max_bytes, " bytes");
  data->verify(0, 0, nullptr);
  pickle::Reader reader{*data};
  Walk{contents, storages}.run(reader.read());
}

/// The storages follow the pickles in the order of `keys`, each after its count of elements.
class LegacyStorages final : public Storages {
 public:
  LegacyStorages(const Source& source, const pickle::Reader& reader, const Value& keys) : source_{source} {
    // Only the pickle knows an element's width, and storages inside inert objects take up room too.
    NameMap<std::size_t> first_uses;
    for (std::size_t index = reader.persistent().size(); index-- > 0;)
      if (const std::optional<StorageId> id = storage_id(*reader.persistent()[index])) first_uses[id->key] = index;
    std::size_t offset = reader.position();
    for (const Value* key : keys.items) {
      const std::size_t* use = first_uses.find(key->text);
      const std::optional<StorageId> id = use ? storage_id(*reader.persistent()[*use]) : std::nullopt;
      if (!id || !id->element) source.fail("damaged pickle: the element type of storage ", key->text, " is unknown");
      if (source.integer(offset, 8, "a storage's size") != static_cast<std::uint64_t>(id->count))
        source.fail("damaged: storage ", id->key, " does not have the ", id->count, " elements that the pickle says");
      const std::size_t size = sizes_[id->key] = static_cast<std::size_t>(id->count) * id->element->width;
      source.require(offset += 8, size, "a storage");
      if (std::exchange(offsets_[id->key], offset) != 0)
        source.fail("damaged pickle: it lists storage ", id->key, " twice");
      offset += size;
    }
  }

  void find(std::string_view key, std::size_t bytes, StoredTensor& stored) override {
    if (!sizes_.contains(key) || sizes_[key] < bytes)
      source_.fail("damaged: the file lacks the ", bytes, " bytes of storage ", key);
    stored.offset = offsets_[key];
  }

 private:
  const Source& source_;
  NameMap<std::size_t> offsets_;
  NameMap<std::size_t> sizes_;
};

/// From torch.save before PyTorch 1.6: five pickles, then the storages, which are little-endian on every machine.
inline void read_legacy(Contents& contents) {
  const Source* const source = contents.source.get();
  constexpr std::string_view magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr i64 version = 1001;
  pickle::Reader reader{*source};
  reader.read();
  if (reader.position() > 32 || source->start(reader.position()).find(magic) == std::string::npos)
    source->fail("this is a pickle that torch.save did not write; load it in Python, and torch.save its state_dict");
  if (reader.read().number != version) source->fail("damaged pickle: the format's version is not ", version);
  reader.read();  // The sizes of C's types on the machine that wrote the file.
  const Value& root = reader.read();
  const Value& keys = reader.read();
  LegacyStorages storages{*source, reader, keys};
  Walk{contents, storages}.run(root);
}

}  // namespace wick::detail::io::torch
WICK_END_COMPACT
