apiVersion: batch/v1
kind: CronJob
metadata:
  name: nextfix-retrain
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 14400
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false # they would set NEXTFIX_* variables
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: nextfix
              image: nextfix:0.1.0
              args: [retrain, --store, $(NEXTFIX_MODEL)]
              envFrom:
                - configMapRef: { name: nextfix }
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { memory: 8Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: data, mountPath: /data }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: data
              persistentVolumeClaim: { claimName: nextfix-data }
            - name: tmp
              emptyDir: {}
