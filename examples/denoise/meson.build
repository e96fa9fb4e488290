sndfile = dependency('sndfile', required: false)
if sndfile.found()
  example_programs += executable('denoise', 'main.cpp', dependencies: [wick_import_dep, sndfile])
  if get_option('tests')
    example_programs += executable(
      'check',
      'check.cpp',
      '../../test/support/allocations.cpp',
      include_directories: '../../test',
      dependencies: [wick_import_dep, sndfile],
    )
  endif
endif
