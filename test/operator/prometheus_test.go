package operator

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func fetch(t testing.TB, address string) string {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func (m manager) url(path string) string {
	base, _, _ := strings.Cut(m.page(), "#")
	return base + path
}

func shipped(t *testing.T, name string) (path, text string) {
	path = filepath.Join(testkit.Root(t), "packaging", name)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(content)
}

func TestPromtoolAcceptsMetricsAndRules(t *testing.T) {
	t.Parallel()
	promtool := testkit.Need(t, "promtool")
	m := simulateHostile(t)
	m.ask("inject", "PerformanceSet leaf2[2] PortCounters.PortRcvErrors=5")
	m.ask("counters", "poll")
	metrics := fetch(t, m.url("metrics"))
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	output(t, check)

	rulesFile, rules := shipped(t, "prometheus/alerts.yml")
	_, dashboard := shipped(t, "grafana/dashboard.json")
	output(t, exec.Command(promtool, "check", "rules", rulesFile))
	for _, name := range regexp.MustCompile(`heddle_\w+`).FindAllString(rules+dashboard, -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("the rules or the dashboard use %s, which is not served", name)
		}
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestPrometheusScrapesAndAlerts(t *testing.T) {
	t.Parallel()
	program, token := testkit.Need(t, "prometheus"), rand.Text()
	cert, key := selfSigned(t)
	m := simulateHostile(t, "--api", "127.0.0.1:0", "--api-tls-cert", cert, "--api-tls-key", key,
		"--api-token-file", testkit.WriteFile(t, "tokens", token+" read-only\n"))
	m.ask("inject", "Traffic leaf2[2] 5e9")
	m.ask("inject", "Fan leaf0 2 0")
	m.ask("cables")
	m.ask("inject", "PowerOff spine1")
	m.ask("counters", "poll")

	rules, _ := shipped(t, "prometheus/alerts.yml")
	config := testkit.WriteFile(t, "prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: heddle, scheme: https, tls_config: {ca_file: %q}, authorization: {credentials: %q}, static_configs: [{targets: [%q]}]}
`, rules, cert, token, strings.Trim(m.page(), "htps:/")))
	address := freeAddress(t)
	testkit.Start(t, exec.Command(program, "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address)).WaitFor("Server is ready")
	expectSeries := func(query string) {
		t.Helper()
		testkit.Eventually(t, query, func() bool {
			answer := fetch(t, "http://"+address+"/api/v1/query?query="+url.QueryEscape(query))
			if strings.Contains(answer, `"bad_data"`) {
				t.Fatalf("%s: %s", query, answer)
			}
			return strings.Contains(answer, `"value"`)
		})
	}
	expectSeries(`heddle_hosts == 8`)
	expectSeries(fmt.Sprintf(`heddle_port_receive_bytes_total{node=%q} > 1e6`, escapedName))
	expectSeries(`ALERTS{alertname="HeddleCriticalFinding", kind="switch_lost", alertstate="firing"}`)
	expectSeries(`ALERTS{alertname="HeddlePartFailing", kind="fan", node="leaf0", alertstate="firing"}`)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	_, text := shipped(t, "grafana/dashboard.json")
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels: ", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			// Nothing here has errors, congestion or SA requests, so those panels need only parse.
			query := strings.ReplaceAll(target.Expr, "$job", "heddle")
			if strings.Contains(query, "> 0") || strings.Contains(query, "heddle_sa_") {
				query += " or vector(0)"
			}
			expectSeries(query)
		}
	}
}
