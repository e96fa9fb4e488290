sources = files('backend.cpp', 'calls.cpp', 'children.cpp', 'script_module.cpp')
