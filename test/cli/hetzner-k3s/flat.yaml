# Release 1.1, which has no section for the network.
cluster_name: library
k3s_version: v1.27.6+k3s1
kubeconfig_path: library.kubeconfig
private_ssh_key_path: keys/library
public_ssh_key_path: keys/library.pub
api_allowed_networks: [0.0.0.0/0]
ssh_allowed_networks: [192.0.2.8/32]
private_network_subnet: 10.9.0.0/16
disable_flannel: true
cluster_cidr: 10.200.0.0/16
csi_driver_manifest_url: https://manifests.example/csi.yaml
post_create_commands: [modprobe dm_crypt]
masters_pool: { instance_type: cpx21, instance_count: 3, location: ash }
worker_node_pools:
  - { name: shelves, instance_type: cpx31, instance_count: 4, location: ash }
