# ZFS in seven settings against ext4 and XFS under MongoDB, after Clock's study, on a 4 GB Linode.
name: mongodb-zfs

filesystems:
  ext4:
  xfs:
  # The study's defaults were 128K records, no compression, and the ashift that the disk reports (0).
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
    duration: 10m
    mongod: {directoryperdb: true}
    options: {collections: 16, documents: 1000000, write_concern: FSYNC_SAFE}

threads: 64
repeats: 10

targets:
  linode:
    provider: linode
    region: eu-west
    instance_type: g6-standard-2
    disks: [{type: linode-disk, size: 20GiB}]
    count: 5
