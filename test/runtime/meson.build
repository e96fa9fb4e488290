test_sources += files('file.cpp', 'instance.cpp', 'link.cpp', 'memory.cpp', 'threads.cpp', 'windows.cpp')
