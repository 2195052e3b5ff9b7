# The small twin of ../mongodb-ec2.yaml: RAID 0 in the QEMU guest, and a loop device capped at 300 IOPS.
# `scripts/run-studies mongodb-ec2` boots the guest and runs it.
name: mongodb-ec2-small

filesystems: [ext4, xfs]

workloads:
  a:
    driver: ycsb
    # With so little data, only a journal write for each update reaches the disk.
    options: {workload: a, recordcount: 1000, operationcount: 2000, write_concern: journaled}
    reuse: dataset

threads: [1, 4]
repeats: 2

targets:
  fast:
    provider: ssh
    hosts: [guest]
    disks: [/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_vol0, /dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_vol1]
    raid: 0
  slow:
    provider: local
    disks: [{type: loop, size: 2GiB, iops: 300}]
