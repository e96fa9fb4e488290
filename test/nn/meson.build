test_sources += files('recurrent.cpp')
