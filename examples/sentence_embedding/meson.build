example_programs += executable('sentence_embedding', 'main.cpp', dependencies: wick_compiled_dep)
