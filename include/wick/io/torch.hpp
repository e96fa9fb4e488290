// The two layouts of PyTorch's files, which differ in where the storages lie.
#pragma once

#include <wick/io/torch_walk.hpp>
#include <wick/io/zip.hpp>

namespace wick::detail::io::torch {

/// The folder that holds `data.pkl`, if PyTorch wrote the archive. It has the name that the file had then.
inline std::optional<std::string> folder_in(const zip::Archive& archive) {
  constexpr std::string_view pickle_name = "data.pkl";
  std::optional<std::string> folder;
  for (const auto& [name, record] : archive.records()) {
    const std::size_t start = name.find('/') + 1;
    if (std::string_view{name}.substr(start) != pickle_name) continue;
    if (folder) archive.source()->fail("this zip archive holds several checkpoints: ", *folder, " and ", name);
    folder = name.substr(0, start);
  }
  return folder;
}

inline std::endian byte_order_in(zip::Archive& archive, const std::string& folder) {
  const std::string name = joined(folder, "byteorder");
  if (!archive.records().contains(name)) return std::endian::little;
  const Ref<Source> entry = archive.open(name);
  const std::string order = entry->start(8);
  if (order != "little" && order != "big") entry->fail("damaged: the byte order is neither little nor big");
  return order == "big" ? std::endian::big : std::endian::little;
}

struct ArchiveStorages final : Storages {
  zip::Archive& archive;
  const std::string& folder;
  std::endian byte_order = byte_order_in(archive, folder);

  ArchiveStorages(zip::Archive& whole, const std::string& its_folder) : archive{whole}, folder{its_folder} {}

  StoredTensor find(std::string_view key, std::size_t bytes) override {
    const Ref<Source> entry = archive.open(joined(folder, "data/", key));
    entry->require(0, bytes, "the storage");
    return {.source = entry, .byte_order = byte_order};
  }
};

/// From torch.save since PyTorch 1.6, and from torch.jit.save: a pickle, and an entry for each storage.
inline Contents read_archive(zip::Archive& archive, const std::string& folder) {
  ArchiveStorages storages{archive, folder};
  const Ref<Source> data = archive.open(joined(folder, "data.pkl"));
  if (data->size() > pickle::max_bytes) data->fail("the pickle is beyond the limit of ", pickle::max_bytes, " bytes");
  data->verify(0, 0, nullptr);
  pickle::Reader reader{*data};
  return Walk{archive.source(), storages}.run(reader.read());
}

/// The storages follow the pickles in the order of `keys`, each after its count of elements.
class LegacyStorages final : public Storages {
 public:
  LegacyStorages(const Ref<Source>& source, const pickle::Reader& reader, const Value& keys) : source_{source} {
    // Only the pickle knows an element's width, and storages inside inert objects take up room too.
    for (const Value* value : reader.persistent())
      if (const std::optional<StorageId> id = storage_id(*value)) places_.insert(id->key, {*id});
    std::size_t offset = reader.position();
    for (const Value* key : keys.items) {
      Place* const place = places_.find(key->text);
      if (!place || !place->id.element)
        source->fail("damaged pickle: the element type of storage ", key->text, " is unknown");
      const StorageId& id = place->id;
      if (source->integer(offset, 8, "a storage's size") != static_cast<std::uint64_t>(id.count))
        source->fail("damaged: storage ", id.key, " does not have the ", id.count, " elements that the pickle says");
      const Packed bytes{offset + 8, static_cast<std::size_t>(id.count) * id.element->width};
      source->require(bytes.offset, bytes.size, "a storage");
      if (std::exchange(place->bytes, bytes).offset != 0)
        source->fail("damaged pickle: it lists storage ", id.key, " twice");
      offset = bytes.offset + bytes.size;
    }
  }

  StoredTensor find(std::string_view key, std::size_t bytes) override {
    const Place* const place = places_.find(key);
    if (!place || place->bytes.offset == 0 || place->bytes.size < bytes)
      source_->fail("damaged: the file lacks the ", bytes, " bytes of storage ", key);
    return {source_, place->bytes.offset};
  }

 private:
  struct Place {
    StorageId id;
    Packed bytes{};  ///< At offset 0 if the file does not list the storage.
  };

  Ref<Source> source_;
  NameMap<Place> places_;
};

/// From torch.save before PyTorch 1.6: five pickles, then the storages, which are little-endian on every machine.
inline Contents read_legacy(const Ref<Source>& source) {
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
  LegacyStorages storages{source, reader, keys};
  return Walk{source, storages}.run(root);
}

}  // namespace wick::detail::io::torch
