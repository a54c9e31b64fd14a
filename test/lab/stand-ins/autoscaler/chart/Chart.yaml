apiVersion: v2
name: cluster-autoscaler
description: Stands in for the cluster autoscaler's chart, with the values that the lab's tests use
version: 9.59.0
