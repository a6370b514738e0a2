# Required: the image that `make image` builds, in a registry that the nodes can reach. Built-in viewers run it too.
image: ""
imagePullPolicy: IfNotPresent
# As `- name: my-secret`. Viewers look for Secrets of these names in their own namespaces.
imagePullSecrets: []

# Act on this one namespace, which must exist. Empty means all.
watchNamespace: ""

# Each controller has its own switch, and brings its own rights.
controllers:
  tfjob: true
  viewer: true
  training: true
  # Kubeflow's kinds. Switch one on only once its old controller is off. Their CRDs are not in this chart.
  tensorboard: false
  pvcviewer: false
  notebook: false

jobs:
  # Hosts in TF_CONFIG end in .svc.<this>, and not in .svc.
  clusterDomain: ""
  # Give each job a PodGroup: volcano, or the name of a scheduler-plugins scheduler.
  gangScheduler: ""

viewers:
  # A Secret in the release's namespace whose entry `key` signs viewers' tokens. Without one the chart makes its own,
  # once. Name one where the chart is rendered without a cluster (Argo CD), or the key changes with every rendering.
  keySecret: ""
  # Run TensorBoards on this image, and not on Trainboard's.
  tensorboardImage: ""
  # The PriorityClass of viewers that are guests on a volume.
  priorityClassName: ""
  # The gateway's address, which goes before a route in status.url.
  baseURL: ""
  istio:
    enabled: false
    gateway: kubeflow/kubeflow-gateway
    host: "*"
  gatewayAPI:
    # NAMESPACE/NAME of the Gateway that viewers' HTTPRoutes attach to. Empty means no HTTPRoutes.
    gateway: ""
    host: "*"

pipelines:
  # Accounts that may launch jobs from pipeline steps, as `- {namespace: team-a, name: pipeline-runner}`.
  # Each namespace, which must exist, gets a Role.
  serviceAccounts: []

rbac:
  # With watchNamespace, false leaves out every ClusterRole, for those who may not create one.
  clusterRoles: true
  # Add Trainboard's kinds to Kubernetes' and Kubeflow's view, edit and admin roles.
  aggregate: true

operator:
  # One holds the Lease and works. The others stand by.
  replicas: 1
  logFormat: json
  # Further variables, as in a container. `trainboard operator --help` lists them.
  env: []
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      memory: 1Gi
  # On OpenShift, which assigns the ids, set runAsUser and runAsGroup to null.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  # Unset, replicas prefer different nodes.
  affinity: {}

# The web app and its gateway. Users sign in with a bearer token, and have its rights.
dashboard:
  enabled: false
  # The scheme and host by which browsers reach it, such as https://ml.example.com.
  url: ""
  # Serve under this path, such as /trainboard. A proxy may strip it or pass it on.
  prefix: ""
  # Each viewer gets a host under this, so *.<this> must lead to the dashboard too. Needs url.
  # Without it, viewers open only through `kubectl port-forward`, under localhost.
  viewerDomain: ""
  # Who may connect, as the `from` of a NetworkPolicy. Empty makes no policy.
  allowFrom: []
  # Believe the headers kubeflow-userid and kubeflow-groups. Needs allowFrom, naming only the proxy that sets them,
  # and a network plugin that enforces NetworkPolicies: whoever can connect can be any user.
  kubeflowHeaders:
    enabled: false
    # Removed from the start of kubeflow-userid.
    useridPrefix: ""
  # For the host in url, and the wildcard under viewerDomain.
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # A certificate for both.
    tlsSecret: ""
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 1Gi
  # On OpenShift, which assigns the ids, set runAsUser and runAsGroup to null.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
