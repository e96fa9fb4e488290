// Saving a program, as a file or as a C++ header.
#pragma once

#include <cstddef>

#include <wick/bytecode/file_reader.hpp>
#include <wick/bytecode/file_writer.hpp>
#include <wick/bytecode/remove_logging.hpp>
#include <wick/core/type_name.hpp>
#include <wick/kernels/only.hpp>
#include <wick/platform/write_file.hpp>
#include <wick/runtime/instance.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/runtime/packed_weights.hpp>

namespace wick {
namespace detail::runtime {

/// Names the first method that the program calls on the object.
WICK_LAZY Status refuse_object(const bytecode::Image& image, Index member, const Status& cause) {
  std::string name = path_of(image, member);
  if (const auto call = ranges::find(image.calls, member, &bytecode::MethodCall::member); call != image.calls.end())
    name.append(name.empty() ? "" : ".").append(image.text(call->name));
  return Status::failure("cannot save ", std::string_view{name}, ": ", cause.message());
}

/// Writes the program's file at `path`, or without one to `bytes`.
WICK_LAZY Status write_program(const Linked& linked, const SaveOptions& options, const FilePath* path,
                               std::vector<unsigned char>* bytes) {
  const bytecode::Image& image = whole_image(linked);
  for (const bytecode::MethodCall& call : image.calls)
    if (!options.interface_calls && image.members[call.member].kind == MemberKind::interface)
      return Status::failure("cannot save the call of ", ShortPath{image, call.member}, '.', image.text(call.name),
                             ": its receiver is chosen at run time, and SaveOptions::interface_calls is off; turn that "
                             "on, or hold the child as a plain member");
  bytecode::FileExtras extras{.debug = options.debug};
  for (const bytecode::Metadata& entry : image.metadata)
    extras.metadata[image.text(entry.key)] = image.text(entry.value);
  for (const auto& [key, value] : options.metadata) extras.metadata[key] = value;
  for (const HostBinding& host : linked.hosts) {
    Result<SavedObject> saved = host.object->save();
    if (!saved) return refuse_object(image, host.member, saved.status());
    extras.objects.push_back({host.member, *std::move(saved)});
  }
  bytecode::Tables silent{linked.logs ? image : bytecode::Image{}};
  remove_logging(silent, image, linked.analysis);
  const bytecode::FileWriter<> writer{linked.logs ? silent.image() : image, extras};
  if (!writer.fits()) return Status::failure("cannot save over 4 GB of names and metadata");
  Status excess;
  if (const bytecode::LimitCheck limits{options.limits, excess}; !limits.allows_file(writer.size()) ||
                                                                 !limits.allows_records(writer.most_records()) ||
                                                                 !limits.allows_instance(linked.instance_bytes))
    return Status::failure("cannot save what would not load: ", excess.message(),
                           "; raise it in the options of both saving and loading");
  if (path) return try_write_file(*path, writer.parts());
  bytes->reserve(writer.size());
  for (const std::string_view part : writer.parts()) bytes->insert(bytes->end(), part.begin(), part.end());
  return {};
}

}  // namespace detail::runtime

WICK_LAZY_DECL Status Program::write(const SaveOptions& options, const detail::FilePath* path,
                                     std::vector<unsigned char>* bytes) const {
#ifdef __cpp_exceptions
  try {
    return write_program(*linked_, options, path, bytes);
  } catch (const std::bad_alloc&) {
    return Status::failure("out of memory while saving a program");
  }
#else
  return write_program(*linked_, options, path, bytes);
#endif
}

// Nothing of the file becomes code: its bytes are numbers, and operators are wick's own.
WICK_LAZY_DECL Result<std::string> to_header(std::span<const unsigned char> file, std::string_view name,
                                             const Program::LoadOptions& options) {
  if (!detail::is_identifier(name))
    return Status::failure("to_header: the name '", name, "' is not a C++ identifier, as a namespace's must be");
  const Catalogue& whole = detail::kernels::whole_catalogue();
  const Result<Program> program =
      Program::from_bytes(file.data(), file.size(), options, {whole.operators, {whole.instruction_sets[0]}});
  if (!program) return program.status();

  return detail::without_exceptions([&]() -> Result<std::string> {
    detail::Text text;
    text << "// A saved wick program. wick::to_header wrote this file.\n#pragma once\n\n#include <cstddef>\n\n"
         << "#include <wick/kernels/only.hpp>\n\nnamespace " << name << " {\n\n"
         << "inline constexpr wick::Selection operators";
    detail::write_selection(text, operators_of(*program))
        << ";\n\n// Enough for the portable instruction set, with weights " << (options.pack_weights ? "" : "un")
        << "packed.\ninline constexpr std::size_t program_bytes = " << program->required_bytes()
        << ";\ninline constexpr std::size_t instance_bytes = " << Instance::required_bytes(*program) << ";\n\n";
    write_byte_array(text, "file", file);
    text << "\n}  // namespace " << name << '\n';
    return std::string{text.view()};
  });
}

}  // namespace wick
