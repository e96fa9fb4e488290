// Includes HEADER after <windows.h>, or before it if WICK_FIRST is defined. Neither may change the other's macros.
// clang-format off
#ifdef WICK_FIRST
#include HEADER
#if defined(_WINDOWS_) || defined(WINAPI) || defined(near) || defined(interface) || defined(ERROR) || defined(min)
#error "wick brings in the macros of <windows.h>"
#endif
#include "windows_macros.hpp"
#else
#include "windows_macros.hpp"
#include HEADER
#endif
// clang-format on

interface Unharmed { small near far letter = min(1, max(2, 3)); };
static_assert(Unharmed{}.letter == 1 && ERROR == 0 && DELETE != 0);

#ifndef WITHOUT_RUNTIME
bool runs(const char* path) {
  const auto program = wick::Program::load(path);
  return program && program->try_save(path) && wick::Instance::create(*program, {.threads = 2});
}
#endif

#ifdef WICK_MODULE
struct Scale {
  wick::Parameter gain{wick::spec<float>, 2.0};
  WICK_MODULE(Scale, gain);

  wick::Tensor forward(const wick::Tensor& x) const { return x * gain; }
};

wick::Tensor scaled(const wick::Tensor& x) { return Scale{}.forward(x); }
#endif
