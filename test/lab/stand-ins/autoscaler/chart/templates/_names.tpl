{{- define "app" }}{{ .Values.cloudProvider }}-{{ .Chart.Name }}{{ end }}
{{- define "name" }}{{ .Values.fullnameOverride | default (printf "%s-%s" .Release.Name (include "app" .)) }}{{ end }}
