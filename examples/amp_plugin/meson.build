lv2 = dependency('lv2', version: '>=1.18', required: false, include_type: 'system')
if lv2.found()
  subdir('wick_amp.lv2')
  # The test host counts calls of glibc's allocator.
  if cpp.has_function('__libc_malloc')
    example_programs += executable(
      'amp_plugin',
      files('../../test/build/amp_plugin/checks.cpp', '../../test/build/amp_plugin/counting.cpp'),
      export_dynamic: true,
      dependencies: [wick_compiled_dep, lv2, dependency('dl')],
    )
  endif
endif
