# Machines that hetzner-k3s does not create.
cluster_name: mill
k3s_version: v1.36.2+k3s1
networking:
  private_network: { enabled: false }
masters_pool: { instance_type: cpx22, locations: [nbg1] }
worker_node_pools:
  - name: metal
    instance_type: external
    labels: [{ key: disk, value: nvme }]
    external:
      provider: robot
      robot_user: HUSH-user
      robot_password: HUSH-password
      nodes:
        - { index: 1, host: 198.51.100.4, robot_server_number: 77, ssh_user: root, ssh_private_key_path: k }
  - name: attic
    instance_type: external
    external:
      nodes:
        - { index: 3, host: 192.0.2.30, ssh_user: miller, ssh_port: 2200, ssh_private_key_path: k }
