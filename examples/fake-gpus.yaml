# Pods that ask for nvidia.com/gpu are scheduled and run, with no device. Choose the nodes with the label gpu=fake.
apiVersion: nodefit.dev/v1alpha1
kind: NodeResourceProfile
metadata:
  name: fake-gpus
spec:
  priority: 10
  mergePolicy: Merge # The nodes keep the sizes that other profiles give them.
  nodeSelector:
    matchLabels: {gpu: fake}
  capacity:
    nvidia.com/gpu: 8
