# Code that must not compile. test/build/rejected.py says how to write a case.
flags = ['-std=c++20', '-I' + root / 'include', '-DWICK_SEPARATE_COMPILATION', '-fdiagnostics-color=never']
library_header = custom_target(
  input: 'library.hpp',
  output: 'library.hpp.gch',
  depfile: 'library.d',
  command: [cpp.cmd_array(), flags, '-MD', '-MF', '@DEPFILE@', '-xc++-header', '@INPUT@', '-o', '@OUTPUT@'],
)
command = [cpp.cmd_array(), flags, '-include', meson.current_build_dir() / 'library.hpp']

foreach name : [
  'calls.cpp', 'effects.cpp', 'export.cpp', 'flags.cpp', 'members.cpp', 'methods.cpp', 'module.cpp', 'native.cpp',
  'trace.cpp', 'unrolled.cpp', 'visitors.cpp', 'wrap.cpp',
]
  # Case 0 is the file as it stands.
  numbers = ['0']
  foreach line : fs.read(name).split('\n')
    if line.startswith('#') and line.contains('if CASE == ')
      number = line.split('if CASE == ')[1].split()[0]
      numbers += number in numbers ? [] : [number]
    endif
  endforeach
  assert(numbers.length() > 1, f'test/rejected/@name@ has no case')
  foreach number : numbers
    test(
      f'@name@, case @number@',
      python,
      args: [files('../build/rejected.py'), 'test/rejected' / name, number, command],
      depends: library_header,
      workdir: root,
      suite: 'rejected',
    )
  endforeach
endforeach
