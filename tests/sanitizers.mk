# make fuzz             tests/fuzz/*_fuzz.c under libFuzzer; honours FUZZ, FUZZ_SECONDS, FUZZ_JOBS
# make sanitize         the tests under ASan and UBSan, and the threaded ones under TSan
# make sanitize-quick   what CI has time for, of both
#
# The kernels of core/kernels/types/ are slow to compile, and reach their callers' memory only
# through batch.c. So both builds take those objects from the ordinary one.

CLANG ?= clang
FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
ASAN := $(BUILD)/asan
TSAN := $(BUILD)/tsan
SANITIZED_FLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -Wno-pass-failed

.PHONY: fuzz fuzzers sanitize sanitize-quick sanitize-threads asan-quick asan-whole

# AddressSanitizer and UndefinedBehaviorSanitizer, with the coverage that libFuzzer steers by.
ASAN_SET := $(firstword $(INSTRUCTION_SETS))
ASAN_KERNELS := $(filter $(KERNEL_BUILD)/$(ASAN_SET)/%,$(TYPE_OBJECTS))
ASAN_FLAGS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
ASAN_BUILD := CC=$(CLANG) BUILD=$(ASAN) BIN=$(ASAN)/bin CUDA=0 VULKAN=0 OPENCL=0 \
    INSTRUCTION_SETS=$(ASAN_SET) TYPE_OBJECTS='$(ASAN_KERNELS)' CFLAGS='$(SANITIZED_FLAGS) $(ASAN_FLAGS)'
# LeakSanitizer can misjudge where glibc keeps a library's thread-local data, and then crashes.
LEAK_OPTIONS := intercept_tls_get_addr=0
RUN_FUZZERS := ASAN_OPTIONS=$(LEAK_OPTIONS) UBSAN_OPTIONS=print_stacktrace=1 $(PYTHON) -m tests.fuzz
in_asan = $(patsubst $(BUILD)/%,$(ASAN)/%,$(1))

FUZZERS := $(FUZZ:%=$(BUILD)/tests/fuzz/%_fuzz)
$(FUZZERS): %: %.o $(BUILD)/libcli.a $(LIBRARY)
	$(LINK) -fsanitize=fuzzer

QUICK_UNIT_TESTS := $(filter-out $(BUILD)/tests/core/kernels/% $(BUILD)/tests/core/backends/%, \
    $(UNIT_TESTS))
QUICK_TESTS := tests/cli/test_mishaps.py tests/gguf/test_reader.py \
    tests/convert/families/test_refusals.py

# Each goal extends the one before, so that no two makes are ever at work in one folder.
fuzzers: $(ASAN_KERNELS)
	@$(MAKE) -s $(ASAN_BUILD) $(call in_asan,$(FUZZERS))
asan-quick: fuzzers
	@$(MAKE) -s $(ASAN_BUILD) all $(call in_asan,$(QUICK_UNIT_TESTS) $(SHIMS))
asan-whole: asan-quick
	@$(MAKE) -s $(ASAN_BUILD) test-programs

# ThreadSanitizer, on the code that threads share; the rest comes from the ordinary archives.
THREADED_SOURCES := $(wildcard core/stream/*.c remote/*.c) core/sources/bytes.c core/sources/file.c core/tensors/stored.c \
    $(patsubst %,core/support/%.c,arena context error) core/backends/device.c core/backends/queue.c \
    $(patsubst %,gguf/%.c,destination direct journal partial write_back writer) \
    $(wildcard calibrate/quick/*.c) cli/program.c cli/progress.c
THREADED_PROGRAMS := $(addprefix $(TSAN)/,cli/programs/quantize tests/tools/remote_read \
    tests/core/stream/stream_test)

$(TSAN)/%.o: %.c | $(KERNEL_LIST) $(LLAMA_HEADER)
	@mkdir -p $(@D)
	@$(CLANG) $(COMPILE_FLAGS) -I$(KERNEL_BUILD) $(LLAMA_INCLUDES) $(SANITIZED_FLAGS) \
	    -fsanitize=thread -MMD -MP -c -o $@ $<
$(THREADED_PROGRAMS): %: %.o $(THREADED_SOURCES:%.c=$(TSAN)/%.o) $(TEST_SUPPORT) \
    $(BUILD)/libcli.a $(LIBRARY)
	@$(CLANG) -fsanitize=thread -o $@ $^ $(LLAMA_LIBRARY) $(LIBRARIES) -lcmocka

# Runs $(2) on the build in $(1). A report fails it even if a test expected the program to fail.
# Archer tells ThreadSanitizer of OpenMP's barriers. LLVM's OpenMP leaks when a team that it has
# kept grows, so it keeps none.
report_options = exitcode=99:log_path=$(abspath $(1))/reports/report
define sanitized
	@rm -rf $(1)/reports && mkdir $(1)/reports
	@export INGOT_BUILD=$(1) INGOT_BIN=$(1)/bin OMP_WAIT_POLICY=passive KMP_HOT_TEAMS_MAX_LEVEL=0 \
	    OMP_TOOL_LIBRARIES=$$($(CLANG) -print-resource-dir)/../../libarcher.so \
	    ASAN_OPTIONS=$(LEAK_OPTIONS):$(report_options) \
	    UBSAN_OPTIONS=$(report_options):print_stacktrace=1 \
	    TSAN_OPTIONS=$(report_options):ignore_noninstrumented_modules=1; \
	    ($(2)); status=$$?; ! grep -rh '' $(1)/reports && exit $$status
endef
run_each = for program in $(call in_asan,$(1)); do $$program || exit; done
PYTEST = $(PYTHON) -m pytest -q

sanitize-threads: $(THREADED_PROGRAMS)
	$(call sanitized,$(TSAN),$(TSAN)/tests/core/stream/stream_test && \
	    OMP_NUM_THREADS=4 INGOT_BIN=$(TSAN)/cli/programs $(PYTEST) tests/remote/test_programs.py \
	    tests/remote/test_ranges.py -k 'quantized or threads or one_request_in_five')

fuzz: fuzzers
	@$(RUN_FUZZERS) --seconds $(FUZZ_SECONDS) $(FUZZ_JOBS:%=--jobs %) \
	    $(call in_asan,$(FUZZERS))

sanitize-quick: asan-quick sanitize-threads
	@$(RUN_FUZZERS) $(call in_asan,$(FUZZERS))
	$(call sanitized,$(ASAN),$(call run_each,$(QUICK_UNIT_TESTS)); \
	    $(PYTEST) -n auto $(QUICK_TESTS))

sanitize: asan-whole sanitize-threads
	$(call sanitized,$(ASAN),$(call run_each,$(UNIT_TESTS)); \
	    $(PYTEST) -n auto --dist loadfile -m 'not ordinary_build')
