test_sources += files('calls.cpp', 'script_module.cpp', 'compile.cpp', 'methods.cpp', 'native.cpp')
