example_programs += executable('flop_counter', 'main.cpp', dependencies: wick_compiled_dep)
