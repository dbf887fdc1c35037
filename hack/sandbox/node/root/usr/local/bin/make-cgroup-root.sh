#!/bin/bash
# The kubelet needs its cgroupRoot to exist with every controller.
set -euo pipefail
cd /sys/fs/cgroup
if [[ -e cgroup.controllers ]]; then
  mkdir -p kubelet.slice
  read -ra controllers <cgroup.controllers
  for cgroup in . kubelet.slice; do echo "${controllers[*]/#/+}" >$cgroup/cgroup.subtree_control; done
  exit
fi
for hierarchy in $(findmnt --list --noheadings --output TARGET --types cgroup); do mkdir -p "$hierarchy/kubelet.slice"; done
for file in cpuset.cpus cpuset.mems; do
  [[ -n $(<cpuset/kubelet.slice/$file) ]] || cat cpuset/$file >cpuset/kubelet.slice/$file
done
