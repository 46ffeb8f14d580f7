# Gives registry.c the name of every `const struct family NAME_family`.

FAMILY_SOURCES := $(call sources_in,convert/families,*.c)
FAMILIES := $(shell sed -n 's/^const struct family \(.*_family\) = {$$/FAMILY(\1)/p' $(FAMILY_SOURCES))

%/families/registry.o %/families/registry.c.ok: COMPILE_FLAGS += '-DFAMILIES=$(FAMILIES)'
$(BUILD)/convert/families/registry.o: $(FAMILY_SOURCES)
