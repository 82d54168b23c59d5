# The workers serve the model in the folder `serving` of the volume claim `nextfix-models`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base, models.yaml]

patches:
  - path: worker.yaml
