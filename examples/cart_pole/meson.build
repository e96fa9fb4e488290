example_programs += executable('cart_pole', 'main.cpp', dependencies: wick_compiled_dep)
example_programs += executable('cart_pole_play', 'play.cpp', dependencies: wick_compiled_dep)
