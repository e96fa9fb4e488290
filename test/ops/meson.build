sources = files('polynomials.cpp', 'shape_rule.cpp')
