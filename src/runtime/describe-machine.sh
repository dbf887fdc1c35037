#!/bin/sh
# Runs in a node. Describes the host from files that kubelet sync does not cover.
set -eu
for file in /sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list; do
  if [ -r "$file" ] && read -r cpus <"$file"; then echo "core $cpus"; fi
done
for file in /sys/devices/system/node/node[0-9]*/cpulist; do
  if [ -r "$file" ] && read -r cpus <"$file"; then echo "numa $cpus"; fi
done
kib=0
if [ -r /proc/swaps ]; then
  while read -r _ _ size _; do
    [ "$size" = Size ] || kib=$((kib + size))
  done </proc/swaps
fi
echo "swap $((kib * 1024))"
