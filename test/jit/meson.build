# test_sources += files('guards.cpp')
