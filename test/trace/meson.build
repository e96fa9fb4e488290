test_sources += files('symbolic.cpp', 'control.cpp', 'ordinary_code.cpp', 'tracers.cpp', 'wrap.cpp')
