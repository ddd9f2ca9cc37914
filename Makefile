# Spot has no build for a later Python than this. Without it, 3.12 serves, or else one is fetched.
PYTHON_VERSION := $(shell cat .python-version)
ifndef PYTHON
PYTHON := $(firstword $(foreach each,$(PYTHON_VERSION) 3.12,$(shell python$(each) -c \
	'import ensurepip, os, sys; print(os.path.realpath(sys.executable))' 2> /dev/null)) .python/bin/python)
endif
VENV := $(CURDIR)/.venv
GAZEBO ?= .gazebo
GAZEBO_PACKAGES := gz-sim=10 gz-transport-python gz-msgs-python
export PATH := $(VENV)/bin:$(PATH)
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export ROS_DOMAIN_ID ?= 17

.PHONY: setup demo warehouse gazebo test quick lint bench reproduce clean

setup: .venv/.messages install/.built

demo: setup
	ltl-rl run case1

warehouse: setup
	ltl-rl run charging --wheels

gazebo: $(GAZEBO)/bin/gz setup
	exec python -m ltl_rl_planner.ros.gazebo flat --gazebo "$(GAZEBO)" $(PATROL)

test: quick
	. install/setup.sh && pytest -n 2 --dist worksteal -m ros

quick: setup lint
	OMP_NUM_THREADS=1 pytest -n 2 --dist worksteal -m "not ros"

lint: .venv/.test-tools
	ruff check .
	ruff format --check .
	mypy
	lint-imports

bench: setup .venv/.peers
	python benchmarks/run.py $(if $(WAREHOUSE),--warehouse "$(WAREHOUSE)") $(BENCH)

reproduce: setup .venv/.test-tools
	python experiments/reproduce.py docs/figures

clean:
	rm -rf .gazebo .python .venv build install log

# What is wanted, the folder for it, and its packages.
define from_conda_forge
	@command -v micromamba > /dev/null || { \
		echo "$(1) is missing, and there is no micromamba to fetch it. Install micromamba, or run"; \
		echo "  conda create -p $(abspath $(2)) --override-channels -c conda-forge $(3)"; \
		exit 1; } >&2
	micromamba create --yes --quiet -p "$(abspath $(2))" --override-channels -c conda-forge $(3)
endef

$(GAZEBO)/bin/gz:
	$(call from_conda_forge,Gazebo,$(GAZEBO),$(GAZEBO_PACKAGES))

.python/bin/python:
	$(call from_conda_forge,Python $(PYTHON_VERSION),.python,python=$(PYTHON_VERSION))

# What was built for another Python is of no use.
.venv/.python: .python-version | $(filter .python/%,$(PYTHON))
	rm -rf .venv build install
	$(PYTHON) -m venv .venv
	touch $@

.venv/.packages: .venv/.python requirements.txt setup.py
	pip install --quiet -r requirements.txt -e .
	@# The ROS wheels name their build machine's Python headers.
	sed -i -E 's#"/opt/python/[^"]*"#""#' .venv/share/*/cmake/*__rosidl_generator_pyExport.cmake
	touch $@

.venv/.test-tools: requirements-test.txt .venv/.packages
	pip install --quiet -r requirements-test.txt
	touch $@

# LCRL's tabular learner needs none of its heavy dependencies.
.venv/.peers: .venv/.test-tools
	pip install --quiet stable-baselines3==2.9.2 ortools
	pip install --quiet --no-deps lcrl==0.0.9.2
	touch $@

# The messages go beside the wheels' own, so the environment needs no set-up script.
.venv/.messages: .venv/.packages $(shell find ltl_rl_msgs -type f)
	AMENT_PREFIX_PATH="$(VENV)" cmake -S ltl_rl_msgs -B .venv/build-messages --log-level=WARNING -Wno-dev \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DCMAKE_PREFIX_PATH="$(VENV)" -DCMAKE_INSTALL_MESSAGE=NEVER \
		-DPython3_EXECUTABLE="$(VENV)/bin/python" -DCMAKE_RULE_MESSAGES=OFF -DBUILD_TESTING=OFF
	$(MAKE) --silent -j$(shell nproc) -C .venv/build-messages install > /dev/null
	touch $@

# `ros2 launch` finds the package through colcon's install folder.
install/.built: .venv/.packages package.xml launch config
	colcon build --symlink-install --packages-ignore ltl_rl_msgs --event-handlers desktop_notification-
	touch $@
