# The Ruby releases: `masters`, one location for all, and labels and taints as maps.
cluster_name: garden
k3s_version: v1.23.8+k3s2
location: hel1
ssh_key_path: keys/garden.pub
verify_host_key: true
enable_encryption: true
schedule_workloads_on_masters: true
masters: { instance_type: cx23, instance_count: 1 }
worker_node_pools:
  - name: beds
    instance_type: cx33
    instance_count: 2
    labels: { soil: clay }
    taints: { wet: "often:PreferNoSchedule" }
