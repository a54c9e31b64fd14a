{{- if .Values.networking.enabled }}{{ fail "the stand-in chart has no networking" }}{{ end }}
{{- $labels := dict "app.kubernetes.io/name" .Chart.Name "app.kubernetes.io/instance" .Release.Name | toJson }}
kind: ServiceAccount
apiVersion: v1
metadata: { name: {{ .Chart.Name }} }
---
kind: ClusterRole
apiVersion: rbac.authorization.k8s.io/v1
metadata: { name: {{ .Chart.Name }} }
rules:
  - { apiGroups: [""], resources: [nodes, nodes/status, services, services/status, events], verbs: ["*"] }
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch] }
---
kind: ClusterRoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata: { name: {{ .Chart.Name }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Chart.Name }} }
subjects: [{ kind: ServiceAccount, name: {{ .Chart.Name }}, namespace: {{ .Release.Namespace }} }]
---
kind: Deployment
apiVersion: apps/v1
metadata: { name: {{ .Chart.Name }} }
spec:
  replicas: {{ .Values.replicaCount }}
  selector: { matchLabels: {{ $labels }} }
  template:
    metadata: { labels: {{ $labels }}, annotations: {{ toJson .Values.podAnnotations }} }
    spec:
      serviceAccountName: {{ .Chart.Name }}
      dnsPolicy: Default
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations:
        - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule }
        - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute }
        {{- range .Values.additionalTolerations }}
        - {{ toJson . }}
        {{- end }}
      volumes: {{ toJson .Values.extraVolumes }}
      containers:
        - name: {{ .Chart.Name }}
          image: hetznercloud/{{ .Chart.Name }}:v{{ .Chart.Version }}
          volumeMounts: {{ toJson .Values.extraVolumeMounts }}
          args:
            {{- range $flag, $value := .Values.args }}
            - {{ printf "--%s=%v" $flag $value | toJson }}
            {{- end }}
            - --leader-elect={{ gt (int .Values.replicaCount) 1 }}
          env:
            - { name: ROBOT_ENABLED, value: "{{ .Values.robot.enabled }}" }
            {{- range $name, $source := .Values.env }}
            - {{ tpl (toYaml $source) $ | fromYaml | merge (dict "name" $name) | toJson }}
            {{- end }}
