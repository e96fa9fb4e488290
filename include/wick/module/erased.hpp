// Members whose contents are known only at run time: a scripted module, an interface, a program.
#pragma once

#include <concepts>

#include <wick/core/error.hpp>
#include <wick/core/member_kind.hpp>

namespace wick {

class Random;

namespace detail {

class AnyOpaque;
class TreeBuilder;
struct PathStep;

/// What the visitors would do by reflection, as virtual functions.
class ErasedMember {
 public:
  virtual void add_to(TreeBuilder& builder, const PathStep& step) const = 0;
  virtual void set_training(bool /*mode*/) {}
  virtual void initialize_weights(Random& /*random*/) {}
  /// Resets the state that has no slot in the tree.
  virtual void reset_contents() {}
  /// Seeds the generators that have no slots in the tree.
  virtual void seed_contents(std::uint64_t /*seed*/) {}
  /// Null unless the member is a native object.
  virtual AnyOpaque* opaque() { return nullptr; }

  /// Makes every use an error, in the copy of a module that answers a program's host calls.
  friend void withhold(ErasedMember& member) { member.is_withheld_ = true; }
  friend void require_reachable(const ErasedMember& member, const char* use = "call an Interface or a ProgramModule") {
    if (member.is_withheld_) raise("a host method cannot ", use, ": call that from traced code, and pass the result");
  }

 protected:
  ErasedMember() = default;
  ErasedMember(const ErasedMember&) = default;
  ErasedMember& operator=(const ErasedMember&) = default;
  ~ErasedMember() = default;

 private:
  bool is_withheld_ = false;
};

template <class T>
concept Erased = std::derived_from<T, ErasedMember>;

}  // namespace detail
}  // namespace wick
