# shellcheck shell=bash
# What a host needs that others come in through. It follows step.sh.

# load_table NAME < CHAINS
# Loads the table hetzner_k3s_NAME in one transaction, now and at every boot.
load_table() {
  local table="table inet hetzner_k3s_$1" chains
  chains=$(cat)
  need nft:nftables
  # Declaring the table first makes deleting it safe.
  printf '%s\n' "$table" "delete $table" "$table {" "$chains" "}" >"$SCRATCH/table.nft"
  nft --file "$SCRATCH/table.nft"
  write_file 600 "$STATE/$1.nft" <"$SCRATCH/table.nft"
  install_unit hetzner-k3s-rules@.service <"$HERE/access/rules.service"
  systemctl enable --quiet --now "hetzner-k3s-rules@$1"
}

JUMP_LIMITS=$ROOT/etc/ssh/sshd_config.d/00-hetzner-k3s.conf

# By default sshd begins to drop connections when ten have not logged in yet, and each step on each node is one.
admit_many_logins() {
  write_file 644 "$JUMP_LIMITS" <<<'MaxStartups 300:30:600'
  [[ $CHANGED == false ]] || systemctl try-reload-or-restart ssh.service
}
