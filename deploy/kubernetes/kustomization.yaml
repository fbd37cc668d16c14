# docs/reference/deploying.md has the steps. keys/ and database.env are yours to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [controller.yaml, agents.yaml]

images:
  - name: orderstorm
    newName: registry.example/orderstorm
    newTag: 0.3.0

# Keep this equal to "expect" in settings.ini.
replicas:
  - {name: orderstorm-agent, count: 3}

configMapGenerator:
  - {name: orderstorm-settings, files: [settings.ini]}

secretGenerator:
  - {name: orderstorm-controller, files: [keys/controller.pem]}
  - {name: orderstorm-agent, files: [keys/agent.pem]}
  - {name: orderstorm-database, envs: [database.env]}
