test_sources += files('elementwise.cpp', 'tensor.cpp')
