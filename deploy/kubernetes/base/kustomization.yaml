# Dead reckoning on your own Kafka. See docs/deployment.md for the secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [worker.yaml, monitor.yaml]

labels:
  - pairs: { app.kubernetes.io/name: nextfix }
    includeSelectors: true

patches:
  - path: pod.yaml
    target: { kind: Deployment }

configMapGenerator:
  - name: nextfix
    literals:
      - NEXTFIX_BOOTSTRAP=kafka:9092
      - NEXTFIX_INPUT_TOPIC=gps.pings
      - NEXTFIX_HTTP_HOST=0.0.0.0
