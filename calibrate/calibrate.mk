# libllama is opened at run time, by `calibrate` and `validate --kld` alone; the build needs only its
# headers. They are sought under LLAMA_PREFIX, then by pkg-config, then among the test oracles.
# Without them (or with LLAMA_PREFIX=none) those two features say what to install.

LLAMA_PREFIX ?= $(or $(shell $(PKG_CONFIG) --variable=prefix llama 2>/dev/null),$(INGOT_ORACLES))
LLAMA_HEADER := $(firstword $(wildcard $(LLAMA_PREFIX)/include/llama.h))
LLAMA_LIBRARY := $(firstword $(wildcard $(LLAMA_PREFIX)/lib*/libllama.so \
    $(LLAMA_PREFIX)/lib/*/libllama.so))
LLAMA_FLAGS := -DLLAMA_FOLDER='"$(abspath $(dir $(LLAMA_LIBRARY)))"' \
    $(if $(LLAMA_HEADER),-DHAS_LLAMA -idirafter $(dir $(LLAMA_HEADER)))

# Rewritten only when it changes.
$(BUILD)/llama_flags: always
	@mkdir -p $(@D)
	@echo $(LLAMA_FLAGS) | cmp -s - $@ || echo $(LLAMA_FLAGS) >$@

LLAMA_USERS := $(foreach name,library llama runtime, \
    $(BUILD)/calibrate/$(name).o $(BUILD)/lint/calibrate/$(name).c.ok)
$(LLAMA_USERS): $(BUILD)/llama_flags $(LLAMA_HEADER)
$(LLAMA_USERS): private INCLUDES += $(LLAMA_FLAGS)
LIBRARY_SOURCES := $(filter-out calibrate/$(if $(LLAMA_HEADER),no_runtime,runtime).c \
    $(if $(LLAMA_HEADER),,calibrate/llama.c),$(LIBRARY_SOURCES))
