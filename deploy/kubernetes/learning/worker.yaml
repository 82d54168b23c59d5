apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextfix-worker
spec:
  template:
    spec:
      initContainers:
        - name: store
          image: nextfix:0.1.0
          command: [sh, -ec]
          args:
            - |
              export NEXTFIX_STORE="$NEXTFIX_MODEL"
              nextfix model list || nextfix model promote dead-reckoning || nextfix model list
          envFrom:
            - configMapRef: { name: nextfix }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      containers:
        - name: nextfix
          args: [run, ingest, router, predictor, scorer, archiver]
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: nextfix-data }
