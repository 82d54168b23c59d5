apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nextfix-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
