# tests/**/*_test.c   a cmocka program each, linked with libingot and tests/support/*.c
# tests/tools/*.c     probes that the Python tests run, linked with libingot
# tests/oracles/*.c   probes linked with llama.cpp's libraries alone
# tests/shims/*.c     libraries that the Python tests preload, to make the system fail
# tests/**/test_*.py  the programs as users run them, against the oracles

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call sources_in,tests,*_test.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
ORACLE_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/oracles/*.c))
SHIMS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/shims/*.c))
TEST_SUPPORT := $(call objects_of,$(wildcard tests/support/*.c))
# The oracle is llama.cpp 1.0, as scripts/setup.sh builds it.
ORACLE_INCLUDES := $(addprefix -isystem $(INGOT_ORACLES)/llama.cpp/,include ggml/include tools/mtmd)
PEER := $(INGOT_ORACLES)/peer/bin
llama_libraries_in = -L$(1) -Wl,-rpath,$(1) -Wl,--allow-shlib-undefined -lllama -lggml -lggml-base
ORACLE_LIBRARIES := $(call llama_libraries_in,$(PEER))
# The same probe, linked with b9222, shows that older runtimes still load what they can.
B9222_LOGITS := $(BUILD)/tests/oracles/b9222_logits

.PHONY: test test-installs test-programs unit-tests bench

$(UNIT_TESTS): %: %.o $(TEST_SUPPORT) $(BUILD)/libcli.a $(LIBRARY)
	$(LINK) -lcmocka

$(TEST_TOOLS): %: %.o $(BUILD)/libcli.a $(LIBRARY)
	$(LINK)

# Tests and tools named ggml_* are linked with libggml too.
GGML_USERS := $(foreach program,$(UNIT_TESTS) $(TEST_TOOLS), \
    $(if $(filter ggml_%,$(notdir $(program))),$(program)))
$(GGML_USERS:%=%.o): INCLUDES += $(ORACLE_INCLUDES)
$(GGML_USERS): LIBRARIES += $(PEER)/libggml-base.so -Wl,-rpath,$(PEER) -Wl,--allow-shlib-undefined
$(GGML_USERS:%=%.o): tests/tests.mk

include tests/core/backends/tests.mk

$(BUILD)/tests/oracles/mtmd_%: ORACLE_LIBRARIES += -lmtmd

BUILD_ORACLE = $(CC) -std=gnu11 -D_GNU_SOURCE -O2 $(WARNINGS) $(ORACLE_INCLUDES) -o $@ $< \
    $(ORACLE_LIBRARIES) -lm

$(ORACLE_TOOLS): $(BUILD)/%: %.c tests/tests.mk
	@mkdir -p $(@D)
	$(BUILD_ORACLE)

# After the system's folders, so that the oracles' copies of other libraries' headers lose.
$(B9222_LOGITS): ORACLE_INCLUDES := -idirafter $(INGOT_ORACLES)/include
$(B9222_LOGITS): ORACLE_LIBRARIES := $(call llama_libraries_in,$(INGOT_ORACLES)/lib)
$(B9222_LOGITS): tests/oracles/llama_logits.c
	@mkdir -p $(@D)
	$(BUILD_ORACLE)

$(SHIMS): $(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 $(WARNINGS) -shared -fPIC -o $@ $<

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS) $(ORACLE_TOOLS) $(B9222_LOGITS) $(SHIMS)

unit-tests: $(UNIT_TESTS)
	@for program in $^; do $$program || exit; done

test: test-programs unit-tests
	$(PYTHON) -m pytest -q -n auto --dist loadfile

INSTALL_ROOT ?= $(dir $(INGOT_ORACLES))install-root
# In this order: the later ways add compilers to the bare system.
WAYS ?= wheel deb pip_and_git tarball git_with_clang aarch64
test-installs: deb dist
	INGOT_BIN=$(BIN) tests/run/clean_installs.sh $(INSTALL_ROOT) \
	    $(BUILD)/ingot_$(VERSION)_*.deb $(BUILD)/ingot-$(VERSION).tar.gz $(WAYS)

bench: test-programs
	$(PYTHON) -m scripts.bench $(BENCH)

include tests/sanitizers.mk
include tests/core/system/tests.mk
