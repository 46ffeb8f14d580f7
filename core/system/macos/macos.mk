# What differs on macOS. It needs Xcode's command line tools, and what scripts/setup.sh takes from
# Homebrew: the libraries, and the GNU tools that the build's scripts use.

HOMEBREW_PREFIX ?= /opt/homebrew
from_homebrew = $(subst $() ,:,$(patsubst %,$(HOMEBREW_PREFIX)/opt/%/$(2),$(1)))
export PATH := $(call from_homebrew,coreutils gnu-sed gnu-tar,libexec/gnubin):$(PATH)
# The system's own libcurl does not use OpenSSL.
export PKG_CONFIG_PATH := $(PKG_CONFIG_PATH):$(call from_homebrew,curl openssl@3,lib/pkgconfig)

# Apple's Clang can compile OpenMP, but comes without its library.
OPENMP_PREFIX ?= $(HOMEBREW_PREFIX)/opt/libomp
OPENMP := -Xpreprocessor -fopenmp -isystem $(OPENMP_PREFIX)/include
SYSTEM_LIBRARIES := -L$(OPENMP_PREFIX)/lib -lomp -lc++ -liconv
# Some of the flags for a shared library mean nothing here.
override CPPFLAGS += -Wno-unused-command-line-argument
DROP_UNUSED := -Wl,-dead_strip
# ggml's modules for CUDA and Vulkan do not apply.
MODULE_FLAGS :=
VULKAN ?= 0

link_showing_only = $(CC) -r -nostdlib '-Wl,-exported_symbol,_$(1)' -o $(2) $(3)
LLAMA_MAKEFILES := calibrate/runtime/llama-macos.mk calibrate/runtime/llama.mk
LLAMA_ARCHIVE := libllama-macos.a
