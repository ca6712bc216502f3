package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/heddle-fabric/heddle/internal/config"
	"github.com/heddle-fabric/heddle/internal/sim"
)

// A ConsoleLine is a command for the simulator.
type ConsoleLine struct {
	Command string `json:"command" maxLength:"1000" example:"Unlink leaf0[19]"`
}

// ConsoleOutput is what the simulator printed.
type ConsoleOutput struct {
	Output string `json:"output"`
}

func simulatorRoutes(r router, network *sim.Network, settings func() *config.Settings) {
	change(r, http.MethodPost, prefix+"/simulator", "Simulator command", func(_ context.Context, in *ConsoleLine) (ConsoleOutput, error) {
		if strings.EqualFold(strings.TrimSpace(in.Command), "help") {
			return ConsoleOutput{sim.ConsoleHelp()}, nil
		}
		network.SetNameMap(settings().NodeNames) // a reload may have changed it
		output, err := network.Console(in.Command)
		if err != nil {
			err = huma.Error422UnprocessableEntity(err.Error())
		}
		return ConsoleOutput{output}, err
	})
}
