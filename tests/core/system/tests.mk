# make test-posix    builds with Clang and core/system/posix alone, and runs the tests that lean on
#                    the system: writing, resuming, editing, fetching and calibrating in a child

POSIX := $(BUILD)/posix
POSIX_BUILD := SYSTEM=posix CC=$(CLANG) CFLAGS='-O1 -Wno-pass-failed' BUILD=$(POSIX) BIN=$(POSIX)/bin \
    NATIVE=1 INSTRUCTION_SETS=$(firstword $(INSTRUCTION_SETS))
POSIX_UNIT_TESTS := $(addprefix $(POSIX)/tests/core/,system/system_test kernels/golden_test)
POSIX_TESTS := tests/gguf/test_writer.py tests/cli/test_gguf.py tests/remote/test_programs.py \
    tests/calibrate/test_quick.py
# Left out: what takes long, and what needs holes in files or shared blocks, which POSIX lacks.
POSIX_CHOICE := (not test_quick or cannot_be_run) and not kills and not where_the_disk_can

.PHONY: test-posix
test-posix: $(LLAMA_LIBRARY)
	@$(MAKE) -s $(POSIX_BUILD) all $(POSIX_UNIT_TESTS) $(SHIMS:$(BUILD)/%=$(POSIX)/%)
	@for program in $(POSIX_UNIT_TESTS); do $$program || exit; done
	INGOT_BUILD=$(POSIX) INGOT_BIN=$(POSIX)/bin $(PYTEST) $(POSIX_TESTS) -k '$(POSIX_CHOICE)'
