example_programs += executable('walking_policy', 'main.cpp', dependencies: wick_compiled_dep)
