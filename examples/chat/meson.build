pcre2 = dependency('libpcre2-8', required: false, include_type: 'system')
if pcre2.found()
  example_programs += executable('chat', 'main.cpp', dependencies: [wick_compiled_dep, pcre2])
  if get_option('tests')
    example_programs += executable('check', 'check.cpp', dependencies: [wick_dep, pcre2])
  endif
endif
