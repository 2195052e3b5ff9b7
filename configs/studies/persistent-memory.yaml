# psync against libpmem on ext4 and XFS with DAX, after Intel's study. It needs an fsdax namespace of 700 GB.
# Threads are pinned to the device's socket without being asked.
name: persistent-memory

filesystems:
  ext4:
    mount: dax
  xfs:
    mkfs: -i size=2048 -d su=2m,sw=1 -m reflink=0
    mount: noatime,nodiratime,nodiscard,dax
    after_mount: xfs_io -c "extsize 2m" "$FSBENCH_DIR"

workloads:
  psync: &sweep
    driver: fio
    job: persistent-memory.fio
    size: 630GiB
    files: 63               # shared by all threads
    warmup: 30s
    duration: 120s
    reuse: dataset          # writes only overwrite, so one filling serves the whole sweep
    vars: &axes
      ENGINE: psync
      DIRECT: 0
      FDATASYNC: 1
      RW: [randread, read, randwrite, write]
      BS: [256, 4k, 8k, 64k]
  libpmem:
    <<: *sweep
    vars: {<<: *axes, ENGINE: libpmem, DIRECT: 1, FDATASYNC: 0}

threads: [1, 2, 4, 8, 14, 28]
repeats: 3

targets:
  optane:
    provider: local
    disks: [/dev/pmem0]
