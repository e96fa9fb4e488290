// Loading a program. Nothing on this path throws: running out of memory is a failure like any other.
#pragma once

#include <cerrno>

#include <wick/bytecode/file_reader.hpp>
#include <wick/platform/file.hpp>
#include <wick/runtime/program.hpp>

namespace wick {
WICK_BEGIN_COMPACT
namespace detail::runtime {

inline Status missing_loader(std::string_view kind) {
  return Status::failure("the program needs ", kind, ", which is not in LoadOptions::objects");
}

/// Adds the object to `hosts`.
inline Status load_object(const bytecode::Image& image, const bytecode::StoredObject& stored,
                          Span<const ObjectLoader> loaders, Array<HostBinding>& hosts) {
  const std::string_view kind = image.text(stored.kind);
  const Span<const unsigned char> bytes = image.blobs[stored.blob];
  for (const ObjectLoader& loader : loaders) {
    if (loader.kind != kind || loader.is_native != (image.members[stored.member].kind == MemberKind::opaque)) continue;
    const Result<Ref<HostObject>> object =
        loader.load(loader, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (object) hosts.push({stored.member, *object});
    return object.status();
  }
  return missing_loader(kind);
}

/// The parts of loading and running that few programs need. Each is null if the options give it nothing to work with.
struct RareSteps {
  decltype(&runtime::load_object) load_object = nullptr;
  Status (bytecode::FileReader::*upgrade)(Span<const bytecode::Upgrader>) = nullptr;
  CallOut call_out = nullptr;
};

inline Status load_objects(const bytecode::FileReader& file, Span<const ObjectLoader> loaders, const RareSteps& rare,
                           Array<HostBinding>& hosts, Memory& memory) {
  const bytecode::Image& image = file.image;
  if (file.objects.empty()) return {};
  if (!WICK_HAS_HEAP) return Status::failure("the program holds native objects or back ends, which need a heap");
  // A message walks the tree of members, so that must be sound.
  if (Status status; !bytecode::TableVerifier{image, status}.verify(memory)) return status;
  if (!hosts.reserve(memory, file.objects.size())) return memory.exhausted("reading a program");
  for (const bytecode::StoredObject& stored : file.objects) {
    if (stored.member >= image.members.size() || (!hosts.empty() && stored.member <= hosts.back().member) ||
        !is_inside(stored.kind, image.characters) || stored.blob >= image.blobs.size())
      return Status::failure("invalid program: object ", hosts.size(), ": its member, kind or blob is out of range");
    const Status status =
        rare.load_object ? rare.load_object(image, stored, loaders, hosts) : missing_loader(image.text(stored.kind));
    if (!status)
      return Status::failure(bytecode::ShortPath{image, stored.member}.view(), stored.member == 0 ? "" : ": ",
                             status.message());
  }
  return {};
}

inline Memory memory_for(const LoadOptions& options) {
  return Memory{options.memory, options.limits.most_program_bytes()};
}

/// `owner` holds the bytes, unless they are borrowed.
WICK_SET_UP inline Result<Program> load_bytes(Span<const unsigned char> bytes, Block&& owner, Memory memory,
                                              const LoadOptions& options, const Catalogue& catalogue,
                                              const RareSteps& rare) {
  const Ref<bytecode::FileTables> tables = memory.make<bytecode::FileTables>();
  if (!tables) return memory.exhausted("reading a program");
  tables->bytes = std::move(owner);
  bytecode::FileReader file{*tables, memory};
  std::uint32_t version = bytecode::operator_version;
  for (const NamedOperator& custom : options.operators)
    version = std::max(version, static_cast<std::uint32_t>(custom.description->version));
  if (const Status status = file.read(bytes, options.limits, version); !status) return status;
  if (rare.upgrade)
    if (const Status status = (file.*rare.upgrade)(options.upgraders); !status) return status;
  Array<HostBinding> hosts;
  if (const Status status = load_objects(file, options.objects, rare, hosts, memory); !status) return status;
  Result<Program> program = link(file.image, Ref<Shared>::share(tables.get()), options.operators,
                                 {hosts.begin(), hosts.size()}, catalogue, memory, options.pack_weights, rare.call_out);
  if (program && linked_of(*program).instance_bytes > options.limits.instance_bytes)
    return bytecode::over_limit("bytes for an instance", linked_of(*program).instance_bytes, "instance_bytes",
                                options.limits.instance_bytes);
  return program;
}

/// The file is read and not mapped, because a mapped file that shrinks kills the process.
inline Result<Program> read_and_load(const char* path, const LoadOptions& options, const Catalogue& catalogue,
                                     const RareSteps& rare) {
  const File file{std::fopen(path, "rb")};
  const auto cannot_read = [] {
    return Status::failure("cannot read: ", static_cast<const char*>(std::strerror(errno)));
  };
  if (!file) return cannot_read();
  bytecode::FileHeader header{};
  if (std::fread(&header, 1, sizeof header, file.get()) < sizeof header && std::ferror(file.get()))
    return cannot_read();
  const i64 end = size_of_file(file);
  if (end < 0) return cannot_read();
  const auto size = static_cast<std::size_t>(end);
  if (const Status status = check_header(header, size, options.limits); !status) return status;
  Memory memory = memory_for(options);
  Block bytes;
  if (!memory.refill(bytes, size, 1, alignment)) return memory.exhausted("reading a program");
  const std::size_t count = std::fread(bytes.data(), 1, size, file.get());
  if (std::ferror(file.get())) return cannot_read();
  return load_bytes({bytes.data(), count}, std::move(bytes), memory, options, catalogue, rare);
}

WICK_SET_UP inline Result<Program> load_file(const char* path, const LoadOptions& options, const Catalogue& catalogue,
                                             const RareSteps& rare) {
  if (!path) return Status::failure("the path is null");
  Result<Program> program = read_and_load(path, options, catalogue, rare);
  if (!program) return Status::failure(path, ": ", program.status().message());
  return program;
}

WICK_SET_UP inline Result<Program> load_borrowed(const void* data, std::size_t size, const LoadOptions& options,
                                                 const Catalogue& catalogue, const RareSteps& rare) {
  if (!data && size != 0) return Status::failure("the bytes of a program are null");
  if (reinterpret_cast<std::uintptr_t>(data) % 8 != 0)
    return Status::failure("the bytes of a program must be aligned to 8, since its weights are used in place");
  return load_bytes({static_cast<const unsigned char*>(data), size}, {}, memory_for(options), options, catalogue, rare);
}

}  // namespace detail::runtime
WICK_END_COMPACT

namespace detail::runtime {

/// They are named where the compiler sees the options, so that a binary which needs none does not hold them.
[[gnu::always_inline]] inline RareSteps rare_steps(const LoadOptions& options) {
  const bool upgrades = !options.upgraders.empty() || !bytecode::built_in_upgraders.empty();
  return {options.objects.empty() ? nullptr : load_object, upgrades ? &bytecode::FileReader::upgrade : nullptr,
          options.objects.empty() && options.operators.empty() ? nullptr : call_out};
}

}  // namespace detail::runtime

WICK_DECL Result<Program> Program::load(const char* path, const LoadOptions& options, const Catalogue& catalogue) {
  return load_file(path, options, catalogue, rare_steps(options));
}

WICK_DECL Result<Program> Program::from_bytes(const void* data, std::size_t size, const LoadOptions& options,
                                              const Catalogue& catalogue) {
  return load_borrowed(data, size, options, catalogue, rare_steps(options));
}

WICK_DECL std::optional<std::string_view> Program::metadata(std::string_view key) const {
  const detail::bytecode::Image& image = linked_->image;
  for (const detail::bytecode::Metadata& entry : image.metadata)
    if (image.text(entry.key) == key) return image.text(entry.value);
  return std::nullopt;
}

WICK_DECL std::vector<std::pair<std::string_view, std::string_view>> Program::metadata() const {
  const detail::bytecode::Image& image = linked_->image;
  std::vector<std::pair<std::string_view, std::string_view>> all;
  for (const detail::bytecode::Metadata& entry : image.metadata)
    all.emplace_back(image.text(entry.key), image.text(entry.value));
  return all;
}

}  // namespace wick
