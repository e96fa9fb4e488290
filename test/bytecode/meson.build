test_sources += files('verify.cpp')
