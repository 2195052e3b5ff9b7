# shellcheck shell=sh
# Powers this machine off once its lease lapses. $1 is the login user, $2 the seconds granted at boot.
# The lease ends at the modification time of a file, which can be moved even when the disk is full.
first_end=$(($(date +%s) + $2))
while :; do
    home=$(getent passwd "$1" | cut -d: -f6)
    end=$(stat -c %Y "$home/.fsbench-lease" 2>/dev/null) || end=$first_end
    left=$((end - $(date +%s)))
    [ "$left" -gt 0 ] || break
    sleep $((left < 60 ? left : 60))
done
# An orderly shutdown could wait for ever on the filesystem under test.
poweroff --force --no-sync
