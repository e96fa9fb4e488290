example_programs += executable('custom_operator', 'main.cpp', dependencies: wick_compiled_dep)
