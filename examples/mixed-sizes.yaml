# Nodes of different sizes, for scheduler tests. Choose them with: kubectl label node kind-worker size=large
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: small
spec:
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  limits: {cpu: 500m, memory: 1Gi}
  reserved: {cpu: 100m, memory: 256Mi}
  capacity: {pods: 20}
---
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: large
spec:
  priority: 10 # wins its nodes from "small"
  nodeSelector:
    matchLabels: {size: large}
  limits: {cpu: 2, memory: 4Gi}
  reserved: {cpu: 100m, memory: 256Mi}
