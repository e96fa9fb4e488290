test_sources += files('module.cpp')
