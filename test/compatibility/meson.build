test_sources += files('answers.cpp', 'coverage.cpp')
