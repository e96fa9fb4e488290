sources = files('control.cpp', 'ordinary_code.cpp', 'symbolic.cpp', 'traceable.cpp', 'tracers.cpp', 'wrap.cpp')
