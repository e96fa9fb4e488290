test_sources += files('file.cpp', 'instance.cpp', 'link.cpp', 'threads.cpp', 'windows.cpp')
