example_programs += executable('swap_head', 'main.cpp', dependencies: wick_compiled_dep)
