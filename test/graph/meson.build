sources = files('constant_evaluation.cpp', 'cost.cpp', 'edit.cpp', 'printers.cpp')
