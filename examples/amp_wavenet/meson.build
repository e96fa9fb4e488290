example_programs += executable('amp_wavenet', 'main.cpp', dependencies: wick_compiled_dep)
