// Saving a program.
#pragma once

#include <wick/bytecode/file_reader.hpp>
#include <wick/bytecode/file_writer.hpp>
#include <wick/bytecode/without_logging.hpp>
#include <wick/platform/write_file.hpp>
#include <wick/runtime/program.hpp>

namespace wick {
namespace detail::runtime {

/// Names the first method that the program calls on the object.
inline Status refuse_object(const bytecode::Image& image, Index member, const Status& cause) {
  std::string name = path_of(image, member);
  if (const auto call = ranges::find(image.calls, member, &bytecode::MethodCall::member); call != image.calls.end())
    name.append(name.empty() ? "" : ".").append(image.text(call->name));
  return Status::failure("cannot save ", std::string_view{name}, ": ", cause.message());
}

inline Status refuse_interface_calls(const bytecode::Image& image) {
  for (const bytecode::MethodCall& call : image.calls)
    if (image.members[call.member].kind == MemberKind::interface)
      return Status::failure("cannot save the call of ", bytecode::ShortPath{image, call.member}.view(), '.',
                             image.text(call.name),
                             ": its receiver is chosen at run time, and SaveOptions::interface_calls is off; turn that "
                             "on, or hold the child as a plain member");
  return {};
}

inline Status check_limits(const Linked& linked, const bytecode::FileWriter& writer, const bytecode::Limits& limits) {
  using bytecode::over_limit;
  std::uint64_t size = 0;
  for (const std::string_view part : writer.parts()) size += part.size();
  if (size > limits.file_bytes) return over_limit("bytes of file", size, "file_bytes", limits.file_bytes);
  if (writer.most_records() > limits.records)
    return over_limit("records", writer.most_records(), "records", limits.records);
  if (linked.instance_bytes > limits.instance_bytes)
    return over_limit("bytes for an instance", linked.instance_bytes, "instance_bytes", limits.instance_bytes);
  return {};
}

/// Calls `use` with the parts of the program's file, unless it cannot be saved.
template <class Use>
Status with_file_parts(const Linked& linked, const SaveOptions& options, const Use& use) {
  const bytecode::Image& image = linked.image;
  if (const Status status = options.interface_calls ? Status{} : refuse_interface_calls(image); !status) return status;
#ifdef __cpp_exceptions
  try {
#endif
    bytecode::FileExtras extras{.debug = options.debug};
    for (const bytecode::Metadata& entry : image.metadata)
      extras.metadata[image.text(entry.key)] = image.text(entry.value);
    for (const auto& [key, value] : options.metadata) extras.metadata[key] = value;
    for (const HostBinding& host : linked.hosts) {
      Result<SavedObject> saved = host.object->save();
      if (!saved) return refuse_object(image, host.member, saved.status());
      extras.objects.emplace_back(host.member, *std::move(saved));
    }
    std::optional<bytecode::WithoutLogging> silent;
    const bytecode::Image code = linked.logs ? silent.emplace(image, linked.analysis).image() : image;
    const bytecode::FileWriter writer{code, extras};
    if (!writer.fits()) return Status::failure("cannot save over 4 GB of names and metadata");
    if (const Status status = check_limits(linked, writer, options.limits); !status)
      return Status::failure("cannot save what would not load: ", status.message(),
                             "; raise it in the options of both saving and loading");
    return use(writer.parts());
#ifdef __cpp_exceptions
  } catch (const std::bad_alloc&) {
    return Status::failure("out of memory while saving a program");
  }
#endif
}

}  // namespace detail::runtime

WICK_DECL Status Program::try_save(const detail::FilePath& path, const SaveOptions& options) const {
  return with_file_parts(*linked_, options,
                         [&](const detail::List<std::string_view>& parts) { return try_write_file(path, parts); });
}

WICK_DECL Result<std::vector<unsigned char>> Program::try_to_bytes(const SaveOptions& options) const {
  std::vector<unsigned char> bytes;
  const Status status = with_file_parts(*linked_, options, [&](const detail::List<std::string_view>& parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    bytes.reserve(size);
    for (const std::string_view part : parts) bytes.insert(bytes.end(), part.begin(), part.end());
    return Status{};
  });
  if (!status) return status;
  return bytes;
}

}  // namespace wick
