example_programs += executable('decode_loop', 'main.cpp', dependencies: wick_compiled_dep)
