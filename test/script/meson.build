test_sources += files('compile.cpp')
