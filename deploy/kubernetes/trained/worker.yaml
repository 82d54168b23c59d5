apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextfix-worker
spec:
  template:
    spec:
      containers:
        - name: nextfix
          env:
            - { name: NEXTFIX_MODEL, value: /models/serving }
          volumeMounts:
            - { name: models, mountPath: /models, readOnly: true }
      volumes:
        - name: models
          persistentVolumeClaim: { claimName: nextfix-models, readOnly: true }
