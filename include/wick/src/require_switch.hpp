// The parts of <wick/src.hpp> are of no use to a program whose other files are header-only. This is checked each time
// it is included.

#if !defined(WICK_SEPARATE_COMPILATION) && !defined(WICK_INCLUDES_PARTS)
#error "define WICK_SEPARATE_COMPILATION in every file of the program that includes <wick/src.hpp>"
#endif
