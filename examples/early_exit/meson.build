example_programs += executable('early_exit', 'main.cpp', dependencies: wick_compiled_dep)
