test_sources += files('replay.cpp')
