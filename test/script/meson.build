test_sources += files('compile.cpp', 'methods.cpp')
