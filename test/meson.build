# One doctest binary. Each folder's meson.build adds its files to `test_sources`.
cpp.has_header('doctest/doctest.h', required: true)

test_sources = []
foreach folder : [
  'core', 'ops', 'kernels', 'bytecode', 'runtime', 'tensor', 'eager', 'module', 'nn', 'graph', 'trace', 'passes',
  'fusion', 'toolkit', 'autograd', 'lower', 'script', 'jit', 'io', 'fuzz', 'models', 'conformance',
  'compatibility',
]
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

# The manual's snippets. The script runs on every build, so that a new page needs no entry here.
test_sources += custom_target(
  output: 'snippets.cpp',
  command: [find_program('python3'), files('build/snippets.py'), meson.project_source_root() / 'docs', '@OUTPUT@'],
  build_always_stale: true,
)

# Only this file knows where the folders are, so that moving them recompiles nothing else.
shared_folder = get_option('shared') == '' ? '' : meson.project_source_root() / get_option('shared')
test_paths = static_library(
  'test_paths',
  'support/paths.cpp',
  cpp_args: [
    '-DWICK_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
    '-DWICK_SHARED_FOLDER="@0@"'.format(shared_folder),
  ],
)

test_units = custom_target(
  input: test_sources,
  output: [
    'runtime-0.cpp', 'mixed-0.cpp', 'conformance-0.cpp', 'conformance-1.cpp',
    'front-0.cpp', 'front-1.cpp', 'front-2.cpp', 'front-3.cpp', 'front-4.cpp', 'front-5.cpp',
  ],
  command: [find_program('build/unite'), '@OUTDIR@', '@INPUT@'],
)

wick_tests = executable(
  'wick_tests',
  'main.cpp',
  'support/allocations.cpp',
  test_units,
  # An assertion becomes one call instead of a try block, which compiles faster.
  cpp_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  include_directories: include_directories('.', '../examples'),
  link_with: test_paths,
  dependencies: [wick_compiled_dep, dependency('threads')],
)
test('wick', wick_tests, timeout: 0)
