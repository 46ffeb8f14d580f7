# Chooses the files that implement core/system/system.h, and says how the system links.
#
#   SYSTEM=linux, macos or posix    by default, the one that the compiler builds for

MACHINE := $(shell $(CC) -dumpmachine)
IS_APPLE := $(findstring -apple-,$(MACHINE))
IS_ARM := $(filter aarch64% arm64%,$(MACHINE))
SYSTEM ?= $(if $(IS_APPLE),macos,$(if $(findstring linux,$(MACHINE)),linux,posix))
SYSTEM_SOURCES := $(foreach name,$(notdir $(wildcard core/system/posix/*.c)), \
    $(firstword $(wildcard core/system/$(SYSTEM)/$(name)) core/system/posix/$(name)))

ifneq ($(IS_APPLE),)
include core/system/macos/macos.mk
else
OPENMP := -fopenmp
SYSTEM_LIBRARIES := -fopenmp -lstdc++ -ldl -lm
DROP_UNUSED := -Wl,--as-needed,--gc-sections
# A module finds ggml in the program, and the program finds modules beside itself or in lib/ingot.
MODULE_FLAGS := '-Wl,--export-dynamic-symbol=ggml_*' '-Wl,-rpath,$$ORIGIN:$$ORIGIN/../lib/ingot'
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
# $(call link_showing_only,PATTERN,OBJECT,INPUTS): one object, whose other names are private.
link_showing_only = $(CC) -r -nostdlib -Wl,--force-group-allocation -o $(2) $(3) && \
    $(OBJCOPY) --wildcard --keep-global-symbol='$(1)' $(2)
# The first is run.
LLAMA_MAKEFILES := calibrate/runtime/llama.mk
LLAMA_ARCHIVE := libllama.a
endif

# The analyser lacks Apple's headers.
$(BUILD)/lint/core/system/macos/%.c.ok: ;
