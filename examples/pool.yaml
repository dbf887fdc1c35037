# Two more workers for a kind cluster, each with 2Gi of memory and a GPU that the scheduler believes in.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: gpu-workers
spec:
  nodeSelector:
    matchLabels: {nodefit.dev/pool: gpu}
  limits: {memory: 2Gi}
  capacity: {nvidia.com/gpu: 1}
---
apiVersion: nodefit.dev/v1alpha1
kind: MachineSet
metadata:
  name: gpu
  namespace: default
spec:
  replicas: 2
