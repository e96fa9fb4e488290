test_sources += files('tensor.cpp')
