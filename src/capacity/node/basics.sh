#!/bin/sh
# The start of every script that runs in a node. They are joined at build time, and must run in dash and in busybox.
set -eu

home=/etc/nodefit
run=/run/nodefit
script=$home/kubelet-start
settings_file=$home/kubelet-settings
newline='
'
cgroup_v2=false
[ ! -e /sys/fs/cgroup/cgroup.controllers ] || cgroup_v2=true

text_of() { [ ! -f "$1" ] || cat "$1"; }

# load_settings TEXT: each line of KEY=VALUE becomes a variable, which is empty where the text lacks it.
# shellcheck disable=SC2034 # Not every launcher uses every setting.
load_settings() {
  local key value
  allocatable_millicpu='' memory_kib='' swap_kib='' reserved_memory_bytes='' eviction_memory_bytes=''
  drop_memory_thresholds='' allocatable_storage_bytes='' disk_threshold_bytes='' max_pods='' swap_behavior=''
  lift_task_limit='' pod_view='' pod_view_millicpu=''
  while IFS='=' read -r key value; do
    case $key in
      '' | *[!a-z_]*) ;;
      *) eval "$key=\$value" ;;
    esac
  done <<EOF
$1
EOF
}

# Whether the settings need anything to be done when the kubelet starts.
acts_at_start() { [ -n "$allocatable_millicpu$memory_kib$allocatable_storage_bytes$max_pods$swap_behavior$pod_view" ]; }

# flag_value NAME: prints the last value of a flag in $own_command, which has a word on each line. Fails if it has none.
flag_value() {
  local word before='' found='' status=1
  while IFS= read -r word; do
    case $word in "--$1="*) status=0 found=${word#*=} ;; esac
    [ "$before" != "--$1" ] || status=0 found=$word
    before=$word
  done <<EOF
$own_command
EOF
  printf '%s' "$found"
  return $status
}

# put FILE TEXT: replaces a file whole, or with no text removes it.
put() {
  if [ -z "$2" ]; then
    [ ! -e "$1" ] || rm "$1"
    return
  fi
  mkdir -p "${1%/*}" || return
  # Unlike the shell, cat says why a write has failed.
  if printf '%s\n' "${2%"$newline"}" | cat >"$1.new"; then
    case $2 in '#!'*) chmod 755 "$1.new" ;; esac
    mv "$1.new" "$1" && return
  fi
  rm -f "$1.new"
  return 1
}

# interpose PROGRAM: from now on our script runs in its place, with its name as the first argument. It is a mount, so
# the program's file is untouched, and a restart of the node undoes it.
interpose() {
  local name="${1##*/}"
  ! is_interposed "$1" || return 0
  put "$home/in-place-of/$name" "#!/bin/sh${newline}exec /bin/sh $script $name \"\$@\"" || return
  mkdir -p "$run/real"
  touch "$run/real/$name"
  mount -o bind "$1" "$run/real/$name" && mount --make-private "$run/real/$name" &&
    mount -o bind "$home/in-place-of/$name" "$1"
}

is_interposed() { [ "$1" -ef "$home/in-place-of/${1##*/}" ]; }

withdraw() {
  is_interposed "$1" || return 0
  umount -l "$1" && umount -l "$run/real/${1##*/}"
}

# listens_on PORT: in the hexadecimal of /proc/net/tcp.
listens_on() { grep -Eqs ":$1 0+:0000 0A" /proc/net/tcp /proc/net/tcp6; }
