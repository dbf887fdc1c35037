# Needs cgroup v2, and swap on the host. A Burstable container that requests 512Mi may swap 256Mi.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: swap
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  limits: {memory: 2Gi, swap: 1Gi}
  reserved: {memory: 256Mi}
  kubelet:
    swapBehavior: LimitedSwap
    evictionMemory: 100Mi
