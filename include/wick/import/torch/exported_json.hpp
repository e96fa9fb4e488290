// Reading the JSON of a .pt2 archive.
#pragma once

#include <nlohmann/json.hpp>

#include <wick/import/model.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::pt2 {

using Json = nlohmann::json;

inline constexpr std::size_t max_json_bytes = 1 << 30;
inline constexpr int max_json_depth = 512;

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
  return dtype_with(integer_of(number), numbers);
}

inline std::string type_name_of(const Json& number) {
  const i64 code = integer_of(number);
  return concat("the element type ", code == 2                 ? "int8"
                                     : code == 3               ? "int16"
                                     : code >= 9 && code <= 11 ? "complex"
                                                               : concat("number ", code));
}

}  // namespace wick::detail::importer::pt2
WICK_END_COMPACT
