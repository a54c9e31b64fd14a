#!/bin/sh
# Stands in for mount in the rescue system: /dev/md1 is what has been written to the server's disk.
case $* in
  "-o ro"*" /dev/md1 "*) exec /bin/mount --bind -o ro /disk/changes "$4" ;;
  *) echo "the stand-in does not know: mount $*" >&2 && exit 1 ;;
esac
