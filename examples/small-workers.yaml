# Every worker becomes a machine with 1.5 CPUs and 2Gi.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: small-workers
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  limits:
    cpu: 1500m
    memory: 2Gi
    pids: 4096
  reserved: # for the kubelet, containerd and systemd
    cpu: 100m
    memory: 256Mi
