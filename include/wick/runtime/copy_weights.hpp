// Handing the weights of one running program to another, as from a learner to an actor.
#pragma once

#include <wick/runtime/instance.hpp>

namespace wick {

/// The paths of the two members that have the same weights. The root's is empty.
struct CopyWeightsOptions {
  std::string_view from{};
  std::string_view to{};
};

/// Gives `to` the parameters and buffers of `from`. They must have the same names, order and types below the two
/// paths, and `to` must have been compiled with `live_weights`. A failure changes nothing.
///
/// It never allocates, locks or throws, except the first time that it reads a constant weight of a loaded program. No
/// other thread may use either instance meanwhile.
WICK_LAZY_DECL Status copy_weights(const Instance& from, Instance& to, const CopyWeightsOptions& options = {});

}  // namespace wick
