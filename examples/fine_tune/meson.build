example_programs += executable('fine_tune', 'main.cpp', dependencies: wick_compiled_dep)
