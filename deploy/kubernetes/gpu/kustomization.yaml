# A trained model on a GPU. Needs NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../trained]

patches:
  - path: worker.yaml
