#!/bin/sh
# Installs what the window, browser and cluster tests need, on Debian and its relatives.
set -eu

packages="xvfb xdotool libgl1 libglu1-mesa libgl1-mesa-dri libjack-jackd2-0 fontconfig
fonts-dejavu-core procps chromium slurmctld slurmd slurm-client munge"
command -v npm >/dev/null || packages="$packages npm"

if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so tests that need Xvfb, Chromium or SLURM may skip."
    exit 0
fi

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing system packages:$missing"
if [ "$(id -u)" -eq 0 ]; then as_root=""; else as_root="sudo"; fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
