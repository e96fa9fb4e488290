openblas = dependency('openblas', required: false, include_type: 'system')
if openblas.found()
  example_programs += executable('blas_backend', 'main.cpp', dependencies: [wick_compiled_dep, openblas])
endif
