# Each of 60 workers gets a CPU of its own on a 64-thread host. CPUs 0-3 stay with the control plane and the host.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: cpu-per-node
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  cpuPinning:
    cpus: "4-63"
    cpusPerNode: 1
  limits: {memory: 1Gi}
  reserved: {cpu: 100m, memory: 256Mi}
