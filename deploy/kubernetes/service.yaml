apiVersion: v1
kind: Service
metadata:
  name: demur
spec:
  selector: { app.kubernetes.io/name: demur }
  ports:
    - { name: http, port: 80, targetPort: http }
---
# Gives Prometheus each replica's own address.
apiVersion: v1
kind: Service
metadata:
  name: demur-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: demur }
  ports:
    - { name: http, port: 8000 }
