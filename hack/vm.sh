#!/bin/bash
# Boots a Debian 13 guest with cgroup v2, swap and 4 CPUs on the sandbox's bridge, with the images in its engines:
# Docker on port 2375, Podman on 2376 and rootless Podman on 2377.
# Run it inside a sandbox that is up; taking that down ends the guest. It is emulated, so it needs no KVM.
# GUEST_SUITE=sid gives it Debian unstable's kernel and engines.
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
# shellcheck source=hack/sandbox/services.sh
source "$ROOT/hack/sandbox/services.sh"

readonly suite=${GUEST_SUITE:-trixie}
readonly guest=172.31.250.200 root=$NODEFIT_CACHE/guest-$suite disk=$SANDBOX_STATE/vm

make_root() {
  step "Making a Debian root for the guest in $root"
  rm -rf "$root.new"
  mmdebstrap --quiet --variant=minbase "$suite" "$root.new" \
    --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,dbus-user-session,docker.io,podman,crun,netavark,uidmap
  chroot "$root.new" useradd --create-home rootless
  install -D /dev/null "$root.new/var/lib/systemd/linger/rootless"
  mkdir -p "$root.new/etc/systemd/user/default.target.wants"
  ln -s ../podman-tcp.service "$root.new/etc/systemd/user/default.target.wants"
  mv "$root.new" "$root"
}

# The emulator needs a quarter of an hour to unpack the node images, so its disk starts with the sandbox's own stores.
make_disk() {
  local files=$disk/files image
  image=$("$ROOT/hack/sandbox.sh" kind-image)
  "$ROOT/hack/sandbox.sh" podman
  stop_service podman # Only its store is needed.
  docker save "$image" | podman load --quiet >/dev/null
  cp -al "$root" "$files"
  mkdir -p "$files"/var/lib/{docker,containers/storage}
  cp -a "$SANDBOX_HOME"/docker/{image,overlay2} "$files/var/lib/docker"
  cp -a "$SANDBOX_STATE"/podman/root/overlay{,-images,-layers} "$files/var/lib/containers/storage"
  mke2fs -q -t ext4 -d "$files" "$disk/root.img" 12G >/dev/null
  rm -r "$files"
}

if [[ ${1:-} == --prepare ]]; then
  [[ -d $root ]] || make_root
  cp -R "$ROOT/hack/sandbox/guest/etc" "$root"
  exit
fi

mkdir -p "$disk"
make_disk
install -m 600 /dev/null "$disk/swap.img"
truncate --size 1G "$disk/swap.img"
mkswap "$disk/swap.img" &>/dev/null
ip tuntap add guest0 mode tap
ip link set guest0 master docker0 up
for containers in 172.31.251.0/24 172.31.252.0/24; do ip route add $containers via $guest; done
options='root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off panic=-1 quiet'
options+=' systemd.wants=systemd-networkd.service systemd.wants=podman-tcp.service'
launch guest qemu-system-x86_64 -accel tcg,thread=multi -smp 4 -m 3G -display none -serial stdio -no-reboot \
  -kernel "$root/vmlinuz" -initrd "$root/initrd.img" -append "$options" \
  -drive "file=$disk/root.img,format=raw,if=virtio,cache=unsafe" -drive "file=$disk/swap.img,format=raw,if=virtio,cache=unsafe" \
  -nic tap,ifname=guest0,script=no,downscript=no,model=virtio-net-pci
for port in 2375 2376 2377; do wait_until 600 timeout 20 docker --host "tcp://$guest:$port" version; done
docker save nodefit.test/busybox:1 | docker --host "tcp://$guest:2377" load --quiet
