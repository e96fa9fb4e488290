test_sources += files('polynomials.cpp')
