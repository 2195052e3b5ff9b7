# ZFS's record size and compression against ext4, under database-like writes.
# The host needs the ZFS module. Each trial gets a new pool; the host's other pools are left alone.
name: zfs-settings

targets:
  here:
    provider: local
    # For a real disk write [/dev/disk/by-id/NAME], and run with --wipe DISK.
    disks: [{type: loop, size: 4GiB}]

filesystems:
  ext4:                           # the first is the baseline
  tank:
    type: zfs
    pool: {ashift: 12}            # zpool create -o
    properties:                   # zpool create -O; a list is an axis
      recordsize: [16K, 128K]
      compression: [off, lz4]

workloads:
  page-writes:
    driver: fio
    size: 1GiB
    duration: 30s
    warmup: 5s
    options:
      rw: randwrite
      bs: 16k
      fdatasync: 1                # not `direct`, which ZFS ignores before 2.3
      buffer_compress_percentage: 50

threads: [1, 4]
