apiVersion: v2
name: spirula
description: Runs the disks of a Ceph cluster on Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
# For admission policies, and for tokens that name their node.
kubeVersion: '>=1.30.0-0'
