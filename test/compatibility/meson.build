sources = files('answers.cpp', 'coverage.cpp')
