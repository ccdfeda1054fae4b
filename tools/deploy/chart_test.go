//go:build deploy

package deploy

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChartPassesLint(t *testing.T) {
	for _, options := range variants {
		run(t, helm("lint --strict", options...))
	}
}

func TestABadValueIsRefusedByName(t *testing.T) {
	for value, cause := range map[string]string{
		"publicUrl=":                                  "set publicUrl",
		"publicUrl=ffai.example.com":                  "publicUrl",
		"profile=tiny":                                "profile",
		"replicas=3":                                  "replicas",
		"services.storage.replica=3":                  "replica",
		"services.storage.replicas=0":                 "replicas",
		"services.storage.replicas=99":                "storage has more replicas than",
		"services.storage.calls={billing}":            "billing, which is no service",
		"services.storage.volumes={scratch}":          "scratch, which is not in volumes",
		"services.storage.image=own":                  "no entry named own",
		"services.envoy.database=true":                "envoy",
		"services.modelrouter.env.OPENAI_API_KEY=sk1": "OPENAI_API_KEY",
		"defaults.resources.limits.memory=1G":         "memory",
		"volumes.checkpoints.enabled=false":           "checkpoints",
		"sandbox.enabled=true":                        "needs volumes.workspaces.enabled",
		"backup.keepDays=0":                           "keepDays",
		"edge.trustedProxies={proxy.example.com}":     "trustedProxies",
	} {
		assert.Contains(t, refused(t, helm("template", "--set", value)), cause, value)
	}
}

func TestEveryPodHasProbesResourcesAndAPolicy(t *testing.T) {
	eachVariant(t, func(t *testing.T, m manifest) {
		assert.Empty(t, m.of("Secret"), "secrets are only referred to")
		assert.ElementsMatch(t, m.workloads().components(), m.of("NetworkPolicy").components())
		for _, w := range m.workloads() {
			c := w.main()
			assert.NotContains(t, []string{c.Resources.Requests["cpu"], c.Resources.Requests["memory"], c.Resources.Limits["memory"]}, "", w.component())
			if !strings.HasSuffix(w.Kind, "Job") {
				assert.NotContains(t, []probe{c.Startup, c.Liveness, c.Readiness}, probe{}, w.component())
				scaled := slices.Contains(m.of("HorizontalPodAutoscaler").components(), w.component())
				assert.Equal(t, scaled, w.Spec.Replicas == nil, "an upgrade must not undo the scaling of %s", w.component())
			}
		}
	})
}

func TestTheLargeExampleScalesAndGuardsEveryService(t *testing.T) {
	m := render(t, variants["large"]...)
	assert.ElementsMatch(t, m.of("Deployment").components(), m.of("HorizontalPodAutoscaler").components())
	assert.ElementsMatch(t, m.of("Deployment", "StatefulSet").components(), m.of("PodDisruptionBudget").components())
	assert.NotContains(t, render(t).of("PodDisruptionBudget").components(), "trajectory", "its replicas share a node")

	m = render(t, "--set", "services.storage.autoscaling.enabled=false,services.storage.replicas=5")
	assert.Equal(t, 5, *m.get(t, "Deployment", "ffai-storage").Spec.Replicas)
}

func TestTheSandboxRunsWhatFitsItsMemory(t *testing.T) {
	for values, want := range map[string]string{
		"volumes.engines.enabled=false":                       "2 4",
		"volumes.engines.enabled=true":                        "2 1",
		"services.sandboxrunner.resources.limits.memory=16Gi": "4 9",
		"services.sandboxrunner.resources.limits.memory=1Gi":  "1 1",
	} {
		env := map[string]string{}
		m := render(t, "--set", "sandbox.enabled=true,volumes.workspaces.enabled=true,"+values)
		for _, variable := range m.get(t, "Deployment", "ffai-sandboxrunner").main().Env {
			env[variable.Name] = variable.Value
		}
		assert.Equal(t, want, env["FFAI_SANDBOX_BROWSERS"]+" "+env["FFAI_SANDBOX_RUNS"], values)
	}
}

func TestOnlyItsHolderMountsASecret(t *testing.T) {
	holders := map[string][]string{}
	for _, w := range render(t).workloads() {
		for _, volume := range w.Spec.Template.Spec.Volumes {
			if name := volume.Secret.SecretName; name != "" && volume.Secret.Items == nil {
				holders[name] = append(holders[name], w.component())
			}
			for _, item := range volume.Secret.Items {
				holders[item.Key] = append(holders[item.Key], w.component())
			}
		}
	}
	for secret, want := range map[string][]string{
		"master-key": {"directory"}, "operator-key": {"directory"}, "database-url-owner": {"migrate"}, "database-url-app": nil, "ffai": nil,
		"database-url-retention": {"retain"}, "database-url-storage": {"storage"}, "ffai-gateway-tls": {"gateway"}, "ffai-public-tls": {"envoy"},
	} {
		assert.ElementsMatch(t, want, holders[secret], secret)
	}
}

