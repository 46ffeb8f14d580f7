# llama.cpp 1.0 is linked in. Its source is fetched once, and both it and what is compiled from it
# are cached for every checkout. With LLAMA_SOURCE=FOLDER nothing is fetched or cached.
#
#   make ggml-cuda, make ggml-vulkan    optional modules that run a model on a GPU; they need CMake

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ingot
ifeq ($(origin CXX),default)
CXX := $(or $(patsubst %gcc,%g++,$(filter %gcc,$(CC))),c++)
endif

# GCC's unique symbols cannot be made private, as the library's and the back ends' must be.
NOT_UNIQUE := $(if $(findstring clang,$(shell $(CXX) --version)),,-fno-gnu-unique)

LLAMA_FOLDER := $(abspath $(or $(LLAMA_SOURCE),$(CACHE)/llama.cpp-1.0))
LLAMA_KEY := $(firstword $(shell ($(CXX) --version; $(CXX) -dumpmachine; echo $(LLAMA_FOLDER); \
    cat $(LLAMA_MAKEFILES)) | cksum))
LLAMA_BUILD := $(if $(LLAMA_SOURCE),$(abspath $(BUILD)),$(CACHE))/llama.cpp-build-$(LLAMA_KEY)
LLAMA_HEADER := $(LLAMA_FOLDER)/include/llama.h
LLAMA_LIBRARY := $(LLAMA_BUILD)/$(LLAMA_ARCHIVE)

$(LLAMA_HEADER):
	$(if $(LLAMA_SOURCE),$(error $(LLAMA_SOURCE) does not hold llama.cpp's source))
	scripts/fetch-llama.sh $(LLAMA_FOLDER)

# The cache may be emptied under a finished build, and two builds may share it: hence the lock.
$(LLAMA_LIBRARY): $(if $(wildcard $(LLAMA_LIBRARY)),,always) | $(LLAMA_HEADER)
	@grep -q '^set(LLAMA_VERSION_MAJOR 1)' $(LLAMA_FOLDER)/CMakeLists.txt && \
	    grep -q '^set(LLAMA_VERSION_MINOR 0)' $(LLAMA_FOLDER)/CMakeLists.txt || \
	    { echo "$(LLAMA_FOLDER) is not llama.cpp 1.0" >&2; exit 1; }
	@mkdir -p $(@D)
	$(RUN_MAKE_LOCKED) -f $(firstword $(LLAMA_MAKEFILES)) SOURCE=$(LLAMA_FOLDER) OUT=$(@D) \
	    CXX='$(CXX)' OPENMP='$(OPENMP)' NOT_UNIQUE=$(NOT_UNIQUE)
# A recipe that starts with + shares make's jobs, but would also run under `make -n`.
RUN_MAKE_LOCKED = $(if $(findstring n,$(firstword -$(MAKEFLAGS))),,+)flock $(@D)/lock $(MAKE) \
    --no-print-directory

# The Jinja engine has only a C++ interface, so one file of ours is C++.
TEMPLATE_OBJECT := $(BUILD)/calibrate/runtime/jinja.o
LLAMA_INCLUDES := $(addprefix -isystem $(LLAMA_FOLDER)/,include ggml/include ggml/src)
JINJA_FLAGS := -std=gnu++17 -I. -isystem $(LLAMA_FOLDER)/common -Wall -Wextra
$(TEMPLATE_OBJECT): calibrate/runtime/jinja.cpp calibrate/runtime/jinja.h $(LLAMA_LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $(JINJA_FLAGS) $(NOT_UNIQUE) -fPIC -c -o $@ $<

LLAMA_USERS := $(foreach source,$(call sources_in,calibrate,*.c) tests/tools/layer_logits.c \
    tests/calibrate/matrix_test.c, \
    $(call objects_of,$(source)) $(BUILD)/lint/$(source).ok)
$(LLAMA_USERS): | $(LLAMA_HEADER)
$(LLAMA_USERS): private INCLUDES += $(LLAMA_INCLUDES)

.PHONY: ggml-cuda ggml-vulkan
ggml-cuda ggml-vulkan: ggml-%: | $(LLAMA_HEADER)
	scripts/build-ggml-module.sh $* $(LLAMA_FOLDER) $(BUILD)/$@ $(BIN)

$(BUILD)/calibrate/text/documents.o: $(wildcard calibrate/text/*.jsonl)
$(BUILD)/tests/calibrate/matrix_test: private LDFLAGS += $(MODULE_FLAGS)
