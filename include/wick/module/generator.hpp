// The source of a program's random numbers, and how those of a module tree are seeded.
#pragma once

#include <wick/module/macros.hpp>

namespace wick {

/// A stream of random numbers, for a module to hold as a member and pass to `rand`, `dropout` and the like.
///
/// A draw depends on these two numbers alone, so it is the same eagerly and from bytecode. An instance goes on from
/// where the module was when it was compiled.
struct Generator {
  Attribute<std::int64_t> seed{};
  Attribute<std::int64_t> offset{};  ///< The number of draws so far.
  WICK_MODULE(Generator, seed, offset);
};

namespace detail {

/// Number `index` of the SplitMix64 sequence that starts at `seed`. Different indices give different numbers.
constexpr std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Calls `function(seed, offset)` on each generator's slots. A tree also shows those of a scripted module.
template <class Function>
constexpr void for_each_generator(const Tree& tree, Function function) {
  for (int member = 0; member + 2 < tree.sites.size(); ++member)
    if (tree.type.members[member].class_id == type_id<Generator> && tree.type.members[member].end == member + 3)
      function(*tree.sites[member + 1].slot, *tree.sites[member + 2].slot);
}

WICK_LAZY constexpr void seed_generators(const Tree& tree, std::uint64_t seed) {
  std::uint64_t index = 0;
  for_each_generator(tree, [&](TensorMember& own_seed, TensorMember& offset) {
    assign_attribute(own_seed, split_mix(seed, index++));
    assign_attribute(offset, 0);
  });
  for (const Tree::Site& site : tree.sites)
    if (site.erased) site.erased->seed_contents(split_mix(seed, index++));
}

/// Reseeds each generator whose seed equals an earlier one's, as in copies of a layer and in unseeded layers.
WICK_LAZY constexpr void separate_generators(const Tree& tree) {
  Pool<std::uint64_t> taken;
  for_each_generator(tree, [&](TensorMember& own_seed, TensorMember&) {
    const auto before = start_of(own_seed).as<std::uint64_t>();
    std::uint64_t seed = before;
    while (ranges::find(taken, seed) != taken.end()) seed = split_mix(seed, static_cast<unsigned>(taken.size()));
    taken.push(seed);
    if (seed == before) return;
    if (content_of(own_seed).is_traced())
      return reject(own_seed, {"train"}, "two generators have one seed, which a graph cannot mend on its first call ",
                    "alone: call wick::manual_seed or wick::initialize on the module before compiling it");
    assign_attribute(own_seed, seed);
  });
}

/// A layer's generator, which changes only if the layer `draws`.
constexpr Generator& in_training(const Generator& generator, bool draws) {
  return draws ? in_training(generator) : const_cast<Generator&>(generator);
}

}  // namespace detail

/// Starts every `Generator` in the tree on a stream of its own, the same for the same seed. `initialize` does so too.
template <class M>
constexpr void manual_seed(M& module, std::uint64_t seed) {
  detail::seed_generators(detail::tree_to_change(module), seed);
}

}  // namespace wick
