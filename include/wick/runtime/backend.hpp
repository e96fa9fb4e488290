// The running half of a back end: code of the user's that runs a blob in place of a method's bytecode.
#pragma once

#include <wick/core/host.hpp>
#include <wick/platform/storage.hpp>

namespace wick {

/// Stands for a node of the graph that a back end compiled, and may be stored in its blob. 0 is the whole method.
using DebugHandle = std::uint32_t;

/// One call of a method that was lowered to a back end. It lasts until `run` returns.
class BackendCall {
 public:
  explicit BackendCall(detail::HostCall& call) : call_{call} {}

  /// One for each input of the graph. They have been checked against its types.
  std::span<const View> inputs() const { return call_.inputs; }
  /// How many outputs the graph has that were not yet given.
  std::size_t outputs_left() const { return call_.result_count - given_; }

  /// Copies the next output into the program. It fails unless the value has the type that the graph gives it.
  WICK_LAZY Status give(const View& output) {
    if (outputs_left() == 0) return Status::failure("it gives more outputs than the graph's ", call_.result_count);
    if (!detail::is_valid(output.shape()) || (output.data() == nullptr && output.shape().numel() != 0))
      return Status::failure("output ", given_, " has no data, or no valid shape");
    if (!call_.give(given_, output)) {
      const Status failure = Status::failure("output ", given_, ": ", *call_.error);
      call_.error->clear();
      return failure;
    }
    ++given_;
    return {};
  }

  /// A failure for `run` to return. The program adds the module path, operator and source line of the node.
  template <class... Parts>
  Status fail(DebugHandle node, const Parts&... parts) {
    call_.origin = node;
    return Status::failure(parts...);
  }

 private:
  detail::HostCall& call_;
  std::size_t given_ = 0;
};

/// `load` makes one from a blob, which is aligned to 64 bytes and outlives every copy. A blob may come from a damaged
/// file. Each instance runs a copy of its own, and takes a new one when it is reset.
template <class Runner>
concept BackendRunner = std::copy_constructible<Runner> &&
                        requires(Runner& runner, std::span<const unsigned char> blob, BackendCall& call) {
                          { Runner::name } -> std::convertible_to<std::string_view>;
                          { Runner::load(blob) } -> std::same_as<Result<Runner>>;
                          { runner.run(call) } -> std::same_as<Status>;
                        };

namespace detail {

template <BackendRunner Runner>
class BackendObject final : public HostObject {
 public:
  static Result<Ref<HostObject>> load(std::span<const unsigned char> bytes) noexcept {
    const Ref<Storage> blob = Storage::allocate(bytes.size());
    if (!blob) return Status::failure("there is no memory for the blob");
    if (!bytes.empty()) std::memcpy(blob->data(), bytes.data(), bytes.size());
    return without_exceptions([&]() -> Result<Ref<HostObject>> {
      const Result<Runner> runner = Runner::load({blob->data(), blob->size()});
      if (!runner) return runner.status();
      return hold(blob, *runner);
    });
  }

  Ref<HostObject> clone() const noexcept override {
    const Result<Ref<HostObject>> copy = without_exceptions([&] { return hold(blob_, runner_); });
    return copy ? *copy : Ref<HostObject>{};
  }

  bool call(HostCall& host_call) noexcept override {
    BackendCall call{host_call};
    Status status = without_exceptions([&] { return runner_.run(call); });
    if (status && call.outputs_left() != 0)
      status = Status::failure("it leaves out ", call.outputs_left(), " of ", host_call.result_count, " outputs");
    if (!status) host_call.error->write("back end '", std::string_view{Runner::name}, "': ", status.message());
    return static_cast<bool>(status);
  }

  Result<SavedObject> save() const noexcept override {
    return without_exceptions([&]() -> Result<SavedObject> {
      return SavedObject{std::string{Runner::name}, {reinterpret_cast<const char*>(blob_->data()), blob_->size()}};
    });
  }

 private:
  BackendObject(Ref<Storage> blob, const Runner& runner) : blob_{std::move(blob)}, runner_(runner) {}

  static Result<Ref<HostObject>> hold(const Ref<Storage>& blob, const Runner& runner) {
    Ref<HostObject> object{new (std::nothrow) BackendObject{blob, runner}};
    if (!object) return Status::failure("there is no memory for the back end");
    return object;
  }

  Ref<Storage> blob_;
  Runner runner_;
};

}  // namespace detail

/// The entry of `Program::LoadOptions::objects` for a back end.
template <BackendRunner Runner>
detail::ObjectLoader backend_loader() {
  return {Runner::name, [](const detail::ObjectLoader& self, std::string_view bytes) noexcept {
            const auto object = detail::BackendObject<Runner>::load(
                {reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
            return object ? object : Status::failure("back end '", self.kind, "': ", object.status().message());
          }};
}

}  // namespace wick
