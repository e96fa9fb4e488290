project(
  'wick',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0.1',
  default_options: [
    'cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3', 'pkgconfig.relocatable=true',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
headers = include_directories('include')

assert(
  fs.read('include/wick/core/version.hpp').contains(' version{' + meson.project_version().replace('.', ', ') + '};'),
  'meson.build and include/wick/core/version.hpp must give the same version',
)

if not meson.is_subproject()
  add_project_arguments('-Wconversion', language: 'cpp')
endif

# A compiler for bare metal refuses -pthread.
has_threads = cpp.get_define(
  'WICK_HAS_THREADS',
  prefix: '#include <wick/core/config.hpp>',
  args: '-std=c++20',
  include_directories: headers,
) != '0'
threads = has_threads ? [dependency('threads')] : []

builds_programs = get_option('tests') or get_option('examples') or get_option('bench') or get_option('command')

# Neither installing nor wick-runtime needs Boost.
boost = dependency(
  'boost',
  version: '>=1.74',
  include_type: 'system',
  allow_fallback: true,
  required: builds_programs,
  not_found_message: '<wick/wick.hpp> needs the headers of Boost 1.74 or later; <wick/runtime.hpp> does not.',
)

# Only compressed checkpoints need zlib.
zlib = dependency('zlib', required: get_option('zlib'))
zlib_switch = zlib.found() ? ['-DWICK_USE_ZLIB'] : []

# Header-only: every file that includes wick compiles the parts that it uses.
wick_runtime_dep = declare_dependency(include_directories: headers, dependencies: threads)
wick_dep = declare_dependency(compile_args: zlib_switch, dependencies: [wick_runtime_dep, boost, zlib])

# Compile-once: the parts of <wick/src.hpp> are one library, which is optimised in a debug build too. The slowest to
# compile come first, so that the cores finish together.
part_sources = []
runtime_sources = []
foreach part : ['tools', 'compiler', 'kernels', 'runtime', 'io']
  source = configure_file(input: 'packaging/part.cpp.in', output: part + '.cpp', configuration: {'part': part})
  part_sources += source
  runtime_sources += part in ['kernels', 'runtime'] ? [source] : []
endforeach
wick_library = static_library(
  'wick',
  part_sources,
  cpp_args: '-DWICK_SEPARATE_COMPILATION',
  dependencies: wick_dep,
  override_options: ['optimization=' + get_option('library_optimization'), 'unity=off'],
  build_by_default: false,
)
wick_compiled_dep = declare_dependency(
  compile_args: '-DWICK_SEPARATE_COMPILATION',
  link_with: wick_library,
  dependencies: wick_dep,
)

# The shared library of <wick/c.h> borrows two of those parts. A DLL exports only what is marked.
if has_threads
  c_link_args = {'windows': [], 'darwin': ['-Wl,-exported_symbol,_wick_*']}.get(
    host_machine.system(),
    ['-Wl,--version-script=' + meson.current_source_dir() / 'include/wick/src/c.map', '-Wl,-z,now'],
  )
  wick_c_library = shared_library(
    'wick-c',
    configure_file(input: 'packaging/part.cpp.in', output: 'c.cpp', configuration: {'part': 'c'}),
    objects: wick_library.extract_objects(runtime_sources),
    cpp_args: '-DWICK_SEPARATE_COMPILATION',
    link_args: c_link_args,
    dependencies: wick_runtime_dep,
    override_options: ['optimization=' + get_option('library_optimization')],
    build_by_default: false,
  )
  meson.override_dependency('wick-c', declare_dependency(include_directories: headers, link_with: wick_c_library))
endif

# Only <wick/import.hpp> needs these two. The compile-once library has a sibling for it.
can_import = true
foreach header : ['protozero/pbf_reader.hpp', 'nlohmann/json.hpp']
  can_import = cpp.has_header(header, required: builds_programs) and can_import
endforeach
if can_import
  import_sources = []
  foreach part : ['import_torch', 'import_onnx']
    import_sources += configure_file(input: 'packaging/part.cpp.in', output: part + '.cpp', configuration: {'part': part})
  endforeach
  import_library = static_library(
    'wick-import',
    import_sources,
    cpp_args: '-DWICK_SEPARATE_COMPILATION',
    dependencies: wick_dep,
    override_options: ['optimization=' + get_option('library_optimization')],
    build_by_default: false,
  )
  wick_import_dep = declare_dependency(link_with: import_library, dependencies: wick_compiled_dep)
  meson.override_dependency('wick-import', wick_import_dep)
endif

meson.override_dependency('wick', wick_dep)
meson.override_dependency('wick-compiled', wick_compiled_dep)
meson.override_dependency('wick-runtime', wick_runtime_dep)

if not meson.is_subproject()
  subdir('packaging')
endif
if get_option('tests')
  subdir('test')
endif
if get_option('examples') or get_option('command')
  subdir('examples/inspect')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('bench')
  subdir('bench')
endif
