# The release workflow fills in the version, the address and the checksum of the packed command.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: spirula
spec:
  version: v0.0.0
  shortDescription: Provision, replace and remove the disks of Ceph
  description: |
    Shows what needs a person in a Ceph cluster whose OSDs Spirula runs, and replaces, removes and adopts those OSDs.
  caveats: |
    This plugin needs Node 20 or later on the PATH.
  platforms:
    - selector:
        matchExpressions:
          - { key: os, operator: In, values: [darwin, linux] }
      uri: spirula.tgz
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      files:
        - { from: package/*, to: . }
      bin: bin/spirula.mjs
