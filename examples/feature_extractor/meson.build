stb = dependency('stb', required: false)
if stb.found()
  example_programs += executable('feature_extractor', 'main.cpp', dependencies: [wick_compiled_dep, stb])
endif
