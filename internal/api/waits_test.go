package api_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-fabric/heddle/internal/api"
	"github.com/heddle-fabric/heddle/internal/health"
)

func TestANamedCableDoesNotWaitForTheWholeFabric(t *testing.T) {
	run(t, "fattree3:8,speed=NDR", func(t *testing.T, r *rig) {
		var running sync.WaitGroup
		running.Go(func() { r.health.Run(t.Context()) })
		t.Cleanup(running.Wait)
		cables := call[api.Page[health.Cable]](r, "GET /api/v1/cables?place=H-100").Items
		if len(cables) != 1 || cables[0].Status != "ok" || r.health.Stats().Readings > 0 {
			t.Errorf("after %d readings, the cables are %+v", r.health.Stats().Readings, cables)
		}
	})
}

func TestASweepThatOutlastsItsCommandIsSaidToGoOn(t *testing.T) {
	run(t, "fattree2:4", func(t *testing.T, r *rig) {
		for sw := range r.Plan.Switches() {
			r.Defects.SetServiceTime(sw, 5*time.Millisecond)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond) // in place of the server's own patience
		defer cancel()
		response := httptest.NewRecorder()
		r.handler.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodPost, "/api/v1/resweep", strings.NewReader(`{"kind":"heavy"}`)))
		if response.Code != http.StatusGatewayTimeout || !strings.Contains(response.Body.String(), "goes on") {
			t.Errorf("%d %s", response.Code, response.Body)
		}
	})
}
