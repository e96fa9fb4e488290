// ONNX's protocol buffers.
#pragma once

#include <algorithm>

#include <protozero/pbf_reader.hpp>

#include <wick/import/datum.hpp>
#include <wick/io/source.hpp>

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

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
