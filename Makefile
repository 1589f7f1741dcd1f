PYTHON ?= python3
BIN := .venv/bin
# uv takes seconds where pip takes over a minute, but only pip knows of a mirror in pip's own settings.
install = $(BIN)/uv pip install -q --python .venv -e $(1) || $(BIN)/pip install -q -e $(1)
apt := apt-get install -qq -y --no-install-recommends
SYNAPSE := matrix-synapse>=1.163,<2

.PHONY: run demo test test-slow limits lint bench test-live browser postgres synapse dovecot screenshots simulate planted
.PHONY: chaos chaos-telegram chaos-matrix chaos-mail bench-peers compare test-install fuzz

run: .venv/.installed
	@$(BIN)/turnkeeper serve

demo: .venv/.installed
	@$(BIN)/turnkeeper demo

# uv installs no bytecode, so unless it may be written, every worker compiles every library again.
test: .venv/.installed-dev browser postgres synapse dovecot
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 3 --slow=skip

test-slow: .venv/.installed-dev browser postgres synapse dovecot
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --slow=only

test-install: .venv/.installed-dev
	INSTALL_PYTHON="$$($(PYTHON) -c 'import sys; print(sys.executable)')" $(BIN)/pytest -q -m install tests/install

limits: .venv/.installed-dev
	$(BIN)/pytest -q -m limits tests/limits

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

# The real agents call home, so they run in a network namespace that has only loopback.
test-live: .venv/.installed-dev .venv/.installed-live .live/.agents .live/.voice .live/.openclaw .live/.browser browser
	$(BIN)/pytest -q -s -m live tests/live/test_llama.py tests/live/test_voice.py tests/live/test_mcp_sign_in.py tests/engine/runtime/test_nodes.py
	unshare -rn sh -c 'ip link set lo up && $(BIN)/pytest -q -s -m live tests/live/test_agents.py tests/live/test_hermes.py tests/live/test_openclaw.py'
	unshare -rn sh -c 'ip link set lo up && $(BIN)/pytest -q -s -m live tests/live/test_browser.py'

bench: bench-scale bench-history bench-jobs

bench-%: .venv/.installed-dev
	$(BIN)/pytest -q -s -m bench tests/bench/test_$*.py

bench-web: browser

bench-platforms: .venv/.installed-dev synapse dovecot
	$(BIN)/pytest -q -s -m bench tests/bench/test_platforms*.py

# Other gateways beside this one. They are installed outside the project, and run where only loopback can be reached.
peer_options = $(if $(GATEWAYS),--gateways $(GATEWAYS)) $(if $(RESULTS),--results '$(RESULTS)')
bench-peers: .venv/.installed-dev
	@$(BIN)/python -m tests.peers bench $(peer_options) $(if $(ROUNDS),--rounds $(ROUNDS))

compare: .venv/.installed-dev
	@$(BIN)/python -m tests.peers compare $(peer_options) $(if $(SCENARIOS),--scenarios $(SCENARIOS)) $(if $(AT_ONCE),--at-once $(AT_ONCE))

SEEDS ?= 2000
FIRST ?= 0
simulate: .venv/.installed-dev
	$(BIN)/python -m tests.simulation $(SEEDS) --first $(FIRST)

planted: .venv/.installed-dev
	$(BIN)/pytest -q -s -o addopts= tests/simulation/test_simulation.py -k planted

FUZZ_SECONDS ?= 600
TARGETS ?=
CORPUS ?= .fuzz
fuzz: .venv/.installed-dev .venv/.installed-fuzz
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m tests.fuzz $(TARGETS) --seconds $(FUZZ_SECONDS) --corpus $(CORPUS)

KILLS ?= 20
chaos: chaos-telegram chaos-matrix chaos-mail

chaos-telegram: .venv/.installed-dev postgres
	KILLS=$(KILLS) $(BIN)/pytest -q -s -m chaos tests/simulation/test_chaos.py

chaos-matrix: synapse
chaos-mail: dovecot
chaos-matrix chaos-mail: chaos-%: .venv/.installed-dev
	KILLS=$(KILLS) PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -s -m chaos tests/chaos/test_$*.py

screenshots: .venv/.installed-dev browser
	$(BIN)/python -m tests.server.page.screenshots

# The system's Chromium if there is one or we may install it; otherwise Playwright's own.
browser: .venv/.installed-dev
	@{ command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && { $(apt) chromium-headless-shell || $(apt) chromium; } >/dev/null; } \
		|| $(BIN)/playwright install chromium

# Debian's: installed if we may, and otherwise unpacked into .venv.
postgres: .venv/.installed-dev
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null || [ -d .venv/postgres ] || \
	if [ "$$(id -u)" = 0 ]; then apt-get update -qq && $(apt) postgresql >/dev/null; \
	else tests/support/unpack-debian .venv/postgres postgresql; fi

# In an environment of its own, so that its libraries do not decide the gateway's. Without bytecode it starts slowly.
synapse: .venv/synapse/.installed
.venv/synapse/.installed: | $(BIN)/python
	$(BIN)/python -m venv --without-pip $(@D)
	$(BIN)/uv pip install -q --compile-bytecode --python $(@D) '$(SYNAPSE)' || $(BIN)/pip --python $(@D) install -q '$(SYNAPSE)'
	@touch $@

# Debian's, unpacked even for root, since installing it would start a mail server on this machine.
# No setting moves its TLS module, so that path becomes a relative one of the same length, which the tests link.
dovecot: .venv/dovecot/.installed
.venv/dovecot/.installed: | $(BIN)/python
	rm -rf $(@D) && tests/support/unpack-debian $(@D) dovecot-core dovecot-imapd
	LC_ALL=C sed -i 's|/usr/lib/dovecot/modules|./lib-of-dovecot/modules|' $(@D)/usr/lib/dovecot/libdovecot.so.0.0.0
	@touch $@

.live/.agents .live/.voice .live/.openclaw .live/.browser: .live/.%: tests/live/install-% | $(BIN)/python
	$<
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

node_modules/.installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

.venv/.installed: pyproject.toml | $(BIN)/python
	$(call install,.)
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(call install,'.[$*]')
	@touch $@ .venv/.installed
