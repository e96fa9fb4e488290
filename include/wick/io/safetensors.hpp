// The safetensors format: an 8-byte length, a JSON header of that length, then the tensors' bytes with no gaps.
#pragma once

#include <wick/core/json_string.hpp>
#include <wick/io/json.hpp>
#include <wick/io/stored.hpp>

namespace wick::detail::io::safetensors {

/// The limit of the format's own reader.
inline constexpr std::uint64_t max_header = 100'000'000;

/// In the order of `DType`.
inline constexpr char dtype_names[dtype_count][5] = {"F32", "F64", "I32", "I64", "U8", "BOOL", "F16", "BF16"};

/// One tensor's line in the header. `begin` and `end` count from the end of the header.
struct Entry {
  std::string name{};
  StoredTensor stored{};
  std::size_t begin = 0;
  std::size_t end = 0;
};

inline List<i64> read_sizes(JsonReader& json) {
  List<i64> sizes;
  for (JsonReader::Members items{json}; items.next_item();) sizes.push_back(json.size());
  return sizes;
}

inline void set_dtype(StoredTensor& stored, const std::string& name) {
  const auto* found = ranges::find(dtype_names, name);
  if (found != std::end(dtype_names)) stored.type.dtype = static_cast<DType>(found - dtype_names);
  else stored.obstacle = lacking_type(name);
}

inline Entry read_entry(JsonReader& json, const std::string& name) {
  Entry entry{name};
  int dtypes = 0;
  int shapes = 0;
  int ranges = 0;
  for (JsonReader::Members member{json}; member.next();) {
    const std::string_view key = member.key;
    if (key == "dtype") {
      ++dtypes;
      set_dtype(entry.stored, json.string());
    } else if (key == "shape") {
      ++shapes;
      set_shape(entry.stored, read_sizes(json));
    } else if (key == "data_offsets") {
      ++ranges;
      const List<i64> range = read_sizes(json);
      if (range.size() != 2 || range[0] > range[1] || !std::in_range<std::size_t>(range[1]))
        json.fail("the data_offsets of ", name, " are not a range");
      entry.begin = static_cast<std::size_t>(range[0]);
      entry.end = static_cast<std::size_t>(range[1]);
    } else {
      json.skip();
    }
  }
  if (dtypes != 1 || shapes != 1 || ranges != 1) json.fail(name, " needs one dtype, one shape and one data_offsets");
  return entry;
}

/// Every byte after the header belongs to exactly one tensor. With no checksum, that is all that can reveal damage.
inline void check_layout(const Source& source, std::size_t start, const List<Entry>& entries) {
  List<const Entry*> in_order;
  for (const Entry& entry : entries) in_order.push_back(&entry);
  ranges::sort(in_order, [](const Entry* a, const Entry* b) {
    return a->begin != b->begin ? a->begin < b->begin : a->end < b->end;
  });
  const Entry* previous = nullptr;
  std::size_t covered = 0;
  for (const Entry* next : in_order) {
    const Entry& entry = *next;
    const std::size_t size = entry.end - entry.begin;
    const Type& type = entry.stored.type;
    if (entry.stored.obstacle.empty() && size != type.bytes())
      source.fail("damaged header: ", entry.name, " is ", type, ", which takes ", type.bytes(), " bytes, not ", size);
    source.require(start + entry.begin, size, entry.name);
    if (size == 0) continue;
    if (previous && entry.begin < previous->end)
      source.fail("damaged header: the bytes of ", previous->name, " and ", entry.name, " overlap");
    previous = &entry;
    covered += size;
  }
  if (const std::size_t spare = source.size() - start - covered; spare != 0)
    source.fail("damaged: ", spare, " bytes belong to no tensor");
}

/// PyTorch refuses a tensor that its module lacks, so an attribute is metadata: `"wick:lr": "F64 3f50624dd2f1a9fc"`.
/// The digits are the bits of an F64, an I64 or a BOOL, which keeps every value exact in every locale.
inline constexpr char number_mark[] = "wick:";

inline constexpr std::string_view hex_digits = "0123456789abcdef";

inline std::string text_of(const Number& number) {
  std::string text = joined(dtype_names[static_cast<int>(number.dtype)], ' ');
  const auto bits = static_cast<std::uint64_t>(number.bits);
  for (int shift = 60; shift >= 0; shift -= 4)
    if (shift == 0 || bits >> shift != 0) text += hex_digits[bits >> shift & 15];
  return text;
}

inline StoredNumber number_from(std::string_view text) {
  std::uint64_t bits = 0;
  for (const char digit : text.substr(text.find(' ') + 1)) bits = bits << 4 | (hex_digits.find(digit) & 15);
  for (const Number number : {Number{std::bit_cast<double>(bits)}, Number{bits}, Number{bits != 0}})
    if (text_of(number) == text) return {number};
  return {.obstacle = "is damaged in the file's metadata"};
}

/// `safetensors.torch.save_model` keeps one name of tied weights, and notes the others as `"dropped": "kept"`.
inline void read_metadata(JsonReader& json, Contents& contents) {
  if (json.peek() != '{') return json.skip();
  for (JsonReader::Members member{json}; member.next();) {
    const std::string_view key = member.key;
    if (json.peek() != '"') json.skip();
    else if (key.starts_with(number_mark))
      contents.numbers[key.substr(sizeof number_mark - 1)] = number_from(json.string());
    else contents.aliases[key] = json.string();
  }
}

inline Contents read_contents(const Ref<Source>& source) {
  const std::uint64_t length = source->integer(0, 8, "the header's length");
  if (length > max_header) source->fail("damaged header: it claims ", length, " bytes, and the limit is ", max_header);
  const std::string header = source->text(8, length, "the header");
  const std::size_t start = 8 + header.size();

  Contents contents{source};
  List<Entry> entries;
  JsonReader json{*source, header};
  for (JsonReader::Members member{json}; member.next();) {
    if (member.key == "__metadata__") read_metadata(json, contents);
    else entries.push_back(read_entry(json, member.key));
  }
  json.expect_end();
  check_layout(*source, start, entries);

  for (Entry& entry : entries) {
    entry.stored.source = source;
    entry.stored.offset = start + entry.begin;
    if (!contents.tensors.insert(entry.name, std::move(entry.stored)))
      source->fail("damaged header: it names ", entry.name, " twice");
  }
  drop_false_aliases(contents);
  return contents;
}

struct NamedView {
  std::string_view name;
  View view;
};

struct NamedNumber {
  std::string_view name;
  Number value;
};

inline Text& write_name(Text& json, std::string_view name) {
  if (!is_utf8(name)) raise("a tensor's name must be UTF-8: ", write_json_string(json.clear(), name));
  return write_json_string(json, name);
}

/// All that comes before the elements of `tensors`, in their order. It is padded to a multiple of eight bytes.
inline std::string header_for(const List<NamedView>& tensors, const List<NamedNumber>& numbers) {
  Text json;
  json << R"({"__metadata__":{"format":"pt")";  // transformers refuses a file without it.
  for (const auto& [name, value] : numbers)
    write_name(json << ',', joined(number_mark, name)).write(":\"", text_of(value), '"');
  json << '}';
  std::size_t offset = 0;
  for (const auto& [name, view] : tensors) {
    const Type type{view.dtype(), view.shape()};
    write_name(json << ',', name);
    json.write(R"(:{"dtype":")", dtype_names[static_cast<int>(type.dtype)], R"(","shape":)", type.shape,
               R"(,"data_offsets":[)", offset, ',', offset + type.bytes(), "]}");
    offset += type.bytes();
  }
  json << '}';
  while (json.size() % 8 != 0) json << ' ';
  std::string header;
  for (int shift = 0; shift < 64; shift += 8) header += static_cast<char>(std::uint64_t{json.size()} >> shift);
  return header.append(json.view());
}

}  // namespace wick::detail::io::safetensors
