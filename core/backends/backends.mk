# Compiles each kernel of core/kernels/types/ once for each instruction set and GPU interface.
#
#   CUDA=0, VULKAN=0    leave a back end out; by default each is built if its compiler is found
#   OPENCL=0            the same; it needs no compiler
#   NATIVE=1            a quick build for this machine alone: its best instruction set, no GPU
#   make kernel-q4_k    checks that one kernel compiles as CUDA, GLSL and OpenCL C

KERNELS := $(sort $(basename $(notdir $(wildcard core/kernels/types/*.h))))
KERNEL_BUILD := $(BUILD)/kernels
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
GLSLC ?= $(shell command -v glslc)

ifneq ($(IS_ARM),)
INSTRUCTION_SETS := neon
else ifeq ($(NATIVE),1)
INSTRUCTION_SETS := $(lastword sse2 $(shell grep -m1 -ow -e avx2 -e avx512vl /proc/cpuinfo | \
    sed s/vl//))
else
INSTRUCTION_SETS := sse2 avx2 avx512
endif
FLAGS_avx2 := -mavx2 -mf16c
FLAGS_avx512 := -mavx512f -mavx512bw -mavx512dq -mavx512vl -mf16c

ifeq ($(NATIVE),1)
CUDA ?= 0
VULKAN ?= 0
OPENCL ?= 0
endif
CUDA ?= $(if $(NVCC),1,0)
VULKAN ?= $(if $(GLSLC),1,0)
OPENCL ?= 1

kernel_flags = -DKERNEL=$(1) -DKERNEL_FILE='"core/kernels/types/$(1).h"'
set_flags = -DINSTRUCTION_SET=$(1) $(FLAGS_$(1))

# What this build holds, for the tables in C. Rewritten only when it changes.
KERNEL_LIST := $(KERNEL_BUILD)/kernel_list.h
KERNEL_IDS := $(join $(KERNELS:%=%,),$(shell echo $(KERNELS:%=TYPE_%) | tr a-z A-Z))
$(KERNEL_LIST): always
	@mkdir -p $(@D)
	@printf '#define %s\n' 'KERNEL_BUILD "$(KERNEL_BUILD)"' \
	    'CUDA_DRIVER $(if $(filter 1,$(CUDA)),&cuda_driver,NULL)' \
	    'VULKAN_DRIVER $(if $(filter 1,$(VULKAN)),&vulkan_driver,NULL)' \
	    'OPENCL_DRIVER $(if $(filter 1,$(OPENCL)),&opencl_driver,NULL)' \
	    'EACH_INSTRUCTION_SET(X) $(foreach set,$(INSTRUCTION_SETS),X($(set)))' \
	    'EACH_KERNEL(X, extra) $(foreach id,$(KERNEL_IDS),X($(id),extra))' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
.PHONY: always

# The CPU. Following variables through unrolled vector code would double the time that -g takes.
SET_SOURCES := $(patsubst %,core/backends/cpu/%.c,batch floats kernel product rounder sweeper)
KERNEL_CFLAGS = $(patsubst -g,-g1,$(COMPILE_FLAGS))
define instruction_set_rules
$(KERNEL_BUILD)/$(1)/%.o: core/backends/cpu/%.c
	@mkdir -p $$(@D)
	$$(CC) $$(KERNEL_CFLAGS) $(call set_flags,$(1)) -MMD -MP -c -o $$@ $$<
$(KERNEL_BUILD)/$(1)/%.o: core/kernels/types/%.h
	@mkdir -p $$(@D)
	$$(CC) $$(KERNEL_CFLAGS) $(call set_flags,$(1)) $$(call kernel_flags,$$*) -MMD -MP -c -o $$@ \
	    core/backends/cpu/kernel.c
$(KERNEL_BUILD)/$(1)/%.rounder.o: core/kernels/types/%.h
	@mkdir -p $$(@D)
	$$(CC) $$(KERNEL_CFLAGS) $(call set_flags,$(1)) $$(call kernel_flags,$$*) -MMD -MP -c -o $$@ \
	    core/backends/cpu/rounder.c
endef
$(foreach set,$(INSTRUCTION_SETS),$(eval $(call instruction_set_rules,$(set))))
objects_in_sets = $(foreach set,$(INSTRUCTION_SETS),$(patsubst %,$(KERNEL_BUILD)/$(set)/%.o,$(1)))
TYPE_OBJECTS := $(call objects_in_sets,$(KERNELS) $(KERNELS:%=%.rounder))
SET_OBJECTS := $(call objects_in_sets,batch floats product sweeper) $(TYPE_OBJECTS)
$(KERNEL_BUILD)/avx2/product.o $(KERNEL_BUILD)/avx2/sweeper.o: KERNEL_CFLAGS += -mfma
$(call objects_in_sets,sweeper): INCLUDES += -I$(KERNEL_BUILD)
$(call objects_in_sets,sweeper): | $(KERNEL_LIST)

# CUDA: PTX, which the driver compiles for the card at hand. The kernels use nothing newer than
# Maxwell, so the PTX is relabelled for the cards and drivers that nvcc no longer names, provided
# that it still assembles.
NVCC_FLAGS := -fmad=false -ftz=true -I. -Wno-deprecated-gpu-targets -diag-suppress 177
OLD_PTX := -e 's/^\.version .*/.version 6.0/' -e 's/^\.target .*/.target sm_50/' \
    -e '/\.pragma "used_bytes_mask/d'
define compile_ptx
	@mkdir -p $(@D)
	$(NVCC) -ptx $(NVCC_FLAGS) $(call kernel_flags,$*) -MMD -MP -MT $@ -MF $@.d -o $@ $(1)
	@sed -i '1i // Ingot $*' $@
	@sed $(OLD_PTX) $@ >$@.old
	@if $(NVCC:nvcc=ptxas) -O0 -arch=sm_75 -o $@.cubin $@.old; then mv $@.old $@; \
	    else echo "$*: this CUDA kernel needs a driver as new as nvcc"; fi
	@rm -f $@.cubin $@.old
endef
$(KERNEL_BUILD)/cuda/%.ptx: core/kernels/types/%.h
	$(call compile_ptx,core/backends/cuda/kernel.cu)
$(KERNEL_BUILD)/cuda/sweep.ptx: $(KERNEL_BUILD)/cuda/%.ptx: core/backends/cuda/%.cu
	$(call compile_ptx,$<)

# Vulkan: SPIR-V, not optimised, since spirv-opt would reorder arithmetic. Drivers optimise it.
# NVIDIA's unrolls every loop whose bounds it knows, even against [[dont_unroll]], and then takes
# five times as long. So each loop but the UNROLL ones gets a start that no compiler can know.
HIDE_LOOP_STARTS := -e 's/(\[\[unroll\]\])\s*for /\1 for/g' \
    -e 's/for \(int \w+ =/& unknown_zero() +/g'
define compile_shader
	@mkdir -p $(@D)
	@printf '#version 450\n#extension GL_EXT_control_flow_attributes : require\n' >$@.comp
	@$(CC) -E -P -undef -x c -I. $(call kernel_flags,$*) -MMD -MP -MT $@ -MF $@.d $(1) >>$@.comp
	@sed -i -z -E $(2) -e '' $@.comp
	$(GLSLC) -O0 --target-env=vulkan1.1 -o $@ $@.comp
endef
$(KERNEL_BUILD)/vulkan/%.encode.spv: core/kernels/types/%.h
	$(call compile_shader,core/backends/vulkan/kernel.comp,$(HIDE_LOOP_STARTS))
$(KERNEL_BUILD)/vulkan/%.decode.spv: core/kernels/types/%.h
	$(call compile_shader,-DDECODER core/backends/vulkan/kernel.comp,$(HIDE_LOOP_STARTS))
$(KERNEL_BUILD)/vulkan/sweep.spv: core/backends/vulkan/sweep.comp
	$(call compile_shader,$<)

# OpenCL: source, which the driver compiles. Only the C preprocessor runs here.
define preprocess_opencl
	@mkdir -p $(@D)
	$(CC) -E -P -undef -x c -w -I. -DINGOT_OPENCL $(call kernel_flags,$*) -MMD -MP -MT $@ -MF $@.d \
	    -o $@ $(1)
endef
$(KERNEL_BUILD)/opencl/%.cl: core/kernels/types/%.h
	$(call preprocess_opencl,core/backends/opencl/kernel.cl)
$(KERNEL_BUILD)/opencl/sweep.cl: core/backends/opencl/sweep.cl
	$(call preprocess_opencl,$<)

kernel-%: $(addprefix $(KERNEL_BUILD)/,opencl/%.cl vulkan/%.encode.spv cuda/%.ptx)
	$(CLANG) -cl-std=CL1.2 -fsyntax-only $<
	@echo "$* compiles as OpenCL C, GLSL and CUDA"

$(BUILD)/core/backends/cuda/cuda.o: $(patsubst %,$(KERNEL_BUILD)/cuda/%.ptx,$(KERNELS) sweep)
$(BUILD)/core/backends/opencl/opencl.o: $(patsubst %,$(KERNEL_BUILD)/opencl/%.cl,$(KERNELS) sweep)
$(BUILD)/core/backends/vulkan/shaders.o: $(KERNELS:%=$(KERNEL_BUILD)/vulkan/%.encode.spv) \
    $(KERNELS:%=$(KERNEL_BUILD)/vulkan/%.decode.spv) $(KERNEL_BUILD)/vulkan/sweep.spv

ALL_HOST_SOURCES := $(filter-out $(SET_SOURCES),$(call sources_in,core/backends,*.c))
LEFT_OUT := $(if $(filter 1,$(CUDA)),,cuda) $(if $(filter 1,$(VULKAN)),,vulkan) \
    $(if $(filter 1,$(OPENCL)),,opencl)
HOST_SOURCES := $(filter-out $(foreach name,$(LEFT_OUT),core/backends/$(name)/%),$(ALL_HOST_SOURCES))
HOST_OBJECTS := $(call objects_of,$(HOST_SOURCES))
BACKEND_OBJECTS := $(HOST_OBJECTS) $(SET_OBJECTS)

BACKEND_LINT := $(patsubst %,$(BUILD)/lint/%.ok,$(ALL_HOST_SOURCES) $(SET_SOURCES))
$(HOST_OBJECTS) $(BACKEND_LINT): | $(KERNEL_LIST)
$(HOST_OBJECTS) $(BACKEND_LINT): INCLUDES += -I$(KERNEL_BUILD)
$(SET_SOURCES:%=$(BUILD)/lint/%.ok): INCLUDES += \
    $(call set_flags,$(firstword $(INSTRUCTION_SETS))) $(call kernel_flags,q8_0)
