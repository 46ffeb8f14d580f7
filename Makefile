# make            the programs, in bin/
# make test       every test (run `scripts/setup.sh test` once first)
# make test-posix some of them, on a build that uses nothing of Linux's own
# make sanitize   the tests under sanitizers; see also `make fuzz`
# make lint       formatting, static analysis and type checks
# make bench      speed, memory and quality beside llama.cpp
# make install    honours PREFIX, DESTDIR and PROGRAM_PREFIX
# make dist, deb  a source tarball and a Debian package, in build/

ifeq ($(filter shortest-stem,$(.FEATURES)),)
$(error this make is too old; on macOS, run scripts/setup.sh and then use gmake)
endif

BUILD ?= build
BIN ?= bin
INGOT_ORACLES ?= $(HOME)/.cache/ingot/oracles
PYTHON := $(INGOT_ORACLES)/bin/python
export INGOT_ORACLES

# In dependency order: a folder includes only itself and those before it.
LIBRARY_FOLDERS := core remote gguf quantize convert calibrate validate run
PACKAGES := libcurl libcjson libxxhash zlib yaml-0.1 libpcre2-8 libutf8proc libcrypto

include core/system/system.mk

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
# Without contraction every compiler and processor rounds alike, so all give the same bytes.
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -ffp-contract=off $(OPENMP)
INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
COMPILE_FLAGS = $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(SYSTEM_LIBRARIES)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(DROP_UNUSED) -o $@ $^ $(LLAMA_LIBRARY) $(LIBRARIES)

sources_in = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))

LIBRARY_SOURCES := $(SYSTEM_SOURCES) \
    $(filter-out core/backends/% core/system/%,$(call sources_in,$(LIBRARY_FOLDERS),*.c))
CLI_SOURCES := $(filter-out cli/programs/%,$(call sources_in,cli,*.c))
PROGRAMS := $(patsubst cli/programs/%.c,$(BIN)/%,$(wildcard cli/programs/*.c))
LIBRARY := $(BUILD)/libingot.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(PROGRAMS)

# Sets BACKEND_OBJECTS: the kernels, compiled once for each instruction set and GPU interface.
-include core/backends/backends.mk
include convert/families/families.mk
include calibrate/calibrate.mk

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects_of,$(LIBRARY_SOURCES)) $(BACKEND_OBJECTS) $(TEMPLATE_OBJECT)
$(BUILD)/libcli.a: $(call objects_of,$(CLI_SOURCES))
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(BIN)/%: $(BUILD)/cli/programs/%.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(MODULE_FLAGS)

clean:
	rm -rf $(BUILD) $(BIN)

include scripts/install.mk
include tests/tests.mk
include scripts/lint.mk

.PHONY: lint-system-calls
lint: lint-system-calls
lint-system-calls:
	$(if $(FORMATTED),@scripts/check-system-calls.sh $(FORMATTED))

-include $(call sources_in,$(BUILD),*.d)
