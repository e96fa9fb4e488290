executable('kernels', 'kernels.cpp', dependencies: wick_compiled_dep)
executable('scaling', 'scaling.cpp', dependencies: wick_compiled_dep)
executable('training', 'training.cpp', dependencies: wick_compiled_dep)
executable('jit', 'jit.cpp', dependencies: wick_compiled_dep)
