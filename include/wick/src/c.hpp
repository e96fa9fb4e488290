// The functions of <wick/c.h>. Include this in exactly one file, before <wick/c.h>. It needs no Boost.
//
// With WICK_SEPARATE_COMPILATION it links to the parts kernels and runtime, and otherwise it compiles them.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

#define WICK_C_EXPORTS
#include <wick/c.h>
#include <wick/runtime.hpp>
#include <wick/runtime/messages.hpp>

namespace wick::detail::c {

static_assert(WICK_MAX_RANK == max_rank && WICK_BF16 + 1 == dtype_count);
static_assert(DType{WICK_F32} == DType::f32 && DType{WICK_F64} == DType::f64 && DType{WICK_I32} == DType::i32 &&
              DType{WICK_I64} == DType::i64 && DType{WICK_U8} == DType::u8 && DType{WICK_BOOL} == DType::boolean &&
              DType{WICK_F16} == DType::f16 && DType{WICK_BF16} == DType::bf16);

/// A program with what C needs besides: handles by number, and names that end with a zero.
struct Loaded {
  struct alignas(64) CacheLine {
    unsigned char bytes[64];
  };
  struct Port {
    std::string name;
    Spec spec;
    bool has_default = false;
  };
  struct Signature {
    std::string name;
    std::string schema;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
  };

  Loaded(std::unique_ptr<CacheLine[]> copy, const Program& loaded) : file{std::move(copy)}, program{loaded} {
    for (const Method& method : methods)
      signatures.push_back({std::string{method.name()}, std::string{method.schema()}, ports_of(method.inputs()),
                            ports_of(method.outputs())});
    for (const Slot& slot : slots) slot_ports.push_back({slot.path(), {slot.dtype(), slot.shape()}});
  }

  static std::vector<Port> ports_of(std::span<const Method::Port> list) {
    std::vector<Port> ports;
    for (const Method::Port& port : list)
      ports.push_back({std::string{port.name}, port.spec, port.default_value.has_value()});
    return ports;
  }

  std::unique_ptr<CacheLine[]> file;  ///< What `program` borrows, or null.
  Program program;
  std::vector<Method> methods = program.methods();
  std::vector<Slot> slots = program.slots();
  std::vector<Signature> signatures;
  std::vector<Port> slot_ports;
};

}  // namespace wick::detail::c

struct WickProgram {
  std::shared_ptr<const wick::detail::c::Loaded> loaded;
};

struct WickInstance {
  std::shared_ptr<const wick::detail::c::Loaded> loaded;
  wick::Instance instance;
  std::vector<wick::View> inputs;  ///< Room for those of any method.
};

namespace wick::detail::c {

/// One call from C. Each check returns false after it has recorded why.
class Call {
 public:
  explicit Call(WickError* error) noexcept : error_{error} {
    if (error_) error_->message[0] = 0;
  }

  WickCode code() const noexcept { return code_; }

  bool succeeded(const Status& status, WickCode otherwise) noexcept {
    if (status) return true;
    code_ = otherwise;
    if (!error_) return false;
    error_->message[std::string_view{status.message()}.copy(error_->message, sizeof error_->message - 1)] = 0;
    return false;
  }

  template <class... Parts>
  bool fail(WickCode code, const Parts&... parts) noexcept {
    return succeeded(Status::failure(parts...), code);
  }

  bool has(const void* pointer, const char* name) noexcept {
    return pointer != nullptr || fail(WICK_BAD_ARGUMENT, "the argument '", name, "' is null");
  }

  bool in_range(const char* kind, std::uint32_t index, std::size_t count) noexcept {
    return index < count || fail(WICK_BAD_ARGUMENT, "there is no ", kind, " ", index, ": the count is ", count);
  }

  /// Checks only what a `View` cannot hold. The instance checks the rest.
  bool convert(const WickTensor& tensor, const std::string& name, View& view) noexcept {
    if (tensor.dtype < 0 || tensor.dtype >= dtype_count)
      return fail(WICK_BAD_TENSOR, name.c_str(), ": there is no dtype ", tensor.dtype);
    if (tensor.rank < 0 || tensor.rank > max_rank)
      return fail(WICK_BAD_TENSOR, name.c_str(), ": the rank is ", tensor.rank, ", and must be from 0 to ", max_rank);
    Shape shape;
    shape.rank = tensor.rank;
    std::copy_n(tensor.shape, tensor.rank, shape.sizes);
    view = View{tensor.data, static_cast<DType>(tensor.dtype), shape};
    return true;
  }

  /// Runs code that allocates, which is the only way for it to throw.
  template <class Body>
  void allocating([[maybe_unused]] WickCode otherwise, Body body) noexcept {
#ifdef __cpp_exceptions
    try {
      body();
    } catch (const std::exception&) {
      fail(otherwise, "out of memory");
    }
#else
    body();
#endif
  }

