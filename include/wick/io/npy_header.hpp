// NumPy's .npy format: a magic string, a version, a length, a Python dictionary of that length, then the elements.
#pragma once

#include <wick/io/format.hpp>
#include <wick/io/scanner.hpp>
#include <wick/io/stored.hpp>

namespace wick::detail::io::npy {

/// The most that version 1 can hold. Only record arrays, which wick does not read, need more.
inline constexpr std::uint64_t max_header = 65535;

/// In the order of `DType`. NumPy has no bf16.
inline constexpr char dtype_codes[dtype_count - 1][3] = {"f4", "f8", "i4", "i8", "u1", "b1", "f2"};

inline std::string read_string(Scanner& scanner) {
  const char quote = scanner.peek();
  if (quote != '\'' && quote != '"') scanner.fail("expected a string");
  scanner.take();
  std::string text;
  for (char letter = scanner.take(); letter != quote; letter = scanner.take()) text += letter;
  return text;
}

/// Calls `read_item()` for each item of a tuple or a dictionary. Python allows a comma after the last.
template <class Function>
void read_items(Scanner& scanner, std::string_view open, std::string_view close, const Function& read_item) {
  scanner.expect(open);
  while (!scanner.accept(close)) {
    read_item();
    if (!scanner.accept(",")) return scanner.expect(close);
  }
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

/// NumPy's other spellings of those codes, which writers in other languages use.
inline std::string_view usual_code(std::string_view code) {
  constexpr char others[dtype_count - 1][2][8] = {{"f", "float32"}, {"d", "float64"}, {"i", "int32"},  {"q", "int64"},
                                                  {"B", "uint8"},   {"?", "bool"},    {"e", "float16"}};
  for (int dtype = 0; dtype < dtype_count - 1; ++dtype)
    if (code == others[dtype][0] || code == others[dtype][1]) return dtype_codes[dtype];
  return code;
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
  const std::string_view code = usual_code(std::string_view{description}.substr(has_order ? 1 : 0));
  if (code.starts_with('O')) {
    stored.obstacle = "holds Python objects, as one made from rows of unequal length does";
    return;
  }
  const auto* found = ranges::find(dtype_codes, code);
  if (found == std::end(dtype_codes)) {
    stored.obstacle =
        joined(lacking_type(description), "; use astype for float16, float32, float64, int32, int64, uint8 or bool");
    return;
  }
  stored.type.dtype = static_cast<DType>(found - dtype_codes);
  stored.byte_order = description[0] == '<'   ? std::endian::little
                      : description[0] == '>' ? std::endian::big
                                              : std::endian::native;
}

inline void set_column_major(StoredTensor& stored) {
  const Shape& shape = stored.type.shape;
  List<i64> strides;
  for (int dim = 0; dim < shape.rank; ++dim) strides.push_back(shape.numel(0, dim));
  set_strides(stored, strides);
}

inline void read_dictionary(Scanner& scanner, StoredTensor& stored) {
  int dtypes = 0;
  int orders = 0;
  int shapes = 0;
  bool is_column_major = false;
  read_items(scanner, "{", "}", [&] {
    const std::string key = read_string(scanner);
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
      List<i64> sizes;
      read_items(scanner, "(", ")", [&] {
        sizes.push_back(scanner.size());
        scanner.accept("L");  // Python 2 marked long integers.
      });
      set_shape(stored, sizes);
    } else {
      scanner.fail("the key ", key, " is unknown");
    }
  });
  scanner.expect_end();
  if (dtypes != 1 || orders != 1 || shapes != 1) scanner.fail("expected one descr, one fortran_order and one shape");
  if (is_column_major) set_column_major(stored);
}

/// Says where the array of a source lies, and what it is.
inline StoredTensor read_header(const Ref<Source>& source) {
  const std::uint64_t version = source->integer(6, 1, "the version");
  if (version < 1 || version > 3) source->fail("the .npy version is ", version, ", and wick reads 1 to 3");
  const std::size_t width = version == 1 ? 2 : 4;
  const std::uint64_t length = source->integer(8, width, "the header's length");
  if (length > max_header) source->fail("damaged header: it claims ", length, " bytes, and the limit is ", max_header);
  const std::string header = source->text(8 + width, length, "the header");

  StoredTensor stored{source, 8 + width + header.size()};
  Scanner scanner{*source, header};
  read_dictionary(scanner, stored);
  const std::size_t available = source->size() - stored.offset;
  if (stored.obstacle.empty() && available > stored.type.bytes())
    source->fail("damaged, or more than one array: ", available - stored.type.bytes(), " bytes follow ", stored.type);
  return stored;
}

/// All that comes before the elements of a row-major array, padded to 64 bytes as NumPy pads it.
inline std::string header_for(DType dtype, const Shape& shape) {
  const char order = size_of(dtype) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  Text text;
  text.write("{'descr': '", order, dtype_codes[static_cast<int>(dtype)], "', 'fortran_order': False, 'shape': (");
  for (int dim = 0; dim < shape.rank; ++dim) text.write(dim ? ", " : "", shape[dim]);
  text.write(shape.rank == 1 ? "," : "", "), }");

  constexpr std::size_t preamble = 10;
  std::string dictionary{text.view()};
  const std::size_t length = align_up(preamble + dictionary.size() + 1, 64) - preamble;
  dictionary.resize(length - 1, ' ');
  const std::string version_and_length{1, 0, static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
  return npy_magic + version_and_length + dictionary + '\n';
}

}  // namespace wick::detail::io::npy
