executable('kernels', 'kernels.cpp', dependencies: wick_compiled_dep)
executable('scaling', 'scaling.cpp', dependencies: wick_compiled_dep)
executable('training', 'training.cpp', dependencies: wick_compiled_dep)
executable('spectra', 'spectra.cpp', dependencies: wick_compiled_dep)
executable('jit', 'jit.cpp', dependencies: wick_compiled_dep)
executable('imported', 'imported.cpp', dependencies: wick_import_dep)

executable('zoo', 'peers/zoo.cpp', dependencies: wick_import_dep)
executable('operators', 'peers/operators.cpp', dependencies: wick_compiled_dep)

# peers/Makefile builds those that are timed. These only show that they still compile.
executable('smollm', 'peers/smollm.cpp', dependencies: wick_compiled_dep)
executable('contestant', 'peers/wick.cpp', dependencies: [wick_compiled_dep, dependency('threads')])
executable('player', 'peers/player.cpp', dependencies: wick_compiled_dep)
