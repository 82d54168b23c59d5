apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextfix-worker
spec:
  replicas: 1
  strategy: { type: Recreate } # the new pod may need the old one's GPU
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: nextfix
          image: nextfix:0.1.0-gpu
          env:
            - { name: NEXTFIX_DEVICE, value: gpu }
          resources:
            requests: { memory: 4Gi }
            limits: { nvidia.com/gpu: 1, memory: 8Gi }
