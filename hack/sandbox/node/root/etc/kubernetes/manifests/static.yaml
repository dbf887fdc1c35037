apiVersion: v1
kind: Pod
metadata: {name: static, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: main
      image: nodefit.test/busybox:1
      resources: {requests: {cpu: 10m, memory: 8Mi}}
