// The parts of <wick/src.hpp> define what a header-only file would define again.
#pragma once

#ifndef WICK_SEPARATE_COMPILATION
#error "define WICK_SEPARATE_COMPILATION in every file of the program that includes <wick/src.hpp>"
#endif
