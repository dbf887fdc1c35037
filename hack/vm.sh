#!/bin/bash
# Boots a QEMU guest with cgroup v2, swap, 4 CPUs and Docker on the sandbox's bridge, and loads the node image into it.
# Run it inside a sandbox that is up; taking that down ends the guest. It is emulated, so it needs no KVM.
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
# shellcheck source=hack/sandbox/services.sh
source "$ROOT/hack/sandbox/services.sh"
# shellcheck source=hack/sandbox/engines.sh
source "$ROOT/hack/sandbox/engines.sh"

readonly guest=172.31.250.200 root=$NODEFIT_CACHE/vm-root disk=$SANDBOX_STATE/vm

make_root() {
  step "Making a Debian root for the guest in $root"
  rm -rf "$root.new"
  mmdebstrap --quiet --variant=minbase bookworm "$root.new" \
    --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,docker.io,iproute2
  echo '/dev/vdb none swap sw 0 0' >"$root.new/etc/fstab"
  mkdir -p "$root.new/etc/systemd/system/docker.service.d"
  cat >"$root.new/etc/systemd/system/docker.service.d/sandbox.conf" <<UNIT
[Service]
ExecStartPre=-/bin/sh -c 'ip address add $guest/24 dev eth0; ip link set eth0 up'
ExecStart=
ExecStart=/usr/sbin/dockerd --host tcp://$guest:2375 --tls=false --bip 172.31.251.1/24 --iptables=false --containerd /run/containerd/containerd.sock
UNIT
  mv "$root.new" "$root"
}

if [[ ${1:-} == --prepare ]]; then
  [[ -d $root ]] || make_root
  exit
fi

mkdir -p "$disk"
mke2fs -q -t ext4 -d "$root" "$disk/root.img" 8G >/dev/null
install -m 600 /dev/null "$disk/swap.img"
truncate --size 1G "$disk/swap.img"
mkswap "$disk/swap.img" &>/dev/null
ip tuntap add guest0 mode tap
ip link set guest0 master docker0 up
ip route add 172.31.251.0/24 via $guest
launch guest qemu-system-x86_64 -accel tcg,thread=multi -smp 4 -m 3G -display none -serial stdio -no-reboot \
  -kernel "$root/vmlinuz" -initrd "$root/initrd.img" -append 'root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off quiet' \
  -drive "file=$disk/root.img,format=raw,if=virtio,cache=unsafe" -drive "file=$disk/swap.img,format=raw,if=virtio,cache=unsafe" \
  -nic tap,ifname=guest0,script=no,downscript=no,model=virtio-net-pci
wait_until 600 timeout 20 docker --host tcp://$guest:2375 info
docker save "$(node_image)" | docker --host tcp://$guest:2375 load --quiet
