#!/bin/sh
# Runs in a node on cgroup v1. Moves every cgroup below the node's own to the CPUs in $1.
set -eu
root=/sys/fs/cgroup/cpuset
read -r whole <"$root/cpuset.cpus"

# A pod that ends meanwhile takes its cgroup with it.
assign() {
  while read -r cgroup; do
    echo "$1" >"$cgroup/cpuset.cpus" || [ ! -d "$cgroup" ]
  done
}

find "$root/" -mindepth 1 -type d | assign "$whole"
find "$root/" -mindepth 1 -depth -type d | assign "$1"
