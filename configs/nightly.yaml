# The matrix of configs/ci/nightly.yml: three filesystems and a control on a loop device.
name: nightly
filesystems: [ext4, xfs, btrfs, raw]    # raw is the control: what it loses too is the machine's doing
workloads:
  random-write:
    driver: fio
    size: 256MiB
    duration: 5s
    warmup: 1s
    options: {rw: randwrite, bs: 16k, direct: 1}
  random-read:
    driver: fio
    size: 256MiB
    duration: 5s
    warmup: 1s
    options: {rw: randread, bs: 16k, direct: 1}
  commit:
    driver: fio
    size: 256MiB
    duration: 5s
    warmup: 1s
    options: {rw: write, bs: 16k, fdatasync: 1}
threads: [1, 4]
repeats: 5      # a fixed count: the gate needs every cell measured as well each night
threshold: 5%
