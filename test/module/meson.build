test_sources += files('hooks.cpp', 'module.cpp', 'reflection.cpp')
