apiVersion: apps/v1
kind: Deployment
metadata:
  name: demur-learner
spec:
  replicas: 1  # Two are safe, since a lease in the database lets one of them train each model.
  selector:
    matchLabels: { app.kubernetes.io/name: demur-learner }
  strategy: { type: Recreate }  # A training that is cut short starts again, and no caller waits for it.
  template:
    metadata:
      labels: { app.kubernetes.io/name: demur-learner }  # not the service's, or its Services would select this pod
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: learner
          image: demur-learner
          env:  # It needs no key.
            - name: DEMUR_DATABASE
              valueFrom:
                secretKeyRef: { name: demur, key: DEMUR_DATABASE }
            - { name: DEMUR_DATABASE_CONNECTIONS, value: "4" }
            - { name: OMP_NUM_THREADS, value: "2" }  # torch would start a thread for each core of the node
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            limits: { cpu: "2", memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: cache, mountPath: /data }  # versions, encoders, embeddings, and the rows of a training
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 2Gi }
        - name: cache
          emptyDir: { sizeLimit: 20Gi }
