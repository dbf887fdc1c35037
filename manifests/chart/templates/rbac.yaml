{{- /* files/rbac.yaml is the kustomize install's own file. */}}
{{ .Files.Get "files/rbac.yaml" | replace "nodefit-system" .Release.Namespace }}
