# shellcheck shell=bash
# Control planes, which run as plain processes, and nodes, which are containers with systemd, containerd and a kubelet.

# write_kubeconfig CLUSTER USER SUBJECT
write_kubeconfig() {
  local home=$SANDBOX_STATE/clusters/$1
  new_certificate "$home" "$2-" "$3"
  cat >"$home/$2.yaml" <<YAML
apiVersion: v1
kind: Config
clusters:
  - name: $1
    cluster:
      server: https://$BRIDGE_ADDRESS:$(<"$home/port")
      certificate-authority-data: $(base64 --wrap=0 "$home/ca.pem")
users:
  - name: $1-$2
    user:
      client-certificate-data: $(base64 --wrap=0 "$home/$2-cert.pem")
      client-key-data: $(base64 --wrap=0 "$home/$2-key.pem")
contexts:
  - name: $1
    context: {cluster: $1, user: $1-$2}
current-context: $1
YAML
}

policy_flags() {
  local minor=${KUBERNETES_VERSION#*.} version=v1beta1
  minor=${minor%.*}
  ((minor >= 32 && minor < 36)) || return 0
  ((minor >= 34)) || version=v1alpha1
  printf '%s\n' --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/$version=true
}

start_cluster() {
  local name=$1 home=$SANDBOX_STATE/clusters/$1 flags=() port
  new_authority "$home"
  port=$((6442 + $(find "$SANDBOX_STATE/clusters" -mindepth 1 -maxdepth 1 | wc -l)))
  echo $port >"$home/port"
  new_certificate "$home" server- /CN=kube-apiserver
  new_key "$home/tokens-key.pem"
  write_kubeconfig "$name" admin /O=system:masters/CN=admin
  [[ -e $KUBECONFIG ]] || ln -s "$home/admin.yaml" "$KUBECONFIG"
  [[ $2 != policy ]] || mapfile -t flags < <(policy_flags)
  launch "$name-apiserver" kube-apiserver "${flags[@]}" --etcd-servers=http://127.0.0.1:2379 --etcd-prefix="/$name" \
    --advertise-address="$BRIDGE_ADDRESS" --secure-port=$port --service-cluster-ip-range=10.96.0.0/24 \
    --tls-cert-file="$home/server-cert.pem" --tls-private-key-file="$home/server-key.pem" \
    --client-ca-file="$home/ca.pem" --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file="$home/tokens-key.pem" \
    --service-account-signing-key-file="$home/tokens-key.pem" --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate="$home/admin-cert.pem" --kubelet-client-key="$home/admin-key.pem" --allow-privileged
  wait_until 90 kubectl --kubeconfig "$home/admin.yaml" get --raw /readyz
  flags=(--kubeconfig="$home/admin.yaml" --leader-elect=false --secure-port=0)
  launch "$name-scheduler" kube-scheduler "${flags[@]}"
  launch "$name-controller-manager" kube-controller-manager "${flags[@]}" --root-ca-file="$home/ca.pem" \
    --service-account-private-key-file="$home/tokens-key.pem"
  wait_until 90 kubectl --kubeconfig "$home/admin.yaml" get serviceaccount default
}

# Returns once the container runs; the Node registers a few seconds later.
start_node() {
  local cluster=$1 name=$2 tool=$3 home=$SANDBOX_STATE/clusters/$1 layout=kind provider='' flags=()
  local container=${SANDBOX_CONTAINER:-$name} image command=()
  shift 3
  image=$(node_image)
  [[ $tool != kind-image ]] || image=$(kind_image) tool=kind
  read -ra command <<<"${K3S_ARGUMENTS:-agent}"
  case $tool in
    k3d) command=(-- /bin/k3d-entrypoint.sh "${command[@]}") ;;
    k3s) command=(-- /entrypoint.sh /bin/k3s "${command[@]}") ;;
    k0s) command=(-- /entrypoint.sh k0s worker) ;;
    *) command=() ;;
  esac
  case $tool in
    kind) provider=kind://docker/$cluster/$name ;;
    capd) provider=docker:////$container layout=capd ;;
    minikube) flags=(--label created_by.minikube.sigs.k8s.io=true) layout=minikube ;;
    k0s) flags=(--env PATH=/usr/local/sbin:/usr/local/bin:/bin:/bin/aux) ;;
    k3d) provider=k3s://$name flags=(--label "k3d.cluster=$cluster" --label k3d.role=agent --label k3d.cluster.token=join-secret) ;;
  esac
  [[ $tool != kind && $tool != capd ]] || flags=(--label "io.x-k8s.kind.cluster=$cluster" --label io.x-k8s.kind.role=worker)
  ((${#command[@]} == 0)) || image=$(busybox_node_image) flags+=(--entrypoint /sbin/tini)
  case ${SANDBOX_ENGINE:-docker} in
    docker) flags+=(--security-opt systempaths=unconfined --volume "$SANDBOX_STATE/engine:/engine") ;;
    podman) flags+=(--security-opt unmask=ALL --systemd=false --cgroup-parent "/$NODEFIT_SANDBOX") ;;
    *) flags+=(--privileged) ;; # The guest has a kernel of its own.
  esac
  write_kubeconfig "$cluster" "$name" "/O=system:nodes/CN=system:node:$name"
  # On the host this stops short of --privileged, which fails where a capability is lacking, and reaches the clock.
  engine create --name "$container" --hostname "$name" --tty --cgroupns private "${flags[@]}" \
    --cap-add={SYS_ADMIN,NET_ADMIN,NET_RAW,SYS_PTRACE,SYS_NICE,SYSLOG,DAC_READ_SEARCH,MKNOD,AUDIT_WRITE,SYS_CHROOT,IPC_LOCK} \
    --security-opt={seccomp,apparmor}=unconfined --device /dev/kmsg:/dev/kmsg:r --tmpfs=/{run,tmp} --volume /var \
    --env "LAYOUT=$layout" --env "PROVIDER_ID=$provider" --env "API_SERVER=$BRIDGE_ADDRESS:$(<"$home/port")" \
    "$@" "$image" "${command[@]}" >/dev/null
  [[ $image != "$(kind_image)" ]] || join_without_kubeadm "$container" "$provider"
  engine cp "$home/$name.yaml" "$container:/etc/kubernetes/kubelet.conf" >/dev/null
  engine cp "$home/ca.pem" "$container:/etc/kubernetes/ca.pem" >/dev/null
  engine start "$container" >/dev/null
}
