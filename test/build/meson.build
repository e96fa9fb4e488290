# The checks that need a compiler or a script, rather than doctest.
check = find_program('check')
checking = {'env': {'CXX': compiler_command}, 'workdir': root}

# The README's program, header-only and with no flag but the README's.
readme_source = custom_target(
  input: root / 'README.md',
  output: 'readme.cpp',
  command: ['awk', '/^```/ && inside { exit } inside; /^```cpp/ { inside = 1 }', '@INPUT@'],
  capture: true,
)
readme_object = custom_target(
  input: readme_source,
  output: 'readme.o',
  depfile: 'readme.d',
  command: [
    cpp.cmd_array(), '-std=c++20', '-O2', '-I' + root / 'include',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
test('readme_runs', check, args: ['readme_runs', readme_object], suite: 'link', priority: 1, kwargs: checking)
if cpp.get_id() == 'gcc'
  test('readme_symbols', check, args: ['readme_symbols', readme_object], suite: 'size', kwargs: checking)
endif

# Its second block, which imports.
static_library(
  'readme_import',
  custom_target(
    input: root / 'README.md',
    output: 'readme_import.cpp',
    command: ['awk', '/^```/ && blocks == 2 { exit } blocks == 2; /^```cpp/ { ++blocks }', '@INPUT@'],
    capture: true,
  ),
  dependencies: wick_import_dep,
)

# F15: what to_cpp writes compiles without a warning, traces to an equal graph and gives the same outputs.
to_cpp_output = custom_target(
  output: 'to_cpp_output.hpp',
  command: executable('to_cpp_write', 'to_cpp_write.cpp', dependencies: test_dep),
  capture: true,
)
test(
  'to_cpp',
  executable('to_cpp_check', 'to_cpp_check.cpp', to_cpp_output, dependencies: test_dep, override_options: 'werror=true'),
  args: meson.current_build_dir() / 'to_cpp',
  suite: 'toolkit',
)

# So does what it writes of the exported models that the tests keep.
import_check = executable('import_check', 'import_check.cpp', dependencies: [test_dep, wick_import_dep])
import_headers = executable('import_headers', 'import_headers.cpp', dependencies: [test_dep, wick_import_dep])
imported_headers = custom_target(
  output: 'imported_headers.cpp',
  command: [import_headers, root / 'test/import/data'],
  capture: true,
)
test(
  'imported_headers',
  executable(
    'imported_headers',
    imported_headers,
    dependencies: [test_dep, wick_import_dep],
    override_options: 'werror=true',
  ),
  suite: 'import',
)

# The functions of test/build/check, by suite.
checks = {
  'size': ['selective_runtime'],
  'link': ['without_zlib', 'without_exceptions'],
  'layers': ['includes', 'runtime_only', 'listed'],
  'manual': ['operators', 'surface', 'links', 'reader'],
  'slow': ['calls', 'extensions', 'graphs', 'threads', 'tutorial', 'hot', 'whole_runtime', 'plugins', 'peers', 'unrolled'],
}
if host_machine.cpu_family() == 'x86_64'
  checks += {'slow': checks['slow'] + ['old_cpu']}
endif
if cpp.compiles('struct S { void f(this S); };', args: '-std=c++23', name: 'an explicit object parameter')
  checks += {'rejected': ['derived_call']}
endif
foreach suite, names : checks
  foreach name : names
    test(
      name,
      check,
      args: [name, meson.project_build_root()],
      depends: nothing,
      suite: suite,
      priority: 1,
      timeout: suite == 'slow' ? 0 : 30,
      kwargs: checking,
    )
  endforeach
endforeach
# These two use every core.
foreach name : ['headers', 'pytorch']
  test(name, check, args: name, depends: nothing, suite: 'slow', is_parallel: false, timeout: 0, kwargs: checking)
endforeach

# The linters start first, since clang-tidy takes longer than any other test.
lint = find_program(root / '.ci/lint')
foreach name : ['tidy_tests_1', 'tidy_tests_2', 'tidy_programs', 'tidy_library', 'tidy_low_level', 'python', 'format', 'shell']
  test(name, lint, args: name, depends: nothing, suite: 'lint', priority: 3)
endforeach