func TestANewServiceIsOneEntry(t *testing.T) {
	m := render(t, "--set", "services.billing.calls={directory},services.billing.database=true,certificates.issuerRef.name=ffai")
	for _, kind := range []string{"Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget", "NetworkPolicy"} {
		m.get(t, kind, "ffai-billing")
	}
	assert.Equal(t, []string{"billing.ffai.internal"}, m.get(t, "Certificate", "ffai-billing").Spec.DNSNames)
	assert.Subset(t, allowedLinks(m), []string{"gateway > billing:7420", "billing > directory:7420"})
}

func TestMonitoringIsOptional(t *testing.T) {
	assert.Empty(t, render(t).of("PodMonitor", "PrometheusRule"))
	dir := t.TempDir()
	run(t, exec.Command("cp", "-R", chart+"/.", dir))
	// Both have braces of their own, which Helm must leave alone.
	write(t, dir+"/files/alerts.yaml", "# Alerts\ngroups:\n  - name: '{{ $labels.job }}'\n")
	dashboard := write(t, dir+"/files/dashboard.json", `{"legendFormat": "{{service}}"}`)
	m := parse(t, run(t, exec.Command("helm", "template", "ffai", dir, "--values", chart+"/examples/large.yaml", "--set", "monitoring.rules.labels.release=prometheus")))
	m.get(t, "PodMonitor", "ffai-metrics")
	alerts := m.get(t, "PrometheusRule", "ffai-alerts")
	assert.Equal(t, "prometheus", alerts.Metadata.Labels["release"])
	assert.Equal(t, []any{map[string]any{"name": "{{ $labels.job }}"}}, alerts.Spec.Groups)
	assert.JSONEq(t, read(t, dashboard), m.get(t, "ConfigMap", "ffai-dashboard").Data["ffai.json"])
}

func TestTheBackupAlertsWatchTheReleasesOwnJob(t *testing.T) {
	assert.Len(t, render(t, "--set", "monitoring.rules.enabled=true").of("PrometheusRule"), 1)
	m := parse(t, run(t, exec.Command("helm", "template", "agent", chart, "--namespace", "north", "--set",
		"publicUrl=https://ffai.example.com,monitoring.rules.enabled=true,volumes.backups.enabled=true")))
	m.get(t, "CronJob", "agent-backup")
	rules := fmt.Sprint(m.get(t, "PrometheusRule", "agent-backup-alerts").Spec.Groups)
	assert.Contains(t, rules, `{namespace="north", cronjob="agent-backup"}`)
	assert.NotContains(t, rules, `="ffai`)
}

func TestStdioServersAreKeptFromThePodsKeys(t *testing.T) {
	for profile, want := range map[string][2]string{
		"mesh": {"ffai-sandboxrunner", "/etc/ffai/tls"}, "single": {"ffai-all", "/etc/ffai/public-tls:/etc/ffai/secrets"},
	} {
		env := map[string]string{}
		for _, variable := range render(t, "--set", "profile="+profile).get(t, "Deployment", want[0]).main().Env {
			env[variable.Name] = variable.Value
		}
		assert.Equal(t, want[1], env["FFAI_STDIO_HIDE"])
	}
}

func TestTheSecretsScriptKeepsItsKeys(t *testing.T) {
	dir := t.TempDir()
	var keys, certificates [2]string
	for i := range 2 {
		run(t, exec.Command(root+"/deploy/secrets.sh", dir, "db.example.com/ffai?sslmode=verify-full"))
		keys[i], certificates[i] = read(t, dir+"/keys.yaml"), read(t, dir+"/certificates.yaml")
	}
	assert.Equal(t, keys[0], keys[1])
	assert.NotEqual(t, certificates[0], certificates[1])
	made := parse(t, certificates[1])
	for _, wanted := range render(t, "--set", "certificates.issuerRef.name=ffai").of("Certificate") {
		require.Len(t, made.get(t, "Secret", wanted.Spec.SecretName).Data, 3)
	}
	for _, address := range []string{"db.example.com", "postgres://me@db.example.com/ffai", "db.example.com/my-data"} {
		assert.True(t, strings.HasPrefix(refused(t, exec.Command(root+"/deploy/secrets.sh", dir, address)), "usage"), address)
	}
}
