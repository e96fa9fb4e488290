// Gradients.
#pragma once

#include <wick/autograd/freeze.hpp>
#include <wick/autograd/function.hpp>
#include <wick/autograd/grad.hpp>
#include <wick/autograd/jacobian.hpp>
