test_sources += files('running.cpp', 'calls.cpp', 'script_module.cpp', 'compile.cpp', 'methods.cpp', 'native.cpp')
test_sources += files('backend.cpp', 'saved_objects.cpp', 'selection.cpp')
test_sources += files('code_table.cpp')
test_sources += files('surroundings.cpp')
