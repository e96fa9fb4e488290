sources = files('models.cpp', 'module.cpp', 'quantized.cpp', 'refusals.cpp')
