// The definitions of weights.hpp.
#pragma once

#include <wick/core/json_string.hpp>
#include <wick/core/member_kind.hpp>
#include <wick/core/parameter_state.hpp>
#include <wick/io/mismatch.hpp>
#include <wick/io/safetensors.hpp>
#include <wick/platform/write_file.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/packed_weights.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail {

/// Writes the slots of a module or an instance as a safetensors file.
WICK_LAZY class WeightsWriter {
 public:
  explicit WeightsWriter(const SaveOptions& options) : options_{options} {
    json_ << R"({"__metadata__":{"format":"pt")";  // transformers refuses a file without it.
  }

  bool wants(MemberKind kind, bool is_trained) const {
    return !options_.trained_only || (kind == MemberKind::parameter && is_trained);
  }

  /// The elements of a parameter or a buffer must last until `write`. A state is in no checkpoint.
  void add(std::string_view path, MemberKind kind, const View& value) {
    if (kind == MemberKind::state) return;
    if (path == "__metadata__" || !slots_.insert(path, {kind, value})) {
      problems_ << "\n  the name " << path << " is taken";
    } else if (kind == MemberKind::attribute) {
      write_number(path, Number::read(value.data(), value.dtype()));
    }
  }

  /// For an optimiser's zeros, which a program does not store.
  void add_zeros(std::string_view path, const Type& type) {
    add(path, MemberKind::buffer, zeros_.emplace_back(SharedZeros<>{type.bytes()}(type)).view());
  }

  /// Makes `write` throw, with this among its reasons.
  void refuse(std::string_view path, std::string_view cause) { problems_ << "\n  " << path << ' ' << cause; }

  void write(const FilePath& path) {
    if (!problems_.empty()) raise("save_weights: nothing was written to \"", path.text, "\":", problems_);
    if (options_.trained_only && slots_.empty())
      raise("save_weights: nothing was written to \"", path.text,
            "\": trained_only is set, and no parameter is trained");
    drop_unused_state();
    json_ << '}';
    List<std::string_view> parts(2);
    // The format has no padding, so only the widest elements first leaves every tensor aligned.
    for (std::size_t offset = 0, width = 8; width > 0; width /= 2) {
      for (const auto& [name, slot] : slots_) {
        const DType dtype = slot.value.dtype();
        if (slot.kind == MemberKind::attribute || size_of(dtype) != width) continue;
        write_name(name) << R"(:{"dtype":")" << io::safetensors::dtype_names[static_cast<int>(dtype)] << R"(","shape":)"
                         << slot.value.shape() << R"(,"data_offsets":[)" << offset << ',';
        offset += parts.push_back(io::bytes_of(slot.value)).size();
        json_ << offset << "]}";
      }
    }
    for (json_ << '}'; json_.size() % 8 != 0;) json_ << ' ';
    const std::uint64_t length = json_.size();
    parts[0] = {reinterpret_cast<const char*>(&length), sizeof length};
    parts[1] = json_.view();
    raise_if_failed(try_write_file(path, parts));
  }

 private:
  struct Entry {
    MemberKind kind = MemberKind::parameter;
    View value{};
  };

  /// An optimiser's state for a parameter that it never updated is written as the number 0, and not as tensors.
  void drop_unused_state() {
    NameMap<bool> is_used;
    for (const auto& [name, slot] : slots_) {
      const std::string_view bytes = io::bytes_of(slot.value);
      if (const std::string_view state = parameter_state_of(name, slot.kind); !state.empty())
        is_used[state] = is_used[state] || !are_zeros(bytes.data(), bytes.size());
    }
    slots_.erase_if([&](const auto& entry) {
      const bool* const used = is_used.find(parameter_state_of(entry.name, entry.value.kind));
      if (used && !*used) write_number(entry.name, 0);
      return used && !*used;
    });
  }

  void write_number(std::string_view path, const Number& number) {
    write_name(concat(io::safetensors::number_mark, path)) << ":\"" << io::safetensors::text_of(number) << '"';
  }

  Text& write_name(std::string_view name) {
    if (!is_utf8(name)) raise("a tensor's name must be UTF-8: ", write_json_string(json_.clear(), name));
    return write_json_string(json_ << ',', name);
  }

  SaveOptions options_;
  NameMap<Entry> slots_;
  List<Tensor> zeros_;
  Text json_;
  Text problems_;
};

WICK_DECL void load_tree(const Tree& tree, const Checkpoint& checkpoint, const LoadOptions& options) {
  const io::Contents& contents = io::contents_of(checkpoint);
  const io::Pairing pairing{tree, contents, options};
  if (const Text problems = io::Mismatch{pairing, contents, options}.describe(); !problems.empty())
    contents.source->fail("the checkpoint does not fit the module, so nothing was loaded.", problems);
  pairing.load();
}

WICK_LAZY_DECL void save_slots(const List<NamedSlot>& slots, const FilePath& path, const SaveOptions& options) {
  WeightsWriter<> writer{options};
  for (const auto& [name, kind, member] : slots) {
    if (!writer.wants(kind, !has_frozen_mark(*member))) continue;
    if (kind == MemberKind::attribute) {
      const Tensor value = start_value_of(*member);
      writer.add(name, kind, value.view());
    } else if (member->is_loaded()) {
      writer.add(name, kind, static_cast<const Tensor&>(*member).view());
    } else {
      writer.refuse(name, "has no value: call wick::load_weights or wick::initialize first");
    }
  }
  writer.write(path);
}

}  // namespace detail

WICK_LAZY_DECL void save_weights(const Instance& instance, const detail::FilePath& path, const SaveOptions& options) {
  namespace bytecode = detail::bytecode;
  const detail::runtime::Machine* machine = detail::machine_of(instance);
  if (!machine) detail::raise("save_weights: the instance was moved from");
  if (machine->is_spoiled())
    detail::raise("save_weights: an earlier call failed half-way through writing the instance's slots, so nothing was ",
                  "written to \"", path.text, '"');
  const detail::runtime::Linked& linked = detail::linked_of(instance.program());
  const bytecode::Image& image = detail::runtime::whole_image(linked);
  detail::WeightsWriter<> writer{options};
  const bool trains = detail::ranges::any_of(image.members, [](const bytecode::Member& member) {
    return member.kind == MemberKind::parameter && member.is_live;
  });
  bytecode::Index child_program_end = 0;
  for (bytecode::Index index = 0; index < image.members.size(); ++index) {
    const bytecode::Member& member = image.members[index];
    // The weights of a `ProgramModule` come with its program, and are in no checkpoint of its parent.
    if (member.kind == MemberKind::interface && image.text(member.class_name) == "wick::Program")
      child_program_end = std::max(child_program_end, end_of_subtree(image, index));
    if (!detail::has_slot(member.kind) || member.type == bytecode::no_index) continue;
    if (!writer.wants(member.kind, member.is_live)) continue;
    const std::string name = path_of(image, index);
    const detail::Type& type = image.types[member.type];
    if (member.is_live) writer.add(name, member.kind, machine->view(linked.places[index]));
    else if (index < child_program_end) continue;
    else if (member.blob != bytecode::no_index)
      writer.add(name, member.kind, {image.blobs[member.blob].data(), type.dtype, type.shape});
    else if (trains && !detail::parameter_state_of(name, member.kind).empty()) writer.add_zeros(name, type);
    else
      writer.refuse(name,
                    "is not in the program, which folded it or never reads it: call copy_state, and save the module");
  }
  writer.write(path);
}

}  // namespace wick
WICK_END_COMPACT
