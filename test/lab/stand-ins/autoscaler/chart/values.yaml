fullnameOverride: ""
cloudProvider: aws
# As in the real chart, the default is older than the release that the lab serves.
image: { repository: autoscaling/cluster-autoscaler, tag: v1.35.0 }
autoscalingGroups: []
replicaCount: 1
updateStrategy: {}
podDisruptionBudget: { maxUnavailable: 1 }
priorityClassName: system-cluster-critical
dnsPolicy: ClusterFirst
affinity: {}
nodeSelector: {}
tolerations: []
resources: {}
podAnnotations: {}
podLabels: {}
extraArgs: { logtostderr: true, stderrthreshold: info, v: 4 }
extraEnv: {}
extraEnvSecrets: {}
extraVolumeSecrets: {}
