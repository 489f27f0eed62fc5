#!/bin/sh
# What Qt needs on Linux, with Mesa for OpenGL and Xvfb for tests with no screen.
# Arguments are further packages, which tests can do without.
set -eu
[ "$(uname)" = Linux ] || exit 0

if ! command -v dpkg-query >/dev/null; then
    command -v Xvfb >/dev/null ||
        echo "Install Xvfb, Mesa, xcb-util-cursor and libxkbcommon-x11 with your package manager."
    exit 0
fi

install() {
    missing=
    for package; do
        dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null |
            grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    if [ "$(id -u)" = 0 ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $missing
    else
        echo "Some system packages are missing. Run: sudo apt-get install$missing"
    fi
}

glib=
ldconfig -p 2>/dev/null | grep -q libglib-2.0 || [ "$(id -u)" != 0 ] || glib=libglib2.0-0
install xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libdbus-1-3 libfontconfig1 \
    fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 \
    libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 $glib
install "$@" || echo "Tests that need $* will skip."
