apiVersion: v2
name: ray-serve-exporter
description: Prometheus metrics, events and a verbose status for every KubeRay RayService
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.25.0-0"
keywords: [ray, kuberay, prometheus]
