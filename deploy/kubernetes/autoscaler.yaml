apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: demur
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: demur }
  minReplicas: 2
  maxReplicas: 10  # at 8 connections each, and one more replica during a rollout, within PostgreSQL's default of 100
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
