// NumPy's .npy format: a magic string, a version, a length, a Python dictionary of that length, then the elements.
#pragma once

#include <wick/io/format.hpp>
#include <wick/io/scanner.hpp>
#include <wick/io/stored.hpp>
#include <wick/io/zip.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io::npy {

/// The most that version 1 can hold. Only record arrays, which wick does not read, need more.
inline constexpr std::uint64_t max_header = 65535;

/// In the order of `DType`: NumPy's own code, then its other spellings, which writers in other languages use. It has no
/// bf16.
inline constexpr char dtype_codes[dtype_count - 1][3][8] = {
    {"f4", "f", "float32"}, {"f8", "d", "float64"}, {"i4", "i", "int32"},  {"i8", "q", "int64"},
    {"u1", "B", "uint8"},   {"b1", "?", "bool"},    {"f2", "e", "float16"}};

inline std::string read_string(Scanner& scanner) {
  const char quote = scanner.peek();
  if (quote != '\'' && quote != '"') scanner.fail("expected a string");
  scanner.take();
  std::string text;
  for (char letter = scanner.take(); letter != quote; letter = scanner.take()) text += letter;
  return text;
}

/// Steps over the nested lists and tuples that describe the fields of a record.
inline void skip_fields(Scanner& scanner) {
  int depth = 0;
  do {
    const char letter = scanner.peek();
    if (letter == '\'' || letter == '"') read_string(scanner);
    else scanner.take();
    depth += (letter == '[') - (letter == ']');
  } while (depth > 0);
}

/// Reads a description such as `<f4`: byte order, kind, width. Without a byte order it has this machine's.
inline void read_dtype(Scanner& scanner, StoredTensor& stored) {
  if (scanner.peek() == '[') {
    stored.obstacle = "holds records; save each field as an array of its own";
    return skip_fields(scanner);
  }
  const std::string description = read_string(scanner);
  if (description.empty()) scanner.fail("the element type is empty");
  const bool has_order = description.find_first_of("<>|=") == 0;
  const std::string_view code = std::string_view{description}.substr(has_order ? 1 : 0);
  const auto* found =
      ranges::find_if(dtype_codes, [code](const auto& codes) { return ranges::count(codes, code) > 0; });
  if (found != std::end(dtype_codes)) stored.type.dtype = static_cast<DType>(found - dtype_codes);
  else if (code.starts_with('O'))
    stored.obstacle = "holds Python objects, as one made from rows of unequal length does";
  else
    stored.obstacle =
        concat(lacking_type(description), "; use astype for float16, float32, float64, int32, int64, uint8 or bool");
  stored.is_big_endian = description[0] == '>';
}

inline void read_dictionary(Scanner& scanner, StoredTensor& stored) {
  int dtypes = 0;
  int orders = 0;
  int shapes = 0;
  bool is_column_major = false;
  for (bool has_begun = false; scanner.next_item("{", "}", has_begun, true);) {
    const std::string text = read_string(scanner);
    const std::string_view key = text;
    scanner.expect(":");
    if (key == "descr") {
      ++dtypes;
      read_dtype(scanner, stored);
    } else if (key == "fortran_order") {
      ++orders;
      is_column_major = scanner.accept("True");
      if (!is_column_major) scanner.expect("False");
    } else if (key == "shape") {
      ++shapes;
      set_shape(stored, scanner.sizes("(", ")", true));
    } else {
      scanner.fail("the key ", key, " is unknown");
    }
  }
  scanner.expect_end();
  if (dtypes != 1 || orders != 1 || shapes != 1) scanner.fail("expected one descr, one fortran_order and one shape");
  if (!is_column_major) return;
  List<i64> strides;
  for (int dim = 0; dim < stored.type.shape.rank; ++dim) strides.push_back(stored.type.shape.numel(0, dim));
  set_strides(stored, strides);
}

/// Says where the array of a source lies, and what it is.
inline void read_header(const Ref<Source>& source, StoredTensor& stored) {
  const std::uint64_t version = source->integer(6, 1, "the version");
  if (version < 1 || version > 3) source->fail("the .npy version is ", version, ", and wick reads 1 to 3");
  const std::size_t width = version == 1 ? 2 : 4;
  const std::string header = source->header(8, width, max_header);
  stored.source = source;
  stored.offset = 8 + width + header.size();
  Scanner scanner{*source, header};
  read_dictionary(scanner, stored);
  const std::size_t available = source->size() - stored.offset;
  if (stored.obstacle.empty() && available > stored.type.bytes())
    source->fail("damaged, or more than one array: ", available - stored.type.bytes(), " bytes follow ", stored.type);
}

/// All that comes before the elements of a row-major array, padded to 64 bytes as NumPy pads it.
inline std::string header_for(DType dtype, const Shape& shape) {
  const char order = size_of(dtype) == 1 ? '|' : '<';
  Text text;
  text << "{'descr': '" << order << dtype_codes[static_cast<int>(dtype)][0] << "', 'fortran_order': False, 'shape': (";
  for (int dim = 0; dim < shape.rank; ++dim) text << (dim ? ", " : "") << shape[dim];
  text << (shape.rank == 1 ? "," : "") << "), }";

  constexpr std::size_t preamble = 10;
  while ((preamble + text.size() + 1) % 64 != 0) text << ' ';
  const std::size_t length = (text << '\n').size();
  return concat(npy_magic, '\1', '\0', static_cast<char>(length & 0xff), static_cast<char>(length >> 8), text);
}

/// An .npz file is a zip archive of .npy files.
inline void read_archive(zip::Archive& archive, Contents& contents) {
  constexpr std::string_view suffix = ".npy";
  for (const auto& [name, record] : archive.records()) {
    // macOS adds a shadow of each file to the archives that it makes.
    if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
    const Ref<Source> entry = archive.open(name);
    if (!entry->start(sizeof npy_magic).starts_with(npy_magic)) entry->fail("this entry is not a NumPy array");
    read_header(entry, contents.tensors[{name.data(), name.size() - suffix.size()}]);
  }
  if (contents.tensors.empty() && !archive.records().empty()) {
    archive.source()->fail("this zip archive has no data.pkl, as torch.save writes, and no .npy files, as numpy.savez ",
                           "writes; if it holds a checkpoint, unpack it. Its first entry is ",
                           archive.records().begin()->name);
  }
}

}  // namespace wick::detail::io::npy
WICK_END_COMPACT
