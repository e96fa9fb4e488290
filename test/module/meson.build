test_sources += files('random.cpp', 'hooks.cpp', 'members.cpp', 'module.cpp', 'nesting.cpp', 'reflection.cpp', 'values.cpp')
