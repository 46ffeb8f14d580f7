# `make lint` checks everything; `make lint FILES="a.c b.py"` only those files.

FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null))
FORMATTED := $(filter %.c %.h %.cpp %.cu %.cuh,$(FILES))
ANALYSED := $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c %.cpp,$(FILES)))
PYTHON_FILES := $(filter %.py,$(FILES))
TYPED_PYTHON := $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES := $(filter %.sh %.bash .ci/run,$(FILES))

.PHONY: lint

$(BUILD)/lint/%.c.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@echo "lint $<"
	@$(CC) $(COMPILE_FLAGS) $(ORACLE_INCLUDES) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(COMPILE_FLAGS) $(ORACLE_INCLUDES) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

$(BUILD)/lint/%.cpp.ok: %.cpp .clang-tidy | $(LLAMA_HEADER)
	@mkdir -p $(@D)
	@echo "lint $<"
	@$(CXX) $(JINJA_FLAGS) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(JINJA_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

lint: $(ANALYSED)
	$(if $(FORMATTED),@clang-format --dry-run --Werror $(FORMATTED))
	$(if $(PYTHON_FILES),@$(PYTHON) -m ruff check -q $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@$(PYTHON) -m ruff format -q --check $(PYTHON_FILES))
	$(if $(TYPED_PYTHON),@$(PYTHON) -m mypy $(TYPED_PYTHON))
	$(if $(SHELL_FILES),@shellcheck $(SHELL_FILES))
	@scripts/check-folder-order.sh

# The examples include the public header as an installed program would.
$(BUILD)/lint/docs/%.ok: INCLUDES += -Irun
