sndfile = dependency('sndfile', required: false)
if sndfile.found()
  executable('voice_activity', 'main.cpp', dependencies: [wick_compiled_dep, sndfile])
endif
