# A Rook cluster to try "spirula plan" and "spirula import" on. The disks of node-1 are in lsblk.json.
apiVersion: ceph.rook.io/v1
kind: CephCluster
metadata:
  name: rook-ceph
  namespace: rook-ceph
spec:
  cephVersion:
    image: quay.io/ceph/ceph:v20.2.4
  storage:
    useAllNodes: false
    config:
      encryptedDevice: 'true'
    nodes:
      - name: node-1
        deviceFilter: ^sd
        config:
          metadataDevice: nvme0n1
          databaseSizeMB: '102400'
          osdPerDevice: '2'
