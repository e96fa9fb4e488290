test_sources += files('checkpoint.cpp', 'formats.cpp', 'npy.cpp', 'weights.cpp')
