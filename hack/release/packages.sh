# shellcheck shell=bash
# Packs the program that hack/release.sh has built for a platform.

# Owners, order and times are fixed, so that the same files give the same archive.
pack() { tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 "$@"; }

# copy_licences FOLDER: of every library in the program, zig's C and C++ libraries among them.
copy_licences() {
  local name files
  for name in CLI11 civetweb curl fmt nlohmann_json openssl prometheus-cpp spdlog tomlplusplus yaml-cpp; do
    mapfile -t files < <(find "$WORK/sources/$name"-* -maxdepth 1 -type f \( -name 'LICENSE*' -o -name COPYING \))
    install -D -m 644 "${files[0]}" "$1/$name.txt"
  done
  for name in libcxx libcxxabi libunwind; do install -m 644 "$ZIG_HOME/lib/zig/$name/LICENSE.TXT" "$1/$name.txt"; done
  install -m 644 "$ZIG_HOME/lib/zig/libc/musl/COPYRIGHT" "$1/musl.txt"
}

# stage PLATFORM PROGRAMS DOCUMENTS: fills the two folders.
stage() {
  install -D "$WORK/$1/nodefit" "$2/nodefit"
  ln -s nodefit "$2/kubectl-nodefit"
  copy_licences "$3/licenses"
  install -m 644 LICENSE README.md "$3"
}

new_folder() { rm -rf "$1" && mkdir -p "$1" && echo "$1"; }

pack_archive() {
  local folder
  folder=$(new_folder "$WORK/$1/archive")
  stage "$1" "$folder" "$folder"
  pack -C "$folder" nodefit kubectl-nodefit LICENSE README.md licenses | gzip -9n >"$DIST/nodefit_${VERSION}_$1.tar.gz"
}

pack_deb() {
  local folder
  folder=$(new_folder "$WORK/$1/deb")
  stage "$1" "$folder/usr/bin" "$folder/usr/share/doc/nodefit"
  mkdir "$folder/DEBIAN"
  cat >"$folder/DEBIAN/control" <<CONTROL
Package: nodefit
Version: $VERSION
Architecture: ${1#*_}
Maintainer: The nodefit authors
Section: admin
Priority: optional
Description: Gives kind, k3d and minikube nodes a size, and makes Kubernetes believe it
CONTROL
  dpkg-deb --root-owner-group -Zxz --build "$folder" "$DIST/nodefit_${VERSION}_${1#*_}.deb" >/dev/null
}

# Writes what `docker save` would, so it needs no engine and no emulator.
pack_image() {
  local folder layer
  folder=$(new_folder "$WORK/$1/image")
  hack/image-root.sh "$WORK/$1/nodefit" "$folder/root"
  copy_licences "$folder/root/usr/share/doc/nodefit/licenses"
  pack -C "$folder/root" --file "$folder/layer.tar" etc usr
  read -r layer _ < <(sha256sum "$folder/layer.tar")
  cat >"$folder/config.json" <<JSON
{"architecture": "${1#*_}", "os": "linux", "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]},
 "config": {"User": "65532:65532", "Entrypoint": ["/usr/bin/nodefit"], "Cmd": ["run"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"nodefit:$VERSION\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$folder/manifest.json"
  pack -C "$folder" manifest.json config.json layer.tar | gzip -9n >"$DIST/nodefit-image-${1#*_}.tar.gz"
}
