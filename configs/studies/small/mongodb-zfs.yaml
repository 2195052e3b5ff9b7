# The small twin of ../mongodb-zfs.yaml, in the QEMU guest.
# `scripts/run-studies mongodb-zfs` boots the guest and runs it.
name: mongodb-zfs-small

filesystems:
  ext4:
  xfs:
  zfs:
    pool: {ashift: [0, 9, 12]}
  zfs-records:
    type: zfs
    pool: {ashift: 0}
    properties: {recordsize: [8K, 64K]}
  zfs-compressed:
    type: zfs
    pool: {ashift: 0}
    properties: {compression: [lz4, gzip]}

workloads:
  oltp:
    driver: sysbench-mongodb
    duration: 3s
    mongod: {directoryperdb: true, syncdelay: 2}
    options: {collections: 2, documents: 2000, write_concern: FSYNC_SAFE}

threads: 2
repeats: 1

targets:
  guest:
    provider: ssh
    hosts: [guest]
    disks: [/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_vol0]
