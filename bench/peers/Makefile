# The contestants in C++. Meson is not used, so that these flags are all that each gets.
#
#   make -f bench/peers/Makefile OUT=FOLDER PEERS=CONDA_ENVIRONMENT

WICK = -O2 -Iinclude -DWICK_SEPARATE_COMPILATION
NATIVE = -O3 -march=native -DNDEBUG
ONNXRUNTIME = -O2 -isystem $(PEERS)/include/onnxruntime/core/session -isystem $(PEERS)/include/onnxruntime
COMPILE = $(CXX) -std=c++20 -MMD -MP

all: $(addprefix $(OUT)/,wick smollm zoo start_wick onnxruntime start_onnxruntime eigen limit)

LIBRARY = $(patsubst %,$(OUT)/library_%.o,kernels runtime compiler io)

$(OUT)/library_%.o: include/wick/src/%.hpp
	$(COMPILE) $(WICK) -include $< -c -xc++ /dev/null -o $@

$(OUT)/wick.o $(OUT)/smollm.o $(OUT)/zoo.o: $(OUT)/%.o: bench/peers/%.cpp
	$(COMPILE) $(WICK) -c $< -o $@

$(OUT)/zoo: $(patsubst %,$(OUT)/library_%.o,tools import_onnx import_torch)

$(OUT)/wick $(OUT)/smollm $(OUT)/zoo: %: %.o $(LIBRARY)
	$(CXX) $^ -pthread -o $@

# The whole runtime, with every operator. Sharing the library's objects saves compiling it twice.
$(OUT)/start_wick: bench/peers/start_wick.cpp $(OUT)/library_kernels.o $(OUT)/library_runtime.o
	$(COMPILE) $(WICK) $< $(filter %.o,$^) -pthread -o $@

# With em++ as CXX, the second is the same program for Node.
$(OUT)/player: LINK = -pthread
$(OUT)/player.js: LINK = -sNODERAWFS -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB
$(OUT)/player $(OUT)/player.js: bench/peers/player.cpp $(OUT)/library_kernels.o $(OUT)/library_runtime.o
	$(COMPILE) $(WICK) $< $(filter %.o,$^) $(LINK) -o $@

$(OUT)/onnxruntime $(OUT)/start_onnxruntime: $(OUT)/%: bench/peers/%.cpp
	$(COMPILE) $(ONNXRUNTIME) $< -L$(PEERS)/lib -Wl,-rpath,$(PEERS)/lib -lonnxruntime -o $@

$(OUT)/eigen: bench/peers/eigen.cpp
	$(COMPILE) $(NATIVE) -w -isystem /usr/include/eigen3 $< -o $@

$(OUT)/limit: bench/peers/limit.cpp
	$(COMPILE) $(NATIVE) -Iinclude $< -o $@

# Header-only, as a user of Unrolled would build it.
$(OUT)/unrolled.o: bench/unrolled/main.cpp
	$(COMPILE) -O2 -Iinclude -c $< -o $@

$(OUT)/unrolled_eigen.o: bench/unrolled/eigen.cpp
	$(COMPILE) $(NATIVE) -w -isystem /usr/include/eigen3 -c $< -o $@

$(OUT)/unrolled: $(OUT)/unrolled.o $(OUT)/unrolled_eigen.o
	$(CXX) $^ -o $@

-include $(wildcard $(OUT)/*.d)
