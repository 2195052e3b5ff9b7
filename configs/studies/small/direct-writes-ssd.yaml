# The small twin of ../direct-writes-ssd.yaml, on a loop device.
name: direct-writes-ssd-small

filesystems:
  ext4:
    mount: {each: [dioread_lock, dioread_nolock]}
  xfs:

workloads:
  random-write:
    driver: sysbench
    size: 256MiB
    duration: 2s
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
  loop:
    provider: local
    disks: [{type: loop, size: 1GiB}]
