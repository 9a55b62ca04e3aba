# What the scripts that start a server share. Each sources this with its own arguments, and gets a
# folder, a free port and a password for its server. At exit its stop_server runs.
set -euo pipefail
name=$(basename "$0")
conda_prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pybridge/$name

if [ $# -eq 0 ]; then
  echo "usage: tools/$name COMMAND [ARGUMENT...]" >&2
  exit 2
fi

# find_program PROGRAM DEBIAN_FOLDERS: Debian keeps servers off the PATH.
find_program() {
  local program
  for program in $2/"$1" "$(command -v "$1")" "$conda_prefix/bin/$1"; do
    if [ -x "$program" ]; then
      echo "$program"
      return
    fi
  done
  return 1
}

# install_package DEBIAN_PACKAGE [CONDA_PACKAGE]: the first is empty where Debian has none.
install_package() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive) conda
  [ "$(id -u)" -eq 0 ] || as_root=(sudo --non-interactive "${as_root[@]}")
  if [ -n "$1" ] && command -v apt-get >/dev/null && "${as_root[@]}" apt-get update --quiet &&
    "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends "$1"; then
    return
  fi
  [ $# -gt 1 ] || return
  for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null || continue
    "$conda" create --yes --quiet --prefix "$conda_prefix" --override-channels \
      --channel conda-forge "$2" && return
  done
}

# require PROGRAM DEBIAN_FOLDERS DEBIAN_PACKAGE [CONDA_PACKAGE]: prints the program's path.
require() {
  find_program "$1" "$2" && return
  install_package "${@:3}" >&2 || true
  find_program "$1" "$2" && return
  echo "The package ${3:-$4} could not be installed. Put its $1 on the PATH." >&2
  return 1
}

# Servers refuse to run as root.
as_server() (
  cd "$home"
  [ "$(id -u)" -ne 0 ] || exec runuser -u nobody -- "$@"
  exec "$@"
)

# free_ports COUNT
free_ports() {
  python3 -c 'import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(one.getsockname()[1] for one in held))' "$1"
}

# Not TMPDIR, which another user may be unable to enter.
home=$(mktemp -d "/tmp/pybridge-$name.XXXXXX")
trap 'stop_server; rm -rf "$home"' EXIT
[ "$(id -u)" -ne 0 ] || chown nobody "$home"

password=$(python3 -c 'import secrets; print(secrets.token_hex(12))')
port=$(free_ports 1)
