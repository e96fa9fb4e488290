test_sources += files('file.cpp', 'instance.cpp', 'link.cpp', 'windows.cpp')
