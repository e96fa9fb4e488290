#pragma once

#include <wick/runtime/copy_weights.hpp>
#include <wick/runtime/machine.hpp>
#include <wick/runtime/packed_weights.hpp>
#include <wick/runtime/program.ipp>
#include <wick/runtime/weight_targets.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail::runtime {

/// Steps through the parameters and buffers at or below a path of a program.
WICK_LAZY class WeightCursor {
 public:
  WeightCursor(const Program& program, std::string_view path) : image_{image_of(program)} {
    while (top_ < image_.members.size() && !has_path(image_, top_, path)) ++top_;
    end_ = top_ < image_.members.size() ? end_of_subtree(image_, top_) : top_;
    seek(top_);
  }

  explicit operator bool() const { return at_ < end_; }
  void operator++() { seek(at_ + 1); }

  Index index() const { return at_; }
  const bytecode::Member& member() const { return image_.members[at_]; }
  const Type& type() const { return image_.types[member().type]; }
  bytecode::ShortPath path() const { return {image_, at_}; }

  /// Whether both have the same path below their tops.
  bool has_name_of(const WeightCursor& other) const {
    for (Index ours = at_, theirs = other.at_;;) {
      const std::string_view name = take_name(ours);
      if (name != other.take_name(theirs)) return false;
      if (name.empty()) return true;
    }
  }

 private:
  void seek(Index first) {
    for (at_ = first; at_ < end_ && !holds_weight(member());) ++at_;
  }

  /// Moves `member` up past the next step that has a name, and gives that. It is empty at the top.
  std::string_view take_name(Index& member) const {
    std::string_view name;
    for (; name.empty() && member != top_; member = image_.members[member].parent)
      name = image_.text(image_.members[member].name);
    return name;
  }

  const bytecode::Image& image_;
  Index top_ = 0;
  Index end_ = 0;
  Index at_ = 0;
};

WICK_LAZY Status check_weights(const Program& from, const Program& to, const CopyWeightsOptions& options) {
  const auto refuse = [](const auto&... cause) { return Status::failure("copy_weights: ", cause...); };
  WeightCursor<> source{from, options.from};
  WeightCursor<> target{to, options.to};
  if (!source) return refuse("the source has no weights at '", options.from, "'");
  if (!target) return refuse("the target has no weights at '", options.to, "'");
  for (; source && target; ++source, ++target) {
    if (!source.has_name_of(target))
      return refuse("the source has ", source.path(), " where the target has ", target.path(),
                    "; .from and .to must name members with the same weights");
    const Status fits = check_target(source.path(), source.type(), image_of(to), target.index());
    if (!fits) return fits;
    if (!source.member().is_live && source.member().blob == no_index)
      return refuse(source.path(), " is not in the source, which folded it or never reads it");
  }
  if (source) return refuse("the target lacks the source's ", source.path());
  if (target) return refuse("the source lacks the target's ", target.path());
  return {};
}

}  // namespace detail::runtime

WICK_LAZY_DECL Status copy_weights(const Instance& from, Instance& to, const CopyWeightsOptions& options) {
  namespace runtime = detail::runtime;
  const runtime::Machine* const giver = detail::machine_of(from);
  const runtime::Machine* const taker = detail::machine_of(to);
  if (!giver || !taker) return Status::failure("copy_weights: the ", giver ? "target" : "source", " was moved from");
  if (giver->is_spoiled())
    return Status::failure("copy_weights: an earlier call failed half-way through writing the source's slots");
  if (const Status fits = runtime::check_weights(from.program(), to.program(), options); !fits) return fits;

  const runtime::Linked& linked = detail::linked_of(from.program());
  runtime::WeightCursor<> target{to.program(), options.to};
  for (runtime::WeightCursor<> source{from.program(), options.from}; source; ++source, ++target) {
    const void* const elements = source.member().is_live
                                     ? giver->address(linked.places[source.index()])
                                     : runtime::whole_image(linked).blobs[source.member().blob].data();
    runtime::copy_in(taker->address(detail::linked_of(to.program()).places[target.index()]),
                     {elements, source.type().dtype, source.type().shape});
  }
  return {};
}

}  // namespace wick
WICK_END_COMPACT
