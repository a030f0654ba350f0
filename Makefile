.PHONY: demo test lint build setup

demo: build ## Runs the closed loop on the simulator and saves out/demo.png
	target/release/fovea-edge --target animal --demo --duration 6 --snapshot out/demo.png

test: setup ## Runs every test that needs no GPU, emulator or libtorch
	cargo test --release --locked --workspace

lint: setup
	cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- -D warnings

build: setup
	cargo build --release --locked

setup:
	@scripts/setup.sh

# Where scripts/setup.sh puts cargo on a machine that had none.
export PATH := $(PATH):$(HOME)/.cargo/bin
