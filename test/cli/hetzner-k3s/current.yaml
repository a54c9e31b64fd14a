# Release 2.6, with most of its keys. Every secret has HUSH in it.
config_format_version: 1
hetzner_token: &token HUSH-cloud-token
cluster_name: bakery
kubeconfig_path: ./bakery.kubeconfig
k3s_version: v1.36.2+k3s1
api_server_hostname: api.bakery.example
create_load_balancer_for_the_kubernetes_api: true
k3s_upgrade_concurrency: 2
image: debian-13
autoscaling_image: 4711

networking:
  node_port_range: 31000-31999
  cluster_domain: bakery.internal
  ssh:
    port: 2222
    public_key_path: keys/deploy.pub
    private_key_path: keys/deploy
  allowed_networks:
    ssh: [198.51.100.0/24]
    api: [198.51.100.0/24, 203.0.113.9/32]
    custom_firewall_rules:
      - { description: Voice chat (UDP), protocol: udp, port: 3478-3479, source_ips: [0.0.0.0/0] }
      - { description: Mail out, direction: out, port: 25, destination_ips: [192.0.2.25/32] }
      - { description: Office, source_ips: [198.51.100.0/24] }
  private_network:
    enabled: true
    subnet: 10.20.0.0/16
    existing_network_name: ""
  cni:
    mode: cilium
    cilium:
      operator_memory_request: 256Mi
      routing_mode: native

datastore:
  mode: etcd
  external_datastore_endpoint: postgres://k3s:HUSH-database@db.example/k3s
  etcd:
    s3_enabled: true
    s3_endpoint: hel1.your-objectstorage.com
    s3_bucket: bakery-etcd
    s3_folder: snapshots/
    s3_access_key: HUSH-access
    s3_secret_key: HUSH-secret

masters_pool:
  instance_type: cpx22
  instance_count: 3
  locations: [hel1, nbg1, hel1]

worker_node_pools:
  - name: Ovens_Large
    instance_type: cpx42
    instance_count: 2
    location: hel1
    labels:
      - { key: recipe, value: 1.10 }
      - { key: node-role.kubernetes.io/oven, value: "true" }
      - { key: copied, value: *token }
    taints:
      - { key: hot, value: "very:NoExecute" }
      - { key: loud, value: always }
      - { key: dusty, value: flour, effect: PreferNoSchedule }
    additional_packages: [nfs-common]
    additional_pre_k3s_commands:
      - apt-get update
      - vpn-client login HUSH
  - name: rush
    instance_type: cpx32
    instance_count: 1
    autoscaling: { enabled: true, min_instances: 1, max_instances: 6 }

additional_packages: [open-iscsi]
additional_pre_k3s_commands:
  - apt-get update && apt-get upgrade -y
  - systemctl enable --now iscsid
  - reboot
additional_post_k3s_commands:
  - notify --key HUSH

kube_api_server_args:
  - --oidc-client-secret=HUSH
  - event-ttl=2h
kubelet_args: [max-pods=150]
cluster_autoscaler_args: [--scale-down-unneeded-time=1h30m, --expander=least-waste]

addons:
  traefik: { enabled: true }
  metrics_server: { enabled: true }
  cluster_autoscaler: { scan_interval: 2m, scale_down_delay_after_failure: 5m }
  embedded_registry_mirror:
    enabled: true
    private_registry_config: |
      mirrors:
        "*":
        images.example:
          endpoint: [https://cache.example, "https://puller:HUSH@other.example"]
      configs:
        cache.example:
          auth: { username: HUSH-puller, password: HUSH }

protect_against_deleton: false
backup_password: HUSH
