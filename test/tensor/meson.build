test_sources += files('elementwise.cpp', 'tensor.cpp')
test_sources += files('inspect.cpp', 'queries.cpp')
