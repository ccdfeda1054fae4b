# docs/kubernetes.md explains how to install, and values.schema.json checks every value.

# mesh: a Deployment for each service, behind Envoy. single: one pod, with no Envoy, NATS or mesh certificates.
profile: mesh

# Where browsers reach FFAI, such as https://ffai.example.com. Required.
publicUrl: ""

# Build the first two from the Dockerfile, and push them to your registry. An empty tag is the chart's appVersion.
images:
  ffai: {repository: ffai, tag: ""}
  sandbox: {repository: ffai-sandbox, tag: ""}
  # Both need a shell.
  envoy: {repository: envoyproxy/envoy, tag: v1.40.0}
  nats: {repository: nats, tag: 2.15.3-alpine}
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The Secret that you made. Each pod mounts only its own keys of it.
secretName: ffai

clusterDomain: cluster.local

postgres:
  # A Secret whose ca.crt signed the server's certificate, where no public authority did.
  caSecret: ""
  # Allows a URL without TLS.
  plaintext: false

# A ConfigMap whose ca.crt outbound connections trust, beside the public authorities.
caBundleConfigMap: ""

certificates:
  # A cert-manager issuer that only FFAI uses, such as {name: ffai, kind: Issuer}.
  # Without one, make the Secrets RELEASE-SERVICE-tls yourself.
  issuerRef: {}

# How clients get in.
edge:
  # A Secret with tls.crt and tls.key for publicUrl. Empty serves plain HTTP, for a load balancer that ends TLS.
  tlsSecret: ffai-public-tls
  service: {type: ClusterIP, annotations: {}}
  # With Envoy: how many proxies before it add to X-Forwarded-For.
  trustedHops: 0
  # Without Envoy: the addresses or networks of those proxies.
  trustedProxies: []

envoy:
  enabled: true
  # Open connections, and open requests, of one replica.
  maxConnections: 50000
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}

nats:
  # false uses your own cluster, at the Secret's key nats-url.
  bundled: true
  replicas: 3
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
  # For your own cluster: a Secret with ca.crt, tls.crt and tls.key, or all three; and one with nats.creds.
  tlsSecret: ""
  credsSecret: ""
  plaintext: false

sandbox:
  # Commands and scripts need more than the restricted Pod Security level allows: see docs/kubernetes.md.
  # With more than one replica, they also need volumes.workspaces.
  enabled: false
  # Unconfined, or a Localhost profile of yours that lets bubblewrap make namespaces and mounts.
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}

# With ReadWriteOnce, a service's replicas share a node and have no disruption budget. ReadWriteMany lifts both.
volumes:
  checkpoints: {enabled: true, variable: FFAI_CHECKPOINT_DIR, size: 1Gi, accessMode: ReadWriteOnce}
  files: {enabled: false, variable: FFAI_FILES, size: 100Gi, accessMode: ReadWriteOnce}
  # Shared Git workspaces need it too.
  workspaces: {enabled: false, variable: FFAI_SANDBOX_WORKSPACES, size: 50Gi, accessMode: ReadWriteOnce}
  # Where `ffai engines install` puts coding agents. Without it, only those built into the image are there.
  engines: {enabled: false, variable: FFAI_SANDBOX_ENGINES, size: 5Gi, accessMode: ReadWriteOnce}
  backups: {enabled: false, variable: BACKUPS, size: 200Gi, accessMode: ReadWriteOnce}

# With volumes.backups enabled, a job writes a full backup to it on this schedule.
backup:
  schedule: 47 1 * * *
  keepDays: 7
  timeoutSeconds: 21600

# A pod in which to run ffai backup, restore and rotate-key. It holds every key, so enable it only while you need it.
maintenance:
  enabled: false
  # The pod and no service, to restore into a new installation.
  alone: false
  # Also for the backup's job. Opening a passphrase takes 256 MB.
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 1Gi}

migration:
  enabled: true
  timeoutSeconds: 1800
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 256Mi}

# A job with a database role of its own deletes audit records past this age. 0 keeps them for ever.
auditRetention:
  days: 365
  schedule: 17 3 * * *

drain:
  delaySeconds: 10
  timeoutSeconds: 60
  # How long a new replica is ready before an old one stops: DNS's time to live, and 5 s.
  minReadySeconds: 35

networkPolicy:
  enabled: true
  # Who may reach the edge. Empty is everyone.
  clients: []
  # Who may read metrics.
  monitoring:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  # The rest are lists of egress rules.
  dns:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  postgres:
    - ports: [{port: 5432}]
  # To a NATS cluster of your own.
  nats:
    - ports: [{port: 4222}]
  # For the services marked outbound: all but link-local addresses and clouds' metadata services.
  outbound:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16, 100.100.100.200/32]}
        - ipBlock: {cidr: "::/0", except: ["fe80::/10", "fd00:ec2::/32"]}
  # For every service, such as to a collector of traces.
  everyService: []

monitoring:
  # The first two need the Prometheus Operator; the dashboard is for Grafana's sidecar.
  podMonitor: {enabled: false, labels: {}}
  rules: {enabled: false, labels: {}}
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

# For each service, unless its entry says otherwise. Envoy, NATS and the migration take their scheduling from here too.
defaults:
  # An entry of images, to which you can add your own.
  image: ffai
  replicas: 2
  # Scales from replicas up to maxReplicas.
  autoscaling: {enabled: true, maxReplicas: 8, cpuPercent: 70}
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 1Gi}
  # Further flags, such as --max-turns=4000.
  args: []
  # NAME: text, or NAME: {secretKeyRef: {name: ..., key: ...}}.
  env: {}
  extraVolumes: []
  extraVolumeMounts: []
  serviceAccountName: ""
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""
  runtimeClassName: ""

# The pod of the single profile.
single:
  image: sandbox
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}

# A service's Deployment, address, certificate, secrets and network policy all follow from its entry.
# A test holds calls, database and secrets to what the program needs.
services:
  gateway:
    calls: [all]
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}
  inbox:
    calls: [orchestrator, queryengine, tooldispatch, workspace, sandboxrunner, storage, modelrouter, trajectory, directory]
    database: true
    nats: true
    outbound: true
  orchestrator:
    calls: [queryengine, tooldispatch, workspace, sandboxrunner, storage, modelrouter, directory]
    database: true
    nats: true
  queryengine:
    calls: [tooldispatch, workspace, storage, modelrouter, directory]
    database: true
    nats: true
    resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
  tooldispatch:
    calls: [orchestrator, queryengine, workspace, sandboxrunner, storage, modelrouter, directory]
    database: true
    nats: true
    outbound: true
  workspace:
    calls: [storage, modelrouter, directory]
    database: true
  sandboxrunner:
    calls: [storage, directory]
    outbound: true
    startsProcesses: true
    image: sandbox
    volumes: [workspaces, engines]
    # The limit sets how many commands and browsers run at once.
    resources: {requests: {memory: 1Gi}, limits: {memory: 8Gi}}
  storage:
    calls: [directory]
    database: true
    outbound: true
    volumes: [files]
  modelrouter:
    calls: [directory]
    database: true
    outbound: true
    resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}
  trajectory:
    calls: [directory]
    database: true
    volumes: [checkpoints]
  directory:
    database: true
    outbound: true
    secrets: [master-key, operator-key]
