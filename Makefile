# A thin front for CMake. BUILD names the build directory, and CMAKE_FLAGS configures it.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Debian's own, which sees the packages that tools/setup installs.
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory

# Ninja is quicker. The variable has no say over a directory that is configured already.
compile = if command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi; \
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS) $(1) >/dev/null && \
	if [ -e $(BUILD)/Makefile ]; then quiet=-s; else quiet=$$(ninja -h 2>&1 | grep -o -e --quiet); fi && \
	cmake --build $(BUILD) --parallel $(JOBS) -- $$quiet $(2)

.PHONY: all setup demo test test-guests test-packages fuzz bench soak lint format install \
	package clean with-tests

all:
	@command -v cmake >/dev/null || { echo "cmake is missing: run 'make setup'" >&2; exit 1; }
	@$(call compile)

setup:
	@tools/setup build

demo: setup
	@$(call compile)
	$(BUILD)/tacho record -o $(BUILD)/demo.data -- $(BUILD)/workloads/split 2000
	$(BUILD)/tacho report -i $(BUILD)/demo.data -g caller --stdio --no-pager
	$(BUILD)/tacho flame -i $(BUILD)/demo.data -o $(BUILD)/demo.html

with-tests:
	@tools/setup test
	@tools/setup-node
	@$(call compile,-DTACHO_TESTS=ON)

# Many tests spend their time waiting, so two run for each core.
test: with-tests
	TACHO_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest tests -n $$((2 * $(JOBS))) $(PYTEST_FLAGS)

# One worker for each architecture.
test-guests: with-tests
	@tools/setup guests
	TACHO_BUILD=$(abspath $(BUILD)) CMAKE_FLAGS='$(CMAKE_FLAGS)' \
		$(PYTHON) -m pytest tests/guests -n 2 --dist loadgroup $(PYTEST_FLAGS)

test-packages: with-tests
	TACHO_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest tests/cli/test_packages.py -m packages $(PYTEST_FLAGS)

# FUZZ_SECONDS for each target, or FUZZ_RUNS with fixed dice, which are too few to repay optimising.
FUZZ_SECONDS ?= 300
fuzz_flags = -DCMAKE_C_COMPILER=clang -DTACHO_SANITIZE=address,undefined,fuzzer-no-link \
	-DTACHO_SANITIZE_LEVEL=$(if $(FUZZ_RUNS),0,1)
fuzz: override BUILD := $(BUILD)-fuzz
fuzz:
	@tools/setup test
	@$(call compile,$(fuzz_flags),fuzzer)
	$(PYTHON) tests/fuzz/run.py $(BUILD) --jobs $(JOBS) \
		$(if $(FUZZ_RUNS),--runs $(FUZZ_RUNS),--seconds $(FUZZ_SECONDS)) $(FUZZ_TARGETS)

bench: with-tests
	$(PYTHON) bench/run.py $(BUILD) $(BENCH_FLAGS)

soak: all
	$(PYTHON) bench/soak.py $(BUILD) $(SOAK_FLAGS)

lint: with-tests
	@tools/setup lint
	tools/lint $(BUILD)

format:
	tools/lint --format

install: setup
	@$(call compile)
	cmake --install $(BUILD) --prefix '$(PREFIX)'

package:
	@tools/setup package
	@$(call compile)
	@cmake --build $(BUILD) --target tacho-standalone
	@cd $(BUILD) && if command -v dpkg >/dev/null; then umask 022 && cpack; else echo "No .deb without dpkg." >&2; fi

clean:
	rm -rf $(BUILD)
