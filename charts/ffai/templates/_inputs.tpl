{{/*
What an ffai process is given, as YAML with the keys env, mounts and volumes.
Takes (list $ NAME SETTINGS). Secrets arrive as files, never as variables.
*/}}
{{- define "ffai.inputs" -}}
{{- $root := first . }}{{ $name := index . 1 }}{{ $w := last . }}{{ $v := $root.Values }}
{{- $env := dict }}{{ $plaintext := list }}
{{- /* A variable to its key in the Secret, and a folder of /etc/ffai to its volume's source. */}}
{{- $keys := dict }}{{ $folders := dict }}

{{- range $w.secrets }}{{ $_ := set $keys (printf "FFAI_%s" (. | upper | replace "-" "_")) . }}{{ end }}
{{- if $w.role }}{{ $_ := set $keys (printf "FFAI_DATABASE_%s_URL" (upper $w.role)) (print "database-url-" $w.role) }}{{ end }}
{{- if $w.database }}{{ $_ := set $keys "FFAI_DATABASE_URL" (print "database-url-" (eq $name "all" | ternary "app" $name)) }}{{ end }}
{{- if or $w.role $w.database }}
  {{- if $v.postgres.plaintext }}{{ $plaintext = append $plaintext "postgres" }}{{ end }}
  {{- with $v.postgres.caSecret }}
    {{- $_ := set $folders "postgres" (dict "secret" (dict "secretName" . "items" (list (dict "key" "ca.crt" "path" "ca.crt")))) }}
    {{- $_ := set $env "PGSSLROOTCERT" "/etc/ffai/postgres/ca.crt" }}
  {{- end }}
{{- end }}

{{- if $w.hosts }}
  {{- $_ := set $env "FFAI_PUBLIC_URL" ($v.publicUrl | required "set publicUrl to where browsers reach FFAI, such as https://ffai.example.com") }}
  {{- /* Go's collector works harder near this, before the kernel kills the container. */}}
  {{- $limit := $w.resources.limits.memory }}
  {{- $mebibytes := mul (regexFind "^[0-9]+" $limit) (hasSuffix "Gi" $limit | ternary 1024 1) }}
  {{- $_ := set $env "GOMEMLIMIT" (printf "%dMiB" (div (mul $mebibytes 85) 100)) }}
  {{- if and $w.startsProcesses $v.sandbox.enabled }}
    {{- /* FFAI keeps 1 GiB, and a browser may take 1.5. A place holds a command of 1 GiB and, with engines, a coding agent of 2. */}}
    {{- $browsers := max 1 (div $mebibytes 4096) }}
    {{- $places := div (sub $mebibytes (add 1024 (mul $browsers 1536))) ($v.volumes.engines.enabled | ternary 3072 1024) }}
    {{- $_ := set $env "FFAI_SANDBOX_BROWSERS" (toString $browsers) }}
    {{- $_ := set $env "FFAI_SANDBOX_RUNS" (toString (max 1 $places)) }}
  {{- end }}
  {{- if include "ffai.isMesh" $root }}
    {{- $_ := set $folders "tls" (dict "secret" (dict "secretName" (print (include "ffai.name" (list $root $name)) "-tls"))) }}
    {{- $_ := set $env "FFAI_TLS_DIR" "/etc/ffai/tls" }}
  {{- else }}
    {{- $_ := set $env "FFAI_NATS_URL" "embedded" }}
  {{- end }}
{{- end }}
{{- if or (eq $name "retain") (has "trajectory" ($w.hosts | default list)) }}
  {{- $_ := set $env "FFAI_AUDIT_RETENTION_DAYS" (toString (int $v.auditRetention.days)) }}
{{- end }}
{{- range $w.calls }}{{ $_ := set $env (print "FFAI_ADDR_" (upper .)) (print (include "ffai.host" (list $root .)) ".:7420") }}{{ end }}

