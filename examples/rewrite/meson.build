example_programs += executable('rewrite', 'main.cpp', dependencies: wick_compiled_dep)
