// Scripting and compiling. The definitions of these headers depend on each other, so they are included together.
#pragma once

#include <wick/compile/run.hpp>
#include <wick/script/backend.hpp>
#include <wick/script/compile.hpp>
#include <wick/script/interface.hpp>
#include <wick/script/program_module.hpp>
#include <wick/script/with_fakes.hpp>

#if WICK_HEADER_ONLY
#include <wick/script/any_interface.ipp>
#include <wick/script/backend.ipp>
#include <wick/script/program_module.ipp>
#include <wick/script/script_module.ipp>
#include <wick/script/script_run.ipp>
#endif