{{- if and $w.nats $v.nats.bundled }}
  {{- $urls := list }}
  {{- range include "ffai.natsServers" $root | fromJsonArray }}{{ $urls = append $urls (printf "tls://%s:4222" .) }}{{ end }}
  {{- $_ := set $env "FFAI_NATS_URL" (join "," $urls) }}
  {{- $_ := set $env "FFAI_NATS_TLS_DIR" "/etc/ffai/tls" }}
{{- else if $w.nats }}
  {{- $_ := set $keys "FFAI_NATS_URL" "nats-url" }}
  {{- if $v.nats.plaintext }}{{ $plaintext = append $plaintext "nats" }}{{ end }}
  {{- with $v.nats.tlsSecret }}
    {{- $_ := set $folders "nats-tls" (dict "secret" (dict "secretName" .)) }}
    {{- $_ := set $env "FFAI_NATS_TLS_DIR" "/etc/ffai/nats-tls" }}
  {{- end }}
  {{- with $v.nats.credsSecret }}
    {{- $_ := set $folders "nats-creds" (dict "secret" (dict "secretName" .)) }}
    {{- $_ := set $env "FFAI_NATS_CREDS" "/etc/ffai/nats-creds/nats.creds" }}
  {{- end }}
{{- end }}

{{- if eq $name (include "ffai.front" $root) }}
  {{- with $v.edge.trustedProxies }}{{ $_ := set $env "FFAI_TRUSTED_PROXIES" (join "," .) }}{{ end }}
  {{- if $v.edge.tlsSecret }}
    {{- $_ := set $folders "public-tls" (dict "secret" (dict "secretName" $v.edge.tlsSecret)) }}
    {{- $_ := set $env "FFAI_GATEWAY_TLS_DIR" "/etc/ffai/public-tls" }}
  {{- else }}
    {{- $plaintext = append $plaintext "gateway" }}
  {{- end }}
{{- else if eq $name "gateway" }}
  {{- $_ := set $env "FFAI_GATEWAY_TLS_DIR" "/etc/ffai/tls" }}
  {{- /* Only Envoy reaches the gateway, and it replaces X-Forwarded-For with one address. */}}
  {{- $_ := set $env "FFAI_TRUSTED_PROXIES" "0.0.0.0/0,::/0" }}
{{- end }}

{{- if and $w.outbound $v.caBundleConfigMap }}
  {{- $_ := set $folders "ca-bundle" (dict "configMap" (dict "name" $v.caBundleConfigMap)) }}
  {{- $_ := set $env "FFAI_CA_BUNDLE" "/etc/ffai/ca-bundle/ca.crt" }}
{{- end }}
{{- if and $w.startsProcesses (not $v.sandbox.enabled) }}{{ $_ := set $env "FFAI_SANDBOX" "none" }}{{ end }}
{{- with $plaintext }}{{ $_ := set $env "FFAI_PLAINTEXT" (join "," .) }}{{ end }}

{{- $items := list }}
{{- range $variable, $key := $keys }}
  {{- $items = append $items (dict "key" $key "path" $key) }}
  {{- $_ := set $env (print $variable "_FILE") (print "/etc/ffai/secrets/" $key) }}
{{- end }}
{{- with $items }}{{ $_ := set $folders "secrets" (dict "secret" (dict "secretName" $v.secretName "items" .)) }}{{ end }}
{{- if $w.startsProcesses }}
  {{- $hidden := list }}
  {{- range $folder, $_ := omit $folders "postgres" "ca-bundle" }}{{ $hidden = append $hidden (print "/etc/ffai/" $folder) }}{{ end }}
  {{- $_ := set $env "FFAI_STDIO_HIDE" (join ":" $hidden) }}
{{- end }}
{{- range $w.volumes }}{{ $_ := set $env (get $v.volumes .).variable (print "/var/lib/ffai/" .) }}{{ end -}}

env:
  {{- range $variable, $value := mergeOverwrite $env ($w.env | default dict) }}
  - name: {{ $variable }}
    {{ kindIs "map" $value | ternary "valueFrom" "value" }}: {{ toJson $value }}
  {{- end }}
mounts:
  - {name: tmp, mountPath: /tmp}
  {{- range $folder, $_ := $folders }}
  - {name: {{ $folder }}, mountPath: /etc/ffai/{{ $folder }}, readOnly: true}
  {{- end }}
  {{- range $w.volumes }}
  - {name: {{ . }}, mountPath: /var/lib/ffai/{{ . }}}
  {{- end }}
  {{- range $w.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
volumes:
  - {name: tmp, emptyDir: {sizeLimit: 4Gi}}
  {{- range $folder, $source := $folders }}
  {{- with $source.secret }}{{ $_ := set . "defaultMode" 0440 }}{{ end }}
  - {{ set $source "name" $folder | toJson }}
  {{- end }}
  {{- range $w.volumes }}
  - name: {{ . }}
    persistentVolumeClaim: {claimName: {{ (get $v.volumes .).existingClaim | default (include "ffai.name" (list $root .)) | quote }}}
  {{- end }}
  {{- range $w.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
