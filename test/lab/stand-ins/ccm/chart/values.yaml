args: { cloud-provider: hcloud }
env:
  HCLOUD_TOKEN: { valueFrom: { secretKeyRef: { name: hcloud, key: token } } }
  ROBOT_USER: { valueFrom: { secretKeyRef: { name: hcloud, key: robot-user, optional: true } } }
  ROBOT_PASSWORD: { valueFrom: { secretKeyRef: { name: hcloud, key: robot-password, optional: true } } }
extraVolumes: []
extraVolumeMounts: []
networking: { enabled: false }
robot: { enabled: false }
replicaCount: 1
additionalTolerations: []
nodeSelector: {}
podAnnotations: {}
