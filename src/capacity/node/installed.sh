# The end of the script that stays in a node. It keeps the node at the size in kubelet-settings, with no operator.

if [ "$1" = runc ]; then
  shift
  run_runc "$@"
  exit
fi
[ "$1" != follow ] || follow
load_settings "$(text_of "$settings_file")"
launch "$@"
