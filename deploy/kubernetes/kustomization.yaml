# Replicas of Demur, and its learner, over a PostgreSQL of yours. docs/how-to/deploying.md says how to make their Secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: demur
labels:
  - pairs: { app.kubernetes.io/name: demur }
resources: [deployment.yaml, learner.yaml, service.yaml, autoscaler.yaml, disruption-budget.yaml]
images:
  - { name: demur, newName: registry.example.org/demur, newTag: 0.1.0 }
  - { name: demur-learner, newName: registry.example.org/demur-learner, newTag: 0.1.0 }
