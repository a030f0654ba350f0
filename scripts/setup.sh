#!/bin/sh
# Installs what is missing of a C compiler, libclang (for the V4L2 bindings), ffmpeg (for video files),
# libheif (for HEIC and AVIF photos) and Rust.
set -eu

missing=""
command -v cc >/dev/null || missing="$missing build-essential"
command -v ffmpeg >/dev/null || missing="$missing ffmpeg"
command -v heif-info >/dev/null || missing="$missing libheif-examples"
command -v cargo >/dev/null || command -v curl >/dev/null || missing="$missing curl ca-certificates"
if [ "$(uname)" = Linux ] && ! PATH="$PATH:/sbin" ldconfig -p | grep -q 'libclang[-.0-9]*\.so'; then
    missing="$missing libclang-dev"
fi

if [ -n "$missing" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then try again:$missing" >&2
        exit 1
    fi
    echo "Installing:$missing" >&2
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    # Newer releases have libheif's HEVC decoder in a package of its own.
    case "$missing" in *libheif*) missing="$missing $(apt-cache pkgnames libheif-plugin-libde265)" ;; esac
    # shellcheck disable=SC2086 # One word for each package.
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

if ! command -v cargo >/dev/null; then
    echo "Installing Rust with rustup" >&2
    curl --proto '=https' --tlsv1.2 -fsS https://sh.rustup.rs | sh -s -- -y
fi
