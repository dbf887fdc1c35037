{{- /* Starts from the kustomize install's own file, and sets on it what the values say. */}}
{{- $documents := .Files.Get "files/deployment.yaml" | replace "nodefit-system" .Release.Namespace | splitList "\n---\n" }}
{{- $deployment := first $documents | fromYaml }}
{{- $pod := $deployment.spec.template.spec }}
{{- $container := first $pod.containers }}
{{- $args := $container.args }}
{{- $volumes := $pod.volumes }}
{{- $mounts := $container.volumeMounts }}
{{- if .Values.engine.socket }}
{{-   $_ := set (first $volumes).hostPath "path" .Values.engine.socket }}
{{- else }}
{{-   $args = initial $args }}
{{-   $volumes = list }}
{{-   $mounts = list }}
{{- end }}
{{- range $index, $remote := .Values.engine.remotes }}
{{-   $name := printf "remote-%d" $index }}
{{-   $args = append $args (printf "--runtime-endpoint=%s?certs=/run/%s" $remote.address $name) }}
{{-   $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $remote.secret)) }}
{{-   $mounts = append $mounts (dict "name" $name "mountPath" (printf "/run/%s" $name) "readOnly" true) }}
{{- end }}
{{- $_ := set $deployment.spec "replicas" (int .Values.replicas) }}
{{- $_ = set $pod "volumes" $volumes }}
{{- $_ = set $pod.securityContext "supplementalGroups" (list (int .Values.engine.socketGroup)) }}
{{- with .Values.nodeSelector }}{{ $_ = set $pod "nodeSelector" . }}{{ end }}
{{- $_ = set $container "image" (printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString)) }}
{{- $_ = set $container "imagePullPolicy" .Values.image.pullPolicy }}
{{- $_ = set $container "args" (concat $args .Values.extraArgs) }}
{{- $_ = set $container "volumeMounts" $mounts }}
{{- $_ = set $container "resources" .Values.resources }}
{{ toYaml $deployment }}
---
{{ last $documents }}
