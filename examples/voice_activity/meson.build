sndfile = dependency('sndfile', required: false)
if sndfile.found()
  example_programs += executable('voice_activity', 'main.cpp', dependencies: [wick_compiled_dep, sndfile])
endif
