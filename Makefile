# A thin front for CMake. `make` installs nothing outside this folder; the other goals install
# what they need first.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING $(2) && cmake --build $(1) --parallel $(JOBS)

# $(call build_tests,MODE) and $(call build_sanitized,MODE): the second is under ASan and UBSan.
build_tests = $(call build,build,$(TESTING) -DRANKLE_TEST_MODE=$(1))
build_sanitized = $(call build,build-sanitized,$(TESTING) -DRANKLE_TEST_MODE=$(1) -DRANKLE_SANITIZE=ON \
	-DRANKLE_PLAIN_BUILD="$(CURDIR)/build")
NPM_CI = npm ci --no-audit --no-fund --ignore-scripts
TESTING = -DRANKLE_TESTS=ON -DRANKLE_WERROR=ON
# Much of a test's time is waiting.
CTEST = ctest --output-on-failure --parallel $$(($(JOBS) + 1))

.PHONY: all dist conda deb demo test long-tests lint-and-sanitized-build test-full test-gpu bench clean

all: node_modules/.package-lock.json
	$(call build,build)

# The page's libraries. Without Node or a network, the rest is built.
node_modules/.package-lock.json: package-lock.json
	-! command -v npm >/dev/null || $(NPM_CI) --fetch-retries=0 --fetch-timeout=20000

dist:
	scripts/dist

conda:
	rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build-conda

deb: node_modules/.package-lock.json
	$(call build,build-deb,-DCMAKE_INSTALL_PREFIX=/usr)
	cd build-deb && cpack

demo:
	scripts/install-deps demo
	$(call build,build)
	scripts/demo

test:
	scripts/install-deps test
	$(NPM_CI)
	$(call build_tests,quick)
	$(MAKE) --jobs 2 --output-sync=target long-tests lint-and-sanitized-build
	cd build-sanitized && $(CTEST) --label-exclude long
	@scripts/skipped-tests build build-sanitized

# These two run side by side. The second uses the time in which the tests wait.
long-tests:
	cd build && $(CTEST) --label-regex long

lint-and-sanitized-build:
	nice scripts/lint quick
	MAKEFLAGS=--no-print-directory nice sh -c '$(call build_sanitized,quick)'

test-full:
	scripts/install-deps test-full
	scripts/install-tools test-full
	$(NPM_CI)
	$(call build_tests,slow)
	$(call build_sanitized,slow)
	scripts/lint slow
	scripts/fuzz
	cd build && $(CTEST)
	cd build-sanitized && $(CTEST)
	tests/packages
	@scripts/skipped-tests build

# A machine that cannot build Rankle is given the folder that scripts/dist makes. These tests use
# only cuda-gdb, so the folder needs no gdb.
RECORDINGS ?= build-dist/recordings
test-gpu:
	test -d build-dist/rankle -a ! -d build-dist/build || scripts/dist --without-gdb
	python3 tests/gpu/on_hardware.py build-dist/rankle/bin/rankle $(RECORDINGS)

bench:
	scripts/install-deps bench
	scripts/install-tools bench
	$(NPM_CI)
	$(call build,build)
	cmake --build build --target many_nodes many_ranks patch_coverage
	python3 -m bench $(BENCH)

clean:
	rm -rf build build-sanitized build-fuzz build-dist build-conda build-deb
