// The definitions of checkpoint.hpp, and the one place that hands a file to the reader of its format.
#pragma once

#include <utility>

#include <wick/io/checkpoint.hpp>
#include <wick/io/folder.hpp>
#include <wick/io/format.hpp>
#include <wick/io/nearest.hpp>
#include <wick/io/npz.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/shards.hpp>
#include <wick/io/torch.hpp>

namespace wick {
namespace detail::io {

/// Reads a checkpoint that is whole in one source. An index is not, so no index can lead to another.
inline Contents read_single(const std::shared_ptr<const Source>& source) {
  const Format format = format_of(*source);
  if (format == Format::safetensors) return safetensors::read_contents(source);
  if (format == Format::pickle) return torch::read_legacy(source);
  if (format != Format::zip) refuse(*source, format, "a safetensors, PyTorch or .npz checkpoint");
  zip::Archive archive{source};
  if (const std::optional<std::string> folder = torch::folder_in(archive)) return torch::read_archive(archive, *folder);
  return npz::read_contents(archive);
}

inline Contents read_file(FilePath path) {
  if (std::error_code ignored; std::filesystem::is_directory(path.text, ignored))
    path = checkpoint_in_folder(path.text);
  const auto source = std::make_shared<const Source>(path);
  if (format_of(*source) != Format::json) return read_single(source);
  const std::string folder = path.text.substr(0, path.text.rfind('/') + 1);
  return shards::read_contents(
      source, [&](const std::string& name) { return read_single(std::make_shared<const Source>(folder + name)); });
}

inline Contents read_bytes(std::string_view bytes) {
  const auto source = std::make_shared<const Source>("checkpoint in memory", bytes);
  if (format_of(*source) != Format::json) return read_single(source);
  return shards::read_contents(source, [](const std::string& name) -> Contents {
    raise("an index in memory has no folder to find ", name, " in; use Checkpoint::open");
  });
}

inline const StoredTensor& find_tensor(const Contents& contents, std::string_view name) {
  const auto found = contents.tensors.find(name);
  if (found != contents.tensors.end()) return found->second;
  std::vector<std::string_view> all;
  for (const auto& [known, stored] : contents.tensors) all.push_back(known);
  const auto nearest = NearestName{{all.begin(), all.end()}}(name);
  contents.source->fail("no tensor is named ", name, nearest ? "; the nearest is " : "", nearest.value_or(""),
                        "; names() lists the ", all.size(), " here");
}

}  // namespace detail::io

WICK_DECL Checkpoint::Checkpoint(detail::io::Contents contents)
    : contents_{std::make_shared<const detail::io::Contents>(std::move(contents))} {}

WICK_DECL Checkpoint Checkpoint::open(const detail::FilePath& path) { return Checkpoint{detail::io::read_file(path)}; }

WICK_DECL Checkpoint Checkpoint::from_bytes(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) detail::raise("Checkpoint::from_bytes: the data is null, but the size is ", size);
  return Checkpoint{detail::io::read_bytes({static_cast<const char*>(data), size})};
}

WICK_DECL std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> result;
  result.reserve(contents_->tensors.size());
  for (const auto& [name, stored] : contents_->tensors) result.push_back(name);
  return result;
}

WICK_DECL Spec Checkpoint::spec(std::string_view name) const {
  const detail::io::StoredTensor& stored = find_tensor(*contents_, name);
  if (!stored.obstacle.empty()) stored.source->fail(name, " ", stored.obstacle);
  return {stored.type.dtype, stored.type.shape};
}

WICK_DECL Tensor Checkpoint::operator[](std::string_view name) const {
  return read_tensor(find_tensor(*contents_, name), name);
}

}  // namespace wick
