// Scripting and compiling.
#pragma once

#include <wick/compile/operators_of.hpp>
#include <wick/compile/run.hpp>
#include <wick/script/backend.hpp>
#include <wick/script/compile.hpp>
#include <wick/script/interface.hpp>
#include <wick/script/program_module.hpp>
