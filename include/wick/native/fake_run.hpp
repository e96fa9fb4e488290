// A fake for the length of one trace.
#pragma once

#include <wick/native/fakes.hpp>

namespace wick::detail {

/// The fake runs under a tracer of its own, whose graph is thrown away. So it can compute on shapes and keep tensors
/// between calls, and only the types of its results reach the real graph.
class FakeRun {
 public:
  struct Results {
    Types types;  ///< A dynamic size has only its bound, since it may differ from that of any argument on a later run.
    Pool<int> layout;
  };

  explicit FakeRun(const Tracer& outer) : outer_{outer.link} {
    const TracerSwitch restore{nullptr};
    tracer_ = std::make_unique<Tracer>(tree_of(nullptr), fake_trace_name, *link_);
  }
  FakeRun(const FakeRun&) = delete;
  FakeRun& operator=(const FakeRun&) = delete;
  ~FakeRun() {
    const TracerSwitch restore{nullptr};
    tracer_.reset();
  }

  bool belongs_to(const Tracer& outer) const { return outer_.get() == outer.link.get(); }

  /// `constants` has a real tensor for each argument that is a plain number, which the fake may read.
  Results call(Tracer& outer, const RegisteredFake& fake, const NativeObject& real, const CalledMethod& method,
               const Leaves& arguments, const Pool<Tensor>& constants) {
    if (!fake_) fake_ = fake.make(real, *tracer_);
    follow_branches(outer);
    Leaves given{constants, arguments.layout};
    for (int index = 0; index < constants.size(); ++index)
      if (!constants[index].defined())
        given.tensors[index] = shape_only(*tracer_, bounded_type(arguments.tensors[index]));

    const TracerSwitch traced{tracer_.get()};
    const std::optional<Leaves> faked = fake_->invoke(method.name, given);
    if (!faked) raise("its parameters do not fit ", method.schema);
    const auto numbers = method.number_types(*faked);
    if (!numbers) raise("its result does not fit ", method.schema);
    Results results{{}, faked->layout};
    for (const std::optional<DType>& number : *numbers) {
      const Tensor& tensor = faked->tensors[results.types.size()];
      if (!number && !tensor.defined()) raise(undefined_cause);
      results.types.push(number ? Type{*number} : bounded_type(tensor));
    }
    return results;
  }

 private:
  /// Both branches of a `cond` are traced, but only one will run, so the second starts from the fake that the first
  /// did.
  void follow_branches(Tracer& outer) {
    const Pool<Region> open = outer.recorder.open_branches();
    for (const Region branch : open) {
      if (before_.contains(branch)) continue;
      const auto other = before_.find(offset(branch, -1));
      if (other != before_.end() && ranges::count(open, other->first) == 0 &&
          outer.ir().regions[other->first].owner == Node::none)
        fake_ = other->second;
      before_[branch] = fake_->copy();
    }
  }

  Ref<Link> outer_;
  Ref<Link> link_{new Link};
  std::unique_ptr<Tracer> tracer_;
  Ref<AnyFake> fake_;
  std::map<Region, Ref<AnyFake>> before_;
};

}  // namespace wick::detail
