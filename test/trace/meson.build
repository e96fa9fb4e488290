sources = files('control.cpp', 'ordinary_code.cpp', 'symbolic.cpp', 'tracers.cpp', 'wrap.cpp')
