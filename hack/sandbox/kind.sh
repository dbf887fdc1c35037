# shellcheck shell=bash
# A node image for the real kind, built with no registry: kind's own files, kubeadm, and the system pods' images.

kind_image() {
  echo "nodefit.test/kind:v$KUBERNETES_VERSION-$KIND_SUITE-$(find "$ROOT"/hack/sandbox/kind{,.sh} -type f | fingerprint)"
}

# system_image NAME ENTRYPOINT FILE...: busybox with these files on its path, and the libraries that they link.
system_image() {
  local name=$1 entrypoint=$2 files file
  shift 2
  files=$(mktemp -d -p "$SANDBOX_STATE")
  install -D "$BUSYBOX" "$files/bin/busybox"
  chroot "$files" /bin/busybox --install -s /bin
  install -D -t "$files/usr/local/bin" "$@"
  # Kubernetes links nothing and still needs the loader, which comes with the libraries of any program.
  for file in $({ ldd /bin/true "$@" 2>/dev/null || true; } | grep -o '[[:space:]]/[^ ]*' | sort -u); do
    install -D "$file" "$files$file"
  done
  if [[ $name == */kube-proxy:* ]]; then
    for file in {iptables,ip6tables}{,-save,-restore}; do ln -s xtables-nft-multi "$files/usr/local/bin/$file"; done
    cp -R --parents /usr/lib/*/xtables "$files"
    cp --parents /lib/*-linux-gnu/libm.so.6 "$files"
  fi
  tar -c -C "$files" . | docker import --change "ENTRYPOINT [\"$entrypoint\"]" - "$name" >/dev/null
  rm -r "$files"
}

# Saves every image that a new cluster asks for, under the name that it asks by.
save_system_images() {
  local name program names=(nodefit.test/busybox:1) bin=$KIND_PARTS/usr/bin
  for name in $(kubeadm config images list --kubernetes-version "v$KUBERNETES_VERSION"); do
    program=$(basename "${name%:*}")
    case $program in
      pause) docker tag nodefit.test/busybox:1 "$name" && echo "$name" >"$1/pause-image" ;;
      etcd)
        cp "$bin/etcd" "$1/etcd-server"
        system_image "$name" etcd "$1/etcd-server" "$ROOT/hack/sandbox/kind/etcd"
        ;;
      coredns) system_image "$name" coredns "$bin/coredns" ;;
      kube-proxy) system_image "$name" kube-proxy "$KUBERNETES_BIN/kube-proxy" /usr/sbin/xtables-nft-multi ;;
      *) system_image "$name" "$program" "$KUBERNETES_BIN/$program" ;;
    esac
    names+=("$name")
  done
  docker save --output "$1/images.tar" "${names[@]}"
}

build_kind_image() {
  docker image inspect "$(kind_image)" &>/dev/null && return
  local context=$SANDBOX_STATE/kind-context
  rm -rf "$context"
  cp -R "$ROOT/hack/sandbox/kind" "$context"
  cp -R "$KIND_PARTS/files" "$context/files"
  chmod +x "$context"/files/{usr/local,kind}/bin/*
  # From 1.35 a kubelet refuses a cgroup v1 host unless it is told not to.
  ((KUBERNETES_MINOR < 35)) || sed -i '/^KUBELET_EXTRA_ARGS=/s/$/ --fail-cgroupv1=false/' "$context/files/etc/default/kubelet"
  install -D -t "$context/root/usr/bin" "$KUBERNETES_BIN"/{kubeadm,kubelet,kubectl}
  printf v%s "$KUBERNETES_VERSION" >"$context/root/kind/version"
  save_system_images "$context"
  DOCKER_BUILDKIT=0 docker build --network none --build-arg "PAUSE=$(<"$context/pause-image")" --tag "$(kind_image)" \
    "$context" &>"$SANDBOX_STATE/services/build.log" ||
    die "cannot build kind's node image: $(tail "$SANDBOX_STATE/services/build.log")"
  rm -r "$context"
}

# join_without_kubeadm CONTAINER PROVIDER_ID: gives a container of kind's image the files that kubeadm and the network
# plugin would write, so that it can join a control plane that runs outside.
join_without_kubeadm() {
  local files stand_in=$ROOT/hack/sandbox/node/root
  files=$(mktemp -d -p "$SANDBOX_STATE")
  install -D -m 644 "$stand_in/etc/kubernetes/kubelet-config.yaml" "$files/var/lib/kubelet/config.yaml"
  echo 'cgroupRoot: /kubelet' >>"$files/var/lib/kubelet/config.yaml"
  echo "KUBELET_KUBEADM_ARGS=--provider-id=$2" >"$files/var/lib/kubelet/kubeadm-flags.env"
  mkdir -p "$files/etc/kubernetes"
  cp -R "$stand_in/etc/cni" "$files/etc"
  cp -R "$stand_in/etc/kubernetes/manifests" "$files/etc/kubernetes"
  engine cp "$files/etc" "$1:/" >/dev/null
  engine cp "$files/var/lib" "$1:/var" >/dev/null
  rm -r "$files"
}
