# SPDX-License-Identifier: GPL-2.0-only
# Formatting and static checks. FILES='a.c b.c' limits `make format` and `make tidy` to those.

TRACKED = $(wildcard $(shell git ls-files --cached --others --exclude-standard))
FILES ?= $(filter %.c %.h %.cc,$(TRACKED))
SHELL_FILES = $(sort $(filter %.sh %.bash %.bats,$(TRACKED)) \
	$(shell awk 'FNR == 1 && /^\#!.*sh$$/ { print FILENAME } { nextfile }' $(TRACKED)))
TIDY_FLAGS = $(PT_CPPFLAGS) -std=gnu11

.PHONY: lint format check-format check-includes checkpatch tidy shellcheck pyflakes

lint: check-format check-includes shellcheck pyflakes tidy

format:
	@clang-format -i $(FILES)

check-format:
	@clang-format --dry-run --Werror $(FILES)

check-includes:
	@scripts/check-includes

# Not part of lint: the script comes only with the kernel's source.
CHECKPATCH ?= checkpatch.pl
checkpatch:
	@$(CHECKPATCH) --no-tree --strict --quiet --file $(wildcard kernel/*.[ch])

shellcheck:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

# Only tests are written in Python.
pyflakes:
	@pyflakes3 $(filter %.py,$(TRACKED))

# A folder that needs other flags sets TIDY_FLAGS for its tidy/ targets.
tidy: $(addprefix tidy/,$(filter %.c %.cc,$(FILES)))

tidy/%.cc: TIDY_FLAGS = -D_GNU_SOURCE -std=gnu++17
tidy/%:
	@echo "  TIDY $*"
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics
