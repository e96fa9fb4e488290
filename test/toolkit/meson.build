test_sources += files('interpreter.cpp', 'rewriting.cpp')
