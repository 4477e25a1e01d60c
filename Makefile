# The vector kernels are built on simd/archsimd, which Go offers as an experiment.
export GOEXPERIMENT := simd

TOOLS   := $(CURDIR)/.tools
VENV    := $(TOOLS)/venv
PYTHON  := $(VENV)/bin/python
LINTER  := $(TOOLS)/linter/bin/golangci-lint
ICEBERG := $(TOOLS)/jars/iceberg-spark-runtime-4.1_2.13-1.12.0.jar
JDBC    := $(TOOLS)/jars/flight-sql-jdbc-driver-18.3.0.jar
PGJDBC  := $(TOOLS)/jars/postgresql-42.7.8.jar
S3JAR   := $(TOOLS)/jars/iceberg-aws-bundle-1.12.0.jar
WEED    := $(TOOLS)/seaweedfs/bin/weed
KAFKA   := $(TOOLS)/kafka/kafka_2.13-4.4.0.jar
CONNECT := $(TOOLS)/debezium/connect-runtime-4.4.0.jar
FLINKIO := $(TOOLS)/jars/flink-sql-connector-kafka-5.0.0-2.2.jar
QUESTDB := $(TOOLS)/questdb/questdb-9.3.4.jar
MARIADB := $(TOOLS)/mariadb/usr/sbin/mariadbd
MYSQL   := $(TOOLS)/mysql/bin/mysqld
PGSQL   := $(TOOLS)/postgres/bin/postgres
ODBC    := $(TOOLS)/odbc/lib/psqlodbcw.so
# This SQLAlchemy dialect needs an older SQLAlchemy than the other, so the two lie apart.
DBAPI   := $(TOOLS)/dbapi
# The benchmarks' peers are newer than the tests' oracles, so they have an environment of their own.
BENCH   := $(TOOLS)/bench-venv
CONSOLE := internal/console
NPM     := $(CONSOLE)/node_modules/.package-lock.json

# The packages in which goroutines share memory.
CONCURRENT := ./internal/connect ./tslsm ./tslsm/wal ./exec ./warehouse/... ./flightsql/... ./internal/pgwire
# Tests that work through a disk's faults or large values on one goroutine. The race detector slows them tenfold.
SWEEPS := EachCall|Discard|UnfinishedBackup|Damage|LongValues|FewOfItsFiles|WhenTheyAreWide|InLittleRoom|Fuzz
# The tests that share a Spark, an S3 server, a broker or a database that they start.
SERVICES := tests/kafka tests/databases $(wildcard tests/test_lake*.py) \
	$(addprefix tests/test_,backup.py end_to_end.py eviction.py example_programs.py file_source.py foreign.py types.py)

PREFIX ?= /usr/local
DIST   ?= dist
ARCHIVE = freshet-linux-$(shell go env GOARCH).tar.gz
SHARE   = $(DESTDIR)$(PREFIX)/share

.PHONY: build install dist demo quick test test-long test-go test-race test-clients test-services test-sql lint bench generate console-libraries chromium clean

build:
	go build -o bin/freshet ./cmd/freshet

install: build
	install -D bin/freshet "$(DESTDIR)$(PREFIX)/bin/freshet"
	install -d "$(SHARE)/bash-completion/completions" "$(SHARE)/zsh/site-functions" "$(SHARE)/fish/vendor_completions.d"
	bin/freshet completion bash > "$(SHARE)/bash-completion/completions/freshet"
	bin/freshet completion zsh > "$(SHARE)/zsh/site-functions/_freshet"
	bin/freshet completion fish > "$(SHARE)/fish/vendor_completions.d/freshet.fish"

