apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nextfix-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 2Gi }
