// The safetensors format: an 8-byte length, a JSON header of that length, then the tensors' bytes with no gaps.
#pragma once

#include <wick/io/json.hpp>
#include <wick/io/stored.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::safetensors {

/// The limit of the format's own reader.
inline constexpr std::uint64_t max_header = 100'000'000;

/// In the order of `DType`.
inline constexpr char dtype_names[dtype_count][5] = {"F32", "F64", "I32", "I64", "U8", "BOOL", "F16", "BF16"};

/// One tensor's line in the header. `begin` and `end` count from the end of the header.
struct Entry {
  std::string_view name;
  const StoredTensor* stored = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// `start` is the end of the header.
inline Entry read_entry(JsonReader& json, std::string_view name, std::size_t start, Contents& contents) {
  if (contents.tensors.contains(name)) contents.source->fail("damaged header: it names ", name, " twice");
  StoredTensor& stored = contents.tensors[name];
  stored.source = contents.source;
  Entry entry{contents.tensors.first_starting(name)->name, &stored};
  int dtypes = 0;
  int shapes = 0;
  int places = 0;
  for (JsonReader::Members member{json}; member.next();) {
    if (member.is("dtype")) {
      ++dtypes;
      const std::string dtype = json.string();
      const auto* found = ranges::find(dtype_names, std::string_view{dtype});
      if (found != std::end(dtype_names)) stored.type.dtype = static_cast<DType>(found - dtype_names);
      else stored.obstacle = lacking_type(dtype);
    } else if (member.is("shape")) {
      ++shapes;
      set_shape(stored, json.sizes("[", "]", false));
    } else if (member.is("data_offsets")) {
      ++places;
      const List<i64> range = json.sizes("[", "]", false);
      if (range.size() != 2 || range[0] > range[1] || !std::in_range<std::size_t>(range[1]))
        json.fail("the data_offsets of ", name, " are not a range");
      entry.begin = static_cast<std::size_t>(range[0]);
      entry.end = static_cast<std::size_t>(range[1]);
      stored.offset = start + entry.begin;
    } else {
      json.skip();
    }
  }
  if (dtypes != 1 || shapes != 1 || places != 1) json.fail(name, " needs one dtype, one shape and one data_offsets");
  return entry;
}

/// Every byte after the header belongs to exactly one tensor. With no checksum, that is all that can reveal damage.
inline void check_layout(const Source& source, std::size_t start, const List<Entry>& entries) {
  const Positions order = sorted_positions(entries.size(), [&](std::size_t a, std::size_t b) {
    return entries[a].begin != entries[b].begin ? entries[a].begin < entries[b].begin : entries[a].end < entries[b].end;
  });
  const Entry* previous = nullptr;
  std::size_t covered = 0;
  for (const std::size_t next : order) {
    const Entry& entry = entries[next];
    const std::size_t size = entry.end - entry.begin;
    const Type& type = entry.stored->type;
    if (entry.stored->obstacle.empty() && size != type.bytes())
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
  std::string text = concat(dtype_names[static_cast<int>(number.dtype)], ' ');
  const auto bits = static_cast<std::uint64_t>(number.bits);
  for (int shift = 60; shift >= 0; shift -= 4)
    if (shift == 0 || bits >> shift != 0) text += hex_digits[bits >> shift & 15];
  return text;
}

inline void read_number(std::string_view text, StoredNumber& stored) {
  std::uint64_t bits = 0;
  for (const char digit : text.substr(text.find(' ') + 1)) bits = bits << 4 | (hex_digits.find(digit) & 15);
  stored.obstacle = "is damaged in the file's metadata";
  for (const Number number : {Number{std::bit_cast<double>(bits)}, Number{bits}, Number{bits != 0}})
    if (text_of(number) == text) stored = {number};
}

/// `safetensors.torch.save_model` keeps one name of tied weights, and notes the others as `"dropped": "kept"`.
inline void read_metadata(JsonReader& json, Contents& contents) {
  if (json.peek() != '{') return json.skip();
  for (JsonReader::Members member{json}; member.next();) {
    const std::string_view key = member.key;
    if (json.peek() != '"') json.skip();
    else if (key.starts_with(number_mark))
      read_number(json.string(), contents.numbers[key.substr(sizeof number_mark - 1)]);
    else contents.aliases[key] = json.string();
  }
}

inline void read_contents(Contents& contents) {
  const Source& source = *contents.source;
  const std::string header = source.header(0, 8, max_header);
  const std::size_t start = 8 + header.size();
  List<Entry> entries;
  JsonReader json{source, header};
  for (JsonReader::Members member{json}; member.next();) {
    if (member.is("__metadata__")) read_metadata(json, contents);
    else entries.push_back(read_entry(json, member.key, start, contents));
  }
  json.expect_end();
  check_layout(source, start, entries);
  drop_false_aliases(contents);
}

}  // namespace wick::detail::io::safetensors
WICK_END_COMPACT
