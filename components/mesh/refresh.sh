# shellcheck shell=bash
# install.sh runs this: renews the mesh's units, and has each follower start on the new scripts. No tunnel restarts.

for kind in guard follow hub; do refresh_unit "hetzner-k3s-mesh-$kind@.service" <"$HERE/mesh/$kind.service"; done
for folder in "$STATE"/mesh/*; do
  # The earlier scripts may have passed over members that these know.
  [[ ! -d $folder ]] || touch "$folder/unapplied"
  # A first step that was cut short leaves the folder and no unit.
  [[ ! -d $folder || ! -e $UNITS/hetzner-k3s-mesh-follow@.service ]] || systemctl try-restart "hetzner-k3s-mesh-follow@${folder##*/}"
done
