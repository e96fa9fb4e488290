// The tensors of an ONNX file, in its messages or in external data.
#pragma once

#include <charconv>
#include <filesystem>

#include <wick/import/builder.hpp>
#include <wick/import/onnx/message.hpp>
#include <wick/import/onnx/operators.hpp>
#include <wick/platform/real_path.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

inline std::string type_name_of(i64 data_type) {
  const std::vector<std::string_view> names = pieces_of(type_names);
  const bool is_named = data_type >= 0 && data_type < std::ssize(names);
  return concat("the element type ",
                is_named ? std::string{names[static_cast<std::size_t>(data_type)]} : concat("number ", data_type));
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
