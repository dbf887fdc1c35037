apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodefit
  namespace: nodefit-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: nodefit}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodefit}
    spec:
      serviceAccountName: nodefit
      priorityClassName: system-cluster-critical # It must not be evicted from a node that it has just shrunk.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: nodefit.dev/unsized, operator: Exists}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        supplementalGroups: [0] # The socket's group. If it is another, the log names it.
      containers:
        - name: nodefit
          image: nodefit:0.2.0
          imagePullPolicy: IfNotPresent
          args: [run, --log-format=json, --runtime-endpoint=unix:///run/engine.sock]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: engine, mountPath: /run/engine.sock}
      volumes:
        - name: engine
          hostPath: {path: /var/run/docker.sock, type: Socket}
---
apiVersion: v1
kind: Service
metadata:
  name: nodefit-metrics
  namespace: nodefit-system
  labels: {app.kubernetes.io/name: nodefit}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: nodefit}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
