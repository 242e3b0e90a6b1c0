# shellcheck shell=bash
# Sourced by the other scripts, from the repository's root.

# Installs those of the named Debian packages that are missing, and says so.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these are taken to be installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} > 0)); then
    echo "Installing missing Debian packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    # CI's stages run side by side, and apt refuses to.
    flock /var/lib/apt "${as_root[@]}" apt-get update -qq
    flock /var/lib/apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
  fi
}

# What the release preset needs.
install_dependencies() {
  install_packages g++ cmake make ninja-build libxsimd-dev libflatbuffers-dev libeigen3-dev libprotobuf-dev \
    libonnx-dev libcli11-dev nlohmann-json3-dev libstb-dev libgtest-dev opencl-c-headers
}

# The arguments go to CMake.
configure_release() {
  install_dependencies
  cmake --preset release --log-level=WARNING "$@" >/dev/null
}

# build PRESET [TARGET...]. Ninja's default runs more jobs than there are cores, and each takes up to 2 GB.
build() {
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- "${@:2}"
}
