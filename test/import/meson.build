sources = files('models.cpp', 'module.cpp', 'refusals.cpp')
