# ext4, XFS and btrfs on a loop device, under fio and sysbench. It erases no disk of yours.
name: quickstart

filesystems:            # the first is the baseline
  ext4:
  xfs:
  btrfs:
    # A list is an axis. This would give two variants:
    # mount: [defaults, "noatime,nodatacow"]

workloads:
  random-write:
    driver: fio
    size: 128MiB        # the whole data set, whatever the thread count
    duration: 2s
    options:            # fio's own option names
      rw: randwrite
      bs: 16k
      direct: 1
  mixed:
    driver: sysbench
    size: 128MiB
    duration: 2s
    options:            # sysbench's own option names
      file-test-mode: rndrw
      file-num: 4
      file-extra-flags: direct

threads: [1, 4]
repeats: 4              # leave it out, and each comparison runs until it is decided

targets:
  local:
    provider: local
    # For figures that are about your disk, name it: disks: [/dev/disk/by-id/NAME]
    disks: [{type: loop, size: 2GiB}]
