// ONNX's protocol buffers, and the tensors in them.
#pragma once

#include <charconv>
#include <filesystem>

#include <protozero/pbf_reader.hpp>

#include <wick/import/builder.hpp>
#include <wick/import/onnx/operators.hpp>
#include <wick/platform/real_path.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// The numbers of the fields in onnx.proto.
namespace model_proto {
enum : std::uint8_t { graph = 7, opset_import = 8, functions = 25 };
}
namespace graph_proto {
enum : std::uint8_t { node = 1, initializer = 5, input = 11, output = 12, sparse_initializer = 15 };
}
namespace function_proto {
enum : std::uint8_t { name = 1, input = 4, output = 5, node = 7, domain = 10, attribute = 11, overload = 13 };
}
namespace node_proto {
enum : std::uint8_t { input = 1, output, name, op_type, attribute, domain = 7, overload, metadata };
}
namespace attribute_proto {
enum : std::uint8_t { name = 1, f, i, s, t, g, floats, ints, strings, type = 20, reference };
}
namespace tensor_proto {
enum : std::uint8_t {
  dims = 1,
  data_type,
  float_data = 4,
  int32_data,
  int64_data = 7,
  name,
  raw_data,
  double_data,
  external_data = 13,
  location,
};
}

/// The fields of one message, which borrow its bytes. A field that is missing is empty or zero.
class Message {
 public:
  explicit Message(std::string_view bytes = {}) {
    using protozero::pbf_wire_type;
    for (protozero::pbf_reader reader{bytes.data(), bytes.size()}; reader.next();) {
      Field& field = fields_.emplace_back(Field{reader.tag(), reader.wire_type() == pbf_wire_type::length_delimited});
      if (field.is_bytes) field.bytes = view_of(reader.get_view());
      else if (reader.wire_type() == pbf_wire_type::varint) field.bits = reader.get_uint64();
      else field.bits = reader.wire_type() == pbf_wire_type::fixed32 ? reader.get_fixed32() : reader.get_fixed64();
    }
  }

  bool has(std::uint32_t tag) const { return last(tag) != nullptr; }
  std::string_view text(std::uint32_t tag) const { return has(tag) ? last(tag)->bytes : ""; }
  i64 integer(std::uint32_t tag) const { return has(tag) ? static_cast<i64>(last(tag)->bits) : 0; }
  Message message(std::uint32_t tag) const { return Message{text(tag)}; }

  std::vector<std::string_view> texts(std::uint32_t tag) const {
    std::vector<std::string_view> all;
    for (const Field& field : fields_)
      if (field.tag == tag) all.push_back(field.bytes);
    return all;
  }

  /// Repeated numbers, which may be packed. They are varints, or with a `width` the bits of reals.
  Integers integers(std::uint32_t tag, std::size_t width = 0) const {
    Integers all;
    for (const Field& field : fields_) {
      if (field.tag != tag) continue;
      if (!field.is_bytes) all.push_back(static_cast<i64>(field.bits));
      const char* const end = field.bytes.data() + field.bytes.size();
      for (const char* next = field.bytes.data(); next != end;) {
        const std::size_t count = std::min(width, static_cast<std::size_t>(end - next));
        all.push_back(
            static_cast<i64>(width == 0 ? protozero::decode_varint(&next, end) : io::little_endian({next, count})));
        next += count;
      }
    }
    return all;
  }

  /// The value for `key` in a repeated field of pairs.
  std::string_view entry(std::uint32_t tag, std::string_view key) const {
    for (const std::string_view bytes : texts(tag))
      if (const Message pair{bytes}; pair.text(1) == key) return pair.text(2);
    return {};
  }

 private:
  struct Field {
    std::uint32_t tag = 0;
    bool is_bytes = false;
    std::uint64_t bits = 0;
    std::string_view bytes{};
  };

  static std::string_view view_of(protozero::data_view view) { return {view.data(), view.size()}; }

  const Field* last(std::uint32_t tag) const {
    const auto found =
        std::find_if(fields_.rbegin(), fields_.rend(), [tag](const Field& each) { return each.tag == tag; });
    return found == fields_.rend() ? nullptr : &*found;
  }

  std::vector<Field> fields_;
};

inline std::string type_name_of(i64 data_type) {
  const std::vector<std::string_view> names = pieces_of(type_names);
  const bool is_named = data_type >= 0 && data_type < std::ssize(names);
  return joined("the element type ",
                is_named ? std::string{names[static_cast<std::size_t>(data_type)]} : joined("number ", data_type));
}

class TensorReader {
 public:
  /// `path` is the model's, or null.
  TensorReader(ModelBuilder& builder, const std::string* path) : builder_{builder}, path_{path} {}

