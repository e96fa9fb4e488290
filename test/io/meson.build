test_sources += files('checkpoint.cpp', 'npy.cpp', 'weights.cpp')
