# make wheel          build/wheels/ingot-*.whl, with the libraries that it needs
# make python-library what pip's build asks for (python/build_hook.py)
#
# The package holds one shared library. Beside ingot.h's functions it has each program's main, as
# ingot_main_NAME, since six programs would be six more copies of the kernels.

# Needs hatchling, auditwheel and patchelf.
WHEEL_PYTHON ?= $(PYTHON)
PYTHON_LIBRARY := $(BUILD)/python/libingot.so
MAINS := $(PROGRAM_NAMES:%=$(BUILD)/python/%.o)

.PHONY: wheel python-library

$(MAINS): $(BUILD)/python/%.o: cli/programs/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) -Dmain=ingot_main_$* -Wno-missing-prototypes -MMD -MP -c -o $@ $<

$(PYTHON_LIBRARY): $(BUILD)/run/ingot.o $(MAINS) $(BUILD)/libcli.a $(LIBRARY)
	echo '{ global: ingot_*; local: *; };' >$@.map
	$(LINK) -shared -s -Wl,-z,defs,--version-script=$@.map
	install -m 644 $(LLAMA_FOLDER)/LICENSE $(@D)/LICENSE.llama.cpp

python-library: $(PYTHON_LIBRARY)

# The wheel's name depends on the C library that it is built against.
$(BUILD)/wheels/.stamp: $(PYTHON_LIBRARY) pyproject.toml $(call sources_in,python,*.py)
	PATH="$(dir $(WHEEL_PYTHON)):$$PATH" $(WHEEL_PYTHON) python/make_wheel.py $(BUILD)
	@touch $@

wheel test test-installs: $(BUILD)/wheels/.stamp
