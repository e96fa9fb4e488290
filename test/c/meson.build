# The C API, through the shared library. The script compiles the C, so that the project needs no second language.
foreach name : ['program', 'ctypes', 'allocations', 'exports', 'manual']
  test(name, find_program('run'), args: [name, wick_c_library], suite: 'c')
endforeach
