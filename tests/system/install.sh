#!/usr/bin/env bash
# Installs the committed project into fresh environments, from a wheel with the pinned versions and from a
# git URL, and runs a small study with each outside the checkout. Needs uv on PATH, and the network.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_and_run() {
    mkdir "$scratch/$1" && cd "$scratch/$1"
    uv venv --quiet environment
    uv pip install --quiet --compile-bytecode --python environment "${@:2}"
    environment/bin/aortaknn run --quiet all \
        --config simulated_images=2 points_per_image=600 neighbors=15 feature_sets=all 'detector={neighbors: 20}'
    test -s results/report.html
    # With no network, and no corners.
    unshare --net --map-root-user environment/bin/aortaknn predict data/simulated/images --out scored
    test "$(grep --count ',found,' scored/tables/scores.csv)" = 2
    echo "Installed $1, aortaknn runs a study and scores a folder."
}

uv build --quiet --out-dir "$scratch" "$checkout"
install_and_run "from a wheel" "$scratch"/aortaknn-*.whl --constraint "$checkout/constraints.txt"
install_and_run "from git" "aortaknn @ git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
