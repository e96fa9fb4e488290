example_programs += executable('lora', 'main.cpp', dependencies: wick_compiled_dep)
