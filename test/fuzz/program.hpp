// The fuzz target for .wick files. Whatever the verifier accepts is run, since the kernels must survive it.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include <wick/bytecode/format.hpp>
#include <wick/core/crc32.hpp>
#include <wick/runtime.hpp>

namespace wick::test::fuzz {

/// Makes the header's size and checksum right.
inline void repair_header(std::vector<unsigned char>& file) {
  using detail::bytecode::checksummed_from;
  detail::bytecode::FileHeader header{};
  if (file.size() < sizeof header) return;
  std::memcpy(&header, file.data(), sizeof header);
  header.size = file.size();
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = detail::extend_crc32(0, file.data() + checksummed_from, file.size() - checksummed_from);
  std::memcpy(file.data(), &header, sizeof header);
}

/// Inputs for every port of a method. Dynamic sizes are at most `cap`, and the elements are the `values` in turn.
class Inputs {
 public:
  Inputs(const Method& method, std::int64_t cap, std::span<const std::int64_t> values) {
    for (const Method::Port& port : method.inputs()) {
      Shape shape = port.spec.shape();
      for (int dim = 0; dim < shape.rank; ++dim)
        if (port.spec.dimensions.list[dim].is_dynamic()) shape[dim] = std::min(shape[dim], cap);
      const auto count = static_cast<std::size_t>(shape.numel());
      std::vector<unsigned char>& bytes = elements_.emplace_back(count * detail::size_of(port.spec.dtype), 0x3c);
      views_.emplace_back(bytes.data(), port.spec.dtype, shape);
      if (detail::is_storage_only(port.spec.dtype)) continue;
      detail::with_element(port.spec.dtype, [&]<class T>(T) {
        for (std::size_t i = 0; i < count; ++i)
          reinterpret_cast<T*>(bytes.data())[i] = static_cast<T>(values[i % values.size()]);
      });
    }
  }

  std::span<const View> views() const { return views_; }

 private:
  std::vector<std::vector<unsigned char>> elements_;
  std::vector<View> views_;
};

/// Reads every byte, so that a sanitizer sees a view that leaves its memory.
inline void touch(const View& view) {
  const auto* bytes = static_cast<const unsigned char*>(view.data());
  const volatile std::uint32_t crc = detail::extend_crc32(0, bytes, detail::Type{view.dtype(), view.shape()}.bytes());
  static_cast<void>(crc);
}

/// Says whether a call succeeded.
inline bool run_methods(const Program& program) {
  Result<Instance> instance = Instance::create(program, {.instruction_budget = 500});
  if (!instance) return false;

  constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();
  constexpr std::int64_t tame[] = {1, 0};
  constexpr std::int64_t wild[] = {-unbounded - 1, -1, unbounded, 2, 0, -3, 1 << 30};
  const std::pair<std::int64_t, std::span<const std::int64_t>> rounds[] = {
      {unbounded, tame}, {3, tame}, {1, tame}, {0, tame}, {unbounded, wild}};
  bool has_run = false;
  for (const Method& method : program.methods()) {
    for (const auto& [cap, values] : rounds) {
      if (instance->invoke(method, Inputs{method, cap, values}.views())) has_run = true;
      else instance->reset();
      for (std::size_t index = 0; index < instance->output_count(); ++index) touch(instance->output(index));
    }
  }
  for (const Slot& slot : program.slots()) touch(instance->get(slot));
  return has_run;
}

/// Half the bound of each dynamic dimension of the inputs.
inline std::vector<Dimension> halved_bounds(const Program& program) {
  std::vector<Dimension> bounds;
  for (const Method& method : program.methods())
    for (const Method::Port& port : method.inputs())
      for (const Dimension& dimension : port.spec.dimensions.list)
        if (dimension.is_dynamic()) bounds.emplace_back(dimension).size /= 2;
  return bounds;
}

/// Takes any bytes, and says whether they are a program of which a call succeeded.
inline bool run_program(std::string_view bytes) {
  std::vector<unsigned char> file(bytes.begin(), bytes.end());
  repair_header(file);
  Program::LoadOptions options;
  options.limits = {.records = 4096, .instance_bytes = 1 << 17};
  const Result<Program> program = Program::from_bytes(file.data(), file.size(), options);
  if (!program) return false;
  disassemble(*program);
  program->members();
  program->classes();
  program->metadata();
  if (const Result<Program> smaller = program->with_bounds(halved_bounds(*program))) run_methods(*smaller);
  return run_methods(*program);
}

}  // namespace wick::test::fuzz
