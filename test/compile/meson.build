sources = files('compile.cpp', 'effects.cpp', 'export.cpp', 'methods.cpp', 'start_values.cpp')
