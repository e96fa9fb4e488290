example_programs += executable('inspect', 'main.cpp', dependencies: wick_compiled_dep)
