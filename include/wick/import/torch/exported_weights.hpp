// The weights and constants of a .pt2 archive.
#pragma once

#include <nlohmann/json.hpp>

#include <wick/import/builder.hpp>
#include <wick/io/checkpoint.hpp>
#include <wick/io/stored.hpp>
#include <wick/io/zip.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

using Json = nlohmann::json;

inline constexpr std::size_t max_json_bytes = 1 << 30;
inline constexpr int max_json_depth = 512;

inline std::string whole_entry(io::zip::Archive& archive, std::string_view name, std::size_t limit) {
  const Ref<io::Source> entry = archive.open(name);
  if (entry->size() > limit) entry->fail("beyond the limit of ", limit, " bytes");
  std::string bytes = entry->text(0, entry->size(), "the entry");
  entry->verify(0, bytes.size(), reinterpret_cast<const unsigned char*>(bytes.data()));
  return bytes;
}

/// Parsing and destroying JSON take no stack, but copying and comparing it do, so its depth is limited first.
inline Json parse_json(std::string_view text) {
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') ++at;
    else if (text[at] == '"') is_quoted = !is_quoted;
    else if (!is_quoted && (text[at] == ']' || text[at] == '}')) --depth;
    else if (!is_quoted && (text[at] == '[' || text[at] == '{') && ++depth > max_json_depth)
      refuse("the JSON is nested beyond the limit of ", max_json_depth);
  }
  return Json::parse(text);
}

inline const std::string& text_of(const Json& json) { return json.get_ref<const std::string&>(); }

inline i64 integer_of(const Json& json) {
  if (!json.is_number_integer()) refuse("expected an integer in the JSON");
  return json.get<i64>();
}

inline const Json::array_t& items_of(const Json& json) { return json.get_ref<const Json::array_t&>(); }

/// The upper end of a symbol's range. PyTorch writes an open one as null, or as a number near 2^63.
inline std::optional<i64> upper_end(const Json& range) {
  const Json& end = range.at("max_val");
  return end.is_number_integer() && end <= max_elements ? std::optional{integer_of(end)} : std::nullopt;
}

/// A union of the schema is an object with one key.
inline std::pair<std::string_view, const Json&> choice_of(const Json& json) {
  const auto& object = json.get_ref<const Json::object_t&>();
  if (object.size() != 1) refuse("expected an object with one key in the JSON");
  return {object.begin()->first, object.begin()->second};
}

/// The schema's numbers for element types, in the order of `DType`.
inline std::optional<DType> dtype_of(const Json& number) {
  static constexpr i64 numbers[dtype_count] = {7, 8, 4, 5, 1, 12, 6, 13};
  const i64* const found = ranges::find(numbers, integer_of(number));
  return found == std::end(numbers) ? std::nullopt : std::optional{static_cast<DType>(found - numbers)};
}

inline std::string type_name_of(const Json& number) {
  const i64 code = integer_of(number);
  return joined("the element type ", code == 2                 ? "int8"
                                     : code == 3               ? "int16"
                                     : code >= 9 && code <= 11 ? "complex"
                                                               : joined("number ", code));
}

class Weights {
 public:
  Weights(io::zip::Archive& archive, std::string_view folder, ModelBuilder& builder)
      : archive_{archive}, builder_{builder} {
    const auto has = [&](std::string_view name) { return archive.records().contains(joined(folder, name)); };
    is_big_endian_ = has("byteorder") && whole_entry(archive, joined(folder, "byteorder"), 8) == "big";
    for (const std::string_view kind : {"weights", "constants"}) {
      const std::string place = joined("data/", kind, '/');
      const std::string config = joined(place, "model_", kind, "_config.json");
      if (has(config))
        configs_.emplace_back(joined(folder, place),
                              parse_json(whole_entry(archive, joined(folder, config), max_json_bytes)));
      // Before PyTorch 2.9, each kind was one file from torch.save.
      for (const std::string& old :
           {place + "model.pt", joined("serialized_", kind == "weights" ? "state_dict" : kind, ".pt")})
        if (has(old)) nested_.push_back(whole_entry(archive, joined(folder, old), archive.source()->size()));
    }
  }

  /// Equal for two names of one tensor.
  std::string identity(const std::string& name) const {
    const auto [folder, entry] = find(name);
    if (!entry) return name;
    const Json& meta = entry->at("tensor_meta");
    return joined(folder, entry->at("path_name").dump(), meta.at("sizes").dump(), meta.at("strides").dump(),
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
        archive_.open(joined(folder, text_of(entry->at("path_name")))), 0, {*dtype}, is_big_endian_};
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
  bool is_big_endian_ = false;
  std::vector<std::pair<std::string, Json>> configs_;
  std::vector<std::string> nested_;
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
