# As much of `kubectl get node NAME -o yaml` as `nodefit set --like` reads.
apiVersion: v1
kind: Node
metadata:
  name: gpu-7
status:
  capacity: {cpu: "4096", memory: 2Ti, pods: "58", nvidia.com/gpu: "8"}
  allocatable: {cpu: "4095", memory: 2040Gi, pods: "58", nvidia.com/gpu: "8"}
