example_programs += executable('text_generation', 'main.cpp', dependencies: wick_compiled_dep)
