// Members whose contents are known only at run time: a scripted module, an interface, a program.
#pragma once

#include <concepts>

#include <wick/core/member_kind.hpp>

namespace wick {

class Random;

namespace detail {

class AnyOpaque;
class TreeBuilder;
struct Step;

/// What the visitors would do by reflection, as virtual functions.
class ErasedMember {
 public:
  virtual void add_to(TreeBuilder& builder, const Step& step) const = 0;
  virtual void set_training(bool mode) = 0;
  virtual void initialize_weights(Random& random) = 0;
  /// Puts back to its start whatever the tree shows no slot for.
  virtual void reset_contents() {}
  /// Seeds the generators that the tree shows no slots for.
  virtual void seed_contents(std::uint64_t /*seed*/) {}
  /// Null unless the member is a native object.
  virtual AnyOpaque* opaque() { return nullptr; }

 protected:
  ErasedMember() = default;
  ErasedMember(const ErasedMember&) = default;
  ErasedMember& operator=(const ErasedMember&) = default;
  ~ErasedMember() = default;
};

template <class T>
concept Erased = std::derived_from<T, ErasedMember>;

}  // namespace detail
}  // namespace wick
