# device_test runs against stand-in drivers. It is linked with them, so they are what it loads.
MOCKS := $(BUILD)/tests/core/backends/mocks
DEVICE_TEST := $(BUILD)/tests/core/backends/device_test

$(MOCKS)/lib%.so.1: tests/core/backends/mocks/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) -fPIC -shared -MMD -MP -Wl,-soname,$(@F) -o $@ $< \
	    -DREAL_LOADER='"$(shell $(CC) -print-file-name=libvulkan.so.1)"'

$(DEVICE_TEST): | $(MOCKS)/libcuda.so.1 $(MOCKS)/libvulkan.so.1
$(DEVICE_TEST): private LIBRARIES += -Wl,--no-as-needed $(MOCKS)/libcuda.so.1 \
    $(MOCKS)/libvulkan.so.1 -Wl,-rpath,'$$ORIGIN/mocks'
$(DEVICE_TEST).o $(BUILD)/lint/tests/core/backends/device_test.c.ok: | $(KERNEL_LIST)
$(DEVICE_TEST).o $(BUILD)/lint/tests/core/backends/device_test.c.ok: INCLUDES += -I$(KERNEL_BUILD)

# kernel_check with the C library alone, for a cross compiler, which has no others.
BARE_SOURCES := tests/tools/kernel_check.c validate/kernels.c validate/kernel_samples.c \
    core/types.c $(addprefix core/support/,arena.c context.c error.c text.c unicode.c)
$(BUILD)/kernel_check: $(BARE_SOURCES) $(BACKEND_OBJECTS)
	$(CC) $(COMPILE_FLAGS) -DXXH_INLINE_ALL -idirafter /usr/include $(LDFLAGS) -o $@ $^ -lm
