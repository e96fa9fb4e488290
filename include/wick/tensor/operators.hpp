// Every operator function.
#pragma once

#include <wick/tensor/functions/activation.hpp>
#include <wick/tensor/functions/attention.hpp>
#include <wick/tensor/functions/clamp.hpp>
#include <wick/tensor/functions/convolution.hpp>
#include <wick/tensor/functions/einsum.hpp>
#include <wick/tensor/functions/factory.hpp>
#include <wick/tensor/functions/grids.hpp>
#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/loss.hpp>
#include <wick/tensor/functions/math.hpp>
#include <wick/tensor/functions/matrix.hpp>
#include <wick/tensor/functions/normalization.hpp>
#include <wick/tensor/functions/ordering.hpp>
#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/pooling.hpp>
#include <wick/tensor/functions/rearrange.hpp>
#include <wick/tensor/functions/reduction.hpp>
#include <wick/tensor/functions/resampling.hpp>
#include <wick/tensor/functions/shape.hpp>
#include <wick/tensor/functions/slicing.hpp>
#include <wick/tensor/functions/statistics.hpp>
#include <wick/tensor/inspect.hpp>
#include <wick/tensor/scalar_math.hpp>
