# shellcheck shell=bash
# Packs the program that hack/release.sh has built for a platform.

# Owners, order and times are fixed, so that the same files give the same archive.
pack() { tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 "$@"; }

# copy_licences DIRECTORY: of every library in the program, zig's C and C++ libraries among them.
copy_licences() {
  local name files
  for name in CLI11 civetweb curl fmt nlohmann_json openssl prometheus-cpp spdlog tomlplusplus yaml-cpp; do
    mapfile -t files < <(find "$WORK/sources/$name"-* -maxdepth 1 -type f \( -name 'LICENSE*' -o -name COPYING \))
    install -D -m 644 "${files[0]}" "$1/$name.txt"
  done
  for name in libcxx libcxxabi libunwind; do install -m 644 "$ZIG_HOME/lib/zig/$name/LICENSE.TXT" "$1/$name.txt"; done
  install -m 644 "$ZIG_HOME/lib/zig/libc/musl/COPYRIGHT" "$1/musl.txt"
}

# stage PLATFORM PROGRAMS DOCUMENTS: fills the two directories.
stage() {
  install -D "$WORK/$1/nodefit" "$2/nodefit"
  ln -s nodefit "$2/kubectl-nodefit"
  copy_licences "$3/licenses"
  install -m 644 LICENSE README.md "$3"
}

new_directory() { rm -rf "$1" && mkdir -p "$1" && echo "$1"; }

pack_archive() {
  local directory
  directory=$(new_directory "$WORK/$1/archive")
  stage "$1" "$directory" "$directory"
  pack -C "$directory" nodefit kubectl-nodefit LICENSE README.md licenses |
    gzip -9n >"$DIST/nodefit_${VERSION}_$1.tar.gz"
}

pack_deb() {
  local directory
  directory=$(new_directory "$WORK/$1/deb")
  stage "$1" "$directory/usr/bin" "$directory/usr/share/doc/nodefit"
  mkdir "$directory/DEBIAN"
  cat >"$directory/DEBIAN/control" <<CONTROL
Package: nodefit
Version: $VERSION
Architecture: ${1#*_}
Maintainer: The nodefit authors
Section: admin
Priority: optional
Description: Gives kind, k3d and minikube nodes a size, and makes Kubernetes believe it
CONTROL
  dpkg-deb --root-owner-group -Zxz --build "$directory" "$DIST/nodefit_${VERSION}_${1#*_}.deb" >/dev/null
}

# Writes what `docker save` would, so it needs no engine and no emulator.
pack_image() {
  local directory layer
  directory=$(new_directory "$WORK/$1/image")
  hack/image-root.sh "$WORK/$1/nodefit" "$directory/root"
  copy_licences "$directory/root/usr/share/doc/nodefit/licenses"
  pack -C "$directory/root" --file "$directory/layer.tar" etc usr
  read -r layer _ < <(sha256sum "$directory/layer.tar")
  cat >"$directory/config.json" <<JSON
{"architecture": "${1#*_}", "os": "linux", "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]},
 "config": {"User": "65532:65532", "Entrypoint": ["/usr/bin/nodefit"], "Cmd": ["run"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"nodefit:$VERSION\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$directory/manifest.json"
  pack -C "$directory" manifest.json config.json layer.tar | gzip -9n >"$DIST/nodefit-image-${1#*_}.tar.gz"
}
