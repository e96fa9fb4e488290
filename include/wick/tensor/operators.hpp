// Every operator function.
#pragma once

#include <wick/tensor/activation.hpp>
#include <wick/tensor/attention.hpp>
#include <wick/tensor/clamp.hpp>
#include <wick/tensor/convolution.hpp>
#include <wick/tensor/einsum.hpp>
#include <wick/tensor/factory.hpp>
#include <wick/tensor/functions.hpp>
#include <wick/tensor/grids.hpp>
#include <wick/tensor/indexing.hpp>
#include <wick/tensor/inspect.hpp>
#include <wick/tensor/logic.hpp>
#include <wick/tensor/loss.hpp>
#include <wick/tensor/matrix.hpp>
#include <wick/tensor/normalization.hpp>
#include <wick/tensor/ordering.hpp>
#include <wick/tensor/pointwise.hpp>
#include <wick/tensor/pooling.hpp>
#include <wick/tensor/rearrange.hpp>
#include <wick/tensor/reduction.hpp>
#include <wick/tensor/resampling.hpp>
#include <wick/tensor/scalar_math.hpp>
#include <wick/tensor/shape.hpp>
#include <wick/tensor/slicing.hpp>
#include <wick/tensor/statistics.hpp>
