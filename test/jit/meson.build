# test_sources += files('guards.cpp')
test_sources += files('effects.cpp')
