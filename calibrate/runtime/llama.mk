# Compiles llama.cpp's source into $(OUT)/libllama.a. calibrate.mk runs it with SOURCE, OUT, CXX
# and NOT_UNIQUE.
#
# The archive holds libllama, ggml, the Jinja engine, and ggml's CPU back end twice:
#   portable   no SIMD and no fused arithmetic, so that every processor computes the same bits
#   fast       AVX2 or NEON, for long texts
# Both define the same names, so each is linked into one object that shows only renamed entries.

COMMON := -fPIC -w -ffunction-sections -fdata-sections -ffp-contract=off -DNDEBUG -D_GNU_SOURCE \
    -DGGML_SCHED_MAX_COPIES=1 -I$(OUT) $(addprefix -I$(SOURCE)/,include ggml/include ggml/src)
COMPILE_C = $(CXX) -x c -std=gnu11 $(COMMON) $(FLAGS) -c -o $@ $<
COMPILE_CXX = $(CXX) -std=gnu++17 $(NOT_UNIQUE) $(COMMON) $(FLAGS) -c -o $@ $<
OBJCOPY := $(shell $(CXX) -print-prog-name=objcopy)
AR := $(shell $(CXX) -print-prog-name=ar)

objects = $(patsubst $(SOURCE)/%,$(OUT)/$(1)/%.o,$(wildcard $(addprefix $(SOURCE)/,$(2))))

# ggml.cpp is left out: all that it does is replace the process's handler for exceptions.
BASE := $(call objects,plain,ggml/src/ggml.c ggml/src/ggml-*.c ggml/src/ggml-*.cpp ggml/src/gguf.cpp)
LLAMA := $(call objects,plain,src/*.cpp)
JINJA := $(call objects,plain,$(addprefix common/,json.cpp unicode.cpp \
    $(addprefix jinja/,lexer.cpp parser.cpp runtime.cpp string.cpp value.cpp)))
# Most of a model's file is headers, so they are compiled in batches.
MODEL_BATCHES := a-d e-g h-l m-o p-z
MODELS := $(MODEL_BATCHES:%=$(OUT)/models/%.o)

CPU := $(addprefix ggml/src/ggml-cpu/,*.c *.cpp amx/*.cpp tiled/*.cpp)
ifneq ($(filter aarch64%,$(shell $(CXX) -dumpmachine)),)
FAST_ARCHITECTURE := arm
else
FAST_ARCHITECTURE := x86
FAST_FLAGS := -mavx2 -mfma -mf16c -mbmi2
endif
PORTABLE := $(call objects,portable,$(CPU))
FAST := $(call objects,fast,$(CPU) $(addprefix ggml/src/ggml-cpu/,llamafile/sgemm.cpp \
    arch/$(FAST_ARCHITECTURE)/quants.c arch/$(FAST_ARCHITECTURE)/repack.cpp))

# What only describes a graph is not worth optimising.
$(BASE) $(LLAMA): FLAGS := -O1 -I$(SOURCE)/src
$(MODELS): FLAGS := -O0 -I$(SOURCE)/src
$(JINJA): FLAGS := -O0 -I$(SOURCE)/common -I$(SOURCE)/vendor
$(PORTABLE): FLAGS := -O2 -I$(SOURCE)/ggml/src/ggml-cpu -DGGML_CPU_GENERIC -U__SSE2__ -U__ARM_NEON
$(FAST): FLAGS := -O2 -I$(SOURCE)/ggml/src/ggml-cpu -DGGML_USE_LLAMAFILE -DGGML_USE_OPENMP -fopenmp \
    -DGGML_USE_CPU_REPACK -ffp-contract=fast $(FAST_FLAGS)

.DELETE_ON_ERROR:
.SECONDARY:

$(OUT)/libllama.a: $(LLAMA) $(BASE) $(MODELS) $(JINJA) $(OUT)/portable.o $(OUT)/fast.o
	@rm -f $@.new && $(AR) qcs $@.new $^ && mv $@.new $@

VERSIONS := $(OUT)/ggml-version.h $(OUT)/llama-version.h
$(OUT)/ggml-version.h: $(SOURCE)/ggml/src/ggml-version.h.in
$(OUT)/llama-version.h: $(SOURCE)/src/llama-version.h.in
$(VERSIONS):
	@sed -e 's/@\w*_VERSION@/1.0.0/' -e 's/@\w*_MAJOR@/1/' -e 's/@\w*@/0/' $< >$@

define compile_rules
$(OUT)/$(1)/%.c.o: $(SOURCE)/%.c | $(VERSIONS)
	@mkdir -p $$(@D) && echo "llama.cpp $(1) $$*.c"
	@$$(COMPILE_C)
$(OUT)/$(1)/%.cpp.o: $(SOURCE)/%.cpp | $(VERSIONS)
	@mkdir -p $$(@D) && echo "llama.cpp $(1) $$*.cpp"
	@$$(COMPILE_CXX)
endef
$(foreach variant,plain portable fast,$(eval $(call compile_rules,$(variant))))

$(OUT)/models/%.cpp:
	@mkdir -p $(@D) && printf '#include "%s"\n' $(wildcard $(SOURCE)/src/models/[$*]*.cpp) >$@
$(MODELS): %.o: %.cpp | $(VERSIONS)
	@echo "llama.cpp models $(notdir $*)"
	@$(COMPILE_CXX)

# backends.c has the other ends of these renamings, and the reasons for them.
$(OUT)/portable.o: $(PORTABLE)
$(OUT)/portable.o: ENTRIES := ggml_backend_cpu_reg ggml_graph_plan ggml_graph_compute
$(OUT)/portable.o: RENAMING := $(foreach name,tanhf erff expm1f log1pf, \
    --redefine-sym $(name)=portable_$(name))
$(OUT)/fast.o: $(FAST)
$(OUT)/fast.o: ENTRIES := ggml_backend_cpu_reg
$(OUT)/fast.o: RENAMING := --rename-section .init_array=fast_constructors,alloc,data
$(OUT)/portable.o $(OUT)/fast.o: $(OUT)/%.o:
	@$(CXX) -r -nostdlib -Wl,--force-group-allocation -o $@ $^
	@$(OBJCOPY) $(RENAMING) $(foreach name,$(ENTRIES),--redefine-sym $(name)=$*_$(name) \
	    --keep-global-symbol $*_$(name)) $@
