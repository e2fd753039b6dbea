# The OsdCluster that "npm start" applies: every blank disk of three nodes, encrypted on the first.
apiVersion: spirula.dev/v1alpha1
kind: OsdCluster
metadata:
  name: main
  namespace: rook-ceph
spec:
  ceph:
    rookCluster: rook-ceph
  storage:
    useAllDevices: true
    nodes:
      - name: n1
        config:
          encryptedDevice: 'true'
      - name: n2
      - name: n3
