# llama.mk for macOS on Apple silicon, into $(OUT)/libllama-macos.a. It also takes OPENMP.
#
# There is no objcopy. So the preprocessor renames each CPU back end's entries, and the linker hides
# the rest of its names.

override FAST_ARCHITECTURE := arm
override FAST_FLAGS :=
.DEFAULT_GOAL := $(OUT)/libllama-macos.a
include calibrate/runtime/llama.mk

PORTABLE_ENTRIES := ggml_backend_cpu_reg ggml_graph_plan ggml_graph_compute
# Apple's compiler turns on all that an M1 has.
$(PORTABLE): FLAGS += -march=armv8-a -U__ARM_FEATURE_FMA \
    $(foreach name,$(PORTABLE_ENTRIES) tanhf erff expm1f log1pf,-D$(name)=portable_$(name))
$(FAST): FLAGS := -O2 -I$(SOURCE)/ggml/src/ggml-cpu -DGGML_USE_LLAMAFILE -DGGML_USE_OPENMP $(OPENMP) \
    -DGGML_USE_CPU_REPACK -ffp-contract=fast -Dggml_backend_cpu_reg=fast_ggml_backend_cpu_reg

$(OUT)/portable-macos.o: $(PORTABLE)
	@$(CXX) -r -nostdlib $(PORTABLE_ENTRIES:%=-Wl,-exported_symbol,_portable_%) -o $@ $^

# Every Apple processor can run the fast back end's constructors, so they run at start-up. The list
# of those that backends.c must call is empty: both of its ends are one address.
FAST_ENTRY := _fast_ggml_backend_cpu_reg
LIST_ENDS := __start_fast_constructors __stop_fast_constructors
$(OUT)/fast-macos.o: $(FAST)
	@$(CXX) -r -nostdlib $(LIST_ENDS:%=-Wl,-alias,$(FAST_ENTRY),%) \
	    $(foreach name,$(FAST_ENTRY) $(LIST_ENDS),-Wl,-exported_symbol,$(name)) -o $@ $^

$(OUT)/libllama-macos.a: $(LLAMA) $(BASE) $(MODELS) $(JINJA) $(OUT)/portable-macos.o \
    $(OUT)/fast-macos.o
	@rm -f $@.new && $(AR) qcs $@.new $^ && mv $@.new $@
