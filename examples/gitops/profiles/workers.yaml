apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: workers
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  limits: {cpu: 2, memory: 4Gi}
  reserved: {cpu: 100m, memory: 256Mi}
