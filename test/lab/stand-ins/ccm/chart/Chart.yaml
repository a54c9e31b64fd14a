apiVersion: v2
name: hcloud-cloud-controller-manager
description: Stands in for Hetzner's chart, with the values that the lab's tests use
version: 1.35.0
