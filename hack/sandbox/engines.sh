# shellcheck shell=bash
# Docker and Podman in the sandbox, and the image of the nodes.

# Reads the names of files, and prints a short hash of their contents and of the roots that they go onto.
fingerprint() { { echo "${OLDER_ROOT##*/} ${CURRENT_ROOT##*/}" && sort | xargs -d '\n' cat; } | sha256sum | head -c 12; }

node_image() {
  echo "nodefit.test/node:$KUBERNETES_VERSION-$(find "$ROOT/hack/sandbox/node" -type f | fingerprint)"
}

busybox_node_image() {
  echo "nodefit.test/busybox-node:$KUBERNETES_VERSION-$(find "$ROOT"/hack/sandbox/{,busybox-}node -type f | fingerprint)"
}

# Docker listens on a socket, and with mutual TLS on the namespace's 127.0.0.1:2376.
start_docker() {
  local tls=$SANDBOX_STATE/engine-tls
  new_authority "$tls"
  new_certificate "$tls" server- /CN=engine
  new_certificate "$tls" '' /CN=client
  echo '{}' >"$SANDBOX_STATE/daemon.json"
  printf '%s\n' 'version = 2' 'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]' \
    >"$SANDBOX_STATE/containerd.toml"
  launch containerd containerd --config "$SANDBOX_STATE/containerd.toml" --address "$SANDBOX_STATE/containerd.sock" \
    --root "$SANDBOX_STATE/containerd/root" --state "$SANDBOX_STATE/containerd/state"
  wait_until 30 test -S "$SANDBOX_STATE/containerd.sock"
  launch dockerd dockerd --config-file "$SANDBOX_STATE/daemon.json" --pidfile "$SANDBOX_STATE/dockerd.pid" \
    --data-root "$SANDBOX_HOME/docker" --exec-root "$SANDBOX_STATE/exec" --live-restore \
    --containerd "$SANDBOX_STATE/containerd.sock" --containerd-namespace "$NODEFIT_SANDBOX" \
    --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$NODEFIT_SANDBOX" \
    --bip "$BRIDGE_ADDRESS/24" --iptables=false --ip-masq=false --group 2375 --host "$DOCKER_HOST" \
    --host tcp://127.0.0.1:2376 --tlsverify --tlscacert "$tls/ca.pem" \
    --tlscert "$tls/server-cert.pem" --tlskey "$tls/server-key.pem"
  wait_until 60 docker info
}

# busybox serves as the pods' sandbox, as their workload, and as a node with no kubelet.
build_node_image() {
  docker image inspect "$(node_image)" nodefit.test/busybox:1 &>/dev/null && return
  local context=$SANDBOX_STATE/context
  cp -R "$ROOT/hack/sandbox/node" "$context"
  install -D "$BUSYBOX" "$SANDBOX_STATE/busybox/bin/busybox"
  chroot "$SANDBOX_STATE/busybox" /bin/busybox --install -s /bin
  mkdir "$SANDBOX_STATE"/busybox/{var,tmp}
  tar -c -C "$SANDBOX_STATE/busybox" . | docker import --change 'CMD ["/bin/sleep", "inf"]' - nodefit.test/busybox:1 >/dev/null
  docker save --output "$context/root/busybox.tar" nodefit.test/busybox:1
  install -D "$KUBERNETES_BIN/kubelet" "$context/root/usr/bin/kubelet"
  docker import "$OLDER_ROOT" nodefit.test/older-root >/dev/null
  docker import "$CURRENT_ROOT" nodefit.test/current-root >/dev/null
  DOCKER_BUILDKIT=0 docker build --network none --tag "$(node_image)" "$context" &>"$SANDBOX_STATE/services/build.log" ||
    die "cannot build the node image: $(tail "$SANDBOX_STATE/services/build.log")"
}

build_busybox_node_image() {
  docker image inspect "$(busybox_node_image)" &>/dev/null && return
  local context=$SANDBOX_STATE/busybox-context
  cp -R "$ROOT/hack/sandbox/busybox-node" "$context"
  install -D "$BUSYBOX" "$context/root/bin/busybox"
  install -D "$NODEFIT_CACHE/unpacked/usr/bin/tini-static" "$context/root/sbin/tini"
  DOCKER_BUILDKIT=0 docker build --network none --build-arg "NODE=$(node_image)" --tag "$(busybox_node_image)" \
    "$context" &>"$SANDBOX_STATE/services/build.log" ||
    die "cannot build the image of k3s and k0s nodes: $(tail "$SANDBOX_STATE/services/build.log")"
}

start_podman() {
  cat >"$CONTAINERS_STORAGE_CONF" <<TOML
[storage]
driver = "overlay"
graphroot = "$SANDBOX_STATE/podman/root"
runroot = "$SANDBOX_STATE/podman/run"
TOML
  cat >"$CONTAINERS_CONF" <<TOML
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
tmp_dir = "$SANDBOX_STATE/podman/tmp"
lock_type = "file"
[network]
network_backend = "cni"
network_config_dir = "$SANDBOX_STATE/podman/networks"
TOML
  docker save "$(node_image)" | inside podman load --quiet >/dev/null
  launch podman podman system service --time=0 "unix://$SANDBOX_STATE/engine/podman.sock"
  wait_until 30 podman --url "unix://$SANDBOX_STATE/engine/podman.sock" info
}

# engine ARGUMENT...: the command line of the engine that $SANDBOX_ENGINE names: docker, podman, or a Docker address.
engine() {
  case ${SANDBOX_ENGINE:-docker} in
    docker) docker "$@" ;;
    podman) inside podman "$@" ;;
    *) inside docker --host "$SANDBOX_ENGINE" "$@" ;;
  esac
}

remove_containers() {
  [[ -e /run/netns/$NODEFIT_SANDBOX ]] || return 0
  [[ ! -e $CONTAINERS_CONF ]] || inside podman rm --all --force --time 0 --volumes >/dev/null || true
  [[ -e $SANDBOX_STATE/services/dockerd.command ]] || return 0
  # Containers outlive the engine here, so it must be up to remove them.
  docker info &>/dev/null || start_service dockerd
  (wait_until 30 docker info) || return 0
  docker ps --all --quiet | xargs -r docker rm --force --volumes >/dev/null || true
  docker network prune --force >/dev/null || true
}
