.PHONY: demo test test-slow bench gpu-check lint build setup

# It leaves out tract, which is over half of a first build and serves only `--device fp32`. `make build` has it.
demo: setup ## Runs the closed loop on the simulator and saves out/demo.png
	cargo build --release --locked --no-default-features --features cli,cuda
	target/release/fovea-edge --target animal --demo --duration 6 --snapshot out/demo.png

test: setup ## Runs every test that needs no GPU, emulator or libtorch
	cargo test --release --locked --workspace

test-slow: setup ## Runs the measurements that are too slow for `make test`
	cargo test --release --locked --workspace --test cli -- --ignored ::slow_

bench: build ## Times fovea-edge beside its peers, which it installs under target/bench
	benches/run compare.py

gpu-check: build ## On a machine with an NVIDIA GPU: compares its answers with the processor's, then times it
	cargo test --release --locked --workspace --lib cuda::tests::gpu -- --ignored --test-threads 1
	benches/run gpu.py

lint: setup
	scripts/lint-python
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- -D warnings
	scripts/check-small-library

build: setup ## Builds target/release/fovea-edge with every feature
	cargo build --release --locked

setup:
	@scripts/setup.sh

.PHONY: deb test-arm test-cameras test-install vivid cross-tools

deb: cross-tools ## Cross-compiles for a Jetson or a Raspberry Pi, and makes out/fovea-edge_arm64.deb
	scripts/deb

test-arm: build cross-tools ## Runs the tests and `locate` under qemu, as a Cortex-A57 and an A76
	scripts/test-arm

test-install: deb ## Runs the main job from the .deb and from `cargo install --git`
	scripts/test-install

test-cameras: setup ## Reads video files, RTSP and a GStreamer pipe, with the real programs
	@scripts/need gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good gstreamer1.0-tools python3-gi
	cargo test --release --locked --workspace --lib -- --ignored camera::tests

vivid: setup ## Captures from the kernel's test camera, under qemu
	@scripts/need cpio
	scripts/vivid

cross-tools: setup
	@scripts/need libc6-dev-arm64-cross libgcc-s1-arm64-cross python3-venv qemu-user

.PHONY: trainer test-train

# A Python environment that has torch 2.11, for its libtorch. It is made if it is missing.
TORCH ?= target/torch
WITH_LIBTORCH = PATH="$(abspath $(TORCH))/bin:$(PATH)" LIBTORCH_USE_PYTORCH=1
TRAINER = --release --locked --package fovea-train --features libtorch

trainer: setup $(TORCH) ## Builds target/release/fovea-train, with training
	$(WITH_LIBTORCH) cargo build $(TRAINER)

# libtorch changes the features of what tract is built on, so tract is built again.
test-train: setup $(TORCH) ## Lints and tests the trainer
	$(WITH_LIBTORCH) cargo clippy $(TRAINER) --all-targets -- -D warnings
	$(WITH_LIBTORCH) cargo test $(TRAINER) --config .ci/quick-tract.toml

$(TORCH):
	@scripts/need curl g++ python3-venv
	python3 -m venv $@
	$@/bin/pip install --quiet torch==2.11.0 numpy || { rm -r $@; exit 1; }

.PHONY: test-peers

test-peers: setup ## Tests MQTT, the pages, the log and the scores with Mosquitto, Chromium, the MCAP reader and motmetrics
	@scripts/need chromium fonts-dejavu-core mosquitto mosquitto-clients python3-venv
	scripts/test-peers

# Where scripts/setup.sh puts cargo on a machine that had none.
export PATH := $(PATH):$(HOME)/.cargo/bin
