image:
  repository: nodefit
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
replicas: 2
engine:
  # The engine's socket as the nodes see it. Empty mounts none, for remote engines alone.
  socket: /var/run/docker.sock
  # The group that owns it: stat -c %g /var/run/docker.sock
  socketGroup: 0
  # Engines with mutual TLS. Each Secret, in this release's namespace, holds ca.pem, cert.pem and key.pem.
  #   - {address: "tcp://build-1:2376", secret: build-1-tls}
  remotes: []
# The kubeconfig Secrets that nodefit may read. It can read no other.
#   - {namespace: default, name: dev-kubeconfig}
kubeconfigSecrets: []
extraArgs: []
nodeSelector: {}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}
serviceMonitor:
  enabled: false
  labels: {}
