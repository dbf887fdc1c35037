#!/bin/bash
# Fills /node from this Debian root. `programs` names what k3s-root puts into /bin: the applets that its busybox is
# configured with, coreutils, and a few more. Those that Debian has neither here nor in its busybox are left out.
set -euo pipefail -o noglob
cd /node
mkdir -p bin/aux tmp run var/lib var/log usr/lib usr/local/sbin

# copy PROGRAM TO: with the libraries that it links.
copy() {
  local library
  cp -L "$1" "$2"
  for library in $({ ldd "$1" 2>/dev/null || true; } | grep -o '[[:space:]]/[^ ]*'); do
    install -D "$library" ".$library"
  done
}

# Debian's busybox shell would find every applet, linked or not.
copy /usr/bin/dash bin/sh
ln -s sh bin/ash
for name in $(</programs); do
  if [[ -e bin/$name ]]; then
    continue
  elif bin/busybox --list | grep -Fx "$name" >/dev/null; then
    ln -s busybox "bin/$name"
  elif found=$(type -P "$name"); then
    copy "$found" "bin/$name"
  fi
done
for name in mount modprobe; do ln -s ../busybox bin/aux/$name; done
copy /usr/sbin/xtables-nft-multi bin/aux/xtables-nft-multi
for name in {iptables,ip6tables}{,-save,-restore}; do ln -s xtables-nft-multi "bin/aux/$name"; done
find /usr/lib -maxdepth 2 \( -name xtables -o -name cni -o -name 'libm.so.*' \) -exec cp -RL --parents {} . \;

# What k3s brings itself.
for name in containerd containerd-shim-runc-v2 ctr runc; do copy "$(type -P $name)" bin/$name; done
mv bin/kubelet /usr/bin
copy /usr/bin/kubelet bin/kubelet
ln -s k3s bin/kubectl
echo root:x:0:0:root:/:/bin/sh >etc/passwd
# k0s's image is Alpine, whose busybox has this too. Only a k0s node has the directory on its path.
ln -s /bin/busybox usr/local/bin/unshare
