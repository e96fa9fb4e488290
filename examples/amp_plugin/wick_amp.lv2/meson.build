# This folder of the build is the bundle that a host loads.
foreach name : ['manifest.ttl', 'amp.ttl']
  configure_file(input: name, output: name, copy: true)
endforeach
# A host may load other plug-ins, with other versions of wick, so this one shows only its entry point.
exports = '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
example_programs += shared_module(
  'amp',
  '../plugin.cpp',
  name_prefix: '',
  name_suffix: 'so',
  gnu_symbol_visibility: 'hidden',
  link_args: cpp.get_supported_link_arguments(exports),
  dependencies: [wick_compiled_dep, lv2],
)
