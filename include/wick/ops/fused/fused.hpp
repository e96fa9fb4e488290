// The operators that only the fusion passes make. They have no tensor function and no gradient.
#pragma once

#include <wick/ops/fused/attention.hpp>
#include <wick/ops/fused/chain.hpp>
#include <wick/ops/fused/channels_last.hpp>
#include <wick/ops/fused/conv1d.hpp>
#include <wick/ops/fused/epilogue.hpp>
#include <wick/ops/fused/linear.hpp>
#include <wick/ops/fused/recurrent.hpp>
#include <wick/ops/fused/reduced.hpp>

// clang-format off
#define WICK_FUSED_OPERATORS(X) \
  WICK_FUSED_ATTENTION_OPERATORS(X) \
  WICK_CHANNELS_LAST_OPERATORS(X) \
  WICK_RECURRENT_OPERATORS(X) \
  WICK_FUSED_LINEAR_OPERATORS(X) \
  WICK_REDUCED_OPERATORS(X) \
  WICK_CHAIN_OPERATORS(X) \
  WICK_FUSED_CONV1D_OPERATORS(X)
// clang-format on
