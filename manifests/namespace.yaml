apiVersion: v1
kind: Namespace
metadata:
  name: nodefit-system
  labels:
    # The engine's socket is a hostPath volume, which the other levels forbid.
    pod-security.kubernetes.io/enforce: privileged
