# Starts on dead reckoning, archives the fleet, and retrains every night. See docs/learning.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base, volume.yaml, retrain.yaml]

patches:
  - path: worker.yaml

configMapGenerator:
  - name: nextfix
    behavior: merge
    literals:
      - NEXTFIX_ARCHIVE=/data/archive
      - NEXTFIX_MODEL=/data/store
