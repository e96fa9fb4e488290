// The definitions of checkpoint.hpp, and the one place that hands a file to the reader of its format.
#pragma once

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
inline Contents read_single(const Ref<Source>& source) {
  const Format format = format_of(*source);
  if (format == Format::safetensors) return safetensors::read_contents(source);
  if (format == Format::pickle) return torch::read_legacy(source);
  if (format != Format::zip) refuse(*source, format, "a safetensors, PyTorch or .npz checkpoint");
  zip::Archive archive{source};
  if (const std::optional<std::string> folder = torch::folder_in(archive)) return torch::read_archive(archive, *folder);
  return npz::read_contents(archive);
}

inline Contents read_file(const FilePath& given) {
  const std::string path = checkpoint_at(given.text);
  const Ref<Source> source{new Source{path}};
  if (format_of(*source) != Format::json) return read_single(source);
  return shards::read_contents(source, std::string_view{path}.substr(0, path.rfind('/') + 1),
                               [](std::string_view folder, std::string_view name) {
                                 return read_single(Ref<Source>{new Source{joined(folder, name)}});
                               });
}

inline Contents read_bytes(std::string_view bytes) {
  const Ref<Source> source{new Source{"checkpoint in memory", bytes}};
  if (format_of(*source) != Format::json) return read_single(source);
  return shards::read_contents(source, {}, [](std::string_view /*folder*/, std::string_view name) -> Contents {
    raise("an index in memory has no folder to find ", name, " in; use Checkpoint::open");
  });
}

struct SharedContents final : Shared {
  Contents contents;

  explicit SharedContents(Contents&& from) : contents{std::move(from)} {}
};

WICK_DECL const Contents& contents_of(const Checkpoint& checkpoint) {
  return static_cast<const SharedContents&>(*checkpoint.contents_).contents;
}

inline const StoredTensor& find_tensor(const Checkpoint& checkpoint, std::string_view name) {
  const Contents& contents = contents_of(checkpoint);
  if (const StoredTensor* found = contents.tensors.find(name)) return *found;
  List<std::string_view> all;
  for (const auto& [known, stored] : contents.tensors) all.push_back(known);
  const std::string_view* nearest = NearestName{all}(name);
  contents.source->fail("no tensor is named ", name, nearest ? "; the nearest is " : "", nearest ? *nearest : "",
                        "; names() lists the ", all.size(), " here");
}

}  // namespace detail::io

WICK_DECL Checkpoint::Checkpoint(detail::io::Contents contents)
    : contents_{new detail::io::SharedContents{std::move(contents)}} {}

WICK_DECL Checkpoint Checkpoint::open(const detail::FilePath& path) { return Checkpoint{detail::io::read_file(path)}; }

WICK_DECL Checkpoint Checkpoint::from_bytes(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) detail::raise("Checkpoint::from_bytes: the data is null, but the size is ", size);
  return Checkpoint{detail::io::read_bytes({static_cast<const char*>(data), size})};
}

WICK_DECL std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> result;
  for (const auto& [name, stored] : detail::io::contents_of(*this).tensors) result.push_back(name);
  return result;
}

WICK_DECL Spec Checkpoint::spec(std::string_view name) const {
  const detail::io::StoredTensor& stored = detail::io::find_tensor(*this, name);
  if (!stored.obstacle.empty()) stored.source->fail(name, " ", stored.obstacle);
  return {stored.type.dtype, stored.type.shape};
}

WICK_DECL Tensor Checkpoint::operator[](std::string_view name) const {
  return read_tensor(detail::io::find_tensor(*this, name), name);
}

}  // namespace wick
