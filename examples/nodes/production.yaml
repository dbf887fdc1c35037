# What `kubectl get nodes -o yaml` gives, cut down: a general pool in two zones, and a pool with GPUs.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-1
      labels:
        kubernetes.io/arch: arm64
        kubernetes.io/hostname: general-1
        eks.amazonaws.com/nodegroup: general
        node.kubernetes.io/instance-type: m7g.xlarge
        topology.kubernetes.io/zone: eu-west-1a
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15000Mi, pods: "58"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-2
      labels:
        kubernetes.io/arch: arm64
        kubernetes.io/hostname: general-2
        eks.amazonaws.com/nodegroup: general
        node.kubernetes.io/instance-type: m7g.xlarge
        topology.kubernetes.io/zone: eu-west-1a
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15000Mi, pods: "58"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-3
      labels:
        kubernetes.io/arch: arm64
        kubernetes.io/hostname: general-3
        eks.amazonaws.com/nodegroup: general
        node.kubernetes.io/instance-type: m7g.xlarge
        topology.kubernetes.io/zone: eu-west-1b
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15000Mi, pods: "58"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: general-4
      labels:
        kubernetes.io/arch: arm64
        kubernetes.io/hostname: general-4
        eks.amazonaws.com/nodegroup: general
        node.kubernetes.io/instance-type: m7g.xlarge
        topology.kubernetes.io/zone: eu-west-1b
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15000Mi, pods: "58"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels:
        kubernetes.io/arch: arm64
        kubernetes.io/hostname: gpu-1
        eks.amazonaws.com/nodegroup: gpu
        node.kubernetes.io/instance-type: g5g.2xlarge
        topology.kubernetes.io/zone: eu-west-1a
    spec:
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      capacity: {cpu: "8", memory: 32Gi, pods: "58", nvidia.com/gpu: "1"}
      allocatable: {cpu: 7910m, memory: 30Gi, pods: "58", nvidia.com/gpu: "1"}
