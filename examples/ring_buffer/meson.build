example_programs += executable('ring_buffer', 'main.cpp', dependencies: wick_compiled_dep)
