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
$(BUILD)/lint/tests/core/backends/device_test.c.ok: | $(KERNEL_LIST)
$(BUILD)/lint/tests/core/backends/device_test.c.ok: INCLUDES += -I$(KERNEL_BUILD)

ifeq ($(CUDA),1)
$(DEVICE_TEST).o: | $(KERNEL_LIST)
$(DEVICE_TEST).o: INCLUDES += -I$(KERNEL_BUILD)
else
# The stand-in for CUDA reads only a kernel's label. So without nvcc, the test gets a CUDA back end
# of its own, whose kernels are just their labels.
LABELLED := $(MOCKS)/labelled
$(LABELLED)/kernel_list.h: $(KERNEL_LIST)
	@mkdir -p $(@D)/cuda
	@for name in $(KERNELS) sweep; do echo "// Ingot $$name" >$(@D)/cuda/$$name.ptx; done
	@sed -e 's|$(KERNEL_BUILD)|$(@D)|' -e 's/CUDA_DRIVER NULL/CUDA_DRIVER \&cuda_driver/' $< >$@
$(LABELLED)/%.o: core/backends/%.c $(LABELLED)/kernel_list.h
	$(CC) $(COMPILE_FLAGS) -I$(LABELLED) -MMD -MP -c -o $@ $<
$(DEVICE_TEST).o: $(LABELLED)/kernel_list.h
$(DEVICE_TEST).o: private INCLUDES += -I$(LABELLED)
$(DEVICE_TEST): private LDFLAGS += $(LABELLED)/device.o $(LABELLED)/cuda/cuda.o
$(DEVICE_TEST): | $(LABELLED)/device.o $(LABELLED)/cuda/cuda.o
endif

# kernel_check with the C library alone, for a cross compiler, which has no others.
BARE_SOURCES := tests/tools/kernel_check.c validate/kernels.c validate/kernel_samples.c \
    $(SYSTEM_SOURCES) core/tensors/types.c \
    $(addprefix core/support/,arena.c context.c error.c text.c)
$(BUILD)/kernel_check: $(BARE_SOURCES) $(BACKEND_OBJECTS)
	$(CC) $(COMPILE_FLAGS) -DXXH_INLINE_ALL -idirafter /usr/include $(LDFLAGS) -o $@ $^ -lm
