# What `meson install` installs. None of it is compiled, so all but the headers goes to the data folder.
datadir = get_option('datadir')
includedir = get_option('includedir')

install_subdir('../include/wick', install_dir: includedir)
install_data('../LICENSE', install_dir: datadir / 'licenses/wick')

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'wick-runtime',
  description: 'Loads and runs saved wick programs, without Boost',
  libraries: threads,
  install_dir: datadir / 'pkgconfig',
)
pkgconfig.generate(
  name: 'wick',
  description: 'Neural networks in C++20; needs the headers of Boost',
  requires: 'wick-runtime = ' + meson.project_version(),
  libraries: zlib,
  extra_cflags: zlib_switch,
  install_dir: datadir / 'pkgconfig',
)

# The CMake package finds the headers from its own folder, so that the prefix can move.
package_folder = datadir / 'cmake/wick'
if fs.is_absolute(datadir)
  path_to_prefix = get_option('prefix')
else
  path_to_prefix = '${CMAKE_CURRENT_LIST_DIR}'
  foreach _ : package_folder.split('/')
    path_to_prefix += '/..'
  endforeach
endif

# Unless it was decided here, each project that uses the package looks for zlib itself.
use_zlib = zlib.found() ? 'ON' : 'OFF'
if get_option('zlib').auto()
  use_zlib = 'AUTO'
endif

install_data('wick-targets.cmake', 'part.cpp.in', install_dir: package_folder)
foreach name : ['wick-config.cmake', 'wick-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'headers': path_to_prefix / includedir,
      'use_zlib': use_zlib,
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
    },
    install_dir: package_folder,
  )
endforeach
