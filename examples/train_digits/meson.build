example_programs += executable('train_digits', 'main.cpp', dependencies: wick_compiled_dep)
