args: { cloud-provider: hcloud }
env:
  HCLOUD_TOKEN: { valueFrom: { secretKeyRef: { name: hcloud, key: token } } }
networking: { enabled: false }
robot: { enabled: false }
replicaCount: 1
additionalTolerations: []
nodeSelector: {}
podAnnotations: {}
