sources = files('interpreter.cpp', 'rewriting.cpp')
