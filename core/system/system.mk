# Chooses the files that implement core/system/system.h.
#
#   SYSTEM=linux, macos or posix    by default, the one that the compiler builds for

MACHINE := $(shell $(CC) -dumpmachine)
IS_APPLE := $(findstring -apple-,$(MACHINE))
SYSTEM ?= $(if $(IS_APPLE),macos,$(if $(findstring linux,$(MACHINE)),linux,posix))
SYSTEM_SOURCES := $(foreach name,$(notdir $(wildcard core/system/posix/*.c)), \
    $(firstword $(wildcard core/system/$(SYSTEM)/$(name)) core/system/posix/$(name)))
