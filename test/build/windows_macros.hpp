// <windows.h> with every macro that it can have. MinGW's leaves out three that Microsoft's defines.
#pragma once

#include <windows.h>

// NOLINTBEGIN(readability-identifier-naming)
#ifndef min
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#endif
#ifndef small
#define small char
#endif
// NOLINTEND(readability-identifier-naming)
