stb = dependency('stb', required: false)
if stb.found()
  example_programs += executable('resnet18', 'main.cpp', dependencies: [wick_compiled_dep, stb])
endif
