// Opens the two libraries that the arguments name, each built from plugin.cpp.
#include <cstdio>
#include <initializer_list>
#include <string_view>

#include <dlfcn.h>

namespace {

bool runs_its_own_kernels(void* library, std::string_view path) {
  if (library == nullptr) return false;
  const auto run = reinterpret_cast<const void* (*)()>(dlsym(library, "run_plugin"));
  Dl_info place{};
  return dladdr(run(), &place) != 0 && place.dli_fname == path;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::puts("T20: two libraries that each hold wick run their own kernels, and one outlives the other");
  for (const int scope : {RTLD_LOCAL, RTLD_GLOBAL}) {
    void* first = dlopen(argv[1], RTLD_NOW | scope);
    void* second = dlopen(argv[2], RTLD_NOW | scope);
    if (!runs_its_own_kernels(first, argv[1]) || !runs_its_own_kernels(second, argv[2])) return 1;
    dlclose(first);
    if (!runs_its_own_kernels(second, argv[2])) return 1;
    dlclose(second);
  }
}
