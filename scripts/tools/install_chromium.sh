#!/usr/bin/env bash
# Makes sure that the browser tests find Chromium on PATH, installing it where apt can.
set -euo pipefail

for name in chromium chromium-browser; do
    if command -v "$name" >/dev/null; then
        exit 0
    fi
done

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
if [ "$(id -u)" != 0 ]; then
    apt=(sudo --non-interactive "${apt[@]}")
fi
if command -v apt-get >/dev/null; then
    echo "Installing Chromium, for the browser tests." >&2
    if "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends \
        chromium fonts-dejavu-core >/dev/null; then
        exit 0
    fi
fi
echo "The browser tests need Chromium: install it, and put 'chromium' on PATH." >&2
exit 1
