# Stands in for kindnet, with its requests. The node at A.B.C.N has the pods 10.244.N.0/24, so no route need be learnt.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network, namespace: kube-system}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations: [{operator: Exists}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      containers:
        - name: network
          image: nodefit.test/busybox:1
          env: [{name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          resources: {requests: {cpu: 100m, memory: 50Mi}, limits: {cpu: 100m, memory: 50Mi}}
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          volumeMounts: [{name: cni, mountPath: /cni}]
          command:
            - sh
            - -ec
            - |
              own=${ADDRESS##*.}
              for n in $(seq 2 12); do [ $n = $own ] || ip route replace 10.244.$n.0/24 via ${ADDRESS%.*}.$n; done
              cat >/cni/10-pods.conflist <<JSON
              {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
               "dataDir": "/run/cni-ipam", "ranges": [[{"subnet": "10.244.$own.0/24"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}
              JSON
              exec sleep inf
