apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: demur
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: demur }
