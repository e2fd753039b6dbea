#!/bin/bash
# The first process of a guest. The kernel's command line sets NODE, ADDRESS, GATEWAY and PODS.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
name=n$NODE

mkdir -p /dev/pts /dev/shm /etc/containerd /etc/cni/net.d /share/logs
while read -r type target; do mount -t "$type" "$type" "$target"; done <<END
sysfs /sys
cgroup2 /sys/fs/cgroup
tmpfs /run
tmpfs /dev/shm
devpts /dev/pts
END
mount --make-rshared /
mkdir /run/lock
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/0 /dev/stdin
hostname "$name"
# This kernel corrupts its page tables when a process with an io_uring mapping forks, as Node does.
sysctl -qw kernel.io_uring_disabled=2
ip link set lo up
modprobe -a overlay veth bridge loop dm-mod dm-crypt raid1 xts configfs target_core_file tcm_loop sd_mod
mount -t configfs configfs /sys/kernel/config

cat > /etc/containerd/config.toml <<END
version = 3
plugins.'io.containerd.cri.v1.images'.pinned_images.sandbox = 'lab.local/pause:1'
[plugins.'io.containerd.cri.v1.runtime']
cni = { bin_dirs = ['/usr/lib/cni'], use_internal_loopback = true }
# In a guest, crun starts a container in less than half the time that runc takes.
containerd.runtimes.runc = { runtime_type = 'io.containerd.runc.v2', options = { BinaryName = 'crun' } }
END
cat > /etc/cni/net.d/pods.conflist <<END
{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [
    { "type": "bridge", "bridge": "pods0", "isDefaultGateway": true, "ipam": { "type": "host-local", "subnet": "$PODS" } }
  ]
}
END
containerd &>> "/share/logs/$name.containerd.log" &
runtime=$!
while ! ctr version &> /dev/null; do sleep 0.2; done

if ((NODE == 0)); then
  ctr -n k8s.io images import --local /share/images.tar && ctr -n k8s.io images list -q > /share/loaded
  kill "$runtime"
  wait
  sync
  exec busybox poweroff -f
fi

# The kubelet will not start without a clock speed, which this kernel does not report.
sed '$a cpu MHz : 2000.000' /proc/cpuinfo > /run/cpuinfo
mount --bind /run/cpuinfo /proc/cpuinfo

ip address add "$ADDRESS/24" dev vec0
ip link set vec0 up
ip route add default via "$GATEWAY"
sysctl -qw net.ipv4.ip_forward=1

/usr/lib/systemd/systemd-udevd --daemon
udevadm trigger --action=add
node /share/server.mjs &
kubelet --config /share/kubelet.json --kubeconfig /share/kubeconfig --node-ip "$ADDRESS" --housekeeping-interval 1m \
  &>> "/share/logs/$name.kubelet.log" &

# The kernel panics if this process ends, and orphans need it to reap them.
while true; do
  sleep infinity &
  wait
done
