// Reading and writing the files that Python makes: checkpoints and lone arrays.
#pragma once

#include <wick/io/checkpoint.hpp>
#include <wick/io/npy.hpp>
#include <wick/io/weights.hpp>
