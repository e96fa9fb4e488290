// The weights and constants of a .pt2 archive.
#pragma once

#include <wick/import/builder.hpp>
#include <wick/import/torch/exported_json.hpp>
#include <wick/io/checkpoint.hpp>
#include <wick/io/torch.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

inline std::string whole_entry(io::zip::Archive& archive, std::string_view name, std::size_t limit) {
  const Ref<io::Source> entry = archive.open(name);
  if (entry->size() > limit) entry->fail("beyond the limit of ", limit, " bytes");
  std::string bytes = entry->text(0, entry->size(), "the entry");
  entry->verify(0, bytes.size(), reinterpret_cast<const unsigned char*>(bytes.data()));
  return bytes;
}

class Weights {
 public:
  Weights(io::zip::Archive& archive, std::string_view folder, ModelBuilder& builder)
      : archive_{archive}, builder_{builder}, is_big_endian_{io::torch::is_big_endian(archive, folder)} {
    const auto has = [&](std::string_view name) { return archive.records().contains(concat(folder, name)); };
    for (const std::string_view kind : {"weights", "constants"}) {
      const std::string place = concat("data/", kind, '/');
      const std::string config = concat(place, "model_", kind, "_config.json");
      if (has(config))
        configs_.emplace_back(concat(folder, place),
                              parse_json(whole_entry(archive, concat(folder, config), max_json_bytes)));
      // Before PyTorch 2.9, each kind was one file from torch.save.
      for (const std::string& old :
           {place + "model.pt", concat("serialized_", kind == "weights" ? "state_dict" : kind, ".pt")})
        if (has(old)) nested_.push_back(whole_entry(archive, concat(folder, old), archive.source()->size()));
    }
  }

  /// Equal for two names of one tensor.
  std::string identity(const std::string& name) const {
    const auto [folder, entry] = find(name);
    if (!entry) return name;
    const Json& meta = entry->at("tensor_meta");
    return concat(folder, entry->at("path_name").dump(), meta.at("sizes").dump(), meta.at("strides").dump(),
                  meta.at("storage_offset").dump(), meta.at("dtype").dump());
  }

  Tensor read(const std::string& name) {
    const auto [folder, entry] = find(name);
    for (const std::string& bytes : std::exchange(nested_, {}))
      if (!bytes.empty()) checkpoints_.push_back(Checkpoint::from_bytes(bytes.data(), bytes.size()));
    for (const Checkpoint& checkpoint : checkpoints_)
      if (!entry && io::contents_of(checkpoint).tensors.contains(name)) return checkpoint[name];
    if (!entry) builder_.damaged("it lacks the tensor ", name);
    if (entry->at("use_pickle") == true) return lacking("a tensor subclass or a custom object", name);
    const Json& meta = entry->at("tensor_meta");
    const std::optional<DType> dtype = dtype_of(meta.at("dtype"));
    if (!dtype) return lacking(type_name_of(meta.at("dtype")), name);

    io::StoredTensor stored{
        archive_.open(concat(folder, text_of(entry->at("path_name")))), 0, {*dtype}, is_big_endian_};
    const List<i64> sizes = plain_sizes(meta.at("sizes"));
    const List<i64> strides = plain_sizes(meta.at("strides"));
    if (sizes.size() != strides.size()) builder_.damaged("the sizes and strides of ", name, " differ in number");
    io::set_shape(stored, sizes);
    if (stored.obstacle.empty()) io::set_strides(stored, strides);
    if (io::extent_of(stored) > max_elements) builder_.damaged(name, " reaches beyond its storage");
    stored.offset = static_cast<std::size_t>(plain_size(meta.at("storage_offset"))) * size_of(*dtype);
    return builder_.read_tensor(stored, name);
  }

 private:
  std::pair<std::string_view, const Json*> find(const std::string& name) const {
    for (const auto& [folder, config] : configs_)
      if (const Json& entries = config.at("config"); entries.contains(name)) return {folder, &entries.at(name)};
    return {};
  }

  Tensor lacking(const std::string& what, const std::string& name) {
    builder_.unsupported(what, name);
    return zeros({});
  }

  i64 plain_size(const Json& size) const {
    const i64 number = integer_of(size.at("as_int"));
    if (number < 0 || number > max_elements) builder_.damaged("a weight has a size, stride or offset of ", number);
    return number;
  }

  List<i64> plain_sizes(const Json& sizes) const {
    List<i64> numbers;
    for (const Json& size : items_of(sizes)) numbers.push_back(plain_size(size));
    return numbers;
  }

  io::zip::Archive& archive_;
  ModelBuilder& builder_;
  bool is_big_endian_;
  std::vector<std::pair<std::string, Json>> configs_;
  std::vector<std::string> nested_;
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
