# The small twin of ../persistent-memory.yaml, on the QEMU guest's emulated NVDIMM.
# `scripts/run-studies persistent-memory` boots the guest and runs it.
name: persistent-memory-small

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
    job: ../persistent-memory.fio
    size: 64MiB
    files: 4
    duration: 500ms
    reuse: dataset
    vars: &axes
      ENGINE: psync
      DIRECT: 0
      FDATASYNC: 1
      RW: [randread, randwrite]
      BS: [256, 64k]
  libpmem:
    <<: *sweep
    vars: {<<: *axes, ENGINE: libpmem, DIRECT: 1, FDATASYNC: 0}

threads: [1, 2]
repeats: 2

targets:
  nvdimm:
    provider: ssh
    hosts: [guest]
    disks: [/dev/pmem0]
