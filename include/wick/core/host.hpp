// C++ that a program calls: a module with host methods, a native class, a back end, the sink of what it logs.
#pragma once

#include <exception>
#include <span>
#include <string>

#include <wick/core/shared.hpp>
#include <wick/core/span.hpp>
#include <wick/core/status.hpp>
#include <wick/core/text.hpp>
#include <wick/core/view.hpp>

namespace wick::detail {

/// One call of a host object. It lasts until the call returns.
class HostCall {
 public:
  std::string_view method;
  Span<const i64> attributes;
  std::span<const View> inputs;
  std::size_t result_count = 0;
  Text* error = nullptr;
  /// A call that fails may say which part of it did: a number up to `MethodCall::origin_count`, where 0 is the whole.
  std::uint32_t origin = 0;

  /// What the program was told that a result would be.
  virtual const Type& declared(std::size_t result) const = 0;
  /// Copies a result into the program. If it does not fit what was declared, it says so in `error` and is false.
  virtual bool give(std::size_t result, const View& value) = 0;

 protected:
  ~HostCall() = default;
};

/// A host object as a file holds it.
struct SavedObject {
  std::string kind;  ///< Names the `ObjectLoader` that makes the object again.
  std::string bytes;
};

/// A program keeps the original, and each instance calls a clone of its own. It is trusted.
class HostObject : public Shared {
 public:
  /// Null if there is no memory for it.
  virtual Ref<HostObject> clone() const noexcept = 0;
  /// Gives every result, or writes the cause to the call's `error` and is false.
  virtual bool call(HostCall& call) noexcept = 0;
  /// Equal objects must give equal bytes. The message of a refusal is put after the member's path and the method.
  virtual Result<SavedObject> save() const noexcept {
    return Status::failure("a host call runs C++ code, which a file cannot hold; make the function with wick::wrap");
  }
};

/// Makes the host objects of one kind from what they saved.
struct ObjectLoader {
  std::string_view kind;
  /// Nobody vouches for the bytes, and they last only until this returns. The object is not null.
  Result<Ref<HostObject>> (*load)(const ObjectLoader& self, std::string_view bytes) noexcept = nullptr;
  bool is_native = false;  ///< The objects are those of `Opaque` members, and of no others.
  Ref<Shared> context{};   ///< Whatever `load` needs.
};

/// What `body` gives, or the failure for what it throws.
template <class Body>
auto without_exceptions(Body body) noexcept -> decltype(body()) {
#ifdef __cpp_exceptions
  try {
    return body();
  } catch (const std::exception& exception) {
    return Status::failure(exception.what());
  } catch (...) {
    return Status::failure("it threw an exception");
  }
#else
  return body();
#endif
}

/// The object that answers the calls of one member of a program's module tree.
struct HostBinding {
  std::uint32_t member = 0;
  Ref<HostObject> object{};
};

/// The lines that one call has logged so far, with copies of their values.
class PendingLines : public Shared {
 public:
  /// Gives each line to its sink, in order. A sink that throws ends that.
  virtual void write() = 0;
  /// The same, with what a sink throws as the failure.
  virtual Status deliver() noexcept = 0;
};

/// Where the lines of one logging operator go. Formatting lies behind pointers, so a program that only deploys carries
/// none of it.
struct Sink {
  const char* name = "";
  void (*write)(std::string_view line) = nullptr;
  /// Adds a line to `lines`, which it makes if they are null. False if there is no memory.
  bool (*hold)(Ref<PendingLines>& lines, const Sink& self, std::string_view pattern,
               std::span<const View> values) noexcept = nullptr;
};

}  // namespace wick::detail
