// The definitions of checkpoint.hpp, and the one place that hands a file to the reader of its format.
#pragma once

#include <wick/io/checkpoint.hpp>
#include <wick/io/format.hpp>
#include <wick/io/nearest.hpp>
#include <wick/io/npy_header.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/io/shards.hpp>
#include <wick/io/torch.hpp>
#include <wick/platform/folder.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail::io {

/// Of a folder: the file that `from_pretrained` would read, and failing that the only index, or else the only
/// checkpoint. Any other path is given back.
inline std::string checkpoint_at(const std::string& path) {
  NameMap<std::string> names;
  if (!list_folder(path, names)) return path;  // Opening it as a file will say what is wrong.
  const auto inside = [&path](std::string_view name) { return concat(path, folder_of(path) == path ? "" : "/", name); };
  for (const char* stem :
       {"model.safetensors", "diffusion_pytorch_model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.bin"})
    for (const char* suffix : {"", ".index.json"})
      if (const std::string name = concat(stem, suffix); names.contains(name)) return inside(name);

  List<std::string_view> found;
  const auto collect = [&](std::initializer_list<const char*> suffixes) {
    for (const auto& entry : names)
      for (const char* suffix : suffixes)
        if (!entry.name.starts_with('.') && entry.name.ends_with(suffix)) found.push_back(entry.name);
  };
  collect({".index.json"});
  if (found.empty()) collect({".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".npz"});
  if (found.empty()) raise(path, ": this directory has no model.safetensors, pytorch_model.bin or other checkpoint");
  if (found.size() > 1)
    raise(path, ": this directory has ", found.size(), " checkpoints, such as ", found[0], " and ", found[1],
          "; pass the path of one");
  return inside(found[0]);
}

/// Reads a checkpoint that is whole in one source. An index is not, so no index can lead to another.
inline void read_single(Contents& contents) {
  const Format format = format_of(*contents.source);
  if (format == Format::safetensors) return safetensors::read_contents(contents);
  if (format == Format::pickle) return torch::read_legacy(contents);
  if (format != Format::zip) refuse(*contents.source, format, "a safetensors, PyTorch or .npz checkpoint");
  zip::Archive archive{contents.source};
  const std::string_view pickle_name = torch::pickle_in(archive);
  if (pickle_name.empty()) npy::read_archive(archive, contents);
  else torch::read_archive(archive, pickle_name, contents);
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

WICK_DECL const detail::io::Contents& detail::io::contents_of(const Checkpoint& checkpoint) {
  return static_cast<const Contents&>(*checkpoint.contents_);
}

WICK_DECL Checkpoint::Checkpoint(detail::io::Source* fresh, const std::string_view* folder) {
  namespace io = detail::io;
  const detail::Ref<io::Source> source{fresh};
  auto* const contents = new io::Contents;
  contents_ = detail::Ref<detail::Shared>{contents};
  contents->source = source;
  if (format_of(*source) == io::Format::json) io::shards::read_contents(*contents, folder, io::read_single);
  else io::read_single(*contents);
}

WICK_DECL Checkpoint Checkpoint::open(const detail::FilePath& path) {
  const std::string file = detail::io::checkpoint_at(path.text);
  const std::string_view folder = detail::folder_of(file);
  return {new detail::io::Source{file}, &folder};
}

WICK_DECL Checkpoint Checkpoint::from_bytes(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) detail::raise("Checkpoint::from_bytes: the data is null, but the size is ", size);
  return {new detail::io::Source{"checkpoint in memory", {static_cast<const char*>(data), size}}, nullptr};
}

WICK_LAZY_DECL std::vector<std::string> Checkpoint::names() const {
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
WICK_END_COMPACT
