example_programs += executable('tone_knob', 'main.cpp', dependencies: wick_compiled_dep)
