# make install, uninstall, dist and deb.

PREFIX ?= /usr/local
PROGRAM_PREFIX ?= ingot-
VERSION := $(shell sed -n 's/^\#define INGOT_VERSION "\(.*\)"/\1/p' core/version.h)
PROGRAM_NAMES := $(notdir $(PROGRAMS))
STAGE := $(BUILD)/stage

.PHONY: install uninstall dist deb

include run/library.mk
include python/python.mk

# Only the ingot_* names stay global, so that none of ours can collide with a user's.
$(BUILD)/public/libingot.a: $(BUILD)/run/ingot.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call link_showing_only,ingot_*,$(@D)/ingot.o,$^ $(LLAMA_LIBRARY))
	rm -f $@ && $(AR) qcs $@ $(@D)/ingot.o

# $(call install_under,DESTDIR,PREFIX,PROGRAM_PREFIX)
install_under = PREFIX="$(2)" PROGRAM_PREFIX="$(3)" VERSION=$(VERSION) PACKAGES="$(PACKAGES)" \
    SYSTEM_LIBRARIES="$(SYSTEM_LIBRARIES)" LLAMA_LICENSE="$(LLAMA_FOLDER)/LICENSE" \
    scripts/install.sh "$(1)$(2)" $^

install: $(BUILD)/public/libingot.a $(PROGRAMS)
	$(call install_under,$(DESTDIR),$(PREFIX),$(PROGRAM_PREFIX))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf share/doc/ingot share/ingot lib/ingot include/ingot.h lib/libingot.a \
	    lib/pkgconfig/ingot.pc $(foreach name,$(PROGRAM_NAMES:%=$(PROGRAM_PREFIX)%), \
	    bin/$(name) share/man/man1/$(name).1 share/bash-completion/completions/$(name))

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=ingot-$(VERSION)/ -o $(BUILD)/ingot-$(VERSION).tar.gz HEAD

deb: $(BUILD)/public/libingot.a $(PROGRAMS)
	rm -rf $(STAGE)
	$(call install_under,$(STAGE),/usr,ingot-)
	scripts/make-deb.sh $(STAGE) $(VERSION) $(BUILD)
