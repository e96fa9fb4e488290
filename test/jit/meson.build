sources = files('captures.cpp', 'effects.cpp', 'guards.cpp', 'paths.cpp')
