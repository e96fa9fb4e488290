example_programs += executable('moving_average', 'main.cpp', dependencies: wick_compiled_dep)