dist: build
	mkdir -p "$(DIST)"
	tar -c -I "gzip -1" -f "$(DIST)/$(ARCHIVE)" --owner=0 --group=0 --transform 's,^,freshet/,' bin/freshet README.md docs examples deploy bench/*.md
	cd "$(DIST)" && sha256sum $(ARCHIVE) > $(ARCHIVE).sha256

demo: build
	bin/freshet demo

quick:
	go test -short ./...

# The parts run side by side, since the clients' tests leave cores idle. Those take longest, so their
# tools are installed first, and no other part takes their turn.
test:
	$(MAKE) --jobs=4 --output-sync build chromium $(PEERS) $(LINTER)
	$(MAKE) --jobs=4 --output-sync test-clients test-services test-go lint test-sql

# The race detector needs a build of its own, of every dependency too.
test-long:
	FRESHET_TEST_LONG=1 $(MAKE) --jobs=4 --keep-going --output-sync test-clients test-services test-sql test-go test-race

# The model tests make much garbage and keep little, so collecting seldom saves a third of their time.
test-go: build
	GOGC=400 go test -timeout 60m ./...

test-race:
	FRESHET_TEST_LONG= go test -race -short -skip '$(SWEEPS)' -timeout 30m $(CONCURRENT)

PEERS := $(VENV)/tests.installed $(DBAPI) $(ICEBERG) $(JDBC) $(PGJDBC) $(PGSQL) $(S3JAR) $(WEED) $(KAFKA) $(MARIADB) $(ODBC)

test-clients: build chromium $(PEERS)
	$(PYTHON) -m pytest -q tests $(addprefix --ignore=,tests/sql $(SERVICES))

test-services: build $(PEERS) $(if $(FRESHET_TEST_LONG),$(MYSQL) $(CONNECT))
	$(PYTHON) -m pytest -q $(SERVICES)

# Generated queries wait for one server at a time, so they run beside the other tests.
test-sql: build $(VENV)/tests.installed $(PGSQL)
	$(PYTHON) -m pytest -q tests/sql

lint: build $(LINTER) $(NPM) $(VENV)/tests.installed
	$(LINTER) run
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(CONSOLE)/node_modules/.bin/tsc --project $(CONSOLE)

# For example: make bench ARGS="queries --hosts 100"
bench: build $(BENCH)/installed $(KAFKA) $(FLINKIO) $(PGSQL) $(WEED) $(QUESTDB)
	$(BENCH)/bin/python -m bench $(ARGS)

generate: $(VENV)/tests.installed
	$(VENV)/bin/buf generate proto --template proto/buf.gen.yaml
	go generate ./...

# The bundle is checked in, so that a build needs no Node.js.
console-libraries: $(NPM)
	cd $(CONSOLE) && node_modules/.bin/esbuild libraries=libraries.js libraries=uplot/dist/uPlot.min.css \
		--bundle --minify --format=esm --legal-comments=none --log-level=warning --outdir=static/vendor
	cd $(CONSOLE) && for package in $$(npm ls --omit=dev --all --parseable | grep node_modules | LC_ALL=C sort); do \
		printf '==== %s ====\n\n' "$${package##*node_modules/}"; cat "$$package"/LICENSE*; echo; done > static/vendor/LICENSES.txt

clean:
	rm -rf bin dist $(TOOLS) $(CONSOLE)/node_modules

$(NPM): $(CONSOLE)/package-lock.json
	npm ci --silent --prefix $(CONSOLE)

AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
chromium:
	command -v chromium || { $(AS_ROOT) apt-get -qq update && $(AS_ROOT) apt-get -qq install --no-install-recommends chromium fonts-dejavu-core; }

$(LINTER):
	micromamba create -q -y -p $(TOOLS)/linter -c conda-forge --no-deps golangci-lint=2.12.2

$(VENV)/tests.installed: tests/requirements.txt
$(BENCH)/installed: bench/requirements.txt
$(VENV)/tests.installed $(BENCH)/installed:
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $^
	touch $@

$(DBAPI): | $(VENV)/tests.installed
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --no-deps --target $@ flightsql-dbapi==0.2.2 SQLAlchemy==1.4.54

$(PGSQL):
	micromamba create -q -y -p $(TOOLS)/postgres -c conda-forge postgresql=18.6

# Debian's build is unpacked here, with any library that the machine lacks, and so needs no root.
APT := apt-get -qq -o Dir::State::Lists=$(TOOLS)/mariadb/lists -o Dir::Cache=$(TOOLS)/mariadb -o Debug::NoLocking=1 -o APT::Sandbox::User=root
$(MARIADB):
	mkdir -p $(TOOLS)/mariadb/lists/partial $(TOOLS)/mariadb/archives/partial
	$(APT) update
	$(APT) install --download-only --reinstall --no-install-recommends mariadb-server-core mariadb-client-core
	for package in $(TOOLS)/mariadb/archives/*.deb; do dpkg -x $$package $(TOOLS)/mariadb; done

$(MYSQL):
	micromamba create -q -y -p $(TOOLS)/mysql -c conda-forge mysql-server=9.6.0

$(ODBC):
	micromamba create -q -y -p $(TOOLS)/odbc -c conda-forge psqlodbc=17_00_0002

$(WEED):
	micromamba create -q -y -p $(TOOLS)/seaweedfs -c conda-forge seaweedfs=4.18

$(QUESTDB):
	mvn -q -B dependency:copy -Dartifact=org.questdb:questdb:9.3.4 -DoutputDirectory=$(@D)

$(ICEBERG):
	mvn -q -B dependency:copy -Dartifact=org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0 -DoutputDirectory=$(@D)

# Two Mavens at once would race for their plugins.
$(JDBC): | $(ICEBERG)
	mvn -q -B dependency:copy -Dartifact=org.apache.arrow:flight-sql-jdbc-driver:18.3.0 -DoutputDirectory=$(@D)

$(PGJDBC): | $(JDBC)
	mvn -q -B dependency:copy -Dartifact=org.postgresql:postgresql:42.7.8 -DoutputDirectory=$(@D)

# The reference catalog's jars include the one with which Spark reaches S3.
$(S3JAR): tests/catalog/pom.xml | $(PGJDBC)
	mvn -q -B -f $< dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=$(TOOLS)/catalog
	cp $(TOOLS)/catalog/$(@F) $@

$(KAFKA): tests/kafka/pom.xml | $(S3JAR)
$(CONNECT): tests/kafka/debezium.pom.xml | $(KAFKA)
$(KAFKA) $(CONNECT):
	mvn -q -B -f $^ dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=$(@D)
	touch $@

$(FLINKIO): | $(KAFKA)
	mvn -q -B dependency:copy -Dartifact=org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2 -DoutputDirectory=$(@D)
