# The four stages, fused. Replicas share the partitions; their state is in Kafka.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nextfix-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      containers:
        - name: nextfix
          args: [run, ingest, router, predictor, scorer]
          resources:
            requests: { cpu: "1", memory: 1536Mi }
            limits: { memory: 4Gi }
