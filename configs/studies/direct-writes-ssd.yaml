# ext4 against XFS for direct writes to one large file, after Percona's study, with dioread_nolock on and off.
# Name your SSD under `disks`; it is erased.
name: direct-writes-ssd

filesystems:
  ext4:
    # dioread_nolock has been the default since Linux 5.6. The study's kernel had dioread_lock.
    mount: {each: [dioread_lock, dioread_nolock]}
  xfs:

workloads:
  random-write:
    driver: sysbench
    size: 100GiB
    duration: 3600s
    interval: 10s
    options:
      file-test-mode: rndwr
      file-num: 1
      file-block-size: 16K
      file-extra-flags: direct
      file-fsync-freq: 0
      file-io-mode: [sync, async]

threads: [1, 4]
repeats: 4

targets:
  ssd:
    provider: local
    disks: [/dev/disk/by-id/ata-EXAMPLE]
