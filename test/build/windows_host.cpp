// Opens the two DLLs that the arguments name, each a different build of plugin.cpp.
#include <windows.h>

namespace {

bool runs_its_own_kernels(HMODULE library) {
  const FARPROC entry = library ? GetProcAddress(library, "run_plugin") : nullptr;
  if (!entry) return false;
  const auto run = reinterpret_cast<const char* (*)()>(reinterpret_cast<void (*)()>(entry));
  const char* const code = run();
  constexpr DWORD by_address = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  HMODULE owner = nullptr;
  return code && GetModuleHandleExA(by_address, code, &owner) && owner == library;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const HMODULE first = LoadLibraryA(argv[1]);
  const HMODULE second = LoadLibraryA(argv[2]);
  if (first == second || !runs_its_own_kernels(first) || !runs_its_own_kernels(second)) return 1;
  return FreeLibrary(first) && !GetModuleHandleA(argv[1]) && runs_its_own_kernels(second) ? 0 : 1;
}
