test_sources += files('random.cpp', 'hooks.cpp', 'module.cpp', 'reflection.cpp', 'values.cpp')