  void give(const Result<Program>& result, std::unique_ptr<Loaded::CacheLine[]> file, WickProgram** program) {
    if (succeeded(result.status(), WICK_LOAD_FAILED))
      *program = new WickProgram{std::make_shared<const Loaded>(std::move(file), *result)};
  }

  void describe(const char* kind, const std::vector<Loaded::Port>& ports, std::uint32_t index,
                WickTensorInfo* info) noexcept {
    if (!in_range(kind, index, ports.size()) || !has(info, "info")) return;
    const auto& [name, spec, has_default] = ports[index];
    *info = {name.c_str(), static_cast<WickDType>(spec.dtype), spec.dimensions.rank, {}, {}, has_default};
    for (int dim = 0; dim < info->rank; ++dim) {
      const Dimension& dimension = spec.dimensions.list[dim];
      info->shape[dim] = dimension.size;
      if (dimension.is_dynamic()) info->dynamic[dim] = dimension.name;
    }
  }

  /// `look_up` is the program's own search, whose failure lists the names.
  template <class Named, class LookUp>
  void find(const std::vector<Named>& list, const char* name, std::uint32_t* index, LookUp look_up) noexcept {
    const auto found = std::ranges::find(list, name, &Named::name);
    if (found != list.end()) *index = static_cast<std::uint32_t>(found - list.begin());
    else if (succeeded(look_up().status(), WICK_BAD_ARGUMENT)) fail(WICK_BAD_ARGUMENT, "nothing is listed as ", name);
  }

 private:
  WickError* error_;
  WickCode code_ = WICK_OK;
};

inline WickTensor tensor_of(const View& view) noexcept {
  WickTensor tensor{view.data(), static_cast<WickDType>(view.dtype()), view.shape().rank, {}};
  std::ranges::copy(view.shape(), tensor.shape);
  return tensor;
}

/// A status does not tell a refusal from a failure while running, so a call that has failed is checked again.
WICK_COLD inline WickCode code_of_failed_call(const Program& program, std::uint32_t method,
                                              std::span<const View> inputs) noexcept {
  runtime::Message unused;
  return runtime::InputCheck{linked_of(program), method, inputs, unused.text()}.run() ? WICK_RUN_FAILED
                                                                                      : WICK_BAD_TENSOR;
}

}  // namespace wick::detail::c

WickCode wick_load(const char* path, WickProgram** program, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(path, "path") && call.has(program, "program"))
    call.allocating(WICK_LOAD_FAILED, [&] { call.give(wick::Program::load(path), nullptr, program); });
  return call.code();
}

WickCode wick_load_bytes(const void* bytes, uint64_t size, WickProgram** program, WickError* error) {
  using Line = wick::detail::c::Loaded::CacheLine;
  wick::detail::c::Call call{error};
  if (!call.has(bytes, "bytes") || !call.has(program, "program")) return call.code();
  call.allocating(WICK_LOAD_FAILED, [&] {
    const auto count = static_cast<std::size_t>(size);
    const bool fits = size <= PTRDIFF_MAX - sizeof(Line);
    std::unique_ptr<Line[]> file{fits ? new (std::nothrow) Line[count / sizeof(Line) + 1] : nullptr};
    if (!file) {
      call.fail(WICK_LOAD_FAILED, "out of memory while copying the file");
      return;
    }
    const void* const copy = std::memcpy(file.get(), bytes, count);
    call.give(wick::Program::from_bytes(copy, count), std::move(file), program);
  });
  return call.code();
}

void wick_destroy_program(WickProgram* program) { delete program; }

WickCode wick_describe(const WickProgram* program, WickProgramInfo* info, WickError* error) {
  wick::detail::c::Call call{error};
  if (!call.has(program, "program") || !call.has(info, "info")) return call.code();
  const auto& loaded = *program->loaded;
  *info = {loaded.program.arena_bytes(), static_cast<uint32_t>(loaded.methods.size()),
           static_cast<uint32_t>(loaded.slots.size()), loaded.program.realtime()};
  return WICK_OK;
}

WickCode wick_describe_method(const WickProgram* program, uint32_t method, WickMethodInfo* info, WickError* error) {
  wick::detail::c::Call call{error};
  if (!call.has(program, "program") || !call.in_range("method", method, program->loaded->methods.size()) ||
      !call.has(info, "info"))
    return call.code();
  const auto& [name, schema, inputs, outputs] = program->loaded->signatures[method];
  *info = {name.c_str(), schema.c_str(), static_cast<uint32_t>(inputs.size()), static_cast<uint32_t>(outputs.size())};
  return WICK_OK;
}

