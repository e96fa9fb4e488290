// The header that is precompiled for the cases in this folder.
#include <wick/wick.hpp>
