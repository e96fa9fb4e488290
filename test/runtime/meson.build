test_sources += files('instance.cpp', 'link.cpp')
