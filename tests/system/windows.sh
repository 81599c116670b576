#!/usr/bin/env bash
# Runs predict, review, evaluate and the Python API on a Windows Python under Wine: see windows.py.
#
#     tests/system/windows.sh [CACHE]
#
# CACHE keeps Wine's drive C and the Windows Python (2 GB), so that a second run is quick. Needs Debian's wine
# and wine64, micromamba and uv on PATH, a `python` that has aortaknn with its test extra, and the network.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cache=$(realpath -m "${1:-$scratch/cache}")
mkdir -p "$cache"

export WINEPREFIX=$cache/prefix WINEDEBUG=-all
[ -d "$WINEPREFIX" ] || wine winecfg -v win10
# Python 3.12 calls a function that Wine 8 lacks, and later builds of rpds-py do not load in it.
[ -d "$cache/python" ] || micromamba create -q -y -p "$cache/python" --platform win-64 -c conda-forge python=3.11
sed "s/^rpds-py==.*/rpds-py==0.18.0/" "$checkout/constraints.txt" >"$scratch/pins.txt"
uv pip install --quiet --python-platform windows --python-version 3.11 --target "$cache/python/Lib/site-packages" \
    --override "$scratch/pins.txt" --reinstall-package aortaknn "$checkout"

# NumPy needs the C library that lies beside python.exe.
export WINEDLLOVERRIDES=ucrtbase=n WINEPATH=Z:$cache/python/Library/bin
python "$checkout/tests/system/windows.py" "$cache/python/python.exe" "$scratch"
