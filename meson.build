project(
  'wick',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
add_project_arguments('-Wconversion', language: 'cpp')

# Only compressed checkpoints need zlib.
zlib = dependency('zlib', required: get_option('zlib'))

# Header-only: every file that includes wick compiles the parts that it uses.
wick_dep = declare_dependency(
  include_directories: 'include',
  compile_args: zlib.found() ? ['-DWICK_USE_ZLIB'] : [],
  dependencies: [dependency('boost', version: '>=1.74', include_type: 'system'), zlib],
)

# Compile-once: kernels, runtime and loaders come from one library, which is optimised in a debug build too.
parts = []
foreach part : ['kernels', 'compiler', 'tools', 'runtime', 'io']
  parts += configure_file(output: part + '.cpp', command: ['echo', f'#include <wick/src/@part@.hpp>'], capture: true)
endforeach
wick_library = static_library(
  'wick',
  parts,
  cpp_args: '-DWICK_SEPARATE_COMPILATION',
  dependencies: wick_dep,
  override_options: ['optimization=2'],
  build_by_default: false,
)
wick_compiled_dep = declare_dependency(
  compile_args: '-DWICK_SEPARATE_COMPILATION',
  link_with: wick_library,
  dependencies: wick_dep,
)

if get_option('tests')
  subdir('test')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('bench')
  subdir('bench')
endif