  Tensor read(const Message& proto, std::string_view name) {
    const std::optional<DType> dtype = dtype_of(proto.integer(tensor_proto::data_type));
    if (!dtype) return builder_.unsupported(type_name_of(proto.integer(tensor_proto::data_type)), name), zeros({});
    return read_as(*dtype, proto, name);
  }

  static bool is_int8(const Message& proto) { return proto.integer(tensor_proto::data_type) == int8_type; }

  /// The same, but int8 is read too, as i32.
  Tensor read_levels(const Message& proto, std::string_view name) {
    if (!is_int8(proto)) return read(proto, name);
    const Tensor bytes = to(read_as(DType::u8, proto, name), DType::i32);
    return where(bytes > 127, bytes - 256, bytes);
  }

 private:
  Tensor read_as(DType dtype, const Message& proto, std::string_view name) {
    io::StoredTensor stored{.type = {dtype}};
    const Integers dims = proto.integers(tensor_proto::dims);
    io::set_shape(stored, {dims.begin(), dims.end()});
    if (!stored.obstacle.empty()) builder_.damaged(name, ' ', stored.obstacle);
    if (proto.integer(tensor_proto::location) == 1) return external(proto, stored, name);

    std::string packed;
    if (!proto.has(tensor_proto::raw_data)) {
      const std::uint32_t tag = dtype == DType::f32   ? tensor_proto::float_data
                                : dtype == DType::f64 ? tensor_proto::double_data
                                : dtype == DType::i64 ? tensor_proto::int64_data
                                                      : tensor_proto::int32_data;
      for (const i64 word : proto.integers(tag, is_floating(dtype) ? size_of(dtype) : 0))
        packed.append(reinterpret_cast<const char*>(&word), size_of(dtype));
    }
    const std::string_view bytes = proto.has(tensor_proto::raw_data) ? proto.text(tensor_proto::raw_data) : packed;
    if (bytes.size() != stored.type.bytes())
      builder_.damaged(name, " is ", stored.type, ", and has ", bytes.size(), " bytes");
    builder_.count_bytes(bytes.size());
    const Ref<Storage> storage = allocate(stored.type);
    bytes.copy(reinterpret_cast<char*>(storage->data()), bytes.size());
    io::decode_elements(storage->data(), stored);
    return make_tensor(stored.type, storage);
  }

  Tensor external(const Message& proto, io::StoredTensor& stored, std::string_view name) {
    const auto number = [&](std::string_view key, std::size_t value) {
      const std::string_view text = proto.entry(tensor_proto::external_data, key);
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (!text.empty() && (error != std::errc{} || end != text.data() + text.size()))
        builder_.damaged("the ", key, " of ", name, " is no number");
      return value;
    };
    const std::string_view location = proto.entry(tensor_proto::external_data, "location");
    Ref<io::Source>& file = files_[std::string{location}];
    if (!file) file = Ref<io::Source>{new io::Source{resolved(location)}};
    stored.source = file;
    stored.offset = number("offset", 0);
    if (number("length", stored.type.bytes()) != stored.type.bytes())
      builder_.damaged("the length of ", name, " is not that of ", stored.type);
    return builder_.read_tensor(stored, name);
  }

  /// The file must lie in the model's folder, also once links are followed. If the model is itself a link, as in
  /// Hugging Face's cache, its data may lie beside what it links to.
  std::string resolved(std::string_view location) const {
    namespace fs = std::filesystem;
    if (!path_) refuse("the model has external data, so it must be read from a file");
    const fs::path given = path_from_utf8(location);
    const auto is_below = [](const fs::path& relative) {
      return !relative.empty() && !relative.has_root_path() && ranges::count(relative, fs::path{".."}) == 0;
    };
    std::error_code error;
    const fs::path model = path_from_utf8(*path_);
    const fs::path folder = fs::absolute(model, error).parent_path();
    const bool is_named_inside = is_below(given) && location.find('\0') == std::string_view::npos;
    const fs::path real = is_named_inside ? real_path(folder / given, error) : fs::path{};
    if (is_named_inside && error) refuse("cannot open its external data \"", location, "\": ", error.message());
    for (const fs::path& home : {real_path(folder, error), real_path(model, error).parent_path()})
      if (is_named_inside && is_below(real.lexically_relative(home)) && fs::is_regular_file(real, error))
        return FilePath{real}.text;
    refuse("its external data \"", location, "\" is no file in the model's folder");
  }

  ModelBuilder& builder_;
  const std::string* path_;
  ByName<Ref<io::Source>> files_;
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
