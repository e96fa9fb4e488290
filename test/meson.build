# Each folder of tests is a suite with a doctest program of its own. Its files are compiled as one unit, because they
# instantiate much the same templates, so their helpers need different names.
cpp.has_header('doctest/doctest.h', required: true)
python = find_program('python3')
root = meson.project_source_root()
compiler_command = ' '.join(cpp.cmd_array())
shared_folder = get_option('shared') == '' ? '' : root / get_option('shared')
is_sanitized = get_option('b_sanitize') != 'none'

# A test may take half an hour. `--suite` runs a suite that the setup leaves out.
add_test_setup('default', exclude_suites: ['slow', 'lint'], timeout_multiplier: 60, is_default: true)
add_test_setup('ci', exclude_suites: ['slow'], timeout_multiplier: 60)

# Only paths.cpp knows where the folders are, so that moving them recompiles no test.
test_support = static_library(
  'support',
  'main.cpp',
  'support/allocations.cpp',
  'support/paths.cpp',
  cpp_args: [f'-DWICK_SOURCE_FOLDER="@root@"', f'-DWICK_SHARED_FOLDER="@shared_folder@"'],
)
test_dep = declare_dependency(
  # An assertion becomes one call instead of a try block, which compiles faster.
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  include_directories: include_directories('.', '../examples'),
  dependencies: [wick_compiled_dep, dependency('threads')],
)

# Meson would precompile a header again for each program, so one target does it and the programs borrow the result.
# They also include an empty header that is touched with it, which tells Ninja to build them afterwards.
precompiled_dep = test_dep
if get_option('b_pch')
  precompiled = static_library(
    'precompiled',
    'support/precompiled.cpp',
    cpp_pch: 'support/precompiled.hpp',
    dependencies: test_dep,
    pic: false,
  )
  stamp = custom_target(output: 'precompiled_stamp.hpp', command: ['touch', '@OUTPUT@'], depends: precompiled)
  precompiled_dep = declare_dependency(
    compile_args: ['-include', precompiled.full_path() + '.p/precompiled.hpp', '-include', stamp.full_path()],
    sources: stamp,
    dependencies: test_dep,
  )
endif

# A folder's meson.build sets `sources`. It sets `low_level_sources` for files that must not see <wick/wick.hpp>, since
# they use the names of Tensor's functions. The slowest folders come first, so that the cores finish together.
programs = []
foreach folder : [
  'unrolled', 'conformance', 'import', 'trace', 'passes', 'module', 'runtime', 'autograd', 'script', 'jit', 'nn', 'passes/fusion', 'compile',
  'native', 'tensor', 'io', 'graph', 'toolkit', 'compatibility', 'kernels', 'fuzz', 'bytecode', 'models', 'ops',
]
  sources = []
  low_level_sources = []
  subdir(folder)
  if sources.length() > 0
    programs += [[fs.name(folder), folder.split('/'), sources, precompiled_dep]]
  endif
  if low_level_sources.length() > 0
    programs += [[fs.name(folder) + '-low-level', folder.split('/'), low_level_sources, test_dep]]
  endif
endforeach

# The script runs on every build, so that a new page of the manual needs no entry here.
snippets = custom_target(
  output: 'snippets.cpp',
  command: [python, files('build/snippets.py'), root / 'docs', '@OUTPUT@'],
  build_always_stale: true,
)
programs += [['snippets', 'manual', snippets, precompiled_dep]]

foreach program : programs
  test(
    program[0],
    executable(
      program[0] + '-tests',
      program[2],
      link_whole: test_support,
      dependencies: [program[3], ['import', 'snippets'].contains(program[0]) ? wick_import_dep : []],
      override_options: ['unity=on', 'unity_size=100'],
    ),
    args: is_sanitized ? ['--no-intro', '--test-suite-exclude=models'] : ['--no-intro'],
    workdir: root,
    priority: 2,
    suite: program[1],
  )
endforeach

# Meson builds everything before it runs tests that depend on no target, so those depend on this.
nothing = custom_target(output: 'nothing', command: ['touch', '@OUTPUT@'])

# The other checks would only repeat themselves in a build with sanitizers.
if not is_sanitized
  subdir('build')
  subdir('c')
  subdir('rejected')
endif
