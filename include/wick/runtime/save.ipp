// Saving a program.
#pragma once

#include <wick/bytecode/file_reader.hpp>
#include <wick/bytecode/file_writer.hpp>
#include <wick/bytecode/without_logging.hpp>
#include <wick/platform/write_file.hpp>
#include <wick/runtime/linked.hpp>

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
  const bytecode::Image& image = linked.image;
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

}  // namespace wick