WickCode wick_describe_input(const WickProgram* program, uint32_t method, uint32_t input, WickTensorInfo* info,
                             WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(program, "program") && call.in_range("method", method, program->loaded->methods.size()))
    call.describe("input", program->loaded->signatures[method].inputs, input, info);
  return call.code();
}

WickCode wick_describe_output(const WickProgram* program, uint32_t method, uint32_t output, WickTensorInfo* info,
                              WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(program, "program") && call.in_range("method", method, program->loaded->methods.size()))
    call.describe("output", program->loaded->signatures[method].outputs, output, info);
  return call.code();
}

WickCode wick_describe_slot(const WickProgram* program, uint32_t slot, WickTensorInfo* info, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(program, "program")) call.describe("slot", program->loaded->slot_ports, slot, info);
  return call.code();
}

WickCode wick_find_method(const WickProgram* program, const char* name, uint32_t* method, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(program, "program") && call.has(name, "name") && call.has(method, "method"))
    call.find(program->loaded->signatures, name, method, [&] { return program->loaded->program.method(name); });
  return call.code();
}

WickCode wick_find_slot(const WickProgram* program, const char* name, uint32_t* slot, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(program, "program") && call.has(name, "name") && call.has(slot, "slot"))
    call.find(program->loaded->slot_ports, name, slot, [&] { return program->loaded->program.slot(name); });
  return call.code();
}

WickCode wick_create(const WickProgram* program, const WickOptions* options, WickInstance** instance,
                     WickError* error) {
  wick::detail::c::Call call{error};
  if (!call.has(program, "program") || !call.has(instance, "instance")) return call.code();
  call.allocating(WICK_CREATE_FAILED, [&] {
    const WickOptions given = options ? *options : WickOptions{};
    auto created = wick::Instance::create(program->loaded->program, {.instruction_budget = given.instruction_budget,
                                                                     .threads = given.threads == 0 ? 1 : given.threads,
                                                                     .flush_denormals = given.flush_denormals != 0});
    if (!call.succeeded(created.status(), WICK_CREATE_FAILED)) return;
    std::size_t most_inputs = 0;
    for (const auto& method : program->loaded->signatures) most_inputs = std::max(most_inputs, method.inputs.size());
    *instance = new WickInstance{program->loaded, std::move(*created), std::vector<wick::View>(most_inputs)};
  });
  return call.code();
}

void wick_destroy_instance(WickInstance* instance) { delete instance; }

WickCode wick_set(WickInstance* instance, uint32_t slot, const WickTensor* value, WickError* error) {
  wick::detail::c::Call call{error};
  wick::View view;
  if (call.has(instance, "instance") && call.in_range("slot", slot, instance->loaded->slots.size()) &&
      call.has(value, "value") && call.convert(*value, instance->loaded->slot_ports[slot].name, view))
    call.succeeded(instance->instance.set(instance->loaded->slots[slot], view), WICK_BAD_TENSOR);
  return call.code();
}

WickCode wick_invoke(WickInstance* instance, uint32_t method, const WickTensor* inputs, uint32_t count,
                     WickError* error) {
  wick::detail::c::Call call{error};
  if (!call.has(instance, "instance") || !call.in_range("method", method, instance->loaded->methods.size()) ||
      (count != 0 && !call.has(inputs, "inputs")))
    return call.code();
  const auto& loaded = *instance->loaded;
  const auto& signature = loaded.signatures[method];
  if (count > signature.inputs.size()) {
    call.fail(WICK_BAD_TENSOR, signature.name.c_str(), ": too many inputs: it takes ", signature.inputs.size(),
              ", but got ", count);
    return call.code();
  }
  const std::span views{instance->inputs.data(), count};
  for (uint32_t index = 0; index < count; ++index)
    if (!call.convert(inputs[index], signature.inputs[index].name, views[index])) return call.code();
  if (const wick::Status status = instance->instance.invoke(loaded.methods[method], views); !status)
    call.succeeded(status, wick::detail::c::code_of_failed_call(loaded.program, method, views));
  return call.code();
}

WickCode wick_read_output(const WickInstance* instance, uint32_t output, WickTensor* value, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(instance, "instance") && call.in_range("output", output, instance->instance.output_count()) &&
      call.has(value, "value"))
    *value = wick::detail::c::tensor_of(instance->instance.output(output));
  return call.code();
}

WickCode wick_read_slot(const WickInstance* instance, uint32_t slot, WickTensor* value, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(instance, "instance") && call.in_range("slot", slot, instance->loaded->slots.size()) &&
      call.has(value, "value"))
    *value = wick::detail::c::tensor_of(instance->instance.get(instance->loaded->slots[slot]));
  return call.code();
}

WickCode wick_reset(WickInstance* instance, WickError* error) {
  wick::detail::c::Call call{error};
  if (call.has(instance, "instance")) instance->instance.reset();
  return call.code();
}
