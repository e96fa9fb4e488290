test_sources += files('ordinary_code.cpp', 'tracers.cpp')
