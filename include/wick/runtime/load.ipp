// Loading a program. Nothing on this path throws: running out of memory is a failure like any other.
#pragma once

#include <wick/bytecode/file_reader.hpp>
#include <wick/bytecode/upgrade.hpp>
#include <wick/platform/file.hpp>
#include <wick/runtime/linker.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// Adds the object to the program's. False without a message if none of `loaders` is for it.
inline bool load_object(Linked& linked, const bytecode::StoredObject& stored, Span<const ObjectLoader> loaders,
                        Reporter report) {
  const bytecode::Image& image = linked.image;
  const Span<const unsigned char> bytes = image.blobs[stored.blob];
  const bool is_native = image.members[stored.member].kind == MemberKind::opaque;
  for (const ObjectLoader& loader : loaders) {
    if (loader.kind != image.text(stored.kind) || loader.is_native != is_native) continue;
    const auto object = loader.load(loader, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (!object) return report.fail("%", object.status().message());
    linked.hosts.push({stored.member, *object});
    return true;
  }
  return false;
}

struct RareLoadingCode : RareCode {
  decltype(&runtime::load_object) load_object = nullptr;
  decltype(&bytecode::Upgrade::apply) upgrade = nullptr;
};

class Loader : bytecode::FileReader {
 public:
  /// Reads the file at `path`, or borrows `bytes`. A binary that does only the latter refers to no files.
  template <bool ReadsFile>
  WICK_SET_UP static Result<Program> load(const char* path, Span<const unsigned char> bytes,
                                          const ProgramLoadOptions& options, const Catalogue& catalogue,
                                          const RareLoadingCode& rare) {
    bytecode::Loading loading{options.memory, options.limits.most_program_bytes()};
    Loader loader{options, rare, loading};
    Ref<Shared> program;
    bool has_bytes = loading.make<bytecode::MemoryOwner>(loader.tables_) != nullptr;
    if constexpr (ReadsFile) has_bytes = has_bytes && loader.read_file(path, bytes);
    if (has_bytes && loader.link(bytes, catalogue, program)) return Access::program(Handle{std::move(program)});
    const Status& failure = loading.failure();
    if (path) loader.fail("%: ", path);
    return failure;
  }

 private:
  Loader(const ProgramLoadOptions& options, const RareLoadingCode& rare, bytecode::Loading& loading)
      : FileReader{options.limits, loading}, options_{options}, rare_{rare}, loading_{loading} {}

  /// The file is read and not mapped, because a mapped file that shrinks kills the process.
  bool read_file(const char* path, Span<const unsigned char>& bytes) {
    if (!path) return fail("the path is null");
    const File file{path};
    bytecode::FileHeader header{};
    i64 size = file && file.read(0, sizeof header, &header) >= 0 ? file.size() : -1;
    if (size >= 0) {
      if (!check_header(header, static_cast<std::uint64_t>(size))) return false;
      unsigned char* const room = loading_.take(static_cast<std::size_t>(size));
      if (!room) return false;
      size = file.read(0, static_cast<std::size_t>(size), room);
      bytes = {room, static_cast<std::size_t>(size)};
      has_read_file_ = true;
    }
    return size >= 0 || fail("cannot read: %", system_error());
  }

  bool link(Span<const unsigned char> bytes, const Catalogue& catalogue, Ref<Shared>& program) {
    std::uint32_t version = bytecode::operator_version;
    for (const NamedOperator& custom : options_.operators)
      version = std::max(version, static_cast<std::uint32_t>(custom.description->version));
    if (!read(bytes, version) || (rare_.upgrade && !rare_.upgrade(sections.image, options_.upgraders, loading_)))
      return false;
    loading_.activity = "linking a program";
    Linked* const linked = loading_.make<Linked>(program);
    if (!linked) return false;
    linked->image = sections.image;
    linked->owner = std::move(tables_);
    linked->packs_weights = options_.pack_weights;
    linked->has_read_file = has_read_file_;
    Array<FunctionAnalysis> functions{};
    return verify(linked->image, {catalogue.operators, options_.operators}, linked->analysis, functions, loading_) &&
           load_objects(*linked) && link_verified(*linked, functions, catalogue, rare_, loading_) &&
           allows_instance(linked->instance_bytes);
  }

  bool load_objects(Linked& linked) {
    const bytecode::Image& image = linked.image;
    if (sections.objects.empty()) return true;
    if (!WICK_HAS_HEAP) return fail("the program holds native objects or back ends, which need a heap");
    if (!linked.hosts.reserve(loading_, sections.objects.size())) return false;
    for (const bytecode::StoredObject& stored : sections.objects) {
      if (stored.member >= image.members.size() ||
          (!linked.hosts.empty() && stored.member <= linked.hosts.back().member) ||
          !is_inside(stored.kind, image.characters) || stored.blob >= image.blobs.size())
        return fail("invalid program: object %: its member, kind or blob is out of range", linked.hosts.size());
      if (rare_.load_object && rare_.load_object(linked, stored, options_.objects, *this)) continue;
      if (!has_message()) fail("the program needs %, which is not in LoadOptions::objects", image.text(stored.kind));
      return stored.member != 0 && fail("%: ", ShortPath{image, stored.member});
    }
    return true;
  }

  const ProgramLoadOptions& options_;
  const RareLoadingCode& rare_;
  bytecode::Loading& loading_;
  bool has_read_file_ = false;
  Ref<Shared> tables_;  ///< They are apart from the program, since others that are made from it share them.
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT

namespace wick {
namespace detail::runtime {

/// It is inlined where the compiler sees the options.
[[gnu::always_inline]] inline RareLoadingCode rare_code(const ProgramLoadOptions& options, const Catalogue& catalogue) {
  const bool has_custom = !options.operators.empty();
  const bool has_objects = !options.objects.empty();
  const bool upgrades = !options.upgraders.empty() || !bytecode::built_in_upgraders.empty();
  return {{has_custom || catalogue.has_slices ? alias_slices : nullptr,
           {has_custom || has_objects ? run_call_out : nullptr, has_objects ? clone_hosts : nullptr},
           catalogue.widens ? widen_weights : nullptr,
           catalogue.widens ? release_widened_weights : nullptr},
          has_objects ? load_object : nullptr,
          upgrades ? bytecode::Upgrade::apply : nullptr};
}

}  // namespace detail::runtime

WICK_DECL Result<Program> Program::load(const char* path, const LoadOptions& options, const Catalogue& catalogue) {
  return detail::runtime::Loader::load<true>(path, {}, options, catalogue, rare_code(options, catalogue));
}

WICK_DECL Result<Program> Program::from_bytes(const void* data, std::size_t size, const LoadOptions& options,
                                              const Catalogue& catalogue) {
  if (!data && size != 0) return Status::failure("the bytes of a program are null");
  if (reinterpret_cast<std::uintptr_t>(data) % 8 != 0)
    return Status::failure("the bytes of a program must be aligned to 8, since its weights are used in place");
  return detail::runtime::Loader::load<false>(nullptr, {static_cast<const unsigned char*>(data), size}, options,
                                              catalogue, rare_code(options, catalogue));
}

}  // namespace wick
