package serve

import (
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"maki/internal/config"
)

func TestPlainHTTPNeedsLoopbackOrAProxy(t *testing.T) {
	for ip, loopback := range map[string]bool{"127.0.0.1": true, "127.8.8.8": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.1": false, "": false} {
		if _, err := (Options{}).secure(net.ParseIP(ip)); (err == nil) != loopback {
			t.Errorf("%q: %v", ip, err)
		}
		if _, err := (Options{BehindProxy: true}).secure(net.ParseIP(ip)); err != nil {
			t.Errorf("%q behind a proxy: %v", ip, err)
		}
	}
}

func TestServersThatStartTogetherShareOneKey(t *testing.T) {
	t.Setenv(config.ServeKeyVariable, "")
	dirs := config.Dirs{Config: t.TempDir(), State: t.TempDir()}
	keys := make([]Key, 8)
	var starting sync.WaitGroup
	for i := range keys {
		starting.Go(func() { keys[i], _ = findKey(dirs) })
	}
	starting.Wait()
	for _, key := range keys {
		if key != keys[0] || key.Weak() {
			t.Fatalf("the keys are %v", keys)
		}
	}
}

const sampleOrder = `{"task": "go", "session_id": "a"}`

func takenOrRefused(t *testing.T, body []byte) {
	switch o, err := parseOrder(body); {
	case err == nil && strings.TrimSpace(o.Task) == "":
		t.Fatalf("%q has no task", body)
	case err != nil && (statusOf(err) != http.StatusBadRequest || len(err.Error()) > 1000):
		t.Fatalf("%q: %v", body, err)
	}
}

func TestDamagedOrdersAreTakenOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 3000 {
		body := []byte(sampleOrder)
		body[random.IntN(len(body))] = byte(random.IntN(256))
		takenOrRefused(t, body[:len(body)-random.IntN(2)])
	}
}

func FuzzOrder(f *testing.F) {
	f.Add([]byte(sampleOrder))
	f.Fuzz(takenOrRefused)
}
