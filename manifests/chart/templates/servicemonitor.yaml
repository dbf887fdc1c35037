{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: nodefit
  namespace: {{ .Release.Namespace }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: nodefit}
  endpoints:
    - port: metrics
    - {port: metrics, path: /metrics/usage}
{{- end }}
