executable('kernels', 'kernels.cpp', dependencies: wick_compiled_dep)
