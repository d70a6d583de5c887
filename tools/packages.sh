# The Debian packages that Tenon needs, and a function that installs those that are missing.

BUILD_PACKAGES=(cmake flatbuffers-compiler g++ libcli11-dev libflatbuffers-dev libfmt-dev libhwy-dev libjpeg-dev
    libonnx-dev libpng-dev libprotobuf-dev libstb-dev ninja-build nlohmann-json3-dev ocl-icd-opencl-dev
    opencl-clhpp-headers zlib1g-dev)
TEST_PACKAGES=(doctest-dev graphviz libarmnn-cpuref-backend22 libarmnn-dev libarmnntfliteparser-dev pkg-config
    pocl-opencl-icd python3-dev python3-venv)

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# require_python FILE: installs a list of Python packages in build/venv.
require_python() {
    [[ -d build/venv ]] || /usr/bin/python3 -m venv build/venv
    build/venv/bin/pip install --quiet --disable-pip-version-check --requirement "$1"
}

require() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. If the build fails, install its equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0

    echo "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
