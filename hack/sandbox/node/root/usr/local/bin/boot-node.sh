#!/bin/bash
# The first process of a test node. $LAYOUT says whose way of starting the kubelet to follow; $KUBELET_FLAGS adds to it.
set -euo pipefail

lay_out_kubelet() {
  local units=/etc/systemd/system/kubelet.service.d config=/var/lib/kubelet/config.yaml
  local base="--kubeconfig=/etc/kubernetes/kubelet.conf --config=$config"
  local flags="${PROVIDER_ID:+--provider-id=$PROVIDER_ID} ${KUBELET_FLAGS:-}"
  mkdir -p $units /var/lib/kubelet
  cp /etc/kubernetes/kubelet-config.yaml $config
  case $LAYOUT in
    kind) echo 'cgroupRoot: /kubelet' >>$config ;;
    capd) flags+=' --cgroup-root=/kubelet --fail-swap-on=false --eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%' ;;
  esac
  if [[ $LAYOUT == minikube ]]; then
    # Every flag is on the command line, and no environment file is read.
    install -D /usr/bin/kubelet /var/lib/minikube/binaries/kubelet
    printf '%s\n' '[Service]' ExecStart= "ExecStart=/var/lib/minikube/binaries/kubelet $base $flags" >$units/10-kubeadm.conf
    return
  fi
  echo "KUBELET_KUBEADM_ARGS=\"$flags\"" >/var/lib/kubelet/kubeadm-flags.env
  echo KUBELET_EXTRA_ARGS=--runtime-cgroups=/system.slice/containerd.service >/etc/default/kubelet
  printf '%s\n' '[Service]' "Environment=\"KUBELET_CONFIG_ARGS=$base\"" \
    EnvironmentFile=-{/var/lib/kubelet/kubeadm-flags.env,/etc/default/kubelet} ExecStart= \
    "ExecStart=/usr/bin/kubelet \$KUBELET_CONFIG_ARGS \$KUBELET_KUBEADM_ARGS \$KUBELET_EXTRA_ARGS" >$units/10-kubeadm.conf
  printf '%s\n' '[Service]' Slice=kubelet.slice ExecStartPre=/usr/local/bin/make-cgroup-root.sh >$units/11-kind.conf
}

# The kubelet would write these into the host's kernel, unless it finds them set.
pretend_sysctl() {
  echo "$2" >"/run/sysctl.${1//\//.}"
  mount --bind "/run/sysctl.${1//\//.}" "/proc/sys/$1"
}

mount --make-rshared /
for hierarchy in $(findmnt --list --noheadings --output TARGET --submounts /sys/fs/cgroup); do
  mount -o remount,bind,rw "$hierarchy"
done
pretend_sysctl kernel/keys/root_maxbytes 25000000
pretend_sysctl kernel/keys/root_maxkeys 1000000
pretend_sysctl kernel/panic 10
pretend_sysctl kernel/panic_on_oops 1
pretend_sysctl vm/overcommit_memory 1
pretend_sysctl vm/panic_on_oom 0

[[ -d /etc/systemd/system/kubelet.service.d ]] || lay_out_kubelet
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id # New at each start, as in kind.
ln -s /engine/docker.sock /run/docker.sock
# There is no kube-proxy. This one rule lets pods reach the API server at its Service's address.
iptables --table nat --append PREROUTING --protocol tcp --destination 10.96.0.1 --jump DNAT --to-destination "$API_SERVER"
exec /lib/systemd/systemd
