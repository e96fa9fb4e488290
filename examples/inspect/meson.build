command = executable('wick', 'main.cpp', dependencies: wick_import_dep, install: get_option('command'))
