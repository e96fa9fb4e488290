// From a file to a module: telling its format, bounding its sizes, and making its members.
#pragma once

#include <algorithm>

#include <wick/import/readers.hpp>
#include <wick/io/format.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail::importer {

/// The folder, with its slash, that has an entry of that name.
inline std::optional<std::string_view> folder_with(const io::zip::Archive& archive, std::string_view wanted) {
  for (const auto& entry : archive.records()) {
    const std::string_view name = entry.name;
    if (const std::size_t start = name.find('/') + 1; name.substr(start) == wanted) return name.substr(0, start);
  }
  return std::nullopt;
}

inline std::optional<std::string_view> exported_folder(const io::zip::Archive& archive) {
  const std::optional<std::string_view> folder = folder_with(archive, "archive_format");
  return folder ? folder : folder_with(archive, "serialized_exported_program.json");
}

/// ONNX has no magic number, but every writer starts with field 1. In safetensors, that byte would be part of a length.
inline bool is_onnx(std::string_view start) {
  return start.starts_with('\x08') && !start.ends_with(std::string(4, '\0'));
}

inline bool is_flatbuffer(std::string_view start) { return start.size() == 8 && start.ends_with("PTMF"); }

WICK_DECL bool holds_model(const std::string& path) {
  const Ref<io::Source> source{new io::Source{path}};
  if (is_onnx(source->start(8)) || is_flatbuffer(source->start(8))) return true;
  if (io::format_of(*source) != io::Format::zip) return false;
  const io::zip::Archive archive{source};
  return exported_folder(archive) || folder_with(archive, "bytecode.pkl");
}

inline Model read_model(const Ref<io::Source>& source, const std::string* path, const ImportOptions& options) {
  if (is_flatbuffer(source->start(8)))
    source->fail("this .ptl file is a flatbuffer; save it again without _use_flatbuffer");
  if (is_onnx(source->start(8))) return read_onnx(source, path);
  if (const io::Format format = io::format_of(*source); format != io::Format::zip)
    io::refuse(*source, format, "a .pt2, ONNX or .ptl model");
  io::zip::Archive archive{source};
  if (const auto folder = exported_folder(archive)) return read_exported_program(archive, *folder, options);
  if (const auto folder = folder_with(archive, "bytecode.pkl")) return read_mobile(archive, *folder);
  if (folder_with(archive, "constants.pkl"))
    source->fail("this is TorchScript without bytecode; convert it in Python:\n  ",
                 "torch.jit.load(\"model.pt\")._save_for_lite_interpreter(\"model.ptl\")");
  source->fail("this zip archive holds no exported model. A checkpoint has only weights, which load_weights reads; ",
               "export the model with torch.export.save");
}

inline void apply_bounds(Model& model, const ImportOptions& options, const io::Source& source) {
  ByName<std::string> names;
  Text listed;
  for (const auto& known : model.bounds) names[known.first] = known.first;
  for (const Port& port : model.methods[0].inputs) {
    for (std::size_t dim = 0; port.sizes && dim < port.sizes->size(); ++dim) {
      const PortSize& size = (*port.sizes)[dim];
      if (size.fixed >= 0) continue;
      const std::string place = concat(port.name, '.', dim);
      names[place] = names[size.name] = size.name;
      listed.write(listed.empty() ? "" : ", ", size.name, size.name == place ? "" : concat(" (", place, ')'));
    }
  }
  for (const Dimension& bound : options.bounds) {
    const auto found = names.find(std::string_view{bound.name});
    if (found == names.end())
      source.fail("there is no dynamic size '", +bound.name, "' to bound: the model has ",
                  listed.empty() ? "none" : listed.view());
    model.bounds[found->second] = bound.size;
  }
  model.default_bound = options.default_bound;
  model.fingerprint = split_mix(model.fingerprint, static_cast<std::uint64_t>(options.default_bound.value_or(-1)));
  for (const auto& bound : model.bounds)
    model.fingerprint = split_mix(model.fingerprint, static_cast<std::uint64_t>(bound.second));
}

inline Children::Slot slot_for(const SlotRecord& record) {
  const Tensor& value = record.value;
  const auto loaded = [&]<class Member>(Member member) {
    member = value;
    set_frozen_mark(member, record.is_frozen);
    return member;
  };
  const Spec spec{value.dtype(), value.shape()};
  if (record.kind == MemberKind::parameter) return loaded(Parameter{spec});
  if (record.kind == MemberKind::buffer) return loaded(Buffer{spec});
  if (record.kind == MemberKind::state) return State{value};
  if (value.dtype() == DType::boolean) return Attribute<bool>{value.item<bool>()};
  if (value.dtype() == DType::i64) return Attribute<i64>{value.item<i64>()};
  return Attribute<double>{value.item<double>()};
}

inline Imported import_source(const Ref<io::Source>& source, const std::string* path, const ImportOptions& options) {
  const TracerSwitch eagerly{nullptr};
  const auto model = std::make_shared<Model>(read_model(source, path, options));
  apply_bounds(*model, options, *source);

  std::vector<Children> children(model->scopes.size());
  for (SlotRecord& record : model->slots) {
    children[static_cast<std::size_t>(record.scope)].slots.emplace_back(record.name, slot_for(record));
    record.value = {};
  }
  // A module comes after its parent, so going backwards finds each one finished, but with its children reversed.
  for (std::size_t scope = children.size(); scope-- > 0;) {
    std::reverse(children[scope].scopes.begin(), children[scope].scopes.end());
    std::reverse(children[scope].scope_names.begin(), children[scope].scope_names.end());
    if (scope == 0) break;
    Children& parent = children[static_cast<std::size_t>(model->scopes[scope].parent)];
    parent.scope_names.push_back(model->scopes[scope].name);
    parent.scopes.push_back({std::move(children[scope])});
  }
  Imported module{std::move(children[0]), {}, static_cast<i64>(model->fingerprint), model};
  if (model->is_random) module.wick_generator.emplace();
  return module;
}

WICK_DECL Imported import_bytes(std::string_view bytes, const ImportOptions& options) {
  return import_source(Ref<io::Source>{new io::Source{"the model", bytes}}, nullptr, options);
}

}  // namespace detail::importer

WICK_DECL Imported import_model(const detail::FilePath& path, const ImportOptions& options) {
  return detail::importer::import_source(detail::Ref<detail::io::Source>{new detail::io::Source{path.text}}, &path.text,
                                         options);
}

}  // namespace wick
WICK_END_COMPACT
