// The two layouts of PyTorch's files, which differ in where the storages lie.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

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
  if (!archive.records().contains(folder + "byteorder")) return std::endian::little;
  const std::shared_ptr<const Source> entry = archive.open(folder + "byteorder");
  const std::string order = entry->start(8);
  if (order != "little" && order != "big") entry->fail("damaged: the byte order is neither little nor big");
  return order == "big" ? std::endian::big : std::endian::little;
}

/// From torch.save since PyTorch 1.6, and from torch.jit.save: a pickle, and an entry for each storage.
inline Contents read_archive(zip::Archive& archive, const std::string& folder) {
  const std::endian byte_order = byte_order_in(archive, folder);
  const std::shared_ptr<const Source> data = archive.open(folder + "data.pkl");
  if (data->size() > pickle::max_bytes) data->fail("the pickle is beyond the limit of ", pickle::max_bytes, " bytes");
  data->verify(0, 0, nullptr);
  const auto find_storage = [&](std::string_view key, std::size_t bytes) {
    const std::shared_ptr<const Source> entry = archive.open(folder + "data/" + std::string{key});
    entry->require(0, bytes, "the storage");
    return StoredTensor{.source = entry, .byte_order = byte_order};
  };
  pickle::Reader reader{*data};
  return Walk{archive.source(), find_storage}.run(reader.read());
}

/// Where each storage lies, by key. They follow the pickles in the order of `keys`, each after its count of elements.
inline std::map<std::string_view, Packed> locate_storages(const Source& source, const pickle::Reader& reader,
                                                          const Value& keys) {
  // Only the pickle knows an element's width, and storages inside inert objects take up room too.
  std::map<std::string_view, StorageId> ids;
  for (const Value& value : reader.values())
    if (const std::optional<StorageId> id = storage_id(value)) ids.try_emplace(id->key, *id);

  std::map<std::string_view, Packed> places;
  std::size_t offset = reader.position();
  for (const Value* key : keys.items) {
    const auto found = ids.find(key->text);
    if (found == ids.end() || !found->second.element)
      source.fail("damaged pickle: the element type of storage ", key->text, " is unknown");
    const StorageId& id = found->second;
    if (std::cmp_not_equal(source.integer(offset, 8, "a storage's size"), id.count))
      source.fail("damaged: storage ", id.key, " does not have the ", id.count, " elements that the pickle says");
    const Packed place{offset + 8, static_cast<std::size_t>(id.count) * id.element->width};
    source.require(place.offset, place.size, "a storage");
    if (!places.try_emplace(id.key, place).second) source.fail("damaged pickle: it lists storage ", id.key, " twice");
    offset = place.offset + place.size;
  }
  return places;
}

/// From torch.save before PyTorch 1.6: five pickles, then the storages, which are little-endian on every machine.
inline Contents read_legacy(const std::shared_ptr<const Source>& source) {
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

  const std::map<std::string_view, Packed> places = locate_storages(*source, reader, keys);
  const auto find_storage = [&](std::string_view key, std::size_t bytes) {
    const auto found = places.find(key);
    if (found == places.end() || found->second.size < bytes)
      source->fail("damaged: the file lacks the ", bytes, " bytes of storage ", key);
    return StoredTensor{source, found->second.offset};
  };
  return Walk{source, find_storage}.run(root);
}

}  // namespace wick::detail::io::torch
