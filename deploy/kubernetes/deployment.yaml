apiVersion: apps/v1
kind: Deployment
metadata:
  name: demur
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: { app.kubernetes.io/name: demur }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  minReadySeconds: 20  # so that at most two old pods are still stopping, and holding connections
  template:
    metadata:
      labels: { app.kubernetes.io/name: demur }
    spec:
      # Else the Service named demur would set DEMUR_PORT=tcp://…
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35  # the pause below, and 20 s to answer what was taken in
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: demur }
      containers:
        - name: demur
          image: demur
          ports:
            - { name: http, containerPort: 8000 }
          envFrom:
            - secretRef: { name: demur }  # the keys, any webhook's secret, and the variables of single sign-on
          env:
            # By name, so that a pod without it does not start, rather than fall back on an SQLite file of its own.
            - name: DEMUR_DATABASE
              valueFrom:
                secretKeyRef: { name: demur, key: DEMUR_DATABASE }
            # For 13 pods (10, a new one, and two that stop) this makes 91, and the learner has 4. PostgreSQL allows
            # 100, and reserves 3.
            - { name: DEMUR_DATABASE_CONNECTIONS, value: "7" }
            # Longer than a load balancer keeps an idle connection. Google's keeps it for 600 s.
            - { name: DEMUR_KEEP_ALIVE, value: "620" }
            # MiB. Trying a pushed bundle may take four times this and 512 more, which the limit below must allow.
            - { name: DEMUR_MAX_BUNDLE_SIZE, value: "512" }
          resources:
            requests: { cpu: "1", memory: 512Mi }  # one worker uses one core
            limits: { memory: 4Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:  # traffic goes on arriving until every node has heard that the pod is leaving
              exec: { command: [sleep, "5"] }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: scratch, mountPath: /data }  # for backups, and this pod's cache of pushed versions
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
        - name: scratch
          emptyDir: {}
