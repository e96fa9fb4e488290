// Every layer. Layers have PyTorch's class, member and checkpoint names, and are written like any user's module.
#pragma once

#include <wick/nn/activation.hpp>
#include <wick/nn/attention.hpp>
#include <wick/nn/containers.hpp>
#include <wick/nn/convolution.hpp>
#include <wick/nn/dropout.hpp>
#include <wick/nn/intercepted.hpp>
#include <wick/nn/linear.hpp>
#include <wick/nn/loss.hpp>
#include <wick/nn/normalization.hpp>
#include <wick/nn/pooling.hpp>
#include <wick/nn/recurrent.hpp>
#include <wick/nn/recurrent_cells.hpp>
#include <wick/nn/resampling.hpp>
#include <wick/nn/shape.hpp>
#include <wick/nn/transformer.hpp>
