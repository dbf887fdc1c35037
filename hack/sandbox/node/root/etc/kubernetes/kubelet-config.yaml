apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /etc/kubernetes/ca.pem}}
staticPodPath: /etc/kubernetes/manifests
cgroupDriver: systemd
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
evictionPressureTransitionPeriod: 1s
