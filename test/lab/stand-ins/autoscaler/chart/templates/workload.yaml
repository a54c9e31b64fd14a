{{- $name := include "name" . }}
{{- $labels := dict "app.kubernetes.io/name" (include "app" .) "app.kubernetes.io/instance" .Release.Name }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels | toJson }}
kind: Service
apiVersion: v1
metadata: {{ $metadata }}
spec: { selector: {{ toJson $labels }}, ports: [{ name: http, port: 8085, protocol: TCP }] }
{{- with .Values.podDisruptionBudget }}
---
kind: PodDisruptionBudget
apiVersion: policy/v1
metadata: {{ $metadata }}
spec: {{ dict "selector" (dict "matchLabels" $labels) | merge (pick . "maxUnavailable" "minAvailable") | toJson }}
{{- end }}
{{- if .Values.autoscalingGroups }}
---
kind: Deployment
apiVersion: apps/v1
metadata: {{ $metadata }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy: {{ toJson .Values.updateStrategy }}
  selector: { matchLabels: {{ toJson $labels }} }
  template:
    metadata:
      labels: {{ merge (dict) $labels .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}
      {{- range list "priorityClassName" "dnsPolicy" "affinity" "nodeSelector" "tolerations" }}
      {{ . }}: {{ get $.Values . | toJson }}
      {{- end }}
      volumes:
        {{- range $volume, $secret := .Values.extraVolumeSecrets }}
        - { name: {{ $volume }}, secret: {{ pick $secret "items" | merge (dict "secretName" $secret.name) | toJson }} }
        {{- end }}
      containers:
        - name: {{ include "app" . }}
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          resources: {{ toJson .Values.resources }}
          ports: [{ containerPort: 8085 }]
          livenessProbe: { httpGet: { port: 8085, path: /health-check } }
          command:
            - ./cluster-autoscaler
            - --cloud-provider={{ .Values.cloudProvider }}
            - --namespace={{ .Release.Namespace }}
            {{- range .Values.autoscalingGroups }}
            - --nodes={{ list .minSize .maxSize .instanceType .region .name | join ":" }}
            {{- end }}
            {{- range $key, $value := .Values.extraArgs }}
            {{- /* What follows an underscore only tells repeated flags apart. */}}
            - --{{ splitList "_" $key | first }}{{ if ne $value nil }}={{ $value }}{{ end }}
            {{- end }}
          env:
            - { name: POD_NAMESPACE, value: {{ .Release.Namespace }} }
            {{- range $variable, $value := .Values.extraEnv }}
            - { name: {{ $variable }}, value: {{ toString $value | toJson }} }
            {{- end }}
            {{- range $variable, $source := .Values.extraEnvSecrets }}
            - { name: {{ $variable }}, valueFrom: { secretKeyRef: {{ pick $source "name" "key" | toJson }} } }
            {{- end }}
          volumeMounts:
            {{- range $volume, $secret := .Values.extraVolumeSecrets }}
            - { name: {{ $volume }}, mountPath: {{ $secret.mountPath }}, readOnly: true }
            {{- end }}
{{- end }}
