apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextfix-monitor
spec:
  # One replica sees the whole fleet. Its host name is part of its consumer group's name, so a new
  # pod goes on where the last one stopped, and two must not run at once.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/component: monitor }
  template:
    metadata:
      labels: { app.kubernetes.io/component: monitor }
    spec:
      hostname: monitor
      containers:
        - name: nextfix
          args: [run, monitor, --token-file, /secrets/token]
          resources:
            requests: { cpu: 100m, memory: 384Mi }
            limits: { memory: 3Gi }
          volumeMounts:
            - { name: token, mountPath: /secrets, readOnly: true }
      volumes:
        - name: token
          secret: { secretName: nextfix-monitor, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: nextfix-monitor
spec:
  selector: { app.kubernetes.io/component: monitor }
  ports:
    - { name: http, port: 6066, targetPort: http }
