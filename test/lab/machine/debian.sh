#!/usr/bin/env bash
# debian.sh SUITE PACKAGES FOLDER
# Builds a root file system: Debian as Hetzner boots it, with cloud-init and sshd, and with PACKAGES, which commas divide.
set -euo pipefail
suite=$1 packages=$2 root=$3

# Left out, as from a stock image, and offered by a repository inside the image.
offered="jq wireguard-tools apparmor busybox cryptsetup-bin e2fsprogs haproxy tree unattended-upgrades"

options=()
while read -r file; do options+=("--aptopt=$file"); done < <(grep -rl '^Acquire::' /etc/apt/apt.conf.d)
# From the mirror that this machine uses, if it runs Debian.
sources=()
own=/etc/apt/sources.list.d/debian.sources
if grep -qsE 'bookworm|trixie' "$own"; then
  sources=("$(mktemp --suffix .sources)")
  trap 'rm "${sources[@]}"' EXIT
  sed -E "/^Suites:/s/bookworm|trixie/$suite/g" "$own" >"${sources[0]}"
fi

# In a mount namespace, so that a build that is cut short leaves no mount behind.
unshare --mount mmdebstrap --variant=apt "${options[@]}" --dpkgopt=force-unsafe-io \
  --include="systemd,systemd-sysv,dbus,openssh-server,cloud-init,sudo,iproute2,iputils-ping,curl,procps,$packages" \
  --customize-hook="chroot \"\$1\" sh -ec '
    mkdir -p /srv/debian/partial /srv/static
    apt-get -o Dir::Cache::Archives=/srv/debian --yes --download-only --no-install-recommends install $offered
    cd /srv/static && apt-get download busybox-static && dpkg-deb --extract ./*.deb files
    find files -path \"*/bin/busybox\" -exec cp {} . \\;'" \
  "$suite" "$root" "${sources[@]}"

cd "$root/srv/debian"
for package in *.deb; do
  name=${package//%3a/-}
  [[ $name == "$package" ]] || mv "$package" "$name"
  dpkg-deb --field "$name"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -d' ' -f1)"
done >Packages

cd "$root"
rm -f etc/apt/sources.list etc/apt/sources.list.d/* etc/apt/apt.conf.d/99mmdebstrap etc/ssh/ssh_host_* etc/resolv.conf
echo 'deb [trusted=yes] copy:/srv/debian ./' >etc/apt/sources.list
printf '127.0.0.1 localhost\n::1 localhost\n' >etc/hosts
: >etc/machine-id
# A host must not start work of its own.
for unit in apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service fstrim.timer; do
  ln -sf /dev/null "etc/systemd/system/$unit"
done

cat >etc/cloud/cloud.cfg.d/90-lab.cfg <<'END'
datasource_list: [NoCloud]
network: { config: disabled }
disable_root: false
users: []
cloud_init_modules: [bootcmd, write-files, set_hostname, update_hostname, users-groups, ssh]
cloud_config_modules: [set-passwords, runcmd]
cloud_final_modules: [scripts-per-boot, scripts-user]
END
