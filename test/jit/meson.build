test_sources += files('effects.cpp')
test_sources += files('guards.cpp', 'paths.cpp')
