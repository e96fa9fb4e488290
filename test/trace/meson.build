test_sources += files('control.cpp', 'ordinary_code.cpp', 'tracers.cpp')
